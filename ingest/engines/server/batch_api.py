"""A provider's batches, in OpenAI's format: their files, their jobs, and what their answers mean for a call.

A call may take several requests, as when its first token is no verdict. So the answers that it has had are played back
to the usual client, which then gives the reply or asks for the next request.
"""

import asyncio
import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from io import BytesIO
from typing import IO, Any, NamedTuple

import aiohttp
from pydantic_core import to_json

from judgehouse.ingest.engines.base import Reply, Request
from judgehouse.ingest.engines.server import faults
from judgehouse.ingest.engines.server.costs import Budget, BudgetAccount, CallCharges, Charge, Pricing
from judgehouse.ingest.engines.server.dispatcher import wait_for
from judgehouse.ingest.engines.server.engine import ServerClient
from judgehouse.ingest.engines.server.replies import MALFORMED, Completion
from judgehouse.ingest.engines.server.transport import Exchange, HttpTransport
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings

MOST_REQUESTS, MOST_BYTES = 50_000, 195_000_000
"""In one file. The providers allow 200 MB."""

ENDED = ("completed", "failed", "expired", "cancelled")

_ENDPOINT = "/v1/chat/completions"
_NEVER_RUN = ("batch_expired", "batch_cancelled")

Answer = tuple[int, Any]
"""The HTTP status and the body that one request got."""


class Line(NamedTuple):
    """A request, as a batch's file has it."""

    text: bytes
    tokens: int
    """About so many are in its prompt."""
    max_cost: float


class Job(NamedTuple):
    """A batch, as the provider tells of it."""

    provider_id: str
    status: str
    input_file_id: str | None
    output_file_id: str | None
    error_file_id: str | None
    message: str | None


class NotFound(EngineError):
    """The provider has no such batch, file or address."""


class _Unanswered(Exception):
    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange


class _Playback(HttpTransport):
    """Sends no chat. It gives a call's `answers` in turn."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.pricing, self.answers = Pricing(settings, is_batched=True), iter(list[Answer]())

    async def exchange(self, request: Request, exchange: Exchange, call: CallCharges) -> Completion:
        for _ in range(self._arguments.attempts - 1):
            with suppress(faults.Transient):
                return self._next(request, exchange, call)
        return self._next(request, exchange, call)

    def _next(self, request: Request, exchange: Exchange, call: CallCharges) -> Completion:
        if not (answer := next(self.answers, None)):
            raise _Unanswered(exchange)
        status, body = answer
        call.charges.append(charge := Charge(self.pricing, exchange.most_prompt_tokens, exchange.most_output_tokens))
        if status != 200:
            charge.waive()
        return self.read("a batch", request, exchange, status, json.dumps(body).encode(), {}, charge)


class BatchApi:
    """Its methods raise EngineError. With several `urls`, batches go to the first."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        wait_for(self._connect())

    async def _connect(self) -> None:
        self._transport = _Playback(self._settings)
        self._client = ServerClient(self._settings, self._transport)

    def close(self) -> None:
        wait_for(self._client.close())

    def play_back(self, calls: Sequence[tuple[str, Request, Sequence[Answer]]]) -> list[Reply | Line]:
        """Return each call's reply, or else its next request. A call comes with its id and its answers so far."""

        async def each() -> list[Reply | Line]:
            return [await self._play_back(*call) for call in calls]

        return wait_for(each())

    async def _play_back(self, call_id: str, request: Request, answers: Sequence[Answer]) -> Reply | Line:
        """The client is a copy, as what it learned from another call would not be known again at the next run."""
        self._transport.answers = iter(answers)
        try:
            reply, _ = await copy(self._client).ask(request, BudgetAccount(Budget(math.inf)))
        except _Unanswered as unanswered:
            _, body, _, prompt, budget, _ = unanswered.exchange
            text = to_json({"custom_id": call_id, "method": "POST", "url": _ENDPOINT, "body": body}) + b"\n"
            return Line(text, prompt // 4, self._transport.pricing.max_cost(prompt, budget))
        assert reply
        return replace(reply, latency_ms=None)

    def upload(self, name: str, lines: Sequence[Line]) -> str:
        """Return the file's id."""
        form = aiohttp.FormData({"purpose": "batch"})
        content = BytesIO(b"".join(line.text for line in lines))
        form.add_field("file", content, filename=_file_name(name), content_type="application/jsonl")
        try:
            return str(_field(self._json("POST", "/files", data=form), "id"))
        except NotFound as error:
            raise EngineError(f"This server takes no batches. Leave out `batch`. {error}") from None

    def create(self, name: str, file_id: str) -> Job:
        """It is never tried again, as a request that got no answer may have made the batch. `find` tells."""
        body = {"input_file_id": file_id, "endpoint": _ENDPOINT, "completion_window": "24h"}
        return self._job(self._json("POST", "/batches", json=body | {"metadata": {"judgehouse": name}}))

    def job(self, provider_id: str) -> Job:
        return self._job(self._json("GET", f"/batches/{provider_id}"))

    def find(self, file_id: str) -> Job | None:
        """Return the batch that was made of a file."""
        jobs = map(self._job, self._listed("/batches"))
        return next((job for job in jobs if job.input_file_id == file_id), None)

    def files_named(self, name: str) -> list[str]:
        return [file["id"] for file in self._listed("/files") if file.get("filename") == _file_name(name)]

    def delete(self, file_id: str) -> None:
        with suppress(NotFound):
            self._json("DELETE", f"/files/{file_id}")

    def download(self, file_id: str, file: IO[bytes]) -> None:
        wait_for(self._fetch("GET", f"/files/{file_id}/content", file))

    def _listed(self, path: str) -> Iterator[dict[str, Any]]:
        after: dict[str, str] = {}
        while True:
            page = self._json("GET", path, query={"limit": "100", **after})
            yield from (entries := _field(page, "data"))
            if not (page.get("has_more") and entries) or after == (after := {"after": entries[-1]["id"]}):
                return

    def _json(self, method: str, path: str, **options: Any) -> Any:
        wait_for(self._fetch(method, path, content := BytesIO(), **options))
        try:
            return json.loads(content.getvalue())
        except MALFORMED:
            raise EngineError(f"The server's answer to {path} is no JSON.") from None

    async def _fetch(self, method: str, path: str, file: IO[bytes], **options: Any) -> None:
        arguments = self._client.capabilities.arguments
        attempts = 1 if method == "POST" else arguments.attempts
        for attempt in range(1, attempts + 1):
            file.seek(0)
            file.truncate()
            try:
                async for chunk in self._transport.fetch(method, path, **options):
                    file.write(chunk)
                return
            except faults.Fault as fault:
                if attempt == attempts or not isinstance(fault, faults.Transient):
                    raise self._error(fault) from None
                await asyncio.sleep(max(arguments.backoff * 2 ** (attempt - 1), fault.wait))

    def _error(self, fault: faults.Fault) -> EngineError:
        if fault.status in (404, 405):
            return NotFound(str(fault))
        return EngineError(f"{self._client.key_advice} {fault}" if isinstance(fault, faults.WrongKey) else str(fault))

    def _job(self, batch: Any) -> Job:
        names = _field(batch, "id"), _field(batch, "status")
        files = batch.get("input_file_id"), batch.get("output_file_id"), batch.get("error_file_id")
        errors = [f"{e.get('code')}: {e.get('message')}" for e in (batch.get("errors") or {}).get("data") or ()]
        return Job(*names, *files, self._transport.credentials.hide(errors[0])[:500] if errors else None)


def answers_in(file: IO[bytes]) -> Iterator[tuple[str, Answer]]:
    """Yield the call's id and the answer for each request of a file of results that was run."""
    file.seek(0)
    for line in file:
        with suppress(*MALFORMED):
            result = json.loads(line)
            response, error = result.get("response") or {}, result.get("error")
            if not (isinstance(error, dict) and error.get("code") in _NEVER_RUN):
                status = int(response.get("status_code") or (400 if error else 200))
                yield result["custom_id"], (status, response.get("body") or {"error": error})


def _file_name(name: str) -> str:
    return f"judgehouse-{name}.jsonl"


def _field(document: Any, name: str) -> Any:
    if not isinstance(document, dict) or document.get(name) is None:
        raise EngineError(f"The server's answer has no `{name}`, so it is not in OpenAI's format for batches.")
    return document[name]
