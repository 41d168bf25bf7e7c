"""Reads a condition out of dbt's first pass, as the arrays that heads take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from judgehouse.flows.arrays import Columns, evidence_from, placed, positions, spread
from judgehouse.flows.build.named_heads import pooling_of
from judgehouse.flows.build.scratch import ScratchDatabase
from judgehouse.flows.measures import with_text
from judgehouse.heads.crossfit import Training
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Evidence, ExpertName, Floats, Integers, Mask, Pooling
from judgehouse.heads.spot_checks import groups_of
from judgehouse.heads.targets import Target
from judgehouse.ingest.protocols import Case
from judgehouse.ingest.protocols.criteria import split_name
from judgehouse.ingest.protocols.scoring import Reward
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.backlog import case_of
from judgehouse.ingest.store.database import Row, select

_ITEMS = """
    select part, inputs.* exclude (benchmark, judge, content_id, item_id)
    from int_head_inputs as inputs join parts using (benchmark, judge) order by part, content_id, item_id
"""
_TEXTS = "select rowid as item_key, * from items where rowid in (select unnest(?::bigint[]))"
_TEXTS_AT_ONCE = 20_000
_LABELS = """
    select part, item_key, target, label
    from int_development_labels join int_condition_items using (item_key) join parts using (benchmark, judge)
"""
_EXPERTS = """
    select part, experts.member, experts.protocol, live.expert_id, live.protocol_version, live.model_id,
        costs.cost, costs.tokens, costs.calls,
        row_number() over (partition by part order by experts.member, experts.protocol) - 1 as expert
    from int_conditions as experts
    join parts using (benchmark, judge)
    left join settings.current_experts as live
        on (experts.benchmark, experts.member, experts.protocol) = (live.benchmark, live.judge, live.protocol)
    left join int_expert_costs as costs
        on (experts.benchmark, experts.member, experts.protocol) = (costs.benchmark, costs.judge, costs.protocol)
    order by part, expert
"""
_CELLS = f"""
    select part, expert, evidence.* exclude (benchmark, judge, protocol, strength, score_xy, score_yx)
    from ({_EXPERTS}) as experts
    join parts using (part)
    join int_evidence as evidence
        on (evidence.benchmark, evidence.judge, evidence.protocol) = (parts.benchmark, member, experts.protocol)
    semi join int_condition_items as asked on (asked.item_key, asked.judge) = (evidence.item_key, parts.judge)
"""
_SPARED = """
    select part, criterion, system_a, system_b, min(('0x' || right(content_id, 10))::bigint) as lot
    from (
        select benchmark, judge, item_key, nullif(split_part(protocol, ':', 2), '') as criterion
        from int_evidence group by all having bool_and(is_skipped)
    )
    join parts using (benchmark, judge) join int_all_items using (item_key) where not is_old group by all
"""


@dataclass(frozen=True)
class Condition:
    """Rows are in the order of the texts' hashes, so neither a swap nor a file's order can move a fit."""

    benchmark: str
    judge: str
    keys: Integers
    fingerprints: Integers
    """Short hashes of the items' texts, by which a head knows those that it was fitted on."""
    systems: NDArray[Any]
    """Who wrote each item's responses, in two columns. None where that is not known."""
    evidence: Evidence
    is_unasked: Mask
    """Where an expert has no judgment of any status."""
    labels: dict[Target, Floats]
    """Development labels alone, as 1, 0 or -1, or as shares of a scale. NaN on test items, as on unlabelled ones."""
    is_development: Mask
    is_selection: Mask
    is_picked: Mask
    """Labelled because the judge was unsure of it."""
    is_old: Mask
    """No longer in its file, or replaced. It measures the judge, and says nothing of a system."""
    experts: list[dict[str, Any]]
    """Each expert's versions and mean costs."""
    tallies: dict[str, Floats]
    """What rankings need beyond the evidence, with a column for each expert."""
    unheard: list[str]
    """A panel's members that have judged nothing here."""
    spared: list[Row]
    """For each target and system: the first lot of the items that a jury has spared this judge."""

    @property
    def key(self) -> dict[str, str]:
        """The columns that name it in every table."""
        return {"benchmark": self.benchmark, "judge": self.judge}

    @property
    def targets(self) -> list[Target]:
        return list(self.labels)

    @property
    def is_labelled(self) -> Mask:
        """On any target."""
        return np.asarray(~np.isnan(list(self.labels.values())).all(axis=0))

    @cached_property
    def groups(self) -> NDArray[Any]:
        return groups_of(self.systems)

    @property
    def reward_models(self) -> list[str]:
        """Its members that give single responses a score with no natural zero."""
        return [] if self.targets[0].is_pairwise else sorted({e["member"] for e in self.experts if _is_reward(e)})

    def is_typical(self, target: Target) -> Mask:
        """Whether a row may count in its system's rate. A jury passes on the hard items, which are no fair sample."""
        rows = ~self.is_old
        for first in (row for row in self.spared if row["criterion"] == target.criterion):
            (group,) = groups_of([(first["system_a"], first["system_b"])])
            rows &= (self.groups != group) | (self.fingerprints < first["lot"])
        return np.asarray(rows)

    def training(self, target: Target, rows: Mask) -> Training:
        systems = np.array([system or "" for system in self.systems[rows, 0]], dtype=object)
        labels, is_selection, is_typical = self.labels[target][rows], self.is_selection[rows], ~self.is_picked[rows]
        return Training(self.evidence.take(rows), labels, is_selection, is_typical, systems, self.costs)

    def with_absent_members(self, pool: Mask) -> Evidence:
        """Return the evidence with an expert of this pool for each unheard member, who is absent from every item."""
        protocols = [expert.protocol for expert in self.evidence.names(pool)][:1]
        absent = [ExpertName(member, protocol) for member in self.unheard for protocol in protocols]
        return self.evidence.aligned([*self.evidence.experts, *absent])

    @property
    def costs(self) -> Floats:
        """In money if every expert's is known, else in tokens, else in calls."""
        for unit in ("cost", "tokens", "calls"):
            if all(expert[unit] for expert in self.experts):
                return np.array([expert[unit] for expert in self.experts], dtype=float)
        return np.ones(len(self.experts))


