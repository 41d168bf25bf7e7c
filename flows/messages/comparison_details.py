"""The figures that follow a comparison's verdict and reason."""

from collections.abc import Iterator

import numpy as np

from judgehouse.flows.messages.comparison import (
    Facts,
    doubt_in_words,
    gaps_in_words,
    rate_in_words,
    reported_rate,
    slices_in_words,
    slope_in_words,
)
from judgehouse.flows.messages.direction import wording
from judgehouse.flows.messages.power import what_it_sees
from judgehouse.heads.statistics.reliability import AT_ITS_WORD


def details(facts: Facts) -> Iterator[str]:
    row, decision = facts.row, facts.decision
    where = row["benchmark"] + f", for {row['criterion']}" * bool(row["criterion"])
    yield f"{row['system']} against {row['other_system']} on {where}, by {row['judge']} ({row['method']})"
    if row["win_rate"] is not None:
        yield f"Win rate{' at equal style' * facts.gates.at_equal_style}: {rate_in_words(reported_rate(row))}"
    counts = ", ".join(f"{row[name]:,} {name}" for name in ("wins", "ties", "losses", "missing"))
    yield f"Of {row['n']:,} items: {counts} (coverage {row['coverage']:.1%})."
    if facts.stale and row["passed"] is None:
        yield facts.stale.sentence
    if row["failures"]:
        yield f"{row['failures']:,} calls to {row['system']} failed. They count as its losses."
    if row["missing"] and gaps_in_words(facts) not in row["reason"]:
        yield gaps_in_words(facts)
    if facts.worse and slices_in_words(facts) != row["reason"]:
        yield slices_in_words(facts) + " --by category makes that fail a gate." * (not facts.by)
    yield from _style(facts)
    yield from _trust(facts)
    if facts.gates.is_on_quality and decision.basis == "labels":
        yield what_it_sees(row["labelled_prompts"], None, AT_ITS_WORD, facts.gates.margin, None)
    elif facts.gates.is_on_quality and (counted := decision.counted) and not decision.doubt:
        needed = None if row["passed"] else row["prompts_needed"]
        yield what_it_sees(counted.prompts, counted.trials, decision.reliability, facts.gates.margin, needed)


def _style(facts: Facts) -> Iterator[str]:
    row, styled = facts.row, facts.decision.at_equal_style
    if facts.criterion and row["win_rate"] is not None:
        criterion = facts.criterion
        gap = (2 * row["win_rate"] - 1) * (criterion.from_goodness(1) - criterion.from_goodness(0)) + 0.0
        rate = wording(criterion.better).rate
        said = f"{gap:+.2f} in the mean" if criterion.scale else f"{100 * gap:+.1f} points in the {rate}"
        where = ", where lower is better" if criterion.is_lower_better else ""
        yield f"On {row['criterion']}{where}, that is a gap of {said}."
    if not facts.has_style and row["win_rate"] is not None:
        yield f"On answers, that is a gap of {200 * row['win_rate'] - 100:+.1f} points in the share that is correct."
    elif styled and not facts.decision.is_judge_useless:
        said = f"{row['system']}'s responses are {row['length_ratio']:.2f} times as long."
        if not facts.decision.styles_overlap:
            yield f"{said} The styles hardly overlap, so no rate at equal style can be given."
        else:
            yield said + f" At equal style it wins {rate_in_words(styled)}." * (not facts.gates.at_equal_style)


def _trust(facts: Facts) -> Iterator[str]:
    row, decision = facts.row, facts.decision
    if row["adjustment"] == "labels":
        alone = "" if row["judge_win_rate"] is None else f" The judge alone: {row['judge_win_rate']:.1%}."
        yield f"Corrected by labels on {row['labelled_prompts']:,} random prompts.{alone}"
        if decision.basis == "judge":
            gate = " So few labels only check the judge, and the gate reads its verdicts." * facts.gates.is_on_quality
            yield f"That interval is wider than the judge's own, as it assumes nothing about the judge.{gate}"
        elif decision.doubt:
            yield f"The labels decide, though they are few. {doubt_in_words(facts)[0]}"
    if decision.basis == "labels" or row["win_rate"] is None:
        return
    if facts.gates.trust_judge:
        yield "This is the judge's word alone, as --trust-judge asks."
    elif not facts.measured:
        outcomes = facts.meetings.outcome[~np.isnan(facts.meetings.outcome)]
        are_tied = len(outcomes) and (outcomes == 0.5).all()
        why = f"all {len(outcomes):,} labels are ties, so none has" if are_tied else "no labels have"
        yield f"This is the judge's word alone: {why} measured its errors, or its liking for length."
    elif decision.doubt != "unfit":
        yield f"Labels on {facts.measured.prompts:,} prompts measured the judge: {slope_in_words(facts.measured)}."
        if row["adjustment"] == "none":
            yield (
                "The win rate is the judge's word alone."
                + " The gate allows for its errors." * facts.gates.is_on_quality
            )
