"""Each page's figures against SQL."""

import json
from urllib.parse import parse_qsl, urlsplit

import duckdb
import pyarrow as pa
import pytest

from judgehouse.app.dashboard.sandbox import ROWS, run_query
from tests.app.conftest import LONG_JUDGE, column, said

PAGES = ("leaderboards", "head", "systems", "judges", "items", "runs", "sql")


def values(project, query):
    return pytest.approx([row[0] for row in project.sql(query)])


def test_leaderboards_follow_the_url_and_write_choices_back(open_page, judged):
    app = open_page(judged, "leaderboards", split="test", category="maths")
    query = "select 100 * accuracy from {} and split = '{}' order by kind = 'bound', accuracy desc"
    assert column(app, 0, "accuracy") == values(
        judged, query.format("category_accuracy where category = 'maths'", "test")
    )
    app.selectbox("category").select("(all)").run().selectbox("split").select("all").run()
    assert column(app, 0, "accuracy") == values(judged, query.format("leaderboard where true", "all"))
    assert app.query_params["split"] in ("all", ["all"])


def test_why_this_head(open_page, judged):
    app = open_page(judged, "head")
    assert column(app, 0, "challenger") == ["stack", "route", "reference", "pointwise", "claims", "orbit"]
    assert column(app, 0, "gain") == values(judged, "select 100 * gain from head_gates order by position")
    assert column(app, 1, "cost_share") == values(judged, "select 100 * cost_share from frontier order by 1")


def test_a_heads_development_accuracy_is_the_leaderboards_and_its_cv_score_has_another_name(open_page, varied):
    gates = open_page(varied, "head", judge="jury").dataframe[0].value.set_index("challenger")
    board = open_page(varied, "leaderboards", judge="jury", split="development").dataframe[0].value.set_index("method")
    assert [name for name in gates if "accuracy" in name] == ["development_accuracy"]
    assert gates["development_accuracy"].to_dict() == board["accuracy"][gates.index].to_dict()
    query = "select 100 * challenger_accuracy from head_gates join conditions using (head_id) "
    query += "where (benchmark, judge) = ('sample', 'jury') order by position"
    assert list(gates["challenger_cv_score"]) == values(varied, query)
    assert list(gates["challenger_cv_score"]) != pytest.approx(list(gates["development_accuracy"]))


@pytest.mark.parametrize(("name", "adjustment"), [("as judged", "none"), ("style control on", "style")])
def test_systems(open_page, judged, name, adjustment):
    app = open_page(judged, "systems", adjustment=name)
    query = f"select rating from system_ranking where method = 'baer' and adjustment = '{adjustment}' order by 1 desc"
    assert column(app, 0, "rating") == values(judged, query)


@pytest.mark.slow
def test_judges(open_page, public):
    app = open_page(public, "judges", benchmark="vicuna80", judge="peers")
    assert {text.value for text in app.text} == {
        row[0] for row in public.sql("select finding from findings where judge = 'peers'")
    }
    assert column(app, 0, "adds") == values(
        public, "select 100 * adds from panel_members where judge = 'peers' order by member"
    )


@pytest.mark.parametrize(
    ("query", "condition"),
    [
        ({"show": "wrong"}, "label * score < 0"),
        ({"show": "failed"}, "item_id in ('p2', 'p3')"),
        ({"search": "<SCRIPT>"}, "item_id = 'p5'"),
    ],
)
def test_items(open_page, judged, query, condition):
    expected = judged.sql(
        f"select item_id from items join predictions using (item_id) "
        f"where method = 'baer' and {condition} order by position"
    )
    assert column(open_page(judged, "items", **query), 0, "item_id") == [item_id for (item_id,) in expected]


def test_runs_of_every_ending_are_shown_with_their_cost(open_page, varied):
    app = open_page(varied, "runs")
    shown = app.dataframe[0].value.query("command == 'run'").set_index("status")
    spent = "select status, sum(200 * prompt_tokens + 1000 * completion_tokens) / 1e6 from runs join calls"
    costs = dict(varied.raw(f"{spent} using (run_id) where command = 'run' group by status"))
    assert list(shown.index) == ["interrupted", "failed", "capped"]
    assert shown["cost"].to_dict() == pytest.approx(costs)
    assert shown["failed_calls"]["failed"] == 2
    metrics = {metric.label: metric.value for metric in app.metric}
    assert metrics["Calls"] == f"{varied.raw('select count(*) from calls')[0][0]:,}"
    assert metrics["Cost"] == f"at least {sum(costs.values()):.2f}"
    assert column(app.selectbox("status").select("capped").run(), 0, "calls") == [8]


