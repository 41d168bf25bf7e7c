"""`compare` and `check` with no project: from files, rows or code to a judged benchmark in a kept project.

All that is given is read in full before anything is kept, asked or paid for.
"""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from judgehouse.flows.decide import scratch_project as scratch
from judgehouse.flows.decide.judging import Judging
from judgehouse.flows.decide.named_criteria import Named, as_settings
from judgehouse.flows.decide.question import check_marks, checked_system, is_period, slice_column
from judgehouse.flows.decide.sides import Side, questions_in
from judgehouse.flows.judge.abilities import Job, check_abilities, job_of
from judgehouse.flows.judge.context import check_items, needing_context
from judgehouse.flows.judge.generate import Questionnaire, read_all_questions
from judgehouse.flows.judge.methods import methods_to_come
from judgehouse.flows.judge.run import RunOptions
from judgehouse.flows.judge.run_plan import RunScope
from judgehouse.flows.load.add import AddOptions, add_items
from judgehouse.flows.output_paths import protect_inputs
from judgehouse.flows.question import EvalQuestion
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session
from judgehouse.ingest.errors import InputError, one_of
from judgehouse.ingest.graders import graders_of, prepare_for
from judgehouse.ingest.kinds import ANSWERS, PAIRS, Kind
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.prompts import PromptRow, wording
from judgehouse.ingest.readers import ReadOptions, Sources, describe_files
from judgehouse.ingest.records import COMPUTED, Item, Output, Question, excerpt
from judgehouse.ingest.settings import SETTINGS_FILE
from judgehouse.ingest.settings.criteria import Direction, require_directions
from judgehouse.ingest.store.call_cache import if_free
from judgehouse.ingest.store.pairing import meetings, pair_of, shared_prompts
from judgehouse.ingest.store.parts import Part
from judgehouse.ingest.store.sources import FilesRead, source_file
from judgehouse.ingest.store.times import NO_TIMES
from judgehouse.ingest.times import Unreadable, times_of

Responses = dict[str, list[Item | Output]]
"""By the name of their side."""


class GateOptions(NamedTuple):
    """The options of the gate that only the responses can show to be wrong."""

    system: str | None = None
    method: str = "baer"
    adjustment: str = "none"


class Asking(NamedTuple):
    """How the sides that are code are asked."""

    questions: Sources = ()
    """With none, they are asked what the last other side was."""
    limits: dict[str, Any] = {}
    fresh: bool = False


