"""Files in, records out. `files` turns each format into rows, and `layouts` turns rows into records."""

from judgehouse.ingest.readers.column_use import FileDescription
from judgehouse.ingest.readers.files import read_rows
from judgehouse.ingest.readers.files.memory import sources_of
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.reading import (
    describe_files,
    read_items,
    read_questions,
    read_ratings,
    read_responses,
    read_systems,
    read_verdicts,
)
from judgehouse.ingest.readers.rows import Sources

__all__ = [
    "FileDescription",
    "ReadOptions",
    "Sources",
    "describe_files",
    "read_items",
    "read_questions",
    "read_ratings",
    "read_responses",
    "read_rows",
    "read_systems",
    "read_verdicts",
    "sources_of",
]
