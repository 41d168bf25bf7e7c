"""The learner of a jury that learns, for every target: a fit on cheap evidence, which passes on what it is unsure of.

It learns from labels, or to be like a large judge from that judge's verdicts.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import logit

from judgehouse.heads import error_models
from judgehouse.heads.crossfit import CrossFitted, HeadOrigin, LearnedMethod, Learner, Training
from judgehouse.heads.documents import JURY_FORMAT, CriterionHead, HeadDocument, JuryHead, JuryLines, Line
from judgehouse.heads.evidence import Evidence, Floats, Integers, Mask, Predictions, digest
from judgehouse.heads.learners.averages import asked_about, cut_at, without_ties
from judgehouse.heads.learners.regression import apply, fit_line, relation_of
from judgehouse.heads.learners.selection import signed
from judgehouse.heads.methods.pools import JURY
from judgehouse.heads.methods.stack import expert_accuracy
from judgehouse.heads.spot_checks import Agreement
from judgehouse.heads.statistics import hard, reliability, verdicts
from judgehouse.heads.targets import Target

PROCEDURE = 1
"""Raise it when fitting changes, so that heads are fitted anew. Pinned ones stay as they are."""
PENALTY_PER_INPUT, MOST_PENALTY = 6, 100
FEWEST_OF_A_SYSTEM = 10
MOST_SYSTEMS = 20

_EDGE = 1e-9


def verdict_shares(evidence: Evidence, names: Sequence[str], target: Target) -> Floats:
    """Return the own verdict or grade, from 0 to 1, of the first of these experts that is on the target."""
    if not len(own := np.flatnonzero(evidence.named(names) & asked_about(evidence, target))):
        return np.full(len(evidence), np.nan)
    if target.is_signed:
        return hard(evidence.preference[:, own[0]]).probability
    chance = evidence.probability[:, own[0]]
    return chance if target.scale else without_ties(cut_at(chance, target.cut), target)


class JuryInputs(NamedTuple):
    """What a jury reads of some items, on one target."""

    first: Floats
    """Two columns for each expert of `ask`, on whatever criterion, and then those of the text."""
    later: Floats
    """Two for each expert of `then` on this target."""
    overruling: Floats | None
    """In a jury that is like a judge: that judge's verdict, which stands wherever it is asked."""
    is_unheard: Mask
    """An expert of `ask` gave no verdict."""

    @classmethod
    def of(cls, evidence: Evidence, target: Target) -> Self:
        pooling = evidence.pooling
        ask, then = evidence.named(pooling.ask), evidence.named(pooling.then) & asked_about(evidence, target)
        of_text = ((evidence.openings, pooling.openings), (evidence.measures, pooling.measures))
        first = np.hstack([_columns(evidence, ask), *(columns for columns, is_read in of_text if is_read)])
        overruling = verdict_shares(evidence, pooling.then, target) if pooling.is_like else None
        is_unheard = np.asarray(np.isnan(evidence.preference[:, ask]).any(axis=1))
        return cls(first, _columns(evidence, then), overruling, is_unheard)

    def take(self, rows: Mask) -> "JuryInputs":
        overruling = None if self.overruling is None else self.overruling[rows]
        return JuryInputs(self.first[rows], self.later[rows], overruling, self.is_unheard[rows])


def _columns(evidence: Evidence, experts: Mask) -> Floats:
    """A probability tells little of a very high or low score, such as a reward model gives every response."""
    return np.hstack([2 * evidence.probability[:, experts] - 1, np.arcsinh(evidence.preference[:, experts])])


def fit_lines(inputs: JuryInputs, shares: Floats, target: Target) -> JuryLines:
    """`shares` are the labels from 0 to 1. The result passes nothing on."""
    lines = JuryLines(first=_fit(inputs.first, shares, target))
    if inputs.later.shape[1] and inputs.overruling is None:
        lines.later = _fit(np.hstack([inputs.first, inputs.later]), shares, target)
    if target.scale:
        lines.stretch = float(shares.std() / max(first_values(lines, inputs).std(), _EDGE))
    return lines


