"""Other tools' files. Those in written/ are the tools' own; the other rows are made up, in their layouts."""

import json

import pytest

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers import ReadOptions, describe_files, read_items, read_questions, read_verdicts
from judgehouse.ingest.readers.fields import decoded
from judgehouse.ingest.records import BadRow, Output, PassedOver, Turn, transcript
from judgehouse.ingest.settings.criteria import Criterion
from tests.ingest.readers.inputs import ASK, PASS, WRITTEN, parts, written

PASSAGES = 'The ferry leaves at nine.\n\nIt\'s cancelled in storms, and on "red" days.'
STARS = Criterion(question="?", scale=(0, 4))


@pytest.mark.parametrize("criteria", [{}, {"exact_match": PASS}])
@pytest.mark.parametrize(
    "name",
    [
        "ragas.csv",
        "ragas.jsonl",
        "ragas-scores.csv",
        "deepeval.csv",
        "deepeval.json",
        "deepeval.jsonl",
        "deepeval-run.json",
    ],
)
def test_items_as_ragas_and_deepeval_save_them(name, criteria):
    items = written(name, criteria=criteria)
    # These two join the passages with a bar, which a passage may hold too.
    context = PASSAGES.replace("\n\n", "|") if name in ("deepeval.csv", "deepeval.jsonl") else PASSAGES
    assert list(map(parts, items)) == [(ASK, said, ("At nine.",), context) for said in ("At nine.", "At noon.")]
    assert {item.kind.name == "responses" for item in items} == {bool(criteria)}
    assert not any(item.grades or item.label for item in items)


@pytest.mark.parametrize("name", ["ragas-agent.jsonl", "inspect.json", "inspect.eval"])
def test_a_trace_keeps_its_calls(name):
    item = written(name)[0]
    assert transcript(item.prompt).endswith(ASK)
    assert item.responses[0].text[-1] == Turn("assistant", "At nine.")
    assert all(part in transcript(item.responses[0].text) for part in ("timetable(", '"pier": 3', "09:00"))


def test_both_of_inspects_formats_read_alike():
    packed, plain = written("inspect.eval"), written("inspect.json")
    assert list(map(parts, packed)) == list(map(parts, plain))
    assert [(i.id, i.references, i.responses[0].system) for i in packed] == [
        (None, ("nine",), "mockllm/model"),
        (None, ("ten", "10"), "mockllm/model"),
    ]
    assert "Look up a departure." in transcript(packed[0].prompt)


def test_a_log_that_is_cut_short(tmp_path):
    (tmp_path / "cut.eval").write_bytes((WRITTEN / "inspect.eval").read_bytes()[:4000])
    with pytest.raises(InputError, match="not a whole log"):
        list(read_items(["cut.eval"], ReadOptions(), tmp_path))


@pytest.mark.parametrize(
    ("name", "tool", "score"),
    [
        ("ragas-scores.csv", "ragas", "exact_match"),
        ("deepeval-run.json", "deepeval", "exact_match"),
        ("inspect.eval", "inspect", "includes"),
    ],
)
def test_scores_are_verdicts(name, tool, score):
    for options, protocol in (
        ({}, f"{tool}_{score}"),
        ({"criteria": {"right": PASS}, "map": {"right": score}}, f"{tool}:right"),
    ):
        verdicts = written(name, read_verdicts, **options)
        assert [(v.judge, v.protocol, v.probability) for v in verdicts] == [(tool, protocol, 1), (tool, protocol, 0)]
        assert not any(verdict.item.grades for verdict in verdicts)
    with pytest.raises(InputError, match=rf"criteria\] {score} = "):
        written(name, read_verdicts, criteria={"polite": PASS})


