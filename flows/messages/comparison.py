"""A comparison in words: one verdict, its reason and the next step, and then the figures behind them."""

from collections.abc import Iterator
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
    other_reading,
    stricter_bound,
    too_few_prompts,
    vouch_or,
    what_it_sees,
)
from judgehouse.flows.messages.phrases import Background, Stale, about, label_a_sample, naming
from judgehouse.flows.messages.spot_checks import SpotChecks
from judgehouse.flows.messages.targets import TargetWords
from judgehouse.heads.gates.contract import ALARM_COVERAGE, GateResult, Rate
from judgehouse.heads.gates.slices import WinSlice
from judgehouse.heads.gates.win_rates import Gates, PairObservations, WinRateErrors
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS
from judgehouse.heads.statistics.reliability import AT_ITS_WORD, Reliability
from judgehouse.ingest.errors import counted

_Step = tuple[str, str | None]
_OUTCOMES = {"wins": "win", "ties": "tie", "losses": "loss", "missing": "missing"}
_EQUAL_STYLE = "Equal style takes out all that goes with length and formatting, even where that is real quality."
_RUN = "run `judgehouse run`, see that it ends well, and compare again."


class ComparisonFacts(NamedTuple):
    row: dict[str, Any]
    gates: Gates
    pairs: PairObservations
    gate: GateResult[WinRateErrors]
    measured: Reliability | None
    stale: Stale | None
    worse: list[WinSlice]
    by: str | None
    absent: list[dict[str, Any]]
    has_style: bool
    words: TargetWords
    overruled: int
    """The items on which a label and the judge disagree about win, tie or loss."""
    last_files: list[str]
    checks: SpotChecks | None
    drops: dict[str, bool] | None = None

    @property
    def errors(self) -> WinRateErrors:
        return self.gate.errors


def message(facts: ComparisonFacts) -> Conclusion:
    row = facts.row
    if row["passed"] is None:
        return _without_a_gate(facts)
    reason, next_step = _with_a_gate(facts)
    if facts.gate.is_held_back and not facts.stale:
        next_step = HELD_BACK
    return Conclusion(gate_verdict(row["gate"], row["passed"]), reason, next_step, row["passed"])


def _with_a_gate(facts: ComparisonFacts) -> _Step:
    fault, errors = facts.gate.fault, facts.errors
    if facts.stale:
        return facts.stale.sentence, facts.stale.step(_RUN)
    is_thin = not errors.is_by_labels and facts.row["coverage"] < ALARM_COVERAGE
    if (is_thin and fault in ("few", "unsure", "errors")) or fault in ("coverage", "missing"):
        return _too_few(facts)
    if fault == "few":
        return _few(facts)
    if fault and fault == errors.doubt:
        return _doubt_in_words(facts)
    if facts.worse and facts.by and facts.gates.is_on_quality and fault in (None, "unsure", "errors", "sequence"):
        return _slices_in_words(facts), "read its losses with --worst 10."
    return _not_shown(facts) if fault else _shown(facts)


def why_untelling(facts: ComparisonFacts) -> Conclusion | None:
    """Return the conclusion, if the verdicts cannot tell which is better whatever they are."""
    row, errors, is_by_judge = facts.row, facts.errors, not facts.errors.is_by_labels
    if row["win_rate"] is None or (row["coverage"] < ALARM_COVERAGE and is_by_judge):
        return Conclusion("Too many verdicts are missing to tell which is better.", *_too_few(facts))
    if errors.counted and errors.counted.prompts < FEWEST_PROMPTS and is_by_judge:
        return Conclusion("There are too few prompts to tell which is better.", *_few(facts))
    if errors.doubt and is_by_judge:
        return Conclusion("This judge cannot tell which is better.", *_doubt_in_words(facts))
    return None


def _without_a_gate(facts: ComparisonFacts) -> Conclusion:
    if untelling := why_untelling(facts):
        return untelling
    row, errors, is_by_judge = facts.row, facts.errors, not facts.errors.is_by_labels
    rate, system, other = _reported_rate(row), row["system"], row["other_system"]
    reason = f"{system} wins {_rate_in_words(rate)}."
    if rate.low <= 0.5 <= rate.high:
        return Conclusion(f"Neither of {system} and {other} is significantly better.", reason, _more_evidence(facts))
    if rate.low > 0.5 and is_by_judge and errors.is_lead_from_length:
        return Conclusion(f"{system} leads {other}, but its length could account for that.", reason, _label(facts))
    is_better = rate.value > 0.5
    verdict = f"{system} is {'better' if is_better else 'worse'} than {other}."
    return Conclusion(verdict, reason, facts.stale.step(_RUN) if facts.stale else None, is_better)


