"""Which of a judge's usual protocols a labelled benchmark gets, at an effort under `full`.

A protocol is asked of every item or counts on none, so heads, gates and the leaderboard meet no gaps.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from judgehouse.flows.messages import runs as sentences
from judgehouse.flows.targets import targets_of
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import Kind
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols.catalog import BUILT_IN
from judgehouse.ingest.store.backlog import Scope, in_sample
from judgehouse.ingest.store.database import scalar
from judgehouse.ingest.store.experts import current_experts
from judgehouse.ingest.store.retired import IS_TO_BE_JUDGED
from judgehouse.ingest.store.trials import TrialDecision, decisions, development_labels, mostly_judged

FEWEST_LABELS = 40
"""With fewer development labels, a trial would keep protocols by chance."""


@dataclass(frozen=True)
class Shortlist:
    """One judge's protocols on one benchmark, or on one of its criteria."""

    judge: str
    scope: Scope
    kind: Kind
    criterion: str | None
    cheap: list[str]
    asked: list[str]
    left: list[str]
    held: list[str]
    """Those that are asked only because their verdicts are there already."""
    experts: str
    """A hash of all that would outdate a decision."""
    decision: TrialDecision | None
    labels: pa.Table | None
    """The development labels, unless the effort is `quick`."""
    items: int
    """In its scope, if there are labels enough for a trial."""

    @property
    def key(self) -> str:
        return _key(self.scope, self.judge, self.criterion)

    @property
    def is_due(self) -> bool:
        """Whether to hold a trial. A decision stands until as many labels are new as it went by."""
        if not self.left or self.labels is None or len(self.labels) < FEWEST_LABELS:
            return False
        if not (last := self.decision):
            return True
        old = sum(added <= last.last_label for added in self.labels["added_at"].to_pylist())
        return len(self.labels) - min(old, last.labels) >= last.labels

    @property
    def size(self) -> int:
        """How many items a trial takes."""
        return sample_size(self.items, len(self.labels or ()))

    @property
    def sentence(self) -> str:
        if self.is_due:
            why = sentences.to_be_tried(self.left, self.size)
        elif self.decision and self.left:
            why = sentences.dropped(self.left, self.decision)
        elif self.left and self.labels is not None:
            why = sentences.too_few_labels(self.left, len(self.labels), FEWEST_LABELS)
        else:
            why = sentences.QUICK if self.left else ""
        return sentences.asking(self.judge, self.scope.benchmark, self.asked, self.held, why)


def sample_size(items: int, labels: int) -> int:
    return min(max(items // 10, 20), 300, labels // 2)


class Shortlister:
    def __init__(self, db: DuckDBPyConnection, project: ProjectDir, effort: str) -> None:
        self._db, self._project, self._is_quick, self._is_full = db, project, effort == "quick", effort == "full"
        self._decisions = {} if self._is_quick else decisions(project.store)

    def shortlists(
        self, judge: str, scope: Scope, kind: Kind, protocols: list[str], cheap: list[str], needed: list[str]
    ) -> list[Shortlist]:
        """Return those where there is a choice. `cheap` names no criterion. Heads and juries read the `needed`."""
        if self._is_full or set(protocols) <= set(cheap):
            return []
        project, benchmark, shortlists = self._project, scope.benchmark, []
        known, guidelines = project.protocols_of(benchmark, judge), project.guidelines(benchmark)
        experts_now = [row for row in self._current if (row["benchmark"], row["judge"]) == (benchmark, judge)]
        current = {row["protocol"]: row["model_id"] for row in experts_now}
        pinned = [row["protocol"] for row in experts_now if row["is_pinned"] and not self._is_quick]
        for target in targets_of(project, benchmark, kind):
            criterion, suffix = target.criterion, target.protocol("")
            group = {name: name.removesuffix(suffix) for name in protocols if target.is_asked_by(name)}
            first = [name for name, plain in group.items() if plain in cheap] or list(group)[:1]
            # Someone who wrote a protocol wants to see how it does.
            custom = [name for name, plain in group.items() if plain not in BUILT_IN and not self._is_quick]
            if not (optional := group.keys() - {*first, *custom, *needed, *pinned}):
                continue
            versions = {name: known[name].version for name in group}
            experts = content_id("trial", project.settings.judges[judge].settings_id, versions, guidelines)
            decision = self._decisions.get(_key(scope, judge, criterion))
            decision = decision if decision and decision.experts == experts else None
            optional -= set(decision.kept if decision else ())
            labels = None if self._is_quick else development_labels(self._db, scope, project.settings.splits, criterion)
            is_triable = len(labels or ()) >= FEWEST_LABELS
            # This reads all judgments, which a night with nothing to decide is spared.
            is_open = current and (optional & current.keys() or (is_triable and not decision))
            judged = mostly_judged(self._db, scope, judge, next(iter(current.values()))) if is_open else []
            held = [name for name in group if name in optional and (versions[name], guidelines) in judged]
            left = [name for name in group if name in optional and name not in held]
            asked = [name for name in group if name not in left]
            items = self._items(scope) if is_triable else 0
            shortlists.append(
                Shortlist(judge, scope, kind, criterion, first, asked, left, held, experts, decision, labels, items)
            )
        return shortlists

    @cached_property
    def _current(self) -> list[dict[str, Any]]:
        return current_experts(self._db, self._project)[0]

    def _items(self, scope: Scope) -> int:
        chosen = f"from items where benchmark = ? and {IS_TO_BE_JUDGED} and {in_sample(self._db, scope)} limit ?"
        return int(scalar(self._db, f"select count(*) from ({chosen})", scope.benchmark, scope.limit))


def _key(scope: Scope, judge: str, criterion: str | None) -> str:
    return json.dumps([scope.benchmark, judge, criterion])
