"""The project, as Python's users get it."""

from typing import TYPE_CHECKING

from judgehouse.uses import Uses

if TYPE_CHECKING:
    import pandas as pd

    from judgehouse.flows.query.report import Report


class Project(Uses["pd.DataFrame"]):
    """A folder with a judgehouse.toml. Commands are its methods, and their flags are the keyword arguments.

    Tables come as pandas frames, and what the command prints under a table is in the frame's `attrs["notes"]`.
    """

    def _rows(self, report: "Report") -> "pd.DataFrame":
        frame = report.table.to_frame()
        shown = {tuple(record[name] for name in report.by) for record in report.table.records} if report.by else {()}
        frame.attrs["notes"] = [note for key, notes in report.notes.items() if key in shown for note in notes]
        return frame
