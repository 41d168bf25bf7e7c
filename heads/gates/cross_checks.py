"""Other readings of a gate's rows. Each can stop a pass, and none can bring one about."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.gates.contract import Errors, GateResult, Objected, Objection
from judgehouse.heads.gates.grades import GradeObservations
from judgehouse.heads.gates.win_rates import PairObservations

Rows = TypeVar("Rows", PairObservations, GradeObservations)

_SLIGHT_GAIN = 0.005
"""Repeats that add less than this to a rate are not worth a second reading."""


class Recency(NamedTuple):
    """Of each row, where responses came in several batches."""

    is_answered_again: Mask
    """One of its systems has a later response to its prompt."""
    is_last_batch: Mask


def cross_check(
    gate: Callable[[Rows], GateResult[Errors]],
    rows: Rows,
    all_labels: Rows,
    recency: Recency | None,
    threshold: float | None,
    is_early: bool = False,
) -> GateResult[Errors]:
    """Return `gate(rows)`, with what the other readings show.

    `all_labels` takes each label for a random one. `threshold` is None unless the gate is on quality.
    """
    result = gate(rows)
    has_more = not result.errors.is_by_labels and not np.array_equal(rows.label, all_labels.label, equal_nan=True)
    at_hand = gate(all_labels) if has_more else None
    if at_hand and at_hand.errors.is_by_labels:
        result = replace(result, unvouched=at_hand.errors)
    if threshold is None:
        return result
    readings = _other_readings(rows, recency)
    if result.fault:
        return replace(result, is_held_back="earlier" in readings and not gate(readings["earlier"]).fault)
    if at_hand and _disputes(at_hand, threshold):
        return _objected(replace(result, unvouched=at_hand.errors), "disputed", all_labels, at_hand)
    for fault, reading in readings.items():
        # A further batch is only a part of the whole, so it need not pass by itself, unless more of it is to come.
        if (other := gate(reading)).fault == "worse" or (other.fault and (is_early or fault != "last_batch")):
            return _objected(result, fault, reading, other)
    return result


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


def _objected(result: GateResult[Errors], fault: Objected, rows: Rows, other: GateResult[Errors]) -> GateResult[Errors]:
    return replace(result, fault=fault, objection=Objection(fault, len(np.unique(rows.prompt)), other.estimate))


def _disputes(at_hand: GateResult[Errors], threshold: float) -> bool:
    is_short = at_hand.errors.by_labels is not None and at_hand.errors.by_labels.value <= threshold
    return is_short and at_hand.fault in ("worse", "unsure", "looked", "contradicted")


def _gain_from_repeats(rows: Rows) -> float:
    """How far the mean of the rows lies above that of the prompts, by verdicts or by labels."""
    index = np.unique(rows.prompt, return_inverse=True)[1]
    known = (values for values in (rows.verdict, rows.label) if not np.isnan(values).all())
    return max((float(np.nanmean(values) - np.nanmean(_means(values, index))) for values in known), default=0)


def _one_row_a_prompt(rows: Rows) -> Rows:
    prompts, index, sizes = np.unique(rows.prompt, return_inverse=True, return_counts=True)

    def merged(name: str, column: NDArray[Any]) -> NDArray[Any]:
        if name == "prompt":
            return prompts
        if column.dtype == bool:
            # A prompt is answered if one of its rows is. Any other mask must hold for all.
            return np.bincount(index, column) >= (1 if name == "is_answered" else sizes)
        return np.apply_along_axis(_means, 0, column, index)

    return type(rows)._make(merged(name, column) for name, column in zip(rows._fields, rows, strict=True))


def _means(values: Floats, index: Integers) -> Floats:
    """Of each prompt's known values, and NaN where it has none."""
    counts = np.bincount(index, ~np.isnan(values))
    return np.bincount(index, np.nan_to_num(values)) / np.where(counts, counts, np.nan)
