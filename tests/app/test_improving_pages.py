"""Drafts, comments and themes on the pages."""

import pytest

from tests import policy
from tests.app.conftest import column, said
from tests.flows.improving.conftest import model, with_rows  # noqa: F401
from tests.projects import HOSTILE

pytestmark = pytest.mark.slow


def test_the_guidelines_page_has_the_result_of_align_and_the_draft_to_edit(open_page, with_rows):  # noqa: F811
    project = with_rows(policy.labelled("responses"))
    verdict, gain = project("align").out.splitlines()[:2]
    app = open_page(project, "guidelines")
    assert f"{verdict}\n{gain}" in said(app)
    assert app.text_area[0].value.splitlines()[-1] == policy.RULE
    assert set(column(app, 0, "change")) == {"fixed"}
    project("align", "--apply")
    assert not open_page(project, "guidelines").text_area


def test_the_items_page_lists_a_theme_and_shows_what_was_written_as_text(open_page, with_rows):  # noqa: F811
    rows = policy.failing({"rudely": 5, "etc": 3}, total=20)
    next(row for row in rows if "etc" in row["response"]).update(fine=False, comment=HOSTILE)
    project = with_rows(rows)
    project.run()
    project("themes")
    app = open_page(project, "items", slice="theme: unfinished answer")
    assert len(column(app, 0, "item_id")) == 3
    texts = [text.value for text in app.code]
    assert HOSTILE.strip() in texts
    assert any(text.startswith("unfinished answer\nIt says etc") for text in texts)
