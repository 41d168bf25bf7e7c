"""Stored experts, under which live judgments are filed, and which of them stand for a judge on a benchmark."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.engines.base import Model
from judgehouse.ingest.experts import Expert, expert_of
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.database import append_new, now, revise, scalar, select
from judgehouse.ingest.store.identities import still_names


def make_experts(
    project: ProjectDir, benchmark: str, judge: str, model: Model, protocols: Sequence[str]
) -> list[Expert]:
    guidelines, known = project.guidelines(benchmark), project.protocols_of(benchmark, judge)
    return [expert_of(name, known[name], model, guidelines) for name in protocols]


class Assignment(NamedTuple):
    """The experts that stand for a judge on a benchmark."""

    benchmark: str
    judge: str
    experts: Sequence[Expert]
    is_trial: bool = False
    """Its experts are then only defined, so that their judgments can be read again. They do not count."""


def assign(db: DuckDBPyConnection, project: ProjectDir, assignments: Iterable[Assignment]) -> None:
    """Record that these now hold."""
    experts = {
        (benchmark, judge, expert.name, is_trial): expert
        for benchmark, judge, assigned, is_trial in assignments
        for expert in assigned
    }
    definitions = [
        {
            "expert_id": expert_id,
            "model_id": expert.model.model_id,
            "protocol_version": expert.version,
            "definition": json.dumps(expert.definition),
            "guidelines": expert.guidelines,
        }
        for expert_id, expert in {expert.expert_id: expert for expert in experts.values()}.items()
    ]
    append_new(db, "experts", "expert_id", definitions)
    rows = [
        {"benchmark": benchmark, "judge": judge, "protocol": protocol, "expert_id": expert.expert_id}
        | {"settings_id": project.settings.judges[judge].settings_id}
        for (benchmark, judge, protocol, is_trial), expert in experts.items()
        if not is_trial
    ]
    revise(db, "assignments", ["benchmark", "judge", "protocol"], rows)


def set_aside(db: DuckDBPyConnection, benchmark: str, judge: str, protocols: Sequence[str]) -> int:
    """Have these protocols count no more on a benchmark, and return how many did. Their judgments stay."""
    own = "benchmark = ? and judge = ? and list_contains(?::varchar[], protocol) and retired_at is null"
    return int(scalar(db, f"update assignments set retired_at = ? where {own}", now(), benchmark, judge, protocols))


def current_experts(db: DuckDBPyConnection, project: ProjectDir) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Of the experts that the settings still ask for, return those that count and those now outdated."""
    current: list[dict[str, Any]] = []
    outdated: list[dict[str, Any]] = []
    # The stored form spares a look at the model, whose files may not be on this machine.
    protocols_of = cache(lambda benchmark, form: project.protocols_for(form, project.criteria(benchmark)))
    # A judge's model is the one it last ran with: an expert left behind on an earlier one is outdated.
    for row in select(
        db,
        """
        select benchmark, judge, protocol, expert_id, settings_id, protocol_version, guidelines, model_id, is_pinned,
            coalesce(definition ->> 'form', 'chat') as form,
            (select any_value(identity) from models where models.model_id = experts.model_id) as identity,
            model_id = arg_max(model_id, added_at) over (partition by benchmark, judge) as is_latest_model
        from assignments join experts using (expert_id)
        where retired_at is null order by all
        """,
    ):
        judge = project.settings.live_judges(row["benchmark"]).get(row["judge"])
        protocol = protocols_of(row["benchmark"], form := row.pop("form")).get(row["protocol"])
        if judge and protocol and (form != "chat" or judge.takes(row["protocol"])):
            stored = row["settings_id"], row["protocol_version"], row["guidelines"]
            wanted = judge.settings_id, protocol.version, project.guidelines(row["benchmark"])
            counts = stored == wanted and row["is_latest_model"]
            # A model that has made no call has no identity in the store.
            if counts and row["identity"]:
                counts = still_names(judge, project.root, row["identity"])
            (current if counts else outdated).append(row)
    return current, outdated
