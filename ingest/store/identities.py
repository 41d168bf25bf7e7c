"""Whether a stored model is still the one that a judge's settings name. It needs no engine, weights or network."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from duckdb import DuckDBPyConnection

from judgehouse.ingest.engines import server
from judgehouse.ingest.engines.base import Model
from judgehouse.ingest.engines.local.checkpoint import cached_dtype
from judgehouse.ingest.engines.transformers.arguments import TransformersArguments
from judgehouse.ingest.engines.vllm import variants
from judgehouse.ingest.engines.vllm.arguments import VllmArguments
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.store.database import select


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


def note_first_variants(db: DuckDBPyConnection, root: Path) -> None:
    """For each vLLM model that is not yet noted, note the arguments that its calls were made with."""
    known, found = variants.first_variants(root), dict[str, list[str]]()
    for row in select(db, "select distinct model_id, identity from models where engine = 'vllm'"):
        model = Model(**json.loads(row["identity"]))
        if row["model_id"] not in known and variants.OPTION not in model.options and (used := _variants(db, model)):
            found[row["model_id"]] = used
    if found:
        variants.save_first_variants(root, known | found)


def _without_keys(model: Model) -> Model:
    """Any field of `extra_body` may be a key, so a hash stands for it. The result has another `model_id`."""
    if not isinstance(body := model.options.get("extra_body"), dict):
        return model
    return replace(model, options=model.options | {"extra_body": content_id("body", body)})


def _local(settings: ModelSettings, root: Path, stored: Model) -> Model:
    arguments = VllmArguments.of(settings) if stored.engine == "vllm" else TransformersArguments.of(settings)
    precision = (cached_dtype(stored, root) or stored.precision) if arguments.dtype == "auto" else arguments.dtype
    model = replace(stored, precision=precision, options=arguments.options(settings))
    return variants.told_apart(model, settings.engine_args, root) if stored.engine == "vllm" else model


def _variants(db: DuckDBPyConnection, model: Model) -> list[str]:
    assigned = "select judge from assignments join experts using (expert_id) where model_id = ?"
    runs = "select distinct settings from runs where run_id in (select run_id from calls where model_id = ?)"
    names, used = {row["judge"] for row in select(db, assigned, model.model_id)}, set[str]()
    for row in select(db, runs, model.model_id):
        settings = json.loads(row["settings"])
        judges = [own for name, own in settings.get("judges", {}).items() if name in names or not names]
        for own in (*judges, *settings.get("systems", {}).values()):
            if own.get("model") == model.name:
                used.add(variants.variant_of(own.get("engine_args", {})))
    return sorted(used)
