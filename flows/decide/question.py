"""Checks the names in a question, and fills in those that are left out."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.abilities import check_abilities, job_of
from judgehouse.flows.judge.context import check_gate
from judgehouse.flows.judge.head_choice import serving
from judgehouse.flows.messages.check import impossible_mark
from judgehouse.flows.messages.phrases import NO_JUDGE
from judgehouse.flows.query.systems import slice_columns, systems
from judgehouse.flows.question import ALL, THEME, EvalQuestion
from judgehouse.flows.targets import criterion_targets
from judgehouse.ingest.errors import InputError, one_of, unknown
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.records import COMPUTED
from judgehouse.ingest.settings.criteria import Criterion, directed, judged
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.benchmarks import benchmark_names, why_empty
from judgehouse.ingest.store.database import scalar
from judgehouse.ingest.store.times import require_times
from judgehouse.ingest.store.warehouse import choose_benchmark, choose_condition, select_where
from judgehouse.ingest.times import PERIODS

_CURRENT = "where benchmark = $1 and retired_at is null"
_SYSTEMS = f"""
    select unnest([coalesce(system_a, $2), system_b]) from items {_CURRENT} union select system from outputs {_CURRENT}
"""
_SIDES = f"select distinct unnest(['a', 'b']) from items {_CURRENT} and response_b is not null"
_COLUMNS = f"""
    select unnest(json_keys(extra)) from items {_CURRENT}
    union select 'category' from items {_CURRENT} and category is not null
    union select 'theme' from groupings where benchmark = $1
"""
_JUDGES = f"select judge from assignments {_CURRENT} union select judge from imports {_CURRENT}"


def settled(
    raw: DuckDBPyConnection, project: ProjectDir, question: EvalQuestion, needs_criteria: bool = True
) -> EvalQuestion:
    """Settle it against the store, before any build, so that a slip costs none."""
    benchmark = one_of("benchmark", question.benchmark or None, _benchmarks(raw, project, question, needs_criteria))
    if not scalar(raw, f"select 1 from items {_CURRENT} limit 1", benchmark) and (why := why_empty(raw, benchmark)):
        raise InputError(why)
    criteria = directed(project.criteria(benchmark), question.directions)
    names = stored_systems(raw, benchmark), _known(raw, _COLUMNS, benchmark)
    question = _with_names(replace(question, benchmark=benchmark), criteria, *names, needs_criteria)
    if question.since or is_period(question.by, names[1]):
        require_times(raw, benchmark, "--since" if question.since else f"--by {question.by}")
    is_computed = _needs_no_judge(question, criteria)
    judge = COMPUTED if is_computed else chosen_judge(raw, project.settings, benchmark, question.judge)
    if job := job_of(raw, project, benchmark):
        check_abilities(project, benchmark, judge, job._replace(criteria=question.among(criteria)))
    gated = [question.criterion] if question.criterion else list(question.marks)
    check_gate(raw, project, benchmark, judge, (question.system, question.other_system), gated)
    return replace(question, judge=judge)


def settled_in_warehouse(db: DuckDBPyConnection, project: ProjectDir, question: EvalQuestion) -> EvalQuestion:
    """Settle it against the last build, for a preview."""
    benchmark = choose_benchmark(db, question.benchmark or None)
    criteria = [name for (name,) in select_where(db, "criteria", "criterion", "position", benchmark=benchmark).rows]
    if set(criteria) != set(project.criteria(benchmark)):
        raise InputError(f"The criteria of {benchmark} have changed since the last build. Run `judgehouse run`.")
    if question.marks and not question.is_check:
        raise InputError("Marks are for one system. Leave out `require`, or the second system.")
    question = replace(question, benchmark=benchmark)
    question = _with_names(question, criteria, systems(db, benchmark), slice_columns(db, benchmark))
    if _needs_no_judge(question, project.criteria(benchmark)):
        return replace(question, judge=COMPUTED)
    return replace(question, judge=choose_condition(db, benchmark, question.judge or None)[1])


def _needs_no_judge(question: EvalQuestion, criteria: Mapping[str, Criterion]) -> bool:
    return bool(asked := question.among(criteria)) and not judged(asked)


def _with_names(
    question: EvalQuestion,
    criteria: Collection[str],
    known_systems: Collection[str],
    columns: Collection[str],
    needs_criteria: bool = True,
) -> EvalQuestion:
    benchmark = question.benchmark
    if len({*question.systems, *question.rivals}) < len(question.systems) + len(question.rivals):
        raise InputError(f"Name {'' if question.rivals else 'two '}different systems.")
    if not criteria and question.is_check and needs_criteria:
        raise InputError(f"{benchmark} has no criteria to check. Use `judgehouse compare`, or see docs/rubrics.md.")
    if not criteria and question.criterion:
        raise InputError(f"{benchmark} has no criteria. Leave out --criterion.")
    system, criterion = checked_system(question.system, known_systems), None
    if question.other_system:
        one_of("system", question.other_system, known_systems)
        criterion = one_of("criterion", question.criterion, criteria) if criteria else None
    by = None if question.by is None else slice_column(question.by, columns)
    return replace(question, system=system, by=by, criterion=criterion)


def criteria_of(project: ProjectDir, question: EvalQuestion) -> dict[str, Criterion]:
    """Return the criteria that it is about, with the directions that its flags give them."""
    return question.among(directed(project.criteria(question.benchmark), question.directions))


def check_marks(question: EvalQuestion, criteria: Mapping[str, Criterion]) -> None:
    """Raise InputError for a mark that these criteria cannot meet."""
    targets = {target.name: target for target in criterion_targets(directed(criteria, question.directions))}
    for name, mark in question.marks.items():
        if name not in targets:
            raise InputError(f"--require: {unknown('criterion', name, criteria)}")
        if mark == ALL and targets[name].scale:
            raise InputError(f"--require {name}=all is for pass or fail, and {name} has a scale. Give it a mean.")
        if mark != ALL and not 0 <= targets[name].goodness(mark) < 1:
            raise InputError(impossible_mark(targets[name], mark))


def slice_column(by: str, columns: Collection[str]) -> str:
    """Return the column that `--by` names, in whatever case."""
    if by in columns:
        return by
    if not (alike := [column for column in (*columns, *PERIODS) if column.casefold() == by.casefold()]):
        step = " `judgehouse themes` makes that column." if by == THEME else ""
        raise InputError(f"--by: {unknown('column', by, columns)}{step}")
    return alike[0]


def is_period(by: str | None, columns: Collection[str]) -> bool:
    """A user's own column of such a name goes first."""
    return by in PERIODS and by not in columns


