"""What builds and idle runs take, each beside the last release on a copy of the same project."""

import argparse
import json
import random
import shutil
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import calling, synthetic
from benchmarks.instant_server import instant_server
from benchmarks.measuring import LATER_RELEASE, judgehouse, query, released, running
from benchmarks.twins import Twins

TURNS = 3


def write(file: Path, rows: Iterable[dict[str, Any]]) -> Path:
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def pairs(name: str, count: int, labelled: int = 0) -> list[dict[str, Any]]:
    return [
        {"id": f"{name}{n}", "prompt": f"Question {name} {n}", "system_a": "new", "system_b": "old"}
        | {"response_a": "one " * (1 + n % 9), "response_b": "other " * (1 + n % 7)}
        | ({"label": random.Random(n).choice("ab")} if n < labelled else {})
        for n in range(count)
    ]


def verdicts(rows: list[dict[str, Any]], judges: Iterable[str]) -> list[dict[str, Any]]:
    """Each is the label three times in four, and else a guess."""
    draw = random.Random(0)
    return [
        {"id": row["id"], "judge": judge, "protocol": "direct", "shown": shown}
        | {"verdict": row["label"] if "label" in row and draw.random() < 0.75 else draw.choice("ab")}
        for row in rows
        for judge in judges
        for shown in ("ab", "ba")
    ]


def small(folder: Path, url: str) -> None:
    calling.make_project(folder / "small", url, 100)
    twins = Twins(folder / "small")
    twins.race("A first run", "run")
    twins.race("A run with nothing new", "run")
    twins.race("The same with --no-prefect", "run", "--no-prefect")
    for number in range(2):
        twins.both("add", write(folder / "more.jsonl", pairs(f"more{number}-", 2)), "--benchmark", "b")
        twins.race("A small build", "build")


def large(folder: Path, _: str) -> None:
    twins = synthetic.make_twins(folder / "large", 50_000)
    twins.race("A million judgments, from scratch", "build")

    def add(rows: list[dict[str, Any]], benchmark: str) -> None:
        files = write(folder / "items.jsonl", rows), write(folder / "verdicts.jsonl", verdicts(rows, ["k"]))
        twins.both("import", *files, "--benchmark", benchmark)

    add(pairs("night", 10), "nightly")
    twins.race("Ten new pairs beside them, to compare", "compare", "new", "old", "--benchmark", "nightly")
    twins.both("add", write(folder / "more.jsonl", pairs("more", 100)), "--benchmark", "b")
    twins.race("100 items added to them", "build")
    twins.both("add", write(folder / "label.jsonl", [{"id": "1", "label": "a"}]), "--benchmark", "b")
    twins.race("One label added to them", "build")


def ten_pairs(folder: Path, _: str) -> None:
    """Our build after ten judged pairs join a million judgments, against the later release's whole build of those."""
    twins, builds = synthetic.make_twins(folder / "large", 50_000, LATER_RELEASE), []
    print("A million judgments, from scratch:", judgehouse(twins.ours, "build"), flush=True)
    for turn in range(1, TURNS + 1):
        theirs = Path(shutil.copytree(twins.theirs, folder / "whole"))
        whole = released(theirs, "build", release=LATER_RELEASE)
        rows = [row | {"system_a": "s0", "system_b": "s1"} for row in pairs(f"night{turn}-", 10)]
        said = [row | {"protocol": name} for name in synthetic.PROTOCOLS for row in verdicts(rows, ["j"])]
        added = judgehouse(twins.ours, "add", write(folder / "items.jsonl", rows), "--benchmark", "b")
        imported = judgehouse(twins.ours, "import", write(folder / "verdicts.jsonl", said), "--benchmark", "b")
        built = judgehouse(twins.ours, "build")
        counts = [query(project, "select count(*) from judgments")[0][0] for project in (theirs, twins.ours)]
        if counts != [1_000_000, 1_000_000 + turn * len(said)]:
            raise SystemExit(f"The two builds published {counts} judgments.")
        print(f"Ten new pairs: add {added}; import {imported}; build {built}. The release: {whole}", flush=True)
        builds.append(built.seconds / whole.seconds)
        shutil.rmtree(theirs)
    print(f"Their build takes {median(builds):.2f} of the release's whole one, as the median of {TURNS} turns.")


def benchmarks(folder: Path, url: str) -> None:
    (project := folder / "many").mkdir()
    settings = f'[judges.j]\nmodel = "m"\nurls = ["{url}"]\nprotocols = ["direct"]\nconcurrency = 32\n'
    for number in range(300):
        settings += f'[benchmarks.b{number}]\nfiles = ["b{number}.jsonl"]\n'
        write(project / f"b{number}.jsonl", pairs(f"b{number}-", 40, labelled=10))
    (project / "judgehouse.toml").write_text(settings)
    with running(project, "run", "--no-prefect", is_released=True) as process:
        while process.poll() is None and not (project / "store" / "build").exists():
            time.sleep(0.1)
    twins = Twins(project)
    print("`plan`, which reads their files, as the release's run did:", judgehouse(twins.ours, "plan"), flush=True)
    twins.outlast("300 benchmarks with nothing to judge, from scratch", "run", "--no-prefect")
    judgehouse(twins.ours, "add", write(folder / "more.jsonl", pairs("more", 2)), "--benchmark", "b7")
    print("A change to one of them:", judgehouse(twins.ours, "build"), flush=True)
    write(twins.ours / "b8.jsonl", pairs("b8-", 42, labelled=10))
    print("A whole run after a change to one's file:", judgehouse(twins.ours, "run", "--no-prefect"), flush=True)


def judges(folder: Path, _: str) -> None:
    (project := folder / "jury").mkdir()
    names, rows = [f"j{number}" for number in range(200)], pairs("p", 300, labelled=300)
    (project / "judgehouse.toml").write_text(f"[panels.all]\nmembers = {names}\n")
    files = write(folder / "items.jsonl", rows), write(folder / "verdicts.jsonl", verdicts(rows, names))
    released(project, "import", *files, "--benchmark", "b")
    Twins(project).outlast("200 judges and their panel", "build")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (small, large, ten_pairs, benchmarks, judges)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"of {', '.join(parts)}; by default all")
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as temporary, instant_server() as address:
            parts[name](Path(temporary), address)
