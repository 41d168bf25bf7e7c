"""A check in words: one verdict, its reason and the next step, and then the figures behind them."""

from collections.abc import Iterator, Sequence
from math import ceil, exp
from typing import Any, NamedTuple

import numpy as np

from judgehouse.flows.messages.gates import (
    HELD_BACK,
    Conclusion,
    between_looks,
    by_whom,
    disputed,
    drops_in_words,
    gate_verdict,
    lacking,
    mark_in_words,
    other_reading,
    requirement_name,
    stricter_bound,
    too_few_prompts,
    vouch_or,
)
from judgehouse.flows.messages.layouts import on_scale
from judgehouse.flows.messages.phrases import Stale, about, and_more, label_a_sample
from judgehouse.flows.messages.spot_checks import SpotChecks
from judgehouse.flows.messages.targets import Wording, wording
from judgehouse.flows.question import EvalQuestion
from judgehouse.heads.error_models import Estimate, Relation
from judgehouse.heads.gates.contract import ALARM_COVERAGE, GateResult, Rate, Stage, bound
from judgehouse.heads.gates.grades import GradeErrors, GradeObservations, Tally
from judgehouse.heads.gates.power import labels_needed
from judgehouse.heads.gates.slices import GradeSlice
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS
from judgehouse.heads.targets import Target
from judgehouse.ingest.errors import counted

_Step = tuple[str, str | None]
_RUN = "run `judgehouse run`, see that it ends well, and check again."


class CriterionFacts(NamedTuple):
    """On one criterion. The mark is on its scale, and all else is in goodness."""

    target: Target
    mark: float | None
    head_id: str | None
    responses: GradeObservations
    gate: GateResult[GradeErrors]
    relation: Relation | None
    """None also where the judge is trusted."""
    slope: float | None
    absent: list[dict[str, Any]]
    slices: list[GradeSlice]
    look: int | None
    tally: Tally | None = None
    """Where every response must pass. The mark is then the best value."""
    below: Sequence[GradeSlice] = ()
    """The slices that are significantly on the wrong side of the mark."""
    checks: SpotChecks | None = None
    stage: Stage = "only"
    drops: dict[str, bool] | None = None

    @property
    def name(self) -> str:
        return self.target.name

    @property
    def errors(self) -> GradeErrors:
        return self.gate.errors

    @property
    def unvouched(self) -> Estimate | None:
        return self.gate.unvouched.means["labels"] if self.gate.unvouched else None

    def share(self, goodness: float) -> str:
        return on_scale(self.target.scale, self.target.from_goodness(goodness))

    def estimate(self, estimate: Estimate | Rate) -> str:
        mean, low, high = (on_scale(self.target.scale, value) for value in self.target.on_scale(*estimate[:3]))
        return f"{mean} (95% interval {low} to {high})"

    @property
    def words(self) -> Wording:
        return wording(self.target.better)

    @property
    def read_the_worst(self) -> str:
        return f"read its {self.words.worst} responses with --worst 10."

    @property
    def gate_name(self) -> str:
        return requirement_name(self.target, self.mark)

    @property
    def mark_in_words(self) -> str:
        return mark_in_words(self.target, self.mark or 0)


class CheckFacts(NamedTuple):
    question: EvalQuestion
    findings: list[CriterionFacts]
    stale: Stale | None
    last_files: list[str]
    sample: str | None = None
    """The setting that keeps some responses from the judge, if there is one."""

    def is_met(self, finding: CriterionFacts) -> bool | None:
        if finding.mark is None and self.question.min_coverage is None:
            return None
        return not (self.stale or finding.gate.fault or (finding.below and self.question.by))

    @property
    def passed(self) -> bool | None:
        return None if self.is_met(self.findings[0]) is None else all(map(self.is_met, self.findings))


def message(facts: CheckFacts) -> Conclusion:
    if facts.passed is None:
        return _without_a_gate(facts)
    gates = [finding.gate_name for finding in facts.findings if finding.mark is not None]
    gates += [] if facts.question.min_coverage is None else [f"coverage of {facts.question.min_coverage:g}"]
    deciding = [finding for finding in facts.findings if facts.is_met(finding) == facts.passed]
    # At an early look, a criterion that is still open is not why the gate fails.
    settled = [f for f in deciding if f.stage != "early" or f.gate.is_lost or f.gate.fault == "not_all" or f.below]
    steps = [reason(finding, facts) for finding in (settled if settled and not facts.passed else deciding)]
    is_held_back = not facts.stale and any(finding.gate.is_held_back for finding in facts.findings)
    reasons, next_step = " ".join(dict.fromkeys(text for text, _ in steps)), HELD_BACK if is_held_back else steps[0][1]
    return Conclusion(gate_verdict(", ".join(gates), facts.passed), reasons, next_step, facts.passed)


