"""Where the rows of a JSON document stand."""

import re
from collections.abc import Iterator
from typing import Any

from judgehouse.ingest.readers.cells import dig
from judgehouse.ingest.readers.columns import repeated_column
from judgehouse.ingest.readers.rows import RowError

_WRAPPERS = ("data", "rows", "items", "records", "examples")
_ATTACHMENT = re.compile(r"(?:attachment|tc)://(\w+)")


class TableRow(dict[str, Any]):
    """A row of a table in pandas' "split" layout, which MLflow saves."""


def rows_of(document: Any) -> list[Any]:
    """They may stand under a key such as "data", or where Inspect, promptfoo, DeepEval, MLflow or SQuAD puts them."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if any(isinstance(document.get(key), str) for key in ("prompt", "question")):
        return [document]
    if isinstance(document.get("eval"), dict) and "plan" in document:
        return [inspect_row(document, sample) for sample in document.get("samples") or ()]
    columns, data = document.get("columns"), document.get("data")
    if isinstance(columns, list) and isinstance(data, list) and all(isinstance(cells, list) for cells in data):
        names = list(map(str, columns))
        problem = repeated_column(names)
        return [RowError(problem) if problem else _table_row(names, cells) for cells in data]
    run = document.get("testRunData", document)
    if cases := [*_listed(run, "testCases"), *_listed(run, "conversationalTestCases")]:
        return cases
    for rows in (_listed(document, path) for path in (*_WRAPPERS, "results.results")):
        if rows:
            return list(_squad(rows)) if _listed(rows[0], "paragraphs") else rows
    return [document]


def _table_row(columns: list[str], cells: list[Any]) -> TableRow | RowError:
    if len(cells) != len(columns):
        return RowError(f"it has {len(cells)} cells, and `columns` names {len(columns)}. Give it one for each.")
    return TableRow(zip(columns, cells, strict=True))


def inspect_row(log: dict[str, Any], sample: Any) -> Any:
    """Leave out a sample's events, which repeat its messages, but for the tools that its model was last offered."""
    if not isinstance(sample, dict):
        return sample
    offers = [event.get("tools") for event in _listed(sample, "events") if isinstance(event, dict)]
    row = {key: value for key, value in sample.items() if key not in ("events", "events_data", "attachments", "store")}
    row |= {
        "model": dig(log, "eval.model"),
        "task": dig(log, "eval.task"),
        "tools": next(filter(None, offers[::-1]), None),
    }
    return _attached(row, sample["attachments"]) if isinstance(sample.get("attachments"), dict) else row


def _attached(value: Any, attachments: dict[str, Any]) -> Any:
    if isinstance(value, dict):
        return {key: _attached(part, attachments) for key, part in value.items()}
    if isinstance(value, list):
        return [_attached(part, attachments) for part in value]
    found = isinstance(value, str) and _ATTACHMENT.fullmatch(value)
    return attachments.get(found[1], value) if found else value


def _squad(articles: list[Any]) -> Iterator[Any]:
    for article in articles:
        for paragraph in _listed(article, "paragraphs"):
            for asked in _listed(paragraph, "qas"):
                about = {"title": article.get("title"), "context": paragraph.get("context")}
                answers = {"answers": {"text": dig(asked, "answers.text") or []}}
                yield about | asked | answers if isinstance(asked, dict) else asked


def _listed(value: Any, path: str) -> list[Any]:
    for step in path.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value if isinstance(value, list) and value and isinstance(value[0], dict) else []
