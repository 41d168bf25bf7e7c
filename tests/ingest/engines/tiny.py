"""Tiny models with random weights, and the plainest way to run them, to check the runners against."""

import random
from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText, AutoModelForSeq2SeqLM

from judgehouse.ingest.engines.local.engine import Job
from judgehouse.ingest.engines.transformers.hardware import Limits

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
VOCABULARY = 96
READ = (5, 6, 7)

_COMMON = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "initializer_range": 0.3,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
_VISION = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "image_size": 8,
    "patch_size": 4,
}
# Its queries are scaled by position, once that is past the original context.
_MINISTRAL3 = {
    "model_type": "ministral3",
    "head_dim": 8,
    "max_position_embeddings": 512,
    "rope_parameters": {
        "rope_type": "yarn",
        "rope_theta": 1e4,
        "factor": 32.0,
        "original_max_position_embeddings": 16,
        "llama_4_scaling_beta": 0.5,
    },
}
_GEMMA3 = {"head_dim": 8, "sliding_window": 7, "layer_types": ["sliding_attention", "full_attention"]}
# Its last layers reuse the keys and values of earlier ones, and its two kinds of layer differ in width.
_GEMMA4 = _GEMMA3 | {
    "num_hidden_layers": 4,
    "layer_types": ["sliding_attention", "full_attention"] * 2,
    "num_kv_shared_layers": 2,
    "global_head_dim": 16,
    "vocab_size_per_layer_input": VOCABULARY,
    "hidden_size_per_layer_input": 8,
    "final_logit_softcapping": 3.0,
}
TREE_FAMILIES: dict[str, dict[str, Any]] = {
    "llama": {},
    "gpt2": {},
    "granite": {"logits_scaling": 4.0, "attention_multiplier": 0.2},
    "mistral": {"sliding_window": 7},
    "qwen3": {"head_dim": 16},
    "gemma2": {"head_dim": 8, "sliding_window": 7, "attn_logit_softcapping": 0.5, "final_logit_softcapping": 3.0},
    "ministral": {"head_dim": 8, "sliding_window": 7, "layer_types": ["sliding_attention", "full_attention"]},
    "mixtral": {"num_local_experts": 4},
    "mistral3": {"text_config": _COMMON | _MINISTRAL3, "vision_config": _VISION | {"model_type": "pixtral"}},
    "gemma3": {"text_config": _COMMON | _GEMMA3, "vision_config": _VISION, "mm_tokens_per_image": 4},
    "gemma4": {"text_config": _COMMON | _GEMMA4},
    "gpt_oss": {"head_dim": 8, "sliding_window": 7, "num_local_experts": 4, "num_experts_per_tok": 2},
}
PLAIN_FAMILIES: dict[str, dict[str, Any]] = {
    "t5": {"d_kv": 8, "d_ff": 64, "num_decoder_layers": 2, "decoder_start_token_id": 0},
    "mamba": {"state_size": 4},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "rwkv": {},
}
_LIMITS = Limits(context=400, cache_bytes=1 << 22, batch_tokens=48, batch_sequences=8, batch_items=4, block_slack=4)


def limits(**changes: int) -> Limits:
    return replace(_LIMITS, **changes)


def network(family: str, **changes: Any) -> Any:
    """The same weights on every call."""
    own = deepcopy((TREE_FAMILIES | PLAIN_FAMILIES)[family])
    if "text_config" in own:
        config, auto = AutoConfig.for_model(family, **own), AutoModelForImageTextToText
    else:
        config = AutoConfig.for_model(family, **(_COMMON | own | changes))
        auto = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    torch.manual_seed(0)
    return auto.from_config(config, attn_implementation="eager").eval().to(DEVICE)


def prompts(items: int) -> list[tuple[str, list[int]]]:
    """Groups and prompts: a prefix for all, one for each item, and endings that include none and a repeat."""
    draw = random.Random(0)

    def tokens(count: int) -> list[int]:
        return [draw.randrange(3, VOCABULARY) for _ in range(count)]

    system, endings = tokens(20), [tokens(6), tokens(9), []]
    materials = [tokens(draw.randrange(10, 70)) for _ in range(items)]
    return [
        (str(item), system + material + ending)
        for ending in [*endings, endings[0]]
        for item, material in enumerate(materials)
    ]


@torch.inference_mode()
def next_logprobs(plain: Any, prompt: list[int], written: list[int]) -> torch.Tensor:
    if plain.config.is_encoder_decoder:
        inputs = {"input_ids": prompt, "decoder_input_ids": [0, *written]}
    else:
        inputs = {"input_ids": prompt + written}
    tensors = {name: torch.tensor([tokens], device=DEVICE) for name, tokens in inputs.items()}
    return plain(**tensors, use_cache=False).logits[0, -1].float().log_softmax(-1)


def greedy(plain: Any, job: Job, stop_tokens: frozenset[int]) -> list[int]:
    written: list[int] = []
    while len(written) < job.max_tokens and not stop_tokens & set(written):
        written.append(int(next_logprobs(plain, job.tokens, written).argmax()))
    return written
