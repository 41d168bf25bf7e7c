"""The library, as the command line and the dashboard use it: with plain tables, which need no pandas."""

from typing import TYPE_CHECKING

from judgehouse.uses import Uses

if TYPE_CHECKING:
    from judgehouse.flows.reading.report import Report


class Client(Uses["Report"]):
    def _rows(self, report: "Report") -> "Report":
        return report
