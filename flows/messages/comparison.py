"""A comparison in words: one verdict, its reason and the next step."""

from typing import Any, NamedTuple

from judgehouse.flows.messages.objections import disputed, other_reading
from judgehouse.flows.messages.phrases import (
    Stale,
    about,
    label_a_sample,
    stricter_bound,
    too_few_prompts,
    vouch_or,
)
from judgehouse.heads.gates.contract import Interval
from judgehouse.heads.gates.cross_checks import Objection
from judgehouse.heads.gates.slices import Slice
from judgehouse.heads.gates.win_rates import ALARM_COVERAGE, Decision, Gates, Meetings, Rate
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS, Corrected
from judgehouse.heads.statistics.reliability import Reliability
from judgehouse.ingest.settings.criteria import Criterion

_Step = tuple[str, str | None]
_RUN = "run `judgehouse run`, see that it ends well, and compare again."


class Facts(NamedTuple):
    row: dict[str, Any]
    gates: Gates
    meetings: Meetings
    decision: Decision
    measured: Reliability | None
    stale: Stale | None
    worse: list[Slice]
    by: str | None
    absent: list[dict[str, Any]]
    has_style: bool
    criterion: Criterion | None
    unvouched: Corrected | None
    """What the labels at hand give, if they would decide once they were known to be a random sample."""
    objection: Objection | None
    last_files: list[str]


def message(facts: Facts) -> tuple[str, str, str | None]:
    """Return the verdict, its reason, and the next step if there is one."""
    row, decision = facts.row, facts.decision
    if row["passed"] is None:
        return _without_a_gate(facts)
    verdict = f"Gate ({row['gate']}): {'met' if row['passed'] else 'NOT met'}."
    if facts.stale:
        return verdict, facts.stale.sentence, facts.stale.step(_RUN)
    is_thin = (
        decision.fault in ("few", "unsure", "errors") and decision.basis == "judge" and row["coverage"] < ALARM_COVERAGE
    )
    if is_thin or decision.fault in ("coverage", "missing"):
        return verdict, *_too_few(facts)
    if decision.fault == "few":
        return verdict, *_few(facts)
    if decision.fault and decision.fault == decision.doubt:
        return verdict, *doubt_in_words(facts)
    if facts.worse and facts.by and facts.gates.is_on_quality and decision.fault in (None, "unsure", "errors"):
        return verdict, slices_in_words(facts), "read its losses with --worst 10."
    return verdict, *(_not_shown(facts) if decision.fault else _shown(facts))


def _without_a_gate(facts: Facts) -> tuple[str, str, str | None]:
    row, decision = facts.row, facts.decision
    if row["win_rate"] is None or (row["coverage"] < ALARM_COVERAGE and decision.basis == "judge"):
        return "Too many verdicts are missing to tell which is better.", *_too_few(facts)
    if decision.counted and decision.counted.prompts < FEWEST_PROMPTS and decision.basis == "judge":
        return "There are too few prompts to tell which is better.", *_few(facts)
    if decision.doubt and decision.basis == "judge":
        return "This judge cannot tell which is better.", *doubt_in_words(facts)
    rate, names = reported_rate(row), (row["system"], row["other_system"])
    reason = f"{row['system']} wins {rate_in_words(rate)}."
    if rate.low <= 0.5 <= rate.high:
        return "Neither of {} and {} is surely better.".format(*names), reason, _more_evidence(facts)
    if rate.low > 0.5 and decision.basis == "judge" and decision.is_lead_from_length:
        return "{} leads {}, but its length could account for that.".format(*names), reason, _label(facts)
    return surely(row), reason, facts.stale.step(_RUN) if facts.stale else None


def _few(facts: Facts) -> _Step:
    counted = facts.decision.counted
    return too_few_prompts(counted.prompts if counted else 0, FEWEST_PROMPTS), "add prompts."


