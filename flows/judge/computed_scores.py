"""A scorer's computed criteria, on items that are in no benchmark."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from judgehouse.flows.targets import Target, criterion_targets
from judgehouse.heads.evidence import Predictions
from judgehouse.ingest.graders import graders_of, prepare_for
from judgehouse.ingest.records import Item
from judgehouse.ingest.settings.criteria import Criterion


class ComputedScores:
    """Threads may share one. Raises InputError if a criterion's function or schema cannot be loaded."""

    def __init__(self, criteria: Mapping[str, Criterion], root: Path) -> None:
        self._lock = threading.Lock()
        self._targets = [target for target in criterion_targets(criteria) if target.is_computed]
        self._graders = graders_of(criteria, root)
        for grader in self._graders:
            grader.load()

    def predict(self, items: Sequence[Item]) -> dict[Target, Predictions]:
        """Return a prediction for every item. Raises InputError if a criterion needs a column that none of them has."""
        places = [place for place, item in enumerate(items) if not item.responses[0].failure]
        if not (self._graders and places):
            return {}
        answered, predicted = [items[place] for place in places], {}
        with self._lock:
            prepare_for(self._graders, answered, {})
            for target, grader in zip(self._targets, self._graders, strict=True):
                shares = np.full(len(items), np.nan)
                shares[places] = np.array([grade.share for grade in grader.grade(answered)], dtype=float)
                predicted[target] = Predictions(shares, shares, shares, ~np.isnan(shares), grade=shares)
        return predicted
