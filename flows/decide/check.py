"""`check`: one system's mean on each criterion, and whether that is significantly on the good side of a mark."""

import uuid
from dataclasses import replace
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.flows.arrays import columns
from judgehouse.flows.decide.gate_data import GateData, Measured
from judgehouse.flows.decide.provenance import Provenance
from judgehouse.flows.decide.question import criteria_of
from judgehouse.flows.messages.check import CheckFacts, CriterionFacts, details, message, reason
from judgehouse.flows.query.results import Check, Outlook, Row, slice_table
from judgehouse.flows.query.targets import asked_targets
from judgehouse.flows.question import ALL, EvalQuestion
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.targets import judge_for, judged_targets
from judgehouse.heads.error_models import Estimate
from judgehouse.heads.gates.grades import GradeGate, GradeObservations, gate_all, gate_grades
from judgehouse.heads.gates.sequence import SliceSoFar
from judgehouse.heads.gates.slices import GradeSlice, by_holm, grade_slices
from judgehouse.heads.statistics.failures import as_usual, with_failures
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.database import now, select
from judgehouse.ingest.store.status import published_revision
from judgehouse.ingest.store.warehouse import Table

_RESPONSES = """
    select * exclude (prompt, response, failure), length(response) as length, failure is not null as has_failed
    from graded where system = ? and (value is not null and {may_count} or {is_drawn}) order by item_id
"""
# A system was put to another's prompts if the two share most of its own, or if it has an old response.
_UNANSWERED = """
    with own as (select distinct prompt_id from graded where system = $1),
    peers as (
        select system from graded semi join own using (prompt_id)
        group by system having 2 * count(distinct prompt_id) > (select count(*) from own)
    )
    select prompt_id, min(category) as category, min(extra) as extra, min(time) as time
    from graded anti join own using (prompt_id)
    where {is_drawn} and (system in (from peers) or prompt_id in (select prompt_id from old_items where systems = [$1]))
    group by prompt_id
"""
# A label overrules the judge.
_WORST = """
    select item_id, category, value, prompt, response,
        if(failure is null, null, 'The call failed, with this error.') as reason, null as reason_by,
        null as is_reason_contrary
    from (
        select * replace (
            if(failure is null, coalesce(label, value), 0) as value, coalesce(failure, response) as response
        )
        from graded where system = ? and (({is_bad}) and {may_count} or failure is not null and {is_drawn})
        order by value, {tie} limit ?
    ) as lowest
    order by value, {tie}
"""
_IS_IMPERFECT = "value is not null and coalesce(label, value) < 1"
_DOES_NOT_PASS = "coalesce(label, grade) < 1 or coalesce(label, grade) is null and {is_drawn}"


# A label overrules the judge. On a scale, a failure is a grade in its worse half.
_OUTCOMES = """
    select item_id, failure is not null or coalesce(label, grade) < 0.5 from responses
    where coalesce(system, 'default') = ? and (failure is not null or coalesce(label, grade) is not null)
    order by position
"""


def graded_outcomes(db: DuckDBPyConnection, system: str) -> list[tuple[str, bool]]:
    """Return each item that has a verdict, and whether it fails. The views must be there."""
    return db.execute(_OUTCOMES, [system]).fetchall()


