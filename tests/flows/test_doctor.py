import pytest

from tests.fake_server import FakeServer, Fault, knowing
from tests.projects import judge


def thinking(body):
    if "logprobs" in body:
        return knowing()(body)
    return {"message": {"content": "<think>" + "hm " * 24}, "finish_reason": "length"}


def tagging(body):
    return {"<": 0.6, "A": 0.2, "B": 0.2} if "logprobs" in body else "A"


def sound(body):
    return knowing(lambda text: 3 * ("Paris" in text))(body)


@pytest.mark.parametrize(
    ("script", "code", "faults"),
    [
        (sound, 0, {}),
        (lambda _: "A", 0, {"probabilities": "Enable logprobs", "verdicts": "misjudges"}),
        (lambda _: {"A": 0.5, "Sure": 0.4}, 0, {"constraint": "ignores structured_outputs", "verdicts": "misjudges"}),
        (tagging, 0, {"probabilities": "asked twice", "verdicts": "misjudges"}),
        (thinking, 1, {"thinking": "Set thinking = true", "verdicts": "misjudges"}),
        (lambda _: Fault(404, "No such model"), 1, {"model": "No such model"}),
        (lambda _: Fault(403, "Forbidden"), 1, {"model": "api_key_env"}),
    ],
)
def test_doctor_says_what_to_change(workspace, script, code, faults):
    with FakeServer(script, models={"j-model": 4096}) as server:
        workspace.configure(judge("j", server))
        checks = workspace("doctor", "--format", "json", code=code).rows
    found = {check["check"]: check["detail"] for check in checks if check["result"] != "ok"}
    assert found.keys() == faults.keys()
    assert all(advice in found[check] for check, advice in faults.items())


def test_a_listing_shows_a_misspelt_model_and_items_that_will_not_fit(workspace):
    long = {"prompt": "word " * 1000, "response_a": "x", "response_b": "y"}
    workspace("add", workspace.write("in.jsonl", [long]), "--benchmark", "b")
    with FakeServer(sound, models={"j-model": 512}) as server:
        workspace.configure(judge("j", server), judge("k", server))
        said = workspace("doctor").out
        assert [row["too_long"] for row in workspace("plan", "--judge", "j", "--format", "json").rows] == [2]
    assert "Raise max_model_len" in said
    assert "Unknown model 'k-model'. Did you mean 'j-model'?" in said
