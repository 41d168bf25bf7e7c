"""Learning from what went wrong: guidelines that are drafted from labels, and failures by theme."""

from dataclasses import replace
from typing import TYPE_CHECKING

from judgehouse.flows.question import EvalQuestion
from judgehouse.ingest.errors import StoreBusyError
from judgehouse.uses import arguments
from judgehouse.uses.base import Base, Rows

if TYPE_CHECKING:
    from judgehouse.flows.query.alignment import Alignment
    from judgehouse.flows.query.themes import Themes


class Improving(Base[Rows]):
    def align(
        self,
        *,
        benchmark: str | None = None,
        judge: str | None = None,
        writer: str | None = None,
        criterion: str | None = None,
        max_cost: float | None = None,
        apply: bool = False,
    ) -> "Alignment":
        """Draft guidelines from the labels and their comments, and test them. `apply` writes them if they help."""
        from judgehouse.flows.improve.align import AlignOptions, align

        with self._project() as project:
            return align(project, AlignOptions(benchmark, judge, writer, criterion, max_cost, apply), self._reporter)

    def undo_align(self, *, benchmark: str | None = None) -> None:
        """Take the lines that `align` last wrote out of the guidelines, as `align --undo` does."""
        from judgehouse.flows.improve.align import undo_alignment

        with self._project() as project:
            undo_alignment(project, benchmark, self._reporter)

    def themes(
        self,
        system: str | None = None,
        other_system: str | None = None,
        *,
        benchmark: str | None = None,
        judge: str | None = None,
        writer: str | None = None,
        criterion: str | None = None,
        examples: int = 1,
        max_cost: float | None = None,
    ) -> "Themes":
        """Group a system's failures, or its losses to another, into named themes with counts."""
        from judgehouse.flows.improve.themes import group_failures

        arguments.check_count("examples", examples, 0)
        question = EvalQuestion(system or "", other_system or "", benchmark or "", judge or "", criterion=criterion)
        with self._project() as project:
            return replace(group_failures(project, question, writer, max_cost, self._reporter), examples=examples)

    def _last_alignments(self) -> list["Alignment"]:
        from judgehouse.flows.query.alignment import last_alignments
        from judgehouse.ingest.store.call_cache import if_free

        with self._project() as project, if_free(project) as raw:
            if raw is None:
                raise StoreBusyError("The drafts are in the store, which is held or absent. Try again later.")
            return last_alignments(raw, project)
