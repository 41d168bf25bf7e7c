"""The library, as the command line and the dashboard use it: with plain tables, which need no pandas."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from judgehouse.uses import Uses

if TYPE_CHECKING:
    from judgehouse.flows.query.report import Report

Result = TypeVar("Result")


class Client(Uses["Report"]):
    def read(self, reading: Callable[..., Result], *arguments: Any) -> Result:
        """Call a function of `flows.query` on the warehouse."""
        with self._warehouse() as db:
            return reading(db, *arguments)

    def _rows(self, report: "Report") -> "Report":
        return report
