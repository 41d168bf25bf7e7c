"""Ranks systems by one method's verdicts, and compares a ranking with an outside one.

Ratings are Bradley-Terry's on the Elo scale, with ties as half wins and intervals that resample prompts.
"""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import scipy  # Its `sparse` and `stats` are slow to import, and load on first use.
from scipy.special import expit, logit

from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.newton import minimise
from judgehouse.heads.statistics import Mean, root_mean_square
from judgehouse.heads.statistics.correction import correct
from judgehouse.heads.statistics.failures import counted_failures, with_failures
from judgehouse.heads.statistics.means import Prompts

_MOST_DENSE_CELLS = 10_000_000


class Design:
    """The design matrix of a Bradley-Terry regression. It is mostly zeros, so only its products are ever formed.

    A row has 1 in the column of system a, -1 in that of b, and then the style.
    """

    def __init__(self, a: Integers, b: Integers, systems: int, style: Floats) -> None:
        self._a, self._b, self._pairing, self._systems = a, b, a * systems + b, systems
        self._style = np.ascontiguousarray(style.T)

    def margins(self, strengths: Floats) -> Floats:
        return strengths[self._a] - strengths[self._b] + strengths[self._systems :] @ self._style

    def sums(self, weight: Floats) -> Floats:
        by_system = np.bincount(self._a, weight, self._systems) - np.bincount(self._b, weight, self._systems)
        return np.concatenate([by_system, self._style @ weight])

    def squares(self, weight: Floats) -> Floats:
        """Return X'WX."""
        count, result = self._systems, np.empty((self._systems + len(self._style),) * 2)
        met = np.bincount(self._pairing, weight, count**2).reshape(count, -1)
        result[:count, :count] = np.diag((met + met.T).sum(axis=1)) - met - met.T
        for column, feature in enumerate(self._style, count):
            result[column] = result[:, column] = self.sums(weight * feature)
        return result

    def summed_squares(self, weight: Floats, prompts: Integers, width: int) -> Floats:
        """Return Z'Z in the first columns. Z has a row for each prompt: the weighted sum of its games' rows."""
        count, clusters = len(prompts), int(prompts.max()) + 1
        columns = np.concatenate([self._a[:count], self._b[:count], np.arange(self._systems, width).repeat(count)])
        values = np.concatenate([weight, -weight, *(self._style[: width - self._systems, :count] * weight)])
        rows = np.concatenate([prompts] * (2 + width - self._systems))
        if clusters * width > _MOST_DENSE_CELLS:
            summed = scipy.sparse.csr_array((values, (rows, columns)), shape=(clusters, width))
            return (summed.T @ summed).toarray()
        summed = np.bincount(rows * width + columns, values, clusters * width).reshape(clusters, width)
        return (summed.T @ summed).astype(float)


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
    """One method's results on the games."""

    probability: Floats
    weight: Floats
    wins: Floats
    """Of each system over each other."""
    is_damped: Mask
    ties: Floats
    """The tied games that each pairing is given."""


class BradleyTerry:
    """A rating model for some games: who met whom, on which prompt and in what style. Methods share one.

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
    is_reached = links + np.eye(len(links))
    for _ in range(len(links).bit_length()):
        is_reached = np.sign(is_reached @ is_reached)
    return is_reached > 0


def _maximise(design: Design, target: Floats, weight: Floats, penalty: Floats, start: Floats) -> tuple[Floats, Floats]:
    """Return the likeliest strengths, and the curvature there."""

    def loss(strengths: Floats) -> tuple[float, Floats]:
        margins = design.margins(strengths)
        value = weight @ (np.logaddexp(0, margins) - target * margins) + strengths @ penalty @ strengths / 2
        return float(value), design.sums(weight * (expit(margins) - target)) + penalty @ strengths

    def curvature(strengths: Floats) -> Floats:
        chance = expit(design.margins(strengths))
        return design.squares(weight * chance * (1 - chance)) + penalty

    result = minimise(loss, curvature, start)
    return result, curvature(result)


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


FAILURES = "A failed call counts as a loss for its system. It lowers that one's rating, and is no win for the other."
DIFFERENT_OPPONENTS = (
    "The systems met different opponents, or not equally often. An order by rating allows for that, and the win rates "
    "do not."
)
STYLES_APART = "The systems' styles hardly overlap, so style cannot be told from quality: do not rely on this rate."


class Games(NamedTuple):
    """A benchmark's items, as far as rankings need them. A system is a number, or -1 where there is none."""

    a: Integers
    b: Integers | None
    """None for answers, whose win rate is the share judged correct."""
    prompt: Integers
    style: Floats
    outcome: Floats
    """The label as 1, a half or 0 where it belongs to a random sample, and else NaN."""
    has_failed: Mask | None = None
    """For each item, whether a's call failed, and whether b's did."""