@dataclass(frozen=True)
class FirstAnswer:
    """A command on some sides, of which the last is the baseline, with the folder in which its project is kept."""

    folder: Path
    sides: Sequence[Side]
    model: scratch.NamedModel | None
    criteria: Named = ()
    map: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    encoding: str | None = None
    reporter: Reporter = field(default_factory=Reporter)
    choices: GateOptions = field(default_factory=GateOptions)
    asking: Asking = field(default_factory=Asking)

    @contextmanager
    def judging(self, question: EvalQuestion, is_batched: bool, max_cost: float | None) -> Iterator[Judging]:
        """Give what gets the answer, for as long as the kept project's settings hold."""
        names = self._benchmark_names()
        settings, reading = self._settings(names, question.directions)
        self._check_criteria(names[0], reading, question)
        given = {s.name: s.read(reading, self.reporter, self._is_check) for s in self.sides if s.source is not None}
        asked = self._questionnaire(given, reading)
        kind = (asked.kind or PAIRS) if asked else _kind_of(given)
        if self.choices.adjustment == "style" and kind == ANSWERS:
            raise InputError("--adjustment style needs pairs, as answers have no opponent to be compared with.")
        self._check_responses(given, reading, question, is_whole=not asked)
        name = names[0 if kind == PAIRS else -1]
        settings |= self._naming_files()
        with scratch.kept_project(self.folder, self.model, name, settings, self.reporter) as project:
            judge = (project.settings.benchmark(name).judges or [])[0] if project.needs_a_judge(name) else COMPUTED
            check_abilities(project, name, judge, _job(project, name, kind, given, asked))
            if self.choices.method != "baer":
                methods = methods_to_come(project, name, judge, kind, _has_labels(given))
                one_of("method", self.choices.method, methods)

            def load(session: Session, parts: Sequence[Part]) -> None:
                self._add(session, name, given, asked and asked.for_parts(parts), reading, question)

            # A jury that serves the benchmark would otherwise judge in the place of the one that is named.
            is_served = any(name in panel.serves for panel in project.settings.panels.values()) and judge != COMPUTED
            scope = RunScope((name,), (judge,) if is_served else (), batch=is_batched)
            yield Judging(
                project,
                replace(self._with_systems(question, given), benchmark=name, judge=judge),
                RunOptions(scope, max_cost=max_cost, says_cost=True, wait=True),
                self.reporter,
                asked,
                None if self._are_files else load,
                is_matched=not asked or all(_wordings(rows) == _wordings(asked.questions) for rows in given.values()),
                # An error may name a setting, and the user has never seen the file.
                hint=f"The settings are in {self.folder / SETTINGS_FILE}.",
            )

    def _with_systems(self, question: EvalQuestion, given: Responses) -> EvalQuestion:
        if not self._is_check:
            first, *rivals, last = (side.name for side in self.sides)
            return replace(question, system=first, other_system=last, rivals=rivals)
        names = {record.responses[0].system or "default" for records in given.values() for record in records}
        return replace(question, system=checked_system(self.choices.system or "", names or [self.sides[0].name]))

    def next_step(self, step: str | None) -> str | None:
        """Make its commands work from where the user stands."""
        with suppress(InputError):
            if ProjectDir.find().root == self.folder.resolve():
                return step
        return step and step.replace("`judgehouse ", f"`judgehouse --project {shlex.quote(str(self.folder))} ")

    @property
    def _is_check(self) -> bool:
        return len(self.sides) == 1

    @property
    def _are_files(self) -> bool:
        """Whether the settings can name all the sides, so that a later `run` reads them again."""
        return all(side.file and not side.column for side in self.sides)

    def _benchmark_names(self) -> list[str]:
        """The sides' benchmark is the same in any order, and holds one kind of item: pairs have the first name."""
        if self._is_check:
            (side,) = self.sides
            return [scratch.as_name(side.file.resolve().stem) if self._are_files and side.file else side.name]
        name = "-vs-".join(sorted(side.name for side in self.sides))
        return [f"{name}-graded"] if self.criteria else [name, f"{name}-answers"]

    def _settings(self, names: list[str], directions: Mapping[str, Direction]) -> tuple[dict[str, Any], ReadOptions]:
        """The benchmark's criteria stay until others are named, and its map for as long as the files fit it."""
        kept = scratch.kept_benchmark(self.folder, names)
        settings: dict[str, Any] = {"map": {**kept.get("map", {}), **self.map}, "encoding": self.encoding}
        settings["criteria"] = as_settings(self.criteria, kept.get("criteria", {}), directions, self.folder)
        entry = scratch.tried(names[0], settings | {"labels": kept.get("labels")})
        reading = ReadOptions(entry.map, labels=entry.labels, encoding=entry.encoding, criteria=entry.criteria)
        sources = [(source, side.reading(reading)) for side in self.sides for source in side.sources]
        sources += [(source, reading) for source in self.asking.questions]
        try:
            for source, how in sources if settings["map"] != self.map else ():
                describe_files([source], how)
        except InputError:
            return settings | {"map": dict(self.map)}, replace(reading, map=self.map)
        return settings, reading

    def _naming_files(self) -> dict[str, Any]:
        files = {s.name: scratch.as_seen_from(self.folder, s.file) for s in self.sides if s.file and self._are_files}
        if self._is_check:
            return {"files": list(files.values())}
        baseline = self.sides[-1].name if len(self.sides) > 2 else None
        return {"systems": dict(sorted(files.items())), "baseline": baseline}

    def _check_criteria(self, benchmark: str, reading: ReadOptions, question: EvalQuestion) -> None:
        criteria = reading.criteria
        if self._is_check and not criteria:
            raise InputError("Say what to check, as in --criterion relevant, or --criterion 'polite=Is it polite?'.")
        require_directions(benchmark, question.among(criteria) if self._is_check else criteria)
        if len(criteria) > 1 and not self._is_check:
            raise InputError(f"Systems are compared on one criterion. Name one of: {', '.join(criteria)}.")
        check_marks(question, criteria)
        if not self.model and (reading.judged or not criteria):
            what = " and ".join(reading.judged) or "To compare responses"
            raise InputError(f"{what} takes a judge. Name one with --model NAME.")
        for grader in graders_of(criteria, self.folder):
            grader.load()

    def _questionnaire(self, given: Responses, reading: ReadOptions) -> Questionnaire | None:
        if not (code := [side for side in self.sides if side.source is None]):
            if any(self.asking):
                raise InputError(
                    "--questions, --concurrency, --timeout and --fresh go with a function, such as bot:answer."
                )
            return None
        if self.asking.questions:
            questions = read_all_questions(self.asking.questions, reading)
        elif given:
            questions = questions_in([*given.values()][-1])
        else:
            raise InputError(f"Say what {code[0].name} is to answer: --questions FILE, with a column `prompt`.")
        systems = [side.system(self.asking.limits) for side in code]
        asked = Questionnaire.of(questions, systems, reading, bool(reading.criteria))
        return replace(asked, kind=None if (kind := _kind_of(given)) == PAIRS else kind) if given else asked

    def _add(
        self,
        session: Session,
        benchmark: str,
        given: Responses,
        asked: Questionnaire | None,
        reading: ReadOptions,
        question: EvalQuestion,
    ) -> None:
        """What the sides have now is all that the benchmark has."""
        project, files = session.project, {str(side.file): side.file for side in self.sides if side.file}
        sources = {name: source_file(project.root, file) for name, file in files.items()}
        if asked:
            answers = asked.answers(session, benchmark, self.asking.fresh)
            sources |= answers.files
            given = given | {system.name: answers.of(system.name) for system in asked.systems}
            self._check_responses(given, reading, question, is_whole=True)
        baseline = project.settings.benchmark(benchmark).baseline or ""
        options = AddOptions(
            replace=True, baseline=baseline, is_generated=True, reading=FilesRead(project.root, sources)
        )
        records = [record for side in self.sides for record in given[side.name]]
        add_items(
            project, session.store, benchmark, records, options, Reporter() if asked and asked.sizes else self.reporter
        )
        protect_inputs(project, session.store, [*files, *self.asking.questions])

    def _check_responses(self, given: Responses, reading: ReadOptions, question: EvalQuestion, is_whole: bool) -> None:
        """Raise InputError unless the question can be answered of these. Unless `is_whole`, some are still to come."""
        sides = [side for side in self.sides if given.get(side.name)]
        for side in sides[:-1]:
            _check_comparable(side, sides[-1], given, reading)
        by_system: dict[str, list[Item]] = {}
        for item in (record for side in sides for record in given[side.name] if isinstance(record, Item)):
            by_system.setdefault(item.responses[0].system or "default", []).append(item)
        needing = needing_context(reading.criteria, reading.map)
        checked = [checked_system(self.choices.system or "", by_system)] if self._is_check and is_whole else by_system
        for system in checked:
            whose = system if self._is_check and len(by_system) > 1 else ""
            # The run that follows warns of single responses without a context.
            check_items(by_system[system], needing, Reporter(), whose)
        if not is_whole:
            return
        if answered := [item for items in by_system.values() for item in items if not item.responses[0].failure]:
            prepare_for(graders_of(reading.criteria, self.folder), answered, reading.columns)
        by, columns = question.by, set[str]()
        if by is not None:
            by = slice_column(by, columns := _slice_columns(given, self.sides[-1].name if self.sides[2:] else None))
        if question.since or is_period(by, columns):
            _check_times(given, "--since" if question.since else f"--by {by}")


