"""What `compare` and `check` are given in place of a system's name: a file, a column, rows, or code that answers."""

import os
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Any

from judgehouse.flows.decide.scratch_project import as_name
from judgehouse.flows.judge.systems import CodeSystem
from judgehouse.flows.load.summary import report_descriptions
from judgehouse.flows.question import COMMAND, names_code
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers import ReadOptions, describe_files, read_items, read_systems, sources_of
from judgehouse.ingest.readers.columns import fold
from judgehouse.ingest.readers.fields import is_blank
from judgehouse.ingest.readers.rows import Source
from judgehouse.ingest.records import BadRow, Item, Output, Question
from judgehouse.ingest.settings.schema import SystemSettings
from judgehouse.ingest.store.items import Rejects
from judgehouse.ingest.user_code.functions import Function, name_of


@dataclass(frozen=True)
class Side:
    """One system. It has a `source` of responses, or else it is code: `settings` name that, or it is `function`."""

    names: Sequence[str]
    """What it could be called. The first that tells it from the others is taken."""
    source: Path | Source | None = None
    column: str | None = None
    """Of its responses, where one file has several systems'."""
    other_columns: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    function: Function | None = None

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def file(self) -> Path | None:
        return self.source if isinstance(self.source, Path) else None

    @property
    def sources(self) -> list[str | Source]:
        """As the readers take them. Code has none."""
        if isinstance(self.source, Source):
            return [self.source._replace(name=f"the rows of {self.name}")]
        return [str(self.source)] if self.source else []

    @property
    def title(self) -> str:
        """What a message calls it."""
        place = str(self.file) if self.file else self.name
        return f"the column {self.column} of {place}" if self.column else place

    def reading(self, usual: ReadOptions) -> ReadOptions:
        if not self.column:
            return usual
        return replace(usual, map={**usual.map, "response": self.column}, skipped=self.other_columns)

    def read(self, reading: ReadOptions, reporter: Reporter, is_alone: bool) -> list[Item | Output]:
        """Alone, its rows keep the systems that they name."""
        (source,) = self.sources
        reading = self.reading(reading)
        if is_alone and not self.column:
            report_descriptions(describe_files([source], reading), reporter)
            return _responses(self.title, read_items([source], reading))
        report_descriptions(describe_files([source], replace(reading, system=self.name)), reporter)
        records = _responses(self.title, read_systems({self.name: source}, reading, Path()))
        return list(map(_failed_if_empty, records)) if self.other_columns else records

    def system(self, limits: dict[str, Any]) -> CodeSystem:
        """Raises InputError if its code cannot be found. `limits` are its `concurrency` and `timeout`, if given."""
        settings = SystemSettings(**self.settings, **limits)
        if self.function:
            return CodeSystem.of_callable(self.name, settings, self.function)
        return CodeSystem.named(self.name, settings, Path.cwd())


def sides_of(given: Sequence[Any], columns: Sequence[str] = (), names: Sequence[str] = ()) -> list[Side]:
    """Return them with names that differ. With `columns`, the one thing given has a system in each."""
    sides = [_side(each, _name_by_place(place, len(given))) for place, each in enumerate(given)]
    if columns:
        sides = _in_columns(sides, columns)
    else:
        _check_different(sides)
    if names and (len(names) != len(sides) or len(set(map(as_name, names))) < len(names)):
        raise InputError(f"Give {len(sides)} different names, one for each system.")
    chosen = list(map(as_name, names)) or _told_apart([side.names for side in sides])
    return [replace(side, names=[name]) for side, name in zip(sides, chosen, strict=True)]


def _name_by_place(place: int, count: int) -> str:
    if count == 1:
        return "data"
    return "old" if place == count - 1 else "new" if count == 2 else f"new-{place + 1}"


def _side(given: Any, by_place: str) -> Side:
    if callable(given):
        return Side([by_place if (name := name_of(given)) == "function" else name, by_place], function=given)
    if not isinstance(given, str | os.PathLike):
        if len(sources := sources_of(given)) > 1 or isinstance(source := sources[0], str):
            raise InputError("Give each system as one file, a frame, a list of dicts or a callable.")
        return Side([by_place], source)
    if isinstance(given, str) and names_code(given):
        return _code(given, by_place)
    if not (file := Path(given).expanduser()).exists():
        raise InputError(
            f"There is no file {file}. With --model, name a file of responses or a function such as bot:answer, and "
            "not a system."
        )
    # Links are not followed, so that `latest.csv` is the same system every night.
    folders = [folder for folder in file.absolute().parts[-2:0:-1] if folder != ".."]
    return Side([Path(file.name.removesuffix(".gz")).stem, *folders, file.name], file)


