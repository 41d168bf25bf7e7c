"""A page's view of the project, through the library. Each run of a page sees one build, the latest."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from judgehouse import Reporter
from judgehouse.app.client import Client
from judgehouse.flows.query.targets import PublishedTarget
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.warehouse import filtered

Record = dict[str, Any]
Result = TypeVar("Result")

CLIENT: ContextVar[Client] = ContextVar("client")


class _Warnings(Reporter, list[str]):
    def warn(self, message: str) -> None:
        self.append(message)


def project() -> ProjectDir:
    return ProjectDir(Path(os.environ["JUDGEHOUSE_PROJECT"]))


def build_stamp() -> int | None:
    return project().warehouse.stat().st_mtime_ns if project().warehouse.exists() else None


@contextmanager
def warehouse() -> Iterator[list[str]]:
    """Give the warnings that this build is behind."""
    with Client(project().root, warnings := _Warnings()).snapshot() as client:
        CLIENT.set(client)
        yield warnings


def rows(query: str, *parameters: object) -> list[Record]:
    return CLIENT.get().sql(query, parameters).table.records


def has_labels() -> bool:
    return bool(values("select max(labelled) > 0 from conditions")[0])


def target_rows(target: PublishedTarget, query: str, **parameters: Any) -> list[Record]:
    return CLIENT.get().read(partial(target.fetch, **parameters), query).records


def values(query: str, *parameters: object) -> list[Any]:
    return [row[0] for row in CLIENT.get().sql(query, parameters).table.rows]


def where(table: str, columns: str = "*", order: str = "1", **filters: Any) -> list[Record]:
    return CLIENT.get().sql(*filtered(table, columns, order, **filters)).table.records


def kept(use: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
    """Call a method of `Client` that takes a while, once for each build."""
    build = str(project().root), *values("select built_at from build")
    return _kept(use, use.__name__, build, arguments, options)


@st.cache_resource(max_entries=64, show_spinner="Working this out, once for each build")
def _kept(_use: Callable[..., Any], name: str, build: Any, arguments: Any, options: Any) -> Any:
    return _use(CLIENT.get(), *arguments, **options)
