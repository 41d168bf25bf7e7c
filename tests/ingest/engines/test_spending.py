"""Requests that the server engine must count, and those that it must not send."""

import pytest

from judgehouse.ingest.engines.server.replies import read_usage
from judgehouse.ingest.errors import EngineError
from tests import fake_server
from tests.fake_server import FakeServer, Fault
from tests.ingest.engines.test_learning import answers, cut
from tests.ingest.engines.test_server import EVEN, ask, engine_for, question


@pytest.mark.parametrize(
    ("arguments", "sent"),
    [
        ({}, 1),
        ({"omit": ["max_tokens"]}, 0),
        ({"extra_body": {"max_tokens": -1}}, 0),
        ({"extra_body": {"max_tokens": 20}}, 0),
        ({"extra_body": {"n": 20}}, 0),
    ],
)
def test_a_request_that_could_write_past_the_allowance_is_not_sent(arguments, sent):
    settings = {"engine_args": arguments, "price": {"input": 0, "output": 1e6}}
    with FakeServer(lambda _: EVEN) as server, engine_for(server.url, **settings) as engine:
        list(engine.answer([question()], allowance=10))
    assert len(server.requests) == sent


def test_a_call_that_must_ask_again_gets_the_last_money_before_a_new_one():
    replies, settings = iter([Fault(503), EVEN]), {"price": {"input": 0, "output": 1e6}, "concurrency": 2}
    with FakeServer(lambda _: next(replies)) as server, engine_for(server.url, **settings) as engine:
        answered = [
            (at, reply.finish_reason)
            for at, reply in engine.answer([question(), question(labels=(), max_tokens=2)], 2.5)
        ]
    assert answered == [(0, "stop")]


def test_what_a_lost_request_proves_not_to_have_cost_is_spent_on_others():
    replies, bound = iter([Fault(500)]), question().most_prompt_tokens
    settings = {"price": {"input": 1e6, "output": 0, "cache_write": 1e6}, "concurrency": 1}
    with FakeServer(lambda _: next(replies, EVEN)) as server, engine_for(server.url, **settings) as engine:
        assert len(list(engine.answer([question(str(n)) for n in range(5)], 2 * bound))) == 5


def test_a_reply_that_counts_no_tokens_is_not_free(monkeypatch):
    whole, usage = fake_server.completion, {"prompt_tokens": 0, "completion_tokens": 0}
    monkeypatch.setattr(fake_server, "completion", lambda *said: whole(*said) | {"usage": usage})
    reply, _ = ask(lambda _: EVEN)
    assert (reply.lost_prompt_tokens, reply.lost_completion_tokens) == (question().most_prompt_tokens, 1)


@pytest.mark.parametrize("total", [21, 1021])
def test_cached_tokens_that_are_counted_apart_are_part_of_the_prompt(total):
    usage = {"prompt_tokens": 20, "completion_tokens": 1, "total_tokens": total}
    counts = read_usage({"usage": usage | {"prompt_tokens_details": {"cached_tokens": 1000}}}, False)
    assert (counts["prompt_tokens"], counts["cached_tokens"], counts["completion_tokens"]) == (1020, 1000, 1)


def test_a_budget_of_the_users_own_is_not_paid_for_again():
    arguments = {"extra_body": {"max_tokens": 100}}
    (reply,), sent = answers(lambda _: cut(reasoning="hm"), [question()], engine_args=arguments)
    assert (reply.finish_reason, len(sent)) == ("length", 1)


def test_a_wrong_key_also_stops_the_requests_that_wait_their_turn():
    with (
        FakeServer(lambda _: Fault(401)) as server,
        engine_for(server.url, concurrency=3, requests_per_minute=20) as engine,
        pytest.raises(EngineError, match="key"),
    ):
        list(engine.answer([question(str(n)) for n in range(3)]))
    assert len(server.requests) == 1
