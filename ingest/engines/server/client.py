"""One request to its reply, over HTTP: retries, replicas, and faults as replies."""

import asyncio
import json
import os
import re
from contextlib import suppress
from typing import Any

import aiohttp
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt, wait
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from judgehouse.ingest.engines.base import Reply, Request
from judgehouse.ingest.engines.server.arguments import ServerArguments
from judgehouse.ingest.engines.server.completions import read_completion
from judgehouse.ingest.engines.server.dialect import Dialect
from judgehouse.ingest.engines.server.replicas import Replicas
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings

LONGEST_WAIT_SECONDS = 120

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|max_model_len|maximum model length|(prompt|input) is too long", re.I
)


class Refused(Exception):
    """The server understood the request, and would refuse it again."""


class Passing(Exception):
    """A fault that may be gone on the next attempt."""

    def __init__(self, problem: str, retry_after: float = 0) -> None:
        super().__init__(problem)
        self.retry_after = retry_after


class Client:
    """Make and use it inside one event loop."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings, self._arguments = settings, ServerArguments.of(settings)
        self._key = _read_key(settings)
        self._dialect = Dialect(settings, self._arguments)
        self._replicas = Replicas(settings.urls)
        self._backoff = wait.wait_exponential(self._arguments.backoff, 30) + wait.wait_random(
            0, self._arguments.backoff
        )
        self._session = aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else None,
            timeout=aiohttp.ClientTimeout(total=self._arguments.timeout, sock_connect=10),
            connector=aiohttp.TCPConnector(limit=0),
            trust_env=self._arguments.use_proxy,
        )
        self.served: dict[str, int | None] = {}
        """The models that the servers list, each with its context length if they say."""
        self.given_up = 0
        """How many requests in a row have used up their attempts."""

    async def close(self) -> None:
        await self._session.close()

    async def reach(self) -> None:
        """Raise EngineError unless some replica is there and takes our key. It makes no model call."""
        problems = await asyncio.gather(*map(self._greet, self._replicas.urls))
        if all(problems):
            raise EngineError(" ".join(map(str, problems)))

    async def ask(self, request: Request) -> Reply:
        try:
            reply = await self._negotiate(request)
        except Refused as refusal:
            problem = self._without_key(str(refusal))
            return Reply("", "too_long" if _TOO_LONG.search(problem) else "error", error=problem)
        except Passing as fault:
            self.given_up += 1
            problem = f"{fault} (attempt {self._arguments.attempts} of {self._arguments.attempts})"
            return Reply("", "error", error=self._without_key(problem))
        self.given_up = 0
        return reply

    async def _greet(self, url: str) -> str | None:
        try:
            async with asyncio.timeout(20), self._session.get(f"{url}/models", allow_redirects=False) as got:
                if got.status != 401:
                    self._note_models(await got.read())
                    return None
                problem = f"The server at {url} wants a valid key. Name its variable in api_key_env."
        except (aiohttp.ClientError, TimeoutError) as error:
            problem = f"No server answers at {url} ({_cause(error)}). Start it, or correct urls."
        self._replicas.mark_down(url)
        return problem

    def _note_models(self, listing: bytes) -> None:
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            self.served |= {model["id"]: model.get("max_model_len") for model in json.loads(listing)["data"]}

    async def _negotiate(self, request: Request) -> Reply:
        """Ask again for as long as a refusal, or a reply without probabilities, shows a better way to ask."""
        in_writing = not self._dialect.gives_logprobs
        while True:
            body = self._dialect.body(request, in_writing)
            try:
                reply: Reply = await self._retrying()(self._post, request, body)
            except Refused as refusal:
                if not _TOO_LONG.search(str(refusal)):
                    self._dialect.learn(str(refusal))
                in_writing |= not self._dialect.gives_logprobs
                if self._dialect.body(request, in_writing) == body:
                    raise
                continue
            if not request.labels or reply.label_logprobs or in_writing or self._settings.thinking:
                return reply
            if not reply.top_logprobs:
                self._dialect.gives_logprobs = False
            if reply.finish_reason == "stop":
                return reply
            in_writing = True

    def _retrying(self) -> AsyncRetrying:
        return AsyncRetrying(
            retry=retry_if_exception_type(Passing),
            stop=stop_after_attempt(self._arguments.attempts),
            wait=self._wait,
            reraise=True,
        )

    def _wait(self, state: RetryCallState) -> float:
        fault = state.outcome.exception() if state.outcome else None
        asked = fault.retry_after if isinstance(fault, Passing) else 0
        return max(self._backoff(state), min(asked, LONGEST_WAIT_SECONDS))

    async def _post(self, request: Request, body: dict[str, Any]) -> Reply:
        url = self._replicas.pick(request.group or request.request_id)
        try:
            async with self._session.post(f"{url}/chat/completions", json=body, allow_redirects=False) as got:
                payload = await got.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            self._replicas.mark_down(url)
            raise Passing(f"No reply from {url}: {_cause(error)}") from None
        if got.status == 200:
            try:
                return read_completion(json.loads(payload), request, self._settings.thinking)
            except (LookupError, TypeError, ValueError, AttributeError):
                raise Passing(f"{url} sent something that is not a chat completion") from None
        said = " ".join(self._without_key(payload.decode(errors="replace")).split())[:500]
        if got.status >= 500:
            self._replicas.mark_down(url)
        if got.status >= 500 or got.status in (408, 409, 429):
            raise Passing(f"HTTP {got.status} from {url}: {said}", _retry_after(got))
        raise Refused(f"HTTP {got.status} from {url}: {said}")

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text


def _read_key(settings: ModelSettings) -> str | None:
    if not settings.api_key_env:
        return None
    if key := os.environ.get(settings.api_key_env, "").strip():
        return key
    # The name is left out, in case it is the key itself, pasted into the wrong place.
    raise EngineError("The environment variable that api_key_env names is not set. Set it to the API key.")


def _retry_after(response: aiohttp.ClientResponse) -> float:
    with suppress(InvalidHeader):
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    return 0


def _cause(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientConnectorError):
        return "connection refused" if isinstance(error.os_error, ConnectionRefusedError) else str(error.os_error)
    return "timed out" if isinstance(error, TimeoutError) else type(error).__name__
