"""Texts stay as they were written, and a number means what its file means by it."""

import json

import pytest

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers import read_questions
from judgehouse.ingest.settings.criteria import Criterion
from tests.ingest.readers.inputs import GRADED, case, parts

TABLE = "| Question | Answer | Score | Model |\n|---|---|---|---|\n| 2+2 | 4 | 1 | m |"


def test_the_cases():
    assert [item.responses[0].text for item in case("bars-in-cells.csv", **GRADED)] == [f"Here:\n{TABLE}", "One."]
    assert case("quoted-space.csv")[0].references == ("text.split(' ')",)
    table = "| Plan | Seats | Euros |\n|---|---|---|\n| Basic | | 5 |\n| Plus | 3 | 12 |"
    assert case("deepeval-table.csv", **GRADED)[0].context == table
    texts = [item.responses[0].text for item in case("deepeval-empty.json", **GRADED)]
    assert (len(texts), texts[1::2]) == (10, [""] * 5)


@pytest.mark.parametrize(
    ("separator", "cell"),
    [
        (",", "id|question|answer|model|score"),
        (",", "a;question;answer;model;score"),
        (";", "id,question,answer,model"),
        ("\t", '"See:\nid,question,answer,model\n1,2,3,4"'),
        ("|", '"See:\nid\tquestion\tanswer\tmodel"'),
    ],
)
@pytest.mark.parametrize(
    ("header", "names"), [("prompt response", {}), ("In Out", {"prompt": "In", "response": "Out"})]
)
def test_only_the_header_decides_the_separator(read, separator, cell, header, names):
    content = f"Our results\n{header.replace(' ', separator)}\np{separator}{cell}\n"
    (item,) = read(content, name="a.csv", map=names, **GRADED)
    assert parts(item)[:2] == ("p", cell.strip('"'))


def test_a_table_in_a_cell_is_never_the_header(read):
    line = "Fill in | question | answer | model"
    assert [own.prompt for own in read(f"prompt\n{line}\n", name="a.csv", reader=read_questions)] == [line]
    with pytest.raises(InputError, match="has the columns 'Ticket', 'Reply'"):
        read({"Ticket": "p", "Reply": f"Here:\n{TABLE}"}, name="a.csv")


@pytest.mark.parametrize(
    ("cell", "references"),
    [
        ("""["' '.join(words)", "b"]""", ("' '.join(words)", "b")),
        ("""['a', "s.strip(' ')"]""", ("a", "s.strip(' ')")),
        ("""['a' "s.strip(' ')"\n 'c']""", ("a", "s.strip(' ')", "c")),
        ("['a', ' b']", ("a", " b")),
        ('["a", 1.10]', ("a", "1.10")),
        ("['a' or 'b']", ("['a' or 'b']",)),
    ],
)
def test_references_in_a_cell(read, cell, references):
    assert read({"prompt": "p", "response": "r", "references": cell}, name="a.csv")[0].references == references


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize(
    ("context", "expected"),
    [
        ("ls | wc -l || true", "ls | wc -l || true"),
        ('{"text": "Plus", "euros": 12}', '{"text": "Plus", "euros": 12}'),
        (
            "deepeval_source=a.md,deepeval_context=x | y|deepeval_source=b.md,deepeval_context=z",
            "a.md: x | y\n\nb.md: z",
        ),
        (["deepeval_source=a.md,deepeval_context=x\ny", "z"], "a.md: x\ny\n\nz"),
    ],
)
def test_deepevals_contexts(read, name, context, expected):
    assert read({"input": "q", "actual_output": "r", "context": context}, name=name, **GRADED)[0].context == expected


def test_deepevals_empty_outputs_are_answers_and_goldens_have_none(read):
    empty = {"input": "q", "actual_output": "", "expected_output": "t"}
    assert [parts(item)[1] for item in read(empty, empty | {"actual_output": "r"}, name="a.csv")] == ["", "r"]
    assert parts(read(empty)[0])[1] == ""
    for name, golden in (("a.csv", empty), ("a.jsonl", empty | {"actual_output": None})):
        with pytest.raises(InputError, match="use `generate`"):
            read(golden, name=name)
        assert read(golden, name=name, reader=read_questions)[0].references == ("t",)


@pytest.mark.parametrize(
    "answer",
    [
        [{"type": "phone_call", "minutes": 3}],
        [{"from": "EUR", "value": 5}],
        {"role": "engineer", "content": "Builds bridges"},
        {"role": "frame", "parts": ["bolt"]},
        {"parts": [{"name": "bolt"}]},
    ],
)
@pytest.mark.parametrize("columns", [("prompt", "response"), ("input", "actual_output")])
def test_an_answer_in_json_is_no_conversation(read, answer, columns):
    (item,) = read(dict(zip(columns, ("q", json.dumps(answer)), strict=True)), name="a.csv", **GRADED)
    assert item.responses[0].text == json.dumps(answer)


def test_ties_that_are_written_2():
    with pytest.raises(InputError, match=r"votes-012\.csv, row 4: .*--label 2=MEANING"):
        case("votes-012.csv", labels={"0": "a", "1": "b"})
    with pytest.raises(InputError, match="--label 0=a --label 1=b --label 2=tie"):
        case("votes-012.csv")
    assert [item.label for item in case("votes-012.csv", labels={"0": "a", "1": "b", "2": "tie"})] == [1, -1, 0] * 3


PAIR, ANSWER = {"prompt": "p", "response_a": "x", "response_b": "y"}, {"prompt": "p", "response": "r"}


@pytest.mark.parametrize(
    ("texts", "meanings", "expected"),
    [
        (PAIR, {"1": "a", "2": "tie", "3": "b"}, [1, 0, -1]),
        (PAIR, {"0": "tie", "1": "a", "2": "b"}, [0, 1, -1]),
        (PAIR, {"-1": "a", "0": "tie", "1": "b"}, [1, 0, -1]),
        (ANSWER, {"0": "false", "1": "false", "2": "true"}, [-1, -1, 1]),
        (ANSWER, {"-1": "blank", "0": "true", "1": "false"}, [None, 1, -1]),
    ],
)
def test_once_a_number_has_a_meaning_all_need_one(read, texts, meanings, expected):
    rows = [texts | {"label": float(number)} for number in meanings]
    assert [item.label for item in read(*rows, labels=meanings)] == expected
    with pytest.raises(InputError, match="every number in the file"):
        read(*rows)
    for row, number in enumerate(meanings, start=1):
        with pytest.raises(InputError, match=f"row {row}: .*--label.{number}=MEANING"):
            read(*rows, labels={key: meaning for key, meaning in meanings.items() if key != number})


def test_numbers_on_a_scale_and_words_beside_numbers(read):
    rows, criteria = [ANSWER | {"clear": n} for n in (0, 1)], {"clear": Criterion(question="?", scale=(1, 3))}
    with pytest.raises(InputError, match=r"row 2: .*--label 1=MEANING"):
        read(*rows, labels={"0": "1"}, criteria=criteria)
    assert [item.grades["clear"] for item in read(*rows, labels={"0": "1", "1": "2"}, criteria=criteria)] == [1, 2]
    assert [i.label for i in read(PAIR | {"label": 2}, PAIR | {"label": "meh"}, labels={"meh": "tie"})] == [-1, 0]
    assert [i.label for i in read(PAIR | {"label": 0}, PAIR | {"label": "b"}, labels={"0": "tie"})] == [0, -1]