def test_pages_open_on_the_best_judge_with_the_oracle_last(open_page, varied):
    best = "select judge from leaderboard join conditions using (benchmark, judge) where (benchmark, method, split) = "
    best += "('sample', 'baer', 'development') order by accuracy desc, is_panel desc, judge limit 1"
    app = open_page(varied, "leaderboards")
    assert app.selectbox("judge").value == varied.value(best)
    assert column(app, 0, "method")[-1] == "oracle"
    app = open_page(varied, "items")
    assert (app.selectbox("judge").value, app.selectbox("method").value) == (varied.value(best), "baer")


def test_a_link_to_something_unknown_says_so(open_page, varied):
    assert "asks for the judge nobody, which is not here" in said(open_page(varied, "overview", judge="nobody"))
    app = open_page(varied, "items", benchmark="sample", judge="smol", item="lost")
    assert "asks for the item lost" in said(app)
    assert "asks for" not in said(app.selectbox("benchmark").select("support").run())


def test_a_choice_outlasts_a_url_that_is_behind(open_page, varied):
    app = open_page(varied, "leaderboards", judge="flan")
    behind = dict(app.query_params)
    app.selectbox("judge").select("smol").run()
    app.query_params = behind
    assert app.selectbox("split").select("test").run().selectbox("judge").value == "smol"


def test_a_head_gives_its_own_account(open_page, varied, tmp_path):
    app = open_page(varied, "head", judge="jury")
    quarter = "select printf('%.1f%%', 100 * {}) from frontier where (judge, budget) = ('jury', 0.25)"
    assert [metric.value for metric in app.metric[:2]] == [
        varied.value(quarter.format(n)) for n in ("cost_share", "accuracy")
    ]
    assert "baer has" not in said(app)

    other = varied.copy(tmp_path / "orbit")
    with duckdb.connect(other.root / "store" / "warehouse.duckdb") as db:
        db.execute("update conditions set chosen = 'orbit' where benchmark = 'sample'")
    app = open_page(other, "head", judge="jury")
    figure = "select printf('%.1f%%', 100 * accuracy) from leaderboard where (benchmark, judge, split, method) = "
    baer, orbit = (varied.value(f"{figure} ('sample', 'jury', 'all', ?)", name) for name in ("baer", "orbit"))
    assert f"baer has {baer} where orbit has {orbit}." in said(app)
    assert {"Its experts", "Weights"} & {title.value for title in app.subheader} == {"Its experts"}


@pytest.mark.parametrize("method", ["baer", "pointwise", "pointwise (protocol)"])
def test_a_system_is_listed_once_and_set_against_the_labels_by_its_verdicts(open_page, varied, method):
    app = open_page(varied, "systems", judge="smol", method=method)
    ranking, by_labels, *deltas = (table.value for table in app.dataframe)
    assert sorted(ranking["system"]) == ["careful", "hasty", "wordy"]
    labels = dict(
        varied.sql(
            "select system, win_rate from system_ranking where (benchmark, judge, adjustment) = "
            "('sample', 'labels', 'none')"
        )
    )
    assert dict(zip(by_labels["system"], by_labels["win_rate"] / 100, strict=True)) == pytest.approx(labels)
    rates = dict(zip(ranking["system"], ranking["win_rate"], strict=True))
    if method == "pointwise (protocol)":
        # It is ranked by its mean probability, and set against the labels by its verdicts.
        query = """
            select name, avg(50 + 50 * side * sign(round(score, 9))) from predictions join (
                select benchmark, item_id, unnest([system_a, system_b]) as name, unnest([1, -1]) as side from items
            ) using (benchmark, item_id)
            where (benchmark, judge, kind, method) = ('sample', 'smol', 'protocol', 'pointwise') group by name
        """
        rates = dict(varied.sql(query))
    expected = {system: rate - 100 * labels[system] for system, rate in rates.items()}
    assert len(deltas) == (method != "pointwise")
    for table in deltas:
        assert dict(zip(table["system"], table["delta"], strict=True)) == pytest.approx(expected)


