"""What the registry knows of a method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from judgehouse.heads.base import Head
from judgehouse.heads.evidence import Evidence, Floats, Mask, Prediction


class Calls(NamedTuple):
    """A judge's single `direct` and `relabelled` calls, with a row for each item. NaN where there is none."""

    views: Floats
    """The probability of the letter A: a first as A; b first and a as A; b first as A; a first and b as A."""
    may_fit: Mask
    """Development items whose calls gave probabilities."""
    single: Prediction
    """The one call that a single-pass judge would make."""
    is_b_first: Mask
    """In that call."""


@dataclass(frozen=True)
class Method:
    """Give it a `head`, a `score`, or both."""

    kind: Literal["head", "pool", "baseline", "ablation"]
    """What the published tables call it."""
    head: Callable[[], Head] | None = None
    """Learns from labels, so it is cross-fitted, and frozen with its condition's other heads."""
    score: Callable[[Evidence, Calls], Prediction | None] | None = None
    """Reads no label, so each build works it out anew. None means that its evidence is not there."""
    protocols: tuple[str, ...] = ()
    """Those that it cannot do without."""
    needs_swap: bool = False
    """It suits only kinds of item that have two sides."""
    reads_calls: Literal["one", "all"] | None = None
    """It reads one judge's single calls, and pays for so many of them."""
    may_be_chosen: bool = False
    """Whether it challenges for `baer`, in the order of the registry."""
    margin: float | None = 0.02
    """What it must then lead by, on the selection split and on the calibration split."""
    version: int = 1
    """Raise it when the fit changes, so that heads are fitted anew. Pinned ones stay as they are."""

    def suits(self, evidence: Evidence) -> bool:
        return (
            (evidence.is_swappable or not self.needs_swap)
            and not (self.reads_calls and evidence.pooling.is_panel)
            and {expert.protocol for expert in evidence.experts}.issuperset(self.protocols)
            and (self.head is None or self.head().applies(evidence))
        )