def _code(text: str, by_place: str) -> Side:
    if not text.startswith(COMMAND):
        module, _, function = text.rpartition(":")
        path = Path(module.removesuffix(".py") if module.endswith(".py") else module.replace(".", "/"))
        return Side([path.name, function, *path.parts[-2::-1], by_place], settings={"function": text})
    try:
        words = shlex.split(text.removeprefix(COMMAND))
    except ValueError:
        words = []
    if not words:
        raise InputError(f"{text} is no command. Write it as in 'command:node ask.js', with its quotes closed.")
    scripts = [Path(word).stem for word in words if os.path.isfile(word)]  # noqa: PTH113
    return Side([(scripts or [Path(words[0]).stem])[-1], by_place], settings={"command": words})


def _in_columns(sides: list[Side], columns: Sequence[str]) -> list[Side]:
    if len(sides) > 1 or sides[0].source is None:
        raise InputError("--column goes with one file, which has each system's responses in a column.")
    for one, other in (pair for pair in combinations(columns, 2) if fold(pair[0]) == fold(pair[1])):
        raise InputError(
            f"--column {one} and --column {other} name one column, as case and punctuation make no difference. "
            "Name each system's once, or rename one in the file."
        )
    return [
        replace(sides[0], names=[column], column=column, other_columns=tuple(c for c in columns if c != column))
        for column in columns
    ]


def _check_different(sides: Sequence[Side]) -> None:
    files = [side.file for side in sides if side.file]
    for place, one in enumerate(files):
        for other in filter(one.samefile, files[place + 1 :]):
            raise InputError(f"{one} and {other} are the same file. Name one file for each system.")


def _told_apart(written: Sequence[Sequence[str]]) -> list[str]:
    """Those with the same first name go by the first of their others that differ, or else get numbers."""
    choices = [list(map(as_name, names)) for names in written]
    chosen, groups = [names[0] for names in choices], defaultdict(list)
    for place, name in enumerate(chosen):
        groups[name].append(place)
    for places in (places for places in groups.values() if places[1:]):
        levels = [*zip(*(choices[at] for at in places), strict=False), [choices[at][-1] for at in places]]
        for place, name in zip(places, next((n for n in levels if len(set(n)) == len(n)), ()), strict=False):
            chosen[place] = name
    counts, seen = Counter(chosen), Counter[str]()
    for place in sorted(range(len(chosen)), key=lambda place: list(written[place])):
        if counts[name := chosen[place]] > 1:
            seen[name] += 1
            chosen[place] = f"{name}-{seen[name]}"
    return chosen


def _responses(title: str, records: Iterable[object]) -> list[Item | Output]:
    rejects, responses = Rejects(skip=False, can_skip=False), list[Item | Output]()
    for record in records:
        if isinstance(record, BadRow):
            rejects.add(record)
        elif isinstance(record, Item | Output):
            responses.append(replace(record, written={}))
    rejects.check()
    if not responses:
        raise InputError(f"{title} holds no responses. Check what wrote it.")
    return responses


def _failed_if_empty(record: Item | Output) -> Item | Output:
    """Where systems share their rows, an empty cell is the only way to show that one was not run. It wins nothing."""
    (response,) = record.responses
    if response.error or not is_blank(response.text):
        return record
    failed = response._replace(error="Its cell is empty.")
    return replace(record, response=failed) if isinstance(record, Output) else replace(record, responses=(failed,))


def questions_in(records: Iterable[Item | Output]) -> list[Question]:
    """Return what another system was asked."""
    questions = {}
    for record in records:
        extra = dict(record.extra)
        question = Question(record.origin, record.prompt, (), None, record.category, record.split, extra)
        if isinstance(record, Output):
            question.context = record.response.context
        else:
            question.references, question.context = record.references, record.context
            extra |= {"source_id": record.id.partition("/")[2]} if record.id else {}
        # A row with several annotators gives its item several times.
        questions[record.origin, question.prompt] = question
    return list(questions.values())
