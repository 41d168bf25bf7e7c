"""The event loop that all servers are spoken to from. It has a thread of its own, so callers need not be async."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

from judgehouse.ingest.forks import OncePerProcess

T = TypeVar("T")


@OncePerProcess
def event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="servers", daemon=True).start()
    return loop


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    return asyncio.run_coroutine_threadsafe(work, event_loop()).result()
