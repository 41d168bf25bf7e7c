"""The two promises, held against a project that each release made. `record.py` saves one."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

import judgehouse as jh
from judgehouse.flows.build.named_heads import head_in_file, read_document
from judgehouse.flows.query.results import asked_before, recorded
from judgehouse.heads.documents import FORMAT
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.database import connect
from judgehouse.ingest.store.warehouse import open_warehouse
from tests.fake_server import FakeServer, knowing
from tests.ingest.store.test_formats import unpacked
from tests.projects import Workspace, pairs
from tests.reference import DOCS
from tests.releases import surface
from tests.releases.record import URL

pytestmark = pytest.mark.slow

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/surface.json"))

DERIVED = {"readings": ("parser",)}
"""Columns of the raw store that a later release may write anew."""


def unpack(release, root):
    project = Workspace(shutil.copytree(release / "project", root))
    # The upgrade's one step in a user's own code.
    project.write("own_heads.py", project.read("own_heads.py").replace("from heads import", "from judgehouse import"))
    (root / "store").mkdir()
    for name in ("raw.duckdb", "warehouse.duckdb"):
        (root / "store" / name).write_bytes(gzip.decompress((release / f"{name}.gz").read_bytes()))
    return project


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def then(release, tmp_path_factory):
    return unpack(release, tmp_path_factory.mktemp("then") / "project")


@pytest.fixture(scope="module")
def listener():
    with FakeServer(knowing()) as server:
        yield server


@pytest.fixture(scope="module")
def now(release, tmp_path_factory, listener):
    """The same project after a run by today's code."""
    project = unpack(release, tmp_path_factory.mktemp("now") / "project")
    project.write("judgehouse.toml", project.read("judgehouse.toml").replace(URL, listener.url))
    project.run()
    return project


@pytest.mark.parametrize("command", ["leaderboard", "report", "recommend", "sql select 1"])
def test_a_command_that_reads_its_warehouse_says_to_build(release, tmp_path, command):
    error = unpack(release, tmp_path / "project")(*command.split(maxsplit=1), code=2).err
    assert "built this warehouse. Run `judgehouse build`" in error


def test_the_project_has_all_that_the_promises_are_about(then):
    assert then.sql("select distinct head_source from conditions order by all") == [("borrowed",), ("fitted",)]
    assert then.value("select count(*) from judgments where status = 'skipped'") > 0
    assert then.value("select count(*) from judgments where read_from = 'import'") > 0
    assert {"kinder", "median"} < {method for (method,) in then.sql("select method from leaderboard")}


def test_no_call_is_made_again(now, then, listener):
    assert listener.requests == []
    assert now.value("select count(*) from runs") > then.value("select count(*) from runs")


def test_no_raw_row_is_lost_or_edited(now, then):
    for table, typed in surface.columns(then.root / "store" / "raw.duckdb").items():
        # A row that is replaced gets its `retired_at`, and stays.
        free = ("retired_at", *DERIVED.get(table.removeprefix("main."), ()))
        query = f"select {', '.join(name for name, *_ in map(str.split, typed) if name not in free)} from {table}"
        assert set(map(repr, then.raw(query))) <= set(map(repr, now.raw(query))), table


@pytest.mark.parametrize(
    "query",
    [
        "select benchmark, item_id, split, label from items",
        "select judgment_id, status, round(score, 9) from judgments",
        "select benchmark, judge, kind, method from leaderboard where method != 'without_inversion'",
        "select head_id, parameters::varchar from heads",
        "select comparison_id, win_rate, passed from comparisons",
        "select benchmark, judge from custom.best",
        # An exported head scores as it did.
        "select item_id, head_id, round(score, 9), round(probability, 9) from predictions "
        "where benchmark = 'shipped' and method = 'baer'",
    ],
)
def test_no_published_row_is_lost(now, then, query):
    assert set() < set(then.sql(query)) <= set(now.sql(query))