def unused_labels(count: int) -> str:
    return (
        f"{count:,} labels are not known to be a random sample, and correct nothing. A sheet is one once all its "
        "rows are filled, and until these systems' items change: then make another, which reuses what it can. "
        "If the labels that came with the files are one, set random_labels = true for the benchmark."
    )


def _few(facts: ComparisonFacts) -> _Step:
    counted = facts.errors.counted
    return too_few_prompts(counted.prompts if counted else 0, FEWEST_PROMPTS), "add prompts."


def _shown(facts: ComparisonFacts) -> _Step:
    gates = facts.gates
    if not gates.is_on_quality:
        return f"{facts.row['coverage']:.1%} of the items have a verdict.", None
    if gates.margin is None:
        return f"{_finding(facts)}, so it is not significantly worse{_among(facts)}.", None
    return f"{_finding(facts)}, which shows that it {_claim(facts)}.", None


def _among(facts: ComparisonFacts) -> str:
    return f", as one of {facts.gates.candidates} candidates" if facts.gates.candidates > 1 else ""


def _not_shown(facts: ComparisonFacts) -> _Step:
    row, gate, finding = facts.row, facts.gate, _finding(facts)
    if gate.fault == "worse":
        return (
            f"{finding}, so it is significantly worse.",
            "read its losses with --worst 10, and find where with --by COLUMN.",
        )
    if gate.fault == "length":
        longer = f"its responses are {row['length_ratio']:.1f} times as long"
        step = _label(facts, facts.words.length_remedy)
        return f"{finding}, but {longer}, and the judge's liking for length could account for that.", step
    if gate.fault == "looked":
        return f"{finding}, but {stricter_bound(row['look'] or 1)}.", _more_evidence(facts)
    if gate.fault == "sequence":
        but, step = between_looks(facts.gates.stage)
        return f"{finding}, but {but}.", step
    if gate.fault == "selected":
        luck = f"one of {facts.gates.candidates} candidates could get that far by luck"
        return f"{finding}, but {luck}.", f"compare {row['system']} alone on new prompts, or add prompts for all."
    if gate.fault == "contradicted" and (rate := facts.errors.by_labels):
        against = f"{_labelled(facts.errors):,} random labels contradict the judge: they give {_rate_in_words(rate)}"
        return f"{finding}, but {against}.", _label(facts)
    if gate.fault == "disputed" and gate.unvouched and (rate := gate.unvouched.by_labels):
        return f"{finding}, but {disputed(_labelled(gate.unvouched), _rate_in_words(rate))}.", _label(facts)
    if objection := gate.objection:
        figure = _rate_in_words(objection.estimate) if objection.estimate else None
        but, step = other_reading(objection, figure, facts.last_files)
        return f"{finding}, but {but}.", step
    cause = ", once the judge's errors are allowed for" if gate.fault == "errors" else ""
    return f"{finding}, which does not show that it {_claim(facts)}{cause}.", _more_evidence(facts)


def _labelled(errors: WinRateErrors | None) -> int:
    return errors.corrected.labelled if errors and errors.corrected else 0


def _too_few(facts: ComparisonFacts) -> _Step:
    row, least = facts.row, facts.gates.least_coverage
    text = f"Only {row['coverage']:.1%} of the items have a sure verdict"
    if facts.gate.fault == "missing":
        whose = "missing ones" if facts.gates.min_coverage is None else f"ones that {row['system']} left unjudgeable"
        text += f", and the gate does not hold if the {whose} are losses"
    elif least and row["coverage"] < least:
        text += f", and the gate needs {least:.0%}"
    if facts.pairs.is_forfeit.sum() * 2 > row["missing"]:
        return (
            f"{text}. {_gaps_in_words(facts)}",
            f"have {row['system']} answer every prompt, in a form that the judge can read.",
        )
    if 2 * row["other_failures"] > row["missing"]:
        return f"{text}. {_gaps_in_words(facts)}", f"have {row['other_system']} answer again where its calls failed."
    return f"{text}. {_gaps_in_words(facts)}", _RUN


def _doubt_in_words(facts: ComparisonFacts) -> _Step:
    row, reliability = facts.row, facts.errors.reliability
    if facts.errors.doubt == "inverted":
        return (
            "This head inverts experts that were worse than chance where it was fitted, which need not hold here.",
            "run the benchmark that it came from, and export or pin its new head; or gate with --method mean; or set "
            "`trust_head = true` for this benchmark.",
        )
    if facts.errors.doubt == "unfit":
        who = row["judge"] if row["method"] == "baer" else f"the method {row['method']}"
        text = f"Labels on {reliability.prompts:,} prompts do not show that {who} beats chance"
        return f"{text}: {_slope_in_words(reliability)}.", _label(facts, "choose another judge or method, or ")
    if facts.errors.doubt == "styles_apart":
        return "The two systems' styles hardly overlap, so their win rate at equal style is a guess.", _label(facts)
    text = f"{row['system']}'s responses are {row['length_ratio']:.1f} times as long"
    if facts.errors.doubt == "length_decides":
        text += ". At that gap the judge mostly picks them even where they are worse"
    else:
        text += ", a far wider gap than in the labelled pairs"
    return f"{text}, so the judge's liking for length could account for its verdicts.", _label(facts)


