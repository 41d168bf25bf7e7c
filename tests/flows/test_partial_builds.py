"""A build derives only what changed, and publishes what a build from scratch would."""

import random

import duckdb
import pytest

from judgehouse.flows.build import changes, passes, steps
from judgehouse.flows.build.inputs import model_variables
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.database import now
from judgehouse.ingest.store.experts import current_experts
from judgehouse.ingest.store.retired import delete_retired
from judgehouse.ingest.store.writer import hold_store
from tests.fake_server import FakeServer, Fault, knowing
from tests.projects import Workspace, judge, pairs, swapped
from tests.rubric_rows import CRITERIA, responses

pytestmark = pytest.mark.slow

OF_THIS_BUILD = "run_id = (select run_id from build)"
VIEWS = {
    "build": "select version, store_format, fingerprint, benchmark_fingerprints, revisions from build",
    "history": f"select * exclude (run_id, built_at) from history where {OF_THIS_BUILD}",
    "runs": "from runs where command != 'build'",
}


def tables(workspace):
    with duckdb.connect(workspace.root / "store" / "warehouse.duckdb", read_only=True) as db:
        names = db.sql("select table_schema || '.' || table_name from information_schema.tables").fetchall()
        found = {name: db.sql(VIEWS.get(name.removeprefix("main."), f"from {name}")).fetchall() for (name,) in names}
        found["columns"] = db.sql("select table_name, column_name, data_type, comment from duckdb_columns()").fetchall()
    return {name: sorted(repr([rounded(value) for value in row]) for row in rows) for name, rows in found.items()}


def unlike_a_build_from_scratch(workspace, folder):
    anew = workspace.copy(folder)
    (anew.root / "store" / "warehouse.duckdb").unlink()
    anew("build")
    ours, theirs = tables(workspace), tables(anew)
    return [name for name in ours | theirs if ours.get(name) != theirs.get(name)]


def rounded(value):
    return round(value, 7) + 0 if isinstance(value, float) else value


def systems(rows):
    return [row | {"system_a": "new", "system_b": "old"} for row in rows]


def answers(count):
    rows = [
        {"id": f"a{n}", "prompt": f"Twice {n}?", "response": f"It is {n * n}.", "label": n < 3} for n in range(count)
    ]
    return [row | {"references": [str(2 * n)], "system": "new"} for n, row in enumerate(rows)]


def verdicts(rows, verdict):
    return [{"id": row["id"], "judge": "far", "protocol": "direct", "verdict": verdict} for row in rows]


@pytest.fixture(scope="module")
def server():
    """It fails on one pair for as long as `is_down`."""
    script = knowing()
    with FakeServer(
        lambda body: Fault(500) if started.is_down and "Question f0" in str(body) else script(body)
    ) as started:
        started.is_down = True
        yield started


@pytest.fixture(scope="module")
def built(tmp_path_factory, server):
    workspace = Workspace(tmp_path_factory.mktemp("partial"))
    workspace.configure(
        judge("j", server, ["direct", "rate"], "price = { input = 2, output = 10 }").replace(
            "attempts = 8", "attempts = 1"
        ),
        '[benchmarks.lender]\nfiles = ["lender.jsonl"]',
        '[benchmarks.borrower]\nfiles = ["borrower.jsonl"]\nhead = "lender"\nreplace = true',
        "[benchmarks.imported]\njudges = []",
        f"[benchmarks.graded.criteria]\n{CRITERIA}",
    )
    workspace.write("lender.jsonl", pairs(30))
    workspace.write("borrower.jsonl", systems(pairs(8, name="b", labelled=False)))
    rows = systems(pairs(6, name="i"))
    workspace(
        "import",
        workspace.write("i.jsonl", rows),
        workspace.write("v.jsonl", verdicts(rows, "a")),
        "--benchmark",
        "imported",
    )
    workspace("add", workspace.write("g.jsonl", responses(3)), "--benchmark", "graded")
    workspace("add", workspace.write("a.jsonl", answers(4)), "--benchmark", "sums")
    workspace("add", workspace.write("f.jsonl", pairs(3, name="f")), "--benchmark", "failing")
    workspace("add", "f.jsonl", "--benchmark", "twin")
    workspace.run(code=1)
    server.is_down = False
    return workspace


def ask(workspace, benchmark):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("judgehouse.flows.judge.run.build", lambda *_: None)
        workspace.run("--benchmark", benchmark)


def more_labels(workspace):
    workspace.write("lender.jsonl", pairs(36))
    ask(workspace, "lender")


