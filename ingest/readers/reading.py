"""Finds each file's layout, and streams its records. A row that cannot be taken comes as a BadRow."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.parse_cache import HEAD_ROWS
from judgehouse.ingest.prompts import sample_of
from judgehouse.ingest.readers.column_use import FileDescription, describe_columns
from judgehouse.ingest.readers.columns import fold, match_columns
from judgehouse.ingest.readers.fields import Fields
from judgehouse.ingest.readers.files import find_sources, read_source
from judgehouse.ingest.readers.labels import by_annotator, spelling
from judgehouse.ingest.readers.layouts import LAYOUTS, Layout, scores
from judgehouse.ingest.readers.layouts.plain import OUTPUTS, QUESTIONS, answer, question
from judgehouse.ingest.readers.layouts.rubrics import response
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import MALFORMED, MissingColumn, Row, RowError, Source, Sources, malformed_row
from judgehouse.ingest.readers.tools import batch_requests, translated_rows
from judgehouse.ingest.readers.tools.table import BATCH_OUTPUT, BATCH_REQUESTS
from judgehouse.ingest.readers.tools.tool import Requests
from judgehouse.ingest.records import (
    BadRow,
    EmptyFile,
    Item,
    Label,
    Notice,
    Origin,
    Output,
    PassedOver,
    Question,
    ReversedScore,
    Verdict,
)

T = TypeVar("T")


class _File(NamedTuple):
    """A source whose layout is known, with its first rows."""

    source: Source
    layout: Layout
    columns: list[str]
    head: list[Fields]
    requests: Requests

    @property
    def tool(self) -> str:
        return self.head[0].tool.name

    @property
    def is_tabular(self) -> bool:
        return self.source.has_fixed_columns and not self.tool


def read_items(
    names: Sources, options: ReadOptions, root: Path = Path()
) -> Iterator[Item | Output | Label | BadRow | Notice]:
    files, empty = _recognise(names, options, root)
    yield from empty
    # Each file of verdicts repeats the items, and would count as another vote on their labels.
    has_own_items = any(file.layout.items and not file.layout.verdicts for file in files)
    repeats = RepeatCounter()
    for file in files:
        is_repeat = file.layout.verdicts and has_own_items and file.source.was_found
        if file.layout.items and not is_repeat:
            records = _items(file, file.layout.items, options)
            yield from records if file.layout.verdicts else map(repeats, records)
        elif file.source.was_found and len(files) > 1 and (file.layout is not QUESTIONS or len(file.columns) < 3):
            yield PassedOver(file.source.name, file.layout.holds)
        elif file.layout.verdicts:
            raise InputError(f"{file.source.name} holds verdicts. Read it with `judgehouse import`.")
        else:
            lacks = _lacks(file.source, file.columns, "response")
            raise InputError(f"{lacks} To have systems answer prompts, use `generate`.")


def describe_files(names: Sources, options: ReadOptions, root: Path = Path()) -> list[FileDescription]:
    """Say what `read_items` makes of each file, from its first rows."""
    files = _recognise(names, options, root)[0]
    return [
        describe_columns(f.source.name, f.layout.holds + (f.tool and f", from {f.tool}"), f.head, f.layout.items)
        for f in files
        if f.layout.items
    ]


def read_verdicts(
    names: Sources, options: ReadOptions, root: Path = Path()
) -> Iterator[Verdict | Item | BadRow | Notice]:
    """Stream the files' verdicts. Files of items among them are read first, so that the verdicts find their items."""
    files, empty = _recognise(names, options, root)
    yield from empty
    repeats = RepeatCounter()
    for file in sorted(files, key=lambda file: bool(file.layout.verdicts)):
        if file.layout.verdicts:
            yield from _records(file, file.layout.verdicts, options)
        elif file.layout.items and any(fields.tool.scores for fields in file.head):
            yield from map(repeats, _scores(file, file.layout.items, options))
        elif file.layout.items and file.layout.carries_items:
            yield from (repeats(r) for r in _items(file, file.layout.items, options) if isinstance(r, Item | BadRow))
        elif file.source.was_found:
            yield PassedOver(file.source.name, file.layout.holds)
        else:
            raise InputError(
                f"{file.source.name} holds {file.layout.holds}, and no verdicts. Those need the columns id, judge, "
                "protocol and verdict; name yours with --map FIELD=COLUMN."
            )


def read_questions(names: Sources, options: ReadOptions, root: Path = Path()) -> Iterator[Question | BadRow]:
    for file in _recognise(names, options, root)[0]:
        yield from (r for r in _records(file, _questions, options) if not isinstance(r, Notice))


def _questions(fields: Fields) -> list[Question]:
    return [question(fields)]


def read_responses(names: Sources, options: ReadOptions) -> Iterator[Item | BadRow]:
    """Stream rows of a prompt and one response, which need no system and no references."""
    for file in _recognise(names, options, Path())[0]:
        records = _records(file, lambda fields: [response(fields) if options.criteria else answer(fields)], options)
        yield from (record for record in records if not isinstance(record, Notice))


