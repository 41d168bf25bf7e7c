"""What `recommend` reads from the warehouse: each expert's bill, and its verdicts on labelled development items.

No test label leaves these queries.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.flows.arrays import columns, spread
from judgehouse.flows.query.leaderboard import TRIVIAL
from judgehouse.flows.recommendation import CHARACTERS_IN_A_TOKEN, Bill, Unit
from judgehouse.heads.evidence import ExpertName, Floats
from judgehouse.heads.learners import learner_for
from judgehouse.heads.recommend import JuryTrial
from judgehouse.heads.targets import Target
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.warehouse import fetch, kind_of

INSTRUCTION_TOKENS = 100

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
        by_expert[name] = Bill(cost, tokens, calls, is_estimate)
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
_ITEMS = f"""
    select item_id, prompt_id, known.label::double as label, row_number() over (order by prompt_id, item_id) - 1 as row
    from (select item_id, prompt_id from items where benchmark = $1 and split != 'test' and not is_picked)
    join ({_LABELS}) as known using (item_id) order by row limit {MOST_ITEMS}
"""
_CELLS = f"""
    select row, expert, 2 * probability - 1 as leaning, preference from evidence join ({_ITEMS}) using (item_id)
    join (select unnest($3) as judge, unnest($4) as protocol, unnest(range(len($3))) as expert) using (judge, protocol)
    where benchmark = $1 and not is_skipped
"""
_BASELINES = f"""
    select method, row, any_value(score)::double as score from predictions join ({_ITEMS}) using (item_id)
    where benchmark = $1 and kind = 'baseline' and method in {TRIVIAL}
    group by all
    union all
    select method, row, arg_min(coalesce(2 * is_yes::integer - 1, value), judge)::double as score
    from rubric_predictions join ({_ITEMS}) using (item_id)
    where benchmark = $1 and criterion = $2 and kind = 'baseline' and method = 'longer' group by all
"""


class TrialData(NamedTuple):
    trial: JuryTrial
    unit: Unit
    """That of the trial's costs."""
    left_out: dict[ExpertName, int]
    """The experts that were asked about too few of its items, and about how many."""
    scores: Floats | None
    """What the trial's leanings were made of, where a cut may divide them: for pass or fail on single responses."""


def load_trial(db: DuckDBPyConnection, benchmark: str, target: Target, bills: Mapping[ExpertName, Bill]) -> TrialData:
    experts, given = [expert for expert in bills if target.is_asked_by(expert.protocol)], [benchmark, target.criterion]
    items = fetch(db, _ITEMS, given).records
    shape = len(items), len(experts)
    leanings, scores, is_asked = np.full(shape, np.nan), np.full(shape, np.nan), np.zeros(shape, dtype=bool)
    if all(shape):
        cells = columns(db, _CELLS, [*given, *map(list, zip(*experts, strict=True))])
        places = cells["row"], cells["expert"]
        leanings[places], scores[places], is_asked[places] = cells["leaning"], cells["preference"], True
    rows = is_asked[:, is_asked.sum(axis=0).argmax()] if experts else np.zeros(len(items), dtype=bool)
    counts = is_asked[rows].sum(axis=0)
    is_kept = counts >= LEAST_COVERAGE * rows.sum()
    kept = tuple(expert for expert, keep in zip(experts, is_kept, strict=True) if keep)
    unit, labels = common_unit([bills[expert] for expert in kept]), np.array([item["label"] for item in items])

    baselines = _baselines(db, given, len(items))
    if is_pass_or_fail := not (target.scale or target.is_pairwise):
        labels = np.where(labels > 0, 1.0, -1.0)
        baselines["constant"] = np.full(len(items), 1.0 if labels[rows].sum() > 0 else -1.0)
    learner = learner_for(target)
    trial = JuryTrial(
        kept,
        leanings[:, is_kept],
        np.array([getattr(bills[expert], unit) or 0.0 for expert in kept]),
        labels,
        np.array([int(item["prompt_id"][7:22], 16) for item in items], dtype=np.int64),
        baselines,
        is_scale=bool(target.scale),
        cut=None if target.scale or learner.has_ties else 2 * target.cut - 1,
        may_cascade=learner.stops_early,
    )
    left_out = {expert: int(count) for expert, count in zip(experts, counts, strict=True) if expert not in kept}
    return TrialData(trial.take(rows), unit, left_out, scores[rows][:, is_kept].round(12) if is_pass_or_fail else None)


def _baselines(db: DuckDBPyConnection, given: list[Any], count: int) -> dict[str, Floats]:
    rows = columns(db, _BASELINES, given)
    return {
        name: spread(rows["score"][rows["method"] == name], (rows["row"][rows["method"] == name],), (count,))
        for name in sorted(set(rows["method"]))
    }
