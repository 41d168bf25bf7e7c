"""Gates, rankings and heads after tonight's files have replaced last night's. Two runs serve all of it."""

import csv
import io
import os
import time
from types import SimpleNamespace

import duckdb
import pytest

import judgehouse as jh
from judgehouse.flows.decide.provenance import Provenance
from judgehouse.flows.query.results import trend
from judgehouse.flows.question import EvalQuestion
from judgehouse.flows.targets import PREFERENCE
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.warehouse import open_warehouse
from tests.fake_server import FakeServer, knowing
from tests.projects import Workspace, judge, pairs

pytestmark = pytest.mark.slow

POLITE = 'criteria = { polite = { question = "Is it polite?" } }'
KINDS = {"outputs": {}, "answers": {"references": ["r"]}, "criteria": {}}
GATE = ("--require", "polite=0.75")
HEADS = "select benchmark, head_id from conditions where benchmark like 'labelled%' order by all"
SCORES = "select benchmark, method, split, n, accuracy from leaderboard where benchmark like 'labelled%' order by all"


def said(system, text, prompts, **fields):
    return [{"prompt": f"Q{n}", "system": system, "response": f"{text} {system} {n}"} | fields for n in prompts]


def read_pairs(text, prompts):
    sides = {"system_a": "new", "system_b": "old", "response_a": text, "response_b": "plain"}
    return [sides | {"prompt": f"Q{n}"} for n in prompts]


def graded(night, labels):
    """The judge passes 90 of 100, and the labels fail a third of those."""
    rows = [
        {"id": f"g{n}", "prompt": f"G{n}", "system": "bot", "response": f"{'good' if n % 10 else 'bad'} {night} {n}"}
        for n in range(100)
    ]
    return [
        row | ({"polite": "pass" if n % 10 and n % 3 else "fail"} if labels(n) else {}) for n, row in enumerate(rows)
    ]


def first_night():
    files = {}
    for kind, fields in KINDS.items():
        files[kind] = said("new", "good good", range(100), **fields) + said("old", "bad", range(100), **fields)
    named = {"system_a": "new", "system_b": "old"}
    return files | {
        "gone": said("new", "good good", range(12)) + said("old", "bad", range(12)),
        "gone_criteria": said("new", "good good", range(12)) + said("old", "bad", range(12)),
        "growing": said("new", "good good", range(100)) + said("old", "bad", range(100)),
        "pairs": read_pairs("good good", range(100)),
        "labelled_pairs": [row | named for row in pairs(60)],
        "labelled_criteria": graded("last", lambda n: n < 60),
        "lowest_criteria": graded("early", lambda n: n % 10 < 2),
    }


def second_night():
    files = {}
    for kind, fields in KINDS.items():
        files[kind] = said("new", "bad bad bad", range(10), **fields) + said("old", "bad", range(100), **fields)
    tonight = {"system_a": "new", "system_b": "old", "response_a": "bad bad bad"}
    return files | {
        "gone": said("old", "bad", range(12)),
        "gone_criteria": said("old", "bad", range(12)),
        "growing": said("new", "bad bad bad", range(100, 120)) + said("old", "bad", range(100, 120)),
        "pairs": read_pairs("bad bad", range(10)) + [row | {"system_a": "third"} for row in read_pairs("x", range(15))],
        "labelled_pairs": [row | tonight for row in pairs(20, labelled=False)],
        "labelled_criteria": graded("this", lambda n: False),
        "lowest_criteria": graded("late", lambda n: False),
    }


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    project = Workspace(tmp_path_factory.mktemp("two_nights"))
    with FakeServer(knowing()) as server:
        project.configure(judge("j", server, ["direct", "grade", "rate"]))
        for name, rows in first_night().items():
            more = POLITE if "criteria" in name else "replace = true" if name == "labelled_pairs" else ""
            project.extend(f'[benchmarks.{name}]\nfiles = ["{project.write(f"{name}.jsonl", rows)}"]\n{more}')
        project.run()
        before = SimpleNamespace(heads=project.sql(HEADS), scores=project.sql(SCORES))
        before.pairs, before.check = compared(project, "labelled_pairs"), checked(project, "labelled_criteria", "bot")
        before.lowest = checked(project, "lowest_criteria", "bot")
        compared(project, "growing")
        for name, rows in second_night().items():
            project.write(f"{name}.jsonl", rows)
        server.requests.clear()
        project.run()
        return SimpleNamespace(project=project, before=before, asked=str(server.requests))


