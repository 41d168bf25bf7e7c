"""The library, as the command line and the dashboard use it: with plain tables, which need no pandas."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from judgehouse.uses import Uses

if TYPE_CHECKING:
    from judgehouse.flows.query.alignment import Alignment
    from judgehouse.flows.query.report import Report
    from judgehouse.flows.query.results import Result

T = TypeVar("T")


class Client(Uses["Report"]):
    def read(self, reading: Callable[..., T], *arguments: Any) -> T:
        """Call a function of `flows.query` on the warehouse."""
        with self._warehouse() as db:
            return reading(db, *arguments)

    def with_slices_by(self, result: "Result", by: str) -> "Result":
        return self._with_slices_by(result, by)

    def last_alignments(self) -> list["Alignment"]:
        return self._last_alignments()

    def _rows(self, report: "Report") -> "Report":
        return report
