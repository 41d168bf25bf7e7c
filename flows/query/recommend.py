"""`recommend`: which judge, jury or cascade to use, from the published verdicts. It calls no model."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from duckdb import DuckDBPyConnection
from threadpoolctl import threadpool_limits

from judgehouse.flows.messages import recommendation as words
from judgehouse.flows.messages.phrases import NO_JUDGE
from judgehouse.flows.query.adoption import adoption_of, learned_jury, plain_jury
from judgehouse.flows.query.recommend_inputs import TrialData, bills, load_trials
from judgehouse.flows.recommendation import Advice, Bill, Measure, Option, Recommendation
from judgehouse.flows.targets import judged_targets, published_targets
from judgehouse.heads.contest import JuryContest, hold_contest
from judgehouse.heads.evidence import ExpertName
from judgehouse.heads.learned_juries import Candidate
from judgehouse.heads.methods.pools import JURY
from judgehouse.heads.recommend import Cuts, Finalist
from judgehouse.ingest.errors import one_of
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.warehouse import check_name, fetch

_ITEMS = 1000
_BENCHMARKS = "select distinct benchmark from items"
_LABELLED = f"{_BENCHMARKS} where label is not null union select benchmark from rubric_leaderboard where n > 0"
_JUDGES = "select judge from conditions where not is_panel"

Prices = Mapping[ExpertName, Bill]


def recommend(
    db: DuckDBPyConnection,
    project: ProjectDir,
    benchmark: str | None,
    criterion: str | None,
    like: str | None = None,
    is_adopting: bool = False,
) -> Recommendation:
    """The benchmark may be left out where only one has labels. Without a criterion, each gets its own advice.

    With `like`, that judge's verdicts take the place of labels. So do those of an adopted jury's, if there are none.
    """
    labelled = [] if benchmark or like else fetch(db, _LABELLED).rows
    benchmark = one_of("benchmark", benchmark, [row[0] for row in labelled or fetch(db, _BENCHMARKS).rows])
    check_name(db, "criterion", criterion, "select criterion from criteria where benchmark = ?", [benchmark])
    targets = judged_targets(published_targets(db, benchmark))
    if not (asked := [target for target in targets if criterion in (None, target.name)]):
        return Recommendation(
            benchmark, f"Code decides {criterion or f'all of {benchmark}'}, so it needs no judge.", [], []
        )
    if not (prices := bills(db, project.settings, benchmark)):
        return Recommendation(benchmark, NO_JUDGE, [], [])
    check_name(db, "judge", like, f"{_JUDGES} and benchmark = ?", [benchmark])
    trials = load_trials(db, benchmark, asked, prices, like)
    if not (like or any(len(data.study.trial.labels) for data in trials)) and (like := _teacher(project, benchmark)):
        trials = load_trials(db, benchmark, asked, prices, like)
    costs = {expert: getattr(bill, trials[0].unit) or 0.0 for expert, bill in prices.items()}
    teachers = tuple(expert for data in trials for expert in data.teacher)
    # The matrices are small, so more threads would only wait on each other.
    with threadpool_limits(1):
        contest = hold_contest([data.study for data in trials], costs, teachers if like else None)
        billed = _as_used(prices, contest)
        advice = [_Adviser(db, benchmark, contest, at, data, billed, like).advice() for at, data in enumerate(trials)]

    notes = [*words.of_learning(contest, like), *words.of_prices(prices, {trials[0].unit})]
    answer = words.of_all(advice, benchmark)
    if not (chosen := [part.recommended for part in advice if part.recommended]):
        return Recommendation(benchmark, answer, advice, notes)
    keys = _keys_of(contest, contest.chosen) if contest.chosen else plain_jury(chosen)
    adoption = adoption_of(project, benchmark, keys, [row[0] for row in fetch(db, _JUDGES).rows])
    judged = {part.criterion for part in advice if part.recommended}
    notes += words.of_adoption(adoption, benchmark, [t.name for t in targets if t.criterion not in judged], is_adopting)
    return Recommendation(benchmark, answer, advice, notes, adoption.panel, adoption.settings)


def _teacher(project: ProjectDir, benchmark: str) -> str | None:
    """Return the judge that the benchmark's jury is like, if it has such a jury."""
    panels = (panel for panel in project.settings.panels.values() if benchmark in panel.serves)
    return next((expert[0] for panel in panels for expert in panel.experts if "/".join(expert) in panel.like), None)


