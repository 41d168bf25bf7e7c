"""Tells apart the calls of one model under arguments that released call ids leave out.

Those ids must not change. So the arguments that a store's calls were first made with keep the plain id, and any others
get an id of their own. A file in the store, derived from its history, says which came first.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from judgehouse.ingest.engines.base import Model
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.store.files import read_side_file, write_side_file

OPTION = "variant"

_FILE = Path("store", "vllm_variants.json")
_CHANGE_REPLIES = {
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


def variant_of(engine_args: dict[str, Any]) -> str:
    return content_id(OPTION, {name: value for name, value in engine_args.items() if name in _CHANGE_REPLIES})


def told_apart(plain: Model, engine_args: dict[str, Any], root: Path) -> Model:
    variant = variant_of(engine_args)
    if variant in first_variants(root).get(plain.model_id, [variant]):
        return plain
    return replace(plain, options=plain.options | {OPTION: variant})


def first_variants(root: Path) -> dict[str, list[str]]:
    """Map plain model ids to the variants that they stand for."""
    return read_side_file(root / _FILE, dict) or {}


def save_first_variants(root: Path, variants: dict[str, list[str]]) -> None:
    write_side_file(root / _FILE, variants)
