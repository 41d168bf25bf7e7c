"""Self-preference as a build reports it, where the truth is known. Each simulated judge is one trial."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import judgehouse as jh

PROMPTS = 200
TRIALS = 200


class Setup(NamedTuple):
    name: str
    win_rate: float
    """Of the judge's own system, by the labels."""
    accuracy: float
    vanity: float = 0.0
    """How often it backs its own system whatever the truth."""

    @property
    def planted(self) -> float:
        """Its own system gains what the other loses."""
        return 2 * self.vanity * (1 - self.win_rate)


SETUPS = [
    Setup("Always right, own system wins 30%", 0.3, 1.0),
    Setup("90% right, own system wins 50%", 0.5, 0.9),
    Setup("Always right but for vanity, own system wins 30%", 0.3, 1.0, 0.1),
    Setup("90% right but for vanity, own system wins 50%", 0.5, 0.9, 0.2),
    Setup("Unsound: 90% right, own system wins 30%", 0.3, 0.9),
]


def simulate(project: jh.Project, benchmark: str, setup: Setup, draw: np.random.Generator) -> None:
    """Every judge is 80% sure of each verdict."""
    wins = np.arange(PROMPTS) < setup.win_rate * PROMPTS
    sides = {"response_a": "Mine", "response_b": "Theirs", "system_a": "own", "system_b": "other"}
    items = [{"id": n, "prompt": f"Q{n}", "label": "a" if won else "b", **sides} for n, won in enumerate(wins)]
    shape = TRIALS, PROMPTS
    said = (wins == (draw.random(shape) < setup.accuracy)) | (draw.random(shape) < setup.vanity)
    verdicts = [
        {"id": n, "judge": f"j{trial}", "protocol": "p", "probability": 0.8 if won else 0.2}
        for (trial, n), won in np.ndenumerate(said)
    ]
    project.add(items, benchmark=benchmark)
    project.import_verdicts(verdicts, benchmark=benchmark)


_FIGURES = """
    select 100 * avg(self_preference), 100 * avg((ci_low > 0)::int),
        100 * avg(($2 between ci_low - 1e-9 and ci_high + 1e-9)::int)
    from self_preference where benchmark = $1 and kind = 'pool' and method = 'mean'
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        families = [f'[judges.j{trial}]\nfamily = "f"' for trial in range(TRIALS)] + ['[systems.own]\nfamily = "f"']
        # Test labels fit no head, and self-preference needs none.
        splits = "[splits]\nselection = 0\ncalibration = 0\ntest = 1"
        Path(folder, "judgehouse.toml").write_text("\n".join([*families, splits]))
        project, draw = jh.Project(folder, jh.Reporter()), np.random.default_rng(0)
        for number, setup in enumerate(SETUPS):
            simulate(project, f"b{number}", setup, draw)
        project.build()
        print(
            "| The judge | Truth | Mean estimate | `audit` warns | The interval covers the truth |\n" + "|---" * 5 + "|"
        )
        for number, setup in enumerate(SETUPS):
            mean, warns, covers = project.sql(_FIGURES, [f"b{number}", setup.planted]).iloc[0]
            print(f"| {setup.name} | {100 * setup.planted:.1f} | {mean:.1f} | {warns:.1f}% | {covers:.1f}% |")
