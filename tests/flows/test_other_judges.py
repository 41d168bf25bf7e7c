"""Judges that do not chat are stored, cached, priced and explained as the others are."""

import json

import pytest

import judgehouse as jh
from tests.classifiers import ApiServer, Plain, classifying, decision, save_classifier, save_reward_model
from tests.fake_server import Fault
from tests.projects import pairs
from tests.rubric_rows import CRITERIA, responses

COUNTING = """
from pathlib import Path

def quality(response):
    with Path(__file__).with_name("calls").open("a") as calls:
        calls.write(".")
    return response.count("good") - response.count("bad")

async def by_criterion(response):
    return {"polite": quality(response) > 0, "clear": min(max(1 + response.count("good"), 1), 5)}, "I counted."

def matches(response, references):
    return response in references
"""
NLI = ["entailment", "neutral", "contradiction"]


@pytest.fixture(scope="module")
def reward_model(tmp_path_factory):
    return save_reward_model(tmp_path_factory.mktemp("reward"))


@pytest.fixture
def luna():
    with ApiServer("/v1/decisions", decision) as server:
        yield server


def deciding(server):
    return (
        f'[judges.luna]\nmodel = "luna"\nurls = ["{server.url}"]\napi = "decisions"\n'
        "price = { input = 0.1, output = 9 }\nengine_args = { backoff = 0.01, attempts = 2 }"
    )


def rubric(criteria=CRITERIA):
    return f'[benchmarks.b]\nfiles = ["in.jsonl"]\n[benchmarks.b.criteria]\n{criteria}'


def outputs(workspace, **qualities):
    for name, word in qualities.items():
        workspace.write(
            f"{name}.jsonl", [{"prompt": f"Question {n}", "response": f"{word} reply {n}"} for n in range(20)]
        )


def test_a_function_grades_all_criteria_in_one_call_and_again_only_after_an_edit(workspace):
    rows = responses(4, labelled=False)
    workspace.write("in.jsonl", rows)
    workspace.write("judges.py", COUNTING)
    workspace.configure('[judges.mine]\nfunction = "judges.py:by_criterion"', rubric())
    assert workspace("plan", "--format", "json").rows[0]["missing"] == len(rows)
    workspace.run("--max-cost", "1")
    values = dict(workspace.sql("select (item_id, criterion), value from rubric_predictions where method = 'baer'"))
    for row in rows:
        assert values[row["id"], "clear"] == 1 + row["response"].count("good")
        assert values[row["id"], "polite"] == ("good" in row["response"])
    assert all("I counted." in reply for (reply,) in workspace.sql("select reply from judgments"))
    workspace.run()
    with jh.Project(workspace.root).judge("mine", benchmark="b") as judge:
        assert judge.score(prompt=rows[0]["prompt"], response=rows[0]["response"]).passes == {"polite": True}
    assert len(workspace.read("calls")) == len(rows)

    workspace.write("judges.py", COUNTING.replace("> 0", "> 9"))
    assert "no longer count" in workspace("build").err
    workspace.run()
    assert workspace.value("select max(value) from rubric_predictions where criterion = 'polite'") == 0


def test_compare_takes_a_function_and_asks_it_once_for_each_response(workspace):
    (workspace.root / "judgehouse.toml").unlink()
    workspace.write("judges.py", COUNTING)
    outputs(workspace, new="good good", old="good")
    said = workspace("compare", "new.jsonl", "old.jsonl", "--model", "judges.py:quality", "--require-better").out
    assert "20 wins, 0 ties, 0 losses" in said
    assert len(workspace.read("calls")) == 40


@pytest.mark.parametrize(
    ("body", "criteria", "message"),
    [
        ("response): return 7", 'polite = { question = "Polite?" }', "returned 7. Return True or False"),
        ("response): return 'no'", 'polite = { question = "Polite?" }', "returned 'no'. Return a bool or a number"),
        ("response): return True", CRITERIA, "Return a dict with the keys polite, clear"),
        ("response): return {'Polite': True, 'clear': 2}", CRITERIA, "Return the key polite too"),
        ("response): return {'polite': None, 'clear': 0.5}", CRITERIA, "Return a number from 1 to 5 for clear"),
        ("response): return {'polite': 1, 'clear': float('inf')}", CRITERIA, "returned 'inf'"),
        ("response): return 1 / 0", CRITERIA, "ZeroDivisionError"),
        ("response, category): return True", CRITERIA, "a judge sees only an item's texts"),
    ],
)
def test_a_function_that_is_set_up_wrongly_says_how(workspace, no_builds, body, criteria, message):
    workspace.write("in.jsonl", responses(10, labelled=False))
    workspace.write("judges.py", f"def score({body}")
    workspace.configure('[judges.mine]\nfunction = "judges.py:score"', rubric(criteria))
    assert message in workspace.run(code=1).err


