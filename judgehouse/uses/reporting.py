"""One file for someone who will never install the tool."""

from pathlib import Path

from judgehouse.ingest.errors import InputError
from judgehouse.uses import arguments
from judgehouse.uses.arguments import File
from judgehouse.uses.base import Rows
from judgehouse.uses.reading import Reading


class Reporting(Reading[Rows]):
    def report(
        self,
        system: str | None = None,
        other_system: str | None = None,
        *,
        output: File,
        benchmark: str | None = None,
        judge: str | None = None,
        by: str | None = None,
        worst: int = 5,
    ) -> Path:
        """Write what the last build shows as one HTML file that opens offline, and return its path."""
        from judgehouse.app.report import as_html
        from judgehouse.flows.decide.question import Question
        from judgehouse.flows.decide.report.gather import gather
        from judgehouse.flows.output_paths import check_output
        from judgehouse.ingest.writing import replacing

        arguments.check_count("worst", worst, 0)
        if other_system and system in (None, "", other_system):
            raise InputError("Name two different systems.")
        wish = Question(system or "", other_system or "", benchmark or "", judge or "", by=by, worst=worst)
        with self._project() as project, self._warehouse() as db:
            check_output(project, path := Path(output).expanduser(), endings=(".html", ".htm"))
            page = as_html(gather(db, project, wish))
            with replacing(path) as partial:
                partial.write_text(page, encoding="utf-8")
        return path
