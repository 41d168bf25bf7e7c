"""What a run is to do: which judge asks which protocols about which items. `plan` reads the same plan."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.build.named_heads import askable_experts, named_heads
from judgehouse.flows.judge.abilities import within_ability
from judgehouse.flows.judge.context import left_unjudged
from judgehouse.flows.judge.effort import Shortlist, Shortlister
from judgehouse.flows.judge.head_choice import heads_of, protocols_for, serving, warn_of_misfits
from judgehouse.flows.judge.sample import first_by_lot, to_check
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.targets import targets_of
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.spot_checks import SAMPLE_SIZE
from judgehouse.ingest.engines import identify
from judgehouse.ingest.errors import EngineError, InputError, unknown
from judgehouse.ingest.kinds import KINDS, Kind
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols.catalog import BUILT_IN, protocol_settings
from judgehouse.ingest.protocols.criteria import split_name
from judgehouse.ingest.protocols.scoring import scoring_for
from judgehouse.ingest.settings import SETTINGS_FILE
from judgehouse.ingest.settings.schema import PanelSettings
from judgehouse.ingest.store.backlog import Scope
from judgehouse.ingest.store.benchmarks import benchmark_names, check_criteria, list_benchmarks, why_empty
from judgehouse.ingest.store.database import scalar
from judgehouse.ingest.store.parts import Part, items_to_judge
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
    drawn: int | None = None
    """Only the sample of so many items is judged, by every judge, in its usual way."""
    batch: bool = False
    """Whether every hosted judge's calls go in batches, whatever its settings say."""
    parts: tuple[Part, ...] = ()
    """If there are any, only what they cover is judged, and what has labels."""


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
    awaits_a_head: bool = False
    """A jury is given only its sample. It can judge the rest once a build has fitted it."""
    batched: Collection[str] = ()
    """The judges whose calls go in batches."""


def chosen_judges(project: ProjectDir, names: tuple[str, ...]) -> list[str]:
    settings = project.settings
    live = settings.live_judges()
    for name in names:
        if name not in live and name not in settings.panels:
            raise InputError(unknown("judge with a model", name, [*live, *settings.panels]))
    return [name for name in live if not names or name in settings.members(list(names))]


def batched_judges(project: ProjectDir, run_scope: RunScope) -> list[str]:
    """Raises InputError if batches are asked for and cannot be had. A jury's members on this machine need none."""
    settings, chosen = project.settings, chosen_judges(project, run_scope.judges)
    if not run_scope.batch:
        return [name for name in chosen if settings.judges[name].batch]
    used = [name for name in chosen if any(name in settings.live_judges(each) for each in run_scope.benchmarks)]
    served = [name for name in used if settings.judges[name].is_served]
    for name in served or used:
        if why := settings.judges[name].why_no_batches:
            raise InputError(f"--batch cannot be used with {name}: {why}. Leave it out.")
    return served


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
    run_plan, settings = RunPlan(batched=batched_judges(project, run_scope)), project.settings
    shortlister = Shortlister(db, project, run_scope.effort or settings.effort)
    replaced = with_replaced_labels(db)
    for benchmark in [row | {"labelled": row["labelled"] or row["benchmark"] in replaced} for row in benchmarks]:
        name, entry = benchmark["benchmark"], settings.benchmark(benchmark["benchmark"])
        scope = Scope(name, entry.sample, settings.splits.seed, run_scope.limit)
        judges = [judge for judge in chosen_judges(project, run_scope.judges) if judge in settings.live_judges(name)]
        check_criteria(db, project, name, benchmark["kind"])
        if not project.needs_a_judge(name):
            continue
        scope = scope._replace(among=items_to_judge(db, settings, name, run_scope.parts))
        if run_scope.drawn:
            sample = first_by_lot(db, scope, run_scope.drawn)
            run_plan.tasks += _on_a_sample(db, project, judges, sample, KINDS[benchmark["kind"]], reporter)
            continue
        juries = serving(settings, name, run_scope.judges)
        heads = _heads(db, project, benchmark, juries, reporter)
        heads = [head for head in heads if not (head.juries and run_scope.judges) or head.judge in run_scope.judges]
        # A head with an imported member cannot choose whom to ask, so its live experts are asked in full.
        stopping = [h for h in heads if h.can_stop_early and all(expert.judge in judges for expert in h.needed)]
        if stopping:
            checks = [] if scope.limit else _spot_checks(db, scope, stopping)
            checked = {item_id for task in checks for item_id in task.scope.item_ids or ()}
            among = None if scope.among is None else [*scope.among, *checked]
            run_plan.early_stopping.append(EarlyStoppingTask(scope._replace(labelled=False, among=among), stopping))
            run_plan.tasks += checks
        untaught = [panel for jury, panel in juries.items() if panel.like and all(h.judge != jury for h in heads)]
        in_full = [p for jury, p in juries.items() if p not in untaught and all(h.judge != jury for h in stopping)]
        run_plan.awaits_a_head |= bool(untaught)
        scopes = [(in_full, scope._replace(labelled=False))]
        scopes += [(untaught, first_by_lot(db, scope, SAMPLE_SIZE))] if untaught else []
        unjudged = left_unjudged(db, project, name, reporter) if judges else []
        for judge in judges:
            judge_heads = [head for head in heads if any(expert.judge == judge for expert in head.experts)]
            is_labelled_only = juries or (judge_heads and all(head in stopping for head in judge_heads))
            asked = ((_without(unjudged, protocols_for(project, name, judge, some)), on) for some, on in scopes)
            run_plan.tasks += [Task(judge, on, protocols) for protocols, on in asked if protocols]
            protocols, shortlists = _protocols(project, shortlister, judge, scope, benchmark, judge_heads, unjudged)
            able = within_ability(db, project, name, judge, reporter)
            run_plan.shortlists += shortlists
            if protocols := [protocol for protocol in protocols if able is None or protocol in able]:
                is_named_alone = judge in run_scope.judges and not judge_heads
                own = scope._replace(labelled=True if is_labelled_only else None, fills_skips=is_named_alone)
                run_plan.tasks.append(Task(judge, own, protocols))
            elif not judge_heads and not unjudged and able is None:
                reporter.warn(f"{judge} skips {name}: none of its protocols is for {benchmark['kind']}.")
        _warn_of_no_references(db, name, run_plan.tasks, reporter)
    return run_plan


