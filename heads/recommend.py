"""Finds the cheapest judge, jury or cascade that is about as good as the best, and says how good it really is.

The choosing is measured too: each fold is scored by what the other folds would have chosen.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import combinations, count
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from judgehouse.heads.crossfit import FOLDS, is_enough, outer_fold
from judgehouse.heads.evidence import ExpertName, Floats, Integers, Mask, chance_above
from judgehouse.heads.methods.pools import is_overruled, leaves_doubt, stage_shares
from judgehouse.heads.statistics import TIED_UNDER, agreement, credit, mean_by_prompt
from judgehouse.heads.statistics.agreement import Figure, Interval

Stage = tuple[int, ...]
"""Experts whose mean is taken, by their columns, in rising order."""


class Lineup(NamedTuple):
    """What a panel's `ask`, `then` and `sure` say."""

    ask: Stage
    then: Stage = ()
    sure: float = 1.0

    @property
    def experts(self) -> Stage:
        return self.ask + self.then


@dataclass(frozen=True)
class JuryTrial:
    """Every expert's verdicts on the labelled development items, and how any line-up of them does there."""

    experts: tuple[ExpertName, ...]
    leanings: Floats
    """2 * probability - 1, with a row for each item and a column for each expert. NaN where there is no verdict."""
    costs: Floats
    """Of asking each expert about one item, in any one unit."""
    labels: Floats
    """1 or -1, or any numbers on a scale."""
    prompts: Integers
    baselines: Mapping[str, Floats] = field(default_factory=dict)
    """The scores of methods that need no judge."""
    is_scale: bool = False
    """Quality is then Spearman's correlation, and else accuracy."""
    cut: float | None = None
    """For pass or fail, which has no ties: the leaning above which a response passes."""
    may_cascade: bool = True
    _means: dict[Stage, Floats] = field(default_factory=dict, init=False, repr=False)

    def take(self, rows: Mask) -> Self:
        baselines = {name: scores[rows] for name, scores in self.baselines.items()}
        kept = {name: getattr(self, name)[rows] for name in ("leanings", "labels", "prompts")}
        return replace(self, baselines=baselines, **kept)

    def mean(self, stage: Stage) -> Floats:
        if stage not in self._means:
            leanings = self.leanings[:, stage]
            total = stage_shares(leanings, [self.experts[expert].judge for expert in stage]).sum(axis=1).round(12)
            self._means[stage] = np.where(np.isnan(leanings).all(axis=1), np.nan, total)
        return self._means[stage]

    def scores(self, lineup: Lineup) -> Floats:
        first = self.mean(lineup.ask)
        if not lineup.then:
            return first
        later = self.mean(lineup.then)
        return np.where(is_overruled(first, later, lineup.sure) | np.isnan(first), later, first)

    def passed_on(self, lineup: Lineup) -> Mask:
        """Return the items that go on to the later experts."""
        return leaves_doubt(self.mean(lineup.ask), lineup.sure) & bool(lineup.then)

    def comparable(self, scores: Floats) -> Floats:
        """Put scores in a form in which those of different line-ups can be mixed. It reads no label."""
        if self.is_scale:
            return _standard_ranks(scores)
        return scores if self.cut is None else np.sign(scores - self.cut - TIED_UNDER)

    def merits(self, predicted: Floats) -> Floats:
        """Return what each item adds to quality, which is their mean."""
        return predicted * self._label_ranks if self.is_scale else credit(predicted, self.labels)

    def figure(self, predicted: Floats) -> Figure:
        merits = self.merits(predicted)
        value = float(merits.mean())
        if not self.is_scale:
            return Figure(value, merits - value, least=0.0)
        rho = agreement.spearman(predicted, self.labels)
        return Figure(value, rho.effects if rho else np.zeros(len(predicted)))

    def interval(self, predicted: Floats) -> Interval:
        """As the leaderboards work it out."""
        if self.is_scale:
            return self.figure(predicted).interval(self.prompts)
        mean = mean_by_prompt(self.merits(predicted), self.prompts)
        return Interval(mean.value, *mean.share_interval)

    @cached_property
    def _label_ranks(self) -> Floats:
        return _standard_ranks(self.labels)


