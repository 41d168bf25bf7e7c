"""Labelling an item at a time, and whether new guidelines helped."""

from typing import TYPE_CHECKING, Literal, get_args

from judgehouse.ingest.errors import InputError
from judgehouse.uses import arguments
from judgehouse.uses.arguments import Names
from judgehouse.uses.base import Base, Rows

if TYPE_CHECKING:
    from judgehouse.flows.label.session import Card as Card
    from judgehouse.flows.label.session import LabellingSession as LabellingSession

QueueName = Literal["random", "disagreements"]


class Labelling(Base[Rows]):
    def label(
        self,
        annotator: str,
        *,
        benchmark: str,
        queue: QueueName = "random",
        system: Names = None,
        judge: str | None = None,
    ) -> "LabellingSession":
        """Start a person's session at a queue, as `ui --label` does. `judge` is the one that disagrees."""
        from judgehouse.flows.label.queues import Queue
        from judgehouse.flows.label.session import LabellingSession

        arguments.check_benchmark(benchmark)
        arguments.check_choice("queue", queue, get_args(QueueName))
        if not isinstance(annotator, str) or not 0 < len(name := " ".join(annotator.split())) <= 100:
            raise InputError("Give the annotator's name, in 100 characters at most. Each answer is saved under it.")
        with self._project() as project:
            return LabellingSession(
                project, Queue(benchmark, queue == "disagreements", arguments.names(system), judge), name
            )

    def guidelines(self, *, benchmark: str | None = None, judge: str | None = None) -> Rows:
        """Test whether the last edit of the guidelines helped, on the same labelled items. It calls no model."""
        from judgehouse.flows.label.guidelines import measure_edits

        with self._published() as (project, _):
            return self._rows(measure_edits(project, benchmark, judge))
