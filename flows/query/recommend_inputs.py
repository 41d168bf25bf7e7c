"""What `recommend` reads from the warehouse: each expert's bill, and its verdicts on the items that a choice goes by.

No test label leaves these queries.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.flows.arrays import columns, spread
from judgehouse.flows.measures import BUCKETS, MEASURES, measures_of, openings_of
from judgehouse.flows.query.leaderboard import TRIVIAL
from judgehouse.flows.recommendation import CHARACTERS_IN_A_TOKEN, Bill, Unit
from judgehouse.heads.evidence import Evidence, ExpertName, Floats, Mask
from judgehouse.heads.learned_juries import Study
from judgehouse.heads.learners import learner_for
from judgehouse.heads.learners.averages import cut_at, without_ties
from judgehouse.heads.recommend import JuryTrial
from judgehouse.heads.spot_checks import random_sample
from judgehouse.heads.statistics import verdicts
from judgehouse.heads.targets import Target
from judgehouse.ingest.ids import prompt_key
from judgehouse.ingest.protocols import Case, Side
from judgehouse.ingest.protocols.criteria import split_name
from judgehouse.ingest.protocols.scoring import Decide, Entailment, OwnFunction, Reward
from judgehouse.ingest.settings.prices import Price
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.warehouse import fetch, kind_of

INSTRUCTION_TOKENS = 100
_FREE = Price(input=0, output=0)
"""Of a classifier on this machine. Counted in tokens, it would seem as dear as the large judge."""

_SPENT = """
    with asked as (
        select judge, protocol, count(*) as items from evidence where benchmark = $1 and not is_skipped group by all
    )
    select judge, protocol, calls / asked.items, prompt_tokens / asked.items, completion_tokens / asked.items,
        asked.items
    from asked left join (select *, method as protocol from costs where benchmark = $1 and kind = 'protocol')
        using (judge, protocol)
    order by all
"""
_CACHED = """
    select judge, protocol, coalesce(sum(cached_tokens), 0), coalesce(sum(cache_write_tokens), 0) from (
        select distinct judge, protocol, call_id, calls.cached_tokens, calls.cache_write_tokens
        from judgments join judgment_calls using (judgment_id) join calls using (call_id)
        where benchmark = ? and (calls.cached_tokens > 0 or calls.cache_write_tokens > 0)
    )
    group by all
"""
_REPLIES = """
    select judge, protocol, coalesce(avg(length(reply)), 0) from judgments
    where benchmark = ? and list_contains(?, judge) group by all
"""


def bills(db: DuckDBPyConnection, settings: Settings, benchmark: str) -> dict[ExpertName, Bill]:
    """At the prices that the settings have now, whatever they were at the last build."""
    tariffs = {name: judge.tariff for name, judge in settings.judges.items() if judge.tariff}
    spent = fetch(db, _SPENT, [benchmark]).rows
    live = [(j, split_name(protocol)[0]) for j, protocol, *_ in spent if j in settings.live_judges(benchmark)]
    is_local = {name: not judge.is_served for name, judge in settings.judges.items()}
    tariffs = {j: _FREE for j, name in live if is_local[j] and name in (Reward.name, Entailment.name)} | tariffs
    sharers = Counter(judge for judge, name in live if name in (Reward.name, OwnFunction.name, Decide.name))
    uncounted = sorted({judge for judge, _, _, read, _, _ in spent if read is None} & tariffs.keys())
    shown, replies = _lengths(db, benchmark, uncounted) if uncounted else (0.0, {})
    cached = {ExpertName(judge, protocol): counts for judge, protocol, *counts in fetch(db, _CACHED, [benchmark]).rows}
    by_expert = {}
    for judge, protocol, calls, read, written, items in spent:
        name, tokens = ExpertName(judge, protocol), None if read is None else read + (written or 0)
        if is_estimate := bool(judge in uncounted and read is None and calls):
            read, written = calls * (shown + INSTRUCTION_TOKENS), calls * max(replies.get(name, 0), 1)
        cost = None
        if read is not None and judge in tariffs:
            rates = tariffs[judge].for_prompt(read / (calls or 1))
            cost = rates.of(read, written or 0, *(count / items for count in cached.get(name, ())))
        by_expert[name] = Bill(cost, tokens, calls, is_estimate).shared_by(sharers[judge] or 1)
    return by_expert


def common_unit(expert_bills: Sequence[Bill]) -> Unit:
    units: tuple[Unit, ...] = ("cost", "tokens")
    return next((unit for unit in units if all(getattr(bill, unit) is not None for bill in expert_bills)), "calls")


def _lengths(db: DuckDBPyConnection, benchmark: str, judges: list[str]) -> tuple[float, Mapping[ExpertName, float]]:
    """Return the mean tokens of an item's texts, and of each expert's replies."""
    texts = ", ".join(f"{column}::varchar" for column in kind_of(db, benchmark).texts)
    ((shown,),) = fetch(db, f"select avg(length(concat({texts}))) from items where benchmark = ?", [benchmark]).rows
    replies = fetch(db, _REPLIES, [benchmark, judges]).rows
    return shown / CHARACTERS_IN_A_TOKEN, {ExpertName(j, p): size / CHARACTERS_IN_A_TOKEN for j, p, size in replies}


MOST_ITEMS = 10_000
"""More labels than these would take time and memory, and narrow no interval that matters."""
LEAST_COVERAGE = 0.9
"""Of the items that the busiest expert was asked about. One that was asked about fewer cannot be compared."""

_LABELS = """
    select item_id, label from items where benchmark = $1 and label != 0
    union all select item_id, label from rubric_labels where benchmark = $1 and criterion = $2 and label is not null