def test_every_recorded_answer_still_shows_and_is_out_of_date(now, then):
    with open_warehouse(ProjectDir(now.root)) as db:
        results = [recorded(db, question).latest for question in asked_before(db)]
    shown = {(row[result.ID], row.get("win_rate"), result.passed) for result in results for row in result.rows}
    assert set() < set(then.sql("select comparison_id, win_rate, passed from comparisons")) <= shown
    for result in results:
        assert (result.is_out_of_date, result.verdict in str(result)) == (True, True)
        assert ("Gate" in result.verdict) == (result.passed is not None)
        assert result.question.marks == ({"polite": 0.5} if result.question.is_check else {})


def test_every_column_remains_with_its_type_and_in_its_place(now, then):
    for file in ("raw.duckdb", "warehouse.duckdb"):
        before, after = (surface.columns(project.root / "store" / file) for project in (then, now))
        assert {table: after.get(table, [])[: len(typed)] for table, typed in before.items()} == before


def test_every_command_flag_and_setting_remains(release, then):
    offered = json.loads((release / "surface.json").read_text())
    flags = surface.flags(lambda *words: then(*words, "--help").out)
    assert {name: [flag for flag in own if flag in flags[name]] for name, own in offered["flags"].items()} == offered[
        "flags"
    ]
    assert set(offered["settings"]) <= set(surface.settings((DOCS / "settings.md").read_text()))


@pytest.mark.parametrize(
    "command", ["leaderboard", "rank", "audit", "explain p0 --benchmark support", "leaderboard --view frontier"]
)
def test_its_results_are_read_once_they_are_built(now, command):
    assert "support" in now(*command.split()).out


def test_new_items_can_be_imported_with_their_verdicts(workspace):
    unpacked(workspace, 8)
    ((benchmark,), *_) = workspace.raw("select benchmark from items where response_b is not null order by 1")
    items = workspace.write("new.jsonl", pairs(2, labelled=False, name="fresh"))
    said = [{"id": f"fresh{n}", "judge": "k", "protocol": "direct", "verdict": "a"} for n in range(2)]
    assert (
        "2 verdicts: 2 new"
        in workspace("import", items, workspace.write("v.jsonl", said), "--benchmark", benchmark).err
    )


def test_a_scorer_that_comes_before_any_other_command_makes_no_call(release, tmp_path):
    project = unpack(release, tmp_path / "project")
    rows = map(json.loads, project.read("shipped.jsonl").splitlines())
    with FakeServer(knowing()) as server:
        project.write("judgehouse.toml", project.read("judgehouse.toml").replace(URL, server.url))
        with jh.Project(project.root).judge("j", benchmark="shipped") as judge:
            assert [score.status for score in judge.score_many(rows)] == ["ok"] * 6
        assert server.requests == []


def test_its_exported_head_is_converted_when_read(release):
    path = release / "project" / "head.json"
    written, head = json.loads(path.read_text()), head_in_file(path)
    assert (head.format, head.head_id, head.flaw) == (FORMAT, written["head_id"], None)
    papers = [fit.get("paper", fit["chosen"]) for fit in (written["final"], *written["folds"])]
    assert [fit.paper for fit in (head.final, *head.folds)] == papers
    for expert in written["experts"]:
        expert["inverted"] = True
    assert read_document(json.dumps(written), path).inverts_unguarded == (written["format"] == 1)
    del written["experts"][0]["weight"], written["experts"][0]["judge"]
    with pytest.raises(jh.InputError, match="Export it again"):
        read_document(json.dumps(written), path)


@pytest.mark.parametrize(("settings", "kept"), [({}, {"direct"}), ({"effort": "standard"}, set())])
def test_a_protocol_that_counted_at_the_former_default_effort_stays(release, tmp_path, no_builds, settings, kept):
    project = unpack(release, tmp_path / "project")
    with connect(project.root / "store" / "raw.duckdb") as db:
        # As after a run that a cap stopped early.
        db.execute("delete from readings where content_id > (select min(content_id) from readings)")
        db.execute("update runs set settings = ?", [json.dumps(settings)])
    with FakeServer(knowing()) as server:
        text = project.read("judgehouse.toml").replace(URL, server.url)
        project.write("judgehouse.toml", re.sub(r'protocols = \["direct", "grade".*', "", text))
        project.run("--benchmark", "support", "--judge", "k")
    query = "select protocol from assignments where (benchmark, judge) = ('support', 'k') and retired_at is null"
    assert {protocol for (protocol,) in project.raw(query)} == {"rules", "kinder", *kept}