def _fit(columns: Floats, shares: Floats, target: Target) -> Line:
    """The penalty grows with the inputs that vary, so that a lone expert is hardly shrunk."""
    varied = np.nan_to_num(np.fmax.reduce(columns, axis=0) - np.fmin.reduce(columns, axis=0)) > _EDGE
    count = max(int(varied.sum()) - 1, 1)
    penalty = min(count * min(count, PENALTY_PER_INPUT), MOST_PENALTY)
    if not target.is_pairwise:
        return fit_line(columns, shares, penalty, is_logistic=not target.scale)
    line = fit_line(np.vstack([columns, -columns]), np.append(shares, 1 - shares), 2 * penalty, is_logistic=True)
    return line.model_copy(update={"centres": [0.0] * len(line.weights), "intercept": 0.0})


def first_values(lines: JuryLines, inputs: JuryInputs) -> Floats:
    return apply(lines.first, inputs.first[:, : len(lines.first.weights)]).round(12)


def later_values(lines: JuryLines, inputs: JuryInputs) -> Floats:
    """NaN where no later expert gave a verdict."""
    if not lines.later:
        return np.full(len(inputs.first), np.nan) if inputs.overruling is None else inputs.overruling
    values = apply(lines.later, np.hstack([inputs.first[:, : len(lines.first.weights)], inputs.later])).round(12)
    return np.where(np.isnan(inputs.later).all(axis=1), np.nan, values)


def cut_of(inputs: JuryInputs, target: Target) -> float:
    """A judge's verdicts have been cut at the criterion's threshold already."""
    return target.cut if inputs.overruling is None else 0.5


def doubt_for(margins: Floats, share: float) -> float:
    """Return the margin under which the nearest to this share of the items lie. Written verdicts leave few margins."""
    levels, counts = np.unique(margins, return_counts=True)
    below = int(np.abs(np.append(0, counts.cumsum()) - share * len(margins)).argmin())
    return float(np.concatenate([[0], (levels[:-1] + levels[1:]) / 2, [1]])[below])


def systems_to_hold_out(systems: Integers) -> dict[str, Mask]:
    """Return the rows of each system that has enough of them. `systems` has a column for each response of an item."""
    names, counts = np.unique(systems[systems != ""].astype(str), return_counts=True)
    kept = [str(names[at]) for at in np.argsort(-counts, kind="stable") if counts[at] >= FEWEST_OF_A_SYSTEM]
    rows = {name: np.asarray((systems == name).any(axis=1)) for name in kept[:MOST_SYSTEMS]}
    return {name: own for name, own in rows.items() if (~own).sum() >= FEWEST_OF_A_SYSTEM}