class CheckData(GateData[GradeObservations]):
    """A system's responses on one criterion, as goodness, and the prompts that it left unanswered."""

    IS_LABELLED = "label is not null"

    def _read(self) -> None:
        db, question = self.db, self.question
        self.answered = columns(
            db, _RESPONSES.format(is_drawn=self.is_drawn, may_count=self.may_count), [question.system]
        )
        self.unanswered = columns(db, _UNANSWERED.format(is_drawn=self.is_drawn), [question.system])
        self.item_ids = [[item_id] for item_id in self.answered["item_id"].tolist()]
        self._check_since()
        if not self.item_ids and not len(self.unanswered["prompt_id"]):
            self.unanswered = self.old_prompts()
        if not self.unanswered:
            raise InputError(f"The `sample` of {question.benchmark} holds no response by {question.system}. Raise it.")

    def observations(self, all_labels: bool = False) -> GradeObservations:
        grade, value, label = (self.column(name).astype(float) for name in ("grade", "value", "label"))
        is_answered = np.arange(len(value)) < len(self.item_ids)
        has_failed = self.column("has_failed", False).astype(bool)
        if np.isnan(label[is_answered & ~has_failed]).any() and not all_labels:
            label[~self.column("is_random_label", False).astype(bool)] = np.nan
        prompt = np.unique(self.column("prompt_id"), return_inverse=True)[1]
        label[is_answered] = with_failures(label[is_answered], has_failed[is_answered], prompt[is_answered])
        grade[has_failed], value[has_failed] = 0, 0
        length = as_usual(self.column("length"), has_failed)
        is_forfeit = self.column("is_at_fault", True).astype(bool)
        return GradeObservations(grade, value, label, prompt, length, is_answered, is_forfeit, has_failed)

    def outcomes(self) -> list[tuple[str, bool]]:
        return graded_outcomes(self.db, self.question.system)

    def worst_cases(self) -> list[tuple[Any, ...]]:
        """Where a verdict is all that counts, they are those that fail or have none, in the order of their file."""
        question, target = self.question, self.target
        is_exact = target.is_computed or question.marks.get(target.name) == ALL
        is_bad, tie = (_DOES_NOT_PASS, "position") if is_exact else (_IS_IMPERFECT, "item_id")
        query = _WORST.format(
            is_bad=is_bad.format(is_drawn=self.is_drawn), is_drawn=self.is_drawn, may_count=self.may_count, tie=tie
        )
        rows = select(self.db, query, question.system, question.worst_kept(target.name))
        on_scale = (
            row | {"value": None if row["value"] is None else target.from_goodness(row["value"])} for row in rows
        )
        return [(target.name, *row.values()) for row in on_scale]


def check(
    project: ProjectDir, db: DuckDBPyConnection, question: EvalQuestion, provenance: Provenance, reporter: Reporter
) -> Check:
    """Work out the result of a question that is settled. Nothing is written."""
    criteria, findings, worst = criteria_of(project, question), list[CriterionFacts](), []
    for target in (targets := asked_targets(db, question.benchmark, criteria)):
        data, sliced = CheckData.whole_and_sliced(project, db, replace(question, criterion=target.name), target)
        if target in judged_targets(targets)[:1]:
            data.check_method(reporter)
            data.tell_of_skipped(provenance, reporter)
        findings.append(_on_criterion(data, sliced, provenance))
        worst += data.worst_cases()
    gated = [] if question.trust_judge else [f for f in findings if f.mark is not None]
    drops = (f.checks.objection(f.errors.is_by_labels) for f in gated if f.checks)
    stale = provenance.stale or next(filter(None, drops), None)
    entry = project.settings.benchmark(question.benchmark)
    sample = "sample_per_day" if entry.sample_per_day else "sample" if entry.sample else None
    facts = CheckFacts(question, _with_failed_slices(findings), stale, provenance.last_files, sample)
    if facts.passed is None and not any(finding.errors.means or finding.target.is_computed for finding in findings):
        raise provenance.nothing_judged(f"{question.judge} has no verdict on {question.system} yet")

    start = {"check_id": f"check-{uuid.uuid4().hex[:12]}", "checked_at": now()}
    slices = [(_slice_row(f, part), f.drops) for f in facts.findings for part in sorted(f.slices, key=_worst_first)]
    slices = [((*row[:-1], None), None) for row, _ in slices] if data.is_by_theme else slices
    wording = message(facts)
    return Check(
        question,
        **wording._asdict(),
        details=[*details(facts, wording.reason), *provenance.sentences(len(findings[0].responses.value))],
        rows=[start | _row(finding, facts) | provenance.columns for finding in facts.findings],
        criteria=criteria,
        targets=targets,
        slice_table=slice_table(Check.SLICE_COLUMNS, slices),
        worst_table=Table(Check.WORST_COLUMNS, worst),
        revision=published_revision(db, question.benchmark),
        worst_shown=question.worst_shown,
        outlook=Outlook(
            bool(provenance.stale) or any(_is_lost(finding, facts) for finding in facts.findings),
            {(f.name, part.name): SliceSoFar(part.n, part.chance) for f in findings for part in f.slices},
        ),
    )


def _is_lost(finding: CriterionFacts, facts: CheckFacts) -> bool:
    if finding.stage != "early":
        return facts.is_met(finding) is False
    return finding.gate.is_lost or bool(finding.tally and finding.tally.has_failed.any())


