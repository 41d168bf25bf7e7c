"""Which items were put on a labelling sheet, why, and what they were drawn from."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.store.database import Row, append, keys, now, select


def record_draws(db: DuckDBPyConnection, benchmark: str, drawn: Sequence[Row]) -> dict[str, str]:
    """Return each item's draw id. It names the texts as they were shown, and no spreadsheet reformats it."""
    moment, by_id = now(), {row["item_id"]: row for row in drawn}
    with keys(db, list(by_id)):
        rows = select(
            db,
            "select benchmark, item_id, content_id, flipped from items "
            "where benchmark = ? and retired_at is null and item_id in (from keys)",
            benchmark,
        )
    for row in rows:
        row |= {"draw_id": content_id("draw", row, moment.isoformat()), "drawn_at": moment, **by_id[row["item_id"]]}
    append(db, "draws", rows)
    return {row["item_id"]: row["draw_id"] for row in rows}
