"""What a leaderboard comes to, in words."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

Row = Mapping[str, Any]


class Measure(NamedTuple):
    name: str
    form: str
    meaning: str


MEASURES = {
    "accuracy": Measure("an accuracy", ".1%", "The share of labelled items on which each is right."),
    "balanced_accuracy": Measure(
        "a balanced accuracy", ".1%", "The mean of the accuracy on passes and that on fails. A coin gets 50%."
    ),
    "rmse": Measure(
        "a root mean squared error", ".3f", "The usual distance from the label, in steps of the scale. Less is better."
    ),
}


def interval_of(row: Row, measure: str) -> tuple[float | None, float | None]:
    name = measure if f"{measure}_low" in row else "ci"
    return row[f"{name}_low"], row[f"{name}_high"]


def standing_in_words(place: str, judges: Sequence[Row], trivial: Row | None, measure: str) -> str:
    """`judges` has the row of each judge's `baer`, the best first."""
    best, (name, form, _) = judges[0], MEASURES[measure]
    low, high = interval_of(best, measure)
    interval = "" if low is None else f" (95% interval {low:{form}} to {high:{form}})"
    who = f"{best['judge']} leads {len(judges)} judges, with" if judges[1:] else f"{best['judge']} has"
    said = f"On {place}, {who} {name} of {best[measure]:{form}}{interval} over {best['n']:,} labelled items."
    if low is None or high is None:
        return said
    if close := [row["judge"] for row in judges[1:] if low <= row[measure] <= high]:
        named = ", ".join(close) if len(close) <= 3 else f"{len(close)} others"
        said += f" That interval also covers {named}."
    if not trivial:
        return said
    verdict = "The whole interval beats" if is_ahead(best, trivial, measure) else "That is not surely better than"
    return f"{said} {verdict} the baseline {trivial['method']}, which needs no judge and has {trivial[measure]:{form}}."


def is_ahead(judge: Row, trivial: Row, measure: str) -> bool:
    low, high = interval_of(judge, measure)
    if low is None or high is None:
        return False
    return trivial[measure] > high if measure == "rmse" else trivial[measure] < low
