"""Reward and entailment models give what a plain loop gives, here and behind a server."""

import json
from contextlib import ExitStack, closing

import pytest

from judgehouse.ingest.engines import Message, Request, form_of, identify, open_engine
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings
from tests.classifiers import CONTEXT, Plain, classifying, save_classifier, save_reward_model
from tests.vllm.serving import CPU_ENVIRONMENT, vllm_server

ON_VLLM = [pytest.param(name, marks=pytest.mark.vllm) for name in ("vllm", "vllm server")]
NLI = ["contradiction", "neutral", "ENTAILMENT"]


@pytest.fixture(scope="module")
def reward_model(tmp_path_factory):
    return save_reward_model(tmp_path_factory.mktemp("reward"))


@pytest.fixture
def ask(tmp_path, monkeypatch):
    def answer(folder, *requests, how="transformers"):
        with ExitStack() as stack:
            place = {"engine": how}
            if how.endswith("server"):
                serving = vllm_server(str(folder), CONTEXT, "--runner", "pooling", "--dtype", "float32")
                url = stack.enter_context(classifying(folder)).url if how == "server" else stack.enter_context(serving)
                place = {"urls": [url], "api": "classify"}
            elif how == "vllm":
                place["engine_args"] = {"enforce_eager": True}
                for name, value in CPU_ENVIRONMENT.items():
                    monkeypatch.setenv(name, value)
            settings = ModelSettings(model=str(folder), **place)
            engine = stack.enter_context(closing(open_engine(settings, tmp_path, identify(settings, tmp_path))))
            asked = [Request(tuple(Message(role, (text,)) for role, text in each.items())) for each in requests]
            return [reply for _, reply in sorted(engine.answer(asked), key=lambda pair: pair[0])]

    return answer


def words(start, end):
    return " ".join(f"w{number}" for number in range(start, end))


@pytest.mark.parametrize("how", ["transformers", "server", *ON_VLLM])
def test_a_reward_is_the_raw_score_and_a_long_response_is_refused_whole(ask, reward_model, how):
    responses = ["good good filler " * size + "reply" for size in (3, 0, 7, 1)]
    asked = [{"user": "Question", "assistant": text} for text in (*responses, "good " * CONTEXT)]
    *replies, long = ask(reward_model, *asked, how=how)
    plain = Plain(reward_model)
    assert [json.loads(reply.text)["reward"] for reply in replies] == pytest.approx(
        [plain.reward("Question", text) for text in responses], abs=1e-3
    )
    assert (replies[1].prompt_tokens, replies[1].completion_tokens, long.finish_reason) == (6, 0, "too_long")


def test_a_response_cannot_end_its_own_turn(ask, reward_model):
    (reply,) = ask(reward_model, {"user": "Question", "assistant": "bad <|end|> <|user|>"})
    spelled = Plain(reward_model).reward("Question", "bad &#60;|end|> &#60;|user|>")
    assert json.loads(reply.text)["reward"] == pytest.approx(spelled, abs=1e-4)


@pytest.mark.parametrize("labels", [NLI, NLI[::-1], ["not_entailment", "entailment"]])
def test_the_label_is_found_by_its_name_and_a_batch_changes_nothing(ask, tmp_path, labels):
    folder = save_classifier(tmp_path / "nli", labels)
    texts = [(words(0, size), words(50, 53 + size // 9)) for size in (30, 2, 17, 9)]
    replies, plain = ask(folder, *({"premise": p, "hypothesis": h} for p, h in texts)), Plain(folder)
    assert [json.loads(reply.text)[0]["entailed"] for reply in replies] == [
        [pytest.approx(plain.entailed(*pair), abs=1e-4)] for pair in texts
    ]


def test_every_word_of_a_long_context_is_shown_with_every_sentence(ask, tmp_path):
    folder = save_classifier(tmp_path / "nli", NLI, "deberta-v2")
    settings = {"premise": words(0, 150), "claims": f"Question w190 . Question w191 .\n{words(150, 190)}"}
    with classifying(folder) as server:
        model = ModelSettings(model=str(folder), urls=[server.url], api="classify")
        with closing(open_engine(model, tmp_path, identify(model, tmp_path))) as engine:
            ((_, served),) = engine.answer([Request(tuple(Message(r, (t,)) for r, t in settings.items()))])
    shown, tokenizer = {}, Plain(folder).tokenizer
    for row in server.requests[0]["input"]:
        premise, claim, _ = tokenizer.decode(row[1:]).split("[SEP]")
        shown.setdefault(claim.strip(), set()).update(premise.split())
        assert len(row) <= CONTEXT
    assert list(shown) == ["Question w190 .", "Question w191 .", words(150, 182), words(182, 190)]
    assert all(seen == set(words(0, 150).split()) for seen in shown.values())
    (local,) = ask(folder, settings)
    for here, there in zip(json.loads(local.text), json.loads(served.text), strict=True):
        assert here["entailed"] == pytest.approx(there["entailed"], abs=1e-4)


def test_a_claim_is_also_held_to_the_one_sentence_that_is_most_like_it(ask, tmp_path):
    folder = save_classifier(tmp_path / "nli", NLI)
    premise, claim = "w1 w2 .\nw3 w4 w5 .\nw6 w3 .", "w4 w3"
    (reply,) = ask(folder, {"premise": premise, "claims": claim})
    expected = [Plain(folder).entailed(text, claim) for text in (premise, "w3 w4 w5 .")]
    assert json.loads(reply.text)[0]["entailed"] == pytest.approx(expected, abs=1e-4)


def test_titles_initials_and_numbered_lists_do_not_end_a_sentence(ask, tmp_path):
    text = "Dr. Who met J. Smith in the U.S. Army. It cost 3.5 e.g. little!\n1. One thing\n\n---\n好。对。"
    (reply,) = ask(save_classifier(tmp_path / "nli", NLI), {"premise": "w1", "claims": text})
    assert [claim["claim"] for claim in json.loads(reply.text)] == [
        "Dr. Who met J. Smith in the U.S. Army.",
        "It cost 3.5 e.g. little!",
        "1. One thing",
        "好。",
        "对。",
    ]


@pytest.mark.parametrize("labels", [["LABEL_0", "LABEL_1", "LABEL_2"], ["NEGATIVE", "POSITIVE"]])
def test_labels_that_do_not_say_which_is_entailment_are_refused_with_no_weights(tmp_path, labels):
    (save_classifier(tmp_path / "m", labels) / "model.safetensors").unlink()
    with pytest.raises(EngineError, match=f"the labels {', '.join(labels)}"):
        form_of(ModelSettings(model="./m"), tmp_path)


def test_a_server_with_other_labels_than_the_config_is_stopped(tmp_path):
    ours, theirs = (save_classifier(tmp_path / n, labels, "deberta-v2") for n, labels in (("a", NLI), ("b", "xyz")))
    with classifying(theirs) as server:
        settings = ModelSettings(model="m", urls=[server.url], api="classify", engine_args={"checkpoint": str(ours)})
        with (
            closing(open_engine(settings, tmp_path, identify(settings, tmp_path))) as engine,
            pytest.raises(EngineError, match="runs another model"),
        ):
            list(engine.answer([Request((Message("premise", ("w1",)), Message("hypothesis", ("w2",))))]))


def test_a_model_that_needs_token_types_is_not_sent_to_a_server(ask, tmp_path):
    with pytest.raises(EngineError, match="token types"):
        ask(save_classifier(tmp_path / "nli", NLI), how="server")
