"""What becomes of retired items.

The labels of one that was replaced or removed go on measuring the judge. One that is read anew passes on its labels
and imported verdicts, which were given for the same row. Retention deletes those that were retired long ago.
"""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime

from duckdb import DuckDBPyConnection

from judgehouse.ingest.records import slice_name
from judgehouse.ingest.store.changes import GIVEN
from judgehouse.ingest.store.database import Row, append, keys, scalar, select
from judgehouse.ingest.store.frame import ItemRef
from judgehouse.ingest.store.pieces import delete_unused_texts, messages_of

BLANK = "[erased]"

_LABELLED = """
    select benchmark, item_id, content_id from labels where retired_at is null
    union select benchmark, item_id, content_id from grades where retired_at is null
"""
_LABELLED_KEYS = f"select (benchmark, item_id, content_id) from ({_LABELLED})"
IS_LABELLED = f"(benchmark, item_id, content_id) in ({_LABELLED_KEYS})"
"""Of a row of `items`."""

# A change is undone if the last undo in its line took it back.
_UNDONE = """
    with recursive lines as (
        select change_id, change_id as original, false as takes_back from changes where undoes is null
        union all
        select changes.change_id, original, not takes_back from changes join lines on undoes = lines.change_id
    )
    select original from lines group by original having arg_max(takes_back, change_id)
"""

REPLACED = f"""
    with labelled as materialized ({_LABELLED}),
    versions as materialized (
        select items.rowid as row, benchmark, item_id, content_id, kind, added_at, retired_at,
            list_sort([system_a, system_b]) as systems, is_labelled is true as has_label
        from items left join (select *, true as is_labelled from labelled) using (benchmark, item_id, content_id)
        where benchmark in (select benchmark from labelled) and coalesce(failure_a, failure_b) is null
    ),
    present as (from versions where retired_at is null),
    read_anew as (from rereadings where (benchmark, new_item_id, new_content_id) in ({_LABELLED_KEYS})),
    -- What an undo restores is a copy, and stands or falls with the row that it copies.
    standing as (
        from versions anti join (from changes where undoes is not null or change_id in ({_UNDONE})) as gone
            on versions.benchmark = gone.benchmark and added_at between started_at and finished_at
        where retired_at is not null
    ),
    candidates as (
        from standing
        semi join (select distinct benchmark, kind from items where retired_at is null) using (benchmark, kind)
        anti join present using (benchmark, item_id, content_id)
        anti join read_anew using (benchmark, item_id, content_id)
        -- The same texts count once, whatever ids they have had.
        anti join (from present where has_label) using (benchmark, content_id, systems)
        qualify row = max(row) over (partition by benchmark, item_id, content_id)
            and retired_at = max(retired_at) over (partition by benchmark, content_id, systems, has_label)
    )
    select row, benchmark, has_label from candidates
    qualify has_label or (kind = 'responses' and bool_or(has_label) over (partition by benchmark, systems, added_at))
"""
"""Their rowids. On criteria, the unlabelled responses that came with them show whether they were typical."""

IS_TO_BE_JUDGED = f"""(
    items.retired_at is null and items.old_sides is null
    or items.content_id in (select content_id from readings) and (
        items.rowid in (select row from ({REPLACED}) where has_label)
        or items.retired_at is null and (items.benchmark, items.item_id, items.content_id) in ({_LABELLED_KEYS})
    )
)"""
"""SQL on `items`. An old or replaced one is put to a new judge only if it has a label, and was judged before."""


def with_replaced_labels(db: DuckDBPyConnection) -> set[str]:
    """Return the benchmarks that have such labels."""
    return set(scalar(db, f"select list(distinct benchmark) from ({REPLACED})") or ())


_TURNED = {
    "labels": [
        "label * sign as label",
        "list_transform(votes, lambda vote: {annotator: vote.annotator, label: vote.label * sign}) as votes",
    ],
    "grades": [],
    "comments": ["flipped != (sign < 0) as flipped"],
    "imports": [
        "x_first != (sign < 0) as x_first",
        "if(sign < 0, 0 - score, score) as score",
        "if(sign < 0, 1 - probability, probability) as probability",
        "if(sign < 0, list_reverse(steps), steps) as steps",
    ],
}


