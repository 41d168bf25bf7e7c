"""The learner for preference and correctness, which is BAER's selection.

It fits every head, and lets development data choose one through fixed challenges.
"""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from judgehouse.heads.base import Head, calibration_slope
from judgehouse.heads.cascade import Cascade
from judgehouse.heads.crossfit import (
    CrossFitted,
    HeadOrigin,
    LearnedMethod,
    Learner,
    Training,
    errors_to_win,
    inner_folds,
)
from judgehouse.heads.documents import Challenge, FitDocument, HeadDocument
from judgehouse.heads.evidence import Evidence, Floats, Mask, Predictions, digest
from judgehouse.heads.lending import MOST_INVERTED
from judgehouse.heads.methods import METHODS
from judgehouse.heads.methods.pools import JURY, Jury, MajorityVote
from judgehouse.heads.methods.stack import Stack, below_chance, expert_accuracy
from judgehouse.heads.statistics import TIED_UNDER, credit, hard, mean_by_prompt, verdicts
from judgehouse.heads.statistics.reliability import Reliability, measure
from judgehouse.heads.targets import Target

LEAST_GAIN = 0.015
"""A smaller gain in accuracy is not worth giving up `blend`, however many labels show it."""

PROCEDURE = 2
"""Raise it when selection or stopping changes, so that heads are fitted anew. Pinned ones stay as they are."""

_ARRAYS = ("scale", "moments", "costs")
_LISTS = ("exact_order", "fitted_order", "spending", "losses", "spreads", "curves")


@dataclass(frozen=True)
class Selection:
    heads: dict[str, Head]
    slopes: dict[str, float]
    """A head's probability is the logistic function of its score times this, so a swap gives 1 - p."""
    gates: tuple[Challenge, ...]
    chosen: str
    before_challengers: str
    """The paper's holder once `stack` and `route` have had their turn."""
    paper: str
    """What the paper's own procedure chooses, which knows no `blend`."""


@dataclass(frozen=True)
class SelectionFit:
    selection: Selection
    chosen: str
    """The selection's choice, or `blend` where that stands in."""
    cascade: Cascade

    def methods(self, evidence: Evidence, target: Target) -> dict[str, LearnedMethod]:
        heads = self.selection.heads
        learned = {
            name: LearnedMethod(METHODS[name].kind, head.needs(evidence))
            for name, head in heads.items()
            if name in METHODS and not METHODS[name].score
        }
        return learned | {
            "with_routing": LearnedMethod("ablation", np.zeros(len(evidence.experts), dtype=bool)),
            "baer_paper": LearnedMethod("head", heads[self.selection.paper].needs(evidence)),
            "baer": LearnedMethod("head", heads[self.chosen].needs(evidence)),
        }

    def predict(self, evidence: Evidence, target: Target, methods: Sequence[str], absent: Mask) -> list[Predictions]:
        """Only `baer` scores an item that was stopped early."""
        selection, cascade = self.selection, self.cascade
        aliases = {"with_routing": selection.before_challengers, "baer_paper": selection.paper}
        sources = [aliases.get(name, name) for name in methods]
        # A fold in which no expert is below chance has no `without_inversion`.
        sources = [name if name in (*selection.heads, "baer") else "stack" for name in sources]
        predicted = {}
        for name in set(sources) - {"baer"}:
            head = selection.heads[name]
            is_whole = ~(evidence.skipped & head.needs(evidence)).any(axis=1)
            scores = np.where(is_whole, head.decision_function(evidence), np.nan)
            predicted[name] = signed(scores, expit(selection.slopes[name] * scores))
        if "baer" in sources:
            predicted["baer"] = signed(*cascade.predict(evidence), cascade.head.is_sure(evidence, absent))
        return [predicted[name] for name in sources]

    def shares(self, evidence: Evidence, target: Target) -> Floats:
        return self.cascade.head.shares(evidence)


SelectionHead = CrossFitted[SelectionFit]


