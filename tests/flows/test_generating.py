"""When `generate` asks a system again."""

import duckdb
import pytest

from judgehouse.flows.judge.calls import Caller
from tests.fake_server import Fault, knowing
from tests.projects import judge

pytestmark = pytest.mark.usefixtures("no_builds")

COUNT = 12
ANSWERS = "select response_a, count(*) from items where retired_at is null group by all order by all"


@pytest.fixture
def generate(workspace, server):
    """It has the app give one answer to all prompts, and returns how many calls it got."""

    def generate(answer, *flags, settings="", code=0):
        server.script = lambda body: (answer(body) if callable(answer) else answer) if is_app(body) else knowing()(body)
        app = f'[systems.app]\nmodel = "app"\nurls = ["{server.url}"]\nengine_args = {{ attempts = 1 }}\n{settings}'
        workspace.configure(judge("j", server), app, '[benchmarks.b]\ncriteria = ["relevant"]')
        server.requests.clear()
        file = workspace.write("prompts.jsonl", [{"prompt": f"Q{n}"} for n in range(COUNT)])
        workspace("generate", file, "--benchmark", "b", *flags, code=code)
        return len(server.requests)

    return generate


def is_app(body):
    return body["model"] == "app"


def test_a_redeployed_app_is_asked_again_and_only_new_answers_are_judged(workspace, generate):
    for answer, judged in (("good", COUNT), ("good", 0), ("bad", COUNT)):
        assert generate(answer) == COUNT
        assert workspace.raw(ANSWERS) == [(answer, COUNT)]
        assert f"Made {judged} model calls" in workspace.run().err
    kept = "select reply, count(*) from calls where len(labels) = 0 group by all order by all"
    assert workspace.raw(kept) == [("bad", COUNT), ("good", 2 * COUNT)]
    workspace("check", "app", "--require", "relevant=0.5", code=3)
    assert workspace.sql("select sum(calls) from runs where command = 'generate'") == [(3 * COUNT,)]


@pytest.mark.parametrize("settings", ['revision = "1"', 'provider = "vllm"'])
def test_a_revision_or_a_provider_keeps_its_answers_until_fresh_ones_are_asked_for(workspace, generate, settings):
    assert [generate(answer, settings=settings) for answer in ("good", "bad")] == [COUNT, 0]
    assert workspace.raw(ANSWERS) == [("good", COUNT)]
    assert [generate("bad", "--fresh", settings=settings), generate("worse", settings=settings)] == [COUNT, 0]
    assert workspace.raw(ANSWERS) == [("bad", COUNT)]


@pytest.mark.parametrize(("flags", "settings"), [((), ""), (("--fresh",), 'revision = "1"')])
def test_an_interrupted_generate_is_resumed_once(workspace, generate, monkeypatch, flags, settings):
    answer = Caller.answer

    def until_interrupted(caller, *given):
        if caller.tracker.calls:
            raise KeyboardInterrupt
        return answer(caller, *given)

    generate("old", settings=settings)
    with monkeypatch.context() as patch:
        patch.setattr(Caller, "answer", until_interrupted)
        assert generate("first", *flags, settings=settings, code=130) == 4
    assert generate("later", *flags, settings=settings) == COUNT - 4
    assert workspace.raw(ANSWERS) == [("first", 4), ("later", COUNT - 4)]
    assert generate("last", *flags, settings=settings) == COUNT


def test_a_generate_that_was_killed_after_its_last_call_is_resumed_once(workspace, generate):
    generate("good")
    with duckdb.connect(workspace.root / "store" / "raw.duckdb") as raw:
        raw.execute("update runs set status = 'running'")
    assert [generate("bad"), generate("bad")] == [0, COUNT]


def test_a_prompt_that_always_fails_does_not_keep_the_other_answers_for_ever(workspace, generate):
    for answer in ("good", "bad"):
        generate(lambda body, answer=answer: Fault(400) if "Q7" in str(body) else answer, code=1)
    assert workspace.raw(ANSWERS) == [("", 1), ("bad", COUNT - 1)]


def test_last_nights_answer_does_not_stand_in_for_a_call_that_failed(workspace, generate):
    generate("good")
    generate(lambda body: Fault(400) if "Q7" in str(body) else "good", code=1)
    failures = "select prompt, failure_a from items where retired_at is null and failure_a is not null"
    assert workspace.raw(failures) == [("Q7", "The call failed.")]
    generate("good")
    assert workspace.raw(ANSWERS) == [("good", COUNT)]
