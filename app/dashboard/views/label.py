"""Label: one item at a time, by keyboard."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from judgehouse import JudgehouseError
from judgehouse.app.dashboard import parts
from judgehouse.app.dashboard.labelling import CardView, Screen, offer, show_texts, start
from judgehouse.app.dashboard.warehouse import project
from judgehouse.flows.messages.labelling import SECOND_LOOKS


def leave() -> None:
    st.button("Leave", on_click=st.session_state.pop, args=("screen", None), shortcut="Q")


def buttons(screen: Screen, view: CardView) -> None:
    session, act = screen.session, partial(screen.act, view.turn)

    def button(label: str, action: Callable[[], Any], shortcut: str, **options: Any) -> None:
        st.button(label, f"{view.turn} {shortcut}", on_click=act, args=(action,), shortcut=shortcut, **options)

    def answer(choice: str) -> None:
        act(session.answer, choice, st.session_state.get(f"{view.turn} comment"))

    if view.revealed:
        button("Next", lambda: None, "Enter", type="primary")
        item = {"benchmark": session.queue.benchmark, "judge": session.queue.judge, "item": session.last_item}
        st.link_button("See the judge's replies", f"items?{urlencode(item)}")
    elif view.card:
        offer(view.card.choices, answer, view.turn)
        button("Skip", session.skip, "S")
    st.space("stretch")
    if session.skipped:
        button("Go to the skipped", session.return_to_skipped, "G")
    button("Take back", session.take_back, "Backspace", disabled=session.last_item is None)
    leave()


def label(screen: Screen) -> None:
    session = screen.session
    try:
        view, guidelines = screen.view(), project().guidelines(session.queue.benchmark)
    except JudgehouseError as error:
        parts.notes([str(error)])
        leave()
        return
    card, revealed = view.card, view.revealed
    st.text(f"Labelling {session.queue.benchmark} as {session.annotator}. {view.progress}")
    parts.notes([view.fault] if view.fault else None)
    with st.container(border=True):
        ending = "Only skipped items are left." if session.skipped else "This queue is done."
        st.text(f"{card.question} {revealed or ''}" if card else ending)
        if card and not revealed and (levels := [f"{step} = {says}" for step, says in card.choices.items() if says]):
            st.text("; ".join(levels))
        row = st.container(horizontal=True, vertical_alignment="bottom")
        if card and not revealed:
            # Each card has a new field, so the focus leaves it and the keys work again.
            hint = "Why? Optional: type it here, and then click your answer."
            st.text_input("Comment", key=f"{view.turn} comment", placeholder=hint, label_visibility="collapsed")
    if card:
        show_texts(card.texts)
    # The browser draws things in the order of these calls, and no key may work before its card is there.
    with row:
        buttons(screen, view)
    if guidelines:
        parts.text(guidelines, st.expander("The guidelines"))
    if not session.queue.is_second_look:
        st.caption("Each answer is saved at once. `compare` and `check` take them in, as do `run` and `build`.")
        return
    st.caption(SECOND_LOOKS)
    if disputed := session.disputed:
        with st.expander("The labels that you doubt"):
            parts.table(disputed)


st.html(Path(__file__).with_name("early_keys.html"), unsafe_allow_javascript=True)
if "screen" in st.session_state:
    label(st.session_state["screen"])
else:
    start()
