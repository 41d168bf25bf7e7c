"""`doctor` and `run`, as a user of llama.cpp or Ollama would give them."""

import json

import pytest

from tests.servers.serving import CONTEXT, LLAMA_CPP, NAME, OLLAMA

SETTING = {"llama.cpp": "--ctx-size", "ollama": "OLLAMA_CONTEXT_LENGTH"}
SHORT = {"id": "short", "prompt": "Name an animal.", "response_a": "A cat.", "response_b": "Sand.", "label": "a"}
LONG = SHORT | {"id": "long", "prompt": "word " * 2 * CONTEXT}


def configure(workspace, settings):
    lines = (f"{name} = {json.dumps(value)}" for name, value in settings.items())
    workspace.configure("[judges.j]", 'protocols = ["direct"]', *lines)


def doctor(workspace, code=0):
    rows = workspace("doctor", "--format", "json", code=code).rows
    return {row["check"]: (row["result"], row["detail"]) for row in rows if row["subject"] == "j"}


@pytest.mark.servers(only=[LLAMA_CPP, OLLAMA])
def test_doctor_passes_the_server_and_names_the_setting_for_a_long_item(workspace, settings, release):
    configure(workspace, settings)
    workspace("add", workspace.write("in.jsonl", [LONG]), "--benchmark", "b")
    checks = doctor(workspace)
    assert [checks[name][0] for name in ("model", "thinking")] == ["ok"] * 2
    # This small model opens with "<", and only llama.cpp can hold a first token to the labels.
    assert checks["probabilities"][1].startswith("They come, but" if release == OLLAMA else "Each label has one")
    result, detail = checks["context"]
    assert (result, detail.startswith(f"{CONTEXT} tokens")) == ("warning", True)
    assert SETTING[release.provider] in detail


# llama.cpp answers to any name.
@pytest.mark.servers(only=[OLLAMA])
def test_doctor_corrects_a_misspelt_model(workspace, settings):
    configure(workspace, settings | {"model": f"{NAME}l"})
    assert f"Did you mean '{NAME}'?" in doctor(workspace, code=1)["model"][1]


@pytest.mark.servers(only=[OLLAMA])
def test_a_run_judges_what_fits_and_never_what_was_cut(workspace, release, url):
    configure(workspace, {"model": NAME, "provider": release.provider, "urls": [url]})
    workspace("add", workspace.write("in.jsonl", [SHORT, LONG]), "--benchmark", "b")
    workspace.run()
    found = workspace.sql("select item_id, status, count(*), count(probability) from judgments group by all order by 1")
    assert found == [("long", "too_long", 2, 0), ("short", "ok", 2, 2)]