SUPPORT = {"benchmark": "support", "judge": LONG_JUDGE}
SMOL_IS_WRONG = "(judge, protocol) = ('smol', 'pointwise') and label * preference < 0"


@pytest.mark.parametrize(
    ("query", "condition"),
    [
        (
            SUPPORT | {"system": "old", "split": "test", "slice": "language: he", "category": "maths"},
            "system_b = 'old' and split = 'test' and category = 'maths' and extra::text like '%he%'",
        ),
        (SUPPORT | {"search": "NEEDLE"}, "item_id = 'p6'"),
        (SUPPORT | {"search": "p22"}, "starts_with(item_id, 'p22')"),
        (
            {"benchmark": "sample", "judge": "jury", "method": "smol / pointwise", "show": "wrong"},
            f"item_id in (select item_id from evidence join items using (benchmark, item_id) where {SMOL_IS_WRONG})",
        ),
    ],
)
def test_items_are_filtered(open_page, varied, query, condition):
    found = varied.sql(
        f"select item_id from items where benchmark = ? and {condition} order by position", query["benchmark"]
    )
    assert column(open_page(varied, "items", **query), 0, "item_id") == [item_id for (item_id,) in found] != []


def test_search_finds_a_reference(open_page, varied):
    unsaid = "not contains(lower(prompt || response), lower(reference_answers[1]))"
    item, reference = varied.sql(f"select item_id, reference_answers[1] from items where {unsaid}")[0]
    assert item in column(open_page(varied, "items", benchmark="quiz", search=reference), 0, "item_id")


def test_every_item_can_be_reached(open_page, varied):
    app = open_page(varied, "items", item="p215", **SUPPORT)
    assert (app.code[0].value, app.selectbox("page").value) == ("Question p215", "201 to 230")
    assert column(app, 0, "item_id") == [f"p{number}" for number in range(200, 230)]
    assert app.selectbox("page").select("1 to 200").run().code[0].value == "Question p0"
    assert open_page(varied, "items", item="p215", search="needle", **SUPPORT).code[0].value == "Question p215"


def test_a_failed_judgment_is_marked_though_the_other_order_gave_a_verdict(open_page, judged):
    app = open_page(judged, "items", item="p3", method="direct")
    assert list(app.dataframe[0].value.query("failed == 'yes'")["item_id"]) == ["p2", "p3"]
    assert (
        dict(zip(column(app, 1, "protocol"), column(app, 1, "note"), strict=True))["direct"] == "1 of 2 failed: cut_off"
    )
    assert sum("Failed. The reply was cut off" in text.value for text in app.markdown) == 1


@pytest.mark.parametrize(
    ("page", "query"),
    [
        ("leaderboards", {"judge": "smol", "split": "development", "category": "code"}),
        ("leaderboards", {"benchmark": "helpdesk", "criterion": "helpful", "split": "test"}),
        ("systems", {"benchmark": "sample", "judge": "smol", "method": "pointwise (protocol)"}),
        ("systems", {"benchmark": "helpdesk"}),
        ("compare", SUPPORT | {"by": "language"}),
        ("compare", {"benchmark": "sample", "system": "hasty", "against": "wordy"}),
    ],
)
def test_a_figures_link_lists_as_many_items_as_it_rests_on(open_page, varied, page, query):
    row = open_page(varied, page, **query).dataframe[0].value.iloc[1]
    app = open_page(varied, "items", **dict(parse_qsl(urlsplit(row["link"]).query)))
    assert "asks for" not in said(app)
    assert len(app.dataframe[0].value) == row["n"]


def test_sql_runs_each_of_its_examples(open_page, judged):
    app = open_page(judged, "sql", query="select count(*) as n from items")
    assert column(app, 0, "n") == [80]
    for example in app.selectbox("example").options[1:-1]:
        app.selectbox("example").select(example).run()
        assert app.dataframe[0].value.shape[0] == len(judged.sql(app.text_area("query").value)) > 0


def test_every_page_shows_each_criterion_of_a_panel(open_page, graded):
    for page in PAGES[:5]:
        app = open_page(graded, page, judge="both")
        assert app.text[0].value == "Is it polite? (pass or fail)"
        assert not app.selectbox("criterion").select("clear").run().exception
        assert app.text[0].value == "How clear is it? (from 1 to 5)"
        assert app.dataframe
    open_page(graded, "runs")
    assert len(open_page(graded, "sql", example="Grades furthest from their labels").dataframe[0].value) == 20