def _heads(
    db: DuckDBPyConnection,
    project: ProjectDir,
    benchmark: dict[str, Any],
    juries: Mapping[str, PanelSettings],
    reporter: Reporter,
) -> list[HeadDocument]:
    """Return those that judge a benchmark's unlabelled items: its juries', or else the ones that it names."""
    name = benchmark["benchmark"]
    heads = _named_heads(db, project, name, benchmark["kind"], reporter)
    warn_of_misfits(project, name, juries, reporter)
    heads = heads_of(db, name, juries, heads) if juries else heads
    for head in heads:
        if head.juries and head.pooling.is_panel and head.judge not in project.settings.panels:
            raise InputError(
                f"{name} names the head of the jury {head.judge}, which {SETTINGS_FILE} lacks. Copy "
                f"[panels.{head.judge}] from the project that fitted it."
            )
    return [head for head in heads if not _is_to_learn_again(project, name, head)]


def _spot_checks(db: DuckDBPyConnection, scope: Scope, heads: list[HeadDocument]) -> list[Task]:
    asked: dict[str, dict[str, None]] = {}
    for head in heads:
        for expert in (expert for expert in head.needed if "/".join(expert.name) in head.pooling.check):
            asked.setdefault(expert.judge, {})[expert.protocol] = None
    return [Task(judge, to_check(db, scope), list(protocols)) for judge, protocols in asked.items()]


def _on_a_sample(
    db: DuckDBPyConnection, project: ProjectDir, judges: list[str], scope: Scope, kind: Kind, reporter: Reporter
) -> Iterator[Task]:
    name = scope.benchmark
    unjudged, targets = left_unjudged(db, project, name, reporter), targets_of(project, name, kind)
    for judge in judges:
        able = within_ability(db, project, name, judge, reporter)
        known = project.protocols_of(name, judge) if able is None else able
        usual = usual_protocols(project, judge, kind, False)
        usual = [kind.cheap_protocol] if kind.cheap_protocol in usual else usual
        if protocols := _without(unjudged, [p for u in usual for t in targets if (p := t.protocol(u)) in known]):
            yield Task(judge, scope, protocols)


def _is_to_learn_again(project: ProjectDir, benchmark: str, head: HeadDocument) -> bool:
    """Whether it is like a judge, was fitted here, and has an expert that has changed. No label could refit it."""
    if not head.pooling.is_like or head.benchmark != benchmark or project.settings.benchmark(benchmark).heads:
        return False
    try:
        live = project.settings.live_judges(benchmark)
        models = {e.judge: identify(live[e.judge], project.root) for e in head.needed if e.judge in live}
    except EngineError:
        return False
    criteria, guidelines = project.criteria(benchmark), project.guidelines(benchmark)
    problems = askable_experts(project, head, criteria, guidelines, models)[1]
    return any(expert.name in problems for expert in head.needed if expert.expert_id)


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
