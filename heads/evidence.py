"""What heads take and give, as arrays: evidence has a row for each item and a column for each expert."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Integers = NDArray[Any]

RESERVED_PROTOCOLS = ("verify", "claims")
"""These feed only their own heads."""

_MATRICES = ("preference", "damped", "instability", "probability", "skipped")
_VECTORS = ("category", "length", "prompt", "length_lead", "is_foreign", "measures", "openings")


class ExpertName(NamedTuple):
    judge: str
    protocol: str


def split_cut(entry: str) -> tuple[str, float | None]:
    """A jury names an expert as "judge/protocol", or with the cut for its score, as "judge/protocol > 6.5"."""
    name, separator, cut = entry.rpartition(" > ")
    return (name, float(cut)) if separator else (entry, None)


def chance_above(scores: Floats, cut: float | Floats) -> Floats:
    """Read scores as log-odds whose zero is at the cut."""
    return np.asarray((1 + np.tanh((scores - cut) / 2)) / 2).round(12)


@dataclass(frozen=True)
class Pooling:
    """Who the members of a pool are: a panel's judges, or else one judge's protocols."""

    is_panel: bool = False
    protocol: str | None = None
    """The one protocol that speaks for each member."""
    fallback: str | None = None
    ask: tuple[str, ...] = ()
    """A jury's experts, each as `split_cut` reads it. With these, the head is a `Jury`, unless it learns."""
    then: tuple[str, ...] = ()
    sure: float = 1.0
    learns: bool = False
    """The head is then a `JuryFit`, which the fields below are about."""
    measures: bool = False
    openings: bool = False
    passed_on: float = 0.0
    check: tuple[str, ...] = ()
    """The large judge's experts, which are also asked about a random few items."""
    is_like: bool = False
    """It learns from their verdicts, and from no label."""

    @property
    def cuts(self) -> dict[str, float]:
        """By judge/protocol, the score above which an expert says Yes, for those that do not say it above zero."""
        return {name: cut for name, cut in map(split_cut, (*self.ask, *self.then)) if cut is not None}

    @property
    def identity(self) -> dict[str, Any]:
        """What a head's id covers. Only a jury's covers the fields of a jury, so that older heads keep theirs."""
        names = ["is_panel", "protocol", "fallback", *(("ask", "then", "sure") if self.ask else ())]
        return {name: value for name, value in vars(self).items() if self.learns or name in names}


