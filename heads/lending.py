"""What a frozen head takes with it to other data: how reliable it was, and whether `blend` must stand in."""

from typing import Literal, NamedTuple

import numpy as np

from judgehouse.heads.documents import MOST_INVERTED
from judgehouse.heads.evidence import Evidence, Floats, Mask
from judgehouse.heads.frozen import FrozenHead
from judgehouse.heads.methods.pools import JURY
from judgehouse.heads.statistics import verdicts
from judgehouse.heads.statistics.reliability import Reliability, measure
from judgehouse.heads.stopping import Cascade


class Terms(NamedTuple):
    flaw: Literal["inverts experts", "leans on length"] | None = None
    """What it has learned that holds for one benchmark only."""
    stand_in: Cascade | None = None
    reliability: Reliability | None = None
    stand_in_reliability: Reliability | None = None


def terms_of(head: FrozenHead, evidence: Evidence, labels: Floats, is_typical: Mask) -> Terms:
    """The evidence and labels are those that it was fitted on. Only the typical ones measure it."""
    if not head.final:
        return Terms()
    selection, cascade = head.final
    leads, scores = evidence.length_lead if evidence.is_swappable else None, head.predict(evidence, labels != 0)
    whole, chosen, blend = (
        measure(verdicts(scores[name].score), np.where(is_typical, labels, np.nan), leads, evidence.prompt)
        if name in scores
        else None
        for name in ("baer", head.chosen, "blend")
    )
    shares = cascade.head.shares(evidence)
    if np.abs(shares[shares * evidence.preference < 0]).sum() > MOST_INVERTED * np.abs(shares).sum():
        flaw: Literal["inverts experts", "leans on length"] = "inverts experts"
    elif chosen and blend and _leans_more(chosen, blend):
        flaw = "leans on length"
    else:
        return Terms(reliability=whole)
    if head.chosen in ("blend", JURY) or "blend" not in selection.heads:
        return Terms(reliability=whole)
    stand_in = Cascade.fit(selection.heads["blend"], selection.slopes["blend"], evidence, labels, cascade.costs)
    return Terms(flaw, stand_in, whole, blend)


def _leans_more(chosen: Reliability, blend: Reliability) -> bool:
    """It surely follows length beyond what the labels do, and by a standard error more than `blend` does."""
    further = np.sign(chosen.length_bias) * (chosen.length_bias - blend.length_bias)
    return chosen.surely_favours(chosen.length_bias) and further > chosen.length_reach / 2
