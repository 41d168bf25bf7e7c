"""Has systems answer questions, and adds their answers to a benchmark: for `generate`, and for a run's `questions`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.systems import CodeSystem, System, system_of
from judgehouse.flows.load.add import AddOptions, add_items
from judgehouse.flows.load.named_files import questions_hash
from judgehouse.flows.messages.phrases import calls_made
from judgehouse.flows.output_paths import protect_inputs
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session, open_session
from judgehouse.ingest.engines import Reply
from judgehouse.ingest.errors import InputError, JudgehouseError, unknown
from judgehouse.ingest.graders import graders_of
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import ANSWERS, RESPONSES, Kind
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.prompts import sample_of, wording
from judgehouse.ingest.readers import ReadOptions, Sources, read_questions
from judgehouse.ingest.readers.columns import fold
from judgehouse.ingest.records import BadRow, Item, Origin, Output, Question
from judgehouse.ingest.settings.schema import SystemSettings
from judgehouse.ingest.store.batches import waiting_benchmarks
from judgehouse.ingest.store.database import now
from judgehouse.ingest.store.items import Rejects
from judgehouse.ingest.store.parts import Part
from judgehouse.ingest.store.sources import FilesRead, SourceFile, answers_file
from judgehouse.ingest.store.system_calls import AskedQuestions, PendingSystems, SystemLedger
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
        return [record for record in self.records if record.responses[0].system == system]


@dataclass(frozen=True)
class Questionnaire:
    """Questions, and the systems that are ready to answer them."""

    questions: list[Question]
    systems: Sequence[System]
    kind: Kind | None
    """What the answers are. None for outputs, which are paired."""
    measures: Sequence[str]
    """The columns that tell of one response, such as those that a criterion bounds."""
    is_whole: bool = True
    """False if a limit left questions out, or some systems are not asked."""
    sizes: Mapping[str, int] = field(default_factory=dict)
    """These systems answer only so many prompts, which are the first in a random order."""

    @classmethod
    def of(
        cls, questions: list[Question], systems: Sequence[System], reading: ReadOptions, has_criteria: bool
    ) -> "Questionnaire":
        """A benchmark with criteria gets responses. Else prompts with references give answers, and others outputs."""
        for system in systems:
            system.prepare(questions, reading.columns)
        kind = ANSWERS if any(question.references for question in questions) else None
        bounded = [column for each in reading.criteria.values() if (column := getattr(each, "column", None))]
        return cls(questions, systems, RESPONSES if has_criteria else kind, [*OF_ONE_ANSWER, *bounded])

    def for_parts(self, parts: Sequence[Part]) -> "Questionnaire":
        """Have each system answer no more than the looks at it need."""
        looks = sorted((part.look.prompts, name) for part in parts if part.look for name in part.systems)
        total, asked = len(by_lot(self.questions, 0)) if looks else 0, [system.name for system in self.systems]
        sizes = {name: size for name, size in {name: size for size, name in looks}.items() if size < total}
        sizes = {name: size for name, size in sizes.items() if name in asked}
        return replace(self, sizes=sizes, is_whole=self.is_whole and not sizes)

    def answers(self, session: Session, benchmark: str, fresh: bool) -> Answers:
        """Raises JudgehouseError if a system does not work, and CapReached.

        For a system that is asked afresh anyway, `fresh` also refuses the answers of an interrupted run.
        """
        reporter, answers = session.reporter, Answers([], {})
        with session.store.open() as db:
            PendingSystems(db, benchmark).add([system.name for system in self.systems])
            if not (questions := list(ErasedFilter(db, benchmark, reporter.warn)(self.questions))):
                raise InputError("The files hold no prompt that was not erased.")
            questions = _as_first_asked(db, benchmark, questions, reporter)
            for system in self.systems:
                is_unseen = system.settings.may_change_unseen
                waiting = None if fresh or session.run.command != "run" else waiting_benchmarks(db).get(benchmark)
                since, resumes = session.tracker.started_at, not (fresh and is_unseen)
                ledger = SystemLedger(db, session.run, since, fresh or is_unseen, resumes, waiting)
                own = _first_prompts(questions, session.project.settings.splits.seed, self.sizes.get(system.name))
                records = _answers_of(session, ledger, system, replace(self, questions=own))
                file = answers_file(system.name, min(ledger.resumed_calls.values(), default=now()))
                answers.records.extend(records)
                answers.files.update(dict.fromkeys((r.origin.file for r in records), file))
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
        with session.store.open() as db:
            AskedQuestions(db, options.benchmark).forget()
        records, answers_files = asked.answers(session, options.benchmark, options.fresh)
        if any(system.settings.model for system in systems):
            reporter.say(calls_made(session.tracker.calls))
        if records:
            # Where runs ask the questions, the next one takes the place of all these answers.
            entry = project.settings.benchmark(options.benchmark)
            read = FilesRead(project.root, answers_files if entry.questions else {})
            adding = AddOptions(
                baseline=options.baseline, usual_baseline=entry.baseline, is_generated=True, reading=read
            )
            add_items(project, session.store, options.benchmark, records, adding, reporter)
            protect_inputs(project, session.store, files)
        if session.tracker.failed_calls or all(record.responses[0].failure for record in records):
            raise JudgehouseError(session.tracker.failed_calls or "Every prompt was refused, too long, or erased.")
        with session.store.open() as db:
            session.run.end(db, "succeeded")


def questionnaires(
    session: Session, benchmarks: Iterable[str], limit: int | None, parts: Sequence[Part]
) -> dict[str, Questionnaire]:
    """Return what a run is to ask for each benchmark that has `questions`. Raises InputError for any that is unsound.

    From here until it has its answers, no gate on such a benchmark is met: the last run's must not decide.
    """
    project, wanted = session.project, {system for part in parts for system in part.systems}
    names = [name for name in benchmarks if any(s in (wanted or [s]) for s in project.settings.answering(name))]
    with session.store.open() as db:
        for name in names:
            AskedQuestions(db, name).forget()
    return {name: questionnaire_of(project, name, wanted, limit).for_parts(parts) for name in names}


def questionnaire_of(
    project: ProjectDir, benchmark: str, wanted: Collection[str], limit: int | None = None
) -> Questionnaire:
    """With no `wanted` system, it is for all that answer the benchmark's `questions`."""
    settings, criteria = project.settings, project.criteria(benchmark)
    entry, answering = settings.benchmark(benchmark), settings.answering(benchmark)
    reading = ReadOptions(entry.map, encoding=entry.encoding, criteria=criteria)
    questions = read_all_questions(entry.questions, reading, limit and limit + 1, project.root)
    systems = [system_of(s, settings.systems[s], project.root) for s in answering if s in (wanted or answering)]
    for grader in graders_of(criteria, project.root):
        grader.load()
    first = Questionnaire.of(questions[:limit], systems, reading, bool(criteria))
    return replace(first, is_whole=len(first.questions) == len(questions) and len(systems) == len(answering))


