"""What `status` rests on: each benchmark's revision, and the files that have been read. Only the writer keeps them.

A revision follows from a hash of the benchmark's rows, so no command has to report what it changed.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.changes import GIVEN
from judgehouse.ingest.store.database import append, append_new, now, scalar, select
from judgehouse.ingest.store.sources import source_file
from judgehouse.ingest.store.status import Summary

# No row is edited, so its times stand for it. DuckDB's own `hash` will not do, as it differs between versions.
_TIMES = "select benchmark, '{0}', [count(*), sum(epoch_us(added_at)), sum(epoch_us(retired_at))] from {0} group by all"
_BEHIND_ANSWERS = (
    *map(_TIMES.format, (*GIVEN, "assignments", "stopping_rules")),
    """
    select benchmark, expert_id || status, [count(*), sum(millionths), sum(abs(millionths))]
    from (select content_id, expert_id, status, try_cast(score * 1e6 as bigint) as millionths from readings)
    join (select distinct benchmark, content_id from items) using (content_id)
    semi join (from assignments where retired_at is null) using (benchmark, expert_id)
    group by all
    """,
    """
    select benchmark, criterion || expert_id, [count(*), count(share), sum((share * 1e6)::bigint)]
    from computed group by all
    """,
    # A sheet says which labels are a random sample. Until it has any, it changes nothing.
    """
    select benchmark, 'draws', [count(*)] from draws
    semi join (select benchmark, item_id from labels union all select benchmark, item_id from grades)
        using (benchmark, item_id)
    group by all
    """,
    # An undo may take back items that are retired already, whose labels then measure nothing.
    "select benchmark, 'undos', [count(*)] from changes where undoes is not null group by all",
)
_UNPUBLISHED_RUNS = """
    with last_build as (select max(published_at) as at, arg_max(started_at, published_at) as run_started_at from runs)
    select command, status, started_at::varchar as started_at, finished_at::varchar as finished_at,
        benchmarks, judges,
        count(call_id) as calls, count(*) filter (finish_reason = 'error') as failed_calls,
        sum(coalesce(prompt_tokens, 0) + coalesce(lost_prompt_tokens, 0)) as prompt_tokens,
        sum(coalesce(completion_tokens, 0) + coalesce(lost_completion_tokens, 0)) as completion_tokens,
        sum(cost) as cost, count(*) filter (answered_at > coalesce(last_build.at, '-infinity')) as unpublished_calls
    from runs join last_build on started_at >= coalesce(run_started_at, '-infinity') left join calls using (run_id)
    where status in ('running', 'failed', 'interrupted') group by all order by started_at
"""


class Revision(NamedTuple):
    """A benchmark's latest row in `revisions`."""

    number: int = 0
    rows_hash: str | None = None
    terms_hash: str | None = None
    """Of the heads, experts and settings that its last build used."""
    is_published: bool = False


class SettingsFiles(NamedTuple):
    """A benchmark's `files`, as a run last read them."""

    files: list[str]
    listing_hash: str | None
    """None once the benchmark has left the settings."""
    reading_hash: str | None
    """Of all that the reading depended on. While it holds, another would change nothing and warn of nothing."""


def update_revisions(db: DuckDBPyConnection) -> dict[str, Revision]:
    """Give each benchmark whose rows have changed its next revision, and return the latest of all."""
    latest, hashes = _latest(db), _row_hashes(db, _BEHIND_ANSWERS)
    current = {name: latest[name]._replace(rows_hash=hashes.get(name)) for name in sorted({*latest, *hashes})}
    return _advance(db, latest, current)


def update_terms(db: DuckDBPyConnection, terms: Mapping[str, str]) -> dict[str, Revision]:
    """Do the same for each benchmark's `terms_hash`, which only a build knows."""
    latest = _latest(db)
    current = {name: revision._replace(terms_hash=terms.get(name)) for name, revision in latest.items()}
    return _advance(db, latest, current)


def mark_published(db: DuckDBPyConnection, run_id: str) -> None:
    db.execute("update revisions set is_published = true where not is_published")
    db.execute("update runs set published_at = ? where run_id = ?", [now(), run_id])