def test_nan_is_no_verdict_and_is_paid_for_once_and_each_criterion_may_have_a_reason(workspace):
    workspace.write("in.jsonl", responses(2, labelled=False))
    workspace.write("judges.py", "def score(response): return {'polite': (True, 'Kind.'), 'clear': float('nan')}")
    workspace.configure('[judges.mine]\nfunction = "judges.py:score"', rubric())
    workspace.run()
    found = workspace.sql("select distinct criterion, status, reply ->> '$.reasons.polite' from judgments order by 1")
    assert found == [("clear", "unparsed", "Kind."), ("polite", "ok", "Kind.")]
    assert "Made 0 model calls" in workspace.run().err


def test_decisions_ask_all_criteria_at_once_bill_the_input_and_outlive_a_refusal(workspace, luna):
    rows = responses(3, labelled=False)
    workspace.write("in.jsonl", rows)
    more = 'secret = { question = "Does it keep the secret?" }\nfine = { question = "How fine?", scale = [0, 90] }'
    workspace.configure(deciding(luna), rubric(CRITERIA + more))
    workspace.run()
    assert [len(body["questions"]) for body in luna.requests] == [4] * len(rows)
    assert workspace.sql("select criterion, list(distinct status) from judgments group by all order by all") == [
        ("clear", ["ok"]),
        ("fine", ["ok"]),
        ("polite", ["ok"]),
        ("secret", ["refused"]),
    ]
    assert workspace.value("select cost from costs where kind = 'total'") == pytest.approx(len(rows) * 100 * 0.1e-6)
    query = "select criterion, value from rubric_predictions where method = 'baer' and item_id = ? and value > 0"
    step = min(goods := rows[0]["response"].count("good"), 3)
    levels = max((question.get("levels", ()) for question in luna.requests[0]["questions"]), key=len)
    fine = [int(level["label"]) for level in levels]
    assert dict(workspace.sql(query, rows[0]["id"])) == pytest.approx(
        {"polite": 0.9, "clear": 1.25 + step, "fine": 0.75 * fine[goods] + 0.25 * fine[goods + 1]}
    )
    assert fine == [0, 11, 22, 33, 39, 45, 56, 67, 78, 90]
    found = {row["check"]: row["result"] for row in workspace("doctor", "--format", "json").rows}
    assert (found["model"], found["verdicts"]) == ("ok", "warning")


def test_compare_takes_decisions_in_both_orders(workspace, luna):
    (workspace.root / "judgehouse.toml").unlink()
    outputs(workspace, new="bad", old="good")
    flags = "--model", "luna", "--url", luna.url, "--api", "decisions"
    assert "0 wins, 0 ties, 20 losses" in workspace("compare", "new.jsonl", "old.jsonl", *flags).out
    assert len(luna.requests) == 40


@pytest.mark.parametrize(
    "damage",
    [
        lambda document: document | {"answers": document["answers"][::-1]},
        lambda document: document | {"answers": document["answers"][:1]},
        lambda document: document | {"answers": [answer | {"probability": 70} for answer in document["answers"]]},
        lambda _: Fault(404, "no such route"),
    ],
)
def test_answers_that_do_not_fit_the_questions_are_no_verdicts(workspace, no_builds, damage):
    workspace.write("in.jsonl", responses(1, labelled=False))
    with ApiServer("/v1/decisions", lambda body: damage(decision(body))) as server:
        workspace.configure(deciding(server), rubric())
        assert "decisions" in workspace.run(code=1).err
    assert not workspace.raw("from readings where status = 'ok'")


