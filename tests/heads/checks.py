"""Simulated checks, whose truth is known. The judge's verdicts go through the real head."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, expit, ndtr

from judgehouse.heads.error_models import as_reliability, measure
from judgehouse.heads.evidence import Evidence, ExpertName
from judgehouse.heads.gates.grades import GradeGate, GradeObservations, are_picked, gate_grades
from judgehouse.heads.gates.win_rates import PairObservations, gate_win_rate
from judgehouse.heads.learners.averages import without_ties
from judgehouse.heads.targets import Target
from tests.heads.nights import LOOKS
from tests.heads.simulation import fitted


class Batch(NamedTuple):
    said: np.ndarray
    label: np.ndarray
    prompt: np.ndarray
    length: np.ndarray
    system: np.ndarray

    @property
    def evidence(self):
        said, blank = self.said[:, None], np.zeros((len(self.said), 1))
        matrices = 2 * said - 1, 2 * said - 1, blank, said, blank > 0
        vectors = np.full(len(said), ""), self.length, self.prompt
        return Evidence("responses", (ExpertName("j", "rate:c"),), *matrices, *vectors, is_swappable=False)


@dataclass(frozen=True)
class Trial:
    """Means and marks run from 0 to 1. A scale has five steps."""

    mark: float = 0.8
    is_scale: bool = False
    prompts: int = 400
    per_prompt: int = 1
    labels: int = 200
    """How many responses are labelled: another benchmark's, or with `is_own` the candidate's."""
    labelled_mean: float = 0.7
    is_own: bool = False
    sample: int = 0
    """How many of the candidate's prompts have random labels."""
    skill: float = 1.2
    """From the worst label to the best, the judge's log-odds rise by twice this. Their noise is 1."""
    leniency: float = 0.0
    bend: float = 1.0
    """The judge follows the label to this power."""
    is_hard: bool = False
    careless: float = 0.0
    """The share of labels that are given at random."""
    liking: float = 0.0
    length_ratio: float = 1.0
    flattery: float = 0.0
    """What the judge adds to the candidate's log-odds."""
    whims: float = 0.0
    """The spread of what it adds to each system's. The labels then cover 12 systems."""
    hidden: float = 0.0
    """The share of the candidate's responses under the mark that get no verdict, through its fault."""
    picked: int = 0
    """Beside the labels, so many more are on the judge's lowest values among 1,000."""
    min_coverage: float | None = None
    is_trusted: bool = False

    def batch(self, draw, prompts, mean, length_ratio=1.0, extra=(0.0,)):
        prompt = np.repeat(np.arange(prompts), self.per_prompt)
        system = prompt % len(extra)
        shared, own = draw.normal(size=(2, prompts))[:, prompt], draw.normal(size=(2, len(prompt)))
        quality, noise = (shared + own) / np.sqrt(2)
        steps = 4 if self.is_scale else 1
        mean = min((mean - self.careless / 2) / (1 - self.careless), 1)
        label = (ndtr(quality)[:, None] > bdtr(np.arange(steps), steps, mean)).mean(axis=1)
        longer = np.log(length_ratio) + draw.normal(0, 0.4, len(prompt))
        odds = self.skill * (2 * label**self.bend - 1) + self.leniency + self.liking * longer + noise
        odds += np.array(extra)[system]
        label = np.where(
            draw.random(len(label)) < self.careless, draw.integers(0, steps + 1, len(label)) / steps, label
        )
        return Batch(1.0 * (odds > 0) if self.is_hard else expit(odds), label, prompt, 500 * np.exp(longer), system)

    def judge(self, batch, labels):
        """Return a function from a batch to its grades and values, the relation, and whether the labels look picked."""
        target = Target("c", "?", scale=(1, 5) if self.is_scale else None)
        head = fitted(batch.evidence, labels, target, systems=batch.system)

        def values(other):
            seen = np.full(len(other.said), other is batch)
            predicted = head.predict(other.evidence, seen)
            return np.array([without_ties(predicted.grade, target), predicted.value])

        grades, own = values(batch)
        relation = head.errors or measure(own, labels, batch.prompt, batch.length, batch.system, grades)
        return values, relation, are_picked(own, ~np.isnan(labels), batch.system)

    def lender(self, draw):
        size, whims = 1000 if self.picked else self.labels, draw.normal(0, self.whims, 12 if self.whims else 1)
        batch = self.batch(draw, size // self.per_prompt, self.labelled_mean, extra=whims)
        is_labelled = (np.arange(len(batch.said)) < self.labels) | (batch.said.argsort().argsort() < self.picked)
        return self.judge(batch, np.where(is_labelled, batch.label, np.nan))

    def responses(self, draw, mean, lent):
        """Return a candidate's responses with every label, and what labels showed of the judge."""
        batch = self.batch(draw, self.prompts, mean, self.length_ratio, [self.flattery + draw.normal(0, self.whims)])
        own = np.where(np.arange(len(batch.said)) < self.labels, batch.label, np.nan)
        values, relation, is_picked = lent or self.judge(batch, own)
        is_hidden = (batch.label < self.mark) & (draw.random(len(own)) < self.hidden)
        rows = *np.where(is_hidden, np.nan, values(batch)), batch.label, batch.prompt, batch.length
        everywhere = np.ones(len(own), dtype=bool)
        return (
            GradeObservations(*rows, everywhere, is_hidden, ~everywhere),
            None if self.is_trusted else relation,
            is_picked,
        )

    def ruling(self, draw, mean, lent):
        return self.rule(*self.responses(draw, mean, lent), self.sample)

    def rule(self, responses, relation, is_picked, sample, look=1):
        responses = responses._replace(label=np.where(responses.prompt < sample, responses.label, np.nan))
        return gate_grades(responses, GradeGate(self.mark, self.min_coverage, self.is_scale, look), relation, is_picked)

    def passes_while_labelling(self, lenders, lead=0.0, counts_looks=True, seed=0):
        """As `passes`, but ten random labels at a time are added, from 30 to 300, until the gate is met."""
        draw = np.random.default_rng([seed, 2])
        candidates = (self.responses(draw, self.mark + lead, lent) for lent in lenders)
        looks = [(count, look if counts_looks else 1) for look, count in enumerate(LOOKS, start=1)]
        return np.mean([any(not self.rule(*own, *look).fault for look in looks) for own in candidates])

    def beats(self, lenders, gates, lead=0.0, seed=0):
        """The share of comparisons on the criterion that meet the gates, against a system whose mean is the mark."""
        draw, passed = np.random.default_rng([seed, 3]), []
        for lent in lenders:
            one, relation, _ = self.responses(draw, self.mark + lead, lent)
            other, *_ = self.but(length_ratio=1).responses(draw, self.mark, lent)
            verdict, chance = (0.5 + (getattr(one, name) - getattr(other, name)) / 2 for name in ("grade", "value"))
            style = ((one.length - other.length) / (one.length + other.length))[:, None]
            meetings = PairObservations(
                verdict, chance, np.nan * chance, one.prompt, style, one.is_answered, one.is_forfeit
            )
            passed.append(not gate_win_rate(meetings, gates, relation and as_reliability(relation)).fault)
        return np.mean(passed)

    def lenders(self, count, seed=0):
        draw = np.random.default_rng([seed, 0])
        return [None if self.is_own else self.lender(draw) for _ in range(count)]

    def passes(self, lenders, lead=0.0, seed=0):
        """Return the share of candidates that meet the gate: one for each lender, so far over the mark."""
        draw = np.random.default_rng([seed, 1])
        return np.mean([not self.ruling(draw, min(self.mark + lead, 1), lent).fault for lent in lenders])

    def but(self, **changes):
        return replace(self, **changes)
