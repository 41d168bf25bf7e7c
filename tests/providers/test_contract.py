"""What holds for every provider, whether the judge names it or gives only its address."""

from collections import Counter
from contextlib import ExitStack, closing
from itertools import repeat
from pathlib import Path

import pytest

from judgehouse.ingest.engines import identify, open_engine
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.protocols import Case, Side, dialogues, load_protocols, read_judgment
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.settings.providers import ENTRIES
from judgehouse.ingest.settings.schema import Settings
from tests.providers.stand_ins import STAND_INS, AzureDeployment, Gemini, LMStudio, Ollama, OpenAI, OpenRouter
from tests.providers.stand_ins.base import KEY
from tests.providers.stand_ins.model import CONFIDENCE, prompt_tokens, tokenize

PROTOCOLS = load_protocols(Settings(), Path())
X_WINS = Case("x wins", "Say something.", (Side("A good reply."), Side("A poor reply.")))
Y_WINS = Case("y wins", "Say something.", (Side("A poor reply."), Side("A good reply.")))
WRONG_KEY = "sk-wrong-fedcba9876543210"


class Judge:
    """Our engine, pointed at a stand-in. It keeps every reply."""

    def __init__(self, server, settings):
        self.server, self.settings, self.replies = server, settings, []

    def read(self, protocol, *cases):
        """Judge the cases in both orders, with each round's requests in one batch, as a run does."""
        protocol = PROTOCOLS[protocol]
        talks = [(view, talk, []) for case in cases for view, talk in dialogues(protocol, case)]
        waiting = [(talk, heard, next(talk)) for _, talk, heard in talks]
        with closing(open_engine(self.settings, Path(), identify(self.settings, Path()))) as engine:
            while waiting:
                replies = dict(engine.answer([request for _, _, (request,) in waiting]))
                self.replies += replies.values()
                asked, waiting = waiting, []
                for index, (talk, heard, _) in enumerate(asked):
                    heard.append(replies[index])
                    if requests := _resume(talk, heard[-1:]):
                        waiting.append((talk, heard, requests))
        return [read_judgment(protocol, view.x_first, heard) for view, _, heard in talks]

    def counted(self):
        def total(*fields):
            return sum(getattr(reply, field) or 0 for reply in self.replies for field in fields)

        return Counter(
            prompt=total("prompt_tokens", "lost_prompt_tokens"),
            completion=total("completion_tokens", "lost_completion_tokens"),
        )

    def billed(self):
        return Counter(prompt=self.server.bill["prompt"], completion=self.server.bill["completion"])


def _resume(talk, replies):
    try:
        return talk.send(replies)
    except StopIteration:
        return None


@pytest.fixture(params=["named", "bare"])
def named(request):
    return request.param == "named"


@pytest.fixture
def start(named, monkeypatch):
    def start(stand_in, served=None, key=KEY, **more):
        server = servers.enter_context(stand_in(served or stand_in.models[0]))
        settings = {"model": server.model, "urls": [server.url], "engine_args": {"backoff": 0.001, "attempts": 2}}
        if named:
            settings["provider"] = stand_in.provider
        elif stand_in.key_header:
            settings["headers"] = {stand_in.key_header: key}
        elif stand_in.key_env:
            settings["api_key_env"] = stand_in.key_env
        if stand_in.key_env:
            monkeypatch.setenv(stand_in.key_env, key)
        return Judge(server, ModelSettings(**settings | stand_in.needs | more))

    with ExitStack() as servers:
        yield start


def each(having=lambda _: True):
    return pytest.mark.parametrize("stand_in", [stand_in for stand_in in STAND_INS if having(stand_in)])


def each_of(attribute, name, having=lambda _: True):
    pairs = [(stand_in, value) for stand_in in STAND_INS if having(stand_in) for value in getattr(stand_in, attribute)]
    return pytest.mark.parametrize(("stand_in", name), pairs)


def verdicts(readings):
    return [(reading.status, reading.score and ("x" if reading.score > 0 else "y")) for reading in readings]


RIGHT = [("ok", "x")] * 2 + [("ok", "y")] * 2


@each_of("models", "model")
def test_verdicts_are_right_in_both_orders_and_the_bill_is_ours(start, named, stand_in, model):
    judge = start(stand_in, model)
    assert verdicts(judge.read("direct", X_WINS, Y_WINS)) == RIGHT, judge.replies
    assert not (named and judge.server.rejections)
    assert judge.counted() == judge.billed()


@each_of("models", "model")
def test_sampled_texts_lead_to_verdicts(start, named, stand_in, model):
    judge = start(stand_in, model)
    assert verdicts(judge.read("self_consistency", Y_WINS)) == [("ok", "y")] * 6, judge.replies
    assert all(reply.text.startswith("The task is plain.") for reply in judge.replies[:6])
    assert not (named and judge.server.rejections)
    assert judge.counted() == judge.billed()


