"""Ranks systems by one method's verdicts, and compares a ranking with an outside one."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.rankings.ratings import ELO_CENTRE, League, Ratings, styles_overlap
from judgehouse.heads.statistics import Mean
from judgehouse.heads.statistics.correction import correct
from judgehouse.heads.statistics.failures import counted_failures, with_failures
from judgehouse.heads.statistics.means import Prompts

FAILURES = "A failed call counts as a loss for its system. It lowers that one's rating, and is no win for the other."
DIFFERENT_OPPONENTS = (
    "The systems met different opponents, or not equally often. An order by rating allows for that, and the win rates "
    "do not."
)
STYLES_APART = "The systems' styles hardly overlap, so style cannot be told from quality: do not rely on this rate."


class Entries(NamedTuple):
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


class Field:
    """The games that a method has judged. It ranks the systems by any method that judged the same."""

    def __init__(self, entries: Entries, has_verdict: Mask) -> None:
        b = np.full(len(entries.a), -1) if entries.b is None else entries.b
        is_game = (entries.a >= 0) & (entries.a != b) & ((b >= 0) | (entries.b is None))
        self._failed = failed = np.zeros((len(b), 2), bool) if entries.has_failed is None else entries.has_failed
        self._entries, self._players = entries, list[_Player]()
        self._is_judged = is_game & _with_their_failures(
            has_verdict, failed[:, 0] | failed[:, 1], entries.a, b, entries.prompt
        )
        systems = np.setdiff1d(np.append(entries.a[self._is_judged], b[self._is_judged]), [-1])
        for system in systems.tolist():
            plays = (entries.a == system) | (b == system)
            has_failed = np.where(entries.a == system, failed[:, 0], failed[:, 1])
            rows = np.flatnonzero(plays & self._is_judged & (has_failed | ~failed.any(axis=1)))
            is_a, coverage = entries.a[rows] == system, len(rows) / int((plays & is_game).sum())
            is_apart = len(rows) > 0 and not styles_overlap(entries.style[rows] * np.where(is_a, 1, -1)[:, None])
            prompts = Prompts(entries.prompt[rows])
            self._players.append(_Player(system, rows, is_a, coverage, is_apart, prompts, has_failed[rows]))
        self._league, self._known, self._is_uneven = None, dict[bytes, list[Standing]](), False
        if entries.b is not None and self._players:
            a, b = (np.searchsorted(systems, side[self._is_judged]) for side in (entries.a, b))
            self._league = League(a, b, entries.prompt[self._is_judged], len(systems), entries.style[self._is_judged])
            self._is_uneven = _is_uneven(a, b, len(systems))

    def rank(self, probability: Floats, weight: Floats, steady: Floats | None) -> list[Standing]:
        """`probability` is that a wins. `steady` is the one to correct by labels, if any is."""
        # Heads often give the same verdicts, and `baer` always those of another method.
        key = hashlib.sha256(probability.tobytes() + weight.tobytes()).digest()
        if key not in self._known:
            self._known[key] = self._by_verdicts(probability, weight)
        found = [*self._known[key], *(() if steady is None else self._by_labels(steady))]
        return [standing.noting(DIFFERENT_OPPONENTS) for standing in found] if self._is_uneven else found

    def _by_verdicts(self, probability: Floats, weight: Floats) -> list[Standing]:
        if (is_lost := self._failed.any(axis=1)).any():
            usual = weight[self._is_judged & ~is_lost]
            weight = np.where(is_lost, usual.mean() if len(usual) else 1, weight)
            probability = np.where(is_lost, 0.5 + (self._failed[:, 1] * 1.0 - self._failed[:, 0]) / 2, probability)
        means = [own.mean(probability, weight) for own in self._players]
        found = [own.standing("none", mean) for own, mean in zip(self._players, means, strict=True)]
        if self._league:
            ratings, controlled = self._league.rate(probability[self._is_judged], weight[self._is_judged])
            styled = [own.standing("style", m) for own, m in zip(self._players, controlled.win_rates, strict=True)]
            found = [*_rated(found, ratings), *_rated(styled, controlled)]
        # A system whose opponents always failed has no win rate.
        return [standing for standing in found if standing.n]

    def _by_labels(self, steady: Floats) -> Iterator[Standing]:
        outcome, prompts = self._entries.outcome, self._entries.prompt
        for own in () if np.isnan(outcome).all() else self._players:
            labels = with_failures(own.chance(outcome), own.has_failed, prompts[own.rows])
            if found := correct(own.chance(steady), labels, prompts[own.rows]):
                interval = found.win_rate, found.ci_low, found.ci_high
                yield Standing(own.system, "labels", len(own.rows), own.coverage, *interval)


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
    measures = (stats.pearsonr, stats.spearmanr, stats.kendalltau)
    return Correlation(len(shared), *(float(measure(x, y).statistic) for measure in measures))
