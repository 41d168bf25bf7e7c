"""The experts that score new items, and the evidence in what they say."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from judgehouse.flows.arrays import columns, evidence_from
from judgehouse.flows.build.dbt import EVIDENCE_MACRO
from judgehouse.flows.judge.backends import Backend, Backends
from judgehouse.flows.judge.run_plan import usual_protocols
from judgehouse.flows.judge.scheduler import ItemContext, Workload
from judgehouse.flows.measures import with_text
from judgehouse.heads.evidence import Evidence, ExpertName, Pooling
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.experts import Expert
from judgehouse.ingest.forks import OncePerProcess
from judgehouse.ingest.kinds import Kind
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols import Case
from judgehouse.ingest.store.readings import Judged

_JUDGMENTS = pa.schema(
    dict.fromkeys(("item_key", "benchmark", "judge", "protocol"), pa.int64())
    | dict.fromkeys(("is_identical", "is_pointwise", "x_first"), pa.bool_())
    | {"status": pa.string(), "score": pa.float64(), "probability": pa.float64(), "steps": pa.list_(pa.float64())}
)


@dataclass
class JudgedItem:
    """An item, and the judgments of each expert that was asked about it."""

    case: Case
    category: str | None
    systems: tuple[str | None, ...]
    prompt_key: int
    judgments: dict[ExpertName, list[Judged]] = field(default_factory=dict)


class ExpertSet:
    """The experts that a scorer asks, and their judges' models. A judge without a model is left out."""

    def __init__(
        self,
        project: ProjectDir,
        benchmark: str | None,
        judges: Iterable[str],
        guidelines: str | None,
        backends: Backends,
    ) -> None:
        self.backends = {
            name: backends[name] for name in sorted(project.settings.live_judges(benchmark).keys() & judges)
        }
        self.local = [backend for backend in self.backends.values() if backend.is_local]
        self.guidelines = guidelines
        self.experts: dict[ExpertName, Expert] = {}

    def workloads(self, items: Sequence[JudgedItem]) -> list[Workload[JudgedItem]]:
        """Have every expert judge each item that it has not. A judge's protocols go together, to share a prefix."""
        return [
            _JudgeWorkload(backend, experts, items)
            for judge, backend in self.backends.items()
            if (experts := {name: self.experts[name] for name in sorted(self.experts) if name.judge == judge})
        ]

    def close(self) -> None:
        for backend in self.backends.values():
            backend.close()


class _JudgeWorkload(Workload[JudgedItem]):
    """Asks one judge's experts about each item that they have not judged."""

    def __init__(self, backend: Backend, experts: dict[ExpertName, Expert], items: Sequence[JudgedItem]) -> None:
        lacking = (item for item in items if experts.keys() - item.judgments.keys())
        super().__init__([backend], sum(expert.usual_calls for expert in experts.values()), lacking)
        self._backend, self._experts = backend, experts

    async def judge_item(self, item: JudgedItem, context: ItemContext) -> None:
        unasked = {name: expert for name, expert in self._experts.items() if name not in item.judgments}
        await ask_about(item, self._backend, unasked, context)


async def ask_about(
    item: JudgedItem, backend: Backend, experts: Mapping[ExpertName, Expert], context: ItemContext
) -> None:
    distinct = {expert.expert_id: expert for expert in experts.values()}
    judgments = await context.judge(backend, distinct.values(), item.case)
    for name, expert in experts.items():
        item.judgments[name] = [judgment for judgment in judgments if judgment.expert_id == expert.expert_id]


def usual_experts(project: ProjectDir, benchmark: str | None, judge: str, kind: Kind) -> list[ExpertName]:
    """Return whom a run asks for a judge or panel while there are no labels. Raises InputError if that is nobody."""
    members, live = sorted(project.settings.members([judge])), project.settings.live_judges(benchmark)
    if lacking := [member for member in members if member not in live]:
        raise InputError(
            f"{judge} cannot judge new items, as the settings give {benchmark or 'the project'} no judge {lacking[0]} "
            "with a model."
        )
    if names := [ExpertName(m, protocol) for m in members for protocol in usual_protocols(project, m, kind, False)]:
        return names
    raise InputError(f"None of the protocols of {judge} is for {kind}. Add {kind.cheap_protocol!r} to them.")


def evidence_of(items: Sequence[JudgedItem], experts: tuple[ExpertName, ...], kind: Kind, pooling: Pooling) -> Evidence:
    cases = [item.case for item in items]
    rows = [
        {"item_key": key, "protocol": experts.index(name), **judgment.view._asdict(), **judgment.reading._asdict()}
        | {"is_identical": case.is_identical, "is_pointwise": judgment.view.x_first is None}
        for key, case in enumerate(cases)
        for name, judgments in items[key].judgments.items()
        for judgment in judgments
    ]
    categories = [item.category or "" for item in items]
    lengths = [sum(len(side.text) for side in case.sides) for case in cases]
    unasked = np.array([[name not in item.judgments for name in experts] for item in items])
    evidence = evidence_in(rows, experts, kind, pooling, categories, lengths).without(unasked)
    evidence = replace(evidence, prompt=np.array([item.prompt_key for item in items]))
    return with_text(evidence, lambda: (item.case for item in items), [pooling])


def evidence_in(
    judgments: list[dict[str, Any]],
    experts: tuple[ExpertName, ...],
    kind: Kind,
    pooling: Pooling,
    categories: list[str],
    lengths: list[int],
) -> Evidence:
    """By the macro that a build uses. A judgment's `item_key` is its item's number, and `protocol` its expert's."""
    with _scratch_database().cursor() as db:
        db.register("judgments", pa.Table.from_pylist(judgments, _JUDGMENTS))
        cells = columns(db, "select *, protocol as expert from evidence_of('judgments')")
    items: Mapping[str, np.ndarray] = {
        "item_key": np.arange(len(lengths)),
        "kind": np.array([kind.name]),
        "category": np.array(categories),
        "total_length": np.array(lengths),
        "length_lead": np.zeros(len(lengths)),
        "prompt_key": np.zeros(len(lengths), dtype=int),
    }
    return evidence_from(items, cells, experts, pooling)


@OncePerProcess
def _scratch_database() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1}).execute(EVIDENCE_MACRO.read_text(encoding="utf-8"))