@pytest.mark.parametrize("named", [True])
@each_of("switchable", "model")
@pytest.mark.parametrize("thinking", [False, True])
def test_a_named_provider_thinks_only_when_asked(start, stand_in, model, thinking):
    judge = start(stand_in, model, thinking=thinking)
    assert verdicts(judge.read("reasoning", X_WINS, Y_WINS)) == RIGHT, judge.replies
    assert (judge.server.bill["thinking"] > 0, judge.server.rejections) == (thinking, [])


@pytest.mark.parametrize("named", [True])
@each_of("must_think", "model", lambda stand_in: stand_in.grades_effort)
def test_the_effort_reaches_a_provider_that_grades_it(start, stand_in, model):
    judge = start(stand_in, model, reasoning_effort="high")
    assert verdicts(judge.read("direct", X_WINS, Y_WINS)) == RIGHT, judge.replies
    assert judge.server.rejections == []
    assert all("'high'" in str(body) for body in judge.server.requests)


@each_of("must_think", "model", lambda stand_in: stand_in.grades_effort)
def test_a_model_that_must_think_is_judged_by_though_told_not_to(start, stand_in, model):
    judge = start(stand_in, model, reasoning_effort="none")
    assert verdicts(judge.read("direct", X_WINS, Y_WINS)) == RIGHT, judge.replies


@pytest.mark.parametrize("named", [True])
@pytest.mark.parametrize(("stand_in", "model"), [(LMStudio, "qwen/qwen3-8b"), (OpenAI, "gpt-6-luna")])
def test_an_effort_of_none_stops_the_thought(start, stand_in, model):
    judge = start(stand_in, model, reasoning_effort="none")
    assert verdicts(judge.read("direct", X_WINS, Y_WINS)) == RIGHT, judge.replies
    assert (judge.server.bill["thinking"], judge.server.rejections) == (0, [])


@pytest.mark.parametrize("named", [True])
def test_gemini_3_gets_its_lowest_effort_in_place_of_none(start):
    judge = start(Gemini, "gemini-3.8-flash", reasoning_effort="none")
    judge.read("direct", X_WINS)
    assert [body["reasoning_effort"] for body in judge.server.requests] == ["low"] * 2


def test_room_that_is_set_for_gpt_6_keeps_its_thought_and_its_call_ids():
    settings = ModelSettings(provider="openai", model="gpt-6-luna", engine_args={"thinking_tokens": 4000})
    assert (settings.thinks, identify(settings, Path()).options) == (True, {"thinking_tokens": 4000})


@each(lambda stand_in: stand_in.key_env and stand_in is not AzureDeployment)
def test_a_hosted_model_has_a_list_price(stand_in):
    assert ModelSettings(provider=stand_in.provider, model=stand_in.models[-1]).tariff.output > 0


def test_every_provider_has_a_stand_in():
    assert {stand_in.provider for stand_in in STAND_INS} == set(ENTRIES)


@pytest.mark.parametrize("named", [False])
@each(lambda stand_in: stand_in.must_think)
def test_a_judge_that_is_said_to_think_works_with_only_an_address(start, stand_in):
    judge = start(stand_in, stand_in.must_think[0], thinking=True, reasoning_effort="low")
    assert verdicts(judge.read("reasoning", X_WINS, Y_WINS)) == RIGHT, judge.replies


@each_of("must_think", "model")
def test_a_header_or_a_thought_that_never_ends_is_no_verdict(start, stand_in, model):
    judge = start(stand_in, model, engine_args={"thinking_tokens": 8})
    assert verdicts(judge.read("direct", X_WINS)) == [("cut_off", None)] * 2, judge.replies
    assert judge.counted() == judge.billed()


@each(lambda stand_in: stand_in.models[0] in stand_in.with_logprobs)
def test_probabilities_are_read_where_they_come(start, stand_in):
    readings = start(stand_in).read("direct", X_WINS)
    assert [reading.probability for reading in readings] == pytest.approx([CONFIDENCE] * 2)


@pytest.mark.parametrize("named", [True])
@each(lambda stand_in: stand_in.tells_thinking)
def test_cached_and_thinking_tokens_are_told_apart(start, stand_in):
    judge = start(stand_in, stand_in.must_think[0])
    judge.read("direct", X_WINS, Y_WINS)
    assert sum(reply.cached_tokens or 0 for reply in judge.replies) == judge.server.bill["cached"] > 0
    assert sum(reply.thinking_tokens or 0 for reply in judge.replies) == judge.server.bill["thinking"] > 0


