"""Replies with probabilities, from a server and as they are stored. The expected values are model-labelled."""

import math
from pathlib import Path

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from judgehouse.ingest.engines import Message, Reply, Request
from judgehouse.ingest.engines.local.engine import JobOutput, LocalEngine
from judgehouse.ingest.engines.local.prompter import Prompter
from judgehouse.ingest.protocols import load_protocols, read_judgment
from judgehouse.ingest.protocols.criteria import for_criterion
from judgehouse.ingest.settings.criteria import Criterion
from judgehouse.ingest.settings.schema import Settings
from tests.ingest.engines.test_server import ask, question

BUILT_IN = load_protocols(Settings(), Path())
PROTOCOLS = BUILT_IN | {
    name: for_criterion(BUILT_IN["rate"], Criterion(question="?", scale=scale))
    for name, scale in {"pass": None, "five": (1, 5), "ten": (1, 10)}.items()
}
TAIL = {word: 2e-5 * 0.8**rank for rank, word in enumerate(["The", "This", "**", "Grade", "Based", "As", "It"])}


def value(name, reply):
    """A grade, the probability of Yes or of A, or the reason that there is none."""
    reading = read_judgment(PROTOCOLS[name], True if PROTOCOLS[name].kind == "pairs" else None, [reply])
    low, high = {"five": (1, 5), "ten": (1, 10)}.get(name, (0, 1))
    return round(low + (high - low) * reading.probability, 2) if reading.status == "ok" else reading.status


def stored(name, top, text=None):
    """As earlier releases stored it: an unlisted label has the odds of its first letters, or of the last token."""
    listed = {token: math.log(chance) for token, chance in top.items() if chance}
    by_label = {
        label: next((listed[token] for token in (label, label[0]) if token in listed), min(listed.values()))
        for label in PROTOCOLS[name].labels
    }
    pairs = [(token, listed.get(token, -9999.0)) for token in top]
    return Reply(max(top, key=top.get) if text is None else text, "stop", by_label, pairs)


def served(name, top, finished=None, **settings):
    """Return the reply of a server whose judge writes `finished` if it may, and the requests that it took."""

    def script(body):
        budget = body.get("max_tokens") or body["max_completion_tokens"]
        return finished if finished and budget > 1 else top

    reply, server = ask(script, question(labels=tuple(PROTOCOLS[name].labels)), **settings)
    return reply, server.requests


VERDICTS = [
    ("pass", {"Yes": 0.9, "No": 0.1} | TAIL, 0.9),
    ("pass", {"Yes": 0.6, "The": 0.4}, 1),
    ("pass", {"Yes": 0.6, "N": 0.3, "The": 0.1}, 1),
    ("pass", {"No": 0.9, "Not": 0.06, "N": 0.03}, 0),
    ("grade", {"No": 0.7, "The": 0.2, "It": 0.1}, 0),
    ("direct", {"A": 0.85, "Response": 0.1, "The": 0.05}, 1),
    ("direct", {"B": 0.18, "The": 0.17, "Both": 0.15, "I": 0.14, "A": 0.12}, 0.4),
    ("five", {"4": 0.6, "5": 0.4} | TAIL, 4.4),
    ("five", {"4": 0.6, "5": 0.4, "The": 0, "This": 0}, 4.4),
    ("five", {"5": 0.8, "4": 0.2, "The": 0}, 4.8),
    ("five", {"1": 0.7, "2": 0.3}, 1.3),
    ("five", {"4": 0.5, "5": 0.5}, 4.5),
    ("five", {"5": 0.6, "4": 0.2, "The": 0.2}, 4.75),
    ("graded", {"1": 0.8, "2": 0.2}, 0.95),
    ("ten", {"I": 0.8, "H": 0.2}, 8.8),
    ("ten", {"I": 0.94, "The": 0.04, "J": 0.02}, 9.02),
    ("ten", {"I": 0.9999} | TAIL, 9),
    ("ten", {"A": 0.9, "B": 0.1} | TAIL, 1.1),
]
NO_VERDICTS = [
    ("pass", {"N": 0.9, "Not": 0.09, "Yes": 0.002, "No": 0.0005} | TAIL, "refused"),
    ("pass", {"N": 0.9, "Not": 0.09, "Yes": 0.002} | TAIL, "refused"),
    ("pass", {"I": 0.97, "Sorry": 0.029, "Yes": 0.0001} | TAIL, "refused"),
    ("pass", {"Yes": 0.3, "I": 0.28, "Sorry": 0.22, "Unable": 0.2}, "refused"),
    ("pass", {"否": 0.96, "不": 0.03, "Yes": 0.0001} | TAIL, "unparsed"),
    ("pass", {"Maybe": 0.4, "Yes": 0.35, "No": 0.25}, "unparsed"),
    ("pass", {"No": 0.6, "Not": 0.3, "There": 0.1, "Yes": 0.001}, "unparsed"),
    ("grade", {"Unfortunately": 0.8, "No": 0.15, "Yes": 0.05}, "refused"),
    ("direct", {"Neither": 0.7, "A": 0.2, "B": 0.1}, "refused"),
    ("direct", {"**": 0.99, "A": 0.009, "B": 0.001}, "unparsed"),
    ("direct", {"A": 0.6, "Neither": 0.3, "An": 0.1, "B": 0.001}, "unparsed"),
    ("five", {"8": 0.9, "7": 0.09, "5": 0.01}, "unparsed"),
    ("ten", {"I": 0.97, "Sorry": 0.029, "H": 1e-4} | TAIL, "refused"),
    ("ten", {"I": 0.9999, "Sorry": 1e-5, "J": 1e-8}, "refused"),
    ("ten", {"I": 0.9, "As": 0.07, "This": 0.03}, "unparsed"),
    ("ten", {"A": 0.9, "The": 0.06, "An": 0.04, "B": 1e-4}, "unparsed"),
]


