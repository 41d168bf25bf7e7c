"""Loads a checkpoint and gives it the fastest runner that its architecture allows."""

import os
from pathlib import Path
from typing import Any

import torch
import transformers

from judgehouse.ingest.engines.base import Model
from judgehouse.ingest.engines.local.checkpoint import source_of
from judgehouse.ingest.engines.local.engine import LocalEngine, Runner, first_line
from judgehouse.ingest.engines.local.prompter import Prompter
from judgehouse.ingest.engines.transformers.arguments import TransformersArguments
from judgehouse.ingest.engines.transformers.attention import adopt_tree_attention
from judgehouse.ingest.engines.transformers.hardware import Limits, best_device
from judgehouse.ingest.engines.transformers.packed_linear import pack_linear_layers
from judgehouse.ingest.engines.transformers.plain_runner import PlainRunner
from judgehouse.ingest.engines.transformers.tree_runner import TreeRunner
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings

if hasattr(os, "register_at_fork"):
    # A forked child would wait for ever on the OpenMP threads of its parent.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def load(settings: ModelSettings, root: Path, model: Model) -> LocalEngine:
    arguments = TransformersArguments.of(settings)
    source, revision = source_of(model, root)
    where = {"revision": revision, "trust_remote_code": arguments.trust_remote_code}
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **where)
        prompter = Prompter(tokenizer, model.thinking)
        config = transformers.AutoConfig.from_pretrained(source, **where)
        if config.model_type == "mistral3" and not prompter.knows_chat:
            raise EngineError(f"The tokenizer of {model.name} has no chat template. Run `pip install mistral-common`.")
        network = load_network(_auto_class(config), source, where, str(model.precision))
        network.to(arguments.device or best_device(network))
        limits = Limits.choose(arguments, network, tokenizer)
        stop_tokens = _stop_tokens(network, tokenizer) | prompter.turn_ends
        runner = make_runner(network, stop_tokens, limits, arguments.widen_once)
    except EngineError:
        raise
    # Broken files, unknown architectures and absent devices each raise a type of their own.
    except Exception as error:
        raise EngineError(
            f"Cannot load {model.name}: {first_line(error)}. Check that it is a complete text-generation "
            "model that fits in memory, and its engine_args."
        ) from error
    return LocalEngine(runner, prompter, arguments.thought_budget(settings), limits.batch_items)


def make_runner(network: Any, stop_tokens: frozenset[int], limits: Limits, widen_once: bool | None = None) -> Runner:
    token_bytes = adopt_tree_attention(network)
    if token_bytes is None:
        return PlainRunner(network, stop_tokens, limits)
    pack_linear_layers(network, widen_once)
    return TreeRunner(network, stop_tokens, limits, capacity=limits.cache_bytes // token_bytes)


def _auto_class(config: Any) -> Any:
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    # Some models that also see images, such as Mistral 3, are listed as nothing else.
    if (
        type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        and type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    ):
        return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForCausalLM


def load_network(auto: Any, source: str, where: dict[str, Any], precision: str) -> Any:
    network, report = auto.from_pretrained(source, dtype=getattr(torch, precision), output_loading_info=True, **where)
    # transformers fills in missing weights at random, and such a judge would answer with noise.
    if report["missing_keys"]:
        raise ValueError(f"its files lack weights such as {min(report['missing_keys'])}")
    return network.eval().requires_grad_(False)


def _stop_tokens(network: Any, tokenizer: Any) -> frozenset[int]:
    named = network.generation_config.eos_token_id
    tokens = [*(named if isinstance(named, list) else [named]), tokenizer.eos_token_id]
    return frozenset(token for token in tokens if token is not None)
