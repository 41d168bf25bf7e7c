"""Submits judges' calls in batches, and collects the answers.

Collecting turns answers into stored calls, which judging then finds as it does any other. An item that needs a call
which is not stored yet is left for a later run, so a protocol of several turns takes as many rounds.
"""

import time
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import islice
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.backends import Backend
from judgehouse.flows.messages import batches as words
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session
from judgehouse.flows.usage import CapReached
from judgehouse.ingest.engines import Reply, Request, identify
from judgehouse.ingest.engines.base import Model
from judgehouse.ingest.engines.server.access import endpoint_notice
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store import batches as stored
from judgehouse.ingest.store.batches import Batch, BatchedCall
from judgehouse.ingest.store.calls import Answered, write_calls
from judgehouse.ingest.store.database import now
from judgehouse.ingest.store.namesakes import note_caller

if TYPE_CHECKING:
    from judgehouse.ingest.engines.server.batch_api import Answer, BatchApi, Job, Line

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 60.0

UNKNOWN_FOR = timedelta(days=2)
"""A batch that the provider does not know may be another key's or address's. It is given up after so long."""
RESULTS_KEPT_FOR = timedelta(days=31)

_HELD_AT_MOST = 50_000
_CALLS_AT_ONCE = 2000


class Deferred(EngineError):
    """A call is left to a batch, so its item cannot be finished in this run. The model is not at fault."""


class _Provider(NamedTuple):
    """A judge's model, and the way to its batches."""

    judge: str
    model: Model
    api: "BatchApi"