def _standard_ranks(values: Floats) -> Floats:
    """A missing value is put in the middle, where it neither agrees nor disagrees."""
    ranks, known = np.zeros(len(values)), ~np.isnan(values)
    ranks[known] = rankdata(values[known]) - (known.sum() + 1) / 2
    return ranks / max(float(ranks.std()), TIED_UNDER)


LEAST_Z = 3.0
"""Where scores fall on both sides of zero, a cut must beat zero by so many standard errors of a sign test."""


class Cuts(NamedTuple):
    """A cut for each expert whose scores of single responses have no natural zero, as a reward model's have none."""

    by_expert: dict[ExpertName, float]
    """Fitted on all labels. An expert whose zero serves has none."""
    held_out: JuryTrial
    """Each item's scores are cut where the other folds would cut them. Line-ups are chosen and measured on this."""
    adopted: JuryTrial
    """All are cut at `by_expert`, as a jury with these settings cuts them."""


def fit_cuts(trial: JuryTrial, scores: Floats) -> Cuts:
    """The trial is on pass or fail. `scores` are what its leanings were made of."""
    if not len(trial.labels) or not is_enough(trial.labels, trial.prompts):
        return Cuts({}, trial, trial)
    fold, cuts = outer_fold(trial.prompts), {}
    held_out, adopted = trial.leanings.copy(), trial.leanings.copy()
    for column, (expert, raw) in enumerate(zip(trial.experts, scores.T, strict=True)):
        if (cut := fit_cut(raw, trial.labels)) is None:
            continue
        cuts[expert], adopted[:, column] = cut, 2 * chance_above(raw, cut) - 1
        for rows in (fold == index for index in np.unique(fold)):
            if (other := fit_cut(raw[~rows], trial.labels[~rows])) is not None:
                held_out[rows, column] = 2 * chance_above(raw[rows], other) - 1
    return Cuts(cuts, replace(trial, leanings=held_out), replace(trial, leanings=adopted))


