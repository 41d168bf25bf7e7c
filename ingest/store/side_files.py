"""Small JSON files beside the store. All can be derived again, so a damaged one counts as a missing one."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from judgehouse.ingest.store.permissions import restrict
from judgehouse.ingest.writing import replacing

T = TypeVar("T")


def read_side_file(path: Path, parse: Callable[[Any], T]) -> T | None:
    """`parse` gets the JSON value, and may take its shape for granted."""
    with suppress(FileNotFoundError, ValueError, TypeError, LookupError, AttributeError):
        return parse(json.loads(path.read_bytes()))
    return None


def write_side_file(path: Path, value: object) -> None:
    with replacing(path) as partial:
        if not path.exists():
            partial.touch()
            restrict(partial)
        partial.write_text(json.dumps(value), encoding="utf-8")