def test_scores_that_are_fractions_missing_or_undeclared(read):
    rows = [
        {"user_input": "q", "response": r, "faithfulness": f, "noise": 0.1}
        for r, f in (("x", 0.75), ("y", ""), ("x", 0.5))
    ]
    *verdicts, note = read(*rows, name="rows.csv", reader=read_verdicts, criteria={"faithfulness": PASS})
    assert [(v.status, v.probability, v.item.repeat) for v in verdicts] == [
        ("ok", 0.75, 0),
        ("unparsed", None, 0),
        ("ok", 0.5, 1),
    ]
    assert isinstance(note, PassedOver)
    assert "noise" in note.holds
    with pytest.raises(InputError, match="faithfulness, noise"):
        read(*rows, reader=read_verdicts)


def test_deepevals_own_pass_counts_where_a_low_score_is_good(read):
    case = {
        "input": "q",
        "actualOutput": "r",
        "toolsCalled": [{"name": "find", "inputParameters": {"n": 1}, "output": "7"}],
    }
    run = {
        "testCases": [case | {"metricsData": [{"name": "Bias", "score": 0.1, "success": True, "evaluationModel": "m"}]}]
    }
    verdict, _ = read(run, reader=read_verdicts, criteria={"bias": Criterion(question="Is it free of bias?")})
    assert (verdict.judge, verdict.probability) == ("m", 1)
    assert [turn.content for turn in verdict.item.responses[0].text] == ['find({"n": 1})', "find -> 7", "r"]


@pytest.mark.parametrize("cell", ['["a, b", "c\'s"]', "['a, b', \"c's\"]", "['a, b' \"c's\"]", "['a, b'\n \"c's\"]"])
def test_passages_in_a_cell(read, cell):
    (item,) = read({"question": "q", "answer": "r", "contexts": cell, "ground_truth": "t"}, name="rows.csv")
    assert parts(item) == ("q", "r", ("t",), "a, b\n\nc's")


@pytest.mark.parametrize("text", ["[1] Smith [2]", "{name}", "[open('x')]", "[", "{'a' + 1}"])
def test_other_texts_in_brackets_stay(text):
    assert decoded(text) == text


def test_a_plain_file_is_not_taken_for_a_tools(read):
    (item,) = read({"prompt": "p", "user_input": "u", "response": "r", "reference": "t", "reference_contexts": ["c"]})
    assert parts(item) == ("p", "r", ("t",), None)


def test_promptfoo(read):
    checks = [
        {"pass": passed, "score": int(passed), "reason": "", "assertion": {"type": "llm-rubric", "metric": "Tone"}}
        for passed in (True, False)
    ]
    result = {
        "id": "run-1",
        "prompt": {"raw": '[{"role": "user", "content": "Hi Ada"}]', "label": "Hi {{name}}"},
        "provider": {"id": "echo", "label": ""},
        "vars": {"name": "Ada"},
        "response": {"output": "Hello"},
        "success": False,
        "testCase": {"assert": [{"type": "llm-rubric", "value": "Is kind"}]},
        "gradingResult": {"pass": False, "score": 0.5, "componentResults": checks},
    }
    document = {
        "evalId": "e",
        "results": {"version": 3, "results": [result, result | {"response": None, "error": "429"}]},
    }
    output, failed = read(document, name="results.json")
    assert (type(output), output.prompt, output.response[:2], output.extra) == (
        Output,
        "Hi Ada",
        ("Hello", "echo"),
        {"vars.name": "Ada", "repetition": 1},
    )
    assert failed.response.failure == "429"
    assert read(result, map={"prompt": "vars.name", "system": "prompt.label"})[0].response.system == "Hi {{name}}"
    verdict = read(result, reader=read_verdicts, criteria={"tone": PASS})[0]
    assert (verdict.protocol, verdict.probability) == ("promptfoo:tone", 0)
    assert read(result | {"testCase": {"assert": [{"type": "equals", "value": "Hey"}]}})[0].references == ("Hey",)


INPUTS = {"question": "q", "context": ["c", "d"]}


