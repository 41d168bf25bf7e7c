"""Other readings of a gate's rows. Each can stop a pass, and none can bring one about."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.gates.contract import Fault, Interval, Objected
from judgehouse.heads.gates.grades import Responses
from judgehouse.heads.gates.win_rates import Meetings

_SLIGHT_GAIN = 0.005
"""Repeats that add less than this to a rate are not worth a second reading."""
_ANY_ROW = ("is_met", "is_answered")
"""These hold for a prompt if they do for one of its rows. Other masks must hold for all."""


class Outcome(Protocol):
    """What a gate makes of some rows."""

    @property
    def fault(self) -> Fault | None: ...

    @property
    def is_by_labels(self) -> bool: ...

    @property
    def interval(self) -> Interval | None:
        """The estimate that the gate reads."""

    @property
    def mean_of_labels(self) -> float | None: ...


Rows = TypeVar("Rows", Meetings, Responses)
Found = TypeVar("Found", bound=Outcome)


class Recency(NamedTuple):
    """Of each row, where responses came in several batches."""

    is_answered_again: Mask
    """One of its systems has a later response to its prompt."""
    is_last_batch: Mask


class Objection(NamedTuple):
    fault: Objected
    prompts: int
    estimate: Interval | None
    """What the other reading gives, on so many prompts."""


class CrossCheck(NamedTuple, Generic[Found]):
    objection: Objection | None
    unvouched: Found | None
    """What the labels at hand give, if they would decide once they were known to be a random sample."""
    is_held_back: bool = False
    """The gate is not met, and would be by the latest response to each prompt."""


def cross_check(
    found: Found,
    rule: Callable[[Rows], Found],
    rows: Rows,
    all_labels: Rows,
    recency: Recency | None,
    mark: float | None,
) -> CrossCheck[Found]:
    """`found` is `rule(rows)`, and `all_labels` takes each label for a random one. A mark means a gate on quality."""
    has_more = not found.is_by_labels and not np.array_equal(rows.label, all_labels.label, equal_nan=True)
    at_hand = rule(all_labels) if has_more else None
    unvouched = at_hand if at_hand and at_hand.is_by_labels else None
    if mark is None:
        return CrossCheck(None, unvouched)
    readings = _other_readings(rows, recency)
    if found.fault:
        return CrossCheck(None, unvouched, "earlier" in readings and not rule(readings["earlier"]).fault)
    if at_hand and _disputes(at_hand, mark):
        return CrossCheck(_objection("disputed", all_labels, at_hand), at_hand)
    for fault, own in readings.items():
        # A further batch is only a part of the whole, so it need not pass by itself.
        if (other := rule(own)).fault == "worse" or (other.fault and fault != "last_batch"):
            return CrossCheck(_objection(fault, own, other), unvouched)
    return CrossCheck(None, unvouched)


def _other_readings(rows: Rows, recency: Recency | None) -> dict[Objected, Rows]:
    readings: dict[Objected, Rows] = {}
    if recency and 0 < recency.is_answered_again.mean() < 1:
        readings["earlier"] = _take(rows, ~recency.is_answered_again)
    if recency and 0 < recency.is_last_batch.mean() < 1:
        readings["last_batch"] = _take(rows, recency.is_last_batch)
    if _gain_from_repeats(rows) > _SLIGHT_GAIN:
        readings["repeats"] = _one_row_a_prompt(rows)
    return readings


def _take(rows: Rows, chosen: Mask) -> Rows:
    return type(rows)._make(column[chosen] for column in rows)


def _objection(fault: Objected, rows: Rows, found: Outcome) -> Objection:
    return Objection(fault, len(np.unique(rows.prompt)), found.interval)


def _disputes(at_hand: Outcome, mark: float) -> bool:
    is_short = at_hand.mean_of_labels is not None and at_hand.mean_of_labels <= mark
    return is_short and at_hand.fault in ("worse", "unsure", "looked", "contradicted")


def _gain_from_repeats(rows: Rows) -> float:
    """How far the mean of the rows lies above that of the prompts, by verdicts or by labels."""
    index = np.unique(rows.prompt, return_inverse=True)[1]
    known = (values for values in (rows.verdict, rows.label) if not np.isnan(values).all())
    return max((float(np.nanmean(own) - np.nanmean(_means(own, index))) for own in known), default=0)


def _one_row_a_prompt(rows: Rows) -> Rows:
    prompts, index, sizes = np.unique(rows.prompt, return_inverse=True, return_counts=True)

    def merged(name: str, column: NDArray[Any]) -> NDArray[Any]:
        if name == "prompt":
            return prompts
        if column.dtype == bool:
            return np.bincount(index, column) >= (1 if name in _ANY_ROW else sizes)
        return np.apply_along_axis(_means, 0, column, index)

    return type(rows)._make(merged(name, column) for name, column in zip(rows._fields, rows, strict=True))


def _means(values: Floats, index: Integers) -> Floats:
    """Of each prompt's known values, and NaN where it has none."""
    counts = np.bincount(index, ~np.isnan(values))
    return np.bincount(index, np.nan_to_num(values)) / np.where(counts, counts, np.nan)
