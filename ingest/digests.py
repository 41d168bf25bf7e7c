"""Hashes of files, by which work is skipped while they stay the same. Unlike ids, they may change between releases."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def file_digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def code_files(patterns: Iterable[str]) -> list[Path]:
    """Return the files of our own package that match, in a fixed order."""
    return [file for pattern in patterns for file in sorted(_PACKAGE.glob(pattern))]
