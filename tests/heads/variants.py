"""Simulated nights on which several candidates meet one baseline, and their true win rates are known."""

from dataclasses import replace
from math import sqrt

import numpy as np
from scipy.special import ndtri

from judgehouse.heads.gates.variants import Showing, standings
from judgehouse.heads.gates.win_rates import Gates, PairObservations, gate_win_rate


def night(draw, win_rates, prompts):
    """All meet the same responses of the baseline, so their verdicts go together."""
    baseline, prompt = draw.normal(size=prompts), np.arange(prompts)
    rest = np.full(prompts, np.nan), prompt, np.zeros((prompts, 1)), prompt >= 0, prompt < 0
    wins = ((draw.normal(sqrt(2) * ndtri(rate), size=prompts) > baseline) * 1.0 for rate in win_rates)
    return [PairObservations(verdicts, verdicts, *rest) for verdicts in wins]


def any_meets(gates, win_rates, nights, is_corrected=True, prompts=200):
    """The share of nights on which some candidate meets the gate, and on which some does not."""
    draw, gates = np.random.default_rng(0), replace(gates, candidates=len(win_rates) if is_corrected else 1)
    are_met = np.array(
        [
            [gate_win_rate(pairs, gates, None).fault is None for pairs in night(draw, win_rates, prompts)]
            for _ in range(nights)
        ]
    )
    return are_met.any(axis=1).mean(), 1 - are_met.all(axis=1).mean()


def ranked(win_rates, nights, prompts=200):
    """Each night's standings, as a row: the candidates', and last the baseline's."""
    draw, rows, names = np.random.default_rng(0), [], [*map(str, range(len(win_rates))), "old"]
    for _ in range(nights):
        showings = {
            name: Showing(gate_win_rate(pairs, Gates(), None).estimate, dict(enumerate(pairs.verdict)))
            for name, pairs in zip(names, night(draw, win_rates, prompts), strict=False)
        }
        places = standings(showings, "old", len(win_rates))
        rows.append([places[name] for name in names])
    return np.array(rows)
