"""A criterion's part of a frozen head. It is plain data, and all that scoring needs."""

from typing import Any, Literal

from pydantic import BaseModel

from judgehouse.heads.error_models import Relation

Choice = Literal["rescaled", "ridge"]


class Line(BaseModel):
    """A weighted sum of centred columns. A missing column counts as its centre."""

    centres: list[float]
    weights: list[float]
    intercept: float
    is_logistic: bool
    """Whether the sum is log-odds, or else the value itself."""


class RubricFit(BaseModel):
    """The whole procedure, run on one set of items."""

    chosen: Choice
    rescaled: Line
    """On the mean of the criterion's own experts."""
    pass_rate: float
    """The mean label, at which a value is cut unless the criterion has a threshold."""
    ridge: Line | None = None
    """On all of the head's experts. None if there is only one."""
    gain: float | None = None
    """By how much `ridge` lowered the squared error, out of fold."""
    needed_gain: float | None = None


class CriterionHead(BaseModel):
    definition: dict[str, Any]
    labels: int
    needs: list[int]
    """Where the experts that `baer` reads stand among the head's."""
    final: RubricFit | None = None
    """None with too few labels: `baer` is then the plain mean."""
    folds: list[RubricFit] = []
    relation: Relation | None = None
    flaw: str | None = None
    """Why `ridge` is not lent. `rescaled` then scores other benchmarks and systems."""
    stand_in_relation: Relation | None = None
    needs_cut: bool = False
    """The experts' own verdicts say little, as if every reward score is above zero. Rates count the fitted cut's."""

    @property
    def validated(self) -> bool:
        return self.final is not None

    @property
    def chosen(self) -> str:
        return self.final.chosen if self.final else "mean"
