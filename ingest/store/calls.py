"""Runs and their calls: the history of runs, finding the reply to a request, and saving replies as they arrive."""

import json
import threading
import uuid
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Literal, NamedTuple, Protocol

from duckdb import DuckDBPyConnection

from judgehouse.ingest.engines.base import UNPAID, Model, Reply, Request
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.database import append, append_new, keys, now
from judgehouse.ingest.store.identities import stored_identity
from judgehouse.ingest.store.journal import KEYS, Tables
from judgehouse.ingest.store.pieces import pieces

RunStatus = Literal["running", "succeeded", "waiting", "capped", "failed", "interrupted"]

_MAY_HOLD_KEYS: Any = {
    table: {
        "__all__": dict.fromkeys(("api_key_env", "headers", "query", "command"), True)
        | {"engine_args": {"hf_token", "extra_body"}}
    }
    for table in ("judges", "systems")
}
_RECORDED = {"judgehouse", "duckdb", "dbt-core", "prefect", "scikit-learn", "torch", "transformers", "vllm"}


class Run:
    """Enters the history on its first `begin`, so a command that fails before any work leaves no trace."""

    def __init__(self, command: str, settings: Settings) -> None:
        started = now()
        self.run_id = f"{started:%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:6]}"
        self.command, self.has_begun = command, False
        self.conditions: set[tuple[str, str]] = set()
        """Each benchmark and judge that it has had something to judge for."""
        self._row = {
            "run_id": self.run_id,
            "command": command,
            "status": "running",
            "started_at": started,
            "settings": settings.model_dump_json(exclude_defaults=True, exclude=_MAY_HOLD_KEYS),
        }

    @cached_property
    def row(self) -> dict[str, Any]:
        versions = {}
        for name in _RECORDED:
            with suppress(PackageNotFoundError):
                versions[name] = version(name)
        return self._row | {"versions": json.dumps(versions, sort_keys=True)}

    def begin(self, db: DuckDBPyConnection) -> None:
        if not self.has_begun:
            # We hold the lock, so any other run that is still "running" was killed.
            db.execute("update runs set status = 'interrupted' where status = 'running'")
            append_new(db, "runs", "run_id", [self.row])
            self.has_begun = True

    def end(self, db: DuckDBPyConnection, status: RunStatus, message: str | None = None) -> None:
        benchmarks, judges = (sorted({names[place] for names in self.conditions}) or None for place in (0, 1))
        db.execute(
            "update runs set status = ?, message = ?, finished_at = ?, benchmarks = ?, judges = ? where run_id = ?",
            [status, message, now(), benchmarks, judges, self.run_id],
        )


SAVE_EVERY_SECONDS = 0.5
REPLY_COLUMNS = ("call_id", "reply", "finish_reason", "label_logprobs", "top_logprobs")


def stored_replies(db: DuckDBPyConnection, call_ids: Sequence[str], without: Collection[str] = ()) -> dict[str, Reply]:
    """Return the last attempt at each of these calls, unless it finished for a reason in `without`."""
    query = f"select {', '.join(REPLY_COLUMNS)} from calls where call_id in (from keys) order by rowid"
    with keys(db, call_ids):
        return as_replies(db.execute(query).fetchall(), without)


def as_replies(rows: Iterable[Sequence[Any]], without: Collection[str]) -> dict[str, Reply]:
    last = {
        call: Reply(text, reason, by_label and json.loads(by_label), top and list(map(tuple, json.loads(top))))
        for call, text, reason, by_label, top in rows
    }
    return {call: reply for call, reply in last.items() if reply.finish_reason not in without}


class Ledger(Protocol):
    """Where calls are looked up and kept."""

    def replies(self, call_ids: Sequence[str], without: Collection[str]) -> dict[str, Reply]: ...

    def begin(self) -> str:
        """Get ready for calls, and return the id of their run."""

    def write(self, tables: Tables) -> None:
        """Any thread may call it."""


class StoreLedger(NamedTuple):
    """For the command that holds the store."""

    db: DuckDBPyConnection
    run: Run

    def replies(self, call_ids: Sequence[str], without: Collection[str]) -> dict[str, Reply]:
        return stored_replies(self.db, call_ids, without)

    def begin(self) -> str:
        self.run.begin(self.db)
        return self.run.run_id

    def write(self, tables: Tables) -> None:
        with self.db.cursor() as db:
            db.begin()
            _append_tables(db, tables)
            db.commit()