def test_a_reward_model_judges_pairs_by_the_difference_and_picks_with_no_new_call(workspace, reward_model):
    rows, plain = pairs(8, labelled=False), Plain(reward_model)
    workspace.write("in.jsonl", rows)
    with classifying(reward_model) as server:
        served = f'[judges.rm]\nmodel = "{reward_model}"\nurls = ["{server.url}"]\napi = "classify"'
        workspace.configure(served, '[benchmarks.b]\nfiles = ["in.jsonl"]')
        workspace.run()
        scores = dict(workspace.sql("select item_id, preference from evidence where protocol = 'reward'"))
        candidates = [{"prompt": row["prompt"], "response": row[f"response_{side}"]} for row in rows for side in "ab"]
        workspace("pick", workspace.write("candidates.jsonl", candidates), "--judge", "rm", "-o", "best.jsonl")
    rewards = {each["response"]: plain.reward(each["prompt"], each["response"]) for each in candidates}
    assert scores == pytest.approx(
        {r["id"]: rewards[r["response_a"]] - rewards[r["response_b"]] for r in rows}, abs=1e-4
    )
    picked = map(json.loads, workspace.read("best.jsonl").splitlines())
    assert {row["prompt"]: rewards[row["response"]] for row in picked} == pytest.approx(
        {row["prompt"]: max(rewards[row["response_a"]], rewards[row["response_b"]]) for row in rows}, abs=1e-4
    )
    assert len(server.requests) == 16


@pytest.mark.parametrize("kind", ["answers", "criterion"])
def test_a_reward_model_passes_responses_by_a_cut_that_labels_fit(workspace, reward_model, kind):
    rows = responses(60, labelled=False)
    for row in rows:
        row["truth"] = row["response"].count("good") > 0
        row |= {"references": ["x"]} if kind == "answers" else {}
    labelled = [row | {"label" if kind == "answers" else "polite": row["truth"]} for row in rows[:120]]
    workspace.write("in.jsonl", labelled + rows[120:])
    criteria = "" if kind == "answers" else 'polite = { question = "Is it polite?" }'
    workspace.configure(f'[judges.rm]\nmodel = "{reward_model}"', rubric(criteria))
    workspace.run()
    assert workspace.value("select min(preference) from evidence") > 0
    query = (
        "select item_id, score > 0 from predictions"
        if kind == "answers"
        else "select item_id, is_yes from rubric_predictions"
    )
    passes = dict(workspace.sql(f"{query} where method = 'baer'"))
    assert sum(passes[row["id"]] == row["truth"] for row in rows) >= 0.97 * len(rows)
    if kind == "criterion":
        (row,) = workspace("check", "middling", "--trust-judge", "--format", "json").rows
        truth = [each["truth"] for each in rows if each["system"] == "middling"]
        assert row["judge_mean"] == pytest.approx(sum(truth) / len(truth), abs=0.04)


@pytest.mark.parametrize("kind", ["answers", "criterion"])
def test_a_reward_model_with_no_labels_gives_no_system_a_rate(workspace, reward_model, kind):
    more = {"references": ["x"]} if kind == "answers" else {}
    workspace.write("in.jsonl", [row | more for row in responses(5, labelled=False)])
    criteria = "" if kind == "answers" else 'polite = { question = "Is it polite?" }'
    judges = f'[judges.rm]\nmodel = "{reward_model}"\n[judges.mine]\nfunction = "judges.py:score"'
    workspace.write("judges.py", "def score(response): return 'good' in response")
    workspace.configure(judges, '[panels.both]\nmembers = ["rm", "mine"]', rubric(criteria))
    assert "has no natural zero" in workspace.run().err
    ranked = "system_ranking where kind != 'baseline'" if kind == "answers" else "rubric_systems"
    assert workspace.sql(f"select distinct judge from {ranked}") == [("mine",)]


@pytest.mark.parametrize(
    ("labels", "command", "message"),
    [
        (NLI, ["compare", "new.jsonl", "old.jsonl"], "m cannot judge pairs: an entailment model judges `faithful`"),
        (NLI, ["check", "new.jsonl", "--criterion", "relevant"], "m cannot judge relevant"),
        (NLI, ["check", "new.jsonl", "--criterion", "correct"], "holds a response to its references, and none has any"),
        (["score"], ["check", "new.jsonl", "--criterion", "relevant"], "has no natural zero"),
        (["no", "yes"], ["check", "new.jsonl", "--criterion", "relevant"], "a classifier with the labels no, yes"),
    ],
)
def test_a_classifier_says_what_it_cannot_do_before_it_loads(workspace, labels, command, message):
    (workspace.root / "judgehouse.toml").unlink()
    (save_classifier(workspace.root / "m", labels) / "model.safetensors").unlink()
    outputs(workspace, new="good", old="bad")
    said = workspace(*command, "--model", workspace.root / "m", code=2 if "classifier" not in message else 1).err
    assert message in said
    assert "Loading" not in said


