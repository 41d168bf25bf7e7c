"""`compare` and `check` on files and a model: from the files to a judged benchmark in a kept project.

The files are read in full before anything is kept or paid for.
"""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from judgehouse.flows.decide import scratch_project as scratch
from judgehouse.flows.decide.question import check_marks, checked_system, slice_column
from judgehouse.flows.decide.scratch_project import as_name
from judgehouse.flows.judge.context import check_items, needing_context
from judgehouse.flows.judge.methods import methods_to_come
from judgehouse.flows.judge.run import RunOptions, run_project
from judgehouse.flows.judge.run_plan import RunScope
from judgehouse.flows.load.summary import report_descriptions
from judgehouse.flows.query.results import Result
from judgehouse.flows.question import EvalQuestion
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError, JudgehouseError, one_of
from judgehouse.ingest.kinds import ANSWERS, PAIRS, Kind
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.prompts import PromptRow
from judgehouse.ingest.readers import ReadOptions, describe_files, read_items, read_systems
from judgehouse.ingest.records import BadRow, Item, Output, excerpt
from judgehouse.ingest.settings import SETTINGS_FILE
from judgehouse.ingest.settings.criteria import Direction, check_names, flags_for, require_directions
from judgehouse.ingest.store.items import Rejects
from judgehouse.ingest.store.pairing import meetings, pair_of, shared_prompts

A = TypeVar("A", bound=Result)

WORST_SHOWN = 3


class GateOptions(NamedTuple):
    """The options of the gate that only the files can show to be wrong."""

    system: str | None = None
    method: str = "baer"
    by: str | None = None
    adjustment: str = "none"


class Contents(NamedTuple):
    """The responses in the given files."""

    records: list[Item | Output]

    @property
    def kind(self) -> Kind:
        """The kind of item that they give."""
        last = self.records[-1]
        return last.kind if isinstance(last, Item) else PAIRS

    @property
    def has_labels(self) -> bool:
        return any(isinstance(record, Item) and (record.label is not None or record.grades) for record in self.records)

    @property
    def columns(self) -> set[str]:
        """The columns that can slice the items."""
        outputs = [record for record in self.records if isinstance(record, Output)]
        items = [record for record in self.records if isinstance(record, Item)]
        items += [pair_of(outputs[a], outputs[b]) for a, b in meetings(outputs, None)]
        return {name for item in items for name in item.extra} | {"category" for item in items if item.category}