def _recognise(names: Sources, options: ReadOptions, root: Path) -> tuple[list[_File], list[EmptyFile]]:
    """Return the files that have rows, and a note on each of the others."""
    sources = find_sources(names, root)
    requests = batch_requests(sources, options) if len(sources) > 1 else {}
    recognised = [(source, _recognise_file(source, options, requests)) for source in sources]
    files = [file for _, file in recognised if file]
    if any(file.tool == BATCH_OUTPUT.name for file in files):
        files = [file for file in files if file.tool != BATCH_REQUESTS.name]
    present = {fold(column) for file in files for column in file.columns}
    present |= {n for file in files for fields in file.head for s in fields.tool.scores for n in scores.spellings(s)}
    for name, columns in options.named.items():
        for column in columns if name == "context" else options.annotators.get(name, columns[-1:]):
            if files and column and fold(column) not in present and not _comes_later(column, files, options):
                raise InputError(f"{files[0].source.name}, --map {name}: {unknown('column', column, files[0].columns)}")
    return files, [EmptyFile(source.name) for source, file in recognised if not file]


def _comes_later(column: str, files: list[_File], options: ReadOptions) -> bool:
    """In JSON, the first rows may lack a field that later ones have."""
    rows = (
        row for file in files if not file.is_tabular for row in translated_rows(file.source, options, file.requests)
    )
    return any(fold(column) in map(fold, row.values) for row in rows if isinstance(row, Row))


def _recognise_file(source: Source, options: ReadOptions, requests: Requests) -> _File | None:
    """Return None for a file without rows."""
    columns: dict[str, None] = {}
    bad: list[BadRow] = []
    head: list[Fields] = []
    layout = None
    with closing(translated_rows(source, options, requests)) as rows:
        for row in islice(rows, HEAD_ROWS):
            if isinstance(row, BadRow):
                bad.append(row)
            if not isinstance(row, Row):
                continue
            columns |= dict.fromkeys(row.values)
            head.append(fields := Fields(row, _match(row, source, options), source, options))
            # A row that lacks a field may fit a plainer layout than its neighbours do.
            layout = next((known for known in LAYOUTS if known is layout or known.fits(fields)), None)
    if layout:
        return _File(source, layout, list(columns), head, requests)
    if columns or bad:
        missing = "response" if any(fields.has("prompt") for fields in head) else "prompt"
        raise InputError(_lacks(source, list(columns), missing) if columns else str(bad[0]))
    return None


def _match(row: Row, source: Source, options: ReadOptions) -> dict[str, str]:
    """`--map` goes before the row's tool, and that before the usual names."""
    return match_columns(row.values, {**row.tool.columns, **options.columns}, source.name)


def _lacks(source: Source, columns: list[str], missing: str) -> str:
    return (
        f"{source.name} has the columns {', '.join(repr(column[:40]) for column in columns[:30])}. Pairs need prompt, "
        "response_a and response_b; answers need prompt, response and references; outputs need prompt, response "
        "and system; with criteria, prompt and response will do. Name your columns, as in "
        f"--map '{missing}=COLUMN'."
    )


def _items(
    file: _File, convert: Callable[[Fields], Iterable[T]], options: ReadOptions
) -> Iterator[T | BadRow | Notice]:
    return _records(file, lambda fields: (record for vote in by_annotator(fields) for record in convert(vote)), options)


def _scores(
    file: _File, convert: Callable[[Fields], Iterable[object]], options: ReadOptions
) -> Iterator[Verdict | Item | BadRow | Notice]:
    """Stream another tool's scores. Those that the benchmark has no use for are named at the end."""
    taken: dict[str, bool] = {}
    turned: set[tuple[str, str]] = set()
    if file.layout is OUTPUTS:
        raise scores.refusal(file.source.name, list({s.name: None for row in file.head for s in row.tool.scores}))

    def verdicts(fields: Fields) -> Iterable[Verdict | Item]:
        taken.update({score.name: scores.is_taken(score, fields) for score in fields.tool.scores})
        # Here `--map CRITERION=SCORE` names verdicts, and those must not be read as labels too.
        columns = {score.column for score in fields.tool.scores}
        fields.values = {column: value for column, value in fields.values.items() if column not in columns}
        item = next(record for record in convert(fields) if isinstance(record, Item))
        return list(scores.verdicts(fields, item, turned)) or [item]

    yield from _records(file, verdicts, options)
    if not any(taken.values()):
        raise scores.refusal(file.source.name, list(taken))
    for name, criterion in sorted(turned):
        yield ReversedScore(file.source.name, name, criterion)
    if left := [name for name, is_taken in taken.items() if not is_taken]:
        yield PassedOver(file.source.name, f"scores that are no criterion of the benchmark ({', '.join(left)})")


