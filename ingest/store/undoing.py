"""Takes a change back. Each row that it touched becomes what the other changes, without it, would have left."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.store.changes import GIVEN, NOTED, enter
from judgehouse.ingest.store.database import DERIVED, append, now, scalar, select
from judgehouse.ingest.store.frame import regroup
from judgehouse.ingest.store.items import ItemWriter, Rejects
from judgehouse.ingest.store.labels import Vote, majority
from judgehouse.ingest.store.outputs import OutputWriter
from judgehouse.ingest.store.sources import mark_old_items

_ON_ITEMS = [table for table, key in GIVEN.items() if "content_id" in key]
_JOINING = ("label", "add --add-votes")
"""The commands whose votes join those of others. Their rows of `labels` repeat the earlier votes."""
_VOTES = """
    with touched as (
        select rowid as row, * from labels where benchmark = $1
        qualify bool_or(added_at between $2 and $3 or retired_at between $2 and $3)
            over (partition by item_id, content_id)
    ),
    events as (
        select *, added_at as moment, true as is_added from touched
        union all
        select *, retired_at, false from touched where retired_at is not null
    )
    select events.*, change_id, list_contains($4, command) is true as is_joining,
        (select kind from items where items.content_id = events.content_id limit 1) as kind
    from events left join (from changes where benchmark = $1) on moment between started_at and finished_at
    qualify bool_or(is_joining) over (partition by item_id, content_id)
    order by moment, is_added, row