def _without_a_gate(facts: CheckFacts) -> Conclusion:
    text = []
    for finding in facts.findings:
        estimate = finding.errors.estimate
        is_known = estimate and (not finding.errors.doubt or finding.errors.adjustment == "labels")
        text.append(f"{finding.name} {finding.share(estimate.mean) if estimate and is_known else 'not known'}")
    troubles = [step for finding in facts.findings if (step := reason(finding, facts))[1]]
    question = facts.question
    verdict = f"{question.benchmark if question.system == 'default' else question.system}: {', '.join(text)}."
    if troubles:
        return Conclusion(verdict, *troubles[0])
    first = facts.findings[0]
    example = f"--require {first.name}={first.target.from_goodness(0.75):g}"
    next_step = f"add a gate, such as {example}."
    unsure = [f for f in facts.findings if f.errors.adjustment == "none" and not f.target.is_computed]
    if unsure and not facts.question.trust_judge:
        next_step = _label(
            next(f for f in facts.findings if not f.target.is_computed), facts, "to be sure of the judge, "
        )
    return Conclusion(verdict, "No --require was given, so there is no gate.", next_step)


def reason(finding: CriterionFacts, facts: CheckFacts) -> _Step:
    fault, errors, coverage = finding.gate.fault, finding.errors, finding.responses.is_covered.mean()
    if facts.stale:
        return facts.stale.sentence, facts.stale.step(_RUN)
    if finding.tally:
        return _of_all(finding.tally, finding, facts)
    is_by_judge = errors.adjustment != "labels"
    is_open = fault in ("few", "unsure") or facts.passed is None
    is_thin = is_open and is_by_judge and coverage < ALARM_COVERAGE
    if not errors.estimate or is_thin or fault in ("coverage", "missing"):
        return _too_few(finding, facts)
    if finding.mark is None and facts.passed:
        return f"{coverage:.1%} of the responses have a verdict on {finding.name}.", None
    if fault == "few":
        return too_few_prompts(
            len(set(finding.responses.prompt[finding.responses.is_covered])), FEWEST_PROMPTS
        ), "add prompts."
    if errors.doubt and is_by_judge:
        first = "choose another judge or method, or " if errors.doubt == "unfit" else ""
        return _doubt_in_words(finding, facts), _label(finding, facts, first)
    if finding.below and facts.question.by and fault in (None, "unsure", "sequence"):
        return _slices_in_words(finding, facts), finding.read_the_worst
    by = {"labels": "By the labels", "errors": "Allowing for the judge's errors", "none": "By the judge's word alone"}
    by["checks"] = "Corrected by the spot checks"
    whose = "As computed" if finding.target.is_computed else by[errors.adjustment]
    text = f"{whose}, {finding.name} is {finding.estimate(errors.estimate)}"
    return (f"{text}.", None) if finding.mark is None else _against_the_mark(text, finding, facts)


def _of_all(tally: Tally, finding: CriterionFacts, facts: CheckFacts) -> _Step:
    size, failed, missing = len(tally.has_failed), int(tally.has_failed.sum()), int(tally.is_missing.sum())
    if not finding.gate.fault:
        return (
            f"{'All ' * (size > 1)}{size:,} {'responses pass' if size > 1 else 'response passes'} {finding.name}.",
            None,
        )
    if finding.gate.fault == "sequence":
        but, step = between_looks(finding.stage)
        return f"The first {size:,} responses pass {finding.name}, but {but}.", step
    if finding.gate.fault == "unfit":
        return _doubt_in_words(finding, facts), _label(finding, facts, "choose another judge or method, or ")
    parts = [f"{failed:,} of {size:,} responses {'fails' if failed == 1 else 'fail'} {finding.name}."] if failed else []
    if missing:
        parts.append(f"{missing:,} of {size:,} {'has' if missing == 1 else 'have'} no verdict on {finding.name}.")
        parts.append(_gaps_in_words(finding, facts))
    question = facts.question
    if missing and not failed and facts.sample and not finding.target.is_computed:
        return " ".join(parts), f"require a rate, or remove `{facts.sample}` so that every response is judged."
    if failed + missing > (question.worst_kept(finding.name) if question.worst is None else question.worst):
        return " ".join(parts), f"mend those that fail. --worst {failed + missing} lists them all."
    return " ".join(parts), "mend those that fail." if failed else _for_more_verdicts(finding, facts)


