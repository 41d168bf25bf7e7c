"""A server that answers with another model under the same name: a run says so, and no gate passes."""

from collections.abc import Collection
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages.phrases import Stale, and_more
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.database import Store
from judgehouse.ingest.store.experts import current_experts
from judgehouse.ingest.store.served_models import ServedModel, accept, unaccepted_mix

_REMEDY = (
    "give the judge a new `revision` in the settings, so that a run judges everything again; "
    "or keep the verdicts of all its models with `judgehouse run --accept-model`."
)


class _Change(NamedTuple):
    judge: str
    model_id: str
    served: list[ServedModel]

    @property
    def reason(self) -> str:
        *earlier, last = (f"{own.name} (from {own.first_at:%Y-%m-%d}, {own.calls:,} calls)" for own in self.served)
        return f"the server of {self.judge} has answered as {and_more(earlier, 3)} and as {last}"


class _MixedModels(Stale):
    @property
    def sentence(self) -> str:
        return f"The judge's model has changed: {self.reason}."

    def step(self, usual: str) -> str:
        return _REMEDY


def changed_model(project: Project, store: Store, benchmark: str, judge: str) -> Stale | None:
    """Why a gate cannot pass, if so. A panel answers for each of its members, and a judge for all its benchmarks."""
    with store.open() as db:
        changes = _changes(db, project, project.settings.members([judge]), [benchmark])
    return _MixedModels("; ".join(change.reason for change in changes)) if changes else None


def report_or_accept(
    db: DuckDBPyConnection,
    project: Project,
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
    db: DuckDBPyConnection, project: Project, judges: Collection[str], benchmarks: Collection[str]
) -> list[_Change]:
    experts, _ = current_experts(db, project)
    models = {
        row["model_id"]: row["judge"] for row in experts if row["judge"] in judges and row["benchmark"] in benchmarks
    }
    return [_Change(judge, model, served) for model, judge in models.items() if (served := unaccepted_mix(db, model))]
