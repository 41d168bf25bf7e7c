"""A rate counts the judge's verdicts, whatever a head has learned, and looking again costs something."""

import random

import pytest

import judgehouse as jh
from tests.projects import Workspace

CRITERIA = 'sound = "Is it sound?"\nclear = { question = "How clear?", scale = [1, 5] }'


def responses(system, count, good, passed_good, passed_bad):
    """So many are good, and the judge passes so many of the good and of the bad. On the scale it is one step strict."""
    rows = []
    for n in range(count):
        is_good = n < good
        passes = n < passed_good if is_good else n - good < passed_bad
        rows.append({"id": f"{system}{n}", "system": system, "is_good": is_good, "passes": passes})
    random.Random(system).shuffle(rows)
    return [row | {"prompt": f"Q{n}", "response": f"Reply {row['id'][-3:]:>5}"} for n, row in enumerate(rows)]


def bring(project, benchmark, rows, labelled=()):
    items = [{name: row[name] for name in ("id", "system", "prompt", "response")} for row in rows]
    project.add(items, benchmark=benchmark)
    verdicts = [
        {"id": row["id"], "judge": "j", "protocol": "p", "criterion": name, "verdict": verdict}
        for row in rows
        for name, verdict in (("sound", row["passes"]), ("clear", 2 + 2 * row["passes"]))
    ]
    project.import_verdicts(verdicts, benchmark=benchmark)
    if labelled:
        label(project, benchmark, labelled)


