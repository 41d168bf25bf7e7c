"""What sharing prefixes and batching gain, on every tenth pair of LLMBar Natural.

Run it in the environment that `make test-vllm` builds. Loading a model is not timed.
"""

import argparse
import json
import os
import random
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from judgehouse.ingest.engines import Message, Reply, Request, identify, open_engine
from judgehouse.ingest.engines.local.prompter import Prompter
from judgehouse.ingest.protocols import Case, Side, dialogues, load_protocols
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.settings.schema import Settings
from tests import public_data
from tests.vllm.serving import CPU_ENVIRONMENT

READING = ("direct", "relabelled", "rules", "inverse", "graded")
WRITING = ("reasoning", "self_consistency")
WRITING_PAIRS, WRITING_TOKENS = 4, 64
WARM_UP = Request((Message("user", ("Say something about the weather. " * 20,)),), max_tokens=3)


def first_requests(protocols: Sequence[str], pairs: int) -> list[Request]:
    rows = json.loads((public_data.ROOT / "llmbar" / "Natural" / "dataset.json").read_text())[::10][:pairs]
    cases = [Case(row["input"], row["input"], (Side(row["output_1"]), Side(row["output_2"]))) for row in rows]
    known = load_protocols(Settings(), Path())
    return [next(talk)[0] for case in cases for name in protocols for _, talk in dialogues(known[name], case)]


def question_first(requests: list[Request]) -> list[Request]:
    """Each is a group of its own, so the engine keeps their shuffled order."""
    turned = []
    for number, request in enumerate(requests):
        system, user = request.messages
        *material, question = user.parts
        turned.append(
            Request((system, Message("user", (question, "\n\n", *material))), request.labels, group=str(number))
        )
    return random.Random(0).sample(turned, len(turned))


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def through_engine(requests: list[Request], **given: Any) -> tuple[float, list[Reply], int]:
    """Return the seconds, the replies, and the tokens computed if the engine counts them."""
    settings = ModelSettings(**given)
    with closing(open_engine(settings, Path(), identify(settings, Path()))) as engine:
        list(engine.answer([WARM_UP]))
        before = getattr(engine.runner, "computed_tokens", 0)
        seconds, replies = timed(dict, engine.answer(requests))
        computed = getattr(engine.runner, "computed_tokens", 0) - before
    return seconds, [replies[index] for index in range(len(requests))], computed


class Plain:
    """transformers as it comes: one call at a time."""

    def __init__(self, model: str, dtype: str) -> None:
        self.prompter = Prompter(AutoTokenizer.from_pretrained(model), thinking=False)
        self.network = AutoModelForCausalLM.from_pretrained(model, dtype=dtype)
        self.write(WARM_UP)

    def tokens(self, request: Request) -> list[int]:
        return self.prompter.encode(self.prompter.render(request.chat))

    @torch.inference_mode()
    def log_odds(self, request: Request) -> float:
        """Of the first label against the last."""
        logits = self.network(torch.tensor([self.tokens(request)]), use_cache=False, logits_to_keep=1).logits
        first, *_, last = self.prompter.label_tokens(request.labels).values()
        return float(logits[0, -1, first].float().logsumexp(0) - logits[0, -1, last].float().logsumexp(0))

    def write(self, request: Request) -> int:
        """Return how many tokens it wrote."""
        prompt = torch.tensor([self.tokens(request)])
        sampling = {"do_sample": True, "temperature": request.temperature} if request.temperature else {}
        return self.network.generate(prompt, max_new_tokens=request.max_tokens, **sampling).shape[1] - prompt.shape[1]


def distinct_tokens(requests: list[Request], plain: Plain) -> int:
    """Return the size of their prefix tree, which is the least that any engine must compute."""
    prompts = [tuple(plain.tokens(request)) for request in requests]
    return len({prompt[: end + 1] for prompt in prompts for end in range(len(prompt))})


def reading(model: str, dtype: str, plain: Plain) -> None:
    requests = first_requests(READING, 10)
    turned = question_first(requests)
    arguments = {"dtype": dtype, "max_model_len": 4096, "enforce_eager": True}
    vllm = {"model": model, "engine": "vllm", "engine_args": arguments}
    (unshared, *_), (shared, *_) = (through_engine(own, **vllm) for own in (turned, requests))
    print(f"vLLM, {len(requests)} calls: {shared:.1f} s; question first {unshared:.1f} s: {unshared / shared:.2f}x")

    seconds, replies, computed = through_engine(
        requests, model=model, engine="transformers", engine_args={"dtype": dtype}
    )
    looped, expected = timed(list, map(plain.log_odds, requests))
    print(f"transformers: {seconds:.1f} s; a plain loop {looped:.1f} s: {looped / seconds:.2f}x")
    print(f"transformers against vLLM: {shared / seconds:.2f}x")
    found = [first - last for first, *_, last in (reply.label_logprobs.values() for reply in replies)]
    gaps = np.abs(np.subtract(found, expected))
    print(f"Log-odds differ from the loop's by {gaps.mean():.3f} on average, and {gaps.max():.3f} at most")

    total, distinct = sum(len(plain.tokens(request)) for request in requests), distinct_tokens(requests, plain)
    print(f"Of {total:,} prompt tokens, {distinct:,} are distinct and {computed:,} were computed")
    print(f"With the question first, {distinct_tokens(turned, plain) / distinct:.2f}x as many are distinct")


def writing(model: str, dtype: str, plain: Plain) -> None:
    requests = [replace(request, max_tokens=WRITING_TOKENS) for request in first_requests(WRITING, WRITING_PAIRS)]
    seconds, replies, _ = through_engine(requests, model=model, engine="transformers", engine_args={"dtype": dtype})
    torch.manual_seed(0)
    looped, written_alone = timed(sum, map(plain.write, requests))
    written = sum(reply.completion_tokens for reply in replies)
    print(f"{len(requests)} chains: {written:,} tokens in {seconds:.1f} s; alone {written_alone:,} in {looped:.1f} s")
    print(f"Tokens written in a second: {written / seconds / (written_alone / looped):.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument(
        "--dtype", default="bfloat16", help="give float32 without bfloat16 instructions, or the baselines are crippled"
    )
    given = parser.parse_args()
    os.environ |= CPU_ENVIRONMENT
    plain = Plain(given.model, given.dtype)
    reading(given.model, given.dtype, plain)
    writing(given.model, given.dtype, plain)