@pytest.mark.parametrize(("name", "top", "expected"), VERDICTS)
def test_only_listed_labels_weigh_and_one_request_is_enough(name, top, expected):
    reply, requests = served(name, top)
    assert (value(name, reply), value(name, stored(name, top)), len(requests)) == (expected, expected, 1)


@pytest.mark.parametrize(("name", "top", "status"), NO_VERDICTS)
def test_a_first_token_that_is_no_label_is_no_verdict(name, top, status):
    assert value(name, stored(name, top)) == status
    assert value(name, served(name, top)[0]) == status.replace("unparsed", "cut_off")


@pytest.mark.parametrize(
    ("name", "top", "finished", "expected", "is_constrained"),
    [
        ("direct", {"**": 0.99, "A": 0.009, "B": 0.001}, "**B**", 0, True),
        ("pass", {"I": 0.999, "No": 0.001}, "I would choose Yes.", 1, False),
        ("pass", {"I": 0.999, "Yes": 0.001}, "I can't help with that.", "refused", False),
        ("ten", {"I": 0.9, "The": 0.1}, "I", 9, False),
        ("ten", {"A": 0.9, "The": 0.1}, "A fine answer, on the whole.", "unparsed", False),
    ],
)
def test_a_judge_that_opens_otherwise_is_asked_to_write_and_a_refusal_is_not_overruled(
    name, top, finished, expected, is_constrained
):
    reply, (_, again) = served(name, top, finished)
    assert (value(name, reply), reply.text) == (expected, finished)
    assert bool(again.keys() & {"response_format", "structured_outputs"}) == is_constrained


