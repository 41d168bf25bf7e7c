"""One request body to its completion, over HTTP: replicas, pace, retries, and a charge for each request."""

import asyncio
import json
import random
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import aiohttp
from pydantic_core import to_json

from judgehouse.ingest.engines.base import Reply, Request
from judgehouse.ingest.engines.server import faults
from judgehouse.ingest.engines.server.access import Access
from judgehouse.ingest.engines.server.arguments import ServerArguments
from judgehouse.ingest.engines.server.bodies import BASE_BYTES, most_bytes, read_at_most
from judgehouse.ingest.engines.server.completions import Completion, error_in, read_completion, read_usage
from judgehouse.ingest.engines.server.dialect import most_written
from judgehouse.ingest.engines.server.echoes import own_words
from judgehouse.ingest.engines.server.listing import Listed, is_from_llama_cpp, read_listing
from judgehouse.ingest.engines.server.pace import LONGEST_BACKOFF_SECONDS, pace_of
from judgehouse.ingest.engines.server.pricing import Pricing
from judgehouse.ingest.engines.server.purse import Charge, Tab
from judgehouse.ingest.engines.server.replicas import Replicas
from judgehouse.ingest.engines.server.routes import Route, routes_of, system_certificates
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings

_NOT_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
_MISSHAPEN = (LookupError, TypeError, ValueError, AttributeError, RecursionError)
_BILLED_AS_PROMPT = ("response_format", "tools")
_ERROR_CHARACTERS = 500_000
"""No more of an error is searched for its cause."""


