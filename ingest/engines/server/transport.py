"""Sends a request over HTTP, with replicas, rate limits, retries, and a charge for each attempt."""

import asyncio
import json
import random
import time
import zlib
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import aiohttp
from pydantic_core import to_json

from judgehouse.ingest.engines.base import Reply, Request
from judgehouse.ingest.engines.server import faults
from judgehouse.ingest.engines.server.access import Credentials, Endpoint, endpoints_of, system_certificates
from judgehouse.ingest.engines.server.arguments import ServerArguments
from judgehouse.ingest.engines.server.capabilities import max_output_tokens
from judgehouse.ingest.engines.server.costs import CallCharges, Charge, Pricing
from judgehouse.ingest.engines.server.faults import without_quotations
from judgehouse.ingest.engines.server.rate_limits import LONGEST_BACKOFF_SECONDS, rate_limiter_for
from judgehouse.ingest.engines.server.replies import (
    MALFORMED,
    Completion,
    ModelInfo,
    error_in,
    is_from_llama_cpp,
    read_completion,
    read_listing,
    read_usage,
)
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings

REST_SECONDS = 30
BASE_BYTES = 8_000_000
"""For a listing or an error, and for all of a completion but its tokens."""
TOKEN_BYTES = 256

_NOT_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
_BILLED_AS_PROMPT = ("response_format", "tools")
_ERROR_CHARACTERS = 500_000
"""No more of an error is searched for its cause."""


class Exchange(NamedTuple):
    """What to post, and how to read the answer."""

    path: str
    body: dict[str, Any]
    read: Callable[[Any], Completion]
    """Raises one of MALFORMED for a document of another shape."""
    most_prompt_tokens: int
    most_output_tokens: int = 0
    is_at_root: bool = False
    """Its path does not begin with /v1."""


class Replicas:
    """Chooses among the servers of one model."""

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