def _on_criterion(data: CheckData, sliced: CheckData, provenance: Provenance) -> CriterionFacts:
    question, target, measured = data.question, data.target, data.measured()
    relation, are_labels_picked = Measured() if question.trust_judge else measured
    mark = question.marks.get(target.name)
    is_mean = mark is not None and mark != ALL
    checks = data.spot_checks(may_correct=not measured.relation and mark != ALL)
    threshold, shift = target.goodness(mark) if is_mean else None, checks.shift if checks else None
    asked = GradeGate(threshold, question.min_coverage, bool(target.scale), shift=shift, stage=data.stage)
    gate, look = data.gate(
        lambda rows, look: gate_grades(rows, replace(asked, look=look), relation, are_labels_picked),
        provenance,
        asked.threshold,
        must_be_shown=is_mean,
        is_measured=bool(relation),
    )
    responses, labelled, names, tally = (
        data.observations(),
        sliced.observations(all_labels=True),
        sliced.slice_names(),
        None,
    )
    slices: list[GradeSlice] = []
    if names is not None:
        slices += grade_slices(sliced.observations(), labelled.label, names, asked.threshold, gate.errors, relation)
    if mark == ALL:
        (gate, tally), mark = gate_all(labelled, gate, relation, data.stage), target.from_goodness(1.0)
        unmet = set(() if names is None else names[tally.has_failed])
        slices = [part._replace(chance=0.0 if part.name in unmet else None) for part in slices]
    if data.is_by_theme:
        slices = [part._replace(chance=None) for part in slices]
    return CriterionFacts(
        target=target,
        mark=mark,
        head_id=data.head_id,
        responses=responses,
        gate=gate,
        relation=relation,
        slope=(measured.relation.of_grades or measured.relation).slope if measured.relation else None,
        absent=data.absentees(
            np.isnan(data.answered["value"].astype(float)) & ~data.answered["has_failed"].astype(bool)
        ),
        slices=slices,
        look=look,
        tally=tally,
        checks=checks,
        stage=data.stage,
        drops=sliced.drops(names),
    )


def _with_failed_slices(findings: list[CriterionFacts]) -> list[CriterionFacts]:
    """Holm's correction is for the slices of all criteria together."""
    chances = {(f.name, part.name): part.chance for f in findings for part in f.slices if part.chance is not None}
    failed = by_holm(chances)
    return [f._replace(below=[part for part in f.slices if (f.name, part.name) in failed]) for f in findings]


def _row(finding: CriterionFacts, facts: CheckFacts) -> Row:
    question, responses, errors = facts.question, finding.responses, finding.errors
    return {
        "benchmark": question.benchmark,
        "judge": judge_for(finding.target, question.judge),
        "method": "baer" if finding.target.is_computed else question.method,
        "head_id": finding.head_id,
        "system": question.system,
        "criterion": finding.name,
        "n": len(responses.grade),
        "missing": int((~responses.is_covered).sum()),
        "coverage": float(responses.is_covered.mean()),
        "judge_mean": _on_scale(finding, errors.means.get("none"))[0],
        "adjustment": errors.adjustment,
        "labelled_prompts": len(set(responses.prompt[~np.isnan(responses.label)])),
        **dict(zip(("mean", "ci_low", "ci_high"), _on_scale(finding, errors.estimate), strict=True)),
        "mark": finding.mark,
        "is_met": facts.is_met(finding),
        "passed": facts.passed,
        "reason": reason(finding, facts)[0],
        "slope": finding.slope,
        "slices_below": [part.name for part in finding.below],
        "failures": int(responses.has_failed.sum()),
        "better": "lower" if finding.target.is_lower_better else None,
        "look": finding.look,
    }


def _on_scale(finding: CriterionFacts, estimate: Estimate | None) -> tuple[float | None, ...]:
    return finding.target.on_scale(*estimate[:3]) if estimate else (None, None, None)


def _worst_first(part: GradeSlice) -> tuple[bool, float, str]:
    return part.is_small or not part.estimate, part.estimate.mean if part.estimate else 0, part.name


def _slice_row(finding: CriterionFacts, part: GradeSlice) -> tuple[Any, ...]:
    outcome = "too small" if part.is_small else None if finding.mark is None else "too few verdicts"
    outcome = None if finding.tally else outcome
    if part.chance is not None:
        outcome = finding.words.bad_side if part in finding.below else f"not surely {finding.words.bad_side}"
    return finding.name, part.name, part.n, part.missing, *_on_scale(finding, part.estimate), outcome
