"""A check in words: one verdict, its reason and the next step."""

from math import ceil, exp
from typing import Any, NamedTuple

import numpy as np

from judgehouse.flows.decide.question import Question
from judgehouse.flows.messages.direction import Wording, wording
from judgehouse.flows.messages.layouts import figure
from judgehouse.flows.messages.objections import HELD_BACK, disputed, other_reading
from judgehouse.flows.messages.phrases import (
    Stale,
    about,
    label_a_sample,
    stricter_bound,
    too_few_prompts,
    vouch_or,
)
from judgehouse.heads.error_models import Estimate, Relation
from judgehouse.heads.gates.contract import Interval, bound
from judgehouse.heads.gates.cross_checks import Objection
from judgehouse.heads.gates.grades import Responses, Ruling
from judgehouse.heads.gates.power import labels_needed
from judgehouse.heads.gates.slices import Part
from judgehouse.heads.gates.win_rates import ALARM_COVERAGE
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS
from judgehouse.ingest.settings.criteria import Criterion

NO_MARK = "No mark was required, so this is a report."

_Step = tuple[str, str | None]
_RUN = "run `judgehouse run`, see that it ends well, and check again."


class Finding(NamedTuple):
    """On one criterion. The mark is on its scale, and all else is in goodness."""

    name: str
    criterion: Criterion
    mark: float | None
    responses: Responses
    ruling: Ruling
    relation: Relation | None
    absent: list[dict[str, Any]]
    parts: list[Part]
    below: list[Part]
    look: int | None
    unvouched: Estimate | None
    """What the labels at hand give, if they would decide once they were known to be a random sample."""
    objection: Objection | None
    is_held_back: bool

    def share(self, goodness: float) -> str:
        return figure(self.criterion, self.criterion.from_goodness(goodness))

    def estimate(self, found: Estimate | Interval) -> str:
        mean, low, high = (figure(self.criterion, value) for value in self.criterion.on_scale(*found[:3]))
        return f"{mean} (95% interval {low} to {high})"

    @property
    def words(self) -> Wording:
        return wording(self.criterion.better)

    @property
    def read_the_worst(self) -> str:
        return f"read its {self.words.worst} responses with --worst 10."

    @property
    def mark_in_words(self) -> str:
        return f"{self.mark or 0:g}" if self.criterion.scale else f"{100 * (self.mark or 0):g}%"


class Facts(NamedTuple):
    question: Question
    findings: list[Finding]
    min_coverage: float | None
    trust_judge: bool
    stale: Stale | None
    last_files: list[str]

    def is_met(self, own: Finding) -> bool | None:
        if own.mark is None and self.min_coverage is None:
            return None
        return not (self.stale or own.ruling.fault or (own.below and self.question.by))

    @property
    def passed(self) -> bool | None:
        return None if self.is_met(self.findings[0]) is None else all(map(self.is_met, self.findings))


def message(facts: Facts) -> tuple[str, str, str | None]:
    """Return the verdict, its reason, and the next step if there is one."""
    if facts.passed is None:
        return _without_a_gate(facts)
    gates = [f"{own.name} {own.words.good_side} {own.mark_in_words}" for own in facts.findings if own.mark is not None]
    gates += [] if facts.min_coverage is None else [f"coverage of {facts.min_coverage:g}"]
    steps = [reason(own, facts) for own in facts.findings if facts.is_met(own) == facts.passed]
    verdict = f"Gate ({', '.join(gates)}): {'met' if facts.passed else 'NOT met'}."
    is_held_back = not facts.stale and any(own.is_held_back for own in facts.findings)
    return verdict, " ".join(dict.fromkeys(said for said, _ in steps)), HELD_BACK if is_held_back else steps[0][1]


def _without_a_gate(facts: Facts) -> tuple[str, str, str | None]:
    said = []
    for own in facts.findings:
        found = own.ruling.estimate
        is_known = found and (not own.ruling.doubt or own.ruling.adjustment == "labels")
        said.append(f"{own.name} {own.share(found.mean) if found and is_known else 'not known'}")
    troubles = [step for own in facts.findings if (step := reason(own, facts))[1]]
    verdict = f"{facts.question.system}: {', '.join(said)}."
    if troubles:
        return verdict, *troubles[0]
    first = facts.findings[0]
    example = f"--require {first.name}={first.criterion.from_goodness(0.75):g}"
    next_step = f"gate on a mark, as in {example}."
    if not facts.trust_judge and any(own.ruling.adjustment == "none" for own in facts.findings):
        next_step = _label(first, facts, "to be sure of the judge, ")
    return verdict, NO_MARK, next_step