class Standing(NamedTuple):
    system: int
    adjustment: Literal["none", "style", "labels"]
    n: int
    coverage: float
    win_rate: float
    ci_low: float
    ci_high: float
    rating: float | None = None
    rating_low: float | None = None
    rating_high: float | None = None
    rating_group: int | None = None
    note: str | None = None

    def noting(self, note: str) -> "Standing":
        return self._replace(note=f"{self.note} {note}" if self.note else note)

    def opposite(self) -> "Standing":
        """As it would be if every verdict were turned round."""
        low, high = (None if end is None else 2 * ELO_CENTRE - end for end in (self.rating_high, self.rating_low))
        rating = None if self.rating is None else 2 * ELO_CENTRE - self.rating
        rates = self._replace(win_rate=1 - self.win_rate, ci_low=1 - self.ci_high, ci_high=1 - self.ci_low)
        return rates._replace(rating=rating, rating_low=low, rating_high=high)


class _Player(NamedTuple):
    """A system's judged games."""

    system: int
    rows: Integers
    is_a: Mask
    coverage: float
    has_style_apart: bool
    prompts: Prompts
    has_failed: Mask

    def chance(self, chance_of_a: Floats) -> Floats:
        return np.where(self.has_failed, 0, np.where(self.is_a, chance_of_a[self.rows], 1 - chance_of_a[self.rows]))

    def mean(self, chance_of_a: Floats, weight: Floats) -> Mean:
        return self.prompts.mean(self.chance(chance_of_a), weight[self.rows]) if len(self.rows) else Mean(0.5, 0, 1)

    def standing(self, adjustment: Literal["none", "style"], mean: Mean) -> Standing:
        note = FAILURES if self.has_failed.any() else None
        if self.has_style_apart and adjustment == "style":
            note = STYLES_APART
        figures = len(self.rows), self.coverage, mean.value, *mean.share_interval
        return Standing(self.system, adjustment, *figures, note=note)


class JudgedGames:
    """The games that a method has judged. It ranks the systems by any method that judged the same."""

    def __init__(self, games: Games, has_verdict: Mask) -> None:
        b = np.full(len(games.a), -1) if games.b is None else games.b
        is_game = (games.a >= 0) & (games.a != b) & ((b >= 0) | (games.b is None))
        self._failed = failed = np.zeros((len(b), 2), bool) if games.has_failed is None else games.has_failed
        self._games, self._players = games, list[_Player]()
        self._is_judged = is_game & _with_their_failures(
            has_verdict, failed[:, 0] | failed[:, 1], games.a, b, games.prompt
        )
        systems = np.setdiff1d(np.append(games.a[self._is_judged], b[self._is_judged]), [-1])
        for system in systems.tolist():
            plays = (games.a == system) | (b == system)
            has_failed = np.where(games.a == system, failed[:, 0], failed[:, 1])
            rows = np.flatnonzero(plays & self._is_judged & (has_failed | ~failed.any(axis=1)))
            is_a, coverage = games.a[rows] == system, len(rows) / int((plays & is_game).sum())
            is_apart = len(rows) > 0 and not styles_overlap(games.style[rows] * np.where(is_a, 1, -1)[:, None])
            prompts = Prompts(games.prompt[rows])
            self._players.append(_Player(system, rows, is_a, coverage, is_apart, prompts, has_failed[rows]))
        self._model, self._known, self._is_uneven = None, dict[bytes, list[Standing]](), False
        if games.b is not None and self._players:
            a, b = (np.searchsorted(systems, side[self._is_judged]) for side in (games.a, b))
            self._model = BradleyTerry(a, b, games.prompt[self._is_judged], len(systems), games.style[self._is_judged])
            self._is_uneven = _is_uneven(a, b, len(systems))

    def rank(self, probability: Floats, weight: Floats, steady: Floats | None) -> list[Standing]:
        """`probability` is that a wins. `steady` is the one to correct by labels, if any is."""
        # Heads often give the same verdicts, and `baer` always those of another method.
        key = hashlib.sha256(probability.tobytes() + weight.tobytes()).digest()
        if key not in self._known:
            self._known[key] = self._by_verdicts(probability, weight)
        result = [*self._known[key], *(() if steady is None else self._by_labels(steady))]
        return [standing.noting(DIFFERENT_OPPONENTS) for standing in result] if self._is_uneven else result

    def _by_verdicts(self, probability: Floats, weight: Floats) -> list[Standing]:
        if (is_lost := self._failed.any(axis=1)).any():
            usual = weight[self._is_judged & ~is_lost]
            weight = np.where(is_lost, usual.mean() if len(usual) else 1, weight)
            probability = np.where(is_lost, 0.5 + (self._failed[:, 1] * 1.0 - self._failed[:, 0]) / 2, probability)
        means = [player.mean(probability, weight) for player in self._players]
        result = [player.standing("none", mean) for player, mean in zip(self._players, means, strict=True)]
        if self._model:
            ratings, controlled = self._model.rate(probability[self._is_judged], weight[self._is_judged])
            styled = [
                player.standing("style", m) for player, m in zip(self._players, controlled.win_rates, strict=True)
            ]
            result = [*_rated(result, ratings), *_rated(styled, controlled)]
        # A system whose opponents always failed has no win rate.
        return [standing for standing in result if standing.n]

    def _by_labels(self, steady: Floats) -> Iterator[Standing]:
        outcome, prompts = self._games.outcome, self._games.prompt
        for player in () if np.isnan(outcome).all() else self._players:
            labels = with_failures(player.chance(outcome), player.has_failed, prompts[player.rows])
            if result := correct(player.chance(steady), labels, prompts[player.rows]):
                interval = result.win_rate, result.ci_low, result.ci_high
                yield Standing(player.system, "labels", len(player.rows), player.coverage, *interval)


