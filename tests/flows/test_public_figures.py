"""The warehouse against figures that others published, and against our own targets on their data."""

import json

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from tests import public_data

pytestmark = pytest.mark.slow


def board(public, column, benchmark, judge, method):
    query = f"select {column} from leaderboard where (benchmark, judge, method, split) = (?, ?, ?, 'all')"
    return public.value(query, benchmark, judge, method)


def test_every_folder_loads_with_its_stated_rows(public):
    rows = public("benchmarks", "--format", "json").rows
    assert {row["benchmark"]: (row["items"], row["imported_verdicts"]) for row in rows} == {
        "llmbar": (419, 419 * 37 * 2),
        "adversarial": (319, 319 * 12 * 2),
        "natural": (100, 100 * 12 * 2),
        "study": (100, 2300),
        "judgebench": (350, 350 * 4),
        "alpaca-eval": (805, 805),
        "arena-hard": (7, 14),
        "vicuna80": (800, 4800),
        "nq301": (1486, 1486 * 3),
        "evouna-nq": (15_098, 0),
        "hh-rlhf": (2312, 0),
    }
    assert public.value("select count(*) from items where benchmark = 'vicuna80' and label = 0") == 96
    assert public.value("select count(category) from items where benchmark = 'llmbar'") == 0


def test_all_of_llmbars_statistics_files(public):
    found = public.sql("""
        select extra ->> 'subset', judge, protocol, shown, count(*) filter (score * label > 0), count(*)
        from judgments join items using (benchmark, item_id) where benchmark = 'llmbar' group by all
    """)
    ours = {row[:4]: f"{row[4]} / {row[5]}" for row in found}
    files = list((public_data.ROOT / "llmbar").rglob("statistics.json"))
    assert len(files) == 185
    for file in files:
        theirs, (subset, _, judge, protocol, _) = json.loads(file.read_text()), file.parts[-5:]
        for shown, name in (("ab", "correct_False"), ("ba", "correct_True")):
            assert ours[subset, judge, protocol, shown] == theirs[name].partition(" =")[0], file


def test_judgebench(public):
    query = (
        "select judge, correct, n from leaderboard where (benchmark, kind, split) = ('judgebench', 'protocol', 'all')"
    )
    assert sorted(public.sql(query)) == [
        ("Skywork/Skywork-Reward-Gemma-2-27B", 225, 350),
        ("internlm/internlm2-20b-reward", 222, 350),
        ("o1-mini-2024-09-12", 230, 350),
    ]
    assert board(public, "tied", "judgebench", "o1-mini-2024-09-12", "arena_hard") == 81


@pytest.mark.parametrize(
    ("benchmark", "judge", "method", "win_rates"),
    [
        ("vicuna80", "gpt4", "review", [0.244531, 0.708594, 0.342188, 0.856250, 0.348438]),
        ("vicuna80", "labels", "labels", [0.285938, 0.689062, 0.314062, 0.821875, 0.389062]),
        ("alpaca-eval", "weighted_alpaca_eval_gpt4_turbo", "alpaca_eval", [0.09622453, 0.90377547]),
    ],
)
def test_published_win_rates(public, benchmark, judge, method, win_rates):
    rows = public("rank", "--benchmark", benchmark, "--judge", judge, "--method", method, "--format", "json").rows
    assert [row["win_rate"] for row in sorted(rows, key=lambda row: row["system"])] == pytest.approx(
        win_rates, abs=5.1e-7
    )


@pytest.mark.parametrize(("judge", "floor"), [("GPT-4", 0.865), ("ChatGPT", 0.61), ("LLaMA2", 0.61), ("three", 0.905)])
def test_baer_on_llmbar(public, judge, floor):
    assert board(public, "accuracy", "llmbar", judge, "baer") >= floor
    assert board(public, "coverage", "llmbar", judge, "baer") == 1


def test_a_head_fitted_on_the_adversarial_pairs_is_near_the_mean_on_the_natural_ones(public):
    baer, mean, stack = (board(public, "accuracy", "natural", "ChatGPT", name) for name in ("baer", "mean", "stack"))
    assert (baer, stack < 0.3) == (pytest.approx(mean, abs=0.025), True)


def test_a_heads_win_rates_are_near_the_count_of_verdicts(public):
    query = (
        "select win_rate from system_ranking where (judge, method, adjustment) = ('claude', ?, 'none') order by system"
    )
    assert np.ravel(public.sql(query, "baer")) == pytest.approx(np.ravel(public.sql(query, "vote")), abs=0.02)
    query = "select self_preference from self_preference where judge = 'claude' and method = ?"
    assert public.value(query, "baer") == pytest.approx(public.value(query, "vote"), abs=0.02)


