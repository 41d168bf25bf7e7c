"""What `pick` returns: the best responses or preferences as rows, where verdicts were missing, and how the picks do."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from judgehouse.flows.decide.pick.contests import ContestResult, as_pair
from judgehouse.heads.statistics import mean_by_prompt
from judgehouse.heads.targets import Target
from judgehouse.ingest.readers.conversations import as_chat
from judgehouse.ingest.records import transcript, turns
from judgehouse.ingest.store.warehouse import Table

_ROLES = {"prompt": "user", "response": "assistant", "chosen": "assistant", "rejected": "assistant"}


def responses(outcomes: Sequence[ContestResult]) -> Table:
    rows = [
        (best.item.id, best.item.prompt, reply.text, best.item.context, reply.system, value, len(all_), reply.thought)
        for all_, best, _, _, value in outcomes
        if best and (reply := best.response)
    ]
    columns = ["id", "prompt", "response", "context", "system", "value", "candidates", "thought"]
    return _tidy(columns, rows, optional={"id", "context", "system", "value", "thought"})


def preferences(outcomes: Sequence[ContestResult]) -> Table:
    pairs = [(best, as_pair(best, worse)) for _, best, worse, *_ in outcomes if best and worse]
    rows = [
        (pair.prompt, a.text, b.text, best.item.context, a.thought, b.thought)
        for best, pair in pairs
        for a, b in [pair.responses]
    ]
    optional = ["context", "thought_a", "thought_b"]
    return _tidy(["prompt", "chosen", "rejected", *optional], rows, optional=set(optional))


def _tidy(columns: list[str], rows: list[Any], optional: set[str]) -> Table:
    """A column has one type, so beside any conversation every text is a list of messages."""
    records = Table(columns, rows).records
    kept = [name for name in columns if name not in optional or any(row[name] is not None for row in records)]
    texts = _ROLES.keys() & columns
    if not all(isinstance(row[name], str) for row in records for name in texts):
        for row in records:
            row |= {name: [as_chat(turn)._asdict() for turn in turns(row[name], _ROLES[name])] for name in texts}
    return Table(kept, [tuple(row[name] for name in kept) for row in records])


SHAPES = {"responses": responses, "preferences": preferences}


def gaps(outcomes: Sequence[ContestResult]) -> list[str]:
    groups = {
        "with no verdict, and so no row": [o for o in outcomes if not o.best],
        "with some verdicts missing, so that the best may have been passed over": [
            o for o in outcomes if o.best and not o.is_complete
        ],
        "with a single response, and so no choice": [o for o in outcomes if len(o.contest) == 1],
    }
    return [
        f"Prompts {what}: {len(group):,}, such as {transcript(group[0].contest[0].item.prompt)[:60]!r}."
        for what, group in groups.items()
        if group
    ]


def by_the_labels(outcomes: Sequence[ContestResult], targets: Sequence[Target]) -> list[str]:
    """On the prompts with a choice whose candidates are all labelled."""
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
    what, form = "the pick's labels have a mean share of", ".1%"
    if len(targets) == 1:
        (target,) = targets
        estimate, others = target.on_scale(*estimate), [target.from_goodness(goodness) for goodness in others]
        share = "the pick is labelled Yes on" if target.is_lower_better else "the pick is right on"
        what, form = ("the pick's mean label is", ".2f") if target.scale else (share, form)
    value, low, high, chance, most = (format(figure, form) for figure in (*estimate, *others))
    return [
        f"Over {len(picked):,} labelled prompts, {what} {value} (95% interval {low} to {high}). "
        f"A random pick gets {chance}, and the best possible {most}."
    ]
