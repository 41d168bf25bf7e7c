"""Biases that are planted in imported verdicts come out at their values."""

import pytest

from tests.projects import Workspace, pairs


@pytest.fixture(scope="module")
def biases(tmp_path_factory):
    """Of 40 pairs, a is the longer in all, and the better in 10. Of 40 answers, 10 are correct."""
    project, numbers = Workspace(tmp_path_factory.mktemp("biases")), range(40)
    label = ["a"] * 10 + ["b"] * 30
    judges = {
        "fair": lambda n, shown, letters: label[n],
        "first": lambda n, shown, letters: shown[0] if n % 2 else label[n],
        "letter": lambda n, shown, letters: shown[letters.index("A")],
        "torn": lambda n, shown, letters: "a" if n < 12 else "b" if n >= 38 else shown[0],
        "mute": lambda n, shown, letters: label[n] if n < 2 else shown[0],
        "wordy": lambda n, shown, letters: "a" if n < 30 else "b",
    }
    items = [
        {"id": n, "prompt": f"Q{n}", "response_a": "a long one", "response_b": "b", "label": label[n]} for n in numbers
    ]
    verdicts = [
        {"id": n, "judge": judge, "protocol": protocol, "shown": shown, "verdict": say(n, shown, letters)}
        for judge, say in judges.items()
        for protocol, letters in (("direct", "AB"), ("relabelled", "BA"))
        for shown in ("ab", "ba")
        for n in numbers
    ]
    project("import", project.write("i.jsonl", items), project.write("v.jsonl", verdicts), "--benchmark", "pairs")
    items = [{"id": n, "prompt": f"Q{n}", "response": "x", "references": ["y"], "label": n < 10} for n in numbers]
    verdicts = [{"id": n, "judge": "kind", "protocol": "direct", "verdict": n < 18} for n in numbers]
    project("import", project.write("i.jsonl", items), project.write("v.jsonl", verdicts), "--benchmark", "answers")
    project("build")
    return project


@pytest.mark.parametrize(
    ("judge", "method", "measure", "value"),
    [
        ("fair", "direct", "first_shown", 0.5),
        ("fair", "direct", "order_dependent", 0),
        ("fair", "direct", "longer", 0),
        ("fair", "orbit", "letter_a", 0.5),
        ("first", "direct", "first_shown", 0.75),
        ("first", "direct", "order_dependent", 0.5),
        ("first", "orbit", "first_shown", 0.75),
        ("first", "orbit", "letter_a", 0.5),
        ("letter", "orbit", "letter_a", 1),
        ("letter", "orbit", "first_shown", 0.5),
        ("wordy", "vote", "longer", 0.5),
        ("torn", "vote", "longer", 2 / 14),
        ("kind", "vote", "lenient", 0.2),
    ],
)
def test_a_planted_bias_has_its_value(biases, judge, method, measure, value):
    query = "select value, ci_low, ci_high from biases where (judge, method, measure) = (?, ?, ?)"
    ((found, low, high),) = biases.sql(query, judge, method, measure)
    assert found == pytest.approx(value)
    assert low - 1e-9 <= value <= high + 1e-9


def test_the_audit_warns_of_each_and_of_no_other(biases):
    warned = (
        "select judge, topic from findings where is_warning and topic in ('position', 'letter', 'length', 'leniency')"
    )
    expected = {("first", "position"), ("letter", "letter"), ("wordy", "length"), ("kind", "leniency")}
    assert expected <= set(biases.sql(warned))
    assert "fair" not in dict(biases.sql(warned))


def test_a_method_gains_no_kappa_by_tying(biases):
    (row,) = (r for r in biases("leaderboard", "--judge", "mute", "--format", "json").rows if r["method"] == "vote")
    assert (row["correct"], row["tied"], row["kappa"]) == (2, 38, pytest.approx(0.05))
    assert " tied " in biases("leaderboard", "--judge", "mute").out


def test_early_stopping_does_not_bias_the_audit(project, judged):
    """Later experts are asked only about close pairs, on which the order decides more often."""
    project.write("new.jsonl", pairs(60, seed=1, labelled=False, name="n"))
    project("predict", "new.jsonl", "--benchmark", "b", "--judge", "j", "-o", "out.jsonl")
    skipped = {name for (name,) in project.sql("select protocol from coverage where skipped > 0 and judgments > 160")}
    query = "select method, measure, n, round(value, 9) from biases where list_contains(?, method) order by all"
    assert project.sql(query, list(skipped)) == judged.sql(query, list(skipped)) != []
