"""PoLL's claim on the public verdicts: a panel of small judges against one large judge."""

import sys
from pathlib import Path

import numpy as np

from benchmarks.priced import priced_project, trials
from judgehouse.heads.statistics.agreement import Figure

CONTESTS = [
    ("summeval", "gpt-4o", ["gemini_flash", "gpt-4o-mini", "llama-31", "mistral-v03"]),
    ("summeval", "gpt-4o", ["gemini_flash", "gpt-4o-mini", "llama-31"]),
    ("nq301", "gpt-4", ["bem", "davinci"]),
    ("vicuna80", "gpt4", ["claude", "gpt35"]),
    ("judgebench", "o1-mini-2024-09-12", ["Skywork/Skywork-Reward-Gemma-2-27B", "internlm/internlm2-20b-reward"]),
]
"""The panel is every smaller judge that a data set has; for SummEval also its three cheapest."""

SELF_PREFERENCE = """
    select judge, round(100 * delta_spread, 1) as spread, round(100 * self_preference, 1) as self_preference,
        round(100 * ci_low, 1) as ci_low, round(100 * ci_high, 1) as ci_high
    from self_preference where benchmark = 'vicuna80' and kind = 'pool' and method = 'mean' order by judge
"""


def pooled(own: list, judges: list[str]) -> tuple[Figure, float]:
    """Return the quality of these judges' mean, averaged over the criteria, and its cost for a thousand items."""
    figures, cost = [], 0.0
    for trial in own:
        stage = tuple(at for at, expert in enumerate(trial.experts) if expert.judge in judges)
        figures.append(trial.figure(trial.comparable(trial.mean(stage))))
        cost += 1000 * trial.costs[list(stage)].sum()
    return Figure(np.mean([f.value for f in figures]), np.mean([f.effects for f in figures], axis=0)), cost


if __name__ == "__main__":
    project = priced_project(Path(sys.argv[1]))
    print("| Data | n | Large judge | Panel | Large | Panel | Panel less large | Cost, large | Cost, panel |")
    print("|---" * 9 + "|")
    for benchmark, large, small in CONTESTS:
        own = trials(project, benchmark)
        (one, dear), (panel, cheap) = pooled(own, [large]), pooled(own, small)
        lead, low, high = (100 * end for end in panel.lead_over(one, own[0].prompts))
        figures = f"{100 * one.value:.1f} | {100 * panel.value:.1f} | {lead:+.1f} ({low:+.1f} to {high:+.1f})"
        names = f"{benchmark} | {len(own[0].labels):,} | {large} | {', '.join(small)}"
        print(f"| {names} | {figures} | {dear:.2f} | {cheap:.2f} |")
    print(project.sql(SELF_PREFERENCE).to_string(index=False, na_rep="-"))
