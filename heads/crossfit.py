"""Cross-fitting, for every target: the folds, when labels are enough, the fallback, and the stand-in on other data.

A `Learner` says how one fit is made. `CrossFitted` scores each item with a fit that has not seen its prompt's labels.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from judgehouse.heads.evidence import Evidence, ExpertName, Floats, Integers, Mask, Pooling, Predictions
from judgehouse.heads.targets import Target

if TYPE_CHECKING:
    from judgehouse.heads.cascade import Cascade
    from judgehouse.heads.documents import HeadDocument
    from judgehouse.heads.spot_checks import Agreement

FOLDS = 5
FEWEST_LABELS = 20
FEWEST_PROMPTS = 10
FEWEST_PER_CLASS = 3
"""So many labels must differ from the commonest, unless a swap can balance them."""

_MANY_LABELS = 200


def outer_fold(prompts: Integers) -> Integers:
    """Folds follow the prompt's hash, so new items move no old one."""
    return (prompts % FOLDS).astype(int)


def inner_folds(prompts: Integers) -> Iterator[Mask]:
    """Yield the rows to hold out, for choices made inside a fit."""
    folds = prompts // FOLDS % FOLDS
    return (folds == fold for fold in np.unique(folds))


def splits(prompts: Integers, is_labelled: Mask) -> Iterator[tuple[Mask, Mask]]:
    """Yield the rows that a fit may read and those that it scores, for a method that is not frozen."""
    fold = np.where(is_labelled, outer_fold(prompts), FOLDS)
    return ((is_labelled & (fold != index), fold == index) for index in np.unique(fold))


def is_enough(labels: Floats, prompts: Integers, is_swappable: bool = False) -> bool:
    """Whether a head can be fitted on these development labels, none of which is missing."""
    if len(labels) < FEWEST_LABELS or len(np.unique(prompts)) < FEWEST_PROMPTS:
        return False
    return (is_swappable or is_varied(labels)) and len(np.unique(outer_fold(prompts))) > 1


def is_varied(labels: Floats) -> bool:
    return bool(len(labels) - np.unique(labels, return_counts=True)[1].max() >= FEWEST_PER_CLASS)


def errors_to_win(labels: int) -> float:
    """Return by how many standard errors a freer method must win: two with few labels, one where it risks little."""
    return min(max(_MANY_LABELS / labels, 1), 2)


@dataclass(frozen=True)
class Training:
    """Labelled development items, on one target."""

    evidence: Evidence
    labels: Floats
    """1 or -1, or a share of a criterion's scale. NaN on an item that is labelled only on other criteria."""
    is_selection: Mask
    """The selection split. The other items are the calibration split."""
    is_typical: Mask
    """Not labelled because the judge was unsure. Only these measure its errors."""
    systems: Integers
    """Who wrote each item's first response. Empty where that is not known."""
    costs: Floats
    """Of asking each expert."""

    def take(self, rows: Mask) -> Self:
        kept = {name: getattr(self, name)[rows] for name in ("labels", "is_selection", "is_typical", "systems")}
        return replace(self, evidence=self.evidence.take(rows), **kept)


class HeadOrigin(NamedTuple):
    """What a frozen head records of its condition, beyond the arrays."""

    benchmark: str
    judge: str
    guidelines: str | None
    versions: list[dict[str, str | None]]
    """For each expert, its `expert_id`, `protocol_version` and `model_id`."""
    prices: list[Any]
    """Those that the settings give the experts' judges."""
    seen: Integers
    """Short hashes of the labelled development items."""
    systems: list[str]
    """Those that have enough labels."""


class LearnedMethod(NamedTuple):
    kind: str
    """What the published tables call it."""
    needs: Mask


class Fit(Protocol):
    """A learner's whole procedure, run on one set of items. The evidence has the head's experts, in their order."""

    @property
    def chosen(self) -> str:
        """The method that `baer` is."""

    @property
    def cascade(self) -> "Cascade | None":
        """None where no verdict is settled before every expert is asked."""

    def methods(self, evidence: Evidence, target: Target) -> dict[str, LearnedMethod]:
        """Return `baer`, and the methods that were fitted beside it."""

    def predict(self, evidence: Evidence, target: Target, methods: Sequence[str], absent: Mask) -> list[Predictions]:
        """`absent` marks the verdicts that are wanted and missing."""


F = TypeVar("F", bound=Fit)
Map = Callable[[Callable[[Mask], Any], list[Mask]], Iterable[Any]]
"""`map`, or something that does its work side by side."""


