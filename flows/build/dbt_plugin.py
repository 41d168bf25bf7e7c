"""What dbt's connection gets from us: the statistics, which have their one home in Python."""

from typing import ClassVar

from dbt.adapters.duckdb.plugins import BasePlugin
from duckdb import DuckDBPyConnection

from judgehouse.heads.statistics import Sums


class Plugin(BasePlugin):
    opened: ClassVar[list[DuckDBPyConnection]] = []
    """dbt would keep these, and so the files' locks, until its process ends."""

    def configure_connection(self, conn: DuckDBPyConnection) -> None:
        conn.create_function("estimate", _estimate)
        self.opened.append(conn)


def _estimate(sums: list[float], is_share: bool) -> list[float]:
    mean = Sums(*sums).mean()
    if is_share:
        return list(mean.share_interval)
    return [*mean.interval, mean.p_value] if mean.prompts > 1 else []
