"""The files that `compare` or `check` is given with a model. They are read in full before anything is kept or paid."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from judgehouse.flows.deciding.scratch_project import as_name
from judgehouse.flows.loading.account import report_understood
from judgehouse.flows.loading.authors import read_systems
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.prompts import Asked
from judgehouse.ingest.readers import ReadOptions, describe_files, read_items
from judgehouse.ingest.records import BadRow, Item, Output, excerpt
from judgehouse.ingest.store.pairing import shared_prompts
from judgehouse.ingest.store.rejects import Rejects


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


def read_one(file: Path, reading: ReadOptions, reporter: Reporter) -> None:
    report_understood(describe_files([str(file)], reading), reporter)
    _contents(file, read_items([str(file)], reading))


def read_two(files: Mapping[str, Path], reading: ReadOptions, reporter: Reporter) -> bool:
    """Return whether each response is graded alone, once it is plain that the two can be compared."""
    for system, file in files.items():
        report_understood(describe_files([str(file)], replace(reading, system=system)), reporter)
    one, other = (_contents(file, read_systems({name: str(file)}, reading, Path())) for name, file in files.items())
    both = " and ".join(map(str, files.values()))
    if (is_graded := isinstance(one[-1], Item)) != isinstance(other[-1], Item) and not reading.criteria:
        raise InputError(
            f"Only one of {both} has a column of references or labels. Give it to both, to have each answer graded; "
            "or to neither, to have the judge choose between them."
        )
    records = [*one, *other]
    if not [own for own in shared_prompts(records, list(map(Asked.of, records))) if len(own) > 1]:
        examples = " and ".join(f"{excerpt(own[0].prompt)} ({own[0].origin})" for own in (one, other))
        raise InputError(f"{both} have no prompt in common. Their first are {examples}.")
    return is_graded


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