class HttpTransport:
    """One model's HTTP session. Make and use it inside one event loop."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings, self._arguments = settings, ServerArguments.of(settings)
        self._endpoints = {endpoint.url: endpoint for endpoint in endpoints_of(settings)}
        self.credentials, self._replicas = Credentials(settings), Replicas(list(self._endpoints))
        backoff = self._arguments.backoff
        self._limiters = {url: rate_limiter_for(url, settings, backoff) for url in self._replicas.urls}
        # The session's own headers would also go to a proxy, unencrypted. Its `trust_env` would read .netrc.
        shared = {"headers": self.credentials.headers, "params": self.credentials.query, "allow_redirects": False}
        self._options: dict[str, dict[str, Any]] = {
            r.url: shared | {"proxy": r.proxy} for r in self._endpoints.values()
        }
        self.is_llama_cpp = False
        self._pricing = Pricing(settings)
        addresses = [str(url) for endpoint in self._endpoints.values() for url in (endpoint.url, endpoint.proxy)]
        has_tls = any(url.lower().startswith("https:") for url in addresses)
        self._session = aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=self._arguments.timeout, sock_connect=10),
            connector=aiohttp.TCPConnector(limit=0, ssl=system_certificates() if has_tls else True),
        )

    async def close(self) -> None:
        self._limiters.clear()
        await self._session.close()

    async def models(self, path: str = "/models") -> dict[str, ModelInfo]:
        """Return what the replicas list. Raises EngineError unless one is there. It makes no model call."""
        listings = await asyncio.gather(*(self._list(url, path) for url in self._replicas.urls))
        if all(isinstance(listing, str) for listing in listings):
            raise EngineError(" ".join(map(str, listings)))
        return {name: info for listing in listings if isinstance(listing, dict) for name, info in listing.items()}

    async def send(self, request: Request, body: dict[str, Any], thinking: bool, call: CallCharges) -> Completion:
        """Ask for a chat completion."""
        apart = self._settings.habits.counts_thinking_apart
        read = partial(read_completion, request=request, thinking=thinking, counts_thinking_apart=apart)
        prompt = request.most_prompt_tokens + sum(len(json.dumps(body[n])) for n in _BILLED_AS_PROMPT if n in body)
        chat = Exchange("/chat/completions", body, read, prompt, max_output_tokens(body))
        return await self.exchange(request, chat, call)

    async def exchange(self, request: Request, exchange: Exchange, call: CallCharges) -> Completion:
        """Raises a Fault, or BudgetExhausted if the budget cannot pay for the next request."""
        # A library for retries took a tenth of the time of a call to a fast server.
        first = pause = self._arguments.backoff
        for _ in range(self._arguments.attempts - 1):
            try:
                return await self._attempt(request, exchange, call)
            except faults.Transient as fault:
                await asyncio.sleep(max(min(pause, LONGEST_BACKOFF_SECONDS) + random.uniform(0, first), fault.wait))
            pause *= 2
        return await self._attempt(request, exchange, call)

    async def fetch(
        self, method: str, path: str, query: Mapping[str, str] | None = None, **body: Any
    ) -> AsyncIterator[bytes]:
        """Stream the first server's answer to a request that is no model call. Raises a Fault, with its status."""
        url = self._replicas.urls[0]
        options = self._options[url] | {"params": self.credentials.query | dict(query or {})} | body
        # A file may take any time, for as long as it moves.
        timeout = aiohttp.ClientTimeout(sock_connect=10, sock_read=self._arguments.timeout)
        try:
            async with self._session.request(method, url + path, timeout=timeout, **options) as got:
                if not 200 <= got.status < 300:
                    text = (await read_at_most(got, BASE_BYTES) or b"").decode(errors="replace")
                    problem = f"HTTP {got.status} from {url}{path}: {self._shown(text)}"
                    fault = faults.fault_of(got.status, text[:_ERROR_CHARACTERS], problem, got.headers)
                    fault.status = got.status
                    raise fault
                async for chunk in got.content.iter_any():
                    yield chunk
        except (aiohttp.ClientError, TimeoutError) as error:
            advice = self._advice(self._endpoints[url], error)
            raise faults.Transient(f"No reply from {url}{path} ({_cause(error)}). {advice}") from None

    async def _list(self, url: str, path: str) -> dict[str, ModelInfo] | str:
        """A key that may not list models may still run one, so only silence is a fault."""
        address = f"{url.removesuffix('/v1') if path.startswith('/api/') else url}{path}"
        try:
            async with asyncio.timeout(20), self._session.get(address, **self._options[url]) as got:
                payload = await read_at_most(got, BASE_BYTES) or b""
                self.is_llama_cpp |= is_from_llama_cpp(payload)
                return read_listing(payload)
        except (aiohttp.ClientError, TimeoutError) as error:
            self._replicas.mark_down(url)
            endpoint = self._endpoints[url]
            return f"No server answers at {endpoint} ({_cause(error)}). {self._advice(endpoint, error)}"

    def _advice(self, endpoint: Endpoint, error: Exception) -> str:
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            return "If your company signs its certificate, add its authority to the system's, or to SSL_CERT_FILE."
        if endpoint.proxy:
            return "Correct the proxy's variable, or add the server's host to NO_PROXY."
        if endpoint.url_env:
            return f"Start it, or correct {endpoint.url_env}."
        is_hosted = self._settings.habits.prices and not self._settings.urls
        return "Behind a proxy, set HTTPS_PROXY." if is_hosted else "Start it, or correct urls."

    async def _attempt(self, request: Request, exchange: Exchange, call: CallCharges) -> Completion:
        """A rate limit uses up no attempt. We give in only when pause after pause lets nothing through."""
        prompt, budget = exchange.most_prompt_tokens, exchange.most_output_tokens
        if call.account.is_capped:
            exchange = exchange._replace(body=self._pricing.with_ceiling(exchange.body))
        while True:
            limiter = self._limiters[url := self._replicas.pick(request.group or request.request_id)]
            async with call.account.reserve(charge := Charge(self._pricing, prompt, budget), call):
                # Providers reckon a request as a token for four characters, and its whole budget.
                await call.account.unless_closed(limiter.acquire(prompt / 4 + budget), limiter.is_free)
                call.charges.append(charge)
                try:
                    completion = await self._post(url, request, exchange, charge)
                except faults.RateLimited as limit:
                    limiter.refused(limit.wait)
                    if limiter.failed_pauses >= 2 * self._arguments.attempts:
                        raise faults.Fault(f"{limit} (after {limiter.failed_pauses} pauses)") from None
                else:
                    limiter.failed_pauses = 0
                    return completion

    async def _post(self, url: str, request: Request, exchange: Exchange, charge: Charge) -> Completion:
        sent = aiohttp.BytesPayload(to_json(exchange.body), content_type="application/json")
        address, started = (url.removesuffix("/v1") if exchange.is_at_root else url) + exchange.path, time.monotonic()
        try:
            async with self._session.post(address, data=sent, **self._options[url]) as got:
                payload = await read_at_most(got, limit := max_reply_bytes(exchange.body))
        except (aiohttp.ClientError, TimeoutError) as error:
            if isinstance(error, _NOT_SENT):
                charge.waive()
            self._replicas.mark_down(url)
            raise faults.Transient(f"No reply from {url}: {_cause(error)}") from None
        if payload is None:
            raise faults.Fault(f"The reply from {url} is over the limit of {limit / 1e6:.0f} MB for this request.")
        completion = self.read(url, request, exchange, got.status, payload, got.headers, charge)
        return completion._replace(reply=replace(completion.reply, latency_ms=1000 * (time.monotonic() - started)))

    def read(
        self,
        url: str,
        request: Request,
        exchange: Exchange,
        status: int,
        payload: bytes,
        headers: Mapping[str, str],
        charge: Charge,
    ) -> Completion:
        """Make sense of an answer, and correct its charge. Raises a Fault."""
        if status != 200:
            raise self._fault(url, request, status, payload.decode(errors="replace"), headers, charge)
        apart = self._settings.habits.counts_thinking_apart
        with suppress(*MALFORMED):
            document = json.loads(payload)
            if inside := error_in(document):
                status = int(code) if (code := str(inside.get("code"))).isdigit() else 502
                fault = self._fault(url, request, status, json.dumps(inside), headers, charge)
                charge.correct(Reply("", "error", **read_usage(document, apart)))
                raise fault
            completion = exchange.read(document)
            charge.correct(completion.reply)
            return completion
        wanted = "a chat completion" if self._settings.api == "chat" else f"an answer of {exchange.path}"
        raise faults.Transient(f"{url} sent something that is not {wanted}")

    def _fault(
        self, url: str, request: Request, status: int, text: str, headers: Mapping[str, str], charge: Charge
    ) -> faults.Fault:
        if status >= 500:
            self._replicas.mark_down(url)
        if not faults.may_be_billed(status):
            charge.waive()
        text = text[:_ERROR_CHARACTERS]
        message = without_quotations(text, "\n".join(message.content for message in request.messages))
        return faults.fault_of(status, message, f"HTTP {status} from {url}: {self._shown(text)}", headers)

    def _shown(self, error: str) -> str:
        hidden = self.credentials.hide(error[:_ERROR_CHARACTERS])
        return " ".join(hidden.encode(errors="replace").decode().split())[:500]


def _cause(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy said HTTP {error.status}"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return f"certificate: {getattr(error.certificate_error, 'verify_message', 'not trusted')}"
    if isinstance(error, aiohttp.ClientConnectorError):
        return "connection refused" if isinstance(error.os_error, ConnectionRefusedError) else str(error.os_error)
    return "timed out" if isinstance(error, TimeoutError) else type(error).__name__


def max_reply_bytes(body: dict[str, Any]) -> int:
    """The largest reply to this request. Each token that it may write can come with a list of others."""
    listed = body.get("top_logprobs")
    return BASE_BYTES + TOKEN_BYTES * max_output_tokens(body) * (1 + listed if isinstance(listed, int) else 1)


async def read_at_most(response: aiohttp.ClientResponse, limit: int) -> bytes | None:
    """Return the body, or None as soon as it is over the limit, which counts decompressed bytes."""
    chunks, size = [], 0
    while chunk := await response.content.readany():
        chunks.append(chunk)
        size += len(chunk)
        if size > limit:
            response.close()
            return None
    return b"".join(chunks)
