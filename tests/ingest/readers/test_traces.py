"""Agents' traces and thoughts, from a file's rows to what a judge is shown."""

import csv
import json
from collections import defaultdict

import pytest

from judgehouse.ingest.markup import with_thoughts
from judgehouse.ingest.readers import ReadOptions, read_items
from judgehouse.ingest.readers.conversations import split_thought
from judgehouse.ingest.store.backlog import case_of
from judgehouse.ingest.store.frame import item_row


def said(content, role="assistant", **more):
    return {"role": role, "content": content} | more


def call(key, seat):
    return {"id": key, "type": "function", "function": {"name": "book", "arguments": f'{{"seat":"{seat}","car":2}}'}}


def use(key, seat):
    return {"type": "tool_use", "id": key, "name": "book", "input": {"car": 2, "seat": seat}}


CHAT = [said(None, tool_calls=[call("k1", "4A")]), said("held", "tool", tool_call_id="k1"), said("Booked.")]
TRACES = [
    CHAT,
    [said("", function_call=call("", "4A")["function"]), said("held", "function", name="book"), said("Booked.")],
    [
        {"type": "function_call", "id": "fc", "call_id": "z", "status": "completed"} | call("", "4A")["function"],
        {"type": "function_call_output", "call_id": "z", "output": "held"},
        said([{"type": "output_text", "text": "Booked.", "annotations": []}], type="message"),
    ],
    [
        said([use("u", "4A")]),
        said([{"type": "tool_result", "tool_use_id": "u", "content": [{"type": "text", "text": "held"}]}], "user"),
        said([{"type": "text", "text": "Booked.", "citations": None}]),
    ],
]
SHOWN = 'Tool call: book({"car": 2, "seat": "4A"})\n\nTool result: book -> held\n\nAssistant: Booked.'


@pytest.fixture
def read(tmp_path):
    def one(response=None, suffix=".jsonl", **more):
        row = {"prompt": "Book a seat."} | ({"response": response, "references": "x"} if response else {}) | more
        with (path := tmp_path / f"in{suffix}").open("w", encoding="utf-8", newline="") as file:
            if suffix == ".csv":
                csv.writer(file).writerows([row, [v if isinstance(v, str) else json.dumps(v) for v in row.values()]])
            else:
                json.dump(row, file)
        (record,) = read_items([str(path)], ReadOptions())
        return record

    return one


def seen(item, guidelines=None):
    return case_of(defaultdict(lambda: None, item_row(item)), guidelines)


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
@pytest.mark.parametrize("trace", TRACES)
def test_a_trace_reads_the_same_in_every_format(read, trace, suffix):
    case = seen(read(trace, suffix))
    assert (case.prompt, case.sides[0].text) == ("Book a seat.", SHOWN)


def test_responses_that_differ_only_in_their_arguments_differ(read):
    a, b = ([said("Wait.", tool_calls=[call("k", seat)]), *CHAT[1:]] for seat in ("4A", "9C"))
    case = seen(read(response_a=a, response_b=b))
    assert case.prompt == "Book a seat."
    assert not case.is_identical
    assert all(side.text.startswith("Assistant: Wait.\n\nTool call: book(") for side in case.sides)


def test_results_come_in_the_order_of_their_calls_and_errors_say_so(read):
    results = [
        {"type": "tool_result", "tool_use_id": "2", "content": "taken", "is_error": True},
        {"type": "tool_result", "tool_use_id": "1", "content": "held"},
    ]
    text = seen(read([said([use("1", "4A"), use("2", "4B")]), said(results, "user")])).sides[0].text
    assert text.endswith("Tool result: book -> held\n\nTool error: book -> taken")


