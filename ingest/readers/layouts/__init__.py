"""The layouts that rows come in. A new one is a file and a line in LAYOUTS."""

from judgehouse.ingest.readers.layouts import (
    benchmarks,
    judgments,
    plain,
    preferences,
    rubrics,
)
from judgehouse.ingest.readers.layouts.plain import Layout

__all__ = ["LAYOUTS", "Layout"]

LAYOUTS: tuple[Layout, ...] = (
    rubrics.UNDECLARED_VERDICTS,
    rubrics.UNDECLARED_LABELS,
    rubrics.VERDICTS,
    rubrics.LABELS,
    rubrics.RESPONSES,
    plain.SHEET,
    benchmarks.LLMBAR_RESULTS,
    benchmarks.LLMBAR_STATISTICS,
    benchmarks.LLMBAR_DATASET,
    benchmarks.JUDGEBENCH_OUTPUTS,
    benchmarks.JUDGEBENCH_DATASET,
    benchmarks.ALPACA_EVAL,
    benchmarks.ARENA_HARD_JUDGMENTS,
    benchmarks.ARENA_HARD_ANSWERS,
    preferences.BATTLES,
    judgments.JUDGMENTS,
    plain.PAIRS,
    preferences.HH_RLHF,
    preferences.REWARD_BENCH,
    preferences.CHOSEN_AND_REJECTED,
    plain.ANSWERS,
    plain.OUTPUTS,
    plain.LABELS,
    plain.QUESTIONS,
)
"""The first that fits a file's first row is the file's, so the more particular come first."""
