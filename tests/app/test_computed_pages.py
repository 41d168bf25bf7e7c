"""The pages, on computed criteria: beside a judged one, and in a project that has no judge."""

import pytest

from tests.app.conftest import column
from tests.computed import truth

pytestmark = pytest.mark.slow

PAGES = ["overview", "compare", "systems", "items", "leaderboards", "judges", "head", "label", "guidelines", "runs"]


@pytest.mark.parametrize("page", PAGES)
def test_no_page_shows_an_error(open_page, either, page):
    assert not open_page(either, page, criterion="clean").error


def test_systems_are_ranked_by_the_plain_count_and_plotted_against_latency(open_page, either):
    app = open_page(either, "systems", criterion="clean")
    assert column(app, 0, "system") == ["strong", "middling", "weak"]
    assert column(app, 0, "pass_rate")[2] == pytest.approx(100 * truth("weak")["clean"])
    assert "Quality, latency and cost" in [title.value for title in app.subheader]


def test_a_check_shows_why_a_response_fails(open_page, either):
    app = open_page(either, "compare", system="weak", criterion="even")
    assert "It is odd." in [text.value for text in app.code]
