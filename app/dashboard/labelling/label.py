"""Label: one item at a time, by keyboard."""

from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from judgehouse import JudgehouseError
from judgehouse.app.dashboard import parts
from judgehouse.app.dashboard.labelling.card import offer, show_texts
from judgehouse.app.dashboard.labelling.start import start
from judgehouse.app.dashboard.warehouse import project
from judgehouse.flows.sentences.labelling import SECOND_LOOKS

state = st.session_state


def act(action: Callable[..., str | None], *arguments: object) -> None:
    """Each turn has buttons of its own, so a key that is pressed twice cannot answer an item that was not seen."""
    try:
        revealed = action(*arguments)
    except (JudgehouseError, OSError) as error:
        state["fault"] = f"That was not saved: {error}"
    else:
        state["revealed"], state["turn"] = revealed, turn + 1


def button(label: str, action: Callable[[], Any], shortcut: str, **options: Any) -> None:
    st.button(label, f"{turn} {shortcut}", on_click=act, args=(action,), shortcut=shortcut, **options)


def leave() -> None:
    del state["sitting"]


def label() -> None:
    sitting, revealed = state["sitting"], state.get("revealed")
    try:
        card = state["card"] = state["card"] if revealed else sitting.next()
        guidelines = project().guidelines(sitting.queue.benchmark)
    except JudgehouseError as error:
        parts.notes([str(error)])
        button("Leave", leave, "Q")
        return
    st.text(f"Labelling {sitting.queue.benchmark} as {sitting.annotator}. {sitting.progress}")
    parts.notes([state.pop("fault")] if "fault" in state else None)
    with st.container(border=True):
        ending = "Only skipped items are left." if sitting.skipped else "This queue is done."
        st.text(f"{card.question} {revealed or ''}" if card else ending)
        if card and not revealed and (levels := [f"{step} = {says}" for step, says in card.choices.items() if says]):
            st.text("; ".join(levels))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if revealed:
                button("Next", lambda: None, "Enter", type="primary")
                item = {"benchmark": sitting.queue.benchmark, "judge": sitting.queue.judge, "item": sitting.last_item}
                st.link_button("See the judge's replies", f"items?{urlencode(item)}")
            elif card:
                offer(card.choices, partial(act, sitting.answer), str(turn))
                button("Skip", sitting.skip, "S")
            st.space("stretch")
            if sitting.skipped:
                button("Go to the skipped", sitting.return_to_skipped, "G")
            button("Take back", sitting.take_back, "Backspace", disabled=sitting.last_item is None)
            button("Leave", leave, "Q")
    if card:
        show_texts(card.texts)
    if guidelines:
        parts.text(guidelines, st.expander("The guidelines"))
    if not sitting.queue.is_second_look:
        st.caption("Each answer is saved at once. `compare` and `check` take them in, as do `run` and `build`.")
        return
    st.caption(SECOND_LOOKS)
    if sitting.disputed:
        with st.expander("The labels that you doubt"):
            parts.table(sitting.disputed)


turn: int = state.get("turn", 0)
(label if "sitting" in state else start)()
