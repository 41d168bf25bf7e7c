"""`compare` and `check` record one result, and every front end shows that record."""

import csv
import io
import shlex

import pytest

import judgehouse as jh
from judgehouse.flows.query.results import recorded
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.warehouse import open_warehouse
from tests.app.conftest import column, said
from tests.app.test_report import words
from tests.fake_server import FakeServer, Fault, knowing
from tests.projects import Workspace, judge

CRITERIA = 'criteria = { polite = "Is it polite?", clear = "Is it clear?" }'


def responses(system, prompts=90, good="good good", **fields):
    """`old` is good on every sixth prompt, which is of the team billing, and any other system on the rest."""
    return [
        {"id": f"{system}-{n}", "prompt": f"Q{n}", "system": system, "team": "sales" if n % 6 else "billing"}
        | {"response": f"{good if bool(n % 6) != (system == 'old') else 'bad'} {system} {n}"}
        | fields
        for n in range(prompts)
    ]


def labelled_pairs():
    """The judge has `new` lose p0, p1 and p2. The labels have it win p0, and lose p3."""
    return [
        {
            "id": f"p{n}",
            "prompt": f"P{n}",
            "system_a": "new",
            "system_b": "old",
            "label": "b" if n in (1, 2, 3) else "a",
        }
        | dict(zip(("response_a", "response_b"), ("bad", "good") if n < 3 else ("good", "bad"), strict=True))
        for n in range(14)
    ]


@pytest.fixture(scope="module")
def judging():
    with FakeServer(knowing()) as server:
        yield server


@pytest.fixture(scope="module")
def built(tmp_path_factory, judging):
    workspace = Workspace(tmp_path_factory.mktemp("results"))
    workspace.configure(judge("j", judging, ["direct", "grade", "rate"]))
    for name, rows, more in (
        ("pairs", responses("new") + responses("old"), 'replace = true\nbaseline = "old"'),
        ("short", responses("new", 60) + responses("old"), 'baseline = "old"'),
        ("answers", responses("new", references=["r"]) + responses("old", references=["r"]), ""),
        ("criteria", responses("new") + responses("old"), CRITERIA),
        ("labelled", labelled_pairs(), ""),
        (
            "cleared",
            [row | {"polite": {"new-0": "pass", "new-1": "fail"}.get(row["id"])} for row in responses("new", 13)],
            CRITERIA,
        ),
    ):
        workspace.extend(f'[benchmarks.{name}]\nfiles = ["{workspace.write(f"{name}.jsonl", rows)}"]\n{more}')
    workspace.run()
    return workspace


@pytest.fixture
def shop(built, tmp_path):
    return built.copy(tmp_path / "shop")


def report(workspace, benchmark):
    return words(jh.Project(workspace.root).report(benchmark=benchmark, output=workspace.root / "report.html"))


def badges(app):
    return [text.value for text in app.markdown if "last gate" in text.value]


def on_record(workspace, question):
    with open_warehouse(ProjectDir(workspace.root)) as db:
        return recorded(db, question).latest


@pytest.mark.parametrize(
    ("command", "benchmark", "flags", "figure"),
    [
        ("compare", "pairs", {"require_better": True}, "win_rate"),
        ("compare", "answers", {"require_better": True}, "win_rate"),
        ("compare", "criteria", {"criterion": "clear", "fail_if_worse": True}, "win_rate"),
        ("check", "criteria", {"require": {"polite": 0.6}}, "mean"),
    ],
)
def test_every_front_end_has_the_same_figures_and_verdict(shop, open_page, command, benchmark, flags, figure):
    systems = ["new", "old"] if command == "compare" else ["new"]
    result = getattr(jh.Project(shop.root), command)(*systems, benchmark=benchmark, by="team", worst=2, **flags)
    (row,) = result.rows
    # The whole would pass, and the team billing fails it.
    assert (row[figure], result.passed) == (pytest.approx(75 / 90), False)
    assert list(result.slices[figure]) == [0, 1]
    stored = on_record(shop, result.question)
    assert (stored.question, stored.rows, stored.table.records) == (result.question, result.rows, result.table.records)
    assert (str(stored), stored.to_markdown()) == (str(result), result.to_markdown())

    interval, title = f"{row['ci_low']:.1%} to {row['ci_high']:.1%}", result.parts[0].cases[0].title
    page, overview = (open_page(shop, name, benchmark=benchmark) for name in ("compare", "overview"))
    assert column(page, 0, "win_rate" if figure == "win_rate" else "pass_rate") == [0, 100]
    assert f"{result.verdict}\n{result.reason}" in said(overview)
    _, *asked = shlex.split(page.code[0].value)
    texts = [
        said(page),
        report(shop, benchmark),
        shop(*asked, code=3).out,
        shop(*asked, "--format", "markdown", code=3).out,
    ]
    for text in texts:
        assert [part for part in (result.verdict, result.reason, "83.3%", interval, title) if part not in text] == []
    as_json = shop(*asked, "--format", "json", code=3).rows
    as_csv = list(csv.DictReader(io.StringIO(shop(*asked, "--format", "csv", code=3).out)))
    for rows in (as_json, as_csv):
        assert [float(rows[0][name]) for name in (figure, "ci_low", "ci_high")] == [
            row[figure],
            row["ci_low"],
            row["ci_high"],
        ]
        assert ([float(part[figure]) for part in rows[1:]], rows[0]["reason"]) == ([0, 1], result.reason)


