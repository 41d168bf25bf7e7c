"""Ranks systems by one method's verdicts, and compares a ranking with an outside one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.rankings.ratings import League, Ratings, styles_overlap
from judgehouse.heads.statistics import Mean, mean_by_prompt
from judgehouse.heads.statistics.correction import correct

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


class _Player(NamedTuple):
    """A system's judged games."""

    system: int
    rows: Integers
    is_a: Mask
    coverage: float
    note: str | None
    """On its rate at equal style."""

    def own(self, chance_of_a: Floats) -> Floats:
        return np.where(self.is_a, chance_of_a[self.rows], 1 - chance_of_a[self.rows])


class Field:
    """The games that a method has judged. It ranks the systems by any method that judged the same."""

    def __init__(self, entries: Entries, has_verdict: Mask) -> None:
        b = np.full(len(entries.a), -1) if entries.b is None else entries.b
        is_game = (entries.a >= 0) & (entries.a != b) & ((b >= 0) | (entries.b is None))
        self._entries, self._is_judged, self._players = entries, is_game & has_verdict, list[_Player]()
        systems = np.setdiff1d(np.append(entries.a[self._is_judged], b[self._is_judged]), [-1])
        for system in systems.tolist():
            plays = (entries.a == system) | (b == system)
            rows = np.flatnonzero(plays & self._is_judged)
            is_a, coverage = entries.a[rows] == system, len(rows) / int((plays & is_game).sum())
            is_apart = not styles_overlap(np.where(is_a[:, None], entries.style[rows], -entries.style[rows]))
            self._players.append(_Player(system, rows, is_a, coverage, STYLES_APART if is_apart else None))
        self._league = None
        if entries.b is not None and self._players:
            a, b = (np.searchsorted(systems, side[self._is_judged]) for side in (entries.a, b))
            self._league = League(a, b, entries.prompt[self._is_judged], len(systems), entries.style[self._is_judged])

    def rank(self, probability: Floats, weight: Floats, steady: Floats | None) -> list[Standing]:
        """`probability` is that a wins. `steady` is the one to correct by labels, if any is."""
        plain, corrected, outcome = [], [], self._entries.outcome
        steady = None if np.isnan(outcome).all() else steady
        for player in self._players:
            prompts, counts = self._entries.prompt[player.rows], (len(player.rows), player.coverage)
            mean = mean_by_prompt(player.own(probability), prompts, weight[player.rows])
            plain.append(Standing(player.system, "none", *counts, mean.value, *mean.share_interval))
            if steady is not None and (found := correct(player.own(steady), player.own(outcome), prompts)):
                interval = found.win_rate, found.ci_low, found.ci_high
                corrected.append(Standing(player.system, "labels", *counts, *interval))
        if not self._league:
            return plain + corrected
        ratings, controlled = self._league.rate(probability[self._is_judged], weight[self._is_judged])
        at_equal_style = [
            Standing(own.system, "style", len(own.rows), own.coverage, mean.value, *mean.share_interval, note=own.note)
            for own, mean in zip(self._players, controlled.win_rates, strict=True)
        ]
        return [*_rated(plain, ratings), *_rated(at_equal_style, controlled), *corrected]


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
