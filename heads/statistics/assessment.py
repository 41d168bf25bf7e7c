"""Scores a method against the labels, and the annotators against each other. This alone reads test labels."""

from typing import NamedTuple

import numpy as np

from judgehouse.heads.evidence import Floats, Integers, Predictions
from judgehouse.heads.statistics import agreement, mean_by_prompt
from judgehouse.heads.statistics.agreement import Figure, Interval
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS


class Votes(NamedTuple):
    """A row for each annotator's label on an item that has several."""

    item: Integers
    """Where the item stands among the condition's."""
    label: Floats

    def others(self, is_scale: bool) -> Floats:
        """The mean of the item's other labels, or their majority, which is NaN where they split evenly."""
        sizes, totals = np.bincount(self.item)[self.item], np.bincount(self.item, self.label)[self.item]
        mean = ((totals - self.label) / (sizes - 1)).round(12)
        return mean if is_scale else np.where(mean == 0.5, np.nan, mean > 0.5)


class Annotators(NamedTuple):
    alpha: Interval | None
    measure: str
    annotator_score: float | None = None
    judge_score: float | None = None
    gap: Interval | None = None
    """The judge's score less one annotator's, both against the other annotators."""


class Habits(NamedTuple):
    """What the audit says of a criterion."""

    n: int
    error: float
    """`baer`'s root mean squared error, which the constant's is set beside."""
    constant_error: float
    beats_constant: bool
    score: Interval | None
    """`baer`'s Spearman correlation, or its balanced accuracy."""
    leniency: Interval
    """By how much the plain mean exceeds the labels, or how much oftener it says Yes."""
    length: Interval | None
    """By how much its rank correlation with length exceeds that of the labels."""


def figures(values: Floats, verdicts: Floats, labels: Floats, prompts: Integers, is_scale: bool) -> dict[str, Interval]:
    """Over the items that have both a value and a label. A figure that they leave undefined is left out."""
    known = ~np.isnan(values + labels)
    values, verdicts, labels, prompts = values[known], verdicts[known], labels[known], prompts[known]
    if not known.any():
        return {}
    if is_scale:
        plain = {"rmse": agreement.rmse(values, labels, prompts)}
        estimates = {"spearman": agreement.spearman(values, labels), "pearson": agreement.pearson(values, labels)}
    else:
        plain = {"accuracy": agreement.accuracy(verdicts, labels, prompts)}
        estimates = {
            "balanced_accuracy": agreement.balanced_accuracy(verdicts, labels),
            "auc": agreement.auc(values, labels),
            "kappa": agreement.kappa(verdicts, labels),
        }
    return plain | {name: figure.interval(prompts) for name, figure in estimates.items() if figure}


def annotators(votes: Votes, judged: Predictions | None, prompts: Integers, is_scale: bool) -> Annotators:
    items, numbers = np.unique(votes.item, return_inverse=True)
    alpha = agreement.alpha(votes.label, numbers)
    result = Annotators(
        alpha.interval(prompts[items]) if alpha else None, "spearman" if is_scale else "balanced_accuracy"
    )
    others = votes.others(is_scale)
    predicted = (judged.value if is_scale else judged.decision)[votes.item] if judged else votes.label
    known = ~np.isnan(others + predicted)
    one, judge = (_score(given[known], others[known], is_scale) for given in (votes.label, predicted))
    if not judged or not one or not judge:
        return result._replace(annotator_score=one.value if one else None)
    gap = judge.lead_over(one, prompts[votes.item][known])
    return result._replace(annotator_score=one.value, judge_score=judge.value, gap=gap)


def habits(
    methods: dict[str, Predictions],
    labels: Floats,
    prompts: Integers,
    lengths: Floats,
    is_scale: bool,
    order: Floats | None = None,
) -> Habits | None:
    """`methods` has `baer` and `mean`. Without `constant`, the mean of these very labels stands for it.

    `order` has the values whose order `baer` keeps, if it does. They give its correlation, as on the leaderboard.
    """
    known = ~np.isnan(methods["baer"].value + methods["mean"].value + labels)
    labels, prompts, lengths = labels[known], prompts[known], lengths[known]
    if len(np.unique(prompts)) < FEWEST_PROMPTS:
        return None
    baer, mean = methods["baer"], methods["mean"]
    constant = methods["constant"].value[known] if "constant" in methods else labels.mean()
    ours, trivial = (baer.value[known] - labels) ** 2, (constant - labels) ** 2
    ranked = baer.value if order is None else order
    score = _score((ranked if is_scale else baer.decision)[known], labels, is_scale)
    excess = mean_by_prompt((mean.value if is_scale else mean.decision)[known] - labels, prompts)
    by_judge, by_labels = (agreement.spearman(given, lengths) for given in (mean.value[known], labels))
    return Habits(
        len(labels),
        float(np.sqrt(ours.mean())),
        float(np.sqrt(trivial.mean())),
        mean_by_prompt(trivial - ours, prompts).interval[0] > 0,
        score.interval(prompts) if score else None,
        Interval(excess.value, *excess.interval),
        by_judge.lead_over(by_labels, prompts) if by_judge and by_labels else None,
    )


def _score(predicted: Floats, labels: Floats, is_scale: bool) -> Figure | None:
    return (agreement.spearman if is_scale else agreement.balanced_accuracy)(predicted, labels) if len(labels) else None
