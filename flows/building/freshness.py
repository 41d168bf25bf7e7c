"""Whether a build would publish anything new."""

import hashlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.session import Session
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.project import Project
from judgehouse.ingest.protocols import PARSER
from judgehouse.ingest.store.warehouse import open_warehouse

_PACKAGE = Path(__file__).parents[2]
_BUILDERS = ("dbt_project/**/*.sql", "heads/**/*.py", "flows/building/*.py", "flows/sentences/*.py")
"""The code that decides what is published. Its text is hashed, so no change of procedure can go unnoticed."""

_REVISED = ("items", "labels", "imports", "assignments", "stopping_rules")
_GROWING = ("calls", "draws", "comparisons")


def fingerprint(db: DuckDBPyConnection, project: Project) -> str:
    """Hash all that a build reads. Stored rows are never edited, so counting them is enough."""
    queries = [f"select count(*), count(retired_at) from {table}" for table in _REVISED]
    queries += [f"select count(*) from {table}" for table in _GROWING]
    queries.append("select status, count(*) from readings group by all order by all")
    return _with_project([db.execute(query).fetchall() for query in queries], project)


def mark_heads_fitted(db: DuckDBPyConnection, project: Project) -> None:
    (project.store / "build" / "lent.txt").write_text(_lenders_fingerprint(db, project))


def are_heads_fitted(db: DuckDBPyConnection, project: Project) -> bool:
    """Whether the heads that are lent would come out of a build as they are."""
    mark = project.store / "build" / "lent.txt"
    return mark.exists() and mark.read_text() == _lenders_fingerprint(db, project)


def _lenders_fingerprint(db: DuckDBPyConnection, project: Project) -> str:
    names = sorted({source for benchmark in project.settings.benchmarks.values() for source in benchmark.heads})
    own = "where list_contains(?::varchar[], benchmark)"
    queries = [f"select count(*), count(retired_at) from {table} {own}" for table in (*_REVISED, "head_assignments")]
    read = f"readings semi join (from items {own}) using (content_id)"
    queries.append(f"select status, count(*) from {read} group by all order by all")
    return _with_project([db.execute(query, [names]).fetchall() for query in queries], project)


def _with_project(counts: list[Any], project: Project) -> str:
    settings, root = project.settings, project.root
    named = [head.file for head in settings.heads.values()]
    named += [source for benchmark in settings.benchmarks.values() for source in benchmark.heads]
    code = [file for part in _BUILDERS for file in sorted(_PACKAGE.glob(part))]
    files = [*code, *sorted((root / "models").rglob("*")), *(root / n for n in named)]
    return content_id(
        "build",
        counts,
        settings.model_dump(mode="json"),
        {name: protocol.version for name, protocol in project.protocols.items()},
        [project.guidelines(name) for name in settings.benchmarks],
        [_digest(file) for file in files if file.is_file()],
        [PARSER, version("judgehouse")],
    )


def is_up_to_date(session: Session) -> bool:
    try:
        with open_warehouse(session.project) as warehouse:
            published = warehouse.execute("select fingerprint from build").fetchall()
    except InputError:
        return False
    with session.store.open() as db:
        return published == [(fingerprint(db, session.project),)]


def _digest(file: Path) -> tuple[str, str]:
    return file.name, hashlib.sha256(file.read_bytes()).hexdigest()