"""


@dataclass(frozen=True)
class Change:
    change_id: int
    command: str
    benchmark: str
    started_at: datetime
    finished_at: datetime
    undoes: int | None
    is_final: bool

    @property
    def span(self) -> list[object]:
        return [self.benchmark, self.started_at, self.finished_at]


class History:
    """An original change stands unless the last undo in its line took it back."""

    def __init__(self, db: DuckDBPyConnection) -> None:
        self.changes = {row["change_id"]: Change(**row) for row in select(db, "from changes order by change_id")}
        self._last = {self.original(change): change for change in self.changes.values()}

    def original(self, change: Change) -> Change:
        return self.original(self.changes[change.undoes]) if change.undoes else change

    def takes_back(self, change: Change) -> bool:
        """Whether it is an undo of its original, and not the original or its return."""
        return change.undoes is not None and not self.takes_back(self.changes[change.undoes])

    def undone_by(self, change: Change) -> int | None:
        last = self._last[self.original(change)]
        return last.change_id if self.takes_back(last) != self.takes_back(change) else None

    def standing_after(self, undone: Change) -> list[int]:
        """Return the changes whose rows count. Where rows were deleted, those that an undo restored stand in."""
        return [
            change.change_id
            for change in self.changes.values()
            if self.original(change).is_final
            or (self.takes_back(undone) if change == self.original(undone) else self._stands(change))
        ]

    def _stands(self, change: Change) -> bool:
        return not change.undoes and not self.undone_by(change)


def list_changes(db: DuckDBPyConnection) -> list[dict[str, Any]]:
    history, tallies = History(db), _tallies(db)
    return [
        {
            "id": change.change_id,
            "at": f"{change.started_at:%Y-%m-%d %H:%M}",
            "command": f"undo {change.undoes}" if change.undoes else change.command,
            "benchmark": change.benchmark,
            **tallies[change.change_id],
            "undone_by": history.undone_by(change),
        }
        for change in history.changes.values()
        if change.change_id in tallies and not history.original(change).is_final
    ]


def _tallies(db: DuckDBPyConnection) -> dict[int, dict[str, str | None]]:
    sources = {"items": "if(paired, null, source)", "baselines": "null", "old_responses": "null"}
    rows = " union all ".join(
        f"select benchmark, added_at, '{table}', true, {sources.get(table, 'source')} from {table} union all "
        f"select benchmark, retired_at, '{table}', false, null from {table}"
        for table in GIVEN
    )
    tallies = select(
        db,
        f"""
        with moments as (
            select benchmark, moment, replace(name, '_', ' ') as name, adds, source, count(*) as n
            from ({rows}) as rows(benchmark, moment, name, adds, source) group by all
        ),
        counts as (
            select change_id, name, adds, sum(n) as n, list(source) as sources
            from moments join changes using (benchmark) where moment between started_at and finished_at group by all
        )
        select change_id, list_sort(list_distinct(flatten(list(sources)))) as files,
            string_agg(format('{{:,}} {{}}', n, if(n = 1, name[:-2], name)), ', ' order by name) filter (adds) as added,
            string_agg(format('{{:,}} {{}}', n, if(n = 1, name[:-2], name)), ', ' order by name) filter (not adds)
                as retired
        from counts group by all
        """,
    )
    return {row.pop("change_id"): row | {"files": _first_of(row["files"])} for row in tallies}


def _first_of(files: Sequence[str]) -> str | None:
    return f"{files[0]} and {len(files) - 1:,} more" if len(files) > 1 else next(iter(files), None)


@dataclass(frozen=True)
class Undone:
    benchmark: str
    change_id: int
    """The id of the undo itself."""
    restored: str | None
    retired: str | None
    kept: list[int]
    """Later changes to the same rows, whose values stay."""


def undo_change(db: DuckDBPyConnection, change_id: int) -> Undone:
    """Use it inside a transaction, which must be rolled back if this raises."""
    history = History(db)
    if not (change := history.changes.get(change_id)):
        raise InputError(f"There is no change {change_id}. `judgehouse undo` lists them.")
    if by := history.undone_by(change):
        raise InputError(f"Change {change_id} is undone already. To bring it back, run `judgehouse undo {by}`.")
    if (original := history.original(change)).is_final:
        raise InputError(f"Change {change_id} cannot be undone: keep_retired_days has deleted rows that it needs.")
    start, standing = now(), history.standing_after(change)
    kept = {later for table in GIVEN for later in _replay(db, table, original, standing, start)}
    _replay_votes(db, original, standing, start)
    kept = {later for later in kept if history.changes[later].command not in _JOINING}
    for table, key in NOTED.items():
        _restore_notes(db, table, key, original, start)
    try:
        _pair_again(db, change.benchmark, start)
    except InputError as error:
        raise InputError(f"Change {change_id} was not undone, as the outputs could not be paired: {error}") from None
    regroup(db, change.benchmark, start)
    _check_what_rests_on_it(db, change, start)
    enter(db, "undo", change.benchmark, start, now(), change_id)
    undo_id = max(history.changes) + 1
    tally: Mapping[str, str | None] = _tallies(db).get(undo_id, {})
    return Undone(change.benchmark, undo_id, tally.get("added"), tally.get("retired"), sorted(kept))


def _key(columns: Sequence[str]) -> str:
    return f"to_json(row({', '.join(('benchmark', *columns))}))::varchar"


def _replay(db: DuckDBPyConnection, table: str, original: Change, standing: list[int], moment: datetime) -> list[int]:
    """Return the later changes that have the last word on some of the rows."""
    key = _key(GIVEN[table])
    db.execute(
        f"""
        create or replace temp table wanted as
        with own as (
            select rowid as row, {key} as key, added_at, retired_at from {table} where benchmark = $1
            qualify bool_or(added_at between $2 and $3 or retired_at between $2 and $3) over (partition by {key})
        ),
        events as (
            select key, row, added_at as moment from own union all select key, null, retired_at from own
        ),
        last_words as (
            select key, row, change_id from events
            left join (from changes where benchmark = $1) on moment between started_at and finished_at
            where moment is not null and (change_id is null or list_contains($4::integer[], change_id))
            qualify row_number() over (partition by key order by moment desc, row nulls last) = 1
        )
        from (select distinct key from own) left join last_words using (key)
        """,
        [*original.span, standing],
    )
    ignored = ["added_at", "retired_at", *DERIVED]
    values = f"to_json(row(*columns(lambda name: name not in {ignored})))::varchar"
    db.execute(f"""
        delete from wanted where row in (
            select rowid from {table} where rowid in (select row from wanted) and {values} in (
                select {values} from {table} where retired_at is null and {key} in (select key from wanted)
            )
        ) and (change_id is null or change_id <= {original.change_id})
    """)
    later = db.execute("select distinct change_id from wanted where change_id > ?", [original.change_id]).fetchall()
    db.execute(f"delete from wanted where row in (select rowid from {table} where retired_at is null)")
    db.execute(
        f"update {table} set retired_at = ? where retired_at is null and {key} in (select key from wanted)", [moment]
    )
    _copy(db, table, "rowid in (select row from wanted)", moment)
    return [change_id for (change_id,) in later]


def _replay_votes(db: DuckDBPyConnection, original: Change, standing: list[int], moment: datetime) -> None:
    """Where votes have joined others, the last word is not enough: each change counts for what it added and took."""
    histories = defaultdict(list)
    for event in select(db, _VOTES, *original.span, list(_JOINING)):
        histories[event["item_id"], event["content_id"]].append(event)
    for events in histories.values():
        votes = _votes_after([e for e in events if e["moment"] < moment and e["change_id"] in (None, *standing)])
        current = next((event for event in events if event["retired_at"] is None), None)
        if votes == (_votes_of(current) if current else Counter()):
            continue
        if current and current["added_at"] == moment:
            db.execute("delete from labels where rowid = ?", [current["row"]])
        elif current:
            db.execute("update labels set retired_at = ? where rowid = ?", [moment, current["row"]])
        if votes:
            cast = [{"annotator": annotator, "label": label} for annotator, label in votes.elements()]
            labels = [label for _, label in votes.elements()]
            row = {"votes": cast, "label": majority(labels, KINDS[events[0]["kind"]].tie)}
            append(db, "labels", [(current or events[-1]) | row | {"added_at": moment, "retired_at": None}])


def _votes_after(events: Sequence[Mapping[str, Any]]) -> Counter[Vote]:
    votes = Counter[Vote]()
    for _, of_change in groupby(events, lambda event: event["change_id"] or event["moment"]):
        first, *_ = change = list(of_change)
        before = Counter[Vote]() if first["is_added"] else _votes_of(first)
        after = _votes_of(change[-1]) if change[-1]["is_added"] else Counter[Vote]()
        voters = {annotator for annotator, _ in (after - before) + (before - after) if annotator}
        others = Counter({vote: count for vote, count in votes.items() if vote[0] not in voters})
        votes = others + (after - before) if first["is_joining"] else after
    return votes


def _votes_of(row: Mapping[str, Any]) -> Counter[Vote]:
    return Counter((vote["annotator"], vote["label"]) for vote in row["votes"])


def _restore_notes(db: DuckDBPyConnection, table: str, key: Sequence[str], original: Change, moment: datetime) -> None:
    """Removing a benchmark retires these too."""
    vacant = f"{_key(key)} not in (select {_key(key)} from {table} where retired_at is null)"
    _copy(db, table, f"benchmark = $2 and retired_at between $3 and $4 and {vacant}", moment, *original.span)


def _copy(db: DuckDBPyConnection, table: str, where: str, *parameters: object) -> None:
    query = f"select * replace ($1 as added_at, null as retired_at) from {table} where {where} order by rowid"
    db.execute(f"insert into {table} {query}", parameters)


def _pair_again(db: DuckDBPyConnection, benchmark: str, moment: datetime) -> None:
    """Later changes have made pairs of their own with the outputs that this one brought."""
    tables, old_pairs = ("outputs", "baselines", "old_responses"), mark_old_items(db, benchmark)
    touched = " union all ".join(f"select true from {table} where $1 in (added_at, retired_at)" for table in tables)
    if scalar(db, f"{touched} limit 1", moment):
        rejects = Rejects(skip=False, can_skip=False)
        items = ItemWriter(db, benchmark, rejects)
        for pair in OutputWriter(db, benchmark, rejects).pairs(None):
            items.add(pair.item, paired=True)
        items.retire_absent(paired=True, but=old_pairs)
        items.finish()
        rejects.check()


def _check_what_rests_on_it(db: DuckDBPyConnection, change: Change, moment: datetime) -> None:
    refusal = f"Change {change.change_id} was not undone"
    current = "from items where benchmark = $1 and retired_at is null"
    if scalar(db, f"select count(distinct kind) > 1 {current}", change.benchmark):
        raise InputError(f"{refusal}: {change.benchmark!r} holds another kind of item now. Undo what added those.")
    given = " union ".join(
        f"select item_id, content_id, added_at from {table} where benchmark = $1 and retired_at is null"
        for table in _ON_ITEMS
    )
    resting = scalar(
        db,
        f"""
        select list(distinct change_id order by change_id desc) from ({given}) as given
        semi join (from items where benchmark = $1 and retired_at >= $2 and added_at < $2) using (item_id, content_id)
        anti join ({current}) using (item_id, content_id)
        join (from changes where benchmark = $1 and change_id > $3) on given.added_at between started_at and finished_at
        """,
        change.benchmark,
        moment,
        change.change_id,
    )
    if resting:
        steps = ", ".join(f"`judgehouse undo {later}`" for later in resting)
        raise InputError(f"{refusal}: later labels or verdicts rest on items that would go. First run {steps}.")
