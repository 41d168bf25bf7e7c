"""Heads on other data, and panels with members missing. The verdicts are imported, and built once."""

import json

import pytest

from tests.projects import Workspace

pytestmark = pytest.mark.slow

JURY = '[panels.jury]\nmembers = ["a", "b", "c"]\n'


def load(project, benchmark, count, says, system="new", label=None):
    """`says` gives each expert's verdict by the item's number. None is a call that failed."""
    shared = {"system_a": system, "system_b": "old"}
    rows = [
        {
            "id": f"{system}{n}",
            "prompt": f"{benchmark}{n}",
            "response_a": f"x {system}",
            "response_b": "y old",
            "category": "c",
        }
        | shared
        for n in range(count)
    ]
    verdicts = [
        dict(zip(("judge", "protocol"), expert.split("/"), strict=True))
        | {"id": row["id"], "verdict": say(n), "status": "ok" if say(n) else "error"}
        for expert, say in says.items()
        for n, row in enumerate(rows)
    ]
    items = [row | ({"label": label(n)} if label else {}) for n, row in enumerate(rows)]
    project("add", project.write(f"{system}-{count}.jsonl", items), "--benchmark", benchmark)
    if verdicts:
        project("import", project.write("v.jsonl", verdicts), "--benchmark", benchmark)


def truth(n):
    return "ab"[n % 2]


