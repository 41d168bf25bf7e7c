"""A rubric benchmark from its labels to the published tables, and the commands that read them."""

import json

import numpy as np
import pytest
from scipy import stats

from tests.projects import Workspace, pairs
from tests.rubric_rows import CRITERIA, responses

BAER = "from rubric_predictions where method = 'baer' and judge = 'j'"


def test_rubrics_have_tables_of_their_own(graded):
    for table in ("predictions", "leaderboard", "system_ranking", "biases", "system_deltas", "head_to_head"):
        assert graded.value(f"select count(*) from {table}") == 0
    assert graded.sql("select judge, items, labelled, is_validated from conditions order by 1") == [
        (judge, 120, 120, True) for judge in ("both", "j", "k")
    ]
    assert graded.sql("select distinct protocol, criterion from judgments order by 1") == [
        ("rate:clear", "clear"),
        ("rate:polite", "polite"),
    ]
    assert graded.value("select calls_per_item from costs where (judge, method) = ('j', 'baer')") == 2


def test_a_label_is_the_annotators_mean_or_majority(graded):
    votes = {}
    for row in map(json.loads, graded.read("labels.jsonl").splitlines()):
        votes.setdefault((row["id"], row["criterion"]), []).append(
            {"pass": 1, "fail": 0}.get(row["label"], row["label"])
        )
    expected = {key: np.mean(given) if key[1] == "clear" else np.median(given) for key, given in votes.items()}
    found = graded.sql("select item_id, criterion, label from rubric_labels where is_random_label")
    assert {row[:2]: row[2] for row in found} == pytest.approx(expected)


def test_the_leaderboard_follows_from_the_predictions(graded):
    value, label = np.transpose(graded.sql(f"select value, label {BAER} and criterion = 'clear' and split = 'test'"))
    rows = graded("leaderboard", "--judge", "j", "--criterion", "clear", "--split", "test", "--format", "json").rows
    (baer,) = (row for row in rows if row["method"] == "baer")
    assert (baer["n"], baer["accuracy"]) == (len(label), None)
    assert baer["spearman"] == pytest.approx(stats.spearmanr(value, label).statistic)
    assert baer["rmse"] == pytest.approx(np.sqrt(np.mean((value - label) ** 2)))
    assert {"constant", "longer", "annotator", "rate", "mean"} <= {row["method"] for row in rows}
    said = graded("leaderboard", "--judge", "j").out
    assert all(words in said for words in ("beats a constant", "beats chance", "Krippendorff", "(rescaled)"))
    jury = graded("leaderboard", "--criterion", "polite").out
    best = graded.value("select max(balanced_accuracy) from rubric_leaderboard where (method, split) = ('baer', 'all')")
    assert f"leads 3 judges, with a balanced accuracy of {best:.1%}" in " ".join(jury.split())
    assert " 0." not in jury + graded("rank", "--criterion", "polite").out
    assert "alpha" in graded("leaderboard", "--view", "annotators").out


@pytest.mark.parametrize("adjustment", ["none", "errors", "labels"])
def test_systems_are_ranked_on_the_criterions_scale(graded, adjustment):
    ranking = "rank", "--judge", "both", "--criterion", "clear", "--adjustment", adjustment
    rows = graded(*ranking, "--format", "json").rows
    assert [row["system"] for row in rows] == ["strong", "middling", "weak"]
    assert rows[0]["ci_low"] < 4 < rows[0]["ci_high"]
    assert f"{rows[0]['ci_low']:.3f} to {rows[0]['ci_high']:.3f}" in graded(*ranking).out


def test_a_ranking_is_set_against_outside_ratings(graded, tmp_path):
    (tmp_path / "r.csv").write_text("system,rating\nstrong,1\nmiddling,2\nweak,3\n")
    rows = graded("rank", "--judge", "j", "--against", tmp_path / "r.csv", "--format", "json").rows
    assert [(row["criterion"], round(row["spearman"])) for row in rows] == [("clear", -1), ("polite", -1)]


@pytest.mark.parametrize("command", ["leaderboard", "rank", "audit"])
def test_a_criterion_narrows_the_output_and_must_exist(graded, command):
    assert "polite" in graded(command).out
    assert "polite" not in graded(command, "--criterion", "clear").out
    assert "clear" in graded(command, "--criterion", "claer", code=2).err


