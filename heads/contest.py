"""The whole of `recommend`'s choice: each target's plain line-ups, against the juries that learn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

from judgehouse.heads.crossfit import is_enough
from judgehouse.heads.evidence import ExpertName
from judgehouse.heads.learned_juries import Candidate, LearnedChoice, LearnedSearch, Study
from judgehouse.heads.new_systems import Lapse
from judgehouse.heads.recommend import Cuts, JuryChoice, Overruled, Search, choose, each_judge, fit_cuts
from judgehouse.heads.statistics.agreement import Interval


@dataclass(frozen=True)
class JuryContest:
    """`cuts` and `choices` have an entry for each target."""

    cuts: list[Cuts]
    choices: list[JuryChoice]
    learned: LearnedSearch
    outcome: LearnedChoice
    places: dict[int, int]
    """Where each target that has enough labels stands among the studies of `learned`."""
    lapse: Lapse | None
    """Of an option that would have been chosen, had it held on each system."""

    @property
    def chosen(self) -> Candidate | None:
        """The jury that learns, if it is the choice. Learning from labels, it must beat a target's baselines."""
        is_worth_it = self.learned.like or any(choice.chosen for choice in self.choices)
        return self.outcome.chosen if is_worth_it else None

    def entries(self, at: int) -> Iterator[tuple[Candidate, int, Interval]]:
        """Yield the juries to list for a target, each with the target's place in it, and its cross-fitted quality."""
        if (place := self.places.get(at)) is None:
            return
        trial = self.learned.studies[place].trial
        if self.chosen:
            quality = self.choices[at].quality or trial.interval(self.learned.predicted(place, self.outcome.by_fold)[1])
            yield self.chosen, place, quality
        for jury in self.outcome.others if self.chosen or self.learned.like or self.choices[at].chosen else ():
            rows, predicted = self.learned.predicted(place, self.learned.best_for(jury.cost))
            if rows.all():
                yield jury, place, trial.interval(predicted)


def hold_contest(
    studies: Sequence[Study], costs: Mapping[ExpertName, float], like: tuple[ExpertName, ...] | None = None
) -> JuryContest:
    """With `like`, the studies' labels are those experts' verdicts, and only a jury that learns can be chosen."""
    cuts = [Cuts({}, s.trial, s.trial) if s.scores is None else fit_cuts(s.trial, s.scores) for s in studies]
    searches = [Search(each.held_out) for each in cuts]
    usable = [at for at, study in enumerate(studies) if is_enough(study.trial.labels, study.trial.prompts)]
    teachers = tuple(e for at in usable for e in like or () if studies[at].target.is_asked_by(e.protocol))
    learned = LearnedSearch(
        [studies[at]._replace(trial=cuts[at].held_out) for at in usable],
        [searches[at] for at in usable],
        costs,
        teachers,
    )
    places, lapses = {at: place for place, at in enumerate(usable)}, cache(learned.plain_lapse)
    for at, place in places.items():
        searches[at].holds = partial(lambda place, lineup: not lapses(place, lineup), place)
    # A jury that is like a judge on only some criteria would leave the others with no judge.
    is_possible = usable and (like is None or len(usable) == len(studies))
    outcome = learned.choose() if is_possible else LearnedChoice(None, {}, [], None)
    choices = []
    for at, search in enumerate(searches):
        if not (len(search.trial.labels) and search.trial.experts):
            choices.append(JuryChoice([]))
        elif like is not None or at not in places:
            choices.append(each_judge(search))
        else:
            choices.append(
                choose(search, Overruled(*learned.predicted(places[at], outcome.by_fold), bool(outcome.chosen)))
            )
    plain = () if like is not None or outcome.chosen else places.items()
    lapse = outcome.lapse or next(
        filter(None, (lapses(place, searches[at].unguarded_choice()) for at, place in plain)), None
    )
    return JuryContest(cuts, choices, learned, outcome, places, lapse)