def compared(project, benchmark, *flags, code=0):
    return project("compare", "new", "old", "--benchmark", benchmark, *flags, "--format", "json", code=code).rows[0]


def checked(project, benchmark, system="new"):
    return project("check", system, "--benchmark", benchmark, *GATE, "--format", "json", code=3).rows[0]


@pytest.mark.parametrize("kind", KINDS)
def test_ten_bad_responses_do_not_pass_on_ninety_old_ones(nights, kind):
    # With --min-coverage, only what the candidate caused is its loss.
    row = compared(nights.project, kind, "--require-better", "--min-coverage", 0.05, code=3)
    # An answer without an id is not replaced by the next, so last night's ten are old as well.
    expected = [100, 0, 90, 100 if kind == "answers" else 90]
    assert [row[name] for name in ("n", "wins", "missing", "old_responses")] == expected
    shown = jh.Project(nights.project.root).preview("new", "old", benchmark=kind)
    assert [shown.row[name] for name in ("n", "wins", "missing", "old_responses")] == expected


def test_check_takes_an_old_responses_prompt_as_unanswered(nights):
    row = checked(nights.project, "criteria")
    assert [row[name] for name in ("n", "missing", "judge_mean", "old_responses")] == [100, 90, 0, 90]


def test_a_pair_that_has_left_its_file_stops_counting_unless_the_other_system_still_has_its_prompt(nights):
    row = compared(nights.project, "pairs", "--require-better", code=3)
    assert [row[name] for name in ("n", "losses", "missing")] == [15, 10, 5]


def test_a_system_with_no_response_left_is_stale(nights):
    for row in (
        compared(nights.project, "gone", "--fail-if-worse", code=3),
        compared(nights.project, "gone_criteria", "--require-better", code=3),
        checked(nights.project, "gone_criteria"),
    ):
        assert (row["missing"], "no longer hold any response by new" in row["reason"]) == (12, True)


def test_the_trend_of_a_growing_benchmark_shows_each_nights_own_responses(nights):
    compared(nights.project, "growing")
    with open_warehouse(ProjectDir(nights.project.root)) as db:
        history = trend(db, EvalQuestion("new", "old", "growing", "j"), PREFERENCE)
    points = [(point["n"], point["value"]) for point in history]
    assert (points[0], points[-1]) == ((100, 1), (20, 0))


def test_an_answer_gives_the_age_of_its_files_and_says_that_it_has_far_fewer_items(nights, tmp_path):
    project = nights.project.copy(tmp_path / "later")
    os.utime(project.root / "labelled_pairs.jsonl", (0, time.time() - 3.5 * 86_400))
    result = jh.Project(project.root).compare("new", "old", benchmark="labelled_pairs")
    assert "The responses were written 3 days ago." in str(result)
    assert (result.row["compared_at"] - result.row["files_written_at"]).days == 3
    assert "This answer is on 20 items, where the last was on 60." in str(result)


def test_the_state_of_the_files_names_what_is_old_and_how_long_ago_each_was_written(nights, tmp_path):
    project = nights.project.copy(tmp_path / "state")
    os.utime(project.root / "growing.jsonl", (0, time.time() - 5.5 * 3600))
    raw, db = (duckdb.connect(project.root / "store" / f"{name}.duckdb") for name in ("raw", "warehouse"))
    db.execute("delete from comparisons where benchmark = 'growing' and n < 100")
    state = Provenance(ProjectDir(project.root), db, EvalQuestion("old", "new", "growing"), raw)
    assert state.sentences(20) == [
        "The responses were written 5 hours ago.",
        "Responses that are no longer in their files, and were not counted: 100 by old and 100 by new.",
        "This answer is on 20 items, where the last was on 100. See that the files are whole.",
    ]
    assert (len(state.sentences(80)), state.columns["old_responses"], state.stale) == (2, 100, None)


