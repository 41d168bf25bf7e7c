"""Sittings: what people are shown, what becomes of their answers, and which of those are a random sample."""

import pytest

import judgehouse as jh
from judgehouse.flows.query.targets import PublishedTarget
from judgehouse.flows.targets import CORRECTNESS
from judgehouse.ingest.kinds import ANSWERS
from judgehouse.ingest.store.writer import hold_store
from tests.projects import pairs, swapped
from tests.unlabelled import derived, forget_labels, labels, sample


def sit(project, name="first", benchmark="b", **options):
    return jh.Project(project.root).label(name, benchmark=benchmark, **options)


def id_of(card):
    return card.texts["prompt"].split()[1]


def prefer_a(sitting, count=1):
    """Answer for each item's own a, on whichever side it is. Return the items' ids."""
    seen = []
    for _ in range(count):
        seen.append(id_of(card := sitting.next()))
        sitting.answer("a" if "two" in card.texts["response_b"] or card.texts["response_b"] == "good" else "b")
    return seen


def test_sides_are_shuffled_and_each_answer_is_for_the_text_that_was_shown(bare):
    sitting, wanted = sit(bare), {}
    for _ in range(20):
        card = sitting.next()
        assert not {"new", "old", id_of(card)} & set(map(str, card.texts.values()))
        (own_a,) = bare.sql("select response_a from items where item_id = ?", id_of(card))[0]
        wanted[id_of(card)] = (1 if card.texts["response_a"] == own_a else -1, ["first"])
        sitting.answer("a")
    assert "new labels from the browser" in bare("sql", "select 1").err
    assert labels(bare) == wanted
    assert 4 < sum(label == 1 for label, _ in wanted.values()) < 16
    assert sample(bare) == set(wanted)


def test_the_sample_ends_at_a_skipped_item_until_anybody_labels_that(bare):
    before = prefer_a(sitting := sit(bare), 3)
    hard = id_of(sitting.next())
    sitting.skip()
    after = prefer_a(sitting, 4)
    assert "sample: 3. Waiting to join it until the items before them have a label: 4." in sitting.progress
    assert (len(labels(bare)), sample(bare)) == (7, set(before))
    assert prefer_a(sit(bare, "second")) == [hard]
    assert sample(bare) == {*before, hard, *after}
    # A hole opens again.
    bare("undo", bare("undo", "--format", "json").rows[-1]["id"])
    assert (len(labels(bare)), sample(bare)) == (7, set(before))


def test_labels_from_elsewhere_join_the_sample_only_where_the_order_reaches_them(project):
    own = {f"p{number}" for number in range(0, 80, 2)}
    given = prefer_a(sit(forget_labels(project, but=own)), 6)
    assert not own & set(given)
    assert set(given) < sample(project) < own | set(given)


def test_a_slip_is_taken_back_before_or_after_the_store_took_it_in_and_after_a_reload(bare):
    first, second, third = prefer_a(sitting := sit(bare), 3)
    sitting.take_back()
    assert id_of(sitting.next()) == third
    assert set(labels(bare)) == {first, second}
    (sitting := sit(bare)).take_back()
    assert id_of(sitting.next()) == second
    assert set(labels(bare)) == sample(bare) == {first}
    sitting.answer("tie")
    assert labels(bare)[second] == (0, ["first"])


def test_two_people_on_one_item_both_vote_and_take_back_only_their_own(bare, monkeypatch):
    # The first person's hold on the item has run out.
    monkeypatch.setattr("judgehouse.flows.label.session.RESERVED_SECONDS", -1)
    one, other = sit(bare), sit(bare, "second")
    (item,) = prefer_a(one)
    assert prefer_a(other) == [item]
    assert labels(bare) == {item: (1, ["first", "second"])}
    one.take_back()
    assert labels(bare) == {item: (1, ["second"])}


def test_a_label_given_while_the_store_is_held_follows_a_swap_but_not_an_edit(bare):
    sitting, rows = sit(bare), {row["id"]: row for row in pairs(80, labelled=False)}
    kept = id_of(sitting.next())
    bare("add", bare.write("swapped.jsonl", [swapped(rows[kept])]), "--benchmark", "b")
    with hold_store(bare.root / "store", "run") as store, store.open():
        prefer_a(sitting)
        store.forget_journal()
    edited = id_of(sitting.next())
    bare("add", bare.write("edited.jsonl", [rows[edited] | {"response_a": "other"}]), "--benchmark", "b")
    prefer_a(sitting)
    assert labels(bare) == {kept: (-1, ["first"])}


def test_an_erased_label_does_not_come_back_from_the_journal(bare):
    gone, kept = prefer_a(sitting := sit(bare), 2)
    late = id_of(sitting.next())
    # Without a warehouse, erasing builds none.
    aside = (warehouse := bare.root / "store" / "warehouse.duckdb").rename(bare.root / "aside")
    bare("erase", "--benchmark", "b", "--item", gone, "--item", late, "--yes")
    sitting.answer("tie")
    aside.rename(warehouse)
    assert set(labels(bare)) == {kept}
    assert bare.raw("select item_id from votes") == [(kept,)]


def test_a_second_look_is_blind_shows_no_test_item_and_changes_no_label(project):
    wrong = project.sql(
        "select item_id, predictions.split from predictions join items using (benchmark, item_id) "
        "where method = 'baer' and label * score < 0"
    )
    before, sitting, seen = labels(project), sit(project, queue="disagreements"), set()
    while card := sitting.next():
        seen.add(id_of(card))
        is_a_good = card.texts["response_a"].count("good") > card.texts["response_b"].count("good")
        said, other = ("A", "B") if is_a_good else ("B", "A")
        assert sitting.answer(said) == f"You said: {said}. The label: {other}. The judge: {said}."
    assert seen == {item_id for item_id, split in wrong if split != "test"} != {item_id for item_id, _ in wrong}
    assert {row["item_id"] for row in sitting.disputed} == seen
    assert (labels(project), project.raw("from draws")) == (before, [])
    with hold_store(project.root / "store", "build") as store:
        with store.open():
            store.forget_journal()
        assert sit(project, "second", queue="disagreements").next()
    assert sit(project, queue="disagreements").next() is None


def test_each_criterion_is_a_sample_as_far_as_it_is_answered(graded, tmp_path):
    project = forget_labels(graded.copy(tmp_path / "copy"))
    sitting = sit(project, benchmark="r", system="weak")
    with pytest.raises(jh.InputError, match="fail"):
        sitting.answer(3)
    for answer in ("pass", 4, "fail", None, "fail", 2, "pass"):
        assert list(sitting.next().choices) in (["pass", "fail"], list("12345"))
        sitting.answer(answer) if answer else sitting.skip()
    query = "select criterion, list(label order by label), count_if(is_random_label) from int_rubric_labels"
    assert derived(project, f"{query} group by all order by 1") == [("clear", [2, 4], 1), ("polite", [0, 0, 1, 1], 4)]
    project.write("judgehouse.toml", project.read("judgehouse.toml").replace("[1, 5]", "[1, 7]"))
    with pytest.raises(jh.InputError, match="have changed since the last build"):
        sit(project, benchmark="r")


def test_an_answer_is_true_or_false():
    assert PublishedTarget.of(CORRECTNESS, "b", ANSWERS).words.choices == {"true": 1, "false": -1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": " "}, "name"),
        ({"benchmark": "c"}, "benchmark"),
        ({"system": "x"}, "system"),
        ({"queue": "x"}, "random"),
    ],
)
def test_bad_arguments(judged, options, message):
    with pytest.raises(jh.InputError, match=message):
        sit(judged, **options)
