"""Spares the reading of a benchmark's files where it would change nothing and warn of nothing.

A receipt is a hash of all that a reading depends on: the files' bytes, the settings, our code and the benchmark's rows.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.project import Project
from judgehouse.ingest.readers.files import find_sources
from judgehouse.ingest.store.changes import GIVEN
from judgehouse.ingest.store.database import scalar
from judgehouse.ingest.writing import replacing

_PACKAGE = Path(__file__).parents[2]
_READERS = ("ingest/**/*.py", "flows/loading/*.py")

_ROWS = " union all ".join(
    [
        *(f"select benchmark, '{t}', sum(hash(added_at, retired_at)) from {t} group by all" for t in GIVEN),
        "select benchmark, 'scales', sum(hash(added_at, retired_at)) from scales group by all",
        "select benchmark, 'draws', count(*) from draws group by all",
    ]
)


def inputs_of(project: Project, benchmark: str) -> str | None:
    """Hash what a reading takes from outside the store. None unless all its sources are files that can be opened."""
    entry = project.settings.benchmark(benchmark)
    with suppress(InputError, OSError):
        sources = find_sources(entry.files, project.root)
        if all(source.path.is_file() for source in sources):
            files = [(source.name, str(source.path.resolve()), _digest(source.path)) for source in sources]
            criteria = [(name, own.model_dump(mode="json")) for name, own in project.criteria(benchmark).items()]
            return content_id("reading", benchmark, files, entry.model_dump(mode="json"), criteria, _code())
    return None


class Receipts:
    def __init__(self, project: Project, db: DuckDBPyConnection) -> None:
        self._db, self._file = db, project.store / "receipts.json"
        self._rows, self._given = self._rows_now(), dict[str, str]()
        # Without them, the files are only read again.
        with suppress(OSError, ValueError):
            self._given = json.loads(self._file.read_text())

    def has(self, benchmark: str, inputs: str | None) -> bool:
        return self._given.get(_key(benchmark)) == content_id("receipt", inputs, self._rows[benchmark])

    def give(self, read: Mapping[str, str]) -> None:
        """`read` has the inputs of the benchmarks that another reading would leave as they now are."""
        if read:
            rows = self._rows_now()
            self._given |= {_key(name): content_id("receipt", inputs, rows[name]) for name, inputs in read.items()}
            with replacing(self._file) as partial:
                partial.write_text(json.dumps(self._given))

    def _rows_now(self) -> Mapping[str, list[Any]]:
        erased = scalar(self._db, "select count(*) from erased")
        rows = defaultdict[str, list[Any]](lambda: [erased])
        for benchmark, *fact in self._db.execute(f"from ({_ROWS}) order by all").fetchall():
            rows[benchmark].append(fact)
        return rows


def _key(benchmark: str) -> str:
    """A name may be a text that is erased later."""
    return content_id("benchmark", benchmark)


@cache
def _code() -> str:
    return content_id("code", [_digest(file) for part in _READERS for file in sorted(_PACKAGE.glob(part))])


def _digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
