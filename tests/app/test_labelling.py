"""`ui --label`: the page by keyboard in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from judgehouse.ingest.store.journal import Journal
from judgehouse.ingest.store.writer import hold_store
from tests.app import test_browser
from tests.app.test_browser import dashboard
from tests.processes import wait_for
from tests.projects import HOSTILE
from tests.unlabelled import forget_labels, labels


@pytest.mark.slow
@test_browser.needs_chromium
def test_labelling_by_keyboard_while_a_run_holds_the_store(project, monkeypatch, browser):
    monkeypatch.setenv("JUDGEHOUSE_LABEL_TOKEN", "sécret")
    wanted = ("p5", "p6", "p7")
    forget_labels(project, but=[f"p{number}" for number in range(80) if f"p{number}" not in wanted])
    own_a = dict(project.sql("select prompt, response_a from items"))
    with dashboard(project, browser, "--label") as page, hold_store(project.root / "store", "run"):
        page.on("dialog", lambda _: pytest.fail("a script ran"))
        main, texts, seen = page.get_by_test_id("stMain"), page.get_by_test_id("stCode"), set()

        def enter(field, text):
            page.get_by_label(field, exact=True).fill(text)
            page.keyboard.press("Enter")

        def settled(progress):
            expect(main).to_contain_text(progress)
            expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
            # A button's key works from the frame after the one that draws it.
            page.get_by_role("button", name=re.compile("Leave|Start")).wait_for()
            page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

        def prefer_own_a():
            prompt, *sides = (texts.nth(place).text_content() for place in range(3))
            seen.update(sides)
            expect(main.locator("img, .katex, [data-testid=stException]")).to_have_count(0)
            assert not re.search(r"\b(new|old)\b", main.inner_text())
            page.keyboard.press("ab"[sides.index(own_a[prompt])])

        page.goto("/label")
        enter("Token", "wrong")
        expect(page.get_by_text("That is not the token")).to_be_visible()
        held_back = []
        page.route("**/StreamlitSyntaxHighlighter*", lambda route: held_back.append(route))
        enter("Token", "sécret")
        enter("Your name", HOSTILE)
        settled("Unlabelled: 3 of 80")
        page.keyboard.press("b")
        # Playwright hands over a request only during one of its calls.
        wait_for(lambda: page.evaluate("true") and held_back).pop().continue_()
        expect(main.get_by_test_id("stSkeleton")).to_have_count(0)
        settled("Unlabelled: 3 of 80")
        page.keyboard.down("t")
        settled("Unlabelled: 2 of 80")
        # The key is still held, so this is a repeat.
        page.keyboard.down("t")
        page.keyboard.up("t")
        settled("Unlabelled: 2 of 80")
        page.keyboard.press("Backspace")
        settled("Unlabelled: 3 of 80")
        page.keyboard.press("s")
        settled("Go to the skipped")
        prefer_own_a()
        settled("have a label: 1.")
        prefer_own_a()
        settled("Only skipped items are left")
        page.keyboard.press("g")
        settled("Which response is better?")
        prefer_own_a()
        settled("All 80 items have a label")
        assert HOSTILE in seen

        page.keyboard.press("q")
        page.get_by_text("Where judge and label disagree").click()
        settled("Judge")
        enter("Your name", "second")
        settled("Looked at: 0 of")
        expect(main).not_to_contain_text("The judge:")
        page.keyboard.press("a")
        settled("You said: A. The label:")
        # On a busy machine, the key may come before its button listens. Enter does nothing on the next card.
        wait_for(lambda: page.keyboard.press("Enter") or "You said" not in main.inner_text(), step=1)
    # The tie, its withdrawal, three answers and a second look: no early key is among them.
    assert len(Journal(project.root / "store").rows("votes")) == 6
    assert {item: labels(project)[item] for item in wanted} == dict.fromkeys(wanted, (1, [HOSTILE]))