def _is_uneven(a: Integers, b: Integers, systems: int) -> bool:
    """Whether some two systems met less than half as often as some other two, or never."""
    games = np.unique(np.minimum(a, b) * systems + np.maximum(a, b), return_counts=True)[1]
    return bool(len(games) < systems * (systems - 1) // 2 or 2 * games.min() < games.max())


def _with_their_failures(has_verdict: Mask, has_failed: Mask, a: Integers, b: Integers, prompts: Integers) -> Mask:
    """Where only a sample of two systems' games has verdicts, the same share of their failures counts."""
    counts = has_verdict & ~has_failed
    low, high = np.minimum(a, b), np.maximum(a, b)
    for one, other in set(zip(low[has_failed].tolist(), high[has_failed].tolist(), strict=True)):
        rows = (low == one) & (high == other)
        counts[rows] |= counted_failures(has_verdict[rows], has_failed[rows], prompts[rows])
    return counts


def _rated(standings: list[Standing], ratings: Ratings) -> Iterator[Standing]:
    is_split = ratings.group.any()
    for index, standing in enumerate(standings):
        notes, prompts = [standing.note] if standing.note else [], ratings.win_rates[index].prompts
        if is_split:
            notes.append("Not all systems are connected: ratings compare only within a rating_group.")
        if ratings.is_damped[index]:
            notes.append("Some system never loses or never wins: each pairing was given one tied game.")
        elo = Mean(float(ratings.elo[index]), float(ratings.elo_error[index]), prompts)
        # Resampling cannot show the doubt in a clean sweep, or in a single prompt.
        low, high = elo.interval if prompts > 1 and not ratings.is_damped[index] else (None, None)
        group, note = int(ratings.group[index]) + 1, " ".join(notes) or None
        yield standing._replace(rating=elo.value, rating_low=low, rating_high=high, rating_group=group, note=note)


@dataclass(frozen=True)
class Correlation:
    systems: int
    pearson: float | None = None
    spearman: float | None = None
    kendall: float | None = None


def correlate(ours: Mapping[str, float], theirs: Mapping[str, float]) -> Correlation:
    """Over the systems that both have. With under three, or no spread, there is nothing to say."""
    shared = sorted(ours.keys() & theirs.keys())
    x, y = ([ratings[system] for system in shared] for ratings in (ours, theirs))
    if len(shared) < 3 or min(np.ptp(x), np.ptp(y)) < 1e-9:
        return Correlation(len(shared))
    measures = (scipy.stats.pearsonr, scipy.stats.spearmanr, scipy.stats.kendalltau)
    return Correlation(len(shared), *(float(measure(x, y).statistic) for measure in measures))