def _more_evidence(facts: ComparisonFacts) -> str:
    row, needed, counted = facts.row, facts.row["prompts_needed"], facts.errors.counted
    if facts.errors.is_by_labels and row["labels_to_settle"]:
        return f"label {about(row['labels_to_settle'])} more random prompts at once, which is likely to settle it."
    if facts.errors.is_by_labels and facts.errors.corrected and facts.errors.corrected.unlabelled:
        return f"label the other {facts.errors.corrected.unlabelled:,} prompts at once. It may also take more prompts."
    if facts.gate.unvouched:
        return _label(facts)
    if not facts.errors.is_by_labels and needed and counted and needed > counted.prompts:
        return f"add prompts, to {about(needed)} in all; or widen the margin; or gate with --fail-if-worse."
    return "add prompts. It is too close to call with these."


def surer_step(row: dict[str, Any], is_computed: bool) -> str:
    """For an answer that calls for no step of its own."""
    if is_computed or row["basis"] == "labels" or row["labelled_prompts"]:
        return "add prompts: four times as many would halve the interval."
    return f"to be sure of the judge, {_label_sample(row)}"


def _label(facts: ComparisonFacts, first: str = "") -> str:
    return vouch_or(facts.row["benchmark"], _labelled(facts.gate.unvouched), first + _label_sample(facts.row))


def _label_sample(row: dict[str, Any]) -> str:
    size = min(max(row["labels_to_settle"] or 0, 50), row["n"])
    return label_a_sample(row["benchmark"], [row["system"], row["other_system"]], "--size", str(size))


def _gaps_in_words(facts: ComparisonFacts) -> str:
    row, pairs = facts.row, facts.pairs
    text = [lacking(absentee) for absentee in facts.absent]
    if failures := row["other_failures"]:
        text.append(f"{counted(failures, 'call')} to {row['other_system']} failed")
    forfeits, others = (int((rows & ~pairs.is_answered).sum()) for rows in (pairs.is_forfeit, ~pairs.is_forfeit))
    for system, count in ((row["system"], forfeits), (row["other_system"], others - failures)):
        if count:
            text.append(f"{system} did not answer {counted(count, 'prompt')}")
    return f"Missing: {'; '.join(text) or 'this method has no verdict on them'}."


def _slices_in_words(facts: ComparisonFacts) -> str:
    named = ", ".join(f"{part.slice} (wins {part.win_rate:.1%} of {part.n:,})" for part in facts.worse)
    return f"{facts.row['system']} is significantly worse where {facts.by or 'category'} is {named}."


def _finding(facts: ComparisonFacts) -> str:
    assert facts.gate.estimate
    by = "By the labels" if facts.errors.is_by_labels else "By the judge's verdicts"
    by = "Corrected by the spot checks" if facts.gates.shift and not facts.errors.is_by_labels else by
    by = "As computed" if facts.words.target.is_computed else by
    style = " at equal style" if facts.gates.at_equal_style else ""
    return f"{by}{style}, {facts.row['system']} wins {_rate_in_words(facts.gate.estimate)}"


def _claim(facts: ComparisonFacts) -> str:
    other, margin = facts.row["other_system"], facts.gates.margin
    return f"truly wins over {50 - 100 * margin:g}%" if margin else f"is better than {other}"


def _slope_in_words(reliability: Reliability) -> str:
    """A judge that is right on a share p of decisive items has the slope 2p - 1. A tie counts half."""
    slopes = (reliability.slope + side * reliability.slope_reach for side in (-1, 0, 1))
    low, right, high = ((1 + max(-1, min(slope, 1))) / 2 for slope in slopes)
    return f"it picks the better response {right:.0%} of the time (95% interval {low:.0%} to {high:.0%})"


def _reported_rate(row: dict[str, Any]) -> Rate:
    return Rate(row["win_rate"], row["ci_low"], row["ci_high"])


def _rate_in_words(rate: Rate) -> str:
    return f"{rate.value:.1%} (95% interval {rate.low:.1%} to {rate.high:.1%})"


