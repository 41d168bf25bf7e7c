"""Has systems answer questions, and adds their answers to a benchmark: for `generate`, and for a run's `questions`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.systems import CodeSystem, System, system_of
from judgehouse.flows.load.add import AddOptions, add_items
from judgehouse.flows.load.named_files import questions_hash
from judgehouse.flows.output_paths import protect_inputs
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session, open_session
from judgehouse.ingest.engines import Reply
from judgehouse.ingest.errors import InputError, JudgehouseError, unknown
from judgehouse.ingest.graders import graders_of
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import ANSWERS, RESPONSES, Kind
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.prompts import sample_of
from judgehouse.ingest.readers import ReadOptions, Sources, read_questions
from judgehouse.ingest.readers.columns import fold
from judgehouse.ingest.records import BadRow, Item, Origin, Output, Question, Response
from judgehouse.ingest.settings.schema import SystemSettings
from judgehouse.ingest.store.items import Rejects
from judgehouse.ingest.store.sources import FilesRead, SourceFile, answers_file
from judgehouse.ingest.store.system_calls import AskedQuestions, SystemLedger
from judgehouse.ingest.store.tombstones import ErasedFilter, stored_tombstones, tombstone
from judgehouse.ingest.store.upgrade.misread import as_first_asked
from judgehouse.ingest.user_code.functions import Function

OF_ONE_ANSWER = ("latency_ms", "cost", "cut_off")
"""Columns that tell of one response, so that no answer takes them from its question."""


@dataclass(frozen=True)
class GenerateOptions:
    benchmark: str
    systems: tuple[str, ...] = ()
    limit: int | None = None
    baseline: str | None = None
    fresh: bool = False
    """Ask even those systems again whose answers are reused."""
    callables: Mapping[str, Function] = field(default_factory=dict)
    """Further systems, by name."""


class Answers(NamedTuple):
    """Several systems' responses. Each system's come as from one file of its own."""

    records: list[Item | Output]
    files: dict[str, SourceFile]

    def of(self, system: str) -> list[Item | Output]:
        return [record for record in self.records if _response_of(record).system == system]


@dataclass(frozen=True)
class Questionnaire:
    """Questions, and the systems that are ready to answer them."""

    questions: list[Question]
    systems: Sequence[System]
    kind: Kind | None
    """What the answers are. None for outputs, which are paired."""

    @classmethod
    def of(
        cls, questions: list[Question], systems: Sequence[System], reading: ReadOptions, has_criteria: bool
    ) -> "Questionnaire":
        """A benchmark with criteria gets responses. Else prompts with references give answers, and others outputs."""
        for system in systems:
            system.prepare(questions, reading.columns)
        kind = ANSWERS if any(question.references for question in questions) else None
        return cls(questions, systems, RESPONSES if has_criteria else kind)

    def answers(self, session: Session, benchmark: str, fresh: bool) -> Answers:
        """Raises JudgehouseError if a system does not work, and CapReached."""
        reporter, answers = session.reporter, Answers([], {})
        with session.store.open() as db:
            if not (questions := list(ErasedFilter(db, benchmark, reporter.warn)(self.questions))):
                raise InputError("The files hold no prompt that was not erased.")
            questions = _as_first_asked(db, benchmark, questions, reporter)
            for system in self.systems:
                ledger = SystemLedger(db, session.run, fresh or system.settings.may_change_unseen)
                records = _answers_of(session, ledger, system, questions, self.kind)
                answers.records.extend(records)
                answers.files.update(dict.fromkeys((r.origin.file for r in records), answers_file(system.name)))
        return answers


def generate(
    project: ProjectDir, files: Sources, reading: ReadOptions, options: GenerateOptions, reporter: Reporter
) -> None:
    able = {name: system for name, system in project.settings.systems.items() if system.can_answer}
    for name in set(options.systems) - able.keys():
        raise InputError(unknown("system with a model, a function or a command", name, able))
    if not able and not options.callables:
        raise InputError(
            'No system can answer. Add [systems.NAME] to judgehouse.toml, with model = "...", function = "bot:answer" '
            "or a command."
        )
    questions = read_all_questions(files, reading, options.limit)
    names = options.systems or (() if options.callables else able)
    systems = [system_of(name, able[name], project.root) for name in names]
    systems += [CodeSystem.of_callable(name, SystemSettings(), each) for name, each in options.callables.items()]
    asked = Questionnaire.of(questions, systems, reading, bool(project.criteria(options.benchmark)))
    with open_session(project, "generate", reporter) as session:
        records = asked.answers(session, options.benchmark, options.fresh).records
        reporter.say(f"Made {session.tracker.calls:,} model calls.")
        if records:
            usual = project.settings.benchmark(options.benchmark).baseline
            adding = AddOptions(baseline=options.baseline, usual_baseline=usual, is_generated=True)
            add_items(project, session.store, options.benchmark, records, adding, reporter)
            protect_inputs(project, session.store, files)
        if session.tracker.failed_calls or all(_response_of(record).failure for record in records):
            raise JudgehouseError(session.tracker.failed_calls or "Every prompt was refused, too long, or erased.")
        with session.store.open() as db:
            session.run.end(db, "succeeded")


def questionnaires(session: Session, benchmarks: Iterable[str], limit: int | None) -> dict[str, Questionnaire]:
    """Return what a run is to ask for each benchmark that has `questions`. Raises InputError for any that is unsound.

    From here until it has its answers, no gate on such a benchmark is met: the last run's must not decide.
    """
    project, asked = session.project, {}
    names = [name for name in benchmarks if project.settings.benchmark(name).questions]
    with session.store.open() as db:
        for name in names:
            AskedQuestions(db, name).forget()
    for name in names:
        entry, criteria = project.settings.benchmark(name), project.criteria(name)
        reading = ReadOptions(entry.map, encoding=entry.encoding, criteria=criteria)
        questions = read_all_questions(entry.questions, reading, limit, project.root)
        systems = [system_of(s, project.settings.systems[s], project.root) for s in project.settings.answering(name)]
        for grader in graders_of(criteria, project.root):
            grader.load()
        asked[name] = Questionnaire.of(questions, systems, reading, bool(criteria))
    return asked


def answer_questions(session: Session, benchmark: str, asked: Questionnaire, fresh: bool) -> None:
    """An answer to a question that has left the files becomes old, as a file's row does."""
    project, store, entry = session.project, session.store, session.project.settings.benchmark(benchmark)
    hashed, answers = questions_hash(project, benchmark), asked.answers(session, benchmark, fresh)
    options = AddOptions(
        usual_baseline=entry.baseline, is_generated=True, reading=FilesRead(project.root, answers.files)
    )
    add_items(project, store, benchmark, answers.records, options, session.reporter)
    protect_inputs(project, store, entry.questions, project.root)
    with store.open() as db:
        AskedQuestions(db, benchmark).record(hashed)


