"""Several candidates at once, systems as columns, and what the library takes in place of a file."""

import asyncio
import json
import re
from functools import partial
from xml.etree import ElementTree

import pandas as pd
import pytest

import judgehouse as jh
from tests.projects import HOSTILE

pytestmark = pytest.mark.slow

COUNT = 40
# On how many prompts each is better than the old system. On the others it is worse.
WINS = {"fair": 30, "fine": 32, "poor": 8}


def answers(system):
    words = ["so so"] * COUNT if system == "old" else ["good" if n < WINS[system] else "bad" for n in range(COUNT)]
    return [{"prompt": f"Q{n}", "response": f"{word} {n}"} for n, word in enumerate(words)]


def cases_in(report):
    cases = ElementTree.fromstring(report).iter("testcase")
    return {(case.get("classname").split(".")[-1], case.get("name")): not len(case) for case in cases}


def test_the_best_is_named_and_a_gate_needs_one_candidate_or_all(here, server):
    for place, system in enumerate([*WINS, "old"], start=1):
        here.write(f"{system}.jsonl", [row | {"latency_ms": 100 * place, "cost": place} for row in answers(system)])
    command = "compare", "fair.jsonl", "fine.jsonl", "poor.jsonl", "old.jsonl", "--model", "m", "--url", server.url
    rows = here(*command, "--require-better", "--format", "json").rows
    assert [tuple(row[name] for name in ("system", "wins", "standing", "passed", "latency_ms")) for row in rows] == [
        ("fine", 32, "best", True, 200),
        ("fair", 30, "tied", True, 100),
        ("poor", 8, "behind", False, 300),
    ]
    # Equal texts cost one call, and no candidate meets another.
    assert len(server.requests) == 2 * (COUNT + WINS["fine"] - WINS["poor"])
    assert "fine comes first of 4, but fair is too close to call" in here(*command).out
    report = here(*command, "--fail-if-worse", "--format", "junit", code=3).out
    assert cases_in(report) == {(name, "not surely worse"): name != "poor" for name in WINS}
    both = cases_in(here(*command, "--require-better", "--fail-if-worse", "--format", "junit", code=3).out)
    assert [case for case, is_met in both.items() if not is_met] == [("poor", "not surely worse")]
    here("report", "-o", "failed.html")
    assert all(cases_in(here(*command, "--require-better", "--format", "junit").out).values())
    here("report", "-o", "met.html")
    leads = [re.search(r"Gate \(.*?\): .*?of 4", here.read(f"{name}.html"))[0] for name in ("failed", "met")]
    assert leads == [
        f"Gate ({gate}. fine comes first of 4" for gate in ("better, not significantly worse): NOT met", "better): met")
    ]
    result = jh.Project(".judgehouse").compare("poor", "fair", "fine", "old")
    assert (result.best, result.tied, result.passed) == ("fine", ["fair"], None)


def test_a_pass_that_luck_could_give_one_of_many_is_no_pass(here):
    def sheet(count):
        texts = {f"v{place}": ["yes"] * 27 + ["no"] * 13 for place in range(count)} | {
            "old": ["no"] * 27 + ["yes"] * 13
        }
        return pd.DataFrame({"Question": [f"Q{n}" for n in range(COUNT)]} | texts), list(texts)

    for count in (1, 5):
        frame, columns = sheet(count)
        result = jh.Project.compare_files(frame, column=columns, criterion="matches=yes", require_better=True)
        assert result.passed is (count == 1)


def test_to_skip_prompts_or_to_fail_fast_gains_a_candidate_nothing(here):
    def rows(passes, count=COUNT):
        return [{"prompt": f"Q{n}", "response": "yes" if n < passes else "no", "latency_ms": 900} for n in range(count)]

    failing = rows(15, 15) + [row | {"response": "$ERROR$", "latency_ms": 5} for row in rows(0)[15:]]
    sides = {"skips": rows(26, 28), "full": rows(30), "fails": failing, "old": rows(0)}
    result = jh.Project.compare_files(*sides.values(), names=list(sides), criterion="matches=yes")
    assert [each.row["system"] for each in result.comparisons] == ["full", "skips", "fails"]
    assert (result.best, {each.row["latency_ms"] for each in result.comparisons}) == ("full", {900})


def test_an_empty_cell_is_no_win_for_the_other_column(here, server):
    sheet = [{"prompt": f"Q{n}", "after": "good", "before": "good good" if n < 8 else ""} for n in range(COUNT)]
    result = jh.Project.compare_files(sheet, column=["after", "before"], model="m", url=server.url)
    assert (result.row["wins"], result.row["losses"], result.row["missing"], len(server.requests)) == (0, 8, 32, 16)


def test_the_columns_of_one_sheet_give_what_two_files_do(here, server):
    lines = [f"Q{n};{new['response']};so so {n};team {n % 2}" for n, new in enumerate(answers("fair"))]
    here.write("sheet.csv", "\n".join(["Question;After;Before;Team", *lines]))
    flags = "--model", "m", "--url", server.url, "--by", "team", "--format", "json"
    rows = here("compare", "sheet.csv", "--column", "after", "--column", "before", *flags).rows
    assert [(row["system"], row["wins"], row["losses"]) for row in rows] == [("after", 30, 10), *[("after", 15, 5)] * 2]
    assert not any("team" in str(request["messages"]) for request in server.requests)
    assert "Before" in here("compare", "sheet.csv", "--column", "after", "--column", "then", *flags, code=2).err


def test_frames_lists_and_callables_inside_a_running_loop(here, server):
    async def tuned(prompt):
        await asyncio.sleep(0)
        return answers("fair")[int(prompt[1:])]["response"] + HOSTILE

    async def notebook():
        old = pd.DataFrame(answers("old"))
        return (
            jh.Project.compare_files(tuned, old, model="m", url=server.url),
            jh.Project.compare_files(answers("fair"), old, model="m", names=["tuned", "old"]),
            jh.Project.check_file(
                tuned, questions=old[["prompt"]], criterion={"ok": lambda response: "bad" in response}
            ),
        )

    asked, listed, checked = asyncio.run(notebook())
    assert (asked.row["system"], asked.win_rate, listed.win_rate, checked.means) == ("tuned", 0.75, 0.75, {"ok": 0.25})
    assert "tuned is better than old." in asked._repr_html_()
    assert ("&lt;script&gt;" in asked._repr_html_(), "<script>" in asked._repr_html_()) == (True, False)


def test_a_callable_that_is_defined_anew_grades_again(here):
    for word, share in (("good", 0.75), ("bad", 0.25)):
        result = jh.Project.check_file(answers("fair"), criterion={"ok": lambda response, word=word: word in response})
        assert result.means == {"ok": share}


def test_a_callable_needs_no_name_and_a_partial_keeps_its_keywords(here):
    def has(response, prompt):
        return prompt in response

    assert jh.Project.check_file(answers("fair"), criterion=partial(has, prompt="good")).means == {"has": 0.75}


def test_a_report_is_never_green_where_the_gate_is_not_met(here):
    here.write("rows.jsonl", answers("fine"))
    here("check", "rows.jsonl", "--criterion", "max_words=5", "--require", "max_words=all")
    here.write("rows.jsonl", json.dumps(answers("fine")[0]))
    for gate in (["--require", "max_words=all"], ["--min-coverage", "0.5"]):
        assert not all(cases_in(here("check", *gate, "--format", "junit", code=3).out).values())
