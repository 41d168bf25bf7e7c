"""What is said as a run begins: what it will cost, which protocols each judge is asked, and why no more."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from judgehouse.flows.messages.phrases import about, and_more

if TYPE_CHECKING:
    from judgehouse.ingest.store.trials import TrialDecision

PRICE_TO_FILL_IN = "price = { input = INPUT, output = OUTPUT }, with what you pay for a million tokens of each"
"""It is no valid TOML, so that no made-up price gets into the settings."""

QUICK = "the effort is `quick`"


def cost_in_words(plan: Sequence[Mapping[str, Any]]) -> str:
    """Of the rows of `plan`."""
    missing, stored = (sum(row[name] for row in plan) for name in ("missing", "stored"))
    if not missing:
        return "This will cost nothing: no new call is needed."
    tokens = sum(row["prompt_tokens"] + row["completion_tokens"] for row in plan)
    costs = [row["cost"] for row in plan if row["missing"]]
    hedge = " at most" if any(row["basis"] == "at most" and row["missing"] for row in plan) else ""
    is_guess = any(row["basis"] == "guessed" or (hedge and row["basis"] == "estimated") for row in plan)
    hedge = " about" if is_guess else hedge
    text = f"This will take{hedge} {missing:,} calls and {about(tokens)} tokens"
    text += ". The model's price is not known." if None in costs else f", and cost about {_amount(sum(costs))}."
    return f"{text} {stored:,} other calls are stored, and cost nothing." if stored else text


def plan_in_words(plan: Sequence[Mapping[str, Any]]) -> str:
    """The totals of the rows of `plan`."""
    bases = {row["basis"] for row in plan}
    hedge = ", roughly" if "estimated" in bases else " at most" if "at most" in bases else ""
    hedge += ", and more for each protocol that the trial keeps" if "trial" in bases else ""
    text = f"A run would make {sum(row['missing'] for row in plan):,} calls{hedge}."
    asked = [row for row in plan if row["missing"]]
    if not (costs := [row["cost"] for row in asked if row["cost"] is not None]):
        return text
    unpriced = sorted({row["judge"] for row in asked if row["cost"] is None})
    but = f", not counting {and_more(unpriced, 3)}, for which no price is known" if unpriced else ""
    return f"{text} The calls shown would cost about {_amount(sum(costs))}{but}."


def _amount(cost: float) -> str:
    return f"{cost:,.2f}" if cost >= 0.1 or not cost else f"{max(cost, 1e-4):.2g}"


def asking(judge: str, benchmark: str, asked: Sequence[str], held: Sequence[str], why: str) -> str:
    reasons = [f"{why} (`--effort full` asks all)"] if why else []
    if held:
        reasons.append(
            f"{_listed(held)} judged most of it before, and would be left with gaps "
            f"(to stop, name the `protocols` of {judge})"
        )
    return f"{judge} on {benchmark}: asking {_listed(asked)}, as {', and '.join(reasons) or 'each earns its cost'}."


def to_be_tried(left: int, size: int) -> str:
    return f"the {_others(left)} will be tried on {size:,} hard items, and asked of the rest if worth the cost"


def dropped(left: int, decision: "TrialDecision") -> str:
    return (
        f"the {_others(left)} gained too little on {decision.tried:,} hard items of {decision.labels:,} with "
        f"development labels; that is {decision.share:.0%} of the full cost"
    )


def too_few_labels(left: int, labels: int, fewest: int) -> str:
    return f"trying the {_others(left)} takes {fewest} development labels, and it has {labels}"


def postponed(judge: str, benchmark: str) -> str:
    return f"{judge} on {benchmark}: too many judgments failed to choose its protocols, so the next run tries again."


def _others(count: int) -> str:
    return "other way of asking" if count == 1 else f"other {count} ways of asking"


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
