"""What a gate can see, in words."""

from collections.abc import Sequence

from judgehouse.flows.messages.phrases import about, and_more
from judgehouse.heads.gates.power import trials_needed, visible_gap
from judgehouse.heads.statistics.reliability import AT_ITS_WORD, Reliability


def what_it_sees(
    prompts: int, trials: float | None, reliability: Reliability, margin: float | None, prompts_needed: int | None
) -> str:
    gap = visible_gap(trials or prompts, reliability, margin or 0)
    start = f"With {prompts:,} prompts, this gate"
    if margin is None:
        return f"{start} {_alarm_sees(gap)}{', 8 times in 10' * (gap < 0.5)}."
    said = f"{start} passes a true win rate of {0.5 - margin + gap:.0%} or more, 8 times in 10."
    said = said if gap - margin < 0.5 else f"{start} may fail even a system that always wins."
    if not prompts_needed or prompts_needed <= prompts:
        return said
    return f"{said} An equal system needs {about(prompts_needed)} prompts, or {_labels_needed(margin)}."


def outlook(benchmarks: Sequence[str], judge: str, prompts: int, measured: Reliability | None, margin: float) -> str:
    """Before a run, so no verdict is supposed to be a tie."""
    start, reliability = f"{and_more(benchmarks, 3)}, by {judge}:", measured or AT_ITS_WORD
    if not reliability.is_fit:
        return f"{start} labels do not show that this judge beats chance, so no gate will be met on its word."
    sees = _alarm_sees(visible_gap(prompts, reliability))
    return (
        f"{start} with {prompts:,} prompts, --fail-if-worse {sees}. To pass --require-no-worse {margin:g}, "
        f"an equal system needs {about(trials_needed(reliability, margin))} prompts, or {_labels_needed(margin)}."
        + " That takes the judge at its word, as no labels have measured it."
        * (not measured)
    )


def _alarm_sees(gap: float) -> str:
    return f"catches a true win rate of {0.5 - gap:.0%} or less" if gap < 0.5 else "may miss a drop of any size"


def _labels_needed(margin: float) -> str:
    return f"{about(trials_needed(AT_ITS_WORD, margin))} that are all labelled"