class Answered(NamedTuple):
    call_id: str
    model: Model
    request: Request
    reply: Reply
    moment: datetime


class CallLog:
    """Commits replies from a thread of its own, so a crash loses under a second and no engine waits on disk."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._run_id = ledger, ""
        self._waiting: list[Answered] = []
        self._closed = threading.Event()
        # Ctrl-C reaches only the main thread, so it can never break off a save.
        self._saver = ThreadPoolExecutor(1, "call-saver")
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._keep_saving, name="call-log", daemon=True)

    def begin(self) -> None:
        """Call before any call is made. A log that is never begun leaves no trace."""
        if not self._run_id:
            self._run_id = self._ledger.begin()
            self._thread.start()

    def close(self) -> None:
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join()
        with self._saver:
            self.save()

    def add(self, call_id: str, model: Model, request: Request, reply: Reply) -> None:
        """Any thread may. Raises if saving has failed: no more calls should be paid for than can be kept."""
        if self._failure:
            raise self._failure
        self._waiting.append(Answered(call_id, model, request, reply, now()))

    def unsaved(self, call_ids: Collection[str], without: Collection[str]) -> dict[str, Reply]:
        """Ask this before the ledger, as a reply leaves here only once it is there."""
        last = {each.call_id: each.reply for each in self._waiting.copy() if each.call_id in call_ids}
        return {
            call: reply for call, reply in last.items() if reply.finish_reason not in without and reply.error != UNPAID
        }

    def save(self) -> None:
        """Commit all that was added so far."""
        if self._waiting:
            self._saver.submit(self._save).result()
        if self._failure:
            raise self._failure

    def _keep_saving(self) -> None:
        while not self._closed.wait(SAVE_EVERY_SECONDS):
            self._saver.submit(self._save).result()

    def _save(self) -> None:
        if not self._failure and (count := len(self._waiting)):
            try:
                self._ledger.write(_tables_of(self._waiting[:count], self._run_id))
                del self._waiting[:count]
            except Exception as error:
                self._failure = error


def write_calls(db: DuckDBPyConnection, answered: Sequence[Answered], run_id: str) -> None:
    """Call it inside a transaction."""
    _append_tables(db, _tables_of(answered, run_id))


def _append_tables(db: DuckDBPyConnection, tables: Tables) -> None:
    for name in ("models", "texts"):
        append_new(db, name, KEYS[name], tables[name])
    append(db, "calls", tables["calls"])


def _tables_of(answered: Sequence[Answered], run_id: str) -> Tables:
    parts = {part for each in answered for message in each.request.messages for part in message.parts}
    calls = [
        {
            "call_id": call_id,
            "model_id": model.model_id,
            "messages": [
                {
                    "role": message.role,
                    "text_ids": [text_id for part in message.parts for text_id, _ in pieces(part)],
                }
                for message in request.messages
            ],
            "labels": request.labels,
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,
            "sample": request.sample,
            "reply": reply.text,
            "finish_reason": reply.finish_reason,
            "label_logprobs": json.dumps(reply.label_logprobs) if reply.label_logprobs else None,
            "top_logprobs": json.dumps(reply.top_logprobs) if reply.top_logprobs else None,
            "prompt_tokens": reply.prompt_tokens,
            "completion_tokens": reply.completion_tokens,
            "cached_tokens": reply.cached_tokens,
            "thinking_tokens": reply.thinking_tokens,
            "lost_prompt_tokens": reply.lost_prompt_tokens,
            "lost_completion_tokens": reply.lost_completion_tokens,
            "cache_write_tokens": reply.cache_write_tokens,
            "lost_cached_tokens": reply.lost_cached_tokens,
            "lost_cache_write_tokens": reply.lost_cache_write_tokens,
            "cost": reply.cost,
            "is_cost_reported": reply.is_cost_reported,
            "served_model": reply.served_model,
            "latency_ms": reply.latency_ms,
            "returned": reply.returned,
            "error": reply.error,
            "batch_id": reply.batch_id,
            "run_id": run_id,
            "answered_at": moment,
        }
        for call_id, model, request, reply, moment in answered
    ]
    texts = [{"text_id": text_id, "text": text} for part in parts for text_id, text in pieces(part)]
    models = [
        {"model_id": model_id, "name": model.name, "engine": model.engine, "identity": stored_identity(model)}
        for model_id, model in {each.model.model_id: each.model for each in answered}.items()
    ]
    return {"models": models, "texts": texts, "calls": calls}
