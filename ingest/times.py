"""When an item happened: which column says so, and what its text means. A time without a zone is in UTC."""

import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from judgehouse.ingest.errors import InputError

TIME = "time"
COLUMNS = (
    *(TIME, "timestamp", "timestampms", "datetime", "date", "starttime", "startedat", "requesttime", "createdat"),
    *("created", "ts"),
)
"""Without case and punctuation. The first that holds a date in any of a file's rows has the times of all."""

PERIODS = ("day", "week")

_EPOCH_SECONDS = range(10**9, 2**32)
_NUMBER = re.compile(r"[+-]?[\d.]+(e\+?\d+)?", re.IGNORECASE)
_NUMERIC_DATE = re.compile(r"(?<![\d:])(\d{1,4})([./-])(\d{1,2})\2(\d{1,4})(?!\d)")
_CLOCK = re.compile(r"\d{1,2}:\d\d[\d:.]*( ?[ap]m)?", re.IGNORECASE)
_BLANKS = ("", "-", "n/a", "na", "nat", "nan", "null", "none")
_AGO = re.compile(r"(\d{1,5}) ?(h|hours?|d|days?|w|weeks?)", re.IGNORECASE)
_UNITS = {"h": "hours", "d": "days", "w": "weeks"}
_WRITE = "Write the year first, as in 2026-04-03 or 2026-04-03 14:30"


class Unreadable(NamedTuple):
    problem: str


class _Readings(NamedTuple):
    """What a text means in a file that puts the day first, and in one that puts the month first."""

    day_first: datetime | None = None
    month_first: datetime | None = None


def times_of(rows: Sequence[Mapping[str, Any]]) -> list[datetime | Unreadable | None]:
    """The rows are the further columns of one file, in which any date that can be read one way only settles the order.

    A pair whose responses have a time each gets the later one.
    """
    cells = list(map(_cells, rows))
    dated = (name for name in COLUMNS if any(_has_date(text) for row in cells for _, text in row.get(name, ())))
    written = [_with_clock(row, column) for row in cells] if (column := next(dated, None)) else [[] for _ in rows]
    readings = {_read(text) for row in written for _, text in row}
    orders = {bool(each.day_first) for each in readings if bool(each.day_first) != bool(each.month_first)}
    times: list[datetime | Unreadable | None] = []
    for row in written:
        each = [_time(name, text, orders) for name, text in row]
        faults = [time for time in each if isinstance(time, Unreadable)]
        times.append(faults[0] if faults else max(each, default=None))
    return times


def own_time(extra: Mapping[str, Any]) -> str | None:
    """Return the field `time` as written, if it is a date. Rows that differ in it are different events."""
    return next((text for _, text in _cells(extra).get(TIME, ()) if any(_read(text))), None) if extra else None


def period_of(time: datetime, period: str) -> str:
    """A week goes by its Monday."""
    return f"{time - timedelta(days=time.weekday() if period == 'week' else 0):%Y-%m-%d}"


def moment_since(written: str, now: datetime) -> datetime:
    """Read what `--since` was given."""
    if ago := _AGO.fullmatch(written.strip()):
        return now - timedelta(**{_UNITS[ago[2][0].lower()]: int(ago[1])})
    if isinstance(time := _time("--since", written.strip(), set()), Unreadable):
        raise InputError(f"{time.problem} Or say how long ago, as in 24h, 7d or 4w.")
    return time


def _has_date(text: str) -> bool:
    """One that cannot be read counts too, so that another column does not stand in for it unnoticed."""
    return any(_read(text)) or bool(_NUMERIC_DATE.match(text))


def _with_clock(row: Mapping[str, list[tuple[str, str]]], column: str) -> list[tuple[str, str]]:
    """A spreadsheet may have the day in one column, and the hour in `time`."""
    clocks = [text for _, text in row.get(TIME, ()) if column == "date" and _CLOCK.fullmatch(text)]
    days = row.get(column, [])
    return [
        (name, f"{text} {clocks[0]}" if len(clocks) == len(days) == 1 and ":" not in text else text)
        for name, text in days
    ]


def _cells(row: Mapping[str, Any]) -> dict[str, list[tuple[str, str]]]:
    cells: dict[str, list[tuple[str, str]]] = {}
    for name, value in row.items():
        if (column := _column(name)) and value is not None and (text := str(value).strip()).casefold() not in _BLANKS:
            cells.setdefault(column, []).append((name, text))
    # A column that `--map` has named is kept under our own spelling.
    if len(cells.get(TIME, ())) > 1 and TIME in row:
        cells[TIME] = [cell for cell in cells[TIME] if cell[0] == TIME]
    return cells


@lru_cache(maxsize=4096)
def _column(name: str) -> str | None:
    folded = re.sub(r"_[ab]$|[\W_]", "", name.casefold())
    return folded if folded in COLUMNS else None


def _time(name: str, text: str, orders: set[bool]) -> datetime | Unreadable:
    """`orders` has True if some date of the file must have its day first, and False if some must have its month."""
    day_first, month_first = _read(text)
    if not (day_first and month_first) or day_first == month_first:
        return (
            day_first
            or month_first
            or Unreadable(f"{name} is {text[:40]!r}, which is no whole and plain date. {_WRITE}.")
        )
    if len(orders) == 1:
        return day_first if True in orders else month_first
    both = " or ".join(f"{time.day} {time:%B}" for time in (day_first, month_first))
    return Unreadable(f"{name} is {text[:40]!r}, which may be {both}. {_WRITE}.")


@lru_cache(maxsize=2**17)
def _read(text: str) -> _Readings:
    if len(text) > 80:
        return _Readings()
    with suppress(ValueError, OverflowError):
        if _NUMBER.fullmatch(text) and text.count(".") < 2 and not re.fullmatch(r"20\d{6}", text):
            seconds = [each for power in (0, 3, 6, 9) if int(each := float(text) / 10**power) in _EPOCH_SECONDS]
            return _Readings(*[_in_utc(datetime.fromtimestamp(each, UTC)) for each in seconds] * 2)
        return _Readings(*[_in_utc(datetime.fromisoformat(text))] * 2)
    if not (date := _NUMERIC_DATE.search(text)) or len(date[1]) > 2:
        return _Readings(*[_parsed(text)] * 2)
    first, mark, second, year = date.groups()
    if mark == "-" and len(first) == len(year) == 2:
        # The year may come first.
        return _Readings()
    around, year = (text[: date.start()], text[date.end() :]), f"20{year}" if len(year) == 2 else year
    day_first, month_first = (
        _parsed(f"{year}-{month}-{day}".join(around)) if len(year) == 4 and int(month) <= 12 else None
        for day, month in ((first, second), (second, first))
    )
    # Wherever dates have dots, the day comes first.
    return _Readings(day_first, day_first if mark == "." else month_first)


def _parsed(text: str) -> datetime | None:
    """Return None unless it has a year, a month and a day, and any zone in it is one that all would read alike."""
    from dateutil.parser import parse

    with warnings.catch_warnings(action="error"), suppress(ValueError, OverflowError, Warning):
        # dateutil takes GMT+2 for two hours behind, as POSIX does.
        plain = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \([\w ]+\)$|日", " ", re.sub("[年月]", "-", text))
        # Web servers log 03/Apr/2026:14:30:00.
        plain = re.sub(r"(?<=[a-z]/\d{4}):", " ", plain)
        one, other = (parse(plain, default=datetime(year, year % 3 + 1, year % 3 + 1)) for year in (2000, 2004))
        return _in_utc(one) if one == other and one.year >= 1970 else None
    return None


def _in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
