"""Where each tool keeps the scores that its metrics gave a row."""

import re
from collections.abc import Iterator
from typing import Any

from judgehouse.ingest.readers.cells import decoded
from judgehouse.ingest.readers.columns import count_known
from judgehouse.ingest.readers.fields import is_blank
from judgehouse.ingest.readers.rows import SHARE, Score
from judgehouse.ingest.readers.tools.reshape import results
from judgehouse.ingest.readers.tools.tool import File, Values

_NUMBER = re.compile(r"-?\d+([.,]\d+)?(e-?\d+)?")
_EARLY_RAGAS = re.compile(
    r"faithfulness|answer_(relevancy|correctness|similarity)|context_\w*(precision|recall|relevancy)"
)
_NO_METRIC = re.compile(
    r"latency|tokens|cost|time$|(^|_)id$|^(error$|repetition|unnamed|index$|reference_outputs|inputs|outputs)"
)
_NO_SCORES = ("tags", "traceTags", "observations", "metadata", "toolCallNames", "toolCalls")
_INSPECT = {"C": 1, "I": 0, "P": 0.5, "N": 0}
_INSPECT_ERRORS = ("grader_failed", "scoring_failed")


def ragas(row: Values, file: File) -> Iterator[Score]:
    """Each metric is a column of numbers, under a name that its user may have chosen."""
    return (score for score in _numbers(row) if not count_known([score.name], {}))


def _numbers(row: Values) -> Iterator[Score]:
    for column, value in row.items():
        is_number = _NUMBER.fullmatch(str(value).strip()) or (is_blank(value) and _EARLY_RAGAS.fullmatch(column))
        if is_number and not _NO_METRIC.search(column.lower()):
            # Ragas writes a metric's settings after its name, as in "factual_correctness(mode=f1)".
            yield Score(column.partition("(mode=")[0], value, column=column)


def early_ragas(row: Values, file: File) -> Iterator[Score]:
    """Many files have these columns, so only the names of Ragas's own metrics count."""
    return (Score(name, value, column=name) for name, value in row.items() if _EARLY_RAGAS.fullmatch(name))


def inspect(row: Values, file: File) -> Iterator[Score]:
    for scorer, score in (row.get("scores") or {}).items():
        value, reason = score.get("value"), score.get("explanation")
        # Earlier versions mark a response as incorrect if its grader gave no grade.
        has_failed = score.get("reason") in _INSPECT_ERRORS or str(reason).startswith("Grade not found in model output")
        error = (reason or score["reason"]) if has_failed else None
        for name, own in value.items() if isinstance(value, dict) else [(scorer, value)]:
            if str(own) in _INSPECT:
                yield Score(name, _INSPECT[own], reason=reason, error=error, better="higher", bounds=SHARE)
            else:
                yield Score(name, own, reason=reason, error=error)


def langsmith(row: Values, file: File) -> Iterator[Score]:
    for column, value in row.items():
        if column.startswith("feedback."):
            yield Score(column.removeprefix("feedback."), value, column=column)
    for name, stats in (decoded(row.get("feedback_stats")) or {}).items():
        yield Score(name, stats.get("avg"), column="feedback_stats")
    if any(column.startswith("reference_outputs") for column in row):
        yield from _numbers(row)


def langfuse(row: Values, file: File) -> Iterator[Score]:
    """An export has a column for each score's name, which lists its values. The API lists whole scores."""
    for column, cell in row.items():
        listed: Any = decoded(cell)
        if not isinstance(listed, list) or column.startswith(("input", "output")) or column in _NO_SCORES:
            continue
        for entry in listed:
            if column == "scores" and isinstance(entry, dict):
                value = entry.get("stringValue") if entry.get("dataType") == "CATEGORICAL" else entry.get("value")
                yield Score(entry["name"], value, reason=entry.get("comment"), column=column)
            elif column != "scores" and isinstance(entry, str | int | float):
                yield Score(column, entry, column=column)


def label_studio(row: Values, file: File) -> Iterator[Score]:
    for prediction in row.get("predictions") or ():
        for name, value in results(prediction).items() if isinstance(prediction, dict) else ():
            yield Score(name, value, judge=prediction.get("model_version"))
