"""Checks where a command is to write: never over an input or a setting, and never into a store."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import SETTINGS_FILE, Project
from judgehouse.ingest.store.warehouse import open_warehouse
from judgehouse.ingest.writing import FORMATS


def check_output(project: Project, path: Path, given: Iterable[Path] = (), endings: Sequence[str] = FORMATS) -> None:
    """`given` are the files that this command reads."""
    if path.suffix.lower() not in endings:
        raise InputError(f"{path}: end the output's name with one of {', '.join(endings)}.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist. Make it first.")
    check_harmless(project, path, given)


def check_harmless(project: Project, path: Path, given: Iterable[Path] = ()) -> None:
    if _is_in_a_store(project, path):
        raise InputError(f"{path} is in the store, which only judgehouse writes to. Name another output.")
    if not path.exists():
        return
    if _is_among(path, _settings_files(project)):
        raise InputError(f"{path} is part of the project's settings, and would be overwritten. Name another output.")
    if _is_among(path, given) or _is_input(project, path):
        raise InputError(f"{path} is also an input, and would be overwritten. Name another output.")


def _is_in_a_store(project: Project, path: Path) -> bool:
    """Either a link, or what it points to."""
    folders = {*path.resolve().parents, *(path.parent.resolve() / path.name).parents}
    stores = [project.store, *(Project(folder).store for folder in folders if (folder / SETTINGS_FILE).exists())]
    return any(_is_among(folder, stores) for folder in folders)


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    for other in others:
        with suppress(OSError, ValueError):
            if path.samefile(other):
                return True
    return False


def _settings_files(project: Project) -> Iterator[Path]:
    settings = project.settings
    names = [SETTINGS_FILE, *(head.file for head in settings.heads.values())]
    names += [protocol.template for protocol in settings.protocols.values() if protocol.template]
    names += [name for entry in settings.benchmarks.values() for name in (entry.guidelines, *entry.heads) if name]
    yield from (project.root / name for name in names)
    yield from (project.root / "models").rglob("*")


def _is_input(project: Project, path: Path) -> bool:
    # They take a while to import, and an output that is new needs none of them.
    from judgehouse.ingest.readers.files import find_sources
    from judgehouse.ingest.store.call_cache import if_free
    from judgehouse.ingest.store.given_files import named_sources, was_given

    if was_given(project, path):
        return True
    files, sources = list[Path](), set[str]()
    for name in {name for entry in project.settings.benchmarks.values() for name in entry.files}:
        with suppress(InputError):
            files += [source.path for source in find_sources([name], project.root)]
    # A reader may have no right to take the lock.
    with suppress(OSError), if_free(project) as raw:
        sources = named_sources(raw) if raw else sources
    if not sources:
        with suppress(InputError), open_warehouse(project) as db:
            sources = named_sources(db)
    return _is_among(path, [*files, *(project.root / source for source in sources)])
