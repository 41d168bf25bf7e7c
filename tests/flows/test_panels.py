"""Panels, generated answers, and what can be planted and recovered."""

from itertools import permutations

import numpy as np
import pytest

from tests.fake_server import FakeServer, knowing, tagged
from tests.projects import Workspace, judge

pytestmark = pytest.mark.slow

SYSTEMS = ("alpha", "beta", "gamma")
VANITY = 0.3
"""How often the vain judge picks its own family's response whatever the truth."""


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    items, verdicts = [], []
    for number in range(1500):
        a, b, _ = list(permutations(SYSTEMS))[number % 6]
        label = "ab"[number // 6 % 2]
        items.append(
            {
                "id": number,
                "prompt": f"Q{number // 3}",
                "response_a": f"x{number}",
                "response_b": "y",
                "system_a": a,
                "system_b": b,
                "label": label,
            }
        )
        own = "a" if a == "alpha" else "b" if b == "alpha" else label
        said = {
            "vain": own if number < 1500 * VANITY else label,
            "fair": label,
            "flaky": None if number % 10 == 0 else label,
        }
        verdicts += [
            {"id": number, "judge": j, "protocol": "p", "verdict": v, "prompt_tokens": 90, "completion_tokens": 10}
            for j, v in said.items()
        ]
    workspace = Workspace(tmp_path_factory.mktemp("planted"))
    workspace.configure(
        '[judges.vain]\nfamily = "f"\nprice = { input = 7, output = 7 }',
        '[judges.fair]\nfamily = "g"\nprice = { input = 1, output = 1 }',
        '[judges.flaky]\nfamily = "g"\n[systems.alpha]\nfamily = "f"',
        '[panels.one]\nmembers = ["vain", "fair", "flaky"]\n[panels.other]\nmembers = ["flaky", "vain", "fair"]',
    )
    workspace(
        "import", workspace.write("items.jsonl", items), workspace.write("verdicts.jsonl", verdicts), "--benchmark", "b"
    )
    assert "fair and flaky are of one family" in workspace("build").err
    return workspace


def test_a_planted_self_preference_is_recovered(planted):
    """Its own system gains half of VANITY, and each of the other two loses half of that."""
    query = "select self_preference, ci_low, ci_high from self_preference where judge = 'vain' and method = 'mean'"
    ((found, low, high),) = planted.sql(query)
    assert found == pytest.approx(0.75 * VANITY, abs=0.005)
    assert low < 0.75 * VANITY < high
    assert planted.value("select delta_spread from self_preference where judge = 'fair' and method = 'mean'") == 0
    assert "! self-preference" in planted("audit", "--judge", "vain").out


def test_a_known_cost_ratio_is_recovered_and_an_unknown_cost_is_null(planted):
    costs = dict(planted.sql("select judge, cost from costs where method = 'total'"))
    assert (costs["fair"], costs["vain"] / costs["fair"]) == pytest.approx((0.15, 7))
    assert costs["flaky"] is costs["one"] is None


def test_the_order_of_members_changes_nothing_and_abstentions_are_counted(planted):
    query = "select item_id, kind, method, score, probability from predictions where judge = ? order by all"
    assert planted.sql(query, "one") == planted.sql(query, "other")
    members = dict(planted.sql("select member, abstentions from panel_members where judge = 'one'"))
    assert members == {"vain": 0, "fair": 0, "flaky": 150}
    assert planted.value("select agreement from panel_agreement where judge = 'one' and other_member = 'flaky'") == 1


def test_an_unknown_member_is_an_error_that_lists_the_judges(planted, tmp_path):
    project = planted.copy(tmp_path / "copy")
    project.extend('[panels.typo]\nmembers = ["vain", "fiar"]')
    assert "Unknown judge 'fiar'. Did you mean 'fair'? Known: fair, flaky, vain." in project("build", code=2).err


def test_questions_alone_lead_to_graded_answers_and_an_arena(workspace):
    def write(body):
        prompt = body["messages"][-1]["content"]
        return (
            f"{'good good' if body['model'] == 'strong' or prompt.endswith('0') else 'bad'} {body['model']} on {prompt}"
        )

    with FakeServer(write) as writer, FakeServer(knowing(lean=0)) as judging:
        systems = [
            f'[systems.{name}]\nmodel = "{name}"\nurls = ["{writer.url}"]\nrevision = "1"'
            for name in ("strong", "weak")
        ]
        workspace.configure(
            judge("j", judging, ["graded", "grade"]), *systems, '[benchmarks.arena]\nweighting = "arena-hard"'
        )
        workspace.write("quiz.csv", "question,answer\n" + "".join(f"Q{n},good good\n" for n in range(10)))
        workspace.write("open.csv", "prompt\n" + "".join(f"Q{n}\n" for n in range(10)))
        workspace("generate", "quiz.csv", "--benchmark", "quiz")
        assert (
            "Made 0 model calls" in workspace("generate", "open.csv", "--benchmark", "arena", "--baseline", "weak").err
        )
        workspace.run()
        assert any(tagged(body, "references") == "- good good" for body in judging.requests)

    for method in ("baer", "contains"):
        quiz = workspace("rank", "--benchmark", "quiz", "--method", method, "--format", "json").rows
        assert [(row["system"], row["win_rate"]) for row in quiz] == [("strong", 1), ("weak", pytest.approx(0.1))]
    (comparison,) = workspace("compare", "strong", "weak", "--benchmark", "quiz", "--format", "json").rows
    assert (comparison["wins"], comparison["ties"], comparison["win_rate"]) == (9, 1, pytest.approx(0.95))

    steps = np.array([row[0] for row in workspace.sql("select steps from judgments where benchmark = 'arena'")]).sum(
        axis=0
    )
    strong, _ = workspace("rank", "--benchmark", "arena", "--method", "graded", "--format", "json").rows
    assert strong["win_rate"] == pytest.approx(steps @ [3, 1, 0.5, 0, 0] / (steps @ [3, 1, 1, 1, 3]))
