"""Grades a condition's items on one criterion, by every method."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from judgehouse.flows.build.conditions import Condition
from judgehouse.flows.build.rubrics.used_heads import RubricHead
from judgehouse.heads.evidence import Evidence, ExpertName, Floats
from judgehouse.heads.rubrics.baselines import baselines
from judgehouse.heads.rubrics.pools import Grades, asked_about, plain_mean, pooled, vote
from judgehouse.heads.rubrics.scoring import Method, grade
from judgehouse.ingest.protocols.criteria import split_name
from judgehouse.ingest.settings.criteria import Criterion


class Graded(NamedTuple):
    kind: str
    name: str
    grades: Grades
    needs: tuple[ExpertName, ...] = ()
    head_id: str | None = None
    order: Floats | None = None
    """The values whose order a head keeps. Each fold has its own offset, so its own would rank a little worse."""


def trivial_methods(evidence: Evidence, criterion: Criterion, development: Floats) -> Iterator[Graded]:
    for name, grades in baselines(development, evidence.prompt, evidence.length, criterion.threshold).items():
        yield Graded("baseline", name, grades)


def judged_methods(condition: Condition, name: str, criterion: Criterion, used: RubricHead | None) -> Iterator[Graded]:
    """A panel's member that has judged nothing is absent from every item."""
    evidence = condition.evidence
    threshold, pool = criterion.threshold, evidence.names(pooled(evidence, name))
    # A panel's members are conditions of their own.
    for expert in () if evidence.pooling.is_panel else evidence.names(asked_about(evidence, name)):
        yield Graded(
            "protocol", split_name(expert.protocol)[0], plain_mean(evidence.aligned([expert]), name, threshold)
        )
    unheard = [ExpertName(member, pool[0].protocol) for member in condition.unheard if pool]
    whole = evidence.aligned([*evidence.experts, *unheard]) if unheard else evidence
    mean = plain_mean(whole, name, threshold)
    yield Graded("pool", "mean", mean, pool)
    yield Graded("pool", "vote", vote(whole, name, bool(criterion.scale), threshold), pool)
    if not used or not used.scores(name):
        yield Graded("head", "baer", mean, pool)
        return
    document, head = used.document, used.document.criteria[name]
    experts = tuple(expert.name for expert in document.experts)
    theirs = replace(evidence, pooling=document.pooling).aligned(experts)
    needs: dict[Method, tuple[ExpertName, ...]] = {"rescaled": theirs.names(pooled(theirs, name))}
    needs["baer"] = needs["rescaled"] if used.chosen(name) == "rescaled" else tuple(experts[i] for i in head.needs)
    if head.final and head.final.ridge:
        needs["ridge"] = experts
    fits = [*head.folds, *filter(None, [head.final])]
    for method, read in needs.items():
        grades = grade(document, name, used.evidence, used.is_seen, threshold, method)
        keeps_order = method == "rescaled" or (method == "baer" and all(fit.chosen == "rescaled" for fit in fits))
        yield Graded(
            "head", method, grades, read, document.head_id, grades.own.grade if keeps_order and grades.own else None
        )