def carry_over(
    db: DuckDBPyConnection, benchmark: str, moves: Sequence[tuple[ItemRef, ItemRef]], moment: datetime
) -> None:
    """Each move is an item as it was and as it is. Retired rows go along, as they tell a correction from a label."""
    db.execute("create or replace temp table moves as from rereadings limit 0")
    rows = [
        {"benchmark": benchmark, "item_id": old.item_id, "content_id": old.content_id, "added_at": moment}
        | {"new_item_id": new.item_id, "new_content_id": new.content_id, "sign": old.sign * new.sign}
        for old, new in moves
    ]
    append(db, "moves", rows)
    for table, turned in _TURNED.items():
        replaced = ", ".join(["new_item_id as item_id", "new_content_id as content_id", *turned])
        db.execute(f"""
            insert into {table} select stored.* replace ({replaced})
            from {table} as stored join moves using (benchmark, item_id, content_id)
            where (benchmark, new_item_id, new_content_id) not in (
                select (benchmark, item_id, content_id) from {table} where retired_at is null
            )
        """)
    db.execute("insert into rereadings from moves; drop table moves")


class Successors:
    """What became of the items that were read anew."""

    def __init__(self, db: DuckDBPyConnection, benchmark: str) -> None:
        query = "select item_id, content_id, new_item_id, new_content_id, sign from rereadings where benchmark = ?"
        rows = db.execute(query, [benchmark]).fetchall()
        self._moves = {(row[0], row[1]): row[2:] for row in rows}
        self._ids = {row[0]: row[2] for row in rows if row[0] != row[2]}

    def id_of(self, item_id: str) -> str:
        while item_id in self._ids:
            item_id = self._ids[item_id]
        return item_id

    def of(self, placed: ItemRef) -> ItemRef:
        while move := self._moves.get((placed.item_id, placed.content_id)):
            placed = ItemRef(move[0], move[1], placed.flipped != (move[2] < 0))
        return placed


_ON_ITEMS = ("result_cases", "item_themes", "draft_labels")
_ANSWERS = "select content_id, prompt_id, unnest([response_a, response_b]) as response from {}"


def delete_retired(db: DuckDBPyConnection, before: datetime) -> tuple[int, int]:
    """Delete the items and outputs that were retired before then, and the calls that only they could need.

    Return how many items and calls went. Use it inside a transaction.
    """
    old = "select benchmark, retired_at from items union all select benchmark, retired_at from outputs"
    lasts = db.execute(f"select benchmark, max(retired_at) from ({old}) where retired_at < ? group by all", [before])
    if not (horizons := lasts.fetchall()):
        return 0, 0
    db.executemany("update changes set is_final = true where benchmark = ? and started_at <= ?", horizons)
    db.execute("create or replace temp table expired as from items where retired_at < ?", [before])
    db.execute("delete from outputs where retired_at < ?", [before])
    items = scalar(db, "delete from items where retired_at < ?", before)
    item = "(benchmark, item_id, content_id)"
    for table in (*_ON_ITEMS, *(table for table, key in GIVEN.items() if "content_id" in key)):
        db.execute(f"delete from {table} where {item} in (select {item} from expired except select {item} from items)")
    db.execute("delete from computed where row_id in (select row_id from expired except select row_id from items)")
    blank_slices(db, select(db, "select distinct category, extra from expired"))
    return items, _delete_calls(db)


def blank_slices(db: DuckDBPyConnection, deleted: Iterable[Row]) -> None:
    """Blank the names of recorded slices that only these deleted items had, however short or long."""
    remaining = _slice_names(select(db, "select distinct category, extra from items"))
    with keys(db, list(_slice_names(deleted) - remaining)):
        db.execute("update result_slices set slice = ? where slice in (from keys)", [BLANK])


def _slice_names(items: Iterable[Row]) -> set[str]:
    values = (value for item in items for value in (item["category"], *json.loads(item["extra"] or "{}").values()))
    return {slice_name(value) for value in values if value is not None}


def _delete_calls(db: DuckDBPyConnection) -> int:
    """Where the prompt lives on, an item that is not judged yet may need any call that shows no expired response."""
    db.execute("""
        delete from expired where content_id in (select content_id from items);
        create or replace temp table uses as
        select content_id, prompt_id, unnest(call_ids) as call_id
        from readings join (select distinct content_id, prompt_id from expired) using (content_id);
        delete from readings where content_id in (select content_id from expired);
        insert into uses by name select call_id from call_contents semi join expired using (content_id);
        delete from call_contents where content_id in (select content_id from expired);
        delete from reasons where content_id in (select content_id from expired);
        delete from uses where call_id in (select unnest(call_ids) from readings);
    """)
    calls = scalar(
        db,
        f"""
        delete from calls where call_id in (
            select call_id from uses where prompt_id is null or prompt_id not in (select prompt_id from items)
            union all
            select call_id from uses
            join ({messages_of("(from calls semi join uses using (call_id))")}) using (call_id)
            join (
                from ({_ANSWERS.format("expired")}) anti join ({_ANSWERS.format("items")}) using (prompt_id, response)
            ) using (content_id)
            where contains(sent, 'response>' || chr(10) || response || chr(10) || '</')
        )
        """,
    )
    delete_unused_texts(db)
    return int(calls)
