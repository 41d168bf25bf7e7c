"""What does `recommend` choose on 300 items, and how does that do on others?

The choice is made by the code of `recommend`, and a jury that learns is then fitted and run by the code of a build.
"""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.priced import priced_project, studies
from judgehouse.heads.contest import JuryContest, hold_contest
from judgehouse.heads.crossfit import CrossFitted, Training
from judgehouse.heads.error_models import Said, system_means
from judgehouse.heads.evidence import ExpertName, Floats, Mask, Predictions
from judgehouse.heads.learned_juries import Study
from judgehouse.heads.learners import learner_for

DRAWS, LABELS, HELD_OUT = 20, 300, 0.4
LARGE = {
    "nq301": "gpt-4/grade",
    "summeval": "gpt-4o/rate",
    "xstest": "gpt-4/classify",
    "faithbench": "gpt-4-turbo/check",
    "llmbar": "GPT-4/Vanilla",
    "vicuna80": "gpt4/review",
    "judgebench": "o1-mini-2024-09-12/arena_hard",
}
Costs = Mapping[ExpertName, float]


class Result(NamedTuple):
    """Of one draw. Figures are means over the targets, and the cost is a share of the large judge's."""

    is_learned: float
    stated: float
    on_new_items: float
    over_the_large_judge: float
    cost: float


def large_expert(study: Study, name: str) -> ExpertName:
    judge, protocol = name.split("/")
    return ExpertName(judge, study.target.protocol(protocol))


def drawn(rows: Mask, draw: np.random.Generator) -> Mask:
    return np.isin(np.arange(len(rows)), draw.permutation(np.flatnonzero(rows))[:LABELS])


def taught(study: Study, teacher: ExpertName) -> tuple[Study, Mask]:
    """Return it with the large judge's verdicts for labels and that judge no member, and the rows that have one."""
    trial, target = study.trial, study.target
    leaning, others = trial.leanings[:, trial.experts.index(teacher)], [e.judge != teacher.judge for e in trial.experts]
    labels = target.value((1 + leaning) / 2) if target.scale else np.sign(leaning)
    experts = tuple(expert for expert, keep in zip(trial.experts, others, strict=True) if keep)
    trial = replace(
        trial, labels=labels, experts=experts, leanings=trial.leanings[:, others], costs=trial.costs[others]
    )
    return study._replace(trial=trial, scores=None), ~np.isnan(labels) & (labels != 0)


def fitted(contest: JuryContest, study: Study) -> CrossFitted:
    jury, target, count = contest.chosen, study.target, len(study.evidence)
    evidence = replace(study.evidence, pooling=contest.learned.pooling(jury.design, jury.share))
    labels, everything = study.trial.labels if target.is_signed else study.shares, np.ones(count, dtype=bool)
    training = Training(evidence, labels, ~everything, everything, study.systems[:, 0], np.ones(len(evidence.experts)))
    return CrossFitted.fit(learner_for(target, evidence.pooling), target, training)


def run(contest: JuryContest, at: int, known: Study, new: Study, costs: Costs) -> tuple[Floats, float]:
    """Return the choice's comparable scores on the new items of one target, and its cost for each."""
    if jury := contest.chosen:
        head, target = fitted(contest, known), new.target
        said: Predictions = head.predict(new.evidence, np.zeros(len(new.evidence), dtype=bool))
        share = contest.learned.asked_share(head.final.passes_on(head.aligned(new.evidence), target).mean())
        ask, large = (
            sum(costs[e] for e in some if target.is_asked_by(e.protocol))
            for some in (jury.design.ask, jury.design.large)
        )
        return new.trial.comparable(said.value if target.scale else 2 * said.decision - 1), ask + share * large
    lineup, trial = contest.choices[at].chosen.lineup, new.trial
    first, later = (trial.costs[list(stage)].sum() for stage in (lineup.ask, lineup.then))
    return trial.comparable(trial.scores(lineup)), first + later * trial.passed_on(lineup).mean()


