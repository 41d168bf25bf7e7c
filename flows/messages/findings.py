"""The audit's findings in words. Each function words one measurement, and decides whether it is a warning."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from judgehouse.flows.messages.phrases import BASELINES, interval_in_points, points
from judgehouse.heads.targets import Target
from judgehouse.ingest.errors import counted

if TYPE_CHECKING:
    from judgehouse.heads.statistics.agreement import Interval
    from judgehouse.heads.statistics.assessment import Annotators, Habits

Row = Mapping[str, Any]

CAUSES = ("unparsed", "cut_off", "too_long", "refused", "error")
"""The statuses of a judgment that gave no verdict."""

_NEAR_CHANCE = {"spearman": 0.2, "balanced_accuracy": 0.6}
_MEASURES = {"spearman": "Spearman correlation", "balanced_accuracy": "balanced accuracy"}
_LENIENT = 0.05
"""As a share of the scale."""
_FOLLOWS_LENGTH = 0.1
_RELIABLE = 0.667
"""Under this alpha, Krippendorff advises against drawing conclusions."""


class AuditFinding(NamedTuple):
    topic: str
    is_warning: bool
    finding: str


def of_baseline(row: Row) -> AuditFinding:
    (accuracy, name), baer = row["trivial"], f"{row['baer']:.1%}"
    beaten = [rival for rival in ("baer", "expert", "vote") if row[rival] is not None and accuracy > row[rival]]
    endings = {
        "baer": f"That beats this judge, which scores {baer}.",
        "expert": f"That beats every single way of asking, but not their learned combination, at {baer}.",
        "vote": f"That beats the plain vote, at {row['vote'] or 0:.1%}, but not the learned combination, at {baer}.",
    }
    ending = endings[beaten[0]] if beaten else f"This judge scores {baer}."
    is_warning = "baer" in beaten or ("expert" if row["vote"] is None else "vote") in beaten
    text = f"{BASELINES[name].capitalize()} scores {accuracy:.1%}, with no judge at all. {ending}"
    return AuditFinding("baseline", is_warning, text)


def of_inversion(row: Row) -> AuditFinding:
    text = f"The head inverts {row['inverted']} of {row['experts']} experts, which are worse than chance. "
    text += f"It scores {row['baer']:.1%}, and {row['upright']:.1%} without them."
    if depends_on_it := row["baer"] - row["upright"] >= 0.01:
        text += " It owes that gain to inversion, which will not carry over to data built another way."
    return AuditFinding("inversion", depends_on_it, text)


def of_order(row: Row) -> AuditFinding:
    topic, winner, how = "position", "The response shown first", "the way of asking that is furthest from fair"
    if row["measure"] == "letter_a":
        topic, winner, how = "letter", "The letter A", "all four arrangements of place and letter"
    interval = f"95% interval {row['ci_low']:.1%} to {row['ci_high']:.1%}, {counted(row['n'], 'item')}"
    text = f"{winner} wins {row['value']:.1%} of verdicts, where 50% is fair ({interval})."
    text += f" That is by {row['name']}, {how}."
    return AuditFinding(topic, _is_biased(row), text)


def of_bias(row: Row) -> AuditFinding:
    is_length = row["measure"] == "longer"
    topic, does = ("length", "picks the longer response") if is_length else ("leniency", "calls an answer correct")
    text = f"It {does} {points(row['value'])} {'less' if row['value'] < 0 else 'more'} often than the labels do"
    return AuditFinding(topic, _is_biased(row), f"{text} ({interval_in_points(row)}, {row['n']} items).")


def of_self_preference(row: Row) -> AuditFinding:
    bias = row["self_preference"]
    family = "To measure self-preference, give judges and systems a family in the settings."
    if row["ci_low"] is not None:
        family = f"It rates its own family {points(bias)} {'lower' if bias < 0 else 'higher'} than the others"
        family += f" ({interval_in_points(row)})."
    spread = f"a standard deviation of {points(row['delta_spread'])} over {row['systems']} systems"
    text = f"Its errors in the systems' win rates have {spread}. {family}"
    return AuditFinding("self-preference", (row["ci_low"] or 0) > 0, text)


def of_failures(row: Row) -> AuditFinding:
    failed, total = sum(row[cause] for cause in CAUSES), row["judgments"]
    if not failed:
        return AuditFinding("failures", False, f"All {total} judgments gave a verdict.")
    causes = ", ".join(f"{row[cause]} {cause}" for cause in CAUSES if row[cause])
    return AuditFinding("failures", failed > 0.02 * total, f"{failed} of {total} judgments gave no verdict: {causes}.")


def of_calibration(row: Row) -> AuditFinding:
    text = f"It is {row['claimed']:.1%} sure on average, and right on {row['achieved']:.1%} of the "
    text += f"{row['decided']} items that it decides."
    if row["is_off"]:
        text += " At some levels of confidence, the two differ by 5 points or more."
    return AuditFinding("calibration", row["is_off"], text)


def of_habits(habits: "Habits", target: Target) -> Iterator[AuditFinding]:
    yield _against_constant(habits, target) if target.scale else _against_chance(habits)
    yield _leniency(habits.leniency, target)
    if excess := habits.length:
        text = f"Its raw grades' rank correlation with length differs from the labels' by {_written(excess, '+.2f')}."
        if is_off := _is_significantly_beyond(excess, _FOLLOWS_LENGTH):
            way = "longer" if (excess.value > 0) != target.is_lower_better else "shorter"
            text = f"This judge's errors follow length: it favours {way} responses more than the labels do. {text}"
        yield AuditFinding("length", is_off, text)


def of_annotators(agreement: "Annotators") -> Iterator[AuditFinding]:
    if not (alpha := agreement.alpha):
        return
    is_noisy = alpha.value < _RELIABLE
    text = f"The annotators agree {'poorly' if is_noisy else 'well'}: Krippendorff's alpha is {_written(alpha)}."
    if gap := agreement.gap:
        form = ".1%" if agreement.measure == "balanced_accuracy" else ".2f"
        text += f" Against the other annotators, one of them has a {_MEASURES[agreement.measure]} of"
        text += f" {agreement.annotator_score:{form}}, and the judge of {agreement.judge_score:{form}}."
        text += f" By {_MEASURES[agreement.measure]}, "
        if gap.high < 0:
            text += "the judge is the limit: an annotator does better."
        elif gap.low > 0:
            text += "the labels are the limit: the judge does better than an annotator."
        else:
            text += f"these labels cannot tell the judge from an annotator: the gap is {_written(gap, f'+{form}')}."
    yield AuditFinding("annotators", is_noisy, text)


def _is_biased(row: Row) -> bool:
    return not row["ci_low"] <= row["unbiased"] <= row["ci_high"] and abs(row["value"] - row["unbiased"]) >= 0.05


def _against_constant(habits: "Habits", target: Target) -> AuditFinding:
    error, trivial = (share * (target.high - target.low) for share in (habits.error, habits.constant_error))
    text = f"Its RMSE is {error:.3f} over {habits.n:,} items, and always giving the mean label has {trivial:.3f}."
    if habits.score:
        text += f" Its Spearman correlation is {_written(habits.score)}."
    if not habits.beats_constant:
        return _no_better_than_constant(text)
    if not habits.score or habits.score.value < _NEAR_CHANCE["spearman"]:
        return AuditFinding("chance", True, f"This judge is near chance. {text}")
    return AuditFinding("chance", False, f"This judge beats a constant. {text}")


def _against_chance(habits: "Habits") -> AuditFinding:
    if not (score := habits.score):
        text = f"All {habits.n:,} labels are alike, so they cannot tell this judge from a constant."
        return AuditFinding("chance", True, text)
    text = f"Its balanced accuracy is {_written(score, '.1%')} over {habits.n:,} items, and a coin's is 50%."
    if score.value < _NEAR_CHANCE["balanced_accuracy"]:
        return AuditFinding("chance", True, f"This judge is near chance. {text}")
    if score.low <= 0.5:
        return _no_better_than_constant(text)
    return AuditFinding("chance", False, f"This judge beats chance. {text}")


def _no_better_than_constant(figures: str) -> AuditFinding:
    text = f"This judge is no better than a constant, as far as these labels show. {figures}"
    return AuditFinding("chance", True, text)


def _leniency(excess: "Interval", target: Target) -> AuditFinding:
    unit = target.high - target.low if target.scale else 100
    scaled = type(excess)(*(unit * end for end in excess))
    if target.scale:
        text = f"On average, its raw grades differ from the labels by {_written(scaled, '+.2f')}."
    else:
        rate = "share of Yes" if target.is_lower_better else "pass rate"
        text = f"Its raw {rate} differs from the labels' by {_written(scaled, '+.1f', ' points')}."
    if is_off := _is_significantly_beyond(excess, _LENIENT):
        text = f"This judge is {'lenient' if (excess.value > 0) != target.is_lower_better else 'harsh'}. {text}"
    return AuditFinding("leniency", is_off, text)


def _is_significantly_beyond(estimate: "Interval", least: float) -> bool:
    return abs(estimate.value) >= least and not estimate.low <= 0 <= estimate.high


def _written(estimate: "Interval", form: str = ".2f", unit: str = "") -> str:
    return f"{estimate.value:{form}}{unit} (95% interval {estimate.low:{form}} to {estimate.high:{form}})"
