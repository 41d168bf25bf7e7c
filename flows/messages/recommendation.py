"""What `recommend` says."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10

from judgehouse.flows.messages.phrases import BASELINES, amount, points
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
from judgehouse.ingest.errors import counted
from judgehouse.ingest.protocols.criteria import split_name

UNSETTLED = 0.03
"""Labels that leave the gap between two options open by more than this have not settled the choice."""

_MOST_NAMED = 5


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
            have = f"there {'is' if self.n == 1 else 'are'} only {self.n:,}, on {counted(self.prompts, 'prompt')}"
            return f"More labels are needed to choose: {have}." if self.n else "Choosing a judge takes labels."
        if choice.difference.value > TOLERANCE:
            return f"More labels are needed to choose: the {self.n:,} development labels do not settle it."
        rival = self._rival(choice.baseline)
        return f"No judge beats {rival} on the {self.n:,} development labels, so none is recommended."

    def _rival(self, baseline: tuple[str, float]) -> str:
        return f"{BASELINES[baseline[0]]} ({self._figure(baseline[1])})"

    def reasons(self, choice: JuryChoice, chosen: Option | None, rival: Option | None) -> Iterator[str]:
        label = f"`judgehouse sheet --benchmark {self.benchmark} -o to_label.csv` draws items to label."
        if self.like:
            yield self._bar(chosen)
        elif chosen and chosen.method == "learned" and choice.baseline and choice.difference:
            yield (
                f"The regression is fitted on {self.n:,} development labels. This option beats "
                f"{BASELINES[choice.baseline[0]]} by {self._signed(choice.difference)}."
            )
        elif not (choice.baseline and choice.difference):
            yield (
                f"Besides a held-out fifth, it needs {FEWEST_LABELS} labels on {FEWEST_PROMPTS} prompts, and "
                f"{FEWEST_PER_CLASS} of them must differ from the rest. {label}"
            )
            yield "Without labels, `judgehouse recommend --like JUDGE` finds cheap judges that agree with a costly one."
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
                f"labels, and beats {BASELINES[choice.baseline[0]]} by {self._signed(choice.difference)}."
            )
            if choice.chosen and choice.chosen.measured > choice.chosen.quality.value + TOLERANCE:
                yield (
                    f"It has {self._figure(choice.chosen.measured)} on those labels. Expect less on new items, as the "
                    "best of many options owes some of its lead to luck."
                )
            for expert, cut in chosen.cuts.items():
                yield f"{expert} says Yes above a score of {cut:g}: the labels put the cut there, and not at zero."
            if chosen.passed_on is not None:
                share, sure = f"{chosen.passed_on:.0%}", f"{chosen.sure:.0%}"
                yield f"The second step gets the {share} of items on which the first is less than {sure} sure."
            if rival and choice.rival:
                yield from self._unsettled(rival.name, choice.rival.difference)

    def against(self, chosen: Option, large: Option) -> str:
        ours, theirs = (getattr(option, self.unit) for option in (chosen, large))
        price = f" This option needs {ours / theirs:.0%} of its {self.unit}." if theirs else ""
        return f"{large.name} alone gets {self._figure(large.quality or 0)}.{price}"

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
        text = "text features and first words" if design.openings else "text features" if design.measures else ""
        first = f"a regression on {' + '.join(filter(None, (first, text)))}"
    return f"{first}, then {later} for the hardest {share:.0%}" if then and share else first


def of_all(advice: Sequence[Advice], benchmark: str) -> str:
    if len(advice) == 1:
        return advice[0].answer
    if not (chosen := [part.recommended for part in advice if part.recommended]):
        if like := advice[0].like:
            return f"No cheap jury agrees well enough with {like} on every criterion, so none is recommended."
        return f"No judge is recommended for any criterion of {benchmark}."
    judges = _some(dict.fromkeys(judge for option in chosen for judge in option.judges))
    which = "every criterion" if len(chosen) == len(advice) else f"{len(chosen)} of the {len(advice)} criteria"
    fit = ", combined by a regression," if chosen[0].method == "learned" else ""
    return f"Use {judges}{fit} for {which}, at {_price(chosen)} for a thousand items."


def of_learning(contest: JuryContest, like: str | None) -> Iterator[str]:
    """What is known of how a jury that learns will do on a new system."""
    search, chosen = contest.learned, contest.chosen
    if lapse := contest.lapse:
        where = f"{lapse.system}{f' for {lapse.criterion}' if lapse.criterion else ''}"
        loss = (
            f"misjudges the rate by {points(lapse.loss)} more"
            if lapse.is_of_rate
            else f"does {points(lapse.loss)} worse"
        )
        yield (
            "The best option for its price is not offered, as it does not hold on every system. "
            f"Tested on {where}, which was left out of the fit, it {loss} than the large judge."
        )
    if not chosen:
        return
    if chosen.design.measures:
        yield "Text features cost nothing: they are a response's length, and its overlap with the prompt or references."
    if search.systems >= FEWEST_SYSTEMS:
        yield f"It held on each of {search.systems} systems, when it was fitted without that one."
    else:
        yield f"It may do worse on a new system's responses. To test that, have items from {FEWEST_SYSTEMS} systems."
    if search.is_checked and chosen.design.large:
        use = "Those verdicts correct its rates, and you are told" if like else "Gates fail"
        yield (
            f"As a safeguard, {chosen.design.large[0].judge} also judges a random {CHECKED_SHARE:.0%} of items, which "
            f"the cost includes. On a small benchmark that rises to {FEWEST_CHECKS} responses for each system. {use} "
            "if the two start to disagree."
        )


def of_prices(bills: Mapping[ExpertName, Bill], units: Collection[Unit]) -> list[str]:
    notes = []
    if others := sorted(set(units) - {"cost"}):
        unpriced = _some(sorted({expert.judge for expert, bill in bills.items() if bill.cost is None}))
        notes.append(
            f"No price is known for {unpriced}, so options are compared in {' or '.join(others)}. To compare in money, "
            f"give each judge in judgehouse.toml a {PRICE_TO_FILL_IN}."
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
