"""Writes a benchmark's items, and passes on their labels. Writing the same ones again changes nothing."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.kinds import KINDS, Kind
from judgehouse.ingest.prompts import PromptRow, system_turns
from judgehouse.ingest.records import BadRow, Item, Label, Origin
from judgehouse.ingest.store.comments import CommentWriter
from judgehouse.ingest.store.database import CHUNK_ROWS, Counts, append, keys, now, scalar, select
from judgehouse.ingest.store.frame import SPLIT, ItemRef, item_of, item_row, regroup
from judgehouse.ingest.store.labels import GradeWriter, LabelWriter
from judgehouse.ingest.store.pairing import replaced
from judgehouse.ingest.store.retired import Successors, carry_over
from judgehouse.ingest.store.times import note_times
from judgehouse.ingest.times import own_time

SHOWN = 10


class Rejects:
    """Rows that cannot be taken. They stop the whole command, or are counted and left out."""

    def __init__(self, skip: bool, can_skip: bool = True) -> None:
        self.skip = skip
        self._fix = "Mend the file" + (", or pass --skip-bad-rows to take the rest" if can_skip else "")
        self.count = 0
        self.first: list[BadRow] = []

    def add(self, row: BadRow) -> None:
        self.count += 1
        if len(self.first) < SHOWN:
            self.first.append(row)
        else:
            self.check(at_least=True)

    def check(self, at_least: bool = False) -> None:
        """Raise InputError if there is a bad row that may not be skipped."""
        if self.count and not self.skip:
            more = "More bad rows follow. " if at_least else ""
            raise InputError(f"{self.listing}\n{more}Nothing was added. {self._fix}.")

    @property
    def listing(self) -> str:
        return "\n".join(map(str, self.first))


CHUNK_CHARACTERS = 20_000_000

_ANSWERED_ANEW = """
    select *, item_id in (from keys) as is_brought from items
    where benchmark = $1 and retired_at is null and system_a is not null
        and regexp_full_match(item_id, 'item-[0-9a-f]{24}')
    window same as (partition by opening_id, system_a)
    qualify bool_or(position > $2) over same and bool_or(not is_brought) over same
