"""Items' times: `--by day`, `--by week`, `--since` and `sample_per_day`."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from judgehouse import Project
from tests.fake_server import tagged
from tests.projects import judge, pairs

MONDAY = datetime(2026, 3, 2)
POLITE = 'criteria = { polite = "Is it polite?" }'


def traffic(day, count, bad=0, column="time", start=0, first=MONDAY):
    """The first so many of a day's responses are bad."""
    return [
        {"prompt": f"Question {day}-{n}", "response": "bad" if n < bad else "good", "system": "bot"}
        | {column: str(first + timedelta(days=day, seconds=n))}
        for n in range(start, start + count)
    ]


def set_up(workspace, server, rows, more=""):
    workspace.write("logs.jsonl", rows)
    workspace.configure(judge("j", server, ["rate"]), f'[benchmarks.b]\nfiles = ["logs.jsonl"]\n{POLITE}\n{more}')
    return Project(workspace.root)


def test_each_period_has_its_own_rate_and_a_drop_is_marked(workspace, server, tmp_path):
    rows = [row for day in range(9) for row in traffic(day, 40, 20 if day == 7 else 2, "Created At")]
    (project := set_up(workspace, server, rows)).run()
    check = project.check(by="day")
    assert list(check.slices["slice"]) == [f"2026-03-{day:02}" for day in range(2, 11)]
    assert list(check.slices["mean"]) == pytest.approx([0.95] * 7 + [0.5, 0.95])
    assert [row["is_drop"] for row in check.slice_table.records] == [None, *[False] * 6, True, False]
    assert "A drop on 2026-03-09" in str(check)
    assert workspace.sql("select slice from result_slices where is_drop") == [("2026-03-09",)]
    weeks = project.check(by="Week").slices
    assert weeks[["slice", "n"]].to_numpy().tolist() == [["2026-03-02", 280], ["2026-03-09", 80]]

    assert project.check(since="2026-03-09").rows[0]["mean"] == pytest.approx(58 / 80)
    assert not project.check(since="9 March 2026", require={"polite": 0.8})
    assert "no item of bot since" in workspace("check", "--since", "2d", code=2).err
    recent = project.report(output=tmp_path / "report.html").read_text()
    assert "Only the items since 2026-03-09" in recent[: recent.index("</nav>")]
    assert project.check(require={"polite": 0.8})
    page = project.report(output=tmp_path / "report.html").read_text()
    assert "72.5%" in recent
    assert "72.5%" not in page[page.index("polite, over time") :]
    assert "polite, by day" in page
    assert "2026-03-09: 50.0% a significant drop" in page


def test_in_a_report_a_day_without_traffic_leaves_a_gap(workspace, server, tmp_path):
    project = set_up(workspace, server, [row for day in (0, 1, 3) for row in traffic(day, 40, 20 if day == 3 else 2)])
    project.run()
    page = project.report(output=tmp_path / "report.html").read_text()
    assert re.findall(r'<circle cx="([\d.]+)%" cy="(?!50%)', page) == ["12.5", "37.5", "87.5"]


def test_pairs_go_by_time_too(workspace, server):
    rows = [row | {"time": f"{13 + n // 12}/03/2026"} for n, row in enumerate(pairs(24, labelled=False))]
    workspace("add", workspace.write("pairs.jsonl", rows), "--benchmark", "b")
    workspace.configure(judge("j", server, ["direct"]))
    workspace.run()
    table = workspace("compare", "a", "b", "--by", "day", "--format", "json").rows
    assert [(row["slice"], row["n"]) for row in table] == [(None, 24), ("2026-03-13", 12), ("2026-03-14", 12)]
    assert "Of 12 items" in workspace("compare", "a", "b", "--since", "2026-03-14").out


def test_only_what_is_recent_in_a_file_is_paid_for(here, server):
    today = datetime.now(UTC).replace(tzinfo=None) - timedelta(hours=1)
    here.write("logs.jsonl", [row for day in (-9, -8, -1, 0) for row in traffic(day, 10, first=today)])
    model = "--model", "m", "--url", server.url, "--criterion", "polite=Is it polite?"
    assert "20 responses" in here("check", "logs.jsonl", *model, "--since", "7d").out
    assert len(server.requests) == 20


def test_a_days_sample_is_stable_and_a_busy_day_weighs_more(workspace, server):
    rows = traffic(0, 600, bad=600) + traffic(1, 30) + traffic(2, 60)
    (project := set_up(workspace, server, rows, "sample_per_day = 40")).run()
    first = {tagged(body, "instruction") for body in server.requests}
    assert len(first) == 40 + 30 + 40
    check = project.check(by="day")
    assert check.slices[["n", "missing", "mean"]].to_numpy().tolist() == [[40, 0, 0], [30, 0, 1], [40, 0, 1]]
    assert check.rows[0]["ci_low"] < 90 / 690 < check.rows[0]["ci_high"] < 0.35

    workspace.write("logs.jsonl", (rows + traffic(0, 60, start=600))[::-1])
    project.run()
    late = {tagged(body, "instruction") for body in server.requests} - first
    assert 0 < len(late) < 12
    assert all(int(prompt.removeprefix("Question 0-")) >= 600 for prompt in late)
    assert list(project.check(by="day").slices["n"]) == [40, 30, 40]


