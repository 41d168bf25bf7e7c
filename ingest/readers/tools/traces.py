"""Langfuse's observations and LangSmith's runs: which spans are responses, which failed, and their scores."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from judgehouse.ingest.readers.fields import decoded, is_blank
from judgehouse.ingest.readers.rows import MALFORMED, ToolScore
from judgehouse.ingest.readers.tools.others import numeric_scores
from judgehouse.ingest.readers.tools.tool import SpanKind, Tool, ToolFile, Values

_NO_SCORES = ("tags", "traceTags", "observations", "metadata", "toolCallNames", "toolCalls")
_CONTAINERS = ("SPAN", "AGENT", "CHAIN")
_STEPS = ("EVENT", "TOOL", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL")


def is_observation(row: Values) -> bool:
    return row.get("type") in ("GENERATION", *_CONTAINERS, *_STEPS)


def langfuse_span(row: Values) -> SpanKind | None:
    kind = str(row.get("type")).upper()
    if kind in _CONTAINERS:
        return "root" if is_blank(row.get("parentObservationId")) else "step"
    return "generation" if kind == "GENERATION" else "step" if kind in _STEPS else None


def langfuse_failure(row: Values) -> str | None:
    return str(row.get("statusMessage") or "Its level is ERROR.") if str(row.get("level")).upper() == "ERROR" else None


def langsmith_span(row: Values) -> SpanKind | None:
    if is_blank(row.get("run_type")):
        return None
    kind, is_root = str(row["run_type"]).lower(), is_blank(row.get("parent_run_id"))
    if kind in ("llm", "chat_model"):
        return None if is_root else "generation"
    return "root" if kind == "chain" and is_root else "step"


def langsmith_failure(row: Values) -> str | None:
    if row.get("error") and not is_blank(row["error"]):
        return str(row["error"])
    return "Its status is error." if str(row.get("status")).lower() == "error" else None


def langsmith_test(row: Values) -> Hashable:
    example = row.get("example_id") or row.get("reference_example_id")
    return None if is_blank(example) else (str(row.get("session_name") or row.get("session_id")), str(example))


def is_response(tool: Tool, row: Values, file: ToolFile) -> bool:
    """Whether a row is to be judged.

    A root repeats its generations' answer, so only one of the two kinds is taken from a file.
    """
    if not tool.span or (kind := tool.span(row)) is None:
        return True
    return kind != "step" and kind == file.survey(_judged_kind, tool, file)


def _judged_kind(rows: Iterable[Values], tool: Tool, file: ToolFile) -> SpanKind:
    """The generations, unless there are none, or only the roots have scores."""
    has_generations = has_scored_roots = False
    for row in rows:
        kind = tool.span(row) if tool.span else None
        is_scored = False
        with suppress(*MALFORMED):
            is_scored = any(not is_blank(score.value) for score in tool.scores(row, file)) if tool.scores else False
        if kind == "generation" and is_scored:
            return "generation"
        has_generations |= kind == "generation"
        has_scored_roots |= kind == "root" and is_scored
    return "generation" if has_generations and not has_scored_roots else "root"


def langsmith_scores(row: Values, file: ToolFile) -> Iterator[ToolScore]:
    for column, value in row.items():
        if column.startswith("feedback."):
            yield ToolScore(column.removeprefix("feedback."), value, column=column)
    for name, stats in (decoded(row.get("feedback_stats")) or {}).items():
        yield ToolScore(name, stats.get("avg"), column="feedback_stats")
    if any(column.startswith("reference_outputs") for column in row):
        yield from numeric_scores(row)


def langfuse_scores(row: Values, file: ToolFile) -> Iterator[ToolScore]:
    """Yield Langfuse's scores.

    An export has a column for each score's name, which lists its values. The API lists whole scores.
    """
    for column, cell in row.items():
        listed: Any = decoded(cell)
        if not isinstance(listed, list) or column.startswith(("input", "output")) or column in _NO_SCORES:
            continue
        for entry in listed:
            if column == "scores" and isinstance(entry, dict):
                value = entry.get("stringValue") if entry.get("dataType") == "CATEGORICAL" else entry.get("value")
                yield ToolScore(entry["name"], value, reason=entry.get("comment"), column=column)
            elif column != "scores" and isinstance(entry, str | int | float):
                yield ToolScore(column, entry, column=column)
