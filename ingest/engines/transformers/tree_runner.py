"""Runs jobs over a prefix tree, so that a token that several prompts share is computed once.

Each pass carries the next token of every running sequence, and is filled up with waiting prompts.
"""

from collections import deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from judgehouse.ingest.engines.local.engine import Job, JobOutput, prefix_order
from judgehouse.ingest.engines.transformers.attention import Pool, Span, forward
from judgehouse.ingest.engines.transformers.hardware import Limits, release_memory
from judgehouse.ingest.engines.transformers.logits import Decoder, exact_logits

_ROOT = -1


class PrefixTree:
    """Says which token of which prefix each slot of the key-value cache holds.

    A node is a slot. A path is the slots of a sequence's tokens, and is held while the sequence runs.

    When slots run out, those least recently held are forgotten, leaves first.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._children: dict[tuple[int, int], int] = {}
        self._edges: dict[int, tuple[int, int]] = {}
        self._free = list(reversed(range(capacity)))
        self._holders = np.zeros(capacity, np.int32)
        self._depth = np.zeros(capacity, np.int32)
        self._released_at = np.zeros(capacity, np.int64)
        self._clock = 0

    @property
    def unheld(self) -> int:
        """How many slots are free or could be freed."""
        return self.capacity - int(np.count_nonzero(self._holders))

    def follow(self, path: list[int], tokens: Sequence[int]) -> None:
        """Extend `path` along `tokens` as far as the tree knows them."""
        start = len(path)
        slot: int | None = path[-1] if path else _ROOT
        for position in range(start, len(tokens)):
            if slot is None or (slot := self._children.get((slot, tokens[position]))) is None:
                break
            path.append(slot)
        self._holders[path[start:]] += 1

    def grow(self, path: list[int], tokens: Sequence[int]) -> None:
        """Extend `path` by new nodes for `tokens`. The caller must fill their slots."""
        if len(self._free) < len(tokens):
            self._evict(max(len(tokens), self.capacity // 16))
        start = len(path)
        for token in tokens:
            edge = (path[-1] if path else _ROOT, token)
            slot = self._free.pop()
            self._children[edge], self._edges[slot] = slot, edge
            path.append(slot)
        self._holders[path[start:]] = 1
        self._depth[path[start:]] = np.arange(start, len(path))

    def release(self, path: list[int]) -> None:
        self._clock += 1
        self._holders[path] -= 1
        self._released_at[path] = self._clock

    def _evict(self, count: int) -> None:
        idle = np.fromiter(self._edges, np.int64)
        idle = idle[self._holders[idle] == 0]
        # A parent is released whenever its child is, so this order never leaves an orphan.
        order = np.lexsort((-self._depth[idle], self._released_at[idle]))
        for slot in idle[order[:count]].tolist():
            del self._children[self._edges.pop(slot)]
            self._free.append(slot)


# Past this many slots, a tiny model's bookkeeping would outweigh its cache.
_MOST_SLOTS = 1 << 20


@dataclass
class _Sequence:
    index: int
    decoder: Decoder
    path: list[int] = field(default_factory=list)

    @property
    def slots_to_come(self) -> int:
        return _slots_needed(self.decoder.job) - len(self.path)


@dataclass
class _Plan:
    """One forward pass."""

    tokens: list[int] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    row_of_slot: dict[int, int] = field(default_factory=dict)
    readers: list[tuple[_Sequence, int]] = field(default_factory=list)
    """The sequences whose last token is in this pass, with its row."""

    def add(self, sequence: _Sequence, rows: int) -> None:
        end = len(sequence.path)
        self.row_of_slot.update((slot, row) for row, slot in enumerate(sequence.path[-rows:], len(self.tokens)))
        self.tokens += sequence.decoder.tokens[end - rows : end]
        self.spans.append(Span(sequence.path, rows))


class TreeRunner:
    def __init__(self, network: Any, stop_tokens: frozenset[int], limits: Limits, capacity: int) -> None:
        self.computed_tokens = 0
        """How many tokens have gone through the model, generated ones included."""
        self.passes = 0
        self._network = network
        self._stop_tokens = stop_tokens
        self._limits = limits
        self.context = limits.context
        self._reset(min(capacity, _MOST_SLOTS))

    def fits(self, job: Job) -> bool:
        return _slots_needed(job) <= self.context

    def run(self, jobs: Sequence[Job]) -> Generator[tuple[int, JobOutput], None, None]:
        # Whether a prompt is too long must depend on the model alone, so the cache grows to hold one.
        if (longest := max(map(_slots_needed, jobs), default=0)) > self._tree.capacity:
            self._reset(longest)
        waiting = deque(_Sequence(i, Decoder(jobs[i], self._stop_tokens)) for i in prefix_order(jobs))
        running: list[_Sequence] = []
        try:
            while waiting or running:
                self._compute(self._plan(running, waiting))
                done = [(sequence, output) for sequence in running if (output := sequence.decoder.output)]
                running = [sequence for sequence in running if not sequence.decoder.output]
                for sequence, _ in done:
                    self._tree.release(sequence.path)
                yield from ((sequence.index, output) for sequence, output in done)
        except GeneratorExit:
            for sequence in running:
                self._tree.release(sequence.path)
            raise
        except BaseException:
            # The tree may name slots that the broken pass never filled.
            self._reset(self._tree.capacity)
            raise

    def close(self) -> None:
        self._network = None
        self._reset(0)
        release_memory()

    def _reset(self, capacity: int) -> None:
        self._tree, self._pool = PrefixTree(capacity), Pool(capacity)

    def _plan(self, running: list[_Sequence], waiting: deque[_Sequence]) -> _Plan:
        plan = _Plan()
        for sequence in running:
            self._schedule(sequence, plan)
        while (
            waiting
            and len(plan.tokens) < self._limits.batch_tokens
            and len(running) < self._limits.batch_sequences
            and self._admit(waiting[0], running)
        ):
            running.append(waiting.popleft())
            self._schedule(running[-1], plan)
        return plan

    def _admit(self, sequence: _Sequence, running: list[_Sequence]) -> bool:
        """Start a sequence only if all that run can reach their budgets, so that none is ever suspended."""
        self._tree.follow(sequence.path, sequence.decoder.tokens)
        if sum(other.slots_to_come for other in (sequence, *running)) <= self._tree.unheld:
            return True
        self._tree.release(sequence.path)
        sequence.path = []
        return False

    def _schedule(self, sequence: _Sequence, plan: _Plan) -> None:
        tokens, path = sequence.decoder.tokens, sequence.path
        self._tree.follow(path, tokens)
        room = max(self._limits.batch_tokens - len(plan.tokens), 1)
        if new := tokens[len(path) : len(path) + room]:
            self._tree.grow(path, new)
            plan.add(sequence, len(new))
        if len(path) == len(tokens):
            # Logits are not cached, so a prompt that the tree holds whole repeats its last token.
            if path[-1] not in plan.row_of_slot:
                plan.add(sequence, 1)
            plan.readers.append((sequence, plan.row_of_slot[path[-1]]))

    @torch.inference_mode()
    def _compute(self, plan: _Plan) -> None:
        wanted = [row for _, row in plan.readers]
        decoders = [sequence.decoder for sequence, _ in plan.readers]
        with exact_logits(self._network, (decoder.job for decoder in decoders)):
            logits = forward(self._network, self._pool, plan.tokens, plan.spans, wanted, self._limits.block_slack)
        for decoder, row in zip(decoders, logits, strict=True):
            decoder.step(row)
        self.computed_tokens += len(plan.tokens)
        self.passes += 1


def _slots_needed(job: Job) -> int:
    return len(job.tokens) + job.max_tokens
