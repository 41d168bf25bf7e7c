import csv
import io
import json

from pyarrow import parquet

from tests.projects import HOSTILE

LEADERBOARD = """
    select judge, kind, method, split, n, correct, wrong, tied, missing, round(columns('ci_|kappa'), 9)
    from leaderboard where benchmark = ? order by all
"""


def test_a_benchmark_read_back_into_a_new_project_gives_the_same_leaderboard(judged, workspace):
    workspace.configure("[splits]\nseed = 5")
    for format in ("jsonl", "parquet"):
        judged("export", "--benchmark", "b", "-o", workspace.root / format, "--format", format)
        workspace("add", format, "--benchmark", format)
        workspace("import", format, "--benchmark", format)
    workspace("build")
    assert workspace.sql(LEADERBOARD, "jsonl") == workspace.sql(LEADERBOARD, "parquet") == judged.sql(LEADERBOARD, "b")


def test_a_table_or_query_goes_to_each_format_and_no_csv_cell_is_a_formula(judged, tmp_path):
    query = "select response_a as \"=name\", -1.5 as score from items where item_id = 'p5'"
    for suffix in ("csv", "jsonl", "parquet"):
        judged("export", query, "-o", tmp_path / f"out.{suffix}")
    expected = [["'=name", "score"], [f"'{HOSTILE}", "-1.5"]]
    assert list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig")))) == expected
    assert list(csv.reader(io.StringIO(judged("sql", query, "--format", "csv").out))) == expected
    assert json.loads((tmp_path / "out.jsonl").read_text()) == {"=name": HOSTILE, "score": -1.5}
    judged("export", "items", "-o", tmp_path / "out.parquet")
    assert parquet.read_table(tmp_path / "out.parquet").num_rows == 80


def test_a_failed_export_leaves_the_old_file(judged, tmp_path):
    (tmp_path / "out.csv").write_text("old")
    assert "nowhere" in judged("export", "nowhere", "-o", tmp_path / "out.csv", code=2).err
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


def test_failed_calls_are_still_failed_in_an_export(workspace):
    rows = [{"prompt": "Q1", "response": "Yes"}, {"prompt": "Q2", "response": "$ERROR$"}]
    rows.append({"prompt": "Q3", "response": "", "error": "Timed out"})
    workspace("add", workspace.write("rows.jsonl", [row | {"references": ["Yes"]} for row in rows]), "--benchmark", "b")
    workspace("build")
    workspace("export", "--benchmark", "b", "-o", workspace.root / "folder")
    workspace("export", "items", "-o", workspace.root / "table.jsonl")
    workspace("add", workspace.root / "folder", "--benchmark", "folder")
    workspace("add", workspace.root / "table.jsonl", "--benchmark", "table")
    workspace("build")
    query = "select failure from items where benchmark = '{}' order by position"
    original = workspace.sql(query.format("b"))
    assert [row[0] for row in original] == [None, "$ERROR$", "Timed out"]
    assert workspace.sql(query.format("folder")) == workspace.sql(query.format("table")) == original