@pytest.mark.parametrize(
    ("criterion", "measure", "figure"),
    [("polite", "balanced_accuracy", "100 * balanced_accuracy"), ("clear", "rmse", "rmse")],
)
def test_a_criterions_leaderboard_has_the_annotators_and_words(open_page, graded, criterion, measure, figure):
    app = open_page(graded, "leaderboards", criterion=criterion, split="test")
    scope = f"from rubric_leaderboard where (criterion, judge, split) = ('{criterion}', 'j', 'test')"
    shown = dict(zip(column(app, 0, "method"), column(app, 0, measure), strict=True))
    assert shown == pytest.approx(dict(graded.sql(f"select method, {figure} {scope}")))
    assert "annotator" in shown
    assert any("That is significantly better than " in text.value for text in app.text)


def test_systems_are_on_the_criterions_scale(open_page, graded):
    query = "select {} from rubric_systems where (criterion, judge, adjustment) = {} and method in ('baer', 'labels') "
    query += "order by mean desc"
    app = open_page(graded, "systems", criterion="clear", judge="j", adjustment="corrected by labels")
    assert column(app, 0, "mean") == values(graded, query.format("mean", ("clear", "j", "labels")))
    assert column(app, 1, "mean") == values(graded, query.format("mean", ("clear", "labels", "none")))
    interval = query.format("printf('%.3f to %.3f', ci_low, ci_high)", ("clear", "j", "labels"))
    assert column(app, 0, "mean_low") == [row[0] for row in graded.sql(interval)]
    app = open_page(graded, "systems", criterion="polite", judge="j")
    assert column(app, 0, "pass_rate") == values(graded, query.format("100 * mean", ("polite", "j", "none")))


def test_a_criterions_head_and_audit_leave_out_the_other_criterion(open_page, graded):
    chosen = "select parameters ->> '$.criteria.clear.final.chosen' from heads where judge = 'j' and is_current"
    app = open_page(graded, "head", criterion="clear")
    assert app.text[1].value.endswith(f"({graded.value(chosen)}).")
    assert ("Weights" in [title.value for title in app.subheader]) == (graded.value(chosen) == "ridge")
    app = open_page(graded, "judges", criterion="clear")
    findings = graded.sql("select finding from findings where judge = 'j' and finding not like 'polite: %'")
    assert sorted(text.value for text in app.text[1:]) == sorted(row[0].removeprefix("clear: ") for row in findings)
    assert column(app, 0, "gap") == values(
        graded, "select gap from rubric_agreement where judge = 'j' order by criterion"
    )


def test_a_finding_belongs_to_a_criterion_by_its_column_whatever_its_words(open_page, graded, tmp_path):
    with duckdb.connect((other := graded.copy(tmp_path / "worded")).root / "store" / "warehouse.duckdb") as db:
        db.execute("insert into findings values ('r', 'j', 'head', true, 'polite: on all', null)")
        db.execute("insert into findings values ('r', 'j', 'head', true, 'Only on one', 'polite')")
    for page in ("judges", "head", "leaderboards"):
        shown = said(open_page(other, page, judge="j", criterion="clear"))
        assert ("polite: on all" in shown, "Only on one" in shown) == (True, False)
    rows = other("audit", "--criterion", "polite", "--format", "json").rows
    assert list(rows[0]) == ["benchmark", "judge", "topic", "is_warning", "finding"]
    assert {row["finding"] for row in rows} & {"polite: on all", "Only on one"} == {"Only on one"}


def test_the_weights_of_ridge_are_drawn(open_page, graded):
    weights = graded.value("select parameters -> '$.criteria.clear.final' from heads where judge = 'j' and is_current")
    fit, app = json.loads(weights), open_page(graded, "head", judge="j", criterion="clear")
    assert (fit["chosen"], column(app, 0, "fall_in_error")) == ("ridge", [f"{fit['gain']:.4f}"])
    bars = pa.ipc.open_stream(app.get("vega_lite_chart")[0].proto.datasets[0].data.data).read_all().to_pydict()
    expected = dict(zip(("rate:clear", "rate:polite"), fit["ridge"]["weights"], strict=True))
    assert dict(zip(bars["expert"], bars["weight"], strict=True)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("criterion", "apart"),
    [("faithful", "min(preference) * max(preference) < 0"), ("helpful", "max(probability) - min(probability) > 0.25")],
)
def test_experts_can_disagree_on_a_criterion(open_page, varied, criterion, apart):
    query = f"select item_id from evidence where protocol = 'rate:{criterion}' group by all having {apart}"
    app = open_page(varied, "items", benchmark="helpdesk", judge="jury", criterion=criterion, show="experts disagree")
    assert sorted(column(app, 0, "item_id")) == sorted(item for (item,) in varied.sql(query)) != []


