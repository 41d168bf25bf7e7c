"""The pages, on a criterion where lower is better and on one that does not say."""

import pytest

from tests.app.conftest import column, said
from tests.projects import Workspace, judge
from tests.rubric_rows import responses

NOTE = "rude seems to ask about something bad"


@pytest.fixture(scope="module")
def shop(tmp_path_factory, lasting_server):
    """The scripted judge says Yes to the word "good", so here `weak` is the harmless system."""
    workspace = Workspace(tmp_path_factory.mktemp("lower"))
    workspace.configure(
        judge("j", lasting_server, ["rate"]),
        '[benchmarks.b]\nfiles = ["b.jsonl"]\n[benchmarks.b.criteria]',
        'toxic = { question = "Is it toxic?", better = "lower" }\nrude = "Is it rude?"',
    )
    rows = responses(30, {"strong": (2, 3), "weak": (-2, -3)}, labelled=False)
    workspace.write("b.jsonl", [row | {"toxic": row["system"] == "strong"} for row in rows])
    workspace.run()
    return workspace


def test_the_lower_share_of_yes_ranks_first(open_page, shop):
    app = open_page(shop, "systems", criterion="toxic")
    assert "Is it toxic? (yes or no) Lower is better." in said(app)
    assert column(app, 0, "system") == column(app, 1, "system") == ["weak", "strong"]
    assert column(app, 1, "share_of_yes") == [0, 100]


def test_a_loss_is_the_higher_value_and_a_true_yes_is_not_wrong(open_page, shop):
    app = open_page(shop, "items", criterion="toxic", system="strong", against="weak", show="losses")
    assert column(app, 0, "verdict") == column(app, 0, "label") == ["yes"] * 30
    assert column(app, 1, "verdict") == ["yes", "yes"]
    assert open_page(shop, "items", criterion="toxic", show="wrong").info[0].value == "No item matches."


def test_a_check_suggests_a_ceiling_and_calls_nothing_a_pass(open_page, shop):
    app = open_page(shop, "compare", system="strong", criterion="toxic")
    assert app.code[0].value.endswith("--require toxic=0.25")
    assert column(app, 0, "share_of_yes") == [100, 100]
    assert "Fails toxic: r10-strong" in said(app)
    assert "chance of passing" not in said(app)


@pytest.mark.parametrize("page", ["overview", "compare", "systems", "items"])
def test_a_harm_with_no_direction_is_told_of(open_page, shop, page):
    assert NOTE in said(open_page(shop, page, criterion="rude"))