@pytest.mark.parametrize(
    ("messages", "text"),
    [
        ([said(None, refusal="I cannot.")], "I cannot."),
        ([said([{"type": "refusal", "refusal": "I cannot."}])], "I cannot."),
        ([said("Done.", name="planner")], "Assistant (planner): Done."),
        (
            [{"type": "file_search_call", "id": "f", "queries": ["fares"], "results": [{"text": "9 euros"}]}],
            'Tool call: file_search({"queries": ["fares"]})\n\nTool result: file_search -> [{"text": "9 euros"}]',
        ),
        (
            [
                said(
                    [
                        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "fares"}},
                        {
                            "type": "web_search_tool_result",
                            "tool_use_id": "s",
                            "content": [{"type": "web_search_result", "title": "Fares", "encrypted_content": "Eq"}],
                        },
                    ]
                )
            ],
            'Tool call: web_search({"query": "fares"})\n\nTool result: web_search -> {"title": "Fares"}',
        ),
    ],
)
def test_no_part_is_dropped(read, messages, text):
    assert seen(read(messages)).sides[0].text == text


def test_tool_definitions_and_anthropics_system_join_the_prompt(read):
    schema = {"type": "object"}
    chat = [{"type": "function", "function": {"name": "book", "description": "Holds a seat", "parameters": schema}}]
    blocks = [{"name": "book", "description": "Holds a seat", "input_schema": schema}]
    first = read(CHAT, tools=chat, system_prompt="You sell train tickets.", model="m")
    second = read(CHAT, tools=blocks, system="You sell train tickets.", model="m")
    assert first == second
    assert "Holds a seat" in seen(first).prompt
    assert not first.extra
    assert read(CHAT, system="agent v2", tools=["hammer"]).responses[0].system == "agent v2"


@pytest.mark.parametrize(
    "message",
    [
        said([{"type": "text", "text": "This?"}, {"type": "image_url", "image_url": {"url": "data:,"}}], "user"),
        said([{"type": "input_audio", "input_audio": {"data": "AA"}}], "user"),
        said([{"type": "document", "source": {"type": "base64", "data": "AA"}}], "user"),
        said([{"type": "tool_result", "content": [{"type": "image", "source": {"data": "AA"}}]}], "user"),
        said("Listen.", audio={"id": "a"}),
    ],
)
def test_images_audio_and_files_are_refused_as_such(read, message):
    assert "images, audio and files are not judged" in read("Yes.", prompt=[message]).problem


@pytest.mark.parametrize(
    "response",
    [
        "<think>\nLyon?\n</think>\n\nParis",
        " <thinking>Lyon?</thinking><answer>Paris</answer>",
        "Lyon?\n</think>\n\nParis",
        "[THINK]Lyon?[/THINK]Paris",
        "<|channel|>analysis<|message|>Lyon?<|end|><|start|>assistant<|channel|>final<|message|>Paris<|return|>",
        [said("Paris", reasoning_content="Lyon?")],
        [said([{"type": "thinking", "thinking": "Lyon?", "signature": "s"}, {"type": "text", "text": "Paris"}])],
        [{"type": "reasoning", "summary": [{"type": "summary_text", "text": "Lyon?"}]}, said("Paris")],
    ],
)
def test_a_thought_is_kept_apart_and_shown_only_on_request(read, response):
    item = read(response)
    assert (item.responses[0].text, item.responses[0].thought) == ("Paris", "Lyon?")
    assert seen(item).sides[0].text == "Paris"
    assert seen(item, with_thoughts("Be brief.")).sides[0].text == "[Thought]\nLyon?\n\n[Answer]\nParis"


def test_a_thought_that_never_ends_leaves_no_answer(read):
    assert read("<think>Lyon, or").responses[0][::3] == ("", "Lyon, or")


@pytest.mark.parametrize(
    "text",
    [
        "Models write <think>this</think> first.",
        "Cut the reply at </think> and keep the rest.",
        "Split on `</think>`.",
        "```\n</think>\n\n```",
        "<think> tags hold a thought, and </think> ends it.",
        "analysis of the data shows little.",
    ],
)
def test_talk_about_tags_is_left_alone(read, text):
    assert read(text).responses[0][::3] == (text, None)


def test_a_model_that_loops_may_write_thousands_of_thoughts():
    assert split_thought("<think>Hm</think>\n" * 3000 + "Yes") == ("Yes", "\n\n".join(["Hm"] * 3000))
