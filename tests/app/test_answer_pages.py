"""The overview and the page Compare, against what the library and the commands say."""

import duckdb
import pytest

import judgehouse as jh
from tests.app.conftest import LONG_JUDGE, column, said


def test_the_overview_answers_the_four_questions_and_nothing_is_written(open_page, varied):
    def files():
        return {path: path.stat().st_mtime_ns for path in varied.root.rglob("*")}

    before, project = files(), jh.Project(varied.root)
    app = open_page(varied, "overview")
    compared, checked = varied.value("select min(reason) from comparisons"), varied.value("select reason from checks")
    last = project.preview("new", "old", benchmark="support", judge=LONG_JUDGE)
    assert last.reason.rstrip(".") in compared
    for answer in ("Gate (not significantly worse): met.", compared, checked):
        assert answer in said(app)
    assert project.recommendation(benchmark="sample").answer in said(app)
    surest = varied.value(
        "select arg_max(item_id, abs(score)) from predictions join items using (benchmark, item_id) "
        "where (benchmark, judge, method) = ('sample', 'jury', 'baer') and label * score < 0 and items.split != 'test'"
    )
    assert f"Its surest mistake is {surest}:" in said(app)
    badges = "".join(text.value for text in app.markdown)
    assert badges.index("The last gate was met") < badges.index("The last gate was NOT met")
    assert not app.switch_page("views/compare.py").run().exception
    assert files() == before


def test_the_default_judge_is_the_recommended_one(open_page, graded):
    (recommended,) = {
        name for own in jh.Project(graded.root).recommendation().advice for name in own.recommended.judges
    }
    app = open_page(graded, "overview")
    assert f"On r, by {recommended}" in said(app)
    assert app.switch_page("views/judges.py").run().selectbox("judge").value == recommended


def test_a_comparison_has_its_slices_trend_and_worst_cases(open_page, varied):
    app = open_page(varied, "compare", benchmark="support", by="language")
    found = jh.Project(varied.root).preview("new", "old", benchmark="support", judge=LONG_JUDGE, by="language")
    assert column(app, 0, "win_rate") == pytest.approx(list(100 * found.slices["win_rate"]))
    assert column(app, 1, "win_rate") == pytest.approx([100 * found.win_rate] * 2)
    assert [code.value for code in app.code[1::3]] == list(found.worst["prompt"][:5])
    mirrored = app.selectbox("system").select("old").run()
    assert column(mirrored, 1, "win_rate") == pytest.approx([100 - 100 * found.win_rate] * 2)


@pytest.mark.parametrize(
    "query",
    [
        {"benchmark": "support", "judge": LONG_JUDGE, "system": "old", "against": "new"},
        {"benchmark": "quiz", "judge": "granite", "system": "hasty", "against": "careful"},
        {"benchmark": "helpdesk", "judge": "smol", "system": "wordy", "against": "hasty", "criterion": "helpful"},
    ],
)
def test_the_losses_that_are_listed_are_those_that_were_counted(open_page, varied, query):
    names = {name: value for name, value in query.items() if name not in ("system", "against")}
    found = jh.Project(varied.root).preview(query["system"], query["against"], worst=200, **names)
    app = open_page(varied, "items", show="losses", **query)
    assert sorted(column(app, 0, "item_id")) == sorted(found.worst["item_id"]) != []


def test_test_labels_choose_neither_the_judge_nor_the_mistakes(open_page, varied, tmp_path):
    with duckdb.connect((other := varied.copy(tmp_path / "split")).root / "store" / "warehouse.duckdb") as db:
        db.execute("delete from comparisons; delete from results where other_system is not null")
        db.execute("update leaderboard set accuracy = ((judge = 'flan') = (split = 'development'))::integer")
        db.execute("update predictions set probability = (score > 0)::integer where split = 'test'")
        db.execute("update items set label = -label where split = 'test'")
    report = jh.Project(other.root).report(benchmark="sample", output=tmp_path / "r.html", worst=100).read_text("utf-8")
    shown = said(open_page(other, "overview", benchmark="sample"))
    assert ("flan as a judge of sample" in report, "On sample, by flan" in shown) == (True, True)
    assert ("the judge says" in report, "Its surest mistake is" in shown) == (True, True)
    for (item,) in other.sql("select item_id from items where (benchmark, split) = ('sample', 'test')"):
        assert (f">{item}: the judge says" in report, f"mistake is {item}:" in shown) == (False, False)


def test_a_check_has_its_trend(open_page, varied):
    app = open_page(varied, "compare", benchmark="helpdesk", criterion="helpful")
    assert column(app, 0, "mean") == [pytest.approx(varied.value("select mean from checks"))]
    assert app.code[0].value == "judgehouse check hasty --benchmark helpdesk --judge granite --require helpful=4.5"


def test_a_check_has_its_slices_and_lowest_responses(open_page, graded):
    app = open_page(graded, "compare", judge="j", system="weak", criterion="polite")
    found = jh.Project(graded.root).preview("weak", judge="j")
    slices, worst = (frame.query("criterion == 'polite'") for frame in (found.slices, found.worst))
    assert column(app, 0, "pass_rate") == pytest.approx(list(100 * slices["mean"]))
    assert [code.value for code in app.code[2::2]] == list(worst["response"][:5])


def test_settings_that_cannot_be_read_stop_only_what_needs_them(open_page, graded, tmp_path):
    (project := graded.copy(tmp_path / "edited")).write("judgehouse.toml", "[judges")
    assert "judgehouse.toml" in said(open_page(project, "overview"))
    assert open_page(project, "leaderboards").dataframe
