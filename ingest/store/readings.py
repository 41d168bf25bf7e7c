"""Live judgments: what was read from the replies to their calls.

The experts that an edit of guidelines outdates keep theirs, so that both versions can be compared.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection

from judgehouse.ingest.protocols import PARSER, ParsedJudgment, Protocol, View, read_judgment
from judgehouse.ingest.store.calls import stored_replies
from judgehouse.ingest.store.database import CHUNK_ROWS, append, keys, scalar, select

IS_JUDGED = "status != 'skipped' and read_from is distinct from 'identical'"
"""SQL for the readings that an expert made, with calls or without."""


class Judged(NamedTuple):
    content_id: str
    expert_id: str
    view: View
    call_ids: list[str]
    reading: ParsedJudgment
    parser: str
    """Empty if no parser read it from replies."""


def save_readings(db: DuckDBPyConnection, judged: Sequence[Judged]) -> None:
    """Write judgments whole: all of an expert's views of an item replace all earlier ones."""
    rows = [
        {"content_id": j.content_id, "expert_id": j.expert_id, "call_ids": j.call_ids, "parser": j.parser}
        | j.view._asdict()
        | j.reading._asdict()
        for j in judged
    ]
    db.begin()
    with keys(db, [f"{j.content_id} {j.expert_id}" for j in judged]):
        db.execute(
            "delete from readings where (content_id, expert_id) in "
            "(select (split_part(key, ' ', 1), split_part(key, ' ', 2)) from keys)"
        )
    append(db, "readings", rows)
    db.commit()


def mark_skipped(db: DuckDBPyConnection, content_ids: Sequence[str], experts: Mapping[str, Sequence[View]]) -> None:
    """Record that those of these experts, by id with their views, that have not judged these items were left out."""
    rows = [{"expert_id": expert} | view._asdict() for expert, views in experts.items() for view in views]
    db.execute("create or replace temp table skipped_views as from readings limit 0")
    append(db, "skipped_views", rows)
    with keys(db, content_ids):
        db.execute("""
            insert into readings by name
            select * from (
                select distinct key as content_id, expert_id, x_first, letters, sample
                from keys cross join skipped_views
            )
            anti join readings using (content_id, expert_id)
            cross join (select []::varchar[] as call_ids, '' as parser, 'skipped' as status)
        """)


def has_verdict(db: DuckDBPyConnection, expert_ids: Sequence[str]) -> bool:
    """Whether any of these experts has ever given a verdict. A tie between identical responses is none of theirs."""
    query = f"select true from readings where status = 'ok' and {IS_JUDGED} and list_contains(?, expert_id) limit 1"
    return bool(scalar(db, query, list(expert_ids)))


def read_again(db: DuckDBPyConnection) -> None:
    """Read anew, from the stored replies, every judgment that another version of the parser read."""
    definitions = dict(db.execute("select expert_id, definition from experts").fetchall())
    protocol_of = cache(lambda expert_id: Protocol(**json.loads(definitions[expert_id])))
    while rows := select(
        db, f"select rowid as id, * from readings where parser not in (?, '') limit {CHUNK_ROWS}", PARSER
    ):
        replies = stored_replies(db, [call for row in rows for call in row["call_ids"]])
        for row in rows:
            answers = [replies[call] for call in row["call_ids"]]
            row |= read_judgment(protocol_of(row["expert_id"]), row["x_first"], answers)._asdict() | {"parser": PARSER}
        db.begin()
        with keys(db, [str(row["id"]) for row in rows]):
            db.execute("delete from readings where rowid in (select key::bigint from keys)")
        append(db, "readings", rows)
        db.commit()


_EDITS = """
    with assigned as (from assignments join experts using (expert_id)),
    latest as (
        from assigned where retired_at is null window judges as (partition by benchmark, judge)
        qualify guidelines is not distinct from arg_max_null(guidelines, added_at) over judges
    ),
    pairs as (
        select benchmark, judge, protocol, former.expert_id as before, latest.expert_id as after,
            former.guidelines as former_guidelines, latest.guidelines, former.retired_at as edited_at
        from latest join assigned as former using (benchmark, judge, protocol, model_id, protocol_version)
        where former.guidelines is distinct from latest.guidelines
    ),
    last as (
        select *, count(distinct [former_guidelines]) over judges as edits
        from pairs window judges as (partition by benchmark, judge)
        qualify former_guidelines is not distinct from arg_max_null(former_guidelines, edited_at) over judges
    )
    select benchmark, judge, any_value(guidelines) as guidelines, max(edited_at) as edited_at, max(edits) as edits,
        list(distinct {protocol: protocol, version: 'before', expert_id: before})
            || list(distinct {protocol: protocol, version: 'after', expert_id: after}) as experts
    from last group by benchmark, judge order by benchmark, judge
"""
_READINGS = """
    select item_id, flipped, protocol, version, x_first, status, score, probability, steps, read_from
    from readings
    join (select unnest($3::struct(protocol varchar, version varchar, expert_id varchar)[], recursive := true))
        using (expert_id)
    join items using (content_id)
    where benchmark = $1 and added_at <= $2 and $2 < coalesce(retired_at, 'infinity')
        and content_id in (select content_id from labels union all select content_id from grades)
"""


class Edit(NamedTuple):
    """A judge's last change of guidelines on a benchmark, with the experts that differ in nothing else."""

    benchmark: str
    judge: str
    guidelines: str | None
    edited_at: datetime
    edits: int
    """How many other versions it has judged under."""
    experts: list[dict[str, str]]


def last_edits(db: DuckDBPyConnection) -> list[Edit]:
    return [Edit(**row) for row in select(db, _EDITS)]


def readings_across(db: DuckDBPyConnection, edit: Edit, built_at: datetime) -> pa.Table:
    """Return both versions' judgments of the labelled items, as those were at a build."""
    return db.sql(_READINGS, params=[edit.benchmark, built_at, edit.experts]).to_arrow_table()
