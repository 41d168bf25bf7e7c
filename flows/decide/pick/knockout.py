"""A knockout under a pairwise judge: n candidates take n - 1 meetings. All prompts play each round together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from judgehouse.flows.decide.pick.contests import Candidate, Contest, Outcome, as_pair
from judgehouse.flows.judge.scoring import Score
from judgehouse.heads.statistics import TIED_UNDER
from judgehouse.ingest.records import Item


@dataclass
class _Bracket:
    left: list[Candidate]
    margins: dict[Candidate, dict[Candidate, float]] = field(default_factory=dict)
    """For each winner of a meeting that had a verdict: by how much it led whom."""
    is_complete: bool = True

    def settle(self, one: Candidate, other: Candidate, result: Score) -> Candidate:
        """A tie goes by lot. Without a verdict, one that has won before goes on: the other may be why it failed."""
        self.is_complete &= result.status == "ok" and result.score is not None
        if result.score is None:
            return min(one, other, key=lambda candidate: (candidate not in self.margins, candidate.lot))
        lead = result.score if abs(result.score) >= TIED_UNDER else 0
        winner, loser = (one, other) if lead > 0 or (not lead and one.lot < other.lot) else (other, one)
        self.margins.setdefault(winner, {})[loser] = abs(lead)
        return winner

    def outcome(self, contest: Contest) -> Outcome:
        (winner,), has_played = self.left, bool(self.margins) or not self.is_complete
        if has_played and winner not in self.margins:
            return Outcome(contest, None, None, False)
        beaten = {loser: margin for loser, margin in self.margins.get(winner, {}).items() if margin}
        return Outcome(contest, winner, max(beaten, key=beaten.__getitem__, default=None), self.is_complete)


def knockout(contests: Sequence[Contest], score: Callable[[list[Item]], list[Score]]) -> list[Outcome]:
    """The draw goes by lot, and a text that is given twice plays once."""
    brackets = [_Bracket(list({one.lot[0]: one for one in contest}.values())) for contest in contests]
    while playing := [bracket for bracket in brackets if len(bracket.left) > 1]:
        draws = [list(zip(bracket.left[::2], bracket.left[1::2], strict=False)) for bracket in playing]
        results = iter(score([as_pair(*meeting) for draw in draws for meeting in draw]))
        for bracket, draw in zip(playing, draws, strict=True):
            # One that sat out goes first, so that it cannot sit out again.
            bracket.left = bracket.left[2 * len(draw) :] + [bracket.settle(*meeting, next(results)) for meeting in draw]
    return [bracket.outcome(contest) for bracket, contest in zip(brackets, contests, strict=True)]
