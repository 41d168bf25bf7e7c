"""The ready criterion `faithful` needs material to hold a response to. Without any, its verdicts mean nothing.

That is a context, or a tool's result. To say that it is in the prompt, `map` gives the context no column.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.readers import ReadOptions
from judgehouse.ingest.records import FAILURE, RESULT, Item, turns
from judgehouse.ingest.settings.criteria import READY, Criterion
from judgehouse.ingest.store.database import scalar

_BY_SYSTEM = f"""
    select coalesce(system_a, 'default'), count(*), count(*) filter (
        coalesce(context, '') = '' and coalesce(context_a, '') = ''
        and not regexp_matches(coalesce(conversations, ''), '"role": ?"({RESULT}|{FAILURE})"')
    )
    from items where benchmark = ? and retired_at is null and failure_a is null group by all order by all
"""
_IMPORTERS = """
    select list(distinct judge) from imports where benchmark = ? and retired_at is null and ends_with(protocol, ?)
"""


class _Count(NamedTuple):
    responses: int
    without_context: int

    @property
    def has_none(self) -> bool:
        return self.without_context == self.responses


def needing_context(criteria: Mapping[str, Criterion], *maps: Mapping[str, str | Sequence[str]]) -> list[str]:
    """Return the criteria that need one, unless one of these maps says that the material is in the prompt."""
    if any(ReadOptions(given).columns.get("context") == "" for given in maps):
        return []
    return [name for name, criterion in criteria.items() if criterion.question == READY["faithful"]["question"]]


def check_items(items: Sequence[Item], needing: Sequence[str], reporter: Reporter, whose: str = "") -> None:
    """Raise InputError if no item has a context, and warn if some have none. A retrieval may have found nothing."""
    answered = [item for item in items if not item.responses[0].failure] if needing else []
    if not (bare := [item for item in answered if not _has_context(item)]):
        return
    place = f"{f'by {whose} ' if whose else ''}in {bare[0].origin.file}"
    if len(bare) < len(answered):
        reporter.warn(f"{_some_lack(needing[0], _Count(len(answered), len(bare)), place)} First: {bare[0].origin}.")
        return
    others = ", ".join(map(repr, sorted({column for item in bare for column in item.extra})))
    raise InputError(
        f"{_none_has(needing[0], place)} Give a column `context`, or name yours with --map context=COLUMN"
        f"{f' (there are: {others})' if others else ''}. If the material is in the prompt, say so with "
        '--map context= and nothing after it, or in Python with map={"context": ""}.'
    )


def check_gate(
    db: DuckDBPyConnection,
    project: ProjectDir,
    benchmark: str,
    judge: str,
    systems: Collection[str],
    asked: Collection[str],
) -> None:
    """Raise InputError for a system with no context at all. Verdicts that were imported may have had one."""
    live = project.settings.members([judge]) & project.settings.live_judges(benchmark).keys()
    for name in _needing_in(project, benchmark):
        if name in asked and live - set(scalar(db, _IMPORTERS, benchmark, f":{name}") or ()):
            for system, count in _counts(db, benchmark).items():
                if system in systems and count.has_none:
                    raise InputError(f"{_none_has(name, f'by {system} in {benchmark}')} {_remedy(benchmark)}")


def left_unjudged(db: DuckDBPyConnection, project: ProjectDir, benchmark: str, reporter: Reporter) -> list[str]:
    """Return the criteria that a run leaves out, as no response has a context. Warn of every response without one."""
    if not (needing := _needing_in(project, benchmark)) or not (counts := _counts(db, benchmark)):
        return []
    if all(count.has_none for count in counts.values()):
        reporter.warn(f"{_none_has(needing[0], f'in {benchmark}')} So it is not judged. {_remedy(benchmark)}")
        return needing
    for system, count in counts.items():
        if count.has_none:
            fault = _none_has(needing[0], f"by {system} in {benchmark}")
            reporter.warn(f"{fault} It is judged by the prompt alone, and no gate takes that. {_remedy(benchmark)}")
        elif count.without_context:
            reporter.warn(_some_lack(needing[0], count, f"by {system} in {benchmark}"))
    return []


def _needing_in(project: ProjectDir, benchmark: str) -> list[str]:
    return needing_context(project.criteria(benchmark), project.settings.benchmark(benchmark).map)


def _counts(db: DuckDBPyConnection, benchmark: str) -> dict[str, _Count]:
    return {system: _Count(*counts) for system, *counts in db.execute(_BY_SYSTEM, [benchmark]).fetchall()}


def _has_context(item: Item) -> bool:
    (response,) = item.responses
    has_result = any(turn.role in (RESULT, FAILURE) for turn in (*turns(item.prompt), *turns(response.text)))
    return bool(item.context or response.context or has_result)


def _none_has(criterion: str, place: str) -> str:
    return f"{criterion} checks a response against its context, and no response {place} has one."


def _some_lack(criterion: str, count: _Count, place: str) -> str:
    return (
        f"{count.without_context:,} of {count.responses:,} responses {place} have no context, so {criterion} checks "
        "them against the prompt alone."
    )


def _remedy(benchmark: str) -> str:
    return (
        "Add the rows with a column `context`, or name yours with --map context=COLUMN. If the material is in the "
        f'prompt, give [benchmarks.{benchmark}] map = {{ context = "" }}.'
    )
