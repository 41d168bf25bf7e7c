"""The rows that set a criterion's grades beside its labels. This is scoring, so it reads test labels too."""

from collections.abc import Iterator, Mapping
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from judgehouse.flows.build.conditions import Condition
from judgehouse.flows.build.rubrics.labels import Labels
from judgehouse.flows.build.rubrics.methods import Graded
from judgehouse.heads.error_models import Relation, Said, system_means
from judgehouse.heads.evidence import Floats, Integers
from judgehouse.heads.rubrics.assessment import Annotators, figures
from judgehouse.heads.statistics.agreement import Interval
from judgehouse.heads.statistics.failures import with_failures
from judgehouse.ingest.settings.criteria import Criterion
from judgehouse.ingest.store.database import Row

_UNORDERED = ("spearman", "pearson", "auc")
"""`constant` differs between folds, and that is no order of the responses."""


class Failures(NamedTuple):
    """The prompts on which a system's calls failed, and how many responses it has besides."""

    prompts: Integers
    others: int


def leaderboard_rows(
    condition: Condition, criterion: Criterion, methods: list[Graded], labels: Labels
) -> Iterator[Row]:
    is_scale, items, votes = bool(criterion.scale), np.arange(len(condition.keys)), labels.votes
    entries = [(m.kind, m.name, items, m.grades.value, m.grades.verdict, labels.label) for m in methods]
    entries.append(("bound", "annotator", votes.item, votes.label, votes.label, votes.others(is_scale)))
    orders = {(m.kind, m.name): m.order for m in methods}
    for kind, name, item, values, verdicts, truth in entries:
        is_development, prompts = condition.is_development[item], condition.evidence.prompt[item]
        for split, is_in in {"all": True, "development": is_development, "test": ~is_development}.items():
            if not (rows := is_in & ~np.isnan(truth)).any():
                continue
            said, true = criterion.value(values[rows]), criterion.value(truth[rows])
            found = figures(said, verdicts[rows], true, prompts[rows], is_scale)
            if (order := orders.get((kind, name))) is not None:
                own = figures(order[rows], verdicts[rows], true, prompts[rows], is_scale)
                found |= {figure: own[figure] for figure in _UNORDERED if figure in own}
            if (kind, name) == ("baseline", "constant"):
                found = {figure: interval for figure, interval in found.items() if figure not in _UNORDERED}
            counts = {"n": len(np.unique(item[rows])), "coverage": float(1 - np.isnan(said).mean())}
            yield {"kind": kind, "method": name, "split": split} | counts | _columns(found)


def agreement_row(found: Annotators, labels: Labels) -> Row:
    counts = {"n": len(np.unique(labels.votes.item)), "annotators": labels.annotators}
    return found._asdict() | counts | _columns({"alpha": found.alpha, "gap": found.gap})


def system_rows(
    criterion: Criterion,
    members: Mapping[str, Integers],
    prompts: Integers,
    values: Floats,
    random_labels: Floats | None = None,
    relations: Mapping[str, Relation | None] | None = None,
    *,
    failures: Mapping[str, Failures],
) -> Iterator[Row]:
    """`members` has the rows of each system, and `relations` what was measured of the fit that scored them.

    `values` has a row of grades and a row of values. They and the labels are shares of the scale.
    The means are found in goodness, as `check` finds them.
    """
    labels = np.full(len(prompts), np.nan) if random_labels is None else random_labels
    if criterion.is_lower_better:
        values, labels = 1 - values, 1 - labels
    for system in sorted({*members, *(name for name, own in failures.items() if not own.others)}):
        rows = members.get(system, np.zeros(0, int))
        # If only some of its responses are here, so is that share of its failures.
        failed, others = failures.get(system, Failures(np.zeros(0, int), 0))
        failed = failed[: ceil(len(failed) * len(rows) / others)] if others else failed
        asked, has_failed = np.append(prompts[rows], failed), np.arange(len(rows) + len(failed)) >= len(rows)
        grade, value, sample = (
            with_failures(np.append(own[rows], np.zeros(len(failed))), has_failed, asked) for own in (*values, labels)
        )
        found = system_means(Said(grade, value, asked, has_failed), (relations or {}).get(system), sample)
        about = {"system": system, "coverage": float(1 - np.isnan(grade).mean())}
        for adjustment, estimate in found.items():
            ends = dict(zip(("mean", "ci_low", "ci_high"), criterion.on_scale(*estimate[:3]), strict=True))
            yield about | ends | {"adjustment": adjustment, "n": estimate.n}


def _columns(intervals: Mapping[str, Interval | None]) -> dict[str, Any]:
    return {
        name + end: value
        for name, interval in intervals.items()
        if interval
        for end, value in zip(("", "_low", "_high"), interval, strict=True)
    }
