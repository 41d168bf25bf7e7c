"""The systems under test: a model, a function or a command. The replies of each are stored as calls."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any, Self

from judgehouse.flows.judge.backends import Backend
from judgehouse.flows.judge.calls import open_caller
from judgehouse.flows.judge.scheduler import FIRST_ITEMS
from judgehouse.flows.session import Session
from judgehouse.flows.usage import CapReached
from judgehouse.ingest.engines import Message, Reply, Request, identify
from judgehouse.ingest.engines.base import FAILURES_IN_A_ROW, Model
from judgehouse.ingest.errors import JudgehouseError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import RESPONSES
from judgehouse.ingest.readers.conversations import as_chat, split_thought
from judgehouse.ingest.readers.fields import as_number
from judgehouse.ingest.readers.returned import as_json, read_returned
from judgehouse.ingest.readers.rows import RowError
from judgehouse.ingest.records import Item, Question, Response, transcript, turns
from judgehouse.ingest.settings.schema import CODE_AT_ONCE, SystemSettings
from judgehouse.ingest.store.calls import CallLog
from judgehouse.ingest.store.system_calls import SystemLedger
from judgehouse.ingest.store.tombstones import Tombstones, tombstones_in
from judgehouse.ingest.user_code.calling import Outcome, call_each, one_line
from judgehouse.ingest.user_code.commands import Command
from judgehouse.ingest.user_code.functions import Function, NamedFunction, version_of
from judgehouse.ingest.user_code.rows import OF_ANY_QUESTION, CodeRow, Signature, question_row
from judgehouse.ingest.user_code.surroundings import set_apart

_ANSWERED = ("stop", "length")
_FAILURES = {"too_long": "The prompt does not fit the context.", "refused": "The provider refused the prompt."}

Calls = Mapping[str, tuple[Question, Request]]
"""By call id."""


class SystemFault(JudgehouseError):
    """A function or a command failed on all its first rows."""


class System(ABC):
    """Call `prepare` first."""

    def __init__(self, name: str, settings: SystemSettings, model: Model) -> None:
        self.name, self.settings, self.model = name, settings, model

    @property
    @abstractmethod
    def varies(self) -> bool:
        """Whether a question that is repeated may get another answer, and so is another call."""

    def prepare(self, questions: Sequence[Question], map: Mapping[str, str]) -> None:  # noqa: B027
        """Raise InputError if it cannot take these questions."""

    @abstractmethod
    def request(self, question: Question) -> Request: ...

    @abstractmethod
    def ask(self, session: Session, ledger: SystemLedger, calls: Calls, advance: Callable[[float], None]) -> None:
        """Make and store those calls that the ledger lacks. Raises JudgehouseError if the system does not work."""

    @abstractmethod
    def read(self, question: Question, reply: Reply) -> Item:
        """Return the response in a reply, with only the context and the columns that the system gave."""

    def _item(self, question: Question, response: Response, **extra: object) -> Item:
        return Item(question.origin, RESPONSES, question.prompt, (response,), extra=extra)


class ModelSystem(System):
    """A model that is called as a judge is."""

    def __init__(self, name: str, settings: SystemSettings, root: Path) -> None:
        super().__init__(name, settings, identify(settings, root))

    @property
    def varies(self) -> bool:
        return self.settings.temperature > 0

    def request(self, question: Question) -> Request:
        settings, messages = self.settings, _chat(question)
        if question.context:
            messages[-1] = messages[-1]._replace(parts=(question.context, "\n\n", *messages[-1].parts))
        if messages[0].role != "system":
            messages.insert(0, Message("system", (settings.instructions,)))
        return Request(tuple(messages), max_tokens=settings.max_tokens, temperature=settings.temperature)

    def ask(self, session: Session, ledger: SystemLedger, calls: Calls, advance: Callable[[float], None]) -> None:
        requests, replies, size = [request for _, request in calls.values()], list[Reply](), FIRST_ITEMS
        warn = session.reporter.warn
        if any("tools" in question.extra for question, _ in calls.values()):
            warn(f"The column `tools` is only kept for slicing: no tools are offered to {self.name}.")
        with (
            closing(Backend(self.settings, session.project.root, session.reporter)) as backend,
            open_caller(session, ledger.db, ledger=ledger) as caller,
        ):
            while batch := requests[len(replies) : len(replies) + size]:
                replies += caller.answer(backend, batch, lambda: advance(1))
                size = 4 * (backend.batch_items or size) if backend.is_local else len(requests)
        reasons = Counter(reply.finish_reason for reply in replies)
        if reasons["length"]:
            warn(
                f"{self.name}: {reasons['length']:,} answers reached max_tokens = {self.settings.max_tokens}. They are "
                "judged as they are, and marked in extra.cut_off."
            )
        if reasons["too_long"]:
            warn(f"{self.name}: {reasons['too_long']:,} prompts do not fit its context, and count as failed.")
        if reasons["refused"]:
            warn(f"{self.name}: {reasons['refused']:,} prompts were refused, and count as failed.")

    def read(self, question: Question, reply: Reply) -> Item:
        """An engine knows its own models' thoughts. Others, as a prompt may ask for, are set apart as a file's are."""
        if reply.finish_reason not in _ANSWERED:
            failure = _FAILURES.get(reply.finish_reason, "The call failed.")
            return self._item(question, Response("", self.name, error=failure))
        answer, thought = split_thought(reply.text.strip())
        item = self._item(question, Response(answer, self.name, thought=thought))
        item.extra |= {"cut_off": True} if reply.finish_reason == "length" else {}
        item.written = {"question": [question.prompt, question.context, question.references], "reply": reply.text}
        return item


class CodeSystem(System):
    """A user's function or command. A row on which it fails is a result, like any answer."""

    varies = True

    def __init__(
        self,
        name: str,
        settings: SystemSettings,
        function: Function,
        version: str,
        running: Callable[[], AbstractContextManager[None]] = set_apart,
    ) -> None:
        """Without a `revision`, `version` keeps an interrupted run's answers from outliving an edit of the code."""
        super().__init__(name, settings, Model(name, "code", settings.revision or version, options=_named(settings)))
        self._function, self._running = function, running

    @classmethod
    def named(cls, name: str, settings: SystemSettings, root: Path) -> Self:
        """Raises InputError if it cannot be imported or found."""
        if settings.command:
            command = Command(settings.command, root)
            return cls(name, settings, lambda **row: command(row), command.version)
        function = NamedFunction(str(settings.function), root)
        return cls(name, settings, function.load(), function.version, function.running)

    @classmethod
    def of_callable(cls, name: str, settings: SystemSettings, function: Function) -> Self:
        return cls(name, settings, function, version_of(function))

    def prepare(self, questions: Sequence[Question], map: Mapping[str, str]) -> None:
        columns = {column for question in questions for column in question_row(question)}
        self._signature = Signature(
            self._function, self.settings.function or self.name, [*columns, *OF_ANY_QUESTION], map
        )

    def request(self, question: Question) -> Request:
        """The further columns that it is given are a last message, so that they count in the call's id."""
        said = ("prompt", "messages")
        others = {name: value for name, value in self._arguments(question).items() if name not in said}
        columns = [Message("columns", (json.dumps(others, ensure_ascii=False, sort_keys=True),))] if others else []
        return Request((*_chat(question), *columns))

    def ask(self, session: Session, ledger: SystemLedger, calls: Calls, advance: Callable[[float], None]) -> None:
        stored = ledger.replies(list(calls), without=["error"])
        lacking = [call_id for call_id in calls if call_id not in stored]
        advance(len(stored))
        settings, erased, failures = self.settings, Tombstones(*tombstones_in(ledger.db)), dict[int, Outcome]()
        at_once = settings.concurrency if "concurrency" in settings.model_fields_set else CODE_AT_ONCE
        first_rows = set() if stored else set(range(min(FAILURES_IN_A_ROW, len(lacking))))
        rows = [self._arguments(calls[call_id][0]) for call_id in lacking]
        session.store.begin_calls()
        with (
            closing(CallLog(ledger)) as log,
            self._running(),
            closing(call_each(self._signature.call, rows, at_once, settings.timeout)) as outcomes,
        ):
            for place, outcome in outcomes:
                question, request = calls[lacking[place]]
                reply, item = self._reply(question, outcome)
                if not (erased.ids and erased.cover(item)):
                    log.begin()
                    log.add(lacking[place], self.model, request, reply)
                advance(1)
                if reply.error:
                    failures[place] = outcome._replace(error=reply.error)
                if first_rows and first_rows <= failures.keys():
                    raise SystemFault(self._stopped(len(first_rows), failures[0]))
                _spend(session, self.name, reply.cost)
        if failures:
            first = failures[min(failures)]
            session.reporter.warn(f"{self.name} failed on {len(failures):,} of {len(calls):,} rows. {_shown(first)}")

    def read(self, question: Question, reply: Reply) -> Item:
        if reply.error:
            return self._item(question, Response("", self.name, error=reply.error))
        return read_returned(str(reply.returned), question, self.name)

    def _arguments(self, question: Question) -> CodeRow:
        return self._signature.arguments(question_row(question))

    def _reply(self, question: Question, outcome: Outcome) -> tuple[Reply, Item]:
        if not (error := outcome.error):
            try:
                item = read_returned(returned := as_json(outcome.value), question, self.name)
                if not (error := item.responses[0].failure):
                    text, cost = transcript(item.responses[0].text), _cost(item.extra.get("cost"))
                    return Reply(text, "stop", cost=cost, latency_ms=1000 * outcome.seconds, returned=returned), item
            except RowError as fault:
                error = one_line(str(fault))
        reply = Reply("", "error", error=error)
        return reply, self.read(question, reply)

    def _stopped(self, rows: int, first: Outcome) -> str:
        hint = " To wait longer, give it a `timeout`, or pass --timeout SECONDS." if first.is_timed_out else ""
        which = f"its first {rows} rows" if rows > 1 else "its only row"
        return f"{self.name} failed on {which}, so it was stopped, and nothing was judged.{hint} {_shown(first)}"


def system_of(name: str, settings: SystemSettings, root: Path) -> System:
    return ModelSystem(name, settings, root) if settings.model else CodeSystem.named(name, settings, root)


def _named(settings: SystemSettings) -> dict[str, object]:
    """Only a hash is stored, as a command's words may hold a key."""
    return {"code": content_id("code", settings.function, settings.command)}


def _chat(question: Question) -> list[Message]:
    return [Message(turn.role, (turn.content,)) for turn in map(as_chat, turns(question.prompt, "user"))]


def _cost(given: Any) -> float | None:
    return None if given is None else as_number(str(given), "The cost that it returned")


def _spend(session: Session, system: str, cost: float | None) -> None:
    """What a function costs is known only afterwards."""
    tracker = session.tracker
    tracker.cost += cost or 0
    if tracker.money_left < 0:
        raise CapReached(f"Stopped at the cost cap of {tracker.max_cost:g}: {system} says that it has spent more.")


def _shown(failure: Outcome) -> str:
    """A traceback ends with the error."""
    is_said = str(failure.error)[:40] in " ".join(failure.detail.split())
    return "\n".join(filter(None, ("The first error:", failure.detail, None if is_said else failure.error)))
