"""From query results to the arrays that heads take."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from judgehouse.heads.evidence import Evidence, ExpertName, Floats, Integers, Pooling
from judgehouse.ingest.kinds import KINDS

Columns = Mapping[str, NDArray[Any]]


def columns(db: DuckDBPyConnection, query: str, parameters: Sequence[object] = ()) -> Columns:
    return as_columns(db.sql(query, params=parameters or None).to_arrow_table())


def as_columns(table: pa.Table) -> Columns:
    """A NULL among numbers becomes NaN."""
    return {name: table[name].to_numpy() for name in table.column_names}


def positions(keys: Integers, wanted: Integers) -> Integers:
    """Return where in `keys` each wanted key stands. All must be there."""
    order = np.argsort(keys)
    return order[np.searchsorted(keys, wanted, sorter=order)]


def spread(values: NDArray[Any], places: tuple[Integers, ...], shape: tuple[int, ...]) -> Floats:
    filled = np.full(shape, np.nan)
    filled[places] = values
    return filled


def placed(keys: Integers, given: Integers, values: NDArray[Any]) -> Floats:
    """Return the value that is given for each key, or NaN."""
    is_wanted = np.isin(given, keys)
    return spread(values[is_wanted], (positions(keys, given[is_wanted]),), (len(keys),))


def evidence_from(items: Columns, cells: Columns, experts: tuple[ExpertName, ...], pooling: Pooling) -> Evidence:
    """`cells` are rows of the evidence model, each with the number of its `expert`."""
    places = positions(items["item_key"], cells["item_key"]), cells["expert"]
    shape = len(items["item_key"]), len(experts)
    kind = KINDS[items["kind"][0]]
    # The last bits of a mean depend on the order of summing, which must not reach a head's id.
    preference, damped, instability, probability = (
        spread(cells[name], places, shape).round(12) + 0.0
        for name in ("preference", "damped", "instability", "probability")
    )
    return Evidence(
        kind.name,
        experts,
        preference,
        damped,
        instability,
        probability,
        skipped=spread(cells["is_skipped"], places, shape) == 1,
        category=items["category"].astype(str),
        length=items["total_length"].astype(float),
        prompt=items["prompt_key"],
        pooling=pooling,
        is_swappable=kind.is_swappable,
        length_lead=items["length_lead"].astype(float),
    )