def checked_system(named: str, known: Collection[str]) -> str:
    """The name may be left out where there is only one."""
    if not named and len(known) > 1:
        raise InputError(f"Name the system to check, or for a file give --system: {', '.join(sorted(known))}.")
    return one_of("system", named or None, known)


def labelled_criteria(raw: DuckDBPyConnection, benchmark: str) -> list[str]:
    return _known(raw, f"select distinct criterion from grades {_CURRENT}", benchmark)


def _known(raw: DuckDBPyConnection, query: str, *values: str | None) -> list[str]:
    return scalar(raw, f"select list(name) from ({query}) as found(name) where name is not null", *values) or []


def stored_systems(raw: DuckDBPyConnection, benchmark: str) -> list[str]:
    """Where no pair names its systems, they are a and b."""
    kind = KINDS.get(scalar(raw, f"select kind from items {_CURRENT} limit 1", benchmark))
    named = _known(raw, _SYSTEMS, benchmark, kind.unnamed_system if kind else None)
    return named or _known(raw, _SIDES, benchmark)


def _benchmarks(
    raw: DuckDBPyConnection, project: ProjectDir, question: EvalQuestion, needs_criteria: bool
) -> list[str]:
    """Return those that it may be about."""
    names = benchmark_names(raw)
    if question.benchmark:
        return names
    if question.criterion or (question.is_check and needs_criteria):
        names = [name for name in names if project.criteria(name)] or names
    return [name for name in names if question.system in stored_systems(raw, name)] or names


def chosen_judge(raw: DuckDBPyConnection, settings: Settings, benchmark: str, named: str) -> str:
    judges = set(_known(raw, _JUDGES, benchmark))
    if named:
        return one_of("judge", named, {*judges, *settings.judges, *settings.panels})
    if len(juries := serving(settings, benchmark, ())) == 1:
        return next(iter(juries))
    # A panel speaks for its members, even when all but one of them are down.
    judges, wanted = judges or set(settings.live_judges(benchmark)), settings.benchmark(benchmark).judges
    panels = {name for name in settings.panels if judges & settings.members([name]) and name in (wanted or [name])}
    whole = [name for name in panels if judges <= settings.members([name])]
    if not judges:
        raise InputError(f"{benchmark}: {NO_JUDGE}")
    if wanted and len(wanted) == 1 and wanted[0] in judges | panels:
        return wanted[0]
    return one_of("judge", None, whole if len(whole) == 1 else judges | panels)