def verdicts(rows, criteria):
    quality = {row["id"]: row["response"].count("good") - row["response"].count("bad") for row in rows}
    said = {"clear": lambda q: min(max(2 + q / 2, 1), 5), "polite": lambda q: "pass" if q > 0 else "fail"}
    return [
        {"id": name, "judge": "j", "protocol": "rate", "criterion": criterion, "verdict": said[criterion](q)}
        for name, q in quality.items()
        for criterion in criteria
    ]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Imported verdicts on a lender, a borrower that words one criterion otherwise, and more beside them."""
    workspace = Workspace(tmp_path_factory.mktemp("mixed"))
    workspace.configure(
        *(f"[benchmarks.{name}.criteria]\n{CRITERIA}" for name in ("lender", "flipped", "unjudged")),
        '[benchmarks.borrower]\nhead = "lender"',
        f"[benchmarks.borrower.criteria]\n{CRITERIA.replace('it polite', 'it kind')}",
    )
    rows = [row | {"split": "test" if n >= 90 else "development"} for n, row in enumerate(responses(40))]
    flipped = [row | {"clear": 6 - row["clear"]} if row["split"] == "test" else row for row in rows]
    unnamed = [row | {"system": None} | ({"clear": None} if n else {}) for n, row in enumerate(rows)]
    for name, own in {"lender": rows, "flipped": flipped, "borrower": responses(9, labelled=False, name="n")}.items():
        workspace("add", workspace.write(f"{name}.jsonl", own), "--benchmark", name)
        workspace("import", workspace.write("said.jsonl", verdicts(own, ["clear", "polite"])), "--benchmark", name)
    workspace("add", workspace.write("unjudged.jsonl", unnamed), "--benchmark", "unjudged")
    workspace("add", workspace.write("pairs.jsonl", pairs(5)), "--benchmark", "pairs")
    workspace("build")
    return workspace


def test_test_labels_move_no_value(mixed):
    query = "select item_id, criterion, method, value from rubric_predictions where benchmark = ? order by all"
    assert mixed.sql(query, "lender") == mixed.sql(query, "flipped") != []


def test_a_borrowed_head_scores_the_criteria_that_are_as_it_knew_them(mixed):
    lent = mixed.value("select head_id from conditions where benchmark = 'lender'")
    found = mixed.sql(f"select distinct criterion, head_id {BAER} and benchmark = 'borrower' order by 1")
    assert found == [("clear", lent), ("polite", None)]
    assert "another question" in mixed("audit", "--benchmark", "borrower", "--criterion", "polite").out
    assert "Not validated" in mixed("rank", "--benchmark", "borrower", "--criterion", "polite").out
    assert "Not validated" not in mixed("rank", "--benchmark", "borrower", "--criterion", "clear").out


def test_a_check_with_no_labels_does_not_warn_again_that_a_criterion_has_no_head(mixed):
    (notes,) = mixed.sql("select notes from conditions where benchmark = 'borrower'")[0]
    warned = " ".join(mixed("check", "strong", "--benchmark", "borrower").err.split())
    assert {"Not validated" in note for note in notes} == {True, False}
    assert [note for note in notes if note in warned] == [note for note in notes if "Not validated" not in note]


def test_labels_are_a_sample_only_on_criteria_that_they_cover(mixed):
    query = "select criterion, count(*), count_if(is_random_label) from rubric_labels where benchmark = 'unjudged'"
    assert mixed.sql(f"{query} group by 1 order by 1") == [("clear", 1, 0), ("polite", 120, 120)]
    assert mixed.sql("select distinct system from rubric_systems where benchmark = 'unjudged'") == [("default",)]
    assert "No judge has verdicts" in mixed("leaderboard", "--benchmark", "unjudged").out


def test_beside_rubrics_pairs_keep_their_output(mixed):
    result = mixed("leaderboard", "--format", "json")
    assert {row["benchmark"] for row in result.rows} == {"pairs"}
    assert list(result.rows[0]) == [column[0] for column in mixed.sql("describe leaderboard")]
    assert "lender" in result.err
    assert "criteria" in mixed("leaderboard", "--benchmark", "pairs", "--criterion", "clear", code=2).err


def test_a_head_is_fitted_once(mixed, tmp_path, monkeypatch):
    project = mixed.copy(tmp_path / "copy")
    monkeypatch.delattr("judgehouse.flows.build.used_heads.freeze")
    project("build")
    query = "select * from rubric_predictions order by all"
    assert project.sql(query) == mixed.sql(query)
