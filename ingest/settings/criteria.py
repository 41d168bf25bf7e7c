"""What a rubric benchmark asks of each response."""

import re
import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from judgehouse.ingest.errors import unknown
from judgehouse.ingest.settings.section import Section

READY: dict[str, dict[str, Any]] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

Direction = Literal["higher", "lower"]

_NAME = re.compile(r"\w[\w -]{0,63}")
_FIELDS = {"id", "prompt", "response", "references", "context", "system", "category", "split", "annotator", "label"}
_FIELDS |= {"criterion", "judge", "verdict", "extra", "conversations", "drawid", "itemid", "systemprompt", "howtolabel"}


class Criterion(Section):
    question: str = Field(min_length=1)
    scale: tuple[int, int] | None = None
    """None for pass or fail."""
    levels: dict[int, str] = {}
    """What some of the steps mean."""
    threshold: float | None = Field(default=None, gt=0, lt=1)
    """The chance of Yes above which a response passes; where lower is better, below which."""
    claims: bool = False
    """Whether it is about support by the context, which can be checked claim by claim."""
    better: Direction | None = None
    """Which end is the good one. For pass or fail, "lower" makes No the good answer. Unsaid, it is the higher."""

    @property
    def low(self) -> int:
        return self.scale[0] if self.scale else 0

    @property
    def high(self) -> int:
        return self.scale[1] if self.scale else 1

    @property
    def is_lower_better(self) -> bool:
        return self.better == "lower"

    @property
    def range_in_words(self) -> str:
        return range_in_words(self.scale)

    def share(self, value: Any) -> Any:
        """From the scale to between 0 and 1. It takes arrays too."""
        return (value - self.low) / (self.high - self.low)

    def value(self, share: Any) -> Any:
        return self.low + share * (self.high - self.low)

    def goodness(self, value: Any) -> Any:
        """From the scale to between 0 at its worst end and 1 at its best. Gates and picks work on this."""
        return 1 - self.share(value) if self.is_lower_better else self.share(value)

    def from_goodness(self, goodness: Any) -> Any:
        return self.value(1 - goodness if self.is_lower_better else goodness)

    def on_scale(self, mean: float, low: float, high: float) -> tuple[float, float, float]:
        """From a mean goodness and its interval to the scale, with the interval's ends in order."""
        low, high = sorted((self.from_goodness(low), self.from_goodness(high)))
        return self.from_goodness(mean), low, high

    @model_serializer(mode="wrap")
    def _without_an_unsaid_direction(self, write: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Heads' ids are hashes of this."""
        return {name: value for name, value in write(self).items() if name != "better" or value}

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if not -1000 <= self.low < self.high <= 1000:
            raise ValueError("write the scale as [lowest, highest], like [1, 5], within -1000 and 1000")
        if self.levels and not (self.scale and self.low <= min(self.levels) <= max(self.levels) <= self.high):
            raise ValueError("levels must be steps of the scale, like scale = [1, 5]")
        if len(self.levels) > 15:
            raise ValueError("describe 15 levels at most")
        if self.scale and self.threshold:
            raise ValueError("threshold is for pass or fail: remove it, or remove the scale")
        return self


def range_in_words(scale: tuple[int, int] | None) -> str:
    return f"from {scale[0]} to {scale[1]}" if scale else "pass or fail"


def spelled_out(criteria: Any) -> Any:
    """Fill in the short forms: a list of ready criteria, `name = true` for one, or `name = "A question?"`."""
    if isinstance(criteria, list) and all(isinstance(name, str) for name in criteria):
        criteria = dict.fromkeys(criteria, True)
    if not isinstance(criteria, dict):
        return criteria
    found, folded = {}, set(_FIELDS)
    for name, given in criteria.items():
        if not _NAME.fullmatch(name) or (key := re.sub(r"[\W_]+", "", name.casefold())) in folded:
            raise ValueError(f"rename {name!r}: a name needs letters and digits, and must differ from other columns'")
        folded.add(key)
        entry = {} if given is True else {"question": given} if isinstance(given, str) else given
        if isinstance(entry, dict) and "question" not in (entry := READY.get(name, {}) | entry):
            raise ValueError(f"{unknown('ready criterion', name, READY)} For your own, give it a question")
        found[name] = entry
    return found
