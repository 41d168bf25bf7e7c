"""Phrases that several results share."""

import shlex
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from judgehouse.ingest.errors import counted

NOT_VALIDATED = "Not validated: there are too few labels to tell whether this judge can be trusted here."
MODEL_WRITTEN = "model-written"
NO_JUDGE = "No judge has verdicts here under the current settings. Run `judgehouse run`, or `judgehouse import` some."
FAILURES = {
    "unparsed": "No verdict could be read in the reply.",
    "cut_off": "The reply was cut off before its verdict.",
    "too_long": "The item does not fit the judge's context.",
    "refused": "The judge or its provider refused.",
    "error": "The call failed.",
}
BASELINES = {
    "chance": "chance",
    "constant": "always giving the same verdict",
    "longer": "judging by length",
    "shorter": "picking the shorter response",
    "exact_match": "an exact match with a reference",
    "contains": "looking for a reference in the answer",
}
"""The rules that need no judge."""


class Stale(NamedTuple):
    """Why a benchmark's items are not what its files hold."""

    reason: str
    command: str | None = None
    """What must come before a run, if anything."""

    @property
    def sentence(self) -> str:
        return f"The verdicts are stale: {self.reason}."

    def step(self, usual: str) -> str:
        return f"take the new reading with {self.command}. Then {usual}" if self.command else usual


class Background(str):
    """A line of an answer that explains it, and changes nothing of it. It is shown on request."""

    __slots__ = ()


def spelt_out(code: str) -> str:
    """The columns `gate` and `finding` have "surely" for a significant difference."""
    return code.replace("surely", "significantly")


def mean_of_probabilities(kind: str, method: str, adjustment: str) -> str | None:
    """Return the note on a ranking by this method, if its rates count no verdicts."""
    if kind not in ("protocol", "pool") or (kind, method) == ("pool", "vote") or adjustment == "labels":
        return None
    return (
        "By this method, win_rate is the judge's mean probability, as in AlpacaEval, so an unsure judge draws "
        "it towards 50%. The methods baer and vote count verdicts."
    )


def label_a_sample(benchmark: str, systems: Sequence[str], *flags: str) -> str:
    words = ["--benchmark", benchmark, *(word for name in systems for word in ("--system", name)), *flags]
    return f"label a random sample: `judgehouse sheet {shlex.join(words)} -o sheet.csv`."


def and_more(names: Sequence[str], most: int = 1) -> str:
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed


def calls_made(count: int, earlier: int = 0) -> str:
    """`count` includes those of the command's earlier rounds."""
    total = f", {count:,} in all" if earlier else ""
    return f"Made {counted(count - earlier, 'model call')}{total}."


def listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]


def latency(milliseconds: float) -> str:
    if milliseconds >= 10_000:
        return f"{milliseconds / 1000:,.1f} s"
    return f"{milliseconds:,.0f} ms" if milliseconds >= 1 else "under 1 ms"


def naming(text: str, link: str, criterion: str | None) -> str:
    """Follow a text with the name in a `criterion` column, unless that is null."""
    return f"{text}{link} {criterion}" if criterion else text


def arrangement(judgment: Mapping[str, Any]) -> list[str]:
    """Say how a judgment's item was put to the judge."""
    shown, letters, sample = (judgment.get(name) for name in ("shown", "letters", "sample"))
    parts = [f"{shown[0]} shown first"] if shown else []
    parts += [f"as {letters[0]}"] if letters else []
    return [*parts, f"sample {sample}"] if sample else parts


def reason_title(judge: str | None, sides: Sequence[str] = (), is_contrary: bool = False) -> str:
    """`sides` are the systems that the reason for a pair calls A and B."""
    if not judge:
        return "reason"
    notes = [f"{MODEL_WRITTEN} by {judge}", *(f"{letter} is {name}" for letter, name in zip("AB", sides, strict=False))]
    contrary = ". It contradicts the verdict or label, which stands" if is_contrary else ""
    return f"reason ({', '.join(notes)}){contrary}"


def about(count: float) -> str:
    """Rounded up to two figures."""
    unit = 10 ** max(len(str(int(count))) - 2, 0)
    return f"about {-(-int(count) // unit) * unit:,}"


def a_share(share: float) -> str:
    """As in "an 88.1% chance"."""
    text = f"{share:.1%}"
    return f"{'an' if text.startswith(('8', '11.', '18.')) else 'a'} {text}"


def points(difference: float) -> str:
    return f"{100 * abs(difference):.1f} points"


def interval_in_points(row: Mapping[str, Any]) -> str:
    return f"95% interval {100 * row['ci_low']:+.1f} to {100 * row['ci_high']:+.1f}"


def amount(value: float | None, unit: str) -> str:
    """A cost to three figures, or whole tokens or calls."""
    if value is None:
        return "-"
    return f"{Decimal(f'{value:.3g}'):,f}" if unit == "cost" else f"{value:,.0f}"
