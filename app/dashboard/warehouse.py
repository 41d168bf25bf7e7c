"""A page's view of the project, through the library. Each run of a page sees one build, the latest."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from judgehouse import Reporter
from judgehouse.app.client import Client
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.warehouse import filtered

Record = dict[str, Any]

CLIENT: ContextVar[Client] = ContextVar("client")


class _Warnings(Reporter, list[str]):
    def warn(self, message: str) -> None:
        self.append(message)


def project() -> Project:
    return Project(Path(os.environ["JUDGEHOUSE_PROJECT"]))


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


def values(query: str, *parameters: object) -> list[Any]:
    return [row[0] for row in CLIENT.get().sql(query, parameters).table.rows]


def where(table: str, columns: str = "*", order: str = "1", **filters: Any) -> list[Record]:
    return CLIENT.get().sql(*filtered(table, columns, order, **filters)).table.records
