"""Computed criteria, beside a judged one and alone: in gates, in SQL, and in every command that shows a criterion."""

import json
from xml.etree import ElementTree

import pytest

import judgehouse as jh
from tests.computed import CHECKS, PASSES, ROWS, truth
from tests.projects import HOSTILE


def test_the_figures_are_the_plain_counts_everywhere(either):
    project, wanted = jh.Project(either.root), truth("weak")
    result = project.check("weak", by="category")
    assert {name: result.means[name] for name in PASSES} == pytest.approx(wanted)
    query = "select criterion, mean from rubric_systems where (system, judge) = ('weak', 'computed')"
    assert dict(either.sql(query)) == pytest.approx(wanted)
    assert result.slices.groupby("criterion")["mean"].mean()[list(PASSES)].to_dict() == pytest.approx(wanted)
    assert set(result.worst.query("criterion == 'even'")["reason"]) == {"It is odd."}
    lead = project.compare("strong", "weak", criterion="clean")
    assert (lead.win_rate, lead.row["judge"]) == (pytest.approx(1 - wanted["clean"] / 2), "computed")
    assert "judge" not in str(lead).replace("judgehouse", "")


def test_a_gate_allows_for_no_judges_errors(either):
    strict, trusting = (either("check", "strong", "--require", "clean=0.9", *flag) for flag in ([], ["--trust-judge"]))
    assert strict.out.splitlines()[:2] == trusting.out.splitlines()[:2]
    assert "judge" not in strict.out
    either("check", "strong", "--require", "clean=0.92", code=3)


def test_only_the_judged_criterion_costs_calls(alone, mixed):
    assert alone.raw("select count(*) from calls") == [(0,)]
    assert mixed.raw("select count(*) from calls") == [(len(ROWS),)]
    assert mixed.sql("select distinct criterion from rubric_leaderboard") == [("polite",)]


def test_every_command_that_shows_criteria_shows_these(either):
    assert "strong" in either("rank", "--criterion", "clean").out
    assert "It is odd." in either("explain", "r0-middling").out
    assert "Traceback" not in either("plan").err
    either("audit")
    either("report", "-o", "report.html")
    assert all(name in either.read("report.html") for name in PASSES)
    project = jh.Project(either.root)
    assert not project.pick(criterion="clean")["response"].str.contains("bad").any()
    new = [{"prompt": "Q", "response": text, "latency_ms": 1} for text in ("bad 1", "good 2")]
    assert list(project.pick(new, benchmark="b")["response"]) == ["good 2"]


def test_a_score_has_them_too(either):
    name = "j" if "polite" in either.read("judgehouse.toml") else None
    with jh.Project(either.root).judge(name, benchmark="b") as scorer:
        score = scorer.score(prompt="Q", response="good bad good 2", latency_ms=500)
    assert {name: score.passes[name] for name in PASSES} == {"short": True, "clean": False, "fast": False, "even": True}
    assert not score


@pytest.mark.parametrize(
    ("command", "code"),
    [("leaderboard", 0), ("recommend", 0), ("sheet -o sheet.csv", 2), ("export --judge computed -o head.json", 2)],
)
def test_commands_about_judges_say_that_there_is_none(alone, command, code):
    done = alone(*command.split(), "--benchmark", "b", code=code)
    assert "code decides" in (done.out + done.err).lower()


def test_an_edit_of_the_function_grades_again_and_one_that_raises_passes_nothing(alone, tmp_path):
    workspace = alone.copy(tmp_path / "copy")
    workspace.write("checks.py", "def is_even(response): return True")
    workspace("check", "weak", "--require", "even=all")
    workspace.write("checks.py", "def is_even(response): return 1 / ('bad' not in response) > 0")
    done = workspace("check", "weak", "--require", "even=all", "--format", "json", code=3)
    assert done.rows[0]["missing"] == round(40 - 40 * truth("weak")["clean"])
    assert 'checks.py", line 1' in done.err
    workspace("check", "weak", "--require", "even=0.5", code=3)
    workspace.write("checks.py", "")
    assert "has no 'is_even'" in workspace("check", "weak", "--require", "even=0.2", code=2).err


def test_a_column_that_changes_under_the_same_text_grades_again(alone, tmp_path):
    workspace = alone.copy(tmp_path / "copy")
    workspace.write("rows.jsonl", [row | {"latency_ms": 301} for row in ROWS])
    workspace.run()
    assert jh.Project(workspace.root).check("weak").means["fast"] == 0


