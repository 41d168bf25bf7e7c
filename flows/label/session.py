"""One person's turn at a queue. It reads the warehouse and writes to the journal, so a run may hold the store."""

import math
import uuid
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from judgehouse.flows.label.queues import Cell, Queue, QueueListing, blind, is_turned, list_queue
from judgehouse.flows.messages import labelling as words
from judgehouse.flows.query.targets import PublishedTarget
from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.call_cache import if_free
from judgehouse.ingest.store.database import now, scalar, select
from judgehouse.ingest.store.journal import Journal
from judgehouse.ingest.store.status import status
from judgehouse.ingest.store.votes import Vote, second_looks
from judgehouse.ingest.store.warehouse import open_warehouse

RESERVED_SECONDS = 300
"""For so long, an item that one person is shown is given to others last."""
_MOST_AT_ONCE = 1000


@dataclass(frozen=True)
class Card:
    """One question about one item, as a person is shown it: with no id, system, label or verdict."""

    texts: Mapping[str, Any]
    """By their published names. A pair's sides are shuffled, and its choices mean the sides as they are here."""
    question: str
    choices: Mapping[str, str | None]
    """The possible answers, each with what it means if the criterion says."""


class LabellingSession:
    """`next` gives a card, and `answer` or `skip` deals with the one that it gave last."""

    def __init__(self, project: ProjectDir, queue: Queue, annotator: str) -> None:
        self.queue, self.annotator, self._root = queue, annotator, project.root
        self.skipped: set[Cell] = set()
        self._shown: Cell | None = None
        self._holder = content_id("annotator", queue.benchmark, annotator)
        self._answers: dict[tuple[Cell, str], float | None] = {}
        """Each annotator's last word, where the warehouse does not have it."""
        if queue.is_second_look:
            with if_free(project) as raw:
                self._note(second_looks(raw, queue.benchmark) if raw else [])
        with open_warehouse(project) as db:
            self._listing: QueueListing = list_queue(db, project, queue)
        last_words = {_cell(vote): Vote(**vote) for vote in self._waiting() if vote["annotator"] == annotator}
        self._given = sorted((v for v in last_words.values() if v.value is not None), key=lambda vote: vote.given_at)
        self.next()

    def next(self) -> Card | None:
        """Return the card that is due, or None at the queue's end. It stays the same until it is dealt with."""
        # The journal comes first, as an answer leaves it only once it is published.
        waiting, project = self._waiting(), ProjectDir(self._root)
        with open_warehouse(project) as db:
            if scalar(db, "select built_at from build") != self._listing.built_at:
                self._listing = list_queue(db, project, self.queue)
                self._answers = self._answers if self.queue.is_second_look else {}
            self._note(waiting)
            self.skipped &= set(left := self._open())
            if self._shown not in self._listing.cells:
                self._shown = self._reserve([cell for cell in left if cell not in self.skipped])
            if not self._shown:
                return None
            (item,) = select(db, "from items where benchmark = ? and item_id = ?", self.queue.benchmark, self._shown[0])
        target = self._listing.targets[self._shown[1]]
        return _card(target, blind(target.kind, item, self._is_turned(self._shown)))

    def answer(self, choice: str | int | bool, comment: str | None = None) -> str | None:
        """Save one of the card's choices, and why. After a second look, say what the label and the judge were."""
        cell, listing = self._due(), self._listing
        side = -1 if self._is_turned(cell) else 1
        values = {choice: side * value for choice, value in listing.targets[cell[1]].words.choices.items()}
        if (value := values.get(word := str(choice).lower())) is None:
            raise InputError(unknown("answer", word, values))
        is_look, benchmark = self.queue.is_second_look, self.queue.benchmark
        vote = Vote(_new_id(), benchmark, listing.built_at, *cell, self.annotator, value, is_look, now())
        vote = vote._replace(comment=(comment or "").strip() or None, is_turned=side < 0)
        self._save(vote, [] if is_look else listing.draws(self._next_place(cell)))
        self._given.append(vote)
        self._shown = None
        return words.revealed(value, listing.cells[cell], values) if is_look else None

    def skip(self) -> None:
        """Leave the card until `return_to_skipped`, or the next session."""
        self.skipped.add(self._due())
        self._shown = None

    def return_to_skipped(self) -> None:
        """Make the skipped cards due again."""
        self.skipped, self._shown = set(), None

    def leave(self) -> None:
        """Give the card that is shown to others at once."""
        self._shown = self._reserve([])

    @property
    def last_answer(self) -> Vote | None:
        """The one that `take_back` would withdraw."""
        return self._given[-1] if self._given else None

    @property
    def last_item(self) -> str | None:
        """The id of the item whose answer `take_back` would withdraw."""
        return self._given[-1].item_id if self._given else None

    def take_back(self) -> None:
        """Withdraw the last answer that stands, and show its card again."""
        if not self._given:
            raise InputError("There is no answer to take back. `judgehouse undo` lists those of earlier sittings.")
        self._save(self._given[-1]._replace(vote_id=_new_id(), value=None, given_at=now()), [])
        self._shown = _cell(self._given.pop()._asdict())

    @property
    def progress(self) -> str:
        cells, left = self._listing.cells, self._open()
        if self.queue.is_second_look:
            return words.looks_so_far(len(cells), len(cells) - len(left), len(self.disputed))
        items, first = len({item_id for item_id, _ in cells}), cells[left[0]]["place"] if left else math.inf
        late = {vote.item_id for vote in self._given if cells.get(_cell(vote._asdict()), {}).get("place", 0) > first}
        sample = int(min(first - 1, items)) if self._given else None
        return words.sample_so_far(items, len({item_id for item_id, _ in left}), sample, len(late), self.queue.systems)

    @property
    def ending(self) -> str:
        """What is left, once `next` gives no card."""
        current = status(ProjectDir(self._root))
        is_behind = current.is_unbuilt or self.queue.benchmark in current.changed_files
        return words.ending(bool(self.skipped), is_behind, bool(self.queue.systems))

    @property
    def disputed(self) -> list[dict[str, Any]]:
        """The labels against which this annotator's second look came nearer to the judge, as files spell them."""
        disputed, listing = [], self._listing
        for cell, row in listing.cells.items() if self.queue.is_second_look else ():
            answer = self._answers.get((cell, self.annotator))
            if answer is not None and abs(answer - row["verdict"]) < abs(answer - row["label"]):
                values = listing.targets[cell[1]].words.choices
                spelt = {"label": words.spelt(row["label"], values), "second_look": words.spelt(answer, values)}
                disputed.append({"item_id": cell[0], "criterion": cell[1], **spelt})
        return disputed

    def _open(self) -> list[Cell]:
        """An item needs one label from anybody, and a second look from everybody."""
        is_done: dict[Cell, bool] = {}
        for (cell, annotator), value in self._answers.items():
            if annotator == self.annotator or not self.queue.is_second_look:
                is_done[cell] = is_done.get(cell, False) or value is not None
        return [cell for cell, row in self._listing.cells.items() if not is_done.get(cell, not row["is_open"])]

    def _reserve(self, due: Sequence[Cell]) -> Cell | None:
        """Return the first whose item nobody else is looking at. If there is none, a second opinion does no harm."""
        if self.queue.is_second_look:
            return next(iter(due), None)
        # Only hashes are written, so there is nothing here for `erase` to find.
        keyed = [(content_id("item", self.queue.benchmark, cell[0]), cell) for cell in due[:_MOST_AT_ONCE]]
        with closing(Journal(ProjectDir(self._root).store)) as journal:
            free = journal.reserve(self._holder, (key for key, _ in keyed), RESERVED_SECONDS)
        return next((cell for key, cell in keyed if free in (key, None)), None)

    def _next_place(self, cell: Cell) -> float:
        cells = self._listing.cells
        places = (cells[other]["place"] for other in self._open())
        return next((place for place in places if place > cells[cell]["place"]), math.inf)

    def _due(self) -> Cell:
        if not self._shown:
            raise InputError("No card is being shown. Call `next` first.")
        return self._shown

    def _is_turned(self, cell: Cell) -> bool:
        return is_turned(self._listing.targets[cell[1]].kind, cell[0], self.annotator, self.queue.is_second_look)

    def _note(self, votes: list[dict[str, Any]]) -> None:
        self._answers |= {(_cell(vote), vote["annotator"]): vote["value"] for vote in votes}

    def _waiting(self) -> list[dict[str, Any]]:
        with closing(Journal(ProjectDir(self._root).store)) as journal:
            queue = self.queue.benchmark, self.queue.is_second_look
            return [vote for vote in journal.rows("votes") if (vote["benchmark"], vote["is_second_look"]) == queue]

    def _save(self, vote: Vote, draws: list[dict[str, Any]]) -> None:
        with closing(Journal(ProjectDir(self._root).store)) as journal:
            journal.write({"draws": draws, "votes": [vote._asdict()]})
        self._note([vote._asdict()])


def _card(target: PublishedTarget, texts: Mapping[str, Any]) -> Card:
    levels = {str(step): level for step, level in target.words.levels.items()}
    if target.scale and target.is_lower_better:
        levels = {str(target.low): "least", str(target.high): "most"} | levels
    return Card(texts, target.question.strip(), {choice: levels.get(choice) for choice in target.words.choices})


def _cell(vote: Mapping[str, Any]) -> Cell:
    return vote["item_id"], vote["criterion"]


def _new_id() -> str:
    return f"vote-{uuid.uuid4().hex}"
