"""Simulated experts with a planted truth."""

import numpy as np
from scipy.special import expit, ndtri

from judgehouse.flows.messages.notes import signed_notes
from judgehouse.heads import Evidence, ExpertName, Pooling
from judgehouse.heads.crossfit import CrossFitted, HeadOrigin, Training
from judgehouse.heads.learners import freeze, learner_for
from judgehouse.heads.recommend import JuryTrial
from judgehouse.heads.targets import CORRECTNESS, PREFERENCE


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


def training_of(evidence, labels, is_typical=True, systems=0):
    is_typical, systems = np.full(len(labels), is_typical), np.full(len(labels), systems)
    return Training(evidence, labels, selection_split(len(labels)), is_typical, systems, np.ones(len(evidence.experts)))


def fitted(evidence, labels, target=PREFERENCE, **more):
    return CrossFitted.fit(learner_for(target), target, training_of(evidence, labels, **more))


def frozen(evidence, labels, target, each=map):
    versions = [dict.fromkeys(("expert_id", "protocol_version", "model_id"))] * len(evidence.experts)
    origin = HeadOrigin("b", "j", None, versions, [], np.zeros(0, int), [])
    return freeze("h", {target: training_of(evidence, labels)}, origin, each)


def document_of(evidence, labels, each=map):
    """Of pairs or answers, with its notes."""
    document = frozen(evidence, labels, PREFERENCE if evidence.is_swappable else CORRECTNESS, each)
    document.notes = signed_notes(document.validated, training_of(evidence, labels))
    return document


def every_method(head, evidence, seen):
    return head.predict_many(evidence, seen, list(head.final.methods(evidence, head.target)))


def trial_of(accuracies, count, costs=None, seed=0):
    """Independent judges that are right so often, and surer when they are."""
    draw, labels = truth(count, seed)
    leanings = np.tanh(labels[:, None] * ndtri(accuracies) + draw.normal(size=(count, len(accuracies))))
    experts = tuple(ExpertName(f"j{number}", "p") for number in range(len(accuracies)))
    costs = np.ones(len(experts)) if costs is None else np.asarray(costs, dtype=float)
    return JuryTrial(experts, leanings, costs, labels, draw.integers(0, 2**60, count))
