"""Scores a condition's items by every method that SQL cannot."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from judgehouse.flows.arrays import positions
from judgehouse.flows.build.conditions import Condition
from judgehouse.flows.build.used_heads import UsedHead
from judgehouse.flows.build.workbench import Workbench
from judgehouse.heads.base import Head
from judgehouse.heads.evidence import ExpertName, Floats, Mask, Prediction
from judgehouse.heads.methods import METHODS, Calls
from judgehouse.heads.methods.pools import MajorityVote, MeanPool
from judgehouse.heads.statistics import hard
from judgehouse.heads.stopping import Rule

_POOLS = {"vote": MajorityVote(), "mean": MeanPool()}
_CALLS = """
    select part, item_key, view_0, view_1, view_2, view_3, one_order_score, one_order_probability, is_identical,
        coalesce(is_soft, false) as is_soft, coalesce(is_y_first, false) as is_y_first
    from int_condition_items join parts using (benchmark, judge)
    join int_all_items using (item_key, benchmark) left join int_views using (item_key, benchmark, judge)
"""


class Scored(NamedTuple):
    kind: str
    name: str
    prediction: Prediction
    needs: tuple[ExpertName, ...] = ()
    is_one_order: bool = False
    head_id: str | None = None
    is_sure: Mask | None = None
    """Where absent experts could not change the verdict. By default, where none that it needs is absent."""

    @property
    def shares(self) -> Floats:
        """What a win rate is the mean of. A head's probabilities are drawn towards a half, so its verdicts count."""
        is_calibrated = self.kind == "head" or self.head_id
        return (hard(self.prediction.score) if is_calibrated else self.prediction).probability


def head_methods(used: UsedHead, condition: Condition, rule: Rule) -> Iterator[Scored]:
    head, evidence, head_id = used.head, used.evidence, used.document.head_id
    fitted = head.final.selection.heads if head.final else {"vote": MajorityVote()}
    stands_for = {"baer": used.chosen, "baer_paper": head.final.selection.paper if head.final else ""}
    absent = condition.evidence.aligned(head.experts).absent
    is_sure = head.is_sure(evidence, used.is_seen, absent) if head.final else _is_sure(MajorityVote(), condition)
    for name, prediction in head.predict(evidence, used.is_seen).items():
        reader = fitted.get(stands_for.get(name, name))
        if name == "baer" or not np.isnan(prediction.score).all():
            kind = METHODS[name].kind if name in METHODS else "head" if reader else "ablation"
            needs = evidence.names(reader.needs(evidence)) if reader else ()
            yield Scored(kind, name, prediction, needs, False, head_id, is_sure if name == "baer" else None)
    if head.final and (evidence.skipped & fitted[used.chosen].needs(evidence)).any():
        # Labels can only correct a win rate if labelled and unlabelled items are scored by the same rule.
        replayed, _ = head.replay(evidence, used.is_seen, rule)
        yield Scored("head", "baer_stopped", replayed, head_id=head_id, is_sure=is_sure)


def _is_sure(pool: Head, condition: Condition) -> Mask:
    """A panel's member that has judged nothing is absent from every item."""
    evidence = condition.evidence
    unheard = [ExpertName(member, evidence.pooling.protocol or "") for member in condition.unheard]
    evidence = evidence.aligned([*evidence.experts, *unheard])
    return pool.is_sure(evidence, evidence.absent)


def unlearned_methods(bench: Workbench, condition: Condition) -> Iterator[Scored]:
    """Those that read no label, and each member's part in a panel's vote."""
    evidence, (calls, is_identical) = condition.evidence, _calls(bench, condition)
    pooled = MajorityVote().needs(evidence)
    for name, method in METHODS.items():
        needs = evidence.with_protocol(*method.protocols) if method.protocols else pooled
        if method.score and needs.any() and method.suits(evidence) and (found := method.score(evidence, calls)):
            is_tied = is_identical & ~np.isnan(found.score)
            found = Prediction(np.where(is_tied, 0, found.score), np.where(is_tied, 0.5, found.probability))
            is_sure = _is_sure(_POOLS[name], condition) if name in _POOLS else None
            yield Scored(method.kind, name, found, evidence.names(needs), method.reads_calls == "one", None, is_sure)
    for member, own in MajorityVote().members(evidence).items() if evidence.pooling.is_panel else ():
        for kind, voters in (("member_vote", own), ("without_member", pooled & ~own)):
            if voters.any():
                yield Scored(kind, member, hard(MajorityVote().unless_stopped(evidence, voters)))


def _calls(bench: Workbench, condition: Condition) -> tuple[Calls, Mask]:
    rows = bench.columns(_CALLS, condition.benchmark, condition.judge)
    order = positions(rows["item_key"], condition.keys)
    found = {name: values[order] for name, values in rows.items()}
    views = np.column_stack([found[f"view_{number}"] for number in range(4)])
    single = Prediction(found["one_order_score"], found["one_order_probability"])
    return Calls(views, condition.is_development & found["is_soft"], single, found["is_y_first"]), found["is_identical"]