def test_a_file_that_answers_60_of_90_prompts_cannot_be_called_better(shop, open_page):
    def shown():
        pages = (said(open_page(shop, name, benchmark="short")) for name in ("compare", "overview"))
        return [*pages, report(shop, "short")]

    previewed, preview = shown(), jh.Project(shop.root).preview("new", "old", benchmark="short")
    result = jh.Project(shop.root).compare("new", "old", benchmark="short")
    assert (result.verdict, result.row["missing"]) == ("Too many verdicts are missing to tell which is better.", 30)
    assert (preview.reason, preview.is_recorded, result.is_recorded) == (result.reason, False, True)
    for text in (*previewed, *shown()):
        assert (result.verdict in text, result.reason in text, "new is better" in text) == (True, True, False)


def test_a_check_that_meets_one_requirement_of_two_is_not_met(shop, open_page):
    shop("check", "new", "--benchmark", "criteria", "--require", "polite=0.6", "--require", "clear=0.95", code=3)
    assert open_page(shop, "compare", benchmark="criteria").selectbox("criterion").value == "clear"
    page = open_page(shop, "compare", benchmark="criteria", criterion="polite")
    assert "Gate (polite above 60%, clear above 95%): NOT met." in said(page)
    assert [badge.startswith(":red-badge[The last gate was NOT met") for badge in badges(page)] == [True]


def test_an_answer_is_out_of_date_once_its_own_benchmark_changes(shop, open_page):
    for benchmark in ("answers", "pairs"):
        shop("compare", "new", "old", "--benchmark", benchmark, "--fail-if-worse")
    assert badges(open_page(shop, "compare", benchmark="pairs"))[0].startswith(":green-badge[The last gate was met")
    shop.write("pairs.jsonl", responses("new", good="bad bad") + responses("old"))
    shop.run()
    for name in ("compare", "overview"):
        page = open_page(shop, name, benchmark="pairs")
        assert page.warning[0].value.startswith("Out of date")
        assert badges(page)[0].startswith(":gray-badge[Out of date: the last gate was met")
    assert "Out of date: this answer" in report(shop, "pairs")
    assert "Out of date" not in report(shop, "answers")

    # A later answer without a gate does not make the gate current again.
    shop("compare", "new", "old", "--benchmark", "pairs")
    page = open_page(shop, "compare", benchmark="pairs")
    assert ("new is worse than old." in said(page), list(page.warning)) == (True, [])
    assert badges(page)[0].startswith(":gray-badge[Out of date")


def test_the_page_shows_the_slices_and_the_method_that_were_asked_for(shop, open_page):
    asked = "compare new old --benchmark pairs --judge j --method direct --by team --fail-if-worse"
    shop(*asked.split(), code=3)
    page = open_page(shop, "compare")
    assert page.code[0].value == f"judgehouse {asked}"
    assert ("NOT met" in said(page), "by j (direct)" in said(page)) == (True, True)
    assert (column(page, 0, "slice"), column(page, 1, "passed")) == (["billing", "sales"], ["no"])


def test_a_slice_that_fails_a_check_is_flagged(shop, open_page):
    shop("check", "new", "--benchmark", "criteria", "--require", "polite=0.6", "--by", "team", code=3)
    assert column(open_page(shop, "compare"), 0, "finding") == ["below", "not significantly below"]
    assert "billing significantly below" in report(shop, "criteria")
    # The record holds ten of the fifteen failures, and a report can ask for all.
    fuller = jh.Project(shop.root).report(benchmark="criteria", output=shop.root / "fuller.html", worst=15)
    assert words(fuller).count("Low on polite") == 15


def test_earlier_answers_stay_beside_a_failed_run(shop, judging, open_page, monkeypatch):
    result = jh.Project(shop.root).compare("new", "old", benchmark="pairs", fail_if_worse=True)
    shop.write(
        "pairs.jsonl", [row | {"response": f"later {row['response']}"} for row in responses("new")] + responses("old")
    )
    monkeypatch.setattr(judging, "script", lambda body: Fault(400))
    shop.run("--benchmark", "pairs", code=1)
    page, overview = open_page(shop, "compare"), open_page(shop, "overview")
    for text in (said(page), said(overview), report(shop, "pairs")):
        assert result.reason in text
    for warnings in ([w.value for w in page.warning], [w.value for w in overview.warning], [report(shop, "pairs")]):
        assert ("Out of date" in warnings[0], "The last run" in warnings[-1]) == (True, True)
    assert column(page, 0, "win_rate") == [pytest.approx(100 * result.win_rate)]
    # The other way round there is no record, and no verdict to preview.
    mirrored = page.selectbox("system").select("old").run()
    assert "has no verdict" in said(mirrored)
    assert column(mirrored, 0, "win_rate") == [pytest.approx(100 - 100 * result.win_rate)]


