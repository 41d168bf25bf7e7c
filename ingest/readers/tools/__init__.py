"""Other tools' rows, translated into our fields for the plain layouts. A new tool is an entry in `table`.

A row's tool is found by its marks, and each field by the tool's paths.
"""

import re
from collections import Counter
from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, lru_cache, partial
from itertools import takewhile
from typing import Any

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.columns import SPELLINGS, count_known, fold, match_columns
from judgehouse.ingest.readers.fields import decoded, dig, is_blank, passage_text
from judgehouse.ingest.readers.files import read_source
from judgehouse.ingest.readers.messages import gemini_body
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import MALFORMED, Row, RowError, Source, ToolInfo, check_limits, malformed_row
from judgehouse.ingest.readers.tools import batches, traces
from judgehouse.ingest.readers.tools.table import BATCH_OUTPUT, BATCH_REQUESTS, TOOLS
from judgehouse.ingest.readers.tools.tool import Requests, Tool, ToolFile, Values, as_messages, is_any_message
from judgehouse.ingest.records import BadRow, Origin, PassedOver

_SPELLED = {
    tool: {
        fold(path): path
        for path in " ".join((*tool.marks, *tool.fields.values(), tool.reads)).split()
        if path.isidentifier()
    }
    for tool in TOOLS
}
"""Each tool's columns, as its entry spells them."""
_MEASURE = re.compile(r"(tokens?|count|cost|length)$")


def translated_rows(
    source: Source, options: ReadOptions, requests: Requests
) -> Generator[Row | BadRow | PassedOver, None, None]:
    """Stream a file's rows. Rows of no tool stay as they are, but for the paths that `--map` names."""
    file_of = cache(lambda name: ToolFile(source, options, requests, partial(_rows_of, name, source, options)))
    repeats: Counter[Hashable] = Counter()
    spans: Counter[str] = Counter()
    kept, passed = 0, set[Origin]()
    for row in read_source(source, options):
        kept += 1
        if isinstance(row, BadRow):
            yield row
        elif not (tool := tool_of(row.values, options)):
            yield row._replace(values=_without(options.skipped, row.values | mapped_paths(row.values, options)))
        else:
            try:
                values, file = respelled(tool, row.values, options), file_of(tool.name)
                if traces.is_response(tool, values, file):
                    yield from list(_translate(tool, row, values, file, _repetition(tool, values, file, repeats)))
                else:
                    spans[str(values.get("run_type") or values["type"]).lower()] += 1
                    kept -= 1
                    passed.add(row.origin)
            except InputError as error:
                raise InputError(f"{row.origin}: {error}") from None
            except RowError as error:
                yield BadRow(row.origin, str(error))
            except MALFORMED as error:
                yield malformed_row(row.origin, f"{tool.name} writes it", error)
    if spans:
        kinds = ", ".join(f"{kind} {number:,}" for kind, number in spans.most_common())
        if not kept and not source.was_found:
            raise InputError(f"{source.name} has no span that is a response ({kinds}). Export the generations.")
        noun = "span that is not a response" if spans.total() == 1 else "spans that are not responses"
        yield PassedOver(source.name, f"{spans.total():,} {noun} ({kinds})", partial(_spans, source, options, passed))


def _spans(source: Source, options: ReadOptions, passed: set[Origin]) -> Iterator[BadRow]:
    rows = (row for row in _good(read_source(source, options)) if row.origin in passed)
    return (BadRow(row.origin, "it is no response.", row.values) for row in rows)


def batch_requests(sources: Iterable[Source], options: ReadOptions) -> Requests:
    """Return the requests of OpenAI's batches.

    A batch's output has no prompts: they are in its input, which is named beside it.
    """

    def is_of_batch(row: Row) -> bool:
        return tool_of(row.values, options) in (BATCH_REQUESTS, BATCH_OUTPUT)

    files = (read_source(source, options) for source in sources if ".jsonl" in source.path.name.lower())
    return batches.join(row for rows in files for row in takewhile(is_of_batch, _good(rows)))


