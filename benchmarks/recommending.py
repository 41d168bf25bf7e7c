"""Does noise get a recommendation, and how long does the search take? `python -m benchmarks.recommending`."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from judgehouse.heads.contest import hold_contest
from judgehouse.heads.evidence import Evidence
from judgehouse.heads.learned_juries import Study
from judgehouse.heads.recommend import JuryTrial
from judgehouse.heads.targets import CORRECTNESS
from tests.heads.simulation import trial_of

NOISE = 100


def is_recommended(trial: JuryTrial) -> bool:
    """The measures of the text are noise."""
    scores, count = np.arctanh(trial.leanings), len(trial.labels)
    blank, measures = np.zeros(scores.shape), np.random.default_rng(trial.prompts[0]).normal(size=(count, 5))
    matrices = scores, scores, blank, (1 + trial.leanings) / 2, blank > 0
    items = np.full(count, ""), np.ones(count), trial.prompts
    study = Study(
        CORRECTNESS,
        trial,
        Evidence("any", trial.experts, *matrices, *items, measures=measures),
        np.full((count, 2), ""),
    )
    contest = hold_contest([study], dict(zip(trial.experts, trial.costs, strict=True)))
    return bool(contest.chosen or contest.choices[0].chosen)


def on_noise() -> None:
    for judges, items in ((3, 50), (20, 300), (200, 100)):
        costs = np.geomspace(1, 100, judges)
        made = sum(is_recommended(trial_of([0.5] * judges, items, costs, seed)) for seed in range(NOISE))
        print(f"{judges} judges of pure noise on {items} labels: {made} recommendations in {NOISE} draws", flush=True)


def with_many_judges() -> None:
    seconds = []
    for judges in (6, 200):
        draw = np.random.default_rng(judges)
        trial = trial_of(draw.uniform(0.55, 0.8, judges), 2000, draw.lognormal(0, 1.5, judges))
        start = time.process_time()
        is_recommended(trial)
        seconds.append(time.process_time() - start)
    print(f"On 2,000 labels, 200 judges take {seconds[1]:.2f} s: {seconds[1] / seconds[0]:.1f} times as long as 6")


if __name__ == "__main__":
    with threadpool_limits(1):
        on_noise()
        with_many_judges()
