"""What a report holds, as plain data, and the sentences that only it has. Its reader has never run the tool."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from judgehouse.flows.messages.layouts import on_scale
from judgehouse.flows.messages.phrases import amount, and_more, latency, listed, naming
from judgehouse.flows.question import EvalQuestion
from judgehouse.heads.targets import Target
from judgehouse.ingest.settings.criteria import range_in_words

Tone = Literal["good", "bad", "plain"]
Row = Mapping[str, Any]

MANY_SLICES = "The worst come first. Among several, one may look bad by chance, and the test allows for that."
DROP = "a significant drop"


class ChartPoint(NamedTuple):
    label: str
    value: float | None
    low: float | None
    high: float | None
    n: int
    note: str = ""
    tone: Tone = "plain"


class Chart(NamedTuple):
    """Figures with their 95% intervals."""

    title: str
    points: Sequence[ChartPoint]
    scale: tuple[float, float] | None = None
    """The ends of the axis. None for shares."""
    mark: tuple[float, str] | None = None
    """A line to read the figures against, and its name."""
    note: str = ""
    is_trend: bool = False
    """Whether the points follow each other in time."""
    is_dated: bool = False
    """Whether their labels are days, by which they are then placed."""
    bad_means: str = "a gate that was not met"
    axis: str = ""
    """What its figures are."""


class ReportCase(NamedTuple):
    title: str
    texts: Sequence[tuple[str, str]]
    """Each with its name: what was asked, and then what was answered."""
    asked: int = 1
    """How many of the texts are what was asked."""


class ReportSection(NamedTuple):
    """One answer, with all that stands behind it."""

    title: str
    verdict: str
    reasons: Sequence[str] = ()
    tone: Tone = "plain"
    warnings: Sequence[str] = ()
    """What must be read with the verdict."""
    details: Sequence[str] = ()
    charts: Sequence[Chart] = ()
    cases_title: str = ""
    cases: Sequence[ReportCase] = ()
    next_step: str | None = None


class Dossier(NamedTuple):
    built_at: datetime
    version: str
    warnings: Sequence[str]
    systems: Sequence[ReportSection]
    judges: Sequence[ReportSection]


def title(question: EvalQuestion) -> str:
    return naming(f"{' against '.join(question.systems)} on {question.benchmark}", ", for", question.criterion)


def who_ruled(question: EvalQuestion, targets: Sequence[Target]) -> str:
    computed = [target.name for target in targets if target.is_computed]
    method = "" if question.method == "baer" else f", by the method {question.method}"
    parts = [f"The judge is {question.judge}{method}."] if len(computed) < len(targets) else []
    return " ".join([*parts, *([f"Code decides {listed(computed)}, with no judge."] if computed else [])])


def usage(row: Row) -> str:
    """What a system's responses took, from its row in a ranking."""
    took = [latency(row["latency_ms"])] if row["latency_ms"] is not None else []
    return ", ".join([*took, *([price(row["cost"], "cost")] if row["cost"] is not None else [])])


def worse_slices(system: str, by: str | None, names: Sequence[str]) -> str:
    return f"{system} is significantly worse where {by or 'category'} is {and_more(names, 5)}."


def on_criterion(criterion: Target, row: Row) -> str:
    """Of a row of `checks`."""
    if row["mean"] is None:
        return f"{criterion.question} No response has a verdict."
    mean, low, high = (on_scale(criterion.scale, row[name]) for name in ("mean", "ci_low", "ci_high"))
    share = f"The answer is Yes for {mean}" if criterion.is_lower_better else f"{mean} pass"
    text = f"The mean is {mean}, on a scale {range_in_words(criterion.scale)}" if criterion.scale else share
    # A judge that labels have measured is taken at its word only where they cannot vouch for it.
    is_doubted = row["adjustment"] == "none" and row["slope"] is not None
    doubt = ", by a judge that labels do not vouch for here" if is_doubted else ""
    return f"{criterion.question} {text} (95% interval {low} to {high}){doubt}."


def mistake(item_id: str, criterion: str | None, verdict: str, label: str) -> str:
    place = naming(item_id, ", on", criterion)
    return f'{place}: the judge says "{verdict}", and the label says "{label}"'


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
    is_sure = all(_is_under(first, other) if is_lower_better else _is_under(other, first) for other in others)
    text = f"{chart.title}: {first.label} ranks first of {len(others) + 1}, at {value}"
    return f"{text}." if is_sure else f"{text}, but its interval overlaps another's."


def _is_under(one: ChartPoint, other: ChartPoint) -> bool:
    return one.high is not None and other.low is not None and one.high < other.low


def of_options(measure: str, unit: str) -> str:
    what = "accuracy" if measure == "accuracy" else "rank correlation with the labels"
    return f"The {what} to expect on new items. The cheapest come first, with the {unit} of a thousand items."


def price(value: float | None, unit: str) -> str:
    if value is None:
        return f"{unit} not known"
    return f"cost {amount(value, unit)}" if unit == "cost" else f"{amount(value, unit)} {unit}"


def trust(judge: str, ahead: Sequence[bool]) -> str:
    """`ahead` says whether it significantly beats the best trivial baseline, on the benchmark or on each criterion."""
    if not any(ahead):
        return f"Labels do not show that {judge} beats a simple rule that needs no judge."
    where = "" if all(ahead) else f", on {sum(ahead)} of {len(ahead)} criteria"
    return f"{judge} agrees with the labels better than simple rules do{where}."
