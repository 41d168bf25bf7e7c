"""For `compare` and `check` on files and a model: from the files to a judged benchmark in a kept project."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from judgehouse.flows.decide import given_files as given
from judgehouse.flows.decide import scratch_project as scratch
from judgehouse.flows.decide.answer import Answer
from judgehouse.flows.decide.check import Demands
from judgehouse.flows.decide.question import slice_column
from judgehouse.flows.judge.agenda import Choice
from judgehouse.flows.judge.methods import methods_to_come
from judgehouse.flows.judge.run import RunOptions, run_project
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError, JudgehouseError, one_of
from judgehouse.ingest.kinds import ANSWERS, PAIRS
from judgehouse.ingest.project import SETTINGS_FILE, Project
from judgehouse.ingest.readers import ReadOptions, describe_files
from judgehouse.ingest.settings.criteria import Direction
from judgehouse.ingest.settings.directions import check_names, flags_for, require_directions

A = TypeVar("A", bound=Answer)

WORST_SHOWN = 3


class Choices(NamedTuple):
    """The options of the gate that only the files can show to be wrong."""

    system: str | None = None
    method: str = "baer"
    by: str | None = None
    adjustment: str = "none"


@dataclass(frozen=True)
class FirstAnswer:
    folder: Path
    model: scratch.Model
    criteria: Sequence[str] | Mapping[str, Any]
    """Each is a ready one's name or "name=A question?"; or all are as in the settings."""
    map: Mapping[str, str | Sequence[str]]
    encoding: str | None
    reporter: Reporter
    directions: Mapping[str, Direction] = field(default_factory=dict)
    choices: Choices = field(default_factory=Choices)

    @contextmanager
    def take_one(self, file: Path, demands: Demands) -> Iterator[tuple[Project, str]]:
        """Give the project, and the name of the file's benchmark."""
        given.check_present([file])
        name = scratch.as_name(file.resolve().stem)
        settings, reading = self._settings([name], [file])
        if not reading.criteria:
            raise InputError("Say what to check, as in --criterion relevant, or --criterion 'polite=Is it polite?'.")
        require_directions(name, demands.on(reading.criteria))
        demands.fit(reading.criteria)
        contents = given.read_one(file, self.choices.system, reading, self.reporter)
        settings["files"] = [scratch.as_seen_from(self.folder, file)]
        with self._kept(name, settings, contents) as project:
            yield project, name

    @contextmanager
    def take_two(self, files: Mapping[str, Path]) -> Iterator[tuple[Project, str]]:
        """`files` has each system's file. Their benchmark is the same in either order, and holds one kind of item."""
        name = "-vs-".join(sorted(files))
        names = [f"{name}-graded"] if self.criteria else [name, f"{name}-answers"]
        settings, reading = self._settings(names, list(files.values()))
        require_directions(names[0], reading.criteria)
        if len(reading.criteria) > 1:
            raise InputError(f"Two files are compared on one criterion. Name one of: {', '.join(reading.criteria)}.")
        contents = given.read_two(files, reading, self.reporter)
        if self.choices.adjustment == "style" and contents.kind == ANSWERS:
            raise InputError("--adjustment style needs pairs, as answers have no opponent to be compared with.")
        name = names[0 if contents.kind == PAIRS else -1]
        settings["systems"] = {system: scratch.as_seen_from(self.folder, files[system]) for system in sorted(files)}
        with self._kept(name, settings, contents) as project:
            yield project, name

    def judge(self, project: Project, benchmark: str, max_cost: float | None) -> None:
        options = RunOptions(Choice((benchmark,)), max_cost=max_cost, says_cost=True)
        try:
            run_project(project, options, self.reporter)
        except JudgehouseError as error:
            # Such an error may name a setting, and the user has never seen the file.
            raise type(error)(f"{error}\nThe settings are in {self.folder / SETTINGS_FILE}.") from None

    def judge_of(self, project: Project, benchmark: str) -> str:
        (name,) = project.settings.benchmark(benchmark).judges or []
        return name

    def finish(self, answer: A, worst: int | None, surer_step: str) -> A:
        """Add the worst cases, and a next step that works from where the user stands."""
        step = answer.next_step or surer_step
        if not self._is_found_unasked():
            step = step.replace("`judgehouse ", f"`judgehouse --project {shlex.quote(str(self.folder))} ")
        return replace(answer, next_step=step, worst_shown=WORST_SHOWN if worst is None else worst)

    @contextmanager
    def _kept(self, benchmark: str, settings: Mapping[str, Any], contents: given.Contents) -> Iterator[Project]:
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
            return Project.find().root == self.folder.resolve()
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
        found = dict(named) or kept
    else:
        questions = {name.strip(): question.strip() for name, _, question in (text.partition("=") for text in named)}
        found = {n: _asking(n, kept.get(n, True), q, n in directions) for n, q in questions.items()} or kept
    check_names(directions, found)
    for name, better in directions.items():
        entry = {"question": found[name]} if isinstance(found[name], str) else found[name]
        found[name] = (dict(entry) if isinstance(entry, Mapping) else {}) | {"better": better}
    return found


def _asking(name: str, entry: Any, question: str, has_flag: bool) -> Any:
    """A direction belongs to its question: "Is it rude?" may have become "Is it polite?"."""
    if not question or not isinstance(entry, dict):
        return question or entry
    if question == entry.get("question"):
        return entry
    if entry.get("better") == "lower" and not has_flag:
        raise InputError(f"Lower was better on {name}, and its question has changed. Say again: {flags_for(name)}.")
    return {key: value for key, value in entry.items() if key != "better"} | {"question": question}
