"""Converts a head of format 1 as it is read. An exported file is the user's, and a stored head is never edited."""

from contextlib import suppress
from typing import Any

_MOST_INVERTED = 0.1


def converted_head(document: dict[str, Any]) -> dict[str, Any]:
    """Return the head in today's format. One that is malformed is returned as it is, for its reader to refuse."""
    if document["format"] == 1:
        with suppress(LookupError, TypeError, AttributeError):
            return document | {
                "format": 2,
                "final": document["final"] and _converted_fit(document["final"]),
                "folds": [_converted_fit(fit) for fit in document["folds"]],
                # It has no `blend` to stand in for it.
                "flaw": "inverts experts" if _inverts(document) else None,
            }
    return document


def _converted_fit(fit: dict[str, Any]) -> dict[str, Any]:
    """Format 1 chose by the paper's procedure."""
    return fit | {"paper": fit["chosen"]}


def _inverts(document: dict[str, Any]) -> bool:
    total = sum(abs(expert["weight"] or 0) for expert in document["experts"])
    inverted = sum(abs(expert["weight"] or 0) for expert in document["experts"] if expert["inverted"])
    return document["chosen"] == "stack" and inverted > _MOST_INVERTED * total
