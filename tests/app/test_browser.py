"""The dashboard in headless Chromium."""

import os
import socket
import subprocess
from contextlib import contextmanager
from urllib.parse import urlencode

import psutil
import pytest
from playwright.sync_api import expect

from tests.app.conftest import CHROMIUM, HEBREW, LONG_JUDGE, LONG_SYSTEMS
from tests.processes import free_port, wait_for
from tests.projects import HOSTILE, pairs

_EDGES = """(code, places) => {
    const texts = document.createTreeWalker(code, NodeFilter.SHOW_TEXT), letters = [];
    while (texts.nextNode()) [...texts.currentNode.data].forEach((_, at) => letters.push([texts.currentNode, at]));
    return [code, ...places.map(place => {
        const range = document.createRange(), [node, at] = letters[place];
        range.setStart(node, at);
        range.setEnd(node, at + 1);
        return range;
    })].map(part => part.getBoundingClientRect().toJSON());
}"""
"""Gives the rectangle of a text, and those of its letters at some places."""

needs_chromium = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="install chromium to run these")
pytestmark = [pytest.mark.slow, needs_chromium]

expect.set_options(timeout=90_000)


@contextmanager
def dashboard(project, browser, *flags):
    """Give a page, and see afterwards that the browser asked no other address for anything."""
    port, asked = free_port(), []
    server = project.start("ui", "--port", port, *flags, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_for(lambda: _listens(port))
        listening = [c.laddr.ip for c in psutil.Process(server.pid).net_connections() if c.status == "LISTEN"]
        assert listening == ["127.0.0.1"]
        address, size = f"http://127.0.0.1:{port}", {"width": 1366, "height": 2000}
        with browser.new_context(base_url=address, viewport=size) as context:
            context.set_default_timeout(90_000)
            context.on("request", lambda request: asked.append(request.url))
            yield context.new_page()
        assert [url for url in asked if not url.startswith((f"http://127.0.0.1:{port}/", "data:", "blob:"))] == []
    finally:
        server.kill()
        server.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def page(varied, browser):
    with dashboard(varied, browser) as page:
        yield page


def go(page, title):
    """By the menu, so in the same session."""
    page.get_by_test_id("stTopNavLink").filter(has_text=title).click()
    expect(page.get_by_role("heading", name=title, exact=True).first).to_be_visible()


def box(page, key):
    return page.locator(f".st-key-{key} input")


def pick(page, key, option):
    box(page, key).click()
    page.get_by_role("option", name=option, exact=True).click()


def labels(chart, axis):
    return chart.locator(f"[aria-label^='{axis}-axis'] .role-axis-label text")


def cell(page, text):
    return page.get_by_role("gridcell", name=text, exact=True, include_hidden=True).first


def test_from_the_overview_to_a_loss_to_a_real_engines_prompt(page, varied):
    page.goto("/?benchmark=sample")
    expect(page.get_by_text("Which judge should I use")).to_be_visible()
    # Two cards have such a link, and either may be drawn first.
    page.locator("a[href*='benchmark=sample']", has_text="Slices, trend, worst cases").click()
    expect(page.get_by_role("heading", name="Worst cases")).to_be_visible()
    page.get_by_text("Losses: 2").click()
    expect(page.get_by_text("2 items.")).to_be_visible()
    second = varied.sql(
        "select item_id from items join predictions using (benchmark, item_id) "
        "where (judge, method) = ('jury', 'baer') and list_sort([system_a, system_b]) = ['careful', 'hasty'] "
        "and (system_a = 'careful') = (label < 0) and label != 0 order by position"
    )[1][0]
    page.get_by_test_id("stDataFrame").first.click(position={"x": 50, "y": 35 * 2 + 17})
    page.wait_for_url(f"**item={second}**")
    pick(page, "expert", "granite / rules")
    asked = varied.value(
        "select content from judgments join judgment_calls using (judgment_id) join call_messages using (call_id) "
        "where (item_id, judge, protocol, shown, role) = (?, 'granite', 'rules', 'ab', 'user')",
        second,
    )
    expect(page.get_by_test_id("stCode").nth(3)).to_contain_text(asked)


def test_the_leaderboard_follows_its_judge_and_choices_follow_the_visitor(page, varied):
    def order(judge):
        query = "select method from leaderboard where (benchmark, judge, split) = ('sample', ?, 'all') "
        return [
            row[0]
            for row in varied.sql(
                f"{query} order by kind = 'bound', accuracy desc, method != 'baer', kind, method", judge
            )
        ]

    page.goto("/leaderboards?judge=nobody")
    expect(page.get_by_text("This link asks for the judge nobody")).to_be_visible()
    expect(page.get_by_text("Page not found")).to_have_count(0)
    chart = page.get_by_test_id("stVegaLiteChart").first
    for judge in ("granite", "flan"):
        pick(page, "judge", judge)
        expect(labels(chart, "Y")).to_have_text(order(judge))
    pick(page, "split", "test")
    go(page, "Items")
    tested = varied.value("select count(*) from items where (benchmark, split) = ('sample', 'test')")
    expect(page.get_by_text(f"{tested} items.")).to_be_visible()
    expect(box(page, "judge")).to_have_value("flan")

    go(page, "Overview")
    go(page, "Systems")
    pick(page, "judge", "smol")
    pick(page, "method", "pointwise")
    expect(page.get_by_role("heading", name="One against another")).to_have_count(0)
    dots = page.get_by_test_id("stVegaLiteChart").first.locator(".mark-symbol path")
    # The chart is drawn anew after the page, and has three dots by the earlier method too.
    wait_for(lambda: dots.evaluate_all("all => all.map(dot => /pointwise/.test(dot.__data__.href))") == [True] * 3)
    dots.first.click()
    expect(page.get_by_text("27 items.")).to_be_visible()
    expect(box(page, "method")).to_have_value("pointwise")


def test_a_text_keeps_its_newlines_and_its_direction_and_long_names_are_whole(page):
    page.goto(f"/items?{urlencode({'benchmark': 'support', 'judge': LONG_JUDGE, 'item': 'p6'})}")
    code = page.get_by_test_id("stCode").filter(has_text="Hello.").locator("code")
    assert code.text_content() == HEBREW
    whole, hebrew, latin = code.evaluate(_EDGES, [HEBREW.index(HEBREW.strip()), HEBREW.index("Hello")])
    assert (whole["right"] - hebrew["right"], latin["left"] - whole["left"]) == pytest.approx((0, 0), abs=3)
    line = latin["top"] - hebrew["top"]
    assert whole["height"] / line == pytest.approx(HEBREW.count("\n") + 1, abs=0.3)

    go(page, "Judges")
    heat_map = page.get_by_test_id("stVegaLiteChart").first
    expect(labels(heat_map, "Y")).to_have_text([*LONG_SYSTEMS, "new", "old"])
    expect(labels(heat_map, "X")).to_have_text([LONG_JUDGE, "paid"])
    frame = heat_map.bounding_box()
    assert all(name.bounding_box()["x"] >= frame["x"] - 1 for name in labels(heat_map, "Y").all())

    go(page, "Runs")
    for status in ("interrupted", "failed", "capped"):
        expect(cell(page, status)).to_be_attached()
    expect(page.get_by_text("at least")).to_be_visible()


def test_items_are_searched_reached_beyond_the_first_page_and_marked_where_they_failed(page):
    def visit(**query):
        page.goto(f"/items?{urlencode({'benchmark': 'support', 'judge': LONG_JUDGE} | query)}")
        return page.get_by_test_id("stCode").first

    expect(visit(search="NEEDLE")).to_have_text("Question p6")
    expect(visit(item="p215")).to_have_text("Question p215")
    expect(box(page, "page")).to_have_value("201 to 230")
    expect(visit(judge="paid", show="failed")).to_have_text("Question p5")
    expect(page.get_by_text("Failed.").first).to_be_visible()


def test_pivot_and_explain_are_run(page):
    query = "pivot (from items where benchmark = 'support') on benchmark using count(*) group by system_a"
    page.goto(f"/sql?{urlencode({'query': query})}")
    expect(cell(page, "230")).to_be_attached()
    page.goto(f"/sql?{urlencode({'query': 'explain from items'})}")
    expect(page.get_by_text("Sequential Scan")).to_be_visible()


def test_a_query_is_kept_and_the_download_is_of_what_was_typed_last(page):
    page.goto("/sql?query=select+1+as+earlier")
    expect(page.get_by_test_id("stDataFrame")).to_be_visible()
    page.get_by_label("Query", exact=True).fill("select 2 as later")
    page.get_by_role("button", name="Download", exact=True).click()
    page.wait_for_url("**later**")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV", exact=True).click()
    assert download.value.path().read_text(encoding="utf-8-sig").split() == ["later", "2"]
    page.keyboard.press("Escape")
    go(page, "Why this head")
    expect(page.get_by_text("Share of the full cost")).to_be_visible()
    go(page, "SQL")
    expect(page.get_by_label("Query", exact=True)).to_have_value("select 2 as later")


def test_judged_text_is_shown_letter_for_letter_and_a_new_build_shows_up(project, browser):
    hostile = pairs(25, name=HOSTILE)
    hostile = [row | {"system_a": HOSTILE, "system_b": "other", "category": HOSTILE} for row in hostile]
    verdicts = [
        {"id": row["id"], "judge": HOSTILE, "protocol": HOSTILE, "verdict": "a", "reply": HOSTILE} for row in hostile
    ]
    with dashboard(project, browser) as page:
        page.on("dialog", lambda _: pytest.fail("a script ran"))
        page.goto("/items?item=p5")
        expect(page.get_by_text("Raw reply").first).to_be_visible()
        expect(page.get_by_test_id("stCode").nth(1)).to_be_visible()
        assert page.get_by_test_id("stCode").nth(1).text_content() == HOSTILE

        project("import", project.write("i.jsonl", hostile), project.write("v.jsonl", verdicts), "--benchmark", HOSTILE)
        project("build")
        expect(
            page.get_by_text(f"Built {project.value('select built_at from build'):%Y-%m-%d %H:%M:%S}")
        ).to_be_visible()

        for path, last in (
            ("", "The prompts and raw replies"),
            ("compare", "Trend"),
            ("leaderboards", "All judges"),
            ("head", "Cost and accuracy"),
            ("systems", "Judge against labels"),
            ("judges", "Failures"),
            ("items", "Raw reply"),
            ("runs", "Comparisons over time"),
        ):
            page.goto(f"/{path}?{urlencode({'benchmark': HOSTILE})}")
            expect(page.get_by_text(last).first).to_be_visible()
            expect(page.locator("[data-testid=stMain] :is(img, .katex, [data-testid=stException])")).to_have_count(0)