class SelectionLearner(Learner[SelectionFit]):
    fallback_name = "vote"
    has_ties = stops_early = is_slow = True

    def reads(self, evidence: Evidence, labels: Floats) -> Mask:
        return (np.abs(labels) == 1) & ~evidence.skipped.any(axis=1)

    def fit(self, training: Training, target: Target) -> SelectionFit:
        selection = select(training.evidence, training.labels, training.is_selection)
        return _with_cascade(selection, selection.chosen, training)

    def pool(self, evidence: Evidence, target: Target) -> Mask:
        return MajorityVote().needs(evidence)

    def fallback(self, evidence: Evidence, target: Target) -> Predictions:
        vote = MajorityVote()
        return signed(*hard(vote.decision_function(evidence)), vote.is_sure(evidence, evidence.absent))

    def plain_mean(self, evidence: Evidence, target: Target) -> Predictions:
        probability = np.ma.masked_invalid(evidence.probability).mean(axis=1).filled(np.nan)
        return signed(2 * probability - 1, probability, np.asarray(~np.isnan(evidence.probability).any(axis=1)))

    def method_names(self, target: Target, protocols: set[str], has_head: bool, custom: Iterable[str]) -> set[str]:
        return ({"baer_paper", "baer_stopped", *custom} if has_head else set()) | {
            name
            for name, method in METHODS.items()
            if (method.score or has_head)
            and protocols.issuperset(method.protocols)
            and (target.is_pairwise or not method.needs_swap)
        }

    def assess(self, head: SelectionHead, training: Training) -> SelectionHead:
        assert head.final
        evidence, labels = training.evidence, np.where(training.is_typical, training.labels, np.nan)
        names = list({"baer", head.chosen, "blend"} & head.final.methods(evidence, head.target).keys())
        leads = evidence.length_lead if evidence.is_swappable else None
        errors = {
            name: measure(verdicts(predicted.value), labels, leads, evidence.prompt)
            for name, predicted in head.predict_many(evidence, np.ones(len(labels), dtype=bool), names).items()
        }
        flaw = _flaw(head.final.cascade.head, evidence, errors.get(head.chosen), errors.get("blend"))
        if not flaw or head.chosen in ("blend", JURY) or "blend" not in errors:
            return replace(head, errors=errors["baer"])
        stand_in = _with_cascade(head.final.selection, "blend", training)
        return replace(head, errors=errors["baer"], flaw=flaw, stand_in=stand_in, stand_in_errors=errors["blend"])

    def identity(self, trainings: Mapping[Target, Training], origin: HeadOrigin) -> Sequence[object]:
        (training,) = trainings.values()
        evidence = training.evidence
        arrays = evidence.preference, evidence.instability, evidence.probability, evidence.length, evidence.prompt
        more = evidence.length_lead, training.labels, training.is_selection, ~training.is_typical
        names = origin.benchmark, origin.judge, evidence.kind, evidence.experts, evidence.pooling.identity
        inputs = names, origin.versions, evidence.category.tolist(), digest([*arrays, *more]), *origin.prices
        return PROCEDURE, {name: m.version for name, m in METHODS.items() if m.head}, *inputs, origin.systems

    def store(self, heads: Sequence[tuple[SelectionHead, Training]]) -> dict[str, Any]:
        ((head, training),) = heads
        return {
            "experts": _describe_experts(head, training),
            "gates": head.final.selection.gates if head.final else (),
            "final": head.final and _stored_fit(head.final),
            "folds": [_stored_fit(fit) for fit in head.folds],
            "reliability": head.errors,
            "flaw": head.flaw,
            "stand_in": head.stand_in and _stored_cascade(head.stand_in.cascade),
            "stand_in_reliability": head.stand_in_errors,
        }

    def restore(self, head: SelectionHead, document: HeadDocument) -> SelectionHead:
        if not document.final:
            return head
        final, *folds = map(_restored_fit, [document.final, *document.folds])
        return replace(
            head,
            final=final,
            folds=tuple(folds),
            flaw=document.flaw,
            stand_in=_restored(final.selection, "blend", document.stand_in) if document.stand_in else None,
            errors=document.reliability,
            stand_in_errors=document.stand_in_reliability,
        )


def signed(scores: Floats, probability: Floats, covered: Mask | None = None) -> Predictions:
    """A head's probabilities are drawn towards a half, so a rate counts its verdicts."""
    decision = hard(scores).probability
    return Predictions(scores, probability, decision, ~np.isnan(scores) if covered is None else covered, decision)