def one_draw(whole: Sequence[Study], costs: Costs, large: str, is_like: bool, seed: int) -> Result:
    """Where nothing is recommended, the large judge stays. The choice reads no cut, so none is fitted here."""
    draw, prompts = np.random.default_rng(seed), whole[0].trial.prompts
    is_new = np.isin(prompts, draw.permutation(np.unique(prompts))[: round(HELD_OUT * len(set(prompts)))])
    rows, teachers = drawn(~is_new, draw), tuple(large_expert(study, large) for study in whole)
    known = [study._replace(scores=None).take(rows) for study in whole]
    if is_like:
        known = [study.take(has_verdict) for study, has_verdict in map(taught, known, teachers)]
    contest, figures = hold_contest(known, costs, teachers if is_like else None), []
    for at, (study, teacher) in enumerate(zip(whole, teachers, strict=True)):
        new = study.take(is_new)
        theirs = new.trial.comparable(new.trial.leanings[:, new.trial.experts.index(teacher)])
        ours, cost, stated, reached = theirs, costs[teacher], np.nan, np.nan
        if contest.chosen or contest.choices[at].chosen:
            ours, cost = run(contest, at, known[at], new, costs)
            stated = (next(contest.entries(at))[2] if contest.chosen else contest.choices[at].quality).value
            against, has_label = taught(new, teacher) if is_like else (new, np.ones(len(ours), dtype=bool))
            reached = against.trial.take(has_label).merits(ours[has_label]).mean()
        figures.append([stated, reached, (new.trial.merits(ours) - new.trial.merits(theirs)).mean(), cost])
    stated, reached, lead, cost = np.mean(figures, axis=0)
    return Result(bool(contest.chosen), stated, reached, lead, cost / np.mean([costs[e] for e in teachers]))


def on_new_items(folder: Path, names: Sequence[str]) -> None:
    print(
        "| Data | Goes by | A jury that learns | Stated | On new items | Over the large judge | Cost |\n"
        + "|---" * 7
        + "|"
    )
    for name in names:
        whole, costs = studies(priced_project(folder), name)
        for is_like in (False, True):
            results = np.array([one_draw(whole, costs, LARGE[name], is_like, seed) for seed in range(DRAWS)])
            mean = Result(*(100 * np.ma.masked_invalid(results).mean(axis=0).filled(np.nan)))
            error = 100 * results[:, 3].std(ddof=1) / DRAWS**0.5
            print(
                f"| {name} | {'--like' if is_like else 'labels'} | {results[:, 0].sum():.0f} of {DRAWS} | "
                f"{mean.stated:.1f} | {mean.on_new_items:.1f} | {mean.over_the_large_judge:+.1f} ± {error:.1f} | "
                f"{mean.cost:.0f}% |",
                flush=True,
            )


def on_a_new_system(study: Study, costs: Costs, is_guarded: bool) -> Iterator[bool | None]:
    """Yield whether `check`'s interval holds a held-out system's true rate, or None if no cheap jury is offered."""
    for system in sorted(set(study.systems[:, 0])):
        for seed in range(DRAWS):
            is_new = study.systems[:, 0] == system
            known, new = study.take(drawn(~is_new, np.random.default_rng(seed))), study.take(is_new)
            # With the systems unnamed, nothing can be held out.
            seen = known if is_guarded else known._replace(systems=np.full(known.systems.shape, ""))
            contest = hold_contest([seen], costs)
            if not (contest.chosen and contest.chosen.cost < contest.learned.large(None).cost):
                yield None
                continue
            head, none = fitted(contest, seen), np.zeros(len(new.evidence), dtype=bool)
            said = head.predict(new.evidence, none)
            means = system_means(Said(said.grade, said.value, new.trial.prompts, none), head.errors)
            estimate = means.get("errors") or means["none"]
            yield bool(estimate.ci_low <= new.shares.mean() <= estimate.ci_high)


def on_new_systems(folder: Path) -> None:
    (study,), costs = studies(priced_project(folder), "xstest")
    for is_guarded in (True, False):
        held = list(on_a_new_system(study, costs, is_guarded))
        offered = [holds for holds in held if holds is not None]
        how = "" if is_guarded else ", with the systems unnamed"
        print(
            f"XSTest{how}: a cheap jury is offered in {len(offered)} of {len(held)} draws, and holds in {sum(offered)}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("data", nargs="*", default=list(LARGE))
    given = parser.parse_args()
    with threadpool_limits(1):
        on_new_items(given.folder, given.data)
        if "xstest" in given.data:
            on_new_systems(given.folder)