def _good(rows: Iterable[Row | BadRow]) -> Iterator[Row]:
    return (row for row in rows if isinstance(row, Row))


def _rows_of(name: str, source: Source, options: ReadOptions) -> Iterator[Values]:
    for row in _good(read_source(source, options)):
        if (tool := tool_of(row.values, options)) and tool.name == name:
            with suppress(RowError, *MALFORMED):
                yield respelled(tool, row.values, options)


def _repetition(tool: Tool, values: Values, file: ToolFile, repeats: Counter[Hashable]) -> Values:
    """Number the rows of a file that repeats its tests, from 1, unless the tool has."""
    if not tool.test or "repetition" in values or (test := tool.test(values)) is None:
        return {}
    repeats[test] += 1
    return {"repetition": repeats[test]} if file.survey(_has_repeats, tool, file) else {}


def _has_repeats(rows: Iterable[Values], tool: Tool, file: ToolFile) -> bool:
    tests = [tool.test(row) for row in rows if tool.test and traces.is_response(tool, row, file)]
    return any(count > 1 for test, count in Counter(tests).items() if test is not None)


def _translate(tool: Tool, row: Row, columns: Values, file: ToolFile, repetition: Values) -> Iterator[Row]:
    options = file.options
    scores = tuple(tool.scores(columns, file)) if tool.scores else ()
    failure = tool.failure(columns) if tool.failure and "error" not in options.columns else None
    for values in tool.prepare(columns, file) if tool.prepare else [columns]:
        fields = find_fields(tool, values, options, has_failed=bool(failure))
        if failure:
            fields["error"] = "error", failure
        if tool.keep is not None:
            kept = [*tool.keep.split(), *options.columns.values()]
            values = {name: value for name, value in values.items() if any(fnmatchcase(name, path) for path in kept)}
        # A metric named "correct" is no label, and one named "error" no failure.
        misleading = {score.column for score in scores if score.column and count_known([score.column], {})}
        values = {name: v for name, v in values.items() if name not in misleading or name in options.columns.values()}
        values = values | mapped_paths(row.values, options) | dict(fields.values()) | repetition
        if not tool.has_ids and "id" in values and "id" not in options.columns.values():
            values["source_id"] = values.pop("id")
        check_limits(values)
        names = {field: path for field, (path, _) in fields.items()}
        yield Row(row.origin, values, ToolInfo(tool.name, names, scores, row.values))
        scores = ()


def tool_of(values: Values, options: ReadOptions) -> Tool | None:
    for tool, inner in _candidates(tuple(values), tuple(options.columns.items())):
        is_marked = all(any(dig(values, path) is not None for path in paths) for paths in inner)
        if is_marked and (not tool.fits or tool.fits(values)):
            return tool
    return None


@lru_cache(maxsize=256)
def _candidates(columns: tuple[str, ...], mapping: tuple[tuple[str, str], ...]) -> list[tuple[Tool, list[list[str]]]]:
    """Return the tools that these columns allow, each with its marks that lie inside a column."""
    candidates = []
    for tool in TOOLS:
        unmet = [paths.split() for paths in tool.marks if not any(_columns(columns, path) for path in paths.split())]
        inner = [[path for path in paths if "." in path and path.split(".")[0] in columns] for paths in unmet]
        if all(inner) and not (tool.unless and _is_plain(columns, dict(mapping), tool.unless)):
            candidates.append((tool, inner))
    return candidates


def _is_plain(columns: tuple[str, ...], mapping: Mapping[str, str], field: str) -> bool:
    if {fold(name) for name in (field, *SPELLINGS[field])} & set(map(fold, columns)):
        return True
    try:
        fields = match_columns(columns, mapping, "").keys()
    except InputError:
        return False
    return bool({"response_a", "chosen"} & fields) or {"prompt", "response"} <= fields


