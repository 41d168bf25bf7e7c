"""What a leaderboard comes to, in words."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from judgehouse.flows.messages.phrases import BASELINES, interval_in_points

Row = Mapping[str, Any]

HEADS = {
    "blend": "a weighted mean of the judge's replies",
    "stack": "a logistic regression on the judge's replies",
    "route": "the reply that is likeliest to be right, chosen for each pair",
    "reference": "a check of each response against the judge's own solution",
    "pointwise": "the judge's verdict on each response by itself",
    "claims": "a check of each response's claims",
    "orbit": "the mean over all four arrangements of place and letter",
    "jury": "the mean or the regression that the panel's settings name",
    "rescaled": "the judge's mean grade, calibrated to the labels",
    "ridge": "a regression on the judge's replies to all criteria",
}
_OTHER_ROWS = {
    "pool": "the judge's replies combined, with nothing learned",
    "protocol": "the best single way of asking the judge",
}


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
    "spearman": Measure("a Spearman correlation", ".3f", "Whether its grades are in the labels' order."),
    "pearson": Measure("a Pearson correlation", ".3f", "Whether its grades rise in line with the labels."),
    "kappa": Measure("a kappa", ".3f", "Agreement beyond chance."),
    "auc": Measure("an AUC", ".3f", "How often a response that passes gets a higher value than one that fails."),
}


def interval_columns(row: Row, measure: str) -> tuple[str, str]:
    return (f"{measure}_low", f"{measure}_high") if f"{measure}_low" in row else ("ci_low", "ci_high")


def interval_of(row: Row, measure: str) -> tuple[float | None, float | None]:
    low, high = interval_columns(row, measure)
    return row.get(low), row.get(high)


def part_of(place: str, split: str, category: str | None = None) -> str:
    """Name the items that a leaderboard's rows are on."""
    parts = [*([] if split == "all" else [f"the {split} split"]), *([f"the category {category}"] if category else [])]
    return f"{place}, in {' and '.join(parts)}" if parts else place


def standing_in_words(place: str, judges: Sequence[Row], trivial: Row | None, measure: str) -> str:
    """`judges` has the row of each judge's `baer`, the best first."""
    best, (name, form, _) = judges[0], MEASURES[measure]
    low, high = interval_of(best, measure)
    interval = "" if low is None else f" (95% interval {low:{form}} to {high:{form}})"
    who = f"{best['judge']} leads {len(judges)} judges, with" if judges[1:] else f"{best['judge']} has"
    text = f"On {place}, {who} {name} of {best[measure]:{form}}{interval} over {best['n']:,} labelled items."
    if low is None or high is None:
        return text
    if close := [row["judge"] for row in judges[1:] if low <= row[measure] <= high]:
        named = ", ".join(close) if len(close) <= 3 else f"{len(close)} others"
        text += f" That interval also covers {named}."
    if not trivial:
        return text
    verdict = f"That is {'' if is_ahead(best, trivial, measure) else 'not '}significantly better than"
    return f"{text} {verdict} {BASELINES[trivial['method']]}, which gets {trivial[measure]:{form}}."


def head_in_words(chosen: str) -> str:
    return f"{HEADS[chosen]} ({chosen})" if chosen in HEADS else f"the method {chosen}"


def what_baer_is(head: Row, gain: Row | None) -> str:
    """`gain` is its row of `gains`. Items that all share one prompt give no interval."""
    text = f"baer is the verdict that other commands use. It is {head_in_words(head['chosen'])}"
    text += f", with the id {head['head_id']}."
    if not gain:
        return text
    interval = "" if gain["ci_low"] is None else f" ({interval_in_points(gain)})"
    return (
        f"{text} Against the best simpler method, {gain['rival']}, it gains {100 * gain['gain']:+.1f} points{interval} "
        f"over {gain['n']:,} items, which is {'' if gain['is_significant'] else 'not '}significant."
    )


def other_rows(rows: Sequence[Row]) -> list[str]:
    """Explain the few rows that stand beside `baer`, if it is the first."""
    if len(rows) < 2 or rows[0]["method"] != "baer":
        return []
    return [f"`{row['method']}`: {_OTHER_ROWS.get(row['kind']) or BASELINES[row['method']]}." for row in rows[1:]]


def is_ahead(judge: Row, trivial: Row, measure: str) -> bool:
    low, high = interval_of(judge, measure)
    if low is None or high is None:
        return False
    return trivial[measure] > high if measure == "rmse" else trivial[measure] < low


def beside_an_annotator(methods: Sequence[Row], measure: str) -> list[str]:
    """Return a note if these rows of a leaderboard have both `baer` and `annotator`."""
    figures = {row["method"]: row[measure] for row in methods if row[measure] is not None}
    if not {"baer", "annotator"} <= figures.keys():
        return []
    name, form, _ = MEASURES[measure]
    return [
        f"One annotator has {name} of {figures['annotator']:{form}}, where baer has {figures['baer']:{form}}. An "
        "annotator is scored against the other votes alone, so the two are not quite alike."
    ]


def why_baer_differs(head: str, methods: Sequence[Row], measure: str, has_stopped: bool) -> list[str]:
    """Return a note if `baer` and the head that it stands for differ in these rows of a leaderboard."""
    scored = (row for row in methods if row["kind"] != "protocol" and row[measure] is not None)
    figures = {row["method"]: f"{row[measure]:{MEASURES[measure].form}}" for row in scored}
    if not {"baer", head} <= figures.keys() or figures["baer"] == figures[head]:
        return []
    stopped = "; baer also decides items that were stopped early" if has_stopped else ""
    return [
        f"baer has {figures['baer']} where {head} has {figures[head]}. For baer, cross-validation chooses the method "
        f"anew in each fold, and did not always choose {head}{stopped}. So baer's figure is the one to quote."
    ]