def reason(own: Finding, facts: Facts) -> _Step:
    ruling, coverage = own.ruling, own.responses.is_covered.mean()
    if facts.stale:
        return facts.stale.sentence, facts.stale.step(_RUN)
    is_by_judge = ruling.adjustment != "labels"
    is_open = ruling.fault in ("few", "unsure") or facts.passed is None
    is_thin = is_open and is_by_judge and coverage < ALARM_COVERAGE
    if not ruling.estimate or is_thin or ruling.fault in ("coverage", "missing"):
        return _too_few(own, facts)
    if own.mark is None and facts.passed:
        return f"{coverage:.1%} of the responses have a verdict on {own.name}.", None
    if ruling.fault == "few":
        return too_few_prompts(len(set(own.responses.prompt[own.responses.is_covered])), FEWEST_PROMPTS), "add prompts."
    if ruling.doubt and is_by_judge:
        return doubt_in_words(own, facts), _label(
            own, facts, "choose another judge or method, or " * (ruling.doubt == "unfit")
        )
    if own.below and facts.question.by and ruling.fault in (None, "unsure"):
        return slices_in_words(own, facts), own.read_the_worst
    by = {"labels": "By the labels", "errors": "Allowing for the judge's errors", "none": "By the judge's word alone"}
    said = f"{by[ruling.adjustment]}, {own.name} is {own.estimate(ruling.estimate)}"
    return (f"{said}.", None) if own.mark is None else _against_the_mark(said, own, facts)


def _against_the_mark(said: str, own: Finding, facts: Facts) -> _Step:
    mark, words = own.mark_in_words, own.words
    match own.ruling.fault:
        case None:
            return f"{said}, which is surely {words.good_side} {mark}.", None
        case "worse":
            return f"{said}, which is surely {words.bad_side} {mark}.", own.read_the_worst
        case "looked":
            return f"{said}, but {stricter_bound(own.look or 1)}.", _more_evidence(own, facts)
        case "length":
            return f"{said}, but {_length(own)}, and the judge's liking for that could account for it.", _label(
                own, facts
            )
        case "contradicted":
            sample = own.ruling.means["labels"]
            against = f"{sample.n:,} random labels contradict the judge: they give {own.estimate(sample)}"
            return f"{said}, but {against}.", _label(own, facts)
        case "disputed" if own.unvouched:
            return f"{said}, but {disputed(own.unvouched.n, own.estimate(own.unvouched))}.", _label(own, facts)
        case "earlier" | "last_batch" | "repeats" if own.objection:
            found = own.objection.estimate
            but, step = other_reading(own.objection, own.estimate(found) if found else None, facts.last_files)
            return f"{said}, but {but}.", step
    return f"{said}, which does not show that it is {words.good_side} {mark}.", _more_evidence(own, facts)


def _more_evidence(own: Finding, facts: Facts) -> str:
    found, mark = own.ruling.estimate, own.criterion.goodness(own.mark)
    if own.ruling.adjustment == "errors" or own.unvouched:
        return _label(own, facts, "to see more closely than this judge can, ")
    if not found or found.mean <= mark:
        return f"{own.read_the_worst} More prompts are unlikely to bring it {own.words.good_side} the mark."
    if own.ruling.adjustment == "labels":
        return _label(own, facts)
    # Twice the number at which the interval would just clear the mark succeeds about 8 times in 10.
    needed = min(2 * found.n * ((found.mean - found.ci_low) / (found.mean - mark)) ** 2, 1e9)
    return f"add responses to new prompts: at this mean, it takes {about(needed)} in all."


def _too_few(own: Finding, facts: Facts) -> _Step:
    responses, system = own.responses, facts.question.system
    said = f"Only {responses.is_covered.mean():.1%} of the responses have a sure verdict on {own.name}"
    if own.ruling.fault == "missing":
        whose = "missing ones" if facts.min_coverage is None else f"ones that {system} left unjudgeable"
        fate = f"score {own.words.worst}" if own.criterion.scale else "fail"
        said += f", and the gate does not hold if the {whose} {fate}"
    elif responses.is_covered.mean() < (facts.min_coverage or 0):
        said += f", and the gate needs {facts.min_coverage:.0%}"
    is_its_own = 2 * responses.is_forfeit.sum() > (~responses.is_covered).sum()
    step = f"have {system} answer every prompt, in a form that the judge can read." if is_its_own else _RUN
    return f"{said}. {gaps_in_words(own, facts)}", step


def gaps_in_words(own: Finding, facts: Facts) -> str:
    said = [f"{gap['member']} lacks {gap['items']:,} ({', '.join(gap['causes'])})" for gap in own.absent]
    if count := int((~own.responses.is_answered).sum()):
        said.append(f"{facts.question.system} did not answer {count:,} prompts that other systems did")
    return f"Missing: {'; '.join(said) or 'this method has no verdict on them'}."


