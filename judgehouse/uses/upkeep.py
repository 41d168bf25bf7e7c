"""Taking things back."""

from collections.abc import Callable

from judgehouse.ingest.errors import InputError, os_errors
from judgehouse.ingest.project import Project
from judgehouse.uses import arguments
from judgehouse.uses.arguments import Names
from judgehouse.uses.base import Base, Rows

SHORTEST_TEXT = 3


class Upkeep(Base[Rows]):
    def undo(self, change: int | None = None) -> Rows:
        """List the changes to benchmarks. With one's id, take it back and return the undo, which is a change too."""
        from judgehouse.flows.load.upkeep import undo

        with self._project() as project:
            return self._records(undo(project, change, self._reporter))

    def erase(
        self,
        *,
        benchmark: str | None = None,
        item: Names = None,
        containing: str | None = None,
        yes: bool | Callable[[], bool] = False,
    ) -> dict[str, int]:
        """Delete items, or all that has a text, from every file of the store. Return the rows lost, by table.

        It first reports what would go, and raises InputError unless `yes` is true or a function that returns true.
        """
        from judgehouse.flows.load.erase import erase
        from judgehouse.ingest.store.handover import EraseRequest

        item_ids = [str(name) for name in arguments.names(item)]
        if bool(item_ids) == (containing is not None) or (item_ids and not benchmark):
            raise InputError("Say what to erase: either --benchmark NAME --item ID, or --containing TEXT.")
        if containing is not None and len(containing.strip()) < SHORTEST_TEXT:
            raise InputError(f"--containing: write at least {SHORTEST_TEXT} characters.")
        with os_errors():
            is_sure = yes if callable(yes) else bool(yes)
            return erase(Project(self.root), EraseRequest(benchmark, item_ids, containing), is_sure, self._reporter)
