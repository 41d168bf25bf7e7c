"""What is said of a jury's spot checks. They are a judge's verdicts, and are never called labels."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from judgehouse.flows.messages.phrases import Stale
from judgehouse.heads.spot_checks import Shift, SpotCheck
from judgehouse.heads.targets import Target

_REMEDY = "judge these responses with the large judge, or choose a jury again with `judgehouse recommend`."


class SpotChecks(NamedTuple):
    """Those that bear on one answer."""

    judge: str
    target: Target
    by_systems: Mapping[str, SpotCheck]
    shift: Shift | None
    """None where the rate is not corrected: labels have measured the jury, or it is to be trusted."""

    @property
    def drops(self) -> list[str]:
        return [
            dropped(check, self.judge, name, self.target)
            for name, check in self.by_systems.items()
            if check.has_dropped
        ]

    def objection(self, is_by_labels: bool) -> "AgreementDropped | None":
        """A rate that nothing corrects for the drop can carry no gate."""
        return AgreementDropped(self.drops[0]) if self.drops and not (self.shift or is_by_labels) else None

    def sentences(self, alone: str | None) -> Iterator[str]:
        """`alone` is the jury's own rate."""
        count = sum(len(check.residuals) for check in self.by_systems.values())
        items = f"{count:,} random {'item' if count == 1 else 'items'}"
        if self.shift and alone:
            by = f"on {items} here, and on its sample" if count else "on the jury's sample, as none of these is checked"
            yield f"Corrected by the verdicts of {self.judge} {by}. The jury alone: {alone}."
            yield f"So this is an estimate of the word of {self.judge}: no labels have measured its errors."
        elif count and not self.drops:
            yield f"{self.judge} has checked {items}, and the jury's agreement with it has not dropped."
        yield from self.drops


class AgreementDropped(Stale):
    """The errors that labels measured are no longer the jury's."""

    @property
    def sentence(self) -> str:
        return self.reason

    def step(self, usual: str) -> str:
        return _REMEDY


def dropped(check: SpotCheck, judge: str, systems: str, target: Target) -> str:
    now, before, count = check.distance, check.expected.distance, len(check.residuals)
    figures = f"they agree on {1 - now:.0%} of {count:,} random items, and did on {1 - before:.0%}"
    if target.scale:
        span = target.high - target.low
        figures = f"they are {span * now:.2f} apart on {count:,} random items, and were {span * before:.2f} apart"
    return f"The jury's agreement with {judge} has dropped{f' on {systems}' if systems else ''}: {figures}."
