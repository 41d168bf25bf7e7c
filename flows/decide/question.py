"""What `compare` or `check` is asked. Its names are checked against the store, so that a slip costs no build."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.context import check_gate
from judgehouse.ingest.errors import InputError, one_of, unknown
from judgehouse.ingest.project import Project
from judgehouse.ingest.settings.criteria import Criterion, Direction, directed
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.benchmarks import benchmark_names, why_empty
from judgehouse.ingest.store.database import scalar

_CURRENT = "where benchmark = $1 and retired_at is null"
_SYSTEMS = f"select unnest([system_a, system_b]) from items {_CURRENT} union select system from outputs {_CURRENT}"
_SIDES = f"select distinct unnest(['a', 'b']) from items {_CURRENT} and response_b is not null"
_GRADED_SYSTEMS = f"select distinct coalesce(system_a, 'default') from items {_CURRENT}"
_COLUMNS = f"""
    select unnest(json_keys(extra)) from items {_CURRENT}
    union select 'category' from items {_CURRENT} and category is not null
"""
_JUDGES = f"select judge from assignments {_CURRENT} union select judge from imports {_CURRENT}"


@dataclass(frozen=True)
class Question:
    system: str
    other_system: str
    """Empty for `check`."""
    benchmark: str = ""
    judge: str = ""
    method: str = "baer"
    by: str | None = None
    worst: int | None = None
    criterion: str | None = None
    directions: Mapping[str, Direction] = field(default_factory=dict)
    """What the flags say of criteria, for this question alone."""
    required: tuple[str, ...] = ()
    """The criteria to which `check` is given a mark."""

    def criteria(self, project: Project) -> dict[str, Criterion]:
        return directed(project.criteria(self.benchmark), self.directions)

    def compared_on(self, project: Project) -> dict[str, Criterion]:
        """Return the one criterion of a comparison, or none."""
        return {name: own for name, own in self.criteria(project).items() if name == self.criterion}


def settled(raw: DuckDBPyConnection, project: Project, question: Question) -> Question:
    """Return it with its names filled in, where there is one to choose."""
    if question.other_system and question.system == question.other_system:
        raise InputError("Name two different systems.")
    benchmark = one_of("benchmark", question.benchmark or None, _benchmarks(raw, project, question))
    if not scalar(raw, f"select 1 from items {_CURRENT} limit 1", benchmark) and (why := why_empty(raw, benchmark)):
        raise InputError(why)
    criteria, systems = directed(project.criteria(benchmark), question.directions), _systems(raw, project, benchmark)
    if not criteria and not question.other_system:
        raise InputError(f"{benchmark} has no criteria to check. Use `judgehouse compare`, or see docs/rubrics.md.")
    if not criteria and question.criterion:
        raise InputError(f"{benchmark} has no criteria. Leave out --criterion.")
    system, criterion = checked_system(question.system, systems), None
    if question.other_system:
        one_of("system", question.other_system, systems)
        criterion = one_of("criterion", question.criterion, criteria) if criteria else None
    by = None if question.by is None else slice_column(question.by, _known(raw, _COLUMNS, benchmark))
    judge = _judge(raw, project.settings, benchmark, question.judge)
    asked = [criterion] if criterion else question.required
    check_gate(raw, project, benchmark, judge, (system, question.other_system), asked)
    return replace(question, system=system, benchmark=benchmark, judge=judge, by=by, criterion=criterion)


def slice_column(by: str, columns: Collection[str]) -> str:
    """Return the column that `--by` names, in whatever case."""
    if by in columns:
        return by
    if not (alike := [column for column in columns if column.casefold() == by.casefold()]):
        raise InputError(f"--by: {unknown('column', by, columns)}")
    return alike[0]


def checked_system(named: str, systems: Collection[str]) -> str:
    """The name may be left out where there is only one."""
    if not named and len(systems) > 1:
        raise InputError(f"Name the system to check, or for a file give --system: {', '.join(sorted(systems))}.")
    return one_of("system", named or None, systems)


def labelled_criteria(raw: DuckDBPyConnection, benchmark: str) -> list[str]:
    return _known(raw, f"select distinct criterion from grades {_CURRENT}", benchmark)


def _known(raw: DuckDBPyConnection, query: str, benchmark: str) -> list[str]:
    return scalar(raw, f"select list(name) from ({query}) as found(name) where name is not null", benchmark) or []


def _systems(raw: DuckDBPyConnection, project: Project, benchmark: str) -> list[str]:
    """Where no pair names its systems, they are a and b."""
    named = _known(raw, _GRADED_SYSTEMS if project.criteria(benchmark) else _SYSTEMS, benchmark)
    return named or _known(raw, _SIDES, benchmark)


def _benchmarks(raw: DuckDBPyConnection, project: Project, question: Question) -> list[str]:
    """Return those that it may be about."""
    names = benchmark_names(raw)
    if question.benchmark:
        return names
    if question.criterion or not question.other_system:
        names = [name for name in names if project.criteria(name)] or names
    return [name for name in names if question.system in _systems(raw, project, name)] or names


def _judge(raw: DuckDBPyConnection, settings: Settings, benchmark: str, named: str) -> str:
    judges = set(_known(raw, _JUDGES, benchmark))
    if named:
        return one_of("judge", named, {*judges, *settings.judges, *settings.panels})
    # A panel speaks for its members, even when all but one of them are down.
    judges, wanted = judges or set(settings.live_judges(benchmark)), settings.benchmark(benchmark).judges
    panels = {name for name in settings.panels if judges & settings.members([name]) and name in (wanted or [name])}
    whole = [name for name in panels if judges <= settings.members([name])]
    if not judges:
        raise InputError(f"No judge has seen {benchmark} yet. Run `judgehouse run`, or `judgehouse import` verdicts.")
    if wanted and len(wanted) == 1 and wanted[0] in judges | panels:
        return wanted[0]
    return one_of("judge", None, whole if len(whole) == 1 else judges | panels)
