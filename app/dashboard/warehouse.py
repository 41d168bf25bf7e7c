"""A page's view of the project, through the library. Each run of a page sees one build, the latest."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from judgehouse.app.client import Client
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.warehouse import filtered

Record = dict[str, Any]

CLIENT: ContextVar[Client] = ContextVar("client")


def project() -> Project:
    return Project(Path(os.environ["JUDGEHOUSE_PROJECT"]))


def build_stamp() -> int | None:
    return project().warehouse.stat().st_mtime_ns if project().warehouse.exists() else None


@contextmanager
def warehouse() -> Iterator[None]:
    with Client(project().root).snapshot() as client:
        CLIENT.set(client)
        yield


def rows(query: str, *parameters: object) -> list[Record]:
    return CLIENT.get().sql(query, parameters).table.records


def values(query: str, *parameters: object) -> list[Any]:
    return [row[0] for row in CLIENT.get().sql(query, parameters).table.rows]


def where(table: str, columns: str = "*", order: str = "1", **filters: Any) -> list[Record]:
    return CLIENT.get().sql(*filtered(table, columns, order, **filters)).table.records
