"""The part of a benchmark that a question is about: since some time, in each day's sample, and up to some look.

What is judged and what a gate counts must be the same, so each is a condition in SQL that holds on the store's items
and on the warehouse's rows alike. It reads `split_id`, `prompt_id` and `time`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.backlog import Scope, in_sample, lot_of
from judgehouse.ingest.store.database import scalar
from judgehouse.ingest.store.frame import SPLIT
from judgehouse.ingest.store.retired import IS_LABELLED
from judgehouse.ingest.store.times import require_times
from judgehouse.ingest.store.warehouse import quoted


@dataclass(frozen=True)
class Look:
    """One look of `--until-decided`, which is at the first so many prompts in a random order."""

    prompts: int
    total: int | None = None
    """How many there are. It is not known until the responses have been read."""
    asked: int | None = None
    """Which of the systems was asked only those prompts, if one was. They are then the ones that it has answered."""
    with_labels: bool = False
    """Whether a gate reads the other prompts' labelled rows too."""
    is_capped: bool = False
    """Whether the cap on cost made it the last, before the gate was met."""

    @property
    def is_last(self) -> bool:
        return self.total is not None and self.prompts >= self.total


class Part(NamedTuple):
    systems: Sequence[str] = ()
    """Empty for all."""
    since: datetime | None = None
    look: Look | None = None


class Layout(NamedTuple):
    """How a table of items says which are current, and by which systems."""

    is_current: str
    systems: str


RAW = Layout(
    "retired_at is null and old_sides is null",
    "if(response_b is null, [coalesce(system_a, 'default')], [coalesce(system_a, 'a'), coalesce(system_b, 'b')])",
)
PUBLISHED = Layout("not is_old", "if(response_b is null, [coalesce(system, 'default')], [name_a, name_b])")

_DAY = "coalesce(date_trunc('day', time), '-infinity')"


class Selection:
    """The conditions for one part of a benchmark, in one database."""

    def __init__(self, db: DuckDBPyConnection, layout: Layout, settings: Settings, benchmark: str, part: Part) -> None:
        self._db, self._layout, self._part, entry = db, layout, part, settings.benchmark(benchmark)
        self._scope, self._per_day = Scope(benchmark, entry.sample, settings.splits.seed), entry.sample_per_day
        self._current = f"benchmark = {quoted(benchmark)} and {layout.is_current}"
        self.is_sampled = in_sample(db, self._scope, layout.is_current)
        """By the benchmark's `sample`."""
        self.is_recent = f"time >= '{part.since}'" if part.since else "true"
        named = ", ".join(map(quoted, part.systems))
        self.is_theirs = self._current + (f" and list_has_all([{named}], {layout.systems})" if named else "")
        """Of an item."""

    def in_daily_sample(self, period: str | None = "day") -> str:
        """A day's sample is its items with the lowest lots, so a late item changes no other's lot, nor another day.

        A figure for a longer period takes the same share of each of its days, which is that of the busiest.
        None is the whole time.
        """
        if not self._per_day:
            return "true"
        lot = f"md5(concat({self._scope.seed}, ':day:', {SPLIT}, time))"
        within = f"partition by date_trunc('{period}', day)" if period else ""
        recent = f"day >= date_trunc('day', '{self._part.since}'::timestamp)" if self._part.since else "true"
        cuts = self._db.execute(f"""
            with lots as (
                select *, count(*) over (partition by day) as size,
                    row_number() over (partition by day order by lot) as turn
                from (select distinct {_DAY} as day, {lot} as lot from items where {self._current}) where {recent}
            )
            select day::varchar, lot from lots
            -- A day's share is rounded up or down by chance, so that small days weigh what they should on average.
            qualify turn = 1 + floor(
                {self._per_day} * size / max(size) over ({within}) + md5_number_lower(day::varchar) % 1000 / 1000
            )
        """).fetchall()
        if not cuts:
            return "true"
        listed = ", ".join(f"('{begun}', '{first_out}')" for begun, first_out in cuts)
        own = f"select first_out from (values {listed}) as cuts(begun, first_out) where begun = {_DAY}::varchar"
        return f"{lot} < coalesce(({own}), 'g')"

    @property
    def is_wanted(self) -> str:
        """Of an item: a run on this part would judge it, were there no looks."""
        return f"{self.is_theirs} and {self.is_recent} and {self.is_sampled} and {self.in_daily_sample()}"

    @property
    def is_looked_at(self) -> str:
        look, lot = self._part.look, lot_of(self._scope)
        if not look or look.is_last:
            return "true"
        if look.asked is not None:
            has_answered = f"list_contains({self._layout.systems}, {quoted(self._part.systems[look.asked])})"
            return f"{SPLIT} in (select {SPLIT} from items where {self._current} and {has_answered})"
        lots = f"select distinct {lot} from items where {self.is_wanted} order by 1 offset {look.prompts} limit 1"
        return f"{lot} < '{first_out}'" if (first_out := scalar(self._db, lots)) else "true"

    def count_prompts(self) -> int:
        return int(scalar(self._db, f"select count(distinct {SPLIT}) from items where {self.is_wanted}"))


def items_to_judge(
    db: DuckDBPyConnection, settings: Settings, benchmark: str, parts: Sequence[Part]
) -> list[str] | None:
    """Return None for all. Labelled items are always among them, as they measure the judge."""
    if settings.benchmark(benchmark).sample_per_day:
        require_times(db, benchmark, "sample_per_day")
    elif not parts:
        return None
    if any(part.since for part in parts):
        require_times(db, benchmark, "--since")
    selections = [Selection(db, RAW, settings, benchmark, part) for part in parts or [Part()]]
    is_wanted = " or ".join(f"({each.is_wanted} and {each.is_looked_at})" for each in selections)
    query = f"select list(distinct item_id) from items where benchmark = ? and ({is_wanted} or {IS_LABELLED})"
    return scalar(db, query, benchmark) or []