"""
# Items that were labelled because a judge was unsure of them are harder than those to come.
_LABELLED = f"""
    select item_id, known.label::double as label
    from (select item_id, prompt_id from items where benchmark = $1 and split != 'test' and not is_picked)
    join ({_LABELS}) as known using (item_id) order by prompt_id, item_id limit {MOST_ITEMS}
"""
_TAUGHT = """
    select item_id, fingerprint, is_skipped, preference, probability from evidence join items using (benchmark, item_id)
    where (benchmark, judge, protocol) = (?, ?, ?) order by fingerprint, item_id
"""
_ROWS = "(select unnest($2::varchar[]) as item_id, unnest(range(len($2))) as row)"
_TEXTS = f"""
    select item_id, prompt_id, prompt, context, coalesce(response, response_a) as response_a, response_b, context_a,
        context_b, reference_answers, coalesce(system, system_a, '') as system_a, coalesce(system_b, '') as system_b
    from items join {_ROWS} using (item_id) where benchmark = $1 order by row
"""
_CELLS = f"""
    select row, expert, probability, preference from evidence join {_ROWS} using (item_id)
    join (select unnest($3) as judge, unnest($4) as protocol, unnest(range(len($3))) as expert) using (judge, protocol)
    where benchmark = $1 and not is_skipped
"""
_BASELINES = f"""
    select method, row, any_value(score)::double as score from predictions join {_ROWS} using (item_id)
    where benchmark = $1 and kind = 'baseline' and method in {TRIVIAL}
    group by all
    union all
    select method, row, arg_min(coalesce(2 * is_yes::integer - 1, value), judge)::double as score
    from rubric_predictions join {_ROWS} using (item_id)
    where benchmark = $1 and criterion = $3 and kind = 'baseline' and method = 'longer' group by all
"""


class TrialData(NamedTuple):
    study: Study
    unit: Unit
    """That of the trial's costs."""
    left_out: dict[ExpertName, int]
    """The experts that were asked about too few of its items, and about how many."""
    teacher: tuple[ExpertName, ...]
    """The expert whose verdicts are its labels, if any."""


def load_trials(
    db: DuckDBPyConnection,
    benchmark: str,
    targets: Sequence[Target],
    bills: Mapping[ExpertName, Bill],
    like: str | None = None,
) -> list[TrialData]:
    """With `like`, that judge's verdicts on a random sample stand for the labels, and no label is read."""
    measures: dict[str, Floats] = {}
    loaded = [_load_trial(db, benchmark, target, list(bills), like, measures) for target in targets]
    unit = common_unit([bills[expert] for data in loaded for expert in (*data.study.trial.experts, *data.teacher)])

    def priced(study: Study) -> Study:
        costs = np.array([getattr(bills[expert], unit) or 0.0 for expert in study.trial.experts])
        return study._replace(trial=replace(study.trial, costs=costs))

    return [data._replace(study=priced(data.study), unit=unit) for data in loaded]


def _load_trial(
    db: DuckDBPyConnection,
    benchmark: str,
    target: Target,
    experts: list[ExpertName],
    like: str | None,
    measures: dict[str, Floats],
) -> TrialData:
    """Its costs are still to be filled in. `measures` keeps each item's for the next target."""
    teacher = _teacher(db, benchmark, target, experts, like) if like else ()
    if like:
        item_ids, labels = _verdicts_of(db, benchmark, target, *teacher) if teacher else ([], np.zeros(0))
    else:
        known = columns(db, _LABELLED, [benchmark, target.criterion])
        item_ids, labels = known["item_id"].tolist(), known["label"]
    items = fetch(db, _TEXTS, [benchmark, item_ids]).records
    evidence, is_asked = _evidence(db, benchmark, target, items, experts, measures)

    own = np.array([target.is_asked_by(expert.protocol) and expert.judge != like for expert in experts], dtype=bool)
    busiest = is_asked[:, own].sum(axis=0).argmax() if own.any() else None
    rows = np.full(len(items), bool(like)) if busiest is None else is_asked[:, own][:, busiest]
    counts = is_asked[rows].sum(axis=0)
    is_kept = own & (counts >= LEAST_COVERAGE * rows.sum())

    baselines = {} if like else _baselines(db, [benchmark, item_ids, target.criterion], len(items))
    if is_pass_or_fail := not (target.scale or target.is_pairwise):
        labels = np.where(labels > 0, 1.0, -1.0)
        baselines["constant"] = np.full(len(items), 1.0 if labels[rows].sum() > 0 else -1.0)
    learner = learner_for(target)
    trial = JuryTrial(
        evidence.names(is_kept),
        2 * evidence.probability[:, is_kept] - 1,
        np.zeros(is_kept.sum()),
        labels,
        evidence.prompt,
        baselines,
        is_scale=bool(target.scale),
        cut=None if target.scale or learner.has_ties else 2 * target.cut - 1,
        may_cascade=learner.stops_early,
    )
    systems = np.array([[item["system_a"], item["system_b"]] for item in items], dtype=object).reshape(-1, 2)
    scores = evidence.preference[:, is_kept].round(12) if is_pass_or_fail else None
    left_out = {experts[at]: int(counts[at]) for at in np.flatnonzero(own & ~is_kept)}
    return TrialData(Study(target, trial, evidence, systems, scores).take(rows), "calls", left_out, teacher)