def read_all_questions(
    files: Sources, reading: ReadOptions, limit: int | None = None, root: Path = Path()
) -> list[Question]:
    rejects, questions = Rejects(skip=False, can_skip=False), []
    for record in islice(read_questions(files, reading, root), limit):
        if isinstance(record, BadRow):
            rejects.add(record)
        else:
            questions.append(record)
    rejects.check()
    if not questions:
        raise InputError("The files hold no prompt.")
    return questions


def _as_first_asked(db: DuckDBPyConnection, benchmark: str, read: list[Question], reporter: Reporter) -> list[Question]:
    questions = as_first_asked(db, benchmark, read)
    if count := sum(new is not asked for new, asked in zip(read, questions, strict=True)):
        reporter.warn(
            f"{benchmark}: prompts that an earlier release read otherwise: {count:,}. They are asked as they were, so "
            "that equal answers are not judged again. To take the new reading, generate into another benchmark."
        )
    return questions


def _answers_of(
    session: Session, ledger: SystemLedger, system: System, questions: Sequence[Question], kind: Kind | None
) -> list[Item | Output]:
    """A failed call gives a record too. It takes the place of the system's last answer, which must not decide."""
    repeats, erased, warn = _repeats(questions), stored_tombstones(ledger.db), session.reporter.warn
    requests = [
        replace(system.request(question), sample=repeat if system.varies else 0)
        for question, repeat in zip(questions, repeats, strict=True)
    ]
    call_ids = [request.call_id(system.model) for request in requests]
    calls = {
        call_id: (question, request)
        for call_id, question, request in zip(call_ids, questions, requests, strict=True)
        if not erased or tombstone("call", call_id) not in erased
    }
    with session.reporter.progress(f"{system.name} answers", len(calls)) as advance:
        system.ask(session, ledger, calls, advance)
    replies = ledger.replies(list(calls))
    if count := sum(call_id not in replies for call_id in call_ids):
        warn(f"{system.name}: prompts that are not asked again, as their answers were erased: {count:,}.")
    if ledger.resumed_calls:
        count, command = len(ledger.resumed_calls), session.run.command
        warn(f"The last `{command}` was interrupted, so the {count:,} answers that {system.name} gave are used again.")
        # Even with no call of its own, this run must enter the history, or the next would resume too.
        session.run.begin(ledger.db)
    return [
        _record(system, question, repeat, replies[call_id], kind)
        for call_id, question, repeat in zip(call_ids, questions, repeats, strict=True)
        if call_id in replies
    ]


def _repeats(questions: Sequence[Question]) -> list[int]:
    """Return how many earlier questions asked the same as each."""
    seen, repeats = Counter[object](), []
    for question in questions:
        repeats.append(seen[key := (question.prompt, question.context, question.references)])
        seen[key] += 1
    return repeats


def _record(system: System, question: Question, repeat: int, reply: Reply, kind: Kind | None) -> Item | Output:
    given = system.read(question, reply)
    (response,), context = given.responses, given.context or question.context
    replaced = {fold(name) for name in (*OF_ONE_ANSWER, *given.extra)}
    extra = {name: value for name, value in question.extra.items() if fold(name) not in replaced}
    if not response.failure:
        measured = {"latency_ms": reply.latency_ms and round(reply.latency_ms, 1), "cost": reply.cost}
        extra |= {name: value for name, value in measured.items() if value is not None} | given.extra
    if repeat and system.varies and not sample_of(extra):
        extra["sample"] = repeat + 1
    origin = Origin(f"{system.name} on {question.origin.file}", question.origin.row)
    if not kind:
        response = response._replace(context=context)
        return Output(origin, given.prompt, response, question.category, question.split, extra, given.written)
    # The id is not from the answer's text, so that a system's new answer replaces its old one.
    asked = question.prompt, question.context, question.references, system.name, *filter(None, [repeat])
    item = Item(origin, kind, given.prompt, (response,), question.references, content_id("item", *asked))
    item.context, item.category, item.split = context, question.category, question.split
    item.extra, item.written = extra, given.written
    return item


def _response_of(record: Item | Output) -> Response:
    return record.response if isinstance(record, Output) else record.responses[0]
