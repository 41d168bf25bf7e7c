"""Simulated experts with a planted truth."""

import numpy as np
from scipy.special import expit, ndtri

from judgehouse.flows.messages.notes import head_notes
from judgehouse.heads import Evidence, ExpertName, Pooling
from judgehouse.heads.recommend import JuryTrial
from judgehouse.heads.storage import to_document


def evidence_of(columns, kind="pairs", category=None, pooling=None, seed=0):
    """`columns` maps "protocol" or "judge/protocol" to each item's preference."""
    draw = np.random.default_rng([seed, 1])
    preference = np.column_stack(list(columns.values())).astype(float)
    instability = np.abs(draw.normal(0, 0.3, preference.shape)) + 0 * preference
    count = len(preference)
    return Evidence(
        kind,
        tuple(ExpertName(*(name if "/" in name else f"j/{name}").split("/")) for name in columns),
        preference,
        preference * np.abs(preference) / (np.abs(preference) + instability),
        instability,
        expit(preference),
        np.zeros(preference.shape, dtype=bool),
        np.full(count, "") if category is None else np.asarray(category, dtype=str),
        draw.integers(50, 500, count).astype(float),
        draw.integers(0, 2**60, count),
        pooling or Pooling(),
        is_swappable=kind == "pairs",
    )


def truth(count, seed):
    draw = np.random.default_rng(seed)
    return draw, draw.choice([-1.0, 1.0], count)


def varied(count=120, seed=0):
    """Every protocol that a head reads, with categories, ties and gaps."""
    draw, labels = truth(count, seed)
    names = ("direct", "relabelled", "rules", "pointwise", "verify", "claims")
    columns = {name: (0.7 * labels + draw.normal(size=count)) * draw.uniform(0.2, 5) for name in names}
    for values in columns.values():
        values[draw.random(count) < 0.1] = np.nan
        values[draw.random(count) < 0.05] = 0
        values[0] = np.nan
    return evidence_of(columns, category=draw.choice(["x", "y", ""], count), seed=seed), labels


def selection_split(count):
    return np.arange(count) % 4 == 0


def document_of(head, evidence, labels):
    versions = [dict.fromkeys(("expert_id", "protocol_version", "model_id"))] * len(head.experts)
    notes = head_notes(head, evidence, labels)
    return to_document(
        head, evidence, labels, labels != 0, versions, head_id="h", benchmark="b", judge="j", notes=notes, seen=[]
    )


def trial_of(accuracies, count, costs=None, seed=0):
    """Independent judges that are right so often, and surer when they are."""
    draw, labels = truth(count, seed)
    leanings = np.tanh(labels[:, None] * ndtri(accuracies) + draw.normal(size=(count, len(accuracies))))
    experts = tuple(ExpertName(f"j{number}", "p") for number in range(len(accuracies)))
    costs = np.ones(len(experts)) if costs is None else np.asarray(costs, dtype=float)
    return JuryTrial(experts, leanings, costs, labels, draw.integers(0, 2**60, count))
