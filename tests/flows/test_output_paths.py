"""No output takes the place of an input, a setting or a file of the store."""

from contextlib import chdir

import pytest

import judgehouse as jh
from judgehouse.ingest.store.writer import hold_store
from tests.projects import pairs


@pytest.fixture(scope="module")
def fed(judged, tmp_path_factory):
    """With inputs of every origin, and links to them."""
    project = judged.copy(tmp_path_factory.mktemp("fed") / "project")
    project.write("later/more.jsonl", pairs(1, name="later"))
    project.write("sub/labels.jsonl", [{"id": "p0", "label": "tie"}])
    project.write("sub/verdicts.csv", "id,judge,protocol,verdict\np0,k,p,a\n")
    project.write("new.jsonl", pairs(1, name="new"))
    project.write("rules.html", "Be fair.")
    project.write("own.json", "{{ prompt }}")
    project("export", "--benchmark", "b", "--judge", "j", "-o", "head.json")
    with chdir(project.root / "sub"):
        jh.Project().add("labels.jsonl", benchmark="b")
        jh.Project().import_verdicts("verdicts.csv", benchmark="b")
    project.extend('[benchmarks.c]\nfiles = ["absent.csv", "later/*"]\nguidelines = "rules.html"\nhead = "head.json"')
    project.extend('[protocols.own]\ntemplate = "own.json"')
    for link, target in (("link.csv", "pairs.jsonl"), ("settings.json", "judgehouse.toml"), ("door", "store")):
        (project.root / link).symlink_to(target)
    (project.root / "raw.csv").symlink_to("store/raw.duckdb")
    (project.root / "hard.csv").hardlink_to(project.root / "pairs.jsonl")
    return project


INPUTS = ("pairs.jsonl", "sub/../pairs.jsonl", "link.csv", "hard.csv", "later/more.jsonl")
ADDED = ("sub/labels.jsonl", "sub/verdicts.csv")
SETTINGS = ("head.json", "settings.json", "own.json")
STORE = ("store/status.json", "door/erased.json", "raw.csv")


def refused(project, *command, output):
    before = (project.root / output).read_bytes()
    assert "Name another output." in project(*command, "-o", output, code=2).err
    assert (project.root / output).read_bytes() == before


@pytest.mark.parametrize("output", [*INPUTS, *ADDED, *SETTINGS, *STORE])
def test_every_spelling_is_refused_also_while_a_run_holds_the_store(fed, output):
    with hold_store(fed.root / "store", "run"):
        refused(fed, "export", "leaderboard", output=output)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("export --benchmark b --judge j", "head.json"),
        ("report", "rules.html"),
        ("predict new.jsonl --benchmark b --judge j", "sub/labels.jsonl"),
        ("predict new.jsonl --benchmark b --judge j", "new.jsonl"),
        ("pick new.jsonl --benchmark b", "sub/labels.jsonl"),
        ("pick new.jsonl --benchmark b", "new.jsonl"),
        ("pick --benchmark b", "later/more.jsonl"),
        ("sheet --benchmark b", "store/status.json"),
        ("export from'new.jsonl'", "new.jsonl"),
    ],
)
def test_every_command_refuses(fed, command, output):
    refused(fed, *command.split(), output=output)


def test_a_benchmark_is_exported_again_until_its_files_are_added(project):
    for _ in range(2):
        project("export", "--benchmark", "b", "-o", "out")
    project("add", "out/items.jsonl", "--benchmark", "copy")
    assert "is also an input" in project("export", "--benchmark", "b", "-o", "out", code=2).err
    (project.root / "store" / "status.json").unlink()
    assert "is also an input" in project("export", "--benchmark", "b", "-o", "out", code=2).err
    assert "is in the store" in project("export", "--benchmark", "b", "-o", "store/out", code=2).err
    assert not (project.root / "store" / "out").exists()
