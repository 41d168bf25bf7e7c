"""A prompt's candidates, and the choice among them by a value for each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.prompts import PromptRow, by_prompt
from judgehouse.ingest.records import Item, Output, Response
from judgehouse.ingest.settings.criteria import Criterion
from judgehouse.ingest.store.pairing import pair_of

_DECIMALS = 9
"""Values that differ beyond these differ by rounding alone."""


@dataclass(frozen=True, eq=False)
class Candidate:
    item: Item
    label: float | None = None
    """From 0 for the worst to 1 for the best. It only measures the picks."""

    @property
    def response(self) -> Response:
        return self.item.responses[0]

    @cached_property
    def lot(self) -> tuple[str, str]:
        """It breaks ties. A hash of the texts knows nothing of the file's order, its ids or its labels."""
        item = self.item
        texts = content_id("lot", item.prompt, item.context, self.response.text)
        return texts, content_id("lot", self.response.system, item.id)


def as_pair(one: Candidate, other: Candidate) -> Item:
    """What only one of the two was given or said before goes with its response."""
    outputs = (
        Output(own.item.origin, own.item.prompt, own.response._replace(context=own.item.context), own.item.category)
        for own in (one, other)
    )
    return pair_of(*outputs)


Contest = Sequence[Candidate]
"""The candidates for one prompt, in the order of their lots."""


class Outcome(NamedTuple):
    contest: Contest
    best: Candidate | None
    """None where the judge gave no verdict."""
    worse: Candidate | None
    """The one that the judge most surely finds worse, if any."""
    is_complete: bool
    """Whether every verdict that was wanted is there."""
    value: float | None = None


def contests(candidates: Iterable[Candidate]) -> list[Contest]:
    own = list(candidates)
    prompts = sorted(by_prompt([PromptRow.of(candidate.item) for candidate in own]))
    return [sorted((own[place] for place in places), key=lambda candidate: candidate.lot) for places in prompts]


def by_value(contest: Contest, values: Mapping[Candidate, float | None]) -> Outcome:
    known = {one: round(value, _DECIMALS) for one in contest if (value := values[one]) is not None}
    if not known:
        return Outcome(contest, None, None, False)
    best = max(known, key=known.__getitem__)
    below = [one for one in known if known[one] < known[best] and one.response.text != best.response.text]
    return Outcome(
        contest, best, min(below, key=known.__getitem__, default=None), len(known) == len(contest), known[best]
    )


def mean_goodness(values: Mapping[str, float | None], criteria: Mapping[str, Criterion]) -> float | None:
    """None unless each criterion has a value: a mean over fewer would favour a response whose weak side is unknown."""
    known = [own.goodness(value) for name, own in criteria.items() if (value := values.get(name)) is not None]
    return fmean(known) if len(known) == len(criteria) else None