@pytest.mark.parametrize(
    ("name", "row"),
    [
        (
            "a.csv",
            {
                "inputs.question": "q",
                "inputs.context": ["c", "d"],
                "outputs.reply": "r",
                "reference.answer": "t",
                "feedback.correct": True,
                "id": "1",
            },
        ),
        (
            "a.csv",
            {
                "id": "1",
                "inputs": json.dumps(INPUTS),
                "reference_outputs": '{"answer": "t"}',
                "outputs": '{"output": "r"}',
                "latency": 2,
                "correct": 1.0,
            },
        ),
    ],
)
def test_langsmith_experiments(read, name, row):
    (verdict,) = read(row, name=name, reader=read_verdicts)
    assert (parts(verdict.item), verdict.item.id, verdict.probability) == (("q", "r", ("t",), "c\n\nd"), None, 1)
    assert read(row, name=name)[0].label is None


def test_langsmith_runs_and_data_sets(read):
    asked = {"lc": 1, "type": "constructor", "id": ["langchain", "HumanMessage"], "kwargs": {"content": "q"}}
    run = {"run_type": "chain", "inputs": {"messages": [[asked]]}, "outputs": {"type": "ai", "content": "r"}}
    (verdict,) = read(
        run | {"feedback_stats": {"kind": {"n": 2, "avg": 0.5}}}, reader=read_verdicts, criteria={"kind": PASS}
    )
    assert (parts(verdict.item)[:2], verdict.probability) == (("q", "r"), 0.5)
    for row in ({"input_topic": "q", "output_poem": "t"}, {"inputs": {"topic": "q"}, "outputs": {"poem": "t"}}):
        assert [(q.prompt, q.references) for q in read(row, reader=read_questions)] == [("q", ("t",))]
    with pytest.raises(InputError, match=r"inputs\.a, inputs\.b could be the prompt"):
        read(run | {"inputs": {"a": "1", "b": "2"}})
    assert read(run | {"inputs": {"a": "1", "b": "2"}}, map={"prompt": "inputs.b"}, system="s")[0].prompt == "2"


@pytest.mark.parametrize("name", ["traces.csv", "traces.jsonl"])
def test_langfuse_traces(read, name):
    row = {"id": "t1", "bookmarked": False, "tags": ["prod"], "input": json.dumps(INPUTS), "output": "r", "clear": [3]}
    (verdict,) = read(row, name=name, reader=read_verdicts, criteria={"clear": STARS})
    assert (parts(verdict.item), verdict.item.id, verdict.probability) == (("q", "r", (), "c\n\nd"), "t1", 0.75)


def test_a_batchs_output_finds_its_prompts(read):
    (asked,) = read(
        {"custom_id": "7", "body": {"messages": [{"role": "user", "content": "q"}]}},
        name="in.jsonl",
        reader=read_questions,
    )
    body = {"model": "m", "choices": [{"message": {"role": "assistant", "content": "r", "refusal": None}}]}
    done = {"id": "b", "custom_id": "7", "response": {"status_code": 200, "body": body}, "error": None}
    output, failed = read(
        done, {"custom_id": "7", "response": None, "error": {"message": "expired"}}, beside=["in.jsonl"]
    )
    assert (asked.prompt, output.prompt, output.response[:2]) == ("q", "q", ("r", "m"))
    assert failed.response.failure == "expired"
    with pytest.raises(InputError, match="input file too"):
        read(done)


