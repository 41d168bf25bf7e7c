"""A comparison, in words."""

from collections.abc import Iterator
from typing import Any


def comparison_in_words(row: dict[str, Any], threshold: float) -> Iterator[str]:
    yield (f"{row['system']} against {row['other_system']} on {row['benchmark']}, by {row['judge']} ({row['method']})")
    yield (f"Win rate: {row['win_rate']:.1%} (95% interval {row['ci_low']:.1%} to {row['ci_high']:.1%})")
    if row["adjustment"] == "labels":
        yield (
            f"Corrected by labels on {row['labelled_prompts']:,} random prompts. "
            f"The judge alone: {row['judge_win_rate']:.1%}."
        )
    else:
        yield (
            "This is the judge's word alone: the interval does not allow for its bias, and a weak judge makes any two "
            "systems look alike. `judgehouse sheet` draws labels."
        )
    counts = ", ".join(f"{row[name]:,} {name}" for name in ("wins", "ties", "losses", "missing"))
    yield (f"Of {row['n']:,} items: {counts} (coverage {row['coverage']:.1%}).")
    if row["labels_to_settle"] is None:
        yield (f"Labelling every prompt is unlikely to tell this win rate from {threshold:.0%}. Add more prompts.")
    elif row["labels_to_settle"]:
        yield (f"About {row['labels_to_settle']:,} more random labels would likely tell it from {threshold:.0%}.")
    if row["gate"]:
        yield (f"Gate ({row['gate']}): {'met' if row['passed'] else 'NOT met'}.")
