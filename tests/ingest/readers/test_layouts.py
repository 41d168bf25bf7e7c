"""Each layout is told by its content. These rows are made up, in the layouts of their data sets."""

import json

import pytest

from judgehouse.ingest.readers import ReadOptions, read_items, read_verdicts
from judgehouse.ingest.records import BadRow, Label, Output, Response, Turn


@pytest.fixture
def read(tmp_path):
    def read(*rows, reader=read_items, **options):
        (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return list(reader(["rows.jsonl"], ReadOptions(**options), tmp_path))

    return read


def chat(*texts, system=None):
    turns = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    return [{"role": "system", "content": system}, *turns] if system else turns


def texts(item):
    return item.prompt, *(response.text for response in item.responses)


@pytest.mark.parametrize(
    ("written", "label"),
    [
        ("A", 1),
        ("A>B", 1),
        (" b > a ", -1),
        (1, 1),
        (2.0, -1),
        ("model_b", -1),
        ("Tie", 0),
        ("tie (bothbad)", 0),
        ("new", -1),
        ("", None),
        (None, None),
    ],
)
def test_labels_on_pairs(read, written, label):
    (item,) = read({"prompt": "p", "response_a": "x", "response_b": "y", "system_b": "new", "label": written})
    assert item.label == label


@pytest.mark.parametrize(("written", "label"), [(True, 1), ("YES", 1), ("no", -1), (0, -1), (1, 1), ("False", -1)])
def test_labels_on_answers(read, written, label):
    (item,) = read({"question": "p", "prediction": "x", "answer": "y", "correct": written})
    assert (item.kind.name, item.references, item.label) == ("answers", ("y",), label)


@pytest.mark.parametrize("cell", [["x, y", "z"], '["x, y", "z"]', "['x, y', 'z']", "['x, y' 'z']"])
def test_references_in_a_cell(read, cell):
    assert read({"prompt": "p", "response": "r", "references": cell})[0].references == ("x, y", "z")


def test_an_input_beside_an_instruction_is_context(read):
    (item,) = read({"instruction": "Sum up", "input": "A text", "output_a": "x", "output_b": "y"})
    assert (item.prompt, item.context) == ("Sum up", "A text")


def test_outputs_need_a_system_and_labels_only_an_id(read):
    assert isinstance(read({"prompt": "p", "response": "r"}, system="new")[0], Output)
    assert "--system" in read({"prompt": "p", "response": "r"})[0].problem
    assert isinstance(read({"id": 7, "label": "b"})[0], Label)


def test_ultrafeedback_ties_on_equal_scores(read):
    row = {
        "prompt": "p",
        "chosen": chat("p", "x"),
        "rejected": chat("p", "y"),
        "messages": chat("p", "x"),
        "score_chosen": 8.0,
    }
    won, tied = read(row | {"score_rejected": 3.0}, row | {"score_rejected": 8.0})
    assert (texts(won), won.label, tied.label) == (("p", "x", "y"), 1, 0)


def test_reward_bench_keeps_its_subset_from_the_heads_and_its_repeating_ids_from_ours(read):
    row = {
        "id": 1,
        "prompt": "p",
        "chosen": "x",
        "rejected": "y",
        "chosen_model": "m",
        "rejected_model": "n",
        "subset": "s",
    }
    (item,) = read(row)
    assert (item.id, item.category, item.extra) == (None, None, {"subset": "s", "source_id": "1"})
    assert item.responses == (Response("x", "m"), Response("y", "n"))


def test_reward_bench_2_pairs_every_chosen_with_every_rejected(read):
    items = read(
        {"id": "1", "prompt": "p", "chosen": ["x"], "rejected": ["y", "z"], "models": ["m", "n", "o"], "subset": "s"}
    )
    assert [item.responses for item in items] == [(Response("x", "m"), Response(t, m)) for t, m in ("yn", "zo")]


def test_hh_rlhf_keeps_one_history_for_each_response_where_they_differ(read):
    start = "\n\nHuman: hi\n\nAssistant: yes?\n\nHuman: help\n\nAssistant: "
    last, earlier = read(
        {"chosen": start + "x", "rejected": start},
        {"chosen": start + "x", "rejected": start + "y\n\nHuman: no\n\nAssistant: z"},
    )
    assert texts(last) == ((Turn("user", "hi"), Turn("assistant", "yes?"), Turn("user", "help")), "x", "")
    assert earlier.responses[1].text == (Turn("assistant", "y"), Turn("user", "no"), Turn("assistant", "z"))


def test_a_battle_is_cut_to_the_turn_that_was_voted_on_and_keeps_its_system_message(read):
    row = {"model_a": "m", "model_b": "n", "winner": "model_b", "judge": "author_1", "question_id": 81}
    row |= {
        "conversation_a": chat("p", "x", "more", "xx", system="s"),
        "conversation_b": chat("p", "y", "more", "yy", system="s"),
    }
    first, second = read(row | {"turn": 1}, row | {"turn": 2})
    assert texts(first) == ((Turn("system", "s"), Turn("user", "p")), "x", "y")
    assert second.responses[0].text == (Turn("assistant", "x"), Turn("user", "more"), Turn("assistant", "xx"))
    assert (second.label, second.annotator, second.responses[1].system) == (-1, "author_1", "n")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"verdict": "b"}, ("ok", -1, 0)),
        ({"verdict": "tie"}, ("ok", 0, 0.5)),
        ({"verdict": ""}, ("unparsed", None, None)),
        ({"verdict": "a", "status": "cut_off"}, ("cut_off", None, None)),
        ({"verdict": "a", "probability": 0.75}, ("ok", 1.0986123, 0.75)),
        ({"verdict": "b", "score": -2.5}, ("ok", -2.5, 0.0758582)),
    ],
)
def test_plain_verdicts(read, given, expected):
    (verdict,) = read({"id": "007", "judge": "j", "protocol": "p", "shown": "BA"} | given, reader=read_verdicts)
    assert (verdict.status, verdict.score, verdict.probability) == pytest.approx(expected)
    assert (verdict.item, verdict.shown) == ("007", "ba")


