"""A preview is what `compare` and `check` find, with nothing written."""

import re

import pytest

import judgehouse as jh
from judgehouse.ingest.store.writer import hold_store


def figures(row):
    return {name: value for name, value in row.items() if not name.endswith(("_id", "_at"))}


def test_a_preview_agrees_with_compare_and_check(graded, judged, tmp_path):
    pairs, rubric = (jh.Project(own.copy(tmp_path / own.root.name).root) for own in (judged, graded))
    for project, systems, options in (
        (pairs, ("old", "new"), {"by": "category"}),
        (rubric, ("weak", "strong"), {"judge": "both", "criterion": "clear"}),
    ):
        seen, real = project.preview(*systems, **options), project.compare(*systems, **options)
        assert figures(seen.row) == figures(real.row)
        assert (seen.verdict, seen.slice_table, seen.worst_table) == (real.verdict, real.slice_table, real.worst_table)
    options = {"judge": "j", "require": {"clear": 3}, "by": "category"}
    # A preview knows no file's age, and asks for no reasons.
    real = re.sub(
        r"(The responses were written|To have the judge say why) .*\n", "", repr(rubric.check("middling", **options))
    )
    assert repr(rubric.preview("middling", **options)) == real


def test_a_preview_works_beside_a_writer_and_changes_no_file(project):
    def files():
        return {path: path.stat().st_mtime_ns for path in project.root.rglob("*")}

    with hold_store(project.root / "store", "run"):
        before = files()
        assert jh.Project(project.root).preview("new", "old").row["n"] == 80
        assert files() == before


@pytest.mark.parametrize(
    ("systems", "options", "message"),
    [
        (("new", "older"), {}, "older"),
        (("new", "new"), {}, "two different"),
        (("new",), {}, "no criteria"),
        (("new", "old"), {"by": "kategory"}, "category"),
        (("new", "old"), {"require": {"clear": 3}}, "one system"),
    ],
)
def test_a_slip_is_named(judged, systems, options, message):
    with pytest.raises(jh.InputError, match=message):
        jh.Project(judged.root).preview(*systems, **options)
