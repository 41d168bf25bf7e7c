"""Keeps a file that is added again, now with `--system` or now without, from doubling its items."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from duckdb import DuckDBPyConnection

from judgehouse.ingest.records import Item
from judgehouse.ingest.store.frame import item_row

T = TypeVar("T")

_UNNAMED = """
    select content_id, item_id, system_a, source from items
    where benchmark = ? and retired_at is null and response_b is null
        and regexp_full_match(item_id, 'item-[0-9a-f]{24}')
    order by position
"""


def with_earlier_ids(db: DuckDBPyConnection, benchmark: str, records: Iterable[T | Item]) -> Iterator[T | Item]:
    """A response without an id gets one from its texts and its system. It keeps that id when it gains a system.

    Two named systems may well give the same response, so those stay two items.
    """
    stored: dict[str, dict[str | None, list[tuple[str, str]]]] = {}
    for content, item_id, system, source in db.execute(_UNNAMED, [benchmark]).fetchall():
        stored.setdefault(content, {}).setdefault(system, []).append((item_id, source))
    for record in records:
        if not (stored and isinstance(record, Item) and record.id is None and len(record.responses) == 1):
            yield record
            continue
        (response,), earlier = record.responses, stored.get(item_row(record)["content_id"], {})
        if response.system not in earlier and None in earlier:
            earlier[response.system] = earlier.pop(None)
        from_here = [system for system, samples in earlier.items() if samples[0][1] == record.origin.file]
        system = from_here[0] if response.system is None and len(from_here) == 1 else response.system
        samples = earlier.get(system, [])[record.repeat :]
        yield replace(record, id=samples[0][0] if samples else None, responses=(response._replace(system=system),))
