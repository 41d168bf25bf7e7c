"""The juries that learn, among the options of `recommend`. One serves all of a benchmark's targets.

Each fold is scored by the jury that the other folds would have chosen, fitted without that fold.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from math import sqrt
from operator import attrgetter
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np

from judgehouse.heads.crossfit import FOLDS, outer_fold
from judgehouse.heads.evidence import Evidence, ExpertName, Floats, Integers, Mask, Pooling
from judgehouse.heads.learners.jury import (
    JuryInputs,
    cut_of,
    doubt_for,
    first_values,
    fit_lines,
    later_values,
    systems_to_hold_out,
)
from judgehouse.heads.new_systems import FEWEST_SYSTEMS, Lapse, SystemTest
from judgehouse.heads.recommend import SAME_PRICE, TOLERANCE, JuryTrial, Lineup, Search, cheapest_near_best, each_alone
from judgehouse.heads.spot_checks import CHECKED_SHARE
from judgehouse.heads.statistics import TIED_UNDER
from judgehouse.heads.targets import Target

SHARES = (0.0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
"""Of the items, passed on to the large judge."""
BUDGETS = (1 / 3, 0.6)
"""Shares of the large judge's price. A jury that matches it within one is preferred to a better one that costs more."""
MOST_GIVEN_UP = 0.05
"""Unless that one is better by so much."""
NEARLY_BEST = 0.03
"""The large judge is the dearest that is within so much of the best."""
MOST_MEMBERS = 4
LEAST_KAPPA, LEAST_SPEARMAN, MOST_COST = 0.88, 0.7, 0.5
"""What a jury must reach to be like a judge, and at what share of its price."""
MOST_ROWS = 2000
"""More would not move a fit on a few dozen columns."""

_DISAGREEMENT = 0.3
"""Over the root of the labels' number, about the standard error of a difference between two good judges."""
_SHARE_WORTH_AN_ERROR = 0.1


class Study(NamedTuple):
    """One target's trial, with what a jury that learns reads of the same items."""

    target: Target
    trial: JuryTrial
    evidence: Evidence
    """Of all experts, whichever criterion they are on."""
    systems: Integers
    """A column for each response of an item. Empty where its system is not known."""
    scores: Floats | None = None
    """What the trial's leanings were made of, where a cut may divide them: for pass or fail on single responses."""

    def take(self, rows: Mask) -> Self:
        scores = None if self.scores is None else self.scores[rows]
        return type(self)(self.target, self.trial.take(rows), self.evidence.take(rows), self.systems[rows], scores)

    @property
    def shares(self) -> Floats:
        labels = self.trial.labels
        return np.asarray(self.target.share(labels) if self.target.scale else (1 + labels) / 2)


class Design(NamedTuple):
    """The members of a jury that learns. Each has one expert for each target."""

    ask: tuple[ExpertName, ...]
    measures: bool
    openings: bool
    large: tuple[ExpertName, ...]
    """Empty where the large judge is among those that are always asked."""


class Candidate(NamedTuple):
    design: Design
    share: float
    qualities: tuple[float, ...]
    """On each target, as are the next two."""
    passed_on: tuple[float, ...]
    costs: tuple[float, ...]

    @property
    def quality(self) -> float:
        return fmean(self.qualities)

    @property
    def cost(self) -> float:
        return sum(self.costs)


Worth = Callable[[Candidate], float]


class Judge(NamedTuple):
    """One judge alone, with its best expert for each target."""

    experts: tuple[ExpertName, ...]
    quality: float
    cost: float


class Outcome(NamedTuple):
    """With a column for each of SHARES."""

    leanings: Floats
    is_passed_on: Mask


@dataclass(frozen=True)
class LearnedChoice:
    chosen: Candidate | None
    """None where a plain line-up is the better choice, or no jury is like the judge."""
    by_fold: dict[int, Candidate | None]
    others: list[Candidate]
    """Worth listing beside it."""
    lapse: Lapse | None
    """Of the one that would have been chosen, had it held on each system."""


