"""What can be derived is made again when its file is damaged."""

import json
import os
from contextlib import closing

import pytest

import judgehouse as jh
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.journal import Journal
from judgehouse.ingest.store.status import status
from judgehouse.ingest.store.trials import decisions
from judgehouse.ingest.store.warehouse import is_damaged
from tests.projects import pairs

pytestmark = pytest.mark.slow

SIDE_FILES = ("status", "trials", "erased", "model_aliases")
COUNT = "sql", "select count(*) as n from items", "--format", "json"


@pytest.mark.parametrize("damage", [b'{"b": [["pa', b"\xff\x00", b"[7]"])
def test_a_damaged_side_file_stops_nothing_and_a_run_writes_it_again(project, damage):
    store = project.root / "store"
    for name in SIDE_FILES:
        (store / f"{name}.json").write_bytes(damage)
    assert "status.json is damaged" in project("leaderboard").err
    assert (decisions(store), list(status(ProjectDir(project.root)).cut_short)) == ({}, [])
    assert "Made 0 model calls" in project.run().err
    assert json.loads((store / "status.json").read_text())["listings"][0][:2] == ["b", ["pairs.jsonl"]]
    assert project(*COUNT).err == ""


def test_a_warehouse_that_is_cut_off_stops_no_scorer_and_a_reader_builds_it_again(project):
    warehouse = project.root / "store" / "warehouse.duckdb"
    for size in (warehouse.stat().st_size - 1_000_000, 5000, 0):
        os.truncate(warehouse, size)
        assert is_damaged(warehouse)
    with jh.Project(project.root).judge("j", benchmark="b") as judge:
        assert [(score.status, score.calls) for score in judge.score_many(pairs(1))] == [("ok", 0)]
    answer = project(*COUNT)
    assert (answer.rows, "is damaged" in answer.err) == ([{"n": 80}], True)


def test_damage_that_only_a_query_meets_is_mended_too(project):
    query = "select max(block_id) from pragma_storage_info('judgments')"
    with (project.root / "store" / "warehouse.duckdb").open("rb+") as file:
        file.seek(3 * 4096 + project.value(query) * 262_144 + 100)
        file.write(b"damage")
    assert "has been built again" in project("sql", "from judgments", code=1).err
    assert not is_damaged(project.root / "store" / "warehouse.duckdb")


def test_a_broken_model_of_the_projects_own_fails_every_run_whatever_comes_between(project):
    project.write("models/bad.sql", "select nope from {{ ref('items') }}")
    assert "In models/" in project("compare", "new", "old").err
    assert "In models/" in project.run(code=1).err


@pytest.mark.parametrize(
    ("whole", "damaged"), [(b"SQLite format", b"Broken format"), (b'{"vote', b'?"vote'), (b'{"vote', b'\xff"vote')]
)
def test_a_damaged_journal_stops_a_writer_with_its_fix_and_no_reader(project, whole, damaged):
    with closing(Journal(project.root / "store")) as journal:
        journal.write({"votes": [{"vote_id": "v"}]})
    journal.path.write_bytes(journal.path.read_bytes().replace(whole, damaged))
    assert project(*COUNT).rows == [{"n": 80}]
    assert "move journal.sqlite* out of the store" in " ".join(project.run(code=1).err.split())
    for file in journal.path.parent.glob("journal.sqlite*"):
        file.unlink()
    assert "Made 0 model calls" in project.run().err
