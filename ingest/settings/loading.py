"""Reads judgehouse.toml, and words its faults for the person who typed it."""

import json
import tomllib
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.settings.criteria import ComputedCriterion, Criterion
from judgehouse.ingest.settings.schema import Settings

_HEAD_KEYS = {"head_id", "format", "kind", "benchmark", "judge", "experts", "seen"}


def read_text(path: Path, setting: str) -> str:
    """Read a text file that the project depends on; `setting` says in an error what it is."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path} ({setting}): {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} ({setting}) is not UTF-8. Save it again as UTF-8.") from None


def read_head_file(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(read_text(path, "a head file"))
    except ValueError:
        document = None
    if not isinstance(document, dict) or not document.keys() >= _HEAD_KEYS:
        raise InputError(
            f"{path} is not a head file. Write one with `judgehouse export --benchmark NAME --judge NAME`."
        )
    return document


def criteria_in_head(path: Path) -> dict[str, Criterion]:
    try:
        return {
            name: Criterion(**entry["definition"]) for name, entry in read_head_file(path).get("criteria", {}).items()
        }
    except (ValidationError, LookupError, TypeError, AttributeError):
        raise InputError(f"The criteria in the head file {path} cannot be read. Export it again.") from None


def load_settings(path: Path) -> Settings:
    return parse_settings(read_text(path, "the settings"), str(path))


def parse_settings(text: str, source: str) -> Settings:
    """Return the settings in a text. `source` says in an error where the text came from."""
    try:
        return Settings.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not valid TOML: {error}.") from None
    except ValidationError as error:
        raise InputError("\n".join(f"{source}: {_describe(fault)}" for fault in error.errors())) from None


def _describe(fault: ErrorDetails) -> str:
    # The value itself is left out: a key pasted into the wrong setting must not reach a log.
    if not fault["loc"]:
        return f"{fault['msg'].removeprefix('Value error, ')}."
    *table, key = map(str, fault["loc"])
    if fault["type"] == "extra_forbidden":
        place = f"[{'.'.join(table)}]: " if table else ""
        return place + unknown("setting", key, _keys(table))
    return f"{'.'.join([*table, key])}: {fault['msg'].removeprefix('Value error, ')}."


def _keys(table: list[str]) -> list[str]:
    section: type[BaseModel] = Settings
    for step in table:
        if field := section.model_fields.get(step):
            candidates = (field.annotation, *get_args(field.annotation))
            section = next((c for c in candidates if hasattr(c, "model_fields")), section)
    fields = ComputedCriterion.model_fields if table[2:3] == ["criteria"] else section.model_fields
    return [field.alias or name for name, field in fields.items()]
