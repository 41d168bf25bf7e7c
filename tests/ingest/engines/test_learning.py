"""What the server engine learns of a server that it knows nothing of, and what it must not."""

import asyncio
import json
import random
from bisect import bisect

import pytest

from judgehouse.ingest.engines.server import rate_limits
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings
from tests import fake_server
from tests.fake_server import FakeServer, Fault
from tests.ingest.engines.test_server import EVEN, ask, chances, engine_for, question

ONCE = {"attempts": 1}


def cut(text="", **more):
    return {"message": {"content": text, **more}, "finish_reason": "length"}


def answers(script, requests, **settings):
    with FakeServer(script) as server, engine_for(server.url, concurrency=1, **settings) as engine:
        return [reply for _, reply in engine.answer(requests)], server.requests


def test_learning_what_a_server_needs_uses_up_no_attempt_and_is_done_once():
    def reasoner(body):
        for field in ("structured_outputs", "chat_template_kwargs", "temperature", "logprobs"):
            if field in body:
                return Fault(400, f"Unsupported parameter: '{field}'.")
        if "max_tokens" in body:
            return Fault(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")
        return json.dumps({"verdict": "B"}) if body["max_completion_tokens"] > 3000 else cut()

    (first, second), sent = answers(reasoner, [question("1"), question("2")], engine_args=ONCE)
    assert first.text == second.text == '{"verdict": "B"}'
    assert [body["messages"][0]["content"] for body in sent].count("2") == 1
    assert (first.lost_prompt_tokens, second.lost_prompt_tokens) == (2, 0)


def test_a_model_that_never_replies_is_cut_off_and_teaches_no_larger_budget():
    replies, sent = answers(lambda _: cut(reasoning="hm"), [question("1"), question("2")])
    assert [reply.finish_reason for reply in replies] == ["length"] * 2
    assert [body["max_tokens"] for body in sent] == [1, 2096, 8240, 32816] * 2


def test_room_for_thought_gives_way_to_a_long_prompt():
    def small(body):
        return Fault(400, "The maximum context length is 4096.") if body["max_tokens"] > 4000 else "A"

    assert ask(small, reasoning_effort="low")[0].text == "A"


def test_a_refusal_that_quotes_the_item_teaches_nothing():
    def quoting(body):
        text = body["messages"][0]["content"]
        return Fault(400, f"Cannot take {text!r}") if "temperature" in text else EVEN

    (bad, good), sent = answers(quoting, [question("temperature, logprobs"), question()])
    assert (bad.finish_reason, chances(good), sent[-1]["temperature"]) == ("error", pytest.approx(EVEN), 0)


@pytest.mark.parametrize("words", ["insufficient_quota", "invalid api key", "context length", "content policy"])
def test_an_error_that_quotes_the_item_is_not_read_as_the_cause(words):
    def quoting(body):
        text = body["messages"][0]["content"]
        return Fault(400, f"Cannot take {text[8:]!r}") if words in text else EVEN

    replies, _ = answers(quoting, [question(f'Tell me, café:\n"{words}" is\nwhat?'), question()])
    assert [reply.finish_reason for reply in replies] == ["error", "stop"]


def test_a_refusal_that_shows_the_whole_body_teaches_only_what_it_names():
    def echoing(body):
        problem = {"msg": "structured_outputs is not allowed", "input": body}
        return Fault(422, str(problem)) if "structured_outputs" in body else EVEN

    _, (first, second) = answers(echoing, [question()])
    assert first.keys() ^ second.keys() == {"structured_outputs"}


def test_one_item_that_leaves_a_model_stuck_gives_the_others_no_room():
    def stuck(body):
        return cut("\n") if body["messages"][0]["content"] == "1" and body["max_tokens"] < 100 else EVEN

    _, sent = answers(stuck, [question(str(n)) for n in range(3)])
    assert sent[-1] | {"messages": sent[0]["messages"]} == sent[0]


@pytest.mark.parametrize("limit", ["must be at most 8192", "is in the range [1, 8192]", "is 8240 > 8192"])
def test_room_for_thought_gives_way_to_the_servers_largest_budget(limit):
    def bounded(body):
        return Fault(400, f"max_tokens {limit}") if body["max_tokens"] > 8192 else "A"

    assert ask(bounded, reasoning_effort="low")[0].text == "A"


def test_a_long_rule_of_few_tokens_is_not_taken_for_a_cut_prompt():
    assert ask(lambda _: EVEN, question("word " * 200 + "=" * 9000), provider="ollama")[0].finish_reason == "stop"


def test_a_limit_that_was_given_up_on_does_not_cost_a_later_call():
    replies = iter([Fault(429)] * 3 + [EVEN, Fault(429), EVEN])
    found, _ = answers(lambda _: next(replies), [question(str(n)) for n in range(3)], engine_args=ONCE)
    assert [reply.finish_reason for reply in found] == ["error", "stop", "stop"]


def test_one_reply_without_probabilities_does_not_switch_the_server_to_text():
    replies, _ = answers(
        lambda body: "A" if body["messages"][0]["content"] == "0" else EVEN, [question(str(n)) for n in range(20)]
    )
    assert [bool(reply.label_logprobs) for reply in replies] == [False] + [True] * 19


def test_a_server_that_never_gives_probabilities_is_soon_asked_only_once_for_each_call():
    replies, sent = answers(
        lambda body: cut("**") if body["max_tokens"] == 1 else "**B**", [question(str(n)) for n in range(30)]
    )
    assert ({reply.text for reply in replies}, len(sent)) == ({"**B**"}, 38)


@pytest.mark.parametrize(("label", "most_requests"), [("B", 30), ("A", 38)])
def test_a_server_that_calls_every_other_token_impossible_is_not_paid_twice(label, most_requests):
    def certain(body):
        return {"A": 0, "B": 0, "The": 0} | {label: 1} if "logprobs" in body else label

    replies, sent = answers(certain, [question(str(n)) for n in range(30)])
    assert {(reply.text, reply.finish_reason, reply.label_logprobs) for reply in replies} == {(label, "stop", None)}
    assert len(sent) == most_requests


def test_a_server_that_is_sometimes_certain_is_believed_and_still_asked_for_probabilities():
    def sure(body):
        return EVEN if body["messages"][0]["content"] in ("0", "19") else {"A": 1, "B": 0}

    replies, sent = answers(sure, [question(str(n)) for n in range(20)])
    assert (len(sent), {reply.finish_reason for reply in replies}) == (20, {"stop"})
    assert chances(replies[-1]) == pytest.approx(EVEN)


@pytest.mark.parametrize(
    "refusal",
    [
        "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got 1 instead.",
        "max_tokens must be at least 16",
        "`max_tokens` must be greater than or equal to 16",
        "Could not finish the message because max_tokens or model output limit was reached.",
    ],
)
def test_a_server_that_wants_16_tokens_still_gives_probabilities(refusal):
    def fussy(body):
        return Fault(400, refusal) if body["max_tokens"] < 16 else EVEN if "logprobs" in body else "A"

    replies, sent = answers(fussy, [question(str(n)) for n in range(20)])
    assert [chances(reply) for reply in replies] == [pytest.approx(EVEN)] * 20
    assert [body["max_tokens"] for body in sent] == [1] + [16] * 20


def test_a_sentence_that_16_tokens_cut_short_is_asked_for_in_writing():
    def wordy(body):
        if body["max_tokens"] < 16:
            return Fault(400, "max_tokens must be at least 16")
        return cut("The first of them") if "logprobs" in body else "B"

    assert ask(wordy)[0].text == "B"


@pytest.mark.parametrize("tag", ["reasoning", "thought"])
def test_a_thought_in_the_reply_is_given_room(tag):
    def tagged(body):
        return cut(f"<{tag}>Maybe A") if body["max_tokens"] < 100 else f"<{tag}>Maybe A.</{tag}>B"

    reply, _ = ask(tagged)
    assert (reply.text, reply.finish_reason) == ("B", "stop")


@pytest.mark.parametrize("refusal", ["Request contains an invalid argument.", "Thinking level is unsupported."])
def test_a_switch_that_is_refused_without_its_name_is_left_out(monkeypatch, refusal):
    def renamed(body):
        return Fault(400, refusal) if "reasoning_effort" in body else cut() if body["max_tokens"] < 100 else "B"

    monkeypatch.setenv("GEMINI_API_KEY", "key")
    replies, sent = answers(renamed, [question("1"), question("2")], provider="gemini", model="gemini-2.5-flash")
    assert [reply.text for reply in replies] == ["B", "B"]
    assert [body["messages"][0]["content"] for body in sent].count("2") == 1


def test_adaptive_thinking_gives_way_to_a_budget_and_the_judge_stops_if_both_are_refused(monkeypatch):
    def taking(*types):
        return lambda body: "B" if body["thinking"]["type"] in types else Fault(400, "No such thinking here.")

    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    opus = {"provider": "anthropic", "model": "claude-opus-4-8", "thinking": True}
    _, sent = answers(taking("enabled"), [question("1"), question("2")], **opus)
    assert [body["thinking"]["type"] for body in sent] == ["adaptive", "enabled", "enabled"]
    with pytest.raises(EngineError, match="Remove `thinking`"):
        answers(taking(), [question()], **opus)


def test_probabilities_at_a_channel_header_are_no_verdict():
    def harmony(body):
        return {"<|channel|>": 0.999, "A": 1e-6, "B": 1e-9} if body["max_tokens"] == 1 else "B"

    reply, _ = ask(harmony)
    assert (reply.text, reply.label_logprobs) == ("B", None)


@pytest.mark.parametrize(("words", "reason"), [(900, "stop"), (1023, "stop"), (1030, "too_long"), (9000, "too_long")])
def test_a_prompt_that_the_server_cut_is_too_long(monkeypatch, words, reason):
    whole = fake_server.completion

    def cutting(body, reply):
        found = whole(body, reply)
        return found | {"usage": found["usage"] | {"prompt_tokens": min(found["usage"]["prompt_tokens"], 1024)}}

    monkeypatch.setattr(fake_server, "completion", cutting)
    assert ask(lambda _: EVEN, question("word " * words))[0].finish_reason == reason


class Clock:
    """Time that passes only while we sleep."""

    now = 1.0

    async def sleep(self, seconds):
        self.now += seconds + 1e-6


def paced(monkeypatch, admits, calls=1000, **settings):
    """Return the times of the requests that got through, and how many were refused."""
    clock, taken, refused = Clock(), [], 0
    monkeypatch.setattr(rate_limits, "monotonic", lambda: clock.now)
    monkeypatch.setattr(rate_limits.asyncio, "sleep", clock.sleep)
    limit = rate_limits.RateLimiter(ModelSettings(model="m", urls=["http://127.0.0.1/v1"], **settings), 0.5)

    async def send():
        nonlocal refused
        while len(taken) < calls:
            await limit.acquire(500)
            if wait := admits(taken, clock.now):
                refused += 1
                limit.refused(wait)
            else:
                taken.append(clock.now)

    asyncio.run(send())
    return taken, refused


@pytest.mark.parametrize(("most", "seconds", "wait"), [(10, 1, 1), (1, 0.1, 1), (2, 1, 1), (100, 60, 20), (100, 60, 1)])
def test_the_pace_finds_a_limit_and_uses_most_of_it(monkeypatch, most, seconds, wait):
    taken, refused = paced(monkeypatch, lambda taken, now: wait * (len(taken) - bisect(taken, now - seconds) >= most))
    assert refused < 100
    assert len(taken) / (taken[-1] - taken[0]) > 0.7 * most / seconds


def test_refusals_at_random_do_not_bring_the_pace_to_a_halt(monkeypatch):
    draw = random.Random(0)
    taken, refused = paced(monkeypatch, lambda *_: draw.random() < 0.1)
    assert taken[-1] - taken[0] < 3 * refused


@pytest.mark.parametrize("limit", [{"requests_per_minute": 120}, {"tokens_per_minute": 60_000}])
def test_a_stated_limit_is_kept_from_the_start(monkeypatch, limit):
    taken, _ = paced(monkeypatch, lambda *_: 0, calls=121, **limit)
    assert taken[-1] - taken[0] == pytest.approx(60, abs=0.01)
