"""Attention over a prefix tree, plugged into a model through transformers' AttentionInterface.

A forward pass is one row of tokens from many sequences. Each layer writes their keys and values to a pool
of slots, and each token then attends to the slots of its own prefix, whichever pass computed them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface


class Span(NamedTuple):
    """Consecutive rows of a pass: the last `rows` tokens of `path`, each seeing the path up to itself."""

    path: list[int]
    rows: int


class Block:
    """One attention call: consecutive rows against the union of their paths."""

    def __init__(self, spans: Sequence[Span], first_row: int, device: torch.device) -> None:
        self.rows = slice(first_row, first_row + sum(span.rows for span in spans))
        slots, columns = np.unique(np.concatenate([span.path for span in spans]), return_inverse=True)
        on_path = np.zeros((len(spans), len(slots)), bool)
        depth = np.zeros(len(slots), np.int32)
        ends = np.cumsum([len(span.path) for span in spans])
        for number, path_columns in enumerate(np.split(columns, ends[:-1])):
            on_path[number, path_columns] = True
            depth[path_columns] = np.arange(len(path_columns))
        span_of_row = np.repeat(np.arange(len(spans)), [span.rows for span in spans])
        positions = np.concatenate([np.arange(len(path) - rows, len(path)) for path, rows in spans])
        self.slots = torch.as_tensor(slots, device=device)
        self.positions = torch.as_tensor(positions, device=device)
        self._depth = torch.as_tensor(depth, device=device)
        self._on_path = torch.as_tensor(on_path, device=device)[torch.as_tensor(span_of_row, device=device)]
        self._masks: dict[tuple[int | None, int], Tensor] = {}

    def mask(self, window: int | None, repeats: int, dtype: torch.dtype) -> Tensor:
        """Return what to add to the attention scores, with the rows tiled `repeats` times."""
        if (window, repeats) not in self._masks:
            positions = self.positions[:, None]
            visible = self._on_path & (self._depth <= positions)
            if window:
                visible &= self._depth > positions - window
            mask = torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, -torch.inf)
            self._masks[window, repeats] = mask.repeat(repeats, 1)
        return self._masks[window, repeats]


def make_blocks(spans: Sequence[Span], slack: int, device: torch.device) -> list[Block]:
    """Split a forward pass into blocks of rows that see nearly the same cached tokens."""
    blocks: list[Block] = []
    for neighbours in _gather(spans, slack):
        blocks.append(Block(neighbours, blocks[-1].rows.stop if blocks else 0, device))
    return blocks


def _gather(spans: Sequence[Span], slack: int) -> Iterator[list[Span]]:
    """Join neighbours while their union is little more than one path: a shared prefix is then read once."""
    gathered: list[Span] = []
    union: set[int] = set()
    for span in spans:
        union.update(span.path)
        if gathered and len(union) > 1.5 * len(span.path) + slack:
            yield gathered
            gathered, union = [], set(span.path)
        gathered.append(span)
    yield gathered


_NAME = "prefix_tree"


@dataclass
class Pool:
    """Each layer's keys and values, as (slot, head, feature). A CPU commits memory only as slots fill."""

    capacity: int
    layers: list[tuple[Tensor, Tensor]] = field(default_factory=list)

    def write(self, layer: int, slots: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        if layer == len(self.layers):
            self.layers.append((self._allocate(key), self._allocate(value)))
        keys, values = self.layers[layer]
        keys[slots], values[slots] = key[0].transpose(0, 1), value[0].transpose(0, 1)
        return keys, values

    def _allocate(self, like: Tensor) -> Tensor:
        return like.new_empty(self.capacity, like.shape[1], like.shape[3])


@dataclass
class _Pass:
    pool: Pool
    slots: Tensor
    blocks: list[Block]
    windows: list[int | None]
    layer: int = 0


def forward(
    network: Any, pool: Pool, tokens: list[int], spans: Sequence[Span], wanted: list[int], slack: int
) -> Tensor:
    """Compute `tokens`, which are the spans' rows in order, and return the logits of the `wanted` rows."""
    device = network.device
    blocks = make_blocks(spans, slack, device)
    slots = torch.tensor([slot for path, rows in spans for slot in path[-rows:]], device=device)
    return network(
        input_ids=torch.tensor([tokens], device=device),
        position_ids=torch.cat([block.positions for block in blocks])[None],
        use_cache=False,
        logits_to_keep=torch.tensor(wanted, dtype=torch.long, device=device),
        tree_pass=_Pass(pool, slots, blocks, _windows(network.config.get_text_config())),
    ).logits[0]


def adopt_tree_attention(network: Any) -> int | None:
    """Switch the model to tree attention and return the bytes that a cached token takes.

    Returns None, with the model as it was, if anything but plain or sliding attention mixes its tokens.
    """
    config = network.config.get_text_config()
    if (
        network.config.is_encoder_decoder
        or getattr(network, "_is_stateful", False)
        or not network.is_backend_compatible()
        or not set(getattr(config, "layer_types", None) or ()) <= {"full_attention", "sliding_attention"}
        # LongRoPE picks its frequencies by the longest sequence in a pass, so prefixes cannot be shared.
        or "longrope" in str(getattr(config, "rope_parameters", ""))
    ):
        return None
    original = network.config._attn_implementation
    network.set_attn_implementation(_NAME)
    pool = Pool(capacity=2)
    try:
        with torch.inference_mode():
            logits = forward(network, pool, [0, 0], [Span([0, 1], 2)], wanted=[0], slack=0)
        if len(pool.layers) == config.num_hidden_layers and len(logits) == 1:
            return sum(keys[0].nbytes + values[0].nbytes for keys, values in pool.layers)
    # The model does not hand our arguments down to its attention, or wants more from it than we give.
    except (TypeError, AttributeError, IndexError, ValueError, RuntimeError):
        pass
    network.set_attn_implementation(original)
    return None


def _windows(config: Any) -> list[int | None]:
    window = getattr(config, "sliding_window", None)
    kinds = getattr(config, "layer_types", None) or ["sliding_attention"] * config.num_hidden_layers
    return [window if kind == "sliding_attention" else None for kind in kinds]


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: object, *, tree_pass: _Pass, **extra: Any
) -> tuple[Tensor, None]:
    if mask is not None:
        raise ValueError("the model makes an attention mask of its own")
    keys, values = tree_pass.pool.write(tree_pass.layer, tree_pass.slots, key, value)
    window = tree_pass.windows[tree_pass.layer]
    tree_pass.layer += 1
    _, heads, rows, width = query.shape
    key_heads = key.shape[1]
    output = query.new_empty(rows, heads, value.shape[-1])
    for block in tree_pass.blocks:
        # The query heads that share a key head become extra rows, so that keys are never repeated.
        attended = _attention(
            query[:, :, block.rows].reshape(1, key_heads, -1, width),
            keys.index_select(0, block.slots).transpose(0, 1)[None],
            values.index_select(0, block.slots).transpose(0, 1)[None],
            block.mask(window, heads // key_heads, query.dtype),
            extra,
        )
        output[block.rows] = attended.reshape(heads, -1, value.shape[-1]).transpose(0, 1)
    return output[None], None


def _attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, extra: dict[str, Any]) -> Tensor:
    scale = extra.get("scaling") or query.shape[-1] ** -0.5
    cap, sinks = extra.get("softcap"), extra.get("s_aux")
    if cap is None and sinks is None:
        return torch.nn.functional.scaled_dot_product_attention(query, key, value, mask, scale=scale)
    scores = (query @ key.mT).float() * scale
    if cap is not None:
        scores = (scores / cap).tanh() * cap
    scores = scores + mask
    if sinks is not None:
        # A sink is one more score for each head, which takes probability and gives no value.
        per_row = sinks.float().repeat_interleave(scores.shape[1] * scores.shape[2] // len(sinks))
        scores = torch.cat([scores, per_row.view(*scores.shape[:3], 1)], -1)
    return scores.softmax(-1)[..., : key.shape[2]].to(value.dtype) @ value


AttentionInterface.register(_NAME, _attend)
