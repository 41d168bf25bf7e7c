"""dbt renders the models once for a user, and the builds after that run its SQL without it."""

import re
import tempfile

import pytest

from judgehouse.flows.build import dbt, passes, rendering
from judgehouse.ingest.errors import JudgehouseError


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache folder, in a process that has rendered nothing."""
    monkeypatch.setattr(rendering, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(rendering, "_RENDERED", {})
    return tmp_path / "cache"


@pytest.fixture
def rendered():
    return rendering.rendered_passes()


def test_no_model_reads_what_may_differ_between_stores():
    files = [file for part in ("models", "macros", "tests") for file in (dbt.DBT_PROJECT / part).rglob("*.*")]
    varying = re.compile(r"\b(var|env_var|run_query|statement)\(|adapter\.|run_started_at|invocation_id")
    assert [file.name for file in files if varying.search(file.read_text("utf-8"))] == []


@pytest.mark.slow
def test_damaged_sql_is_rendered_again_and_then_needs_no_dbt(rendered, cache, tmp_path, monkeypatch):
    cache.mkdir()
    (cache / rendering._key()).write_text('[[{"name": "int_')
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    assert rendering.rendered_passes() == rendered
    assert list(temporary.iterdir()) == []
    rendering._RENDERED.clear()
    monkeypatch.setattr(dbt, "Dbt", None)
    rendering.warm_up()
    assert rendering.rendered_passes() == rendered


@pytest.mark.slow
def test_a_dbt_that_died_and_a_cache_that_cannot_be_written_cost_only_time(rendered, cache):
    cache.write_text("A file is in the folder's place.")
    rendering.warm_up()
    (started,) = rendering._STARTED.values()
    started._dbt.process.kill()
    started._dbt.process.wait()
    rendering.warm_up()
    assert rendering.rendered_passes() == rendered


@pytest.mark.slow
def test_a_model_that_cannot_be_rendered_is_named_and_not_kept(cache, tmp_path, monkeypatch):
    (dbt.copy_project(tmp_path / "broken") / "models" / "marts" / "build.sql").write_text("{{ ref('nothing') }}")
    monkeypatch.setattr(dbt, "DBT_PROJECT", tmp_path / "broken")
    with pytest.raises(JudgehouseError, match=r"build\.sql"):
        rendering.rendered_passes()
    assert not cache.exists()


def test_a_ctrl_c_inside_the_statistics_is_an_interrupt(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(passes, "Sums", interrupt)
    with pytest.raises(KeyboardInterrupt), passes.open_build(tmp_path / "s.duckdb", tmp_path / "w.duckdb") as db:
        passes._execute(db, "model", "create table t as select estimate([range], true) from range(3)")