@dataclass(frozen=True)
class JuryFit:
    lines: JuryLines
    chosen: str = JURY
    cascade: None = None
    """It has two turns of its own, which `passes_on` tells apart."""

    def methods(self, evidence: Evidence, target: Target) -> dict[str, LearnedMethod]:
        pooling = evidence.pooling
        later = evidence.named([*pooling.then, *pooling.check]) & asked_about(evidence, target)
        return {"baer": LearnedMethod("head", evidence.named(pooling.ask) | later)}

    def passes_on(self, evidence: Evidence, target: Target) -> Mask:
        inputs = JuryInputs.of(evidence, target)
        margins = np.abs(first_values(self.lines, inputs) - cut_of(inputs, target))
        return np.asarray(((margins < self.lines.doubt) | inputs.is_unheard) & bool(inputs.later.shape[1]))

    def predict(self, evidence: Evidence, target: Target, methods: Sequence[str], absent: Mask) -> list[Predictions]:
        """An item that an earlier fit was sure of was not passed on, and keeps the verdict of the first turn."""
        inputs, is_unsure, pooling = JuryInputs.of(evidence, target), self.passes_on(evidence, target), evidence.pooling
        later, ask = later_values(self.lines, inputs), evidence.named(pooling.ask)
        is_overruled = is_unsure & ~np.isnan(later)
        is_blank = ask.any() & np.isnan(evidence.preference[:, ask]).all(axis=1)
        value = np.where(is_overruled, later, np.where(is_blank, np.nan, first_values(self.lines, inputs)))
        is_lacking = absent[:, evidence.named(pooling.then) & asked_about(evidence, target)].any(axis=1)
        covered = (is_overruled | ~inputs.is_unheard) & ~(is_unsure & is_lacking)
        if target.is_signed:
            return [signed(logit(value.clip(_EDGE, 1 - _EDGE)).round(9) + 0.0, value, covered) for _ in methods]
        decision, centre = cut_at(value, cut_of(inputs, target)), self.lines.first.intercept
        # A fit is drawn towards the mean, and a rate must not be: its grades get the spread of what it learned from.
        grade = (centre + self.lines.stretch * (value - centre)).clip(0, 1) if target.scale else decision
        return [Predictions(value, value, decision, covered, grade) for _ in methods]

    def shares(self, evidence: Evidence, target: Target) -> Floats:
        """Return what each expert adds to the log-odds."""
        inputs, shares = JuryInputs.of(evidence, target), np.zeros(evidence.preference.shape)
        ask, then = evidence.named(evidence.pooling.ask), evidence.named(evidence.pooling.then)
        rows = self.passes_on(evidence, target) & ~np.isnan(later_values(self.lines, inputs))
        first = inputs.first[:, : len(self.lines.first.weights)]
        shares[np.ix_(~rows, ask)] = _by_expert(self.lines.first, first[~rows], 0, ask.sum())
        if later := self.lines.later:
            columns = np.hstack([first, inputs.later])[rows]
            shares[np.ix_(rows, ask)] = _by_expert(later, columns, 0, ask.sum())
            shares[np.ix_(rows, then)] = _by_expert(later, columns, first.shape[1], then.sum())
        elif rows.any():
            shares[np.ix_(rows, then)] = self.predict(evidence, target, ["baer"], evidence.absent)[0].value[rows, None]
        return shares


def _by_expert(line: Line, columns: Floats, start: int, experts: int) -> Floats:
    parts = (np.nan_to_num(columns - line.centres) * line.weights)[:, start : start + 2 * experts]
    return np.asarray(parts[:, :experts] + parts[:, experts:])


FittedJury = CrossFitted[JuryFit]


