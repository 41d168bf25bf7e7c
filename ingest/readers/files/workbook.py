"""xlsx. Every cell becomes text, so that a sheet reads as its CSV would."""

from collections.abc import Callable, Iterator

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.readers.columns import count_known
from judgehouse.ingest.readers.files.grid import HEADER_WITHIN, grid_rows
from judgehouse.ingest.readers.files.opening import open_bytes
from judgehouse.ingest.readers.files.workbook_limits import check_sheet, check_workbook
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import Row, Source
from judgehouse.ingest.records import BadRow


def read(source: Source, options: ReadOptions) -> Iterator[Row | BadRow]:
    def load(name: str) -> CalamineSheet:
        check_sheet(source, name)
        return book.get_sheet_by_name(name)

    try:
        check_workbook(source)
        with open_bytes(source) as file, CalamineWorkbook.from_filelike(file) as book:
            cells = load(_choose_sheet(book, load, source, options)).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"{source.name} is not a workbook that can be read ({error}). Save it again.") from None
    texts = ([_text(cell) for cell in row] if row.count("") < len(row) else [] for row in cells)
    yield from grid_rows(texts, source.name, options.columns, "Delete any stray cell, or give its column a name.")


def _choose_sheet(
    book: CalamineWorkbook, load: Callable[[str], CalamineSheet], source: Source, options: ReadOptions
) -> str:
    """A cover sheet or notes are passed over, but two sheets of data are not chosen between."""
    if options.sheet:
        if options.sheet not in book.sheet_names:
            raise InputError(f"{source.name}: {unknown('sheet', options.sheet, book.sheet_names)}")
        return options.sheet
    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    with_data = [
        name
        for name in visible
        if any(count_known(map(_text, row), options.columns) > 1 for row in load(name).to_python(nrows=HEADER_WITHIN))
    ]
    if len(with_data) > 1:
        raise InputError(f"{source.name} has data in the sheets {', '.join(with_data)}. Choose with --sheet NAME.")
    return (with_data or visible or book.sheet_names)[0]


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).replace("\r\n", "\n")
