"""A command parses each of its files once, and holds only so much of a large one."""

import gzip
import json
import os
import sys
import tracemalloc
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from judgehouse.ingest import parse_cache
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.parse_cache import parsing_once
from judgehouse.ingest.readers import ReadOptions, describe_files, read_items, read_rows
from judgehouse.ingest.readers.files import opening
from tests.ingest.readers.test_files import delimited
from tests.ingest.readers.test_limits import book, parquet_of
from tests.projects import Workspace, judge, pairs

OPTIONS = ReadOptions()


class Opens:
    """Counts files by name: those that a reader opens, and those that other code does, as for a digest."""

    def __init__(self):
        self.parsed, self.others, self.is_on = Counter(), Counter(), False

    def __call__(self, event, arguments):
        if self.is_on and event == "open" and isinstance(arguments[0], str | os.PathLike) and arguments[1] == "r":
            frame = sys._getframe()
            while frame and frame.f_code is not opening.open_bytes.__code__:
                frame = frame.f_back
            (self.parsed if frame else self.others)[Path(arguments[0]).name] += 1


@cache
def hook():
    """An audit hook cannot be removed, so there is one for all tests."""
    sys.addaudithook(counter := Opens())
    return counter


@pytest.fixture
def opens():
    counter = hook()
    counter.parsed, counter.others, counter.is_on = Counter(), Counter(), True
    yield counter
    counter.is_on = False


def responses(text, count):
    return delimited([["prompt", "response"], *([f"Question {n}", f"{text} {n}"] for n in range(count))])


@pytest.mark.parametrize("command", ["compare new.csv old.csv", "check new.csv --criterion relevant"])
def test_a_first_answer_parses_each_file_once(tmp_path, server, opens, monkeypatch, command):
    monkeypatch.setattr(parse_cache, "MOST_BYTES", 0)
    here = Workspace(tmp_path)
    (tmp_path / "judgehouse.toml").unlink()
    # A prompt that only one file has is warned of, which makes the gate look at the files once more.
    here.write("new.csv", responses("good good", 24))
    here.write("old.csv", responses("good", 23))
    here(*command.split(), "--model", "m", "--url", server.url)
    assert opens.parsed == {name: 1 for name in command.split() if name.endswith(".csv")}
    assert max(opens.others[name] for name in opens.parsed) <= 1


@pytest.mark.parametrize("room", [0, parse_cache.MOST_BYTES])
def test_add_and_run_parse_a_file_once_whether_or_not_it_fits(workspace, server, no_builds, opens, monkeypatch, room):
    monkeypatch.setattr(parse_cache, "MOST_BYTES", room)
    workspace.configure(judge("j", server, ["direct"]), '[benchmarks.named]\nfiles = ["named.jsonl"]')
    workspace.write("named.jsonl", pairs(30))
    files = [workspace.write(f"{name}.jsonl", pairs(30, name=name)) for name in ("one", "two")]
    assert "60 new" in workspace("add", *files, "--benchmark", "given").err
    assert "30 new" in workspace.run("--limit", 1).err
    assert opens.parsed == {"one.jsonl": 1, "two.jsonl": 1, "named.jsonl": 1}
    assert max(opens.others[name] for name in opens.parsed) <= 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", lambda: json.dumps(pairs(30)).encode()),
        ("a.jsonl.gz", lambda: gzip.compress("\n".join(map(json.dumps, pairs(30))).encode())),
        ("a.xlsx", book),
        ("a.parquet", lambda: parquet_of(pairs(1)[0])),
    ],
)
def test_every_format_is_opened_once(tmp_path, opens, name, content):
    (tmp_path / name).write_bytes(content())
    with parsing_once():
        (description,) = describe_files([name], OPTIONS, tmp_path)
        first, second = (list(read_items([name], OPTIONS, tmp_path)) for _ in range(2))
    assert (opens.parsed, description.layout) == ({name: 1}, "pairs")
    assert first == second == list(read_items([name], OPTIONS, tmp_path))


def test_a_folder_of_small_files_is_parsed_once(workspace, opens):
    names = [Path(workspace.write(f"many/{n}.jsonl", pairs(30, name=f"f{n}-"))).name for n in range(9)]
    with parsing_once():
        assert len(list(read_items(["many"], OPTIONS, workspace.root))) == 270
    assert opens.parsed == dict.fromkeys(names, 1)


@pytest.mark.parametrize("room", [0, 30_000, 10**9])
def test_readers_that_overtake_each_other_get_every_row(workspace, monkeypatch, room):
    monkeypatch.setattr(parse_cache, "MOST_BYTES", room)
    names = [workspace.write(f"{name}.jsonl", pairs(60, name=name)) for name in "abc"]
    expected = [list(read_rows([name], OPTIONS, workspace.root)) for name in names]
    with parsing_once():
        paused = [read_rows([name], OPTIONS, workspace.root) for name in names]
        heads = [[next(rows) for _ in range(taken)] for rows, taken in zip(paused, (5, 40, 5), strict=True)]
        assert [list(read_rows([name], OPTIONS, workspace.root)) for name in names] == expected
        assert [[*head, *rows] for head, rows in zip(heads, paused, strict=True)] == expected


def test_a_fault_stops_every_reader_and_is_not_taken_for_the_end(tmp_path):
    whole = gzip.compress("\n".join(map(json.dumps, pairs(3000))).encode())
    (tmp_path / "a.jsonl.gz").write_bytes(whole[:-100])
    with parsing_once():
        for _ in range(2):
            with pytest.raises(InputError, match="cannot be read"):
                list(read_rows(["a.jsonl.gz"], OPTIONS, tmp_path))


def test_a_file_is_parsed_anew_once_it_is_written_or_read_otherwise(tmp_path):
    def prompts(**options):
        return [row.values["prompt"] for row in read_rows(["a.csv"], ReadOptions(**options), tmp_path)]

    with parsing_once():
        (tmp_path / "a.csv").write_text("prompt\né\n", encoding="utf-8")
        assert (prompts(), prompts(encoding="cp1252")) == (["é"], ["Ã©"])
        (tmp_path / "a.csv").write_text("prompt\nanother\n")
        assert prompts() == ["another"]


def test_rows_bear_the_name_that_each_reader_gave(workspace, opens):
    workspace.write("a.jsonl", json.dumps(pairs(1)[0]) + "\nno JSON\n")
    with parsing_once():
        for name in ("a.jsonl", "./a.jsonl"):
            assert [row.origin for row in read_rows([name], OPTIONS, workspace.root)] == [(name, 1), (name, 2)]
    assert opens.parsed == {"a.jsonl": 1}


def test_a_large_file_streams_in_bounded_memory(tmp_path, opens, monkeypatch):
    monkeypatch.setattr(parse_cache, "MOST_BYTES", 1_000_000)
    line = json.dumps({"id": "x", "prompt": "p" * 20_000, "response_a": "a", "response_b": "b"}) + "\n"
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(line.encode() * 100) * 20)
    tracemalloc.start()
    try:
        with parsing_once():
            assert sum(1 for _ in read_items(["a.jsonl.gz"], OPTIONS, tmp_path)) == 2000
        assert tracemalloc.get_traced_memory()[1] < 4_000_000
    finally:
        tracemalloc.stop()
    assert opens.parsed == {"a.jsonl.gz": 1}