def surely(row: dict[str, Any]) -> str:
    """The verdict where nothing leaves it in doubt."""
    return f"{row['system']} is {'better' if (row['win_rate'] or 0) > 0.5 else 'worse'} than {row['other_system']}."


def _shown(facts: Facts) -> _Step:
    gates = facts.gates
    if not gates.is_on_quality:
        return f"{facts.row['coverage']:.1%} of the items have a verdict.", None
    if gates.margin is None:
        return f"{_finding(facts)}, so it is not surely worse.", None
    return f"{_finding(facts)}, which shows that it {_claim(facts)}.", None


def _not_shown(facts: Facts) -> _Step:
    row, decision, finding = facts.row, facts.decision, _finding(facts)
    if decision.fault == "worse":
        return f"{finding}, so it is surely worse.", "read its losses with --worst 10, and find where with --by COLUMN."
    if decision.fault == "length":
        said = f"{finding}, but its responses are {row['length_ratio']:.1f} times as long, and the judge's liking for "
        step = _label(facts, "gate with --adjustment style, or " * (not facts.criterion))
        return f"{said}length could account for that.", step
    if decision.fault == "looked":
        return f"{finding}, but {stricter_bound(facts.gates.look)}.", _more_evidence(facts)
    if decision.fault == "contradicted" and (sample := decision.corrected):
        rate = rate_in_words(Rate.by_labels(sample))
        return f"{finding}, but {sample.labelled:,} random labels contradict the judge: they give {rate}.", _label(
            facts
        )
    if decision.fault == "disputed" and (sample := facts.unvouched):
        return f"{finding}, but {disputed(sample.labelled, rate_in_words(Rate.by_labels(sample)))}.", _label(facts)
    if objection := facts.objection:
        figure = rate_in_words(objection.estimate) if objection.estimate else None
        but, step = other_reading(objection, figure, facts.last_files)
        return f"{finding}, but {but}.", step
    cause = ", once the judge's errors are allowed for" * (decision.fault == "errors")
    return f"{finding}, which does not show that it {_claim(facts)}{cause}.", _more_evidence(facts)


def _too_few(facts: Facts) -> _Step:
    row, least = facts.row, facts.gates.least_coverage
    said = f"Only {row['coverage']:.1%} of the items have a sure verdict"
    if facts.decision.fault == "missing":
        whose = "missing ones" if facts.gates.min_coverage is None else f"ones that {row['system']} left unjudgeable"
        said += f", and the gate does not hold if the {whose} are losses"
    elif least and row["coverage"] < least:
        said += f", and the gate needs {least:.0%}"
    if facts.meetings.is_forfeit.sum() * 2 > row["missing"]:
        return (
            f"{said}. {gaps_in_words(facts)}",
            f"have {row['system']} answer every prompt, in a form that the judge can read.",
        )
    if 2 * row["other_failures"] > row["missing"]:
        return f"{said}. {gaps_in_words(facts)}", f"have {row['other_system']} answer again where its calls failed."
    return f"{said}. {gaps_in_words(facts)}", _RUN


def doubt_in_words(facts: Facts) -> _Step:
    row, reliability = facts.row, facts.decision.reliability
    if facts.decision.doubt == "inverted":
        return (
            "This head inverts experts that were worse than chance where it was fitted, which need not hold here.",
            "run the benchmark that it came from, and export or pin its new head; or gate with --method mean; or set "
            "`trust_head = true` for this benchmark.",
        )
    if facts.decision.doubt == "unfit":
        who = row["judge"] if row["method"] == "baer" else f"the method {row['method']}"
        said = f"Labels on {reliability.prompts:,} prompts do not show that {who} beats chance"
        return f"{said}: {slope_in_words(reliability)}.", _label(facts, "choose another judge or method, or ")
    if facts.decision.doubt == "styles_apart":
        return "The two systems' styles hardly overlap, so their win rate at equal style is a guess.", _label(facts)
    said = f"{row['system']}'s responses are {row['length_ratio']:.1f} times as long"
    if facts.decision.doubt == "length_decides":
        said += ". At that gap the judge mostly picks them even where they are worse"
    else:
        said += ", a far wider gap than in the labelled pairs"
    return f"{said}, so the judge's liking for length could account for its verdicts.", _label(facts)


