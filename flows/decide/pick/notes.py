"""What is said of the picks: where verdicts were missing, and how the picks do by the labels."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from judgehouse.flows.decide.pick.contests import Outcome
from judgehouse.heads.statistics import mean_by_prompt
from judgehouse.ingest.records import transcript
from judgehouse.ingest.settings.criteria import Criterion


def gaps(outcomes: Sequence[Outcome]) -> list[str]:
    groups = {
        "with no verdict, and so no row": [o for o in outcomes if not o.best],
        "with some verdicts missing, so that the best may have been passed over": [
            o for o in outcomes if o.best and not o.is_complete
        ],
        "with a single response, and so no choice": [o for o in outcomes if len(o.contest) == 1],
    }
    return [
        f"Prompts {what}: {len(own):,}, such as {transcript(own[0].contest[0].item.prompt)[:60]!r}."
        for what, own in groups.items()
        if own
    ]


def by_the_labels(outcomes: Sequence[Outcome], criteria: Sequence[Criterion]) -> list[str]:
    """On the prompts with a choice whose candidates are all labelled. No criterion means labels of true and false."""
    figures = []
    for contest, best, *_ in outcomes:
        labels = [candidate.label for candidate in contest if candidate.label is not None]
        if best and len(labels) == len(contest) > 1:
            figures.append((best.label, fmean(labels), max(labels)))
    if not figures:
        return []
    picked, at_random, bound = np.array(figures).T
    mean = mean_by_prompt(picked, np.arange(len(picked)))
    estimate, others = (mean.value, *mean.share_interval), [at_random.mean(), bound.mean()]
    what, form = "the pick's labels have a mean share of" if criteria else "the pick is right on", ".1%"
    if len(criteria) == 1:
        (own,) = criteria
        estimate, others = own.on_scale(*estimate), [own.from_goodness(goodness) for goodness in others]
        share = "the pick is labelled Yes on" if own.is_lower_better else "the pick is right on"
        what, form = ("the pick's mean label is", ".2f") if own.scale else (share, form)
    value, low, high, chance, most = (format(figure, form) for figure in (*estimate, *others))
    return [
        f"Over {len(picked):,} labelled prompts, {what} {value} (95% interval {low} to {high}). "
        f"A random pick gets {chance}, and the best possible {most}."
    ]
