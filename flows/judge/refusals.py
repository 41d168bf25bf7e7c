"""Names a judge that refuses nearly everything, as one behind a content filter may. A few refusals are no fault."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.tasks import TaskFeed
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import JudgehouseError
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.database import keys, scalar
from judgehouse.ingest.store.experts import current_experts
from judgehouse.ingest.store.warehouse import fetch, open_warehouse

NEARLY_ALL = 0.9
FEWEST_ITEMS = 10
"""Refusals of fewer items than this are a few, whatever their share."""

# A tie between identical responses took no call.
_STORED = """
    select benchmark, judge, count(distinct content_id) filter (status = 'refused'), count_if(status = 'refused'),
        count(*)
    from (select distinct benchmark, content_id from items where retired_at is null)
    join (select distinct benchmark, judge, expert_id from assignments where retired_at is null) using (benchmark)
    join readings using (content_id, expert_id)
    where concat_ws(' ', benchmark, judge, expert_id) in (from keys) and status != 'skipped' and call_ids != []
    group by all order by all
"""
_ANY_PUBLISHED = "select 1 from coverage where refused > 0 limit 1"
_PUBLISHED = """
    select benchmark, judge, count(distinct item_id) filter (status = 'refused'), count_if(status = 'refused'), count(*)
    from judgments where benchmark = coalesce(?, benchmark) and status != 'skipped' group by all order by all
"""


class Refusals(NamedTuple):
    benchmark: str
    judge: str
    items: int
    """Those on which it refused a judgment."""
    refused: int
    judgments: int

    @property
    def is_nearly_all(self) -> bool:
        return self.items >= FEWEST_ITEMS and self.refused >= NEARLY_ALL * self.judgments

    def sentence(self, which: str = "its") -> str:
        return (
            f"Judge {self.judge} refused {self.refused:,} of {which} {self.judgments:,} judgments on {self.benchmark}. "
            'See what it said with `judgehouse sql "select judge, status, reply from judgments"`. If a filter is the '
            "cause, lift it and `run --retry-refused`; or leave this judge out of the benchmark's `judges`."
        )


def refusing_judges(
    db: DuckDBPyConnection,
    project: Project,
    benchmarks: Collection[str],
    judges: Collection[str],
    new: Iterable[TaskFeed],
) -> list[str]:
    """Return a sentence for each judge that has refused nearly all of a benchmark, or of the `new` tasks' items."""
    if not scalar(db, "select true from readings where status = 'refused' limit 1"):
        return []
    chosen = [e for e in current_experts(db, project)[0] if e["benchmark"] in benchmarks and e["judge"] in judges]
    with keys(db, [" ".join((own["benchmark"], own["judge"], own["expert_id"])) for own in chosen]):
        stored = [Refusals(*row) for row in db.execute(_STORED).fetchall()]
    said = {own[:2]: own.sentence("this run's") for own in _of_tasks(new) if own.is_nearly_all}
    said |= {own[:2]: own.sentence() for own in stored if own.is_nearly_all}
    return list(said.values())


@contextmanager
def warning_of_refusals(project: Project, benchmark: str | None, reporter: Reporter) -> Iterator[None]:
    """For a gate, which may rest on other judges, or find no verdict. It reads the build that the gate leaves."""
    try:
        yield
    finally:
        # With no build, there is nothing to tell.
        with suppress(JudgehouseError), open_warehouse(project) as db:
            rows = fetch(db, _PUBLISHED, [benchmark]).rows if fetch(db, _ANY_PUBLISHED).rows else []
            for refusals in (Refusals(*row) for row in rows):
                if refusals.is_nearly_all:
                    reporter.warn(refusals.sentence())


def _of_tasks(feeds: Iterable[TaskFeed]) -> list[Refusals]:
    statuses, items = dict[tuple[str, str], Counter[str]](), Counter[tuple[str, str]]()
    for feed in feeds:
        key = feed.need.scope.benchmark, feed.judge
        statuses[key] = statuses.get(key, Counter()) + feed.statuses
        items[key] = max(items[key], feed.done)
    return [Refusals(*key, items[key], own["refused"], own.total()) for key, own in statuses.items()]
