"""Which of a file's columns holds which field."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.readers.rows import MOST_COLUMNS

_SIDES = {
    "response_{}": "response output answer completion",
    "system_{}": "system model generator",
    "context_{}": "context",
}

SPELLINGS: dict[str, list[str]] = {
    "id": ["item_id", "pair_id"],
    "prompt": ["question", "instruction", "input", "query"],
    **{
        field.format(side): [f"{word}_{suffix}" for word in words.split() for suffix in (side, number)]
        for field, words in _SIDES.items()
        for side, number in (("a", 1), ("b", 2))
    },
    "chosen": ["chosen_response"],
    "rejected": ["rejected_response"],
    "response": ["output", "completion", "prediction", "generation", "answer", "messages"],
    "references": ["reference", "reference_answers", "answers", "gold", "ground_truth", "expected", "answer"],
    "label": ["winner", "preferred", "correct", "is_correct", "human_label"],
    "system": ["model", "generator"],
    "context": [
        *("contexts", "retrieved_context", "retrieved_contexts", "retrieval_context", "passage", "passages"),
        *("retrieved_passage", "retrieved_passages", "retrieved_documents", "retrieved_docs", "retrieved_chunks"),
        *("source_documents", "input"),
    ],
    "error": ["error_message", "exception"],
    "error_a": [],
    "error_b": [],
    "thought": ["reasoning_content"],
    "thought_a": ["reasoning_content_a"],
    "thought_b": ["reasoning_content_b"],
    "tools": [],
    "comment": ["comments"],
    "verdict": ["decision"],
    "rating": ["elo", "arena_score", "arena_elo"],
    **{
        field: []
        for field in (
            *("category", "split", "annotator", "system_prompt", "conversations", "extra", "draw_id", "criterion"),
            *("judge", "protocol", "shown", "letters", "sample", "score", "probability", "status", "reply"),
            *("steps", "pointwise", "prompt_tokens", "completion_tokens", "time"),
        )
    },
}
"""Each field, and the other names that it goes by."""

_SPARE = {"prompt": "input", "response": "answer"}
"""Beside another name for this field, such a column means something else: a context, or a reference."""


@lru_cache(maxsize=2 * MOST_COLUMNS)
def fold(name: str) -> str:
    """Return a column's name without its case, spaces and punctuation, which make no difference."""
    return re.sub(r"[\W_]+", "", name.casefold())


_KNOWN = {fold(name) for field, others in SPELLINGS.items() for name in (field, *others)} - {"time"}
# A header of Ragas, DeepEval or LangSmith may have none of those.
_KNOWN |= {"userinput", "actualoutput", "expectedoutput", "inputs", "outputs"}


def count_known(cells: Iterable[str], mapping: Mapping[str, str]) -> int:
    """Return how many of these cells name a field. It tells a header from a title."""
    return len({fold(cell[:200]) for cell in cells} & _KNOWN.union(map(fold, mapping.values())) - {""})


def repeated_column(names: Iterable[str]) -> str | None:
    """Say which column is there twice, if one is."""
    twice = (name for name, times in Counter(names).items() if times > 1)
    return next((f"the column {name!r} is there twice. Rename one." for name in twice), None)


def match_columns(columns: Iterable[str], mapping: Mapping[str, str], file: str) -> dict[str, str]:
    """Return each field that is present, with its column."""
    free: dict[str, str] = {}
    for column in columns:
        if free.setdefault(fold(column) or column, column) != column:
            raise InputError(f"{file} has the columns {free[fold(column)]!r} and {column!r}. Rename one.")
    for field in mapping.keys() - SPELLINGS.keys():
        raise InputError(f"--map: {unknown('field', field, SPELLINGS)}")
    fields = {field: free[fold(column)] for field, column in mapping.items() if fold(column) in free}
    free = {name: column for name, column in free.items() if column not in fields.values()}
    fields |= {f: free.pop(fold(f)) for f in SPELLINGS if f not in mapping and fold(f) in free}
    for field, others in SPELLINGS.items():
        candidates = [name for name in map(fold, others) if name in free]
        if len(candidates) > 1 and _SPARE.get(field) in candidates:
            candidates.remove(_SPARE[field])
        if field in fields or field in mapping or not candidates:
            continue
        if len(candidates) > 1:
            first, second = free[candidates[0]], free[candidates[1]]
            raise InputError(
                f"{file}: both {first!r} and {second!r} could be the {field}. Choose with --map {field}=COLUMN."
            )
        fields[field] = free.pop(candidates[0])
    return fields
