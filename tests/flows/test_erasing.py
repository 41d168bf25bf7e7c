"""`erase`, checked by every value of every table and by every byte of the store."""

import json
import shutil
import threading
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

import judgehouse as jh
from judgehouse.ingest.engines.base import Message, Model, Reply, Request
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols import Case
from judgehouse.ingest.store import database, handover, journal, writer
from judgehouse.ingest.store.call_cache import CallCache
from judgehouse.ingest.store.calls import Run
from judgehouse.ingest.store.database import connect
from judgehouse.ingest.store.erasing import text_columns
from judgehouse.ingest.store.pieces import MOST_BYTES, pieces
from judgehouse.ingest.store.status import status
from judgehouse.ingest.store.warehouse import open_warehouse
from judgehouse.ingest.store.writer import hold_store
from tests.calls import log_calls
from tests.fake_server import FakeServer, knowing
from tests.projects import Workspace, judge, pairs, swapped
from tests.traces import traces_in

pytestmark = pytest.mark.slow

WORD = "Zqxjkvbw"
SECRET = f'{WORD} "Müller" <response>'


def traces(workspace, word=WORD):
    return traces_in(workspace.root / "store", word)


def rows():
    own = pairs(4)
    own[0] |= {"prompt": f"About {SECRET}", "response_a": f"good {SECRET}\n" + "long " * 900, "note": SECRET}
    return own


@pytest.fixture(scope="module")
def listener():
    def quoting(body):
        said = knowing()(body)
        return f"{said} {WORD}" if isinstance(said, str) and WORD in repr(body["messages"]) else said

    with FakeServer(quoting) as server:
        yield server


