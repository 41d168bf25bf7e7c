"""Who can read the store: git, and the machine's other users."""

import os
import shutil
import stat
import subprocess

import pytest

import judgehouse as jh
from judgehouse.app import sample
from judgehouse.ingest.store import writer
from tests.projects import Workspace, judge, pairs


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def modes(folder):
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}


def staged(root):
    for command in ("init -q", "add .", "ls-files"):
        said = subprocess.run(["git", *command.split()], cwd=root, check=True, capture_output=True, text=True)
    return said.stdout.split()


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_git_ignores_a_new_store_and_one_that_an_earlier_release_made(project, tmp_path):
    jh.Project.init(tmp_path / "new").add(pairs(1), benchmark="b")
    Workspace(tmp_path / "new" / ".judgehouse")("benchmarks")
    assert staged(tmp_path / "new") == [".judgehouse/judgehouse.toml", "judgehouse.toml"]
    (project.root / "store" / ".gitignore").unlink()
    project("sql", "select 1")
    assert staged(project.root) == ["guidelines.md", "judgehouse.toml", "pairs.jsonl"]


def test_init_does_not_hide_a_folder_of_the_users_own(tmp_path):
    (tmp_path / "store").mkdir()
    (tmp_path / "store" / "cart.js").touch()
    with pytest.raises(jh.InputError, match="has other files"):
        jh.Project.init(tmp_path)
    assert [path.name for path in tmp_path.rglob("*")] == ["store", "cart.js"]


def test_a_new_store_is_private(judged, workspace, server, tmp_path):
    workspace.configure(judge("j", server, ["rate"]), '[benchmarks.r.criteria]\nkind = "Is it kind?"')
    with jh.Project(workspace.root).judge("j", benchmark="r") as scorer:
        scorer.score(prompt="Q", response="R")
    sample.unpack(tmp_path / "demo", is_recorded=True)
    for own, file in (
        (judged, "warehouse.duckdb"),
        (workspace, "journal.sqlite"),
        (Workspace(tmp_path / "demo"), "raw.duckdb"),
    ):
        found = modes(own.root / "store")
        assert (modes(own.root)["store"], found[file]) == (0o700, 0o600)
        assert [
            name for name, mode in found.items() if mode & 0o077 and not name.endswith((".lock", ".gitignore"))
        ] == []


def test_every_rewrite_keeps_the_modes_that_the_user_set(project, monkeypatch):
    project("export", "items", "-o", "items.parquet")
    wanted = {"raw.duckdb": 0o640, "warehouse.duckdb": 0o664, "status.json": 0o604, "build": 0o710}
    for name, mode in (wanted | {".": 0o750, "../items.parquet": 0o640}).items():
        (project.root / "store" / name).chmod(mode)
    monkeypatch.setattr(writer, "SMALL_BYTES", 0)
    for command in ("compare new old", "erase --containing p17 --yes", "export items -o items.parquet"):
        project(*command.split())
        assert modes(project.root / "store").items() >= wanted.items(), command
    assert modes(project.root).items() >= {"store": 0o750, "items.parquet": 0o640}.items()
