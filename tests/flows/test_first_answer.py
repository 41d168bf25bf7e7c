"""`compare` and `check` on files and a model, with no project."""

import re
import shlex
import sys
from pathlib import Path

import pytest

import judgehouse as jh
from judgehouse.flows.build import steps
from judgehouse.flows.decide.first_answer import FirstAnswer
from judgehouse.flows.decide.scratch_project import NamedModel, kept_project
from judgehouse.flows.decide.sides import sides_of
from judgehouse.flows.judge.run import run_project
from judgehouse.flows.messages.runs import cost_in_words, plan_in_words
from judgehouse.flows.question import EvalQuestion
from judgehouse.ingest.project import ProjectDir
from tests.projects import Workspace


def outputs(texts, **more):
    return [{"id": n, "prompt": f"Q{n}", "response": text} | more for n, text in enumerate(texts)]


@pytest.fixture
def judge_files(here, server, no_builds):
    """All but the build and the answer. It returns the benchmark, the calls made, and each system's responses."""

    def judge(*names, criteria=(), map=None, model=None):
        model = model or NamedModel("m", server.url)
        first = FirstAnswer(Path(".judgehouse"), sides_of(names), model, criteria, map or {})
        with first.judging(EvalQuestion(""), is_batched=False, max_cost=None) as judging:
            run_project(judging.project, judging.options, judging.reporter, judging.load)
            kept, benchmark = Workspace(judging.project.root), judging.question.benchmark
        ((calls,),) = kept.raw("select count(*) - ? from calls", judge.paid)
        judge.paid += calls
        sides = "unnest([system_a, system_b]) as system, unnest([response_a, response_b]) as text"
        query = f"from (select {sides} from items where benchmark = ? and retired_at is null) where text is not null"
        return benchmark, calls, sorted(kept.raw(query, benchmark))

    judge.paid = 0
    return judge


def test_two_files_reach_an_answer_with_one_build_and_no_prefect(here, server, monkeypatch):
    builds, build = [], steps.build
    for module in ("build.steps", "judge.run"):
        monkeypatch.setattr(f"judgehouse.flows.{module}.build", lambda *given: builds.append(1) or build(*given))
    monkeypatch.setitem(sys.modules, "prefect", None)
    here.write("new.jsonl", outputs(["bad"] * 4 + ["good"] * 26))
    here.write("old.jsonl", outputs(["fine"] * 30))
    done = here("compare", "new.jsonl", "old.jsonl", "--model", "org/m", "--url", server.url)
    assert done.err.index("This will take 60 calls") < done.err.index("Made 60 model calls")
    assert done.out.startswith("new is better than old.\nnew wins 86.7%")
    assert done.out.count("new:\n  | bad\nold:\n  | fine") == 3

    paid = len(server.requests)
    mirrored = jh.Project.compare_files("old.jsonl", "new.jsonl", model="org/m", fail_if_worse=True)
    assert (mirrored.passed, mirrored.win_rate) == (False, pytest.approx(4 / 30))
    assert (len(builds), len(server.requests)) == (1, paid)

    step = re.fullmatch(r"Next: .*`judgehouse (sheet .*)`\.", done.out.splitlines()[-1])
    here(*shlex.split(step[1]))
    assert here.read("sheet.csv").count("fine") == 30


def test_only_what_is_new_is_paid_for(here, judge_files):
    here.write("new.jsonl", outputs("abc"))
    here.write("old.jsonl", outputs("xyz"))
    assert judge_files("new.jsonl", "old.jsonl")[:2] == ("new-vs-old", 6)
    here.write("new.jsonl", outputs("aB"))
    assert judge_files("new.jsonl", "old.jsonl")[1:] == (2, [("new", "B"), ("new", "a"), ("old", "x"), ("old", "y")])
    here.write("tue/new.jsonl", outputs("x"))
    here.write("tue/old.jsonl", outputs("a"))
    assert judge_files("tue/new.jsonl", "tue/old.jsonl") == ("new-vs-old", 0, [("new", "x"), ("old", "a")])


def test_the_files_name_the_systems_whatever_their_rows_say(here, judge_files):
    for folder, text in (("v1", "a"), ("v2", "b")):
        here.write(f"{folder}/out.jsonl", outputs(text, model="the same"))
    assert judge_files("v2/out.jsonl", "v1/out.jsonl") == ("v1-vs-v2", 2, [("v1", "a"), ("v2", "b")])


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["runs/a b/x/out.csv", "runs/c/x/out.csv"], ("a-b", "c")),
        (["out.csv.gz", "out.jsonl"], ("out-csv-gz", "out-jsonl")),
        (["a b.csv", "a-b.csv"], ("a-b-1", "a-b-2")),
    ],
)
def test_two_files_never_get_one_name(here, files, names):
    paths = [Path(here.write(file, "")) for file in files]
    for turn in (1, -1):
        assert tuple(side.name for side in sides_of(paths[::turn])) == names[::turn]


