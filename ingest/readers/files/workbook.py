"""xlsx. Every cell becomes text, so that a sheet reads as its CSV would.

A sheet is measured before it is loaded, as calamine makes room for every cell up to the last, filled or not.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import PureWindowsPath
from typing import IO
from xml.parsers.expat import ExpatError, ParserCreate
from zipfile import BadZipFile, ZipFile, ZipInfo

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.readers.columns import count_known
from judgehouse.ingest.readers.files.delimited import HEADER_WITHIN, grid_rows
from judgehouse.ingest.readers.files.opening import open_bytes
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import MOST_DOCUMENT_CHARACTERS, MOST_DOCUMENT_VALUES, Row, Source
from judgehouse.ingest.records import BadRow

_ADDRESS = re.compile(r"\$?([A-Za-z]{1,3})\$?(\d+)")
_AS_CSV = "Save the rows as CSV."

_MALFORMED = (BadZipFile, ExpatError, KeyError, ValueError, RuntimeError)
"""Such a file is left to calamine, which forgives more, words its faults better, and stops at 100 million cells."""


def read(source: Source, options: ReadOptions) -> Iterator[Row | BadRow]:
    @lru_cache(maxsize=1)
    def load(name: str) -> CalamineSheet:
        _check_sheet(file, source, name)
        return book.get_sheet_by_name(name)

    try:
        with open_bytes(source) as file:
            _check_workbook(file, source)
            file.seek(0)
            with CalamineWorkbook.from_filelike(file) as book:
                cells = load(_choose_sheet(book, load, source, options)).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"{source.name} is not a workbook that can be read ({error}). Save it again.") from None
    load.cache_clear()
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


def _check_workbook(file: IO[bytes], source: Source) -> None:
    with suppress(*_MALFORMED), ZipFile(file) as book:
        if sum(part.file_size for part in book.infolist() if part.filename.endswith(".xml")) > MOST_DOCUMENT_CHARACTERS:
            raise InputError(f"{source.name} unpacks to over {MOST_DOCUMENT_CHARACTERS:,} bytes, the limit. {_AS_CSV}")


def _check_sheet(file: IO[bytes], source: Source, name: str) -> None:
    with suppress(*_MALFORMED), ZipFile(file) as book:
        parts = {_base_name(part.filename): part for part in book.infolist()}
        links = {element["name"]: element["id"] for element in _elements(book, parts["workbook.xml"], "sheet")}
        targets = {link["Id"]: link["Target"] for link in _elements(book, parts["workbook.xml.rels"], "Relationship")}
        sheet = _Sheet(f"{source.name}, sheet {name}")
        if texts := parts.get("sharedstrings.xml"):
            _parse(book, texts, sheet.start_shared, sheet.add_shared)
        _parse(book, parts[_base_name(targets[links[name]])], sheet.start, sheet.add)


class _Sheet:
    """Adds up a sheet's size as its XML goes by."""

    def __init__(self, place: str) -> None:
        self._place = place
        self._shared: list[int] = []
        """The length of each text that cells refer to by its number."""
        self._row = self._column = self._height = self._width = self._characters = 0
        self._cell: dict[str, str] = {}
        self._is_shared = False

    def start_shared(self, tag: str, attributes: dict[str, str]) -> None:
        if _local(tag) == "si":
            self._shared.append(0)

    def add_shared(self, text: str) -> None:
        if self._shared:
            self._shared[-1] += len(text)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        """A row or a cell without an address follows the one before it."""
        tag, self._is_shared = _local(tag), False
        if tag == "c":
            self._cell, self._column = attributes, self._column + 1
            if address := _ADDRESS.fullmatch(attributes.get("r", "")):
                self._column, self._row = _column_number(address[1]), int(address[2])
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif tag in ("v", "is"):
            self._is_shared = self._cell.get("t") == "s"
            if self._row > self._height or self._column > self._width:
                self._grow()

    def add(self, text: str) -> None:
        if self._is_shared and text.isdecimal() and int(text) < len(self._shared):
            self._characters += self._shared[int(text)]
            if self._characters > MOST_DOCUMENT_CHARACTERS:
                raise InputError(
                    f"{self._place}: it holds over {MOST_DOCUMENT_CHARACTERS:,} characters, the limit. {_AS_CSV}"
                )

    def _grow(self) -> None:
        self._height, self._width = max(self._height, self._row), max(self._width, self._column)
        if self._height * self._width > MOST_DOCUMENT_VALUES:
            raise InputError(
                f"{self._place}: with cell {self._cell.get('r') or f'{self._column} of row {self._row}'} it spans "
                f"{self._height:,} rows of {self._width:,} columns, and the limit is {MOST_DOCUMENT_VALUES:,} cells. "
                "Delete any stray cell below or beside the table, or save the rows as CSV."
            )


def _elements(book: ZipFile, part: ZipInfo, wanted: str) -> list[dict[str, str]]:
    """Return the attributes of each element with this name."""
    elements = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if _local(tag) == wanted:
            elements.append({_local(name): value for name, value in attributes.items()})

    _parse(book, part, start)
    return elements


def _parse(
    book: ZipFile,
    part: ZipInfo,
    start: Callable[[str, dict[str, str]], None],
    text: Callable[[str], None] | None = None,
) -> None:
    parser = ParserCreate()
    parser.buffer_text, parser.StartElementHandler, parser.CharacterDataHandler = True, start, text
    with book.open(part) as stream:
        parser.ParseFile(stream)


def _base_name(path: str) -> str:
    return PureWindowsPath(path.lower()).name


def _local(name: str) -> str:
    return name.rpartition(":")[2]


@cache
def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("@")) * 26**place for place, letter in enumerate(reversed(letters.upper())))
