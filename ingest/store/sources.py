"""The files that responses came from, and the old responses: those that their file no longer has.

An old response stays stored, and decides nothing. `old_responses` lists the items and outputs, so that `undo` can
replay it. `items.old_sides` follows from that list.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TypeVar

import pyarrow as pa
from duckdb import DuckDBPyConnection

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.prompts import opening_id
from judgehouse.ingest.records import transcript
from judgehouse.ingest.store.database import append, keys, now, scalar, select, write_derived
from judgehouse.ingest.store.outputs import IS_OLD, KEY, output_of


class SourceFile(NamedTuple):
    """A row of `source_files`."""

    file_id: str
    name_id: str
    """Of its path with no link followed, so that `latest.csv` is one file wherever it points."""
    source: str
    is_in_settings: bool
    written_at: datetime | None
    read_at: datetime | None = None


def source_file(root: Path, path: Path, is_in_settings: bool = False, part: str | None = None) -> SourceFile:
    """`part` is the sheet or split that is read. Paths count from the project's folder, as that may move."""
    resolved, named = (_from_root(root, form) for form in (path.resolve(), path.parent.resolve() / path.name))
    file_id, name_id = (content_id("file", form, part) for form in (resolved, named))
    return SourceFile(file_id, name_id, resolved, is_in_settings, _written_at(path))


def answers_file(system: str, since: datetime) -> SourceFile:
    """Return what stands for the file of the answers that a system has given since then."""
    file_id = content_id("answers", system)
    return SourceFile(file_id, file_id, f"the answers of {system}", False, since)


def _written_at(path: Path) -> datetime | None:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC).replace(tzinfo=None) if path.is_file() else None


def _from_root(root: Path, path: Path) -> str:
    root = root.resolve()
    return (Path(os.path.relpath(path, root)) if path.anchor == root.anchor else path).as_posix()


def stored_files(db: DuckDBPyConnection, benchmark: str) -> list[SourceFile]:
    query = "select * exclude (benchmark) from source_files where benchmark = ?"
    return [SourceFile(**row) for row in select(db, query, benchmark)]


def record_files(db: DuckDBPyConnection, benchmark: str, files: Sequence[SourceFile]) -> None:
    rows = {file.file_id: file._asdict() | {"benchmark": benchmark} for file in files}
    with keys(db, list(rows)):
        db.execute("delete from source_files where benchmark = ? and file_id in (from keys)", [benchmark])
    append(db, "source_files", list(rows.values()))


def last_written(db: DuckDBPyConnection, root: Path, benchmark: str, file_ids: Collection[str]) -> datetime | None:
    """Return when the oldest of these files was written.

    One in the settings may have been written again with the same bytes, which no run reads. Any other counts as added.
    """
    times = [
        (file.is_in_settings and _written_at(root / file.source)) or file.written_at
        for file in stored_files(db, benchmark)
        if file.file_id in file_ids
    ]
    return min(filter(None, times), default=None)


T = TypeVar("T")

RESPONSES = f"""
    select 'outputs' as held_in, rowid as row, md5({KEY}) as response_id, file_id, source, added_at, retired_at,
        [system] as systems
    from outputs where benchmark = $benchmark
    union all
    select 'items', rowid, md5(item_id), file_id, source, added_at, retired_at,
        if(response_b is null, [coalesce(system_a, 'default')], [coalesce(system_a, 'a'), coalesce(system_b, 'b')])
    from items where benchmark = $benchmark and not paired
"""
"""What files have given a benchmark. Pairs that were made from outputs are not among it."""

_OLD = "select response_id from old_responses where benchmark = $benchmark and retired_at is null"
IS_CURRENT = f"retired_at is null and response_id not in ({_OLD})"
"""Of a row of `RESPONSES`."""


@dataclass(frozen=True)
class FilesRead:
    """The files that one command reads."""

    root: Path = Path()
    files: Mapping[str, SourceFile] = field(default_factory=dict)
    """By the name that their rows' origins have."""
    is_of_settings: bool = False
    """They are all of the benchmark's `files`, so one that is no longer among them has lost its rows."""
    system: str | None = None
    """With `--system`, the reading says nothing of what the same file once held of other systems."""


def current_files(db: DuckDBPyConnection, benchmark: str, system: str) -> set[str]:
    """Return the ids of the files that a system's current responses came from."""
    query = f"select distinct file_id from ({RESPONSES}) where {IS_CURRENT} and list_contains(systems, $system)"
    return {
        file_id for (file_id,) in db.execute(query, {"benchmark": benchmark, "system": system}).fetchall() if file_id
    }


