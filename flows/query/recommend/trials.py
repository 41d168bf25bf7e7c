"""Reads a trial out of the published warehouse. No test label leaves these queries."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.flows.arrays import columns, spread
from judgehouse.flows.query.digest import TRIVIAL
from judgehouse.flows.query.recommend.prices import Bill, common_unit
from judgehouse.flows.query.recommend.result import Unit
from judgehouse.heads.evidence import ExpertName, Floats
from judgehouse.heads.recommending.trial import Trial
from judgehouse.ingest.protocols.criteria import split_name
from judgehouse.ingest.store.warehouse import fetch, kind_of

MOST_ITEMS = 10_000
"""More labels than these would take time and memory, and narrow no interval that matters."""
LEAST_COVERAGE = 0.9
"""Of the items that the busiest expert was asked about. One that was asked about fewer cannot be compared."""

_LABELS = "select item_id, label from items where benchmark = $1 and label != 0 and $2::varchar is null"
_GRADES = "select item_id, label from rubric_labels where benchmark = $1 and criterion = $2 and label is not null"
# Items that were labelled because a judge was unsure of them are harder than those to come.
_ITEMS = f"""
    select item_id, prompt_id, known.label::double as label, row_number() over (order by prompt_id, item_id) - 1 as row
    from (select item_id, prompt_id from items where benchmark = $1 and split != 'test' and not is_picked)
    join ({{}}) as known using (item_id) order by row limit {MOST_ITEMS}
"""
_CELLS = """
    select row, expert, 2 * probability - 1 as leaning, preference from evidence join ({}) using (item_id)
    join (select unnest($3) as judge, unnest($4) as protocol, unnest(range(len($3))) as expert) using (judge, protocol)
    where benchmark = $1 and not is_skipped
"""
_BASELINES = f"""
    select method, row, any_value(score) as score from predictions join ({{}}) using (item_id)
    where benchmark = $1 and kind = 'baseline' and method in {TRIVIAL}
    group by all
"""
_RUBRIC_BASELINES = """
    select method, row, arg_min(coalesce(2 * is_yes::integer - 1, value), judge)::double as score
    from rubric_predictions join ({}) using (item_id)
    where benchmark = $1 and criterion = $2 and kind = 'baseline' and method = 'longer' group by all
"""


class Heard(NamedTuple):
    trial: Trial
    unit: Unit
    """That of the trial's costs."""
    left_out: dict[ExpertName, int]
    """The experts that were asked about too few of its items, and about how many."""
    scores: Floats | None
    """What the trial's leanings were made of, where a cut may divide them: for pass or fail on single responses."""


def load_trial(
    db: DuckDBPyConnection, benchmark: str, criterion: Mapping[str, Any] | None, bills: Mapping[ExpertName, Bill]
) -> Heard:
    """`criterion` is a row of `criteria`."""
    name, is_scale = criterion and criterion["criterion"], bool(criterion and criterion["scale_low"] is not None)
    experts = [expert for expert in bills if not name or split_name(expert.protocol)[1] == name]
    query, given = _ITEMS.format(_GRADES if name else _LABELS), [benchmark, name]
    items = fetch(db, query, given).records
    shape = len(items), len(experts)
    leanings, scores, is_asked = np.full(shape, np.nan), np.full(shape, np.nan), np.zeros(shape, dtype=bool)
    if all(shape):
        cells = columns(db, _CELLS.format(query), [*given, *map(list, zip(*experts, strict=True))])
        places = cells["row"], cells["expert"]
        leanings[places], scores[places], is_asked[places] = cells["leaning"], cells["preference"], True
    rows = is_asked[:, is_asked.sum(axis=0).argmax()] if experts else np.zeros(len(items), dtype=bool)
    counts = is_asked[rows].sum(axis=0)
    is_kept = counts >= LEAST_COVERAGE * rows.sum()
    kept = tuple(expert for expert, keep in zip(experts, is_kept, strict=True) if keep)
    unit, labels = common_unit([bills[expert] for expert in kept]), np.array([item["label"] for item in items])

    baselines = _baselines(db, (_RUBRIC_BASELINES if name else _BASELINES).format(query), given, len(items))
    if is_pass_or_fail := not (is_scale or kind_of(db, benchmark).is_swappable):
        labels = np.where(labels > 0, 1.0, -1.0)
        baselines["constant"] = np.full(len(items), 1.0 if labels[rows].sum() > 0 else -1.0)
    trial = Trial(
        kept,
        leanings[:, is_kept],
        np.array([getattr(bills[expert], unit) or 0.0 for expert in kept]),
        labels,
        np.array([int(item["prompt_id"][7:22], 16) for item in items], dtype=np.int64),
        baselines,
        is_scale,
        cut=2 * (criterion["threshold"] or 0.5) - 1 if criterion and not is_scale else None,
        may_cascade=not criterion,
    )
    left_out = {expert: int(count) for expert, count in zip(experts, counts, strict=True) if expert not in kept}
    return Heard(trial.take(rows), unit, left_out, scores[rows][:, is_kept].round(12) if is_pass_or_fail else None)


def _baselines(db: DuckDBPyConnection, query: str, given: list[Any], count: int) -> dict[str, Floats]:
    found = columns(db, query, given)
    return {
        name: spread(found["score"][found["method"] == name], (found["row"][found["method"] == name],), (count,))
        for name in sorted(set(found["method"]))
    }
