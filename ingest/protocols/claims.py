"""A response as a graph of claims, in which a false claim discounts those that rest on it."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

MAX_CLAIMS = 8
"""Each claim costs a call. A judge that lists more than it was asked for is checked on the first ones, which can
fail a response but not pass it."""

_LINE = re.compile(r"^\W*?(?:claim )?(\d{1,2})[.):]\**\s+(\S.*)$", re.IGNORECASE | re.MULTILINE)
_PREMISES = re.compile(r"\s*[(\[](?:rests|depends|relies) on([^)\]]*)[)\]]\.?", re.IGNORECASE)


class Claim(NamedTuple):
    text: str
    premises: frozenset[int]
    """The indexes of all earlier claims that it rests on, directly or through others."""


def parse_claims(text: str) -> list[Claim]:
    """Read numbered lines such as `3. So the sum is odd. (rests on 1, 2)`."""
    claims: list[Claim] = []
    indexes: dict[str, int] = {}
    for number, line in _LINE.findall(text)[:MAX_CLAIMS]:
        cited = {indexes[n] for n in re.findall(r"\d+", " ".join(_PREMISES.findall(line))) if n in indexes}
        indexes[number] = len(claims)
        premises = frozenset(cited).union(*(claims[index].premises for index in cited))
        claims.append(Claim(_PREMISES.sub("", line).strip(), premises))
    return claims


def has_unchecked(text: str) -> bool:
    """Whether a listing goes on past the limit, other than by repeating itself."""
    lines = [line.strip() for _, line in _LINE.findall(text)]
    return not set(lines[MAX_CLAIMS:]) <= set(lines[:MAX_CLAIMS])


def soundness(claims: Sequence[Claim], truths: Sequence[float]) -> float:
    """Return the mean chance that a claim holds together with all that it rests on."""
    chances = [
        truth * math.prod(truths[index] for index in claim.premises)
        for claim, truth in zip(claims, truths, strict=True)
    ]
    return sum(chances) / len(chances)
