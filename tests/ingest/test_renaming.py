"""Windows refuses to replace a file that is open. Here a stand-in refuses as it would."""

from pathlib import Path

import pytest

from judgehouse.ingest import writing
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.store.publishing import publishing
from judgehouse.ingest.writing import write_rows


@pytest.fixture
def refuse(monkeypatch):
    def start(times, is_windows=True):
        replace, left = Path.replace, iter(range(times))

        def refusing(fresh, path):
            if next(left, None) is not None:
                raise PermissionError(13, "Access is denied")
            return replace(fresh, path)

        monkeypatch.setattr(Path, "replace", refusing)
        monkeypatch.setattr(writing, "LOCKS_OPEN_FILES", is_windows)
        monkeypatch.setattr(writing, "_SECONDS_BETWEEN", 0)

    return start


def test_a_build_is_published_once_the_readers_have_let_go(tmp_path, refuse):
    (published := tmp_path / "warehouse.duckdb").write_text("old")
    refuse(5)
    with publishing(tmp_path / "built.duckdb", published):
        pass
    assert b"DUCK" in published.read_bytes()[:20]


def test_a_file_that_stays_open_is_named_and_left_whole(tmp_path, refuse):
    (output := tmp_path / "board.csv").write_text("old")
    refuse(10_000)
    with pytest.raises(InputError, match=r"board\.csv.*Close any program"):
        write_rows(output, ["a"], [[1]])
    assert output.read_text() == "old"


def test_elsewhere_a_refusal_is_final(tmp_path, refuse):
    refuse(1, is_windows=False)
    with pytest.raises(InputError, match=r"Access is denied\.$"):
        write_rows(tmp_path / "board.csv", ["a"], [[1]])
