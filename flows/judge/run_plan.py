"""What a run is to do: which judge asks which protocols about which items. `plan` reads the same plan."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.build.named_heads import named_heads
from judgehouse.flows.judge.abilities import within_ability
from judgehouse.flows.judge.context import left_unjudged
from judgehouse.flows.judge.effort import Shortlist, Shortlister
from judgehouse.flows.judge.head_choice import heads_of, protocols_for, serving, warn_of_misfits
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.targets import targets_of
from judgehouse.heads.documents import HeadDocument
from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.kinds import KINDS, Kind
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols.catalog import BUILT_IN, protocol_settings
from judgehouse.ingest.protocols.criteria import split_name
from judgehouse.ingest.protocols.scoring import scoring_for
from judgehouse.ingest.store.backlog import Scope
from judgehouse.ingest.store.benchmarks import benchmark_names, check_criteria, list_benchmarks, why_empty
from judgehouse.ingest.store.database import scalar
from judgehouse.ingest.store.retired import with_replaced_labels
from judgehouse.ingest.store.revisions import abandoned


@dataclass(frozen=True)
class RunScope:
    """The part of a project that a command is about. Empty means all."""

    benchmarks: tuple[str, ...] = ()
    judges: tuple[str, ...] = ()
    """Judges or panels."""
    limit: int | None = None
    effort: str | None = None
    """If not that of the settings."""


class Task(NamedTuple):
    """One judge's work: every one of these protocols, on every item in scope."""

    judge: str
    scope: Scope
    protocols: list[str]
    is_trial: bool = False
    """Its judgments are stored, but it makes no protocol count on the benchmark."""


class EarlyStoppingTask(NamedTuple):
    """The work of frozen heads: only what they need, on the unlabelled items in scope."""

    scope: Scope
    heads: list[HeadDocument]


@dataclass
class RunPlan:
    """All the judging that a command is to do."""

    tasks: list[Task] = field(default_factory=list)
    early_stopping: list[EarlyStoppingTask] = field(default_factory=list)
    shortlists: list[Shortlist] = field(default_factory=list)
    """Where the effort has chosen the tasks' protocols."""


def chosen_judges(project: ProjectDir, names: tuple[str, ...]) -> list[str]:
    settings = project.settings
    live = settings.live_judges()
    for name in names:
        if name not in live and name not in settings.panels:
            raise InputError(unknown("judge with a model", name, [*live, *settings.panels]))
    return [name for name in live if not names or name in settings.members(list(names))]


def chosen_benchmarks(
    db: DuckDBPyConnection, project: ProjectDir, names: tuple[str, ...], reporter: Reporter
) -> list[dict[str, Any]]:
    known = {entry["benchmark"]: entry for entry in list_benchmarks(db)}
    for name in (names or (() if known else benchmark_names(db))) - known.keys():
        raise InputError(why_empty(db, name) or unknown("benchmark", name, known))
    if not known:
        raise InputError("There is nothing to judge yet. Run `judgehouse add FILE --benchmark NAME` first.")
    for name in () if names else known.keys() & abandoned(db, project):
        del known[name]
        reporter.warn(
            f"{name} came from files, and has left the settings, so it is not judged. Its results stay until "
            f"`judgehouse benchmarks --remove {name}`. To go on judging it, restore [benchmarks.{name}]."
        )
    return [entry for name, entry in known.items() if name in (names or known)]


def make_run_plan(
    db: DuckDBPyConnection,
    project: ProjectDir,
    benchmarks: list[dict[str, Any]],
    run_scope: RunScope,
    reporter: Reporter,
) -> RunPlan:
    run_plan, settings = RunPlan(), project.settings
    shortlister = Shortlister(db, project, run_scope.effort or settings.effort)
    replaced = with_replaced_labels(db)
    for benchmark in [row | {"labelled": row["labelled"] or row["benchmark"] in replaced} for row in benchmarks]:
        name, entry = benchmark["benchmark"], settings.benchmark(benchmark["benchmark"])
        scope = Scope(name, entry.sample, settings.splits.seed, run_scope.limit)
        judges = [judge for judge in chosen_judges(project, run_scope.judges) if judge in settings.live_judges(name)]
        check_criteria(db, project, name, benchmark["kind"])
        if not project.needs_a_judge(name):
            continue
        heads = _named_heads(db, project, name, benchmark["kind"], reporter)
        juries = serving(settings, name, run_scope.judges)
        warn_of_misfits(project, name, juries, reporter)
        heads = heads_of(db, name, juries, heads) if juries else heads
        # A head with an imported member cannot choose whom to ask, so its live experts are asked in full.
        stopping = [h for h in heads if h.can_stop_early and all(expert.judge in judges for expert in h.needed)]
        if stopping:
            run_plan.early_stopping.append(EarlyStoppingTask(scope._replace(labelled=False), stopping))
        unjudged = left_unjudged(db, project, name, reporter) if judges else []
        for judge in judges:
            judge_heads = [head for head in heads if any(expert.judge == judge for expert in head.experts)]
            is_labelled_only = juries or (judge_heads and all(head in stopping for head in judge_heads))
            in_full = [panel for jury, panel in juries.items() if all(head.judge != jury for head in stopping)]
            if protocols := _without(unjudged, protocols_for(project, name, judge, in_full)):
                run_plan.tasks.append(Task(judge, scope._replace(labelled=False), protocols))
            protocols, shortlists = _protocols(project, shortlister, judge, scope, benchmark, judge_heads, unjudged)
            if (able := within_ability(db, project, name, judge, reporter)) is not None:
                protocols = [protocol for protocol in protocols if protocol in able]
            run_plan.shortlists += shortlists
            if protocols:
                run_plan.tasks.append(
                    Task(judge, scope._replace(labelled=True if is_labelled_only else None), protocols)
                )
            elif not judge_heads and not unjudged and able is None:
                reporter.warn(f"{judge} skips {name}: none of its protocols is for {benchmark['kind']}.")
        _warn_of_no_references(db, name, run_plan.tasks, reporter)
    return run_plan


