"""Label: one item at a time, by keyboard."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import streamlit as st

from judgehouse import JudgehouseError
from judgehouse.app.dashboard import links, parts
from judgehouse.app.dashboard.labelling import NAME_COOKIE, CardView, Screen, offer, show_texts, start
from judgehouse.app.dashboard.warehouse import project
from judgehouse.flows.messages.labelling import SECOND_LOOKS

if TYPE_CHECKING:
    from judgehouse.uses.labelling import LabellingSession


def leave(screen: Screen) -> None:
    def end(session: "LabellingSession") -> None:
        st.session_state.pop("screen", None)
        with suppress(JudgehouseError):
            session.leave()

    st.button("Leave", on_click=end, args=(screen.session,), shortcut="Q")


def buttons(screen: Screen, view: CardView) -> None:
    session, act = screen.session, partial(screen.act, view.turn)

    def button(label: str, action: Callable[[], Any], shortcut: str, **options: Any) -> None:
        st.button(label, f"{view.turn} {shortcut}", on_click=act, args=(action,), shortcut=shortcut, **options)

    def answer(choice: str) -> None:
        act(session.answer, choice, st.session_state.get(f"{view.turn} comment"))

    if view.revealed and (last := session.last_answer):
        button("Next", lambda: None, "Enter", type="primary")
        scope = {"benchmark": last.benchmark, "judge": session.queue.judge, "criterion": last.criterion}
        link = links.to_items(scope, item=last.item_id, sides="swapped" if last.is_turned else None)
        st.link_button("See the judge's replies", link)
    elif view.card:
        offer(view.card.choices, answer, view.turn)
        button("Skip", session.skip, "S")
    st.space("stretch")
    if session.skipped:
        button("Go to the skipped", session.return_to_skipped, "G")
    button("Take back", session.take_back, "Backspace", disabled=session.last_item is None)
    leave(screen)


def label(screen: Screen) -> None:
    session = screen.session
    try:
        view, guidelines = screen.view(), project().guidelines(session.queue.benchmark)
    except JudgehouseError as error:
        parts.notes([str(error)])
        leave(screen)
        return
    card, revealed = view.card, view.revealed
    st.text(f"Labelling {session.queue.benchmark} as {session.annotator}. {view.progress}")
    parts.notes([view.fault] if view.fault else None)
    with st.container(border=True):
        st.text(f"{card.question} {revealed or ''}" if card else session.ending)
        if card and not revealed and (levels := [f"{step} = {says}" for step, says in card.choices.items() if says]):
            st.text("; ".join(levels))
        row = st.container(horizontal=True, vertical_alignment="bottom")
        if card and not revealed:
            # Each card has a new field, so the focus leaves it and the keys work again.
            hint = "Why? (optional; type before you answer)"
            st.text_input("Comment", key=f"{view.turn} comment", placeholder=hint, label_visibility="collapsed")
    if card:
        show_texts(card.texts)
    # The browser runs this again whenever its text changes, which is with each card. A cookie outlasts a reload.
    name, shown = quote(session.annotator, safe=""), zlib.crc32(repr(card and card.texts).encode())
    st.html(f"<script>startCard({shown}, '{NAME_COOKIE}={name}')</script>", unsafe_allow_javascript=True)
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


st.html(Path(__file__).with_name("label.html"), unsafe_allow_javascript=True)
if "screen" in st.session_state:
    label(st.session_state["screen"])
else:
    start()
