"""What is one item and one prompt, and which rows meet, as the store has it."""

import json
import random
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgehouse.ingest.prompts import PromptRow, by_prompt, normalised, opening_id

PAIRS = "select response_a, response_b from items where retired_at is null order by all"
PROMPTS = "select count(*), count(distinct coalesce(question_id, prompt_id)) from items where retired_at is null"
SPLITS = "select item_id, coalesce(split_id, prompt_id) from items where retired_at is null"
GRADED = '[benchmarks.b]\ncriteria = ["relevant"]'


def add(workspace, rows, *flags, name="in.jsonl", code=0):
    return workspace("add", workspace.write(name, rows), "--benchmark", "b", *flags, code=code).err


def both(new, old):
    """Each row is a prompt, or fields. Its response names its system and its place."""
    return [
        {"system": system, "response": f"{system}{n}"} | (row if isinstance(row, dict) else {"prompt": row})
        for system, rows in (("new", new), ("old", old))
        for n, row in enumerate(rows)
    ]


def chat(*said):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]


def doc(n, **more):
    return {"prompt": "Sum up.", "context": f"Document {n}."} | more


def met(workspace):
    return [(int(a.rpartition("new")[2]), int(b.rpartition("old")[2])) for a, b in workspace.raw(PAIRS)]


OTHERS = ["One?", "Two?", "Three?"]
MEETINGS = {
    "spacing": (["a  b ?", "c\u00a0d", " e\n"], ["e", "c d", "a b?"], [(0, 2), (1, 1), (2, 0)]),
    "forms": (
        ["Où?", "\uff21\uff1f", "\ufb01n"],
        [unicodedata.normalize("NFD", "Où?"), "A?", "fin"],
        [(0, 0), (1, 1), (2, 2)],
    ),
    "exact first": (["a b", "a  b"], ["a  b", "a b"], [(0, 1), (1, 0)]),
    "then what is left": (["a b", "a  b"], ["a b ", "a b"], [(0, 1), (1, 0)]),
    "other questions": (["1 2", "x²", "Q", "same"], ["12", "x2", "q", "same"], [(3, 3)]),
    "retrieved": ([doc(1)], [doc(2)], [(0, 0)]),
    "documents": ([doc(1), doc(2), doc(3)], [doc(3), doc(1), doc(4)], [(0, 1), (2, 0)]),
    "documents with ids of rows": (
        [doc(1, id=0), doc(2, id=1), doc(3, id=2)],
        [doc(2, id=0), doc(1, id=1), doc(4, id=2)],
        [(0, 1), (1, 0)],
    ),
    "documents numbered as samples": (
        [*OTHERS, doc(1, sample=0), doc(2, sample=1)],
        [*OTHERS, doc(2, sample=0), doc(1, sample=1)],
        [(0, 0), (1, 1), (2, 2), (3, 4), (4, 3)],
    ),
    "documents under each one's system prompt": (
        [doc(n, system_prompt="Be brief.") for n in (1, 2)],
        [doc(n, system_prompt="Be long.") for n in (2, 1)],
        [(0, 1), (1, 0)],
    ),
    "ids never join other prompts": (
        [{"id": 1, "prompt": "P"}, {"id": 2, "prompt": "Q"}],
        [{"id": 1, "prompt": "Q"}, {"id": 2, "prompt": "R"}],
        [(1, 0)],
    ),
    "ids settle a prompt asked twice": (
        [{"id": n, "prompt": "P"} for n in "xyz"],
        [{"id": n, "prompt": "P"} for n in "yx"],
        [(0, 1), (1, 0)],
    ),
    "ids settle what was retrieved twice": (
        [*OTHERS, doc(1, id="x"), doc(2, id="y")],
        [*OTHERS, doc(3, id="y"), doc(4, id="x")],
        [(0, 0), (1, 1), (2, 2), (3, 4), (4, 3)],
    ),
    "samples": (
        [{"prompt": "P", "sample": n} for n in (2, 10, 1)],
        [{"prompt": "P", "sample": n} for n in (1, 2, 10)],
        [(0, 1), (1, 2), (2, 0)],
    ),
    "samples against one": ([{"prompt": "P", "Epoch": n} for n in (1, 2)], ["P"], [(0, 0), (1, 0)]),
    "samples that each weigh the same": (
        [{"prompt": "P", "sample": n} for n in (1, 2)],
        [{"prompt": "P", "sample": n} for n in (1.0, 2.0, 3.0)],
        [(a, b) for a in range(2) for b in range(3)],
    ),
    "a sample that one lacks": (
        [{"prompt": "P", "sample": n} for n in (1, 2, 4, 5)],
        [{"prompt": "P", "sample": n} for n in (1, 2, 3, 4, 5)],
        [(0, 0), (1, 1), (2, 3), (3, 4)],
    ),
    "rows that left their documents out": (
        [doc(1, id=1), doc(2, id=2, context=None), doc(3, id=3, context=None)],
        [doc(n, id=n) for n in (3, 2, 1)],
        [(0, 2), (1, 1), (2, 0)],
    ),
    "samples that each retrieved anew": (
        ["Q", doc(1, epoch=1), doc(2, epoch=2)],
        ["Q", doc(3, epoch=2), doc(4, epoch=1)],
        [(0, 0), (1, 2), (2, 1)],
    ),
    "own earlier turns": (
        [{"prompt": chat("Hi", "Hello", "Plan A")}, {"prompt": chat("Hi", "Hello", "Plan B")}],
        [{"prompt": chat("Hi", "Yes?", "Plan B")}, {"prompt": chat("Hi", "Hm", "Plan  A")}],
        [(0, 1), (1, 0)],
    ),
}


