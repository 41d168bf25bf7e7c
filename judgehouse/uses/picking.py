"""The best of several responses."""

from pathlib import Path
from typing import Literal, get_args

from judgehouse.uses import arguments
from judgehouse.uses.arguments import Data, File, Names, Spellings, read_options
from judgehouse.uses.base import Base, Rows

Shape = Literal["responses", "preferences"]


class Picking(Base[Rows]):
    def pick(
        self,
        data: Data = None,
        *,
        benchmark: str | None = None,
        output: File | None = None,
        as_: Shape = "responses",
        judge: str | None = None,
        criterion: Names = None,
        lower_is_better: Names = None,
        higher_is_better: Names = None,
        method: str = "baer",
        map: Spellings = None,
        label: Spellings = None,
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> Rows:
        """Give the best response to each prompt, or preferences: of `data`, or else of a benchmark with criteria."""
        from judgehouse.flows.decide.pick.pick import PickOptions, pick_new, pick_stored
        from judgehouse.flows.query.report import Report
        from judgehouse.ingest.readers import sources_of

        arguments.check_choice("as", as_, get_args(Shape))
        path = None if output is None else Path(output)
        directions = arguments.directions(lower_is_better, higher_is_better)
        options = PickOptions(benchmark, judge, path, as_, arguments.names(criterion), method, directions)
        if data is None:
            with self._published() as (project, db):
                table, notes = pick_stored(project, db, options, self._reporter)
        else:
            with self._project() as project:
                reading = read_options(map, label, encoding=encoding, sheet=sheet)
                table, notes = pick_new(project, sources_of(data), reading, options, self._reporter)
        return self._rows(Report(table, notes={(): notes}))