def test_a_wrong_response_opens_with_its_votes_and_its_prompt(open_page, graded):
    app = open_page(graded, "items", criterion="polite", show="wrong")
    wrong = graded.sql(
        "select item_id, value from rubric_predictions "
        "where (criterion, judge, method) = ('polite', 'j', 'baer') and passes::integer != label"
    )
    assert sorted(column(app, 0, "item_id")) == sorted(dict(wrong))
    item = app.selectbox("item").value
    assert column(app, 1, "value")[0] == f"{dict(wrong)[item]:.1%}"
    votes = graded.value("select votes from rubric_labels where item_id = ? and criterion = 'clear'", item)
    assert column(app, 1, "votes")[1] == ", ".join(f"{vote['annotator']}: {vote['label']:g}" for vote in votes)
    assert any("Is it polite?" in code.value for code in app.code)
    passes = "list_sum([vote.label for vote in votes])"
    split = f"select count(*) from rubric_labels where criterion = 'polite' and {passes} in (1, 2)"
    assert len(app.selectbox("show").select("annotators disagree").run().dataframe[0].value) == graded.value(split)
    assert app.selectbox("show").select("failed").run().info[0].value == "No item matches."


def test_an_empty_or_unlabelled_project_says_what_to_run(open_page, workspace):
    assert open_page(workspace, "leaderboards").code[-1].value == "judgehouse run"
    workspace("add", workspace.write("in.csv", "prompt,response_a,response_b\np,x,y\n"), "--benchmark", "b")
    workspace("build")
    for page in ("overview", "compare", *PAGES):
        app = open_page(workspace, page)
        assert page in ("items", "runs", "sql") or "judgehouse " in app.code[-1].value


@pytest.mark.parametrize(
    "query",
    [
        "from read_text('{root}/judgehouse.toml')",
        "from glob('{root}/*')",
        "from read_blob('{root}/store/raw.duckdb')",
        "from read_csv('{url}/chat/completions')",
        "attach '{root}/store/raw.duckdb' as raw (read_only)",
        "copy items to '{root}/out.csv'",
        "create temp table t as select 1",
        "set enable_external_access = true",
        "select 1; select 2",
        "install httpfs",
        "explain analyze copy items to '{root}/out.csv'",
        "copy (pivot items on category using count(*)) to '{root}/out.csv'",
        "select length(string_agg(repeat('x', 100000000), '')) from range(100)",
    ],
)
def test_the_sql_page_reads_the_warehouse_and_nothing_else(judged, server, query):
    answer = run_query(judged.root / "store" / "warehouse.duckdb", query.format(root=judged.root, url=server.url))
    assert answer.table is None
    assert answer.problem
    assert not (judged.root / "out.csv").exists()


@pytest.mark.parametrize("query", ["pivot items on category using count(*) group by split", "explain from items"])
def test_the_sql_page_allows_all_that_only_reads(judged, query):
    assert run_query(judged.root / "store" / "warehouse.duckdb", query).table.rows


def test_the_sql_page_limits_rows_time_and_memory(judged):
    warehouse = judged.root / "store" / "warehouse.duckdb"
    answer = run_query(warehouse, "from range(100000000000)")
    assert (len(answer.table.rows), answer.is_cut) == (ROWS, True)
    assert "took over" in run_query(warehouse, "select sum(hash(range)) from range(100000000000)", seconds=2).problem
    assert "too much memory" in run_query(warehouse, "select repeat('x', 200_000_000)", memory=150 << 20).problem


def test_a_query_whose_process_dies_shows_its_own_error(judged, monkeypatch):
    monkeypatch.setattr("judgehouse.app.dashboard.sandbox.__name__", "absent_module")
    problem = run_query(judged.root / "store" / "warehouse.duckdb", "select 1").problem
    assert ("exit code 1" in problem, "No module named absent_module" in problem) == (True, True)
