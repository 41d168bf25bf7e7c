"""Whether an edit of the guidelines helped."""

import numpy as np
import pytest

import judgehouse as jh
from judgehouse.heads.statistics.means import paired_gain
from judgehouse.ingest.store.writer import hold_store
from tests.fake_server import Fault, knowing


@pytest.fixture
def edit(lasting_server, monkeypatch, no_builds):
    """Guidelines that say "contrary" turn the judge round. Only one protocol is asked anew, to save calls."""
    usual, contrary = knowing(), knowing(lambda text: -text.count("good"))
    monkeypatch.setattr(lasting_server, "script", lambda body: (contrary if "contrary" in str(body) else usual)(body))

    def run(project, guidelines, code=0):
        settings = project.read("judgehouse.toml")
        project.write("judgehouse.toml", settings.replace("\n\nprice", '\nprotocols = ["rules"]\nprice'))
        project.write("guidelines.md", guidelines)
        return project.run(code=code).err

    return run


def accuracy(project, among):
    return project.sql(
        "select count(*), avg(coalesce((1 + sign(round(evidence.probability - 0.5, 9)) * label) / 2, 0)) "
        f"from evidence join items using (benchmark, item_id) where protocol = 'rules' and label != 0 and {among}"
    )[0]


def test_an_edit_is_tested_on_the_items_that_its_author_did_not_read(project, edit):
    assert "No judge has seen" in project("guidelines").err
    sitting = jh.Project(project.root).label("first", benchmark="b", queue="disagreements")
    sitting.answer("a")
    quoted, text = project.sql(
        "select item_id, response_a from items where split = 'test' and label != 0 order by length(response_a) desc"
    )[0]
    assert "j on b: The new guidelines did harm." in edit(project, f"Be contrary, as with: {text}")
    held_out, others = project("guidelines", "--format", "json").rows
    among = f"(split = 'test' and item_id != '{quoted}')"
    assert (held_out["n"], held_out["before"]) == pytest.approx(accuracy(project, among))
    assert (others["n"], others["before"]) == pytest.approx(accuracy(project, f"not {among}"))
    assert (held_out["read"], others["read"]) == (0, 2)
    assert held_out["after"] < 0.5 < held_out["before"]

    assert "helped. Accuracy" in edit(project, "More good is better.")
    assert project("guidelines").out.startswith("j on b: The new guidelines helped.")
    assert "guidelines" not in project.run().err
    with hold_store(project.root / "store", "run"):
        assert "Try again later" in project("guidelines", code=1).err


def test_an_edit_that_was_not_run_and_calls_that_failed_are_named(project, edit, lasting_server):
    held_out = project.sql("select prompt from items where split = 'test' and label != 0 order by position desc")
    failing, usual = [f"{prompt}\n" for (prompt,) in held_out[:4]], lasting_server.script
    lasting_server.script = lambda body: (
        Fault(400) if any(prompt in body["messages"][1]["content"] for prompt in failing) else usual(body)
    )
    edit(project, "Be contrary.", code=1)
    row, _ = project("guidelines", "--format", "json").rows
    assert (row["n"], row["failed"], row["is_current"]) == (len(held_out) - 4, 4, True)
    assert "4 were left out, as their calls failed." in " ".join(project("guidelines").out.split())

    project.write("guidelines.md", "Always pick the ruder answer.")
    said = " ".join(project("guidelines").out.split())
    assert said.startswith("j on b: The guidelines have changed since the last run, and are untested")
    assert ("The edit before that did harm." in said, "new guidelines" in said) == (True, False)


@pytest.mark.parametrize(("prompts", "each", "changing"), [(10, 1, 0.5), (40, 1, 0.1), (200, 1, 0.2), (30, 4, 0.3)])
def test_an_edit_that_changes_verdicts_at_random_seldom_seems_to_help(prompts, each, changing):
    draw, ids = np.random.default_rng(0), np.repeat(np.arange(prompts), each)
    changes = draw.choice([-1, 0, 1], (1000, prompts), p=[changing / 2, 1 - changing, changing / 2])[:, ids]
    assert np.mean([paired_gain(1.0 * (own < 0), 1.0 * (own > 0), ids).ci_low > 0 for own in changes]) < 0.035


def test_the_interval_covers_a_true_gain_and_shows_it():
    changes = np.random.default_rng(0).choice([-1, 0, 1], (1000, 200), p=[0.03, 0.84, 0.13])
    _, low, high = np.array([paired_gain(1.0 * (own < 0), 1.0 * (own > 0), np.arange(200)) for own in changes]).T
    assert np.mean((low < 0.1) & (high > 0.1)) > 0.94
    assert np.mean(low > 0) > 0.9