def _against_the_mark(text: str, finding: CriterionFacts, facts: CheckFacts) -> _Step:
    mark, words = finding.mark_in_words, finding.words
    match finding.gate.fault:
        case None:
            return f"{text}, which is significantly {words.good_side} {mark}.", None
        case "worse":
            return f"{text}, which is significantly {words.bad_side} {mark}.", finding.read_the_worst
        case "looked":
            return f"{text}, but {stricter_bound(finding.look or 1)}.", _more_evidence(finding, facts)
        case "sequence":
            but, step = between_looks(finding.stage)
            return f"{text}, but {but}.", step
        case "length":
            return f"{text}, but {_length(finding)}, and the judge's liking for that could account for it.", _label(
                finding, facts
            )
        case "contradicted":
            sample = finding.errors.means["labels"]
            against = f"{sample.n:,} random labels contradict the judge: they give {finding.estimate(sample)}"
            return f"{text}, but {against}.", _label(finding, facts)
        case "disputed" if finding.unvouched:
            return f"{text}, but {disputed(finding.unvouched.n, finding.estimate(finding.unvouched))}.", _label(
                finding, facts
            )
        case "earlier" | "last_batch" | "repeats" if finding.gate.objection:
            estimate = finding.gate.objection.estimate
            but, step = other_reading(
                finding.gate.objection, finding.estimate(estimate) if estimate else None, facts.last_files
            )
            return f"{text}, but {but}.", step
    return f"{text}, which does not show that it is {words.good_side} {mark}.", _more_evidence(finding, facts)


def _more_evidence(finding: CriterionFacts, facts: CheckFacts) -> str:
    estimate, mark = finding.errors.estimate, finding.target.goodness(finding.mark)
    if finding.errors.adjustment == "errors" or finding.unvouched:
        return _label(finding, facts, "to see more closely than this judge can, ")
    if not estimate or estimate.mean <= mark:
        goal = f"{finding.words.good_side} {finding.mark_in_words}"
        return f"{finding.read_the_worst} More prompts are unlikely to bring it {goal}."
    if finding.errors.adjustment == "labels":
        return _label(finding, facts)
    # Twice the number at which the interval would just clear the mark succeeds about 8 times in 10.
    needed = min(2 * estimate.n * ((estimate.mean - estimate.ci_low) / (estimate.mean - mark)) ** 2, 1e9)
    return f"add responses to new prompts: at this mean, it takes {about(needed)} in all."


def _too_few(finding: CriterionFacts, facts: CheckFacts) -> _Step:
    responses, system = finding.responses, facts.question.system
    text = f"Only {responses.is_covered.mean():.1%} of the responses have a sure verdict on {finding.name}"
    if finding.gate.fault == "missing":
        whose = "missing ones" if facts.question.min_coverage is None else f"ones that {system} left unjudgeable"
        fate = f"score {finding.words.worst}" if finding.target.scale else "fail"
        text += f", and the gate does not hold if the {whose} {fate}"
    elif responses.is_covered.mean() < (facts.question.min_coverage or 0):
        text += f", and the gate needs {facts.question.min_coverage:.0%}"
    return f"{text}. {_gaps_in_words(finding, facts)}", _for_more_verdicts(finding, facts)


def _for_more_verdicts(finding: CriterionFacts, facts: CheckFacts) -> str:
    responses, system = finding.responses, facts.question.system
    if finding.target.is_computed and finding.absent:
        return f"see with --worst 10 why {finding.name} has no verdict, and mend the criterion or the responses."
    is_at_fault = 2 * responses.is_forfeit.sum() > (~responses.is_covered).sum()
    return f"have {system} answer every prompt, in a form that the judge can read." if is_at_fault else _RUN


