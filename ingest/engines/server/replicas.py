"""Chooses among servers of one model."""

import time
import zlib

REST_SECONDS = 30


class Replicas:
    def __init__(self, urls: list[str]) -> None:
        self.urls = urls
        self._down_until = dict.fromkeys(self.urls, 0.0)

    def pick(self, group: str) -> str:
        """An item's calls go to one replica, for its prefix cache, while that one is up."""
        if len(self.urls) == 1:
            return self.urls[0]
        moment = time.monotonic()
        up = [url for url in self.urls if self._down_until[url] <= moment]
        if not up:
            return min(self.urls, key=self._down_until.__getitem__)
        return up[zlib.crc32(group.encode()) % len(up)]

    def mark_down(self, url: str) -> None:
        self._down_until[url] = time.monotonic() + REST_SECONDS
