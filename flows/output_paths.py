"""Checks where a command is to write: never over an input or a setting, and never into a store."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from judgehouse.ingest.errors import InputError, JudgehouseError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.settings import SETTINGS_FILE
from judgehouse.ingest.store.status import Summary
from judgehouse.ingest.writing import FORMATS

# These take a while to import, and an output that is new needs none of them.
if TYPE_CHECKING:
    from judgehouse.ingest.readers import Sources
    from judgehouse.ingest.store.writer import Store


def protect_inputs(project: ProjectDir, store: "Store", names: "Sources", folder: Path = Path()) -> None:
    """Record the files that a command has taken rows from, so that no later output replaces one."""
    from judgehouse.ingest.readers.files import find_sources
    from judgehouse.ingest.store.revisions import record_given_files

    with store.open() as db:
        files = [source.path for source in find_sources(names, folder) if source.rows is None]
        record_given_files(db, project.root, files)


def check_output(project: ProjectDir, path: Path, given: Iterable[Path] = (), endings: Sequence[str] = FORMATS) -> None:
    """`given` are the files that this command reads."""
    if path.suffix.lower() not in endings:
        raise InputError(f"{path}: end the output's name with one of {', '.join(endings)}.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist. Make it first.")
    check_harmless(project, path, given)


def check_harmless(project: ProjectDir, path: Path, given: Iterable[Path] = ()) -> None:
    if _is_in_a_store(project, path):
        raise InputError(f"{path} is in the store, which only judgehouse writes to. Name another output.")
    if not path.exists():
        return
    if _is_among(path, map(project.root.joinpath, project.settings_files)):
        raise InputError(f"{path} is part of the project's settings, and would be overwritten. Name another output.")
    if _is_among(path, given) or _is_input(project, path):
        raise InputError(f"{path} is also an input, and would be overwritten. Name another output.")


def _is_in_a_store(project: ProjectDir, path: Path) -> bool:
    """Either a link, or what it points to."""
    folders = {*path.resolve().parents, *(path.parent.resolve() / path.name).parents}
    stores = [project.store, *(ProjectDir(folder).store for folder in folders if (folder / SETTINGS_FILE).exists())]
    return any(_is_among(folder, stores) for folder in folders)


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    for other in others:
        with suppress(OSError, ValueError):
            if path.samefile(other):
                return True
    return False


def _is_input(project: ProjectDir, path: Path) -> bool:
    from judgehouse.ingest.readers.files import find_sources
    from judgehouse.ingest.store.revisions import path_ids

    files = list[Path]()
    for name in {name for entry in project.settings.benchmarks.values() for name in (*entry.files, *entry.questions)}:
        with suppress(InputError):
            files += [source.path for source in find_sources([name], project.root)]
    return _is_among(path, files) or not path_ids(project.root, path).isdisjoint(_given_files(project))


def _given_files(project: ProjectDir) -> Sequence[str]:
    from judgehouse.ingest.store.writer import hold_store

    if not Summary.read(project.store):
        # Whoever opens the store writes it again. It may be held, and a reader may have no right to take the lock.
        with suppress(JudgehouseError, OSError), hold_store(project.store, "export", wait=0) as store:
            if store.path.exists():
                store.save_status()
    return (Summary.read(project.store) or Summary()).given_files
