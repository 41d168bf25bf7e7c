"""A frozen head as plain data. Stores and exported files hold this, so it is typed and versioned.

Reading one needs no scikit-learn. A field that a later format adds must have a default.
"""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from judgehouse.heads.evidence import ExpertName, Pooling

FORMAT = 1


@dataclass(frozen=True)
class Gate:
    """One challenge, in out-of-fold accuracy. A gain is None on a split with no labelled item."""

    challenger: str
    holder: str
    challenger_accuracy: float
    holder_accuracy: float
    gain: float
    standard_error: float
    selection_gain: float | None
    calibration_gain: float | None
    margin: float | None
    """What the challenger had to lead by on both splits, if anything."""
    passed: bool


class FittedExpert(BaseModel):
    judge: str
    protocol: str
    needed: bool
    accuracy: float | None
    weight: float | None
    routed: float | None
    inverted: bool
    expert_id: str | None
    """None, like the two below, for imported verdicts."""
    protocol_version: str | None
    model_id: str | None

    @property
    def name(self) -> ExpertName:
        return ExpertName(self.judge, self.protocol)


class FitDocument(BaseModel):
    chosen: str
    before_challengers: str
    gates: tuple[Gate, ...]
    slopes: dict[str, float]
    heads: dict[str, dict[str, Any]]
    """What each method learned."""
    cascade: dict[str, list[Any]]


class HeadDocument(BaseModel):
    head_id: str
    benchmark: str
    judge: str
    guidelines: str | None = None
    format: int = FORMAT
    kind: str
    chosen: str
    validated: bool
    labels: int
    notes: list[str]
    experts: list[FittedExpert]
    gates: tuple[Gate, ...]
    pooling: Pooling
    final: FitDocument | None
    folds: list[FitDocument]
    seen: list[int]
    """Short hashes of the items that it was fitted on."""

    @property
    def needed(self) -> list[FittedExpert]:
        return [expert for expert in self.experts if expert.needed]

    def to_json(self) -> str:
        return json.dumps(self.model_dump())
