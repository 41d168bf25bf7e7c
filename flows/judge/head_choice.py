"""Finds the frozen head that a user means, and the juries that serve a benchmark.

A jury is a panel that names its experts. Where one serves, unlabelled items are put to it alone.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from duckdb import DuckDBPyConnection

from judgehouse.flows.build.named_heads import head_in_file, named_heads, pooling_of, read_document
from judgehouse.flows.reporter import Reporter
from judgehouse.heads.documents import HeadDocument
from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.settings.schema import PanelSettings, Settings
from judgehouse.ingest.store.benchmarks import benchmark_names
from judgehouse.ingest.store.call_cache import glance
from judgehouse.ingest.store.heads import find_head, last_head


def choose_head(
    project: ProjectDir, benchmark: str | None, judge: str | None, source: str | None = None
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


def head_of(db: DuckDBPyConnection, project: ProjectDir, benchmark: str, judge: str) -> HeadDocument | None:
    """Return the head that the settings name, or else the condition's last, if it is validated."""
    if benchmark not in (known := {*benchmark_names(db), *project.settings.benchmarks}):
        raise InputError(unknown("benchmark", benchmark, known))
    head = named_heads(db, project, benchmark).get(judge)
    if not head and (stored := last_head(db, benchmark, judge)):
        head = read_document(stored, f"of {judge}")
    if (
        not head
        and judge not in (known := {*project.settings.judges, *project.settings.panels})
        and project.needs_a_judge(benchmark)
    ):
        raise InputError(unknown("judge", judge, known))
    return head if head and head.validated else None


def _head_named(db: DuckDBPyConnection, project: ProjectDir, source: str) -> HeadDocument:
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


def serving(settings: Settings, benchmark: str, chosen: Sequence[str]) -> dict[str, PanelSettings]:
    """Return the juries that a command or the benchmark names, if it names nothing else; else those that serve it."""
    juries = {name: panel for name, panel in settings.panels.items() if panel.is_jury}
    named = chosen or settings.benchmark(benchmark).judges
    if named and juries.keys() >= set(named):
        return {name: juries[name] for name in named}
    return {} if chosen else {name: panel for name, panel in juries.items() if benchmark in panel.serves}


def heads_of(
    db: DuckDBPyConnection, benchmark: str, juries: Mapping[str, PanelSettings], named: Iterable[HeadDocument]
) -> list[HeadDocument]:
    """Return each jury's head: the one that the settings name, or else its own, if it was built as it is now."""
    heads = {head.judge: head for head in named if head.judge in juries}
    for name, panel in juries.items():
        if name not in heads and (stored := last_head(db, benchmark, name)):
            head = read_document(stored, f"of {name}")
            if head.validated and head.pooling == pooling_of(panel):
                heads[name] = head
    return list(heads.values())


def protocols_for(project: ProjectDir, benchmark: str, judge: str, juries: Iterable[PanelSettings]) -> list[str]:
    """Return what these juries ask of one of their members."""
    asked = dict.fromkeys(protocol for panel in juries for member, protocol in panel.experts if member == judge)
    known = project.protocols_of(benchmark, judge) if asked else {}
    return [protocol for protocol in asked if protocol in known and project.takes(judge, protocol)]


def warn_of_misfits(
    project: ProjectDir, benchmark: str, juries: Mapping[str, PanelSettings], reporter: Reporter
) -> None:
    for name, panel in juries.items():
        if not any(protocol in project.protocols_of(benchmark, judge) for judge, protocol in panel.experts):
            reporter.warn(f"{name} skips {benchmark}: it was chosen for other items or criteria. Name another judge.")
