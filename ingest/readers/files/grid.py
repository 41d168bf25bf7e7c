"""From a grid of cells to rows: finds the header under any title, and leaves out empty rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.columns import count_known, repeated_column
from judgehouse.ingest.readers.rows import MOST_COLUMNS, TOO_WIDE, Row
from judgehouse.ingest.records import BadRow, Origin

HEADER_WITHIN = 30


def header_fit(cells: Sequence[str], mapping: Mapping[str, str]) -> tuple[int, int]:
    """The header is the first row that names most fields; if none names any, the first of the widest."""
    known = count_known(cells, mapping)
    return known, 0 if known else sum(bool(cell.strip()) for cell in cells)


def grid_rows(
    grid: Iterable[Sequence[str] | BadRow], file: str, mapping: Mapping[str, str], fix: str
) -> Iterator[Row | BadRow]:
    """Rows are numbered as a spreadsheet shows them. `fix` is the advice for one that does not fit the header."""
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
