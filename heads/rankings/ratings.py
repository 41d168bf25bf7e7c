"""Bradley-Terry ratings on the Elo scale, with ties as half wins and intervals that resample prompts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.newton import minimise
from judgehouse.heads.rankings.design import Design
from judgehouse.heads.statistics import Mean, root_mean_square

ELO_PER_LOG_ODDS = 400 / np.log(10)
ELO_CENTRE = 1000

_STYLE_PENALTY = 1.0
"""Keeps the fit defined where style alone separates the winners, or tells the systems apart."""


@dataclass(frozen=True)
class Ratings:
    elo: Floats
    elo_error: Floats
    group: Integers
    """Systems that comparisons connect. Each group's mean is ELO_CENTRE, and groups cannot be compared."""
    is_damped: Mask
    """In this system's group some never lose or never win, so each pairing was given one tied game."""
    win_rates: list[Mean]
    """What the ratings predict over each system's own games, at equal style."""


class _Results(NamedTuple):
    """One method's, in a league."""

    probability: Floats
    weight: Floats
    wins: Floats
    """Of each system over each other."""
    is_damped: Mask
    ties: Floats
    """The tied games that each pairing is given."""


class League:
    """Who met whom, on which prompt and in what style. Methods that judged the same games share one.

    Systems are numbered from 0, and each must have a game. `style` has a's features less b's.
    """

    def __init__(self, a: Integers, b: Integers, prompt: Integers, systems: int, style: Floats) -> None:
        self._systems, self._pairing = systems, a * systems + b
        self._prompts, games = np.unique(prompt, return_inverse=True)[1], self._table(np.ones(len(a)))
        first, second = self._met = np.nonzero(np.triu(games + games.T))
        self._meets = _chained(games + games.T > 0)
        self._group = np.unique(self._meets.argmax(axis=1), return_inverse=True)[1]
        style = style[:, style.any(axis=0)]
        style = np.vstack([style / root_mean_square(style), np.zeros((len(first), style.shape[1]))])
        self._pairings = Design(first, second, systems, np.zeros((len(first), 0)))
        # After the games come the pairings, each with a row for the tied game that it may be given.
        self._games = Design(np.append(a, first), np.append(b, second), systems, style)
        # Only differences are known, so a penalty on each group's sum fixes its level and changes nothing else.
        self._penalty = np.diag(np.append(np.zeros(systems), np.full(style.shape[1], _STYLE_PENALTY)))
        self._penalty[:systems, :systems] = self._meets

    def rate(self, probability: Floats, weight: Floats) -> tuple[Ratings, Ratings]:
        """Return the ratings as they are, and at equal style. `probability` is that a wins. Weights are positive."""
        # Finite ratings exist only where a chain of wins leads from every system to every other.
        beats = _chained(self._table(probability) + self._table(1 - probability).T > 0.01)
        is_damped = (self._meets & ~(beats & beats.T)).sum(axis=1) > 0
        wins = self._table(weight * probability) + self._table(weight * (1 - probability)).T
        results = _Results(probability, weight, wins, is_damped, is_damped[self._met[0]].astype(float))
        plain = self._fit_pairings(results)
        return self._ratings(results, *plain), self._ratings(results, *self._fit_games(results, near=plain[0]))

    def _fit_pairings(self, results: _Results) -> tuple[Floats, Floats]:
        """Without style, only each pairing's totals matter."""
        count, played = self._systems, (results.wins + results.wins.T)[self._met] + results.ties
        share = (results.wins[self._met] + results.ties / 2) / played
        # With two systems, this start is the answer.
        start = self._pairings.sums(logit(share.clip(0.01, 0.99))) / self._meets.sum(axis=1)
        return _maximise(self._pairings, share, played, self._penalty[:count, :count], start)

    def _fit_games(self, results: _Results, near: Floats) -> tuple[Floats, Floats]:
        share = np.append(results.probability, np.full(len(results.ties), 0.5))
        weight = np.append(results.weight, results.ties)
        return _maximise(self._games, share, weight, self._penalty, self._with_style(near))

    def _ratings(self, results: _Results, strengths: Floats, curvature: Floats) -> Ratings:
        count, clusters = self._systems, int(self._prompts.max()) + 1
        expected = expit(self._games.margins(self._with_style(strengths))[: len(self._prompts)])
        residuals, inverse = results.weight * (results.probability - expected), np.linalg.inv(curvature)[:count]
        squares = self._games.summed_squares(residuals, self._prompts, len(strengths))
        covariance = inverse @ squares @ inverse.T * clusters / max(clusters - 1, 1)
        return Ratings(
            ELO_CENTRE + ELO_PER_LOG_ODDS * strengths[:count],
            ELO_PER_LOG_ODDS * np.sqrt(np.maximum(covariance.diagonal(), 0)),
            self._group,
            results.is_damped,
            _predicted_win_rates(results.wins + results.wins.T, strengths[:count], covariance, clusters),
        )

    def _with_style(self, strengths: Floats) -> Floats:
        """Style counts for nothing in a fit that had none."""
        return np.concatenate([strengths, np.zeros(len(self._penalty) - len(strengths))])

    def _table(self, values: Floats) -> Floats:
        """Sum over the games, with a row for each a and a column for each b."""
        return np.bincount(self._pairing, values, self._systems**2).reshape(self._systems, -1).astype(float)


def _chained(links: Mask) -> Mask:
    """Return from where to where a chain of these links leads."""
    reach = links + np.eye(len(links))
    for _ in range(len(links).bit_length()):
        reach = np.sign(reach @ reach)
    return reach > 0


def _maximise(design: Design, target: Floats, weight: Floats, penalty: Floats, start: Floats) -> tuple[Floats, Floats]:
    """Return the likeliest strengths, and the curvature there."""

    def loss(strengths: Floats) -> tuple[float, Floats]:
        margins = design.margins(strengths)
        value = weight @ (np.logaddexp(0, margins) - target * margins) + strengths @ penalty @ strengths / 2
        return float(value), design.sums(weight * (expit(margins) - target)) + penalty @ strengths

    def curvature(strengths: Floats) -> Floats:
        chance = expit(design.margins(strengths))
        return design.squares(weight * chance * (1 - chance)) + penalty

    found = minimise(loss, curvature, start)
    return found, curvature(found)


def _predicted_win_rates(meetings: Floats, strengths: Floats, covariance: Floats, prompts: int) -> list[Mean]:
    opponents = meetings / meetings.sum(axis=1, keepdims=True)
    chance = expit(strengths[:, None] - strengths)
    slopes = opponents * chance * (1 - chance)
    gradients = np.diag(slopes.sum(axis=1)) - slopes
    errors = np.sqrt(np.maximum((gradients @ covariance @ gradients.T).diagonal(), 0))
    return [Mean(float(r), float(e), prompts) for r, e in zip((opponents * chance).sum(axis=1), errors, strict=True)]


def styles_overlap(leads: Floats) -> bool:
    """`leads` are one system's over its opponents. If one hardly ever nears 0, equal style is a guess."""
    return not len(leads) or not (np.abs(leads.mean(axis=0)) > np.maximum(2 * leads.std(axis=0), 0.05)).any()
