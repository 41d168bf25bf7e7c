"""A sheet shuffles sides, and comes back right."""

import csv
import io

import openpyxl
import pytest

from judgehouse.flows.label.queues import blind
from judgehouse.ingest.kinds import PAIRS
from tests.releases.test_releases import RELEASES, unpack
from tests.unlabelled import labels, sample


@pytest.fixture
def filled(bare, monkeypatch):
    """Each label is for the item's own a."""
    monkeypatch.setattr("judgehouse.flows.label.sheet.refresh", lambda _: None)
    bare("sheet", "--benchmark", "b", "--size", 30, "-o", "sheet.csv")
    rows = list(csv.DictReader(io.StringIO(bare.read("sheet.csv"))))
    own_b = dict(bare.sql("select item_id, response_b from items"))
    return [row | {"label": "A" if row["response_b"] == own_b[row["id"]] else "B"} for row in rows]


def test_a_sheet_comes_back_right_sorted_and_saved_as_a_workbook(bare, filled):
    assert 8 < sum(row["label"] == "B" for row in filled) < 22
    book = openpyxl.Workbook()
    for row in [list(filled[0]), *sorted([*row.values()] for row in filled)]:
        book.active.append([cell.replace("\x1b", "") for cell in row])
    book.save(bare.root / "saved.xlsx")
    bare("add", "saved.xlsx", "--benchmark", "b")
    assert labels(bare) == {row["id"]: (1, [None]) for row in filled}
    assert len(sample(bare)) == 30


def test_a_sheet_without_its_draw_ids_is_refused_unless_it_is_said_to_mean_the_items_sides(bare, filled):
    lines = "".join(f"{row['id']},{row['label']}\n" for row in filled)
    error = bare("add", bare.write("cut.csv", f"id,label\n{lines}"), "--benchmark", "b", code=2).err
    assert "cut.csv, row" in error
    assert "restore its column `draw_id`" in error
    assert labels(bare) == {}
    bare("add", bare.write("own.csv", f"item_id,label\n{lines}"), "--benchmark", "b")
    assert labels(bare) == {row["id"]: (1 if row["label"] == "A" else -1, [None]) for row in filled}


def test_a_cut_sheet_is_refused_with_more_rows_or_fewer_and_from_a_second_annotator(bare, filled):
    def add(rows, code):
        lines = "".join(f"{row['id']},{row['label']}\n" for row in rows)
        return bare("add", bare.write("cut.csv", f"id,label\n{lines}"), "--benchmark", "b", code=code).err

    drawn = {row["id"] for row in filled}
    others = [{"id": name, "label": "A"} for (name,) in bare.sql("select item_id from items") if name not in drawn]
    for rows in ([*filled, others[0]], [row for row in filled if row["label"] == "B"][:1]):
        assert "restore its column `draw_id`" in add(rows, 2)
    add([*others, *(row for row in filled if row["label"] == "A")], 0)
    bare(
        "add", bare.write("whole.jsonl", [{n: r[n] for n in ("draw_id", "label")} for r in filled]), "--benchmark", "b"
    )
    assert "restore its column `draw_id`" in add(filled, 2)
    add([row | {"label": "A"} for row in filled], 0)
    assert {label for label, _ in labels(bare).values()} == {1}


def test_a_sheet_of_the_first_release_kept_each_items_sides(tmp_path):
    project = unpack(next(own for own in RELEASES if own.name == "d24c213"), tmp_path / "project")
    project.write("sheet.csv", project.read("sheet.csv").replace(",,draw-", ",a,draw-"))
    project("add", "sheet.csv", "--benchmark", "nightly")
    query = "select label * if(flipped, -1, 1) from labels join items using (benchmark, item_id) where benchmark = ?"
    assert project.raw(query, "nightly") == [(1,)] * 4


def test_a_context_goes_along_with_its_response():
    item = {name: name for name in PAIRS.texts} | {"system_a": "new"}
    sides = {"response_a": "response_b", "context_a": "context_b", "response_b": "response_a", "context_b": "context_a"}
    assert blind(PAIRS, item, True) == {name: name for name in PAIRS.texts} | sides
