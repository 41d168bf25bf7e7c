import duckdb
import pyarrow as pa

from judgehouse.ingest.store.database import append, scalar


def test_a_transaction_does_not_hold_on_to_the_batches_that_it_appended():
    with duckdb.connect() as db:
        db.execute("create table notes (text varchar); begin")
        before = pa.total_allocated_bytes()

        for _ in range(10):
            append(db, "notes", [{"text": "x" * 1000}] * 1000)

        assert scalar(db, "select count(*) from notes") == 10_000
        assert pa.total_allocated_bytes() - before < 3_000_000
