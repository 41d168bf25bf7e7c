"""What is judged of an item: which response is preferred, whether it is correct, or how it does on one criterion."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self


@dataclass(frozen=True)
class Target:
    """One thing that is judged of every item of a benchmark, with its scale and direction.

    Pairs have `PREFERENCE`, answers have `CORRECTNESS`, and responses have one target for each criterion.
    The conversions take arrays too.
    """

    name: str
    question: str
    type: Literal["preference", "correctness", "criterion"] = "criterion"
    scale: tuple[int, int] | None = None
    """The lowest and the highest step. None for a target that is won or lost, or passed or failed."""
    better: Literal["higher", "lower"] | None = None
    """Which end is the good one. None if the settings do not say, which counts as higher."""
    threshold: float | None = None
    """The probability of Yes above which a verdict is Yes, if the settings give one."""
    is_computed: bool = False
    """Whether code decides it. It then has no judge, no labels and no head."""
    definition: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """A criterion's settings, as a head records them. Empty for a target that was read from the warehouse."""

    @classmethod
    def of_criterion(cls, name: str, definition: Mapping[str, Any], is_computed: bool = False) -> Self:
        scale = tuple(definition["scale"]) if definition.get("scale") else None
        better, threshold = definition.get("better"), definition.get("threshold")
        return cls(name, definition["question"], "criterion", scale, better, threshold, is_computed, definition)

    @property
    def criterion(self) -> str | None:
        """Its value in a `criterion` column: the name, or None for preference and correctness."""
        return self.name if self.type == "criterion" else None

    @property
    def is_pairwise(self) -> bool:
        """Whether it compares two responses, so that a swap negates every signed value."""
        return self.type == "preference"

    @property
    def is_signed(self) -> bool:
        """Whether its values are scores about zero, of which only the sign counts. Else they are shares of a scale."""
        return self.criterion is None

    @property
    def cut(self) -> float:
        """The probability of Yes above which an expert's own verdict is Yes."""
        return self.threshold or 0.5

    def protocol(self, name: str) -> str:
        """Return what a protocol is called when it is put to this target, as in `rate:coherence`."""
        return f"{name}:{self.criterion}" if self.criterion else name

    def is_asked_by(self, protocol: str) -> bool:
        return protocol.endswith(self.protocol(""))

    @property
    def is_lower_better(self) -> bool:
        return self.better == "lower"

    @property
    def low(self) -> int:
        return self.scale[0] if self.scale else 0

    @property
    def high(self) -> int:
        return self.scale[1] if self.scale else 1

    def share(self, value: Any) -> Any:
        """Convert from the scale to between 0 and 1."""
        return (value - self.low) / (self.high - self.low)

    def value(self, share: Any) -> Any:
        """Convert from between 0 and 1 to the scale."""
        return self.low + share * (self.high - self.low)

    def goodness(self, value: Any) -> Any:
        """Convert from the scale to between 0 at its worst end and 1 at its best. Gates and picks work on this."""
        return 1 - self.share(value) if self.is_lower_better else self.share(value)

    def from_goodness(self, goodness: Any) -> Any:
        return self.value(1 - goodness if self.is_lower_better else goodness)

    def on_scale(self, mean: float, low: float, high: float) -> tuple[float, float, float]:
        """Convert a mean goodness and its interval to the scale, with the interval's ends in order."""
        low, high = sorted((self.from_goodness(low), self.from_goodness(high)))
        return self.from_goodness(mean), low, high


PREFERENCE = Target("preference", "Which response is better?", "preference")
CORRECTNESS = Target("correctness", "Is the response correct?", "correctness")
