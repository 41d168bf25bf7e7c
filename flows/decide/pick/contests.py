"""A prompt's candidates, and the choice among them: by a value for each, or by a knockout under a pairwise judge."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from judgehouse.flows.judge.scorer import Score
from judgehouse.heads.statistics import TIED_UNDER
from judgehouse.heads.targets import Target
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.prompts import PromptRow, by_prompt
from judgehouse.ingest.records import Item, Output, Response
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
        Output(c.item.origin, c.item.prompt, c.response._replace(context=c.item.context), c.item.category)
        for c in (one, other)
    )
    return pair_of(*outputs)


Contest = Sequence[Candidate]
"""The candidates for one prompt, in the order of their lots."""


class ContestResult(NamedTuple):
    contest: Contest
    best: Candidate | None
    """None where the judge gave no verdict."""
    worse: Candidate | None
    """The one that the judge most surely finds worse, if any."""
    is_complete: bool
    """Whether every verdict that was wanted is there."""
    value: float | None = None


def contests(candidates: Iterable[Candidate]) -> list[Contest]:
    listed = list(candidates)
    prompts = sorted(by_prompt([PromptRow.of(candidate.item) for candidate in listed]))
    return [sorted((listed[place] for place in places), key=lambda candidate: candidate.lot) for places in prompts]


def by_value(contest: Contest, values: Mapping[Candidate, float | None]) -> ContestResult:
    known = {one: round(value, _DECIMALS) for one in contest if (value := values[one]) is not None}
    if not known:
        return ContestResult(contest, None, None, False)
    best = max(known, key=known.__getitem__)
    below = [one for one in known if known[one] < known[best] and one.response.text != best.response.text]
    return ContestResult(
        contest, best, min(below, key=known.__getitem__, default=None), len(known) == len(contest), known[best]
    )


def mean_goodness(values: Mapping[str, float | None], targets: Sequence[Target]) -> float | None:
    """None unless each target has a value: a mean over fewer would favour a response whose weak side is unknown."""
    known = [target.goodness(value) for target in targets if (value := values.get(target.name)) is not None]
    return fmean(known) if len(known) == len(targets) else None


@dataclass
class _Bracket:
    left: list[Candidate]
    margins: dict[Candidate, dict[Candidate, float]] = field(default_factory=dict)
    """For each winner of a match that had a verdict: by how much it led whom."""
    is_complete: bool = True

    def settle(self, one: Candidate, other: Candidate, result: Score) -> Candidate:
        """A tie goes by lot. Without a verdict, one that has won before goes on: the other may be why it failed."""
        self.is_complete &= result.status == "ok" and result.score is not None
        if result.score is None:
            return min(one, other, key=lambda candidate: (candidate not in self.margins, candidate.lot))
        margin = result.score if abs(result.score) >= TIED_UNDER else 0
        winner, loser = (one, other) if margin > 0 or (not margin and one.lot < other.lot) else (other, one)
        self.margins.setdefault(winner, {})[loser] = abs(margin)
        return winner

    def outcome(self, contest: Contest) -> ContestResult:
        (winner,), has_played = self.left, bool(self.margins) or not self.is_complete
        if has_played and winner not in self.margins:
            return ContestResult(contest, None, None, False)
        beaten = {loser: margin for loser, margin in self.margins.get(winner, {}).items() if margin}
        return ContestResult(contest, winner, max(beaten, key=beaten.__getitem__, default=None), self.is_complete)


def knockout(contests: Sequence[Contest], score: Callable[[list[Item]], list[Score]]) -> list[ContestResult]:
    """n candidates take n - 1 matches, and all prompts play each round together.

    The draw goes by lot, and a text that is given twice plays once.
    """
    brackets = [_Bracket(list({one.lot[0]: one for one in contest}.values())) for contest in contests]
    while playing := [bracket for bracket in brackets if len(bracket.left) > 1]:
        draws = [list(zip(bracket.left[::2], bracket.left[1::2], strict=False)) for bracket in playing]
        results = iter(score([as_pair(*match) for draw in draws for match in draw]))
        for bracket, draw in zip(playing, draws, strict=True):
            # One that sat out goes first, so that it cannot sit out again.
            bracket.left = bracket.left[2 * len(draw) :] + [bracket.settle(*match, next(results)) for match in draw]
    return [bracket.outcome(contest) for bracket, contest in zip(brackets, contests, strict=True)]