@lru_cache(maxsize=4096)
def _columns(columns: tuple[str, ...], path: str) -> list[str]:
    if "*" in path:
        return [column for column in columns if fnmatchcase(column, path) and not _MEASURE.search(column)]
    return [column for column in columns if fold(column) == fold(path)]


def mapped_paths(values: Values, options: ReadOptions) -> Values:
    paths = (path for columns in options.named.values() for path in columns if "." in path and path not in values)
    return {path: value for path in paths if (value := dig(values, path)) is not None}


def respelled(tool: Tool, values: Values, options: ReadOptions) -> Values:
    """Return a row with the columns that the tool's entry names. One that `--map` names stays whole."""
    spelled, mapped = _SPELLED[tool], set(map(fold, options.columns.values()))
    spread = [column for column in tool.spread.split() if fold(column) not in mapped]
    columns: Values = {}
    for written, value in values.items():
        name = spelled.get(fold(written), written)
        inner = decoded(value) if name in spread else None
        if isinstance(inner, dict) and inner and not is_any_message(inner) and not gemini_body(inner):
            columns |= {f"{name}.{key}": part for key, part in inner.items()}
        else:
            columns[name] = value
    return columns


def find_fields(tool: Tool, values: Values, options: ReadOptions, has_failed: bool) -> dict[str, tuple[str, Any]]:
    """Return each field that `--map` leaves to the tool, with its path and its value."""
    located: dict[str, tuple[str, Any]] = {}
    taken = set(map(fold, options.columns.values()))
    fields = {**tool.fields, **(tool.paths(values, options) if tool.paths else {})}
    # Passages are taken first, so that a `*` finds the one column beside them.
    for field in sorted(fields, key=lambda field: field != "context"):
        if field in options.columns:
            continue
        paths = fields[field].split() if fields[field] not in values else [fields[field]]
        free = {name: value for name, value in values.items() if fold(name) not in taken}
        hits = [hit for path in paths if fold(path) not in taken and (hit := _find(free, path))]
        filled = [(path, value) for path, value in hits if not is_blank(value) and value != []]
        if chosen := filled or ([] if field == "references" else hits):
            path, value = chosen[0]
            located[field] = path, _read(field, value)
            taken.add(fold(path))
        elif field == "response" and has_failed:
            located[field] = next(path for path in reversed(paths) if "*" not in path), ""
        elif field in ("prompt", "response") and (several := _several(free, fields[field])):
            raise InputError(f"any of {', '.join(several)} could be the {field}. Choose with --map {field}=COLUMN.")
    return located


def _find(values: Values, path: str) -> tuple[str, Any] | None:
    columns = _columns(tuple(values), path)
    if len(columns) == 1 and values[columns[0]] is not None:
        return columns[0], values[columns[0]]
    # A column that was spread has a path for its name.
    inner = (dig(value, path[len(name) + 1 :]) for name, value in values.items() if path.startswith(f"{name}."))
    return next(((path, value) for value in inner if value is not None), None)


def _several(values: Values, paths: str) -> list[str]:
    return next((fit for path in paths.split() if "*" in path and len(fit := _columns(tuple(values), path)) > 1), [])


def _read(field: str, value: Any) -> Any:
    if field in ("prompt", "response"):
        return as_messages(value)
    if field == "context" and isinstance(passages := decoded(value), list | dict):
        listed = passages if isinstance(passages, list) else [passages]
        is_data = isinstance(passages, dict) and not (dig(passages, "page_content") or dig(passages, "kwargs"))
        if isinstance(value, str) and (is_data or not all(isinstance(passage, str | dict) for passage in listed)):
            return value
        return [passage_text(passage) for passage in listed]
    if field == "references" and isinstance(value, dict):
        return passage_text(value)
    if field == "references" and isinstance(texts := decoded(value), list):
        return texts if all(isinstance(text, str) for text in texts) else value
    return value


def _without(columns: Iterable[str], values: dict[str, Any]) -> dict[str, Any]:
    skipped = set(map(fold, columns))
    return {column: value for column, value in values.items() if fold(column) not in skipped} if skipped else values
