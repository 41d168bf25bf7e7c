"""A run skips a benchmark's files only where reading them would do nothing."""

import os

import pytest

from judgehouse.flows.load import named_files
from tests.projects import pairs

pytestmark = pytest.mark.usefixtures("no_builds")

SKIPPED = "b: the files are as they were when last read."
SETTINGS = '[benchmarks.b]\nfiles = ["in"]\nreplace = true'


@pytest.fixture
def read(workspace):
    workspace.configure(SETTINGS)
    workspace.write("in/a.jsonl", pairs(3))
    assert SKIPPED not in workspace.run().err
    return workspace


def prompts(workspace):
    return sorted(prompt for (prompt,) in workspace.raw("select prompt from items where retired_at is null"))


def test_files_with_the_same_bytes_are_skipped_whatever_happens_to_other_benchmarks(read):
    read.write("in/a.jsonl", pairs(3))
    read("add", "in/a.jsonl", "--benchmark", "other")
    assert SKIPPED in read.run().err
    assert "were written after" not in read("benchmarks").err


def test_an_edit_that_keeps_a_files_size_and_time_is_read(read):
    before = (file := read.root / "in" / "a.jsonl").stat()
    file.write_text(file.read_text().replace("Question p0", "Question q0"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    read.run()
    assert prompts(read) == ["Question p1", "Question p2", "Question q0"]


def test_a_file_that_joins_or_leaves_a_folder_is_noticed(read):
    read.write("in/b.jsonl", pairs(1, name="n"))
    read.run()
    assert len(prompts(read)) == 4
    (read.root / "in" / "a.jsonl").unlink()
    read.run()
    assert prompts(read) == ["Question n0"]
    assert SKIPPED in read.run().err


@pytest.mark.parametrize(
    "command",
    [["benchmarks", "--remove", "b"], ["undo", "1"], ["add", "more.jsonl", "--benchmark", "b"]],
    ids=lambda c: c[0],
)
def test_the_files_win_again_after_a_command_changes_the_benchmark(read, command):
    before = prompts(read)
    read.write("more.jsonl", pairs(1, name="n"))
    read(*command)
    assert prompts(read) != before
    read.run()
    assert prompts(read) == before


def test_another_setting_reads_them_anew(read):
    read.configure(SETTINGS, 'map = { prompt = "id" }')
    read.run()
    assert prompts(read) == ["p0", "p1", "p2"]


def test_an_upgrade_reads_them_anew_and_a_torn_summary_does_not(read, monkeypatch):
    monkeypatch.setattr(named_files, "_code_hash", lambda: "newer")
    assert [SKIPPED in read.run().err for _ in range(2)] == [False, True]
    read.write("store/status.json", '{"torn')
    assert SKIPPED in read.run().err


def test_files_that_are_written_while_they_are_read_are_read_again(read, monkeypatch):
    def while_it_is_short(*given, reading=named_files._read):
        read.write("in/a.jsonl", pairs(5)[:4])
        added = reading(*given)
        read.write("in/a.jsonl", pairs(5))
        return added

    read.write("in/a.jsonl", pairs(5))
    os.utime(read.root / "in" / "a.jsonl", (0, 0))
    with monkeypatch.context() as patch:
        patch.setattr(named_files, "_read", while_it_is_short)
        read.run()
    read.run()
    assert len(prompts(read)) == 5


def test_a_label_that_has_lost_its_item_is_reported_at_once_and_refused_by_the_next_run(read):
    read.write("in/labels.jsonl", [{"id": "p1", "label": "a"}, {"id": "p2", "label": "a"}])
    read.write("in/a.jsonl", pairs(2))
    assert "labels.jsonl, row 2: this labels an item that was just removed. Rows that do so: 1." in read.run().err
    assert "has no item with the id 'p2'" in read.run(code=2).err


def test_a_warning_comes_on_every_run(read):
    read.write("in/empty.jsonl", "")
    assert ["No rows in in/empty.jsonl" in read.run().err for _ in range(2)] == [True, True]
