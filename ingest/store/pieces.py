"""Cuts a message into the pieces that `texts` holds. Joined, they are the message again."""

import re
from collections.abc import Iterator
from functools import lru_cache

from duckdb import DuckDBPyConnection

from judgehouse.ingest.ids import content_id

MOST_BYTES = 4000
"""In the warehouse's format, DuckDB packs a column only if all its texts are shorter than 4,096 bytes."""

_TAG = r"</?(?:guidelines|context|instruction|references|notes|(?:first_|second_)?response(?:_context)?)>"
_TAG_LINES = re.compile(rf"(\n(?:{_TAG}\n+)+)")
"""A pattern that may also begin at the text's start is searched ten times as slowly."""


@lru_cache(maxsize=1024)
def pieces(part: str) -> tuple[tuple[str, str], ...]:
    """Return ids and texts. What stands between tags is the same piece in either order, and against any rival."""
    first, *rest = filter(None, _TAG_LINES.split(f"\n{part}"))
    return tuple(map(_with_id, [piece for between in (first[1:], *rest) for piece in _short(between)] or [part]))


@lru_cache(maxsize=256)
def _with_id(text: str) -> tuple[str, str]:
    return content_id("text", text), text


def _short(text: str) -> Iterator[str]:
    start = 0
    while piece := text[start : start + MOST_BYTES].encode()[:MOST_BYTES].decode(errors="ignore"):
        yield piece
        start += len(piece)


def messages_of(calls: str) -> str:
    """Return SQL for each of these calls' `sent`: its messages, each on lines of its own."""
    return f"""
        select call_id, chr(10) || string_agg(coalesce(text, chr(10)), '' order by place) as sent
        from (
            select call_id, unnest(ids) as text_id, generate_subscripts(ids, 1) as place
            from (
                select call_id, flatten(list_transform(any_value(messages), lambda m: m.text_ids || [''])) as ids
                from {calls} group by call_id
            )
        )
        left join texts using (text_id) group by call_id
    """


def delete_unused_texts(db: DuckDBPyConnection) -> None:
    used = "select unnest(flatten([m.text_ids for m in messages])) from calls"
    db.execute(f"delete from texts where text_id not in ({used})")
