"""What is said as a run begins: what it will cost, which protocols each judge is asked, and why no more."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from judgehouse.flows.messages.phrases import about, and_more, listed
from judgehouse.ingest.errors import counted

if TYPE_CHECKING:
    from judgehouse.ingest.store.trials import TrialDecision

PRICE_TO_FILL_IN = "price = { input = INPUT, output = OUTPUT }, with what you pay for a million tokens of each"
"""It is no valid TOML, so that no made-up price gets into the settings."""

QUICK = "The effort is `quick`."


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
    text = f"This will take{hedge} {counted(missing, 'call')} and {about(tokens)} tokens"
    text += ". The model's price is not known." if None in costs else f", and cost about {_amount(sum(costs))}."
    return f"{text} It reuses {counted(stored, 'stored call')} at no cost." if stored else text


def plan_in_words(plan: Sequence[Mapping[str, Any]]) -> str:
    """The totals of the rows of `plan`."""
    bases = {row["basis"] for row in plan}
    hedge = ", roughly" if "estimated" in bases else " at most" if "at most" in bases else ""
    hedge += ", and more for each way of asking that the trial keeps" if "trial" in bases else ""
    text = f"A run would make {counted(sum(row['missing'] for row in plan), 'call')}{hedge}."
    asked = [row for row in plan if row["missing"]]
    if not (costs := [row["cost"] for row in asked if row["cost"] is not None]):
        return text
    unpriced = sorted({row["judge"] for row in asked if row["cost"] is None})
    but = f", not counting {and_more(unpriced, 3)}, for which no price is known" if unpriced else ""
    return f"{text} The calls shown would cost about {_amount(sum(costs))}{but}."


def _amount(cost: float) -> str:
    return f"{cost:,.2f}" if cost >= 0.1 or not cost else f"{max(cost, 1e-4):.2g}"


def asking(judge: str, benchmark: str, asked: Sequence[str], held: Sequence[str], why: str) -> str:
    reasons = [f"{why} `--effort full` asks in every way."] if why else []
    if held:
        reasons.append(
            f"Most items were judged by {listed(held)} before, and dropping that would leave gaps. "
            f"To drop it anyway, name the `protocols` of {judge}."
        )
    ways = f"{counted(len(asked), 'way')} ({listed(asked)})"
    return f"{judge} on {benchmark}: asking in {ways}. {' '.join(reasons) or 'Each is worth its cost.'}"


def to_be_tried(left: Sequence[str], size: int) -> str:
    return f"The {_others(left)} will get a trial on {size:,} hard items, and be kept if worth the cost."


def dropped(left: Sequence[str], decision: "TrialDecision") -> str:
    return (
        f"The {_others(left)} added too little in a trial on {decision.tried:,} hard items. "
        f"Leaving {'them' if left[1:] else 'it'} out saves {1 - decision.share:.0%} of the cost."
    )


def too_few_labels(left: Sequence[str], labels: int, fewest: int) -> str:
    return f"A trial of the {_others(left)} takes {fewest} development labels, and there are {labels}."


def postponed(judge: str, benchmark: str) -> str:
    return f"{judge} on {benchmark}: too many judgments failed to choose its protocols, so the next run tries again."


def _others(left: Sequence[str]) -> str:
    return f"other {f'{len(left)} ways' if left[1:] else 'way'} ({and_more(left, 2)})"
