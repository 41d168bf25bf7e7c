"""A sentence is made from the figures beside it, and a link lists what its figure counted."""

import json
import re
from urllib.parse import parse_qsl, urlsplit

import duckdb
import pyarrow as pa
import pytest

import judgehouse as jh
from tests.app.conftest import LONG_JUDGE, column, said
from tests.flows.test_traffic import set_up, traffic


def edited(project, folder, *statements):
    with duckdb.connect((other := project.copy(folder / "edited")).root / "store" / "warehouse.duckdb") as db:
        db.execute("; ".join(statements))
    return other


def charts(app):
    return [json.loads(chart.proto.spec) for chart in app.get("vega_lite_chart")]


def test_a_report_says_once_whether_the_judge_beats_the_baseline_and_names_each_axis(varied, tmp_path):
    page = jh.Project(varied.root).report(benchmark="sample", output=tmp_path / "r.html").read_text("utf-8")
    summary = page[page.index("<nav") : page.index("</nav>")]
    assert "jury agrees with the labels better than simple rules do" in summary
    assert "More labels are needed to choose: the 33 development labels" in summary
    assert "No judge" not in summary
    figures = re.findall(r"(?s)<figure>.*?</figure>", page)
    assert {re.search(r'class="axis-title"[^>]*>([^<,]*)', figure)[1] for figure in figures} == {"win rate", "accuracy"}


def test_the_overview_keeps_to_the_chosen_benchmark_and_else_names_each(open_page, varied):
    app = open_page(varied, "overview")
    assert f"Benchmark sample. {jh.Project(varied.root).recommendation(benchmark='sample').answer}" in said(app)
    assert set(re.findall(r"(?m)^On (\w+)", said(app.selectbox("benchmark").select("quiz").run()))) == {"quiz"}
    assert app.info[0].value.startswith("No responses have been graded by criteria in this benchmark")


def test_the_run_that_made_the_last_build_names_its_benchmark_and_its_judge(open_page, judged):
    assert open_page(judged, "runs").dataframe[0].value[["benchmarks", "judges"]].to_numpy().tolist() == [["b", "j"]]


def test_a_head_that_an_earlier_release_fitted_is_described_in_the_words_of_this_one(varied):
    assert "a head needs" in str(varied.raw("select * from heads"))
    out = " ".join(varied("leaderboard", "--benchmark", "quiz").out.split())
    assert ("the judge is taken at its word" in out, "a head needs" in out) == (True, False)


def test_runs_name_their_benchmark_their_judge_and_the_currency(open_page, varied, tmp_path):
    runs = open_page(varied, "runs").dataframe[0].value.query("command == 'run'")
    assert set(zip(runs["benchmarks"], runs["judges"], strict=True)) == {("support", "paid")}
    (other := varied.copy(tmp_path / "euros")).write(
        "judgehouse.toml", f'currency = "EUR"\n{other.read("judgehouse.toml")}'
    )
    assert open_page(other, "runs").metric[-1].value.endswith(" EUR")
    other.write("judgehouse.toml", '[judges.gpt]\nprovider = "openai"\nmodel = "gpt-4o"')
    assert open_page(other, "runs").metric[-1].value.endswith(" USD")


@pytest.mark.parametrize("split", ["all", "test"])
@pytest.mark.parametrize("measure", ["rmse", "spearman"])
def test_a_leaderboards_sentences_follow_the_split_and_the_measure(open_page, graded, split, measure):
    app = open_page(graded, "leaderboards", judge="j", criterion="clear", split=split, measure=measure)
    board = app.dataframe[0].value.set_index("method")
    assert f"of {board[measure]['baer']:.3f} (95% interval" in said(app)
    assert set(re.findall(r"over (\d+) (?:labelled )?items", said(app))) == {str(board["n"]["baer"])}
    is_verdict = (split, measure) == ("all", "spearman")
    assert ("By Spearman correlation, the" in said(app)) == is_verdict
    assert (f"of {board[measure]['annotator']:.3f}, where baer has" in said(app)) != is_verdict


def test_the_command_too_quotes_only_its_split(graded):
    printed = " ".join(graded("leaderboard", "--judge", "j", "--criterion", "clear", "--split", "test").out.split())
    n = graded.value("select max(n) from rubric_leaderboard where split = 'test'")
    assert ("in the test split" in printed, set(re.findall(r"over (\d+) ", printed))) == (True, {str(n)})


def test_an_open_page_keeps_its_judge_when_a_build_brings_a_better_one(open_page, varied, tmp_path):
    app = open_page(other := varied.copy(tmp_path / "edited"), "leaderboards")
    before = app.selectbox("judge").value
    with duckdb.connect(other.root / "store" / "warehouse.duckdb") as db:
        db.execute("update leaderboard set accuracy = (judge = 'flan')::integer")
    assert app.run().selectbox("split").select("test").run().selectbox("judge").value == before
    assert open_page(other, "leaderboards").selectbox("judge").value == "flan" != before


