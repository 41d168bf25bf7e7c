"""How wide `compare`'s interval is on Vicuna80 with labels for a quarter of the prompts, against those labels alone."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measuring import judgehouse, query
from judgehouse.heads.statistics.correction import correct
from tests import public_data

DRAWS = 200

# One row for each judge and pair of systems, in favour of the system whose name sorts first.
_GAMES = """
    select
        judge,
        list(0.5 + side * (probability - 0.5) order by prompt_id),
        list((1 + side * label) / 2 order by prompt_id)
    from (select *, if(system_a < system_b, 1, -1) as side from items) join predictions using (benchmark, item_id)
    where method = 'review'
    group by judge, list_sort([system_a, system_b])
    order by all
"""


def widths(probabilities: np.ndarray, outcomes: np.ndarray, draw: np.random.Generator) -> list[float]:
    """Return the corrected width, and the width with a judge that says nothing."""
    prompts = np.arange(len(outcomes))
    sample = np.where(draw.permutation(prompts) < len(prompts) // 4, outcomes, np.nan)
    found = (correct(judged, sample, prompts) for judged in (probabilities, np.full(len(prompts), 0.5)))
    return [each.ci_high - each.ci_low for each in found]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        judgehouse(project := Path(folder), "init")
        judgehouse(project, "import", public_data.ROOT / "vicuna80", "--benchmark", "vicuna80")
        judgehouse(project, "build")
        games = query(project, _GAMES)
    draw, found = np.random.default_rng(0), {}
    for judge, probabilities, outcomes in games:
        given = np.nan_to_num(np.array(probabilities, float), nan=0.5), np.array(outcomes, float)
        found.setdefault(judge, []).extend(widths(*given, draw) for _ in range(DRAWS))
    for judge, own in found.items():
        corrected, alone = 100 * np.mean(own, axis=0)
        print(f"{judge}: {corrected:.1f} points wide; the labels alone {alone:.1f}: {corrected / alone:.2f}x")
