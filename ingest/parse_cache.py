"""Lets all the readers of a file in one command share one parse of it, within a bound on memory.

A command looks at a file several times: for its layout, to describe it, to check it and to store it. Parsed rows are
kept while there is room. Past that, the file streams to the first reader that gets there, and a later one parses anew.
It is outside `readers`, so that commands which read no file need not import those.
"""

import math
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from itertools import count, islice
from pathlib import Path
from typing import Any, Generic, TypeVar

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.ids import file_digest

T = TypeVar("T")

SizedRows = Generator[tuple[T, int], None, None]
"""A file's rows, each with its rough size in memory."""

MOST_BYTES = 32_000_000
HEAD_ROWS = 20
"""A file's layout is found from so many rows. They are kept whatever their size."""
_MOST_OPEN = 2
"""A parse that has paused holds its file open, and for a JSON document or a sheet, all of its rows."""


class _Cache:
    def __init__(self, room: float) -> None:
        self.room = room
        self.digests: dict[Hashable, str] = {}
        self._parses: dict[Hashable, _Parse[Any]] = {}
        self._open: deque[_Parse[Any]] = deque()

    def parse_of(self, key: Hashable, start: Callable[[], SizedRows[T]]) -> "_Parse[T]":
        if key not in self._parses:
            if len(self._open) == _MOST_OPEN:
                self._open.popleft().finish()
            self._parses[key] = _Parse(self, start)
            self._open.append(self._parses[key])
        return self._parses[key]

    def close(self) -> None:
        for parse in self._open:
            parse.close()
        self._parses.clear()


class _Parse(Generic[T]):
    """One pass over a file: the rows that are kept, and the paused parser of the others."""

    def __init__(self, cache: _Cache, start: Callable[[], SizedRows[T]]) -> None:
        self._cache, self._start = cache, start
        self._kept: list[T] = []
        self._rest: SizedRows[T] | None = start()
        self._is_complete = False

    def rows(self) -> Iterator[T]:
        for position in count():
            if position == len(self._kept) and not self._keep_next():
                break
            yield self._kept[position]
        if not self._is_complete:
            rest, self._rest = self._rest, None
            with closing(rest or self._start()) as parser:
                yield from (row for row, _ in islice(parser, 0 if rest else position, None))

    def finish(self) -> None:
        """Keep as many rows as there is room for, and close the file. A reader that gets to a fault meets it anew."""
        with suppress(InputError):
            while self._keep_next():
                pass
        self.close()

    def close(self) -> None:
        if self._rest:
            self._rest.close()
        self._rest = None

    def _keep_next(self) -> bool:
        if not self._rest or (self._cache.room <= 0 and len(self._kept) >= HEAD_ROWS):
            return False
        # A parser that has raised would seem to have reached the file's end, so it is only put back if it has not.
        parser, self._rest = self._rest, None
        if (sized := next(parser, None)) is None:
            self._is_complete = True
            return False
        self._rest = parser
        self._kept.append(sized[0])
        self._cache.room -= sized[1]
        return True


_current: ContextVar[_Cache | None] = ContextVar("parse_cache", default=None)


@contextmanager
def parsing_once(keep_all: bool = False) -> Iterator[None]:
    """Share parses until the outermost such block ends. `keep_all` is for a command that holds every row anyway."""
    if _current.get():
        yield
        return
    with closing(_Cache(math.inf if keep_all else MOST_BYTES)) as cache:
        token = _current.set(cache)
        try:
            yield
        finally:
            _current.reset(token)


def parsed_rows(key: Hashable | None, start: Callable[[], SizedRows[T]]) -> Iterator[T]:
    """Yield the rows that `start` parses, which no reader may change.

    `key` holds all that they depend on. With None, nothing is shared.
    """
    if key is not None and (cache := _current.get()):
        return cache.parse_of(key, start).rows()
    return (row for row, _ in start())


def file_key(file: Path) -> Hashable:
    """Return a value that changes whenever this file is written or replaced."""
    stat = file.stat()
    return file.resolve(), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def digest_once(file: Path) -> str:
    """Hash a file once in a command, unless it is written meanwhile."""
    cache = _current.get()
    digests = cache.digests if cache else {}
    if (key := file_key(file)) not in digests:
        digests[key] = file_digest(file)
    return digests[key]
