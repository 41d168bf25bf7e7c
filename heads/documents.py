"""A frozen head as plain data. Stores and exported files hold this, so it is typed and versioned.

Reading one needs no scikit-learn. ingest/store/upgrade/heads.py converts earlier formats.
"""

import json
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from judgehouse.heads.error_models import Relation
from judgehouse.heads.evidence import ExpertName, Pooling
from judgehouse.heads.spot_checks import Agreement
from judgehouse.heads.statistics.reliability import Reliability
from judgehouse.heads.targets import Target

FORMAT = 2
JURY_FORMAT = 3
"""That of a jury that learns. Other heads keep theirs, so that an earlier release can still read them."""


class Line(BaseModel):
    """A weighted sum of centred columns. A missing column counts as its centre."""

    centres: list[float]
    weights: list[float]
    intercept: float
    is_logistic: bool
    """Whether the sum is log-odds, or else the value itself."""


class RubricFit(BaseModel):
    """The whole procedure, run on one set of items."""

    chosen: Literal["rescaled", "ridge"]
    rescaled: Line
    """On the mean of the criterion's own experts."""
    pass_rate: float
    """The mean label, at which a value is cut unless the criterion has a threshold."""
    ridge: Line | None = None
    """On all of the head's experts. None if there is only one."""
    gain: float | None = None
    """By how much `ridge` lowered the squared error, out of fold."""
    needed_gain: float | None = None


class JuryLines(BaseModel):
    """One fit of a jury that learns."""

    first: Line
    """On the experts of `ask`, and the measures."""
    later: Line | None = None
    """On those and the experts of `then`. None if there are none, or if their verdict stands as it is."""
    doubt: float = 0.0
    """An item is passed on if its first value is nearer to the cut than this."""
    stretch: float = 1.0
    """From the values to grades on a scale."""


class JuryHead(BaseModel):
    final: JuryLines
    folds: list[JuryLines]
    agreement: Agreement | None = None
    """With the judge that checks it."""


class CriterionHead(BaseModel):
    """A criterion's part of a frozen head."""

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
    is_jury: bool = False
    """Its fits are among the document's `juries`."""

    @property
    def validated(self) -> bool:
        return self.final is not None or self.is_jury


@dataclass(frozen=True)
class Challenge:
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
    accuracy: float | None = None
    weight: float | None = None
    blend_weight: float | None = None
    routed: float | None = None
    inverted: bool = False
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
    gates: tuple[Challenge, ...]
    slopes: dict[str, float]
    heads: dict[str, dict[str, Any]]
    """What each method learned."""
    cascade: dict[str, list[Any]]


class FittedTarget(NamedTuple):
    """What a head holds for one target, whichever learner stored it."""

    definition: dict[str, Any]
    validated: bool
    needs: list[ExpertName]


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
    gates: tuple[Challenge, ...]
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
    juries: dict[str, JuryHead] = {}
    """The fits of a jury that learns, by their target."""

    @property
    def inverts_unguarded(self) -> bool:
        """Whether it has a flaw and no stand-in, so that it scores other data as it is."""
        return bool(self.flaw and not self.stand_in)

    @property
    def needed(self) -> list[FittedExpert]:
        return [expert for expert in self.experts if expert.needed]

    @property
    def checker(self) -> str:
        """The judge that checks a jury."""
        return next((e.judge for e in self.experts if "/".join(e.name) in self.pooling.check), "")

    @property
    def can_stop_early(self) -> bool:
        """Whether it asks its experts in turn, and some of them only about some items."""
        return self.final is not None or bool(self.juries and (self.pooling.then or self.pooling.check))

    def fitted_for(self, target: Target) -> FittedTarget | None:
        """The target must be one of this kind of item."""
        if stored := self.criteria.get(target.name):
            return FittedTarget(stored.definition, stored.validated, [self.experts[at].name for at in stored.needs])
        return None if self.criteria else FittedTarget({}, self.validated, [expert.name for expert in self.needed])

    def to_json(self) -> str:
        return json.dumps(self.model_dump(exclude={name for name in ("criteria", "juries") if not getattr(self, name)}))
