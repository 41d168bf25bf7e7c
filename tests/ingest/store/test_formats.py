"""A store outlives versions. Each release that changes the format adds a store of it to `formats/`."""

import gzip
import shutil
from pathlib import Path

import duckdb
import pytest

from judgehouse.ingest.store.upgrade import migrate

pytestmark = pytest.mark.slow

FORMATS = Path(__file__).parent / "formats"


def unpacked(workspace, version):
    shutil.copytree(FORMATS / str(version), workspace.root, dirs_exist_ok=True)
    (store := workspace.root / "store" / "raw.duckdb").parent.mkdir()
    store.write_bytes(gzip.decompress((workspace.root / "raw.duckdb.gz").read_bytes()))
    return store


def row_counts(workspace):
    tables = workspace.raw("select table_name from duckdb_tables() where table_name != 'migrations'")
    return {table: workspace.raw(f"select count(*) from {table}")[0][0] for (table,) in tables}


@pytest.mark.parametrize("version", sorted({len(migrate.MIGRATIONS), *(int(own.name) for own in FORMATS.iterdir())}))
def test_a_store_of_each_format_opens_whole_and_builds_what_it_built_then(workspace, version):
    unpacked(workspace, version)
    before = row_counts(workspace)
    assert all(before.values())
    workspace("benchmarks")
    assert row_counts(workspace).items() >= before.items()
    workspace("build")
    query = workspace.read("expected.sql")
    assert workspace("sql", query, "--format", "csv").out.splitlines() == workspace.read("expected.csv").splitlines()


def test_a_store_from_a_newer_version_is_refused_untouched(workspace):
    with duckdb.connect(store := unpacked(workspace, 1)) as db:
        db.execute("insert into migrations values (999, 'future', now())")
    before = store.read_bytes()
    assert "format 999" in workspace("build", code=1).err
    assert store.read_bytes() == before


def test_a_failed_migration_leaves_the_old_store_intact(workspace, monkeypatch):
    unpacked(workspace, 1)
    before = row_counts(workspace)
    (faulty := workspace.root / "999_faulty.sql").write_text("delete from calls; alter table nowhere add column x int;")
    monkeypatch.setattr(migrate, "MIGRATIONS", [*migrate.MIGRATIONS, faulty])
    assert "The store is as it was" in workspace("benchmarks", code=1).err
    assert (row_counts(workspace), workspace.raw("select max(version) from migrations")) == (before, [(1,)])