def _check_times(given: Responses, asking: str) -> None:
    times = [
        (record, time)
        for records in given.values()
        for record, time in zip(records, times_of([record.extra for record in records]), strict=True)
        if time
    ]
    if not times:
        raise InputError(f"{asking} needs the responses' times, and they have none. {NO_TIMES}")
    for record, time in times:
        if isinstance(time, Unreadable):
            raise InputError(f"{record.origin}: {time.problem}")


def _wordings(rows: Sequence[Item | Output | Question]) -> set[tuple[str, ...]]:
    return {wording(row.prompt) for row in rows}


def _kind_of(given: Responses) -> Kind:
    """The kind of item that they give."""
    last = [*given.values()][-1][-1]
    return last.kind if isinstance(last, Item) else PAIRS


def _job(project: ProjectDir, benchmark: str, kind: Kind, given: Responses, asked: Questionnaire | None) -> Job:
    """Labels that were added to the kept project count too."""
    rows: list[Any] = [
        *(record for records in given.values() for record in records),
        *(asked.questions if asked else ()),
    ]
    # A chat model can judge with or without them, and to open the store takes a while.
    are_all_chat = all(project.form_of(judge) == "chat" for judge in project.settings.live_judges(benchmark))
    with nullcontext() if are_all_chat else if_free(project) as db:
        stored = job_of(db, project, benchmark) if db else None
    has_lender = bool(project.settings.benchmark(benchmark).heads)
    return Job(
        kind,
        project.criteria(benchmark),
        has_references=any(getattr(row, "references", None) for row in rows),
        has_guidelines=bool(project.guidelines(benchmark)),
        is_measured=_has_labels(given) or has_lender or bool(stored and stored.is_measured),
    )


def _has_labels(given: Responses) -> bool:
    items = (record for records in given.values() for record in records if isinstance(record, Item))
    return any(item.label is not None or item.grades for item in items)


def _slice_columns(given: Responses, baseline: str | None) -> set[str]:
    outputs = [record for records in given.values() for record in records if isinstance(record, Output)]
    items = [record for records in given.values() for record in records if isinstance(record, Item)]
    items += [pair_of(outputs[a], outputs[b]) for a, b in meetings(outputs, baseline)]
    return {name for item in items for name in item.extra} | {"category" for item in items if item.category}


def _check_comparable(side: Side, baseline: Side, given: Responses, reading: ReadOptions) -> None:
    one, other, both = given[side.name], given[baseline.name], f"{side.title} and {baseline.title}"
    if isinstance(one[-1], Item) != isinstance(other[-1], Item) and not reading.criteria:
        raise InputError(
            f"Only one of {both} has a column of references or labels. Give it to both, to have each answer graded; "
            "or to neither, to have the judge choose between them."
        )
    records = [*one, *other]
    if not [group for group in shared_prompts(records, list(map(PromptRow.of, records))) if len(group) > 1]:
        examples = " and ".join(f"{excerpt(rows[0].prompt)} ({rows[0].origin})" for rows in (one, other))
        raise InputError(f"{both} have no prompt in common. Their first are {examples}.")
