"""Tells apart judges, or systems, that have one model's name on different servers.

A call's id holds no address, so that a judge can move at no cost. Of namesakes, one keeps that plain id, and each other
gets a mark in its id. A file in the store says who has made calls under which mark, and where.
If it is lost, the store's assignments still say which judge has which.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from duckdb import DuckDBPyConnection
from pydantic import BaseModel, TypeAdapter

from judgehouse.ingest.engines import server
from judgehouse.ingest.engines.base import Model
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.files import RAW, read_side_file, write_side_file

PLAIN = ""

_FILE = Path("store", "namesakes.json")
_ASSIGNED = f"""
    with marked as (
        select judge, benchmark, added_at, coalesce(identity::json ->> '$.options.{server.MARK}', '') as mark
        from assignments join experts using (expert_id) join models using (model_id)
        where engine = 'server' and name = ? and list_contains(?, judge)
        qualify mark = arg_max(mark, added_at) over (partition by judge)
    ),
    uses as (select mark, judge, benchmark, min(added_at) as since from marked group by all)
    select mark, list(distinct judge) filter (since = first_since),
        if(count(distinct benchmark) = count(*) and count(distinct judge) > 1, list(distinct judge), [])
    from (select *, min(since) over (partition by mark) as first_since from uses) group by mark
"""


class Callers(BaseModel):
    """Who has made calls under one mark."""

    names: list[str] = []
    servers: list[str] = []
    shared_by: list[str] = []
    """Judges whose stored calls cannot be told apart. They keep one mark until a benchmark has two of them."""


Marks = dict[str, Callers]
_NOTED = TypeAdapter(dict[str, Marks])


def tell_apart(settings: Settings, root: Path) -> None:
    """Give each served judge and system its mark."""
    noted = _read_noted(root) or {}
    has_marks = any(marks.keys() - {PLAIN} for marks in noted.values())
    for section, entries in (("judges", settings.judges), ("systems", settings.systems)):
        served = {name: entry for name, entry in entries.items() if entry.is_served}
        for name, entry in served.items():
            entry.name_as(section, name, PLAIN)
        if has_marks or len({entry.model for entry in served.values()}) < len(served):
            for key, namesakes in _by_model(section, served, root).items():
                for name, mark in _marks(settings, namesakes, noted.get(key, {})):
                    served[name].name_as(section, name, mark)


def recall_callers(
    settings: Settings, root: Path, open_store: Callable[[], AbstractContextManager[DuckDBPyConnection]]
) -> None:
    """Write the file anew if it is missing or damaged, so that no judge takes over another's calls."""
    served = {name: entry for name, entry in settings.judges.items() if entry.is_served}
    if not (served or any(entry.is_served for entry in settings.systems.values())) or _read_noted(root) is not None:
        return
    noted = {}
    if (root / "store" / RAW).exists():
        with open_store() as db:
            for key, namesakes in _by_model("judges", served, root).items():
                rows = db.execute(_ASSIGNED, [served[min(namesakes)].model, list(namesakes)]).fetchall()
                noted[key] = {mark: Callers(names=first, shared_by=shared) for mark, first, shared in rows}
    write_side_file(root / _FILE, _NOTED.dump_python(noted))
    tell_apart(settings, root)


def note_caller(settings: ModelSettings, model: Model, root: Path) -> None:
    """Call before a model's first request. Its name and servers leave any other mark that they had."""
    if not (entry := settings.entry) or (noted := _read_noted(root)) is None:
        return
    before, servers = _NOTED.dump_python(noted), _servers(settings)
    marks = noted.setdefault(_key(entry.section, model), {})
    for callers in marks.values():
        callers.names, callers.servers = sorted({*callers.names} - {entry.name}), sorted({*callers.servers} - servers)
    callers = marks.setdefault(entry.mark, Callers())
    callers.names, callers.servers = sorted({*callers.names, entry.name}), sorted(servers)
    if (after := _NOTED.dump_python(noted)) != before:
        write_side_file(root / _FILE, after)


def _read_noted(root: Path) -> dict[str, Marks] | None:
    with suppress(NotADirectoryError):
        return read_side_file(root / _FILE, _NOTED.validate_python)
    return None


def _by_model(section: str, served: Mapping[str, ModelSettings], root: Path) -> dict[str, dict[str, set[str]]]:
    """Return each one's servers, grouped by the id that its calls would have with no mark."""
    alike: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for name, entry in served.items():
        # A run says what is wrong with its arguments.
        with suppress(EngineError):
            alike[_key(section, server.identify(entry, root))][name] = _servers(entry)
    return alike


def _key(section: str, model: Model) -> str:
    plain = replace(model, options={name: value for name, value in model.options.items() if name != server.MARK})
    return f"{section} {plain.model_id}"


def _marks(settings: Settings, servers: Mapping[str, set[str]], noted: Marks) -> Iterator[tuple[str, str]]:
    """Calls stay with the server that answered them, or else with the name that has moved away from it."""
    shared = noted.get(PLAIN, Callers()).shared_by
    if any(len(settings.live_judges(benchmark).keys() & shared) > 1 for benchmark in settings.benchmarks):
        shared = []
    groups = _by_server({name: urls | ({PLAIN} if name in shared else set()) for name, urls in servers.items()})
    free, marks = dict(noted), dict[int, str]()
    for field in ("servers", "names"):
        for place, group in enumerate(groups):
            fitting = (mark for mark, callers in free.items() if {*getattr(callers, field)} & {*getattr(group, field)})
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
    for name, urls in servers.items():
        if not (group := next((group for group in groups if urls.intersection(group.servers)), None)):
            groups.append(group := Callers())
        group.names.append(name)
        group.servers += urls
    return groups


def _servers(settings: ModelSettings) -> set[str]:
    """A query may hold a key. A provider is one server, whatever gateway the environment names."""
    return {url.partition("?")[0].rstrip("/") for url in settings.urls} or {str(settings.provider)}
