"""Bradley-Terry ratings on the Elo scale, with ties as half wins and intervals that resample prompts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.statistics import Mean, root_mean_square

ELO_PER_LOG_ODDS = 400 / np.log(10)
ELO_CENTRE = 1000

_STYLE_PENALTY = 1.0
"""Keeps the fit defined where style alone separates the winners, or tells the systems apart."""


class Games(NamedTuple):
    """One row for each comparison. Systems are numbered from 0."""

    a: Integers
    b: Integers
    probability: Floats
    """That a wins."""
    weight: Floats
    prompt: Integers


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


def rate(games: Games, systems: int, style: Floats | None = None) -> Ratings:
    """`style` has a's features less b's. Every system must have a game."""
    count = len(games.a)
    group, is_damped = _connect(games, systems)
    met = np.flatnonzero(np.bincount(np.minimum(games.a, games.b) * systems + np.maximum(games.a, games.b)))
    met = met[is_damped[met // systems]]
    target = np.append(games.probability, np.full(len(met), 0.5))
    weight = np.append(games.weight, np.ones(len(met)))
    style = np.zeros((count, 0)) if style is None else style / root_mean_square(style)
    a, b = np.append(games.a, met // systems), np.append(games.b, met % systems)
    design = _Design(a, b, systems, np.pad(style, [(0, len(met)), (0, 0)]))

    # Only differences are known, so a penalty on each group's sum fixes its level and changes nothing else.
    penalty = np.diag(np.append(np.zeros(systems), np.full(style.shape[1], _STYLE_PENALTY)))
    penalty[:systems, :systems] = group[:, None] == group
    strengths, curvature = _maximise(design, target, weight, penalty)

    prompts = np.unique(games.prompt, return_inverse=True)[1]
    residuals = (weight * (target - expit(design.margins(strengths))))[:count]
    by_prompt = sparse.csr_array((residuals, (prompts, np.arange(count))), shape=(prompts.max() + 1, len(a)))
    inverse, clusters = np.linalg.inv(curvature), by_prompt.shape[0]
    covariance = inverse @ design.summed_squares(by_prompt) @ inverse * clusters / max(clusters - 1, 1)
    covariance = covariance[:systems, :systems]
    return Ratings(
        ELO_CENTRE + ELO_PER_LOG_ODDS * strengths[:systems],
        ELO_PER_LOG_ODDS * np.sqrt(covariance.diagonal().clip(0)),
        group,
        is_damped,
        _predicted_win_rates(games, strengths[:systems], covariance, clusters),
    )


class _Design:
    """The regression's matrix, as a sparse part for the systems and a dense one for style."""

    def __init__(self, a: Integers, b: Integers, systems: int, style: Floats) -> None:
        self._pairing, self._systems, self._style = a * systems + b, systems, style
        entries = np.tile([1.0, -1.0], len(a)), np.column_stack([a, b]).ravel(), np.arange(0, 2 * len(a) + 1, 2)
        self._sides = sparse.csr_array(entries, shape=(len(a), systems))

    def margins(self, strengths: Floats) -> Floats:
        return self._sides @ strengths[: self._systems] + self._style @ strengths[self._systems :]

    def sums(self, weight: Floats) -> Floats:
        return np.append(self._sides.T @ weight, weight @ self._style)

    def squares(self, weight: Floats) -> Floats:
        """Return X'WX."""
        met = np.bincount(self._pairing, weight, self._systems**2).reshape(self._systems, -1)
        weighted = self._style * weight[:, None]
        crossed = self._sides.T @ weighted
        laplacian = np.diag((met + met.T).sum(axis=1)) - met - met.T
        return np.block([[laplacian, crossed], [crossed.T, self._style.T @ weighted]])

    def summed_squares(self, summing: sparse.csr_array) -> Floats:
        """Return Z'Z for Z = `summing` @ X."""
        sides, style = summing @ self._sides, summing @ self._style
        crossed = sides.T @ style
        return np.block([[(sides.T @ sides).toarray(), crossed], [crossed.T, style.T @ style]])


def _connect(games: Games, systems: int) -> tuple[Integers, Mask]:
    """Finite ratings exist only where a chain of wins leads from every system to every other."""
    wins = np.zeros((systems, systems))
    np.add.at(wins, (games.a, games.b), games.probability)
    np.add.at(wins, (games.b, games.a), 1 - games.probability)
    group = connected_components(wins, connection="weak")[1]
    chained = connected_components(wins > 0.01, connection="strong")[1]
    return group, np.array([len(set(chained[group == own])) > 1 for own in group])


def _maximise(design: _Design, target: Floats, weight: Floats, penalty: Floats) -> tuple[Floats, Floats]:
    def loss(strengths: Floats) -> tuple[float, Floats]:
        margins = design.margins(strengths)
        value = weight @ (np.logaddexp(0, margins) - target * margins) + strengths @ penalty @ strengths / 2
        return float(value), design.sums(weight * (expit(margins) - target)) + penalty @ strengths

    def curvature(strengths: Floats) -> Floats:
        chance = expit(design.margins(strengths))
        return design.squares(weight * chance * (1 - chance)) + penalty

    options = {"gtol": 1e-8 * weight.sum(), "initial_trust_radius": 10.0}
    start = np.zeros(len(penalty))
    found = optimize.minimize(loss, start, method="trust-exact", jac=True, hess=curvature, options=options)
    return found.x, found.hess


def _predicted_win_rates(games: Games, strengths: Floats, covariance: Floats, prompts: int) -> list[Mean]:
    meetings = np.zeros(covariance.shape)
    np.add.at(meetings, (games.a, games.b), games.weight)
    opponents = (meetings + meetings.T) / (meetings + meetings.T).sum(axis=1, keepdims=True)
    chance = expit(strengths[:, None] - strengths)
    slopes = opponents * chance * (1 - chance)
    gradients = np.diag(slopes.sum(axis=1)) - slopes
    errors = np.sqrt((gradients @ covariance @ gradients.T).diagonal().clip(0))
    return [Mean(float(r), float(e), prompts) for r, e in zip((opponents * chance).sum(axis=1), errors, strict=True)]


def styles_overlap(leads: Floats) -> bool:
    """`leads` are one system's over its opponents. If one hardly ever nears 0, equal style is a guess."""
    return not len(leads) or not (np.abs(leads.mean(axis=0)) > np.maximum(2 * leads.std(axis=0), 0.05)).any()