@pytest.fixture(scope="module")
def original(tmp_path_factory, listener):
    """Unbuilt, with the secret in a retired row, another benchmark, an import, the journal and logs."""
    workspace = Workspace(tmp_path_factory.mktemp("secret"))
    workspace.configure(judge("j", listener, ["criteria", "reasoning"]), '[benchmarks.b]\nfiles = ["pairs.jsonl"]')
    workspace("add", workspace.write("early.jsonl", [rows()[0] | {"response_b": "early"}]), "--benchmark", "b")
    workspace("add", workspace.write("copy.jsonl", [swapped(rows()[0]) | {"id": "other"}]), "--benchmark", "c")
    workspace.write("pairs.jsonl", rows())
    workspace.write(
        "verdicts.jsonl", [{"id": "p0", "judge": "k", "protocol": "p", "verdict": "a", "reply": f"I saw {WORD}"}]
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("judgehouse.flows.judge.run.build", lambda *_: None)
        workspace.run()
    workspace("import", "verdicts.jsonl", "--benchmark", "b")
    project, case = ProjectDir(workspace.root), Case("", rows()[0]["prompt"], ())
    with closing(CallCache(project, Run("score", project.settings))) as cache:
        request = Request((Message("user", (case.task, "Scored")),))
        log_calls(cache, Model("m", "server"), [(request, Reply(WORD, "stop"))])
    for log in ("prefect/server.log", "build/dbt/logs/dbt.log"):
        workspace.write(f"store/{log}", WORD)
    return workspace


@pytest.fixture
def secret(original, tmp_path):
    return original.copy(tmp_path / "copy")


@pytest.mark.parametrize("target", [("--item", "p0"), ("--containing", SECRET.lower())])
def test_nothing_is_left_nothing_is_asked_again_and_no_file_brings_it_back(secret, listener, no_builds, target):
    assert {"raw.duckdb", "journal.sqlite", "items", "calls", "texts", "imports"} <= set(traces(secret))
    asked = len(listener.requests)
    secret("erase", "--benchmark", "b", *target, "--yes")
    assert traces(secret) == []
    for command, file in (("add", "copy.jsonl"), ("add", "early.jsonl"), ("import", "verdicts.jsonl")):
        assert "erased: 1." in secret(command, file, "--benchmark", "b").err
    assert "erased: 1." in secret.run().err
    assert (
        "erased: 1." in secret("predict", "copy.jsonl", "--benchmark", "b", "--judge", "j", "-o", "o.csv", code=2).err
    )
    assert (traces(secret), len(listener.requests)) == ([], asked)
    assert secret.raw("select list(item_id order by item_id) from items") == [(["p1", "p2", "p3"],)]


def test_the_warehouse_is_built_anew(project):
    assert "call_messages" in traces(project, "Question p17")
    calls = project.value("select count(*) from calls")
    spent = "select calls, failed_calls, prompt_tokens, completion_tokens, cost from runs where command = 'run'"
    (totals,) = project.sql(spent)
    project("erase", "--benchmark", "b", "--item", "p17", "p18", "--yes")
    assert traces(project, "Question p17") == traces(project, "Question p18") == []
    assert project.value("select count(*) from items") == 78
    assert calls * 0.95 < project.value("select count(*) from calls") < calls
    assert project.sql(spent) == [pytest.approx(totals)]
    assert "Made 0 model calls.\nThe results were up to date" in project.run().err


def test_without_a_yes_it_only_shows(secret):
    said = secret("erase", "--benchmark", "b", "--item", "p0", code=2).err
    assert ("  c  other  About" in said, "pass --yes" in said) == (True, True)
    assert "no item with the id 'p9'" in secret("erase", "--benchmark", "b", "--item", "p9", "--yes", code=2).err
    assert "Say what to erase" in secret("erase", "--yes", code=2).err
    assert "items" in traces(secret)


def test_what_other_items_share_stays(workspace, server, no_builds):
    workspace.configure(judge("j", server, ["criteria", "pointwise"]))
    given = [{"prompt": "Q", "system": name, "response": f"said by {name}" + WORD * (name in "wx")} for name in "wxyz"]
    workspace("add", workspace.write("outputs.jsonl", given), "--benchmark", "b")
    workspace.run()
    ((item,),) = workspace.raw("select item_id from items where system_a = 'w' and system_b = 'x'")
    assert "Prompts that stay" in workspace("erase", "--benchmark", "b", "--item", item, "--yes").err
    asked = len(server.requests)
    assert "erased: 2." in workspace("add", "outputs.jsonl", "--benchmark", "b").err
    workspace.run()
    assert (traces(workspace), len(server.requests)) == ([], asked)
    assert workspace.raw("select system_a, system_b from items") == [("y", "z")]


def test_no_column_is_missed_not_even_a_later_one(secret):
    """The word is put in each column that may hold a user's text, in a row that would otherwise stay."""
    with hold_store(secret.root / "store", "test") as store, store.open() as db:
        db.execute("alter table items add column later varchar; create table later as select 'a' as a, ['b'] as b")
        for table, columns in text_columns(db).items():
            required = db.execute(f"select column_name, column_type from (describe {table}) where \"null\" = 'NO'")
            empty = {"VARCHAR": "'{}'", "TIMESTAMP": "now()"}
            row = {name: "[]" if kind.endswith("]") else empty.get(kind, "1") for name, kind in required.fetchall()}
            for column in (column for column in columns if column.is_content):
                texts = {"VARCHAR": f"'{WORD}'", "VARCHAR[]": f"['{WORD}']", "VARCHAR[][]": f"[['{WORD}']]"}
                value = texts.get(column.type, f"[('{WORD}', 1)]")
                value = f"""'{{"note": "{WORD}"}}'""" if column.name == "extra" else value
                own = row | {name: f"'{column.name}'" for name in row if name.endswith("_id")} | {column.name: value}
                db.execute(f"insert into {table} ({', '.join(own)}) values ({', '.join(own.values())})")
    secret("erase", "--containing", WORD, "--yes")
    assert traces(secret) == []


def test_after_a_kill_at_any_step_the_next_command_finishes_it(secret, tmp_path, monkeypatch):
    """The store is copied before each step that changes a file, as a kill would leave it."""
    left, is_copying = [], []

    def spy(owner, name):
        def step(*arguments, **options):
            if not is_copying and "store" in str(getattr(arguments[0], "path", arguments[0])):
                is_copying.append(True)
                left.append(secret.copy(tmp_path / str(len(left))))
                is_copying.clear()
            return real(*arguments, **options)

        real = getattr(owner, name)
        patch.setattr(owner, name, step)

    with monkeypatch.context() as patch:
        for owner, name in ((Path, "rename"), (Path, "replace"), (shutil, "rmtree"), (journal.Journal, "_select")):
            spy(owner, name)
        spy(database, "discard")
        secret("erase", "--containing", WORD, "--yes")
    first, *asked = left
    assert not (first.root / "store" / handover.REQUEST).exists()
    decided = [killed for killed in asked if (killed.root / "store" / "decided").exists()]
    # Until it is decided, only the draft differs, and that is dropped.
    for killed in (asked[0], asked[asked.index(decided[0]) - 1], *decided):
        killed("benchmarks")
        assert (killed.raw("select count(*) from items"), traces(killed)) == ([(3,)], [])


def stop_an_erase(workspace, monkeypatch, *target):
    with monkeypatch.context() as patch:
        patch.setattr("judgehouse.flows.load.erase.rewrite", mock.Mock(side_effect=KeyboardInterrupt))
        assert "The erase is not finished" in workspace("erase", *target, "--yes", code=130).err


def test_a_reader_finishes_an_erase_that_was_stopped_and_all_else_refuses(project, monkeypatch):
    stop_an_erase(project, monkeypatch, "--containing", "Question p17")
    for opened in (open_warehouse(ProjectDir(project.root)), hold_store(project.root / "store", "run")):
        with pytest.raises(jh.StoreBusyError, match="An erase was stopped"), opened:
            pass
    query = "sql", "select prompt from items where item_id = 'p17'", "--format", "json"
    with handover.erasing(project.root / "store"):
        assert project(*query).rows == [{"prompt": "Question p17"}], "an erase that is at work holds up no reader"
    assert (project(*query).rows, traces(project, "Question p17")) == ([], [])


@pytest.mark.parametrize(("again", "left"), [("p0", 3), ("p1", 2)])
def test_another_erase_finishes_the_stopped_one_first(secret, monkeypatch, again, left):
    stop_an_erase(secret, monkeypatch, "--benchmark", "b", "--item", "p0")
    secret("erase", "--benchmark", "b", "--item", again, "--yes")
    assert (secret.raw("select count(*) from items"), traces(secret)) == ([(left,)], [])


@pytest.fixture
def grader(workspace, server):
    """A judge that was made before anything is erased."""
    workspace.configure(judge("j", server, ["rate"]), '[benchmarks.r.criteria]\nkind = "Is it kind?"')
    given = [{"id": name, "prompt": "One prompt", "response": f"good {name}"} for name in (WORD, "other")]
    workspace("add", workspace.write("in.jsonl", given), "--benchmark", "r")
    with jh.Project(workspace.root).judge("j", benchmark="r") as made:
        yield made


@pytest.mark.parametrize("target", [("--benchmark", "r", "--item", WORD), ("--containing", WORD)])
def test_an_erased_text_is_scored_and_not_kept_even_while_the_store_is_held(workspace, grader, target):
    workspace("erase", *target, "--yes")
    given = [{"prompt": "One prompt", "response": f"good {name}"} for name in ("new", WORD, "newer")]
    with hold_store(workspace.root / "store", "run"):
        assert [(score.calls, score.status) for score in grader.score_many(given)] == [(1, "ok")] * 3
    (workspace.root / "store" / "erased.json").write_text("[")
    assert [score.calls for score in grader.score_many(given)] == [0, 1, 0]
    assert traces(workspace) == []


@pytest.mark.parametrize("response", [f"Dear {WORD}", f"<response> {WORD}" + " long" * 2000], ids=["short", "long"])
def test_a_text_that_was_only_scored_stays_out_under_another_prompt_too(workspace, grader, response):
    grader.score(prompt="First", response=response)
    workspace("erase", "--containing", WORD, "--yes")
    for prompt in ("First", "Second"):
        assert grader.score(prompt=prompt, response=response).status == "ok"
    assert traces(workspace) == []


def test_what_is_scored_while_an_erase_waits_for_a_yes_goes_too(workspace, grader):
    def yes():
        return grader.score(prompt="Meanwhile", response=f"Dear {WORD}").calls == 1

    jh.Project(workspace.root).erase(containing=WORD, yes=yes)
    assert traces(workspace) == []


def test_a_call_that_is_answered_after_the_erase_is_not_kept(workspace, grader, server):
    asked, erased = threading.Event(), threading.Event()
    server.hold = lambda _: asked.set() or not erased.is_set()
    workspace.configure(workspace.read("judgehouse.toml").replace("timeout = 2", "timeout = 600"))
    with jh.Project(workspace.root).judge("j", benchmark="r") as patient, ThreadPoolExecutor(1) as pool:
        score = pool.submit(patient.score, prompt="One prompt", response=f"good {WORD}")
        try:
            assert asked.wait(60)
            workspace("erase", "--containing", WORD, "--yes")
        finally:
            erased.set()
        assert score.result().status == "ok"
    assert traces(workspace) == []


def test_pieces_are_short_shared_and_join_to_the_message():
    x, y = "é" * 5000, "plain\n\n<notes>\nhalf"
    shown = "<first_response>\n{}\n</first_response>\n\n<second_response>\n{}\n</second_response>\n\n"
    forth, back = pieces(shown.format(x, y)), pieces(shown.format(y, x))
    assert "".join(text for _, text in forth) == shown.format(x, y)
    assert set(forth) == set(back)
    assert max(len(text.encode()) for _, text in forth) <= MOST_BYTES


def test_a_wasteful_store_is_written_anew_with_its_rows_in_order(secret, monkeypatch):
    with connect(raw := secret.root / "store" / "raw.duckdb") as db:
        db.execute("create table ballast as select md5(range::varchar) from range(200000); checkpoint")
    secret("benchmarks")
    with connect(raw) as db:
        db.execute("drop table ballast")
    size, calls = raw.stat().st_size, secret.raw("from calls order by rowid")
    monkeypatch.setattr(writer, "SMALL_BYTES", 0)
    secret("benchmarks")
    assert raw.stat().st_size < size
    assert secret.raw("from calls order by rowid") == calls


def erase_first(workspace, where):
    item = workspace.raw(f"select item_id from items where retired_at is null and {where}")[0][0]
    return workspace("erase", "--benchmark", "b", "--item", item, "--yes")


@pytest.mark.parametrize("rival", "xy")
def test_a_response_goes_under_any_system_prompt(workspace, rival):
    given = [
        {"prompt": "What is it?", "system": name, "system_prompt": orders, "response": name + WORD * (name == "w")}
        for name, orders in (("w", "Be brief."), ("x", "Be brief."), ("y", "Be kind."), ("z", "Be brief."))
    ]
    workspace("add", workspace.write("outputs.jsonl", given), "--benchmark", "b")
    erase_first(workspace, f"system_a = 'w' and system_b = '{rival}'")
    assert "erased: 2." in workspace("add", "outputs.jsonl", "--benchmark", "b").err
    assert traces(workspace) == []
    assert workspace.raw("select system_a, system_b from items") == [({"x": "y", "y": "x"}[rival], "z")]


def test_retired_items_do_not_keep_a_prompt_and_a_longer_conversation_does(workspace):
    for night in ("one", "two"):
        given = [{"prompt": f"I am {WORD}", "system": name, "response": name + night} for name in "xy"]
        workspace("add", workspace.write("outputs.jsonl", given), "--benchmark", "b")
    assert "Prompts that stay" not in erase_first(workspace, "true").err
    assert traces(workspace) == []
    turns = [{"role": role, "content": said} for role, said in (("user", "Question p0"), ("assistant", "Yes?"))]
    given = [pairs(2)[0], pairs(2)[1] | {"prompt": [*turns, {"role": "user", "content": "Go on"}]}]
    workspace("add", workspace.write("pairs.jsonl", given), "--benchmark", "b")
    assert "Prompts that stay" in erase_first(workspace, "item_id = 'p0'").err
    assert "erased: 1." in workspace("add", "pairs.jsonl", "--benchmark", "b").err


@pytest.mark.parametrize("prompt", ["", "Yes"])
def test_a_very_short_prompt_takes_no_other_rows_along(workspace, prompt):
    workspace("add", workspace.write("in.jsonl", [pairs(1)[0] | {"prompt": prompt}]), "--benchmark", "b")
    erase_first(workspace, "true")
    later = workspace.write("later.jsonl", [pairs(2)[1] | {"response_a": prompt}])
    assert "1 new" in workspace("add", later, "--benchmark", "b").err


def test_a_pair_whose_judge_had_the_text_is_not_made_again(workspace, server, no_builds):
    script = server.script
    server.script = lambda body: f"{said} {WORD}" if isinstance(said := script(body), str) else said
    workspace.configure(judge("j", server, ["reasoning"]), '[benchmarks.b]\nfiles = ["out/*"]')
    workspace.write(f"out/{WORD}.jsonl", [{"prompt": "Q", "system": name, "response": name} for name in "xy"])
    workspace.run()
    workspace("erase", "--containing", WORD, "--yes")
    workspace("add", f"out/{WORD}.jsonl", "--benchmark", "b")
    assert (workspace.raw("from items"), "status.json" in traces(workspace)) == ([], False)


def test_generated_answers_go_and_are_not_asked_for_again(workspace, server):
    server.script = lambda body: f"<thinking>{WORD if 'Look' in str(body) else ''}</thinking>Done."
    workspace.configure(f'[systems.s]\nmodel = "m"\nurls = ["{server.url}"]')
    call = {"role": "assistant", "content": "Wait.", "tool_calls": [{"function": {"name": "look", "arguments": "{}"}}]}
    trace = [{"role": "user", "content": "Look it up"}, call, {"role": "tool", "content": "found"}]
    file = workspace.write("in.jsonl", [{"prompt": prompt, "references": ["Done."]} for prompt in (trace, "Other")])
    workspace("generate", file, "--benchmark", "b")
    other = workspace.copy(workspace.root.with_name("other"))
    erase_first(workspace, f"thought_a = '{WORD}' and response_a = 'Done.'")
    other("erase", "--containing", WORD, "--yes")
    for own in (workspace, other):
        assert "erased: 1." in own("generate", file, "--benchmark", "b").err
        assert (traces(own), sum("Look" in str(body) for body in server.requests)) == ([], 1)


def test_the_files_that_an_earlier_release_listed_lose_their_names(workspace):
    workspace.configure('[benchmarks.b]\nfiles = ["in/*"]')
    stat = (workspace.root / workspace.write(f"in/{WORD}.jsonl", pairs(1))).stat()
    listing = {f"/in/{WORD}.jsonl": [stat.st_size, stat.st_mtime_ns]}
    workspace.write("store/files_read.json", json.dumps({"b": [["in/*"], listing]}))
    workspace("erase", "--containing", WORD, "--yes")
    assert (traces(workspace), status(ProjectDir(workspace.root)).warnings) == ([], [])


@pytest.mark.parametrize("asked", ["NFC", "NFD"])
def test_a_text_goes_however_its_accents_are_composed(workspace, asked):
    name = f"Zoë Müller {WORD}"
    forms = [name, unicodedata.normalize("NFD", name), name.replace("ë", "e\u0308")]
    given = pairs(7)
    for row, (column, form) in zip(given, [(c, form) for c in ("prompt", "note") for form in forms], strict=False):
        row[column] = f"I am {form}"
    workspace("add", workspace.write("in.jsonl", given), "--benchmark", "b")
    workspace("erase", "--containing", unicodedata.normalize(asked, name), "--yes")
    assert (workspace.raw("select item_id from items"), traces(workspace)) == ([("p6",)], [])


@pytest.mark.parametrize("kind", ["pairs", "answers", "criteria"])
def test_an_annotator_goes_and_their_items_stay_current(workspace, no_builds, kind):
    graded = [{"id": f"p{n}", "prompt": f"Q{n}", "response": "good"} for n in range(3)]
    given = {
        "pairs": pairs(3),
        "answers": [row | {"references": ["good"], "label": "correct"} for row in graded],
        "criteria": [row | {"polite": "pass"} for row in graded],
    }[kind]
    given = [row | {"annotator": name} for row, name in zip(given, (WORD, "other", WORD), strict=True)]
    criteria = 'criteria = { polite = "Is it polite?" }' if kind == "criteria" else ""
    workspace.configure('[benchmarks.b]\nfiles = ["in.jsonl"]', criteria)
    workspace.write("in.jsonl", given[:2])
    workspace.run()
    workspace("erase", "--containing", WORD, "--yes")
    workspace.write("in.jsonl", [*given, given[0] | {"annotator": "other"}])
    assert "their annotator was erased: 2." in workspace.run().err
    current = "select list(item_id order by item_id) from {} where retired_at is null"
    assert workspace.raw(f"{current.format('items')} and old_sides is null") == [(["p0", "p1", "p2"],)]
    assert workspace.raw(current.format("grades" if criteria else "labels")) == [(["p0", "p1"],)]
    assert traces(workspace) == []
