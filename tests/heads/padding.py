"""Simulated comparisons in which earlier files, repeated rows or a flattering judge could carry a gate."""

from dataclasses import dataclass

import numpy as np

from judgehouse.heads.gates.cross_checks import Recency, cross_check
from judgehouse.heads.gates.win_rates import Gates, PairObservations, gate_win_rate
from tests.heads.nights import Night

BETTER = Gates(require_better=True)


@dataclass(frozen=True)
class Padded:
    tonight: Night
    """Its `sample` is of labels that are not known to be random."""
    earlier: Night | None = None
    asks_again: bool = False
    """Tonight's prompts are the earlier ones."""
    copies_of_wins: int = 1
    most_copies: int = 1
    """Each row has up to so many copies, whatever its verdict."""

    def play(self, draw):
        rows, reliability = self.tonight.play(draw)
        copies = np.where(rows.verdict == 1, self.copies_of_wins, 1)
        copies *= draw.integers(1, self.most_copies + 1, len(copies))
        rows = PairObservations._make(column.repeat(copies, axis=0) for column in rows)
        if not self.earlier:
            return rows, None, reliability
        earlier, _ = self.earlier.play(draw)
        if not self.asks_again:
            earlier = earlier._replace(prompt=earlier.prompt + self.tonight.prompts)
        both = PairObservations._make(map(np.concatenate, zip(rows, earlier, strict=True)))
        is_tonights = np.arange(len(both.prompt)) < len(rows.prompt)
        return both, Recency(~is_tonights & self.asks_again, is_tonights), reliability

    def passes(self, nights, seed=0):
        """Return how often `--require-better` is met: without the cross-checks, and with them."""
        draw, met = np.random.default_rng(seed), []
        for _ in range(nights):
            all_labels, recency, reliability = self.play(draw)
            rows = all_labels._replace(label=np.nan * all_labels.label)

            def rule(own, reliability=reliability):
                return gate_win_rate(own, BETTER, reliability)

            met.append((not rule(rows).fault, not cross_check(rule, rows, all_labels, recency, 0.5).fault))
        return np.mean(met, axis=0)
