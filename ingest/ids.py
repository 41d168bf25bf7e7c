"""Ids, which are tagged content hashes, and digests of files. Stores hold ids, so their recipe must never change."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def content_id(tag: str, *parts: object) -> str:
    """Return `tag-` and 96 bits of a hash of the parts, which must be JSON values."""
    digest = hashlib.sha256(_ENCODER.encode([tag, *parts]).encode()).hexdigest()
    return f"{tag}-{digest[:24]}"


_PACKAGE = Path(__file__).parents[1]


def file_digest(file: Path) -> str:
    """Work is skipped while it stays the same. Unlike an id, it may change between releases."""
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def code_files(patterns: Iterable[str]) -> list[Path]:
    """Return the files of our own package that match, in a fixed order."""
    return [file for pattern in patterns for file in sorted(_PACKAGE.glob(pattern))]


def fingerprint(content_id: str) -> int:
    """A short hash of an item's texts, as the dbt macro of this name gives it."""
    return int(content_id[-10:], 16)


def prompt_key(prompt_id: str) -> int:
    """The number that decides a prompt's fold."""
    return int(prompt_id[7:22], 16)