def _records(
    file: _File, convert: Callable[[Fields], Iterable[T]], options: ReadOptions
) -> Iterator[T | BadRow | Notice]:
    source = file.source
    matches: dict[Hashable, dict[str, str]] = {}

    def fields_of(row: Row) -> Fields:
        if (shape := (tuple(row.values), tuple(row.tool.columns.items()))) not in matches:
            matches[shape] = _match(row, source, options)
        return Fields(row, matches[shape], source, options, has_minus_one)

    @cache
    def has_minus_one() -> bool:
        rows = (fields_of(row) for row in translated_rows(source, options, file.requests) if isinstance(row, Row))
        return any(spelling(str(vote.get("label"))[:20]) == "-1" for fields in rows for vote in by_annotator(fields))

    for row in translated_rows(source, options, file.requests):
        if not isinstance(row, Row):
            yield row
            continue
        try:
            yield from [_with_row(record, row) for record in convert(fields_of(row))]
        except MissingColumn as error:
            if file.is_tabular:
                raise InputError(f"No {error.field} column. {_lacks(source, file.columns, error.field)}") from None
            yield BadRow(row.origin, str(error))
        except RowError as error:
            yield _with_row(BadRow(row.origin, str(error)), row)
        except MALFORMED as error:
            yield malformed_row(row.origin, f"{file.layout.holds} are", error)


def _with_row(record: T, row: Row) -> T:
    target = record.item if isinstance(record, Verdict) else record
    if isinstance(target, Item | Output | Question | BadRow):
        target.written = row.tool.written or row.values
    return record


def read_systems(
    files: Mapping[str, str | Source], reading: ReadOptions, root: Path
) -> Iterator[Item | Output | BadRow | Notice]:
    """Read each system's file as that system's, whatever its rows say of who wrote them.

    Two such files often number their rows alike, so an id gets the system's name.
    """
    for system, file in files.items():
        for record in read_items([file], replace(reading, system=system), root):
            if isinstance(record, Label) or (isinstance(record, Item) and record.kind.is_swappable):
                held = "labels" if isinstance(record, Label) else record.kind
                raise InputError(
                    f"{record.origin.file} holds {held}, and not one system's responses, which need the columns "
                    "prompt and response. `judgehouse add` takes such a file."
                )
            if isinstance(record, Output):
                yield replace(record, response=record.response._replace(system=system))
            elif isinstance(record, Item):
                responses = (record.responses[0]._replace(system=system),)
                yield replace(record, responses=responses, id=record.id and f"{system}/{record.id}")
            else:
                yield record


def read_ratings(names: Sources, options: ReadOptions) -> dict[str, float]:
    """Read outside ratings: a system and a number in each row. One whose rating is blank is left out."""
    ratings: dict[str, float] = {}
    for source in find_sources(names, Path()):
        for row in read_source(source, options):
            if isinstance(row, BadRow):
                raise InputError(str(row))
            fields = Fields(row, _match(row, source, options), source, options)
            try:
                field = "rating" if fields.has("rating") else "score"
                if not fields.has("system", field):
                    raise RowError("it needs the columns system and rating. Name yours with --map FIELD=COLUMN.")
                system, rating = fields.name("system"), fields.number(field)
                if system and rating is not None and ratings.setdefault(system, rating) != rating:
                    raise RowError(f"{system!r} has another rating in an earlier row. Keep one.")
            except RowError as error:
                raise InputError(f"{row.origin}: {error}") from None
    return ratings


class RepeatCounter:
    """Numbers the rows that repeat an item, and weigh by their count, but not those that only vote on its label.

    Pass each record that a command reads through it, in order.
    """

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()
        self._numbers: dict[Hashable, int] = {}
        self._first_samples: dict[str, str] = {}
        self._first_files: dict[int, str] = {}
        self._last: tuple[Origin, int, int] | None = None

    def __call__(self, record: T) -> T:
        item = record.item if isinstance(record, Verdict) else record
        if isinstance(item, Item) and item.id is None:
            item.repeat = self._number(item)
        elif isinstance(item, Item) and item.id and (sample := sample_of(item.extra)):
            is_first = self._first_samples.setdefault(item.id, sample) == sample
            item.id = item.id if is_first or item.id.endswith(f"#{sample}") else f"{item.id}#{sample}"
        return record

    def _number(self, item: Item) -> int:
        texts = hash((item.prompt, item.context, item.responses, item.references))
        if self._last and self._last[:2] == (item.origin, texts):
            return self._last[2]
        is_vote = item.label is not None or item.grades or item.annotator
        file, sample = item.origin.file, sample_of(item.extra)
        is_from_elsewhere = self._first_files.setdefault(texts, file) != file
        if is_vote and (texts, sample) in self._numbers:
            number = self._numbers[texts, sample]
        elif is_vote and is_from_elsewhere:
            number = 0
        elif is_from_elsewhere and (texts, sample) in self._numbers and (texts, sample, file) not in self._numbers:
            # One file has a row's label, and another the row.
            number = self._numbers[texts, sample, file] = self._numbers[texts, sample]
        else:
            number = self._counts[texts]
            self._counts[texts] += 1
            if is_vote:
                self._numbers[texts, sample] = number
        self._last = item.origin, texts, number
        return number
