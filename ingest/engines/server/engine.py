"""Keeps a bounded number of requests in flight, from an event loop in a thread of its own."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Generator, Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from judgehouse.ingest.engines.base import Reply, Request
from judgehouse.ingest.engines.server.client import Client
from judgehouse.ingest.settings.models import ModelSettings

T = TypeVar("T")

GIVE_UP_AFTER = 8
"""Requests in a row that used up their attempts. The rest of the batch is then not sent."""


class ServerEngine:
    def __init__(self, settings: ModelSettings) -> None:
        self.batch_items = max(128, 4 * settings.concurrency)
        self._concurrency = settings.concurrency
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="server-engine", daemon=True)
        self._thread.start()
        try:
            self._client = self._start(_connect(settings)).result()
        except BaseException:
            self._stop()
            raise
        self.served = self._client.served
        self.context = self.served.get(str(settings.model))

    def answer(self, requests: Sequence[Request]) -> Generator[tuple[int, Reply], None, None]:
        replies: SimpleQueue[tuple[int, Reply] | None] = SimpleQueue()
        work = self._start(self._answer(requests, replies.put))
        work.add_done_callback(lambda _: replies.put(None))
        try:
            yield from iter(replies.get, None)
            work.result()
        finally:
            work.cancel()

    def close(self) -> None:
        self._start(self._client.close()).result()
        self._stop()

    async def _answer(self, requests: Sequence[Request], deliver: Callable[[tuple[int, Reply]], None]) -> None:
        waiting, client = enumerate(requests), self._client
        client.given_up = 0

        async def work() -> None:
            reply = None
            for index, request in waiting:
                if not (reply and reply.finish_reason == "error" and client.given_up >= GIVE_UP_AFTER):
                    reply = await client.ask(request)
                deliver((index, reply))

        async with asyncio.TaskGroup() as workers:
            for _ in range(min(self._concurrency, len(requests))):
                workers.create_task(work())

    def _start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def _stop(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


async def _connect(settings: ModelSettings) -> Client:
    client = Client(settings)
    try:
        await client.reach()
    except BaseException:
        await client.close()
        raise
    return client
