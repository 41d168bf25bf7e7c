"""A frozen head as plain data. Stores and exported files hold this, so it is typed and versioned.

Reading one needs no scikit-learn. ingest/store/upgrade/heads.py converts earlier formats.
"""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from judgehouse.heads.evidence import ExpertName, Pooling
from judgehouse.heads.rubrics.documents import CriterionHead
from judgehouse.heads.statistics.reliability import Reliability

FORMAT = 2

MOST_INVERTED = 0.1
"""A head inverts if more than this share of its weight goes against its experts."""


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
    needed_gain: float | None = None
    """What the gain had to exceed."""


class FittedExpert(BaseModel):
    judge: str
    protocol: str
    needed: bool
    accuracy: float | None
    weight: float | None
    blend_weight: float | None = None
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
    paper: str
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
    systems: list[str] = []
    """Those of which it was fitted on enough labels."""
    reliability: Reliability | None = None
    flaw: str | None = None
    """Why it is not lent. `stand_in`, a cascade of `blend`, then scores other benchmarks and systems."""
    stand_in: dict[str, list[Any]] | None = None
    stand_in_reliability: Reliability | None = None
    criteria: dict[str, CriterionHead] = {}
    """A rubric head has its fits here, and none above."""

    @property
    def inverts_unguarded(self) -> bool:
        """Whether it has a flaw and no stand-in, so that it scores other data as it is."""
        return bool(self.flaw and not self.stand_in)

    @property
    def needed(self) -> list[FittedExpert]:
        return [expert for expert in self.experts if expert.needed]

    def to_json(self) -> str:
        return json.dumps(self.model_dump(exclude=None if self.criteria else {"criteria"}))