def test_label_studio(read):
    def said(who, value, name="pick", **more):
        return {"completed_by": who, "result": [{"from_name": name, "value": value}], **more}

    task = {"id": 1, "data": {"prompt": "p", "answer1": "x", "answer2": "y"}}
    task["annotations"] = [
        said(4, {"selected": "left"}),
        said({"email": "b@x"}, {"choices": ["B"]}),
        said(6, {}, was_cancelled=True),
    ]
    assert [(item.annotator, item.label) for item in read(task)] == [("4", 1), ("b@x", -1)]
    (verdict, _) = read(
        task | {"predictions": [said(0, {"selected": "right"}, model_version="v")]}, reader=read_verdicts
    )
    assert (verdict.judge, verdict.score) == ("v", -1)
    texts, criteria = {"prompt": "p", "response": "r"}, {"clear": STARS, "kind": PASS}
    assert read({"data": texts, "annotations": [said(4, {"rating": 3}, "clear")]}, criteria=criteria)[0].grades == {
        "clear": 3
    }
    flat = texts | {"annotation_id": 1, "lead_time": 2, "clear": '[{"rating": 3}]'}
    assert read(flat, name="flat.csv", criteria=criteria)[0].grades == {"clear": 3}


def test_squad(read):
    row = {"id": "1", "question": "q", "context": "c", "prediction": "r"}
    printed = "{'text': array(['x', 'x', 'y z'],\n      dtype=object), 'answer_start': array([1, 1, 5], dtype=int32)}"
    listed = [{"text": text, "answer_start": 1} for text in ("x", "y z")]
    original = {
        "version": "1.1",
        "data": [{"title": "T", "paragraphs": [{"context": "c", "qas": [row | {"answers": listed}]}]}],
    }
    for (item,) in (
        read(row | {"answers": {"text": ["x", "y z"]}}),
        read(row | {"answers": printed}, name="a.csv"),
        read(original),
    ):
        assert parts(item) == ("q", "r", ("x", "y z"), "c")
    assert read(row | {"answers": {"text": []}})[0].references == ()


def test_arena_55k(read):
    def battle(asks, a, b, *winner):
        cells = dict(zip(("prompt", "response_a", "response_b"), map(json.dumps, (asks, a, b)), strict=True))
        return cells | dict(zip(("winner_model_a", "winner_model_b", "winner_tie"), winner, strict=True))

    rows = battle(["p"], ["x"], [None], 1, 0, 0), battle(["p", "q"], ["w", "x"], ["y", "z"], 0, 1, 0)
    one, two, tie, *bad = read(
        *rows,
        battle(["p"], ["x"], ["y"], 0, 0, 1),
        battle(["p"], ["x"], ["y"], 1, 1, 0),
        battle(["p"], [], ["y"], 1, 0, 0),
        name="a.csv",
    )
    assert [item.label for item in (one, two, tie)] == [1, -1, 0]
    assert (one.prompt, one.responses[0].text, one.responses[1].text) == ("p", "x", "")
    assert two.responses[1].text == (Turn("assistant", "y"), Turn("user", "q"), Turn("assistant", "z"))
    assert list(map(type, bad)) == [BadRow, BadRow]
    assert "prompt is empty" in read(rows[0], rows[0] | {"prompt": ""})[1].problem


def test_arena_140k(read):
    def chat(reply):
        turns = (("user", "p"), ("assistant", reply))
        return [
            {"role": r, "content": [{"type": "text", "text": t, "image": None, "mimeType": None}]} for r, t in turns
        ]

    (item,) = read({"id": "1", "winner": "both_bad", "conversation_a": chat("x"), "conversation_b": chat("y")})
    assert (item.prompt, item.responses[1].text, item.label) == ("p", "y", 0)


