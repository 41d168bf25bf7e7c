"""The server engine, against servers that are strict, poor or unwell."""

import math
import socket
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from judgehouse.ingest.engines import Message, Request, identify, open_engine
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings
from tests.fake_server import FakeServer, Fault

EVEN = {"A": 0.5, "B": 0.5}


def engine_for(*urls, engine_args=None, **settings):
    arguments = {"backoff": 0.001, "timeout": 2} | (engine_args or {})
    settings = ModelSettings(urls=list(urls), engine_args=arguments, **{"model": "m"} | settings)
    return closing(open_engine(settings, Path(), identify(settings, Path())))


def question(text="?", labels=("A", "B"), **more):
    return Request((Message("user", (text,)),), labels, **more)


def ask(script, request=None, **settings):
    with FakeServer(script) as server, engine_for(server.url, **settings) as engine:
        ((_, reply),) = engine.answer([request or question()])
    return reply, server


def chances(reply):
    return {label: math.exp(logprob) for label, logprob in reply.label_logprobs.items()}


def test_spellings_of_a_label_add_up():
    reply, _ = ask(lambda _: {"A": 0.3, " A": 0.3, "B": 0.35, "a": 0.05})
    assert chances(reply) == pytest.approx({"A": 0.6, "B": 0.35})
    assert (reply.finish_reason, reply.prompt_tokens) == ("stop", 1)


def test_a_label_outside_the_list_is_bounded_and_not_zero():
    reply, _ = ask(lambda _: {"A": 0.9, "The": 0.01, "forbidden": 0})
    assert chances(reply) == pytest.approx({"A": 0.9, "B": 0.01})


def test_a_label_of_several_tokens_is_known_by_its_first():
    reply, _ = ask(lambda _: {"Cor": 0.7, "Wr": 0.2}, question(labels=("Correct", "Wrong")))
    assert chances(reply) == pytest.approx({"Correct": 0.7, "Wrong": 0.2})


