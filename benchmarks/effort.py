"""What `--effort standard` costs and loses beside `full`, on simulated judges or on the study's judgments."""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

import judgehouse as jh
from benchmarks.learning import load
from benchmarks.study.__main__ import rebuild
from judgehouse.flows.judge.effort import sample_size
from judgehouse.heads.crossfit import CrossFitted, Training
from judgehouse.heads.learners import learner_for
from judgehouse.heads.learners.selection import select
from judgehouse.heads.statistics import credit
from judgehouse.heads.targets import PREFERENCE
from judgehouse.heads.trial import draw, weigh

TOKENS = {"rules": 692, "direct": 626, "relabelled": 626, "inverse": 644, "graded": 706, "pointwise": 448}
TOKENS |= {"criteria": 1005, "verify": 1326, "reasoning": 1875, "claims": 2718, "self_consistency": 5697}
"""For a pair, in the study. The first is the cheap protocol."""

IS_CHEAP = np.arange(len(TOKENS)) == 0
FRESH_PAIRS = 20_000


@dataclass(frozen=True)
class World:
    """A protocol's log-odds are a signal, plus noise that all protocols share, plus noise of its own."""

    helpers: tuple[str, ...] = ()
    """The protocols that see through hard pairs."""
    on_hard: float = 0.3
    """The others' signal on a hard pair. On an easy one it is 3."""
    own_noise: float = 0.6
    hard_share: float = 0.3

    def judge(self, count: int, random: np.random.Generator) -> tuple[jh.Evidence, np.ndarray]:
        truth, is_hard = random.choice([-1.0, 1.0], (count, 1)), random.random((count, 1)) < self.hard_share
        signal = np.where(is_hard, np.where(np.isin(list(TOKENS), self.helpers), 2.0, self.on_hard), 3.0)
        scores = truth * signal + random.normal(0, 1, (count, 1)) + random.normal(0, self.own_noise, signal.shape)
        experts = tuple(jh.ExpertName("judge", protocol) for protocol in TOKENS)
        matrices = scores, scores, np.zeros(scores.shape), expit(scores), np.zeros(scores.shape, dtype=bool)
        evidence = jh.Evidence("pairs", experts, *matrices, np.full(count, ""), np.ones(count), np.arange(count))
        return evidence, truth[:, 0] * random.choice([1, -1], count, p=[0.97, 0.03])


WORLDS = {
    "No protocol is better than another": World(),
    "The same, but each is noisy, so that averaging helps": World(own_noise=1.5),
    "Reasoning settles hard pairs": World(("reasoning", "self_consistency")),
    "The same, and each protocol is noisy": World(("reasoning", "self_consistency"), own_noise=1.5),
    "The same, and hard pairs mislead the others": World(("reasoning", "self_consistency"), on_hard=-1.5),
    "Only `verify` settles them": World(("verify",)),
    "Only `self_consistency` does": World(("self_consistency",)),
}


def standard(evidence: jh.Evidence, labels: np.ndarray, items: int, lots: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the protocols that these development pairs keep, and the share of the full cost, trial included."""
    costs, size = np.array([*TOKENS.values()]) / sum(TOKENS.values()), sample_size(items, len(labels))
    sample = draw(evidence.aligned(evidence.experts[:1]), labels, lots, size)
    kept = weigh(evidence.take(sample.rows), labels[sample.rows], sample, IS_CHEAP, costs)
    return kept, costs[kept].sum() + costs[~kept].sum() * size / items


def accuracy(
    evidence: jh.Evidence, labels: np.ndarray, kept: np.ndarray, fresh: tuple[jh.Evidence, np.ndarray]
) -> float:
    """Of `baer` with these protocols, in %."""
    names = evidence.names(kept)
    found = select(evidence.aligned(names), labels, np.arange(len(labels)) % 4 == 0)
    return 100 * credit(found.heads[found.chosen].decision_function(fresh[0].aligned(names)), fresh[1]).mean()


def simulate(world: World, pairs: int, seed: int) -> list[float]:
    """Return the accuracy of `full`, `quick` and `standard`, and what `standard` costs."""
    random = np.random.default_rng([pairs, seed])
    evidence, labels = world.judge(pairs * 4 // 5, random)
    kept, cost = standard(evidence, labels, pairs, 1 - random.random(len(labels)))
    fresh = world.judge(FRESH_PAIRS, random)
    return [*(accuracy(evidence, labels, own, fresh) for own in (IS_CHEAP | True, IS_CHEAP, kept)), 100 * cost]


def study(dataset: Path, draws: int) -> Iterator[list[float]]:
    """The same figures over the study's 100 pairs, out of sample, for each of so many draws of the trial's sample."""
    with tempfile.TemporaryDirectory() as folder:
        rebuild(Path(folder), dataset)
        with duckdb.connect(Path(folder, "store", "warehouse.duckdb"), read_only=True) as db:
            evidence, labels = load(db, "natural", "granite", "true")
            splits = db.sql("select split from items order by item_id").fetchnumpy()["split"]
    evidence, known = evidence.aligned([jh.ExpertName("granite", name) for name in TOKENS]), splits != "test"

    def scored(kept: np.ndarray) -> float:
        own = evidence.aligned(evidence.names(kept))
        training = Training(own, labels, splits == "selection", known, np.zeros(len(own)), np.ones(kept.sum()))
        head = CrossFitted.fit(learner_for(PREFERENCE), PREFERENCE, training.take(known))
        return 100 * credit(head.predict(own, known).value, labels).mean()

    ends = [scored(IS_CHEAP | True), scored(IS_CHEAP)]
    for seed in range(draws):
        lots = 1 - np.random.default_rng(seed).random(known.sum())
        kept, cost = standard(evidence.take(known), labels[known], len(labels), lots)
        yield [*ends, scored(kept), 100 * cost]


def row(name: str, runs: list[list[float]]) -> str:
    full, quick, kept, cost = np.transpose(runs)
    lost, is_met = kept - full, (kept > full - 1) & (cost < 100 / 3)
    cells = f"{full.mean():.1f} | {(quick - full).mean():+.1f} | {lost.mean():+.1f} ({lost.min():+.1f})"
    return f"| {name} | {cells} | {cost.mean():.0f} ({cost.max():.0f}) | {is_met.sum()} of {len(runs)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--study", type=Path, metavar="FILE", help="LLMBar's Natural/dataset.json, in their place")
    given = parser.parse_args()
    print("| Judge | `full` | `quick` | `standard` | Its cost, % | Both targets met |", "|---" * 6 + "|", sep="\n")
    with threadpool_limits(1):
        if given.study:
            print(row("granite on LLMBar Natural", list(study(given.study, given.seeds))))
        for name, world in {} if given.study else WORLDS.items():
            print(row(name, [simulate(world, given.pairs, seed) for seed in range(given.seeds)]), flush=True)