def test_rankings_and_sheets_leave_out_old_and_replaced_responses(nights, tmp_path):
    ranked = "select benchmark, max(n) from system_ranking where system = 'new' group by all"
    expected = {"outputs": 10, "answers": 10, "pairs": 10, "growing": 20, "labelled_pairs": 20}
    assert dict(nights.project.sql(ranked)) == expected
    assert dict(nights.project.sql(ranked.replace("system_ranking", "head_to_head")))["growing"] == 20
    rated = "select benchmark, judge, max(n) from rubric_systems where system != 'old' group by all order by all"
    assert nights.project.sql(rated) == [
        ("criteria", "j", 10),
        ("labelled_criteria", "j", 100),
        ("lowest_criteria", "j", 100),
    ]
    project = nights.project.copy(tmp_path / "sheet")
    project("sheet", "--benchmark", "growing", "--size", 50, "-o", "sheet.csv")
    prompts = {row["prompt"] for row in csv.DictReader(io.StringIO(project.read("sheet.csv")))}
    assert prompts == {f"Q{n}" for n in range(100, 120)}


def test_labels_on_replaced_responses_keep_the_head_at_no_new_call(nights):
    project, before = nights.project, nights.before
    assert (project.sql(HEADS), project.sql(SCORES)) == (before.heads, before.scores)
    assert ("good this 1" in nights.asked, "good last" in nights.asked, "Question p30" in nights.asked) == (
        True,
        False,
        False,
    )
    own = "select benchmark, count(*), count(label) from items where benchmark like 'labelled%' group by all"
    assert sorted(project.sql(own)) == [("labelled_criteria", 100, 0), ("labelled_pairs", 20, 0)]
    assert project.value("select count(*) from rubric_labels") == 0


def test_a_gate_that_was_not_met_is_not_met_once_its_labelled_responses_are_replaced(nights):
    row, before = checked(nights.project, "labelled_criteria", "bot"), nights.before.check
    assert (row["adjustment"], row["labelled_prompts"], row["slope"]) == ("errors", 0, before["slope"])


def test_labels_that_were_only_on_the_lowest_grades_are_still_seen_to_be(nights):
    reason = checked(nights.project, "lowest_criteria", "bot")["reason"]
    assert (reason, "not a fair sample" in reason) == (nights.before.lowest["reason"], True)


def test_an_erased_item_measures_nothing(nights, tmp_path):
    project = nights.project.copy(tmp_path / "erased")
    project("erase", "--containing", "good last 11", "--yes")
    labelled = "select count(label) from replaced_predictions where benchmark = 'labelled_criteria' and method = 'baer'"
    assert (nights.project.value(labelled), project.value(labelled)) == (60, 59)


def test_replaced_labels_measure_a_method_that_has_no_head(nights, tmp_path):
    project = nights.project.copy(tmp_path / "methods")
    row = compared(project, "labelled_pairs", "--method", "direct")
    assert (row["labelled_prompts"], row["slope"]) == (0, pytest.approx(0.76, abs=0.2))
    flags = "--method", "rate", "--format", "json"
    (row,) = project("check", "bot", "--benchmark", "labelled_criteria", *GATE, *flags, code=3).rows
    assert row["slope"] > 0


def test_an_answer_says_when_several_files_count_together(nights, tmp_path):
    project = nights.project.copy(tmp_path / "copy")
    project("add", project.write("more.jsonl", said("new", "good", range(200, 205))), "--benchmark", "growing")
    assert "Several files count together: 2 for new." in project("compare", "new", "old", "--benchmark", "growing").out


def test_an_old_response_is_never_picked(nights, tmp_path):
    project = nights.project.copy(tmp_path / "copy")
    project("pick", "--benchmark", "criteria", "-o", "best.jsonl")
    assert ("bad old" in project.read("best.jsonl"), "good good" in project.read("best.jsonl")) == (True, False)