class Learner(ABC, Generic[F]):
    """How a target is learned, and how its fits are stored. It has no state."""

    fallback_name: str
    """The method that `baer` is with too few labels."""
    has_ties: bool
    """Whether a verdict may be a tie, which earns half credit. Else one at the cut is no pass."""
    stops_early: bool
    """Whether its fits have cascades."""
    is_slow: bool
    """Whether its fits can take long enough to be worth other processes."""

    @abstractmethod
    def reads(self, evidence: Evidence, labels: Floats) -> Mask:
        """Return the items that a head reads for this target's development labels."""

    def learns_from(self, training: Training, target: Target) -> Mask:
        """Return those of a head's items that this target is fitted on."""
        return self.reads(training.evidence, training.labels)

    @abstractmethod
    def fit(self, training: Training, target: Target) -> F: ...

    @abstractmethod
    def pool(self, evidence: Evidence, target: Target) -> Mask:
        """Return the experts that the fallback reads."""

    @abstractmethod
    def fallback(self, evidence: Evidence, target: Target) -> Predictions:
        """Predict with no label read."""

    @abstractmethod
    def plain_mean(self, evidence: Evidence, target: Target) -> Predictions:
        """Predict by the mean probability, which unlike a vote can order a single expert's items."""

    @abstractmethod
    def method_names(self, target: Target, protocols: set[str], has_head: bool, custom: Iterable[str]) -> set[str]:
        """Return the methods that a judge with these protocols can have. `custom` names a project's own heads."""

    @abstractmethod
    def assess(self, head: "CrossFitted[F]", training: Training) -> "CrossFitted[F]":
        """Return the head with its errors measured out of fold, and with a stand-in if it has a flaw."""

    @abstractmethod
    def identity(self, trainings: Mapping[Target, Training], origin: HeadOrigin) -> Sequence[object]:
        """Return all that the fits read, as JSON values. A head's id is their hash."""

    @abstractmethod
    def store(self, heads: Sequence[tuple["CrossFitted[F]", Training]]) -> dict[str, Any]:
        """Return the fields of a `HeadDocument` that hold these fits, with what was learned of each expert."""

    @abstractmethod
    def restore(self, head: "CrossFitted[F]", document: "HeadDocument") -> "CrossFitted[F]":
        """Return the head with a document's fits. Raises LookupError for what this version does not know."""


@dataclass(frozen=True)
class CrossFitted(Generic[F]):
    """One target's fit on all development data, and one without each fold, to score that fold's items."""

    learner: Learner[F]
    target: Target
    experts: tuple[ExpertName, ...]
    pooling: Pooling
    final: F | None = None
    """None with too few labels: `baer` is then the learner's fallback, and is not validated."""
    folds: tuple[F, ...] = ()
    flaw: str | None = None
    """What `final` has learned that may hold for one benchmark only."""
    stand_in: F | None = None
    """Scores foreign items in its place."""
    errors: Any = None
    """The learner's error model of `baer`, from the labels."""
    stand_in_errors: Any = None
    agreement: "Agreement | None" = None
    """Of a jury with the judge that checks it."""

    @classmethod
    def fit(cls, learner: Learner[F], target: Target, training: Training, each: Map = map) -> "CrossFitted[F]":
        training = training.take(learner.learns_from(training, target))
        evidence = training.evidence
        head = cls(learner, target, evidence.experts, evidence.pooling)
        if not is_enough(training.labels, evidence.prompt, target.is_pairwise):
            return head
        fold = outer_fold(evidence.prompt)
        parts = [fold < FOLDS, *(fold != index for index in range(FOLDS))]
        final, *folds = each(partial(_fit_rows, learner, target, training), parts)
        return learner.assess(replace(head, final=final, folds=tuple(folds)), training)

    @property
    def chosen(self) -> str:
        return self.final.chosen if self.final else self.learner.fallback_name

    def needs(self, evidence: Evidence) -> Mask:
        """Return the experts that `baer` reads of a new item, wherever that is from."""
        fits = [fit for fit in (self.final, self.stand_in) if fit]
        needs = [fit.methods(evidence, self.target)["baer"].needs for fit in fits]
        return np.any(needs, axis=0) if needs else self.learner.pool(evidence, self.target)

    def aligned(self, evidence: Evidence) -> Evidence:
        """Return the evidence as the fits read it."""
        if evidence.pooling != self.pooling:
            evidence = replace(evidence, pooling=self.pooling)
        return evidence.aligned(self.experts)

    def is_stood_in(self, evidence: Evidence, seen: Mask) -> Mask:
        return evidence.is_foreign & ~seen & (self.stand_in is not None)

    def fits(self, evidence: Evidence, seen: Mask) -> Iterator[tuple[F, Mask]]:
        """Yield each fit with the rows that it scores. `seen` marks the items that the head may have been fitted on."""
        fold = np.where(seen, outer_fold(evidence.prompt), FOLDS) + self.is_stood_in(evidence, seen)
        for index, fit in enumerate([*self.folds, self.final, self.stand_in]):
            if fit and (rows := fold == index).any():
                yield fit, rows

    def predict(self, evidence: Evidence, seen: Mask, method: str = "baer") -> Predictions:
        return self.predict_many(evidence, seen, [method])[method]

    def predict_many(
        self, evidence: Evidence, seen: Mask, methods: Sequence[str], absent: Mask | None = None
    ) -> dict[str, Predictions]:
        """`absent` overrules the evidence on which verdicts of the head's experts are wanted and missing."""
        if not self.final:
            return dict.fromkeys(methods, self.learner.fallback(evidence, self.target))
        evidence, whole = self.aligned(evidence), [Predictions.blank(len(evidence)) for _ in methods]
        absent = evidence.absent if absent is None else absent
        for fit, rows in self.fits(evidence, seen):
            parts = fit.predict(evidence.take(rows), self.target, methods, absent[rows])
            for predictions, part in zip(whole, parts, strict=True):
                predictions.put(rows, part)
        return dict(zip(methods, whole, strict=True))


def _fit_rows(learner: Learner[F], target: Target, training: Training, rows: Mask) -> F:
    return learner.fit(training.take(rows), target)
