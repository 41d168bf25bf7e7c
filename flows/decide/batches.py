"""Tells the responses that were added lately from those that came before them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.heads.gates.cross_checks import Recency
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS
from judgehouse.ingest.prompts import opening_id
from judgehouse.ingest.records import transcript
from judgehouse.ingest.store.frame import QUESTION
from judgehouse.ingest.store.outputs import IS_OLD, output_of
from judgehouse.ingest.store.sources import IS_CURRENT, RESPONSES, output_in_pair, stored_files

_HAS_BATCHES = f"""
    select 1 from ({RESPONSES}) where {IS_CURRENT} and list_has_any(systems, $systems)
    group by list_sort(systems) having count(distinct coalesce(file_id, added_at::varchar)) > 1 limit 1
"""
# A row that only got another label or column is as old as its text.
_ITEMS = f"""
    select item_id, {QUESTION}, opening_id, paired, file_id, min(added_at) over (partition by item_id, content_id),
        if(response_b is null, [coalesce(system_a, 'default')], [coalesce(system_a, 'a'), coalesce(system_b, 'b')]),
        if(paired, [response_a, response_b], null)
    from items where benchmark = ? qualify retired_at is null and old_sides is null
"""
_OUTPUTS = f"""
    select record, system, file_id, min(added_at) over (partition by system, prompt_id, record ->> '$[1][0]') as since
    from outputs where benchmark = ? and list_contains(?, system)
    qualify retired_at is null and not {IS_OLD} order by since
"""


class _Response(NamedTuple):
    item_id: str
    system: str
    asked: tuple[str, ...]
    """Its prompt, and the systems of its item."""
    file_id: str | None
    added_at: datetime


class Batches(NamedTuple):
    answered_again: set[str]
    """The items with a response whose system has since answered the same prompt in another file or call."""
    last_batch: set[str]
    """The items with the candidate's responses from `last_files`."""
    last_files: list[str]
    """Those that came last, if it has earlier ones too."""

    def recency(self, item_ids: Iterable[Sequence[str]], rows: int) -> Recency:
        """`item_ids` are those of the first rows. The others, up to `rows`, are unanswered prompts."""
        found = np.zeros((2, rows), dtype=bool)
        for row, own in enumerate(item_ids):
            found[:, row] = not self.answered_again.isdisjoint(own), not self.last_batch.isdisjoint(own)
        return Recency(*found)


def batches(raw: DuckDBPyConnection, benchmark: str, systems: Sequence[str]) -> Batches | None:
    """The candidate comes first. Return None if each system's responses all came together."""
    if not raw.execute(_HAS_BATCHES, {"benchmark": benchmark, "systems": systems}).fetchall():
        return None
    responses = list(_responses(raw, benchmark, systems))
    files = {file.file_id: file for file in stored_files(raw, benchmark) if file.read_at}
    own = [(files[r.file_id], r.item_id) for r in responses if r.system == systems[0] and r.file_id in files]
    # A few corrected rows join the batch before them, so that they do not hide it.
    times = sorted((file.read_at for file, _ in own if file.read_at), reverse=True)[:FEWEST_PROMPTS]
    last = [(file, item_id) for file, item_id in own if file.read_at in times]
    return Batches(_answered_again(responses), {own for _, own in last}, sorted({file.source for file, _ in last}))


def _responses(raw: DuckDBPyConnection, benchmark: str, systems: Sequence[str]) -> Iterator[_Response]:
    """One for each of these systems in each item. In a pair that was made from outputs, each has its own origin."""
    origins: dict[tuple[str, str], dict[str, tuple[str | None, datetime]]] = defaultdict(dict)
    for record, system, *origin in raw.execute(_OUTPUTS, [benchmark, systems]).fetchall():
        output = output_of(record, "")
        origins[opening_id(output.prompt), system][transcript(output.response.text)] = tuple(origin)
    for item_id, prompt, opening, is_paired, *origin, names, texts in raw.execute(_ITEMS, [benchmark]).fetchall():
        for side, system in enumerate(names if set(names) <= set(systems) else ()):
            if found := output_in_pair(texts[side], origins[opening, system]) if is_paired else origin:
                yield _Response(item_id, system, (prompt, *sorted(names)), *found)


def _answered_again(responses: Iterable[_Response]) -> set[str]:
    """All that one file holds is of one date, whichever of its rows have changed."""
    alike, found = defaultdict(list), set[str]()
    for response in responses:
        alike[response.system, response.asked].append(response)
    for own in alike.values():
        moment = max(response.added_at for response in own)
        files = {response.file_id for response in own if response.added_at == moment} - {None}
        found.update(r.item_id for r in own if r.added_at < moment and r.file_id not in files)
    return found
