"""`recommend` on a built project, and its settings at work."""

import json
import random
import shutil
import tomllib

import duckdb
import pytest

import judgehouse as jh
from tests.fake_server import FakeServer, knowing
from tests.projects import Workspace, judge, pairs
from tests.rubric_rows import CRITERIA, responses

NOISE = {"small-model": 1.0, "large-model": 0.0}
PAIRS = pairs(100)
CASCADE = """[panels.b-jury]
members = ["small", "large"]
ask = ["small/direct"]
then = ["large/direct"]
sure = 0.8
serves = ["b"]"""
JURY = """[panels.r-jury]
members = ["large"]
ask = ["large/rate:polite", "large/rate:clear"]
serves = ["r"]"""


def script(body):
    def quality(text):
        return text.count("good") - text.count("bad") + random.Random(text).gauss(0, NOISE[body["model"]])

    return knowing(quality, lean=0)(body)


@pytest.fixture(scope="module")
def court():
    with FakeServer(script) as server:
        yield server


@pytest.fixture(scope="module")
def built(tmp_path_factory, court):
    """The search reads no panel. So its settings are pasted in beforehand, and one build serves both steps."""
    workspace = Workspace(tmp_path_factory.mktemp("recommending"))
    workspace.configure(
        judge("small", court, ["direct", "rate"], "price = { input = 0.1, output = 0.1 }"),
        judge("large", court, ["direct", "rate"], "price = { input = 5, output = 5 }"),
        f"[benchmarks.r.criteria]\n{CRITERIA}",
        '[benchmarks.few]\njudges = ["org/rm"]',
        CASCADE,
        JURY,
    )
    workspace("add", workspace.write("pairs.jsonl", PAIRS), "--benchmark", "b")
    workspace("add", workspace.write("responses.jsonl", responses(30)), "--benchmark", "r")
    workspace("add", workspace.write("few.jsonl", pairs(12, name="f")), "--benchmark", "few")
    verdicts = [{"id": f"f{n}", "judge": "org/rm", "protocol": "reward", "verdict": "a"} for n in range(12)]
    workspace("import", workspace.write("verdicts.jsonl", verdicts), "--benchmark", "few")
    workspace.run()
    return workspace


@pytest.fixture
def copied(built, tmp_path):
    return built.copy(tmp_path / "copy")


@pytest.fixture
def plain(monkeypatch):
    """No jury that learns takes part."""
    monkeypatch.setattr("judgehouse.heads.learned_juries.LearnedSearch._designs", lambda *_: ())


def advised(workspace, benchmark):
    return jh.Project(workspace.root).recommendation(benchmark=benchmark)


def test_the_command_leads_with_the_answer_and_ends_with_settings_that_can_be_appended(copied, plain):
    copied.configure(copied.read("judgehouse.toml").replace(CASCADE, ""))
    first, *rest = (out := copied("recommend", "--benchmark", "b").out).splitlines()
    assert first.startswith("Use small, then large for the hardest ")
    assert max(map(len, rest)) <= 80
    assert out.endswith(f"which adds to judgehouse.toml:\n\n{CASCADE}\n")
    frame = jh.Project(copied.root).recommend(benchmark="b")
    assert frame.judges.tolist() == [
        row["judges"] for row in copied("recommend", "--benchmark", "b", "--format", "json").rows
    ]
    assert frame[frame.method == "alone"].judges.tolist() == [["small"], ["large"]]
    assert (frame.recommended.sum(), frame.attrs["notes"][-1]) == (1, CASCADE)


