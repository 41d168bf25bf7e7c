"""A key counts only for the card on screen. A button's callback stands for its key, and can be called late."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import duckdb
import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import judgehouse as jh
from judgehouse.app import dashboard
from judgehouse.app.dashboard import parts
from judgehouse.app.dashboard.labelling import Screen
from judgehouse.ingest.store.journal import Journal
from tests.unlabelled import forget_labels


@pytest.fixture
def bare(varied, tmp_path):
    return forget_labels(varied.copy(tmp_path / "bare"))


def screen_of(project, benchmark="sample"):
    return Screen(jh.Project(project.root).label("ann", benchmark=benchmark))


def votes(project):
    """Whether each gave an answer, or took one back."""
    return [vote["value"] is not None for vote in Journal(project.root / "store").rows("votes")]


@pytest.mark.usefixtures("open_page")
@pytest.mark.parametrize("benchmark", ["sample", "quiz", "helpdesk"], ids=["pairs", "answers", "criteria"])
def test_keys_come_after_their_texts_and_end_with_their_card(bare, benchmark, monkeypatch):
    drawn, keys, button = [], {}, st.button

    def draw_button(label, *arguments, **options):
        drawn.append("button")
        keys[label] = partial(options["on_click"], *options["args"])
        return button(label, *arguments, **options)

    monkeypatch.setattr(st, "button", draw_button)
    monkeypatch.setattr(parts, "text", lambda *_: drawn.append("text"))
    monkeypatch.setenv("JUDGEHOUSE_PROJECT", str(bare.root))
    monkeypatch.setenv(dashboard.LABELLING_SWITCH, "1")
    app = AppTest.from_file(Path(dashboard.__file__).with_name("router.py"), default_timeout=120)
    app.session_state["screen"] = screen_of(bare, benchmark)
    app.switch_page("views/label.py").run()
    assert drawn == sorted(drawn, reverse=True)
    assert drawn[:2] == ["text", "text"]

    (first, second, *_), skip = keys.values(), keys["Skip"]
    first()
    assert not app.run().exception
    for late in (first, second, skip):
        late()
    assert (votes(bare), app.session_state["screen"].session.skipped) == ([True], set())

    for _ in range(3):
        keys["Take back"]()
    assert votes(bare) == [True, False]
    assert "not saved" not in " ".join(text.value for text in app.run().text)


def test_two_runs_of_the_page_at_once_take_back_one_answer(bare):
    screen = screen_of(bare)
    for _ in range(3):
        screen.act(screen.view().turn, screen.session.answer, "a")
    turn, together = screen.view().turn, threading.Barrier(8)

    def press(_):
        together.wait()
        screen.act(turn, screen.session.take_back)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(press, range(8)))
    assert (votes(bare), screen.view().fault) == ([True, True, True, False], None)


def test_a_build_that_changes_the_card_ends_its_keys_and_a_redraw_does_not(bare):
    before = (screen := screen_of(bare)).view()
    assert screen.view().turn == before.turn
    with duckdb.connect(bare.root / "store" / "warehouse.duckdb") as db:
        db.execute("update items set response_a = 'edited'; update build set built_at = built_at + interval 1 day")
    after = screen.view()
    assert "edited" in after.card.texts.values()
    screen.act(before.turn, screen.session.answer, "a")
    assert votes(bare) == []
    screen.act(after.turn, screen.session.answer, "a")
    assert votes(bare) == [True]


@pytest.mark.usefixtures("open_page")
def test_a_comment_goes_with_its_answer_and_not_with_the_next(bare, monkeypatch):
    monkeypatch.setenv("JUDGEHOUSE_PROJECT", str(bare.root))
    monkeypatch.setenv(dashboard.LABELLING_SWITCH, "1")
    app = AppTest.from_file(Path(dashboard.__file__).with_name("router.py"), default_timeout=120)
    app.session_state["screen"] = screen_of(bare)
    app.switch_page("views/label.py").run()
    app.text_input[0].input("It is politer.")
    for _ in range(2):
        app.main.button[0].click().run()
    assert [vote["comment"] for vote in Journal(bare.root / "store").rows("votes")] == ["It is politer.", None]
