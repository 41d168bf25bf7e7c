"""What the results of `compare` and `check` share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from judgehouse.flows.messages.layouts import Page, as_markdown, as_text
from judgehouse.ingest.store.warehouse import Table

if TYPE_CHECKING:
    import pandas as pd

USUAL_WORST = 10


@dataclass(frozen=True, repr=False)
class Answer(ABC):
    """It prints as the command does, and is false if a gate is not met."""

    verdict: str
    reason: str
    details: list[str]
    next_step: str | None
    slice_table: Table
    worst_table: Table
    by: str | None
    is_worst_asked: bool
    worst_shown: int
    """How many of the worst cases are printed; in a check, for each criterion."""

    @property
    @abstractmethod
    def passed(self) -> bool | None:
        """None if no gate was asked for."""

    @property
    @abstractmethod
    def page(self) -> Page: ...

    @property
    def slices(self) -> "pd.DataFrame":
        """A row for each value of `by`, or else for each category. A check has them for each criterion."""
        return self.slice_table.to_frame()

    @property
    def worst(self) -> "pd.DataFrame":
        """The surest losses, or each criterion's worst responses: as many as `worst` says, or else 10."""
        return self.worst_table.to_frame()

    def __bool__(self) -> bool:
        return self.passed is not False

    def __repr__(self) -> str:
        return as_text(self.page)

    def to_markdown(self) -> str:
        """For a pull request or a CI summary."""
        return as_markdown(self.page)
