"""What every use needs: the project's folder, and someone to tell."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import os_errors
from judgehouse.ingest.project import Project
from judgehouse.uses.arguments import File

if TYPE_CHECKING:
    from judgehouse.flows.reading.report import Report

Rows = TypeVar("Rows")


class Log(Reporter):
    def say(self, message: str) -> None:
        logging.getLogger("judgehouse").info(message)

    def warn(self, message: str) -> None:
        logging.getLogger("judgehouse").warning(message)


class Base(ABC, Generic[Rows]):
    def __init__(self, folder: File | None = None, reporter: Reporter | None = None) -> None:
        """With no folder, it is the project at or above the working directory.

        News and warnings go to the reporter, or else to the logger `judgehouse`.
        """
        with os_errors():
            self.root = Project.find(None if folder is None else Path(folder).expanduser()).root
        self._reporter = Log() if reporter is None else reporter

    @classmethod
    def init(cls, folder: File = ".", reporter: Reporter | None = None) -> Self:
        """Start a project: write a commented judgehouse.toml."""
        with os_errors():
            return cls(Project.start(Path(folder).expanduser()).root, reporter)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.root)!r})"

    @abstractmethod
    def _rows(self, report: "Report") -> Rows: ...

    def _records(self, records: Sequence[Mapping[str, Any]], by: Sequence[str] = ()) -> Rows:
        from judgehouse.flows.reading.report import Report
        from judgehouse.ingest.store.warehouse import Table

        return self._rows(Report(Table.of(records), by))

    def _expect_a_build(self) -> None:
        """Have dbt start beside our own imports, if the store is ahead of the warehouse or there is none."""
        from judgehouse.flows.building.dbt import warm_up_if_behind

        warm_up_if_behind(Project(self.root))

    def _warn_of_lags(self, project: Project) -> None:
        from judgehouse.ingest.store.lag import lags

        for lag in lags(project) if project.warehouse.exists() else ():
            self._reporter.warn(lag)

    @contextmanager
    def _project(self) -> Iterator[Project]:
        """Each use reads the settings anew, as a command does."""
        with os_errors():
            yield Project(self.root)
