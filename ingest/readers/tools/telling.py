"""Streams a file's rows, each with what its tool says of it."""

from collections import Counter
from collections.abc import Generator, Hashable, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import takewhile

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.columns import count_known
from judgehouse.ingest.readers.files import read_source
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import Row, RowError, Source, Told, check_limits
from judgehouse.ingest.readers.tools import batches, traces
from judgehouse.ingest.readers.tools.paths import find_fields, mapped_paths, respelled, tool_of
from judgehouse.ingest.readers.tools.table import BATCH_OUTPUT, BATCH_REQUESTS
from judgehouse.ingest.readers.tools.tool import MALFORMED, File, Requests, Tool, Values
from judgehouse.ingest.records import BadRow, Origin, PassedOver


def told_rows(
    source: Source, options: ReadOptions, requests: Requests
) -> Generator[Row | BadRow | PassedOver, None, None]:
    """Rows of no tool stay as they are, but for the paths that `--map` names."""
    file_of = cache(lambda name: File(source, options, requests, partial(_rows_of, name, source, options)))
    repeats: Counter[Hashable] = Counter()
    spans: Counter[str] = Counter()
    kept, passed = 0, set[Origin]()
    for row in read_source(source, options):
        kept += 1
        if isinstance(row, BadRow):
            yield row
        elif not (tool := tool_of(row.values, options)):
            yield row._replace(values=row.values | mapped_paths(row.values, options))
        else:
            try:
                values, file = respelled(tool, row.values, options), file_of(tool.name)
                if traces.is_response(tool, values, file):
                    yield from list(_tell(tool, row, values, file, _repetition(tool, values, file, repeats)))
                else:
                    spans[str(values.get("run_type") or values["type"]).lower()] += 1
                    kept -= 1
                    passed.add(row.origin)
            except InputError as error:
                raise InputError(f"{row.origin}: {error}") from None
            except RowError as error:
                yield BadRow(row.origin, str(error))
            except MALFORMED as error:
                problem = f"it is not laid out as {tool.name} writes it ({type(error).__name__}: {str(error)[:80]})"
                yield BadRow(row.origin, f"{problem}. Compare it with the other rows.")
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
    """A batch's output has no prompts: they are in its input, which is named beside it."""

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


def _repetition(tool: Tool, values: Values, file: File, repeats: Counter[Hashable]) -> Values:
    """Number the rows of a file that repeats its tests, from 1, unless the tool has."""
    if not tool.test or "repetition" in values or (test := tool.test(values)) is None:
        return {}
    repeats[test] += 1
    return {"repetition": repeats[test]} if file.survey(_has_repeats, tool, file) else {}


def _has_repeats(rows: Iterable[Values], tool: Tool, file: File) -> bool:
    tests = [tool.test(row) for row in rows if tool.test and traces.is_response(tool, row, file)]
    return any(count > 1 for test, count in Counter(tests).items() if test is not None)


def _tell(tool: Tool, row: Row, own: Values, file: File, repetition: Values) -> Iterator[Row]:
    options = file.options
    scores = tuple(tool.scores(own, file)) if tool.scores else ()
    failure = tool.failure(own) if tool.failure and "error" not in options.columns else None
    for values in tool.prepare(own, file) if tool.prepare else [own]:
        found = find_fields(tool, values, options, has_failed=bool(failure))
        if failure:
            found["error"] = "error", failure
        if tool.keep is not None:
            kept = [*tool.keep.split(), *options.columns.values()]
            values = {name: value for name, value in values.items() if any(fnmatchcase(name, path) for path in kept)}
        # A metric named "correct" is no label, and one named "error" no failure.
        misleading = {score.column for score in scores if score.column and count_known([score.column], {})}
        values = {name: v for name, v in values.items() if name not in misleading or name in options.columns.values()}
        values = values | mapped_paths(row.values, options) | dict(found.values()) | repetition
        if not tool.has_ids and "id" in values and "id" not in options.columns.values():
            values["source_id"] = values.pop("id")
        check_limits(values)
        names = {field: path for field, (path, _) in found.items()}
        yield Row(row.origin, values, Told(tool.name, names, scores, row.values))
        scores = ()
