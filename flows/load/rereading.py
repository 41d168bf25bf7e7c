"""Rows that an earlier release read otherwise. Their items stay as they are until an `add` asks for the new reading."""

import os
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages.phrases import and_more
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import counted
from judgehouse.ingest.records import BadRow, Item, Origin, Output, PassedOver, Verdict
from judgehouse.ingest.store.frame import placed
from judgehouse.ingest.store.items import ItemWriter
from judgehouse.ingest.store.outputs import OutputWriter, Pair
from judgehouse.ingest.store.pairing import pair_of
from judgehouse.ingest.store.upgrade.misread import Inherited, identity

T = TypeVar("T")


class Misread(NamedTuple):
    """The rows of a benchmark's files that stay as an earlier release read them."""

    benchmark: str
    rows: list[Origin]
    root: Path
    """What the files' names are relative to."""

    @property
    def files(self) -> list[str]:
        return [os.path.relpath(self.root / name) for name in dict.fromkeys(row.file for row in self.rows)]

    @property
    def reason(self) -> str:
        return f"an earlier release read {counted(len(self.rows), 'row')} of {and_more(self.files, 3)} wrongly"

    @property
    def command(self) -> str:
        return f"`judgehouse add {shlex.join([*self.files, '--benchmark', self.benchmark])}`"


class Rereader:
    def __init__(self, db: DuckDBPyConnection, items: ItemWriter, outputs: OutputWriter | None = None) -> None:
        """Without `outputs` to write to, a row whose earlier reading is stored is given as that."""
        self._items, self._outputs, self.inherited = items, outputs, Inherited(db, items.benchmark)
        self._earlier_outputs: dict[str, Output] = {}
        self._taken: set[int] = set()
        self.rows: dict[Origin, None] = {}

    def sift(self, records: Iterable[T]) -> Iterator[T]:
        """Pass every record through this on its way to the writers. Those that are not stored come last."""
        if not self.inherited:
            yield from records
            return
        waiting: list[tuple[Any, Item | Output | BadRow]] = []
        by_id: list[T] = []
        for record in records:
            row = record.item if isinstance(record, Verdict) else record
            if isinstance(row, Item | Output | BadRow) and row.written and not self._is_stored(row):
                waiting.append((record, row))
            elif waiting and isinstance(record, Verdict) and isinstance(row, str):
                # Its item may be among those that wait.
                by_id.append(record)
            else:
                waiting += [(None, own) for own in record.rows()] if isinstance(record, PassedOver) else []
                yield record
        readings = self.inherited.readings_of([own for _, own in waiting]) if waiting else []
        for (record, own), earlier in zip(waiting, readings, strict=True):
            if earlier and self._outputs:
                self._supersede(earlier, own if record else None, self._outputs)
            if earlier:
                self.rows[own.origin] = None
            if earlier and not self._outputs:
                kept = self._as_stored(earlier, own)
                record = replace(record, item=kept) if isinstance(record, Verdict) else kept
            if record:
                yield record
        yield from by_id

    def follow(self, pair: Pair) -> None:
        """Call with each pair of outputs, before it is added."""
        if not self._earlier_outputs:
            return
        a, b = (self._earlier_outputs.get(identity(output), output) for output in (pair.a, pair.b))
        if (old := placed(pair_of(a, b))) != (new := placed(pair.item)) and self._items.has(old):
            self._items.supersede(old, new)

    def _is_stored(self, record: Item | Output | BadRow) -> bool:
        if isinstance(record, BadRow):
            return False
        return self.inherited.claim(record) or (isinstance(record, Item) and self._items.has(placed(record)))

    def _supersede(self, earlier: Item | Output, record: Item | Output | BadRow | None, outputs: OutputWriter) -> None:
        """`record` is None for a row that is now passed over. One that is now refused leaves its item alone."""
        if isinstance(record, BadRow) or not self._is_first_for(earlier):
            return
        if isinstance(earlier, Output):
            outputs.supersede(earlier)
            self._earlier_outputs |= {identity(record): earlier} if isinstance(record, Output) else {}
        elif isinstance(record, Item):
            self._items.supersede(placed(earlier), placed(record))
        elif record is None:
            self._items.remove([str(earlier.id)])

    def _as_stored(self, earlier: Item | Output, record: Item | Output | BadRow) -> Any:
        """The row's labels are still today's."""
        if isinstance(earlier, Item) and isinstance(record, Item):
            labels: dict[str, Any] = {"label": record.label, "grades": record.grades, "annotator": record.annotator}
            return replace(earlier, origin=record.origin, comment=record.comment, **labels)
        return replace(earlier, origin=record.origin) if self._is_first_for(earlier) else None

    def _is_first_for(self, earlier: Item | Output) -> bool:
        is_first = id(earlier) not in self._taken
        self._taken.add(id(earlier))
        return is_first


def report_misread(misread: Misread, reporter: Reporter) -> None:
    reporter.warn(
        f"{misread.benchmark}: {misread.reason}, from row {misread.rows[0].row} on. They stay as they were, "
        "nothing else is taken from its files, and no gate on it is met. To take the new reading, run "
        f"{misread.command}: splits and labels follow, and it says how many calls that needs."
    )
