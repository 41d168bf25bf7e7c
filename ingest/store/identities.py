"""A stored model's identity: whether the settings still name it, and which models a server says have answered for it.

None of this needs an engine, weights or the network.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import datetime
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.engines import function, server
from judgehouse.ingest.engines.base import Model
from judgehouse.ingest.engines.local.checkpoint import cached_dtype
from judgehouse.ingest.engines.server.replies import plain_name
from judgehouse.ingest.engines.transformers.arguments import TransformersArguments
from judgehouse.ingest.engines.vllm.arguments import VllmArguments
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.store.database import append, now, select
from judgehouse.ingest.store.model_aliases import resolve_alias


def stored_identity(model: Model) -> str:
    """Return a model as `models.identity` holds it."""
    return json.dumps(asdict(_without_keys(model)))


def still_names(settings: ModelSettings, root: Path, identity: str) -> bool:
    """Compare the engine and its arguments. A local model's files are taken to be unchanged."""
    stored = Model(**json.loads(identity))
    if settings.function or stored.engine == "function":
        return bool(settings.function) and function.identify(settings, root) == stored
    if settings.engine not in (None, stored.engine):
        return False
    try:
        wanted = server.identify(settings, root) if stored.engine == "server" else _local(settings, root, stored)
    except EngineError:
        # Arguments that are wrong name no other model. A run says what is wrong with them.
        return True
    return _without_keys(wanted).model_id == _without_keys(stored).model_id


def _without_keys(model: Model) -> Model:
    """Any field of `extra_body` may be a key, so a hash stands for it. The result has another `model_id`."""
    if not isinstance(body := model.options.get("extra_body"), dict):
        return model
    return replace(model, options=model.options | {"extra_body": content_id("body", body)})


def _local(settings: ModelSettings, root: Path, stored: Model) -> Model:
    arguments = VllmArguments.of(settings) if stored.engine == "vllm" else TransformersArguments.of(settings)
    precision = (cached_dtype(stored, root) or stored.precision) if arguments.dtype == "auto" else arguments.dtype
    return resolve_alias(replace(stored, precision=precision, options=arguments.options(settings)), root)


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
    unaccepted = (pair for pair in combinations(served, 2) if not all(model.is_accepted for model in pair))
    return served if any(not is_same_model(one.name, other.name) for one, other in unaccepted) else []


def accept(db: DuckDBPyConnection, model_id: str, served: Sequence[ServedModel]) -> None:
    new = [model.name for model in served if not model.is_accepted]
    append(db, "accepted_models", [{"model_id": model_id, "served_model": name, "accepted_at": now()} for name in new])


def is_same_model(one: str, other: str) -> bool:
    """Servers differ in the folder or maker that they put first, and in whether they give a snapshot's date at all."""
    one, other = (plain_name(re.split(r"[/\\]", name.rstrip("/\\"))[-1].casefold()) for name in (one, other))
    return one in (other, _SNAPSHOT.sub("", other)) or other == _SNAPSHOT.sub("", one)
