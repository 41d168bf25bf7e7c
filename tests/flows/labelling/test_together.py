"""Several people label one benchmark. Each one's work is their own, and what is left is said."""

import pytest

import judgehouse as jh
from tests.projects import pairs
from tests.unlabelled import forget_labels, labels


def start(project, name, **options):
    return jh.Project(project.root).label(name, benchmark="b", **options)


def only_unlabelled(project, *item_ids):
    return forget_labels(project, but=[f"p{number}" for number in range(80) if f"p{number}" not in item_ids])


def test_two_people_get_different_items(bare):
    ann, bob = start(bare, "ann"), start(bare, "bob")
    for _ in range(3):
        for session in (ann, bob):
            session.next()
        for session in (ann, bob):
            session.answer("tie")
    assert sorted(voters for _, voters in labels(bare).values()) == [["ann"]] * 3 + [["bob"]] * 3


def test_an_item_that_is_left_or_forgotten_goes_to_the_next_person(bare, monkeypatch):
    first = (ann := start(bare, "ann")).next().texts["prompt"]
    ann.leave()
    monkeypatch.setattr("judgehouse.flows.label.session.RESERVED_SECONDS", -1)
    assert [start(bare, name).next().texts["prompt"] for name in ("bob", "cy")] == [first, first]


@pytest.mark.parametrize("in_browser", [True, False])
def test_undo_takes_out_one_persons_vote_wherever_it_was_carried(project, in_browser):
    only_unlabelled(project, "p7")
    sessions = {name: start(project, name) for name in ("ann", "bob", "cy")}
    for name, session in sessions.items():
        if in_browser:
            session.answer("tie")
        else:
            vote = project.write(f"{name}.jsonl", [{"id": "p7", "label": "tie", "annotator": name}])
            project("add", vote, "--benchmark", "b", "--add-votes")
    ann, _, cy = (row["id"] for row in project("undo", "--format", "json").rows[-3:])
    assert "Later changes" not in project("undo", ann).err
    assert labels(project)["p7"] == (0, ["bob", "cy"])
    project("undo", cy)
    assert labels(project)["p7"] == (0, ["bob"])
    project("undo", cy + 1)
    assert labels(project)["p7"] == (0, ["ann", "bob"])


def test_the_end_of_a_queue_says_what_is_left(project):
    ann, bob = start(only_unlabelled(project, "p7"), "ann"), start(project, "bob", system=["new", "old"])
    ann.skip()
    assert (ann.next(), ann.ending) == (None, "Only skipped items are left.")
    bob.answer("a")
    assert (ann.next(), ann.progress, ann.ending) == (None, "All 80 items have a label.", "This queue is done.")
    assert (bob.progress, "for these systems" in bob.ending) == ("All 80 items of new and old have a label.", True)
    project("add", project.write("more.jsonl", pairs(5, labelled=False, name="more")), "--benchmark", "b")
    assert "Items may have been added since: run `judgehouse run`" in ann.ending


def test_labels_that_wait_for_a_skipped_item_say_so(bare):
    (ann := start(bare, "ann")).skip()
    for _ in range(12):
        ann.next()
        ann.answer("a")
    said = bare("compare", "new", "old").err
    assert ("12 labels cannot count as a random sample yet, as 1 item" in said, "random_labels" in said) == (
        True,
        False,
    )
    ann.return_to_skipped()
    ann.next()
    ann.answer("a")
    assert "Corrected by labels on 13 random prompts" in bare("compare", "new", "old").out
