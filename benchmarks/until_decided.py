"""What `--until-decided` saves on 1,600 prompts, and how often it errs, beside one look at them all.

Also how often a drop from day to day is marked.
"""

import random
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import mean

import numpy as np

from judgehouse import Project
from judgehouse.heads.gates.win_rates import Gates
from tests.fake_server import FakeServer, knowing
from tests.heads.checks import Trial
from tests.heads.looks import Shares, at_its_word, checked, marked, measured
from tests.heads.nights import Night

PROMPTS, NIGHTS, HEADS, COMMANDS = 1600, 1000, 50, 6
BETTER, MARGIN, ALARM = Gates(require_better=True), Gates(require_no_worse=0.05), Gates(fail_if_worse=True)
LONG = Night(0, PROMPTS, liking=1, length_ratio=1.3)
RATE = Trial(0.7, prompts=PROMPTS, liking=1, length_ratio=1.3)

Setup = tuple[str, Gates | None, Night | Trial | None, float]
SETUPS: list[Setup] = [
    *(("No labels, `--require-better`", BETTER, None, rate) for rate in (0.35, 0.5, 0.53, 0.55, 0.6, 0.65)),
    *(("No labels, `--fail-if-worse`", ALARM, None, rate) for rate in (0.35, 0.47, 0.5, 0.65)),
    *(("Errs and likes length, `--require-better`", BETTER, LONG, rate) for rate in (0.5, 0.6, 0.65, 0.8)),
    *(("The same, `--require-no-worse 0.05`", MARGIN, LONG, rate) for rate in (0.45, 0.55, 0.6)),
    *(("The same, `check` at 70%", None, RATE, rate) for rate in (0.7, 0.85, 0.95)),
]


def simulate(setup: Setup) -> Shares:
    _, gates, judge, rate = setup
    if isinstance(judge, Trial):
        return checked(judge, judge.lenders(HEADS) * (NIGHTS // HEADS), rate - judge.mark)
    return measured(replace(judge, win_rate=rate), gates, NIGHTS) if judge else at_its_word(rate, gates, NIGHTS)


def share_of_calls(win_rate: float, seed: int) -> float:
    """By the command itself, with a judge that ties a fifth."""
    words = ["good"] * round((win_rate - 0.1) * PROMPTS) + ["even"] * (PROMPTS // 5)
    words = random.Random(seed).sample(words + ["bad"] * (PROMPTS - len(words)), PROMPTS)
    new = [{"prompt": f"Question {n}", "response": word} for n, word in enumerate(words)]
    with tempfile.TemporaryDirectory() as folder, FakeServer(knowing()) as server:
        old, judge = [row | {"response": "plain"} for row in new], {"model": "m", "url": server.url}
        Project.compare_files(new, old, **judge, folder=Path(folder), require_better=True, until_decided=True)
        return len(server.requests) / (2 * PROMPTS)


def drops_marked(rates: list[float], size: int) -> str:
    draw = np.random.default_rng(0)
    return f"{mean(bool(marked(rates, size, draw)) for _ in range(NIGHTS)):.1%}"


if __name__ == "__main__":
    print(f"| Judge and gate | Rate | Passes, % | With one look | Prompts judged, % |\n{'|---' * 5}|")
    with ProcessPoolExecutor(2) as pool:
        for setup, shares in zip(SETUPS, pool.map(simulate, SETUPS), strict=True):
            print(f"| {setup[0]} | {setup[3]:.0%} |", *(f"{100 * share:.1f} |" for share in shares), flush=True)
    for rate, size in ((0.5, 30), (0.9, 100), (0.99, 50)):
        print(f"14 steady days of {size} at {rate:.0%}: a drop is marked in", drops_marked([rate] * 14, size))
    print("One day of 100 at 75% among 90%:", drops_marked([0.9] * 10 + [0.75] + [0.9] * 3, 100))
    for rate in (0.35, 0.6, 0.65):
        each = [share_of_calls(rate, seed) for seed in range(COMMANDS)]
        print(f"The command at {rate:.0%}: {mean(each):.1%} of the calls, from {min(each):.1%} to {max(each):.1%}")
