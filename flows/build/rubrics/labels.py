"""Reads a criterion's labels out of dbt's first pass, as shares of its scale."""

from typing import NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.flows.arrays import Columns, columns, positions, spread
from judgehouse.heads.evidence import Floats, Integers
from judgehouse.heads.rubrics.assessment import Votes
from judgehouse.ingest.settings.criteria import Criterion

_LABELS = "from int_rubric_labels where benchmark = ? and criterion = ?"


class Labels(NamedTuple):
    """NaN stands for no label. Test labels are among them, so they are for scoring alone."""

    label: Floats
    random: Floats
    """Only those of a random sample of their system's items."""
    votes: Votes
    annotators: int
    """How many gave those votes: the named ones, or else the most on one item."""


def development_labels(db: DuckDBPyConnection, benchmark: str, name: str, keys: Integers) -> Floats:
    """All that a fit may read. They are on the criterion's own scale."""
    found = columns(db, f"select item_key, label {_LABELS} and split != 'test'", [benchmark, name])
    return _placed(found, "label", keys)


def all_labels(db: DuckDBPyConnection, benchmark: str, name: str, criterion: Criterion, keys: Integers) -> Labels:
    given = [benchmark, name]
    found = columns(db, f"select item_key, label, if(is_random_label, label, null) as random {_LABELS}", given)
    votes = columns(
        db,
        f"select item_key, unnest(votes, recursive := true) {_LABELS} and len(votes) > 1 order by all",
        given,
    )
    is_here = np.isin(votes["item_key"], keys)
    items = positions(keys, votes["item_key"][is_here])
    count = max(len(set(votes["annotator"][is_here]) - {None}), int(np.bincount(items).max(initial=0)))
    label, random = (criterion.share(_placed(found, column, keys)) for column in ("label", "random"))
    return Labels(label, random, Votes(items, criterion.share(votes["label"][is_here])), count)


def _placed(found: Columns, column: str, keys: Integers) -> Floats:
    is_here = np.isin(found["item_key"], keys)
    return spread(found[column][is_here], (positions(keys, found["item_key"][is_here]),), (len(keys),))
