"""`recommend`: which judge, jury or cascade to use, from the published verdicts. It calls no model."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from duckdb import DuckDBPyConnection
from threadpoolctl import threadpool_limits

from judgehouse.flows.messages import recommendation as words
from judgehouse.flows.messages.phrases import NO_JUDGE
from judgehouse.flows.query.recommend_inputs import bills, load_trial
from judgehouse.flows.recommendation import Adoption, Advice, Bill, Measure, Option, Recommendation
from judgehouse.flows.targets import Target, judged_targets, published_targets
from judgehouse.heads.evidence import ExpertName
from judgehouse.heads.methods.pools import JURY
from judgehouse.heads.recommend import Cuts, Finalist, JuryChoice, choose, fit_cuts
from judgehouse.ingest.errors import one_of
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.settings.schema import PanelSettings
from judgehouse.ingest.store.warehouse import check_name, fetch

_ITEMS = 1000
_BENCHMARKS = "select distinct benchmark from items"
_LABELLED = f"{_BENCHMARKS} where label is not null union select benchmark from rubric_leaderboard where n > 0"


def recommend(
    db: DuckDBPyConnection, project: ProjectDir, benchmark: str | None, criterion: str | None
) -> Recommendation:
    """The benchmark may be left out where only one has labels. Without a criterion, each gets its own advice."""
    labelled = [] if benchmark else fetch(db, _LABELLED).rows
    benchmark = one_of("benchmark", benchmark, [row[0] for row in labelled or fetch(db, _BENCHMARKS).rows])
    check_name(db, "criterion", criterion, "select criterion from criteria where benchmark = ?", [benchmark])
    targets = judged_targets(published_targets(db, benchmark))
    if not [target for target in targets if criterion in (None, target.name)]:
        return Recommendation(
            benchmark, f"Code decides {criterion or f'all of {benchmark}'}, so it needs no judge.", [], []
        )
    if not (prices := bills(db, project.settings, benchmark)):
        return Recommendation(benchmark, NO_JUDGE, [], [])
    # The matrices are small, so more threads would only wait on each other.
    with threadpool_limits(1):
        advice = [_advise(db, benchmark, target, prices) for target in targets if criterion in (None, target.name)]

    notes = words.of_prices(prices, {part.unit for part in advice})
    chosen = [part.recommended for part in advice if part.recommended]
    answer = words.of_all(advice, benchmark)
    if not chosen:
        return Recommendation(benchmark, answer, advice, notes)
    adoption = _adopt(
        project, benchmark, chosen, [r[0] for r in fetch(db, "select judge from conditions where not is_panel").rows]
    )
    judged = {part.criterion for part in advice if part.recommended}
    notes += words.of_adoption(adoption, benchmark, [t.name for t in targets if t.criterion not in judged])
    return Recommendation(benchmark, answer, advice, notes, adoption.panel, adoption.settings)


def _advise(db: DuckDBPyConnection, benchmark: str, target: Target, prices: Mapping[ExpertName, Bill]) -> Advice:
    data = load_trial(db, benchmark, target, prices)
    cuts = Cuts({}, data.trial, data.trial) if data.scores is None else fit_cuts(data.trial, data.scores)
    trial, criterion = cuts.held_out, target.criterion
    choice = choose(trial) if len(trial.labels) else JuryChoice([])
    options = {entry.lineup: _tried(cuts, entry, entry is choice.chosen, prices) for entry in choice.entries}
    listed = {judge for option in options.values() if option.method == "alone" for judge in option.judges}
    counts = dict.fromkeys(trial.experts, 0) | data.left_out
    untried = {expert.judge: expert for expert in sorted(counts, key=counts.__getitem__) if expert.judge not in listed}
    rows = [*options.values(), *(_option([e], [], None, prices, n=counts[e]) for e in untried.values())]
    rows.sort(key=lambda option: (option.quality is None, getattr(option, data.unit) or 0, option.name))

    measure: Measure = "spearman" if trial.is_scale else "accuracy"
    chosen = options[choice.chosen.lineup] if choice.chosen else None
    rival = options[choice.rival.lineup] if choice.rival else None
    wording = words.AdviceWords(benchmark, measure, data.unit, len(trial.labels), len(set(trial.prompts)))
    notes = [*wording.reasons(choice, chosen, rival), *wording.of_left_out(data.left_out)]
    if learned := _better_head(db, benchmark, criterion, measure, choice):
        notes.append(wording.of_head(*learned))
    return Advice(criterion, measure, data.unit, rows, wording.answer(choice, chosen), notes)


def _tried(cuts: Cuts, entry: Finalist, is_chosen: bool, prices: Mapping[ExpertName, Bill]) -> Option:
    trial, lineup = cuts.adopted, entry.lineup
    ask, then = ([trial.experts[at] for at in stage] for stage in (lineup.ask, lineup.then))
    if used := {"/".join(expert): cuts.by_expert[expert] for expert in (*ask, *then) if expert in cuts.by_expert}:
        measured = float(trial.merits(trial.comparable(trial.scores(lineup))).mean())
        entry = entry._replace(measured=measured, passed_on=float(trial.passed_on(lineup).mean()))
    return replace(_option(ask, then, entry, prices, len(trial.labels), is_chosen), cuts=used)


def _option(
    ask: list[ExpertName],
    then: list[ExpertName],
    entry: Finalist | None,
    prices: Mapping[ExpertName, Bill],
    n: int,
    is_chosen: bool = False,
) -> Option:
    passed_on = entry.passed_on if entry else 0.0
    shares = dict.fromkeys(ask, 1.0) | dict.fromkeys(then, passed_on)

    def total(unit: str) -> float | None:
        amounts = [getattr(prices[expert], unit) for expert in shares]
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
        name=words.name_of(ask, then, passed_on, prices),
    )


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


def _better_head(
    db: DuckDBPyConnection, benchmark: str, criterion: str | None, measure: Measure, choice: JuryChoice
) -> tuple[str, float] | None:
    """Return the judge and quality of a head that clearly beats the choice, or with no choice, the baseline.

    The search learns no weights, so a head that a build has fitted may do better.
    """
    query = _HEADS.format(measure=measure)
    if not (choice.baseline and (best := fetch(db, query, [benchmark, criterion, JURY]).rows)):
        return None
    ((judge, value, low),) = best
    # It is the best of many, so against the baseline its interval is taken twice as wide.
    bar = choice.chosen.quality.high if choice.chosen else choice.baseline[1] + 2 * (value - low)
    return (judge, value) if value > bar else None


_WIDTH = 80


def _adopt(project: ProjectDir, benchmark: str, chosen: Sequence[Option], judges: Collection[str]) -> Adoption:
    """There is one option, or one for each of some criteria. `judges` are the names that a panel must not take."""
    settings, live = project.settings, project.settings.live_judges(benchmark)
    keys: dict[str, Any] = {"members": list(dict.fromkeys(judge for option in chosen for judge in option.judges))}
    keys["ask"] = [expert for option in chosen for expert in option.with_cuts(option.ask)]
    if chosen[0].then:
        keys |= {"then": chosen[0].with_cuts(chosen[0].then), "sure": chosen[0].sure}
    imported = {
        j for j, p in PanelSettings(**keys).experts if j not in live or p not in project.protocols_of(benchmark, j)
    }
    if not imported:
        keys["serves"] = [benchmark]

    wanted, taken = PanelSettings(**keys), {*judges, *settings.judges, *settings.panels}
    same = [name for name, panel in settings.panels.items() if panel == wanted]
    names = (f"{benchmark}-jury{f'-{number}' if number > 1 else ''}" for number in count(1))
    name = same[0] if same else next(name for name in names if name not in taken)
    lines = [f"[panels.{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else _toml(name)}]"]
    lines += [_setting(key, value) for key, value in keys.items()]
    replaces = [other for other, panel in settings.panels.items() if benchmark in panel.serves and other != name]
    return Adoption(name, "\n".join(lines), bool(same), replaces, sorted(imported))


def _setting(key: str, value: Any) -> str:
    if len(line := f"{key} = {_toml(value)}") <= _WIDTH:
        return line
    return "\n".join([f"{key} = [", *(f"    {_toml(entry)}," for entry in value), "]"])


def _toml(value: Any) -> str:
    """JSON's texts, numbers and lists are TOML's too. What a terminal would not show as it is gets escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in text)
