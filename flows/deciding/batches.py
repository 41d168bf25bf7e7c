"""Tells a system's newest responses from those that were added before them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.heads.gates.cross_checks import Newest
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS
from judgehouse.ingest.prompts import opening_id
from judgehouse.ingest.store.old_responses import IS_CURRENT, RESPONSES
from judgehouse.ingest.store.outputs import output_of

# A batch is the files that one command read. Rows without a file go by when their id was first added.
# A few corrected rows join the batch before them, so that they do not hide it.
_NEWEST = f"""
    with timed as (
        select held_in, row, own.file_id, files.source, {IS_CURRENT} and list_contains(systems, $system) as is_own,
            if(own.file_id is null, min(added_at) over (partition by response_id), read_at) as batch_at
        from ({RESPONSES}) as own
        left join (from source_files where benchmark = $benchmark) as files on own.file_id = files.file_id
    )
    select held_in, row, source from timed where is_own
    qualify rank() over (order by batch_at desc nulls last) <= {FEWEST_PROMPTS}
"""
_ITEMS = """
    select item_id from items where benchmark = $1 and retired_at is null
        and if(paired, opening_id in (select unnest($3::varchar[])), rowid in (select unnest($2::bigint[])))
"""


class Batch(NamedTuple):
    item_ids: set[str]
    files: list[str]

    def among(self, item_ids: Iterable[Sequence[str]], rows: int) -> Newest:
        """`item_ids` are those of the first rows. The others, up to `rows`, are unanswered prompts."""
        is_newest = [not self.item_ids.isdisjoint(own) for own in item_ids]
        return Newest(np.array(is_newest + [False] * (rows - len(is_newest)), dtype=bool), bool(self.files))


def newest_batch(raw: DuckDBPyConnection, benchmark: str, system: str, responses: int) -> Batch | None:
    """Return None if all of the system's current `responses` came together."""
    rows = raw.execute(_NEWEST, {"benchmark": benchmark, "system": system}).fetchall()
    if len(rows) == responses:
        return None
    items, outputs = ([row for held_in, row, _ in rows if held_in == table] for table in ("items", "outputs"))
    records = raw.execute("select record from outputs where rowid in (select unnest(?::bigint[]))", [outputs])
    openings = [opening_id(output_of(record, "").prompt) for (record,) in records.fetchall()]
    item_ids = {item_id for (item_id,) in raw.execute(_ITEMS, [benchmark, items, openings]).fetchall()}
    return Batch(item_ids, sorted({source for *_, source in rows if source}))