def label(project, benchmark, rows):
    labels = [{"id": row["id"], "sound": row["is_good"], "clear": 3 + 2 * row["is_good"]} for row in rows]
    project.add(labels, benchmark=benchmark)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The judge is right 92% of the time. `old` is 96% good and `new` 70%, of which the judge passes 67%."""
    workspace = Workspace(tmp_path_factory.mktemp("rates"))
    workspace.configure(*(f"[benchmarks.{name}.criteria]\n{CRITERIA}" for name in ("labelled", "bare")))
    project = jh.Project(workspace.root)
    old, new = responses("old", 600, 576, 530, 2), responses("new", 600, 420, 387, 15)
    bring(project, "labelled", old + new, old)
    bring(project, "bare", old + new)
    project.build()
    return project


@pytest.mark.parametrize("benchmark", ["labelled", "bare"])
def test_the_judges_rate_is_the_same_with_labels_and_without(project, benchmark):
    result = project.check("new", benchmark=benchmark, require={"sound": 0.85, "clear": 4}, trust_judge=True)
    assert result.means == pytest.approx({"sound": 0.67, "clear": 3.34})
    assert [row["is_met"] for row in result.rows] == [False, False]
    ranked = project.rank(benchmark=benchmark, criterion="sound", judge="j")
    assert list(ranked["mean"]) == pytest.approx([532 / 600, 0.67])
    query = "select avg(grade) from rubric_predictions where benchmark = ? and item_id like 'new%' and method = 'baer'"
    assert project.sql(f"{query} and criterion = 'sound'", [benchmark]).iloc[0, 0] == pytest.approx(0.67)


def test_the_corrected_rate_is_explained_by_the_two_error_rates(project):
    result = project.check("new", benchmark="labelled", require={"sound": 0.85})
    query = """
        select count_if(label = 1), count_if(label = 1 and grade = 1), count_if(label = 0), count_if(label + grade = 0)
        from rubric_predictions where criterion = 'sound' and method = 'baer' and split != 'test'
    """
    good, passed, bad, caught = map(int, project.sql(query).iloc[0])
    corrected = (0.67 - (1 - caught / bad)) / (passed / good - (1 - caught / bad))
    assert (result.means["sound"], result.passed) == (pytest.approx(corrected), False)
    assert corrected == pytest.approx(0.7, abs=0.03)
    said = f"it passed {passed} of {good} good responses, and caught {caught} of {bad} bad ones"
    assert "The judge alone: 67.0%. Labels on" in str(result)
    assert f"{said}. Corrected for that: {corrected:.1%}." in str(result)


def test_a_gap_counts_verdicts(project):
    for criterion, gap in (("sound", "-21.7 points"), ("clear", "-0.43 in the mean")):
        result = project.compare("new", "old", benchmark="labelled", criterion=criterion)
        assert f"a gap of {gap}" in str(result)


def test_a_head_that_keeps_the_order_has_the_judges_own_correlation(project):
    query = (
        "select method, spearman from rubric_leaderboard where criterion = 'clear' and split = 'all' and judge = 'j'"
    )
    found = dict(project.sql(query).values)
    assert found["baer"] == found["rescaled"] == pytest.approx(found["p"])
    audit = project.sql("select finding from findings where criterion = 'clear' and judge = 'j' and topic = 'chance'")
    assert f"Its Spearman correlation is {found['p']:.2f} " in audit.finding[0]


def test_a_gate_that_is_too_close_says_how_many_labels_it_needs_and_on_which_system(project):
    step = project.check("new", benchmark="labelled", require={"sound": 0.66}).next_step
    assert "--system new --size" in step
    assert "the gate needs labels on about" in step


def test_reward_scores_that_are_all_above_zero_get_a_fitted_cut(workspace):
    workspace.configure('[benchmarks.b.criteria]\nok = "Is it fine?"')
    project, draw = jh.Project(workspace.root), random.Random(0)
    rows = responses("old", 200, 130, 0, 0) + responses("new", 200, 60, 0, 0)
    project.add([row | {"ok": row["is_good"] if row["system"] == "old" else None} for row in rows], benchmark="b")
    scores = [
        {"id": row["id"], "judge": "rm", "protocol": "p", "score": draw.gauss(2 + 3 * row["is_good"], 0.5)}
        for row in rows
    ]
    project.import_verdicts(scores, benchmark="b")
    assert project.check("new", trust_judge=True).means["ok"] == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("command", ["check", "compare"])
def test_labels_at_hand_are_named_and_each_look_at_more_of_them_is_counted(workspace, command):
    settings = f"[benchmarks.b]\n{{}}\n[benchmarks.b.criteria]\n{CRITERIA}"
    workspace.configure(settings.replace("{}", ""))
    # The judge passes everything. By the labels, new is 70% good and old 50%, which is only just shown.
    new, old = (
        [row | {"is_good": n % 10 < good} for n, row in enumerate(responses(system, 400, 400, 400, 0))]
        for system, good in (("new", 7), ("old", 5))
    )

    def label_to(count):
        label(jh.Project(workspace.root), "b", new[:count] + old[:count])

    def gate():
        project = jh.Project(workspace.root)
        if command == "check":
            result = project.check("new", require={"sound": 0.6})
            return result, result.rows[0]
        result = project.compare("new", "old", criterion="sound", require_better=True)
        return result, result.row

    bring(jh.Project(workspace.root), "b", new + old)
    label_to(20)
    assert "say whether the 20 labels at hand are a random sample" in gate()[0].next_step
    assert "`random_labels = true` under [benchmarks.b]" in gate()[0].next_step
    workspace.configure(settings.replace("{}", "random_labels = true"))
    assert (gate()[1]["look"], gate()[1]["passed"]) == (1, False)

    label_to({"check": 130, "compare": 40}[command])
    for _ in range(2):
        result, row = gate()
        assert (row["look"], row["passed"], row["ci_low"] > (0.6 if command == "check" else 0.5)) == (2, False, True)
        assert "this is look 2 at a growing set of labels" in result.reason
    label_to(400)
    assert (gate()[1]["look"], gate()[1]["passed"]) == (3, True)


def test_labels_with_a_gap_still_stop_a_system_that_the_judge_flatters(workspace):
    workspace.configure(f"[benchmarks.b.criteria]\n{CRITERIA}")
    project = jh.Project(workspace.root)
    old, new = responses("old", 300, 210, 205, 5), responses("new", 300, 150, 150, 135)
    bring(project, "b", old + new, old + new[1:])
    gates = [{"require_better": True}, {"require_no_worse": 0.05}, {"fail_if_worse": True}]
    results = [project.compare("new", "old", criterion="sound", **gate) for gate in gates]
    for result in [*results, project.check("new", require={"sound": 0.6})]:
        assert not result
        assert "the 299 labels at hand dispute that" in result.reason
        assert "random_labels = true" in result.next_step
    assert project.check("new", require={"sound": 0.4})
