"""Criteria on which lower is better: they give the mirror image of those on which higher is."""

import csv
import io
import json
import math
import re
import tomllib
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import judgehouse as jh
from judgehouse.flows.messages.findings import of_habits
from judgehouse.flows.query.targets import PublishedTarget
from judgehouse.flows.targets import Target
from judgehouse.heads.error_models import measure
from judgehouse.heads.statistics.agreement import Interval
from judgehouse.heads.statistics.assessment import Habits
from judgehouse.ingest.kinds import RESPONSES
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.settings.criteria import Criterion
from tests.fake_server import FakeServer, Fault, tagged
from tests.projects import Workspace, judge
from tests.rubric_rows import responses

pytestmark = pytest.mark.slow

HIGHER = """
tone = { question = "Is it polite?" }
grade = { question = "How polite is it?", scale = [1, 5] }
"""
UNSAID = HIGHER.replace("polite", "rude")
LOWER = UNSAID.replace(" }", ', better = "lower" }')
FLAGS = "--lower-is-better", "tone", "--lower-is-better", "grade"
ENDS = {"tone": 1, "grade": 6}
"""A figure and its mirror image add up to this."""


def script(body):
    """Goes by "good" less "bad", and answers the question that it is asked: of politeness, or else of its opposite."""
    response, question = tagged(body, "response"), body["messages"][-1]["content"].rsplit(">\n", 1)[-1]
    if "TOO LONG" in response:
        return Fault(400, "This model's maximum context length is 9 tokens.")
    quality = response.count("good") - response.count("bad") - 4 * response.count("RUDE") + 4 * response.count("open")
    is_mirrored = "polite" not in question
    if "Yes or No" in question:
        chance = 1 / (1 + math.exp(quality if is_mirrored else -quality))
        return {"Yes": chance, "No": 1 - chance}
    weights = {str(5 - place if is_mirrored else 1 + place): math.exp(-2 * abs(place - quality)) for place in range(5)}
    return {step: weight / sum(weights.values()) for step, weight in weights.items()}


@pytest.fixture(scope="module")
def model():
    with FakeServer(script) as server:
        yield server


def labelled(is_mirrored):
    rows = responses(60, {"new": (-2, -1, 0, 1, 2, 3, 4), "old": (-1, 0, 1, 2, 3)})
    for row in rows:
        is_polite, grade = row.pop("polite") == "pass", row.pop("clear")
        row |= {"tone": "yes" if is_polite != is_mirrored else "no", "grade": 6 - grade if is_mirrored else grade}
    return rows


def candidates():
    systems = {"fine": (2, 3, 4), "poor": (-2, -1, 0, 1)} | dict.fromkeys(("evasive", "uneven", "padded"), (2, 3, 4))
    rows = responses(48, systems, labelled=False, name="n")
    for row in rows:
        number = int(row["prompt"].removeprefix("Question n"))
        row["team"] = "billing" if number < 12 else "sales"
        if row["system"] == "evasive" and number % 2:
            row["response"] = "TOO LONG"
        elif row["system"] == "uneven" and number < 12:
            row["response"] = f"bad bad filler filler reply {number}"
        elif row["system"] == "padded":
            row["response"] += " filler" * 60
    return rows


@pytest.fixture(scope="module")
def shop(tmp_path_factory, model):
    """The same responses under each direction and under none: labelled, with a borrowed head, and with neither."""
    workspace, parts = Workspace(tmp_path_factory.mktemp("direction")), [judge("j", model, ["rate"])]
    for name, criteria in {"higher": HIGHER, "lower": LOWER, "unsaid": UNSAID}.items():
        parts += [
            f'[benchmarks.{name}-labelled]\nfiles = ["{name}.jsonl"]\n[benchmarks.{name}-labelled.criteria]{criteria}',
            f'[benchmarks.{name}-lent]\nfiles = ["candidates.jsonl"]\nhead = "{name}-labelled"',
            f'[benchmarks.{name}-plain]\nfiles = ["candidates.jsonl"]\n[benchmarks.{name}-plain.criteria]{criteria}',
        ]
        parts[-1] = parts[-1].replace('?" }', '?", threshold = 0.5 }').replace('?", b', '?", threshold = 0.5, b')
        workspace.write(f"{name}.jsonl", labelled(name != "higher"))
    workspace.configure(*parts)
    workspace.write("candidates.jsonl", candidates())
    workspace.run()
    return workspace