def test_a_cascade_gives_its_accuracy_and_cost_in_a_build_a_run_predict_and_the_library(
    copied, court, no_builds, plain
):
    found = advised(copied, "b")
    chosen, large = found.advice[0].recommended, found.advice[0].options[-1]
    assert (found.settings, found.notes[-1]) == (CASCADE, "judgehouse.toml has it already:")
    board = "select accuracy from leaderboard where judge = 'b-jury' and method = 'baer' and split = 'development'"
    assert copied.value(f"{board} and benchmark = 'b'") == pytest.approx(chosen.measured)
    assert chosen.cost < 0.7 * large.cost

    # The same responses to other prompts cost new calls, and get the same replies.
    development = {row[0] for row in copied.sql("select item_id from items where benchmark = 'b' and split != 'test'")}
    rows = [row for row in PAIRS if row["id"] in development]

    def again(mark):
        return [{"prompt": row["prompt"] + mark} | {k: row[k] for k in ("response_a", "response_b")} for row in rows]

    def share_right(verdicts):
        return sum(verdict == row["label"] for verdict, row in zip(verdicts, rows, strict=True)) / len(rows)

    project, cost = jh.Project(copied.root), pytest.approx(chosen.cost * len(rows) / 1000, rel=0.03)
    scores = project.judge("b-jury", benchmark="b").score_many(again("!"))
    assert (share_right(s.verdict for s in scores), sum(s.cost for s in scores)) == (
        pytest.approx(chosen.measured),
        cost,
    )
    court.requests.clear()
    predicted = project.predict(again("?"), benchmark="b", judge="b-jury", score_only=True)
    assert share_right(predicted.verdict) == pytest.approx(chosen.measured)
    assert len(court.requests) == pytest.approx(chosen.calls * len(rows) / 1000)
    project.add(again("."), benchmark="b")
    assert project.run(benchmark="b").cost == cost


def test_each_criterion_gets_a_judge_and_only_labelled_items_still_go_to_all(copied, court, no_builds):
    found = advised(copied, "r")
    assert [(own.criterion, own.measure) for own in found.advice] == [("polite", "accuracy"), ("clear", "spearman")]
    assert found.settings == JURY
    board = "select {} from rubric_leaderboard where judge = 'r-jury' and criterion = ? and method = ? and split = ?"
    for own in found.advice:
        query = board.format(own.measure)
        assert copied.value(query, own.criterion, "mean", "development") == pytest.approx(own.recommended.measured)
        # On development items, each fold has its own rescaling. On all others, one keeps the mean's order.
        assert copied.sql(query, own.criterion, "baer", "test") == copied.sql(query, own.criterion, "mean", "test")
    project = jh.Project(copied.root)
    project.add(responses(2, labelled=False, name="u"), benchmark="r")
    project.add(responses(1, name="l"), benchmark="r")
    court.requests.clear()
    project.run(benchmark="r")
    models = [body["model"] for body in court.requests if "Question" in body["messages"][1]["content"]]
    assert (models.count("small-model"), models.count("large-model")) == (3 * 2, 9 * 2)


def test_no_test_label_is_read(built, copied):
    shutil.copy(built.root / "store/warehouse.duckdb", path := copied.root / "changed.duckdb")
    with duckdb.connect(path) as db:
        db.execute("update items set label = -label where split = 'test'")
        db.execute(
            "update rubric_labels set label = 1 where item_id in (select item_id from items where split = 'test')"
        )
    path.replace(copied.root / "store/warehouse.duckdb")
    assert [advised(copied, name) for name in "br"] == [advised(built, name) for name in "br"]


def test_a_learned_head_that_does_better_is_named_and_a_judge_of_few_items_is_left_out(copied, plain):
    with duckdb.connect(copied.root / "store/warehouse.duckdb") as db:
        db.execute("update leaderboard set accuracy = 0.999 where judge = 'small' and method = 'baer'")
        db.execute("delete from evidence where judge = 'large' and item_id like 'p_'")
        db.execute("delete from evidence where judge = 'large' and item_id like 'p1_'")
    (found,) = advised(copied, "b").advice
    assert [(option.name, option.quality is None) for option in found.options] == [("small", False), ("large", True)]
    assert "large/direct" in found.notes[-2]
    assert found.notes[-1].startswith("With weights that were learned from the labels, small does better, at 99.9%.")


