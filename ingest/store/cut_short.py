"""Runs that ended without a build. The warehouse learns of them only at the next, so readers find them here."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from judgehouse.ingest.writing import to_json

_FILE = "cut_short.jsonl"


def note_cut_short(store: Path, run: dict[str, Any]) -> None:
    """It must hold figures and no message, which could quote a text that is later erased."""
    with (store / _FILE).open("a", encoding="utf-8") as file:
        file.write(f"{to_json(run)}\n")


def cut_short(store: Path) -> list[dict[str, Any]]:
    """Return them all, published since or not."""
    runs = []
    for line in file.read_bytes().splitlines() if (file := store / _FILE).exists() else []:
        # A full disk may have torn a line.
        with suppress(ValueError, TypeError, LookupError):
            if (run := json.loads(line))["started_at"]:
                runs.append(run)
    return runs


def holder(store: Path) -> str | None:
    """Name the command that holds the store, or that was killed while it did."""
    try:
        return (store / "writer.txt").read_text(encoding="utf-8")
    except FileNotFoundError:
        return None