def another_night(workspace):
    workspace.write("borrower.jsonl", systems(pairs(7, seed=1, name="b", labelled=False)))
    ask(workspace, "borrower")


def new_verdicts(workspace):
    workspace("import", workspace.write("v.jsonl", verdicts(pairs(2, name="i"), "b")), "--benchmark", "imported")


def new_benchmark(workspace):
    workspace("add", workspace.write("n.jsonl", systems(pairs(4, name="n"))), "--benchmark", "fresh")
    ask(workspace, "fresh")


def a_grade(workspace):
    workspace("add", workspace.write("g.jsonl", responses(4)), "--benchmark", "graded")


def an_answer(workspace):
    workspace("add", workspace.write("a.jsonl", answers(5)), "--benchmark", "sums")


def a_setting(workspace):
    workspace.configure(workspace.read("judgehouse.toml").replace("judges = []", "judges = []\nrandom_labels = true"))


def a_retry(workspace):
    ask(workspace, "failing")


def a_removal(workspace):
    workspace("benchmarks", "--remove", "twin")


def a_swap_an_edit_and_a_label(workspace):
    first, second, third = systems(pairs(3, name="i"))
    rows = [swapped(first), second | {"response_a": "Rewritten"}, third | {"label": "tie"}]
    workspace("add", workspace.write("i.jsonl", rows), "--benchmark", "imported")


def only_a_reply(workspace):
    (verdict,) = verdicts(pairs(6, name="i")[5:], "a")
    workspace("import", workspace.write("v.jsonl", [verdict | {"reply": "Because."}]), "--benchmark", "imported")


def a_criterion_less(workspace):
    workspace.configure(workspace.read("judgehouse.toml").replace(CRITERIA, CRITERIA.strip().splitlines()[0]))


CHANGES = {
    a_swap_an_edit_and_a_label: {"imported"},
    only_a_reply: {"imported"},
    a_criterion_less: {"graded"},
    more_labels: {"lender", "borrower"},
    another_night: {"borrower"},
    new_verdicts: {"imported"},
    new_benchmark: {"fresh"},
    a_grade: {"graded"},
    an_answer: {"sums"},
    a_setting: {"imported"},
    a_retry: {"failing", "twin"},
    a_removal: set(),
}


def changed(workspace):
    project = ProjectDir(workspace.root)
    with hold_store(project.store, "test") as store, store.open() as db:
        return set(changes.find_changes(db, project, current_experts(db, project)[0]).changed)


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_touches_only_its_benchmarks(built, tmp_path, change):
    change(workspace := built.copy(tmp_path / "copy"))
    assert changed(workspace) == CHANGES[change]


def a_price(workspace):
    workspace.configure(workspace.read("judgehouse.toml").replace("input = 2", "input = 3"))


def retention(workspace):
    another_night(workspace)
    with hold_store(workspace.root / "store", "run") as store, store.transaction() as db:
        assert delete_retired(db, now())[1] > 0


def an_older_backup(workspace):
    with hold_store(workspace.root / "store", "test") as store, store.open() as db:
        db.execute("delete from calls where rowid = (select max(rowid) from calls)")


@pytest.mark.parametrize("change", [a_price, retention, an_older_backup])
def test_some_changes_touch_every_benchmark(built, tmp_path, change):
    change(workspace := built.copy(tmp_path / "copy"))
    assert len(changed(workspace)) == 7


def test_only_the_judgments_of_changed_items_are_derived_again(built, tmp_path):
    workspace = built.copy(tmp_path / "copy")
    workspace("build")
    with duckdb.connect(workspace.root / "store" / "warehouse.duckdb") as db:
        db.execute("update judgments set reply = 'kept'")
    a_swap_an_edit_and_a_label(workspace)
    only_a_reply(workspace)
    workspace("build")
    found = workspace.sql("select item_id, reply from judgments where benchmark = 'imported' order by all")
    assert found == [("i0", None), ("i2", "kept"), ("i3", "kept"), ("i4", "kept"), ("i5", "Because.")]


def test_only_the_predictions_that_differ_are_replaced(built, tmp_path):
    workspace = built.copy(tmp_path / "copy")
    workspace("build")
    with duckdb.connect(workspace.root / "store" / "warehouse.duckdb") as db:
        db.execute("update predictions set score = 7 where (benchmark, item_id, method) = ('imported', 'i0', 'vote')")
    only_a_reply(workspace)
    workspace("build")
    # New rows are appended.
    order = workspace.sql("select item_id, method from predictions where benchmark = 'imported' order by rowid")
    assert order[-1] == ("i0", "vote")
    assert unlike_a_build_from_scratch(workspace, tmp_path / "anew") == []