def test_a_strict_server_is_asked_again_without_what_it_refuses():
    def strict(body):
        for field in ("structured_outputs", "chat_template_kwargs"):
            if field in body:
                return Fault(400, f"Unrecognized request argument supplied: {field}")
        if "max_tokens" in body:
            return Fault(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if body["top_logprobs"] > 5:
            return Fault(400, "top_logprobs must be less than or equal to 5")
        return EVEN

    assert chances(ask(strict)[0]) == pytest.approx(EVEN)


@pytest.mark.parametrize("refuses", [True, False])
def test_a_server_without_probabilities_answers_in_writing(refuses):
    def plain(body):
        if refuses and "logprobs" in body:
            return Fault(400, "logprobs is not supported")
        if body["max_tokens"] == 1:
            return {"message": {"content": "**"}, "finish_reason": "length"}
        return "**B**"

    reply, _ = ask(plain)
    assert (reply.text, reply.finish_reason, reply.label_logprobs) == ("**B**", "stop", None)


def test_labels_are_read_after_the_thought():
    def position(token, **top):
        return {"token": token, "top_logprobs": [{"token": t, "logprob": p} for t, p in top.items()]}

    content = [position("<think>"), position("A", A=-0.1, B=-3), position("</think>"), position("\n")]
    content.append(position("B", A=-2, B=-0.2))
    choice = {"message": {"content": "B"}, "finish_reason": "stop", "logprobs": {"content": content}}
    reply, server = ask(lambda _: choice, thinking=True)
    assert reply.label_logprobs == pytest.approx({"A": -2, "B": -0.2})
    assert server.requests[0]["chat_template_kwargs"]["enable_thinking"] is True


def test_thinking_is_switched_off_explicitly():
    assert ask(lambda _: EVEN)[1].requests[0]["chat_template_kwargs"]["enable_thinking"] is False


def test_a_prompt_past_the_context_is_too_long_and_sent_once():
    reply, server = ask(lambda _: Fault(400, "This model's maximum context length is 4096 tokens."))
    assert (reply.finish_reason, len(server.requests)) == ("too_long", 1)


@pytest.mark.parametrize("status", [429, 500, "torn", "hang"])
def test_a_passing_fault_is_tried_again(status):
    replies = iter([Fault(status), EVEN])
    reply, _ = ask(lambda _: next(replies), engine_args={"timeout": 0.5})
    assert chances(reply) == pytest.approx(EVEN)


def test_retry_after_is_honoured():
    times, replies = [], iter([Fault(429, headers={"Retry-After": "1"}), EVEN])
    ask(lambda _: times.append(time.monotonic()) or next(replies))
    assert times[1] - times[0] >= 1


def test_concurrency_is_bounded():
    with FakeServer(lambda _: EVEN, delay=0.05) as server, engine_for(server.url, concurrency=3) as engine:
        answered = [index for index, _ in engine.answer([question(str(n)) for n in range(12)])]
    assert sorted(answered) == list(range(12))
    assert server.most_in_flight == 3


def test_an_item_stays_on_one_replica_and_the_rest_go_on_when_one_dies():
    requests = [question(str(item), group=str(item), sample=n) for item in range(20) for n in range(3)]
    with (
        FakeServer(lambda _: EVEN) as one,
        FakeServer(lambda _: EVEN) as other,
        engine_for(one.url, other.url) as engine,
    ):
        list(engine.answer(requests))
        for server in (one, other):
            assert set(Counter(body["messages"][0]["content"] for body in server.requests).values()) == {3}
        one.stop()
        assert {reply.finish_reason for _, reply in engine.answer(requests)} == {"stop"}


def test_a_server_that_keeps_failing_is_not_sent_the_whole_batch():
    with FakeServer(lambda _: Fault(500)) as server, engine_for(server.url, concurrency=2) as engine:
        replies = [reply for _, reply in engine.answer([question(str(n)) for n in range(500)])]
    assert [reply.finish_reason for reply in replies] in (["error"] * 8, ["error"] * 9)
    assert len(server.requests) < 100


def test_a_server_that_is_down_is_reported_before_any_call():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(EngineError, match=r"No server answers at .* \(connection refused\)"):
            engine_for(f"http://127.0.0.1:{unused.getsockname()[1]}/v1")


def test_no_key_header_or_query_value_is_repeated(monkeypatch):
    monkeypatch.setenv("TEST_KEY", "sk-secret")
    monkeypatch.setenv("TEAM", "t0ken")
    access = {"api_key_env": "TEST_KEY", "headers": {"X-Team": "Token ${TEAM}"}, "query": {"code": "c0de/1"}}
    reply, server = ask(lambda _: Fault(400, "No: sk-secret, t0ken, c0de/1 and c0de%2F1"), **access)
    assert (server.headers[0]["Authorization"], server.headers[0]["X-Team"]) == ("Bearer sk-secret", "Token t0ken")
    assert "No: [key], [key], [key] and [key]" in reply.error


def test_settings_show_no_key_in_their_repr_or_their_errors():
    access = {"urls": ["http://127.0.0.1/v1?k=secret"], "headers": {"k": "secret"}, "query": {"k": "secret"}}
    assert "secret" not in repr(ModelSettings(model="m", api_key_env="secret", **access))
    with pytest.raises(ValueError, match="model is missing") as raised:
        ModelSettings(**access)
    assert "secret" not in str(raised.value)


def test_a_header_that_names_an_unset_variable_says_so():
    with pytest.raises(EngineError, match=r"headers\.X-Team needs the environment variable NOT_SET"):
        ask(lambda _: EVEN, headers={"X-Team": "${NOT_SET}"})


def test_the_identity_holds_no_url():
    here, there = (identify(ModelSettings(model="m", urls=[f"http://127.0.0.1:{p}"]), Path()) for p in (1, 2))
    assert here.model_id == there.model_id
