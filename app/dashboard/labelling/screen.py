"""What a labeller has on screen, so that a key counts only for that."""

import threading
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from judgehouse import JudgehouseError

if TYPE_CHECKING:
    from judgehouse.uses.labelling import Card, Sitting


class View(NamedTuple):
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

    def __init__(self, sitting: "Sitting") -> None:
        self.sitting = sitting
        self._lock, self._turn = threading.Lock(), uuid.uuid4().hex
        self._card: Card | None = None
        self._revealed: str | None = None
        self._fault: str | None = None

    def view(self) -> View:
        """Return what is to be drawn. A new build can change the card without any action."""
        with self._lock:
            # If the next card cannot be read, the last one's turn is over all the same.
            turn, self._turn = self._turn, uuid.uuid4().hex
            card = self._card if self._revealed else self.sitting.next()
            if card == self._card:
                self._turn = turn
            self._card, fault, self._fault = card, self._fault, None
            return View(self._turn, card, self._revealed, self.sitting.progress, fault)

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