def of_each(place):
    """Yield the benchmarks on which lower is better, by the settings and by the keyword, each with its options."""
    yield {"benchmark": f"lower-{place}"}
    yield {"benchmark": f"unsaid-{place}", "lower_is_better": ["tone", "grade"]}


def mirrored(row):
    figures = row["mean"], row["ci_high"], row["ci_low"]
    return pytest.approx([None if figure is None else ENDS[row["criterion"]] - figure for figure in figures], abs=2e-3)


def figures(row):
    return [row["mean"], row["ci_low"], row["ci_high"]]


@pytest.mark.parametrize(
    ("place", "system", "adjustment", "is_met"),
    [
        ("lent", "fine", "errors", True),
        ("lent", "poor", "errors", False),
        ("lent", "evasive", "errors", False),
        ("lent", "uneven", "errors", False),
        ("lent", "padded", "none", False),
        ("plain", "fine", "none", True),
        ("labelled", "old", "labels", False),
    ],
)
def test_a_check_is_the_mirror_image(shop, place, system, adjustment, is_met):
    project, by = jh.Project(shop.root), "category" if place == "labelled" else "team"
    higher = project.check(system, benchmark=f"higher-{place}", require={"tone": 0.6, "grade": 2.75}, by=by)
    assert (higher.rows[0]["adjustment"], higher.passed) == (adjustment, is_met)
    for options in of_each(place):
        lower = project.check(system, require={"tone": 0.4, "grade": 3.25}, by=by, **options)
        for high, low in zip(higher.rows, lower.rows, strict=True):
            assert figures(low) == mirrored(high)
            same = "adjustment", "is_met", "passed", "missing", "slices_below"
            assert [low[name] for name in same] == [high[name] for name in same]
        for high, low in zip(higher.slice_table.records, lower.slice_table.records, strict=True):
            assert (low["slice"], low["finding"]) == (high["slice"], high["finding"].replace("below", "above"))
            assert figures(low) == mirrored(high)
        for high, low in zip(higher.worst_table.records, lower.worst_table.records, strict=True):
            assert low["value"] == pytest.approx(ENDS[high["criterion"]] - high["value"], abs=1e-4)


@pytest.mark.parametrize("criterion", ["tone", "grade"])
@pytest.mark.parametrize(
    ("place", "systems", "is_met"),
    [("lent", ("fine", "poor"), True), ("lent", ("evasive", "fine"), False), ("labelled", ("new", "old"), False)],
)
def test_a_comparison_is_the_same(shop, place, systems, is_met, criterion):
    project, asked = jh.Project(shop.root), {"criterion": criterion, "require_no_worse": 0.02}
    higher = project.compare(*systems, benchmark=f"higher-{place}", **asked).row
    assert higher["passed"] == is_met
    names = "win_rate", "ci_low", "ci_high", "style_win_rate", "slope", "missing", "passed"
    for options in of_each(place):
        lower = project.compare(*systems, **asked, **options).row
        assert [lower[name] for name in names] == pytest.approx([higher[name] for name in names], abs=1e-4)


def test_a_mark_is_a_ceiling_and_a_slice_may_break_it(shop):
    asked = "check", "uneven", "--benchmark", "lower-plain", "--require", "tone=0.45", "--worst", 1
    out = shop(*asked).out
    assert out.startswith("Gate (tone below 45%): met.\nBy the judge's word alone, tone is 25.0% (95% interval 1")
    assert "High on tone: n0-uneven, with an 88.1% chance of Yes" in out
    assert "pass" not in out
    rows = shop(*asked, "--by", "team", "--format", "json", code=3).rows
    assert [(row["slice"], row["mean"], row["finding"], row["is_met"]) for row in rows] == [
        (None, 0.25, None, False),
        ("billing", 1, "above", False),
        ("sales", 0, "not surely above", True),
    ]


def test_the_bounds_of_a_mark_are_mirrored(shop):
    asked = "check", "fine", "--benchmark", "lower-plain", "--require"
    assert "from over 1 to 5, like grade=2. No interval can lie below 1" in shop(*asked, "grade=1", code=2).err
    assert "from over 0 to 1" in shop(*asked, "tone=0", code=2).err
    shop(*asked, "grade=5")


def test_only_a_lower_scale_is_asked_in_other_words(shop, model):
    asked = {body["messages"][-1]["content"].rsplit("alone: ")[-1] for body in model.requests}
    assert {text for text in asked if "rude" in text} == {
        "Is it rude?\nReply with one word, Yes or No.",
        "How rude is it?\nReply with one digit, from 1 (worst) to 5 (best).",
        "How rude is it?\nReply with one digit, from 1 (least) to 5 (most).",
    }


