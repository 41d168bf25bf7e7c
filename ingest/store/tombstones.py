"""Tombstones: the hashes that stay of what was erased, and the records that they keep out.

A copy is kept beside the store for scorers, which cannot wait for it.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from duckdb import DuckDBPyConnection

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.markup import defuse
from judgehouse.ingest.protocols.definition import MARKUP
from judgehouse.ingest.records import BadRow, Item, Label, Output, Text, Verdict, strings, transcript
from judgehouse.ingest.store.database import Row
from judgehouse.ingest.store.files import read_side_file, write_side_file
from judgehouse.ingest.store.frame import item_row
from judgehouse.ingest.store.journal import Tables
from judgehouse.ingest.store.pairing import question_of
from judgehouse.ingest.store.pieces import pieces
from judgehouse.ingest.store.upgrade.erased import earlier_texts, was_upgraded

TOMBSTONES_FILE = "erased.json"


class SavedTombstones(NamedTuple):
    ids: frozenset[str]
    may_be_earlier: bool
    """Whether the store was upgraded, so that a mark may be of an earlier reading of a row."""


def tombstones_in(db: DuckDBPyConnection) -> SavedTombstones:
    ids = frozenset(mark for (mark,) in db.execute("select mark_id from erased").fetchall())
    return SavedTombstones(ids, bool(ids) and was_upgraded(db))


def saved_tombstones(store: Path) -> SavedTombstones | None:
    return read_side_file(
        store / TOMBSTONES_FILE, lambda saved: SavedTombstones(frozenset(saved["ids"]), saved["may_be_earlier"])
    )


def save_tombstones(store: Path, tombstones: SavedTombstones) -> None:
    if tombstones != saved_tombstones(store):
        write_side_file(
            store / TOMBSTONES_FILE, {"ids": sorted(tombstones.ids), "may_be_earlier": tombstones.may_be_earlier}
        )


T = TypeVar("T")


def tombstone(what: str, *texts: str) -> str:
    """`what` is "text", "answer" for `answer_of`, "content", "call", or "id" for a benchmark and an id in it."""
    return content_id("erased", what, [text.strip() for text in texts])


def answer_of(prompt: Text, response: Text) -> tuple[str, str]:
    """Outputs under different system prompts meet without them, so those do not tell answers apart."""
    return transcript(question_of(prompt)), transcript(response)


def stored_tombstones(db: DuckDBPyConnection) -> frozenset[str]:
    return tombstones_in(db).ids


class Tombstones:
    """Tells the records and calls that hold erased texts."""

    def __init__(self, ids: frozenset[str] = frozenset(), may_be_earlier: bool = False) -> None:
        self.ids, self._may_be_earlier = ids, may_be_earlier

    def cover(self, record: object) -> bool:
        subject = _subject(record)
        return self._has_tombstone(subject) or self.quotes(record) or self._was_read_otherwise(subject)

    def cover_scored(self, item: Item) -> bool:
        """A text that was only ever scored is known by the pieces that its calls had of it."""
        if not self.ids:
            return False
        shown = [piece for text in strings(item) for _, piece in pieces(defuse(text, MARKUP))]
        return self.cover(item) or self.quotes(shown)

    def without_erased_vote(self, item: Item) -> Item:
        """An annotator's name takes their labels along, and leaves the item. A comment goes alone."""
        if item.comment and self.quotes(item.comment):
            extra, written = (_without(cells, item.comment) for cells in (item.extra, item.written))
            item = replace(item, comment=None, extra=extra, written=written)
        if item.annotator is None or not self.quotes(item.annotator):
            return item
        return replace(item, label=None, grades={}, annotator=None, written=_without(item.written, item.annotator))

    def without_erased_calls(self, tables: Tables) -> Tables:
        """Return the rows of `calls`, `texts` and `models` that may be kept."""
        if not self.ids:
            return tables
        erased = {row["text_id"] for row in tables["texts"] if self.quotes(row["text"])}
        calls = [
            call
            for call in tables["calls"]
            if tombstone("call", call["call_id"]) not in self.ids and erased.isdisjoint(_text_ids(call))
        ]
        used = {text_id for call in calls for text_id in _text_ids(call)}
        return {**tables, "calls": calls, "texts": [row for row in tables["texts"] if row["text_id"] in used]}

    def quotes(self, records: object) -> bool:
        return any(tombstone("text", text) in self.ids for text in strings(records))

    def _was_read_otherwise(self, record: object) -> bool:
        """What was erased may have been an earlier release's reading of this row."""
        if not (self._may_be_earlier and isinstance(record, Item | Output | BadRow)):
            return False
        texts = earlier_texts(record.written)
        prompts = texts if isinstance(record, BadRow) else [record.prompt, *texts]
        answers = (tombstone("answer", *answer_of(*both)) for both in permutations(prompts, 2))
        return self.quotes(texts) or not self.ids.isdisjoint(answers)

    def _has_tombstone(self, record: object) -> bool:
        if not isinstance(record, Item | Output):
            return False
        tombstones = [tombstone("answer", *answer_of(record.prompt, response.text)) for response in record.responses]
        if isinstance(record, Item):
            tombstones.append(tombstone("content", item_row(record)["content_id"]))
        return not self.ids.isdisjoint(tombstones)


