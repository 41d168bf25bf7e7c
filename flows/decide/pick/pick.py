"""The steps of `pick`, for a benchmark's published values or a file of candidates."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.decide.pick.contests import Candidate, ContestResult, by_value, contests, knockout, mean_goodness
from judgehouse.flows.decide.pick.output import SHAPES, by_the_labels, gaps
from judgehouse.flows.judge.head_choice import choose_head
from judgehouse.flows.judge.scorer import Scorer, open_scorer
from judgehouse.flows.load.summary import FailedRows
from judgehouse.flows.messages.phrases import calls_made
from judgehouse.flows.output_paths import check_output
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.targets import Target, criterion_targets, judged_targets, kind_targets
from judgehouse.flows.usage import UsageTracker
from judgehouse.heads.cascade import Rule
from judgehouse.ingest.errors import InputError, JudgehouseError, one_of, unknown
from judgehouse.ingest.kinds import PAIRS, RESPONSES
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.readers import ReadOptions, Sources, read_responses
from judgehouse.ingest.readers.files import find_sources
from judgehouse.ingest.records import COMPUTED, BadRow, Item, Origin, Response, Text, Turn
from judgehouse.ingest.settings.criteria import Criterion, Direction, check_directions, directed, require_directions
from judgehouse.ingest.store.call_cache import upgrade_if_free
from judgehouse.ingest.store.items import Rejects
from judgehouse.ingest.store.warehouse import Table, check_name, choose_condition, fetch, kind_of, select_where
from judgehouse.ingest.writing import write_rows


@dataclass(frozen=True)
class PickOptions:
    benchmark: str | None
    judge: str | None
    output: Path | None
    shape: str
    criteria: tuple[str, ...]
    method: str
    directions: Mapping[str, Direction]


def pick_stored(
    project: ProjectDir, db: DuckDBPyConnection, options: PickOptions, reporter: Reporter
) -> tuple[Table, list[str]]:
    """Return the rows, and how the picks do by the labels. It calls no model."""
    _check_output(project, options, [])
    benchmark, judge = choose_condition(db, options.benchmark, options.judge)
    if not (declared := project.criteria(benchmark)):
        raise InputError(
            f"{benchmark} holds {kind_of(db, benchmark)}. To have its judge choose, name a file with a row for each "
            f"candidate: judgehouse pick FILE --benchmark {benchmark}"
        )
    criteria = _chosen(directed(declared, options.directions), options)
    labelled = select_where(db, "rubric_labels", "distinct criterion", "1", benchmark=benchmark).rows
    check_directions(project, benchmark, criteria, [name for (name,) in labelled], reporter.warn)
    targets = criterion_targets(criteria)
    values = _published_values(db, benchmark, judge, options.method, targets, reporter)
    return _finish([by_value(contest, values) for contest in contests(values)], targets, options, reporter)


def pick_new(
    project: ProjectDir, files: Sources, reading: ReadOptions, options: PickOptions, reporter: Reporter
) -> tuple[Table, list[str]]:
    """As `pick_stored`. It keeps its calls, builds nothing, and adds nothing to a benchmark."""
    _check_output(project, options, [source.path for source in find_sources(files, Path())])
    if options.method != "baer":
        raise InputError("--method is for a benchmark's stored values. A file is scored by the judge's frozen head.")
    declared = directed(project.criteria(options.benchmark) if options.benchmark else {}, options.directions)
    require_directions(options.benchmark or "", _chosen(declared, options))
    with closing(_scorer(project, options, declared, reporter)) as scorer:
        targets = kind_targets(scorer.kind) + criterion_targets(_chosen(scorer.criteria, options))
        tracker = UsageTracker()
        items = _read(files, reading.with_criteria(scorer.criteria), reporter)
        scorer.check_context(items, reading, reporter)
        candidates = [Candidate(item, _label(item, targets)) for item in items]
        if scorer.kind.is_swappable:
            outcomes = knockout(contests(candidates), lambda pairs: scorer.score_many(pairs, tracker))
        else:
            scores = zip(candidates, scorer.score_many(items, tracker), strict=True)
            values = {one: _goodness(score.values, score.probability, targets) for one, score in scores}
            outcomes = [by_value(contest, values) for contest in contests(candidates)]
    reporter.say(calls_made(tracker.calls))
    picks = _finish(outcomes, targets, options, reporter, tracker.failed_calls)
    if tracker.failed_calls:
        raise JudgehouseError(tracker.failed_calls)
    return picks


def _scorer(project: ProjectDir, options: PickOptions, criteria: dict[str, Criterion], reporter: Reporter) -> Scorer:
    benchmark, settings = options.benchmark, project.settings
    live = settings.live_judges(benchmark)
    judges = [*live, *(name for name in settings.panels if settings.members([name]) <= live.keys())]
    judge = one_of("judge", options.judge, judges) if project.needs_a_judge(benchmark or "") else COMPUTED
    head = choose_head(project, benchmark, judge) if benchmark else None
    if head or criteria:
        entry = settings.benchmark(str(benchmark))
        return open_scorer(project, benchmark, judge, head, Rule(entry.budget, entry.max_loss), reporter, criteria)
    upgrade_if_free(project)
    return Scorer(project, benchmark, judge, PAIRS, {}, None, Rule(), reporter)


def _chosen(criteria: Mapping[str, Criterion], options: PickOptions) -> dict[str, Criterion]:
    for name in options.criteria:
        if name not in criteria:
            raise InputError(unknown("criterion", name, criteria))
    return {name: criteria[name] for name in options.criteria or criteria}


def _read(files: Sources, reading: ReadOptions, reporter: Reporter) -> list[Item]:
    """A failed call is no candidate."""
    rejects, items = Rejects(skip=False, can_skip=False), []
    for record in read_responses(files, reading):
        if isinstance(record, BadRow):
            rejects.add(record)
        else:
            items.append(record)
    rejects.check()
    FailedRows(items).report(reporter)
    if not (items := [item for item in items if not item.responses[0].failure]):
        raise InputError("The file holds no response.")
    return items


def _label(item: Item, targets: Sequence[Target]) -> float | None:
    return _goodness(item.grades, None if item.label is None else float(item.label > 0), targets)


def _goodness(by_name: Mapping[str, float | None], overall: float | None, targets: Sequence[Target]) -> float | None:
    """`overall` is the value of the one target that a pair or an answer has."""
    return mean_goodness({target.name: by_name.get(target.name, overall) for target in targets}, targets)


def _check_output(project: ProjectDir, options: PickOptions, inputs: list[Path]) -> None:
    if options.output:
        check_output(project, options.output, inputs)


def _finish(
    outcomes: list[ContestResult],
    targets: Sequence[Target],
    options: PickOptions,
    reporter: Reporter,
    failure: str | None = None,
) -> tuple[Table, list[str]]:
    if not any(outcome.best for outcome in outcomes):
        raise JudgehouseError(failure or "No prompt has a verdict to pick by. See `judgehouse audit`, or `run` first.")
    if len(targets) == 1:
        to_scale = targets[0].from_goodness
        outcomes = [o if o.value is None else o._replace(value=round(to_scale(o.value), 6)) for o in outcomes]
    table = SHAPES[options.shape](outcomes)
    for gap in gaps(outcomes):
        reporter.warn(gap)
    if level := sum(bool(outcome.best) for outcome in outcomes) - len(table.rows):
        reporter.say(f"Prompts with no row, as the judge sees no difference between their responses: {level:,}.")
    if options.output:
        write_rows(options.output, *table)
        reporter.say(f"Wrote {len(table.rows):,} {options.shape} to {options.output}.")
    return table, by_the_labels(outcomes, targets)


def _published_values(
    db: DuckDBPyConnection,
    benchmark: str,
    judge: str,
    method: str,
    targets: Sequence[Target],
    reporter: Reporter,
) -> dict[Candidate, float | None]:
    if judged_targets(targets):
        known = "select distinct method from rubric_predictions where benchmark = ? and judge = ?"
        check_name(db, "method", method, known, [benchmark, judge])
    values, labels, unfitted = defaultdict[str, Any](dict), defaultdict[str, Any](dict), set()
    for target in targets:
        by = {"judge": COMPUTED, "method": "baer"} if target.is_computed else {"judge": judge, "method": method}
        key = {"benchmark": benchmark, "criterion": target.name, **by}
        published = select_where(db, "rubric_predictions", "item_id, value, label, head_id", "all", **key)
        for item_id, value, label, head_id in published.rows:
            values[item_id][target.name], labels[item_id][target.name] = value, label
            if method == "baer" and head_id is None and not target.is_computed:
                unfitted.add(target.name)
    if unfitted:
        reporter.warn(f"Not validated on {', '.join(sorted(unfitted))}: the value is the plain mean of {judge}.")
    items = """
        select item_id, prompt, response, context, system, conversations, thought, source, position, extra
        from items where benchmark = ? and not has_failed and not is_old order by position
    """
    candidates = {}
    for row in fetch(db, items, [benchmark]).records:
        label, value = (mean_goodness(by_item[row["item_id"]], targets) for by_item in (labels, values))
        candidates[Candidate(_item(row), label)] = value
    return candidates


def _item(row: Mapping[str, Any]) -> Item:
    chats = json.loads(row["conversations"] or "{}")

    def text(column: str, chat: str) -> Text:
        return tuple(Turn(**turn) for turn in chats[chat]) if chat in chats else row[column]

    origin = Origin(row["source"], row["position"])
    response = Response(text("response", "response_a"), row["system"], thought=row["thought"])
    prompt, extra = text("prompt", "prompt"), json.loads(row["extra"] or "{}")
    return Item(origin, RESPONSES, prompt, (response,), id=row["item_id"], context=row["context"], extra=extra)
