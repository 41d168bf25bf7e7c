"""`themes`, on planted kinds of failure."""

from functools import partial

import pytest

import judgehouse as jh
from tests import policy
from tests.traces import traces_in

slow = pytest.mark.slow

PLANTED = {"rudely": 40, "Atlantis": 25, "etc": 10}
COUNTS = {policy.FAULTS[word]: count for word, count in PLANTED.items()}


def test_three_planted_faults_are_three_themes_and_a_column(with_rows):
    project = with_rows(policy.failing(PLANTED))
    project.run()
    themes = (library := jh.Project(project.root)).themes("bot")
    assert themes.counts == COUNTS
    assert all(policy.FAULTS[row.response.split()[1]] == row.theme for row in themes.items.itertuples())
    assert dict(project.sql("select theme, count(*) from item_themes group by 1")) == COUNTS
    assert "model-written" in str(themes)
    assert project.sql("select len(benchmarks), judges from runs where command = 'themes'") == [(1, ["j"])]

    plain, sliced = (library.check("bot", require={"fine": 0.6}, by=by) for by in (None, "theme"))
    assert (plain.passed, sliced.passed) == (True, True)
    assert sliced.verdict == plain.verdict
    assert dict(zip(sliced.slices["slice"], sliced.slices.n, strict=True)).items() >= COUNTS.items()
    project("report", "-o", "report.html")
    assert "invented facts: 25, or 33%" in project.read("report.html")
    assert "Made 0 model calls" in project("themes", "bot").err


@slow
def test_names_last_so_that_a_new_or_growing_theme_stands_out(with_rows, model):
    project = with_rows(policy.failing({"rudely": 10, "Atlantis": 25}))
    project.run()
    project("themes")
    # A writer that is asked again finds other words.
    model.script = lambda body: (
        said.replace("rude tone", "bad manners") if isinstance(said := policy.model(body), str) else said
    )
    with_rows(policy.failing(PLANTED, first=1000)).run()
    slices = jh.Project(project.root).check(by="theme").slices
    assert slices.set_index("slice").n["(no theme yet: run `themes`)"] == 75
    for _ in range(2):
        rows = project("themes", "--format", "json").rows
        assert [(row["theme"], row["failures"], row["earlier_failures"], row["finding"]) for row in rows] == [
            ("rude tone", 40, 10, "growing"),
            ("invented facts", 25, 25, None),
            ("unfinished answer", 10, 0, "new"),
        ]


@slow
@pytest.mark.parametrize("kind", ["pairs", "answers", "responses"])
def test_losses_are_grouped_and_wins_are_not(with_rows, kind):
    ours, theirs = policy.failing({"rudely": 12, "etc": 6}, total=40), policy.failing({}, "old", 40, first=100)
    rows = [row | ({"references": ["x"]} if kind == "answers" else {}) for row in ours + theirs]
    if kind == "pairs":
        sides = [(own, other)[:: 1 if at % 2 else -1] for at, (own, other) in enumerate(zip(ours, theirs, strict=True))]
        rows = [
            {"prompt": a["prompt"], "response_a": a["response"], "response_b": b["response"]}
            | {"system_a": a["system"], "system_b": b["system"]}
            for a, b in sides
        ]
    project = with_rows(rows)
    project.run()
    library = jh.Project(project.root)
    assert library.themes("bot", "old").counts == {"rude tone": 12, "unfinished answer": 6}
    assert "old has no losses to bot" in str(library.themes("old", "bot"))
    slices = library.compare("bot", "old", by="theme").slices
    assert slices.set_index("slice").n["rude tone"] == 12


@slow
def test_failed_calls_and_computed_criteria_need_no_model(with_rows, model):
    rows = policy.failing({"etc": 5}, total=20)
    next(row for row in rows if "etc" not in row["response"])["response"] = "$ERROR$"
    project = with_rows(rows, criteria="short = { max_words = 2 }")
    project.run()
    assert jh.Project(project.root).themes().counts == {"fails short": 5, "the call failed": 1}
    assert not model.requests


@slow
def test_it_keeps_to_a_cap_resumes_and_forgets_what_is_erased(with_rows, model):
    rows = [row | {"id": f"i{at}"} for at, row in enumerate(policy.failing({"rudely": 12}, total=30))]
    (secret := next(row for row in rows if "rudely" in row["response"]))["response"] += " Zqxjkvbw"
    project = with_rows(rows)
    project.run()
    assert "The calls so far are kept" in project("themes", "--max-cost", 0.1, code=1).err
    assert project.value("select sum(cost) from runs where command = 'themes'") <= 0.1
    assert "Zqxjkvbw." in project("themes", "--examples", 12).out
    assert len({str(body) for body in model.requests}) == len(model.requests)
    copy = project.copy(project.root.with_name("copy"))
    project("erase", "--containing", "Zqxjkvbw", "--yes")
    copy("erase", "--item", secret["id"], "--benchmark", "b", "--yes")
    for each in (project, copy):
        assert traces_in(each.root / "store", "Zqxjkvbw") == []
        assert each.value("select count(*) from item_themes") == 11


@slow
def test_a_writer_that_chooses_no_theme_is_named_and_nothing_is_recorded(with_rows, model):
    project = with_rows(policy.failing({"rudely": 12}, total=30))
    project.run()
    model.script = lambda body: "Hard to say." if "Which kind of fault" in str(body) else policy.model(body)
    assert "j named none for 12 of 12 reasons. Name another" in project("themes", code=1).err
    assert project.raw("from item_themes") == []


@slow
def test_an_erased_reason_does_not_come_back_and_its_failure_still_counts(with_rows, model):
    project = with_rows(policy.failing({"rudely": 6, "etc": 4}, total=20))
    model.script = partial(policy.model, reason=lambda said: "It says etc." if "etc" in said else "Zqxjkvbw, rudely.")
    project.run()
    project("themes")
    project("erase", "--containing", "Zqxjkvbw", "--yes")
    assert dict(project.sql("select theme, failures from themes")) == {"rude tone": 6, "unfinished answer": 4}
    project("check", "--reasons", "--worst", 10)
    assert jh.Project(project.root).themes().counts == {"unfinished answer": 4, "no fault found": 6}
    assert traces_in(project.root / "store", "Zqxjkvbw") == []


@slow
def test_one_failure_among_many_makes_no_theme(with_rows):
    (project := with_rows(policy.failing({"rudely": 12, "etc": 1}, total=20))).run()
    assert jh.Project(project.root).themes().counts == {"rude tone": 12, "other": 1}
