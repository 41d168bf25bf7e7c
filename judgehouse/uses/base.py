"""What every use needs: the project's folder, and someone to tell."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import DamagedWarehouse, JudgehouseError, os_errors
from judgehouse.ingest.parse_cache import parsing_once
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.files import hide_from_git
from judgehouse.ingest.writing import printable
from judgehouse.uses.arguments import File

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from judgehouse.flows.query.report import Report

Rows = TypeVar("Rows")


class Log(Reporter):
    def say(self, message: str) -> None:
        logging.getLogger("judgehouse").info(printable(message))

    def warn(self, message: str) -> None:
        logging.getLogger("judgehouse").warning(printable(message))


class Base(ABC, Generic[Rows]):
    def __init__(self, folder: File | None = None, reporter: Reporter | None = None) -> None:
        """With no folder, it is the project at or above the working directory.

        News and warnings go to the reporter, or else to the logger `judgehouse`.
        """
        with os_errors():
            self.root = ProjectDir.find(None if folder is None else Path(folder).expanduser()).root
        self._reporter = Log() if reporter is None else reporter

    @classmethod
    def init(cls, folder: File = ".", reporter: Reporter | None = None) -> Self:
        """Start a project: write a commented judgehouse.toml."""
        with os_errors():
            return cls(ProjectDir.start(Path(folder).expanduser()).root, reporter)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.root)!r})"

    @abstractmethod
    def _rows(self, report: "Report") -> Rows: ...

    def _records(self, records: Sequence[Mapping[str, Any]], by: Sequence[str] = ()) -> Rows:
        from judgehouse.flows.query.report import Report
        from judgehouse.ingest.store.warehouse import Table

        return self._rows(Report(Table.of(records), by))

    def _expect_a_build(self) -> None:
        """If a build is due and its SQL is not rendered yet, have dbt start beside our own imports."""
        from judgehouse.flows.build.rendering import warm_up_if_behind

        warm_up_if_behind(ProjectDir(self.root))

    @contextmanager
    def _published(self) -> Iterator[tuple[ProjectDir, "DuckDBPyConnection"]]:
        """Open the warehouse, which is built again if it is damaged, and warn if it is behind."""
        from judgehouse.ingest.store.status import status
        from judgehouse.ingest.store.warehouse import open_warehouse

        with self._project() as project, ExitStack() as stack:
            try:
                db = stack.enter_context(open_warehouse(project))
            except DamagedWarehouse:
                self._repair(project)
                db = stack.enter_context(open_warehouse(project))
            for warning in status(project).warnings:
                self._reporter.warn(warning)
            yield project, db

    @contextmanager
    def _project(self) -> Iterator[ProjectDir]:
        """Each use reads the settings anew, as a command does. It first finishes an erase that was stopped."""
        from judgehouse.ingest.store.handover import was_stopped

        with os_errors(), parsing_once():
            hide_from_git((project := ProjectDir(self.root)).store)
            if was_stopped(project.store):
                from judgehouse.flows.load.erase import finish_erase

                finish_erase(project, self._reporter)
            try:
                yield project
            except DamagedWarehouse:
                self._repair(project)
                raise JudgehouseError("The warehouse was damaged, and has been built again. Try once more.") from None

    def _repair(self, project: ProjectDir) -> None:
        from judgehouse.flows.build.steps import repair_warehouse

        repair_warehouse(project, self._reporter)
