"""Messages with `parts`, as OpenTelemetry and Gemini write them."""

import json

import pytest

from judgehouse.ingest.records import Turn, transcript
from tests.ingest.readers.inputs import GRADED, case

PROMPT = (Turn("system", "Be brief."), Turn("user", "Weather in Oslo?"))
TRACE = 'Tool call: weather({"city": "Oslo"})\n\nTool result: weather -> {"degrees": 4}\n\nAssistant: It is 4 degrees.'
CALL, RESULT = {"name": "weather", "args": {"city": "Oslo"}}, {"name": "weather", "response": {"degrees": 4}}


def message(role, *parts):
    return {"role": role, "parts": list(parts)}


def otel(role="tool", key="response"):
    call = {"type": "tool_call", "id": "c1", "name": "weather", "arguments": CALL["args"]}
    return [
        message("assistant", {"type": "reasoning", "content": "Look it up."}, call),
        message(role, {"type": "tool_call_response", "id": "c1", key: RESULT["response"]}),
        message("assistant", {"type": "text", "content": "It is 4 degrees."}),
    ]


def gemini(call="functionCall", result="functionResponse", **unset):
    return [
        message(
            "model", unset | {"text": "Look it up.", "thought": True}, unset | {call: CALL, "thoughtSignature": "x"}
        ),
        message("user", unset | {result: RESULT}),
        message("model", unset | {"text": "It is 4 degrees."}, {"thoughtSignature": "y"}),
    ]


@pytest.mark.parametrize("name", ["otel-cells.csv", "otel-langfuse.jsonl", "otel-plain.jsonl"])
def test_the_cases(name):
    (item,) = case(name, **GRADED)
    assert (item.prompt, item.responses[0].text) == (PROMPT, "It is 4 degrees.")
    assert item.responses[0].thought == "The user may like a guess. Say 30."


@pytest.mark.parametrize(
    "messages",
    [otel(), otel("user", "result"), gemini(), gemini("function_call", "function_response", text=None, file_data=None)],
)
@pytest.mark.parametrize("tool", [{}, {"projectId": "p"}])
@pytest.mark.parametrize(("name", "spell"), [("a.jsonl", list), ("a.jsonl", json.dumps), ("a.csv", json.dumps)])
def test_a_trace_reads_as_in_the_other_formats(read, messages, tool, name, spell):
    (item,) = read({"input": "Weather in Oslo?", "output": spell(messages)} | tool, name=name, **GRADED)
    assert (transcript(item.responses[0].text), item.responses[0].thought) == (TRACE, "Look it up.")


@pytest.mark.parametrize("tool", [{}, {"projectId": "p"}])
@pytest.mark.parametrize(("name", "spell"), [("a.jsonl", dict), ("a.csv", json.dumps)])
def test_geminis_request_and_reply(read, tool, name, spell):
    request = {
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [{"parts": [{"text": "Weather in Oslo?"}]}],
    }
    said = message("model", {"text": "Guess.", "thought": True}, {"text": "Cold."})
    for reply in (said, {"candidates": [{"content": said, "finishReason": "STOP"}], "modelVersion": "g"}):
        (item,) = read({"input": spell(request), "output": spell(reply)} | tool, name=name, **GRADED)
        assert (item.prompt, item.responses[0].text, item.responses[0].thought) == (PROMPT, "Cold.", "Guess.")


@pytest.mark.parametrize(
    ("part", "problem"),
    [
        ({"inlineData": {"mimeType": "image/png", "data": "AA=="}}, "holds images"),
        ({"file_data": {"mime_type": "application/pdf", "file_uri": "gs://a"}}, "holds files"),
        ({"type": "blob", "modality": "audio", "content": "AA=="}, "holds audio"),
        ({"type": "uri", "modality": "image", "uri": "gs://a"}, "holds images"),
        ({"type": "hologram"}, "'hologram'"),
    ],
)
def test_what_is_not_judged(read, part, problem):
    assert problem in read({"prompt": [message("user", "Look:", part)], "response": "r"}, **GRADED)[0].problem
