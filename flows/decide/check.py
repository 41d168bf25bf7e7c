"""`check`: one system's mean on each criterion, and whether that is surely on the good side of a mark."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.flows.build.steps import refresh
from judgehouse.flows.decide.answer import USUAL_WORST
from judgehouse.flows.decide.batches import Batches
from judgehouse.flows.decide.checked import Check
from judgehouse.flows.decide.file_state import FileState, file_state
from judgehouse.flows.decide.graded import Graded, Measured
from judgehouse.flows.decide.looks import look_of
from judgehouse.flows.decide.question import Question, labelled_criteria, settled
from judgehouse.flows.decide.views import check_method
from judgehouse.flows.judge.health import changed_model
from judgehouse.flows.load.named_files import unread_changes
from judgehouse.flows.messages import check as sentences
from judgehouse.flows.messages.check import Facts, Finding
from judgehouse.flows.messages.check_details import details
from judgehouse.flows.messages.direction import wording
from judgehouse.flows.messages.phrases import Stale
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import open_session
from judgehouse.heads.error_models import Estimate
from judgehouse.heads.gates.cross_checks import cross_check
from judgehouse.heads.gates.grades import Responses, Ruling, Terms, rule
from judgehouse.heads.gates.slices import Part, by_holm, parts
from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.project import Project
from judgehouse.ingest.settings.criteria import Criterion, check_directions
from judgehouse.ingest.store.database import append, now
from judgehouse.ingest.store.publishing import publish_rows
from judgehouse.ingest.store.warehouse import Table, open_warehouse

_SLICE_COLUMNS = ["criterion", "slice", "n", "missing", "mean", "ci_low", "ci_high", "finding"]
_WORST_COLUMNS = ["criterion", "item_id", "category", "value", "prompt", "response", "reason"]


@dataclass(frozen=True)
class Demands:
    marks: Mapping[str, float] = field(default_factory=dict)
    """By criterion, on its scale."""
    min_coverage: float | None = None
    trust_judge: bool = False

    def on(self, criteria: Mapping[str, Criterion]) -> dict[str, Criterion]:
        """Return the criteria that are checked: those with a mark, or else all."""
        return {name: own for name, own in criteria.items() if name in (self.marks or criteria)}

    def fit(self, criteria: Mapping[str, Criterion]) -> None:
        """Raise InputError for a mark that these criteria cannot meet."""
        for name, mark in self.marks.items():
            if name not in criteria:
                raise InputError(f"--require: {unknown('criterion', name, criteria)}")
            if not 0 <= (own := criteria[name]).goodness(mark) < 1:
                raise InputError(sentences.impossible_mark(name, own, mark))


def check(project: Project, question: Question, demands: Demands, reporter: Reporter) -> Check:
    """The result is also kept in `checks`. It builds first if the store has changed."""
    with open_session(project, "check", reporter) as session:
        with session.store.open() as raw:
            question = settled(raw, project, question)
            labelled = labelled_criteria(raw, question.benchmark)
        criteria = question.criteria(project)
        check_directions(project, question.benchmark, demands.on(criteria), labelled, reporter.warn)
        demands.fit(criteria)
        stale = unread_changes(project, session.store, question.benchmark)
        stale = stale or changed_model(project, session.store, question.benchmark, question.judge)
        refresh(session)
        with session.store.open() as raw:
            with open_warehouse(project) as db:
                result = check_on(project, raw, db, question, demands, stale, reporter)
            append(raw, "checks", result.rows)
            publish_rows(project.warehouse, "checks", result.rows)
    return result


def check_on(
    project: Project,
    raw: DuckDBPyConnection,
    db: DuckDBPyConnection,
    question: Question,
    demands: Demands,
    stale: Stale | None,
    reporter: Reporter,
) -> Check:
    """Only read the store and the warehouse, for a question that is settled."""
    criteria, count = demands.on(question.criteria(project)), question.worst or USUAL_WORST
    graded = {name: Graded(project, raw, db, replace(question, criterion=name), count) for name in criteria}
    check_method(db, question, next(iter(graded.values())).condition, reporter)
    files = file_state(project, raw, question, stale)
    findings = [
        _find(raw, criteria[name], own, replace(question, criterion=name), demands, files.batches)
        for name, own in graded.items()
    ]
    return _conclude(findings, graded, question, demands, files)


def _find(
    raw: DuckDBPyConnection,
    criterion: Criterion,
    graded: Graded,
    question: Question,
    demands: Demands,
    batches: Batches | None,
) -> Finding:
    relation, is_picked = Measured(None) if demands.trust_judge else graded.measured
    name, responses = str(question.criterion), graded.responses()
    if not len(responses.grade):
        raise InputError(f"The `sample` of {question.benchmark} holds no response by {question.system}. Raise it.")
    mark, look = demands.marks.get(name), None
    if mark is not None and (relation or not np.isnan(responses.label).all()):
        look = look_of(raw, question, graded.item_ids, graded.lender)
    goodness = None if mark is None else criterion.goodness(mark)
    terms = Terms(goodness, demands.min_coverage, bool(criterion.scale), look or 1)

    def ruled(rows: Responses) -> Ruling:
        return rule(rows, terms, relation, is_picked)

    ruling, names = ruled(responses), graded.slice_names(question.by or "category")
    sliced = [] if set(names) == {"(none)"} else list(parts(responses, names, terms.mark, ruling, relation))
    recency = batches.recency(([own] for own in graded.item_ids), len(responses.prompt)) if batches else None
    all_labels = graded.responses(all_labels=True)
    objection, at_hand, is_held_back = cross_check(ruling, ruled, responses, all_labels, recency, goodness)
    if objection:
        ruling = replace(ruling, fault=objection.fault)
    unvouched = at_hand.means["labels"] if at_hand else None
    return Finding(
        name,
        criterion,
        mark,
        responses,
        ruling,
        relation,
        graded.absent,
        sliced,
        [],
        look,
        unvouched,
        objection,
        is_held_back,
    )


def _conclude(
    findings: list[Finding], graded: Mapping[str, Graded], question: Question, demands: Demands, files: FileState
) -> Check:
    low = by_holm({(own.name, p.name): p.chance for own in findings for p in own.parts if p.chance is not None})
    findings = [own._replace(below=[part for part in own.parts if (own.name, part.name) in low]) for own in findings]
    facts = Facts(question, findings, demands.min_coverage, demands.trust_judge, files.stale, files.last_files)
    if facts.passed is None and not any(own.ruling.means for own in findings):
        raise files.nothing_judged(f"{question.judge} has no verdict on {question.system} yet")

    start = {"check_id": f"check-{uuid.uuid4().hex[:12]}", "checked_at": now()}
    start |= {"benchmark": question.benchmark, "judge": question.judge, "method": question.method}
    rows = [start | _row(own, graded[own.name], facts) | files.columns for own in findings]
    sliced = [_slice_row(own, part) for own in findings for part in sorted(own.parts, key=_worst_first)]
    worst = [
        (own.name, *(item | {"value": own.criterion.from_goodness(item["value"])}).values())
        for own in findings
        for item in graded[own.name].worst
    ]
    verdict, reason, next_step = sentences.message(facts)
    tables = Table(_SLICE_COLUMNS, sliced), Table(_WORST_COLUMNS, worst)
    criteria = {own.name: own.criterion for own in findings}
    said = verdict, reason, [*details(facts, reason), *files.sentences(len(findings[0].responses.value))], next_step
    return Check(*said, *tables, question.by, bool(question.worst), question.worst or 0, rows, criteria)


def _row(own: Finding, graded: Graded, facts: Facts) -> dict[str, Any]:
    covered, relation = own.responses.is_covered, graded.measured.relation
    row: dict[str, Any] = {"head_id": graded.head_id, "system": facts.question.system, "criterion": own.name}
    row |= {"n": len(covered), "missing": int((~covered).sum()), "coverage": float(covered.mean())}
    row |= {"judge_mean": _on_scale(own, own.ruling.means.get("none"))[0], "adjustment": own.ruling.adjustment}
    row |= {"labelled_prompts": len(set(own.responses.prompt[~np.isnan(own.responses.label)]))}
    row |= dict(zip(("mean", "ci_low", "ci_high"), _on_scale(own, own.ruling.estimate), strict=True))
    row |= {"mark": own.mark, "is_met": facts.is_met(own), "passed": facts.passed}
    row |= {"reason": sentences.reason(own, facts)[0], "slope": relation and (relation.of_grades or relation).slope}
    row |= {"slices_below": [part.name for part in own.below], "failures": int(own.responses.has_failed.sum())}
    return row | {"better": "lower" if own.criterion.is_lower_better else None, "look": own.look}


def _on_scale(own: Finding, estimate: Estimate | None) -> tuple[float | None, ...]:
    return own.criterion.on_scale(*estimate[:3]) if estimate else (None, None, None)


def _worst_first(part: Part) -> tuple[bool, float, str]:
    return part.is_small or not part.estimate, part.estimate.mean if part.estimate else 0, part.name


def _slice_row(own: Finding, part: Part) -> tuple[Any, ...]:
    finding = "too small" if part.is_small else None if own.mark is None else "too few verdicts"
    if part.chance is not None:
        side = wording(own.criterion.better).bad_side
        finding = side if part in own.below else f"not surely {side}"
    return own.name, part.name, part.n, part.missing, *_on_scale(own, part.estimate), finding