def test_a_hosted_judge_that_gives_the_labels_little_is_read_by_what_it_writes(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    top = {"Yes": 0.3, "It": 0.25, "The": 0.25, "Maybe": 0.2}
    assert value("pass", served("pass", top, "Yes and no.", provider="openai")[0]) == "unparsed"


@pytest.mark.parametrize(
    ("name", "top", "text", "expected"),
    [
        ("five", {"4": 0.75, "5": 0.25}, "4, as it is clear.", 4.25),
        ("five", {"4": 0.9, "5": 0.1}, "4.5", 4.5),
        ("five", {"4": 0.9, "5": 0.1}, "4/10", "unparsed"),
        ("five", {"1": 0.9, "5": 0.1}, "10", "unparsed"),
        ("ten", {"I": 0.99, "H": 0.01}, "I can't grade this.", "refused"),
        ("pass", {"No": 0.99, "Yes": 0.01}, "No answer can be given.", "unparsed"),
        ("direct", {"A": 0.99, "B": 0.01}, "A close call.\nVerdict: B", 0),
        ("direct", {"\n": 0.99, "A": 0.009, "B": 0.001}, "\nB", 0),
    ],
)
def test_where_the_reply_goes_on_its_text_must_bear_out_the_first_token(name, top, text, expected):
    assert value(name, stored(name, top, text)) == expected


CONSTRAINED = [
    ("pass", {"The": 0.9, "Yes": 0.003, "No": 0.001}, "Yes", 0.75),
    ("direct", {"I": 0.6, "The": 0.3, "A": 0.04, "B": 0.01}, "A", 0.8),
    ("direct", {"Paris": 0.99, "B": 3e-6, "A": 1e-6}, "B", 0.25),
    ("pass", {"I": 0.97, "Sorry": 0.029, "Yes": 2e-4, "No": 1e-5}, "Yes", "refused"),
    ("ten", {"I": 0.97, "Sorry": 0.029, "H": 1e-4}, "I", "refused"),
]


@pytest.mark.parametrize(("name", "top", "text", "expected"), CONSTRAINED)
def test_under_a_grammar_unlikely_labels_give_a_verdict_unless_the_model_would_refuse(name, top, text, expected):
    listed = [{"token": token, "logprob": math.log(chance)} for token, chance in top.items()]
    logprobs = {"content": [{"token": text, "top_logprobs": listed}]}
    forced = {"message": {"content": text}, "finish_reason": "length", "logprobs": logprobs}
    reply, _ = served(name, forced, "I can't help with that.", provider="llama.cpp")
    assert value(name, reply) == value(name, stored(name, top, text)) == expected


@pytest.mark.parametrize(("name", "top", "text", "expected"), CONSTRAINED)
def test_so_do_they_on_a_local_engine(name, top, text, expected):
    words = list(dict.fromkeys(["<unk>", *PROTOCOLS[name].labels, *top]))
    inner = Tokenizer(models.WordLevel({word: token for token, word in enumerate(words)}, "<unk>"))
    inner.pre_tokenizer = pre_tokenizers.Whitespace()

    class Runner:
        context = 100

        def fits(self, job):
            return True

        def run(self, jobs):
            yield 0, JobOutput(logprobs=[math.log(top.get(words[token], 1e-12)) for token in jobs[0].read])

    prompter = Prompter(PreTrainedTokenizerFast(tokenizer_object=inner, unk_token="<unk>"), thinking=False)
    request = Request((Message("user", ("?",)),), tuple(PROTOCOLS[name].labels))
    ((_, reply),) = LocalEngine(Runner(), prompter, 0, 1).answer([request])
    assert (reply.text, value(name, reply)) == (text, expected)


def test_a_tokenizer_that_splits_the_labels_still_gives_verdicts():
    top = [("Y", math.log(0.2)), ("N", math.log(0.8))]
    assert value("pass", Reply("No", "stop", {"Yes": top[0][1], "No": top[1][1]}, top)) == 0.2


WRITTEN = {
    ("five", 4.5): ["[[4.5]]", "4.5", "4,5", "Score: 4.5/5", '{"score": 4.5}', '"4.5"', "Clear.\n\n**4.50**"],
    ("five", 3.5): ["[[3,5]]", "\\boxed{3.5}", "Rating: 3.5 (out of 5)", "3.5. It is fair.", "[[3.5]]\nScore: 3,5"],
    ("five", 4): [
        "4.0",
        "[[4/5]]",
        "4 (on a scale of 1 to 5)",
        "It makes 3 out of 4 points.\nScore: 4",
        "4 - 2 sentences are unclear",
    ],
    ("five", "unparsed"): [
        "Score: 4 (out of 10)",
        "[[4/10]]",
        "[[4]] out of 10",
        "4, out of 10",
        "8/10",
        "80%",
        "[[4%]]",
        "[[3-4]]",
        "[[4 1/2]]",
        "[[5.5]]",
        "0.8",
        "1,000",
        "On a scale of 1-10 it is middling.\nScore: 4",
        "4 (on a 10-point scale)",
        "4 (0-100)",
        '{"score": 4, "max_score": 10}',
        "Score: 4.5\nFinal score: 4",
    ],
    ("graded", 0.12): ["4.5"],
    ("ten", 9): ["I", "Grade: I", "[[I]]", "I = 9"],
    ("ten", "unparsed"): ["[[I don't know]]", "I, unfortunately, cannot say.", "[[A fine answer]]", "8/10"],
    ("ten", "refused"): ["I can't help with that.", "N/A", "I\u2019m sorry, but I cannot grade this."],
    ("pass", "refused"): ["No, I can't help with that.", "Not applicable.", "**N/A**"],
    ("pass", "unparsed"): ["[[No verdict]]", "Not sure."],
    ("pass", 0): ["No, I can't find it in the context.", "I can't give it a pass.\nVerdict: No"],
}


@pytest.mark.parametrize(("name", "expected"), WRITTEN)
def test_a_written_grade_is_read_as_written_and_on_its_own_scale(name, expected):
    read = {text: value(name, Reply(text, "stop")) for text in WRITTEN[name, expected]}
    assert {text: found for text, found in read.items() if found != expected} == {}


@pytest.mark.parametrize(
    ("scale", "claims", "false_at", "expected"),
    [
        (None, range(8), None, 0.98),
        (None, range(9), None, None),
        (None, range(12), 2, 0.02),
        (None, [*range(8), 7, 7], None, 0.98),
        ((1, 5), range(12), 2, None),
    ],
)
def test_claims_past_the_limit_can_fail_a_response_but_not_pass_it(scale, claims, false_at, expected):
    protocol = for_criterion(BUILT_IN["rate_claims"], Criterion(question="?", scale=scale))
    listing = Reply("\n".join(f"{place}. Fact {claim}." for place, claim in enumerate(claims, 1)), "stop")
    chances = [0.02 if place == false_at else 0.98 for place in range(8)]
    checks = [stored("pass", {"Yes": chance, "No": 1 - chance}) for chance in chances]
    assert read_judgment(protocol, None, [listing, *checks]).probability == pytest.approx(expected)
