"""From the output layer to a label's log-probability or the next token."""

import random
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from judgehouse.ingest.engines.local.engine import Job, JobOutput


@contextmanager
def exact_logits(network: Any, jobs: Iterable[Job]) -> Iterator[None]:
    """Make the logits float32, and compute those that the jobs read in float32.

    In bfloat16, logits near 20 are 0.125 apart, and many verdicts would tie. The hook sits on the output
    layer, so that the model's own scaling or soft-capping still follows.
    """
    tokens = sorted({token for job in jobs for token in job.read})

    def refine(head: nn.Linear, inputs: tuple[Tensor, ...], logits: Tensor) -> Tensor:
        logits = logits.float()
        if tokens and head.weight.is_floating_point():
            bias = None if head.bias is None else head.bias[tokens].float()
            logits[..., tokens] = nn.functional.linear(inputs[0].float(), head.weight[tokens].float(), bias)
        return logits

    with network.get_output_embeddings().register_forward_hook(refine):
        yield


class Decoder:
    """One job's progress. Its draws depend on its seed alone, not on the batch or the device."""

    def __init__(self, job: Job, stop_tokens: frozenset[int]) -> None:
        self.job = job
        self.tokens = list(job.tokens)
        self.output: JobOutput | None = None
        self._stop_tokens = stop_tokens
        self._random = random.Random(job.seed)

    def step(self, logits: Tensor) -> None:
        """Take the logits that follow `tokens`: add a token, and set `output` if the job is done."""
        if self.job.read:
            self.output = JobOutput(logprobs=logits.log_softmax(-1)[list(self.job.read)].tolist())
            return
        self.tokens.append(self._choose(logits))
        stopped = self.tokens[-1] in self._stop_tokens
        if stopped or len(self.tokens) - len(self.job.tokens) >= self.job.max_tokens:
            self.output = JobOutput(self.tokens[len(self.job.tokens) :], stopped)

    def _choose(self, logits: Tensor) -> int:
        peak, best = logits.max(-1)
        if not peak.isfinite():
            raise RuntimeError('the logits overflowed; set engine_args.dtype to "float32"')
        if self.job.temperature == 0:
            return int(best)
        cumulative = ((logits - peak) / self.job.temperature).exp().cumsum(-1)
        return int(torch.searchsorted(cumulative, cumulative[-1] * self._random.random()))
