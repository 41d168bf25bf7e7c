import csv
import json

import pytest

from judgehouse.ingest.readers import ReadOptions, read_items


@pytest.fixture
def read(tmp_path):
    """Write rows, or one whole text, to a file, and read that."""

    def read(*rows, name="rows.jsonl", beside=(), reader=read_items, **options):
        with (tmp_path / name).open("w", newline="") as file:
            if isinstance(rows[0], str):
                file.write(rows[0])
            elif name.endswith(".csv"):
                csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
            else:
                file.writelines(json.dumps(row) + "\n" for row in rows)
        return list(reader([name, *beside], ReadOptions(**options), tmp_path))

    return read
