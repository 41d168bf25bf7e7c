"""BAER's selection: fits every head, and lets development data choose one through fixed gates."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from judgehouse.heads.base import Head, calibration_slope, inner_folds
from judgehouse.heads.documents import Gate
from judgehouse.heads.evidence import Evidence, Floats, Mask
from judgehouse.heads.methods import METHODS
from judgehouse.heads.methods.pools import JURY, Jury
from judgehouse.heads.methods.stack import below_chance
from judgehouse.heads.statistics import TIED_UNDER, credit, mean_by_prompt

MANY_LABELS = 200
"""From here on a freer head loses little, and one standard error unseats `blend`. Under half, it takes two."""
LEAST_LEAD = 0.015
"""A smaller gain in accuracy is not worth giving up `blend`, however many labels show it."""

PROCEDURE = 2
"""Raise it when selection or stopping changes, so that heads are fitted anew. Pinned ones stay as they are."""


@dataclass(frozen=True)
class Selection:
    heads: dict[str, Head]
    slopes: dict[str, float]
    """A head's probability is the logistic function of its score times this, so a swap gives 1 - p."""
    gates: tuple[Gate, ...]
    chosen: str
    before_challengers: str
    """The paper's holder once `stack` and `route` have had their turn."""
    paper: str
    """What the paper's own procedure chooses, which knows no `blend`."""


def select(evidence: Evidence, labels: Floats, is_selection: Mask) -> Selection:
    """Every row is a labelled development item; those outside the selection split are calibration."""
    makers = {name: method.head for name, method in METHODS.items() if method.head and method.suits(evidence)}
    if not below_chance(evidence, labels)[evidence.general].any():
        del makers["without_inversion"]
    if evidence.pooling.ask:
        makers[JURY] = Jury
    heads = {name: make().fit(evidence, labels) for name, make in makers.items()}
    held_out = {name: _out_of_fold(head, evidence, labels) for name, head in heads.items()}

    credits = {name: credit(scores, labels) for name, scores in held_out.items()}

    def contest(holder: str, challengers: Iterable[str]) -> tuple[str, tuple[Gate, ...]]:
        gates = []
        for challenger in challengers:
            if challenger != holder:
                gates.append(_challenge(challenger, holder, credits, evidence, is_selection))
                holder = challenger if gates[-1].passed else holder
        return holder, tuple(gates)

    order = [name for name in heads if name != JURY and METHODS[name].may_be_chosen]
    start = "vote" if evidence.pooling.is_panel and "vote" in heads else "stack"
    early = contest(start, [name for name in order if name in ("stack", "route")])[0]
    chosen, gates = (JURY, ()) if JURY in heads else contest("blend" if "blend" in heads else start, order)
    slopes = {name: calibration_slope(scores, labels) for name, scores in held_out.items()}
    return Selection(heads, slopes, gates, chosen, early, contest(start, order)[0])


def _out_of_fold(head: Head, evidence: Evidence, labels: Floats) -> Floats:
    scores, blank = np.empty(len(evidence)), clone(head).set_params(**head.tuned())
    for held in inner_folds(evidence.prompt):
        refit = copy(blank).fit(evidence.take(~held), labels[~held])
        scores[held] = refit.decision_function(evidence.take(held))
    return scores


def _challenge(
    challenger: str, holder: str, credits: dict[str, Floats], evidence: Evidence, is_selection: Mask
) -> Gate:
    lead = credits[challenger] - credits[holder]
    gain = mean_by_prompt(lead, evidence.prompt)
    on_splits = [float(lead[rows].mean()) if rows.any() else None for rows in (is_selection, ~is_selection)]
    margin = METHODS[challenger].margin
    has_margin = margin is None or all(g is None or g > margin - TIED_UNDER for g in on_splits)
    # The plain error is near 0 where a few items all go one way, so `blend` is held to a sign test.
    errors = min(max(MANY_LABELS / len(lead), 1), 2)
    needed = max(errors * gain.error_about_zero, LEAST_LEAD) if holder == "blend" else gain.error
    return Gate(
        challenger,
        holder,
        float(credits[challenger].mean()),
        float(credits[holder].mean()),
        gain.value,
        gain.error,
        on_splits[0],
        on_splits[1],
        margin,
        passed=has_margin and gain.value > needed + TIED_UNDER,
        needed_gain=needed,
    )
