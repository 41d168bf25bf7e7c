"""One contract for the three engines, on a real model. `make test-vllm` runs those that need vLLM."""

import math
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from judgehouse.ingest.engines import Message, Request, identify, open_engine
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings
from tests.vllm.serving import CONTEXT, CPU_ENVIRONMENT, vllm_server

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# vLLM rounds logits to bfloat16, whose steps are 0.125 at their usual size.
NOISE = 0.3


@pytest.fixture(
    scope="module",
    params=["transformers", *(pytest.param(kind, marks=pytest.mark.vllm) for kind in ("vllm", "server"))],
)
def engine(request):
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        for name, value in CPU_ENVIRONMENT.items():
            patch.setenv(name, value)
        if request.param == "server":
            settings = ModelSettings(model=MODEL, urls=[stack.enter_context(vllm_server(MODEL))])
        else:
            arguments = {"max_model_len": CONTEXT} | ({"enforce_eager": True} if request.param == "vllm" else {})
            settings = ModelSettings(model=MODEL, engine=request.param, engine_args=arguments)
        yield stack.enter_context(closing(open_engine(settings, Path(), identify(settings, Path()))))


def request_for(text, labels=(), **more):
    return Request((Message("system", ("Be brief.",)), Message("user", (text,))), labels, **more)


def answers(engine, requests):
    found = sorted(engine.answer(requests), key=lambda pair: pair[0])
    assert [index for index, _ in found] == list(range(len(requests)))
    return [reply for _, reply in found]


@cache
def reference():
    return AutoTokenizer.from_pretrained(MODEL), AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")


@torch.inference_mode()
def plain_log_odds(request):
    """One float32 forward pass, with no code of ours."""
    tokenizer, network = reference()
    prompt = tokenizer.apply_chat_template(request.chat, add_generation_prompt=True, return_tensors="pt")
    logits = network(**prompt).logits[0, -1]
    a, b = (logits[[tokenizer.encode(s)[0] for s in (x, f" {x}")]].logsumexp(0) for x in "AB")
    return float(a - b), prompt["input_ids"].shape[1]


def test_label_odds_and_token_counts_match_a_plain_forward_pass(engine):
    choices = [("a cat", "a stone"), ("a spoon", "a dog"), ("a horse", "rain"), ("sand", "a bird")]
    requests = [request_for(f"Which is an animal? A: {a}. B: {b}. Reply A or B.", ("A", "B")) for a, b in choices]
    for request, reply in zip(requests, answers(engine, requests), strict=True):
        log_odds, tokens = plain_log_odds(request)
        assert reply.label_logprobs["A"] - reply.label_logprobs["B"] == pytest.approx(log_odds, abs=NOISE)
        assert (reply.finish_reason, reply.prompt_tokens, reply.completion_tokens) == ("stop", tokens, 1)


@pytest.mark.parametrize("labels", [("Yes", "No"), ("1", "2", "3", "4", "5")])
def test_every_label_gets_a_probability(engine, labels):
    (reply,) = answers(engine, [request_for("Tell me about the sea.", labels)])
    assert tuple(reply.label_logprobs) == labels
    assert 0 < sum(map(math.exp, reply.label_logprobs.values())) <= 1.001


def test_text_stops_by_itself_or_at_its_budget(engine):
    whole, cut = answers(
        engine,
        [request_for("What is the capital of France?", max_tokens=40), request_for("Tell a story.", max_tokens=3)],
    )
    assert ("Paris" in whole.text, whole.finish_reason) == (True, "stop")
    assert (cut.finish_reason, cut.completion_tokens) == ("length", 3)


def test_samples_differ_and_each_repeats(engine):
    requests = [request_for("Invent a name.", max_tokens=8, temperature=1.0, sample=n) for n in range(3)]
    texts = [answers(engine, [request])[0].text for request in requests]
    assert len(set(texts)) > 1
    again = [answers(engine, [request])[0].text for request in requests]
    # A cached prefix is rounded otherwise than a fresh one, which can tip a draw.
    assert sum(one == other for one, other in zip(texts, again, strict=True)) >= 2


def test_a_prompt_past_the_context_fails_alone(engine):
    long, short = answers(engine, [request_for(text, ("A", "B")) for text in ("word " * 2 * CONTEXT, "A or B?")])
    assert (long.finish_reason, long.label_logprobs, short.finish_reason) == ("too_long", None, "stop")


def test_an_abandoned_batch_leaves_the_engine_usable(engine):
    with closing(engine.answer([request_for(f"Count to {n}.", max_tokens=n) for n in (1, 20, 30)])) as replies:
        next(replies)
    assert answers(engine, [request_for("A or B?", ("A", "B"))])[0].label_logprobs


def test_a_model_that_does_not_exist_is_named(tmp_path):
    with pytest.raises(EngineError, match=r"\./absent is no folder"):
        identify(ModelSettings(model="./absent", engine="transformers"), tmp_path)