def _teacher(
    db: DuckDBPyConnection, benchmark: str, target: Target, experts: Sequence[ExpertName], judge: str
) -> tuple[ExpertName, ...]:
    """The judge's usual expert on a target, which is the one that a run with no labels asks."""
    own = [expert for expert in experts if expert.judge == judge and target.is_asked_by(expert.protocol)]
    usual = target.protocol(kind_of(db, benchmark).cheap_protocol)
    return tuple(sorted(own, key=lambda expert: expert.protocol != usual)[:1])


def _verdicts_of(
    db: DuckDBPyConnection, benchmark: str, target: Target, expert: ExpertName
) -> tuple[list[str], Floats]:
    """Return the items of the sample, and the verdicts as labels. A pair that it tied is left out, as with labels."""
    rows = columns(db, _TAUGHT, [benchmark, *expert])
    score, chance, is_skipped = rows["preference"].astype(float), rows["probability"].astype(float), rows["is_skipped"]
    if target.is_signed:
        labels = np.where(verdicts(score) == 0, np.nan, verdicts(score))
    else:
        labels = target.value(chance) if target.scale else without_ties(cut_at(chance, target.cut), target)
    kept = np.flatnonzero(random_sample(rows["fingerprint"], ~np.isnan(labels), is_skipped))[:MOST_ITEMS]
    return rows["item_id"][kept].tolist(), labels[kept]


def _evidence(
    db: DuckDBPyConnection,
    benchmark: str,
    target: Target,
    items: Sequence[Mapping[str, Any]],
    experts: list[ExpertName],
    measures: dict[str, Floats],
) -> tuple[Evidence, Mask]:
    """Return what a jury reads of the evidence, and where each expert was asked."""
    shape = len(items), len(experts)
    probability, preference, is_asked = np.full(shape, np.nan), np.full(shape, np.nan), np.zeros(shape, dtype=bool)
    if items:
        item_ids = [item["item_id"] for item in items]
        cells = columns(db, _CELLS, [benchmark, item_ids, *map(list, zip(*experts, strict=True))])
        places = cells["row"], cells["expert"]
        probability[places], preference[places], is_asked[places] = cells["probability"], cells["preference"], True
    new = [_case(item) for item in items if item["item_id"] not in measures]
    measures.update(
        zip((case.content_id for case in new), np.hstack([openings_of(new), measures_of(new)]), strict=True)
    )
    of_text = np.array([measures[item["item_id"]] for item in items]).reshape(-1, BUCKETS + len(MEASURES))
    evidence = Evidence(
        kind_of(db, benchmark).name,
        tuple(experts),
        preference,
        preference,
        np.zeros(shape),
        probability,
        skipped=np.zeros(shape, dtype=bool),
        category=np.full(len(items), ""),
        length=np.zeros(len(items)),
        prompt=np.array([prompt_key(item["prompt_id"]) for item in items], dtype=np.int64),
        is_swappable=target.is_pairwise,
        measures=of_text[:, BUCKETS:],
        openings=of_text[:, :BUCKETS],
    )
    return evidence, is_asked


def _case(item: Mapping[str, Any]) -> Case:
    sides = (Side(item[f"response_{side}"], item[f"context_{side}"]) for side in "ab")
    given = tuple(side for side in sides if side.text is not None)
    return Case(item["item_id"], item["prompt"], given, tuple(item["reference_answers"] or ()), item["context"])


def _baselines(db: DuckDBPyConnection, given: list[Any], count: int) -> dict[str, Floats]:
    rows = columns(db, _BASELINES, given)
    return {
        name: spread(rows["score"][rows["method"] == name], (rows["row"][rows["method"] == name],), (count,))
        for name in sorted(set(rows["method"]))
    }