def expert_shares(head: SelectionHead, evidence: Evidence, seen: Mask) -> Floats:
    """Return what each of a head's experts added to `baer`'s score."""
    evidence = head.aligned(evidence)
    shares = np.zeros(evidence.preference.shape) if head.final else MajorityVote().shares(evidence)
    for fit, rows in head.fits(evidence, seen):
        shares[rows] = fit.shares(evidence.take(rows), head.target)
    return shares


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

    def contest(holder: str, challengers: Iterable[str]) -> tuple[str, tuple[Challenge, ...]]:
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
    scores, blank = np.empty(len(evidence)), type(head)(**head.get_params() | head.tuned())
    for held in inner_folds(evidence.prompt):
        refit = copy(blank).fit(evidence.take(~held), labels[~held])
        scores[held] = refit.decision_function(evidence.take(held))
    return scores


def _challenge(
    challenger: str, holder: str, credits: dict[str, Floats], evidence: Evidence, is_selection: Mask
) -> Challenge:
    difference = credits[challenger] - credits[holder]
    gain = mean_by_prompt(difference, evidence.prompt)
    on_splits = [float(difference[rows].mean()) if rows.any() else None for rows in (is_selection, ~is_selection)]
    margin = METHODS[challenger].margin
    has_margin = margin is None or all(g is None or g > margin - TIED_UNDER for g in on_splits)
    # The plain error is near 0 where a few items all go one way, so `blend` is held to a sign test.
    errors = errors_to_win(len(difference))
    needed = max(errors * gain.error_about_zero, LEAST_GAIN) if holder == "blend" else gain.error
    return Challenge(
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


def _with_cascade(selection: Selection, name: str, training: Training) -> SelectionFit:
    head, slope = selection.heads[name], selection.slopes[name]
    return SelectionFit(selection, name, Cascade.fit(head, slope, training.evidence, training.labels, training.costs))


def _flaw(head: Head, evidence: Evidence, errors: Reliability | None, of_blend: Reliability | None) -> str | None:
    """Return what a head has learned that holds for one benchmark only."""
    shares = head.shares(evidence)
    if np.abs(shares[shares * evidence.preference < 0]).sum() > MOST_INVERTED * np.abs(shares).sum():
        return "inverts experts"
    if not errors or not of_blend:
        return None
    # It follows length significantly beyond what the labels do, and by a standard error more than `blend` does.
    further = np.sign(errors.length_bias) * (errors.length_bias - of_blend.length_bias)
    leans = errors.surely_favours(errors.length_bias) and further > errors.length_reach / 2
    return "leans on length" if leans else None


def _describe_experts(head: SelectionHead, training: Training) -> list[dict[str, Any]]:
    heads, evidence = head.final.selection.heads if head.final else {}, training.evidence
    blank = np.full(len(head.experts), np.nan)
    stack, accuracy = heads.get("stack"), expert_accuracy(evidence, training.labels)
    weights = stack.weights_ + stack.damped_weights_ if isinstance(stack, Stack) else blank
    columns = {
        "needed": head.needs(evidence),
        "blend_weight": heads["blend"].sway(evidence) if "blend" in heads else blank,
        "accuracy": accuracy,
        "weight": weights,
        "routed": (heads["route"].shares(evidence) != 0).mean(axis=0) if "route" in heads else blank,
        "inverted": (accuracy < 0.5) & (weights < 0),
    }
    return [
        {name: None if np.isnan(values[index]) else values[index].item() for name, values in columns.items()}
        for index in range(len(head.experts))
    ]


def _stored_fit(fit: SelectionFit) -> FitDocument:
    learned = {name: head.learned() for name, head in fit.selection.heads.items()}
    return FitDocument(**vars(fit.selection) | {"heads": learned}, cascade=_stored_cascade(fit.cascade))


def _stored_cascade(cascade: Cascade) -> dict[str, list[Any]]:
    return {name: np.asarray(getattr(cascade, name)).tolist() for name in (*_ARRAYS, *_LISTS)}


def _restored_fit(stored: FitDocument) -> SelectionFit:
    makers = {name: method.head for name, method in METHODS.items() if method.head} | {JURY: Jury}
    heads = {name: makers[name]().restore(learned) for name, learned in stored.heads.items()}
    selection = Selection(heads, stored.slopes, stored.gates, stored.chosen, stored.before_challengers, stored.paper)
    return _restored(selection, stored.chosen, stored.cascade)


def _restored(selection: Selection, name: str, cascade: dict[str, list[Any]]) -> SelectionFit:
    fields: dict[str, Any] = {n: np.asarray(cascade[n]) for n in _ARRAYS} | {n: cascade[n] for n in _LISTS}
    return SelectionFit(selection, name, Cascade(selection.heads[name], selection.slopes[name], **fields))
