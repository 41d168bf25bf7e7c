"""Finds misspelt protocols in the panels' settings. Only a build can, as imported ones are declared nowhere."""

from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.protocols.catalog import protocol_settings
from judgehouse.ingest.protocols.criteria import split_name
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.database import scalar

_PROTOCOLS = """
    select list(distinct protocol) from conditions
    join coverage on conditions.benchmark = coverage.benchmark and list_contains(members, coverage.judge)
    where conditions.judge = ?
"""


def check_panel_protocols(warehouse: DuckDBPyConnection, settings: Settings) -> None:
    """Give it the whole warehouse: a protocol that one benchmark lacks is not misspelt."""
    for name, panel in settings.panels.items():
        known = {own for whole in scalar(warehouse, _PROTOCOLS, name) or () for own in (whole, split_name(whole)[0])}
        if known and panel.protocol and panel.protocol not in known:
            raise InputError(f"[panels.{name}]: {unknown('protocol', panel.protocol, known)}")
        for member, protocol in panel.experts:
            stored = scalar(warehouse, _PROTOCOLS, member) or ()
            if protocol not in stored and split_name(protocol)[0] not in protocol_settings(settings):
                raise InputError(f"[panels.{name}]: {unknown(f'protocol of {member}', protocol, stored)}")
