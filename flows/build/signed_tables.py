"""What is published of preference and correctness: predictions, experts' shares, the frontier and the ranking.

Their accuracy, the single protocols and the trivial baselines are derived in SQL.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from judgehouse.flows.arrays import positions
from judgehouse.flows.build.conditions import Condition
from judgehouse.flows.build.methods import OwnHeads, Scored, without_uncut
from judgehouse.flows.build.ranker import Ranker
from judgehouse.flows.build.scratch import ScratchDatabase
from judgehouse.flows.build.used_heads import UsedHead
from judgehouse.flows.messages.notes import signed_notes
from judgehouse.heads.cascade import frontier
from judgehouse.heads.crossfit import Training
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Mask, SignedScores
from judgehouse.heads.learners.selection import SelectionHead, expert_shares, signed
from judgehouse.heads.methods import METHODS, Calls
from judgehouse.heads.methods.pools import MajorityVote, MeanPool
from judgehouse.heads.statistics import hard
from judgehouse.heads.targets import Target
from judgehouse.ingest.settings.schema import BenchmarkSettings

_POOLS = {"vote": MajorityVote(), "mean": MeanPool()}
_BAER = ("baer", "baer_stopped")
_CALLS = """
    select part, item_key, view_0, view_1, view_2, view_3, one_order_score, one_order_probability, is_identical,
        coalesce(is_soft, false) as is_soft, coalesce(is_y_first, false) as is_y_first
    from int_condition_items join parts using (benchmark, judge)
    join int_all_items using (item_key, benchmark) left join int_views using (item_key, benchmark, judge)
"""
_ALL_LABELS = """
    select part, item_key, label
    from int_all_items join int_condition_items using (item_key, benchmark) join parts using (benchmark, judge)
    where label != 0 order by part, content_id, item_id
"""


class SignedTables:
    """Writes the rows of one benchmark of pairs or answers."""

    def __init__(
        self,
        scratch: ScratchDatabase,
        benchmark: str,
        judges: Sequence[str],
        settings: BenchmarkSettings,
        own_heads: OwnHeads,
    ) -> None:
        self._scratch, self._own_heads = scratch, own_heads
        self._ranker = Ranker(scratch, benchmark, settings.weighting == "arena-hard")
        self._ranker.by_labels()
        self._ranker.by_baselines(judges)

    @staticmethod
    def head_notes(document: HeadDocument, training: Training) -> list[str]:
        return signed_notes(document.validated, training)

    def write(self, condition: Condition, target: Target, used: UsedHead | None, learned: list[Scored]) -> list[Scored]:
        """Return all methods that were written. Where a named head is unfit, none of the learned ones is."""
        if not condition.experts:
            return []
        methods = without_uncut(condition, self._unlearned_methods(condition))
        methods += self._own_heads.methods(condition, target)
        if used:
            methods += [
                method._replace(head_id=used.document.head_id)
                for method in without_uncut(condition, learned)
                if method.name not in self._own_heads.names
                and (method.name in _BAER or not np.isnan(method.predictions.value).all())
            ]
            self._write_shares(condition, used, used.heads[target])
            self._write_frontier(condition, used, used.heads[target])
        self._write_predictions(condition, methods)
        self._ranker.by_condition(condition, target, methods)
        return methods

    def _unlearned_methods(self, condition: Condition) -> Iterator[Scored]:
        """Those that read no label, and each member's part in a panel's vote."""
        evidence, (calls, is_identical), vote = condition.evidence, self._calls(condition), MajorityVote()
        pooled = vote.needs(evidence)
        whole = condition.with_absent_members(pooled)
        for name, method in METHODS.items():
            needs = evidence.with_protocol(*method.protocols) if method.protocols else pooled
            if method.score and needs.any() and method.suits(evidence) and (scored := method.score(evidence, calls)):
                is_tied = is_identical & ~np.isnan(scored.score)
                covered = _POOLS[name].is_sure(whole, whole.absent) if name in _POOLS else None
                given = signed(np.where(is_tied, 0, scored.score), np.where(is_tied, 0.5, scored.probability), covered)
                if method.kind != "head":
                    given = given._replace(grade=given.probability)
                yield Scored(method.kind, name, given, evidence.names(needs), is_one_order=method.reads_calls == "one")
        for member, experts in vote.members(evidence).items() if evidence.pooling.is_panel else ():
            for kind, voters in (("member_vote", experts), ("without_member", pooled & ~experts)):
                if voters.any():
                    yield Scored(kind, member, signed(*hard(vote.unless_stopped(evidence, voters))))

    def _calls(self, condition: Condition) -> tuple[Calls, Mask]:
        """Return the single calls, and the pairs of identical responses."""
        unordered = self._scratch.columns(_CALLS, **condition.key)
        order = positions(unordered["item_key"], condition.keys)
        rows = {name: values[order] for name, values in unordered.items()}
        views = np.column_stack([rows[f"view_{number}"] for number in range(4)])
        single = SignedScores(rows["one_order_score"], rows["one_order_probability"])
        calls = Calls(views, condition.is_development & rows["is_soft"], single, rows["is_y_first"])
        return calls, rows["is_identical"]

    def _write_predictions(self, condition: Condition, methods: list[Scored]) -> None:
        absent = condition.evidence.absent
        places = {expert: place for place, expert in enumerate(condition.evidence.experts)}
        for method in methods:
            score, probability, _, covered, _ = method.predictions
            if method.name not in (*_BAER, *_POOLS):
                # These do not say how far an absent expert could move them.
                covered = covered & ~absent[:, [places[name] for name in method.needs if name in places]].any(axis=1)
            # Rounding can carry a sum past either end.
            arrays = {"score": score, "probability": probability.clip(0, 1), "is_covered": covered & ~np.isnan(score)}
            names = {"judge": condition.judge, "kind": method.kind, "method": method.name, "head_id": method.head_id}
            self._scratch.add_arrays("predictions", {"item_key": condition.keys, **arrays}, names)

    def _write_shares(self, condition: Condition, used: UsedHead, head: SelectionHead) -> None:
        shares = expert_shares(head, used.evidence, used.is_seen)
        for (member, protocol), share in zip(head.experts, shares.T, strict=True):
            arrays = {"item_key": condition.keys[share != 0], "share": share[share != 0]}
            names = {"judge": condition.judge, "member": member, "protocol": protocol}
            self._scratch.add_arrays("shares", arrays, names)

    def _write_frontier(self, condition: Condition, used: UsedHead, head: SelectionHead) -> None:
        """This is scoring, so it reads test labels too. Nothing that predicts reads what it writes."""
        if not (head.final and head.final.cascade):
            return
        labelled = self._scratch.columns(_ALL_LABELS, **condition.key)
        rows = positions(condition.keys, labelled["item_key"])
        is_whole = ~(used.evidence.skipped[rows] & head.final.cascade.head.needs(used.evidence)).any(axis=1)
        rows, labels = rows[is_whole], labelled["label"][is_whole].astype(float)
        points = frontier(head, used.evidence.take(rows), labels, used.is_seen[rows])
        self._scratch.add_rows("frontier", map(asdict, points), **condition.key)
