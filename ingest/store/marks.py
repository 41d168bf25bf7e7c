"""The hashes that stay of what was erased, and the records that they keep out."""

from collections.abc import Callable, Iterable, Iterator
from itertools import permutations
from typing import TypeVar

from duckdb import DuckDBPyConnection

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.records import BadRow, Item, Label, Output, Text, Verdict, strings, transcript
from judgehouse.ingest.store.database import scalar
from judgehouse.ingest.store.frame import item_row
from judgehouse.ingest.store.pairing import question_of
from judgehouse.ingest.store.upgrade.erased import earlier_texts, is_from_earlier_release

T = TypeVar("T")


def mark(what: str, *texts: str) -> str:
    """`what` is "text", "answer" for `answer_of`, "content", "call", or "id" for a benchmark and an id in it."""
    return content_id("erased", what, [text.strip() for text in texts])


def answer_of(prompt: Text, response: Text) -> tuple[str, str]:
    """Outputs under different system prompts meet without them, so those do not tell answers apart."""
    return transcript(question_of(prompt)), transcript(response)


def stored_marks(db: DuckDBPyConnection) -> set[str]:
    # A store that is only glanced at may be of an earlier format.
    has_table = scalar(db, "select true from duckdb_tables() where table_name = 'erased'")
    return set((has_table and scalar(db, "select list(mark_id) from erased")) or ())


class Sieve:
    """Leaves out the rows that hold erased texts, and the labels and verdicts that name their items."""

    def __init__(self, db: DuckDBPyConnection, benchmark: str, warn: Callable[[str], None]) -> None:
        self.left_out, self._warn = 0, warn
        self._benchmark, self._marks, self._present, self._dropped = benchmark, stored_marks(db), set[str](), set[str]()
        if self._marks:
            query = "select list(item_id) from items where benchmark = ? and retired_at is null"
            self._present = set(scalar(db, query, benchmark) or ())
        self._may_be_earlier = bool(self._marks) and is_from_earlier_release(db)

    def __call__(self, records: Iterable[T]) -> Iterator[T]:
        if not self._marks:
            yield from records
            return
        labels: list[T] = []
        for record in records:
            # A label may come before its item.
            if isinstance(record, Label):
                labels.append(record)
            elif self._lets_pass(record):
                yield record
        yield from filter(self._lets_pass, labels)
        if self.left_out:
            self._warn(f"Rows that were left out, as they were erased: {self.left_out:,}.")

    def _lets_pass(self, record: object) -> bool:
        own = record.item if isinstance(record, Verdict) else record.id if isinstance(record, Label) else record
        if self._is_gone(own) or self._is_marked(own) or self._quotes(record) or self._was_read_otherwise(own):
            self.left_out += 1
            if isinstance(record, Item) and record.id:
                self._dropped.add(record.id)
            return False
        if isinstance(own, Item) and own.id:
            self._present.add(own.id)
        return True

    def _quotes(self, records: object) -> bool:
        return any(mark("text", text) in self._marks for text in strings(records))

    def _was_read_otherwise(self, record: object) -> bool:
        """What was erased may have been an earlier release's reading of this row."""
        if not (self._may_be_earlier and isinstance(record, Item | Output | BadRow)):
            return False
        texts = earlier_texts(record.written)
        prompts = texts if isinstance(record, BadRow) else [record.prompt, *texts]
        answers = (mark("answer", *answer_of(*both)) for both in permutations(prompts, 2))
        return self._quotes(texts) or not self._marks.isdisjoint(answers)

    def _is_gone(self, item_id: object) -> bool:
        if not isinstance(item_id, str):
            return False
        is_named = item_id in self._dropped or mark("id", self._benchmark, item_id) in self._marks
        return is_named and item_id not in self._present

    def _is_marked(self, record: object) -> bool:
        if not isinstance(record, Item | Output):
            return False
        responses = record.responses if isinstance(record, Item) else (record.response,)
        marks = [mark("answer", *answer_of(record.prompt, response.text)) for response in responses]
        if isinstance(record, Item):
            marks.append(mark("content", item_row(record)["content_id"]))
        return not self._marks.isdisjoint(marks)
