"""Which models a server says have answered under one name, and which of them the user takes to be one judge."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import combinations
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.engines.server.listing import plain_name
from judgehouse.ingest.store.database import append, now, select

_SERVED = """
    select served_model as name, min(answered_at) as first_at, count(*) as calls,
        served_model in (select served_model from accepted_models where model_id = $1) as is_accepted
    from calls where model_id = $1 and served_model is not null and finish_reason != 'error'
    group by served_model order by first_at, served_model
"""
_SNAPSHOT = re.compile(r"[-@](\d{4}-\d\d-\d\d|\d{8}|\d{4})$")


class ServedModel(NamedTuple):
    name: str
    first_at: datetime
    calls: int
    is_accepted: bool


def unaccepted_mix(db: DuckDBPyConnection, model_id: str) -> list[ServedModel]:
    """Return all that have answered, the earliest first, if two of them differ and were not both accepted."""
    served = [ServedModel(**row) for row in select(db, _SERVED, model_id)]
    unaccepted = (pair for pair in combinations(served, 2) if not all(own.is_accepted for own in pair))
    return served if any(not is_same_model(one.name, other.name) for one, other in unaccepted) else []


def accept(db: DuckDBPyConnection, model_id: str, served: Sequence[ServedModel]) -> None:
    new = [own.name for own in served if not own.is_accepted]
    append(db, "accepted_models", [{"model_id": model_id, "served_model": name, "accepted_at": now()} for name in new])


def is_same_model(one: str, other: str) -> bool:
    """Servers differ in the folder or maker that they put first, and in whether they give a snapshot's date at all."""
    one, other = (plain_name(re.split(r"[/\\]", name.rstrip("/\\"))[-1].casefold()) for name in (one, other))
    return one in (other, _SNAPSHOT.sub("", other)) or other == _SNAPSHOT.sub("", one)