class ErasedFilter:
    """Leaves out the rows that hold erased texts, and the labels and verdicts that name their items."""

    def __init__(self, db: DuckDBPyConnection, benchmark: str, warn: Callable[[str], None]) -> None:
        self.left_out, self._warn = 0, warn
        self._benchmark, self._tombstones = benchmark, Tombstones(*tombstones_in(db))
        self._present, self._dropped, self._contents = set[str](), set[str](), set[str]()
        self._votes = 0
        if self._tombstones.ids:
            query = "select item_id, content_id from items where benchmark = ? and retired_at is null"
            stored = db.execute(query, [benchmark]).fetchall()
            self._present, self._contents = {item for item, _ in stored}, {content for _, content in stored}

    def __call__(self, records: Iterable[T]) -> Iterator[T]:
        if not self._tombstones.ids:
            yield from records
            return
        labels: list[Any] = []
        for record in map(self._cleared, records):
            # A label may come before its item.
            if isinstance(record, Label):
                labels.append(record)
            elif self._lets_pass(record):
                yield record
        yield from filter(self._lets_pass, labels)
        if self.left_out:
            self._warn(f"Rows that were left out, as they were erased: {self.left_out:,}.")
        if self._votes:
            self._warn(f"Rows that were read without their labels, as their annotator was erased: {self._votes:,}.")

    def _cleared(self, record: Any) -> Any:
        """Return a record without the erased texts that are no part of its item, if it has no others."""
        if isinstance(record, Label) and self._tombstones.quotes(record.comment):
            return replace(record, comment=None)
        item = _subject(record)
        if not isinstance(item, Item):
            return record
        cleared = self._tombstones.without_erased_vote(item)
        # A stored item has outlived the erase, whatever else its row names, such as another annotator.
        if self._tombstones.quotes(cleared.written) and item_row(cleared)["content_id"] in self._contents:
            cleared = replace(cleared, written={})
        if cleared is item or self._tombstones.cover(cleared):
            return record
        self._votes += cleared.annotator != item.annotator
        return replace(record, item=cleared) if isinstance(record, Verdict) else cleared

    def _lets_pass(self, record: object) -> bool:
        subject = _subject(record)
        if self._is_gone(subject) or self._tombstones.cover(record):
            self.left_out += 1
            if isinstance(record, Item) and record.id:
                self._dropped.add(record.id)
            return False
        if isinstance(subject, Item) and subject.id:
            self._present.add(subject.id)
        return True

    def _is_gone(self, item_id: object) -> bool:
        if not isinstance(item_id, str):
            return False
        is_named = item_id in self._dropped or tombstone("id", self._benchmark, item_id) in self._tombstones.ids
        return is_named and item_id not in self._present


def _without(cells: Row, text: str) -> dict[str, Any]:
    return {name: cell for name, cell in cells.items() if text not in map(str.strip, strings([name, cell]))}


def _subject(record: object) -> object:
    """Return the item, or the id of the item, that a record is about."""
    return record.item if isinstance(record, Verdict) else record.id if isinstance(record, Label) else record


def _text_ids(call: Row) -> list[str]:
    return [text_id for message in call["messages"] for text_id in message["text_ids"]]