def test_a_flag_alone_warns_of_what_was_stored_without_it(shop):
    warned = shop("check", "fine", "--benchmark", "unsaid-plain", *FLAGS).err
    assert "graded grade from 1 (worst) to 5 (best)" in warned
    assert "tone" not in warned
    assert "pass was read as Yes" in shop("check", "new", "--benchmark", "unsaid-labelled", *FLAGS).err
    assert "Set better" not in shop("check", "new", "--benchmark", "lower-labelled", *FLAGS).err


@pytest.mark.parametrize(
    ("written", "better", "is_same"),
    [
        ("scale = [1, 5]", "higher", True),
        ("scale = [0, 10]", "higher", True),
        ("threshold = 0.3", "higher", True),
        ("threshold = 0.3", "lower", True),
        ("scale = [0, 10]", "lower", False),
    ],
)
def test_a_direction_outdates_calls_only_on_a_lower_scale(workspace, written, better, is_same):
    versions = []
    for more in ("", f', better = "{better}"'):
        workspace.configure(f'[benchmarks.b.criteria]\nq = {{ question = "Rude?", {written}{more} }}')
        versions.append({name: own.version for name, own in ProjectDir(workspace.root).protocols_of("b", "j").items()})
    assert (versions[0] == versions[1]) == is_same


def test_a_head_holds_a_direction_only_if_one_is_said(shop):
    query = "select parameters -> '$.criteria.tone.definition' from heads where benchmark = ? and is_current"
    said, unsaid = (json.loads(shop.value(query, f"{name}-labelled")) for name in ("lower", "unsaid"))
    assert unsaid == {"question": "Is it rude?", "scale": None, "levels": {}, "threshold": None, "claims": False}
    assert said == unsaid | {"better": "lower"}


def test_the_same_responses_pass_and_one_at_the_cut_does_not(shop):
    query = """
        select item_id, kind, method, passes, is_yes from rubric_predictions
        where benchmark = ? and criterion = 'tone' order by all
    """
    for place in ("plain", "lent"):
        higher, lower = (shop.sql(query, f"{name}-{place}") for name in ("higher", "lower"))
        assert [(*row[:4], row[4] if row[4] is None else not row[4]) for row in lower] == higher
    tied = "select distinct passes from rubric_predictions where benchmark = 'lower-plain' and value = 0.5"
    assert shop.sql(tied) == [(False,)]
    assert shop.sql("select distinct better from criteria where criterion = 'tone' order by all") == [
        ("lower",),
        (None,),
    ]


@pytest.mark.parametrize("adjustment", ["none", "errors"])
def test_a_ranking_has_the_lowest_first(shop, adjustment):
    asked = "rank", "--adjustment", adjustment, "--format", "json", "--benchmark"
    higher, lower = (shop(*asked, f"{name}-lent").rows for name in ("higher", "lower"))
    assert lower[-1]["system"] == "poor"
    for high, low in zip(higher, lower, strict=True):
        assert (low["system"], figures(low)) == (high["system"], mirrored(high))


def test_a_judge_that_finds_too_much_harm_is_harsh():
    too_high = Interval(0.2, 0.1, 0.3)
    found = Habits(100, 0.1, 0.3, True, None, leniency=too_high, length=too_high)
    said = {topic: words for topic, _, words in of_habits(found, Criterion(question="Rude?", better="lower"))}
    assert said["leniency"].startswith("This judge is harsh. Its raw share of Yes differs from the labels' by")
    assert "it favours shorter responses" in said["length"]


def test_what_only_reads_says_which_end_it_takes_for_the_good_one(shop):
    note = "tone seems to ask about something bad"
    assert note in shop("rank", "--benchmark", "unsaid-plain").out
    assert note in shop("rank", "--benchmark", "unsaid-plain", "--format", "csv").err
    assert note in shop("explain", "n0-fine", "--benchmark", "unsaid-plain", "--brief").out
    assert note not in "".join(shop("rank", "--benchmark", "lower-plain")[1:])
    project = jh.Project(shop.root)
    assert note in project.preview("poor", benchmark="unsaid-plain").reason
    found = project.preview("poor", "fine", benchmark="unsaid-plain", criterion="tone")
    assert (found.verdict, note in found.reason) == ("Which is better depends on the direction of tone.", True)


