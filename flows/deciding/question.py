"""What `compare` is asked. Its names are checked against the store, so that a slip costs no build."""

from dataclasses import dataclass, replace

from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import InputError, one_of, unknown
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.benchmarks import benchmark_names
from judgehouse.ingest.store.database import scalar

_CURRENT = "where benchmark = $1 and retired_at is null"
_SYSTEMS = f"select unnest([system_a, system_b]) from items {_CURRENT} union select system from outputs {_CURRENT}"
_COLUMNS = f"""
    select unnest(json_keys(extra)) from items {_CURRENT}
    union select 'category' from items {_CURRENT} and category is not null
"""
_JUDGES = f"select judge from assignments {_CURRENT} union select judge from imports {_CURRENT}"


@dataclass(frozen=True)
class Question:
    system: str
    other_system: str
    benchmark: str = ""
    judge: str = ""
    method: str = "baer"
    by: str | None = None
    worst: int | None = None


def settled(raw: DuckDBPyConnection, settings: Settings, question: Question) -> Question:
    """Return it with the benchmark and the judge filled in, where there is one to choose."""

    def known(query: str, benchmark: str) -> list[str]:
        return scalar(raw, f"select list(name) from ({query}) as found(name) where name is not null", benchmark) or []

    if question.system == question.other_system:
        raise InputError("Name two different systems.")
    benchmarks = benchmark_names(raw)
    if not question.benchmark:
        benchmarks = [name for name in benchmarks if question.system in known(_SYSTEMS, name)] or benchmarks
    benchmark = one_of("benchmark", question.benchmark or None, benchmarks)
    for system in (question.system, question.other_system):
        one_of("system", system, known(_SYSTEMS, benchmark))
    by = question.by
    if by is not None and by not in (columns := known(_COLUMNS, benchmark)):
        if not (alike := [column for column in columns if column.casefold() == by.casefold()]):
            raise InputError(f"--by: {unknown('column', by, columns)}")
        by = alike[0]

    judges = set(known(_JUDGES, benchmark))
    if question.judge:
        return replace(
            question,
            benchmark=benchmark,
            judge=one_of("judge", question.judge, {*judges, *settings.judges, *settings.panels}),
            by=by,
        )
    # A panel speaks for its members, even when all but one of them are down.
    judges, wanted = judges or set(settings.live_judges(benchmark)), settings.benchmark(benchmark).judges
    panels = {name for name in settings.panels if judges & settings.members([name]) and name in (wanted or [name])}
    whole = [name for name in panels if judges <= settings.members([name])]
    if not judges:
        raise InputError(f"No judge has seen {benchmark} yet. Run `judgehouse run`, or `judgehouse import` verdicts.")
    judge = one_of("judge", None, whole if len(whole) == 1 else judges | panels)
    return replace(question, benchmark=benchmark, judge=judge, by=by)