def test_helpsteer(read):
    row = {"prompt": "p\n<extra_id_1>Assistant\nx\n<extra_id_1>User\nq", "response": "r", "helpfulness": 0}
    row |= dict.fromkeys(("correctness", "coherence", "complexity", "verbosity"), 4)
    (item,) = read(row, criteria={"helpfulness": STARS, "coherence": STARS})
    assert (item.grades, [turn.content for turn in item.prompt]) == (
        {"helpfulness": 0, "coherence": 4},
        ["p", "x", "q"],
    )
    assert [i.grades["helpfulness"] for i in read(row | {"helpfulness": [1, 3]}, criteria={"helpfulness": STARS})] == [
        1,
        3,
    ]
    with pytest.raises(InputError, match=r"row 1.*scale = \[0, 4\]"):
        read(row)
    third = {"domain": "code", "context": [{"role": "user", "content": "p"}], "response1": "x", "response2": "y"}
    items = read(*(third | {"overall_preference": value} for value in (-2, 0, 1)))
    assert [(i.prompt, i.context, i.category, i.label) for i in items] == [
        ("p", None, "code", label) for label in (1, 0, -1)
    ]
    assert (
        read({"prompt": "p", "response_1": "x", "response_2": "y", "preference_strength": -1}, name="a.csv")[0].label
        == 1
    )


def test_several_columns_of_labels_are_annotators(read):
    row = {"prompt": "p", "response_a": "x", "response_b": "y", "Ann": "a", "Bo": "b", "Cy": ""}
    named = {"label": ["ann", "bo", "cy"]}
    items = read(row, row | {"Ann": "", "Bo": ""}, map=named)
    assert [(i.annotator, i.label, i.extra) for i in items] == [("Ann", 1, {}), ("Bo", -1, {}), (None, None, {})]
    labels = read(
        {"id": "1", "Ann": 1, "Bo": 3, "kind": "yes"},
        map={"clear": ["Ann", "Bo"]},
        criteria={"clear": STARS, "kind": PASS},
    )
    assert [(own.annotator, own.grades) for own in labels] == [
        (None, {"kind": 1}),
        ("Ann", {"clear": 1}),
        ("Bo", {"clear": 3}),
    ]
    with pytest.raises(InputError, match="Unknown column 'Di'"):
        read(row, map={"label": ["Di", "Bo"]})


def test_exported_labels_read_back(read):
    def labels(*values, key="item_id", **more):
        return [own.label for own in read(*({key: n, "label": v, **more} for n, v in enumerate(values)), name="a.csv")]

    pair = {"prompt": "p", "response_a": "x", "response_b": "y"}
    assert labels(0, 1, -1) == labels(0, 1, -1, **pair) == [0, 1, -1]
    assert labels(1, -1, prompt="p", response="r") == labels(1, -1, key="id") == [1, -1]
    assert labels(0, 1, is_random_label=True, **pair) == [0, 1]
    table = {
        "kind": "answers",
        "is_random_label": True,
        "prompt": "p",
        "response": "r",
        "response_a": "",
        "response_b": "",
    }
    assert labels(1, -1, **table) == [1, -1]
    assert labels(0, 1) == [-1, 1]
    for values, more in (((0, 1), pair), ((0, 1, -1), {"key": "id"}), ((1, -1), {"key": "id", **pair})):
        with pytest.raises(InputError, match="ambiguous"):
            labels(*values, **more)


def test_what_was_understood(read):
    (own,) = written("ragas-scores.csv", describe_files)
    assert (own.layout, own.fields["context"], own.unused, own.scores) == (
        "answers, from Ragas",
        "retrieved_contexts",
        [],
        ["exact_match"],
    )
    row = {"question": "p", "output_1": "x", "output_2": "y", "Human vote": "a", "passages": "c", "rater_id": 1}
    (own,) = read(row, reader=describe_files)
    assert own.fields == {
        "prompt": "question",
        "response_a": "output_1",
        "response_b": "output_2",
        "context": "passages",
    }
    assert (own.unused, own.like_labels) == (["Human vote", "rater_id"], ["Human vote"])


def test_a_row_of_units_is_no_item(read):
    units = {"user_input": "", "retrieved_contexts": "", "response": "", "reference": "", "faithfulness": "0 to 1"}
    row = units | {"user_input": ASK, "response": "Nine.", "reference": "At nine.", "faithfulness": "1"}
    bad, item = read(units, row, name="rows.csv")
    assert ("row 2: it has no prompt and no response" in str(bad), item.prompt) == (True, ASK)