def load_condition(
    raw: DuckDBPyConnection,
    scratch: ScratchDatabase,
    settings: Settings,
    benchmark: str,
    judge: str,
    targets: Sequence[Target],
    named: HeadDocument | None = None,
) -> Condition:
    """A head that the settings name may read more of the texts than the judge's own would."""
    items, cells, labels = (scratch.columns(query, benchmark, judge) for query in (_ITEMS, _CELLS, _LABELS))
    experts = scratch.table(_EXPERTS, benchmark, judge).to_pylist()
    names = tuple(ExpertName(expert["member"], expert["protocol"]) for expert in experts)
    places = positions(items["item_key"], cells["item_key"]), cells["expert"]
    shape = len(items["item_key"]), len(names)
    tallies = {name: spread(cells[name], places, shape) for name in ("verdicts", "arena_wins", "arena_games")}
    evidence = evidence_from(items, cells, names, pooling := _pooling(settings, judge, targets, experts))
    readers = [pooling, *([named.pooling] if named else [])]
    return Condition(
        benchmark,
        judge,
        items["item_key"],
        items["fingerprint"],
        np.column_stack([items["system_a"], items["system_b"]]),
        with_text(evidence, partial(_cases, raw, items["item_key"]), readers),
        np.isnan(tallies["verdicts"]),
        {target: _labels_on(target, items["item_key"], labels) for target in targets},
        items["is_development"],
        items["is_selection"],
        items["is_picked"],
        items["is_old"],
        experts,
        tallies,
        sorted(set(settings.members([judge])) - {name.judge for name in names}),
        scratch.table(_SPARED, benchmark, judge).to_pylist(),
    )


def _labels_on(target: Target, keys: Integers, labels: Columns) -> Floats:
    rows = labels["target"] == target.name
    return np.asarray(target.share(placed(keys, labels["item_key"][rows], labels["label"][rows])))


def _cases(raw: DuckDBPyConnection, keys: Integers) -> Iterator[Case]:
    """Yield the items in the order of their keys, holding few texts at a time."""
    for start in range(0, len(keys), _TEXTS_AT_ONCE):
        some = keys[start : start + _TEXTS_AT_ONCE].tolist()
        rows = {row["item_key"]: row for row in select(raw, _TEXTS, some)}
        yield from (case_of(rows[key], None) for key in some)


def _pooling(settings: Settings, judge: str, targets: Sequence[Target], experts: Sequence[Row]) -> Pooling:
    """A reward model's scores of single responses need a cut, which a jury of just that model learns."""
    if panel := settings.panels.get(judge):
        return pooling_of(panel)
    if experts and all(map(_is_reward, experts)) and not any(target.is_pairwise for target in targets):
        return Pooling(ask=tuple(f"{judge}/{row['protocol']}" for row in experts), learns=True)
    return Pooling()


def _is_reward(expert: Row) -> bool:
    return bool(expert["expert_id"]) and split_name(expert["protocol"])[0] == Reward.name
