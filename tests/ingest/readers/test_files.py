"""One small benchmark gives the same items however it was saved, or a message that names the cause."""

import csv
import gzip
import io
import json
from dataclasses import replace

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pyarrow import parquet

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.kinds import PAIRS
from judgehouse.ingest.readers import ReadOptions, read_items
from judgehouse.ingest.records import BadRow, Item, Origin, Response

HEADER = ["id", "prompt", "response_a", "response_b", "label"]
ROWS = [
    ["007", 'Say "hi", twice;\nthen stop', "true", "null", "a"],
    ["1.10", "Café, s'il vous plaît?", "NA", "1.10", "b"],
    ["x", "\tTabs | bars", "", "=1+1", "tie"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
NOWHERE = Origin("", 0)
EXPECTED = [
    Item(NOWHERE, PAIRS, prompt, (Response(a), Response(b)), id=name, label={"a": 1, "b": -1, "tie": 0}[label])
    for name, prompt, a, b, label in ROWS
]


def delimited(rows=(HEADER, *ROWS), **dialect):
    file = io.StringIO()
    csv.writer(file, **({"lineterminator": "\n"} | dialect)).writerows(rows)
    return file.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(file)
    return file.getvalue()


def parquet_bytes():
    parquet.write_table(pa.Table.from_pylist(RECORDS), file := io.BytesIO())
    return file.getvalue()


def read(folder, name, content, **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    found = read_items([name], ReadOptions(**options), folder)
    return [record if isinstance(record, BadRow) else replace(record, origin=NOWHERE) for record in found]


LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
SAVED = {
    "plain.csv": delimited(),
    "semicolons.csv": delimited(delimiter=";"),
    "tabs.tsv": delimited(delimiter="\t"),
    "tabs.csv": delimited(delimiter="\t"),
    "marked.csv": "\ufeff" + delimited(quoting=csv.QUOTE_ALL),
    "crlf.csv": delimited().replace("\n", "\r\n"),
    "headers.CSV": delimited([[" ID", "Prompt ", "Response A", "RESPONSE-B", "Label"], *ROWS]),
    "usual_names.csv": delimited([["id", "instruction", "output_1", "output_2", "winner"], *ROWS]),
    "titled.csv": "Our pairs, March; final\n\n" + delimited(delimiter=";"),
    "hinted.csv": "sep=;\n" + delimited(delimiter=";"),
    "gaps.csv": delimited([HEADER, [], ROWS[0], [""] * 5, ROWS[1], HEADER, ROWS[2], []]),
    "indexed.csv": delimited([["", *HEADER, ""], *([n, *row, ""] for n, row in enumerate(ROWS))]),
    "zipped.csv.gz": gzip.compress(delimited().encode()),
    "lines.jsonl": "\ufeff" + LINES.replace("\n", "\r\n\n"),
    "lines.json": LINES,
    "list.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"data": RECORDS}),
    "numbers.jsonl": LINES.replace('"1.10"', "1.10").replace('"true"', "true"),
    "table.parquet": parquet_bytes(),
    "book.xlsx": workbook(Notes=[["Read me"]], Pairs=[["Our pairs"], [], HEADER, ROWS[0], [], *ROWS[1:]]),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_items(tmp_path, name):
    assert read(tmp_path, name, SAVED[name]) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_another_encoding_is_refused_until_it_is_named(tmp_path, name, encoding):
    lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
    content = (delimited() if name == "a.csv" else lines).encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        read(tmp_path, name, content)
    assert read(tmp_path, name, content, encoding=encoding) == EXPECTED


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\0")), min_size=3, max_size=3),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_csv(tmp_path_factory, texts, separator):
    assume(any(text.strip() for text in texts))
    content = delimited([HEADER, ["1", *texts, "a"]], delimiter=separator)
    (item,) = read(tmp_path_factory.mktemp("any"), "a.csv", content)
    assert [item.prompt, *(response.text for response in item.responses)] == texts


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.csv", delimited([HEADER, ROWS[0], ["1", "so", "split", "x", "y", "a"]]), "row 3: it has 6 cells"),
        ("a.csv", delimited([HEADER, ROWS[0], ["1", "p", "x"]]), "row 3: it has 3 cells"),
        ("a.csv", delimited([HEADER, ROWS[0]]) + '2,p,x,"torn', "row 3: a quote is never closed"),
        ("a.csv", delimited([HEADER, ROWS[0], ["1", "p", "x", "y", "maybe"]]), "row 3: 'maybe' is not a label"),
        ("a.jsonl", LINES + '{"id": "4", "pro', "row 4: this is not valid JSON"),
        ("a.jsonl", LINES + '{"prompt": "p", "response_a": "x"}', "row 4: it has no response_b"),
        (
            "a.jsonl",
            LINES + '{"prompt": "p", "response_a": null, "response_b": ""}',
            "row 4: response_a is missing or null",
        ),
        ("a.jsonl", LINES + '{"prompt": "\\ud800"}', "row 4: a text holds half a character"),
        ("a.jsonl", LINES + json.dumps({"prompt": "x" * 1_000_001}), "row 4: a field has over 1,000,000"),
        ("a.jsonl", LINES + '{"x": ' + "[" * 40 + "]" * 40 + "}", "row 4: a field is nested over 32"),
        ("a.jsonl", LINES + "[" * 100_000, "row 4: it is nested over 32"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_row_is_named_and_the_others_are_read(tmp_path, name, content, problem):
    *good, bad = read(tmp_path, name, content)
    assert good == EXPECTED[: len(good)]
    assert str(bad).startswith(f"{name}, {problem}")


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.csv", "text,left,right\n1,2,3\n", "has the columns 'text', 'left', 'right'.*--map"),
        ("a.csv", "prompt,response_a\n1,2\n", "No response_b column"),
        ("a.csv", "prompt,prompt,response_a,response_b\n", "'prompt' is there twice"),
        ("a.csv", "question,query,response_a,response_b\n1,2,3,4\n", "Choose with --map prompt="),
        ("a.csv", "prompt,response_a,response_b,label\np,x,y,1\nq,x,y,0\n", "row 3: .*ambiguous.*--label 0=a"),
        ("a.csv", "prompt,response_a,response_b\n" + "x" * 1_000_001, "row 2: a field has over"),
        ("a.json", json.dumps(RECORDS)[:-9], "not valid JSON"),
        ("a.csv.gz", gzip.compress(delimited().encode())[:-9], "cannot be read"),
        ("a.parquet", "not so", "not a whole Parquet file"),
        ("a.xlsx", "not so", "not a workbook"),
        ("a.xlsx", workbook(One=[HEADER], Two=[HEADER]), "--sheet"),
        ("a.docx", "", "names no format"),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str) else "bytes",
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(tmp_path, name, content, problem):
    with pytest.raises(InputError, match=problem):
        read(tmp_path, name, content)


def test_flags_settle_columns_and_labels(tmp_path):
    content = "Text,Left,Right,Pick,Team\np,x,y,0,red\nq,x,y,1.0,\n"
    columns = {"prompt": "text", "response_a": "Left", "response_b": "Right", "label": "Pick"}
    items = read(tmp_path, "a.csv", content, map=columns, labels={"0": "a", "1": "b"})
    assert [(item.label, item.extra) for item in items] == [(1, {"Team": "red"}), (-1, {})]
    with pytest.raises(InputError, match="ambiguous"):
        read(tmp_path, "a.csv", content, map=columns, labels={"0": "a"})
    with pytest.raises(InputError, match="Unknown column 'Pik'"):
        read(tmp_path, "a.csv", content, map=columns | {"label": "Pik"})


def test_folders_and_globs_leave_out_hidden_files(tmp_path):
    (tmp_path / "in" / "deep").mkdir(parents=True)
    for name in ("a.csv", "deep/b.csv", ".c.csv", "~$d.csv", "notes.md"):
        (tmp_path / "in" / name).write_text(delimited())
    for names, files in ((["in"], 2), (["in/*.csv", "in/a.csv"], 1), (["**/*.csv"], 2)):
        assert len(list(read_items(names, ReadOptions(), tmp_path))) == 3 * files
    with pytest.raises(InputError, match="matches no file"):
        list(read_items(["out/*.csv"], ReadOptions(), tmp_path))


def test_a_hugging_face_data_set_is_read_by_split(tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    (tmp_path / "set").mkdir()
    for split, records in (("train", RECORDS[:1]), ("test", RECORDS[1:])):
        parquet.write_table(pa.Table.from_pylist(records), tmp_path / "set" / f"{split}.parquet")
    name = f"hf:{tmp_path / 'set'}"
    assert [replace(i, origin=NOWHERE) for i in read_items([name], ReadOptions(split="test"))] == EXPECTED[1:]
    assert len(list(read_items([f"{name}@train"], ReadOptions()))) == 1
    with pytest.raises(InputError, match="Choose one with --split"):
        list(read_items([name], ReadOptions()))
