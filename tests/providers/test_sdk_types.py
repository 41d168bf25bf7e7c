"""Our requests and the stand-ins' replies, against the types in the makers' own SDKs."""

from functools import cache
from importlib import import_module
from typing import get_type_hints

import pytest
from pydantic import TypeAdapter

from judgehouse.ingest.settings.models import ModelSettings
from tests.batch_server import BatchServer
from tests.classifiers import ApiServer, decision
from tests.projects import pairs
from tests.providers import test_contract as contract
from tests.providers.stand_ins import Anthropic, Groq, Mistral, OpenAI, OpenRouter, Together
from tests.providers.test_contract import X_WINS, each_of
from tests.rubric_rows import CRITERIA, responses

pytestmark = pytest.mark.sdks

start = contract.start

OPENAIS = (
    "openai.types.chat.completion_create_params:CompletionCreateParamsNonStreaming",
    "openai.types.chat:ChatCompletion",
)
"""Of a request and of a reply. A maker with no SDK for this API sends its users to OpenAI's."""
TYPES = {
    Groq: ("groq.types.chat.completion_create_params:CompletionCreateParams", "groq.types.chat:ChatCompletion"),
    Mistral: (
        "mistralai.client.models:ChatCompletionRequest",
        "mistralai.client.models:ChatCompletionResponse",
    ),
    OpenRouter: ("openrouter.components:ChatRequest", "openrouter.components:ChatResult"),
    Together: (
        "together.types.chat.completion_create_params:CompletionCreateParamsNonStreaming",
        "together.types.chat:ChatCompletion",
    ),
}
BEYOND_OPENAIS = {
    "anthropic": {"thinking"},
    "deepseek": {"thinking"},
    "llama.cpp": {"grammar", "chat_template_kwargs"},
    "vllm": {"structured_outputs", "chat_template_kwargs"},
}


@pytest.fixture
def named():
    return True


def load(name):
    module, _, attribute = name.partition(":")
    return getattr(import_module(module), attribute)


@cache
def adapter_of(type_name):
    return TypeAdapter(load(type_name))


def check(type_name, value):
    """An SDK's lists are checked only as they are read, which writing the value out does."""
    adapter = adapter_of(type_name)
    adapter.dump_json(adapter.validate_python(value), warnings=False)


@each_of("models", "model")
@pytest.mark.parametrize("thinking", [False, True])
def test_requests_and_replies_have_the_sdks_types(start, stand_in, model, thinking):
    judge, completions = start(stand_in, model, thinking=thinking and model in stand_in.switchable), []
    complete = judge.server.complete
    judge.server.complete = lambda body: completions.append(complete(body)) or completions[-1]
    judge.read("self_consistency", X_WINS)
    request_type, reply_type = TYPES.get(stand_in, OPENAIS)
    fields = getattr(load(request_type), "model_fields", None) or get_type_hints(load(request_type))
    assert len(completions) == len(judge.server.requests) > 0
    for body, completion in zip(judge.server.requests, completions, strict=True):
        assert body.keys() - fields.keys() <= BEYOND_OPENAIS.get(stand_in.provider, set())
        check(request_type, body)
        check(reply_type, completion)
        if stand_in is Anthropic and "thinking" in body:
            check("anthropic.types:ThinkingConfigParam", body["thinking"])


def test_decisions_have_the_sdks_types(workspace, no_builds):
    workspace.write("in.jsonl", responses(1, labelled=False))
    workspace.write("pairs.jsonl", pairs(1, labelled=False))
    with ApiServer("/v1/decisions", decision) as server:
        workspace.configure(
            f'[judges.luna]\nmodel = "gpt-6-luna"\nurls = ["{server.url}"]\napi = "decisions"',
            '[benchmarks.p]\nfiles = ["pairs.jsonl"]\n[benchmarks.b]\nfiles = ["in.jsonl"]',
            f'[benchmarks.b.criteria]{CRITERIA}secret = {{ question = "Is it secret?" }}',
        )
        workspace.run()
    assert {question["type"] for body in server.requests for question in body["questions"]} == {
        "predicate",
        "score",
        "choice",
    }
    for body in server.requests:
        check("openai.types.decision_create_params:DecisionCreateParams", body)
        check("openai.types.decision:Decision", decision(body))


def test_batches_and_breakpoints_have_the_sdks_types(workspace, no_builds, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "sk-test")
    rows = [row | {"context": f"{row['id']} " * 2000} for row in pairs(2, labelled=False)]
    with BatchServer(lambda body: "A") as server:
        for row, is_batched in zip(rows, ("false", "true"), strict=True):
            workspace("add", workspace.write(f"{row['id']}.jsonl", [row]), "--benchmark", "b")
            workspace.configure(server.settings(f'protocols = ["direct"]\nbatch = {is_batched}'))
            workspace.run()
        (batch,) = server.batches.values()
        check("openai.types:FileObject", server._file(batch["input_file_id"]))
        check("openai.types:Batch", server._retrieve(batch["id"]))
    created = {name: batch[name] for name in ("completion_window", "endpoint", "input_file_id", "metadata")}
    check("openai.types:BatchCreateParams", created)
    assert "prompt_cache_breakpoint" in server.requests[0]["messages"][1]["content"][0]
    for body in (*server.requests, *(line["body"] for line in batch["lines"])):
        assert body.keys() <= get_type_hints(load(OPENAIS[0])).keys()
        check(OPENAIS[0], body)
        check(TYPES[OpenRouter][0], body)


def test_openais_listing_has_the_sdks_type():
    check("openai.types:Model", OpenAI("gpt-6-luna").listing()[0])
    assert "shutdown_date" in load("openai.types:Model").model_fields


@pytest.mark.parametrize(
    ("provider", "client", "path"),
    [
        ("openai", "openai:OpenAI", ""),
        ("anthropic", "anthropic:Anthropic", "/v1"),
        ("groq", "groq:Groq", "/openai/v1"),
        ("together", "together:Together", "/v1"),
    ],
)
@pytest.mark.parametrize("moved", [None, "http://127.0.0.1:1/gateway"])
def test_an_address_is_the_one_that_the_sdk_works_out(monkeypatch, provider, client, path, moved):
    settings = ModelSettings(provider=provider, model="m")
    monkeypatch.setenv(settings.habits.url_env, moved) if moved else monkeypatch.delenv(settings.habits.url_env, False)
    assert settings.addresses == [str(load(client)(api_key="key").base_url).rstrip("/") + path]


@pytest.mark.parametrize("host", ["box.test", ":99", "box.test:99/path/", "https://box.test:99", "[::1]"])
def test_ollamas_host_is_read_as_its_sdk_reads_it(monkeypatch, host):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert ModelSettings(provider="ollama", model="m").addresses == [load("ollama._client:_parse_host")(host) + "/v1"]
