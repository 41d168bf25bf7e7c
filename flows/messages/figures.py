"""The figure that a command gives on one target, and how it is shown: a comparison's win rate, or a check's mean."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

from judgehouse.flows.messages.layouts import Rows, WorstCase, on_scale
from judgehouse.flows.messages.phrases import a_share, reason_title, spelt_out
from judgehouse.flows.messages.report import Chart, Row, on_criterion
from judgehouse.flows.messages.targets import TargetWords, wording
from judgehouse.flows.question import ALL, EvalQuestion


@dataclass(frozen=True)
class Figure(ABC):
    """The terminal, the report and the pages are each written once on top of this. It needs no result."""

    question: EvalQuestion
    words: TargetWords

    column: ClassVar[str]
    """Its name in a result's rows and slices."""
    counted: ClassVar[str]
    """What `n` counts."""
    keys: ClassVar[tuple[str, ...]]
    """The columns that tell one figure's slices from another's."""
    threshold_name: ClassVar[str]
    decides_alone: ClassVar[bool]
    """Whether the result's verdict is about this figure and no other."""
    worst_filter: ClassVar[str | None]
    """What the list of items shows, to have the worst cases."""

    @property
    @abstractmethod
    def name(self) -> str:
        """Its column on a page, which also says whether it is written in percent."""

    @property
    @abstractmethod
    def scale(self) -> tuple[int, int] | None:
        """None for a share."""

    @property
    @abstractmethod
    def span(self) -> tuple[int, int] | None:
        """The ends of its axis on a page. None fits them to the data."""

    @property
    @abstractmethod
    def worst_title(self) -> str: ...

    @property
    @abstractmethod
    def worst_explanation(self) -> str: ...

    @property
    @abstractmethod
    def usual_gate(self) -> EvalQuestion:
        """The question with a gate to start from."""

    @abstractmethod
    def threshold(self, mark: float | None) -> float | None:
        """Return what it is read against, given the mark that was required of its target."""

    @abstractmethod
    def named(self, row: dict[str, Any]) -> dict[str, Any]:
        """Give a row the columns that a page shows."""

    @abstractmethod
    def sentences(self, row: Row) -> list[str]:
        """Return what a report says of it beyond the result's reason."""

    @abstractmethod
    def charts(self, by: str) -> tuple[Chart, Chart, Chart]:
        """Return a report's charts of the whole, the slices and the trend, with no points yet."""

    @abstractmethod
    def cases(self, rows: Rows) -> list[WorstCase]: ...

    def slice_header(self, by: str) -> tuple[str, ...]:
        return *self.keys, by, self.counted, self.column.replace("_", " "), "95% interval", "finding"

    def slice_cells(self, row: Row) -> tuple[str, ...]:
        names = *(row[key] for key in self.keys), " ".join(row["slice"].split())
        value, low, high = (on_scale(self.scale, row[name]) for name in (self.column, "ci_low", "ci_high"))
        interval = "-" if row[self.column] is None else f"{low} to {high}"
        finding = ", ".join(filter(None, ["DROP" if row.get("is_drop") else None, spelt_out(row["finding"] or "")]))
        return *names, f"{row['n']:,}", value, interval, finding


class WinRate(Figure):
    column, counted, keys = "win_rate", "items", ()
    threshold_name, decides_alone, worst_filter = "even", True, "losses"
    name, scale, span = column, None, None
    worst_explanation = "The clearest losses."

    @property
    def worst_title(self) -> str:
        return f"Where {self.question.system} most clearly lost"

    @property
    def usual_gate(self) -> EvalQuestion:
        return replace(self.question, fail_if_worse=True)

    def threshold(self, mark: float | None) -> float:
        return 0.5

    def named(self, row: dict[str, Any]) -> dict[str, Any]:
        return row

    def sentences(self, row: Row) -> list[str]:
        return []

    def charts(self, by: str) -> tuple[Chart, Chart, Chart]:
        chart = partial(Chart, points=[], axis="win rate")
        return chart(f"How often {self.question.system} wins"), chart(f"By {by}"), chart("Over time")

    def cases(self, rows: Rows) -> list[WorstCase]:
        names = {"prompt": "prompt", "response": self.question.system, "other_response": self.question.other_system}
        cases = []
        for number, row in enumerate(rows, start=1):
            # A plain vote gives no chance to speak of.
            why = f", with {a_share(row['probability'])} {self.words.win_share}" if row["probability"] else ""
            if self.words.target.is_computed:
                why = f", on {self.words.target.name}"
            if row["by_label"]:
                why = ", by its label, against the judge"
            texts = [(name, row[column]) for column, name in names.items()]
            texts += _reason(row, self.question.systems if self.words.target.is_pairwise else ())
            cases.append(WorstCase(row["item_id"], row["category"], f"Loss {number}: {row['item_id']}{why}", texts))
        return cases


class Mean(Figure):
    column, counted, keys = "mean", "responses", ("criterion",)
    threshold_name, decides_alone, worst_filter = "required", False, None
    worst_title = "The worst responses"

    @property
    def name(self) -> str:
        return self.words.mean_column

    @property
    def scale(self) -> tuple[int, int] | None:
        return self.words.target.scale

    @property
    def span(self) -> tuple[int, int]:
        return self.words.target.low, self.words.target.high

    @property
    def worst_explanation(self) -> str:
        return f"The responses with the {wording(self.words.target.better).worst} values on this criterion."

    @property
    def usual_gate(self) -> EvalQuestion:
        target = self.words.target
        return replace(self.question, marks={target.name: target.from_goodness(0.75)})

    def threshold(self, mark: float | None) -> float | None:
        return mark

    def named(self, row: dict[str, Any]) -> dict[str, Any]:
        return self.words.named_mean(row)

    def sentences(self, row: Row) -> list[str]:
        return [on_criterion(self.words.target, row)]

    def charts(self, by: str) -> tuple[Chart, Chart, Chart]:
        target = self.words.target
        chart = partial(Chart, points=[], scale=self.scale, axis=self.name.replace("_", " "))
        whole = chart(target.name, note=f"{target.question} {self.words.mean_note}")
        return whole, chart(f"{target.name}, by {by}"), chart(f"{target.name}, over time")

    def cases(self, rows: Rows) -> list[WorstCase]:
        target, cases = self.words.target, []
        start = f"{wording(target.better).bad.capitalize()} on {target.name}"
        is_exact = not target.scale and (target.is_computed or self.question.marks.get(target.name) == ALL)
        for row in rows:
            item_id = " ".join(row["item_id"].split())
            # A label, or a verdict without probabilities, leaves no chance to speak of.
            if row["value"] is None or is_exact or (not target.scale and target.goodness(row["value"]) == 0):
                title = f"{'No verdict on' if row['value'] is None else 'Fails'} {target.name}: {item_id}"
            else:
                is_low = target.scale or target.goodness(row["value"]) < 0.5
                what = start if is_low else f"Least sure on {target.name}"
                title = f"{what}: {item_id}, with {self.words.value_with_unit(row['value'])}"
            texts = [(name, row[name]) for name in ("prompt", "response") if row[name] is not None] + _reason(row)
            cases.append(WorstCase(row["item_id"], row["category"], title, texts))
        return cases


def _reason(row: Row, sides: Sequence[str] = ()) -> list[tuple[str, str]]:
    return [(reason_title(row["reason_by"], sides, row["is_reason_contrary"]), row["reason"])] if row["reason"] else []


def figure_of(question: EvalQuestion, words: TargetWords) -> Figure:
    return (Mean if question.is_check else WinRate)(question, words)