def test_calibraeval_decides_the_studys_pairs(public):
    assert board(public, "tied", "study", "granite", "calibraeval") == 0
    assert board(public, "accuracy", "study", "granite", "calibraeval") == pytest.approx(0.8, abs=0.04)


def test_the_audit_owns_up_to_inversion_and_to_the_shorter_baseline(public):
    for judge in ("three", "ChatGPT"):
        findings = public("audit", "--benchmark", "llmbar", "--judge", judge, "--format", "json").rows
        warnings = {row["topic"]: row["finding"] for row in findings if row["is_warning"]}
        assert "owes that gain to inversion" in warnings["inversion"]
        assert "the shorter response scores 72.8%" in warnings["baseline"]


def test_the_nq301_panel_beats_its_members(public):
    vote = board(public, "kappa", "nq301", "graders", "vote")
    assert round(vote, 3) == 0.709
    assert vote > max(board(public, "kappa", "nq301", judge, "grade") for judge in ("gpt-4", "davinci", "bem"))
    assert board(public, "kappa", "nq301", "graders", "baer") >= 0.70


def test_intervals_in_sql_match_resampling_prompts(public):
    rows = public.sql("""
        select list([label, sign(score)]) from predictions join items using (benchmark, item_id)
        where (benchmark, judge, method) = ('nq301', 'bem', 'grade') group by prompt_id order by prompt_id
    """)
    prompts = [np.array(pairs) for (pairs,) in rows]
    draws = np.random.default_rng(0).integers(0, len(prompts), (1000, len(prompts)))
    samples = [np.vstack([prompts[at] for at in draw]).T for draw in draws]
    assert board(public, "kappa", "nq301", "bem", "grade") == pytest.approx(cohen_kappa_score(*np.vstack(prompts).T))
    for ends, measure in (
        ("[ci_low, ci_high]", lambda a, b: np.mean(a == b)),
        ("[kappa_low, kappa_high]", cohen_kappa_score),
    ):
        resampled = np.quantile([measure(*sample) for sample in samples], [0.025, 0.975])
        assert board(public, ends, "nq301", "bem", "grade") == pytest.approx(resampled, abs=0.008)


def test_without_shared_prompts_the_interval_is_wilsons_and_the_test_is_students(public):
    wilson = stats.binomtest(222, 350).proportion_ci(method="wilson")
    judge = "internlm/internlm2-20b-reward"
    assert board(public, "[ci_low, ci_high]", "judgebench", judge, "reward_model") == pytest.approx(wilson, abs=1e-6)
    key = "benchmark = 'judgebench' and judge = 'o1-mini-2024-09-12'"
    ((rival, p_value),) = public.sql(
        f"select rival, p_value from gains where {key} and method = 'baer' and split = 'all'"
    )
    credit = (
        "select (1 + sign(score) * label) / 2 from predictions join items using (benchmark, item_id) "
        f"where {key} and method = ? order by item_id"
    )
    assert p_value == pytest.approx(
        np.nan_to_num(stats.ttest_rel(public.sql(credit, "baer"), public.sql(credit, rival)).pvalue[0], nan=1), abs=1e-3
    )


def frontier(public, judge):
    return public(
        "leaderboard", "--view", "frontier", "--benchmark", "llmbar", "--judge", judge, "--format", "json"
    ).rows


def test_stopping_on_the_llmbar_panel(public):
    points = {(point["rule"], point["budget"]): point for point in frontier(public, "three")}
    assert points["exact", None]["agreement"] == 1
    assert points["exact", None]["asked_share"] <= 0.6
    assert points["budget", 0.25]["asked_share"] <= 0.25
    assert points["budget", 0.25]["accuracy"] >= points["full", None]["accuracy"] - 0.01


@pytest.mark.parametrize("judge", ["three", "GPT-4"])
def test_a_budget_is_no_worse_beyond_noise_than_a_fixed_subset_at_its_cost(public, judge):
    points = frontier(public, judge)
    for point in (point for point in points if point["rule"] == "budget"):
        fixed = [p["accuracy"] for p in points if p["rule"] == "subset" and p["cost_share"] <= point["cost_share"]]
        assert point["accuracy"] >= max(fixed) - 0.015


def test_outside_ratings_are_correlated_with_each_judge(public, tmp_path):
    (tmp_path / "elo.csv").write_text(
        "Model;Elo\ngpt4;1250\nclaude;1150\nvicuna-13b;1050\ngpt35;1040\nbard;1000\nelse;1\n"
    )
    rows = public("rank", "--benchmark", "vicuna80", "--against", tmp_path / "elo.csv", "--format", "json").rows
    assert {row["judge"] for row in rows} == {"gpt4", "claude", "gpt35", "peers", "labels"}
    assert [(row["systems"], row["kendall"]) for row in rows if row["judge"] == "labels"] == [(5, pytest.approx(1))]