def test_few_labels_and_no_price_until_one_is_set(copied):
    found = advised(copied, "few")
    assert found.answer.startswith("More labels are needed to choose")
    assert (found.settings, found.advice[0].unit) == (None, "calls")
    assert found.notes[0].startswith("No price is known for org/rm, so options are compared in calls.")
    copied.extend('[judges."org/rm"]\nprice = { input = 1, output = 0 }')
    found = advised(copied, "few")
    characters = sum(len(row["prompt"] + row["response_a"] + row["response_b"]) for row in pairs(12, name="f")) / 12
    costs = {option.name: option.cost for option in found.advice[0].options}
    assert costs["org/rm"] == pytest.approx((characters / 4 + 100) / 1000)
    assert found.notes[0].startswith("Costs are estimates for org/rm")


def test_a_corrected_price_counts_at_once_and_cached_tokens_have_theirs(copied):
    def cost():
        return next(option.cost for option in advised(copied, "b").advice[0].options if option.name == "large")

    before = cost()
    built = copied.sql("select 1000 * cost_per_item from costs where (benchmark, judge) = ('b', 'large')")
    assert pytest.approx(before) in [own for (own,) in built]
    copied.configure(copied.read("judgehouse.toml").replace("5, output = 5", "10, output = 10, cached_input = 0"))
    assert cost() == pytest.approx(2 * before)
    with duckdb.connect(copied.root / "store" / "warehouse.duckdb") as db:
        db.execute("update calls set cached_tokens = prompt_tokens // 2")
    assert before < cost() < 1.2 * before


def test_settings_take_a_free_name_and_name_the_jury_that_they_replace(copied):
    copied.configure(copied.read("judgehouse.toml").replace("sure = 0.8", "sure = 0.75"))
    found = advised(copied, "b")
    assert "Adopting it takes b from the `serves` of b-jury." in found.notes
    assert list(tomllib.loads(f"{copied.read('judgehouse.toml')}\n{found.settings}")["panels"])[-1] == "b-jury-2"
    copied.write("judgehouse.toml", "# Mine.\n" + copied.read("judgehouse.toml"))
    copied("recommend", "--benchmark", "b", "--adopt")
    panels = tomllib.loads(text := copied.read("judgehouse.toml"))["panels"]
    assert (panels["b-jury"]["serves"], panels["b-jury-2"]["serves"], text[:7]) == ([], ["b"], "# Mine.")
    assert copied.value("select is_validated from conditions where judge = 'b-jury-2'")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"members": ["small"]}, "at least 2 judges"),
        ({"members": ["small", "large"], "serves": ["b"]}, "serves needs the experts"),
        ({"members": ["small", "large"], "ask": ["small/direct"]}, "give every member one"),
        ({"members": ["small"], "ask": ["small/direct", "direct"]}, "MEMBER/PROTOCOL"),
        ({"members": ["small"], "ask": ["small/direct"], "then": ["small/direct"]}, "named twice"),
        (
            {"members": ["small"], "ask": ["small/rate:polite"], "then": ["small/rate:clear"]},
            "`then` needs learns = true",
        ),
        ({"members": ["small"], "ask": ["small/direct"], "measures": True}, "measures is for a jury that learns"),
        ({"members": ["small"], "learns": True, "check": ["small/direct"]}, "needs something to learn from"),
        ({"members": ["small"], "learns": True, "measures": True, "then": ["small/direct"]}, "passed_on go together"),
        ({"members": ["small"], "learns": True, "ask": ["small/direct"], "like": ["small/direct"]}, "named twice"),
        (
            {"members": ["small"], "learns": True, "measures": True, "then": ["small/rate:clear"], "passed_on": 0.2},
            "a scale has no verdict to be unsure of",
        ),
    ],
)
def test_a_jury_that_cannot_work_is_refused(copied, keys, message):
    copied.extend("[panels.odd]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items()))
    assert message in copied("recommend", "--benchmark", "b", code=2).err


def test_a_benchmark_must_be_named_and_known(built):
    assert "Choose one with --benchmark: b, few, r." in built("recommend", code=2).err
    assert "polite" in built("recommend", "--benchmark", "r", "--criterion", "polit", code=2).err