def right(times, period):
    return lambda n: truth(n + (n // 2 % period >= times))


@pytest.fixture(scope="module")
def lent(tmp_path_factory):
    project = Workspace(tmp_path_factory.mktemp("lent"), JURY)
    # One protocol is misled on these pairs, so a stack gains by inverting it.
    load(project, "tricky", 200, {"j/p": right(1, 10), "j/q": right(5, 7)}, "known", truth)
    sound = dict.fromkeys(("j/p", "j/q"), lambda n: "b")
    for benchmark in ("tricky", "nightly", "trusting", "earlier"):
        load(project, benchmark, 60, sound)
    load(project, "tricky", 1, sound, label=lambda n: "b")
    load(project, "checked", 200, dict.fromkeys(sound, lambda n: "ab"[n % 10 == 0]))
    project(
        "add",
        project.write("l.jsonl", [{"id": f"new{n}", "label": "ab"[n % 10 == 0]} for n in range(100)]),
        "--benchmark",
        "checked",
    )
    load(project, "hopeless", 100, {"j/p": right(1, 2)}, "known", truth)
    load(project, "hopeless", 60, {"j/p": lambda n: "a"})
    load(project, "weak", 200, {"j/p": right(3, 4)}, "known", truth)
    load(project, "weak", 1500, {"j/p": lambda n: "ab"[n % 100 >= 48]})

    def wins(n):
        return "a"

    def fails(n):
        return None

    load(project, "down", 40, {"a/p": wins, "b/p": fails, "c/p": fails})
    load(project, "unreached", 40, {"a/p": wins})
    load(project, "enough", 40, {"a/p": wins, "b/p": lambda n: "ab"[n < 2]})
    load(project, "capped", 40, {"a/p": wins})
    load(project, "capped", 10, {"b/p": wins, "c/p": wins})
    load(project, "sampled", 80, {})
    drawn = project.raw(
        "select item_id from items where benchmark = 'sampled' order by md5('0:sample:' || prompt_id) limit 20"
    )
    verdicts = [{"id": item_id, "judge": "j", "protocol": "p", "verdict": "a"} for (item_id,) in drawn]
    project("import", project.write("v.jsonl", verdicts), "--benchmark", "sampled")
    project("build")

    project("export", "--benchmark", "tricky", "--judge", "j", "-o", "head.json")
    head = json.loads(project.read("head.json"))
    later = ("systems", "reliability", "flaw", "stand_in", "stand_in_reliability")
    earlier = {name: value for name, value in head.items() if name not in later} | {"format": 1, "head_id": "head-1"}
    project.write("earlier.json", json.dumps(earlier))
    project.extend('[benchmarks.nightly]\nhead = "head.json"\n[benchmarks.earlier]\nhead = "earlier.json"')
    project.extend(
        '[benchmarks.checked]\nhead = "earlier.json"\nrandom_labels = true\n[benchmarks.sampled]\nsample = 20'
    )
    project.extend('[benchmarks.trusting]\nhead = "tricky"\ntrust_head = true')
    project("build")
    return project


def compared(project, benchmark, *flags, code=0):
    return project("compare", "new", "old", "--benchmark", benchmark, *flags, "--format", "json", code=code).rows[0]


def test_a_head_that_inverts_is_not_lent_to_another_benchmark_or_to_other_systems(lent):
    chosen = dict(lent.sql("select benchmark, chosen from conditions where judge = 'j'"))
    assert [chosen[name] for name in ("tricky", "nightly", "trusting")] == ["stack", "blend", "stack"]
    for benchmark in ("nightly", "tricky"):
        assert compared(lent, benchmark, "--require-no-worse", 0.05, code=3)["win_rate"] == 0
    assert "stack inverts experts" in lent("compare", "new", "old", "--benchmark", "nightly").err
    assert compared(lent, "trusting", "--require-better")["win_rate"] == 1
    assert "inverts" in compared(lent, "nightly", "--method", "stack", "--require-better", code=3)["reason"]


def test_an_earlier_head_that_inverts_scores_as_it_did_and_no_gate_takes_its_word(lent):
    for gate in (["--require-better"], ["--fail-if-worse", "--trust-judge"]):
        row = compared(lent, "earlier", *gate, code=3)
        assert (row["win_rate"], "inverts experts" in row["reason"]) == (1, True)
    assert (
        "trust_head = true" in lent("compare", "new", "old", "--benchmark", "earlier", "--require-better", code=3).out
    )


def test_a_judge_that_is_measured_to_be_unfit_meets_no_gate(lent):
    assert "do not show that j beats chance" in compared(lent, "hopeless", "--fail-if-worse", code=3)["reason"]


def test_the_margin_allows_for_the_judges_errors(lent):
    row = compared(lent, "weak", "--require-no-worse", 0.05, code=3)
    assert (row["win_rate"], row["slope"]) == (0.48, pytest.approx(0.5, abs=0.06))
    assert "once the judge's errors are allowed for" in row["reason"]
    assert compared(lent, "weak", "--require-no-worse", 0.05, "--trust-judge")["passed"]


def test_a_heads_win_rate_is_its_count_of_verdicts_in_every_table(lent):
    for table in ("system_ranking where adjustment = 'none' and", "head_to_head where"):
        query = f"select win_rate from {table} (benchmark, method, system) = ('weak', 'baer', 'new')"
        assert lent.value(query) == pytest.approx(0.48)
    query = "select win_rate, delta from system_deltas where (benchmark, method, system) = ('weak', 'baer', 'known')"
    assert lent.sql(query) == [(0.5, 0)]


@pytest.mark.parametrize(
    ("benchmark", "coverage", "names"),
    [
        ("down", 0, "b lacks 40 (error); c lacks 40 (error)"),
        ("unreached", 0, "b lacks 40 (not asked); c lacks 40 (not asked)"),
        ("capped", 0.25, "b lacks 30 (not asked); c lacks 30 (not asked)"),
    ],
)
def test_a_panel_without_two_of_its_members_meets_no_gate_and_names_them(lent, benchmark, coverage, names):
    for gate in (["--require-better"], ["--fail-if-worse"], ["--require-better", "--method", "vote"]):
        row = compared(lent, benchmark, *gate, code=3)
        assert (row["judge"], row["coverage"], names in row["reason"]) == ("jury", coverage, True)


def test_two_members_that_agree_need_no_third(lent):
    assert compared(lent, "enough", "--require-better", "--fail-if-worse")["coverage"] == 38 / 40


def test_where_labels_replace_a_useless_judge_the_slices_read_them_too(lent):
    row = compared(lent, "checked", "--require-better", "--by", "category")
    assert (row["basis"], row["judge_win_rate"], row["worse_slices"]) == ("labels", 0.1, [])


def test_prompts_outside_the_benchmarks_sample_are_not_missing(lent):
    row = compared(lent, "sampled", "--require-better", "--fail-if-worse")
    assert (row["n"], row["coverage"]) == (20, 1)
