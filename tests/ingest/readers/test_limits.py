"""A small file that would take minutes or gigabytes is refused with its limit, or is simply read."""

import gzip
import io
import json
import tracemalloc
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.conversations import split_thought
from judgehouse.ingest.readers.files import json_rows, workbook
from tests.ingest.readers.test_files import EXPECTED, HEADER, LINES, ROWS, delimited, read

ROW = {"prompt": "p", "response_a": "x", "response_b": "y"}


def zipped(parts):
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def book(change=lambda book: None):
    made = openpyxl.Workbook()
    for row in (HEADER, *ROWS[:2]):
        made.active.append(row)
    change(made)
    made.save(file := io.BytesIO())
    return file.getvalue()


def book_of(rows, texts=""):
    with ZipFile(io.BytesIO(book())) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    sheet = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
    return zipped(parts | {"xl/worksheets/sheet1.xml": sheet, "xl/sharedStrings.xml": f"<sst>{texts}</sst>"})


def parquet_of(row):
    parquet.write_table(pa.table({name: [value] for name, value in row.items()}), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(("cell", "span"), [("ZZ100000", "100,000 rows of 702"), ("XFD1048576", "1,048,576 rows of")])
def test_a_stray_cell_far_from_the_table_is_named(tmp_path, cell, span):
    with pytest.raises(InputError, match=f"sheet Sheet: with cell {cell} it spans {span}.*10,000,000 cells.*stray"):
        read(tmp_path, "a.xlsx", book(lambda made: made.active.__setitem__(cell, "x")))


def test_a_stray_cell_near_the_table_is_a_bad_row(tmp_path):
    *good, bad = read(tmp_path, "a.xlsx", book(lambda made: made.active.__setitem__("K500", "x")))
    assert (good, bad.origin.row) == (EXPECTED[:2], 500)
    assert "Delete any stray cell" in str(bad)


def test_a_far_cell_does_no_harm_if_it_is_only_formatted_or_in_another_sheet(tmp_path):
    def change(made):
        made.active["ZZ100000"].number_format = "0.00"
        made.create_sheet("Notes")["ZZ100000"] = "x"

    assert read(tmp_path, "a.xlsx", book(change), sheet="Sheet") == EXPECTED[:2]


def test_a_sheet_is_measured_though_its_cells_have_no_addresses(tmp_path):
    rows = f'<row><c><v>1</v></c></row><row r="100000">{"<c/>" * 200}<c><v>1</v></c></row>'
    with pytest.raises(InputError, match="with cell 201 of row 100000"):
        read(tmp_path, "a.xlsx", book_of(rows))


def test_a_text_that_a_workbook_holds_once_counts_in_each_of_its_cells(tmp_path):
    content = book_of('<row><c t="s"><v>0</v></c></row>' * 16_000, f"<si><t>{'x' * 32_000}</t></si>")
    with pytest.raises(InputError, match="over 500,000,000 characters"):
        read(tmp_path, "a.xlsx", content)


def test_a_workbook_that_unpacks_to_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_DOCUMENT_CHARACTERS", 100_000)
    with pytest.raises(InputError, match="unpacks to over 100,000 bytes"):
        read(tmp_path, "a.xlsx", book_of("<row/>" * 20_000))


@pytest.mark.parametrize(("start", "end"), [(b"[", b"{}]"), (b'{"data": [', b"{}]}")])
def test_50_million_empty_objects_are_refused_without_being_held(tmp_path, start, end):
    content = gzip.compress(start) + gzip.compress(b"{}," * 1_000_000) * 50 + gzip.compress(end)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"over 10,000,000 values, the limit.*JSON Lines"):
            read(tmp_path, "a.json.gz", content)
        assert tracemalloc.get_traced_memory()[1] < 100_000_000
    finally:
        tracemalloc.stop()


def test_a_sample_of_inspects_has_the_same_limit(tmp_path):
    content = zipped({"header.json": "{}", "samples/1.json": '{"events": [' + "{}," * 5_000_000 + "{}]}"})
    with pytest.raises(InputError, match=r"samples/1\.json has over 10,000,000 values"):
        read(tmp_path, "a.eval", content)


@given(st.lists(st.text('\\",[{x'), min_size=1), st.integers(1, 5))
def test_what_stands_in_a_text_is_no_value_wherever_a_chunk_ends(texts, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_rows, "_CHUNK", chunk)
        for limit, said in ((len(texts), None), (len(texts) - 1, f"{len(texts) - 1} values")):
            patch.setattr(json_rows, "MOST_DOCUMENT_VALUES", limit)
            assert json_rows.exceeded_limit(io.StringIO(json.dumps(texts))) == said


WRITERS = {
    "a.csv": lambda row: delimited([row, row.values()]),
    "a.jsonl": json.dumps,
    "split.json": lambda row: json.dumps({"columns": list(row), "data": [list(row.values())]}),
    "a.parquet": parquet_of,
}


def wide(columns):
    return ROW | {f"c{number}": "1" for number in range(columns - len(ROW))}


@pytest.mark.parametrize("name", WRITERS)
def test_too_many_columns_are_refused(tmp_path, name):
    with pytest.raises(InputError, match="over 16,384 columns, the limit"):
        read(tmp_path, name, WRITERS[name](wide(16_385 if name == "a.parquet" else 100_000)))


def test_as_many_columns_as_a_spreadsheet_has_are_read(tmp_path):
    (item,) = read(tmp_path, "a.csv", WRITERS["a.csv"](wide(16_384)))
    assert len(item.extra) == 16_381


@pytest.mark.parametrize(
    ("more", "problem"),
    [
        (lambda: {"notes": [0] * 1_000_000}, "over 1,000,000 values"),
        (lambda: {"notes": ["x" * 1_000_000] * 16}, "over 16,000,000 characters"),
    ],
    ids=["values", "characters"],
)
def test_a_row_that_holds_too_much_is_a_bad_row(tmp_path, more, problem):
    rows = [*map(json.loads, LINES.splitlines()), ROW | more()]
    *good, bad = read(tmp_path, "a.json", json.dumps(rows))
    assert good == EXPECTED
    assert str(bad).startswith(f"a.json, row 4: it holds {problem}")


def test_a_long_list_in_parquet_is_refused_before_it_is_unpacked(tmp_path):
    with pytest.raises(InputError, match="row 1 or a later one: it holds over 1,000,000 values"):
        read(tmp_path, "a.parquet", parquet_of(ROW | {"notes": [0] * 1_000_000}))


def test_a_row_of_a_csv_has_its_limit_over_all_its_lines(tmp_path):
    with pytest.raises(InputError, match="row 2: it holds over 16,000,000 characters"):
        read(tmp_path, "a.csv", delimited([ROW, ["x" * 900_000 + "\n"] * 18]))


def test_a_row_cannot_make_pairs_without_bound(tmp_path):
    row = {"prompt": "p", "chosen": list(map(str, range(101))), "rejected": ["no"] * 100}
    (bad,) = read(tmp_path, "a.jsonl", json.dumps(row))
    assert "over 10,000 pairs, the limit" in str(bad)


def test_a_model_that_loops_still_has_its_answer_read():
    assert split_thought("<think>a</think> " * 50_000 + "Yes") == ("Yes", "\n\n".join("a" * 50_000))