def test_equal_days_use_their_whole_samples_and_no_sample_shows_that_all_pass(workspace, server):
    rows = [row for day in range(8) for row in traffic(day, 50)]
    (project := set_up(workspace, server, rows, "sample_per_day = 10")).run()
    assert project.check().rows[0]["n"] == len(server.requests) == 80
    of_all = project.check(require={"polite": "all"})
    assert (of_all.passed, of_all.rows[0]["missing"], "remove `sample_per_day`" in of_all.next_step) == (
        False,
        320,
        True,
    )


def test_a_prompt_that_comes_again_on_another_day_is_another_item(workspace):
    workspace.configure(f"[benchmarks.b]\n{POLITE}")
    days = [
        [{"prompt": "Hello", "response": "Hi", "time": f"2026-03-0{day}", "system": "bot"}] * 2
        + [{"prompt": "Help", "response": f"Reply {day}", "time": f"2026-03-0{day}", "system": "bot"}]
        for day in (1, 2, 3)
    ]
    for _ in range(2):
        for number, rows in enumerate(days):
            workspace("add", workspace.write(f"day{number}.jsonl", rows), "--benchmark", "b")
    workspace("add", "day0.jsonl", "day1.jsonl", "day2.jsonl", "--benchmark", "b")
    counts = workspace.raw(
        "select day(time), count(*), count(retired_at), count(old_sides) from items group by 1 order by 1"
    )
    assert counts == [(1, 3, 0, 0), (2, 3, 0, 0), (3, 3, 0, 0)]


def test_files_that_were_added_without_their_time_are_refused(workspace):
    workspace.configure("[benchmarks.b]\ncriteria = { short = { max_words = 5 } }")
    for day in (1, 2):
        rows = [{"prompt": prompt, "response": "Hi", "date": f"2026-03-0{day}"} for prompt in ("Hello", f"Q{day}")]
        workspace("add", workspace.write(f"day{day}.jsonl", rows), "--benchmark", "b")
    assert "--map time=COLUMN" in workspace("check", "--by", "day", code=2).err
    for day in (1, 2):
        workspace("add", f"day{day}.jsonl", "--benchmark", "b", "--map", "time=date")
    assert [row["n"] for row in workspace("check", "--by", "day", "--format", "json").rows] == [4, 2, 2]


def test_an_ambiguous_date_is_refused_only_where_times_are_needed(workspace, server, here):
    rows = [{"prompt": f"Question {n}", "response": "good", "time": f"0{n + 3}/04/2026"} for n in range(3)]
    set_up(workspace, server, rows, "sample_per_day = 5")
    assert "logs.jsonl, the row that asks" in (said := workspace.run(code=2).err)
    assert "may be 3 April or 4 March" in said
    model = "--model", "m", "--url", server.url, "--criterion", "polite=Is it polite?"
    assert (
        "logs.jsonl, row 1: time is" in here("check", here.write("logs.jsonl", rows), *model, "--by", "day", code=2).err
    )
    assert not server.requests

    set_up(workspace, server, rows).run()
    workspace("check")
    assert "may be 3 April" in workspace("check", "--by", "week", code=2).err
    set_up(workspace, server, [*rows, rows[0] | {"prompt": "Later", "time": "13/04/2026"}]).run()
    assert workspace.sql("select distinct month(time) from items") == [(4,)]


def test_a_users_own_columns_keep_their_meaning(workspace, server):
    rows = [row | {"time": 1.5 + n, "day": "Monday"} for n, row in enumerate(traffic(0, 3))]
    (project := set_up(workspace, server, rows)).run()
    assert list(project.check(by="day").slices["slice"]) == ["Monday"]
    assert "has none" in workspace("check", "--by", "week", code=2).err


@pytest.mark.parametrize(
    "row",
    [
        {
            "type": "GENERATION",
            "traceId": "t",
            "input": "Hi",
            "output": "Hello",
            "startTime": "2026-03-02T10:00:00.000Z",
        },
        {
            "run_type": "llm",
            "inputs": {"question": "Hi"},
            "outputs": {"answer": "Hello"},
            "start_time": "2026-03-02 10:00",
        },
        {"trace_id": "t", "request": "Hi", "response": "Hello", "spans": [], "request_time": 1772445600000},
    ],
)
def test_a_trace_has_its_time(workspace, row):
    workspace.configure(f"[benchmarks.b]\n{POLITE}")
    workspace("add", workspace.write("traces.jsonl", [row]), "--benchmark", "b")
    assert workspace.raw("select time, json_exists(extra, 'time') from items") == [(datetime(2026, 3, 2, 10), True)]
