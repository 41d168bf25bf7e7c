"""The device that a model runs on, its memory, and how much a runner may take on at once."""

import gc
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import psutil
import torch

from judgehouse.ingest.engines.transformers.arguments import TransformersArguments

_GIB = 1 << 30
_SHARED_CACHE_BYTES = 4 << 30
"""Where the cache takes memory that every other program needs too."""
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


@dataclass(frozen=True)
class Limits:
    context: int
    cache_bytes: int
    batch_tokens: int
    """Prompt tokens in one forward pass."""
    batch_sequences: int
    batch_items: int
    block_slack: int
    """How many keys that it cannot see a token may be shown, masked, to save an attention call."""

    @classmethod
    def choose(cls, arguments: TransformersArguments, network: Any, tokenizer: Any) -> Self:
        """A GPU wants few large operations. A CPU wants small ones, which stay in its caches.

        Apple's GPU gets the small ones too, as it shares the machine's memory.
        """
        gpu = network.device.type == "cuda"
        return cls(
            context=context_length(arguments.max_model_len, network.config.get_text_config(), tokenizer),
            cache_bytes=int(arguments.cache_gb * _GIB) if arguments.cache_gb else default_cache_bytes(network.device),
            batch_tokens=arguments.batch_tokens or (4096 if gpu else 512),
            batch_sequences=arguments.batch_sequences or (256 if gpu else 64),
            batch_items=64 if gpu else 16,
            block_slack=8192 if gpu else 256,
        )


def context_length(asked: int | None, config: Any, tokenizer: Any) -> int:
    """A model with no table of positions, such as T5, may be asked for more than its tokenizer states."""
    if positions := getattr(config, "max_position_embeddings", None):
        return min(asked or positions, positions)
    return asked or tokenizer.model_max_length


def best_device(network: Any) -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() and _suits_apple_gpu(network) else "cpu"


def default_cache_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0] // 2
    if device.type == "mps":
        # Unlike a CPU, Metal commits the whole cache at once.
        spare = min(torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory(), free_bytes())
        return min(max(spare, 0) // 2, _SHARED_CACHE_BYTES)
    return _SHARED_CACHE_BYTES


def _suits_apple_gpu(network: Any) -> bool:
    """Metal has only part of the memory, no float64, and bfloat16 since macOS 14."""
    dtypes = {tensor.dtype for tensor in (*network.parameters(), *network.buffers())}
    return (
        network.get_memory_footprint() < torch.mps.recommended_max_memory()
        and torch.float64 not in dtypes
        and (torch.bfloat16 not in dtypes or torch.backends.mps.is_macos_or_newer(14, 0))
    )


def free_bytes() -> int:
    """psutil reports the host's memory, of which a container may have less."""
    free = psutil.virtual_memory().available
    for limit in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            free = min(free, int(limit.read_bytes()))
    return free


def release_memory() -> None:
    # A model's modules refer to each other, so dropping the last reference is not enough.
    gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()