@pytest.mark.parametrize("case", MEETINGS)
def test_rows_meet_whatever_their_order(workspace, case):
    new, old, expected = MEETINGS[case]
    random.Random(0).shuffle(rows := both(new, old))
    said = add(workspace, rows)
    assert sorted(met(workspace)) == expected
    assert f"{len({a for a, _ in expected})} of new's {len(new)}, {len({b for _, b in expected})} of old's" in said
    assert f"0 new, 0 changed, {len(expected)} unchanged" in add(workspace, rows[::-1])


@pytest.mark.parametrize(
    ("new", "old", "fix"),
    [
        (["P", "P"], ["P", "P"], "--map sample=COLUMN"),
        ([{"id": n, "prompt": "P"} for n in "xy"], [{"id": n, "prompt": "P"} for n in "vw"], "--map id=COLUMN"),
        ([doc(1), doc(2)], [doc(3), doc(4)], "--map id=COLUMN"),
        ([doc(n, id=n) for n in range(5)], [doc(n + 5, id=n) for n in range(5)], "the same ones"),
        (["a b", "a  b"], ["a b "], "--map id=COLUMN"),
        ([{"prompt": chat("Hi", own, "And?")} for own in "xy"], [{"prompt": chat("Hi", "z", "And?")}], "earlier turns"),
    ],
)
def test_rows_that_could_meet_in_two_ways_stop_with_nothing_stored(workspace, new, old, fix):
    said = add(workspace, both(new, old), code=2)
    assert "in.jsonl, row 2" in said
    assert fix in said
    assert workspace.raw("select count(*) from outputs") == [(0,)]


def test_a_few_rows_that_did_not_meet_are_shown(workspace):
    said = add(workspace, both([f"Q{n}" for n in range(9)], ["Q0"]))
    assert "'new' has no other system's output to meet yet: 8." in said
    assert "'Q1' (in.jsonl, row 2)" in said
    assert "'Q5'" not in said


