import duckdb
import pytest

from judgehouse.flows.build import steps
from judgehouse.flows.build.dbt import DBT_PROJECT, open_dbt
from tests.flows.test_partial_builds import rounded

pytestmark = pytest.mark.slow


def test_a_plain_dbt_build_passes_its_unit_tests_and_gives_our_tables(project, monkeypatch):
    """Our passes are a quicker way to run an ordinary dbt project. dbt needs their inputs, so those are kept."""
    monkeypatch.setattr(steps, "discard", lambda _: None)
    (project.root / "store" / "warehouse.duckdb").unlink()
    (project.root / "models").mkdir()
    (project.root / "models" / "own.sql").write_text("select count(*) as n from {{ ref('items') }}")
    project("build")
    folder = project.root / "store" / "build" / "dbt"
    with open_dbt() as dbt:
        assert dbt.run(folder, "build") == []
    with duckdb.connect() as db:
        db.execute(f"attach '{folder.parent}/warehouse.duckdb' as theirs (read_only)")
        for (table,) in project.sql("select table_name from duckdb_tables() where schema_name = 'main'"):
            # Python adds the findings, and marks the build as finished.
            if table not in ("findings", "build", "runs"):
                rows = db.execute(f"from theirs.{table}").fetchall(), project.sql(f"from {table}")
                theirs, ours = (sorted(repr([*map(rounded, row)]) for row in found) for found in rows)
                assert theirs == ours, table
    assert len(list((folder / "target" / "run").rglob("a_tie_earns_half*"))) == 1


def test_every_model_and_published_column_is_described(judged):
    assert [sql.name for sql in (DBT_PROJECT / "models").rglob("*.sql") if not sql.with_suffix(".yml").exists()] == []
    assert (
        judged.sql(
            "select table_name, column_name from duckdb_columns() "
            "where database_name = 'warehouse' and coalesce(comment, '') = ''"
        )
        == []
    )


def test_the_warehouse_is_in_a_format_that_duckdb_1_opens(judged):
    assert (
        judged.value("select tags['storage_version'] from duckdb_databases() where database_name = 'warehouse'")
        == "v1.0.0+"
    )


def test_text_baselines_ignore_case_accents_punctuation_and_articles(workspace):
    cases = {
        ("The Röntgen!", "rontgen"): [1, 1],
        ("It was in 1901.", "1901"): [1, -1],
        ("It was in 1901.", "1"): [-1, -1],
        ("A", "a"): [1, 1],
        ("B", "a"): [-1, -1],
        ("答案是北京。", "北京"): [1, -1],
    }
    rows = [
        {"id": n, "prompt": "p", "response": said, "references": ["else", true]} for n, (said, true) in enumerate(cases)
    ]
    workspace("add", workspace.write("in.jsonl", rows), "--benchmark", "b")
    workspace("build")
    found = workspace.sql("select list(score order by method) from predictions group by item_id order by item_id")
    assert [scores for (scores,) in found] == list(cases.values())