@dataclass(frozen=True)
class JuryLearner(Learner[JuryFit]):
    usual: Learner[Any]
    """The target's own, which says what the jury's experts come to while there is too little to learn from."""
    is_like: bool

    stops_early = is_slow = False

    @property
    def fallback_name(self) -> str:  # type: ignore[override]
        return self.usual.fallback_name

    def reads(self, evidence: Evidence, labels: Floats) -> Mask:
        """A judge's tie is a verdict to be like."""
        return ~np.isnan(labels) if self.is_like else self.usual.reads(evidence, labels)

    def learns_from(self, training: Training, target: Target) -> Mask:
        return self.reads(training.evidence, training.labels) & ~JuryInputs.of(training.evidence, target).is_unheard

    def fit(self, training: Training, target: Target) -> JuryFit:
        inputs = JuryInputs.of(training.evidence, target)
        lines = fit_lines(inputs, (1 + training.labels) / 2 if target.is_signed else training.labels, target)
        margins = np.abs(first_values(lines, inputs) - cut_of(inputs, target))
        lines.doubt = doubt_for(margins, training.evidence.pooling.passed_on)
        return JuryFit(lines)

    def pool(self, evidence: Evidence, target: Target) -> Mask:
        return self.usual.pool(evidence, target)

    def fallback(self, evidence: Evidence, target: Target) -> Predictions:
        return self.usual.fallback(evidence, target)

    def plain_mean(self, evidence: Evidence, target: Target) -> Predictions:
        return self.usual.plain_mean(evidence, target)

    def method_names(self, target: Target, protocols: set[str], has_head: bool, custom: Iterable[str]) -> set[str]:
        return self.usual.method_names(target, protocols, False, custom)

    def assess(self, head: FittedJury, training: Training) -> FittedJury:
        evidence, target = training.evidence, head.target
        predicted = head.predict(evidence, np.ones(len(evidence), dtype=bool))
        grades = predicted.grade if target.is_signed else without_ties(predicted.grade, target)
        head = replace(head, agreement=Agreement.of(verdict_shares(evidence, head.pooling.check, target) - grades))
        if self.is_like:
            return head
        if not target.is_signed:
            return replace(head, errors=self._relation(head, training))
        labels, leads = np.where(training.is_typical, training.labels, np.nan), evidence.length_lead
        signs = verdicts(predicted.value)
        return replace(
            head, errors=reliability.measure(signs, labels, leads if target.is_pairwise else None, evidence.prompt)
        )

    def _relation(self, head: FittedJury, training: Training) -> error_models.Relation | None:
        """A fit misjudges a system that it has not seen by more than the others, and a gate is mostly on a new one."""
        if not (relation := relation_of(head, training, "baer")):
            return None
        values = np.full(len(training.labels), np.nan)
        for rows in systems_to_hold_out(training.systems[:, None]).values():
            fit, own = self.fit(training.take(~rows), head.target), training.evidence.take(rows)
            values[rows] = fit.predict(own, head.target, ["baer"], own.absent)[0].value
        labels = np.where(training.is_typical, training.labels, np.nan)
        unseen = error_models.measure(values, labels, training.evidence.prompt, systems=training.systems)
        return replace(relation, system_reach=max(relation.system_reach, unseen.system_reach if unseen else 0))

    def identity(self, trainings: Mapping[Target, Training], origin: HeadOrigin) -> Sequence[object]:
        training = next(iter(trainings.values()))
        evidence, labels = training.evidence, [trainings[t].labels for t in sorted(trainings, key=lambda t: t.name)]
        arrays = evidence.preference, evidence.probability, evidence.measures, evidence.length, evidence.length_lead
        more = evidence.openings, evidence.prompt, training.is_typical, origin.seen, *labels
        names = origin.benchmark, origin.judge, evidence.kind, evidence.experts, evidence.pooling.identity
        definitions, systems = {target.name: target.definition for target in trainings}, training.systems.tolist()
        return JURY, PROCEDURE, names, origin.versions, definitions, origin.guidelines, systems, digest(arrays + more)

    def store(self, heads: Sequence[tuple[FittedJury, Training]]) -> dict[str, Any]:
        (first, training), *_ = heads
        needs = {head.target: head.needs(own.evidence) for head, own in heads}
        experts: list[dict[str, Any]] = [
            {"needed": bool(is_needed)} for is_needed in np.any(list(needs.values()), axis=0)
        ]
        stored: dict[str, Any] = {"format": JURY_FORMAT, "experts": experts, "gates": (), "final": None, "folds": []}
        stored["juries"] = dict(_stored_juries(head for head, _ in heads))
        if first.target.is_signed:
            for expert, accuracy in zip(experts, expert_accuracy(training.evidence, training.labels), strict=True):
                expert["accuracy"] = None if self.is_like or np.isnan(accuracy) else accuracy
            return stored | {"reliability": first.errors}
        stored["criteria"] = {
            head.target.name: CriterionHead(
                definition=dict(head.target.definition),
                labels=int(self.learns_from(own, head.target).sum()),
                needs=np.flatnonzero(needs[head.target]).tolist(),
                relation=head.errors,
                is_jury=bool(head.final),
            )
            for head, own in heads
        }
        return stored

    def restore(self, head: FittedJury, document: HeadDocument) -> FittedJury:
        if not (stored := document.juries.get(head.target.name)):
            return head
        criterion = document.criteria.get(head.target.name)
        errors = criterion.relation if criterion else document.reliability
        folds = tuple(map(JuryFit, stored.folds))
        return replace(head, final=JuryFit(stored.final), folds=folds, errors=errors, agreement=stored.agreement)


def _stored_juries(heads: Iterable[FittedJury]) -> Iterator[tuple[str, JuryHead]]:
    for head in heads:
        if head.final:
            folds = [fit.lines for fit in head.folds]
            yield head.target.name, JuryHead(final=head.final.lines, folds=folds, agreement=head.agreement)