def test_each_keeps_its_own_earlier_turns(workspace):
    add(workspace, both([{"prompt": chat("Plan", "Museum", "Cheaper")}], [{"prompt": chat("Plan", "Zoo", "Cheaper")}]))
    assert workspace.raw("select prompt, response_a, response_b from items") == [
        (
            "Plan",
            "Assistant: Museum\n\nUser: Cheaper\n\nAssistant: new0",
            "Assistant: Zoo\n\nUser: Cheaper\n\nAssistant: old0",
        )
    ]


@pytest.mark.parametrize(
    ("tonight", "stays"),
    [
        ([doc(9)], 0),
        ([{"prompt": "Sum  up. ", "context": "Document 1."}], 0),
        ([doc(1, sample=1), doc(1, sample=2)], 0),
        ([doc(1), doc(2)], 0),
        ([doc(2), doc(3)], 1),
    ],
)
def test_a_systems_new_output_replaces_its_old_one_to_the_same_prompt(workspace, tonight, stays):
    add(workspace, [doc(1, response="last night")], "--system", "new")
    add(workspace, [row | {"response": f"tonight {n}"} for n, row in enumerate(tonight)], "--system", "new")
    query = "select count_if(record like '%last night%'), count(*) from outputs where retired_at is null"
    assert workspace.raw(query) == [(stays, len(tonight) + stays)]


@pytest.mark.parametrize("settings", ["", GRADED])
def test_a_conversation_with_new_earlier_turns_replaces_last_nights(workspace, settings):
    workspace.configure(settings)
    for night in "xy":
        add(workspace, both([{"prompt": chat("Hi", night, "And?")}], [{"prompt": chat("Hi", "z", "And?")}]))
    assert workspace.raw(PROMPTS) == [(2 if settings else 1, 1)]


@pytest.mark.parametrize(
    ("settings", "row"),
    [
        (GRADED, {"response": "x"}),
        ("", {"response": "x", "references": ["x"]}),
        ("", {"response_a": "x", "response_b": "y"}),
    ],
)
@pytest.mark.parametrize(
    ("more", "items"),
    [
        ([{}] * 3, 3),
        ([{"sample": n} for n in range(3)], 3),
        ([{"id": 7, "epoch": n} for n in range(3)], 3),
        ([{"id": 7}] * 3, 1),
        ([{"annotator": name} for name in "xyz"], 1),
    ],
)
def test_repeated_samples_are_items_with_one_text(workspace, settings, row, more, items):
    workspace.configure(settings)
    add(workspace, rows := [{"prompt": "P"} | row | own for own in more])
    assert workspace.raw("select count(*), count(distinct content_id) from items") == [(items, 1)]
    assert f"0 new, 0 changed, {items} unchanged" in add(workspace, rows)


def test_labelled_rows_are_votes_unless_they_are_numbered(workspace):
    rows = [{"prompt": "P", "response": "x", "references": ["x"], "label": own} for own in (True, True, False)]
    add(workspace, rows)
    assert workspace.raw("select len(votes), label from labels") == [(3, 1)]
    add(workspace, [row | {"Try": n} for n, row in enumerate(rows)], "--map", "sample=Try")
    assert workspace.raw("select label from labels where retired_at is null order by 1") == [(-1,), (1,), (1,)]


def test_a_file_of_labelled_rows_beside_the_file_of_all_doubles_nothing(workspace):
    rows = [{"prompt": f"P{n}", "response": "x", "references": ["x"]} for n in range(3)]
    files = [workspace.write("all.jsonl", rows), workspace.write("some.jsonl", [rows[0] | {"label": True}])]
    for order in (files, files[::-1]):
        workspace("add", *order, "--benchmark", "b")
        assert workspace.raw(PROMPTS) == [(3, 3)]


def test_samples_keep_their_ids_when_they_gain_a_system(workspace):
    workspace.configure(GRADED)
    add(workspace, rows := [{"prompt": "P", "response": "x"}] * 3)
    assert "0 new, 3 changed" in add(workspace, rows, "--system", "s")


