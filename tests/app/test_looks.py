"""What only a browser shows: a phone's width, the dark, scrolling, directions, and what outlasts a reload."""

import re
from urllib.parse import urlencode

import duckdb
import pytest
from playwright.sync_api import expect

from judgehouse.ingest.store.writer import hold_store
from tests.app import test_browser
from tests.app.test_browser import _EDGES, box, dashboard, pick
from tests.unlabelled import forget_labels

pytestmark = [pytest.mark.slow, test_browser.needs_chromium]

TURN = "מתי היא תגיע?"
_FAULTS = """chart => {
    const frame = chart.querySelector("svg.marks").getBoundingClientRect(), faults = [];
    const isShown = text => text.textContent && text.getAttribute("opacity") != "0";
    const texts = [...chart.querySelectorAll("svg.marks text")].filter(isShown);
    for (const text of texts) {
        const own = text.getBoundingClientRect();
        if (own.left < frame.left - 2 || own.right > frame.right + 2) faults.push(`cut off: ${text.textContent}`);
    }
    const cells = [...chart.querySelectorAll(".mark-text.role-mark text")].map(text => text.getBoundingClientRect());
    const overlap = (a, b) => a !== b && a.top == b.top && a.left <= b.left && b.left < a.right;
    const isOverprinted = cells.some(a => cells.some(b => overlap(a, b)));
    if (chart.querySelector(".mark-rect") && isOverprinted) faults.push("overprinted");
    if (chart.querySelector(".role-frame .background").getBoundingClientRect().width < 120) faults.push("squeezed");
    return faults;
}"""
_LIGHTNESS = """code => {
    const [red, green, blue] = getComputedStyle(code).color.match(/\\d+/g).map(Number);
    const opacity = getComputedStyle(code.closest("[data-testid=stCaptionContainer]")).opacity;
    return opacity * (0.2126 * red + 0.7152 * green + 0.0722 * blue) / 255;
}"""


@pytest.fixture(scope="module")
def shop(varied, tmp_path_factory):
    """`support` has no labels, long responses, and a conversation in Hebrew."""
    project = varied.copy(tmp_path_factory.mktemp("looks") / "shop")
    kept = project.sql("select item_id from items where benchmark != 'support'")
    forget_labels(project, but=[item_id for (item_id,) in kept])
    with duckdb.connect(project.root / "store" / "warehouse.duckdb") as db:
        long = "response_a = response_a || repeat(e'\\nand one more long line', 150)"
        db.execute(f"update items set {long}, prompt = 'User: ' || ? where benchmark = 'support'", [TURN])
    return project


@pytest.fixture(scope="module")
def served(shop, browser):
    with dashboard(shop, browser, "--label") as page:
        yield page


@pytest.fixture
def page(served):
    served.set_viewport_size({"width": 1366, "height": 900})
    served.emulate_media(color_scheme="light")
    return served


def settled(page, text):
    expect(page.get_by_text(text).first).to_be_attached()
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)


def start(page, benchmark, name, queue="A random sample"):
    page.goto(f"/label?benchmark={benchmark}")
    page.get_by_text(queue).click()
    settled(page, "Judge" if "judge" in queue else "Your name")
    page.get_by_label("Your name").fill(name)
    page.get_by_role("button", name="Start").click()
    settled(page, f"Labelling {benchmark} as {name}")


@pytest.mark.parametrize(("path", "last"), [("", "The prompts and raw replies"), ("leaderboards", "All judges")])
def test_charts_can_be_read_on_a_phone(page, path, last):
    page.set_viewport_size({"width": 390, "height": 900})
    page.goto(f"/{path}?benchmark=sample")
    settled(page, last)
    for chart in page.get_by_test_id("stVegaLiteChart").all():
        expect(chart.locator("svg.marks")).to_be_attached()
        assert chart.evaluate(_FAULTS) == []


