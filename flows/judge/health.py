"""Two faults of a judge that show only across many calls.

A server answers with another model under the same name: a run says so, and no gate passes. Or a judge refuses nearly
everything, as one behind a content filter may: it is named. A few refusals are no fault.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.tasks import TaskWorkload
from judgehouse.flows.messages.phrases import Stale, and_more
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import JudgehouseError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.database import keys, scalar
from judgehouse.ingest.store.experts import current_experts
from judgehouse.ingest.store.identities import ServedModel, accept, unaccepted_mix
from judgehouse.ingest.store.readings import IS_JUDGED
from judgehouse.ingest.store.warehouse import fetch, open_warehouse
from judgehouse.ingest.store.writer import Store

_REMEDY = (
    "give the judge a new `revision` in the settings, so that a run judges everything again; "
    "or keep the verdicts of all its models with `judgehouse run --accept-model`."
)


NEARLY_ALL = 0.9
FEWEST_ITEMS = 10
"""Refusals of fewer items than this are a few, whatever their share."""

_STORED = f"""
    select benchmark, judge, count(distinct content_id) filter (status = 'refused'), count_if(status = 'refused'),
        count(*)
    from (select distinct benchmark, content_id from items where retired_at is null)
    join (select distinct benchmark, judge, expert_id from assignments where retired_at is null) using (benchmark)
    join readings using (content_id, expert_id)
    where concat_ws(' ', benchmark, judge, expert_id) in (from keys) and {IS_JUDGED}
    group by all order by all
"""
_ANY_PUBLISHED = "select 1 from coverage where refused > 0 limit 1"
_PUBLISHED = """
    select benchmark, judge, count(distinct item_id) filter (status = 'refused'), count_if(status = 'refused'), count(*)
    from judgments where benchmark = coalesce(?, benchmark) and status != 'skipped' group by all order by all
"""


class _Change(NamedTuple):
    """The models that have answered for one judge."""

    judge: str
    model_id: str
    served: list[ServedModel]

    @property
    def reason(self) -> str:
        *earlier, last = (
            f"{model.name} (from {model.first_at:%Y-%m-%d}, {model.calls:,} calls)" for model in self.served
        )
        return f"the server of {self.judge} has answered as {and_more(earlier, 3)} and as {last}"


class _MixedModels(Stale):
    @property
    def sentence(self) -> str:
        return f"The judge's model has changed: {self.reason}."

    def step(self, usual: str) -> str:
        return _REMEDY


def changed_model(project: ProjectDir, store: Store, benchmark: str, judge: str) -> Stale | None:
    """Why a gate cannot pass, if so. A panel answers for each of its members, and a judge for all its benchmarks."""
    with store.open() as db:
        changes = _changes(db, project, project.settings.members([judge]), [benchmark])
    return _MixedModels("; ".join(change.reason for change in changes)) if changes else None


def report_or_accept(
    db: DuckDBPyConnection,
    project: ProjectDir,
    judges: Collection[str],
    benchmarks: Collection[str],
    accepts: bool,
    reporter: Reporter,
) -> None:
    for change in _changes(db, project, judges, benchmarks):
        if accepts:
            accept(db, change.model_id, change.served)
            reporter.say(f"Accepted as one judge: {change.reason}.")
        else:
            reporter.warn(f"{_MixedModels(change.reason).sentence} For a gate to pass, {_REMEDY}")


def _changes(
    db: DuckDBPyConnection, project: ProjectDir, judges: Collection[str], benchmarks: Collection[str]
) -> list[_Change]:
    experts, _ = current_experts(db, project)
    models = {
        row["model_id"]: row["judge"] for row in experts if row["judge"] in judges and row["benchmark"] in benchmarks
    }
    return [_Change(judge, model, served) for model, judge in models.items() if (served := unaccepted_mix(db, model))]


class Refusals(NamedTuple):
    """How much of a benchmark a judge has refused."""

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
    project: ProjectDir,
    benchmarks: Collection[str],
    judges: Collection[str],
    new: Iterable[TaskWorkload],
) -> list[str]:
    """Return a sentence for each judge that has refused nearly all of a benchmark, or of the `new` tasks' items."""
    if not scalar(db, "select true from readings where status = 'refused' limit 1"):
        return []
    chosen = [e for e in current_experts(db, project)[0] if e["benchmark"] in benchmarks and e["judge"] in judges]
    with keys(db, [" ".join((row["benchmark"], row["judge"], row["expert_id"])) for row in chosen]):
        stored = [Refusals(*row) for row in db.execute(_STORED).fetchall()]
    sentences = {tally[:2]: tally.sentence("this run's") for tally in _of_tasks(new) if tally.is_nearly_all}
    sentences |= {tally[:2]: tally.sentence() for tally in stored if tally.is_nearly_all}
    return list(sentences.values())


@contextmanager
def warning_of_refusals(project: ProjectDir, benchmark: str | None, reporter: Reporter) -> Iterator[None]:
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


def _of_tasks(workloads: Iterable[TaskWorkload]) -> list[Refusals]:
    statuses, items = dict[tuple[str, str], Counter[str]](), Counter[tuple[str, str]]()
    for workload in workloads:
        key = workload.benchmark, workload.judge
        statuses[key] = statuses.get(key, Counter()) + workload.statuses
        items[key] = max(items[key], workload.done)
    return [Refusals(*key, items[key], counts["refused"], counts.total()) for key, counts in statuses.items()]
