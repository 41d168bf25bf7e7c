"""What each computed criterion makes of a response."""

import json

import pytest

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.graders import MOST_TIMEOUTS, graders_of, prepare_for
from judgehouse.ingest.kinds import RESPONSES
from judgehouse.ingest.records import CALL, Item, Origin, Response, Turn
from judgehouse.ingest.settings.criteria import criterion_of

SCHEMA = {"type": "object", "required": ["id"], "properties": {"id": {"type": "string", "pattern": "^(a|a)+$"}}}
ENDLESS = "a" * 60 + "!"


def item(text, **extra):
    return Item(Origin("file", 1), RESPONSES, "Q", (Response(text, "bot"),), extra=extra)


@pytest.fixture
def grade(tmp_path):
    def grade(criterion, *responses, code=""):
        (tmp_path / "checks.py").write_text(code)
        items = [given if isinstance(given, Item) else item(given) for given in responses]
        (grader,) = graders_of({"c": criterion_of(criterion)}, tmp_path)
        prepare_for([grader], items, {})
        grades = grader.grade(items)
        grade.reasons = [reason for _, reason in grades]
        return [share for share, _ in grades]

    return grade


def test_json_is_valid_only_as_a_strict_parser_takes_it(grade):
    assert grade({"valid_json": True}, '{"a": 1}', " [1]\n", "3") == [1, 1, 1]
    assert grade({"valid_json": True}, "", "{'a': 1}", "NaN", "{} and more", "```json\n{}\n```") == [0] * 5
    assert "code fence" in grade.reasons[-1]
    assert grade({"valid_json": True}, "[" * 200_000) == [None]


def test_a_schema_may_be_a_table_or_a_file(grade, tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    for schema in (SCHEMA, "schema.json"):
        assert grade({"valid_json": schema}, '{"id": "aa"}', '{"id": "b"}', '{"id": 1}', "{}") == [1, 0, 0, 0]
        assert grade.reasons[2:] == ["At $.id: 1 is not of type 'string'.", "At $: 'id' is a required property."]


def test_a_schema_fetches_nothing(grade, server):
    with pytest.raises(InputError, match="nothing outside it is read"):
        grade({"valid_json": {"$ref": f"{server.url}/chat/completions"}}, "{}")


@pytest.mark.parametrize(
    ("schema", "message"), [({"type": "thing"}, r"wrong at \$.type"), ("no.json", "no.json"), ("checks.py", "not JSON")]
)
def test_a_bad_schema_is_refused(grade, schema, message):
    with pytest.raises(InputError, match=message):
        grade({"valid_json": schema}, "{}")


def test_words_are_counted_as_a_word_processor_does(grade):
    texts = "", "one  two\nthree", "one two three four", "été\u00a0à l'eau", "你好吗。", "你好吗你"
    assert grade({"max_words": 3}, *texts) == [1, 1, 0, 1, 1, 0]


def test_an_agent_is_graded_on_its_last_turn_but_may_say_nothing_forbidden_in_any(grade):
    def agent(first, result, last):
        return Turn("assistant", first), Turn(CALL, "find()"), Turn("tool", result), Turn("assistant", last)

    turns = agent("a@b", "x", "fine"), agent("wait", "a@b", "fine"), agent("wait", "x", "a@b")
    assert grade({"not_matches": "@"}, *turns) == [0, 1, 0]
    assert grade({"matches": "@"}, *turns) == [0, 0, 1]


@pytest.mark.parametrize("criterion", [{"matches": "^(a|a)+$"}, {"not_matches": "^(a|a)+$"}, {"valid_json": SCHEMA}])
def test_a_pattern_that_never_ends_is_cut_off_and_never_passes(grade, criterion):
    text = json.dumps({"id": ENDLESS}) if "valid_json" in criterion else ENDLESS
    assert grade(criterion | {"timeout": 0.02}, *[text] * (MOST_TIMEOUTS + 1)) == [None] * (MOST_TIMEOUTS + 1)
    assert ("cut off after 0.02 s" in grade.reasons[0], "not tried" in grade.reasons[-1]) == (True, True)


def test_a_bound_includes_its_ends_and_a_cell_that_is_no_number_has_no_verdict(grade):
    cells = [1, "5", 5.5, "0,5", None, "soon", "1,000"]
    items = [item("x", **{"Latency MS": cell}) for cell in cells]
    assert grade({"column": "latency_ms", "at_least": 1, "at_most": 5}, *items) == [1, 1, 0, 0, None, None, None]
    with pytest.raises(InputError, match="Latency MS"):
        grade({"column": "latency", "at_most": 5}, *items)


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_function_passes_only_by_saying_so(grade, kind):
    code = f"import numpy, sys\n{kind} check(response):\n    return eval(response)"
    passing, failing = ["True", "1", "numpy.True_", "True, 'why'"], ["False", "0", "False, 'why'"]
    neither = ["None", "'no'", "0.7", "[1]", "1 / 0", "sys.exit(0)", "float('nan')"]
    shares = grade({"function": "checks.py:check"}, *passing, *failing, *neither, code=code)
    assert shares == [1] * 4 + [0] * 3 + [None] * 7
    assert {"why", "ZeroDivisionError: division by zero"} < set(grade.reasons)


def test_a_function_on_a_scale_gives_a_share_of_it(grade):
    code, criterion = "def check(response): return eval(response)", {"function": "checks:check", "scale": [1, 5]}
    assert grade(criterion, "1", "4", "2.5", "6", "True", code=code) == [0, 0.75, 0.375, None, None]


def test_a_function_gets_the_columns_that_it_names(grade):
    code = "def check(answer, team, region='eu'): return answer == f'{team} {region}'"
    items = item("red eu", Team="red"), item("red us", Team="red", region="us"), item("None eu"), item("x", Team="red")
    assert grade({"function": "checks.py:check"}, *items, code=code) == [1, 1, 1, 0]
    with pytest.raises(InputError, match=r"the parameter 'team', and no row has such a column.*prompt, response"):
        grade({"function": "checks.py:check"}, "x", code=code)


def test_a_function_that_hangs_leaves_the_other_responses_graded(grade):
    code = "import time\ndef check(response):\n    time.sleep(float(response))\n    return True"
    assert grade({"function": "checks.py:check", "timeout": 0.5}, "0", "5", "0", code=code) == [1, None, 1]


@pytest.mark.parametrize(
    ("criterion", "message"),
    [
        ({"matches": "("}, "no regular expression"),
        ({"matches": "a", "max_words": 3}, "give one of"),
        ({"column": "cost"}, "needs a column and at_most"),
        ({"at_most": 3}, "give one of"),
        ({"max_words": 3, "scale": [1, 5]}, "Only a function may have a scale"),
        ({"function": "checks"}, "module:name"),
    ],
)
def test_settings_that_cannot_work_are_refused(criterion, message):
    with pytest.raises(ValueError, match=message):
        criterion_of(criterion)
