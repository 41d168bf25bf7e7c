"""Juries, which are panels that name their experts. Where one serves, unlabelled items are put to it alone."""

from collections.abc import Iterable, Mapping, Sequence

from duckdb import DuckDBPyConnection

from judgehouse.flows.build.named_heads import read_document
from judgehouse.flows.reporter import Reporter
from judgehouse.heads.documents import HeadDocument
from judgehouse.ingest.project import Project
from judgehouse.ingest.settings.schema import PanelSettings, Settings
from judgehouse.ingest.store.heads import last_head


def serving(settings: Settings, benchmark: str, chosen: Sequence[str]) -> dict[str, PanelSettings]:
    """Return the juries that a command or the benchmark names, if it names nothing else; else those that serve it."""
    juries = {name: panel for name, panel in settings.panels.items() if panel.ask}
    named = chosen or settings.benchmark(benchmark).judges
    if named and juries.keys() >= set(named):
        return {name: juries[name] for name in named}
    return {} if chosen else {name: panel for name, panel in juries.items() if benchmark in panel.serves}


def heads_of(
    db: DuckDBPyConnection, benchmark: str, juries: Mapping[str, PanelSettings], named: Iterable[HeadDocument]
) -> list[HeadDocument]:
    """Return each jury's head: the one that the settings name, or else its own, if it was built as it is now."""
    found = {head.judge: head for head in named if head.judge in juries}
    for name, panel in juries.items():
        if name not in found and (stored := last_head(db, benchmark, name)):
            head = read_document(stored, f"of {name}")
            built = list(head.pooling.ask), list(head.pooling.then), head.pooling.sure
            if head.validated and built == (panel.ask, panel.then, panel.sure):
                found[name] = head
    return list(found.values())


def protocols_for(project: Project, benchmark: str, judge: str, juries: Iterable[PanelSettings]) -> list[str]:
    """Return what these juries ask of one of their members."""
    asked = dict.fromkeys(protocol for panel in juries for member, protocol in panel.experts if member == judge)
    known, own = project.protocols_of(benchmark), project.settings.judges[judge]
    return [protocol for protocol in asked if protocol in known and own.takes(protocol)]


def warn_of_misfits(project: Project, benchmark: str, juries: Mapping[str, PanelSettings], reporter: Reporter) -> None:
    for name, panel in juries.items():
        if project.protocols_of(benchmark).keys().isdisjoint(protocol for _, protocol in panel.experts):
            reporter.warn(f"{name} skips {benchmark}: it was chosen for other items or criteria. Name another judge.")
