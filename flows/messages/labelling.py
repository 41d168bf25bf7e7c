"""What is said to a person who labels."""

from collections.abc import Mapping
from typing import Any

SECOND_LOOKS = (
    "A second look changes no label and no figure. Only disagreements are looked at here, so corrections could only "
    "move labels towards the judge, and would flatter it."
)


def sample_so_far(items: int, unlabelled: int, sample: int | None, late: int) -> str:
    """`late` counts the answers that come after an item that was left out."""
    if not unlabelled:
        return f"All {items:,} items have a label."
    said = f"Unlabelled: {unlabelled:,} of {items:,} items."
    if sample is not None:
        said += f" In the random sample: {sample:,}."
    if late:
        said += f" Waiting to join it until the skipped items have a label: {late:,}."
    return said


def looks_so_far(total: int, done: int, disputed: int) -> str:
    if not total:
        return "Judge and label agree on every development item that has both."
    sided = f" You sided with the judge on {disputed:,}." if done else ""
    return f"Looked at: {done:,} of {total:,} disagreements.{sided}"


def spelt(value: float, meanings: Mapping[str, float]) -> str:
    """A value between a scale's steps stays a number."""
    return next((choice for choice, meaning in meanings.items() if meaning == value), f"{value:.1f}")


def revealed(answer: float, row: Mapping[str, Any], meanings: Mapping[str, float]) -> str:
    said = (spelt(value, meanings).capitalize() for value in (answer, row["label"], row["verdict"]))
    return "You said: {}. The label: {}. The judge: {}.".format(*said)
