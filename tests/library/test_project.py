"""The library gives what the commands give."""

import asyncio
import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import typer

import judgehouse as jh
from judgehouse.app.cli import cli
from tests.projects import Workspace, pairs

NOT_IN_THE_LIBRARY = {"demo", "serve", "ui"}
ONLY_FOR_PRINTING = {"details", "format", "all_"}
STORED = "select columns(lambda c: c not in ('source', 'file_id', 'added_at', 'retired_at')) from {} order by item_id"


def test_each_command_is_a_method_whose_keywords_are_its_flags():
    for name, command in typer.main.get_command(cli).commands.items():
        if name not in NOT_IN_THE_LIBRARY:
            # A command that also takes a file with no project has a class method for that.
            names = (name.replace("import", "import_verdicts"), f"{name}_file", f"{name}_files")
            methods = [getattr(jh.Project, own) for own in names if hasattr(jh.Project, own)]
            keywords = [keyword for method in methods for keyword in inspect.signature(method).parameters]
            flags = {flag.name.removeprefix("no_") for flag in command.params if flag.opts[0].startswith("--")}
            keywords += ["undo"] * hasattr(jh.Project, f"undo_{name}")
            assert flags - {"project"} - ONLY_FOR_PRINTING <= set(keywords), name


@pytest.mark.parametrize("use", ["leaderboard", "rank", "audit", "benchmarks"])
def test_a_frame_has_the_rows_of_the_command(judged, use):
    frame = getattr(jh.Project(judged.root), use)()
    pd.testing.assert_frame_equal(frame, pd.DataFrame(judged(use, "--format", "json").rows))
    assert len(frame)


def test_notes_come_with_the_frame(judged):
    assert any("Fitted on only" in note for note in jh.Project(judged.root).leaderboard().attrs["notes"])


@pytest.mark.parametrize(
    ("use", "arguments", "command"),
    [
        ("leaderboard", {"judge": "k"}, "leaderboard --judge k"),
        ("sql", {"query": "selec"}, "sql selec"),
        ("add", {"data": "absent.csv", "benchmark": "b"}, "add absent.csv --benchmark b"),
        ("add", {"data": [], "benchmark": ""}, "add x.csv --benchmark="),
        ("compare", {"system": "a", "other_system": "b", "min_coverage": 9}, "compare a b --min-coverage 9"),
    ],
)
def test_an_error_is_typed_and_has_the_commands_message(judged, use, arguments, command):
    with pytest.raises(jh.InputError) as raised:
        getattr(jh.Project(judged.root), use)(**arguments)
    assert judged(*command.split(), code=2).err == f"Error: {raised.value}\n"


@pytest.mark.parametrize(
    ("use", "arguments", "message"),
    [
        ("leaderboard", {"view": "gain"}, "Did you mean 'gains'"),
        ("run", {"limit": 0}, "--limit: write a whole number"),
        ("add", {"data": {"prompt": "p"}, "benchmark": "b"}, "or a list of dicts, and not a dict"),
        ("add", {"data": [], "benchmark": "b", "map": ["prompt=Q"]}, "as dicts"),
        ("add", {"data": [{"prompt": "p", "response_a": "x", "response_b": None}], "benchmark": "b"}, "row 1"),
        ("judge", {"judge": "j"}, "Name a judge and a benchmark"),
        ("judge", {"judge": "k", "benchmark": "b"}, "Unknown judge 'k'"),
        ("judge", {"head": "absent.json"}, "absent.json"),
    ],
)
def test_bad_arguments_that_only_python_can_give(judged, use, arguments, message):
    with pytest.raises(jh.InputError, match=message):
        getattr(jh.Project(judged.root), use)(**arguments)


ANSWERS = [
    {"id": 1, "prompt": "p", "response": "x", "references": ["x", "y"], "label": 1, "category": "c", "mine": 0.5},
    {"id": 2, "prompt": "q", "response": "y", "references": ["z"], "label": None, "category": None, "mine": None},
    {"id": 3, "prompt": "r", "response": "z", "references": ["z"], "label": 0, "category": "c", "mine": 2.5},
]


def with_arrays(rows):
    return pd.DataFrame([row | {"references": np.array(row["references"])} for row in rows], index=[9, 9, 4])


@pytest.mark.parametrize(
    "shape",
    [
        list,
        iter,
        pd.DataFrame,
        pl.DataFrame,
        with_arrays,
        lambda rows: pd.DataFrame(rows).set_index("id"),
        lambda rows: pd.DataFrame(rows).convert_dtypes(),
        lambda rows: pd.DataFrame(rows).astype({"category": "category"}),
    ],
)
def test_a_frame_gives_the_same_result_as_the_file(workspace, tmp_path, shape):
    workspace("add", workspace.write("in.jsonl", ANSWERS), "--benchmark", "b")
    assert jh.Project.init(tmp_path / "other").add(shape(ANSWERS), benchmark="b").new == 3
    for table in ("items", "labels"):
        assert Workspace(tmp_path / "other").raw(STORED.format(table)) == workspace.raw(STORED.format(table))


def test_it_runs_inside_an_event_loop_and_a_snapshot_keeps_its_build(project):
    async def notebook():
        library = jh.Project(project.root)
        with library.snapshot() as before:
            library.add(pairs(1, name="more"), benchmark="b")
            assert library.run().calls > 0
            return [each.sql("select count(*) as n from items").n[0] for each in (before, library)]

    assert asyncio.run(notebook()) == [80, 81]


def test_importing_it_is_light_and_changes_no_global_state():
    script = """
import logging, os, signal, sys, threading, warnings
state = lambda: (dict(os.environ), logging.root.handlers[:], warnings.filters[:], sys.path[:], threading.active_count(),
    signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM))
before = state()
import judgehouse
assert state() == before
assert not {"duckdb", "numpy", "pandas", "pydantic"} & set(sys.modules)
assert all(getattr(judgehouse, name) for name in judgehouse.__all__)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
