"""Answers from the browser. They all come through the journal, so labelling never waits for a run, nor stops one.

People are shown the published warehouse. So an answer names its item as of that build, and is signed as that has it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.store.changes import GIVEN, log_change
from judgehouse.ingest.store.database import Row, append, keys, now, scalar, select
from judgehouse.ingest.store.frame import ItemRef
from judgehouse.ingest.store.labels import majority
from judgehouse.ingest.store.retired import Successors


class Vote(NamedTuple):
    """As it waits in the journal."""

    vote_id: str
    benchmark: str
    built_at: datetime
    item_id: str
    criterion: str | None
    annotator: str
    value: float | None
    """None takes the annotator's answer back."""
    is_second_look: bool
    given_at: datetime
    comment: str | None = None
    is_turned: bool = False
    """Whether its author saw the item's b as A."""


def take_in(db: DuckDBPyConnection, draws: Sequence[Row], votes: Sequence[Row]) -> None:
    """Use it inside a transaction. What the store has taken before is passed over, so an `undo` of it lasts."""
    placed = _with_items(db, _new(db, "draws", "draw_id", draws))
    append(db, "draws", [{**row, **item._asdict()} for row, item in placed])
    rows = list(_in_text_frame(db, _new(db, "votes", "vote_id", votes)))
    append(db, "votes", rows)
    last_words: dict[tuple[str, str], dict[tuple[str, ...], Row]] = defaultdict(dict)
    for row in (row for row in rows if row["comment"] or not row["is_second_look"]):
        cell = row["item_id"], row["content_id"], row["criterion"], row["is_second_look"]
        last_words[row["benchmark"], row["annotator"]][cell] = row
    for last_votes in last_words.values():
        start = now()
        for row in last_votes.values():
            if not row["is_second_look"]:
                (_grade if row["criterion"] else _label)(db, row)
            _comment(db, row)
        log_change(db, "label", start, now())


def second_looks(db: DuckDBPyConnection, benchmark: str) -> list[dict[str, Any]]:
    """Return those on current items, oldest first, and signed as the items are."""
    query = """
        select item_id, criterion, annotator, if(flipped, 0 - value, value) as value
        from votes join items using (benchmark, item_id, content_id)
        where benchmark = ? and is_second_look and retired_at is null order by votes.rowid
    """
    return select(db, query, benchmark)


def _new(db: DuckDBPyConnection, table: str, key: str, rows: Sequence[Row]) -> list[Row]:
    with keys(db, [row[key] for row in rows]):
        stored = set(scalar(db, f"select list({key}) from {table} where {key} in (from keys)") or ())
    return [row for row in rows if row[key] not in stored]


def _with_items(db: DuckDBPyConnection, rows: Sequence[Row]) -> list[tuple[Row, ItemRef]]:
    """Find each row's item as it was shown, which a run may since have edited or swapped. An erased one is gone."""
    query = """
        select item_id, content_id, flipped from items
        where benchmark = $1 and item_id in (from keys) and added_at <= $2 and $2 < coalesce(retired_at, 'infinity')
    """
    with keys(db, [row["item_id"] for row in rows]):
        shown = {
            (*build, item["item_id"]): ItemRef(**item)
            for build in {(row["benchmark"], row["built_at"]) for row in rows}
            for item in select(db, query, *build)
        }
    return [(row, item) for row in rows if (item := shown.get((row["benchmark"], row["built_at"], row["item_id"])))]


def _in_text_frame(db: DuckDBPyConnection, votes: Sequence[Row]) -> Iterator[Row]:
    successors = {benchmark: Successors(db, benchmark) for benchmark in {vote["benchmark"] for vote in votes}}
    for vote, shown in _with_items(db, votes):
        if not (vote["criterion"] and _is_rescaled(db, vote)):
            item = successors[vote["benchmark"]].of(shown)
            seen = {"comment": vote.get("comment"), "flipped": item.flipped != vote.get("is_turned", False)}
            yield {**vote, **item._asdict(), **seen, "value": vote["value"] and vote["value"] * item.sign}


def _is_rescaled(db: DuckDBPyConnection, vote: Row) -> bool:
    """A run that changed the scale while the old one was shown would change the answer's meaning."""
    query = """
        select count(distinct to_json([scale])) > 1 from scales
        where benchmark = ? and criterion = ? and ? < coalesce(retired_at, 'infinity')
    """
    return bool(scalar(db, query, vote["benchmark"], vote["criterion"], vote["built_at"]))


def _label(db: DuckDBPyConnection, vote: Row) -> None:
    """It joins the votes of the other annotators."""
    stored = _retire(db, "labels", vote)
    votes = [other for row in stored for other in row["votes"] if other["annotator"] != vote["annotator"]]
    if vote["value"] is not None:
        votes.append({"annotator": vote["annotator"], "label": int(vote["value"])})
    if votes:
        tie = KINDS[scalar(db, "select kind from items where content_id = ? limit 1", vote["content_id"])].tie
        _add(db, "labels", vote, votes=votes, label=majority([cast["label"] for cast in votes], tie))


def _grade(db: DuckDBPyConnection, vote: Row) -> None:
    _retire(db, "grades", vote)
    if vote["value"] is not None:
        _add(db, "grades", vote, votes=[vote["value"]])


def _comment(db: DuckDBPyConnection, vote: Row) -> None:
    _retire(db, "comments", vote)
    if vote["comment"] and vote["value"] is not None:
        _add(db, "comments", vote)


def _retire(db: DuckDBPyConnection, table: str, vote: Row) -> Iterable[Row]:
    key = ("benchmark", *GIVEN[table])
    same, values = " and ".join(f"{name} is not distinct from ?" for name in key), [vote[name] for name in key]
    current = select(db, f"from {table} where {same} and retired_at is null", *values)
    if current:
        db.execute(f"update {table} set retired_at = ? where {same} and retired_at is null", [now(), *values])
    return current


def _add(db: DuckDBPyConnection, table: str, vote: Row, **values: object) -> None:
    append(db, table, [{**vote, **values, "source": f"{vote['annotator']} in the browser", "added_at": now()}])
