"""Aliases for vLLM's models, whose ids in earlier releases left out most arguments that change replies.

In 0.1 those arguments were in no id. In 0.2 the ones that a model was first called with kept that plain id, and any
others were hashed into an option `variant`. Runs hold their settings, which say what each model was called with.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.ingest.engines.base import Model
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.store.database import append, scalar, select
from judgehouse.ingest.store.files import read_side_file
from judgehouse.ingest.store.journal import Journal

_VARIANT = "variant"
_LEFT_OUT = {
    "calculate_kv_scales",
    "code_revision",
    "config_format",
    "disable_sliding_window",
    "generation_config",
    "hf_config_path",
    "load_format",
    "logits_processors",
    "logprobs_mode",
    "mamba_cache_dtype",
    "mamba_ssm_cache_dtype",
    "model_impl",
    "model_weights",
    "override_attention_dtype",
    "override_generation_config",
    "quantization_config",
    "revision",
    "tokenizer_mode",
}
_JUDGES = "select list(judge) from assignments join experts using (expert_id) where model_id = ?"

Options = dict[str, Any]


def add_aliases(db: DuckDBPyConnection, store: Path) -> None:
    first_variants = read_side_file(store / "vllm_variants.json", dict) or {}
    aliases: dict[str, Options] = {}
    # Where a plain id and a variant both claim some arguments, the variant is right. So it comes last.
    for model, runs in sorted(_models_and_runs(db, store), key=lambda pair: _VARIANT in pair[0].options):
        plain = {name: value for name, value in model.options.items() if name != _VARIANT}
        if _VARIANT in model.options:
            used = [each for each in _arguments(model, runs, None) if _variant(each) == model.options[_VARIANT]]
        elif variants := first_variants.get(model.model_id):
            used = [each for each in _arguments(model, runs, None) if _variant(each) in variants]
        else:
            used = list(_arguments(model, runs, scalar(db, _JUDGES, model.model_id)))
        if used and _VARIANT not in model.options:
            # Settings with none of those arguments give the plain id today, and must not get these calls for that.
            aliases[model.model_id] = plain | {_VARIANT: _variant({})}
        aliases |= {replace(model, options=plain | each).model_id: model.options for each in used}
        if aliases.get(model.model_id) == model.options:
            del aliases[model.model_id]
    append(db, "model_aliases", [{"model_id": key, "options": json.dumps(value)} for key, value in aliases.items()])


def _models_and_runs(db: DuckDBPyConnection, store: Path) -> list[tuple[Model, list[dict[str, Any]]]]:
    """Return each vLLM model with the settings of the runs that called it. A scorer's may still be in the journal."""
    with closing(Journal(store)) as journal:
        models = [*select(db, "from models"), *journal.rows("models")]
        if not (identities := {row["model_id"]: row["identity"] for row in models if row["engine"] == "vllm"}):
            return []
        calls = [*select(db, "select distinct model_id, run_id from calls"), *journal.rows("calls")]
        settings = {row["run_id"]: row["settings"] for row in (*select(db, "from runs"), *journal.rows("runs"))}
    texts = defaultdict(set)
    for call in calls:
        texts[call["model_id"]].add(settings.get(call["run_id"], "{}"))
    return [(Model(**json.loads(text)), list(map(json.loads, texts[key]))) for key, text in identities.items()]


def _arguments(model: Model, runs: list[dict[str, Any]], judges: list[str] | None) -> Iterator[Options]:
    """Yield the left-out arguments of each system, and each of these judges or else of all, that names the model."""
    for settings in runs:
        entries = [entry for name, entry in settings.get("judges", {}).items() if not judges or name in judges]
        for entry in (*entries, *settings.get("systems", {}).values()):
            if entry.get("model") == model.name:
                yield {name: value for name, value in entry.get("engine_args", {}).items() if name in _LEFT_OUT}


def _variant(arguments: Options) -> str:
    return content_id(_VARIANT, arguments)
