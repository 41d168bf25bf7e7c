"""Parquet."""

from collections.abc import Iterator

import pyarrow as pa
from pyarrow.parquet import FileMetaData, ParquetFile

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.files.opening import open_bytes
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import (
    MOST_COLUMNS,
    MOST_ROW_CHARACTERS,
    MOST_ROW_VALUES,
    TOO_LONG,
    TOO_MANY_VALUES,
    TOO_WIDE,
    Row,
    Source,
)
from judgehouse.ingest.records import Origin

_BATCH = 32
"""Rows. A text that the file holds once is unpacked for each row that has it."""
_BYTES_A_CHARACTER = 4


def read(source: Source, options: ReadOptions) -> Iterator[Row]:
    with open_bytes(source) as file:
        try:
            table = ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
            _check_size(table.metadata, source)
            rows = (row for batch in table.iter_batches(_BATCH, use_threads=False) for row in batch.to_pylist())
            yield from (Row(Origin(source.name, number), row) for number, row in enumerate(rows, start=1))
        except pa.ArrowException as error:
            raise InputError(f"{source.name} is not a whole Parquet file: {error}") from None


def _check_size(metadata: FileMetaData, source: Source) -> None:
    """Refuse, before it is unpacked, a group of rows whose average row passes a limit."""
    if metadata.num_columns > MOST_COLUMNS:
        raise InputError(f"{source.name}: {TOO_WIDE}")
    first = 1
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        place, rows = f"{source.name}, row {first} or a later one", max(group.num_rows, 1)
        if sum(group.column(index).num_values for index in range(group.num_columns)) > rows * MOST_ROW_VALUES:
            raise InputError(f"{place}: {TOO_MANY_VALUES}")
        if group.total_byte_size > rows * MOST_ROW_CHARACTERS * _BYTES_A_CHARACTER:
            raise InputError(f"{place}: {TOO_LONG}")
        first += group.num_rows
