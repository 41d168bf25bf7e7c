"""Checks of arguments. A message names the flag, which is also the keyword."""

import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real
from os import PathLike
from typing import TYPE_CHECKING, Any

from judgehouse.flows.question import ALL, Mark
from judgehouse.ingest.errors import InputError, unknown

if TYPE_CHECKING:
    from judgehouse.ingest.readers import ReadOptions
    from judgehouse.ingest.settings.criteria import Direction

File = str | PathLike[str]
Data = Any
"""A path, several paths, a pandas or Polars frame, or a list of dicts."""
Names = str | Iterable[str] | None
Spellings = Mapping[Any, Any] | None
"""What a flag that takes NAME=VALUE would say, as in `map={"prompt": "Question"}`."""


def names(given: Names) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else () if given is None else tuple(given)


def check_benchmark(name: str) -> None:
    if not isinstance(name, str) or not name.strip():
        raise InputError("--benchmark needs a name.")


def check_key_variable(name: str | None) -> None:
    """Check that `--api-key-env` names a variable that is set.

    The name is kept in the settings. One that is not set may be the key itself, so it is not repeated.
    """
    if name is not None and not os.environ.get(name, "").strip():
        raise InputError(
            "--api-key-env names no environment variable that is set. Give the variable's name and not the key, "
            "as in --api-key-env JUDGE_API_KEY."
        )


def check_fraction(flag: str, value: object, largest: float, least: float = 0) -> None:
    if value is not None and not (isinstance(value, Real) and least <= float(value) <= largest):
        raise InputError(f"--{flag}: write a fraction from {least:g} to {largest:g}: 2 points are 0.02.")


def check_count(flag: str, value: object, least: int = 1) -> None:
    if value is not None and not (isinstance(value, Integral) and int(value) >= least):
        raise InputError(f"--{flag}: write a whole number, {least} or more.")


def check_seconds(flag: str, value: object) -> None:
    if value is not None and not (isinstance(value, Real) and float(value) > 0):
        raise InputError(f"--{flag}: write a number of seconds, above 0.")


def check_choice(flag: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(unknown(f"--{flag}", str(value), choices))


def check_keywords(
    given: Iterable[str], function: Callable[..., object], passed_to: Callable[..., object], fixed: Collection[str]
) -> None:
    """Raise TypeError for an unknown keyword.

    `function` passes these keywords on to another, and fills in the `fixed` ones itself.
    """
    parameters = [
        parameter for each in (function, passed_to) for parameter in inspect.signature(each).parameters.values()
    ]
    known = {parameter.name for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD} - {"self", *fixed}
    for name in given:
        if name not in known:
            raise TypeError(f"{function.__name__}(): {unknown('keyword', name, known)}")


def read_options(map: Spellings = None, label: Spellings = None, **given: Any) -> "ReadOptions":
    from judgehouse.ingest.readers import ReadOptions

    if not all(isinstance(pairs, Mapping | None) for pairs in (map, label)):
        raise InputError('Give map and label as dicts, as in map={"prompt": "Question"} or label={0: "a"}.')
    columns: dict[str, str | list[str]] = {
        str(key): [str(column) for column in value] if isinstance(value, list | tuple) else str(value)
        for key, value in (map or {}).items()
    }
    labels = {str(key): str(value) for key, value in (label or {}).items()}
    return ReadOptions(columns, labels=labels, **{name: value for name, value in given.items() if value is not None})


def directions(lower_is_better: Names, higher_is_better: Names) -> dict[str, "Direction"]:
    lower, higher = names(lower_is_better), names(higher_is_better)
    if both := set(lower) & set(higher):
        raise InputError(f"--lower-is-better and --higher-is-better both name {min(both)}. Leave out one of them.")
    return {name: "lower" if name in lower else "higher" for name in (*lower, *higher)}


def marks(require: Any) -> dict[str, Mark]:
    try:
        given = (require or {}).items()
        return {str(name): ALL if str(mark).strip().lower() == ALL else float(mark) for name, mark in given}
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            '--require: give each criterion a number or all, as in --require faithful=0.8 or require={"short": "all"}.'
        ) from None
