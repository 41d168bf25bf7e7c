"""What a run is about to cost, in words."""

from collections.abc import Mapping, Sequence
from typing import Any

from judgehouse.flows.messages.phrases import about, and_more

PRICE_TO_FILL_IN = "price = { input = INPUT, output = OUTPUT }, with what you pay for a million tokens of each"
"""It is no valid TOML, so that no made-up price gets into the settings."""


def cost_in_words(plan: Sequence[Mapping[str, Any]]) -> str:
    """Of the rows of `plan`."""
    missing, stored = (sum(row[name] for row in plan) for name in ("missing", "stored"))
    if not missing:
        return "This will cost nothing: no new call is needed."
    tokens = sum(row["prompt_tokens"] + row["completion_tokens"] for row in plan)
    costs = [row["cost"] for row in plan if row["missing"]]
    said = f"This will take {missing:,} calls and {about(tokens)} tokens"
    said += ". The model's price is not known." if None in costs else f", and cost about {_amount(sum(costs))}."
    return said + f" {stored:,} other calls are stored, and cost nothing." * bool(stored)


def plan_in_words(plan: Sequence[Mapping[str, Any]]) -> str:
    """The totals of the rows of `plan`."""
    bases = {row["basis"] for row in plan}
    hedge = ", roughly" if "estimated" in bases else " at most" if "at most" in bases else ""
    hedge += ", and more for each protocol that the trial keeps" if "trial" in bases else ""
    said = f"A run would make {sum(row['missing'] for row in plan):,} calls{hedge}."
    asked = [row for row in plan if row["missing"]]
    if not (costs := [row["cost"] for row in asked if row["cost"] is not None]):
        return said
    unpriced = sorted({row["judge"] for row in asked if row["cost"] is None})
    but = f", not counting {and_more(unpriced, 3)}, for which no price is known" if unpriced else ""
    return f"{said} The calls shown would cost about {_amount(sum(costs))}{but}."


def _amount(cost: float) -> str:
    return f"{cost:,.2f}" if cost >= 0.1 or not cost else f"{max(cost, 1e-4):.2g}"