"""


class _Stored(NamedTuple):
    content_id: str
    flipped: bool
    row_id: str
    position: int
    paired: bool


def _as_asked(item: Item) -> PromptRow:
    row = PromptRow.of(item)
    return row._replace(system=(row.system, system_turns(row.prompt), own_time(item.extra)), id=None)


class ItemWriter:
    """One command's items. Use it inside a transaction, and call `finish` before the commit."""

    def __init__(self, db: DuckDBPyConnection, benchmark: str, rejects: Rejects) -> None:
        self.db, self.benchmark, self.rejects = db, benchmark, rejects
        self.moment = now()
        self.edited = 0
        """Items whose texts changed, so that their judgments and labels are about the earlier texts."""
        self.repeats: set[Origin] = set()
        """Rows for an item that an earlier row already gave."""
        self.blanks = 0
        """Rows of labels that were left empty."""
        self.samples = 0
        """Rows that are another sample with the texts of an earlier one."""
        self.orphans: list[Origin] = []
        """Rows of labels whose items this command removed."""
        current = "from items where benchmark = ? and retired_at is null"
        self.kind = KINDS.get(scalar(db, f"select any_value(kind) {current}", benchmark))
        rows = db.execute(f"select item_id, content_id, flipped, row_id, position, paired {current}", [benchmark])
        self._stored = {row[0]: _Stored(*row[1:]) for row in iter(rows.fetchone, None)}
        self._position = self._stored_until = max((stored.position for stored in self._stored.values()), default=0)
        self._seen: dict[str, tuple[ItemRef, Origin]] = {}
        self.labels, self.grades = LabelWriter(db, benchmark, self._seen), GradeWriter(db, benchmark)
        self._comments = CommentWriter(db, benchmark)
        self._changed: set[str] = set()
        self._rows: list[dict[str, Any]] = []
        self._characters = 0
        self._moves: dict[str, tuple[ItemRef, ItemRef]] = {}
        self._carried: set[str] = set()
        self._renamed: list[str] = []
        self._removed: set[str] = set()
        self._has_written = False

    @property
    def rows(self) -> int:
        return len(self._seen)

    @property
    def brought(self) -> dict[str, str]:
        """Their ids, each with its file."""
        return {item_id: origin.file for item_id, (_, origin) in self._seen.items()}

    def add(self, item: Item, *, edit: bool = True, paired: bool = False) -> ItemRef | None:
        """Take an item, or reject it. Without `edit`, an item that the benchmark has stays as it is."""
        self.kind = self.kind or item.kind
        if item.kind != self.kind:
            problem = f"this row is one of {item.kind}, and {self.benchmark!r} holds {self.kind}."
            return self._reject(item.origin, f"{problem} Add it to a benchmark of its own.")
        row = item_row(item)
        placed = ItemRef(row["item_id"], row["content_id"], row["flipped"])
        stored = self._stored.get(placed.item_id)
        if earlier := self._seen.get(placed.item_id):
            if earlier[0].content_id != placed.content_id:
                problem = f"the id {placed.item_id!r} has other texts in {earlier[1]}."
                return self._reject(item.origin, f"{problem} Give each item an id of its own.")
            self.repeats |= {item.origin} - {earlier[1]}
        else:
            self._seen[placed.item_id] = placed, item.origin
            self.samples += bool(item.repeat)
            if not stored or (edit and stored.row_id != row["row_id"]):
                self._write(row | {"paired": paired, "source": item.origin.file}, stored)
        if item.label is not None:
            self.labels.add(placed.item_id, (item.annotator, item.label * placed.sign))
        self.grades.add(placed, item.annotator, item.grades, item.origin)
        self._comments.add(placed, item)
        return placed

    def supersede(self, old: ItemRef, new: ItemRef) -> None:
        """Say that an item yet to be added is a stored one, read anew. It takes that one's place, split and labels."""
        self._moves[new.item_id] = old, new
        if old.item_id in self._stored and old.item_id not in self._seen and new.item_id not in self._stored:
            self._stored[new.item_id] = self._stored.pop(old.item_id)
            self._renamed.append(old.item_id)

    def label(self, label: Label) -> None:
        if label.label is None and not label.grades:
            self.blanks += 1
            return
        drawn = self._draws.get(label.id) if label.is_drawn else None
        if label.is_drawn and not drawn:
            self._reject(label.origin, f"this row is from no sheet of {self.benchmark!r}. Check --benchmark.")
        elif placed := self.find(drawn.item_id if drawn else label.id, label.kind, label.origin):
            if drawn and drawn.content_id != placed.content_id:
                self._reject(label.origin, "the item's texts were edited after the sheet was made. Make a new one.")
                return
            if placed.item_id in self._removed:
                self.orphans.append(label.origin)
            self._seen.setdefault(placed.item_id, (placed, label.origin))
            self.grades.add(placed, label.annotator, label.grades, label.origin)
            self._comments.add(placed._replace(flipped=(drawn or placed).flipped), label)
            if label.label is not None:
                self.labels.add(placed.item_id, (label.annotator, label.label * (drawn or placed).sign))

    @cached_property
    def _draws(self) -> dict[str, ItemRef]:
        query = "select draw_id, item_id, content_id, flipped from draws where benchmark = ?"
        draws = {draw: ItemRef(*rest) for draw, *rest in self.db.execute(query, [self.benchmark]).fetchall()}
        return {draw: self._as_it_is(placed) for draw, placed in draws.items()}

    def _as_it_is(self, drawn: ItemRef) -> ItemRef:
        current = self._seen[drawn.item_id][0] if drawn.item_id in self._seen else self.placed(drawn.item_id)
        return drawn if current and current.content_id == drawn.content_id else self._successors.of(drawn)

    @cached_property
    def _splits(self) -> dict[str, str]:
        """What each item was split by before this command."""
        query = f"select item_id, arg_max({SPLIT}, rowid) from items where benchmark = ? and added_at < ? group by all"
        return dict(self.db.execute(query, [self.benchmark, self.moment]).fetchall())

    @cached_property
    def _successors(self) -> Successors:
        self._carry_over()
        return Successors(self.db, self.benchmark)

    def _carry_over(self) -> None:
        if moves := [move for item_id, move in self._moves.items() if item_id not in self._carried]:
            carry_over(self.db, self.benchmark, moves, self.moment)
            self._carried.update(self._moves)

    def placed(self, item_id: str) -> ItemRef | None:
        """Return the item as the benchmark had it, or else as this command first brought it."""
        if stored := self._stored.get(item_id):
            return ItemRef(item_id, stored.content_id, stored.flipped)
        return self._seen[item_id][0] if item_id in self._seen else None

    def has(self, item: ItemRef) -> bool:
        stored = self.placed(item.item_id)
        return stored is not None and stored.content_id == item.content_id

    def find(self, item_id: str, kind: Kind | None, origin: Origin) -> ItemRef | None:
        """Return the item that a row names by id, or reject the row."""
        item_id = item_id if self.placed(item_id) else self._successors.id_of(item_id)
        placed = self._seen[item_id][0] if item_id in self._seen else self.placed(item_id)
        if not placed:
            problem = f"{self.benchmark!r} has no item with the id {item_id!r}."
            return self._reject(origin, f"{problem} Add the items first, with `judgehouse add`.")
        if self.kind and kind not in (None, self.kind):
            # Not a bad row to skip: if its 0 is not understood, neither is the 1 of the next row.
            raise InputError(
                f"{origin}: {self.benchmark!r} holds {self.kind}. Write {self.kind.advice}, or say what each "
                "spelling means, as in `--label 0=a --label 1=b`."
            )
        return placed

    def finish(self, *, relabel: bool = True, keep_corrections: bool = False, add_votes: bool = False) -> Counts:
        """Write what is left. Without `relabel`, an item that has a label keeps it.

        With `keep_corrections`, votes that another file has replaced do not come back. Nor do they where items
        were read anew. With `add_votes`, an item keeps its stored votes, but for those of annotators who vote again.
        """
        self.flush()
        self._carry_over()
        if self._has_written:
            regroup(self.db, self.benchmark, self.moment)
            note_times(self.db, self.benchmark, self.moment)
        keep_corrections |= bool(self._moves)
        labelled = self.labels.finish(self.kind.tie if self.kind else None, relabel, keep_corrections, add_votes)
        labelled |= self.grades.finish(relabel, keep_corrections)
        labelled |= self._comments.finish(labelled, relabel, keep_corrections)
        self._changed |= labelled & self._stored.keys()
        new = sum(item_id not in self._stored for item_id in self._seen)
        return Counts(new, len(self._changed), len(self._seen) - new - len(self._changed))

    def retire_absent(self, *, paired: bool, but: Iterable[str] = ()) -> int:
        """Retire the items, read or else made from outputs, that this command did not bring."""
        staying = {*self._seen, *but}
        absent = [i for i, stored in self._stored.items() if stored.paired == paired and i not in staying]
        return self.remove(absent)

    def retire_replaced(self) -> int:
        """Retire the responses without an id of their own whose system has just answered their prompt anew.

        Several responses to one prompt all stay, as do those under another system prompt, or of another time.
        """
        self.flush()
        with keys(self.db, list(self._seen)):
            rows = select(self.db, _ANSWERED_ANEW, self.benchmark, self._stored_until)
        old, new = ([row for row in rows if row["is_brought"] == is_brought] for is_brought in (False, True))
        matches = replaced(*([_as_asked(item_of(row)) for row in group] for group in (old, new)))
        return self.remove(
            [
                old[olds[0]]["item_id"]
                for olds, news in matches
                if len(olds) == len(news) == 1 and new[news[0]]["position"] > self._stored_until
            ]
        )

    def remove(self, item_ids: list[str]) -> int:
        self._retire(item_ids)
        self._removed.update(item_ids)
        return len(item_ids)

    def _write(self, row: dict[str, Any], stored: _Stored | None) -> None:
        if stored:
            self._changed.add(row["item_id"])
            self.edited += stored.content_id != row["content_id"] and row["item_id"] not in self._moves
        self._position += not stored
        position = stored.position if stored else self._position
        if move := self._moves.get(row["item_id"]):
            row["split_id"] = self._splits[move[0].item_id]
        self._rows.append(row | {"benchmark": self.benchmark, "position": position, "added_at": self.moment})
        self._characters += sum(len(value) for value in row.values() if isinstance(value, str))
        if len(self._rows) >= CHUNK_ROWS or self._characters >= CHUNK_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        self._retire(self._renamed + [row["item_id"] for row in self._rows if row["item_id"] in self._stored])
        append(self.db, "items", self._rows)
        self._has_written |= bool(self._rows)
        self._rows, self._characters, self._renamed = [], 0, []

    def _retire(self, item_ids: list[str]) -> None:
        if item_ids:
            self._has_written = True
            with keys(self.db, item_ids):
                self.db.execute(
                    "update items set retired_at = ? "
                    "where benchmark = ? and retired_at is null and item_id in (from keys)",
                    [self.moment, self.benchmark],
                )

    def _reject(self, origin: Origin, problem: str) -> ItemRef | None:
        self.rejects.add(BadRow(origin, problem))
        return None