@dataclass(frozen=True)
class FirstAnswer:
    """A command on files and a model, with the folder in which its project is kept."""

    folder: Path
    model: scratch.NamedModel
    criteria: Sequence[str] | Mapping[str, Any]
    """Each is a ready one's name or "name=A question?"; or all are as in the settings."""
    map: Mapping[str, str | Sequence[str]]
    encoding: str | None
    reporter: Reporter
    directions: Mapping[str, Direction] = field(default_factory=dict)
    choices: GateOptions = field(default_factory=GateOptions)

    @contextmanager
    def take_one(self, file: Path, question: EvalQuestion) -> Iterator[tuple[ProjectDir, str]]:
        """Give the project, and the name of the file's benchmark."""
        check_present([file])
        name = scratch.as_name(file.resolve().stem)
        settings, reading = self._settings([name], [file])
        if not reading.criteria:
            raise InputError("Say what to check, as in --criterion relevant, or --criterion 'polite=Is it polite?'.")
        require_directions(name, question.among(reading.criteria))
        check_marks(question, reading.criteria)
        contents = read_one(file, self.choices.system, reading, self.reporter)
        settings["files"] = [scratch.as_seen_from(self.folder, file)]
        with self._kept(name, settings, contents) as project:
            yield project, name

    @contextmanager
    def take_two(self, files: Mapping[str, Path]) -> Iterator[tuple[ProjectDir, str]]:
        """`files` has each system's file. Their benchmark is the same in either order, and holds one kind of item."""
        name = "-vs-".join(sorted(files))
        names = [f"{name}-graded"] if self.criteria else [name, f"{name}-answers"]
        settings, reading = self._settings(names, list(files.values()))
        require_directions(names[0], reading.criteria)
        if len(reading.criteria) > 1:
            raise InputError(f"Two files are compared on one criterion. Name one of: {', '.join(reading.criteria)}.")
        contents = read_two(files, reading, self.reporter)
        if self.choices.adjustment == "style" and contents.kind == ANSWERS:
            raise InputError("--adjustment style needs pairs, as answers have no opponent to be compared with.")
        name = names[0 if contents.kind == PAIRS else -1]
        settings["systems"] = {system: scratch.as_seen_from(self.folder, files[system]) for system in sorted(files)}
        with self._kept(name, settings, contents) as project:
            yield project, name

    def judge(self, project: ProjectDir, benchmark: str, max_cost: float | None) -> None:
        options = RunOptions(RunScope((benchmark,)), max_cost=max_cost, says_cost=True)
        try:
            run_project(project, options, self.reporter)
        except JudgehouseError as error:
            # Such an error may name a setting, and the user has never seen the file.
            raise type(error)(f"{error}\nThe settings are in {self.folder / SETTINGS_FILE}.") from None

    def judge_of(self, project: ProjectDir, benchmark: str) -> str:
        (name,) = project.settings.benchmark(benchmark).judges or []
        return name

    def finish(self, answer: A, worst: int | None, surer_step: str) -> A:
        """Add the worst cases, and a next step that works from where the user stands."""
        step = answer.next_step or surer_step
        if not self._is_found_unasked():
            step = step.replace("`judgehouse ", f"`judgehouse --project {shlex.quote(str(self.folder))} ")
        return replace(answer, next_step=step, worst_shown=WORST_SHOWN if worst is None else worst)

    @contextmanager
    def _kept(self, benchmark: str, settings: Mapping[str, Any], contents: Contents) -> Iterator[ProjectDir]:
        if self.choices.by is not None:
            slice_column(self.choices.by, contents.columns)
        with scratch.kept_project(self.folder, self.model, benchmark, settings, self.reporter) as project:
            if self.choices.method != "baer":
                judge = self.judge_of(project, benchmark)
                methods = methods_to_come(project, benchmark, judge, contents.kind, contents.has_labels)
                one_of("method", self.choices.method, methods)
            yield project

    def _is_found_unasked(self) -> bool:
        with suppress(InputError):
            return ProjectDir.find().root == self.folder.resolve()
        return False

    def _settings(self, names: list[str], files: list[Path]) -> tuple[dict[str, Any], ReadOptions]:
        """The benchmark's criteria stay until others are named, and its map for as long as the files fit it."""
        kept = scratch.kept_benchmark(self.folder, names)
        settings: dict[str, Any] = {"map": {**kept.get("map", {}), **self.map}, "encoding": self.encoding}
        settings["criteria"] = _criteria(self.criteria, kept.get("criteria", {}), self.directions)
        entry = scratch.tried(names[0], settings | {"labels": kept.get("labels")})
        reading = ReadOptions(entry.map, labels=entry.labels, encoding=entry.encoding, criteria=entry.criteria)
        try:
            for file in files if settings["map"] != self.map else ():
                describe_files([str(file)], reading)
        except InputError:
            return settings | {"map": dict(self.map)}, replace(reading, map=self.map)
        return settings, reading


def _criteria(
    named: Sequence[str] | Mapping[str, Any], kept: list[str] | dict[str, Any], directions: Mapping[str, Direction]
) -> dict[str, Any]:
    """A criterion that the project has keeps what is not said anew, such as a scale."""
    kept = dict.fromkeys(kept, True) if isinstance(kept, list) else kept
    if isinstance(named, Mapping):
        criteria = dict(named) or kept
    else:
        questions = {name.strip(): question.strip() for name, _, question in (text.partition("=") for text in named)}
        criteria = {n: _asking(n, kept.get(n, True), q, n in directions) for n, q in questions.items()} or kept
    check_names(directions, criteria)
    for name, better in directions.items():
        entry = {"question": criteria[name]} if isinstance(criteria[name], str) else criteria[name]
        criteria[name] = (dict(entry) if isinstance(entry, Mapping) else {}) | {"better": better}
    return criteria


