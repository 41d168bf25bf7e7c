"""promptfoo's weights, errors, variables and prompts."""

import pytest

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers import read_verdicts
from judgehouse.ingest.records import Verdict
from judgehouse.ingest.settings.criteria import Criterion
from tests.ingest.readers.inputs import ASK, GRADED, PASS, case, parts, values, written

TEN = Criterion(question="?", scale=(0, 10))


def check(score, metric="clear", reason="", passed=None, **assertion):
    assertion = {"type": "llm-rubric", "metric": metric} | assertion
    return {"pass": score > 0.5 if passed is None else passed, "score": score, "reason": reason, "assertion": assertion}


def result(*checks, raw="q", provider="bot", **more):
    return {
        "prompt": {"raw": raw, "label": "p"},
        "provider": {"id": provider},
        "response": {"output": "r"},
        "success": False,
        "testCase": {"assert": [own["assertion"] for own in checks if "assertion" in own]},
        "gradingResult": {"pass": False, "score": 0, "componentResults": list(checks)},
    } | more


def test_a_graders_error_is_no_verdict():
    found = values(case("promptfoo-grader-error.json", read_verdicts, criteria={"polite": PASS}))
    assert (set(found), found.count(1)) == ({"error", 1}, len(found) / 2)


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        ("API call error: timed out", "error"),
        ("Could not extract JSON from llm-rubric response", "error"),
        ("Python code execution failed: NameError", "error"),
        ("API error messages are shown to the customer.", 0),
        ("No output about the price is given.", 0),
    ],
)
@pytest.mark.parametrize("name", ["clear", "pass"])
def test_an_error_that_is_not_flagged(read, reason, expected, name):
    row = result(check(1), check(0, reason=reason))
    assert values(read(row, reader=read_verdicts, criteria={name: PASS})) == [expected]


def test_grading_that_failed_as_a_whole_leaves_the_response(read):
    row = result(check(1), gradingResult=None, error="API key is not set", failureReason=2)
    verdict = read(row, reader=read_verdicts, criteria={"clear": PASS})[0]
    assert (verdict.status, verdict.item.responses[0].failure) == ("error", None)


def test_weights():
    assert set(values(case("promptfoo-weights.json", read_verdicts, criteria={"clear": TEN}), TEN)) == {9}


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (result(check(1), check(0, weight=3)), 2.5),
        (result(check(0.8), check(0, weight=0, passed=True)), 8),
        (result(check(1), check(0, weight=0, passed=True, reason="API error: 503")), 10),
        # Before it recorded weights, it added the scores up.
        (result(check(1), check(0.6), namedScores={"clear": 1.6}), 8),
        (result(check(1, metric="other"), namedScores={"other": 1, "clear": 0.3}), 3),
        (result(check(0.7, metric="{{ aspect }}"), vars={"aspect": "clear"}), 7),
    ],
)
def test_weights_in_other_shapes(read, row, expected):
    assert values(read(row, reader=read_verdicts, criteria={"clear": TEN}), TEN) == [expected]


def test_what_is_inside_a_set_counts_once_by_both_weights(read):
    inner = [check(1), check(0, metric="other")]
    group = {"pass": True, "score": 0.5, "componentResults": inner}
    sets = [{"type": "assert-set", "metric": "either", "weight": 3, "assert": []}]
    row = result(group, *inner, check(0), testCase={"assert": sets})
    assert values(read(row, reader=read_verdicts, criteria={"clear": TEN, "either": TEN}), TEN) == [5, 7.5]


@pytest.mark.parametrize(
    ("name", "criterion", "expected"),
    [
        ("clear", TEN, [9, 0, 0]),
        ("clear", PASS, [0, 0, 0]),
        ("polite", PASS, [0, "error"]),
        ("either", PASS, [1]),
        ("either", TEN, [5]),
        ("inner", PASS, [1]),
        ("right", PASS, ["error"]),
        ("pass", PASS, [0, "error", "error"]),
    ],
)
def test_scores_as_it_wrote_them(name, criterion, expected):
    assert values(written("promptfoo.json", read_verdicts, criteria={name: criterion}), criterion) == expected


def test_references_and_failures_as_it_wrote_them():
    items = written("promptfoo.json")
    assert [(item.references, item.responses[0].text, item.responses[0].failure) for item in items] == [
        (("nine",), "nine", None),
        (("ten",), "nine", None),
        (("six",), "", "The upstream is down"),
        (("soon",), "", None),
    ]
    assert (items[2].prompt, {item.responses[0].system for item in items}) == ("When does the bus leave?", {"bot"})
    assert not any("repetition" in item.extra for item in items)


@pytest.mark.parametrize("value", ["file://answer.txt", "{{ answer | upper }}", "{{missing}}"])
def test_a_reference_that_the_file_does_not_hold(read, value):
    row = result(check(1, type="equals", value=value), vars={"answer": "nine"})
    with pytest.raises(InputError, match=r"row 1: its reference .*--map references="):
        read(row)
    assert read(row, map={"references": "vars.answer"})[0].references == ("nine",)
    assert read(row, map={"references": ""}, **GRADED)[0].references == ()


def test_a_context_that_was_loaded_from_a_file(read):
    variables = {"context": "file://ferry.md"}
    with pytest.raises(InputError, match=r"row 1: vars\.context is 'file://ferry\.md'.*--map context="):
        read(result(vars=variables), **GRADED)
    assert read(result(vars=variables), map={"context": ""}, **GRADED)[0].context is None
    assert read(result(check(1) | {"metadata": {"context": "c"}}, vars=variables), **GRADED)[0].context == "c"


def test_an_empty_prompt_comes_from_the_variables(read):
    assert case("promptfoo-empty-prompt.json", **GRADED)[1].prompt == "When does line 1 leave?"
    assert parts(written("promptfoo-vars.jsonl", **GRADED)[0]) == (ASK, "nine", (), "The ferry leaves at nine.")
    for variables in ({"ticket text": "q", "expected": "t"}, {"query": "q", "locale": "nb"}):
        assert read(result(raw=" ", vars=variables), **GRADED)[0].prompt == "q"


@pytest.mark.parametrize("variables", [{}, {"city": "Oslo", "day": "Monday"}, {"question": "q", "query": "k"}])
def test_an_empty_prompt_that_they_do_not_settle(read, variables):
    with pytest.raises(InputError, match=r"row 1: its prompt is empty.*--map prompt=vars"):
        read(result(raw="", vars=variables), **GRADED)


def test_each_prompt_under_a_provider_is_a_system_and_repeats_are_numbered():
    outputs = written("promptfoo-prompts.jsonl", map={"prompt": "vars.question"})
    briefly, kindly = "echo / Briefly: {{question}}", "echo / Kindly: {{question}}"
    assert [(own.prompt, own.response.system, own.extra["repetition"]) for own in outputs] == [
        (ASK, system, number) for number in (1, 2) for system in (briefly, kindly)
    ]


def test_providers_that_share_an_id_are_told_apart(read):
    rows = [result(check(1), provider=name, promptIdx=at) for at, name in ((1, "gpt"), (0, "gpt"), (2, "other"))]
    verdicts = [own for own in read(*rows, reader=read_verdicts, criteria={"clear": PASS}) if isinstance(own, Verdict)]
    assert [verdict.item.responses[0].system for verdict in verdicts] == ["gpt #2", "gpt #1", "other"]
