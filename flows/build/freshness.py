"""Whether a build would publish anything new."""

from importlib.metadata import version
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.build import dbt
from judgehouse.flows.session import Session
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.ids import code_files, content_id, file_digest
from judgehouse.ingest.project import Project
from judgehouse.ingest.protocols import PARSER
from judgehouse.ingest.store.warehouse import open_warehouse

_BUILDERS = (
    "dbt_project/duckdb_macros/*.sql",
    "heads/**/*.py",
    "flows/arrays.py",
    "flows/targets.py",
    "flows/build/**/*.py",
    "flows/build/*.sql",
    "flows/messages/*.py",
    "flows/query/audit.py",
    "ingest/store/retired.py",
)
"""The code that decides what is published. Its text is hashed, so no change of procedure can go unnoticed."""

REVISED = ("items", "labels", "grades", "imports", "assignments", "stopping_rules", "old_responses")
_GROWING = ("calls", "draws", "comparisons", "checks")


def fingerprint(db: DuckDBPyConnection, project: Project) -> str:
    """Hash all that a build reads. Stored rows are never edited, so their counts and last times are enough."""
    queries = [f"select count(*), count(retired_at), max(added_at)::varchar from {table}" for table in REVISED]
    queries += [f"select count(*) from {table}" for table in _GROWING]
    # An undo may take back items that are retired already, whose labels then measure nothing.
    queries.append("select count(undoes) from changes")
    queries.append("select status, count(*) from readings group by all order by all")
    guidelines = [project.guidelines(name) for name in project.settings.benchmarks]
    return with_project([[db.execute(query).fetchall() for query in queries], guidelines], project)


def with_project(facts: list[Any], project: Project, without: set[str] | None = None) -> str:
    """Hash these facts with the settings, the project's files and our code."""
    settings, root = project.settings, project.root
    named = [head.file for head in settings.heads.values()]
    named += [source for benchmark in settings.benchmarks.values() for source in benchmark.heads]
    files = [*code_files(_BUILDERS), *sorted((root / "models").rglob("*")), *(root / n for n in named)]
    return content_id(
        "build",
        facts,
        settings.model_dump(mode="json", exclude=without),
        {name: protocol.version for name, protocol in project.protocols.items()},
        [(file.name, file_digest(file)) for file in files if file.is_file()],
        [PARSER, dbt.digest(), version("judgehouse"), version("genai-prices")],
    )


def is_up_to_date(session: Session) -> bool:
    try:
        with open_warehouse(session.project) as warehouse:
            published = warehouse.execute("select fingerprint from build").fetchall()
    except InputError:
        return False
    with session.store.open() as db:
        return published == [(fingerprint(db, session.project),)]
