"""The audit of a criterion, in words."""

from collections.abc import Iterator

from judgehouse.heads.rubrics.assessment import Annotators, Habits
from judgehouse.heads.statistics.agreement import Interval
from judgehouse.ingest.settings.criteria import Criterion

Said = tuple[str, bool, str]
"""A topic, whether it is a warning, and the words."""

_NEAR_CHANCE = {"spearman": 0.2, "balanced_accuracy": 0.6}
_MEASURES = {"spearman": "Spearman correlation", "balanced_accuracy": "balanced accuracy"}
_LENIENT = 0.05
"""As a share of the scale."""
_FOLLOWS_LENGTH = 0.1
_RELIABLE = 0.667
"""Under this alpha, Krippendorff advises against drawing conclusions."""


def of_habits(found: Habits, criterion: Criterion) -> Iterator[Said]:
    yield _against_constant(found, criterion) if criterion.scale else _against_chance(found)
    yield _leniency(found.leniency, criterion)
    if lead := found.length:
        is_off = _is_surely_beyond(lead, _FOLLOWS_LENGTH)
        way = "longer" if (lead.value > 0) != criterion.is_lower_better else "shorter"
        said = f"The plain mean's rank correlation with length, less that of the labels, is {_written(lead, '+.2f')}."
        yield "length", is_off, f"This judge follows length: it favours {way} responses. " * is_off + said


def of_annotators(found: Annotators) -> Iterator[Said]:
    if not found.alpha:
        return
    is_noisy = found.alpha.value < _RELIABLE
    said = f"The annotators agree {'poorly' if is_noisy else 'well'}: Krippendorff's alpha is {_written(found.alpha)}."
    if gap := found.gap:
        form = ".1%" if found.measure == "balanced_accuracy" else ".2f"
        said += f" Against the other annotators, one of them has a {_MEASURES[found.measure]} of"
        said += f" {found.annotator_score:{form}}, and baer of {found.judge_score:{form}}. "
        if gap.high < 0:
            said += "The judge is the limit: an annotator does better."
        elif gap.low > 0:
            said += "The labels are the limit: the judge does better than an annotator."
        else:
            said += f"These labels cannot tell the judge from an annotator: the gap is {_written(gap, f'+{form}')}."
    yield "annotators", is_noisy, said


def _against_constant(found: Habits, criterion: Criterion) -> Said:
    ours, trivial = (error * (criterion.high - criterion.low) for error in (found.error, found.constant_error))
    said = f"baer's RMSE is {ours:.3f} over {found.n:,} items, and that of the mean label is {trivial:.3f}."
    if found.score:
        said += f" Its Spearman correlation is {_written(found.score)}."
    if not found.beats_constant:
        return "chance", True, f"This judge is no better than a constant, as far as these labels show. {said}"
    if not found.score or found.score.value < _NEAR_CHANCE["spearman"]:
        return "chance", True, f"This judge is near chance. {said}"
    return "chance", False, f"This judge beats a constant. {said}"


def _against_chance(found: Habits) -> Said:
    if not (score := found.score):
        return "chance", True, f"All {found.n:,} labels are alike, so they cannot tell this judge from a constant."
    said = f"baer's balanced accuracy is {_written(score, '.1%')} over {found.n:,} items, and a coin's is 50%."
    if score.value < _NEAR_CHANCE["balanced_accuracy"]:
        return "chance", True, f"This judge is near chance. {said}"
    if score.low <= 0.5:
        return "chance", True, f"This judge is no better than a constant, as far as these labels show. {said}"
    return "chance", False, f"This judge beats chance. {said}"


def _leniency(excess: Interval, criterion: Criterion) -> Said:
    is_off, size = _is_surely_beyond(excess, _LENIENT), criterion.high - criterion.low if criterion.scale else 100
    sized = Interval(*(size * end for end in excess))
    rate = "share of Yes" if criterion.is_lower_better else "rate of passes"
    said = f"The plain mean's {rate}, less that of the labels, is {_written(sized, '+.1f', ' points')}."
    if criterion.scale:
        said = f"The plain mean, less the label, averages {_written(sized, '+.2f')}."
    habit = "lenient" if (excess.value > 0) != criterion.is_lower_better else "harsh"
    return "leniency", is_off, f"This judge is {habit}. " * is_off + said


def _is_surely_beyond(found: Interval, least: float) -> bool:
    return abs(found.value) >= least and not found.low <= 0 <= found.high


def _written(found: Interval, form: str = ".2f", unit: str = "") -> str:
    return f"{found.value:{form}}{unit} (95% interval {found.low:{form}} to {found.high:{form}})"
