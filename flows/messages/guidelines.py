"""Whether an edit of the guidelines helped, in words."""

from collections.abc import Mapping, Sequence
from typing import Any

from judgehouse.flows.messages.phrases import interval_in_points

COLUMNS = (
    *("benchmark", "judge", "criterion", "measure", "items", "n", "before", "after", "gain", "ci_low", "ci_high"),
    *("better", "worse", "read"),
)
NO_EDIT = (
    "No judge has seen labelled items under two versions of the guidelines. Edit a benchmark's `guidelines` file, "
    "and run `judgehouse run`."
)


def answers(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Only held-out items decide."""
    return [f"{row['judge']} on {row['benchmark']}: {_answer(row)}" for row in rows if row["items"] == "held out"]


def _answer(row: Mapping[str, Any]) -> str:
    on = f" on {row['criterion']}" if row["criterion"] else ""
    if not row["n"]:
        return f"No held-out item has a label{on}, so nothing shows whether the new guidelines helped."
    if row["ci_low"] > 0 or row["ci_high"] < 0:
        answer = f"The new guidelines {'helped' if row['gain'] > 0 else 'did harm'}{on}."
    else:
        answer = f"The labels do not show whether the new guidelines helped{on}."
    return (
        f"{answer} {row['measure'].capitalize()} went from {row['before']:.1%} to {row['after']:.1%} on "
        f"{row['n']:,} held-out items ({100 * row['gain']:+.1f} points, {interval_in_points(row)}): "
        f"{row['better']:,} got better and {row['worse']:,} worse."
    )


def how_it_was_tested(rows: Sequence[Mapping[str, Any]], edits: int) -> list[str]:
    read = max(row["read"] for row in rows)
    lines = [
        "Held-out items are the test split, which the queue of disagreements never shows. The development items "
        "flatter an edit that was written with them in view."
        + (f" Of those, {read:,} have a prompt that had a second look or that the guidelines quote." if read else ""),
        "A verdict here is the plain mean of the judge's experts, with no head.",
    ]
    if any(row["measure"] == "closeness" for row in rows):
        lines.append("On a scale, closeness is 100% less the distance from the label, as a share of the scale.")
    if edits > 1:
        lines.append(f"This is one of {edits + 1} versions. The more you try, the likelier one helps by chance.")
    return lines
