"""Finds the frozen head that a user means."""

from pathlib import Path
from typing import NoReturn

from duckdb import DuckDBPyConnection

from judgehouse.flows.build.named_heads import head_in_file, named_heads, read_document
from judgehouse.heads.documents import HeadDocument
from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.benchmarks import benchmark_names
from judgehouse.ingest.store.call_cache import glance
from judgehouse.ingest.store.heads import find_head, last_head


def choose_head(
    project: Project, benchmark: str | None, judge: str | None, source: str | None = None
) -> HeadDocument | None:
    """It does not wait for the store. `source` is a head's id or file, and goes before the other two."""
    project.check()
    with glance(project) as db:
        if source is None:
            return head_of(db, project, str(benchmark), str(judge))
        head = _head_named(db, project, source)
    if judge not in (None, head.judge):
        raise InputError(f"The head {source} is for {head.judge}, and not for {judge}.")
    return head


def head_of(db: DuckDBPyConnection, project: Project, benchmark: str, judge: str) -> HeadDocument | None:
    """Return the head that the settings name, or else the condition's last, if it is validated."""
    if benchmark not in (known := {*benchmark_names(db), *project.settings.benchmarks}):
        raise InputError(unknown("benchmark", benchmark, known))
    head = named_heads(db, project, benchmark).get(judge)
    if not head and (stored := last_head(db, benchmark, judge)):
        head = read_document(stored, f"of {judge}")
    if not head and judge not in (known := {*project.settings.judges, *project.settings.panels}):
        raise InputError(unknown("judge", judge, known))
    return head if head and head.validated else None


def _head_named(db: DuckDBPyConnection, project: Project, source: str) -> HeadDocument:
    """A file is looked for here, and then in the project."""
    if stored := find_head(db, source):
        head = read_document(stored, source)
    elif source.endswith(".json"):
        head = head_in_file(Path(source) if Path(source).exists() else project.root / source)
    else:
        raise InputError(f"{source!r} is neither a head_id in this store, nor a .json file.")
    return head if head.validated else refuse(head.judge, head.benchmark)


def refuse(judge: str, benchmark: str) -> NoReturn:
    raise InputError(
        f"{judge} has no frozen head on {benchmark} yet. Add labelled items, then `judgehouse run`; or name a head in "
        "the benchmark's settings."
    )
