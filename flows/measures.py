"""Measures of an item's texts that need no model. They are poor judges alone, and help a jury that learns."""

import math
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from judgehouse.heads.evidence import Evidence, Floats, Pooling
from judgehouse.ingest.protocols import Case, Side

MEASURES = (
    "length",
    "words in the material",
    "word pairs in the material",
    "word triples in the material",
    "repeated triples",
    "equals a reference",
    "contains a reference",
    "is within a reference",
    "share of a reference's words",
    "share of its words in a reference",
    "letters like a reference",
    "lacks a reference's number",
)
"""Stored heads weigh these by their place, so none may change or move. A new one goes last."""
OPENING_WORDS, BUCKETS = 12, 128
"""Stored heads depend on these too."""

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_ARTICLES = frozenset(("a", "an", "the"))

Words = tuple[str, ...]


def with_text(evidence: Evidence, cases: Callable[[], Iterable[Case]], readers: Sequence[Pooling]) -> Evidence:
    """Add what any of these juries reads of the items' texts."""
    if any(reader.measures for reader in readers):
        evidence = replace(evidence, measures=measures_of(cases()))
    if any(reader.openings for reader in readers):
        evidence = replace(evidence, openings=openings_of(cases()))
    return evidence


def measures_of(cases: Iterable[Case]) -> Floats:
    """Return a row for each item. A pair's is x's less y's, so a swap negates it. NaN where there is no reference."""
    return _table(cases, _of_response, len(MEASURES))


def openings_of(cases: Iterable[Case]) -> Floats:
    """Return which words each response opens with, as a refusal shows there. Hashed, they leave no text in a head."""
    return _table(cases, _opening, BUCKETS)


def _table(cases: Iterable[Case], measure: Callable[[Case, Side], list[float]], width: int) -> Floats:
    rows = []
    for case in cases:
        first, *other = (np.array(measure(case, side), dtype=float) for side in case.sides)
        rows.append(first - other[0] if other else first)
    return np.array(rows).reshape(-1, width).round(9) + 0.0


def _opening(_: Case, side: Side) -> list[float]:
    used = {zlib.crc32(word.encode()) % BUCKETS for word in _words(side.text[: 40 * OPENING_WORDS])[:OPENING_WORDS]}
    return [bucket in used for bucket in range(BUCKETS)]


def _of_response(case: Case, side: Side) -> list[float]:
    words, material = _words(side.text), _runs_in(" ".join(filter(None, (case.context, side.context, case.prompt))))
    runs = [_runs(words, size) for size in (1, 2, 3)]
    copied = [sum(run in material for run in some) / max(len(some), 1) for some in runs]
    repeated = (len(runs[2]) - len(set(runs[2]))) / max(len(runs[2]), 1)
    return [math.log1p(len(words)), *copied, repeated, *_against_references(words, case.references)]


def _against_references(words: Words, references: Sequence[str]) -> list[float]:
    answer = _without_articles(words)
    each = [_against(answer, wanted) for text in references if (wanted := _without_articles(_words(text)))]
    if not each:
        return [math.nan] * 7
    *likeness, numbers = zip(*each, strict=True)
    return [*map(max, likeness), min(numbers)]


def _against(answer: Words, reference: Words) -> list[float]:
    said, wanted = f" {' '.join(answer)} ", f" {' '.join(reference)} "
    shared, letters = set(answer) & set(reference), [set(_runs(text, 3)) for text in (said, wanted)]
    return [
        said == wanted,
        wanted in said,
        said in wanted,
        len(shared) / len(set(reference)),
        len(shared) / max(len(set(answer)), 1),
        2 * len(letters[0] & letters[1]) / (len(letters[0]) + len(letters[1])),
        any(word.isdigit() and word not in shared for word in reference),
    ]


def _words(text: str) -> Words:
    if not text.isascii():
        text = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return tuple(_WORD.findall(text.casefold()))


def _without_articles(words: Words) -> Words:
    return tuple(word for word in words if word not in _ARTICLES) or words


def _runs(parts: Sequence[str], size: int) -> list[Words]:
    return list(zip(*(parts[start:] for start in range(size)), strict=False))


@lru_cache(maxsize=128)
def _runs_in(material: str) -> frozenset[Words]:
    words = _words(material)
    return frozenset(run for size in (1, 2, 3) for run in _runs(words, size))
