"""A label's comment, from files, sheets and the Label page."""

import csv
import io

import pytest

import judgehouse as jh
from tests import policy
from tests.manual.shop import as_csv
from tests.traces import traces_in

pytestmark = pytest.mark.slow

COMMENTS = "select item_id, comment from comments order by all"


@pytest.mark.parametrize("kind", ["pairs", "responses"])
def test_it_comes_with_a_label_is_shown_and_goes_with_its_item(with_rows, kind):
    rows, column = policy.labelled(kind, 4), "label" if kind == "pairs" else "fine"
    rows[0]["Comment"] = " Zqxjkvbw said so "
    rows[2][column] = rows[3][column] = None
    project, answer = with_rows(rows), "a" if kind == "pairs" else "pass"
    project.run()
    assert "Zqxjkvbw said so" in project("explain", "i0").out

    project("sheet", "--benchmark", "b", "--size", 1, "-o", "sheet.csv")
    (row,) = csv.DictReader(io.StringIO(project.read("sheet.csv")))
    assert row["comment"] == ""
    project("add", project.write("sheet.csv", as_csv([row | {column: answer, "comment": "Sheet"}])), "--benchmark", "b")
    project("build")
    session = jh.Project(project.root).label("someone", benchmark="b")
    session.answer(next(iter(session.next().choices)), comment="Page")
    project("build")
    assert {comment for _, comment in project.sql(COMMENTS)} == {"Zqxjkvbw said so", "Sheet", "Page"}

    session.take_back()
    project("erase", "--item", "i0", "--benchmark", "b", "--yes")
    assert project.sql(COMMENTS) == [(row["id"], "Sheet")]
    assert traces_in(project.root / "store", "Zqxjkvbw") == []


def test_it_follows_its_file(with_rows):
    rows = policy.labelled("responses", 3)
    for comment in ("First", "Second", None):
        project = with_rows([rows[0] | {"comment": comment}, *rows[1:]])
        project.run()
        assert project.sql(COMMENTS) == ([("i0", comment)] if comment else [])
