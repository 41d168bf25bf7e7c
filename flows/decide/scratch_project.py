"""Keeps a project for a command that is given only files and a model. It is an ordinary one, and may be edited."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import tomlkit

from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.records import COMPUTED, RESERVED_JUDGES
from judgehouse.ingest.settings import FUNCTION_NAME, SETTINGS_FILE
from judgehouse.ingest.settings.loading import parse_settings
from judgehouse.ingest.settings.schema import BenchmarkSettings, Settings
from judgehouse.ingest.store.files import make_store
from judgehouse.ingest.store.writer import in_turn
from judgehouse.ingest.writing import replacing

_HEADING = """\
# judgehouse keeps this project for commands that name a file and --model. Your own settings may join it.
effort = "standard"
"""
_ON_PROTOCOLS = "Without this line, labels bring in more protocols, at more calls."
_WRITTEN = {"model", "api", "urls", "provider", "protocols"}
_PLAIN_QUERY = re.compile(r"(api-version=[\w.-]+)?")


class NamedModel(NamedTuple):
    """What `--model` names, and where that is served."""

    name: str
    url: str | None = None
    provider: str | None = None
    api_key_env: str | None = None
    api: str | None = None
    may_have_moved: bool = True
    """Else a judge with its name on another server is another judge."""

    @property
    def short_name(self) -> str:
        name = as_name(self.name.rpartition(":")[2] if self.is_function else self.name.rstrip("/").rpartition("/")[2])
        return f"{name}-model" if name in (*RESERVED_JUDGES, COMPUTED) else name

    @property
    def is_function(self) -> bool:
        """A served model's name may have a colon in it too."""
        return not (self.url or self.provider) and bool(re.fullmatch(FUNCTION_NAME, self.name))

    @property
    def place(self) -> dict[str, Any]:
        return {"model": self.name, "urls": self.url and [self.url], "provider": self.provider, "api": self.api}

    def is_at(self, judge: Mapping[str, Any]) -> bool:
        """Whether that judge has this one's server. A model that is named with no place stays where it was."""
        if not self.url and not self.provider:
            return True
        if judge.get("api") != self.api:
            return False
        servers = {_server(url) for url in judge.get("urls", [])}
        return judge.get("provider") == self.provider and (_server(self.url) in servers if self.url else not servers)


@contextmanager
def kept_project(
    folder: Path, model: NamedModel | None, benchmark: str, settings: Mapping[str, Any], reporter: Reporter
) -> Iterator[ProjectDir]:
    """Make or bring up to date the judge, and the benchmark with these settings, of which an empty one is removed.

    `model` may name one of its panels, and is None where none is needed. All else stays as it is. Nothing is written
    if any setting is at fault. The settings hold until the answer is given, so a second such command waits its turn.
    """
    _edited(folder, model, benchmark, settings)
    folder.mkdir(parents=True, exist_ok=True)
    make_store((project := ProjectDir(folder.resolve())).store)
    with in_turn(project.store, reporter.say) as has_waited:
        before = _read(folder).unwrap()
        # One model cannot have moved while another command was still asking it.
        name, text = _edited(folder, model and model._replace(may_have_moved=not has_waited), benchmark, settings)
        with replacing(folder / SETTINGS_FILE) as partial:
            partial.write_text(text, encoding="utf-8")
        if name and (judges := before.get("benchmarks", {}).get(benchmark, {}).get("judges")) and judges != [name]:
            reporter.say(f"{benchmark} was judged by {', '.join(judges)}, and is now judged by {name}.")
        if model and "model" in (judge := before.get("judges", {}).get(name, {})) and not model.is_at(judge):
            reporter.warn(
                f"{name} has moved to this server, and keeps the verdicts of the last one. If this is another model, "
                f"give [judges.{name}] a new `revision` in {folder / SETTINGS_FILE}, and ask again."
            )
        yield project


def _edited(folder: Path, model: NamedModel | None, benchmark: str, settings: Mapping[str, Any]) -> tuple[str, str]:
    """Return the judge's name, or an empty one, and the text of the settings."""
    document, name = _read(folder), ""
    if model:
        is_panel = not (model.url or model.provider) and model.name in document.get("panels", {})
        is_served = any(judge.get("model") == model.name for judge in document.get("judges", {}).values())
        if is_panel:
            name = model.name
        elif model.is_function and not is_served:
            name = _keep_function(document, model, folder)
        else:
            name = _keep_judge(document, model, benchmark, folder / SETTINGS_FILE)
        if model.api_key_env:
            _keep_key_variable(document.get("judges", {}).get(name, {}), model.api_key_env)
    judges = {"judges": [name]} if name else {}
    _update(entry := _table(document, "benchmarks", benchmark), {"replace": True, **judges, **settings})
    # A jury that learns is nothing without the head that it got where it was adopted.
    if (panel := document.get("panels", {}).get(name, {})).get("learns") and benchmark not in panel.get("serves", ()):
        _update(entry, {"head": entry.get("head") or next(iter(panel.get("serves", ())), None)})
    _checked(text := tomlkit.dumps(document))
    return name, text