def note_reading(db: DuckDBPyConnection, benchmark: str, reading: FilesRead, brought: Mapping[str, str]) -> None:
    """`brought` has the file's name for each item's id, and each output's key, that the command read and wrote."""
    stored, names = stored_files(db, benchmark), {file.name_id for file in reading.files.values()}
    read = {file.file_id for file in reading.files.values()}
    read |= {
        file.file_id for file in stored if file.name_id in names or (reading.is_of_settings and file.is_in_settings)
    }
    # A copy of some rows, say with labels, does not take them from their file. A renamed file does.
    kept = [file.file_id for file in stored if file.file_id not in read and (reading.root / file.source).is_file()]
    ids = {name: file.file_id for name, file in reading.files.items()}
    columns = {"key": list(brought), "new_file_id": [ids.get(name) for name in brought.values()]}
    db.register("brought", pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string()))))
    db.execute(
        f"""
        create or replace temp table compared as
        select stored.*, new_file_id, key is not null as is_brought, response_id in ({_OLD}) as was_old
        from ({RESPONSES}) as stored left join brought on response_id = md5(key) where retired_at is null
        """,
        {"benchmark": benchmark},
    )
    db.unregister("brought")
    _move_to_files(db, [] if reading.is_of_settings else kept)
    _revise_old(db, benchmark, read, reading.system)
    record_files(db, benchmark, _in_batches(reading, stored))
    db.execute("drop table compared")


def _in_batches(reading: FilesRead, stored: list[SourceFile]) -> list[SourceFile]:
    """New files are a batch, and the others stay in theirs. To add several known files makes one batch of them."""
    known, moment, files = {file.file_id: file.read_at for file in stored}, now(), list(reading.files.values())
    if len(files) > 1 and not reading.is_of_settings and all(file.file_id in known for file in files):
        known = {}
    return [file._replace(read_at=known.get(file.file_id, moment)) for file in files]


def _move_to_files(db: DuckDBPyConnection, kept: list[str]) -> None:
    """A row that is unchanged, and not old, stays with its file if that is among `kept` or if it now has none."""
    with keys(db, kept):
        for table in ("items", "outputs"):
            db.execute(f"""
                update {table} set file_id = new_file_id from compared
                where held_in = '{table}' and {table}.rowid = compared.row and is_brought
                    and compared.file_id is distinct from new_file_id
                    and (was_old or new_file_id is not null and coalesce(compared.file_id, '') not in (from keys))
            """)


def _revise_old(db: DuckDBPyConnection, benchmark: str, read: set[str], system: str | None) -> None:
    """A row that was replaced or removed leaves the list too. One that was erased changes nothing."""
    given = {"benchmark": benchmark, "moment": now()}
    db.execute(
        f"""
        update old_responses set retired_at = $moment
        where benchmark = $benchmark and retired_at is null
            and response_id in (select response_id from ({RESPONSES}))
            and response_id not in (select response_id from compared where not is_brought)
        """,
        given,
    )
    with keys(db, list(read)):
        db.execute(
            """
            insert into old_responses select $benchmark, response_id, $moment, null from compared
            where not is_brought and not was_old and file_id in (from keys) and (
                $system is null or list_contains(systems, $system)
                or systems in (select systems from compared where is_brought)
            )
            """,
            given | {"system": system},
        )


def mark_old_items(db: DuckDBPyConnection, benchmark: str) -> list[str]:
    """Bring `old_sides` up to date, and return the ids of the pairs that were made from an old output."""
    db.execute(
        f"""
        update items set old_sides = case when old_sides is null then if(response_b is null, 'a', 'ab') end
        where benchmark = $benchmark and retired_at is null and not paired
            and (old_sides is not null) != (md5(item_id) in ({_OLD}))
        """,
        {"benchmark": benchmark},
    )
    outputs, changed, old = _outputs_beside_old(db, benchmark), dict[int, str | None](), []
    with keys(db, list({opening for opening, _ in outputs})):
        pairs = db.execute(
            "select rowid, item_id, old_sides, opening_id, [system_a, system_b], [response_a, response_b] from items "
            "where benchmark = ? and retired_at is null and paired "
            "and (old_sides is not null or opening_id in (from keys))",
            [benchmark],
        ).fetchall()
    for row, item_id, before, opening, systems, responses in pairs:
        named = zip(systems, responses, strict=True)
        flags = (output_in_pair(text, outputs.get((opening, name), {})) for name, text in named)
        sides = "".join(side for side, is_old in zip("ab", flags, strict=True) if is_old) or None
        if sides:
            old.append(item_id)
        if sides != before:
            changed[row] = sides
    write_derived(db, "items", "old_sides", changed)
    return old


def _outputs_beside_old(db: DuckDBPyConnection, benchmark: str) -> dict[tuple[str, str], dict[str, bool]]:
    """For each opening and system with an old output: its responses, and whether only old outputs have each."""
    if not scalar(db, "select true from old_responses where benchmark = ? and retired_at is null limit 1", benchmark):
        return {}
    responses: dict[tuple[str, str], dict[str, bool]] = defaultdict(dict)
    query = f"select record, system, {IS_OLD} from outputs where benchmark = ? and retired_at is null"
    for record, system, is_old in db.execute(query, [benchmark]).fetchall():
        output = output_of(record, "")
        texts, text = responses[opening_id(output.prompt), system], transcript(output.response.text)
        texts[text] = texts.get(text, True) and is_old
    return {key: texts for key, texts in responses.items() if any(texts.values())}


def output_in_pair(response: str, outputs: Mapping[str, T]) -> T | None:
    """Look up a pair's response by its output's text. Earlier turns that only one output had stand before that."""
    if response in outputs:
        return outputs[response]
    endings = [text for text in outputs if text and response.endswith(text)]
    return outputs[max(endings, key=len)] if endings else None
