"""Has a judge's model write: its reasons, drafts of guidelines and themes. These calls count in no verdict."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.build.steps import refresh
from judgehouse.flows.judge.backends import Backends
from judgehouse.flows.judge.calls import Call, Caller, open_caller
from judgehouse.flows.judge.run import check_cap
from judgehouse.flows.query.reasons import terms_of
from judgehouse.flows.query.targets import PublishedTarget
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session, open_session
from judgehouse.flows.usage import CapReached
from judgehouse.ingest.engines import Reply, Request
from judgehouse.ingest.errors import InputError, JudgehouseError, one_of
from judgehouse.ingest.experts import ChatExpert
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols import Case, Dialogue, View
from judgehouse.ingest.protocols.writing import said
from judgehouse.ingest.store.backlog import case_of
from judgehouse.ingest.store.database import Row, append, keys, select
from judgehouse.ingest.store.drafts import CrossFittedGuidelines
from judgehouse.ingest.store.tombstones import stored_tombstones, tombstone


def writer_for(project: ProjectDir, judge: str) -> str | None:
    """Return the judge, or the first member of the panel, if that is a chat model."""
    names = sorted(project.settings.members([judge]) & project.settings.live_judges().keys())
    return next((name for name in names if project.form_of(name) == "chat"), None)


def chosen_writer(project: ProjectDir, judge: str, named: str | None) -> str:
    if named and (writer := writer_for(project, one_of("judge", named, project.settings.live_judges()))):
        return writer
    if not named and (writer := writer_for(project, judge)):
        return writer
    raise InputError(f"{named or judge} is no chat model, so it cannot write. Name one under [judges] with --writer.")


@contextmanager
def writing_session(
    project: ProjectDir, command: str, max_cost: float | None, reporter: Reporter
) -> Iterator[tuple[Session, Backends]]:
    """For a command that is of no use until all its calls are made. Raises JudgehouseError at the cap."""
    check_cap(project, max_cost, (), reporter)
    with open_session(project, command, reporter) as session, closing(Backends(project, reporter)) as backends:
        session.tracker.max_cost = max_cost
        try:
            yield session, backends
            return
        except CapReached as reached:
            refresh(session, "capped", cap := str(reached))
    raise JudgehouseError(f"{cap} The calls so far are kept.")


class Writer:
    """Use it while the store is open. Its methods raise CapReached, and EngineError if the model stops working.

    A text that was erased is not asked for again, as the model would only repeat it. It counts as refused.
    """

    def __init__(self, session: Session, db: DuckDBPyConnection, backends: Backends, name: str) -> None:
        self.name, self.session, self._db, self._backend = name, session, db, backends[name]
        self._erased = stored_tombstones(db)

    async def _reply_to(self, caller: Caller, call: Call) -> Reply:
        is_erased = not call.request.labels and tombstone("call", call.call_id) in self._erased
        return Reply("", "refused") if is_erased else await caller.reply_to(call)

    def write(self, title: str, requests: Sequence[tuple[Request, Collection[str]]]) -> list[Reply]:
        """Each request comes with the contents that it tells of. Raises JudgehouseError if a call fails."""
        backend, session = self._backend, self.session
        calls = [Call.of(backend, request, rank) for rank, (request, _) in enumerate(requests)]
        tie_calls(self._db, [(c.call_id, one) for c, (_, of) in zip(calls, requests, strict=True) for one in of])
        with session.reporter.progress(title, len(calls)) as advance, open_caller(session, self._db) as caller:
            replies = caller.finish([self._reply_to(caller, call) for call in calls], lambda: advance(1))
        if failure := session.tracker.failed_calls:
            raise JudgehouseError(failure)
        return replies

    def give_reasons(self, asked: "ReasonsWanted") -> None:
        """Store each reason that comes, also if not all do."""
        backend, session, rows, ties = self._backend, self.session, list[Row](), []

        async def explain(rank: int, case: Case, view: View) -> None:
            replies: list[Reply] = []

            async def ask(requests: Sequence[Request]) -> list[Reply]:
                (call,) = (Call.of(backend, request, rank) for request in requests)
                ties.append((call.call_id, case.content_id))
                replies.append(await self._reply_to(caller, call))
                return replies[-1:]

            judgment = await asked.expert.judge(case, view, ask)
            if (reason := said(replies[0])) and judgment.status != "error":
                key: dict[str, Any] = {
                    "content_id": case.content_id,
                    "terms_id": asked.terms_id,
                    "x_first": view.x_first,
                }
                rows.append(key | {"judge": self.name, "reason": reason, "probability": judgment.probability})

        work = [explain(rank, *shown) for rank, shown in enumerate(asked.cases)]
        try:
            with session.reporter.progress("Reasons", len(work)) as advance, open_caller(session, self._db) as caller:
                caller.finish(work, lambda: advance(1))
        finally:
            tie_calls(self._db, ties)
            append(self._db, "reasons", rows)


class ReasonsWanted:
    """The items on which a judge is to say why, on one target. Of a pair, the system's response is shown as A."""

    def __init__(
        self,
        project: ProjectDir,
        db: DuckDBPyConnection,
        backends: Backends,
        judge: str,
        target: PublishedTarget,
        system: str,
        item_ids: Sequence[str],
    ) -> None:
        protocol, self.terms_id = terms_of(project, target, judge)
        self.expert = ChatExpert("why", protocol, backends[judge].model, project.guidelines(target.benchmark))
        guidelines = CrossFittedGuidelines.stored(db, self.expert.guidelines)
        shown = {}
        for row in current_items(db, target.benchmark, item_ids).values():
            is_second = system == (row["system_b"] or "b")
            view = View(is_second == row["flipped"], "AB", 0) if target.is_pairwise else View(None, None, 0)
            shown[row["content_id"], view] = case_of(row, guidelines(row["content_id"])), view
        self.cases = [(case, view) for case, view in shown.values() if not case.is_identical]

    @property
    def dialogues(self) -> list[Dialogue]:
        return [self.expert.dialogue(*shown) for shown in self.cases]


def one_call(request: Request) -> Dialogue:
    """For an estimate of its cost."""
    yield [request]


def current_items(db: DuckDBPyConnection, benchmark: str, item_ids: Sequence[str]) -> Mapping[str, dict[str, Any]]:
    """Return the store's rows, by id."""
    with keys(db, item_ids):
        query = "from items where benchmark = ? and retired_at is null and item_id in (from keys) order by position"
        return {row["item_id"]: row for row in select(db, query, benchmark)}


def tie_calls(db: DuckDBPyConnection, ties: Collection[tuple[str, str]]) -> None:
    """Note that calls tell of contents, so that they are erased and expire with them."""
    with keys(db, [call_id for call_id, _ in ties]):
        known = set(db.execute("from call_contents where call_id in (from keys)").fetchall())
    append(db, "call_contents", [{"call_id": call, "content_id": content} for call, content in set(ties) - known])