class ProviderBatches:
    """One run's work on batches. The calls of `judges` go into new ones, and no call that is in one is made again."""

    def __init__(self, session: Session, judges: Collection[str]) -> None:
        self._session, self._tracker, self._judges = session, session.tracker, judges
        self._providers: dict[str, _Provider] = {}
        self._held: dict[str, dict[str, Request]] = {}
        self._pending: set[str] = set()
        self.has_deferred = False
        self.problems: dict[str, EngineError] = {}
        """By judge."""

    def close(self) -> None:
        for provider in self._providers.values():
            provider.api.close()

    def defer(self, backend: Backend, call_id: str, request: Request) -> EngineError | None:
        """Return Deferred if the call is left to a batch, why it cannot be, or None if it is to be made now."""
        judge = backend.settings.entry.name if backend.settings.entry else ""
        if call_id not in self._pending:
            if judge not in self._judges:
                return None
            if halt := self._tracker.halts.get(backend.model.model_id):
                return halt
            self._held.setdefault(judge, {})[call_id] = request
        self.has_deferred = True
        return Deferred()

    @property
    def is_full(self) -> bool:
        return sum(map(len, self._held.values())) >= _HELD_AT_MOST

    def awaited(self) -> list[Batch]:
        """Return the open batches that a later run could collect."""
        with self._session.store.open() as db:
            batches = stored.open_batches(db)
        return [b for b in batches if b.model_id not in self._tracker.halts and judge_of(self._session.project, b)]

    def submit(self) -> None:
        """Submit the calls that were deferred. Raises CapReached, after all that fit."""
        held, self._held = self._held, {}
        with self._session.store.open() as db:
            for judge, requests in held.items():
                try:
                    self._submit(db, self._provider(judge), requests)
                except EngineError as error:
                    self._halt(judge, error)

    def _submit(self, db: DuckDBPyConnection, provider: _Provider, requests: dict[str, Request]) -> None:
        from judgehouse.ingest.engines.server.batch_api import MOST_BYTES, MOST_REQUESTS

        tracker, model_id = self._tracker, provider.model.model_id
        queued = sum(batch.tokens for batch in stored.open_batches(db) if batch.model_id == model_id)
        limit, file, size, max_cost = stored.queue_limit(db, model_id), list[tuple[BatchedCall, "Line"]](), 0, 0.0
        cap: Callable[[], CapReached] | None = None
        lines, unsent, is_first = _lines(db, provider, requests), 0.0, not tracker.submitted
        for call, line in lines:
            if len(file) == MOST_REQUESTS or (file and size + len(line.text) > MOST_BYTES):
                self._send(db, provider, file, queued)
                file, size, max_cost = [], 0, 0.0
            if len(file) >= tracker.calls_left:
                cap = tracker.out_of_calls
            elif line.max_cost and (tracker.has_last_batch or max_cost + line.max_cost > tracker.money_left):
                cap = partial(tracker.out_of_money, line.max_cost)
                unsent = line.max_cost + sum(later.max_cost for _, later in lines)
                tracker.has_last_batch |= not tracker.has_room(len(requests))
            if cap or (limit is not None and queued and queued + line.tokens > limit):
                break
            file.append((call, line))
            size, max_cost, queued = size + len(line.text), max_cost + line.max_cost, queued + line.tokens
        if file:
            self._send(db, provider, file, queued)
        if not cap:
            return
        reached = cap()
        if unsent and tracker.pending_cost:
            reached.meanwhile = words.in_rounds(tracker.cost + tracker.pending_cost + unsent) if is_first else ""
        raise reached

    def _send(
        self, db: DuckDBPyConnection, provider: _Provider, file: list[tuple[BatchedCall, "Line"]], queued: int
    ) -> None:
        session, (calls, lines) = self._session, zip(*file, strict=True)
        settings = session.project.settings.judges[provider.judge]
        max_cost = sum(line.max_cost for line in lines) if settings.tariff else None
        names = f"batch-{uuid.uuid4().hex}", session.run.run_id, provider.judge, provider.model.model_id
        batch = Batch(*names, len(lines), sum(line.tokens for line in lines), queued, max_cost, now())
        session.run.begin(db)
        note_caller(settings, provider.model, session.project.root)
        stored.add_batch(db, batch, calls, self._tracker.started_at)
        try:
            batch = stored.update_batch(db, batch, input_file_id=provider.api.upload(batch.batch_id, lines))
            batch = _note(db, batch, provider.api.create(batch.batch_id, str(batch.input_file_id)))
        except EngineError:
            is_made = False
            with suppress(EngineError):
                is_made = bool(_recover(db, provider.api, batch))
            if not is_made:
                raise
        finally:
            self._count_open(db)
        self._tracker.submitted += len(lines)
        session.reporter.say(words.submitted(batch))

    def collect(self) -> None:
        """Store the answers of each batch that has ended, and delete its files at the provider."""
        session = self._session
        with session.store.open() as db:
            for batch in (*stored.batches_with_files(db), *stored.open_batches(db)):
                if judge := judge_of(session.project, batch):
                    try:
                        self._collect(db, self._provider(judge), batch)
                    except EngineError as error:
                        self._halt(judge, error)
                elif now() - batch.submitted_at > RESULTS_KEPT_FOR:
                    stored.update_batch(db, stored.close_batch(db, batch), has_files=False)
                elif not batch.collected_at:
                    session.reporter.warn(words.orphaned(batch))
            self._count_open(db)

    def _collect(self, db: DuckDBPyConnection, provider: _Provider, batch: Batch) -> None:
        from judgehouse.ingest.engines.server.batch_api import ENDED

        if not batch.collected_at:
            if not (job := self._job(db, provider.api, batch)):
                return
            batch = _note(db, batch, job)
            if job.status not in ENDED:
                return
            self._session.run.begin(db)
            self._session.store.begin_calls()
            for file_id in filter(None, (job.output_file_id, job.error_file_id)):
                self._store_file(db, provider, batch, file_id)
            batch = stored.close_batch(db, batch)
            self._session.reporter.say(words.collected(batch))
            if why := words.why_not_again(batch):
                self._tracker.halts[batch.model_id] = EngineError(why)
        try:
            for file_id in batch.file_ids:
                provider.api.delete(file_id)
            stored.update_batch(db, batch, has_files=False)
        except EngineError as error:
            self._session.reporter.warn(f"The files of {batch.provider_id} are still at the provider. {error}")

    def _job(self, db: DuckDBPyConnection, api: "BatchApi", batch: Batch) -> "Job | None":
        """Return None if the batch is no more."""
        from judgehouse.ingest.engines.server.batch_api import NotFound

        try:
            return api.job(batch.provider_id) if batch.provider_id else _recover(db, api, batch)
        except NotFound:
            if now() - batch.submitted_at < UNKNOWN_FOR:
                raise EngineError(words.unknown(batch, batch.submitted_at + UNKNOWN_FOR)) from None
        self._session.reporter.warn(words.unknown(batch, None))
        stored.close_batch(db, stored.update_batch(db, batch, status="lost", has_files=False))
        return None

    def _store_file(self, db: DuckDBPyConnection, provider: _Provider, batch: Batch, file_id: str) -> None:
        from judgehouse.ingest.engines.server.batch_api import NotFound, answers_in

        with TemporaryFile(dir=self._session.store.folder) as file:
            try:
                provider.api.download(file_id, file)
            except NotFound:
                self._session.reporter.warn(f"The provider no longer has the results of {batch.provider_id}.")
            answers = answers_in(file)
            while some := dict(islice(answers, _CALLS_AT_ONCE)):
                self._store(db, provider, batch, some)

    def _store(self, db: DuckDBPyConnection, provider: _Provider, batch: Batch, answers: dict[str, "Answer"]) -> None:
        """An answer whose call waits no more was stored before a kill, or is about an item that has been erased."""
        waiting = stored.calls_of(db, batch.batch_id, list(answers))
        calls = [call._replace(answers=[*call.answers, answers[call.call_id]]) for call in waiting]
        outcomes = list(zip(calls, provider.api.play_back(calls), strict=True))
        finished = [
            Answered(call.call_id, provider.model, call.request, replace(reply, batch_id=batch.batch_id), now())
            for call, reply in outcomes
            if isinstance(reply, Reply)
        ]
        db.begin()
        write_calls(db, finished, self._session.run.run_id)
        stored.drop_calls(db, [each.call_id for each in finished])
        stored.put_calls(db, None, [call for call, outcome in outcomes if not isinstance(outcome, Reply)])
        db.execute("update batches set answered = answered + ? where batch_id = ?", [len(calls), batch.batch_id])
        db.commit()
        for each in finished:
            self._tracker.collect(each.call_id, each.request, each.reply)

    def _provider(self, judge: str) -> _Provider:
        # It brings in the HTTP client, which a run without calls need not wait for.
        from judgehouse.ingest.engines.server.batch_api import BatchApi

        if judge not in self._providers:
            project = self._session.project
            if notice := endpoint_notice(settings := project.settings.judges[judge]):
                self._session.reporter.warn(notice)
            self._providers[judge] = _Provider(judge, identify(settings, project.root), BatchApi(settings))
        return self._providers[judge]

    def _halt(self, judge: str, error: EngineError) -> None:
        project = self._session.project
        self.problems[judge] = error
        self._tracker.halts[identify(project.settings.judges[judge], project.root).model_id] = error

    def _count_open(self, db: DuckDBPyConnection) -> None:
        self._pending = stored.pending_calls(db)
        self._tracker.pending_cost = sum(batch.max_cost or 0 for batch in stored.open_batches(db))


