"""The sentences that only a report has. Its reader has never run the tool."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from judgehouse.flows.messages.direction import LOWER_IS_BETTER, wording
from judgehouse.flows.messages.layouts import figure
from judgehouse.flows.messages.phrases import amount, and_more
from judgehouse.flows.query.dossier import Chart, Point
from judgehouse.ingest.settings.harm import lacks_direction

if TYPE_CHECKING:
    from judgehouse.ingest.settings.criteria import Criterion

Row = Mapping[str, Any]

MANY_SLICES = 'The worst come first. Among several, one may look bad by chance, and "surely" allows for that.'


def judge_of(row: Row) -> str:
    return row["judge"] + f", by the method {row['method']}" * (row["method"] != "baer")


def gate(name: str, row: Row) -> str:
    said = f"On {row['at']:%Y-%m-%d} at {row['at']:%H:%M} UTC, the gate ({name}) was"
    return f"{said} met." if row["passed"] else f"{said} NOT met. {row['reason']}"


def left_out(last: Row, items: int) -> str:
    return (
        f"This counts the {items:,} items that both systems answered. The comparison of {last['at']:%Y-%m-%d} "
        f"had {last['n']:,}, of which {last['missing']:,} were unanswered or had no verdict."
    )


def worse_slices(system: str, by: str | None, names: Sequence[str]) -> str:
    return f"{system} is surely worse where {by or 'category'} is {and_more(names, 5)}."


def measure_of(criterion: "Criterion") -> str:
    share = "The share of Yes." if criterion.is_lower_better else "The share that passes."
    said = f"The mean grade, {criterion.range_in_words}." if criterion.scale else share
    return f"{said} {LOWER_IS_BETTER}" if criterion.is_lower_better else said


def on_criterion(criterion: "Criterion", row: Row) -> str:
    """Of a row of `checks`."""
    if row["mean"] is None:
        return f"{criterion.question} No response has a verdict."
    mean, low, high = (figure(criterion, row[name]) for name in ("mean", "ci_low", "ci_high"))
    share = f"The answer is Yes for {mean}" if criterion.is_lower_better else f"{mean} pass"
    said = f"The mean is {mean}, on a scale {criterion.range_in_words}" if criterion.scale else share
    # A judge that labels have measured is taken at its word only where they cannot vouch for it.
    is_doubted = row["adjustment"] == "none" and row["slope"] is not None
    doubt = ", by a judge that labels do not vouch for here" * is_doubted
    return f"{criterion.question} {said} (95% interval {low} to {high}){doubt}."


def worst_on(name: str, criterion: "Criterion", value: float) -> str:
    chance = wording(criterion.better).chance
    return f"{name}: {value:.2f} of {criterion.high}" if criterion.scale else f"{name}: {value:.0%} {chance}"


def required(name: str, criterion: "Criterion", mark: float) -> str:
    """A check's record does not say which direction a flag gave it, so an unclear one is left unsaid."""
    is_unclear = lacks_direction(name, criterion.question, criterion.better)
    return f"{name} {'against' if is_unclear else wording(criterion.better).good_side} {figure(criterion, mark)}"


def mistake(item_id: str, verdict: str, label: str) -> str:
    return f'{item_id}: the judge says "{verdict}", and the label says "{label}"'


def unmeasured(judge: str, benchmark: str) -> str:
    return f"No labels on {benchmark} show how far {judge} can be trusted."


def leader(chart: Chart, is_lower_better: bool) -> str:
    """Of a chart of systems, the best first."""
    first, *others = chart.points
    if first.value is None:
        return f"{chart.title}: no system has a verdict."
    value = f"{first.value:.2f}" if chart.scale else f"{first.value:.1%}"
    if not others:
        return f"{chart.title}: {first.label} has {value}."
    is_sure = all(_is_under(first, own) if is_lower_better else _is_under(own, first) for own in others)
    said = f"{chart.title}: {first.label} ranks first of {len(others) + 1}, at {value}"
    return f"{said}." if is_sure else f"{said}, but its interval overlaps another's."


def _is_under(one: Point, other: Point) -> bool:
    return one.high is not None and other.low is not None and one.high < other.low


def of_options(measure: str, unit: str) -> str:
    what = "accuracy" if measure == "accuracy" else "rank correlation with the labels"
    return f"The {what} to expect on new items. The cheapest come first, with the {unit} of a thousand items."


def price(value: float | None, unit: str) -> str:
    if value is None:
        return f"{unit} not known"
    return f"cost {amount(value, unit)}" if unit == "cost" else f"{amount(value, unit)} {unit}"


def trust(judge: str, ahead: Sequence[bool]) -> str:
    """`ahead` says whether it surely beats the best trivial baseline, on the benchmark or on each criterion."""
    if not any(ahead):
        return f"Labels do not show that {judge} beats a simple rule that needs no judge."
    where = "" if all(ahead) else f", on {sum(ahead)} of {len(ahead)} criteria"
    return f"{judge} agrees with the labels better than simple rules do{where}."
