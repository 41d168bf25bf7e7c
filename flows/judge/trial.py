"""A trial of the protocols that a shortlist leaves out, from the stored judgments and with no build."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.effort import FEWEST_LABELS, Shortlist, sample_size
from judgehouse.flows.judge.expert_set import evidence_in
from judgehouse.flows.judge.run_plan import Task
from judgehouse.heads.evidence import Evidence, ExpertName, Floats, Pooling
from judgehouse.heads.trial import draw, weigh
from judgehouse.ingest.engines import identify
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.experts import make_experts
from judgehouse.ingest.store.trials import TrialDecision, judgments_of, spending

MOST_LABELS = 4000
"""The sample is drawn from so many."""

MOST_ERRORS = 0.2
"""Of one protocol's judgments. With more, it has not had its chance."""


class ProtocolTrial:
    """Tries the protocols that a shortlist leaves out.

    `draw` it once the cheap protocol has judged, have its `task` done, and `decide`.
    """

    def __init__(self, db: DuckDBPyConnection, project: ProjectDir, shortlist: Shortlist) -> None:
        assert shortlist.labels is not None
        self._db, self._judge, self.shortlist = db, project.settings.judges[shortlist.judge], shortlist
        self._labels: pa.Table = shortlist.labels
        self._items = self._labels.slice(0, shortlist.size)
        self._protocols, model = [*shortlist.asked, *shortlist.left], identify(self._judge, project.root)
        experts = make_experts(project, shortlist.scope.benchmark, shortlist.judge, model, self._protocols)
        self._ids = {expert.name: expert.expert_id for expert in experts}

    @property
    def task(self) -> Task:
        """Until the sample is drawn, other items of the same number stand in for it."""
        item_ids = self._items["item_id"].to_pylist()
        scope = self.shortlist.scope._replace(item_ids=item_ids, labelled=True, limit=None, sample=None)
        return Task(self.shortlist.judge, scope, self._protocols, is_trial=True)

    def draw(self) -> Self | None:
        """Return None if the cheap protocol has too few verdicts."""
        pool = self._labels.slice(0, MOST_LABELS)
        evidence, judgments = self._evidence(pool, self.shortlist.cheap)
        verdicts = [row for row in judgments if row["status"] == "ok" and row["read_from"] != "identical"]
        rows = sorted({row["item_key"] for row in verdicts})
        if len(rows) < FEWEST_LABELS / 2:
            return None
        pool, size = pool.take(rows), sample_size(self.shortlist.items, len(rows))
        self._sample = draw(evidence.take(np.array(rows)), pool["label"].to_numpy(), pool["lot"].to_numpy(), size)
        self._items = pool.take(self._sample.rows)
        return self

    def decide(self) -> TrialDecision | None:
        """Return None if too many calls failed."""
        shortlist, size = self.shortlist, len(self._items)
        evidence, judgments = self._evidence(self._items, self._protocols)
        by_protocol = [[row for row in judgments if row["expert_id"] == expert_id] for expert_id in self._ids.values()]
        if any(not rows or np.mean([row["status"] == "error" for row in rows]) > MOST_ERRORS for rows in by_protocol):
            return None
        asked, costs = np.isin(self._protocols, shortlist.asked), self._costs(by_protocol)
        kept = weigh(evidence, self._items["label"].to_numpy(), self._sample, asked, costs)
        names = [*(shortlist.decision.kept if shortlist.decision else ()), *np.array(self._protocols)[kept & ~asked]]
        last, share = max(self._labels["added_at"].to_pylist()), float(costs[kept].sum() / costs.sum())
        return TrialDecision(shortlist.experts, len(self._labels), last, size, list(map(str, names)), share)

    def _evidence(self, items: pa.Table, protocols: Sequence[str]) -> tuple[Evidence, list[dict[str, Any]]]:
        rows = judgments_of(self._db, items["content_id"].to_pylist(), [self._ids[name] for name in protocols])
        judgments = [row | {"is_identical": False, "is_pointwise": row["x_first"] is None} for row in rows]
        experts, blank = tuple(ExpertName(self.shortlist.judge, name) for name in protocols), [0] * len(items)
        return evidence_in(judgments, experts, self.shortlist.kind, Pooling(), [""] * len(items), blank), rows

    def _costs(self, by_protocol: list[list[dict[str, Any]]]) -> Floats:
        """In money if the judge has a price, else in tokens, else in calls."""
        spent = [spending(self._db, [call for row in rows for call in row["call_ids"]]) for rows in by_protocol]
        money = [self._judge.tariff.of(read, written) if self._judge.tariff else 0 for read, written, _ in spent]
        units = money, [read + written for read, written, _ in spent], [calls for *_, calls in spent]
        return np.array(next(unit for unit in units if any(unit)), dtype=float)