def test_answers_and_graded_responses_may_share_their_ids(here, judge_files):
    expected = [("new", "a"), ("old", "b")]
    for name, text in expected:
        here.write(f"{name}.jsonl", outputs(text, references=["a"]))
    assert judge_files("new.jsonl", "old.jsonl")[::2] == ("new-vs-old-answers", expected)
    assert judge_files("new.jsonl", "old.jsonl", criteria=["safe"]) == ("new-vs-old-graded", 2, expected)


def test_a_map_stays_while_the_files_fit_it(here, judge_files):
    for name in ("new", "old"):
        here.write(f"{name}.jsonl", [{"prompt": "Q", "Said": name}])
    judge_files("new.jsonl", "old.jsonl", map={"response": "Said"})
    assert judge_files("new.jsonl", "old.jsonl")[1] == 0
    for name in ("new", "old"):
        here.write(f"{name}.jsonl", [{"prompt": "Q", "response": name}])
    assert judge_files("new.jsonl", "old.jsonl")[1:] == (0, [("new", "new"), ("old", "old")])


def test_a_further_map_joins_the_kept_one_and_its_column_is_no_criterions_label(here, judge_files, server):
    for name in ("new", "old"):
        here.write(f"{name}.jsonl", [{"prompt": "Q", "Said": name, "Policy": "No refunds."}])
    judge_files("new.jsonl", "old.jsonl", criteria=["fair=Is it fair?"], map={"response": "Said"})
    _, calls, _ = judge_files("new.jsonl", "old.jsonl", criteria=["policy=Does it?"], map={"context": "Policy"})
    assert (calls, "No refunds." in str(server.requests[-1])) == (2, True)


def test_a_jury_of_the_kept_project_may_be_the_model(here, judge_files, server):
    for name in ("new", "old"):
        here.write(f"{name}.jsonl", outputs([name]))
    judge_files("new.jsonl", "old.jsonl")
    kept = Workspace(here.root / ".judgehouse")
    kept.extend('[panels.jury]\nmembers = ["m"]\nask = ["m/rules"]')
    here.write("new.jsonl", outputs(["newer"]))
    assert judge_files("new.jsonl", "old.jsonl", model=NamedModel("jury"))[1] == 2
    settings = ProjectDir(kept.root).settings
    assert (list(settings.judges), settings.benchmark("new-vs-old").judges) == (["m"], ["jury"])
    flags = "--model", "jury", "--criterion", "safe"
    assert "jury skips new: it was chosen for other items or criteria" in here("check", "new.jsonl", *flags, code=2).err


def test_a_label_brings_no_further_calls(here, judge_files):
    here.write("new.jsonl", outputs("ab"))
    here.write("old.jsonl", outputs("xy"))
    judge_files("new.jsonl", "old.jsonl")
    (item,), _ = Workspace(here.root / ".judgehouse").raw("select item_id from items")
    here("add", here.write("labels.jsonl", [{"id": item, "label": "a"}]), "--benchmark", "new-vs-old")
    assert judge_files("new.jsonl", "old.jsonl")[1] == 0


@pytest.mark.parametrize(
    ("rows", "flags", "error"),
    [
        (outputs("a"), [], "--model NAME"),
        (outputs("a"), ["--model", "m", "--url", "localhost"], "write each URL in full"),
        (outputs("a"), ["--model", "m", "--require-no-worse", "5"], "write a fraction"),
        ([], ["--model", "m"], "new.jsonl holds no responses"),
        ([{"prompt": "Other", "response": "a"}], ["--model", "m"], "no prompt in common"),
        ([*outputs("a"), {"prompt": "Q1"}], ["--model", "m"], "Error: new.jsonl, row 2"),
        ([{"prompt": "Q0", "response_a": "a", "response_b": "b"}], ["--model", "m"], "new.jsonl holds pairs"),
        (outputs("a", references=["a"]), ["--model", "m"], "Only one of new.jsonl and old.jsonl"),
    ],
)
def test_a_slip_gets_its_fix_and_leaves_nothing(here, rows, flags, error):
    files = here.write("new.jsonl", rows), here.write("old.jsonl", outputs("x"))
    assert error in here("compare", *files, *flags, code=2).err
    assert not (here.root / ".judgehouse").exists()


