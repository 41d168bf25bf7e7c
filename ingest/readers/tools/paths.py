"""Finds a row's tool by its marks, and each field by the tool's paths."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.cells import decoded, dig, passage_text
from judgehouse.ingest.readers.columns import SPELLINGS, fold, match_columns
from judgehouse.ingest.readers.fields import is_blank
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.parts import gemini_body
from judgehouse.ingest.readers.tools.messages import as_chat, is_message
from judgehouse.ingest.readers.tools.table import TOOLS
from judgehouse.ingest.readers.tools.tool import Tool, Values

_SPELLED = {
    tool: {
        fold(path): path
        for path in " ".join((*tool.marks, *tool.fields.values(), tool.reads)).split()
        if path.isidentifier()
    }
    for tool in TOOLS
}
"""Each tool's columns, as its entry spells them."""
_MEASURE = re.compile(r"(tokens?|count|cost|length)$")


def tool_of(values: Values, options: ReadOptions) -> Tool | None:
    for tool, inner in _candidates(tuple(values), tuple(options.columns.items())):
        is_marked = all(any(dig(values, path) is not None for path in paths) for paths in inner)
        if is_marked and (not tool.fits or tool.fits(values)):
            return tool
    return None


@lru_cache(maxsize=256)
def _candidates(columns: tuple[str, ...], mapping: tuple[tuple[str, str], ...]) -> list[tuple[Tool, list[list[str]]]]:
    """Return the tools that these columns allow, each with its marks that lie inside a column."""
    found = []
    for tool in TOOLS:
        unmet = [paths.split() for paths in tool.marks if not any(_columns(columns, path) for path in paths.split())]
        inner = [[path for path in paths if "." in path and path.split(".")[0] in columns] for paths in unmet]
        if all(inner) and not (tool.unless and _is_plain(columns, dict(mapping), tool.unless)):
            found.append((tool, inner))
    return found


def _is_plain(columns: tuple[str, ...], mapping: Mapping[str, str], field: str) -> bool:
    if {fold(name) for name in (field, *SPELLINGS[field])} & set(map(fold, columns)):
        return True
    try:
        fields = match_columns(columns, mapping, "").keys()
    except InputError:
        return False
    return bool({"response_a", "chosen"} & fields) or {"prompt", "response"} <= fields


@lru_cache(maxsize=4096)
def _columns(columns: tuple[str, ...], path: str) -> list[str]:
    if "*" in path:
        return [column for column in columns if fnmatchcase(column, path) and not _MEASURE.search(column)]
    return [column for column in columns if fold(column) == fold(path)]


def mapped_paths(values: Values, options: ReadOptions) -> Values:
    paths = (path for columns in options.named.values() for path in columns if "." in path and path not in values)
    return {path: value for path in paths if (value := dig(values, path)) is not None}


def respelled(tool: Tool, values: Values, options: ReadOptions) -> Values:
    """Return a row with the columns that the tool's entry names. One that `--map` names stays whole."""
    spelled, mapped = _SPELLED[tool], set(map(fold, options.columns.values()))
    spread = [column for column in tool.spread.split() if fold(column) not in mapped]
    columns: Values = {}
    for written, value in values.items():
        name = spelled.get(fold(written), written)
        inner = decoded(value) if name in spread else None
        if isinstance(inner, dict) and inner and not is_message(inner) and not gemini_body(inner):
            columns |= {f"{name}.{key}": part for key, part in inner.items()}
        else:
            columns[name] = value
    return columns


def find_fields(tool: Tool, values: Values, options: ReadOptions, has_failed: bool) -> dict[str, tuple[str, Any]]:
    """Return each field that `--map` leaves to the tool, with its path and its value."""
    found: dict[str, tuple[str, Any]] = {}
    taken = set(map(fold, options.columns.values()))
    fields = {**tool.fields, **(tool.paths(values, options) if tool.paths else {})}
    # Passages are taken first, so that a `*` finds the one column beside them.
    for field in sorted(fields, key=lambda field: field != "context"):
        if field in options.columns:
            continue
        paths = fields[field].split() if fields[field] not in values else [fields[field]]
        free = {name: value for name, value in values.items() if fold(name) not in taken}
        held = [hit for path in paths if fold(path) not in taken and (hit := _find(free, path))]
        filled = [(path, value) for path, value in held if not is_blank(value) and value != []]
        if chosen := filled or ([] if field == "references" else held):
            path, value = chosen[0]
            found[field] = path, _read(field, value)
            taken.add(fold(path))
        elif field == "response" and has_failed:
            found[field] = next(path for path in reversed(paths) if "*" not in path), ""
        elif field in ("prompt", "response") and (several := _several(free, fields[field])):
            raise InputError(f"any of {', '.join(several)} could be the {field}. Choose with --map {field}=COLUMN.")
    return found


def _find(values: Values, path: str) -> tuple[str, Any] | None:
    columns = _columns(tuple(values), path)
    if len(columns) == 1 and values[columns[0]] is not None:
        return columns[0], values[columns[0]]
    # A column that was spread has a path for its name.
    inner = (dig(value, path[len(name) + 1 :]) for name, value in values.items() if path.startswith(f"{name}."))
    return next(((path, value) for value in inner if value is not None), None)


def _several(values: Values, paths: str) -> list[str]:
    return next((fit for path in paths.split() if "*" in path and len(fit := _columns(tuple(values), path)) > 1), [])


def _read(field: str, value: Any) -> Any:
    if field in ("prompt", "response"):
        return as_chat(value)
    if field == "context" and isinstance(passages := decoded(value), list | dict):
        listed = passages if isinstance(passages, list) else [passages]
        is_data = isinstance(passages, dict) and not (dig(passages, "page_content") or dig(passages, "kwargs"))
        if isinstance(value, str) and (is_data or not all(isinstance(passage, str | dict) for passage in listed)):
            return value
        return [passage_text(passage) for passage in listed]
    if field == "references" and isinstance(value, dict):
        return passage_text(value)
    if field == "references" and isinstance(texts := decoded(value), list):
        return texts if all(isinstance(text, str) for text in texts) else value
    return value
