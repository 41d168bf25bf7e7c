"""`generate`: has configured systems answer a file of prompts, through the same engines and stored calls.

Where a system is asked afresh, each reply is stored as a further attempt at its call, and the earlier ones stay.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.backends import Backend
from judgehouse.flows.judge.calls import open_caller
from judgehouse.flows.judge.scheduler import FIRST_ITEMS
from judgehouse.flows.load.add import AddOptions, add_items
from judgehouse.flows.output_paths import protect_inputs
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session, open_session
from judgehouse.ingest.engines import Message, Reply, Request
from judgehouse.ingest.errors import InputError, JudgehouseError, unknown
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import ANSWERS, RESPONSES, Kind
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.readers import ReadOptions, Sources, read_questions
from judgehouse.ingest.readers.conversations import as_chat, split_thought
from judgehouse.ingest.records import BadRow, Item, Output, Question, Response, turns
from judgehouse.ingest.settings.schema import SystemSettings
from judgehouse.ingest.store.call_cache import without_erased
from judgehouse.ingest.store.calls import StoreLedger
from judgehouse.ingest.store.database import keys, scalar
from judgehouse.ingest.store.items import Rejects
from judgehouse.ingest.store.journal import Tables
from judgehouse.ingest.store.tombstones import stored_tombstones, tombstone
from judgehouse.ingest.store.upgrade.misread import as_first_asked

_ANSWERED = ("stop", "length")
_FAILURES = {"too_long": "The prompt does not fit the context.", "refused": "The provider refused the prompt."}


# The caller holds the store, so a run that is still "running" was killed.
_INTERRUPTED = """
    select list(run_id) from runs
    where command = 'generate' and status in ('running', 'interrupted') and started_at > coalesce(
        (select max(started_at) from runs where command = 'generate' and status in ('succeeded', 'failed')), '-infinity'
    )
"""
_LAST_MADE_BY = """
    select call_id from calls where call_id in (from keys)
    group by call_id having list_contains(?::varchar[], arg_max(run_id, rowid))