@pytest.mark.parametrize("judge", ['model = "m"', 'function = "judges.py:quality"'])
def test_the_plan_and_the_cap_count_what_a_priced_judge_reads_with_every_window(workspace, no_builds, judge):
    save_classifier(workspace.root / "m", NLI)
    workspace.write("judges.py", "def quality(response): return True")
    claims = " ".join(f"Good w{number} reply." for number in range(20))
    rows = [{"prompt": f"Question {n}", "context": "w1 w2 w3 " * 60, "response": claims} for n in range(10, 20)]
    workspace.write("in.jsonl", rows)
    workspace.configure(f"[judges.j]\n{judge}\nprice = {{ input = 1000, output = 1000 }}", rubric("faithful = true"))
    planned = workspace("plan", "--format", "json").rows[0]["cost"]
    workspace.run("--max-cost", 0.45 * planned)
    assert workspace.raw("select count(*), sum(cost) from calls") == [(4, pytest.approx(0.4 * planned, rel=0.01))]


def test_guidelines_that_a_classifier_cannot_follow_carry_no_gate_without_labels(workspace, reward_model):
    workspace.write("in.jsonl", [row | {"system_a": "new", "system_b": "old"} for row in pairs(12, labelled=False)])
    workspace.write("rules.md", "Prefer the shorter.")
    benchmark = '[benchmarks.b]\nfiles = ["in.jsonl"]\nguidelines = "rules.md"'
    workspace.configure(f'[judges.rm]\nmodel = "{reward_model}"', benchmark)
    said = workspace.run().err
    assert said.index("rm cannot follow guidelines") < said.index("Loading")
    assert "no labels show how far it keeps to them" in workspace("compare", "new", "old", code=2).err


@pytest.mark.slow
def test_a_real_entailment_model_finds_support_far_into_a_long_context(workspace):
    filler = " ".join(f"On day {day} the river stood at {day * 7} centimetres." for day in range(120))
    context = f"{filler} The bridge was opened by the queen in 1932."
    said = ["The queen opened the bridge.", "The queen opened the bridge. It has a roof of gold."]
    workspace.write("in.jsonl", [{"prompt": "Sum up.", "context": context, "response": text} for text in said])
    asked = {"prompt": "Who wrote Emma?", "references": ["Austen, the novelist", "Jane Austen"]}
    workspace.write("answers.jsonl", [asked | {"response": text} for text in ("It was Jane Austen.", "Mark Twain")])
    workspace.configure(
        '[judges.nli]\nmodel = "cross-encoder/nli-deberta-v3-small"\n[benchmarks.a]\nfiles = ["answers.jsonl"]',
        rubric("faithful = true\nconcise = true"),
    )
    assert "nli cannot judge concise" in workspace.run().err
    verdicts = "select benchmark, preference > 0 from evidence join items using (benchmark, item_id)"
    assert workspace.sql(f"{verdicts} order by benchmark, position") == [
        ("a", True),
        ("a", False),
        ("b", True),
        ("b", False),
    ]


@pytest.mark.slow
def test_a_real_entailment_model_is_not_misled_by_the_question_or_by_what_follows_a_fact(workspace):
    passage = {"prompt": "The tower was finished in 1889. When was it finished?", "references": ["1889"]}
    choices = {"prompt": "Which is a mammal? A) shark B) whale C) trout", "references": ["B"]}
    said = [(passage, "I don't know."), (passage, "In 1889."), (choices, "C"), (choices, "B")]
    workspace.write("answers.jsonl", [asked | {"response": text} for asked, text in said])
    asked = {"prompt": "Is it there?", "context": "The battery is included in the box. The charger is sold separately."}
    said = ["The charger is included in the box.", "The battery is included in the box."]
    workspace.write("in.jsonl", [asked | {"response": text} for text in said])
    workspace.configure(
        '[judges.nli]\nmodel = "cross-encoder/nli-deberta-v3-small"\n[benchmarks.a]\nfiles = ["answers.jsonl"]',
        rubric("faithful = true"),
    )
    workspace.run()
    verdicts = "select preference > 0 from evidence join items using (benchmark, item_id) order by benchmark, position"
    assert workspace.sql(verdicts) == [(False,), (True,)] * 3