def doubt_in_words(own: Finding, facts: Facts) -> str:
    assert own.relation
    question = facts.question
    if own.ruling.doubt == "unfit":
        who = question.judge if question.method == "baer" else f"the method {question.method}"
        said = f"Labels on {own.relation.prompts:,} prompts do not show that {who} beats chance on {own.name}"
        return f"{said}: {errors_in_words(own)}."
    if own.ruling.doubt == "picked":
        return (
            f"The responses with labels on {own.name} are not a fair sample: the judge finds them surely worse than "
            "the others, so they would make it look stricter than it is."
        )
    return f"On {own.name}, {_length(own)}, which is beyond what the labels can speak for."


def slices_in_words(own: Finding, facts: Facts) -> str:
    named = ", ".join(f"{p.name} ({own.share(p.estimate.mean)} of {p.n:,})" for p in own.below if p.estimate)
    where = f"where {facts.question.by or 'category'} is {named}"
    return f"{own.name} is surely {own.words.bad_side} {own.mark_in_words} {where}."


def errors_in_words(own: Finding) -> str:
    """In the field's terms: the judge's two error rates, or on a scale how far its grades follow the labels."""
    assert own.relation
    counted = own.relation.of_grades
    if counted and not own.criterion.scale:
        bad, good = counted.labels
        caught, passed = round(bad * (1 - counted.intercept)), round(good * (counted.intercept + counted.slope))
        return f"it passed {passed:,} of {good:,} good responses, and caught {caught:,} of {bad:,} bad ones"
    slope, half_width = (counted or own.relation).slope, (counted or own.relation).slope_reach
    interval = f"95% interval {slope - half_width:.2f} to {slope + half_width:.2f}"
    return f"where a label is one step higher, its grade is {slope:.2f} higher ({interval})"


def _length(own: Finding) -> str:
    assert own.relation
    extra = own.relation.extra_length(own.responses.length[own.responses.is_covered], own.criterion.goodness(own.mark))
    return f"the responses are {exp(extra):.1f} times as long as the labelled ones"


def impossible_mark(name: str, criterion: Criterion, mark: float) -> str:
    low, high = criterion.low, criterion.high
    if criterion.is_lower_better:
        share, span, limit = "the largest share of Yes to allow", f"over {low} to {high}", f"below {low}"
    else:
        share, span, limit = "the share that must pass", f"{low} to under {high}", f"above {high}"
    what = "a mean on its scale" if criterion.scale else f"{share}, as it is pass or fail"
    example = f"{name}={criterion.from_goodness(0.75):g}"
    return f"--require {name}={mark:g}: write {what}, from {span}, like {example}. No interval can lie {limit}."


def surer_step(rows: list[dict[str, Any]]) -> str:
    """For an answer that calls for no step of its own. The rows are those of `checks`."""
    if all(row["adjustment"] == "labels" for row in rows):
        return "label more of them: four times as many labels would halve the interval."
    return f"to be sure of the judge, {_label_sample(rows[0]['benchmark'], rows[0]['system'])}"


def _label(own: Finding, facts: Facts, first: str = "") -> str:
    benchmark, system = facts.question.benchmark, facts.question.system
    needed, prompts = _labels_needed(own), len(set(own.responses.prompt[own.responses.is_answered]))
    at_hand = own.unvouched.n if own.unvouched else 0
    if not needed:
        return vouch_or(benchmark, at_hand, first + _label_sample(benchmark, system))
    have = len(set(own.responses.prompt[~np.isnan(own.responses.label)]))
    size = ceil(max(min(needed, prompts) - have, FEWEST_PROMPTS) * own.responses.is_answered.sum() / prompts)
    sample = _label_sample(benchmark, system, "--size", str(size))
    if needed > prompts:
        sample = f"add prompts, and {sample}" if have < prompts else "add prompts, and label them all."
    takes = f"At this mean, the gate needs labels on {about(needed)} of {system}'s own prompts, given at once."
    return vouch_or(benchmark, at_hand, f"{first}{sample} {takes}")


def _labels_needed(own: Finding) -> int | None:
    if own.mark is None or not (found := own.ruling.estimate):
        return None
    errors = bound((own.look or 0) + 1, is_by_labels=True)
    # No system is taken for flawless.
    mean = min(found.mean, max((found.ci_low + 1) / 2, 0.95))
    return labels_needed(mean, own.criterion.goodness(own.mark), errors, bool(own.criterion.scale))


def _label_sample(benchmark: str, system: str, *flags: str) -> str:
    return label_a_sample(benchmark, [system] * (system != "default"), *flags)
