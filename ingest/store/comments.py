"""Comments: why a person gave a label. Each annotator has one on an item, or one for each of its criteria."""

from collections.abc import Collection

from duckdb import DuckDBPyConnection

from judgehouse.ingest.records import Item, Label
from judgehouse.ingest.store.changes import GIVEN
from judgehouse.ingest.store.database import Row, keys, now, revise, select
from judgehouse.ingest.store.frame import ItemRef

_KEY = GIVEN["comments"]
# Another file has spoken of these items since.
_CORRECTED = """
    from (from comments where benchmark = $1 and retired_at is not null) as earlier
    semi join (
        from (from comments union all by name from labels union all by name from grades)
        where benchmark = $1 and retired_at is null
    ) as later
        on earlier.item_id = later.item_id and earlier.source != later.source and later.added_at > earlier.added_at
"""


class CommentWriter:
    """Takes the comments that come with one command's labels."""

    def __init__(self, db: DuckDBPyConnection, benchmark: str) -> None:
        self._db, self._benchmark = db, benchmark
        query = "select rowid as row, * from comments where benchmark = ? and retired_at is null"
        self._stored = {_key(row): row for row in select(db, query, benchmark)}
        self._commented = {row["item_id"] for row in self._stored.values()}
        self._new: dict[tuple[str | None, ...], Row] = {}
        self._said: set[tuple[str, str | None, str]] = set()
        self._files: dict[tuple[str, str, str | None], str] = {}
        """Where each annotator has labelled an item again that has a comment."""

    def add(self, shown: ItemRef, vote: Item | Label) -> None:
        """`shown` has the item's sides as the row's author saw them."""
        if vote.label is None and not vote.grades:
            return
        if shown.item_id in self._commented:
            self._files[shown.item_id, shown.content_id, vote.annotator] = vote.origin.file
        criterion = next(iter(vote.grades)) if len(vote.grades) == 1 else None
        # A row with a column for each annotator gives its one comment with every vote.
        if not vote.comment or (said := (shown.item_id, criterion, vote.comment)) in self._said:
            return
        self._said.add(said)
        row = {**shown._asdict(), "benchmark": self._benchmark, "criterion": criterion, "annotator": vote.annotator}
        earlier = self._new.get(_key(row))
        comment = f"{earlier['comment']}\n{vote.comment}" if earlier else vote.comment
        self._new[_key(row)] = row | {"comment": comment, "source": vote.origin.file}

    def finish(self, relabelled: Collection[str], relabel: bool, keep_corrections: bool) -> set[str]:
        """Return the ids of the items whose comments changed. The flags are those of `ItemWriter.finish`.

        A label that comes with no comment takes away the stored one only if it is another label, or of the same file.
        """

        def is_withdrawn(stored: Row) -> bool:
            file = self._files.get((stored["item_id"], stored["content_id"], stored["annotator"]))
            return relabel and file is not None and (file == stored["source"] or stored["item_id"] in relabelled)

        gone = [row for key, row in self._stored.items() if key not in self._new and is_withdrawn(row)]
        known = list(self._stored.values())
        known += select(self._db, _CORRECTED, self._benchmark) if keep_corrections and self._new else []
        said = {(_key(row), row["comment"]) for row in known}
        new = [
            row
            for key, row in self._new.items()
            if (key, row["comment"]) not in said and (relabel or key not in self._stored)
        ]
        if gone:
            with keys(self._db, [str(row["row"]) for row in gone]):
                self._db.execute("update comments set retired_at = ? where rowid::varchar in (from keys)", [now()])
        if new:
            revise(self._db, "comments", ("benchmark", *_KEY), new)
        return {row["item_id"] for row in (*gone, *new)}


def _key(row: Row) -> tuple[str | None, ...]:
    return tuple(row[name] for name in _KEY)
