"""The texts that an earlier release may have made of a row. What was erased then is known only by their hashes."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.ingest.records import RawRow, Text, Turn

_ROLES = {"human": "user", "gpt": "assistant", "bot": "assistant", "model": "assistant"}
_MOST_CELLS = 30


def was_upgraded(db: DuckDBPyConnection) -> bool:
    """Whether a release that read files otherwise made the store. A new one gets all its migrations at one moment."""
    query = "select min(applied_at) < max(applied_at) filter (version = 9) from migrations"
    return bool(db.execute(query).fetchall()[0][0])


def earlier_texts(row: RawRow) -> list[Text]:
    return list({text: None for value in list(row.values())[:_MOST_CELLS] for text in _readings(value) if text})


def _readings(value: Any) -> Iterator[Text]:
    if isinstance(value, str):
        yield value
        yield "\n\n".join(part for part in value.split("|") if part.strip())
    elif isinstance(value, list | dict):
        yield json.dumps(value, ensure_ascii=False, default=str)
        # Only a message's role and text were read.
        with suppress(LookupError, TypeError, AttributeError):
            chat = tuple(map(_turn, value if isinstance(value, list) else [value]))
            for part in (chat, chat[:-1], chat[-1:]):
                yield part[0].content if len(part) == 1 else part


def _turn(message: Any) -> Turn:
    role, content = (message.get("role") or message["from"]).lower(), message.get("content", message.get("value"))
    parts = content if isinstance(content, list) else [content]
    return Turn(_ROLES.get(role, role), "\n".join(part["text"] if isinstance(part, dict) else part for part in parts))
