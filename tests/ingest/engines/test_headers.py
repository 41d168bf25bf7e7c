"""A local model that opens with a header is read after it, or fails."""

import math

import pytest

from judgehouse.ingest.engines import Message, Request
from judgehouse.ingest.engines.local.engine import JobOutput, LocalEngine
from judgehouse.ingest.engines.local.prompter import Prompter
from tests.ingest.engines.test_checkpoints import letters

ASK = (Message("user", ("Which",)),)
FORMATS = {
    "gpt-oss": (
        ("<|channel|>", "<|message|>", "<|start|>", "<|end|>"),
        "<|channel|>analysis<|message|>A maybe<|end|><|start|>assistant<|channel|>final<|message|>",
    ),
    "gemma4": (("<|channel>", "<channel|>"), "<|channel>thought\nA maybe<channel|>"),
    "mistral": (("[THINK]", "[/THINK]"), "[THINK]A maybe[/THINK]"),
}


class Thinker:
    """Says B once its header has ended. Before that it wants a header, and of the labels leans to A."""

    context = 1000

    def __init__(self, tokenizer, opener, header, ending):
        self.tokenizer, self.opener, self.header, self.ending = tokenizer, opener, header, ending

    def fits(self, job):
        return True

    def run(self, jobs):
        for index, job in enumerate(jobs):
            is_past = self.tokenizer.decode(job.tokens).endswith(self.ending)
            odds = {"B": 0.9, "A": 0.1} if is_past else {self.opener: 1.0, "A": 1e-9}
            logprobs = [math.log(odds.get(self.tokenizer.decode([token]), 1e-12)) for token in job.read]
            yield index, JobOutput(self.tokenizer.encode(("" if is_past else self.header) + "B</s>"), logprobs=logprobs)


def reply_of(request, control, header, thinking, ending):
    tokenizer = letters("{{ messages[0].content }} assistant", control)
    runner = Thinker(tokenizer, control[0], header, ending)
    ((_, reply),) = LocalEngine(runner, Prompter(tokenizer, thinking), 100 * thinking, 1).answer([request])
    return reply


def ending_of(name):
    return "final<|message|>" if name == "gpt-oss" else FORMATS[name][0][1]


@pytest.mark.parametrize("thinking", [False, True])
@pytest.mark.parametrize("name", FORMATS)
def test_labels_and_text_are_read_after_the_header(name, thinking):
    reply = reply_of(Request(ASK, ("A", "B")), *FORMATS[name], thinking, ending_of(name))
    assert reply.label_logprobs == pytest.approx({"A": math.log(0.1), "B": math.log(0.9)})
    assert [token for token, _ in reply.top_logprobs] == ["A", "B"]
    assert reply_of(Request(ASK, max_tokens=99), *FORMATS[name], thinking, ending_of(name)).text == "B"


@pytest.mark.parametrize("control", [("<think>", "</think>"), *(control for control, _ in FORMATS.values())])
def test_a_model_that_insists_on_a_header_gives_no_verdict(control):
    reply = reply_of(Request(ASK, ("A", "B")), control, "", thinking=False, ending="never")
    assert (reply.finish_reason, reply.label_logprobs) == ("error", None)
    assert f"writes {control[0]} where its verdict should be. Set thinking = true." in reply.error
