"""Ctrl-C at the moments when DuckDB calls back into Python, and turns it into an error of its own."""

import inspect
import sys
from contextlib import contextmanager
from itertools import count
from unittest import mock

import duckdb
import pytest

import judgehouse as jh
from judgehouse.ingest.errors import interruptible_queries
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store import call_cache
from judgehouse.ingest.store.database import append, keys, scalar
from judgehouse.ingest.store.revisions import mark_published
from judgehouse.ingest.store.status import status
from judgehouse.ingest.store.writer import hold_store
from tests.projects import judge, pairs


@contextmanager
def ctrl_c(is_due):
    """It lands in this thread, at the start of the first Python function for whose frame `is_due` holds."""

    def press(frame, event, _):
        # A generator may be running only to be finalized, and Python drops what is raised then.
        if event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR and is_due(frame):
            raise KeyboardInterrupt

    sys.setprofile(press)
    try:
        yield
    finally:
        sys.setprofile(None)


def is_reading_a_schema(frame):
    """DuckDB reads an object through helpers that are written in Python."""
    return frame.f_code.co_name == "_schema_capsule"


def test_it_is_an_interrupt_at_every_step_of_reading_an_object():
    def work(db):
        with keys(db, ["a"]):
            scalar(db, "select count(*) from keys")
        append(db, "texts", [{"text": "a"}])

    wordings = set()
    with duckdb.connect(config={"threads": 1}) as root:
        work(root.execute("create table texts (text varchar)").cursor())
        for step in count():
            frames, db = count(), root.cursor()
            try:
                with interruptible_queries(), ctrl_c(lambda _, at=step, frames=frames: next(frames) == at):
                    work(db)
            except KeyboardInterrupt as interrupt:
                wordings.add(str(interrupt.__context__))
            else:
                if next(frames) <= step:
                    break
    assert any("registered" in wording for wording in wordings)


def test_another_fault_stays_what_it_is():
    with pytest.raises(duckdb.Error), interruptible_queries(), duckdb.connect() as db:
        db.execute("select error('KeyboardInterrupt')").fetchall()


def test_a_run_exits_with_130_and_every_answered_call_is_saved(workspace, server, no_builds):
    workspace.configure(judge("j", server, ["direct", "reasoning"], "concurrency = 1"))
    workspace("add", workspace.write("in.jsonl", pairs(8)), "--benchmark", "b")
    with hold_store(workspace.root / "store", "build") as store, store.open() as db:
        mark_published(db, "none")
    assert not status(ProjectDir(workspace.root)).is_unbuilt
    with ctrl_c(lambda frame: len(server.requests) > 2 and is_reading_a_schema(frame)):
        workspace.run(code=130)
    ((saved,),) = workspace.raw("select count(*) from calls")
    # One request may have been open.
    assert saved in (len(server.requests), len(server.requests) - 1)
    assert workspace.raw("select status from runs") == [("interrupted",)]
    assert [run["calls"] for run in status(ProjectDir(workspace.root)).cut_short] == [saved]
    assert status(ProjectDir(workspace.root)).is_unbuilt


def test_scoring_raises_the_interrupt_and_the_judge_still_works(workspace, server):
    def half_a_query(db, *_):
        db.execute("from range(10)")
        raise KeyboardInterrupt

    workspace.configure(judge("j", server, ["rate"]), '[benchmarks.r.criteria]\npolite = "Is it polite?"')
    with jh.Project(workspace.root).judge("j", benchmark="r") as scorer:
        with pytest.raises(KeyboardInterrupt), ctrl_c(is_reading_a_schema):
            scorer.score(prompt="Well?", response="good")
        # Between a query and the fetching of its rows, which leaves the connection busy.
        with pytest.raises(KeyboardInterrupt), mock.patch.object(call_cache, "stored_replies", half_a_query):
            scorer.score(prompt="Well?", response="good")
        assert scorer.score(prompt="Well?", response="good").status == "ok"