def details(facts: ComparisonFacts) -> Iterator[str]:
    row = facts.row
    where = naming(row["benchmark"], ", for", row["criterion"])
    by = "code" if (is_computed := facts.words.target.is_computed) else by_whom(row["judge"], row["method"])
    yield f"{row['system']} against {row['other_system']} on {where}, by {by}"
    if row["win_rate"] is not None:
        name = "Win rate at equal style" if facts.gates.at_equal_style else "Win rate"
        rate = _rate_in_words(_reported_rate(row))
        yield (Background if rate in row["reason"] else str)(f"{name}: {rate}")
    counts = ", ".join(f"{row[name]:,} {one if row[name] == 1 else name}" for name, one in _OUTCOMES.items())
    yield f"Of {row['n']:,} {'item' if row['n'] == 1 else 'items'}: {counts} (coverage {row['coverage']:.1%})."
    if facts.overruled:
        yield f"In those counts, labels overrule the judge on {facts.overruled:,}."
    if facts.stale and row["passed"] is None:
        yield facts.stale.sentence
    if row["failures"]:
        yield f"{counted(row['failures'], 'call')} to {row['system']} failed. Each counts as a loss."
    if row["missing"] and _gaps_in_words(facts) not in row["reason"]:
        yield _gaps_in_words(facts)
    is_whole = facts.worse and facts.worse[0].n == row["n"]
    if facts.worse and not is_whole and _slices_in_words(facts) != row["reason"]:
        yield _slices_in_words(facts) + ("" if facts.by else " Add --by category if that should fail a gate.")
    yield from drops_in_words(facts.by, facts.drops)
    if row["win_rate"] is not None:
        yield from facts.words.gap(row["win_rate"])
    if not is_computed:
        yield from map(str if facts.gates.at_equal_style else Background, _style(facts))
        yield from _trust(facts)
        yield from _spot_checks(facts)
    if facts.gates.is_on_quality and facts.gates.candidates == 1 and facts.gates.stage != "early":
        # Only a pass of --fail-if-worse can be mistaken for more than it is.
        yield from map(str if row["passed"] and facts.gates.margin is None else Background, _power(facts))


def _power(facts: ComparisonFacts) -> Iterator[str]:
    row, errors = facts.row, facts.errors
    if errors.is_by_labels:
        yield what_it_sees(row["labelled_prompts"], None, AT_ITS_WORD, facts.gates.margin, None)
    elif (counted := errors.counted) and not errors.doubt:
        needed = None if row["passed"] else row["prompts_needed"]
        yield what_it_sees(counted.prompts, counted.trials, errors.reliability, facts.gates.margin, needed)


def _style(facts: ComparisonFacts) -> Iterator[str]:
    row, styled = facts.row, facts.errors.at_equal_style
    if facts.has_style and styled and not facts.errors.is_judge_useless:
        text = f"{row['system']}'s responses are {row['length_ratio']:.2f} times as long."
        if not facts.errors.styles_overlap:
            yield f"{text} The styles hardly overlap, so no rate at equal style can be given."
        else:
            yield text if facts.gates.at_equal_style else f"{text} At equal style it wins {_rate_in_words(styled)}."
            yield _EQUAL_STYLE


def _spot_checks(facts: ComparisonFacts) -> Iterator[str]:
    row = facts.row
    if facts.checks:
        alone = f"{row['judge_win_rate']:.1%}" if facts.gates.shift and row["adjustment"] != "labels" else None
        yield from (line for line in facts.checks.sentences(alone) if line not in row["reason"])


def _trust(facts: ComparisonFacts) -> Iterator[str]:
    row, errors, is_gated = facts.row, facts.errors, facts.gates.is_on_quality
    if row["adjustment"] == "labels":
        alone = "" if row["judge_win_rate"] is None else f" The judge alone: {row['judge_win_rate']:.1%}."
        yield f"Corrected by labels on {row['labelled_prompts']:,} random prompts.{alone}"
        if not errors.is_by_labels:
            gate = " So few labels only check the judge, and the gate reads its verdicts." if is_gated else ""
            yield Background(
                f"That interval is wider than the judge's own, as it assumes nothing about the judge.{gate}"
            )
        elif errors.doubt:
            yield f"The labels decide, though they are few. {_doubt_in_words(facts)[0]}"
    if errors.is_by_labels or row["win_rate"] is None or facts.gates.shift:
        return
    if facts.gates.trust_judge:
        yield "This is the judge's word alone, as --trust-judge asks."
    elif not facts.measured:
        outcomes = facts.pairs.label[~np.isnan(facts.pairs.label)]
        are_tied = len(outcomes) and (outcomes == 0.5).all()
        why = f"all {len(outcomes):,} labels are ties, so none has" if are_tied else "no labels have"
        yield f"This is the judge's word alone: {why} checked it."
    elif errors.doubt != "unfit":
        yield f"Labels on {facts.measured.prompts:,} prompts measured the judge: {_slope_in_words(facts.measured)}."
        if row["adjustment"] == "none":
            yield "The win rate is the judge's word alone." + (" The gate allows for its errors." if is_gated else "")
