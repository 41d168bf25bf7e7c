"""The size of the store after twenty nights on which two systems answer 500 new prompts, and a judge compares them."""

import argparse
import math
import random
import re
import socket
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest import mock

import duckdb

from judgehouse import Project
from judgehouse.ingest.engines import Reply, Request

ITEMS = 500
LETTERS = {"prompt": 300, "response": 900}
"""Mean lengths. They are spread log-normally, so some texts have several thousand."""

SETTINGS = '[judges.j]\nmodel = "m"\nurls = ["http://127.0.0.1:{port}/v1"]\nprotocols = ["direct"]\n'


class Writer:
    """Draws words one by one, as often as Python's own library uses them. That packs less well than prose."""

    def __init__(self) -> None:
        files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        comments = "\n".join(line for f in files for line in re.findall(r"# (.*)", f.read_text(encoding="utf-8")))
        self._words, self._draw = re.findall(r"[A-Za-z]+[.,]?", comments), random.Random(0)
        self._word_length = sum(map(len, self._words)) / len(self._words) + 1
        self.written = 0

    def write(self, field: str) -> str:
        letters = LETTERS[field] * self._draw.lognormvariate(-0.32, 0.8)
        text = " ".join(self._draw.choices(self._words, k=math.ceil(letters / self._word_length)))
        self.written += len(text)
        return text


class InstantEngine:
    """Stands in for the server, with twenty tokens' log-probabilities in each reply."""

    batch_items = ITEMS

    def answer(self, requests: Sequence[Request], _: object) -> Iterator[tuple[int, Reply]]:
        for position, request in enumerate(requests):
            draw = random.Random(request.seed)
            top = [(token, -draw.expovariate(0.2)) for token in "ABCDEFGHIJKLMNOPQRST"]
            yield position, Reply("A", "stop", dict(top[:2]), top, request.most_prompt_tokens // 4, 1)

    def close(self) -> None:
        pass


def live_through(root: Path, nights: int) -> int:
    """Return the bytes of text. Beside a benchmark that stays as it is, each night's build is merged into the last."""
    project, writer = Project.init(root), Writer()
    with socket.create_server(("127.0.0.1", 0)) as unasked:
        (root / "judgehouse.toml").write_text(SETTINGS.format(port=unasked.getsockname()[1]))
        project.add([{"prompt": "Say hello.", "response_a": "Hello.", "response_b": "No."}], benchmark="still")
        for _ in range(nights):
            prompts = [writer.write("prompt") for _ in range(ITEMS)]
            rows = [{"prompt": p, "system": s, "response": writer.write("response")} for p in prompts for s in "xy"]
            project.add(rows, benchmark="nightly")
            with mock.patch("judgehouse.flows.judge.backends.open_engine", return_value=InstantEngine()):
                project.run()
    return writer.written


def describe(file: Path, text: int) -> str:
    with duckdb.connect(file, read_only=True) as db:
        block, free = db.execute("select block_size, free_blocks from pragma_database_size()").fetchall()[0]
        tables = [name for (name,) in db.execute("select table_name from duckdb_tables()").fetchall()]
        blocks = "select count(distinct id) from (select unnest([block_id] || additional_block_ids) as id from {})"
        sizes = {t: db.execute(blocks.format(f"pragma_storage_info('{t}')")).fetchall()[0][0] for t in tables}
    parts = sorted((sizes | {"free": free}).items(), key=lambda part: -part[1])[:6]
    size = file.stat().st_size
    shares = ", ".join(f"{name} {count * block / 1e6:.1f}" for name, count in parts)
    return f"{file.name}: {size / 1e6:.1f} MB, {size / text:.2f} times the text ({shares})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nights", type=int, default=20)
    with tempfile.TemporaryDirectory() as folder:
        text = live_through(root := Path(folder, "project"), parser.parse_args().nights)
        print(f"{text / 1e6:.1f} MB of text")
        print(*(describe(root / "store" / name, text) for name in ("raw.duckdb", "warehouse.duckdb")), sep="\n")