def fit_cut(scores: Floats, labels: Floats) -> float | None:
    """Return the cut that gets the most labels right, or None where zero serves as well."""
    scores, labels = scores[known := ~np.isnan(scores)], labels[known]
    values, places = np.unique(scores, return_inverse=True)
    if len(values) < 2:
        return None
    # Each fail that a rising cut passes is one more label right, and each pass is one fewer.
    gains = -np.bincount(places, labels).cumsum()[:-1]
    best = np.flatnonzero(gains == gains.max())
    cut = _roundest_between(*values[best[len(best) // 2] :][:2].tolist())
    if values[0] >= 0 or values[-1] <= 0:
        return cut
    changes = (np.sign(scores - cut) - np.sign(scores)) * labels
    return cut if changes.sum() > LEAST_Z * np.sqrt(changes @ changes) else None


def _roundest_between(low: float, high: float) -> float:
    """People read it in the settings. It stays in the middle half of the gap."""
    middle = (low + high) / 2
    return next(cut for digits in count() if abs((cut := round(middle, digits)) - middle) <= (high - low) / 4) + 0.0


PRICE_STEPS = 5
"""Juries are drawn from the experts under each of a few prices, so that cheap ones meet without the dear."""
JURY_SIZES = (2, 3, 4, 5, 7, 9, 15)
MIXED_FREELY = 4
"""Of a price class's so many best judges, every two and three are tried, as the very best may share their errors."""
SURE = (0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
MOST_STAGES = 8


class Tried(NamedTuple):
    lineup: Lineup
    quality: float
    cost: float


class Search:
    """Tries judges, juries and cascades on some of a trial's folds: hundreds, however many judges there are."""

    def __init__(self, trial: JuryTrial) -> None:
        self.trial, self.fold = trial, outer_fold(trial.prompts)
        self._sizes = np.bincount(self.fold, minlength=FOLDS)
        self._sums: dict[Lineup, Floats] = {}
        self.frontier, self.tried = cache(self._find_frontier), cache(self._try_all)
        self.holds: Callable[[Lineup], bool] = lambda _: True
        """Set it before `frontier` is called."""

    def singles(self, without: int | None) -> list[Tried]:
        """Return each expert alone, as it does on all folds but this one."""
        return self._try((Lineup((expert,)) for expert in range(len(self.trial.experts))), without)

    def _find_frontier(self, without: int | None) -> list[Tried]:
        """Return the line-ups that no cheaper one matches on all folds but this one, the cheapest first."""
        return _unmatched(self.tried(without), self.holds)

    def unguarded_choice(self) -> Lineup:
        """Return the one that would be chosen if all held."""
        return cheapest_near_best(_unmatched(self.tried(None))).lineup

    def _try_all(self, without: int | None) -> list[Tried]:
        singles = self.singles(without)
        classes = list(self._price_classes(singles))
        tried = singles + self._try((Lineup(jury) for ranked in classes for jury in self._juries(ranked)), without)
        if self.trial.may_cascade:
            stages = [option.lineup.ask for option in _thinned(_unmatched(tried))]
            leaders = [self._one_for_each_judge(ranked) for ranked in classes]
            openers = stages + [tuple(sorted(experts[:size])) for experts in leaders for size in (1, 2)]
            tried += self._try(self._cascades(openers, stages + [(experts[0],) for experts in leaders]), without)
        return tried

    def _price_classes(self, singles: list[Tried]) -> Iterator[list[int]]:
        """Yield the experts under each price, the best first."""
        costs, ranked = self.trial.costs, sorted(singles, key=lambda option: (-option.quality, option.cost))
        paid = costs[costs > 0] if costs.any() else np.ones(1)
        # Steps by ratio part the few dear from the many cheap, and steps by rank part those whose prices are close.
        caps = *np.geomspace(paid.min(), paid.max(), PRICE_STEPS), *np.quantile(costs, np.linspace(0, 1, PRICE_STEPS))
        for cap in sorted({costs[costs <= max(cap * (1 + TIED_UNDER), costs.min())].max() for cap in caps}):
            yield [expert for option in ranked if costs[expert := option.lineup.ask[0]] <= cap]

    def _one_for_each_judge(self, ranked: list[int]) -> list[int]:
        best: dict[str, int] = {}
        for expert in ranked:
            best.setdefault(self.trial.experts[expert].judge, expert)
        return list(best.values())

    def _juries(self, ranked: list[int]) -> Iterator[Stage]:
        leaders = self._one_for_each_judge(ranked)
        juries = [experts[:size] for experts in (leaders, ranked) for size in JURY_SIZES]
        juries += [list(jury) for size in (2, 3) for jury in combinations(leaders[:MIXED_FREELY], size)]
        return (tuple(sorted(jury)) for jury in juries if len(jury) > 1)

    def _cascades(self, openers: list[Stage], closers: list[Stage]) -> Iterator[Lineup]:
        for ask in dict.fromkeys(openers):
            # Of levels that pass on the same items, the lowest stands for all.
            counts = {int(self.trial.passed_on(Lineup(ask, ask, sure)).sum()): sure for sure in reversed(SURE)}
            levels = [sure for count, sure in counts.items() if 0 < count < len(self.fold)]
            for closer in closers:
                if then := tuple(expert for expert in closer if expert not in ask):
                    yield from (Lineup(ask, then, sure) for sure in levels)

    def _try(self, lineups: Iterable[Lineup], without: int | None) -> list[Tried]:
        kept = np.arange(FOLDS) != without
        weights = kept / self._sizes[kept].sum()
        return [Tried(one, *(self._by_fold(one) @ weights).round(12).tolist()) for one in dict.fromkeys(lineups)]

    def _by_fold(self, lineup: Lineup) -> Floats:
        """Return the sums of merit and of cost in each fold. Most line-ups are tried once for each fold."""
        if lineup not in self._sums:
            trial = self.trial
            first, later = (trial.costs[list(stage)].sum() for stage in (lineup.ask, lineup.then))
            by_item = trial.merits(trial.comparable(trial.scores(lineup))), first + later * trial.passed_on(lineup)
            self._sums[lineup] = np.array([np.bincount(self.fold, values, FOLDS) for values in by_item])
        return self._sums[lineup]


def _unmatched(tried: list[Tried], holds: Callable[[Lineup], bool] = lambda _: True) -> list[Tried]:
    """Among line-ups of one price, as when all are free, a smaller one counts as the cheaper."""
    kept: list[Tried] = []
    for option in sorted(tried, key=lambda option: (option.cost, len(option.lineup.experts), -option.quality)):
        if (not kept or option.quality > kept[-1].quality + TIED_UNDER) and holds(option.lineup):
            kept.append(option)
    return kept


def _thinned(frontier: list[Tried]) -> list[Tried]:
    return [frontier[at] for at in np.unique(np.linspace(0, len(frontier) - 1, MOST_STAGES).round().astype(int))]


TOLERANCE = 0.01
"""The quality that is given up for a lower price."""
STEPS_LISTED = 4
"""Beside the best and the chosen one, juries and cascades are listed at about so many levels of quality."""
SAME_PRICE = 1.05
"""A cascade's cost differs a little from fold to fold."""
LUCK = 0.002
"""How often judges of pure noise may beat chance. It is shared out among the experts, as the luckiest is chosen."""


class Finalist(NamedTuple):
    lineup: Lineup
    quality: Interval
    """With the choice of this line-up cross-fitted."""
    measured: float
    """On the labels that it was chosen by, which flatter it."""
    passed_on: float
    """The share of items that go on to the later experts."""


class Rival(NamedTuple):
    lineup: Lineup
    difference: Interval
    """Of the chosen line-up over it."""


@dataclass(frozen=True)
class JuryChoice:
    entries: list[Finalist]
    """Each judge alone, and if one is chosen, the juries and cascades worth having."""
    chosen: Finalist | None = None
    baseline: tuple[str, float] | None = None
    """The best method that needs no judge, and its quality. None where the labels are too few to choose by."""
    difference: Interval | None = None
    """Of the choice over that baseline."""
    rival: Rival | None = None
    """The best line-up; or, if that is the chosen one, the next cheaper."""
    quality: Interval | None = None
    """Of the whole choice, cross-fitted, be it a line-up or a jury that learns."""


class Overruled(NamedTuple):
    """The rows of the folds whose other folds would choose a jury that learns, and its comparable scores."""

    rows: Mask
    predicted: Floats
    is_final: bool
    """Whether all folds together choose one too."""


def each_judge(search: Search) -> JuryChoice:
    """Return how each judge does alone, and choose none."""
    trial = search.trial
    options = each_alone(search, None)
    return JuryChoice([_entry(trial, option, trial.comparable(trial.scores(option.lineup))) for option in options])


def choose(search: Search, learned: Overruled | None = None) -> JuryChoice:
    """The trial needs an item. A line-up is chosen only if choosing significantly beats every baseline."""
    trial = search.trial
    if not is_enough(trial.labels, trial.prompts):
        return each_judge(search)
    folds = np.unique(search.fold).tolist()
    frontier, frontiers = search.frontier(None), {fold: search.frontier(fold) for fold in folds}

    def cross_fitted(pick: Callable[[list[Tried]], Tried]) -> Floats:
        return _mixed(search, {fold: pick(options) for fold, options in frontiers.items()})

    by_fold = {fold: each_alone(search, fold) for fold in folds}
    entries = {
        option.lineup: _entry(trial, option, _mixed(search, {fold: options[at] for fold, options in by_fold.items()}))
        for at, option in enumerate(each_alone(search, None))
    }
    winner, predicted = cheapest_near_best(frontier), cross_fitted(cheapest_near_best)
    if learned:
        predicted = np.where(learned.rows, learned.predicted, predicted)
    chance = trial.figure(np.zeros(len(predicted)))
    trivial = {"chance": chance} | {
        name: trial.figure(trial.comparable(scores)) for name, scores in trial.baselines.items()
    }
    name, figure = max(trivial, key=lambda name: trivial[name].value), trial.figure(predicted)
    difference, baseline = figure.lead_over(trivial[name], trial.prompts), (name, trivial[name].value)
    gain = mean_by_prompt(trial.merits(predicted) - chance.value, trial.prompts)
    if difference.low <= 0 or gain.value <= ndtri(1 - LUCK / len(trial.experts)) * gain.error_about_zero:
        return JuryChoice(list(entries.values()), None, baseline, difference, quality=trial.interval(predicted))

    rival = frontier[-2 if winner == frontier[-1] else -1] if len(frontier) > 1 else winner
    for option in (*_worth_listing(frontier, baseline[1]), rival):
        entries.setdefault(option.lineup, _entry(trial, option, cross_fitted(partial(_best_for, option.cost))))
    quality = trial.interval(predicted)
    if not (learned and learned.is_final):
        entries[winner.lineup] = _entry(trial, winner, predicted)
    entry = entries.setdefault(winner.lineup, _entry(trial, winner, cross_fitted(cheapest_near_best)))
    return JuryChoice(list(entries.values()), entry, baseline, difference, _rival(trial, winner, rival), quality)


def cheapest_near_best(frontier: list[Tried]) -> Tried:
    return next(option for option in frontier if option.quality > frontier[-1].quality - TOLERANCE - TIED_UNDER)


def _best_for(cost: float, frontier: list[Tried]) -> Tried:
    return next((option for option in reversed(frontier) if option.cost <= SAME_PRICE * cost), frontier[0])


def each_alone(search: Search, without: int | None) -> list[Tried]:
    """Return each judge with its best protocol, in the order of their names."""
    ranked = sorted(search.singles(without), key=lambda option: (option.quality, -option.cost))
    best = {search.trial.experts[option.lineup.ask[0]].judge: option for option in ranked}
    return [best[judge] for judge in sorted(best)]


def _mixed(search: Search, picks: Mapping[int, Tried]) -> Floats:
    predicted, trial = np.empty(len(search.fold)), search.trial
    for lineup in {option.lineup for option in picks.values()}:
        rows = np.isin(search.fold, [fold for fold, option in picks.items() if option.lineup == lineup])
        predicted[rows] = trial.comparable(trial.scores(lineup))[rows]
    return predicted


def _entry(trial: JuryTrial, option: Tried, predicted: Floats) -> Finalist:
    return Finalist(
        option.lineup, trial.interval(predicted), option.quality, float(trial.passed_on(option.lineup).mean())
    )


def _worth_listing(frontier: list[Tried], baseline: float) -> Iterator[Tried]:
    reached = max(frontier[0].quality, baseline)
    step = max((frontier[-1].quality - reached) / STEPS_LISTED, TOLERANCE)
    for option in frontier:
        if option.quality >= reached + step and option == _best_for(option.cost, frontier):
            reached = option.quality
            yield option


def _rival(trial: JuryTrial, winner: Tried, other: Tried) -> Rival | None:
    ours, theirs = (trial.figure(trial.comparable(trial.scores(option.lineup))) for option in (winner, other))
    return None if other == winner else Rival(other.lineup, ours.lead_over(theirs, trial.prompts))
