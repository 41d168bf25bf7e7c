"""Puts each of a benchmark's questions to the search, and words what comes of it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from duckdb import DuckDBPyConnection
from threadpoolctl import threadpool_limits

from judgehouse.flows.messages import recommendation as words
from judgehouse.flows.messages.phrases import NO_JUDGE
from judgehouse.flows.query.recommend.adoption import adopt
from judgehouse.flows.query.recommend.learned import better_head
from judgehouse.flows.query.recommend.prices import Bill, bills
from judgehouse.flows.query.recommend.result import Advice, Measure, Option, Recommendation
from judgehouse.flows.query.recommend.trials import load_trial
from judgehouse.heads.evidence import ExpertName
from judgehouse.heads.recommending.choice import Choice, Entry, choose
from judgehouse.heads.recommending.cuts import Cuts, fit_cuts
from judgehouse.ingest.errors import one_of
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.warehouse import check_name, fetch

_ITEMS = 1000
_BENCHMARKS = "select distinct benchmark from items"
_LABELLED = f"{_BENCHMARKS} where label is not null union select benchmark from rubric_leaderboard where n > 0"


def recommend(db: DuckDBPyConnection, project: Project, benchmark: str | None, criterion: str | None) -> Recommendation:
    """The benchmark may be left out where only one has labels. Without a criterion, each gets its own advice."""
    labelled = [] if benchmark else fetch(db, _LABELLED).rows
    benchmark = one_of("benchmark", benchmark, [row[0] for row in labelled or fetch(db, _BENCHMARKS).rows])
    check_name(db, "criterion", criterion, "select criterion from criteria where benchmark = ?", [benchmark])
    if not (own := bills(db, project.settings, benchmark)):
        return Recommendation(benchmark, NO_JUDGE, [], [])
    criteria = fetch(db, "from criteria where benchmark = ? order by position", [benchmark]).records
    asked: list[Any] = [row for row in criteria if criterion in (None, row["criterion"])] or [None]
    # The matrices are small, so more threads would only wait on each other.
    with threadpool_limits(1):
        advice = [_advise(db, benchmark, row, own) for row in asked]

    notes = words.of_prices(own, {part.unit for part in advice})
    chosen = [part.recommended for part in advice if part.recommended]
    answer = words.of_all(advice, benchmark)
    if not chosen:
        return Recommendation(benchmark, answer, advice, notes)
    adoption = adopt(
        project, benchmark, chosen, [r[0] for r in fetch(db, "select judge from conditions where not is_panel").rows]
    )
    judged = {part.criterion for part in advice if part.recommended}
    notes += words.of_adoption(adoption, benchmark, [c["criterion"] for c in criteria if c["criterion"] not in judged])
    return Recommendation(benchmark, answer, advice, notes, adoption.panel, adoption.settings)


def _advise(
    db: DuckDBPyConnection, benchmark: str, row: Mapping[str, Any] | None, own: Mapping[ExpertName, Bill]
) -> Advice:
    heard = load_trial(db, benchmark, row, own)
    cuts = Cuts({}, heard.trial, heard.trial) if heard.scores is None else fit_cuts(heard.trial, heard.scores)
    trial, criterion = cuts.held_out, row["criterion"] if row else None
    choice = choose(trial) if len(trial.labels) else Choice([])
    options = {entry.lineup: _tried(cuts, entry, entry is choice.chosen, own) for entry in choice.entries}
    listed = {judge for option in options.values() if option.method == "alone" for judge in option.judges}
    counts = dict.fromkeys(trial.experts, 0) | heard.left_out
    untried = {expert.judge: expert for expert in sorted(counts, key=counts.__getitem__) if expert.judge not in listed}
    rows = [*options.values(), *(_option([e], [], None, own, n=counts[e]) for e in untried.values())]
    rows.sort(key=lambda option: (option.quality is None, getattr(option, heard.unit) or 0, option.name))

    measure: Measure = "spearman" if trial.is_scale else "accuracy"
    chosen = options[choice.chosen.lineup] if choice.chosen else None
    rival = options[choice.rival.lineup] if choice.rival else None
    said = words.Words(benchmark, measure, heard.unit, len(trial.labels), len(set(trial.prompts)))
    notes = [*said.reasons(choice, chosen, rival), *said.of_left_out(heard.left_out)]
    if learned := better_head(db, benchmark, criterion, measure, choice):
        notes.append(said.of_head(*learned))
    return Advice(criterion, measure, heard.unit, rows, said.answer(choice, chosen), notes)


def _tried(cuts: Cuts, entry: Entry, is_chosen: bool, own: Mapping[ExpertName, Bill]) -> Option:
    trial, lineup = cuts.adopted, entry.lineup
    ask, then = ([trial.experts[at] for at in stage] for stage in (lineup.ask, lineup.then))
    if used := {"/".join(expert): cuts.by_expert[expert] for expert in (*ask, *then) if expert in cuts.by_expert}:
        measured = float(trial.merits(trial.said(trial.scores(lineup))).mean())
        entry = entry._replace(measured=measured, passed_on=float(trial.passed_on(lineup).mean()))
    return replace(_option(ask, then, entry, own, len(trial.labels), is_chosen), cuts=used)


def _option(
    ask: list[ExpertName],
    then: list[ExpertName],
    entry: Entry | None,
    own: Mapping[ExpertName, Bill],
    n: int,
    is_chosen: bool = False,
) -> Option:
    passed_on = entry.passed_on if entry else 0.0
    shares = dict.fromkeys(ask, 1.0) | dict.fromkeys(then, passed_on)

    def total(unit: str) -> float | None:
        amounts = [getattr(own[expert], unit) for expert in shares]
        return None if None in amounts else _ITEMS * sum(a * s for a, s in zip(amounts, shares.values(), strict=True))

    quality, low, high = entry.quality if entry else (None, None, None)
    return Option(
        judges=list(dict.fromkeys(expert.judge for expert in shares)),
        method="cascade" if then else "jury" if len(ask) > 1 else "alone",
        quality=quality,
        ci_low=low,
        ci_high=high,
        cost=total("cost"),
        recommended=is_chosen,
        n=n,
        measured=entry.measured if entry else None,
        tokens=total("tokens"),
        calls=total("calls"),
        ask=["/".join(expert) for expert in ask],
        then=["/".join(expert) for expert in then],
        sure=entry.lineup.sure if entry and then else None,
        passed_on=passed_on if then else None,
        name=words.name_of(ask, then, passed_on, own),
    )
