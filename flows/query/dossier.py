"""What a report holds, as plain data. It is alike for every kind of item, so its writer knows of none."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

Tone = Literal["good", "bad", "plain"]


class Point(NamedTuple):
    label: str
    value: float | None
    low: float | None
    high: float | None
    n: int
    note: str = ""
    tone: Tone = "plain"


class Chart(NamedTuple):
    """Figures with their 95% intervals."""

    title: str
    points: Sequence[Point]
    scale: tuple[float, float] | None = None
    """The ends of the axis. None for shares."""
    mark: tuple[float, str] | None = None
    """A line to read the figures against, and its name."""
    note: str = ""
    is_trend: bool = False
    """Whether the points follow each other in time."""


class Case(NamedTuple):
    title: str
    texts: Sequence[tuple[str, str]]
    """Each with its name: what was asked, and then what was answered."""
    asked: int = 1
    """How many of the texts are what was asked."""


class Section(NamedTuple):
    """One answer, with all that stands behind it."""

    title: str
    verdict: str
    reasons: Sequence[str] = ()
    tone: Tone = "plain"
    warnings: Sequence[str] = ()
    """What must be read with the verdict."""
    details: Sequence[str] = ()
    charts: Sequence[Chart] = ()
    cases_title: str = ""
    cases: Sequence[Case] = ()
    next_step: str | None = None


class Dossier(NamedTuple):
    built_at: datetime
    version: str
    warnings: Sequence[str]
    systems: Sequence[Section]
    judges: Sequence[Section]