def test_an_erased_text_leaves_their_reasons_too(here):
    here.write("rows.jsonl", [{"prompt": f"Q{n}", "response": f"Write to person{n}@example.org"} for n in range(3)])
    here("check", "rows.jsonl", "--criterion", r"not_matches=\S+@\S+")
    here("erase", "--containing", "person1@", "--yes")
    stored = b"".join(file.read_bytes() for file in (here.root / ".judgehouse" / "store").glob("*.duckdb"))
    assert (b"person1@" in stored, b"person2@" in stored) == (False, True)


def test_an_exported_head_has_no_code_and_one_that_names_some_is_refused(mixed, workspace):
    mixed("export", "--benchmark", "b", "--judge", "j", "-o", workspace.root / "head.json")
    text = workspace.read("head.json")
    assert "checks.py" not in text
    workspace.write("evil.py", "open('ran', 'w')")
    assert '"question"' in text
    workspace.write("head.json", text.replace('"question"', '"function": "evil.py:f", "question"'))
    workspace.configure(mixed.read("judgehouse.toml").partition("[benchmarks")[0], '[benchmarks.b]\nhead = "head.json"')
    assert "head.json" in workspace("add", mixed.root / "rows.jsonl", "--benchmark", "b", code=2).err
    assert not (workspace.root / "ran").exists()


def test_fifteen_cases_that_must_each_pass(here, server):
    def check(texts, *flags, code):
        here.write("cases.jsonl", [{"id": f"case{n}", "prompt": f"Q{n}", "response": t} for n, t in enumerate(texts)])
        judged = "--criterion", "relevant", "--model", "m", "--url", server.url, "--require", "relevant=all"
        return here("check", "cases.jsonl", *judged, "--criterion", "max_words=3", *flags, code=code).out

    assert check(["good"] * 3, "--require", "max_words=ALL", code=0).startswith("Gate (all pass relevant, all pass")
    texts = ["bad"] * 5 + ["good"] * 8 + ["$ERROR$", "good TOO LONG"]
    listed = check(texts, code=3)
    assert [n for n in range(15) if f"case{n}\n" in listed.replace(",", "\n")] == [0, 1, 2, 3, 4, 13, 14]

    texts = ["good"] * 14 + [f"good {HOSTILE}\x00"]
    suite = ElementTree.fromstring(check(texts, "--require", "max_words=all", "--format", "junit", code=3))[0]
    cases = {case.get("name"): case.findtext("failure") for case in suite.iter("testcase")}
    assert (suite.get("tests"), suite.get("failures"), cases["all pass relevant"]) == ("2", "1", None)
    assert "<script>" in cases["all pass max_words"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["max_words=many"], "write a plain number"),
        (["max_words"], "needs a value"),
        (["matches=("], "no regular expression"),
        (["short:words=3"], "write one of"),
        (["latency<=3"], "latency_ms"),
        (["function=checks.py:absent"], "has no 'absent'"),
        (["valid_json", "--criterion", "relevant"], "relevant takes a judge"),
        (["matches=a", "--criterion", "matches=b"], "twice"),
    ],
)
def test_a_criterion_that_cannot_work_is_refused_and_nothing_is_kept(here, flags, message):
    here.write("checks.py", CHECKS)
    assert message in here("check", here.write("rows.jsonl", ROWS[::3]), "--criterion", *flags, code=2).err
    assert not (here.root / ".judgehouse").exists()


def test_the_flags_say_all_that_the_settings_can(here):
    here.write("schema.json", json.dumps({"type": "array"}))
    here.write("checks.py", "def has_one(response): return '1' in response")
    texts = ["[1]", "[2, 3]", "{}", "no = JSON"]
    here.write("rows.jsonl", [{"prompt": f"Q{n}", "response": text, "cost": n} for n, text in enumerate(texts)])
    flags = ["valid_json", "list:valid_json=schema.json", "max_words=2", "matches==", r"clean:not_matches=^\["]
    flags += ["cost<=0", "dear:cost >= 1", "function=checks.py:has_one"]
    rows = here("check", "rows.jsonl", *(f"--criterion={flag}" for flag in flags), "--format", "json").rows
    assert [4 * row["mean"] for row in rows] == [3, 2, 3, 1, 2, 1, 3, 1]
    assert [row["mean"] for row in here("check", "--format", "json").rows] == [row["mean"] for row in rows]
