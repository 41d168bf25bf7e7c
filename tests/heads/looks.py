"""Simulated runs of `--until-decided`, whose truth is known. Each look goes through the real gate."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from judgehouse.heads.gates.grades import GradeGate, gate_grades
from judgehouse.heads.gates.periods import drops
from judgehouse.heads.gates.sequence import FIRST_PROMPTS
from judgehouse.heads.gates.win_rates import PairObservations, gate_win_rate


class Shares(NamedTuple):
    passes: float
    passes_on_all: float
    """With one look at every prompt, on the same nights."""
    judged: float


def look_by_look(rows, gate):
    """`gate(rows, stage)` gives a GateResult. The rows are in a random order already."""
    size, total, on_all = FIRST_PROMPTS, rows.prompt.max() + 1, gate(rows, "only").fault is None
    while size < total:
        result = gate(type(rows)._make(column[rows.prompt < size] for column in rows), "early")
        if result.is_lost or not result.fault:
            return not result.fault, on_all, size / total
        size *= 2
    return gate(rows, "last").fault is None, on_all, 1


def compared(played, gates):
    """Each that is played is a comparison's rows, and the judge's reliability."""
    ends = [
        look_by_look(rows, lambda some, stage: gate_win_rate(some, replace(gates, stage=stage), reliability))  # noqa: B023
        for rows, reliability in played
    ]
    return Shares(*np.mean(ends, axis=0))


def at_its_word(win_rate, gates, nights, prompts=1600, ties=0.2, seed=0):
    """No labels have measured the judge, which gives this win rate."""
    draw, prompt, shares = np.random.default_rng(seed), np.arange(prompts), (win_rate - ties / 2, ties)
    rest = np.full(prompts, np.nan), prompt, np.zeros((prompts, 4)), prompt >= 0, prompt < 0
    verdicts = (draw.choice([1, 0.5, 0], prompts, p=[*shares, 1 - sum(shares)]) for _ in range(nights))
    return compared(((PairObservations(each, each, *rest), None) for each in verdicts), gates)


def measured(night, gates, nights, seed=0):
    draw = np.random.default_rng(seed)
    return compared((night.play(draw) for _ in range(nights)), gates)


def checked(trial, lenders, lead=0.0, seed=0):
    draw, ends = np.random.default_rng([seed, 4]), []
    for lent in lenders:
        rows, *judge = trial.responses(draw, trial.mark + lead, lent)
        rows = rows._replace(label=np.nan * rows.label)
        gate = GradeGate(trial.mark, is_scale=trial.is_scale)
        ends.append(look_by_look(rows, lambda some, stage: gate_grades(some, replace(gate, stage=stage), *judge)))  # noqa: B023
    return Shares(*np.mean(ends, axis=0))


def marked(rates, size, draw):
    """Return the days that are marked as drops."""
    names = np.repeat([f"{day:02}" for day in range(len(rates))], size)
    found = drops(
        1.0 * (draw.random(len(names)) < np.repeat(rates, size)), np.arange(len(names)), names, sorted(set(names))
    )
    return [int(day) for day, is_drop in found.items() if is_drop]
