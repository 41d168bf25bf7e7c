"""Tells apart judges, or systems, that have one model's name on different servers.

A call's id holds no address, so that a judge can move at no cost. Of namesakes, one keeps that plain id, and each other
gets a mark in its id. A file in the store says who has made calls under which mark, and where.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from judgehouse.ingest.engines import server
from judgehouse.ingest.engines.base import Model
from judgehouse.ingest.errors import EngineError, InputError
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.side_files import write_side_file

PLAIN = ""

_FILE = Path("store", "namesakes.json")


class Callers(BaseModel):
    """Who has made calls under one mark."""

    names: list[str] = []
    servers: list[str] = []
    shared_by: list[str] = []
    """Judges whose stored calls cannot be told apart. They keep one mark until a benchmark has two of them."""


Marks = dict[str, Callers]
_NOTED = TypeAdapter(dict[str, Marks])


def key_of(section: str, model_id: str) -> str:
    return f"{section} {model_id}"


def tell_apart(settings: Settings, root: Path) -> None:
    """Give each served judge and system its mark."""
    noted = read_noted(root)
    has_marks = any(marks.keys() - {PLAIN} for marks in noted.values())
    for section, entries in (("judges", settings.judges), ("systems", settings.systems)):
        served = {name: own for name, own in entries.items() if own.is_served}
        for name, own in served.items():
            own.name_as(section, name, PLAIN)
        if not has_marks and len({own.model for own in served.values()}) == len(served):
            continue
        alike: dict[str, dict[str, set[str]]] = defaultdict(dict)
        for name, own in served.items():
            # A run says what is wrong with its arguments.
            with suppress(EngineError):
                alike[key_of(section, server.identify(own, root).model_id)][name] = _servers(own)
        for key, namesakes in alike.items():
            for name, mark in _marks(settings, namesakes, noted.get(key, {})):
                served[name].name_as(section, name, mark)


def note_caller(settings: ModelSettings, model: Model, root: Path) -> None:
    """Call before a model's first request. Its name and servers leave any other mark that they had."""
    if not (entry := settings.entry):
        return
    plain = replace(model, options={name: own for name, own in model.options.items() if name != server.MARK})
    noted, servers = read_noted(root), _servers(settings)
    before, marks = _NOTED.dump_json(noted), noted.setdefault(key_of(entry.section, plain.model_id), {})
    for own in marks.values():
        own.names, own.servers = sorted({*own.names} - {entry.name}), sorted({*own.servers} - servers)
    own = marks.setdefault(entry.mark, Callers())
    own.names, own.servers = sorted({*own.names, entry.name}), sorted(servers)
    if _NOTED.dump_json(noted) != before:
        save_noted(root / _FILE.parent, noted)


def read_noted(root: Path) -> dict[str, Marks]:
    try:
        return _NOTED.validate_json((root / _FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except ValidationError:
        raise InputError(
            f"{root / _FILE} is damaged. Restore it from a copy, or delete it: of judges that have one model's name, "
            "the first in the settings then gets the calls that were made first."
        ) from None


def save_noted(store: Path, noted: Mapping[str, Marks]) -> None:
    if store.is_dir():
        write_side_file(store / _FILE.name, _NOTED.dump_python(dict(noted)))


def _marks(settings: Settings, servers: Mapping[str, set[str]], noted: Marks) -> Iterator[tuple[str, str]]:
    """Calls stay with the server that answered them, or else with the name that has moved away from it."""
    shared = noted.get(PLAIN, Callers()).shared_by
    if any(len(settings.live_judges(benchmark).keys() & shared) > 1 for benchmark in settings.benchmarks):
        shared = []
    groups = _by_server({name: own | ({PLAIN} if name in shared else set()) for name, own in servers.items()})
    free, marks = dict(noted), dict[int, str]()
    for field in ("servers", "names"):
        for place, group in enumerate(groups):
            fitting = (mark for mark, own in free.items() if {*getattr(own, field)} & {*getattr(group, field)})
            if place not in marks and (mark := next(fitting, None)) is not None:
                marks[place] = mark
                del free[mark]
    for place, group in enumerate(groups):
        if place not in marks:
            unused = (str(number) for number in count(2) if str(number) not in {*noted, *marks.values()})
            marks[place] = next(unused) if PLAIN in marks.values() else PLAIN
        yield from ((name, marks[place]) for name in group.names)


def _by_server(servers: Mapping[str, set[str]]) -> list[Callers]:
    """Group the names that share a server, in the order of the settings."""
    groups: list[Callers] = []
    for name, own in servers.items():
        if not (group := next((group for group in groups if own.intersection(group.servers)), None)):
            groups.append(group := Callers())
        group.names.append(name)
        group.servers += own
    return groups


def _servers(settings: ModelSettings) -> set[str]:
    """A query may hold a key. A provider is one server, whatever gateway the environment names."""
    return {url.partition("?")[0].rstrip("/") for url in settings.urls} or {str(settings.provider)}
