"""Decides which parts of a prompt a provider's cache is to keep, and which requests wait until it has them.

A write costs more than plain input, and can be read only once its request is answered. So a prefix is written only if
another request will read it, and by one request alone.
"""

import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from judgehouse.ingest.engines.base import Prefix, Request

FEWEST_TOKENS = 1024
"""No provider caches a shorter prefix."""
MOST_BREAKPOINTS = 4
KEPT_SECONDS = 240
"""Since its last use. Anthropic keeps a prefix for five minutes, and OpenAI for longer."""

_FEWEST_BYTES = 2 * FEWEST_TOKENS
_SHARED_BY_ITEMS = re.compile(r"(?<=</guidelines>\n\n)|(?<=</context>\n\n)")


class PromptCache:
    """What one model's cache holds, as far as we know."""

    def __init__(self) -> None:
        self._used_at: dict[int, float] = {}
        self._being_written: set[int] = set()

    def admit(self, requests: Sequence[Request]) -> list[Request | None]:
        """Return each request with its breakpoints, or None if it must wait. Call `settle` for each that may go."""
        prefixes = [list(_prefixes(request)) for request in requests]
        readers, oldest = Counter(prefix.key for own in prefixes for prefix in own), time.monotonic() - KEPT_SECONDS
        while self._used_at and self._used_at[first := next(iter(self._used_at))] < oldest:
            del self._used_at[first]
        admitted: list[Request | None] = []
        for request, own in zip(requests, prefixes, strict=True):
            if any(prefix.key in self._being_written for prefix in own):
                admitted.append(None)
                continue
            marked = [p for p in own if request.is_continued or readers[p.key] > 1 or p.key in self._used_at]
            marked[1 : max(len(marked) + 1 - MOST_BREAKPOINTS, 1)] = []
            self._being_written |= {prefix.key for prefix in marked} - self._used_at.keys()
            admitted.append(replace(request, breakpoints=tuple(marked)) if own else request)
        return admitted

    def holds(self, prefix: Prefix) -> bool:
        return prefix.key in self._used_at

    def settle(self, request: Request, is_answered: bool) -> None:
        for prefix in request.breakpoints:
            self._being_written.discard(prefix.key)
            if is_answered:
                self._used_at.pop(prefix.key, None)
                self._used_at[prefix.key] = time.monotonic()

    def rehearse(self, requests: Sequence[Request]) -> Iterator[tuple[Request, float, float]]:
        """For a plan: yield each request, with the shares of its prompt that would be read and written."""
        while requests:
            admitted = self.admit(requests)
            going = [request for request in admitted if request]
            for request in going:
                read = max((prefix.size for prefix in request.breakpoints if self.holds(prefix)), default=0)
                marked = max((prefix.size for prefix in request.breakpoints), default=0)
                yield request, read / request.most_prompt_tokens, (marked - read) / request.most_prompt_tokens
            for request in going:
                self.settle(request, is_answered=True)
            requests = [request for request, sent in zip(requests, admitted, strict=True) if not sent]


def _prefixes(request: Request) -> Iterator[Prefix]:
    """Yield those that are long enough, and that end where one part of the prompt gives way to another."""
    key, size, last = 0, 0, None
    for place, message in enumerate(request.messages):
        offset = 0
        for block, length in (block for part in message.parts for block in _blocks(part)):
            if last:
                yield last
            key, size, offset = hash((key, message.role, block)), size + length, offset + len(block)
            last = Prefix(key, size, place, offset) if size >= _FEWEST_BYTES and block.strip() else None


@lru_cache(maxsize=1024)
def _blocks(part: str) -> list[tuple[str, int]]:
    return [(block, len(block.encode())) for block in _SHARED_BY_ITEMS.split(part) if block]
