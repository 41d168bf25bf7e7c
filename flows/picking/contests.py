"""A prompt's candidates, and the choice among them by a value for each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.records import Item, Response, Text
from judgehouse.ingest.settings.criteria import Criterion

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
    """A prompt with several contexts is several questions, unless each context is a different system's own."""
    by_prompt: dict[Text, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        by_prompt[candidate.item.prompt].append(candidate)
    found: dict[tuple[Text, str | None], list[Candidate]] = defaultdict(list)
    for prompt, own in by_prompt.items():
        is_one_each = len({candidate.response.system for candidate in own} - {None}) == len(own)
        for candidate in own:
            found[prompt, None if is_one_each else candidate.item.context].append(candidate)
    return [sorted(own, key=lambda candidate: candidate.lot) for own in found.values()]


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
