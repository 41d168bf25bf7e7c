"""Which tokens count as a label, and how their probabilities add up."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache

IMPOSSIBLE = -9000
"""Servers report a token that cannot be written as -9999."""


@lru_cache(maxsize=256)
def spellings(labels: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """Map each label to the ways of writing it, the label itself first.

    A single letter keeps its case, since "a" is a word. A spelling never counts for two labels.
    """
    cases = {label: _cases(label) for label in labels}
    claims = Counter(case for own in cases.values() for case in own)
    return {
        label: tuple(space + case for case in own if case == label or claims[case] == 1 for space in ("", " "))
        for label, own in cases.items()
    }


def _cases(label: str) -> list[str]:
    if len(label) == 1:
        return [label]
    return list(dict.fromkeys([label, label.lower(), label.capitalize(), label.upper()]))


@lru_cache(maxsize=16384)
def label_of(token: str, labels: tuple[str, ...]) -> str | None:
    """Return the label that a token spells, or that it alone begins, as "Cor" does "Correct".

    The "N" of "N/A" does not begin "No", which is a token itself, and the "I" of "I can't" does not begin "Incorrect".
    """
    written = spellings(labels)
    if whole := [label for label, own in written.items() if token in own]:
        return whole[0]
    begun = [label for label, own in written.items() if any(spelling.startswith(token) for spelling in own)]
    if len(begun) != 1 or token.strip() in ("", "I", "N") or begun[0].casefold() in ("yes", "no"):
        return None
    return begun[0]


def listed_logprobs(listed: Sequence[tuple[str, float]], labels: tuple[str, ...]) -> dict[str, float]:
    """Sum the spellings of each label that is among these tokens. Its beginnings count if it is not there whole."""
    whole: dict[str, list[float]] = {}
    begun: dict[str, list[float]] = {}
    for token, logprob in listed:
        if label := label_of(token, labels):
            (whole if token in spellings(labels)[label] else begun).setdefault(label, []).append(logprob)
    return {label: log_sum(logprobs) for label, logprobs in (begun | whole).items()}


def log_sum(logprobs: Collection[float]) -> float:
    """The log of the summed probabilities."""
    peak = max(logprobs)
    return peak + math.log(sum(math.exp(logprob - peak) for logprob in logprobs))


def likeliest(label_logprobs: dict[str, float]) -> str:
    return max(label_logprobs, key=label_logprobs.__getitem__)