def file_row_hashes(db: DuckDBPyConnection) -> dict[str, str]:
    """Hash, for each benchmark, the stored rows that a reading of its files depends on."""
    erased = scalar(db, "select count(*) from erased")
    draws = "select benchmark, 'draws', [count(*)] from draws group by all"
    hashes = _row_hashes(db, (*map(_TIMES.format, (*GIVEN, "scales")), draws))
    return {name: content_id("rows", rows, erased) for name, rows in hashes.items()}


def _row_hashes(db: DuckDBPyConnection, queries: Iterable[str]) -> dict[str, str]:
    tallies = defaultdict(list)
    for benchmark, *tally in db.execute(f"from ({' union all '.join(queries)}) order by all").fetchall():
        tallies[benchmark].append(tally)
    return {benchmark: content_id("rows", tally) for benchmark, tally in tallies.items()}


def _latest(db: DuckDBPyConnection) -> defaultdict[str, Revision]:
    rows = select(db, "from revisions qualify number = max(number) over (partition by benchmark) order by benchmark")
    return defaultdict(Revision, {row.pop("benchmark"): Revision(**row) for row in rows})


def _advance(
    db: DuckDBPyConnection, latest: Mapping[str, Revision], current: dict[str, Revision]
) -> dict[str, Revision]:
    advanced = {
        name: revision._replace(number=revision.number + 1, is_published=False)
        for name, revision in current.items()
        if revision != latest[name]
    }
    append(db, "revisions", [{"benchmark": name, **revision._asdict()} for name, revision in advanced.items()])
    return current | advanced


def settings_files(db: DuckDBPyConnection) -> dict[str, SettingsFiles]:
    return {row.pop("benchmark"): SettingsFiles(**row) for row in select(db, "from settings_files order by benchmark")}


def record_settings_files(db: DuckDBPyConnection, project: ProjectDir, read: Mapping[str, SettingsFiles]) -> None:
    """Record these readings, and forget the benchmarks that have no `files` now."""
    stored, entries = settings_files(db), project.settings.benchmarks
    wanted = {
        name: last if name in entries else last._replace(listing_hash=None)
        for name, last in (stored | dict(read)).items()
        if name not in entries or entries[name].files
    }
    if wanted != stored:
        db.execute("begin; delete from settings_files")
        append(db, "settings_files", [{"benchmark": name, **last._asdict()} for name, last in wanted.items()])
        db.commit()


def abandoned(db: DuckDBPyConnection, project: ProjectDir) -> set[str]:
    """Return the benchmarks that came from `files`, and that the settings no longer have."""
    return settings_files(db).keys() - project.settings.benchmarks.keys()


def adopt(db: DuckDBPyConnection, project: ProjectDir, benchmark: str) -> None:
    """An abandoned benchmark that is added to by hand is wanted again."""
    if benchmark not in project.settings.benchmarks:
        db.execute("delete from settings_files where benchmark = ?", [benchmark])


def record_given_files(db: DuckDBPyConnection, root: Path, files: Collection[Path]) -> None:
    append_new(db, "given_files", "path_id", [{"path_id": path} for file in files for path in path_ids(root, file)])


def path_ids(root: Path, file: Path) -> set[str]:
    """A project may move with its files or without them. Some file systems heed no case."""
    with suppress(OSError):
        paths = source_file(root, file).source, str(file.resolve())
        return {content_id("path", path.casefold()) for path in paths}
    return set()


def summarize(db: DuckDBPyConnection) -> Summary:
    """Bring the revisions up to date, and return what readers need to know of the store."""
    revisions, runs = update_revisions(db), select(db, _UNPUBLISHED_RUNS)
    unpublished_calls = sum(run.pop("unpublished_calls") for run in runs)
    return Summary(
        unpublished_calls > 0 or not all(revision.is_published for revision in revisions.values()),
        [(name, last.files, last.listing_hash) for name, last in settings_files(db).items() if last.listing_hash],
        [run for run in runs if run["finished_at"]],
        scalar(db, "select list(path_id order by path_id) from given_files") or [],
    )