@each_of("refusals", "mishap")
def test_a_refusal_keeps_its_message_and_is_not_asked_again(start, stand_in, mishap):
    judge = start(stand_in)
    met = []

    def refuse(completion):
        met.append(completion)
        getattr(judge.server, mishap)(completion)

    judge.server.mishaps = repeat(refuse)
    assert verdicts(judge.read("direct", X_WINS)) == [("refused", None)] * 2, judge.replies
    assert all(stand_in.refusals[mishap] in reply.error for reply in judge.replies), judge.replies
    assert len(met) == 2
    assert judge.counted() == judge.billed()


@each_of("failures", "mishap")
def test_a_failure_inside_a_200_is_never_ok_and_is_paid_for(start, stand_in, mishap):
    judge = start(stand_in)
    judge.server.mishaps = repeat(getattr(judge.server, mishap))
    assert {reading.status for reading in judge.read("direct", X_WINS)} <= {"error", "unparsed"}
    assert judge.counted() >= judge.billed()


@each()
def test_a_prompt_that_is_refused_or_cut_is_too_long(start, stand_in):
    filler = "It goes on and then says more. " * int(stand_in.context * 1.05 / 8)
    judge = start(stand_in)
    long = Case("long", "Say something.", (Side(f"A poor reply. {filler}"), Side("A good reply.")))
    assert verdicts(judge.read("direct", long, X_WINS)) == [("too_long", None)] * 2 + RIGHT[:2], judge.replies
    assert judge.counted() == judge.billed()


@pytest.mark.parametrize("filler", ["word ", "1,", "字。"])
def test_a_first_turn_that_is_dropped_to_fit_the_second_is_too_long(start, filler):
    def case(repeats):
        return Case("full", "Say something.", (Side(f"A poor reply. {filler * repeats}"), Side("A good reply.")))

    _, talk = next(dialogues(PROTOCOLS["reasoning"], case(1)))
    spare = Ollama.context - len(prompt_tokens({"messages": next(talk)[0].chat})) - 30
    judge = start(Ollama)
    full = case(spare // (len(tokenize(filler * 2)) - len(tokenize(filler))))
    assert verdicts(judge.read("reasoning", full)) == [("too_long", None)] * 2, judge.replies
    assert [reply.finish_reason for reply in judge.replies[:2]] == ["stop"] * 2


@each(lambda stand_in: stand_in in (Ollama, OpenRouter, LMStudio))
def test_a_prompt_that_just_fits_is_judged(start, stand_in):
    filler = "It goes on and then says more. " * int(stand_in.context * 0.9 / 8)
    fitting = Case("fitting", "Say something.", (Side(f"A good reply. {filler}"), Side("A poor reply.")))
    assert verdicts(start(stand_in).read("direct", fitting)) == RIGHT[:2]


@each_of("throttles", "mishap")
def test_a_rate_limit_loses_no_call(start, stand_in, mishap):
    judge = start(stand_in)
    judge.server.mishaps = iter([getattr(judge.server, mishap)])
    assert verdicts(judge.read("direct", X_WINS)) == RIGHT[:2], judge.replies
    assert judge.counted() == judge.billed()


@each(lambda stand_in: stand_in.key_env)
def test_a_wrong_key_stops_the_judge_at_once_and_is_not_shown(start, stand_in):
    judge = start(stand_in, key=WRONG_KEY, concurrency=1)
    with pytest.raises(EngineError, match="key") as raised:
        judge.read("direct", X_WINS, Y_WINS)
    assert WRONG_KEY not in str(raised.value)
    assert len(judge.server.requests) <= 1


@pytest.mark.parametrize("named", [True])
@each_of("exhaustions", "mishap")
def test_a_spent_quota_stops_the_judge_at_once(start, stand_in, mishap):
    judge = start(stand_in, concurrency=1)
    judge.server.mishaps = repeat(getattr(judge.server, mishap))
    with pytest.raises(EngineError, match=f"used up.*{stand_in.exhaustions[mishap]}"):
        judge.read("direct", X_WINS, Y_WINS)
    assert len(judge.server.requests) == 1


@each(lambda stand_in: stand_in.checks_model)
def test_an_unknown_model_stops_the_judge_at_once(start, stand_in):
    judge = start(stand_in, model="no-such-judge", concurrency=1)
    with pytest.raises(EngineError, match="model"):
        judge.read("direct", X_WINS, Y_WINS)
    assert len(judge.server.requests) <= 1


@pytest.mark.parametrize("served", AzureDeployment.models)
def test_a_deployment_whose_name_hides_its_model_is_learned(start, served):
    judge = start(AzureDeployment, served, model="judge")
    assert verdicts(judge.read("reasoning", X_WINS, Y_WINS)) == RIGHT, judge.replies
    assert judge.counted() == judge.billed()