def test_answers_stay_when_new_guidelines_leave_no_verdict(shop, open_page):
    library = jh.Project(shop.root)
    results = {
        "pairs": library.compare("new", "old", benchmark="pairs", fail_if_worse=True),
        "criteria": library.check("new", benchmark="criteria", require={"polite": 0.6}),
    }
    shop.write("harsh.md", "Be harsh.")
    shop.write("judgehouse.toml", shop.read("judgehouse.toml").replace("files =", 'guidelines = "harsh.md"\nfiles ='))
    shop("build")
    for name, result in results.items():
        pages = [open_page(shop, page, benchmark=name) for page in ("compare", "overview")]
        for text in (*map(said, pages), report(shop, name)):
            assert result.reason in text
        assert "Out of date" in pages[0].warning[0].value


def test_labels_overrule_the_judge_in_the_worst_cases(shop, open_page):
    library = jh.Project(shop.root)
    result = library.compare("new", "old", benchmark="labelled", worst=5)
    assert list(zip(result.worst["item_id"], result.worst["by_label"], strict=True)) == [
        ("p1", False),
        ("p2", False),
        ("p3", True),
    ]
    assert (result.row["wins"], result.row["losses"], result.win_rate) == (11, 3, pytest.approx(11 / 14))
    for text in (str(result), said(open_page(shop, "compare")), report(shop, "labelled")):
        assert ("p0," in text, "labels overrule the judge on 2" in text) == (False, True)
    items = open_page(shop, "items", benchmark="labelled", system="new", against="old", show="losses")
    assert column(items, 0, "item_id") == ["p1", "p2", "p3"]
    worst = library.preview("new", benchmark="cleared", worst=13).worst.groupby("criterion")["item_id"]
    assert {name: "new-0" in list(ids) for name, ids in worst} == {"clear": True, "polite": False}
    assert worst.first()["polite"] == "new-1"


def test_other_slices_of_a_recorded_answer_are_a_preview(shop, open_page):
    result = jh.Project(shop.root).compare("new", "old", benchmark="pairs", require_better=True)
    assert open_page(shop, "compare").selectbox("by").value == "(none)"
    page = open_page(shop, "compare", by="team")
    assert (result.verdict in said(page), column(page, 0, "finding")[0]) == (True, "worse")
    assert any("not part of the recorded answer" in caption.value for caption in page.caption)


def test_a_quoted_response_goes_with_its_item(shop, open_page):
    def quoted():
        return {text for (text,) in shop.raw("select response from result_cases")}

    shop("compare", "new", "old", "--benchmark", "answers")
    result = jh.Project(shop.root).compare("new", "old", benchmark="labelled")
    assert {"bad new 0", "good good old 0"} <= quoted()
    shop("erase", "--item", "old-0", "--benchmark", "answers", "--yes")
    assert "good good old 0" not in quoted()
    shown = said(open_page(shop, "compare", benchmark="answers"))
    assert (": new-0\n" in shown, ": new-12\n" in shown) == (False, True)

    shop.write(
        "labelled.jsonl", [row | {"response_a": "changed"} if row["id"] == "p1" else row for row in labelled_pairs()]
    )
    shop.extend("[store]\nkeep_retired_days = 0")
    shop.run("--benchmark", "labelled")
    assert list(on_record(shop, result.question).worst["item_id"]) == ["p2", "p3"]


def test_a_slices_name_goes_with_its_last_item(shop):
    def slices():
        return {name for (name,) in shop.raw("select slice from result_slices")}

    callers = {"p0": "Ann", "p1": 4155550123, "p2": "Bob", "p3": "Bob"}
    rows = [row | {"caller": callers.get(row["id"], "others")} for row in labelled_pairs()]
    shop.write("labelled.jsonl", rows)
    shop.run("--benchmark", "labelled")
    shop("compare", "new", "old", "--benchmark", "labelled", "--by", "caller")
    assert slices() == {"Ann", "4155550123", "Bob", "others"}
    shop("erase", "--item", "p1", "--item", "p2", "--benchmark", "labelled", "--yes")
    assert slices() == {"Ann", "[erased]", "Bob", "others"}

    shop.write("labelled.jsonl", [rows[0] | {"caller": "others", "response_a": "changed"}, *rows[3:]])
    shop.extend("[store]\nkeep_retired_days = 0")
    shop.run("--benchmark", "labelled")
    assert slices() == {"[erased]", "Bob", "others"}