def by_lot(questions: Sequence[Question], seed: int) -> list[list[int]]:
    """Return the places of each prompt's questions. The prompts are in a random order, whatever that of the file."""
    places = defaultdict(list)
    for place, question in enumerate(questions):
        places[content_id("lot", seed, wording(question.prompt), question.context)].append(place)
    return [places[lot] for lot in sorted(places)]


def _first_prompts(questions: list[Question], seed: int, size: int | None) -> list[Question]:
    if size is None:
        return questions
    return [questions[place] for place in sorted(at for places in by_lot(questions, seed)[:size] for at in places)]


def answer_questions(session: Session, benchmark: str, asked: Questionnaire, fresh: bool) -> None:
    """An answer to a question that has left the files becomes old, as a file's row does."""
    project, store, entry = session.project, session.store, session.project.settings.benchmark(benchmark)
    hashed, answers = questions_hash(project, benchmark), asked.answers(session, benchmark, fresh)
    options = AddOptions(
        usual_baseline=entry.baseline, is_generated=True, reading=FilesRead(project.root, answers.files)
    )
    add_items(project, store, benchmark, answers.records, options, Reporter() if asked.sizes else session.reporter)
    protect_inputs(project, store, entry.questions, project.root)
    if asked.is_whole:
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


def _answers_of(session: Session, ledger: SystemLedger, system: System, asked: Questionnaire) -> list[Item | Output]:
    """A failed call gives a record too. It takes the place of the system's last answer, which must not decide."""
    questions = asked.questions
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
        way_out = " If it has changed since, repeat this with --fresh." if system.settings.may_change_unseen else ""
        count = len(ledger.resumed_calls)
        why = "left its verdicts to a batch" if ledger.waiting else "was interrupted"
        warn(f"The last run {why}, so the {count:,} answers that {system.name} gave are used again.{way_out}")
        # Even with no call of its own, this run must enter the history, or the next would resume too.
        session.run.begin(ledger.db)
    return [
        _record(system, question, repeat, replies[call_id], asked)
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


def _record(system: System, question: Question, repeat: int, reply: Reply, asked: Questionnaire) -> Item | Output:
    given, kind = system.read(question, reply), asked.kind
    (response,), context = given.responses, question.context if given.context is None else given.context or None
    replaced = {fold(name) for name in (*asked.measures, *given.extra)}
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
    key = question.prompt, question.context, question.references, system.name, *filter(None, [repeat])
    item = Item(origin, kind, given.prompt, (response,), question.references, content_id("item", *key))
    item.context, item.category, item.split = context, question.category, question.split
    item.extra, item.written = extra, given.written
    return item