def _more_evidence(facts: Facts) -> str:
    row, needed, counted = facts.row, facts.row["prompts_needed"], facts.decision.counted
    if facts.decision.basis == "labels" and row["labels_to_settle"]:
        return (
            f"label {about(row['labels_to_settle'])} more random prompts at once, which would settle it 8 times in 10."
        )
    if facts.decision.basis == "labels" and facts.decision.corrected and facts.decision.corrected.unlabelled:
        return (
            f"label the other {facts.decision.corrected.unlabelled:,} prompts at once. It may also take more prompts."
        )
    if facts.unvouched:
        return _label(facts)
    if facts.decision.basis == "judge" and needed and counted and needed > counted.prompts:
        return f"add prompts, to {about(needed)} in all; or widen the margin; or gate with --fail-if-worse."
    return "add prompts. It is too close to call with these."


def surer_step(row: dict[str, Any]) -> str:
    """For an answer that calls for no step of its own."""
    if row["basis"] == "labels" or row["labelled_prompts"]:
        return "add prompts: four times as many would halve the interval."
    return f"to be sure of the judge, {_label_sample(row)}"


def _label(facts: Facts, first: str = "") -> str:
    labelled = facts.unvouched.labelled if facts.unvouched else 0
    return vouch_or(facts.row["benchmark"], labelled, first + _label_sample(facts.row))


def _label_sample(row: dict[str, Any]) -> str:
    size = min(max(row["labels_to_settle"] or 0, 50), row["n"])
    return label_a_sample(row["benchmark"], [row["system"], row["other_system"]], "--size", str(size))


def gaps_in_words(facts: Facts) -> str:
    row, meetings = facts.row, facts.meetings
    said = [f"{own['member']} lacks {own['items']:,} ({', '.join(own['causes'])})" for own in facts.absent]
    if failures := row["other_failures"]:
        said.append(f"{failures:,} calls to {row['other_system']} failed")
    own, other = (int((is_own & ~meetings.is_met).sum()) for is_own in (meetings.is_forfeit, ~meetings.is_forfeit))
    for system, count in ((row["system"], own), (row["other_system"], other - failures)):
        if count:
            said.append(f"{system} did not answer {count:,} prompts")
    return f"Missing: {'; '.join(said) or 'this method has no verdict on them'}."


def slices_in_words(facts: Facts) -> str:
    named = ", ".join(f"{own.slice} (wins {own.win_rate:.1%} of {own.n:,})" for own in facts.worse)
    return f"{facts.row['system']} is surely worse where {facts.by or 'category'} is {named}."


def _finding(facts: Facts) -> str:
    assert facts.decision.rate
    by = "By the labels" if facts.decision.basis == "labels" else "By the judge's verdicts"
    style = " at equal style" * facts.gates.at_equal_style
    return f"{by}{style}, {facts.row['system']} wins {rate_in_words(facts.decision.rate)}"


def _claim(facts: Facts) -> str:
    other, margin = facts.row["other_system"], facts.gates.margin
    return f"truly wins over {50 - 100 * margin:g}%" if margin else f"is better than {other}"


def slope_in_words(reliability: Reliability) -> str:
    low, high = (max(-1, min(reliability.slope + side * reliability.slope_reach, 1)) for side in (-1, 1))
    return f"its verdicts showed {reliability.slope:z.0%} of a true lead (95% interval {low:z.0%} to {high:z.0%})"


def reported_rate(row: dict[str, Any]) -> Rate:
    return Rate(row["win_rate"], row["ci_low"], row["ci_high"])


def rate_in_words(rate: Interval) -> str:
    return f"{rate.value:.1%} (95% interval {rate.low:.1%} to {rate.high:.1%})"
