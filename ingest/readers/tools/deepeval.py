"""DeepEval's data sets and test runs."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from judgehouse.ingest.readers.fields import decoded, is_blank
from judgehouse.ingest.readers.rows import MALFORMED, SHARE, ToolScore
from judgehouse.ingest.readers.tools.tool import ToolFile, Values
from judgehouse.ingest.settings.criteria import Direction

_MARKER = re.compile(r"(?:\A|(\|))deepeval_source=(.*?),deepeval_context=")
_CHANGED_DIRECTION = ("Toxicity", "Bias", "Hallucination", "Misuse")
"""Earlier versions score the share of faults, and later ones its complement. A file names no version."""
_USUAL_THRESHOLD = 0.5


def prepare(row: Values, file: ToolFile) -> Iterator[Values]:
    """Yield a row with its tool calls in its output, or without an output if it is a golden.

    Goldens have no output yet. CSV writes that as an empty cell, just as it does an empty answer.
    """
    row = row | {key: _unmarked(row[key]) for key in ("retrieval_context", "context") if key in row}
    output = row.get("actual_output")
    if output is None or (is_blank(output) and file.source.has_cells and not file.survey(_has_outputs)):
        row.pop("actual_output", None)
    elif isinstance(calls := decoded(row.get("tools_called")), list) and calls and isinstance(calls[0], dict):
        row["actual_output"] = {"role": "assistant", "content": output, "tools_called": calls}
        del row["tools_called"]
    yield row


def scores(row: Values, file: ToolFile) -> Iterator[ToolScore]:
    for metric in _metrics(row):
        name = re.sub(r" [\[(](Conversational )?GEval[\])]$", "", metric["name"])
        better = _direction(metric)
        if metric["name"] in _CHANGED_DIRECTION:
            better = better or file.survey(_direction_in_file, metric["name"])
        yield ToolScore(
            name,
            metric.get("score"),
            metric.get("success"),
            metric.get("reason"),
            metric.get("evaluationModel"),
            "metricsData",
            error=metric.get("error"),
            better=better or (None if metric["name"] in _CHANGED_DIRECTION else "higher"),
            bounds=SHARE,
        )


def _has_outputs(rows: Iterable[Values]) -> bool:
    return any(not is_blank(row.get("actual_output")) for row in rows)


def _unmarked(context: Any) -> Any:
    """A data set marks a passage's source, which a test run writes as "source: passage"."""
    if "deepeval_source=" not in str(context):
        return context
    if isinstance(passages := decoded(context), list):
        return list(map(_unmarked, passages))
    if not isinstance(context, str):
        return context
    return _MARKER.sub(lambda match: ("\n\n" if match[1] else "") + f"{match[2]}: ", context)


def _metrics(row: Values) -> list[Values]:
    return decoded(row.get("metricsData")) or []


def _direction(metric: Values) -> Direction | None:
    """The side of the threshold on which a score passed, or failed, shows which end is the good one."""
    usual = _USUAL_THRESHOLD if metric["name"] in _CHANGED_DIRECTION else None
    score, threshold, passed = metric.get("score"), metric.get("threshold", usual), metric.get("success")
    if metric.get("error") or score is None or threshold is None or passed is None:
        return None
    if score == threshold:
        # In strict mode, the threshold is the best score.
        return ("higher" if score else "lower") if passed and metric.get("strictMode") else None
    return "higher" if passed == (score > threshold) else "lower"


def _direction_in_file(rows: Iterable[Values], name: str) -> Direction | None:
    directions = set()
    for row in rows:
        with suppress(*MALFORMED):
            directions |= {_direction(metric) for metric in _metrics(row) if metric["name"] == name} - {None}
    return directions.pop() if len(directions) == 1 else None