def test_a_store_that_is_large_beside_the_memory_limit_gives_the_same_tables(built, tmp_path, monkeypatch):
    more_labels(workspace := built.copy(tmp_path / "copy"))
    with monkeypatch.context() as patch:
        patch.setattr(passes, "_MOST_OF_MEMORY", 0)
        workspace("build")
    assert unlike_a_build_from_scratch(workspace, tmp_path / "anew") == []


def test_an_item_whose_id_duckdb_hashes_like_anothers_gets_its_own_judgments(built, tmp_path):
    workspace, names = built.copy(tmp_path / "copy"), ["prompt-0-sample2", "prompt-9-sample9"]
    for name in names:
        workspace("add", workspace.write("n.jsonl", [pairs(1)[0] | {"id": name}]), "--benchmark", "fresh")
        workspace.run("--benchmark", "fresh")
    for table in ("judgments", "predictions"):
        found = workspace.sql(f"select distinct item_id from {table} where benchmark = 'fresh' order by all")
        assert found == [(name,) for name in names]


def test_a_misspelt_protocol_is_found_when_its_panel_first_meets_in_a_partial_build(workspace):
    def bring(benchmark, *judges):
        said = [verdict | {"judge": name} for name in judges for verdict in verdicts(pairs(2), "a")]
        files = workspace.write("i.jsonl", pairs(2)), workspace.write("v.jsonl", said)
        workspace("import", *files, "--benchmark", benchmark)

    workspace.configure('[panels.both]\nmembers = ["x", "y"]\nprotocol = "drect"')
    bring("one", "x")
    bring("two", "y")
    workspace("build")
    bring("two", "x")
    assert "Did you mean 'direct'" in workspace("build", code=2).err
    assert workspace.raw("from head_assignments where judge = 'both'") == []


def test_a_protocol_that_only_an_unchanged_benchmark_has_is_not_misspelt(workspace):
    def bring(benchmark, protocol):
        said = [own | {"judge": name, "protocol": protocol} for name in "xy" for own in verdicts(pairs(2), "a")]
        files = workspace.write("i.jsonl", pairs(2)), workspace.write("v.jsonl", said)
        workspace("import", *files, "--benchmark", benchmark)
        workspace("build")

    workspace.configure('[panels.both]\nmembers = ["x", "y"]\nprotocol = "theirs"')
    bring("one", "theirs")
    bring("two", "direct")
    assert workspace.sql("select benchmark from conditions where judge = 'both' order by all") == [("one",), ("two",)]


@pytest.mark.parametrize("seed", [0])
def test_any_sequence_of_changes_gives_the_tables_of_a_build_from_scratch(built, tmp_path, seed):
    workspace, order = built.copy(tmp_path / "copy"), random.Random(seed).sample(list(CHANGES), len(CHANGES))
    for step in range(0, len(order), 4):
        for change in order[step : step + 4]:
            change(workspace)
        workspace("build")
        assert changed(workspace) == set()
        assert unlike_a_build_from_scratch(workspace, tmp_path / f"anew{step}") == []


@pytest.mark.parametrize(("change", "kind"), [(new_verdicts, "pairs"), (an_answer, "answers"), (a_grade, "responses")])
def test_a_build_leaves_out_the_kinds_that_it_lacks_and_loses_nothing(built, tmp_path, monkeypatch, change, kind):
    workspace, told = built.copy(tmp_path / "copy"), []
    change(workspace)
    monkeypatch.setattr(steps, "model_variables", lambda changes: told.append(model_variables(changes)) or told[-1])
    workspace("build")
    assert [name for name, is_so in told[0].items() if is_so] == ["is_partial", f"has_{kind}"]
    assert unlike_a_build_from_scratch(workspace, tmp_path / "anew") == []


def test_a_kind_that_is_left_out_is_not_derived_and_its_tables_keep_their_columns(built, tmp_path, monkeypatch):
    workspace = built.copy(tmp_path / "copy")
    queries = [f"from predictions where method = '{method}'" for method in ("contains", "longer")]
    queries += ["from biases where measure = 'first_shown'", "from rubric_labels", "from rubric_predictions"]
    assert all(map(workspace.sql, queries))
    (workspace.root / "store" / "warehouse.duckdb").unlink()
    monkeypatch.setattr(steps, "model_variables", lambda changes: dict.fromkeys(model_variables(changes), False))
    workspace("build")
    assert not any(map(workspace.sql, queries))
    assert tables(workspace)["columns"] == tables(built)["columns"]
