"""The parts of the page Label: choosing a queue, a card's texts and buttons, and the state that ties a key to its card.

Judged text passes through neither Markdown nor HTML.
"""

import threading
import uuid
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

import streamlit as st

from judgehouse import InputError, JudgehouseError, Reporter
from judgehouse.app.client import Client
from judgehouse.app.dashboard import parts
from judgehouse.app.dashboard.choices import choose
from judgehouse.app.dashboard.warehouse import project, values
from judgehouse.uses.labelling import QueueName

if TYPE_CHECKING:
    from judgehouse.uses.labelling import Card, LabellingSession

NAME_COOKIE = "judgehouse-annotator"


class CardView(NamedTuple):
    turn: str
    """It is new after each action and for each card. Buttons carry it, and those of an earlier turn do nothing."""
    card: "Card | None"
    revealed: str | None
    progress: str
    fault: str | None


class Screen:
    """Streamlit starts a page's next run in another thread, before the last has ended. So the runs take a lock.

    It also stops a run wherever that touches `st.session_state`, which is why this state is kept here.
    """

    def __init__(self, session: "LabellingSession") -> None:
        self.session = session
        self._lock, self._turn = threading.Lock(), uuid.uuid4().hex
        self._card: Card | None = None
        self._revealed: str | None = None
        self._fault: str | None = None

    def view(self) -> CardView:
        """Return what is to be drawn. A new build can change the card without any action."""
        with self._lock:
            # If the next card cannot be read, the last one's turn is over all the same.
            turn, self._turn = self._turn, uuid.uuid4().hex
            card = self._card if self._revealed else self.session.next()
            if card == self._card:
                self._turn = turn
            self._card, fault, self._fault = card, self._fault, None
            return CardView(self._turn, card, self._revealed, self.session.progress, fault)

    def act(self, turn: str, action: Callable[..., str | None], *arguments: object) -> None:
        """Do what a button of that turn asks, unless the turn is over."""
        with self._lock:
            if turn != self._turn:
                return
            try:
                self._revealed = action(*arguments)
            except (JudgehouseError, OSError) as error:
                self._fault = f"That was not saved: {error}"
            else:
                self._turn = uuid.uuid4().hex


_QUEUES: dict[QueueName, tuple[str, str]] = {
    "random": ("A random sample", "Unlabelled items in a random order. `compare` and `check` use your labels."),
    "disagreements": ("Where judge and label disagree", "A second look, to learn what the guidelines should say."),
}


def start() -> None:
    """Ask for a name and a queue. No field stays on the page after that, as it would swallow the keys."""
    place = st.container(width=640)
    benchmarks = values("select benchmark from conditions group by all order by max(items - labelled) desc, benchmark")
    benchmark = choose(place, "Benchmark", benchmarks)
    titles, captions = zip(*_QUEUES.values(), strict=True)
    queue = list(_QUEUES)[titles.index(place.radio("Queue", titles, captions=captions))]
    judge = None
    if queue == "disagreements":
        judge = choose(place, "Judge", values("select judge from conditions where benchmark = ? order by 1", benchmark))
    named = "select distinct unnest([system_a, system_b, system]) as name from items where benchmark = ?"
    known = values(f"from ({named}) where name is not null order by 1", benchmark)
    with place.form("start", border=False):
        systems = st.multiselect("Only these systems", known, placeholder="All") if len(known) > 1 else []
        name = st.text_input("Your name", st.session_state.get("annotator") or _last_name(), max_chars=100)
        if not st.form_submit_button("Start", type="primary"):
            return
    try:
        client = Client(project().root, Reporter())
        session = client.label(name, benchmark=benchmark, queue=queue, system=systems, judge=judge)
    except InputError as error:
        parts.notes([str(error)])
    else:
        st.session_state.update(annotator=name, screen=Screen(session))
        st.rerun()


def _last_name() -> str:
    cookie = st.context.cookies.get(NAME_COOKIE)
    return unquote(cookie) if isinstance(cookie, str) else ""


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
    if len({shortcut for _, shortcut in keys.values()}) == len(keys):
        for choice, (label, shortcut) in keys.items():
            st.button(label, f"{key} {choice}", on_click=answer, args=(choice,), shortcut=shortcut, type="primary")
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