def test_early_stopping_is_named_only_where_it_happened(open_page, varied, tmp_path):
    other = edited(varied, tmp_path, "update conditions set chosen = 'orbit' where benchmark = 'sample'")
    shown = said(open_page(other, "head", judge="jury"))
    assert ("where orbit has" in shown, "stopped early" in shown) == (True, False)
    with duckdb.connect(other.root / "store" / "warehouse.duckdb") as db:
        db.execute("update evidence set is_skipped = true where judge = 'smol'")
    assert "stopped early" in said(open_page(other, "head", judge="jury"))


def test_the_links_of_a_head_list_the_verdicts_that_were_counted(open_page, varied):
    def accuracy(link):
        items = open_page(varied, "items", **dict(parse_qsl(urlsplit(link).query))).dataframe[0].value
        return (items["label"] == items["verdict"]).mean() + (items["verdict"] == "tie").mean() / 2

    app = open_page(varied, "head", judge="jury")
    route = app.dataframe[0].value.set_index("challenger").loc["route"]
    assert 100 * accuracy(route["link"]) == pytest.approx(route["development_accuracy"])
    drawn = pa.ipc.open_stream(app.get("vega_lite_chart")[-1].proto.datasets[0].data.data).read_all().to_pylist()
    (link,) = {point["link"] for point in drawn} - {None}
    linked = [point["accuracy"] for point in drawn if point["link"]]
    assert linked == pytest.approx([accuracy(link)] * len(linked))
    assert len(linked) < len(drawn)


def test_an_answer_on_data_that_have_changed_links_to_no_items(open_page, varied, tmp_path):
    assert "link" in open_page(varied, "runs").dataframe[1].value
    other = edited(varied, tmp_path, "update results set revision = revision - 1")
    assert not any("link" in table.value for table in open_page(other, "runs").dataframe)


@pytest.mark.parametrize(
    ("page", "titles"), [("systems", ["other system", "system"]), ("leaderboards", ["method", "judge"])]
)
def test_a_heat_map_names_both_axes(open_page, varied, page, titles):
    cells = [chart["layer"][0] for chart in charts(open_page(varied, page)) if "layer" in chart]
    maps = [layer["encoding"] for layer in cells if layer["mark"]["type"] == "rect"]
    assert {(axes["x"]["title"], axes["y"]["title"]) for axes in maps} == {tuple(titles)}


@pytest.mark.parametrize(
    ("search", "condition"),
    [
        ("PROSE", "category = 'prose'"),
        ("11-02-rlhf", "contains(system_b, '11-02')"),
        ("de", "(extra ->> 'language') = 'de' or contains(system_b, 'de')"),
        ("musing", "item_id = 'p9'"),
    ],
)
def test_search_covers_categories_systems_columns_and_thoughts(open_page, varied, tmp_path, search, condition):
    other = edited(varied, tmp_path, "update items set thought_b = 'I am musing.' where item_id = 'p9'")
    found = other.sql(f"select item_id from items where benchmark = 'support' and ({condition}) order by position")
    app = open_page(other, "items", benchmark="support", judge=LONG_JUDGE, search=search)
    assert column(app, 0, "item_id") == [item_id for (item_id,) in found] != []


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("select 2::hugeint << 70 as n", [str(2 << 70)]),
        ("from (values (9007199254740993), (null)) t(n)", ["9007199254740993"]),
        ("select 12345678901234567890.123::decimal(38, 3) as n", ["12345678901234567890.123"]),
        ("from (values (1.5::decimal(38, 1)), (12345678901234567890.1)) t(n)", ["1.5", "12345678901234567890.1"]),
        ("from (values (7), (null)) t(n)", [7]),
    ],
)
def test_sql_shows_every_digit(open_page, judged, query, shown):
    assert open_page(judged, "sql", query=query).dataframe[0].value["n"].dropna().tolist() == shown


def test_run_runs_a_query_again_and_nothing_else_does(open_page, judged):
    first = column(app := open_page(judged, "sql", query="select uuid() as r"), 0, "r")
    assert column(app.selectbox("table").select("items").run(), 0, "r") == first
    assert column(app.button[0].click().run(), 0, "r") != first


def test_the_page_compare_plots_each_day_and_marks_a_drop(open_page, workspace, server):
    set_up(workspace, server, [row for day in range(4) for row in traffic(day, 40, 20 if day == 3 else 2)]).run()
    days = next(table.value for table in open_page(workspace, "compare").dataframe if "day" in table.value)
    assert days["pass_rate"].tolist() == pytest.approx([50, 95, 95, 95])
    assert days.set_index("day")["drop"].dropna().to_dict() == {"2026-03-05": "drop"}