def _lines(
    db: DuckDBPyConnection, provider: _Provider, requests: dict[str, Request]
) -> Iterator[tuple[BatchedCall, "Line"]]:
    call_ids = iter(requests)
    while some := list(islice(call_ids, _CALLS_AT_ONCE)):
        begun = {call.call_id: call for call in stored.calls_of(db, None, some)}
        calls = [begun.get(call_id) or BatchedCall(call_id, requests[call_id], []) for call_id in some]
        for call, outcome in zip(calls, provider.api.play_back(calls), strict=True):
            # Under other settings than it was begun with, a call's answers may no longer fit. It then starts anew.
            fitting = call._replace(answers=[]) if isinstance(outcome, Reply) else call
            (line,) = [outcome] if fitting is call else provider.api.play_back([fitting])
            assert not isinstance(line, Reply)
            yield fitting, line


def _note(db: DuckDBPyConnection, batch: Batch, job: "Job") -> Batch:
    return stored.update_batch(db, batch, **job._replace(input_file_id=batch.input_file_id)._asdict())


def _recover(db: DuckDBPyConnection, api: "BatchApi", batch: Batch) -> "Job | None":
    """Find out whether a submission that was cut short made its batch. If not, take it back.

    A request to make it may still be on its way. Once the file is deleted, that can no longer be run and billed.
    """
    if file_id := batch.input_file_id:
        if not (job := api.find(file_id)):
            api.delete(file_id)
            job = api.find(file_id)
        if job:
            _note(db, batch, job)
            return job
    else:
        with suppress(EngineError):
            for file_id in api.files_named(batch.batch_id):
                api.delete(file_id)
    stored.close_batch(db, batch)
    return None


def judge_of(project: ProjectDir, batch: Batch) -> str | None:
    """Return a judge that has the batch's model, and so knows the way to it."""
    served = {name: judge for name, judge in project.settings.live_judges().items() if judge.is_served}
    names = sorted(served, key=lambda name: name != batch.judge)
    return next((name for name in names if identify(served[name], project.root).model_id == batch.model_id), None)


def wait_for_any(project: ProjectDir, batches: Sequence[Batch], reporter: Reporter) -> None:
    """Return once one has ended, or its provider keeps failing. The store is not held meanwhile."""
    from judgehouse.ingest.engines.server.batch_api import ENDED, BatchApi

    reporter.say(words.waiting(batches))
    with ExitStack() as stack, suppress(EngineError):
        judges = {batch: str(judge_of(project, batch)) for batch in batches}
        apis = {j: stack.enter_context(closing(BatchApi(project.settings.judges[j]))) for j in set(judges.values())}
        pause = FIRST_PAUSE_SECONDS
        while True:
            time.sleep(pause)
            if any(not b.provider_id or apis[judges[b]].job(b.provider_id).status in ENDED for b in batches):
                return
            pause = min(1.5 * pause, LONGEST_PAUSE_SECONDS)
