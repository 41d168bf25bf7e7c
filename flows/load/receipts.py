"""Spares the reading of a benchmark's files where it would change nothing and warn of nothing.

A receipt is a hash of all that a reading depends on: the files' bytes, the settings, our code and the benchmark's rows.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.ids import code_files, content_id, file_digest
from judgehouse.ingest.project import Project
from judgehouse.ingest.readers.files import find_sources
from judgehouse.ingest.store.changes import GIVEN
from judgehouse.ingest.store.database import scalar
from judgehouse.ingest.store.files import read_side_file, write_side_file
from judgehouse.ingest.store.tallies import row_tallies

_READERS = ("ingest/**/*.py", "flows/load/*.py")


def inputs_of(project: Project, benchmark: str) -> str | None:
    """Hash what a reading takes from outside the store. None unless all its sources are files that can be opened."""
    with suppress(InputError, OSError):
        sources = find_sources(project.settings.benchmark(benchmark).files, project.root)
        if all(source.path.is_file() for source in sources):
            files = [(source.name, str(source.path.resolve()), file_digest(source.path)) for source in sources]
            return content_id("reading", benchmark, files, project.terms(benchmark), _code())
    return None


class Receipts:
    def __init__(self, project: Project, db: DuckDBPyConnection) -> None:
        self._db, self._file = db, project.store / "receipts.json"
        self._given: dict[str, str] = read_side_file(self._file, dict) or {}
        self._look_at_rows()

    def has(self, benchmark: str, inputs: str | None) -> bool:
        return self._given.get(_key(benchmark)) == self._receipt(benchmark, inputs)

    def give(self, read: Mapping[str, str]) -> None:
        """`read` has the inputs of the benchmarks that another reading would leave as they now are."""
        if read:
            self._look_at_rows()
            self._given |= {_key(name): self._receipt(name, inputs) for name, inputs in read.items()}
            write_side_file(self._file, self._given)

    def _look_at_rows(self) -> None:
        self._erased = scalar(self._db, "select count(*) from erased")
        self._rows = row_tallies(self._db, [*GIVEN, "scales"])

    def _receipt(self, benchmark: str, inputs: str | None) -> str:
        return content_id("receipt", inputs, self._erased, self._rows[benchmark])


def _key(benchmark: str) -> str:
    """A name may be a text that is erased later."""
    return content_id("benchmark", benchmark)


@cache
def _code() -> str:
    return content_id("code", [file_digest(file) for file in code_files(_READERS)])
