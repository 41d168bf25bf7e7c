"""The files that `compare` or `check` is given with a model. They are read in full before anything is kept or paid."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from judgehouse.flows.decide.question import checked_system
from judgehouse.flows.decide.scratch_project import as_name
from judgehouse.flows.judge.context import check_items, needing_context
from judgehouse.flows.load.account import report_understood
from judgehouse.flows.load.authors import read_systems
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.kinds import PAIRS, Kind
from judgehouse.ingest.prompts import Asked
from judgehouse.ingest.readers import ReadOptions, describe_files, read_items
from judgehouse.ingest.records import BadRow, Item, Output, excerpt
from judgehouse.ingest.store.pairing import meetings, pair_of, shared_prompts
from judgehouse.ingest.store.rejects import Rejects


class Contents(NamedTuple):
    records: list[Item | Output]

    @property
    def kind(self) -> Kind:
        """That of the items which they give."""
        last = self.records[-1]
        return last.kind if isinstance(last, Item) else PAIRS

    @property
    def has_labels(self) -> bool:
        return any(isinstance(own, Item) and (own.label is not None or own.grades) for own in self.records)

    @property
    def columns(self) -> set[str]:
        """Those that can slice the items."""
        outputs = [own for own in self.records if isinstance(own, Output)]
        items = [own for own in self.records if isinstance(own, Item)]
        items += [pair_of(outputs[a], outputs[b]) for a, b in meetings(outputs, None)]
        return {name for item in items for name in item.extra} | {"category" for item in items if item.category}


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
    report_understood(describe_files([str(file)], reading), reporter)
    records, by_system = _contents(file, read_items([str(file)], reading)), dict[str, list[Item]]()
    for item in (own for own in records if isinstance(own, Item)):
        by_system.setdefault(item.responses[0].system or "default", []).append(item)
    system = checked_system(system or "", by_system)
    _check_context(by_system[system], reading, system if len(by_system) > 1 else "")
    return Contents(records)


def read_two(files: Mapping[str, Path], reading: ReadOptions, reporter: Reporter) -> Contents:
    """Return what they hold, once it is plain that the two can be compared."""
    for system, file in files.items():
        report_understood(describe_files([str(file)], replace(reading, system=system)), reporter)
    one, other = (_contents(file, read_systems({name: str(file)}, reading, Path())) for name, file in files.items())
    both = " and ".join(map(str, files.values()))
    if isinstance(one[-1], Item) != isinstance(other[-1], Item) and not reading.criteria:
        raise InputError(
            f"Only one of {both} has a column of references or labels. Give it to both, to have each answer graded; "
            "or to neither, to have the judge choose between them."
        )
    records = [*one, *other]
    if not [own for own in shared_prompts(records, list(map(Asked.of, records))) if len(own) > 1]:
        examples = " and ".join(f"{excerpt(own[0].prompt)} ({own[0].origin})" for own in (one, other))
        raise InputError(f"{both} have no prompt in common. Their first are {examples}.")
    for own in (one, other):
        _check_context([record for record in own if isinstance(record, Item)], reading)
    return Contents(records)


def _check_context(items: list[Item], reading: ReadOptions, whose: str = "") -> None:
    """The run that follows warns of single responses without one."""
    check_items(items, needing_context(reading.criteria, reading.map), Reporter(), whose)


def _contents(file: Path, records: Iterable[object]) -> list[Item | Output]:
    rejects, found = Rejects(skip=False, can_skip=False), list[Item | Output]()
    for record in records:
        if isinstance(record, BadRow):
            rejects.add(record)
        elif isinstance(record, Item | Output):
            found.append(replace(record, written={}))
    rejects.check()
    if not found:
        raise InputError(f"{file} holds no responses. Check what wrote it.")
    return found
