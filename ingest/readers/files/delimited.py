"""CSV and TSV, with whichever separator the header shows. In any grid of cells, the header may stand under a title."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count, islice

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.columns import SPELLINGS, count_known, fold, repeated_column
from judgehouse.ingest.readers.files.opening import lines, open_text
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import (
    MOST_CHARACTERS,
    MOST_COLUMNS,
    MOST_ROW_CHARACTERS,
    TOO_LONG,
    TOO_WIDE,
    Row,
    Source,
)
from judgehouse.ingest.records import BadRow, Origin

_QUOTED = re.compile(r'(?<![^,;\t|\n]) ?"[^"]*+(?:""[^"]*+)*+(?:"|\Z)')

HEADER_WITHIN = 30


def read(source: Source, options: ReadOptions) -> Iterator[Row | BadRow]:
    csv.field_size_limit(MOST_CHARACTERS)
    with open_text(source, options.encoding) as file:
        text = lines(file, source)
        head = _head(text)
        separators = "\t,;|" if ".tsv" in source.path.name.lower() else ",;\t|"
        separator, header = _header("".join(head), separators, options.columns)
        # Someone who types ", " between the names does so between the values too.
        is_spaced = len(header) > 1 and all(name.startswith(" ") for name in header[1:]) and header[0][:1] != " "
        records = _records(chain(head, text), separator, is_spaced, source.name)
        fix = "Put quotes around any text that holds the separator or a line break."
        yield from grid_rows(records, source.name, options.columns, fix)


def _head(text: Iterator[str]) -> list[str]:
    """Take the lines in which to look for the header."""
    head, characters = [], 0
    for line in islice(text, HEADER_WITHIN):
        head.append(line)
        if (characters := characters + len(line)) > MOST_ROW_CHARACTERS:
            break
    return head


def _header(head: str, separators: str, mapping: Mapping[str, str]) -> tuple[str, list[str]]:
    """Return the separator and the header. What follows the header, such as a table in a cell, has no say."""

    def fit(split: tuple[str, list[str]]) -> tuple[int, int]:
        return header_fit(split[1], mapping)

    prompts, responses = (_names(field, mapping) for field in ("prompt", "response"))
    outside_cells = _QUOTED.sub(lambda cell: '""' if "\n" in cell[0] or "|" in cell[0] else cell[0], head)
    splits = []
    for line in outside_cells.split("\n"):
        splits.append(max(((separator, _cells(line, separator)) for separator in separators), key=fit))
        names = {fold(cell[:200]) for cell in splits[-1][1]}
        if fit(splits[-1])[0] > 1 or names & prompts or (len(names) > 1 and names & responses):
            return splits[-1]
    return max(splits, key=fit)


def _names(field: str, mapping: Mapping[str, str]) -> set[str]:
    return {fold(name) for name in (field, *SPELLINGS[field], mapping.get(field) or field)}


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator), [])[: MOST_COLUMNS + 1]
    return []


def _records(text: Iterator[str], separator: str, is_spaced: bool, file: str) -> Iterator[Sequence[str] | BadRow]:
    characters = 0

    def within_limit(line: str) -> str:
        """A row runs over as many lines as its quoted texts have."""
        nonlocal characters
        if (characters := characters + len(line)) > MOST_ROW_CHARACTERS:
            raise InputError(f"{Origin(file, number)}: {TOO_LONG}")
        return line

    reader = csv.reader(map(within_limit, text), delimiter=separator, skipinitialspace=is_spaced, strict=True)
    for number in count(1):
        start, characters = reader.line_num, 0
        try:
            yield next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):
                # The reader has lost its place, so the rows that follow cannot be trusted.
                raise InputError(
                    f"{file}, row {number}: a field has over {MOST_CHARACTERS:,} characters, the limit. "
                    "Shorten it, or close the quote that was left open."
                ) from None
            problem = "a quote is never closed, or text follows a closing one"
            bad = BadRow(Origin(file, number), f'{problem}. Inside a quoted text, write a quote twice ("").')
            if reader.line_num > start + 1:
                raise InputError(f"{bad} It runs over further lines, so it cannot be skipped.") from None
            yield bad


def header_fit(cells: Sequence[str], mapping: Mapping[str, str]) -> tuple[int, int]:
    """Return how much a row looks like the header.

    The header is the first row that names most fields; if none names any, the first of the widest.
    """
    known = count_known(cells, mapping)
    return known, 0 if known else sum(bool(cell.strip()) for cell in cells)


def grid_rows(
    grid: Iterable[Sequence[str] | BadRow], file: str, mapping: Mapping[str, str], fix: str
) -> Iterator[Row | BadRow]:
    """Yield the filled rows under the header, numbered as a spreadsheet shows them.

    `fix` is the advice for one that does not fit the header.
    """
    filled = _filled(grid, file)
    head = list(islice(filled, HEADER_WITHIN))
    candidates = [(number, cells) for number, cells in head if not isinstance(cells, BadRow)]
    start, header = max(candidates, key=lambda row: header_fit(row[1], mapping), default=(0, []))
    names = [name.strip() for name in header]
    if problem := repeated_column(filter(None, names)):
        raise InputError(f"{file}, row {start}: {problem}")
    named = [index for index, name in enumerate(names) if name] or [-1]

    for number, cells in chain(head, filled):
        if number <= start or cells == header:
            continue
        origin = Origin(file, number)
        if isinstance(cells, BadRow):
            yield cells
        elif len(cells) <= named[-1] or any(cell.strip() for cell in cells[named[-1] + 1 :]):
            yield BadRow(
                origin,
                f"it has {len(cells)} cells where the header names {named[-1] + 1}, so a column is shifted or the "
                f"row is cut short. {fix}",
            )
        else:
            yield Row(origin, {names[index]: cells[index] for index in named})


def _filled(grid: Iterable[Sequence[str] | BadRow], file: str) -> Iterator[tuple[int, Sequence[str] | BadRow]]:
    for number, cells in enumerate(grid, start=1):
        if not isinstance(cells, BadRow) and len(cells) > MOST_COLUMNS:
            raise InputError(f"{Origin(file, number)}: {TOO_WIDE}")
        if isinstance(cells, BadRow) or any(cell.strip() for cell in cells):
            yield number, cells