def _gaps_in_words(finding: CriterionFacts, facts: CheckFacts) -> str:
    text = [lacking(absentee) for absentee in finding.absent]
    if count := int((~finding.responses.is_answered).sum()):
        text.append(f"{facts.question.system} did not answer {counted(count, 'prompt')} that other systems did")
    return f"Missing: {'; '.join(text) or 'this method has no verdict on them'}."


def _doubt_in_words(finding: CriterionFacts, facts: CheckFacts) -> str:
    assert finding.relation
    question = facts.question
    if finding.errors.doubt == "unfit":
        who = question.judge if question.method == "baer" else f"the method {question.method}"
        text = f"Labels on {finding.relation.prompts:,} prompts do not show that {who} beats chance on {finding.name}"
        return f"{text}: {_errors_in_words(finding)}."
    if finding.errors.doubt == "picked":
        return (
            f"The responses with labels on {finding.name} are not a fair sample: the judge finds them "
            "significantly worse than the others, so they would make it look stricter than it is."
        )
    return f"On {finding.name}, {_length(finding)}, which is beyond what the labels can speak for."


def _slices_in_words(finding: CriterionFacts, facts: CheckFacts) -> str:
    if finding.tally:
        return f"That is where {facts.question.by or 'category'} is {and_more([p.name for p in finding.below], 5)}."
    named = ", ".join(f"{p.name} ({finding.share(p.estimate.mean)} of {p.n:,})" for p in finding.below if p.estimate)
    where = f"where {facts.question.by or 'category'} is {named}"
    return f"{finding.name} is significantly {finding.words.bad_side} {finding.mark_in_words} {where}."


def _errors_in_words(finding: CriterionFacts) -> str:
    """In the field's terms: the judge's two error rates, or on a scale how far its grades follow the labels."""
    assert finding.relation
    graded = finding.relation.of_grades
    if graded and not finding.target.scale:
        bad, good = graded.labels
        caught, passed = round(bad * (1 - graded.intercept)), round(good * (graded.intercept + graded.slope))
        return f"it passed {passed:,} of {good:,} good responses, and caught {caught:,} of {bad:,} bad ones"
    slope, half_width = (graded or finding.relation).slope, (graded or finding.relation).slope_reach
    interval = f"95% interval {slope - half_width:.2f} to {slope + half_width:.2f}"
    return f"where a label is one step higher, its grade is {slope:.2f} higher ({interval})"


def _length(finding: CriterionFacts) -> str:
    assert finding.relation
    extra = finding.relation.extra_length(
        finding.responses.length[finding.responses.is_covered], finding.target.goodness(finding.mark)
    )
    return f"the responses are {exp(extra):.1f} times as long as the labelled ones"


def impossible_mark(criterion: Target, mark: float) -> str:
    name, low, high = criterion.name, criterion.low, criterion.high
    if criterion.is_lower_better:
        share, span, limit = "the largest share of Yes to allow", f"over {low} to {high}", f"below {low}"
    else:
        share, span, limit = "the share that must pass", f"{low} to under {high}", f"above {high}"
    what = "a mean on its scale" if criterion.scale else f"{share}, as it is pass or fail"
    example = f"{name}={criterion.from_goodness(0.75):g}"
    every = "" if criterion.scale else f" If every response must pass, write {name}=all."
    return f"--require {name}={mark:g}: write {what}, from {span}, like {example}. No interval can lie {limit}.{every}"


def surer_step(rows: list[dict[str, Any]]) -> str | None:
    """For an answer that calls for no step of its own. The rows are those of `checks` on judged criteria."""
    if not rows:
        return None
    if all(row["adjustment"] == "labels" for row in rows):
        return "label more of them: four times as many labels would halve the interval."
    return f"to be sure of the judge, {_label_sample(rows[0]['benchmark'], rows[0]['system'])}"


def _label(finding: CriterionFacts, facts: CheckFacts, first: str = "") -> str:
    benchmark, system = facts.question.benchmark, facts.question.system
    needed, prompts = _labels_needed(finding), len(set(finding.responses.prompt[finding.responses.is_answered]))
    at_hand = finding.unvouched.n if finding.unvouched else 0
    if not needed:
        return vouch_or(benchmark, at_hand, first + _label_sample(benchmark, system))
    have = len(set(finding.responses.prompt[~np.isnan(finding.responses.label)]))
    size = ceil(max(min(needed, prompts) - have, FEWEST_PROMPTS) * finding.responses.is_answered.sum() / prompts)
    sample = _label_sample(benchmark, system, "--size", str(size))
    if needed > prompts:
        sample = f"add prompts, and {sample}" if have < prompts else "add prompts, and label them all."
    takes = f"At this mean, the gate needs labels on {about(needed)} of these prompts. Add them in one go."
    return vouch_or(benchmark, at_hand, f"{first}{sample} {takes}")