@dataclass(frozen=True)
class Evidence:
    """NaN stands for evidence that is missing. It holds no label and no id."""

    kind: str
    """The name of the kind of item."""
    experts: tuple[ExpertName, ...]
    preference: Floats
    """Signed: a swap negates it."""
    damped: Floats
    """The preference, shrunk by its instability."""
    instability: Floats
    probability: Floats
    """For an expert to which `pooling` gives a cut, it is worked out from the preference."""
    skipped: Mask
    """Where an expert was left unasked on purpose."""
    category: NDArray[np.str_]
    """Empty for an item with none."""
    length: Floats
    """The characters of an item's responses together."""
    prompt: Integers
    """A hash that items with one prompt share."""
    pooling: Pooling = field(default_factory=Pooling)
    is_swappable: bool = True
    """Whether the items have two sides, so that a swap must negate every score."""

    length_lead: Floats = field(default_factory=lambda: np.zeros(0))
    """From -1 to 1: how much longer a is than b. Signed."""
    is_foreign: Mask = field(default_factory=lambda: np.zeros(0, dtype=bool))
    """Items of another benchmark, or of other systems, than those that the head was fitted on."""
    measures: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    """Of the texts, where a jury reads them. A pair's are signed, as are the next."""
    openings: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    def __post_init__(self) -> None:
        for name in ("measures", "openings"):
            if not getattr(self, name).shape[1]:
                object.__setattr__(self, name, np.zeros((len(self), 0)))
        for name in ("length_lead", "is_foreign"):
            if not len(given := getattr(self, name)):
                object.__setattr__(self, name, np.zeros(len(self), dtype=given.dtype))
        # A pair's score is a difference, whose zero a swap must keep.
        if not self.is_swappable and (named := self.pooling.cuts):
            cuts = np.array([named.get("/".join(expert), np.nan) for expert in self.experts])
            moved = np.where(np.isnan(cuts), self.probability, chance_above(self.preference, cuts))
            object.__setattr__(self, "probability", moved)

    def __len__(self) -> int:
        return len(self.preference)

    def take(self, rows: Mask | Integers) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in (*_MATRICES, *_VECTORS)})

    def swapped(self) -> Self:
        """Return the evidence as it would be with a and b exchanged."""
        names = "preference", "damped", "length_lead", "measures", "openings"
        signed: dict[str, Any] = {name: -getattr(self, name) for name in names}
        return replace(self, probability=1 - self.probability, **signed)

    def aligned(self, experts: Sequence[ExpertName]) -> Self:
        """Return just these experts' columns, in this order. One that is absent is missing on every item."""
        if tuple(experts) == self.experts:
            return self
        places = {expert: place for place, expert in enumerate(self.experts)}
        columns = [places.get(expert, -1) for expert in experts]
        changes: dict[str, Any] = {}
        for name in _MATRICES:
            blank = np.full((len(self), 1), False if name == "skipped" else np.nan)
            changes[name] = np.hstack([getattr(self, name), blank])[:, columns]
        return replace(self, experts=tuple(experts), **changes)

    def without(self, unasked: Mask) -> Self:
        """Return the evidence as it would be had these experts been skipped."""
        hidden: dict[str, Any] = {n: np.where(unasked, np.nan, getattr(self, n)) for n in _MATRICES[:-1]}
        return replace(self, skipped=self.skipped | unasked, **hidden)

    def named(self, entries: Sequence[str]) -> Mask:
        """Return the experts that these entries of a jury name."""
        names = {split_cut(entry)[0] for entry in entries}
        return np.array(["/".join(expert) in names for expert in self.experts], dtype=bool)

    def with_protocol(self, *protocols: str) -> Mask:
        return np.array([expert.protocol in protocols for expert in self.experts], dtype=bool)

    @property
    def general(self) -> Mask:
        """The experts that any head may read: all but the reserved ones, if there are others."""
        others = ~self.with_protocol(*RESERVED_PROTOCOLS)
        return others if others.any() else ~others

    @property
    def absent(self) -> Mask:
        """Where an expert failed or was cut off, and no stopping rule did without it."""
        return np.isnan(self.preference) & ~self.skipped

    def names(self, chosen: Mask) -> tuple[ExpertName, ...]:
        return tuple(expert for expert, is_chosen in zip(self.experts, chosen, strict=True) if is_chosen)


class SignedScores(NamedTuple):
    """Scores that a swap negates, each with the probability that a wins, or that the answer is correct."""

    score: Floats
    probability: Floats


class Predictions(NamedTuple):
    """One method's word on some items, for any target. NaN where no expert on the target gave a verdict."""

    value: Floats
    """A signed score, or a share of a criterion's scale."""
    probability: Floats
    """That a wins, or of Yes. On a criterion it is the value."""
    decision: Floats
    """1 for a or Yes, 0 for b or No, and a half for a tie. It means nothing on a scale."""
    covered: Mask
    """Where no absent expert could change the grade."""
    grade: Floats
    """What a rate is the mean of, from 0 to 1. A fitted value is drawn towards the labels' mean, and never is."""

    @classmethod
    def blank(cls, rows: int) -> Self:
        value, probability, decision, grade = np.full((4, rows), np.nan)
        return cls(value, probability, decision, np.zeros(rows, dtype=bool), grade)

    def put(self, rows: Mask, part: "Predictions") -> None:
        for whole, values in zip(self, part, strict=True):
            whole[rows] = values


def digest(arrays: Iterable[NDArray[Any]]) -> str:
    """Hash arrays for a head's id, at a precision that another machine's rounding does not reach."""
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(array.astype("float32" if array.dtype.kind == "f" else "int64").tobytes())
    return hashed.hexdigest()
