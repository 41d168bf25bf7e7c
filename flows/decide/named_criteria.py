"""The criteria that `--criterion` names, as the settings of a kept project hold them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from judgehouse.flows.decide.scratch_project import as_seen_from, function_as_seen_from
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.settings.criteria import COMPUTED_KINDS, Direction, check_names, flags_for, long_form
from judgehouse.ingest.user_code.functions import held, name_of

Named = Sequence[Any] | Mapping[str, Any]
"""Texts as `--criterion` takes them, or a table as in the settings."""

_BOUND = re.compile(r"(?:([^:=<>]+):)?([^=<>]+?)\s*([<>])=\s*([^=<>]+)")
_KINDS = [kind for kind in COMPUTED_KINDS if kind != "column"]


@contextmanager
def with_callables(named: Named) -> Iterator[Named]:
    """Give each callable a reference, which holds to the end of the block. In a list, it goes by its own name."""
    with ExitStack() as stack:

        def spelled(entry: Any) -> Any:
            entry = {"function": entry} if callable(entry) else entry
            if isinstance(entry, Mapping) and callable(entry.get("function")):
                return {**entry, "function": stack.enter_context(held(entry["function"]))}
            return entry

        if isinstance(named, Mapping):
            yield {name: spelled(entry) for name, entry in named.items()}
        else:
            yield [f"{name_of(e)}:function={spelled(e)['function']}" if callable(e) else e for e in named]


def as_settings(
    named: Named, kept: list[str] | dict[str, Any], directions: Mapping[str, Direction], folder: Path
) -> dict[str, Any]:
    """A criterion that the project has keeps what is not said anew, such as a scale."""
    kept = dict.fromkeys(kept, True) if isinstance(kept, list) else kept
    if isinstance(named, Mapping):
        criteria = {name: _as_seen_from(folder, name, entry) for name, entry in named.items()}
    else:
        criteria = {}
        for name, given in map(_parsed, named):
            if name in criteria:
                raise InputError(f"--criterion names {name} twice. Give one another name, as in OTHER:{name}=VALUE.")
            is_asked = not isinstance(given, dict)
            entry = _asking(name, kept.get(name, True), given, name in directions) if is_asked else given
            criteria[name] = entry if is_asked else _as_seen_from(folder, name, entry)
    criteria = criteria or kept
    check_names(directions, criteria)
    for name, better in directions.items():
        criteria[name] = dict(long_form(name, criteria[name])) | {"better": better}
    return criteria


def _parsed(text: str) -> tuple[str, Any]:
    """Return the name, and a computed criterion's table or else the question, which may be empty."""
    if bound := _BOUND.fullmatch(text.strip()):
        name, column, sign, limit = bound.groups()
        side = "at_most" if sign == "<" else "at_least"
        return (name or column).strip(), {"column": column.strip(), side: _number(text, limit, float)}
    start, _, value = text.partition("=")
    name, colon, kind = (part.strip() for part in start.partition(":"))
    if colon and kind not in _KINDS:
        raise InputError(
            f"--criterion {text}: after the name, write one of {', '.join(_KINDS)}, as in {name}:matches=…"
        )
    if not colon and not (value and name in _KINDS and name in long_form(name, value)):
        return name, value.strip()
    kind = kind or name
    return name, {kind: _number(text, value, int) if kind == "max_words" else value or True}


def _number(text: str, written: str, kind: type[int] | type[float]) -> float:
    try:
        return kind(written)
    except ValueError:
        raise InputError(f"--criterion {text}: write a plain number, as in max_words=200 or 'cost<=0.01'.") from None


def _as_seen_from(folder: Path, name: str, entry: Any) -> Any:
    """A flag's files count from the working directory, and a setting's from its project."""
    if not isinstance(entry, str | Mapping):
        return entry
    table = dict(long_form(name, entry if isinstance(entry, str) else dict(entry)))
    if isinstance(schema := table.get("valid_json"), str):
        return table | {"valid_json": as_seen_from(folder, Path(schema))}
    if isinstance(function := table.get("function"), str):
        return table | {"function": function_as_seen_from(folder, function)}
    return entry


def _asking(name: str, entry: Any, question: str, has_flag: bool) -> Any:
    """A direction belongs to its question: "Is it rude?" may have become "Is it polite?"."""
    if not question or not isinstance(entry, dict) or not entry.keys().isdisjoint(COMPUTED_KINDS):
        return question or entry
    if question == entry.get("question"):
        return entry
    if entry.get("better") == "lower" and not has_flag:
        raise InputError(f"Lower was better on {name}, and its question has changed. Say again: {flags_for(name)}.")
    return {key: value for key, value in entry.items() if key != "better"} | {"question": question}