def kept_benchmark(folder: Path, names: Sequence[str]) -> dict[str, Any]:
    """Return the settings, as they are written, of the first of these benchmarks that the project has."""
    benchmarks = _read(folder).unwrap().get("benchmarks", {})
    return next((benchmarks[name] for name in names if name in benchmarks), {})


def tried(benchmark: str, settings: Mapping[str, Any]) -> BenchmarkSettings:
    """Return what these settings of a benchmark come to, and write nothing."""
    written = {key: value for key, value in settings.items() if value}
    return _checked(tomlkit.dumps({"benchmarks": {benchmark: written}})).benchmark(benchmark)


def as_seen_from(folder: Path, file: Path) -> str:
    return Path(os.path.relpath(file.parent.resolve() / file.name, folder.resolve())).as_posix()


def function_as_seen_from(folder: Path, reference: str) -> str:
    path, _, name = reference.rpartition(":")
    return f"{as_seen_from(folder, Path(path))}:{name}" if path.endswith(".py") else reference


def as_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "-", text).strip("-") or "default"


def _keep_function(document: tomlkit.TOMLDocument, model: NamedModel, folder: Path) -> str:
    reference, kept = function_as_seen_from(folder, model.name), document.unwrap()
    same = (name for name, judge in kept.get("judges", {}).items() if judge.get("function") == reference)
    name = next(same, None) or _free_name(model, kept)
    _update(_table(document, "judges", name), {"function": reference})
    return name


def _keep_judge(document: tomlkit.TOMLDocument, model: NamedModel, benchmark: str, path: Path) -> str:
    name = _judge_for(model, document.unwrap(), benchmark)
    if not _PLAIN_QUERY.fullmatch((model.url or "").partition("?")[2]):
        raise InputError(
            f"--url has a query, which may hold a key, and {path} would keep it. Leave it out, and write there:\n"
            f'[judges."{name}"]\nmodel = "{model.name}"\nurls = ["THE URL, UP TO ITS ?"]\n'
            'query = { key = "${NAME}" }  # NAME is an environment variable'
        )
    judge = _table(document, "judges", name)
    is_new = "model" not in judge
    if model.url or model.provider or model.api or judge.get("model") != model.name:
        _update(judge, model.place)
    if is_new and "protocols" not in judge and not model.api:
        judge["protocols"] = tomlkit.item([kind.cheap_protocol for kind in KINDS.values()]).comment(_ON_PROTOCOLS)
    return name


def _keep_key_variable(judge: Any, variable: str) -> None:
    if not (judge.get("urls") or judge.get("provider")):
        raise InputError("--api-key-env is for one model behind a server. Give --url or --provider too.")
    _update(judge, {"api_key_env": variable})


def _judge_for(model: NamedModel, kept: Mapping[str, Any], benchmark: str) -> str:
    """A judge never changes its model, so a trend is one model's. Its key and price never move to another server."""
    judges, lately = kept.get("judges", {}), kept.get("benchmarks", {}).get(benchmark, {}).get("judges", [])
    same = [name for name in (*lately, *reversed(judges)) if judges.get(name, {}).get("model") == model.name]
    written = _WRITTEN | {"api_key_env"} if model.api_key_env else _WRITTEN
    alike = [name for name in same if judges[name].get("api") == model.api]
    movable = [name for name in alike if model.may_have_moved and judges[name].keys() <= written]
    if fitting := [name for name in same if model.is_at(judges[name])] or movable:
        return str(fitting[0])
    return _free_name(model, kept)


def _free_name(model: NamedModel, kept: Mapping[str, Any]) -> str:
    live = (name for name, judge in kept.get("judges", {}).items() if judge.keys() & {"model", "function"})
    taken = {*live, *kept.get("panels", {})}
    names = chain([model.short_name], (f"{model.short_name}-{number}" for number in count(2)))
    return next(name for name in names if name not in taken)


def _server(url: str) -> tuple[str, str]:
    try:
        parts = urlsplit(url)
    except ValueError:
        return "", url
    return parts.scheme, parts.netloc.lower()


def _read(folder: Path) -> tomlkit.TOMLDocument:
    if not (path := folder / SETTINGS_FILE).exists():
        return tomlkit.parse(_HEADING)
    ProjectDir(folder).check()
    return tomlkit.parse(path.read_text(encoding="utf-8-sig"))


def _update(table: Any, values: Mapping[str, Any]) -> None:
    """What is there already keeps its layout and comments."""
    for key, value in values.items():
        if not value:
            table.pop(key, None)
        elif table.unwrap().get(key) != value:
            table[key] = value


def _checked(text: str) -> Settings:
    return parse_settings(text, "The flags")


def _table(document: tomlkit.TOMLDocument, section: str, name: str) -> Any:
    tables: Any = document.setdefault(section, tomlkit.table(is_super_table=True))
    return tables.setdefault(name, tomlkit.table())
