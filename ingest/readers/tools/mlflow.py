"""MLflow's evaluation tables, and its frames of traces."""

import re
from collections.abc import Iterator
from typing import Any

from judgehouse.ingest.readers.fields import decoded, dig, is_blank
from judgehouse.ingest.readers.files.json_rows import TableRow
from judgehouse.ingest.readers.rows import ToolScore
from judgehouse.ingest.readers.tools.tool import ToolFile, Values

_METRIC = re.compile(r"(?P<name>.+?)(?P<version>/v\d+)?/(?:score|value)")
_FROM_ONE_TO_FIVE = ("answer_similarity", "answer_correctness", "answer_relevance", "faithfulness", "relevance")
_NOTES = ("/justification", "/rationale", "/error_message", "/error_code")
_RECORDS = ("trace", "spans", "assessments", "trace_metadata", "tags", "request_metadata")


def is_table(row: Values) -> bool:
    """Whether a row is from MLflow's table.

    LangSmith's data sets have the same two columns, with an object in each cell.
    """
    return isinstance(row, TableRow) and not isinstance(row.get("inputs"), dict)


def failure(row: Values) -> str | None:
    if not str(row.get("state") or row.get("status")).upper().endswith("ERROR"):
        return None
    messages = (dig(span, "status.message") for span in _listed(row.get("spans")))
    return str(next(filter(None, messages), "The trace ended in an error."))


def prepare(row: Values, file: ToolFile) -> Iterator[Values]:
    """Yield a row with its expectations as columns, and without those that would only repeat.

    A trace's own records repeat its texts, and a scorer's notes are read with its score.
    """
    expected = {f"{name}/value": value for name, value in _expectations(row).items()}
    unused = {name for name in row if name.endswith(_NOTES) or (name in _RECORDS and "trace_id" in row)}
    unused -= set(file.options.columns.values())
    yield expected | {name: value for name, value in row.items() if name not in unused}


def scores(row: Values, file: ToolFile) -> Iterator[ToolScore]:
    expected, names = _expectations(row), set()
    for column, value in row.items():
        match = _METRIC.fullmatch(column)
        if not match or (name := match["name"]) in expected or name.startswith("expected_"):
            continue
        stem = column.rpartition("/")[0]
        reason, error = _text(row, f"{stem}/justification", f"{stem}/rationale"), _text(row, f"{stem}/error_message")
        score = ToolScore(name, value, reason=reason, column=column, error=error)
        names.add(name)
        is_graded = match["version"] and name in _FROM_ONE_TO_FIVE
        yield score._replace(better="higher", bounds=(1, 5)) if is_graded else score
    for assessment in _listed(row.get("assessments")):
        if (
            "feedback" in assessment
            and assessment.get("valid", True)
            and (name := assessment["assessment_name"]) not in names
        ):
            error = dig(assessment, "feedback.error.error_message") or dig(assessment, "feedback.error.error_code")
            yield ToolScore(name, dig(assessment, "feedback.value"), reason=assessment.get("rationale"), error=error)


def _expectations(row: Values) -> Values:
    expectations = (entry for entry in _listed(row.get("assessments")) if "expectation" in entry)
    return {entry["assessment_name"]: dig(entry, "expectation.value") for entry in expectations}


def _listed(cell: Any) -> list[Values]:
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries := decoded(cell), list) else []


def _text(row: Values, *columns: str) -> str | None:
    return next((str(row[column]) for column in columns if not is_blank(row.get(column))), None)