"""


@dataclass(frozen=True)
class GenerateOptions:
    benchmark: str
    systems: tuple[str, ...] = ()
    limit: int | None = None
    baseline: str | None = None
    fresh: bool = False
    """Ask even those systems again whose answers are reused."""


def generate(
    project: ProjectDir, files: Sources, reading: ReadOptions, options: GenerateOptions, reporter: Reporter
) -> None:
    """A benchmark with criteria gets responses. Else prompts with references give answers, and others outputs."""
    runnable = [name for name, system in project.settings.systems.items() if system.model]
    for name in options.systems:
        if name not in runnable:
            raise InputError(unknown("system with a model", name, runnable))
    if not runnable:
        raise InputError('No system has a model. Add [systems.NAME] with model = "..." to judgehouse.toml.')
    questions = without_erased(project, options.benchmark, _read(files, reading, options.limit), reporter.warn)
    if not questions:
        raise InputError("The files hold no prompt that was not erased.")
    if any("tools" in question.extra for question in questions):
        reporter.warn("The column `tools` is only kept for slicing: `generate` offers no tools to the systems.")
    kind = ANSWERS if any(question.references for question in questions) else None
    kind = RESPONSES if project.criteria(options.benchmark) else kind
    with open_session(project, "generate", reporter) as session:
        with session.store.open() as db:
            questions = _as_first_asked(db, options.benchmark, questions, reporter)
            resumed = _interrupted_runs(db)
        if resumed:
            reporter.warn("The last `generate` was interrupted, so the answers that it got are used again.")
        answered = [
            (question, system, reply)
            for system in options.systems or runnable
            for question, reply in _answer(session, system, questions, options.fresh, resumed)
        ]
        records = [_record(question, system, reply, kind) for question, system, reply in answered]
        has_answers = any(reply.finish_reason in _ANSWERED for *_, reply in answered)
        reporter.say(f"Made {session.tracker.calls:,} model calls.")
        if records:
            usual = project.settings.benchmark(options.benchmark).baseline
            adding = AddOptions(baseline=options.baseline, usual_baseline=usual, is_generated=True)
            add_items(project, session.store, options.benchmark, records, adding, reporter)
            protect_inputs(project, session.store, files)
        if resumed:
            # Even with no call of its own, it must enter the history, or the next would resume too.
            with session.store.open() as db:
                session.run.begin(db)
        if session.tracker.failed_calls or not has_answers:
            raise JudgehouseError(session.tracker.failed_calls or "Every prompt was refused, too long, or erased.")
        with session.store.open() as db:
            session.run.end(db, "succeeded")


def _as_first_asked(db: DuckDBPyConnection, benchmark: str, read: list[Question], reporter: Reporter) -> list[Question]:
    questions = as_first_asked(db, benchmark, read)
    if count := sum(new is not asked for new, asked in zip(read, questions, strict=True)):
        reporter.warn(
            f"{benchmark}: prompts that an earlier release read otherwise: {count:,}. They are asked as they were, so "
            "that equal answers are not judged again. To take the new reading, generate into another benchmark."
        )
    return questions


def _read(files: Sources, reading: ReadOptions, limit: int | None) -> list[Question]:
    rejects, questions = Rejects(skip=False, can_skip=False), []
    for record in islice(read_questions(files, reading), limit):
        if isinstance(record, BadRow):
            rejects.add(record)
        else:
            questions.append(record)
    rejects.check()
    if not questions:
        raise InputError("The files hold no prompt.")
    return questions


def _answer(
    session: Session, system: str, questions: list[Question], fresh: bool, resumed: list[str]
) -> list[tuple[Question, Reply]]:
    settings, answered = session.project.settings.systems[system], list[tuple[Question, Reply]]()
    fresh = fresh or settings.may_change_unseen
    with (
        session.store.open() as db,
        closing(Backend(settings, session.project.root, session.reporter)) as backend,
        open_caller(
            session, db, ledger=_FreshLedger(StoreLedger(db, session.run), resumed) if fresh else None
        ) as caller,
        session.reporter.progress(f"{system} answers", len(questions)) as advance,
    ):
        if erased := stored_tombstones(db):
            count = len(questions)
            questions = [
                q for q in questions if tombstone("call", _request(q, settings).call_id(backend.model)) not in erased
            ]
            if count := count - len(questions):
                session.reporter.warn(
                    f"{system}: prompts that are not asked again, as their answers were erased: {count:,}."
                )
        size = FIRST_ITEMS
        while batch := questions[len(answered) : len(answered) + size]:
            requests = [_request(question, settings) for question in batch]
            answered += zip(batch, caller.answer(backend, requests, lambda: advance(1)), strict=True)
            size = 4 * (backend.batch_items or size) if backend.is_local else len(questions)
    reasons = Counter(reply.finish_reason for _, reply in answered)
    if reasons["length"]:
        session.reporter.warn(
            f"{system}: {reasons['length']:,} answers reached max_tokens = {settings.max_tokens}. They are judged "
            "as they are, and marked in extra.cut_off."
        )
    if reasons["too_long"]:
        session.reporter.warn(f"{system}: {reasons['too_long']:,} prompts do not fit its context, and count as failed.")
    if reasons["refused"]:
        session.reporter.warn(f"{system}: {reasons['refused']:,} prompts were refused, and count as failed.")
    return answered


def _request(question: Question, settings: SystemSettings) -> Request:
    messages = [Message(turn.role, (turn.content,)) for turn in map(as_chat, turns(question.prompt, "user"))]
    if question.context:
        messages[-1] = messages[-1]._replace(parts=(question.context, "\n\n", *messages[-1].parts))
    if messages[0].role != "system":
        messages.insert(0, Message("system", (settings.instructions,)))
    return Request(tuple(messages), max_tokens=settings.max_tokens, temperature=settings.temperature)


def _record(question: Question, system: str, reply: Reply, kind: Kind | None) -> Item | Output:
    """An engine knows its own models' thoughts. Others, as a prompt may ask for, are set apart as a file's are."""
    if reply.finish_reason not in _ANSWERED:
        # It takes the place of the system's last answer, which must not decide.
        failure = _FAILURES.get(reply.finish_reason, "The call failed.")
        return _answered(question, False, kind, Response("", system, error=failure))
    answer, thought = split_thought(reply.text.strip())
    record = _answered(question, reply.finish_reason == "length", kind, Response(answer, system, thought=thought))
    record.written = {"question": [question.prompt, question.context, question.references], "reply": reply.text}
    return record


def _answered(question: Question, is_cut: bool, kind: Kind | None, response: Response) -> Item | Output:
    extra = question.extra | ({"cut_off": True} if is_cut else {})
    if not kind:
        response = response._replace(context=question.context)
        return Output(question.origin, question.prompt, response, question.category, question.split, extra)
    return Item(
        question.origin,
        kind,
        question.prompt,
        (response,),
        question.references,
        # Not from the answer's text, so that a system's new answer replaces its old one.
        id=content_id("item", question.prompt, question.context, question.references, response.system),
        context=question.context,
        category=question.category,
        split=question.split,
        extra=extra,
    )


def _interrupted_runs(db: DuckDBPyConnection) -> list[str]:
    """Return the `generate` runs since the last that ended. One that failed is not resumed: its fault may last."""
    return scalar(db, _INTERRUPTED) or []


class _FreshLedger(NamedTuple):
    """A ledger that reuses only the replies of this run, and of those that it resumes."""

    store: StoreLedger
    resumed: list[str]

    def replies(self, call_ids: Sequence[str], without: Collection[str]) -> dict[str, Reply]:
        with keys(self.store.db, call_ids):
            recent = self.store.db.execute(_LAST_MADE_BY, [[self.store.run.run_id, *self.resumed]]).fetchall()
        return self.store.replies([call_id for (call_id,) in recent], without)

    def begin(self) -> str:
        return self.store.begin()

    def write(self, tables: Tables) -> None:
        self.store.write(tables)
