"""A card's texts, and the buttons that answer it. Judged text passes through neither Markdown nor HTML."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from judgehouse.app.dashboard import parts

_BUTTONS = {
    "a": ("A is better", "A"),
    "tie": ("Tie", "T"),
    "b": ("B is better", "B"),
    "true": ("Correct", "Y"),
    "false": ("Incorrect", "N"),
    "pass": ("Pass", "Y"),
    "fail": ("Fail", "N"),
    "yes": ("Yes", "Y"),
    "no": ("No", "N"),
}


def show_texts(texts: Mapping[str, Any]) -> None:
    for name in ("prompt", "context"):
        _show(st, name.capitalize(), texts[name])
    responses = [name for name in texts if name.startswith("response")]
    for place, name in zip(st.columns(len(responses)), responses, strict=True):
        side = name.removeprefix("response")
        _show(place, name.replace("_", " ").title(), texts[name])
        _show(place, "Its own context", texts.get(f"context{side}") if side else None)
    _show(st, "References", "\n".join(texts["reference_answers"] or ()) or None)


def offer(choices: Mapping[str, str | None], answer: Callable[[str], None], key: str) -> None:
    """Each step has a key if its last digit tells it from the others, so 0 stands for 10. Else it is typed."""
    keys = {choice: _BUTTONS.get(choice, (choice, choice[-1])) for choice in choices}
    if len({own for _, own in keys.values()}) == len(keys):
        for choice, (label, own) in keys.items():
            st.button(label, f"{key} {choice}", on_click=answer, args=(choice,), shortcut=own, type="primary")
        return
    low, *_, high = map(int, choices)

    def submit() -> None:
        if st.session_state["grade"] is not None:
            answer(str(st.session_state["grade"]))

    # It is the same form for every card, so the field keeps the focus. Its button is the card's own.
    with st.form("grade form", clear_on_submit=True, border=False, width=320):
        row = st.container(horizontal=True, vertical_alignment="bottom")
        row.number_input(f"From {low} to {high}, then Enter", low, high, None, key="grade")
        row.form_submit_button("Save", on_click=submit, key=f"{key} save", type="primary")


def _show(place: Any, title: str, text: str | None) -> None:
    if text is not None:
        place.caption(title)
        parts.text(text, place)
