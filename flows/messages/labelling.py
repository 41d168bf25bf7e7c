"""What is said to a person who labels, and whether their edit of the guidelines helped."""

from collections.abc import Mapping, Sequence
from typing import Any

from judgehouse.flows.messages.phrases import interval_in_points, listed, naming
from judgehouse.ingest.errors import counted

SECOND_LOOKS = (
    "A second look changes no label and no figure. Only disagreements are looked at here, so corrections could only "
    "move labels towards the judge, and would flatter it."
)
COLUMNS = (
    *("benchmark", "judge", "criterion", "measure", "items", "n", "before", "after", "gain", "ci_low", "ci_high"),
    *("better", "worse", "read", "failed", "is_current"),
)
SIDES_SWAPPED = "On the card, this pair's sides were swapped: its A is response b here, and its B is response a."
_NOT_RUN = "The guidelines have changed since the last run, and are untested: run `judgehouse run`. "
NO_EDIT = (
    "No judge has seen labelled items under two versions of the guidelines. In a benchmark with labels, edit the "
    "`guidelines` file, and run `judgehouse run`."
)


def sample_so_far(items: int, unlabelled: int, sample: int | None, late: int, systems: Sequence[str]) -> str:
    """`late` counts the answers that come after an item that was left out."""
    whose = f" of {listed(systems)}" if systems else ""
    if not unlabelled:
        return f"All {items:,} items{whose} have a label."
    text = f"Unlabelled: {unlabelled:,} of {items:,} items{whose}."
    if sample is not None:
        text += f" In the random sample: {sample:,}."
    if late:
        text += f" Waiting to join it until the items before them have a label: {late:,}."
    return text


def ending(has_skipped: bool, is_behind: bool, is_filtered: bool) -> str:
    if has_skipped:
        return "Only skipped items are left."
    if is_behind:
        return "That is all that the last build has. Items may have been added since: run `judgehouse run` to get them."
    return "That is all for these systems. Leave, to label the others." if is_filtered else "This queue is done."


def behind_skipped(labels: int, skipped: int, benchmark: str) -> str:
    return (
        f"{counted(labels, 'label')} cannot count as a random sample yet, as {counted(skipped, 'item')} drawn for it "
        f"{'has' if skipped == 1 else 'have'} no label. Label the skipped {'item' if skipped == 1 else 'items'} of "
        f"{benchmark} in `judgehouse ui --label`."
    )


def looks_so_far(total: int, done: int, disputed: int) -> str:
    if not total:
        return "Judge and label agree on every development item that has both."
    sided = f" You sided with the judge on {disputed:,}." if done else ""
    return f"Looked at: {done:,} of {total:,} disagreements.{sided}"


def spelt(value: float, meanings: Mapping[str, float]) -> str:
    """A value between a scale's steps stays a number."""
    return next((choice for choice, meaning in meanings.items() if meaning == value), f"{value:.1f}")


def revealed(answer: float, row: Mapping[str, Any], meanings: Mapping[str, float]) -> str:
    choices = (spelt(value, meanings).capitalize() for value in (answer, row["label"], row["verdict"]))
    return "You said: {}. The label: {}. The judge: {}.".format(*choices)


def answers(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Only held-out items decide."""
    return [f"{row['judge']} on {row['benchmark']}: {_answer(row)}" for row in rows if row["items"] == "held out"]


def _answer(row: Mapping[str, Any]) -> str:
    on, start, subject = naming("", " on", row["criterion"]), "", "the new guidelines"
    if not row["is_current"]:
        start, subject = _NOT_RUN, "the edit before that"
    left_out = f" {row['failed']:,} were left out, as their calls failed." if row["failed"] else ""
    if not row["n"]:
        lacks = "two verdicts to compare" if left_out else "a label"
        return f"{start}No held-out item has {lacks}{on}, so nothing shows whether {subject} helped.{left_out}"
    if row["ci_low"] > 0 or row["ci_high"] < 0:
        answer = f"{subject.capitalize()} {'helped' if row['gain'] > 0 else 'did harm'}{on}."
    else:
        answer = f"The labels do not show whether {subject} helped{on}."
    return (
        f"{start}{answer} {row['measure'].capitalize()} went from {row['before']:.1%} to {row['after']:.1%} on "
        f"{row['n']:,} held-out items ({100 * row['gain']:+.1f} points, {interval_in_points(row)}): "
        f"{row['better']:,} got better and {row['worse']:,} worse.{left_out}"
    )


def how_it_was_tested(rows: Sequence[Mapping[str, Any]], edits: int) -> list[str]:
    read = max(row["read"] for row in rows)
    lines = [
        "Trust the held-out row. The guidelines may have been written with the development items in view."
        + (f" Of those, {read:,} have a prompt that had a second look or that the guidelines quote." if read else ""),
        "These are the judge's raw verdicts, before anything is learned from labels.",
    ]
    if any(row["measure"] == "closeness" for row in rows):
        lines.append("On a scale, closeness is 100% less the distance from the label, as a share of the scale.")
    if edits > 1:
        lines.append(f"This is one of {edits + 1} versions. The more you try, the likelier one helps by chance.")
    return lines