def test_equal_outputs_make_a_pair_for_each_sample(workspace):
    add(workspace, [row | {"response": row["system"]} for row in both(["P"] * 3, ["P"] * 3)])
    assert workspace.raw("select count(*), count(distinct content_id) from items") == [(3, 1)]


@pytest.mark.parametrize(
    ("rows", "prompts"),
    [
        ([doc(n, response="x") for n in range(5)], 5),
        ([doc(n, response="x", sample=n) for n in range(5)], 5),
        ([doc(n, response="x", system=system) for n in range(5) for system in "st"], 5),
        ([doc(n, response="x", system=f"s{n}") for n in range(5)], 1),
        ([doc(n, response="x", epoch=n) | {"prompt": prompt} for n in range(5) for prompt in "PQ"], 2),
    ],
)
def test_documents_are_prompts_and_retrieved_passages_are_not(workspace, rows, prompts):
    workspace.configure(GRADED)
    add(workspace, rows)
    assert workspace.raw(PROMPTS) == [(len(rows), prompts)]
    assert len({split for _, split in workspace.raw(SPLITS)}) == prompts


def test_no_split_moves_as_rows_come_and_a_prompts_rows_share_one(workspace):
    workspace.configure(GRADED)
    before = {}
    for rows in ([doc(1, system="s")], [doc(1, system="s"), doc(2, system="s")], [doc(n, system="t") for n in (1, 2)]):
        add(workspace, [row | {"response": "x", "prompt": "Sum up." + " " * (row["system"] == "t")} for row in rows])
        now = dict(workspace.raw(SPLITS))
        assert before.items() <= now.items()
        before = now
    assert (workspace.raw(PROMPTS), len(set(before.values()))) == ([(4, 2)], 2)


def test_erasing_a_pair_takes_the_outputs_that_it_was_made_of(workspace):
    new, old = (
        [{"prompt": chat(f"Plan{space}my secret day", own, "Cheaper")}] for space, own in ((" ", "x"), ("  ", "y"))
    )
    add(workspace, both([*new, "Q"], [*old, "Q"]))
    ((item,),) = workspace.raw("select item_id from items where prompt != 'Q'")
    workspace("erase", "--benchmark", "b", "--item", item, "--yes")
    assert "secret" not in json.dumps(workspace.raw("select record from outputs"))
    assert "erased: 2" in add(workspace, both([*new, "Q"], [*old, "Q"]))


@given(st.text("ab é\u0301\n\u00a0?\uff21²", max_size=6), st.text("ab é\u0301\n\u00a0?A2", max_size=6))
def test_prompts_that_read_alike_share_their_opening(one, other):
    for own in (other, unicodedata.normalize("NFD", one), f" {one}\n"):
        assert normalised(one) != normalised(own) or opening_id(one) == opening_id(own)
    assert normalised(one) == normalised(unicodedata.normalize("NFD", f" {one}\n"))


@given(
    st.lists(st.tuples(st.sampled_from("stu"), st.sampled_from(["P", "P ", "Q"]), st.sampled_from([None, "c", "d"]))),
    st.randoms(),
)
def test_the_order_of_rows_decides_nothing_and_other_questions_never_join(rows, draw):
    def prompts(rows):
        return {frozenset(rows[at] for at in places) for places in by_prompt([PromptRow(*row) for row in rows])}

    assert prompts(rows) == prompts(draw.sample(rows, len(rows)))
    assert all(len({prompt.strip() for _, prompt, _ in own}) == 1 for own in prompts(rows))


def test_documents_in_each_ones_system_prompt_are_prompts(workspace):
    new, old = ([{"id": n, "prompt": "Sum up.", "system_prompt": f"{own} {n}"} for n in range(4)] for own in "xy")
    add(workspace, both(new, old))
    assert workspace.raw(PROMPTS) == [(4, 4)]