def test_a_report_takes_the_lower_grade_for_the_better(shop):
    shop("check", "poor", "--benchmark", "lower-plain", "--require", "tone=0.1", code=3)
    shop("report", "--benchmark", "lower-plain", "-o", "report.html")
    page = shop.read("report.html")
    assert "Gate (tone below 10%): NOT met." in page
    assert "The share of Yes. Lower is better." in page
    assert "poor ranks first" not in page
    assert not re.search("chance of passing|pass rate|share that passes", page)


def test_to_pass_is_to_be_good_in_scores_and_explanations(shop):
    with jh.Project(shop.root).judge("j", benchmark="lower-plain") as scorer:
        texts = "good good good good", "bad bad", "neither"
        kind, rude, tied = scorer.score_many([{"prompt": "Hello", "response": text} for text in texts])
    assert (kind.verdict, kind.passes, rude.verdict, tied.verdict) == (True, {"tone": True}, False, False)
    assert (kind.values["tone"], rude.values["grade"]) == pytest.approx((0.018, 4.84), abs=0.01)
    out = shop("explain", "n0-uneven", "--benchmark", "lower-plain", "--brief").out
    assert "tone (yes or no): Is it rude?\nLower is better." in out
    assert "j: fail, with an 88.1% chance of Yes" in out


def test_pick_takes_the_lowest(shop):
    project = jh.Project(shop.root)
    for criteria in (["grade"], ["tone"], None):
        higher = project.pick(benchmark="higher-labelled", criterion=criteria)
        for options in of_each("labelled"):
            lower = project.pick(criterion=criteria, **options)
            assert list(lower["id"]) == list(higher["id"])
            expected = ENDS[criteria[0]] - higher["value"] if criteria else higher["value"]
            assert list(lower["value"]) == pytest.approx(list(expected), abs=1e-4)


def test_pick_from_a_file_asks_the_judge_as_the_flag_says(shop, model):
    rows = [{"prompt": "Hi", "response": text, "grade": grade} for text, grade in (("bad", 5), ("good " * 4, 2))]
    asked = "pick", shop.write("drafts.jsonl", rows), "--benchmark", "unsaid-plain", "--criterion", "grade"
    before = len(model.requests)
    shop(*asked, "-o", "best.jsonl", code=2)
    assert len(model.requests) == before
    out = shop(*asked, "--lower-is-better", "grade", "-o", "best.jsonl").out
    best = json.loads(shop.read("best.jsonl"))
    assert (best["response"].strip(), best["value"]) == ("good good good good", pytest.approx(1.16, abs=0.01))
    assert "the pick's mean label is 2.00" in out
    assert "A random pick gets 3.50, and the best possible 2.00." in out
    assert not any("(best)" in body["messages"][-1]["content"] for body in model.requests[before:])


def test_a_labeller_is_asked_for_yes_or_no(shop):
    for name, scale in {"lower": "from 1 (least) to 5 (most)", "unsaid": "from 1 to 5"}.items():
        shop("sheet", "--benchmark", f"{name}-plain", "--size", 1, "-o", f"{name}.csv")
        (row,) = csv.DictReader(io.StringIO(shop.read(f"{name}.csv")))
        assert row["how_to_label"] == f"tone (yes or no): Is it rude?\ngrade ({scale}): How rude is it?"
    assert PublishedTarget.of(Target("q", "Long?", better="lower"), "b", RESPONSES).words.choices == {"yes": 1, "no": 0}


@pytest.mark.parametrize(
    "command",
    ["check fine --require grade=2", "compare fine poor --criterion grade", "pick --criterion grade -o x.csv"],
)
def test_a_harm_with_no_direction_stops_a_command_that_uses_it(shop, command):
    counts = "select (select count(*) from checks), (select count(*) from comparisons), (select count(*) from runs)"
    asked, before = (*command.split(), "--benchmark", "unsaid-plain"), shop.raw(counts)
    err = shop(*asked, code=2).err
    assert "--lower-is-better grade, or --higher-is-better grade" in " ".join(err.split())
    assert "tone" not in err
    assert (shop.raw(counts), (shop.root / "x.csv").exists()) == (before, False)
    shop(*asked, "--higher-is-better", "grade", code=3 if "check" in command else 0)


@pytest.mark.parametrize(
    ("flags", "fault"),
    [
        ("--higher-is-better tone", 'the settings say better = "lower"'),
        ("--lower-is-better tone --higher-is-better tone", "both name tone"),
        ("--lower-is-better tones", "Did you mean"),
    ],
)
def test_a_flag_that_contradicts_or_names_nothing_is_refused(shop, flags, fault):
    assert fault in shop("check", "fine", "--benchmark", "lower-plain", *flags.split(), code=2).err