def _keys_of(contest: JuryContest, jury: Candidate) -> dict[str, Any]:
    pooling = contest.learned.pooling(jury.design, jury.share)
    asked = {*pooling.ask, *pooling.then, *pooling.check}
    experts = (expert for expert in (*jury.design.ask, *jury.design.large) if "/".join(expert) in asked)
    return learned_jury(pooling, list(dict.fromkeys(expert.judge for expert in experts)))


def _as_used(prices: Prices, contest: JuryContest) -> Prices:
    """A call that answers every criterion is shared among those that it is chosen for."""
    if contest.chosen:
        return prices
    lineups = ((cuts.adopted, choice.chosen) for cuts, choice in zip(contest.cuts, contest.choices, strict=True))
    uses = Counter(trial.experts[at].judge for trial, entry in lineups if entry for at in entry.lineup.experts)
    return {
        expert: bill.shared_by(uses[expert.judge]) if uses[expert.judge] and bill.sharers > 1 else bill
        for expert, bill in prices.items()
    }


class _Adviser:
    """Puts what the contest found on one target into options and sentences."""

    def __init__(
        self,
        db: DuckDBPyConnection,
        benchmark: str,
        contest: JuryContest,
        at: int,
        data: TrialData,
        prices: Prices,
        like: str | None,
    ) -> None:
        self._db, self._benchmark, self._contest, self._at, self._data = db, benchmark, contest, at, data
        self._prices, self._like, self._target = prices, like, data.study.target
        self._trial, self._choice = data.study.trial, contest.choices[at]
        self._measure: Measure = "spearman" if self._trial.is_scale else "agreement" if like else "accuracy"

    def advice(self) -> Advice:
        trial, choice, data, contest = self._trial, self._choice, self._data, self._contest
        is_plain = not (contest.chosen or self._like)
        cuts = contest.cuts[self._at]
        options = {e.lineup: _tried(cuts, e, is_plain and e is choice.chosen, self._prices) for e in choice.entries}
        rows = [*options.values(), *self._learned(), *self._untried(list(options.values()))]
        unit = data.unit
        rows.sort(key=lambda option: (option.quality is None, getattr(option, unit) or 0, option.name))

        chosen = next((option for option in rows if option.recommended), None)
        rival = options[choice.rival.lineup] if choice.rival and is_plain else None
        counts = len(trial.labels), len(set(trial.prompts))
        wording = words.AdviceWords(self._benchmark, self._measure, unit, *counts, self._like)
        notes = [*wording.reasons(choice, chosen, rival), *wording.of_left_out(data.left_out)]
        if chosen and contest.chosen and not self._like:
            large = contest.learned.large(None)
            assert large
            judge = next(row for row in rows if row.method == "alone" and row.judges == [large.experts[0].judge])
            notes.insert(0, wording.against(chosen, judge))
        if is_plain and (head := self._better_head()):
            notes.append(wording.of_head(*head))
        return Advice(
            self._target.criterion, self._measure, unit, rows, wording.answer(choice, chosen), notes, self._like
        )

    def _learned(self) -> Iterator[Option]:
        contest, target = self._contest, self._target
        for jury, place, quality in contest.entries(self._at):
            design, pooling = jury.design, contest.learned.pooling(jury.design, jury.share)
            ask, large = ([e for e in some if target.is_asked_by(e.protocol)] for some in (design.ask, design.large))
            then, passed_on = [e for e in large if "/".join(e) in pooling.then], jury.passed_on[place]
            asked_share = contest.learned.asked_share(passed_on)
            shares = dict.fromkeys(ask, 1.0) | dict.fromkeys(large if asked_share else (), asked_share)
            yield replace(
                _option(ask, then, shares, self._prices, len(self._trial.labels)),
                method="learned",
                quality=quality.value,
                ci_low=quality.low,
                ci_high=quality.high,
                recommended=jury == contest.chosen,
                measured=jury.qualities[place],
                passed_on=passed_on if then else None,
                name=words.name_of(ask, then, passed_on, self._prices, design),
            )

    def _untried(self, tried: Sequence[Option]) -> Iterator[Option]:
        """The judge that a jury is to be like has a row too, for its price."""
        listed = {judge for option in tried if option.method == "alone" for judge in option.judges}
        counts = dict.fromkeys(self._trial.experts, 0) | self._data.left_out
        counts |= dict.fromkeys(self._data.teacher, len(self._trial.labels))
        for expert in {e.judge: e for e in sorted(counts, key=counts.__getitem__) if e.judge not in listed}.values():
            yield _option([expert], [], {expert: 1.0}, self._prices, counts[expert])

    def _better_head(self) -> tuple[str, float] | None:
        """Return the judge and quality of a head that clearly beats the choice, or with no choice, the baseline.

        A head that a build has fitted may read experts that no option does.
        """
        choice, given = self._choice, [self._benchmark, self._target.criterion, JURY]
        if not (choice.baseline and (best := fetch(self._db, _HEADS.format(measure=self._measure), given).rows)):
            return None
        ((judge, value, low),) = best
        # It is the best of many, so against the baseline its interval is taken twice as wide.
        bar = choice.chosen.quality.high if choice.chosen else choice.baseline[1] + 2 * (value - low)
        return (judge, value) if value > bar else None


