"""Does a recommendation score on the test split what it stated? And does noise get one?"""

import hashlib
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.priced import priced_project, trials
from judgehouse.heads.recommend import Search, choose
from tests.heads.simulation import trial_of

SEEDS = 20
NOISE = 100


def is_test(prompt_ids: list[str], seed: int) -> np.ndarray:
    """The split that `[splits] seed` gives, with a fifth for the test."""
    lots = [int(hashlib.md5(f"{seed}:split:{prompt}".encode()).hexdigest()[:8], 16) / 2**32 for prompt in prompt_ids]
    return np.array(lots) >= 0.8


def outcome(trial, test: np.ndarray) -> list[float]:
    """Return the measured, stated and test quality of the choice, and its cost there over what was stated."""
    if not (chosen := choose(Search(trial.take(~test))).chosen):
        return [np.nan] * 4
    held, lineup = trial.take(test), chosen.lineup
    first, later = (trial.costs[list(stage)].sum() for stage in (lineup.ask, lineup.then))
    cost = (first + later * held.passed_on(lineup).mean()) / (first + later * chosen.passed_on)
    return [chosen.measured, chosen.quality.value, held.interval(held.comparable(held.scores(lineup))).value, cost]


def on_public_data(folder: Path) -> None:
    project = priced_project(folder)
    print("| Data | Recommended | Measured | Stated | On test | Stated less test | Cost on test |\n" + "|---" * 7 + "|")
    for benchmark in ("summeval", "nq301", "llmbar"):
        ids = project.sql("select distinct prompt_id from items where benchmark = ?", [benchmark]).prompt_id
        by_key = {int(prompt[7:22], 16): prompt for prompt in ids}
        found = np.array(
            [
                [outcome(trial, is_test([by_key[key] for key in trial.prompts], seed)) for seed in range(SEEDS)]
                for trial in trials(project, benchmark)
            ]
        )
        by_seed = np.nanmean(found, axis=0)
        (measured, stated, test, cost), gaps = 100 * by_seed.mean(axis=0), 100 * (by_seed[:, 1] - by_seed[:, 2])
        made, error = f"{(~np.isnan(found[..., 0])).sum()} of {found[..., 0].size}", gaps.std(ddof=1) / SEEDS**0.5
        figures = f"{measured:.1f} | {stated:.1f} | {test:.1f} | {gaps.mean():+.1f} ± {error:.1f} | {cost:.0f}%"
        print(f"| {benchmark} | {made} | {figures} |", flush=True)


def on_noise() -> None:
    for judges, items in ((3, 50), (20, 300), (200, 100)):
        made = sum(bool(choose(Search(trial_of([0.5] * judges, items, seed=seed))).chosen) for seed in range(NOISE))
        print(f"{judges} judges of pure noise on {items} labels: {made} recommendations in {NOISE} draws", flush=True)


def with_many_judges() -> None:
    seconds = []
    for judges in (6, 200):
        draw = np.random.default_rng(judges)
        trial, start = (
            trial_of(draw.uniform(0.55, 0.8, judges), 2000, draw.lognormal(0, 1.5, judges)),
            time.process_time(),
        )
        choose(Search(trial))
        seconds.append(time.process_time() - start)
    print(f"On 2,000 labels, 200 judges take {seconds[1]:.2f} s: {seconds[1] / seconds[0]:.1f} times as long as 6")


if __name__ == "__main__":
    with threadpool_limits(1):
        on_public_data(Path(sys.argv[1]))
        on_noise()
        with_many_judges()