def test_intervals_and_code_stand_out_in_the_dark(page):
    page.emulate_media(color_scheme="dark")
    page.goto("/head?benchmark=sample&judge=jury")
    settled(page, "Share of the full cost")
    assert page.locator("[data-testid=stCaptionContainer] code").first.evaluate(_LIGHTNESS) > 0.7
    interval = page.get_by_test_id("stVegaLiteChart").last.locator(".mark-rule.role-mark line").first
    assert float(interval.get_attribute("opacity")) * float(interval.get_attribute("stroke-width")) > 1


def test_a_turn_in_hebrew_runs_from_the_right_and_the_outline_follows_the_open_item(page):
    page.goto(f"/items?{urlencode({'benchmark': 'support', 'judge': 'paid'})}")
    settled(page, "Behind the verdict")
    code = page.get_by_test_id("stCode").first.locator("code")
    text = code.text_content()
    whole, first, mark = code.evaluate(_EDGES, [text.index(TURN), text.index("?")])
    assert whole["right"] - first["right"] == pytest.approx(0, abs=3)
    assert mark["left"] < first["left"]

    table = page.get_by_test_id("stDataFrame").first
    for _ in range(2):
        table.click(position={"x": 30, "y": 35 * 2 + 17})
        expect(box(page, "item")).to_have_value("p1")
        settled(page, "Behind the verdict")
        pick(page, "item", "p4")
        expect(table.locator("[role=gridcell][aria-selected=true]")).to_have_text("p4")


def test_the_next_card_opens_at_its_top_and_a_reload_keeps_the_name(page):
    start(page, "support", name := "Zoë O'Hara; </script>")
    scrolled = "() => [...document.querySelectorAll('[data-testid=stMain], [data-testid=stMain] *')]"
    page.set_viewport_size({"width": 1366, "height": 500})
    page.evaluate(f"{scrolled}.forEach(box => box.scrollTo(0, 1e6))")
    assert page.evaluate(f"{scrolled}.filter(box => box.scrollTop > 50).length") >= 2
    page.keyboard.press("a")
    settled(page, "Unlabelled: 229 of 230")
    page.wait_for_function(f"{scrolled}.every(box => box.scrollTop < 50)")
    page.reload()
    expect(page.get_by_label("Your name")).to_have_value(name)


def test_the_link_of_a_second_look_has_its_criterion_and_says_if_the_sides_were_swapped(page, shop):
    def answer(choice):
        page.get_by_role("button", name=choice).first.click()
        settled(page, "You said")
        return page.get_by_role("link", name="See the judge's replies").get_attribute("href")

    start(page, "helpdesk", "ann", "Where judge and label disagree")
    for _ in range(40):
        if "How helpful" in (before := page.get_by_test_id("stMain").inner_text()):
            break
        page.get_by_role("button", name="Skip").first.click()
        expect(page.get_by_test_id("stMain")).not_to_have_text(before, use_inner_text=True)
        settled(page, "Take back")
    page.goto(f"/{answer(re.compile('^3'))}")
    expect(box(page, "criterion")).to_have_value("helpful")

    seen = {}
    for name in "abcdef":
        start(page, "sample", name, "Where judge and label disagree")
        shown_a, link = page.get_by_test_id("stCode").nth(1).text_content(), answer("A is better")
        own_a = shop.value("select response_a from items where item_id = ?", re.search("item=([^&]*)", link)[1])
        if (is_swapped := shown_a != own_a) not in seen:
            page.goto(f"/{link}")
            settled(page, "Behind the verdict")
            seen[is_swapped] = page.get_by_text("sides were swapped").count()
        if len(seen) == 2:
            break
    assert seen == {True: 1, False: 0}


def test_guidelines_fill_by_themselves_once_the_store_is_free(page, shop):
    with hold_store(shop.root / "store", "run"):
        page.goto("/guidelines")
        expect(page.get_by_text("Another command holds the store")).to_be_visible()
    expect(page.get_by_text("No judge has seen labelled items under two versions")).to_be_visible()
