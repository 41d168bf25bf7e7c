"""What is said of a jury's spot checks. They are a judge's verdicts, and are never called labels."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from judgehouse.flows.messages.phrases import Stale
from judgehouse.heads.spot_checks import Shift, SpotCheck
from judgehouse.heads.targets import Target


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

    @property
    def gaps(self) -> list[str]:
        return [
            f"{self.judge} has no verdict on {check.lacking:,} of the {check.lacking + len(check.residuals):,} random "
            f"items on which it is to check the jury, for {name}."
            for name, check in self.by_systems.items()
            if check.is_lacking
        ]

    def objection(self, is_by_labels: bool) -> "Unchecked | None":
        """A rate that is not checked, or that nothing corrects for a drop, can carry no gate."""
        if is_by_labels:
            return None
        if self.drops and not self.shift:
            return Unchecked(self.drops[0], self.remedy)
        return Unchecked(self.gaps[0], "`judgehouse run`, which makes those checks.") if self.gaps else None

    @property
    def remedy(self) -> str:
        return (
            f"have {self.judge} judge these responses, with `judgehouse run --judge {self.judge}`, and ask again with "
            f"--judge {self.judge}. Or choose a jury again, with `judgehouse recommend`."
        )

    def sentences(self, alone: str | None) -> Iterator[str]:
        """`alone` is the jury's own rate."""
        counts = {name: len(check.residuals) for name, check in self.by_systems.items()}
        items = " and ".join(f"{count:,} of {name}" for name, count in counts.items())
        items = f"random items, {items}" if len(counts) > 1 else f"{sum(counts.values()):,} random items"
        if self.shift and alone:
            by = f"on the jury's sample, and here on {items}" if any(counts.values()) else "on the jury's sample alone"
            yield f"Corrected by the verdicts of {self.judge} {by}. The jury alone: {alone}."
            yield f"So this is an estimate of the word of {self.judge}: no labels have measured its errors."
        elif all(counts.values()) and not (self.drops or self.gaps):
            yield f"The jury's agreement with {self.judge} has not dropped significantly, on {items}."
        yield from self.drops + self.gaps


class Unchecked(Stale):
    """Nothing shows that the jury's errors are still those that were measured. `command` is the whole next step."""

    @property
    def sentence(self) -> str:
        return self.reason

    def step(self, usual: str) -> str:
        return self.command or usual


def dropped(check: SpotCheck, judge: str, systems: str, target: Target) -> str:
    now, before, count = check.distance, check.expected.distance, len(check.residuals)
    figures = f"they agree on {1 - now:.0%} of {count:,} random items, and did on {1 - before:.0%}"
    if target.scale:
        span = target.high - target.low
        figures = f"they are {span * now:.2f} apart on {count:,} random items, and were {span * before:.2f} apart"
    return f"The jury's agreement with {judge} has dropped{f' on {systems}' if systems else ''}: {figures}."
