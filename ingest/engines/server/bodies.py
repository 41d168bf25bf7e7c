"""Reads the body of a reply, up to a limit on its size once it is decompressed."""

from typing import Any

import aiohttp

from judgehouse.ingest.engines.server.dialect import most_written

BASE_BYTES = 8_000_000
"""For a listing or an error, and for all of a completion but its tokens."""
TOKEN_BYTES = 256


def most_bytes(body: dict[str, Any]) -> int:
    """The largest reply to this request. Each token that it may write can come with a list of others."""
    listed = body.get("top_logprobs")
    return BASE_BYTES + TOKEN_BYTES * most_written(body) * (1 + listed if isinstance(listed, int) else 1)


async def read_at_most(response: aiohttp.ClientResponse, limit: int) -> bytes | None:
    """Return None for a larger body, and read no more of it."""
    chunks, size = [], 0
    while chunk := await response.content.readany():
        chunks.append(chunk)
        size += len(chunk)
        if size > limit:
            response.close()
            return None
    return b"".join(chunks)
