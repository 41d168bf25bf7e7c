"""Whether a stored model is still the one that a judge's settings name. It needs no engine, weights or network."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from judgehouse.ingest.engines import server
from judgehouse.ingest.engines.base import Model
from judgehouse.ingest.engines.local.checkpoint import cached_dtype
from judgehouse.ingest.engines.transformers.arguments import TransformersArguments
from judgehouse.ingest.engines.vllm.arguments import VllmArguments
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.store.model_aliases import resolve_alias


def stored_identity(model: Model) -> str:
    """Return a model as `models.identity` holds it."""
    return json.dumps(asdict(_without_keys(model)))


def still_names(settings: ModelSettings, root: Path, identity: str) -> bool:
    """Compare the engine and its arguments. A local model's files are taken to be unchanged."""
    stored = Model(**json.loads(identity))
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
