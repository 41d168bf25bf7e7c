"""Runs jobs through `generate` in padded batches, for architectures that cannot share a prefix tree."""

from collections.abc import Generator, Iterator, Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig

from judgehouse.ingest.engines.local.engine import Job, JobOutput
from judgehouse.ingest.engines.transformers.hardware import Limits, release_memory
from judgehouse.ingest.engines.transformers.logits import Decoder, exact_logits

# A batch holds whole prompts, so it is allowed this many times the tokens of a pass over the tree.
_PASSES_PER_BATCH = 8


class PlainRunner:
    def __init__(self, network: Any, stop_tokens: frozenset[int], limits: Limits) -> None:
        self._network = network
        self._stop_tokens = stop_tokens
        self._limits = limits
        self.context = limits.context
        self._has_encoder = network.config.is_encoder_decoder
        # A fresh configuration drops the checkpoint's own penalties, beams and sampling.
        saved = network.generation_config
        network.generation_config = GenerationConfig(
            decoder_start_token_id=saved.decoder_start_token_id, bos_token_id=saved.bos_token_id, pad_token_id=0
        )
        self._can_pad = self._has_encoder or self._ignores_padding()

    def fits(self, job: Job) -> bool:
        lengths = (len(job.tokens), job.max_tokens)
        return (max(lengths) if self._has_encoder else sum(lengths)) <= self.context

    def run(self, jobs: Sequence[Job]) -> Generator[tuple[int, JobOutput], None, None]:
        for batch in self._batches(jobs):
            yield from zip(batch, self._generate([jobs[index] for index in batch]), strict=True)

    def close(self) -> None:
        self._network = None
        release_memory()

    def _batches(self, jobs: Sequence[Job]) -> Iterator[list[int]]:
        """Batch jobs of one budget and of like lengths, so that little is spent on padding."""
        order = sorted(range(len(jobs)), key=lambda index: (jobs[index].max_tokens, -len(jobs[index].tokens)))
        for _, alike in groupby(order, lambda index: jobs[index].max_tokens):
            rest = list(alike)
            while rest:
                room = self._limits.batch_tokens * _PASSES_PER_BATCH // len(jobs[rest[0]].tokens)
                size = max(1, min(room, self._limits.batch_sequences)) if self._can_pad else 1
                yield rest[:size]
                rest = rest[size:]

    @torch.inference_mode()
    def _generate(self, jobs: list[Job]) -> list[JobOutput]:
        decoders = [Decoder(job, self._stop_tokens) for job in jobs]

        def force_our_choice(_: Tensor, logits: Tensor) -> Tensor:
            forced = torch.full_like(logits, -torch.inf)
            for row, decoder in enumerate(decoders):
                if not decoder.output:
                    decoder.step(logits[row])
                forced[row, decoder.tokens[-1]] = 0
            return forced

        def finished(*_: object, **__: object) -> Tensor:
            return torch.tensor([bool(decoder.output) for decoder in decoders], device=self._network.device)

        with exact_logits(self._network, jobs):
            self._network.generate(
                **self._pad([job.tokens for job in jobs]),
                max_new_tokens=jobs[0].max_tokens,
                logits_processor=[force_our_choice],
                stopping_criteria=[finished],
            )
        return [decoder.output for decoder in decoders if decoder.output]

    def _pad(self, prompts: list[list[int]]) -> dict[str, Tensor]:
        """An encoder counts positions from the left, and a decoder must end on its last real token."""
        side = "right" if self._has_encoder else "left"
        rows = [torch.tensor(prompt, device=self._network.device) for prompt in prompts]
        ones = [torch.ones_like(row) for row in rows]
        return {
            name: torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_side=side)
            for name, tensors in (("input_ids", rows), ("attention_mask", ones))
        }

    @torch.inference_mode()
    def _ignores_padding(self) -> bool:
        """Some recurrent models read masked tokens all the same, and must run one sequence at a time."""
        tokens = torch.tensor([[1, 3], [2, 3]], device=self._network.device)
        logits = self._network(input_ids=tokens, attention_mask=(tokens == 3).long()).logits[:, -1]
        return torch.allclose(logits[0], logits[1], atol=1e-4)
