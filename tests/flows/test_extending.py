"""A project's own protocols, heads and dbt models, and pinning."""

import json
import re
import shutil

import pytest

from judgehouse import Reporter
from judgehouse.flows.build import changes
from judgehouse.flows.session import open_session
from judgehouse.heads.methods import METHODS
from judgehouse.ingest import ids
from judgehouse.ingest.project import ProjectDir
from tests.reference import DOCS

pytestmark = pytest.mark.slow

OWN_HEADS = """
import numpy as np
from judgehouse import Head


class Median(Head):
    def decision_function(self, evidence):
        return np.median(np.nan_to_num(evidence.preference), axis=1)


class Lopsided(Median):
    def decision_function(self, evidence):
        return super().decision_function(evidence) + 1
"""
BAER = "select item_id, head_id, score from predictions where method = 'baer' order by all"


def test_an_own_protocol_and_head_are_scored_and_leave_a_pinned_head_as_it_was(project, judged):
    head_id = judged.value("select head_id from heads")
    project.write("mine.j2", "Is {{ first }} or {{ second }} kinder?")
    project.write("own.py", OWN_HEADS)
    project.extend(f'head = "{head_id}"', '[protocols.mine]\ntemplate = "mine.j2"')
    project.extend(*(f'[heads.{name.lower()}]\nfile = "own.py"\nclass = "{name}"' for name in ("Median", "Lopsided")))
    assert "[heads.lopsided], for j on b: ValueError: it is not symmetric" in project.run(code=1).err
    accuracy = dict(project.sql("select method, accuracy from leaderboard where split = 'all'"))
    assert min(accuracy["mine"], accuracy["median"]) > 0.75
    assert "lopsided" not in accuracy
    assert project.sql(BAER) == judged.sql(BAER)
    assert project.sql("select head_source from conditions") == [("pinned",)]


def test_new_development_labels_make_a_new_version_and_keep_the_old(project, judged):
    item_id = judged.value("select min(item_id) from items where split = 'calibration' and label = 1")
    project("add", project.write("labels.csv", f"id,label\n{item_id},b\n"), "--benchmark", "b")
    project("build")
    old, new = project.sql("select head_id, is_current, parameters from heads order by frozen_at")
    assert (old[:2], new[1]) == ((judged.value("select head_id from heads"), False), True)
    assert all(expert["protocol_version"] for expert in json.loads(new[2])["experts"])


def test_own_models_are_built_with_ours_and_one_that_fails_stops_neither(project):
    project.write("models/best.sql", "select max(accuracy) as top from {{ ref('leaderboard') }}")
    project.write("models/deep/broken.sql", "select no_such_column from {{ ref('items') }}")
    assert "broken" in project("build", code=1).err
    assert project.value("from custom.best") == project.value("select max(accuracy) from leaderboard")

    project.write("models/deep/broken.sql", "select * from {{ ref('no_such_model') }}")
    assert "no_such_model" in project("build", code=1).err
    assert project.sql("select status from runs order by started_at") == [("succeeded",), ("failed",), ("failed",)]


def test_the_architecture_pages_method_is_one_file_and_one_registration(project, judged, monkeypatch):
    (source,) = re.findall(r"```python\n(# heads/methods/median.py.*?)```", (DOCS / "internals.md").read_text(), re.S)
    exec(source, module := {})
    monkeypatch.setitem(METHODS, "median", module["MEDIAN"])
    # A real registration edits the code, which makes the next build start from scratch too.
    (project.root / "store" / "warehouse.duckdb").unlink()
    project("build")
    assert project.value("select accuracy from leaderboard where method = 'median' and split = 'all'") > 0.75
    assert project.value("select count(*) from head_gates where challenger = 'median'") == 1


def test_a_change_of_procedure_makes_the_build_stale(project, tmp_path, monkeypatch):
    shutil.copytree(ids._PACKAGE, copy := tmp_path / "package", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(ids, "_PACKAGE", copy)
    with open_session(ProjectDir(project.root), "build", Reporter()) as session:
        assert changes.is_up_to_date(session)
        (file := copy / "heads/learners/selection.py").write_text(
            file.read_text().replace("PROCEDURE = ", "PROCEDURE = 9")
        )
        assert not changes.is_up_to_date(session)
