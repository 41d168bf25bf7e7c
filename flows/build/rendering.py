"""The SQL that dbt renders of our project. It is the same for every store, so it is kept in the user's cache."""

import atexit
import json
import os
import shutil
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from platformdirs import user_cache_path

from judgehouse.flows.build import dbt
from judgehouse.ingest.errors import JudgehouseError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.status import status

_KEPT_FILES = 5


class Step(NamedTuple):
    """One model, or the tests."""

    name: str
    sql: str
    comments: str
    """The statements that describe a published table and its columns."""


class Passes(NamedTuple):
    first: list[Step]
    second: list[Step]


class _Rendering:
    """A dbt at work, in a folder of its own."""

    def __init__(self) -> None:
        self._dbt, self._folder = dbt.Dbt(), Path(mkdtemp(prefix="judgehouse-"))
        self._dbt.start_rendering(dbt.copy_project(self._folder / "dbt"))

    @property
    def has_died(self) -> bool:
        return self._dbt.process.poll() is not None

    def finish(self) -> str:
        faults, text = self._dbt.finish()
        if faults:
            raise JudgehouseError("\n".join(faults))
        return text

    def close(self) -> None:
        self._dbt.close()
        shutil.rmtree(self._folder, ignore_errors=True)


_RENDERED: dict[str, Passes] = {}
_STARTED: dict[tuple[int, str], _Rendering] = {}
"""By process and key."""


def warm_up() -> None:
    """Have dbt start now if it has to render, for a build that is sure to come."""
    if _kept(key := _key()):
        return
    # A Ctrl-C in a notebook reaches its children too.
    if not (started := _STARTED.get((os.getpid(), key))) or started.has_died:
        _close_started()
        _STARTED[os.getpid(), key] = _Rendering()


def warm_up_if_behind(project: ProjectDir) -> None:
    if status(project).is_unbuilt or not project.warehouse.exists():
        warm_up()


def rendered_passes() -> Passes:
    if passes := _kept(key := _key()):
        _close_started()
        return passes
    started = _STARTED.pop((os.getpid(), key), None)
    with closing(started or _Rendering()) as rendering:
        text = rendering.finish()
    _RENDERED[key] = _read(text)
    _keep(text, user_cache_path("judgehouse") / key)
    return _RENDERED[key]


def _key() -> str:
    return content_id("passes", dbt.digest(), [version(name) for name in ("dbt-core", "dbt-duckdb")])


def _kept(key: str) -> Passes | None:
    if key not in _RENDERED:
        with suppress(OSError, ValueError, TypeError):
            _RENDERED[key] = _read((user_cache_path("judgehouse") / key).read_text(encoding="utf-8"))
    return _RENDERED.get(key)


def _read(text: str) -> Passes:
    return Passes(*([Step(**step) for step in steps] for steps in json.loads(text)))


def _keep(text: str, file: Path) -> None:
    """A home that cannot be written costs only time."""
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        # Earlier releases kept parses.
        files = [*file.parent.glob("passes-*"), *file.parent.glob("parse-*")]
        for old in sorted(files, key=os.path.getmtime)[: 1 - _KEPT_FILES]:
            old.unlink()
        (partial := file.with_suffix(f".{os.getpid()}")).write_text(text, encoding="utf-8")
        partial.replace(file)


@atexit.register
def _close_started() -> None:
    for started in [started for started in list(_STARTED) if started[0] == os.getpid()]:
        if rendering := _STARTED.pop(started, None):
            rendering.close()
