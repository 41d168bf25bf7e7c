"""Self-preference, rankings and reward scores, on imported verdicts whose truth is known. One build serves all."""

import numpy as np
import pytest

import judgehouse as jh
from judgehouse.heads.rankings import DIFFERENT_OPPONENTS
from tests.projects import Workspace

SETTINGS = """
[judges.unsure]
family = "f"
[judges.vain]
family = "f"
[systems.own]
family = "f"
[benchmarks.graded.criteria]
good = "Is it good?"
"""
JURY = """[panels.{}-jury]
members = ["rm"]
ask = ["rm/reward{} > {}"]"""
JURIES = {
    "graded": JURY.format("graded", ":good", 6.422),
    "answers": JURY.format("answers", "", 6.422),
    "large": JURY.format("large", "", 164.22),
}


def verdict(number, judge, **said):
    return {"id": number, "judge": judge, "protocol": "p", **said}


def own_family(is_pair):
    """`own` is right on 30% of 200 prompts and `other` on the rest. `vain` also backs `own` on 40 more."""
    items, verdicts = [], []
    for n in range(200):
        wins = {"unsure": n < 60, "vain": n < 100}
        if is_pair:
            sides = {"response_a": f"x{n}", "response_b": f"y{n}", "system_a": "own", "system_b": "other"}
            items.append({"id": n, "prompt": f"Q{n}", **sides, "label": "a" if n < 60 else "b"})
            verdicts += [verdict(n, judge, probability=0.8 if won else 0.2) for judge, won in wins.items()]
            continue
        for system, is_own in (("own", True), ("other", False)):
            row = {"id": f"{system}{n}", "prompt": f"Q{n}", "response": system, "references": ["r"], "system": system}
            items.append(row | {"label": (n < 60) == is_own})
            verdicts += [verdict(row["id"], j, probability=0.8 if won == is_own else 0.2) for j, won in wins.items()]
    return items, verdicts


def chain():
    items, verdicts = [], []
    for a, b, wins in (("A", "B", 60), ("B", "C", 80), ("C", "D", 95), ("E", "D", 90)):
        for n in range(100):
            sides = {"response_a": a, "response_b": b, "system_a": a, "system_b": b}
            items.append({"id": f"{a}{n}", "prompt": f"Q{n}", **sides})
            verdicts.append(verdict(f"{a}{n}", "unsure", verdict="a" if n < wins else "b"))
    return items, verdicts


def rewards(criterion=None, scaled=float):
    """65% pass. Their scores are about 8, and the others' about 5."""
    draw = np.random.default_rng(0)
    passes = (draw.random(400) < 0.65).tolist()
    items, verdicts = [], []
    for n, passed in enumerate(passes):
        known = {criterion: passed} if criterion else {"references": ["r"], "label": passed}
        items.append({"id": n, "prompt": f"Q{n}", "response": f"Text {n:03}", **known})
        said = {"protocol": "reward", "score": scaled(draw.normal(8 if passed else 5))}
        verdicts.append(verdict(n, "rm", **said) | ({"criterion": criterion} if criterion else {}))
    return items, verdicts


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("rates"), "\n".join([SETTINGS, *JURIES.values()]))
    given = {"pairs": own_family(True), "quiz": own_family(False), "chain": chain()}
    given |= {"graded": rewards("good"), "answers": rewards(), "large": rewards(scaled=lambda score: 100 + 10 * score)}
    for name, (items, verdicts) in given.items():
        workspace("add", workspace.write("items.jsonl", items), "--benchmark", name)
        workspace("import", workspace.write("verdicts.jsonl", verdicts), "--benchmark", name)
    workspace("build")
    return workspace


@pytest.mark.parametrize("benchmark", ["pairs", "quiz"])
def test_self_preference_counts_verdicts(built, benchmark):
    where = "where benchmark = ? and method in ('p', 'mean', 'vote')"
    found = built.sql(f"select distinct judge, round(self_preference, 9) from self_preference {where}", benchmark)
    assert sorted(found) == [("unsure", 0), ("vain", 0.4)]
    query = f"select distinct judge, win_rate, round(delta, 9) from system_deltas {where} and system = 'own'"
    assert sorted(built.sql(query, benchmark)) == [("unsure", 0.3, 0), ("vain", 0.5, 0.2)]
    for judge, is_warned in (("unsure", False), ("vain", True)):
        assert ("! self-preference" in built("audit", "--benchmark", benchmark, "--judge", judge).out) == is_warned


@pytest.mark.parametrize(("method", "rate"), [("p", 0.38), ("mean", 0.38), ("vote", 0.3), ("baer", 0.3)])
def test_a_ranking_says_when_it_is_a_mean_of_probabilities(built, method, rate):
    ranking = jh.Project(built.root).rank(benchmark="pairs", judge="unsure", method=method)
    assert ranking.set_index("system").win_rate["own"] == pytest.approx(rate)
    assert ("mean probability" in str(ranking.attrs["notes"])) == (rate == 0.38)


def test_rank_and_the_report_say_when_systems_met_different_opponents(built, tmp_path):
    project = jh.Project(built.root)
    ranking = project.rank(benchmark="chain")
    assert list(zip(ranking.system, ranking.win_rate.round(3), strict=True))[::3] == [("A", 0.6), ("E", 0.9)]
    for benchmark, count in (("chain", 1), ("pairs", 0)):
        said = " ".join(built("rank", "--benchmark", benchmark, "--judge", "unsure").out.split())
        built("report", "--benchmark", benchmark, "--judge", "unsure", "-o", page := tmp_path / f"{benchmark}.html")
        assert (said.count(DIFFERENT_OPPONENTS), page.read_text().count(DIFFERENT_OPPONENTS)) == (count, count)


@pytest.mark.parametrize("benchmark", JURIES)
def test_reward_scores_are_recommended_with_a_cut_and_the_jury_scores_so(built, benchmark):
    found = jh.Project(built.root).recommendation(benchmark=benchmark)
    chosen = found.advice[0].recommended
    assert (found.settings, found.notes[-1]) == (JURIES[benchmark], "judgehouse.toml has it already:")
    assert 0.915 < chosen.quality <= chosen.measured < 0.96
    board = "rubric_leaderboard" if benchmark == "graded" else "leaderboard"
    query = f"select split, accuracy from {board} where benchmark = ? and judge = ? and method = 'baer'"
    accuracy = dict(built.sql(query, benchmark, found.panel))
    assert (accuracy["development"], accuracy["test"] > 0.9) == (pytest.approx(chosen.measured), True)
