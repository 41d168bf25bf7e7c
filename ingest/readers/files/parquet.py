"""Parquet."""

from collections.abc import Iterator

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.files.opening import open_bytes
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import Row, Source
from judgehouse.ingest.records import Origin


def read(source: Source, options: ReadOptions) -> Iterator[Row]:
    with open_bytes(source) as file:
        try:
            batches = ParquetFile(file, pre_buffer=False, buffer_size=1 << 20).iter_batches(1024)
            rows = (row for batch in batches for row in batch.to_pylist())
            yield from (Row(Origin(source.name, number), row) for number, row in enumerate(rows, start=1))
        except pa.ArrowException as error:
            raise InputError(f"{source.name} is not a whole Parquet file: {error}") from None