def _named_heads(
    db: DuckDBPyConnection, project: ProjectDir, benchmark: str, kind: str, reporter: Reporter
) -> list[HeadDocument]:
    heads = list(named_heads(db, project, benchmark).values())
    if project.settings.benchmark(benchmark).heads and not heads:
        reporter.warn(f"{benchmark}: its `head` setting leads to no validated head yet, so it is judged on its own.")
    for head in heads:
        if head.kind != kind:
            raise InputError(f"{benchmark} holds {kind}, and the head that it names judges {head.kind}.")
    return heads


def _protocols(
    project: ProjectDir,
    shortlister: Shortlister,
    judge: str,
    scope: Scope,
    benchmark: dict[str, Any],
    heads: list[HeadDocument],
    unjudged: list[str],
) -> tuple[list[str], list[Shortlist]]:
    """The usual ones that the effort allows, and those that these heads need. A borrowed head needs no others."""
    name = benchmark["benchmark"]
    kind, known = KINDS[benchmark["kind"]], project.protocols_of(name, judge)
    usual = usual_protocols(project, judge, kind, bool(benchmark["labelled"]))
    needed = [e.protocol for head in heads for e in head.needed if e.judge == judge and e.protocol in known]
    asked = (target.protocol(protocol) for protocol in usual for target in targets_of(project, name, kind))
    usual = [protocol for protocol in asked if protocol in known]
    # One that cannot stop early may lack some of the benchmark's criteria.
    if heads and all(head.can_stop_early and head.benchmark != name for head in heads):
        usual = []
    usual, needed = _without(unjudged, usual), _without(unjudged, needed)
    named = needed + protocols_for(project, name, judge, project.settings.panels.values())
    shortlists = shortlister.shortlists(judge, scope, kind, usual, usual_protocols(project, judge, kind, False), named)
    left = {protocol for shortlist in shortlists for protocol in shortlist.left}
    return [protocol for protocol in dict.fromkeys(usual + needed) if protocol not in left], shortlists


def _without(criteria: list[str], protocols: list[str]) -> list[str]:
    return [protocol for protocol in protocols if split_name(protocol)[1] not in criteria]


def _warn_of_no_references(db: DuckDBPyConnection, benchmark: str, tasks: list[Task], reporter: Reporter) -> None:
    asked = {name for task in tasks if task.scope.benchmark == benchmark for name in task.protocols}
    query = "select count(*) from items where benchmark = ? and retired_at is null and reference_answers is null"
    if any(name.startswith("grade_") or name == "grade" for name in asked) and (count := scalar(db, query, benchmark)):
        reporter.warn(
            f"{benchmark}: {count:,} answers have no references, which `grade` goes by. To grade without them, add "
            'the file to a benchmark with a rubric, like [benchmarks.NAME] criteria = ["correct"].'
        )


def usual_protocols(project: ProjectDir, judge: str, kind: Kind, has_labels: bool) -> list[str]:
    """Those that the judge names; else all, if labels can show which to believe; else one cheap one."""
    if (form := project.form_of(judge)) != "chat":
        return [scoring.name] if (scoring := scoring_for(form, kind)) else []
    settings = project.settings
    names = settings.judges[judge].protocols
    if names is None and has_labels:
        names = [name for name, entry in protocol_settings(settings).items() if entry.default]
        if (model := settings.judges[judge]).writes_verdicts:
            # One that thinks anyway need not be asked to reason as well.
            written = kind.written_protocols
            suited = [name for name in written if not (model.thinks and "reason" in project.protocols[name].blocks)]
            names = [name for name in names if name in suited or name not in BUILT_IN]
    elif names is None:
        names = [panel.protocol or "" for panel in settings.panels.values() if judge in panel.members]
        names = [name for name in names if name in project.protocols]
        if all(project.protocols[name].kind != kind.name for name in names):
            names = [kind.cheap_protocol]
    return [name for name in names if project.protocols[name].kind == kind.name]
