"""Simulated nightly comparisons, whose truth is known."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from judgehouse.heads.gates.slices import win_slices
from judgehouse.heads.gates.win_rates import Gates, PairObservations, gate_win_rate
from judgehouse.heads.statistics.reliability import measure

LENGTH_SPREAD = 0.5
"""The standard deviation of the logarithm of two responses' length ratio."""
LOOKS = range(30, 301, 10)


@dataclass(frozen=True)
class Night:
    win_rate: float
    prompts: int = 1500
    accuracy: float = 0.75
    """The judge's, at equal length."""
    labels: int = 200
    """On another benchmark, which measure the judge. They are drawn anew each night."""
    sample: int = 0
    """Random labels on the comparison itself."""
    liking: float = 0.0
    """The log-odds that the judge adds for e times the length."""
    length_ratio: float = 1.0
    flattery: float = 0.0
    """The log-odds that it adds for the candidate, for no reason that labels elsewhere could show."""
    hidden_losses: float = 0.0
    """The share of its losses that the candidate leaves unjudgeable. `win_rate` counts them."""

    def judged(self, draw, count, win_rate, ratio=1.0, flattery=0.0):
        truth, lengths = (
            np.where(draw.random(count) < win_rate, 1.0, -1.0),
            draw.normal(np.log(ratio), LENGTH_SPREAD, count),
        )
        score = logit(self.accuracy) * truth + self.liking * lengths + flattery + draw.logistic(size=count)
        return truth, score, np.tanh(lengths / 2)

    def play(self, draw):
        truth, score, lead = self.judged(draw, self.labels, 0.5)
        reliability = measure(np.sign(score), truth, lead, np.arange(self.labels)) if self.labels else None
        truth, score, lead = self.judged(draw, self.prompts, self.win_rate, self.length_ratio, self.flattery)
        prompt, is_hidden = np.arange(self.prompts), (truth < 0) & (draw.random(self.prompts) < self.hidden_losses)
        score[is_hidden] = np.nan
        outcome = np.where(prompt < self.sample, (1 + truth) / 2, np.nan)
        verdict = (1 + np.sign(score)) / 2
        return PairObservations(
            verdict, expit(score), outcome, prompt, lead[:, None], prompt >= 0, is_hidden
        ), reliability

    def passes(self, gates, nights, seed=0):
        """The share of nights on which the gates are met."""
        draw = np.random.default_rng(seed)
        played = (self.play(draw) for _ in range(nights))
        return np.mean([gate_win_rate(meetings, gates, reliability).fault is None for meetings, reliability in played])


def passes_while_labelling(night, gates, nights, counts_looks=True, seed=0):
    """The share of nights on which a gate is met at some point, as ten labels at a time are added, from 30 to 300."""
    draw, passed = np.random.default_rng(seed), 0
    for _ in range(nights):
        meetings, reliability = replace(night, sample=night.prompts).play(draw)
        for look, count in enumerate(LOOKS, start=1):
            sample = meetings._replace(label=np.where(meetings.prompt < count, meetings.label, np.nan))
            if not gate_win_rate(sample, replace(gates, look=look if counts_looks else 1), reliability).fault:
                passed += 1
                break
    return passed / nights


def slices_of(verdicts, names, labels=np.nan, are_random=True):
    count, labels = len(names), np.broadcast_to(labels, len(names)) * 1.0
    rest = np.arange(count), np.zeros((count, 4)), np.full(count, True), np.full(count, False)
    pairs = PairObservations(verdicts, verdicts, labels if are_random else np.nan * labels, *rest)
    return win_slices(pairs, labels, names, None, gate_win_rate(pairs, Gates(), None).errors)


def slice_alarms(bad_win_rate, nights, count=8, size=60):
    """How often the first of these slices is named, and how often any other. Those are truly even."""
    draw, names, found = np.random.default_rng(0), np.arange(count).repeat(size), []
    for _ in range(nights):
        parts = [Night(0).judged(draw, size, rate)[1] > 0 for rate in (bad_win_rate, *[0.5] * (count - 1))]
        named = {s.slice for s in slices_of(np.concatenate(parts) * 1.0, names) if s.finding == "worse"}
        found.append((0 in named, bool(named - {0})))
    return np.mean(found, axis=0)