@pytest.mark.parametrize(
    ("field", "written", "expected"),
    [("score", "0,75", 0.75), ("score", "0,125", 0.125), ("score", "1200,5", 1200.5), ("score", "1.200", 1.2)]
    + [("prompt_tokens", written, 15000) for written in ("15,000", "15.000", "15\u202f000", "15000,00", 15000.0)],
)
def test_numbers_are_read_as_each_country_writes_them(read, field, written, expected):
    (verdict,) = read({"id": "1", "judge": "j", "protocol": "p", "verdict": "a", field: written}, reader=read_verdicts)
    assert getattr(verdict, field) == expected


@pytest.mark.parametrize(
    ("field", "written", "cause"),
    [("score", "1,200", "thousands or decimals"), ("prompt_tokens", "1.5", "whole"), ("prompt_tokens", -1, "whole")],
)
def test_a_number_in_doubt_is_a_bad_row(read, field, written, cause):
    (bad,) = read({"id": "1", "judge": "j", "protocol": "p", "verdict": "a", field: written}, reader=read_verdicts)
    assert cause in str(bad)


def test_a_verdict_against_its_own_score_is_a_bad_row(read):
    (bad,) = read({"id": "1", "judge": "j", "protocol": "p", "verdict": "a", "probability": 0}, reader=read_verdicts)
    assert isinstance(bad, BadRow)


def test_arena_hard_shows_the_baseline_first_in_game_0(read):
    def game(first, second, score):
        answers = "".join(
            f"\n\n<|The Start of Assistant {x}'s Answer|>\n{text}\n<|The End of Assistant {x}'s Answer|>"
            for x, text in (("A", first), ("B", second))
        )
        return {"prompt": chat(f"<|User Prompt|>\np{answers}"), "judgment": {"answer": "why"}, "score": score}

    row = {
        "uid": "q",
        "model": "new",
        "baseline": "old",
        "judge": "j",
        "games": [game("y", "x", "B>>A"), game("x", "y", "B>A")],
    }
    one, other = read(row, reader=read_verdicts)
    assert one.item.responses == (Response("x", "new"), Response("y", "old"))
    assert [(v.shown, v.probability, v.steps.index(1), v.reply) for v in (one, other)] == [
        ("ba", 1, 0, "why"),
        ("ab", 0.25, 3, "why"),
    ]
