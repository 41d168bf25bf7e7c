"""Several candidates in words: which is best, which cannot be told from it, and how they stand to a gate."""

from collections.abc import Mapping, Sequence
from typing import Any

from judgehouse.flows.messages.layouts import Grid, on_scale
from judgehouse.flows.messages.phrases import amount, latency, listed

Row = Mapping[str, Any]

_GATES = {None: None, True: "met", False: "NOT met"}
_STANDINGS = {"best": "best", "tied": "too close to call", "behind": "behind", None: "cannot tell"}


def standings_in_words(standings: Mapping[str, str], rows: Sequence[Row]) -> tuple[str, str]:
    """Return a verdict and its reason. `rows` are those of `comparisons`, the best first."""
    baseline, count = rows[0]["other_system"], len(rows) + 1
    best, tied, behind = ([name for name in standings if standings[name] == key] for key in ("best", "tied", "behind"))
    if not best:
        return "It cannot be told which is best.", rows[0]["reason"]
    unknown = [row["system"] for row in rows if row["system"] not in standings]
    ranked = f"the {count - len(unknown)} that can be ranked" if unknown else count
    verdict = f"{best[0]} is the best of {ranked}."
    if tied:
        verdict = (
            f"{best[0]} comes first of {ranked}, but {listed(tied)} {'are' if tied[1:] else 'is'} too close to call."
        )
    reasons = [f"No {'other ' if unknown else ''}candidate wins over half against {baseline}."]
    if best != [baseline]:
        reasons = [f"{best[0]} wins {_rate(rows[0])} against {baseline}."]
    if behind:
        reasons.append(f"{listed(behind)} {'are' if behind[1:] else 'is'} significantly behind it.")
    if any(row["missing"] for row in rows):
        reasons.append("In this order, a prompt that a candidate left unanswered counts as its loss.")
    if unknown:
        reasons.insert(0, f"{listed(unknown)} cannot be ranked: compare {unknown[0]} alone to see why.")
    return verdict, " ".join(reasons)


def gate_in_words(rows: Sequence[Row], deciding: Row, needs_one: bool) -> str:
    """Say how the gate counts candidates, why it came out so, and why the best does not meet it, if it does not."""
    passing, first = [row["system"] for row in rows if row["passed"]], rows[0]
    rule = f"each must meet it: {'all' if len(passing) == len(rows) else len(passing)} of them did"
    if needs_one and passing and not deciding["passed"]:
        rule = f"none may be significantly worse, though {listed(passing)} met the rest of it"
    elif needs_one:
        rule = f"needs one to meet it: {f'it is met by {listed(passing)}' if passing else 'none does'}"
    sentences = [f"The gate allows for {len(rows)} candidates, and {rule}.", deciding["reason"]]
    if deciding["passed"] and not first["passed"]:
        sentences.append(f"{first['system']} does not meet it. {first['reason']}")
    return " ".join(sentences)


def grid(rows: Sequence[Row], baseline_standing: str | None, undecided: Sequence[str]) -> Grid:
    """A row for each candidate, and one for the baseline."""
    first = rows[0]
    baseline = {"system": first["other_system"], "win_rate": None, "standing": baseline_standing, "passed": None}
    baseline |= {name: first[f"other_{name}"] for name in ("latency_ms", "cost")}
    lines = [
        {
            "system": " ".join(row["system"].split()),
            "win rate": on_scale(None, row["win_rate"]),
            "95% interval": "-" if row["win_rate"] is None else f"{row['ci_low']:.1%} to {row['ci_high']:.1%}",
            "items": f"{row['n']:,}" if row is not baseline and any(r["prompts_left_out"] for r in rows) else None,
            "coverage": f"{row['coverage']:.1%}" if row is not baseline and any(r["missing"] for r in rows) else None,
            "latency": None if row["latency_ms"] is None else latency(row["latency_ms"]),
            "cost": None if row["cost"] is None else amount(row["cost"], "cost"),
            "standing": _STANDINGS[row["standing"]],
            "gate": "undecided" if row["system"] in undecided else _GATES[row["passed"]],
        }
        for row in (*rows, baseline)
    ]
    header = [name for name in lines[0] if any(line[name] for line in lines)]
    cells = [tuple(line[name] or "-" for name in header) for line in lines]
    return Grid(tuple(header), cells, range(1, header.index("standing")))


def _rate(row: Row) -> str:
    return f"{row['win_rate']:.1%} (95% interval {row['ci_low']:.1%} to {row['ci_high']:.1%})"