def _asking(name: str, entry: Any, question: str, has_flag: bool) -> Any:
    """A direction belongs to its question: "Is it rude?" may have become "Is it polite?"."""
    if not question or not isinstance(entry, dict):
        return question or entry
    if question == entry.get("question"):
        return entry
    if entry.get("better") == "lower" and not has_flag:
        raise InputError(f"Lower was better on {name}, and its question has changed. Say again: {flags_for(name)}.")
    return {key: value for key, value in entry.items() if key != "better"} | {"question": question}


def check_present(files: Sequence[Path]) -> None:
    if absent := [file for file in files if not file.exists()]:
        raise InputError(f"There is no file {absent[0]}. With --model, name a file of responses and not a system.")


def system_names(one: Path, other: Path) -> tuple[str, str]:
    """Name two systems by the first thing that tells their files apart: the name, a folder, or the ending."""
    check_present([one, other])
    if one.samefile(other):
        raise InputError(f"{one} and {other} are the same file. Name two files, one for each system.")
    # Links are not followed, so that `latest.csv` is the same system every night.
    stems = [[Path(file.name.removesuffix(".gz")).stem, *file.absolute().parts[-2::-1]] for file in (one, other)]
    for names in (*zip(*stems, strict=False), (one.name, other.name)):
        first, second = map(as_name, names)
        if first != second and ".." not in names:
            return first, second
    first, second = (f"{as_name(one.stem)}-{1 + (a > b)}" for a, b in ((one, other), (other, one)))
    return first, second


def read_one(file: Path, system: str | None, reading: ReadOptions, reporter: Reporter) -> Contents:
    """Return what it holds, once it is plain that this system can be checked."""
    report_descriptions(describe_files([str(file)], reading), reporter)
    records, by_system = _contents(file, read_items([str(file)], reading)), dict[str, list[Item]]()
    for item in (record for record in records if isinstance(record, Item)):
        by_system.setdefault(item.responses[0].system or "default", []).append(item)
    system = checked_system(system or "", by_system)
    _check_context(by_system[system], reading, system if len(by_system) > 1 else "")
    return Contents(records)


def read_two(files: Mapping[str, Path], reading: ReadOptions, reporter: Reporter) -> Contents:
    """Return what they hold, once it is plain that the two can be compared."""
    for system, file in files.items():
        report_descriptions(describe_files([str(file)], replace(reading, system=system)), reporter)
    one, other = (_contents(file, read_systems({name: str(file)}, reading, Path())) for name, file in files.items())
    both = " and ".join(map(str, files.values()))
    if isinstance(one[-1], Item) != isinstance(other[-1], Item) and not reading.criteria:
        raise InputError(
            f"Only one of {both} has a column of references or labels. Give it to both, to have each answer graded; "
            "or to neither, to have the judge choose between them."
        )
    records = [*one, *other]
    if not [group for group in shared_prompts(records, list(map(PromptRow.of, records))) if len(group) > 1]:
        examples = " and ".join(f"{excerpt(side[0].prompt)} ({side[0].origin})" for side in (one, other))
        raise InputError(f"{both} have no prompt in common. Their first are {examples}.")
    for side in (one, other):
        _check_context([record for record in side if isinstance(record, Item)], reading)
    return Contents(records)


def _check_context(items: list[Item], reading: ReadOptions, whose: str = "") -> None:
    """The run that follows warns of single responses without one."""
    check_items(items, needing_context(reading.criteria, reading.map), Reporter(), whose)


def _contents(file: Path, records: Iterable[object]) -> list[Item | Output]:
    rejects, responses = Rejects(skip=False, can_skip=False), list[Item | Output]()
    for record in records:
        if isinstance(record, BadRow):
            rejects.add(record)
        elif isinstance(record, Item | Output):
            responses.append(replace(record, written={}))
    rejects.check()
    if not responses:
        raise InputError(f"{file} holds no responses. Check what wrote it.")
    return responses
