"""Finds misspelt protocols in the panels' settings. Only a build can, as imported ones are declared nowhere."""

from collections import defaultdict
from collections.abc import Collection

from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.project import Project
from judgehouse.ingest.protocols.catalog import protocol_settings
from judgehouse.ingest.protocols.criteria import split_name
from judgehouse.ingest.store.database import keys
from judgehouse.ingest.store.warehouse import open_warehouse

_PUBLISHED = """
    select distinct conditions.judge, protocol from conditions
    join coverage on conditions.benchmark = coverage.benchmark and list_contains(members, coverage.judge)
    where conditions.benchmark in (from keys)
"""


def check_panel_protocols(scratch: DuckDBPyConnection, project: Project, kept: Collection[str]) -> None:
    """Call it before the fits, which would give a panel a head for its misspelt settings."""
    if not (panels := project.settings.panels):
        return
    stored = _protocols(scratch, project, kept)
    for name, panel in panels.items():
        known = {own for whole in stored[name] for own in (whole, split_name(whole)[0])}
        if known and panel.protocol and panel.protocol not in known:
            raise InputError(f"[panels.{name}]: {unknown('protocol', panel.protocol, known)}")
        for member, protocol in panel.experts:
            if protocol not in stored[member] and split_name(protocol)[0] not in protocol_settings(project.settings):
                raise InputError(f"[panels.{name}]: {unknown(f'protocol of {member}', protocol, stored[member])}")


def _protocols(scratch: DuckDBPyConnection, project: Project, kept: Collection[str]) -> defaultdict[str, set[str]]:
    """By judge or panel, over all benchmarks: a protocol that one of them lacks is not misspelt."""
    rows, found = scratch.execute("select distinct judge, protocol from int_conditions").fetchall(), defaultdict(set)
    if kept:
        with open_warehouse(project) as warehouse, keys(warehouse, list(kept)):
            rows += warehouse.execute(_PUBLISHED).fetchall()
    for judge, protocol in rows:
        found[judge].add(protocol)
    return found
