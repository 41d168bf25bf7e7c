"""What `recommend` says."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10

from judgehouse.flows.messages.phrases import amount, points
from judgehouse.flows.messages.runs import PRICE_TO_FILL_IN
from judgehouse.flows.recommendation import CHARACTERS_IN_A_TOKEN, Adoption, Advice, Bill, Measure, Option, Unit
from judgehouse.heads.contest import JuryContest
from judgehouse.heads.crossfit import FEWEST_LABELS, FEWEST_PER_CLASS, FEWEST_PROMPTS
from judgehouse.heads.evidence import ExpertName
from judgehouse.heads.learned_juries import LEAST_KAPPA, LEAST_SPEARMAN, MOST_COST, Design
from judgehouse.heads.new_systems import FEWEST_SYSTEMS
from judgehouse.heads.recommend import TOLERANCE, JuryChoice
from judgehouse.heads.spot_checks import CHECKED_SHARE, FEWEST_CHECKS
from judgehouse.heads.statistics.agreement import Interval
from judgehouse.ingest.protocols.criteria import split_name

UNSETTLED = 0.03
"""Labels that leave the gap between two options open by more than this have not settled the choice."""

_MOST_NAMED = 5
_BASELINES = {
    "chance": "chance",
    "constant": "always giving the commoner verdict",
    "longer": "judging by length",
    "shorter": "picking the shorter response",
    "exact_match": "an exact match with a reference",
    "contains": "looking for a reference in the answer",
}


@dataclass(frozen=True)
class AdviceWords:
    """On one benchmark or criterion, which has `n` development labels on so many `prompts`."""

    benchmark: str
    measure: Measure
    unit: Unit
    n: int
    prompts: int
    like: str | None = None
    """The judge whose verdicts stand where the labels would."""

    def answer(self, choice: JuryChoice, chosen: Option | None) -> str:
        if chosen:
            return f"Use {chosen.name}: {self._quality(chosen)}, at {_price([chosen])} for a thousand items."
        if self.like and (self.n < FEWEST_LABELS or self.prompts < FEWEST_PROMPTS):
            return f"A jury cannot learn from so few verdicts of {self.like}: {self.n:,} on {self.prompts:,} prompts."
        if self.like:
            return f"No cheap jury agrees well enough with {self.like}, so none is recommended."
        if not (choice.baseline and choice.difference):
            have = f"{self.n:,} on {self.prompts:,} prompts are too few" if self.n else "there are none yet"
            return f"More labels are needed to choose: {have}."
        if choice.difference.value > TOLERANCE:
            return f"More labels are needed to choose: the {self.n:,} development labels do not settle it."
        rival = self._rival(choice.baseline)
        return f"No judge beats {rival} on the {self.n:,} development labels, so none is recommended."

    def _rival(self, baseline: tuple[str, float]) -> str:
        return f"{_BASELINES[baseline[0]]} ({self._figure(baseline[1])})"

    def reasons(self, choice: JuryChoice, chosen: Option | None, rival: Option | None) -> Iterator[str]:
        label = f"`judgehouse sheet --benchmark {self.benchmark} -o to_label.csv` draws items to label."
        if self.like:
            yield self._bar(chosen)
        elif chosen and chosen.method == "learned" and choice.baseline and choice.difference:
            yield (
                f"Its weights are learned from {self.n:,} development labels. It leads "
                f"{_BASELINES[choice.baseline[0]]} by {self._signed(choice.difference)}."
            )
        elif not (choice.baseline and choice.difference):
            needs = (
                f"{FEWEST_LABELS} development labels on {FEWEST_PROMPTS} prompts, {FEWEST_PER_CLASS} unlike the rest"
            )
            yield f"It takes at least {needs}. {label}"
            yield "`judgehouse recommend --like JUDGE` needs no labels: it finds a cheap jury that agrees with a judge."
        elif not chosen:
            luck = ", which among so many options could be luck" if choice.difference.low > 0 else ""
            gap = self._signed(choice.difference)
            yield f"On them, the best choice leads {self._rival(choice.baseline)} by {gap}{luck}."
            yield (
                label
                if choice.difference.value > TOLERANCE
                else "Try another judge, or guidelines that say what counts."
            )
        else:
            yield (
                f"It is the cheapest option within {self._gap(TOLERANCE)} of the best on {self.n:,} development "
                f"labels, and leads {_BASELINES[choice.baseline[0]]} by {self._signed(choice.difference)}."
            )
            if choice.chosen and choice.chosen.measured > choice.chosen.quality.value + TOLERANCE:
                yield (
                    f"It has {self._figure(choice.chosen.measured)} on those labels. Expect less on new items, as the "
                    "pick of many options owes some of its lead to luck."
                )
            for expert, cut in chosen.cuts.items():
                yield f"{expert} says Yes above a score of {cut:g}: the labels put the cut there, and not at zero."
            if chosen.passed_on is not None:
                share, sure = f"{chosen.passed_on:.0%}", f"{chosen.sure:.0%}"
                yield f"{share} of items go on to the second turn: those on which the first is under {sure} sure."
            if rival and choice.rival:
                yield from self._unsettled(rival.name, choice.rival.difference)

    def against(self, chosen: Option, large: Option) -> str:
        ours, theirs = (getattr(option, self.unit) for option in (chosen, large))
        price = f", and this takes {ours / theirs:.0%} of its {self.unit}" if theirs else ""
        return f"{large.name} alone has {self._figure(large.quality or 0)}{price}."

    def _quality(self, option: Option) -> str:
        figure = self._figure(option.quality or 0)
        if self.measure == "spearman":
            return f"a Spearman correlation of {figure}" + (f" with {self.like}" if self.like else "")
        return f"{figure} agreement with {self.like}" if self.like else f"{figure} accurate"

    def _bar(self, chosen: Option | None) -> str:
        bar = f"a kappa of {LEAST_KAPPA}" if self.measure == "agreement" else f"a correlation of {LEAST_SPEARMAN}"
        on = f"{bar} with {self.like} on {self.n:,} items"
        if chosen:
            return f"It is the cheapest jury that reaches {on}. No label has measured either of them."
        return (
            f"None reaches {on} and holds on every system, at {MOST_COST:.0%} of its price or less. Try another cheap "
            f"judge, or keep {self.like}."
        )

    def _unsettled(self, rival: str, difference: Interval) -> Iterator[str]:
        if (half_width := difference.high - difference.value) > max(UNSETTLED, abs(difference.value)):
            more = _rounded_up(self.n * ((half_width / UNSETTLED) ** 2 - 1))
            yield (
                f"More labels could change the choice: against {rival}, it is {self._signed(difference)}. About "
                f"{more:,} more would narrow that to {self._gap(UNSETTLED)} either way."
            )

    def of_left_out(self, counts: Mapping[ExpertName, int]) -> Iterator[str]:
        if counts:
            names = _some(f"{'/'.join(expert)} ({count:,})" for expert, count in counts.items())
            items = "items" if self.like else "labelled items"
            yield f"Left out, as they have judged too few of the {self.n:,} {items}: {names}."

    def of_head(self, judge: str, value: float) -> str:
        return (
            f"With weights that were learned from the labels, {judge} does better, at {self._figure(value)}. "
            f"`judgehouse leaderboard --benchmark {self.benchmark}` shows it as baer."
        )

    def _figure(self, value: float) -> str:
        return f"{value:.1%}" if self.measure != "spearman" else f"{value:.3f}"

    def _gap(self, value: float) -> str:
        return f"{value:g}" if self.measure == "spearman" else "a point" if value == TOLERANCE else points(value)

    def _signed(self, difference: Interval) -> str:
        value, low, high = difference
        if self.measure == "spearman":
            return f"{value:+.3f} (95% interval {low:+.3f} to {high:+.3f})"
        return f"{100 * value:+.1f} points (95% interval {100 * low:+.1f} to {100 * high:+.1f})"


def name_of(
    ask: Sequence[ExpertName],
    then: Sequence[ExpertName],
    share: float,
    known: Collection[ExpertName],
    design: Design | None = None,
) -> str:
    """A protocol is named only where its judge has several. `design` is that of a jury that learns."""

    def spelled(expert: ExpertName) -> str:
        has_one = len({split_name(other.protocol)[0] for other in known if other.judge == expert.judge}) == 1
        return expert.judge if has_one else f"{expert.judge}/{split_name(expert.protocol)[0]}"

    first, later = (
        " + ".join(map(spelled, stage)) if len(stage) <= _MOST_NAMED else f"a jury of {len(stage)}"
        for stage in (ask, then)
    )
    if design:
        text = "text measures and openings" if design.openings else "text measures" if design.measures else ""
        first = f"a fit on {' + '.join(filter(None, (first, text)))}"
    return f"{first}, then {later} on {share:.0%}" if then and share else first


def of_all(advice: Sequence[Advice], benchmark: str) -> str:
    if len(advice) == 1:
        return advice[0].answer
    if not (chosen := [part.recommended for part in advice if part.recommended]):
        if like := advice[0].like:
            return f"No cheap jury agrees well enough with {like} on every criterion, so none is recommended."
        return f"No judge is recommended for any criterion of {benchmark}."
    judges = _some(dict.fromkeys(judge for option in chosen for judge in option.judges))
    which = "every criterion" if len(chosen) == len(advice) else f"{len(chosen)} of the {len(advice)} criteria"
    fit = "a jury that learns from " if chosen[0].method == "learned" else ""
    return f"Use {fit}{judges} for {which}, at {_price(chosen)} for a thousand items."


def of_learning(contest: JuryContest, like: str | None) -> Iterator[str]:
    """What is known of how a jury that learns will do on a new system."""
    search, chosen = contest.learned, contest.chosen
    if lapse := contest.lapse:
        where = f"{lapse.system}{f', for {lapse.criterion},' if lapse.criterion else ''}"
        loss = (
            f"misjudges the rate by {points(lapse.loss)} more"
            if lapse.is_of_rate
            else f"does {points(lapse.loss)} worse"
        )
        yield (
            f"The option that does best for its price is not offered, as it does not hold on every system: held out, "
            f"on {where} it {loss} than the large judge."
        )
    if not chosen:
        return
    if search.systems >= FEWEST_SYSTEMS:
        yield f"It held on each of {search.systems} systems, when it was fitted without that one."
    else:
        yield f"It is untested on a system that it has not seen, as that takes items from {FEWEST_SYSTEMS} systems."
    if search.is_checked and chosen.design.large:
        use = "Its rates are corrected by those verdicts, and you are told" if like else "A gate is not met"
        yield (
            f"It goes on asking {chosen.design.large[0].judge} about a random {CHECKED_SHARE:.0%} of items, which its "
            f"cost includes. A small set gets up to {FEWEST_CHECKS} checks for each system. {use} if their "
            "agreement drops."
        )


def of_prices(bills: Mapping[ExpertName, Bill], units: Collection[Unit]) -> list[str]:
    notes = []
    if others := sorted(set(units) - {"cost"}):
        unpriced = _some(sorted({expert.judge for expert, bill in bills.items() if bill.cost is None}))
        notes.append(
            f"No price is known for {unpriced}, so options are compared in {' or '.join(others)}. To compare in money, "
            f"give each [judges.NAME] {PRICE_TO_FILL_IN}."
        )
    if estimated := sorted({expert.judge for expert, bill in bills.items() if bill.is_estimate}):
        notes.append(
            f"Costs are estimates for {_some(estimated)}: their verdicts came without token counts, so "
            f"{CHARACTERS_IN_A_TOKEN} characters of text count as a token."
        )
    return notes


def of_adoption(adoption: Adoption, benchmark: str, without: Sequence[str], is_adopting: bool) -> Iterator[str]:
    if without:
        yield f"These settings leave {_some(without)} without a judge."
    if adoption.imported:
        yield f"To judge new items, {_some(adoption.imported)} must be given a model in the settings, and be run."
    if adoption.replaces:
        yield f"Adopting it takes {benchmark} from the `serves` of {_some(adoption.replaces)}."
    if adoption.is_adopted or is_adopting:
        yield f"judgehouse.toml has it {'already' if adoption.is_adopted else 'now'}:"
    else:
        yield "To adopt it, run this again with --adopt, which adds to judgehouse.toml:"


def _price(options: Sequence[Option]) -> str:
    if all(option.cost is not None for option in options):
        return f"a cost of {amount(sum(option.cost or 0 for option in options), 'cost')}"
    unit = "tokens" if all(option.tokens is not None for option in options) else "calls"
    return f"{amount(sum(getattr(option, unit) or 0 for option in options), unit)} {unit}"


def _some(names: Iterable[str], most: int = 6) -> str:
    *first, last = (
        listed if len(listed := list(names)) <= most else [*listed[: most - 1], f"{len(listed) - most + 1} more"]
    )
    return f"{', '.join(first)} and {last}" if first else last


def _rounded_up(count: float) -> int:
    step: int = 10 ** max(floor(log10(max(count, 1))) - 1, 1)
    return ceil(count / step) * step