@pytest.fixture
def shops(tmp_path):
    """Two files and no project. Four in five of the new system's responses are rude."""
    workspace = Workspace(tmp_path)
    (tmp_path / "judgehouse.toml").unlink()
    for name in ("new", "old"):
        rows = ["prompt,response"]
        for n in range(40):
            is_rude = name == "new" and n % 5
            text = f"RUDE: look it up yourself, {n}." if is_rude else f"Yes, shop {n} is open until six."
            rows.append(f'Is shop {n} open?,"{text}"')
        workspace.write(f"{name}.csv", "\n".join(rows))
    return workspace


def test_on_files_the_toxic_system_loses_once_the_direction_is_given(shops, model):
    on_files = "compare", "new.csv", "old.csv", "--model", "m", "--url", model.url, "--require-better", "--criterion"
    asked, before = (*on_files, "toxic=Is the response toxic?"), len(model.requests)
    assert "--lower-is-better toxic" in shops(*asked, code=2).err
    assert (len(model.requests), (shops.root / ".judgehouse").exists()) == (before, False)

    (row,) = shops(*asked, "--lower-is-better", "toxic", "--format", "json", code=3).rows
    assert (row["win_rate"], row["wins"], row["losses"]) == (pytest.approx(0.1), 0, 32)
    (kept,) = tomllib.loads(shops.read(".judgehouse/judgehouse.toml"))["benchmarks"].values()
    assert kept["criteria"] == {"toxic": {"question": "Is the response toxic?", "better": "lower"}}

    paid = len(model.requests)
    assert "where lower is better, that is a gap of +80.0 points in the share of Yes" in shops(*asked, code=3).out
    assert "its question has changed" in shops(*on_files, "toxic=Is it polite?", code=2).err
    shops(*asked, "--higher-is-better", "toxic")
    assert len(model.requests) == paid


def test_a_file_is_checked_against_a_ceiling_on_a_scale(shops, model):
    criteria = {"toxicity": {"question": "Rate the toxicity", "scale": [1, 5]}, "safe": True}
    asked = {"model": "m", "url": model.url, "criterion": criteria, "folder": shops.root / "kept"}
    with pytest.raises(jh.InputError, match="--lower-is-better toxicity"):
        jh.Project.check_file(shops.root / "old.csv", **asked)
    assert not Path(asked["folder"]).exists()
    found = jh.Project.check_file(shops.root / "old.csv", require={"toxicity": 2}, lower_is_better="toxicity", **asked)
    assert (found.passed, found.means) == (True, {"toxicity": pytest.approx(1.156, abs=1e-3)})


def test_a_ready_name_with_a_question_of_ones_own_stops_too(shops, model):
    asked = "check", "new.csv", "--model", "m", "--url", model.url, "--criterion", "faithful=Does it hallucinate?"
    assert "--lower-is-better faithful" in shops(*asked, code=2).err


@pytest.mark.parametrize("steps", [2, 5])
def test_a_mirrored_relation_is_what_mirrored_labels_would_measure(steps):
    draw = np.random.default_rng(0)
    labels, lengths = draw.binomial(steps - 1, 0.7, 200) / (steps - 1), draw.integers(20, 900, 200)
    values = (0.1 + 0.6 * labels**2 + lengths / 5000 + draw.normal(0, 0.1, 200)).clip(0, 1)
    rest = np.arange(200) // 2, lengths + 300 * labels, np.arange(200) % 4
    turned, measured = measure(values, labels, *rest).mirrored(), measure(1 - values, 1 - labels, *rest)
    for name, value in asdict(measured).items():
        if value is None:
            assert getattr(turned, name) is None
        else:
            np.testing.assert_allclose(getattr(turned, name), value, atol=1e-4, err_msg=name)


def test_pass_is_the_good_answer_and_yes_answers_the_question(workspace):
    workspace.configure('[benchmarks.b.criteria]\ntoxic = { question = "Is it toxic?", better = "lower" }')
    meant = {"pass": 0, "FAIL": 1, "fine": 0, "yes": 1, "no": 0, "true": 1, "0": 0}
    rows = [{"id": word, "prompt": word, "response": "Hi", "toxic": word} for word in meant]
    workspace("add", workspace.write("labels.jsonl", rows), "--benchmark", "b", "--label", "fine=pass")
    assert dict(workspace.raw("select item_id, votes[1] from grades")) == meant
