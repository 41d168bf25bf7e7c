"""The errors that users see. Each message names the cause and the fix, and is printed with no traceback."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_INTERRUPTED = re.compile(r"^Query interrupted$|Invalid Input Error: .* (failed|UDF): KeyboardInterrupt:")
"""DuckDB keeps only the words. The second are those of any step in reading a Python object, such as an Arrow table."""


class JudgehouseError(Exception):
    """The work failed, through no fault in what the user typed."""

    exit_code = 1


class InputError(JudgehouseError):
    """A command line, a setting or a file is wrong."""

    exit_code = 2


class DamagedWarehouse(InputError):
    def __init__(self, message: str = "The warehouse is damaged. `judgehouse build` makes it anew.") -> None:
        super().__init__(message)


class EngineError(JudgehouseError):
    """A model cannot be loaded or reached, so no call to it can succeed."""


class StoreBusyError(JudgehouseError):
    """Another command holds the store."""


@contextmanager
def os_errors() -> Iterator[None]:
    """Word a fault of the operating system, such as a full disk. Ctrl-C in any query leaves as KeyboardInterrupt."""
    try:
        with interruptible_queries():
            yield
    except OSError as error:
        raise JudgehouseError(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.") from error


@contextmanager
def interruptible_queries() -> Iterator[None]:
    """DuckDB turns a Ctrl-C during a query into an error of its own. This turns it back."""
    try:
        yield
    except Exception as error:
        if _INTERRUPTED.search(str(error)):
            raise KeyboardInterrupt from None
        raise


def unknown(what: str, name: str, known: Iterable[str], most: int | None = None) -> str:
    """Say that a name is unknown, with the likeliest meaning and the choices."""
    choices = sorted(known)
    guess = "".join(f" Did you mean {match!r}?" for match in get_close_matches(name, choices, n=1))
    listing = f"Known: {', '.join(choices)}." if choices else "There are none yet."
    return f"Unknown {what} {name!r}.{guess} {listing if len(choices) <= (most or len(choices)) else ''}".rstrip()


def one_of(what: str, name: str | None, known: Collection[str]) -> str:
    """Check a name, which may be left out where there is only one."""
    if name is None and len(known) != 1:
        raise InputError(f"Choose one with --{what}: {', '.join(sorted(known)) or 'there are none yet'}.")
    if name is not None and name not in known:
        raise InputError(unknown(what, name, known))
    return name or next(iter(known))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