def _labels_needed(finding: CriterionFacts) -> int | None:
    if finding.mark is None or not (estimate := finding.errors.estimate):
        return None
    errors = bound((finding.look or 0) + 1, is_by_labels=True)
    # No system is taken for flawless.
    mean = min(estimate.mean, max((estimate.ci_low + 1) / 2, 0.95))
    return labels_needed(mean, finding.target.goodness(finding.mark), errors, bool(finding.target.scale))


def _label_sample(benchmark: str, system: str, *flags: str) -> str:
    return label_a_sample(benchmark, [] if system == "default" else [system], *flags)


def details(facts: CheckFacts, given_reason: str) -> Iterator[str]:
    asked, size = facts.question, len(facts.findings[0].responses.value)
    by = "code" if all(f.target.is_computed for f in facts.findings) else by_whom(asked.judge, asked.method)
    whose = "" if asked.system in ("default", asked.benchmark) else f"{asked.system} on "
    yield f"{whose}{asked.benchmark}, by {by}: {counted(size, 'response')}"
    if failures := int(facts.findings[0].responses.has_failed.sum()):
        yield f"The calls for {failures:,} of them failed. They count as the worst on every criterion."
    for finding in facts.findings:
        estimate, covered = finding.errors.estimate, finding.responses.is_covered
        outcome = {None: "", True: " Met.", False: " NOT met."}[facts.is_met(finding)]
        name = finding.name + (" (lower is better)" if finding.target.is_lower_better else "")
        mean = finding.estimate(estimate) if estimate else "no verdicts"
        if tally := finding.tally:
            mean = f"{(~tally.has_failed & ~tally.is_missing).sum():,} of {len(covered):,} pass"
        whose = "the judge's " if finding.errors.adjustment == "labels" and not covered.all() else ""
        yield f"{name}: {mean}, {whose}coverage {covered.mean():.1%}.{outcome}"
        lines = [] if covered.all() else [_gaps_in_words(finding, facts)]
        lines += () if finding.target.is_computed else _trust(finding, facts)
        if finding.checks:
            alone = finding.errors.means["none"] if finding.errors.adjustment == "checks" else None
            lines += finding.checks.sentences(alone and finding.share(alone.mean))
        lines += drops_in_words(asked.by, finding.drops)
        if finding.below and finding.slices[1:]:
            hint = "" if asked.by or finding.tally else " Add --by category if that should fail the gate."
            lines.append(_slices_in_words(finding, facts) + hint)
        yield from (f"  {line}" for line in lines if line not in given_reason)


def _trust(finding: CriterionFacts, facts: CheckFacts) -> Iterator[str]:
    means, adjustment = finding.errors.means, finding.errors.adjustment
    alone = f" The judge alone: {finding.share(means['none'].mean)}." if "none" in means else ""
    if finding.tally:
        has_labels = not np.isnan(finding.responses.label).all() or finding.relation
        yield f"These are the judge's verdicts{', but where a label overrules one' if has_labels else ' alone'}."
        return
    if adjustment == "labels":
        yield f"It rests on {means['labels'].n:,} random labels.{alone}"
    elif adjustment == "errors" and finding.relation:
        measured = f"Labels on {finding.relation.prompts:,} prompts measured the judge: {_errors_in_words(finding)}."
        yield f"{alone.lstrip()} {measured} Corrected for that: {finding.share(means['errors'].mean)}."
    elif means and facts.question.trust_judge:
        yield "This is the judge's word alone, as --trust-judge asks."
    elif means and adjustment != "checks":
        unmeasured = "" if finding.relation else ": no labels have checked it"
        yield f"This is the judge's word alone{unmeasured}."
    if finding.errors.doubt:
        yield _doubt_in_words(finding, facts)
    if adjustment != "labels" and (sample := means.get("labels")):
        yield f"{sample.n:,} random labels give {finding.estimate(sample)}. That is too few to decide by."