class LearnedSearch:
    def __init__(
        self,
        studies: Sequence[Study],
        searches: Sequence[Search],
        costs: Mapping[ExpertName, float],
        like: tuple[ExpertName, ...] = (),
    ) -> None:
        """`searches` are of the studies' trials. With `like`, their labels are the verdicts of those experts."""
        self.studies, self._searches, self._costs, self.like = studies, searches, costs, like
        self._folds = [outer_fold(study.trial.prompts) for study in studies]
        self._systems = [systems_to_hold_out(study.systems) for study in studies]
        self.systems = len({name for systems in self._systems for name in systems})
        self._inputs, self._without_folds = cache(self._read_inputs), cache(self._fit_without_folds)
        self._without_system, self.lapse = cache(self._fit_without_system), cache(self._find_lapse)
        self.candidates, self.large = cache(self._try_all), cache(self._find_large)
        self._out_of_fold = cache(self._join_folds)

    @property
    def is_checked(self) -> bool:
        """Whether the large judge is to check a jury, as nothing else shows that it holds on a new system."""
        return bool(self.like) or self.systems < FEWEST_SYSTEMS

    def pooling(self, design: Design, share: float) -> Pooling:
        """Return the jury as its settings will have it. A scale has no verdict to be unsure of."""
        on_scales = [study.target for study in self.studies if study.target.scale]
        then = [e for e in design.large if share and not any(t.is_asked_by(e.protocol) for t in on_scales)]
        ask, later, check = (
            tuple(map("/".join, experts)) for experts in (design.ask, then, design.large if self.is_checked else ())
        )
        learning: dict[str, Any] = {
            "measures": design.measures,
            "openings": design.openings,
            "is_like": bool(self.like),
        }
        return Pooling(
            True, ask=ask, then=later, passed_on=share if later else 0.0, check=check, learns=True, **learning
        )

    def choose(self) -> LearnedChoice:
        folds = sorted({int(fold) for folds in self._folds for fold in np.unique(folds)})
        chosen, unguarded = self._pick(None, self._holds), self._pick(None, lambda _: True)
        lapse = self.lapse(unguarded.design, unguarded.share) if unguarded else None
        by_fold = {fold: self._pick(fold, self._holds, must_pick=bool(self.like)) for fold in folds}
        others = [option for option in self._worth_listing() if option != chosen]
        return LearnedChoice(chosen, by_fold, others, lapse)

    def predicted(self, at: int, picks: Mapping[int, Candidate | None]) -> tuple[Mask, Floats]:
        """Return the rows of one study whose folds have a pick, and their comparable scores by it."""
        folds, trial = self._folds[at], self.studies[at].trial
        predicted = np.full(len(folds), np.nan)
        for fold, pick in picks.items():
            if pick:
                leanings = self._out_of_fold(at, pick.design, None).leanings[:, SHARES.index(pick.share)]
                predicted[folds == fold] = trial.comparable(leanings)[folds == fold]
        return np.isin(folds, [fold for fold, pick in picks.items() if pick]), predicted

    def best_for(self, cost: float) -> dict[int, Candidate | None]:
        """Return what each fold's others would choose at this price."""
        fronts = {fold: _frontier(self.candidates(fold), self._holds) for fold in range(FOLDS)}
        return {
            fold: next((o for o in reversed(front) if o.cost <= SAME_PRICE * cost), front[0]) if front else None
            for fold, front in fronts.items()
        }

    def _pick(
        self, without: int | None, holds: Callable[[Candidate], bool], must_pick: bool = False
    ) -> Candidate | None:
        options, large = self.candidates(without), self.large(without)
        if not large:
            return None
        if self.like:
            cheap = sorted((o for o in options if o.cost <= MOST_COST * large.cost), key=lambda o: (o.cost, -o.quality))
            alike = (option for option in cheap if all(map(self._agrees, self.studies, option.qualities)))
            nearest = _frontier(cheap, holds)[-1:] if must_pick else []
            return next(filter(holds, alike), nearest[0] if nearest else None)
        plain = [cheapest_near_best(search.frontier(without)) for search in self._searches]
        quality, cost = fmean(option.quality for option in plain), sum(option.cost for option in plain)
        noise = min(_DISAGREEMENT / sqrt(fmean(map(len, self._folds))), 2 * TOLERANCE)

        def expected(option: Candidate) -> float:
            """Few labels may flatter a jury that passes on little. The more it passes on, the better it truly is."""
            return min(option.quality + noise * fmean(option.passed_on) / _SHARE_WORTH_AN_ERROR, 1)

        # Only the greater saving is worth the benefit of the doubt.
        for budget, leeway in zip(BUDGETS, (TOLERANCE + noise, 0), strict=True):
            bar = max(large.quality, quality - MOST_GIVEN_UP + TOLERANCE) - leeway
            front = _frontier([option for option in options if option.cost <= budget * large.cost], holds, expected)
            if front and (pick := _near_best(front, expected)).cost < cost and pick.quality >= bar:
                return pick
        # What learns nothing is the safer, so it is kept unless it is beaten.
        better = [o for o in options if o.quality > quality + (TOLERANCE if o.cost < cost else NEARLY_BEST)]
        return _near_best(front) if (front := _frontier(better, holds)) else None

    @staticmethod
    def _agrees(study: Study, quality: float) -> bool:
        if study.target.scale:
            return quality >= LEAST_SPEARMAN
        rate = 0.5 if study.target.is_pairwise else float(study.shares.mean())
        return 1 - quality <= (1 - LEAST_KAPPA) * 2 * rate * (1 - rate)

    def _worth_listing(self) -> list[Candidate]:
        """The best at an eighth, a third and all of the large judge's price."""
        if not (large := self.large(None)):
            return []
        options = self.candidates(None)
        fronts = (
            _frontier([o for o in options if o.cost <= share * large.cost], self._holds) for share in (1 / 8, 1 / 3, 1)
        )
        return list(dict.fromkeys(_near_best(front) for front in fronts if front))

    def _judges(self, without: int | None) -> list[Judge]:
        """Those that have an expert on every target."""
        by_judge: dict[str, list[tuple[ExpertName, float]]] = {}
        for search in self._searches:
            for option in each_alone(search, without):
                expert = search.trial.experts[option.lineup.ask[0]]
                by_judge.setdefault(expert.judge, []).append((expert, option.quality))
        return [
            Judge(tuple(e for e, _ in own), fmean(quality for _, quality in own), sum(self._costs[e] for e, _ in own))
            for own in by_judge.values()
            if len(own) == len(self.studies)
        ]

    def _find_large(self, without: int | None) -> Judge | None:
        if self.like:
            return Judge(self.like, 1.0, sum(self._costs[expert] for expert in self.like))
        judges = self._judges(without)
        good = [judge for judge in judges if judge.quality >= max(other.quality for other in judges) - NEARLY_BEST]
        return max(good, key=lambda judge: (judge.cost, judge.quality), default=None)

    def _designs(self, without: int | None, large: Judge) -> Iterator[Design]:
        """The cheap judges alone, the best few together, the cheapest few together, and none of them."""
        cheap = [judge for judge in self._judges(without) if judge.cost <= MOST_COST * large.cost and judge != large]
        best = sorted(cheap, key=lambda judge: (-judge.quality, judge.cost))[:MOST_MEMBERS]
        cheapest = sorted(cheap, key=lambda judge: (judge.cost, -judge.quality))[:MOST_MEMBERS]
        groups = [[judge] for judge in best] + [some[:n] for some in (best, cheapest) for n in range(1, len(some) + 1)]
        for ask in dict.fromkeys(tuple(sorted(e for judge in group for e in judge.experts)) for group in groups):
            yield from (Design(ask, measures, False, large.experts) for measures in (False, True))
        if not any(study.target.scale for study in self.studies):
            yield from (Design((), True, openings, large.experts) for openings in (False, True))
        if best:
            yield Design(tuple(sorted(best[0].experts)), True, True, large.experts)
        if not self.like:
            yield Design(tuple(sorted(large.experts)), True, False, ())

    def _try_all(self, without: int | None) -> list[Candidate]:
        if not (large := self.large(without)):
            return []
        kept = [folds != without for folds in self._folds]
        trials = [study.trial.take(rows) for study, rows in zip(self.studies, kept, strict=True)]
        options = []
        for design in self._designs(without, large):
            outcomes = [self._out_of_fold(at, design, without) for at in range(len(trials))]
            for column, share in enumerate(SHARES):
                if bool(self.pooling(design, share).then) == bool(share) and (share or design.ask):
                    parts = list(zip(trials, outcomes, kept, strict=True))
                    qualities = (t.merits(t.comparable(o.leanings[rows, column])).mean() for t, o, rows in parts)
                    passed_on = tuple(float(o.is_passed_on[rows, column].mean()) for _, o, rows in parts)
                    costs = tuple(map(partial(self._cost, design), self.studies, passed_on))
                    options.append(Candidate(design, share, tuple(map(float, qualities)), passed_on, costs))
        return options

    def asked_share(self, passed_on: float) -> float:
        """Of the items that the large judge is asked about."""
        return passed_on + (1 - passed_on) * CHECKED_SHARE * self.is_checked

    def _cost(self, design: Design, study: Study, passed_on: float) -> float:
        ask, large = (
            sum(self._costs[expert] for expert in experts if study.target.is_asked_by(expert.protocol))
            for experts in (design.ask, design.large)
        )
        return ask + large * self.asked_share(passed_on)

    def _read_inputs(self, at: int, design: Design) -> JuryInputs:
        study = self.studies[at]
        return JuryInputs.of(replace(study.evidence, pooling=self.pooling(design, SHARES[-1])), study.target)

    def _fit_and_score(self, at: int, design: Design, held: Mask) -> Outcome:
        """As `JuryFit` scores, for every share at once."""
        study, inputs = self.studies[at], self._inputs(at, design)
        trains = ~held & ~inputs.is_unheard
        trains &= trains.cumsum() <= MOST_ROWS
        own, cut = inputs.take(held), cut_of(inputs, study.target)
        if not trains.any():
            return Outcome(np.full((held.sum(), len(SHARES)), np.nan), np.zeros((held.sum(), len(SHARES)), dtype=bool))
        lines = fit_lines(known := inputs.take(trains), study.shares[trains], study.target)
        first, later = first_values(lines, own)[:, None], later_values(lines, own)[:, None]
        is_unsure = np.zeros((len(first), len(SHARES)), dtype=bool)
        if inputs.later.shape[1]:
            margins = np.abs(first_values(lines, known) - cut)
            doubts = np.array([doubt_for(margins, share) for share in SHARES])
            is_unsure[:, 1:] = ((np.abs(first - cut) < doubts) | own.is_unheard[:, None])[:, 1:]
        values = np.where(is_unsure & ~np.isnan(later), later, np.where(own.is_unheard[:, None], np.nan, first))
        return Outcome(values if study.target.scale else np.sign(values - cut), is_unsure)

    def _fit_without_folds(self, at: int, design: Design, folds: frozenset[int]) -> Outcome:
        return self._fit_and_score(at, design, np.isin(self._folds[at], list(folds)))

    def _fit_without_system(self, at: int, design: Design, system: str) -> Outcome:
        return self._fit_and_score(at, design, self._systems[at][system])

    def _join_folds(self, at: int, design: Design, without: int | None) -> Outcome:
        """Score each fold by a fit that has seen neither it nor `without`."""
        folds, shape = self._folds[at], (len(self._folds[at]), len(SHARES))
        whole = Outcome(np.full(shape, np.nan), np.zeros(shape, dtype=bool))
        for fold in set(folds.tolist()) - {without}:
            held = frozenset({fold} if without is None else {fold, without})
            rows = folds[np.isin(folds, list(held))] == fold
            for joined, part in zip(whole, self._without_folds(at, design, held), strict=True):
                joined[folds == fold] = part[rows]
        return whole

    def _holds(self, option: Candidate) -> bool:
        return not self.lapse(option.design, option.share)

    def _find_lapse(self, design: Design, share: float) -> Lapse | None:
        lapses = (self._lapse_on(at, design, SHARES.index(share)) for at in range(len(self._tests)))
        return max(filter(None, lapses), key=lambda lapse: lapse.loss, default=None)

    def _lapse_on(self, at: int, design: Design, column: int) -> Lapse | None:
        test, usual = self._tests[at], self._out_of_fold(at, design, None).leanings[:, column]

        def without(system: str) -> Floats:
            scores = usual.copy()
            scores[test.rows[system]] = self._without_system(at, design, system).leanings[:, column]
            return scores

        # A jury that is like a judge is allowed the disagreement that it was chosen with.
        return test.worst_lapse(without, test.error(usual) if self.like else 0.0)

    def plain_lapse(self, at: int, lineup: Lineup) -> Lapse | None:
        """A line-up learns nothing, so it is only scored on each system."""
        scores = self.studies[at].trial.scores(lineup)
        return self._tests[at].worst_lapse(lambda _: scores) if self._tests else None

    @cached_property
    def _tests(self) -> list[SystemTest]:
        """One for each study, or none with too few systems."""
        if self.systems < FEWEST_SYSTEMS or not (large := self.large(None)):
            return []
        tests, count = [], sum(map(len, self._systems))
        for study, rows, expert in zip(self.studies, self._systems, large.experts, strict=True):
            trial = study.trial
            scores = trial.labels if self.like else trial.leanings[:, trial.experts.index(expert)]
            tests.append(SystemTest(trial, study.target.criterion, study.systems, rows, scores, count))
        return tests


def _frontier(
    options: Sequence[Candidate], holds: Callable[[Candidate], bool], worth: Worth = attrgetter("quality")
) -> list[Candidate]:
    """Return those that hold, and that no cheaper one matches, the cheapest first."""
    kept: list[Candidate] = []
    for option in sorted(options, key=lambda option: (option.cost, -worth(option))):
        if (not kept or worth(option) > worth(kept[-1]) + TIED_UNDER) and holds(option):
            kept.append(option)
    return kept


def _near_best(frontier: Sequence[Candidate], worth: Worth = attrgetter("quality")) -> Candidate:
    return next(option for option in frontier if worth(option) > worth(frontier[-1]) - TOLERANCE - TIED_UNDER)
