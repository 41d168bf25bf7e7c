"""The matrix of a Bradley-Terry regression. It is mostly zeros, so only its products are ever formed."""

import numpy as np
from scipy import sparse

from judgehouse.heads.evidence import Floats, Integers

_MOST_DENSE_CELLS = 10_000_000


class Design:
    """A row has 1 in the column of system a, -1 in that of b, and then the style."""

    def __init__(self, a: Integers, b: Integers, systems: int, style: Floats) -> None:
        self._a, self._b, self._pairing, self._systems = a, b, a * systems + b, systems
        self._style = np.ascontiguousarray(style.T)

    def margins(self, strengths: Floats) -> Floats:
        return strengths[self._a] - strengths[self._b] + strengths[self._systems :] @ self._style

    def sums(self, weight: Floats) -> Floats:
        by_system = np.bincount(self._a, weight, self._systems) - np.bincount(self._b, weight, self._systems)
        return np.concatenate([by_system, self._style @ weight])

    def squares(self, weight: Floats) -> Floats:
        """Return X'WX."""
        count, found = self._systems, np.empty((self._systems + len(self._style),) * 2)
        met = np.bincount(self._pairing, weight, count**2).reshape(count, -1)
        found[:count, :count] = np.diag((met + met.T).sum(axis=1)) - met - met.T
        for column, feature in enumerate(self._style, count):
            found[column] = found[:, column] = self.sums(weight * feature)
        return found

    def summed_squares(self, weight: Floats, prompts: Integers, width: int) -> Floats:
        """Return Z'Z in the first columns. Z has a row for each prompt: the weighted sum of its games' rows."""
        count, clusters = len(prompts), int(prompts.max()) + 1
        columns = np.concatenate([self._a[:count], self._b[:count], np.arange(self._systems, width).repeat(count)])
        values = np.concatenate([weight, -weight, *(self._style[: width - self._systems, :count] * weight)])
        rows = np.concatenate([prompts] * (2 + width - self._systems))
        if clusters * width > _MOST_DENSE_CELLS:
            summed = sparse.csr_array((values, (rows, columns)), shape=(clusters, width))
            return (summed.T @ summed).toarray()
        summed = np.bincount(rows * width + columns, values, clusters * width).reshape(clusters, width)
        return (summed.T @ summed).astype(float)