class Wire:
    """Make and use it inside one event loop."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings, self._arguments = settings, ServerArguments.of(settings)
        self._routes = {route.url: route for route in routes_of(settings)}
        self.access, self._replicas = Access(settings), Replicas(list(self._routes))
        backoff = self._arguments.backoff
        self._paces = {url: pace_of(url, settings, backoff) for url in self._replicas.urls}
        # The session's own headers would also go to a proxy, unencrypted. Its `trust_env` would read .netrc.
        shared = {"headers": self.access.headers, "params": self.access.query, "allow_redirects": False}
        self._options: dict[str, dict[str, Any]] = {r.url: shared | {"proxy": r.proxy} for r in self._routes.values()}
        self.is_llama_cpp = False
        self._pricing = Pricing(settings)
        has_tls = any(f"{own}".lower().startswith("https:") for r in self._routes.values() for own in (r.url, r.proxy))
        self._session = aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=self._arguments.timeout, sock_connect=10),
            connector=aiohttp.TCPConnector(limit=0, ssl=system_certificates() if has_tls else True),
        )

    async def close(self) -> None:
        self._paces.clear()
        await self._session.close()

    async def models(self, path: str = "/models") -> dict[str, Listed]:
        """Return what the replicas list. Raises EngineError unless one is there. It makes no model call."""
        found = await asyncio.gather(*(self._list(url, path) for url in self._replicas.urls))
        if all(isinstance(listing, str) for listing in found):
            raise EngineError(" ".join(map(str, found)))
        return {name: own for listing in found if isinstance(listing, dict) for name, own in listing.items()}

    async def send(self, request: Request, body: dict[str, Any], thinking: bool, tab: Tab) -> Completion:
        """Raises a Fault, or Empty if the purse cannot pay for the next request."""
        # A library for retries took a tenth of the time of a call to a fast server.
        first = pause = self._arguments.backoff
        for _ in range(self._arguments.attempts - 1):
            try:
                return await self._attempt(request, body, thinking, tab)
            except faults.Passing as fault:
                await asyncio.sleep(max(min(pause, LONGEST_BACKOFF_SECONDS) + random.uniform(0, first), fault.wait))
            pause *= 2
        return await self._attempt(request, body, thinking, tab)

    async def _list(self, url: str, path: str) -> dict[str, Listed] | str:
        """A key that may not list models may still run one, so only silence is a fault."""
        address = f"{url.removesuffix('/v1') if path.startswith('/api/') else url}{path}"
        try:
            async with asyncio.timeout(20), self._session.get(address, **self._options[url]) as got:
                payload = await read_at_most(got, BASE_BYTES) or b""
                self.is_llama_cpp |= is_from_llama_cpp(payload)
                return read_listing(payload)
        except (aiohttp.ClientError, TimeoutError) as error:
            self._replicas.mark_down(url)
            route = self._routes[url]
            return f"No server answers at {route} ({_cause(error)}). {self._advice(route, error)}"

    def _advice(self, route: Route, error: Exception) -> str:
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            return "If your company signs its certificate, add its authority to the system's, or to SSL_CERT_FILE."
        if route.proxy:
            return "Correct the proxy's variable, or add the server's host to NO_PROXY."
        if route.url_env:
            return f"Start it, or correct {route.url_env}."
        is_hosted = self._settings.habits.prices and not self._settings.urls
        return "Behind a proxy, set HTTPS_PROXY." if is_hosted else "Start it, or correct urls."

    async def _attempt(self, request: Request, body: dict[str, Any], thinking: bool, tab: Tab) -> Completion:
        """A rate limit uses up no attempt. We give in only when pause after pause lets nothing through."""
        prompt = request.most_prompt_tokens + sum(len(json.dumps(body[n])) for n in _BILLED_AS_PROMPT if n in body)
        budget = most_written(body)
        body = self._pricing.with_ceiling(body) if tab.purse.is_capped else body
        while True:
            pace = self._paces[url := self._replicas.pick(request.group or request.request_id)]
            async with tab.purse.holding(charge := Charge(self._pricing, prompt, budget), tab):
                # Providers reckon a request as a token for four characters, and its whole budget.
                await tab.purse.unless_closed(pace.turn(prompt / 4 + budget), pace.is_free)
                tab.charges.append(charge)
                try:
                    completion = await self._post(url, request, body, thinking, charge)
                except faults.Limited as limit:
                    pace.refused(limit.wait)
                    if pace.vain_pauses >= 2 * self._arguments.attempts:
                        raise faults.Fault(f"{limit} (after {pace.vain_pauses} pauses)") from None
                else:
                    pace.vain_pauses = 0
                    return completion

    async def _post(
        self, url: str, request: Request, body: dict[str, Any], thinking: bool, charge: Charge
    ) -> Completion:
        sent = aiohttp.BytesPayload(to_json(body), content_type="application/json")
        try:
            async with self._session.post(f"{url}/chat/completions", data=sent, **self._options[url]) as got:
                payload = await read_at_most(got, limit := most_bytes(body))
        except (aiohttp.ClientError, TimeoutError) as error:
            if isinstance(error, _NOT_SENT):
                charge.waive()
            self._replicas.mark_down(url)
            raise faults.Passing(f"No reply from {url}: {_cause(error)}") from None
        if payload is None:
            raise faults.Fault(f"The reply from {url} is over the limit of {limit / 1e6:.0f} MB for this request.")
        if got.status != 200:
            raise self._fault(url, request, got.status, payload.decode(errors="replace"), got.headers, charge)
        apart = self._settings.habits.counts_thinking_apart
        with suppress(*_MISSHAPEN):
            document = json.loads(payload)
            if inside := error_in(document):
                status = int(code) if (code := str(inside.get("code"))).isdigit() else 502
                fault = self._fault(url, request, status, json.dumps(inside), got.headers, charge)
                charge.correct(Reply("", "error", **read_usage(document, apart)))
                raise fault
            completion = read_completion(document, request, thinking, apart)
            charge.correct(completion.reply)
            return completion
        raise faults.Passing(f"{url} sent something that is not a chat completion")

    def _fault(
        self, url: str, request: Request, status: int, text: str, headers: Mapping[str, str], charge: Charge
    ) -> faults.Fault:
        if status >= 500:
            self._replicas.mark_down(url)
        if not faults.may_be_billed(status):
            charge.waive()
        text = text[:_ERROR_CHARACTERS]
        shown = " ".join(self.access.hide(text).encode(errors="replace").decode().split())[:500]
        said = own_words(text, "\n".join(message.content for message in request.messages))
        return faults.fault_of(status, said, f"HTTP {status} from {url}: {shown}", headers)


def _cause(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy said HTTP {error.status}"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return f"certificate: {getattr(error.certificate_error, 'verify_message', 'not trusted')}"
    if isinstance(error, aiohttp.ClientConnectorError):
        return "connection refused" if isinstance(error.os_error, ConnectionRefusedError) else str(error.os_error)
    return "timed out" if isinstance(error, TimeoutError) else type(error).__name__