_HEADS = """
    with figures as (
        select *, null as criterion, ci_low as accuracy_low from leaderboard
        union all by name
        from rubric_leaderboard
    )
    select judge, {measure}, {measure}_low from figures
    where benchmark = $1 and kind = 'head' and method = 'baer' and split = 'development' and {measure}_low is not null
        and criterion is not distinct from $2
        and judge in (select judge from conditions where benchmark = $1 and is_validated and chosen != $3)
    order by {measure} desc, judge limit 1
"""


def _tried(cuts: Cuts, entry: Finalist, is_chosen: bool, prices: Prices) -> Option:
    trial, lineup = cuts.adopted, entry.lineup
    ask, then = ([trial.experts[at] for at in stage] for stage in (lineup.ask, lineup.then))
    if used := {"/".join(expert): cuts.by_expert[expert] for expert in (*ask, *then) if expert in cuts.by_expert}:
        measured = float(trial.merits(trial.comparable(trial.scores(lineup))).mean())
        entry = entry._replace(measured=measured, passed_on=float(trial.passed_on(lineup).mean()))
    shares = dict.fromkeys(ask, 1.0) | dict.fromkeys(then, entry.passed_on)
    return replace(
        _option(ask, then, shares, prices, len(trial.labels)),
        quality=entry.quality.value,
        ci_low=entry.quality.low,
        ci_high=entry.quality.high,
        recommended=is_chosen,
        measured=entry.measured,
        sure=lineup.sure if then else None,
        passed_on=entry.passed_on if then else None,
        name=words.name_of(ask, then, entry.passed_on, prices),
        cuts=used,
    )


def _option(
    ask: list[ExpertName], then: list[ExpertName], shares: Mapping[ExpertName, float], prices: Prices, n: int
) -> Option:
    """Return it with its price, and no figure. `shares` are of the items that each expert is asked about."""

    def total(unit: str) -> float | None:
        amounts = [getattr(prices[expert], unit) for expert in shares]
        return None if None in amounts else _ITEMS * sum(a * s for a, s in zip(amounts, shares.values(), strict=True))

    return Option(
        judges=list(dict.fromkeys(expert.judge for expert in shares)),
        method="cascade" if then else "jury" if len(ask) > 1 else "alone",
        quality=None,
        ci_low=None,
        ci_high=None,
        cost=total("cost"),
        recommended=False,
        n=n,
        measured=None,
        tokens=total("tokens"),
        calls=total("calls"),
        ask=["/".join(expert) for expert in ask],
        then=["/".join(expert) for expert in then],
        sure=None,
        passed_on=None,
        name=words.name_of(ask, then, 0.0, prices),
    )