def test_an_error_about_a_setting_says_where_they_are(here, server):
    files = here.write("new.jsonl", outputs("a")), here.write("old.jsonl", outputs("x"))
    said = here("compare", *files, "--model", "m", "--url", server.url, "--max-cost", 1, code=2).err
    assert ("needs prices" in said, ".judgehouse/judgehouse.toml" in said, server.requests) == (True, True, [])


def test_the_cost_is_given_where_the_price_is_known():
    plan = [{"missing": 200, "stored": 50, "prompt_tokens": 80_000, "completion_tokens": 0, "cost": 0.012}]
    counted, capped = (cost_in_words([plan[0] | {"basis": basis}]) for basis in ("counted", "at most"))
    assert "take 200 calls and about 80,000 tokens, and cost about 0.012. It reuses 50 stored" in counted
    assert "take at most 200 calls" in capped


@pytest.mark.parametrize(
    ("costs", "ending"),
    [
        ([1.5, 2], " The calls shown would cost about 3.50."),
        ([1.5, None], " The calls shown would cost about 1.50, not counting b, for which no price is known."),
        ([None, None], ""),
    ],
)
def test_a_plan_ends_with_its_total_and_names_the_judges_that_it_leaves_out(costs, ending):
    plan = [{"judge": j, "missing": 600, "cost": cost, "basis": "counted"} for j, cost in zip("ab", costs, strict=True)]
    plan.append({"judge": "done", "missing": 0, "cost": None, "basis": "counted"})
    assert plan_in_words(plan) == f"A run would make 1,200 calls.{ending}"


def settings_kept(folder, model):
    with kept_project(folder, model, "b", {}, jh.Reporter()) as project:
        return project.settings


@pytest.mark.parametrize("url", ["http://127.0.0.1:1/v1?key=hunter2", "http://me:hunter2@127.0.0.1:1/v1"])
def test_a_key_in_the_url_is_neither_kept_nor_shown(tmp_path, url):
    with pytest.raises(jh.InputError, match="environment variable") as raised:
        settings_kept(tmp_path, NamedModel("m", url))
    assert ("hunter2" in str(raised.value), list(tmp_path.iterdir())) == (False, [])


def test_a_judges_key_and_price_stay_with_its_model_and_server(tmp_path):
    def kept(*model):
        settings = settings_kept(tmp_path, NamedModel(*model))
        (name,) = settings.benchmark("b").judges
        return name, settings.judges[name].api_key_env, bool(settings.judges[name].price)

    first, second = "http://127.0.0.1:1/v1?api-version=2024-10-21", "http://127.0.0.1:2/v1"
    assert kept("one/m", second) == kept("one/m", first) == ("m", None, False)
    file, own = tmp_path / "judgehouse.toml", 'api_key_env = "KEY"\nprice = { input = 1, output = 1 }\n'
    file.write_text(file.read_text("utf-8").replace("[judges.m]\n", f"[judges.m]\n{own}"), "utf-8")
    assert kept("one/m", second) == kept("one/m") == kept("one/m", None, "openai") == ("m-2", None, False)
    assert kept("two/m", first) == ("m-3", None, False)
    assert kept("one/m", first) == kept("one/m") == ("m", "KEY", True)


def test_a_judge_whose_replies_are_no_verdicts_is_named_with_a_way_to_read_them(here, server):
    server.script = lambda body: "Bananas"
    file = here.write("a.jsonl", [{"prompt": f"Question {n}", "response": "good"} for n in range(2)])
    said = here("check", file, "--criterion", "relevant", "--model", "m", "--url", server.url, code=2).err
    assert ("No verdict could be read" in said, "`judgehouse run`" in said) == (True, False)
    assert "Bananas" in here(*re.search(r"`judgehouse (explain \S+)`", said)[1].split()).out


def test_the_only_category_is_not_named_as_a_weak_spot(here, server):
    here.write("new.jsonl", outputs(["bad"] * 30, category="care"))
    here.write("old.jsonl", outputs(["fine"] * 30, category="care"))
    compared = here("compare", "new.jsonl", "old.jsonl", "--model", "m", "--url", server.url).out
    checked = here("check", "new.jsonl", "--criterion", "matches=good", "--require", "matches=0.9", code=3).out
    assert ("new is worse" in compared, "significantly below 90%" in checked) == (True, True)
    assert "where category is" not in compared + checked
