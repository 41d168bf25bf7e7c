"""What a server might do, though no provider's documents say that it does."""

import json

import pytest

from judgehouse.ingest.engines.server.replies import read_completion, read_usage
from judgehouse.ingest.errors import EngineError
from tests.fake_server import FakeServer, Fault
from tests.ingest.engines.test_learning import ONCE
from tests.ingest.engines.test_server import EVEN, ask, chances, engine_for, question


def test_a_bare_404_stops_the_judge_as_an_unknown_model():
    with pytest.raises(EngineError, match="model"):
        ask(lambda _: Fault(404, "m"))


def test_a_model_that_the_server_does_not_list_is_asked_all_the_same():
    with FakeServer(lambda _: EVEN, models={"another": 9}) as server, engine_for(server.url) as engine:
        ((_, reply),) = engine.answer([question()])
    assert chances(reply) == pytest.approx(EVEN)


def test_fields_that_one_refusal_names_together_are_dropped_together_and_the_schema_is_strict():
    def script(body):
        named = body.keys() & {"logprobs", "top_logprobs", "chat_template_kwargs", "structured_outputs"}
        return Fault(400, "\n".join(f'Unknown name "{n}".' for n in named)) if named else json.dumps({"verdict": "A"})

    reply, server = ask(script, engine_args=ONCE)
    assert (reply.text, len(server.requests)) == ('{"verdict": "A"}', 2)
    assert server.requests[1]["response_format"]["json_schema"]["strict"] is True


def test_thought_that_shows_in_the_total_alone_is_billed():
    counts = read_usage({"usage": {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 125}}, False)
    assert (counts["completion_tokens"], counts["thinking_tokens"]) == (105, 100)


@pytest.mark.parametrize(
    "choice",
    [
        {"finish_reason": "content_filter: PROHIBITED_CONTENT"},
        {"finish_reason": "content_filter", "message": {"content": "A"}},
    ],
)
def test_a_filtered_reply_is_refused_with_no_message_or_with_a_verdict_in_it(choice):
    reply = read_completion({"choices": [choice]}, question(), False, False).reply
    assert reply.finish_reason == "refused"
    assert choice["finish_reason"] in reply.error
