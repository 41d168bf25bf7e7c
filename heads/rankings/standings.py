"""Ranks systems by one method's verdicts, and compares a ranking with an outside one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from judgehouse.heads.evidence import Floats, Integers
from judgehouse.heads.rankings.ratings import Games, Ratings, rate, styles_overlap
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


@dataclass(frozen=True)
class Standing:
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


def rank(entries: Entries, probability: Floats, weight: Floats, steady: Floats | None) -> list[Standing]:
    """`probability` is that a wins, or NaN. `steady` is the one to correct by labels, if any is."""
    b = np.full(len(entries.a), -1) if entries.b is None else entries.b
    is_game = (entries.a >= 0) & (entries.a != b) & ((b >= 0) | (entries.b is None))
    is_judged = is_game & ~np.isnan(probability)
    systems = np.setdiff1d(np.append(entries.a[is_judged], b[is_judged]), [-1])
    plain, corrected = [], []
    for system in systems.tolist():
        plays = (entries.a == system) | (b == system)
        rows = np.flatnonzero(plays & is_judged)
        is_a = entries.a[rows] == system
        mean = mean_by_prompt(_for(is_a, probability[rows]), entries.prompt[rows], weight[rows])
        coverage = len(rows) / int((plays & is_game).sum())
        plain.append(Standing(system, "none", len(rows), coverage, mean.value, *mean.share_interval))
        if steady is not None and not np.isnan(entries.outcome).all():
            chances = _for(is_a, steady[rows])
            if found := correct(chances, _for(is_a, entries.outcome[rows]), entries.prompt[rows]):
                interval = found.win_rate, found.ci_low, found.ci_high
                corrected.append(Standing(system, "labels", len(rows), coverage, *interval))
    if entries.b is None or not plain:
        return plain + corrected

    a, b = (np.searchsorted(systems, side[is_judged]) for side in (entries.a, b))
    games = Games(a, b, probability[is_judged], weight[is_judged], entries.prompt[is_judged])
    controlled = rate(games, len(systems), style := entries.style[is_judged])
    leads = (np.vstack([style[a == own], -style[b == own]]) for own in range(len(systems)))
    at_equal_style = list(map(_restyled, plain, controlled.win_rates, leads))
    return [*_rated(plain, rate(games, len(systems))), *_rated(at_equal_style, controlled), *corrected]


def _for(is_a: np.ndarray, chance_of_a: Floats) -> Floats:
    return np.where(is_a, chance_of_a, 1 - chance_of_a)


def _restyled(standing: Standing, mean: Mean, leads: Floats) -> Standing:
    (low, high), note = mean.share_interval, None if styles_overlap(leads) else STYLES_APART
    return replace(standing, adjustment="style", win_rate=mean.value, ci_low=low, ci_high=high, note=note)


def _rated(standings: list[Standing], ratings: Ratings) -> Iterator[Standing]:
    for index, standing in enumerate(standings):
        notes, prompts = [standing.note] if standing.note else [], ratings.win_rates[index].prompts
        if ratings.group.max() > 0:
            notes.append("Not all systems are connected: ratings compare only within a rating_group.")
        if ratings.is_damped[index]:
            notes.append("Some system never loses or never wins: each pairing was given one tied game.")
        elo = Mean(float(ratings.elo[index]), float(ratings.elo_error[index]), prompts)
        # Resampling cannot show the doubt in a clean sweep, or in a single prompt.
        low, high = elo.interval if prompts > 1 and not ratings.is_damped[index] else (None, None)
        group, note = int(ratings.group[index]) + 1, " ".join(notes) or None
        yield replace(standing, rating=elo.value, rating_low=low, rating_high=high, rating_group=group, note=note)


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
