"""Rows that cannot be taken: they stop the whole command, or are counted and left out."""

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.records import BadRow

SHOWN = 10


class Rejects:
    def __init__(self, skip: bool, can_skip: bool = True) -> None:
        self.skip = skip
        self._fix = "Mend the file" + (", or pass --skip-bad-rows to take the rest" if can_skip else "")
        self.count = 0
        self.first: list[BadRow] = []

    def add(self, row: BadRow) -> None:
        self.count += 1
        if len(self.first) < SHOWN:
            self.first.append(row)
        else:
            self.check(at_least=True)

    def check(self, at_least: bool = False) -> None:
        """Raise InputError if there is a bad row that may not be skipped."""
        if self.count and not self.skip:
            more = "More bad rows follow. " if at_least else ""
            raise InputError(f"{self.listing}\n{more}Nothing was added. {self._fix}.")

    @property
    def listing(self) -> str:
        return "\n".join(map(str, self.first))
