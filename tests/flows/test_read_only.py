"""A user's SQL writes no file, through any front end."""

import pytest

import judgehouse as jh

WRITING = [
    "copy (select 1) to 'pairs.jsonl'",
    "/* é */ COPY items TO 'judgehouse.toml' (format csv)",
    "select 'é'; copy (select 1) to 'store/raw.duckdb' (format csv); select 2",
    "explain analyze copy items to 'new.csv'",
    "explain (analyze, format json) copy items to 'new.csv'",
    "copy (pivot items on category using count(*)) to 'new.csv'",
    "with own as (copy (select 1) to 'new.csv') select 1",
    "with own as materialized(/* é */copy (select 1) to 'new.csv') select 1",
    "create temp table t as with own as (copy (select 1) to 'new.csv') select 1",
    "export database 'new'",
    "attach 'new.duckdb'",
    "attach 'new.duckdb' as read_only (read_only false)",
    "prepare p as copy items to 'new.csv'; execute p",
    "set enable_profiling = 'json'; set profiling_output = 'pairs.jsonl'; select 1",
    "pragma profiling_output = 'pairs.jsonl'",
    "set log_query_path = 'pairs.jsonl'; select 1",
]


def files(workspace):
    return {path: path.stat().st_mtime_ns for path in workspace.root.rglob("*") if path.is_file()}


def test_what_could_write_is_refused(project, monkeypatch):
    monkeypatch.chdir(project.root)
    project("sql", "select 1")
    before = files(project)
    for query in WRITING:
        assert "judgehouse export" in project("sql", query, code=2).err, query
        assert "read-only" in project("export", query, "-o", "z.csv", code=2).err, query
        with pytest.raises(jh.InputError, match="read-only"):
            jh.Project(project.root).sql(query)
    for call in ("enable_logging(storage = 'file', storage_path = 'new.csv')", "enable_profiling(save_location = 'n')"):
        assert "locked" in project("sql", f"from {call}", code=2).err
    assert files(project) == before


@pytest.mark.parametrize(
    "query",
    [
        "from 'pairs.jsonl'",
        " -- copy\n((select 'as (copy é', 1 as copy)) union all (select 'b', 2);",
        "with own as (select 1 as copy) select (copy) from own",
        "explain analyze (from items)",
        "explain (format json) from items",
        "pivot items on category using count(*) group by split",
        "summarize runs",
        "pragma table_info('items')",
        "set timezone = 'UTC'; set variable n = 1; create temp table t as select getvariable('n'); from t",
        "attach 'store/raw.duckdb' as raw (read_only); select count(*) from raw.calls",
    ],
)
def test_what_only_reads_is_run(judged, query):
    assert judged("sql", query, "--format", "json").rows
