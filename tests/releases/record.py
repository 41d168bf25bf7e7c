"""Saves a project as the installed release makes it: `python -m tests.releases.record COMMIT`.

`COMMIT/project` must hold the settings, and the project's own protocol, head and model.
"""

import gzip
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.fake_server import FakeServer, knowing
from tests.projects import Workspace, pairs
from tests.releases import surface
from tests.rubric_rows import CRITERIA, annotated, responses

URL = "http://127.0.0.1:8000/v1"
BORROWERS = """
[benchmarks.nightly]
files = ["nightly.jsonl"]
baseline = "old"
head = "support"
budget = 0.3

[benchmarks.shipped]
files = ["shipped.jsonl"]
judges = ["j"]
head = "head.json"
"""


def use(project):
    def judgehouse(line):
        subprocess.run([surface.COMMAND, *line.split()], cwd=project.root, check=True)

    support = [row | {"system_a": "new", "system_b": "old"} for row in pairs(40)]
    support[2]["prompt"] += " TOO LONG"
    project.write("support.jsonl", support)
    said = {"good": True, "bad": False}
    quiz = [
        {"prompt": f"Q{n}", "response": r, "references": ["good"], "label": said[r]} for n in range(6) for r in said
    ]
    project.write("quiz.jsonl", quiz)
    judgehouse("run --no-prefect")
    verdicts = [{"id": row["id"], "verdict": "ab"[n % 3 == 0], "reply": "So."} for n, row in enumerate(support)]
    project.write("verdicts.jsonl", verdicts)
    judgehouse("import verdicts.jsonl --benchmark support --judge earlier --protocol plain")
    judgehouse("export --benchmark support --judge j -o head.json")
    goods = {"new": lambda n: 3 * (n % 4 > 0), "old": lambda _: 1}
    nightly = [
        {"prompt": f"N{n}", "system": s, "response": "good " * goods[s](n) + s} for s in goods for n in range(12)
    ]
    project.write("nightly.jsonl", nightly)
    project.write("shipped.jsonl", pairs(6, seed=1, labelled=False, name="s"))
    project.write("new.jsonl", pairs(6, seed=2, labelled=False, name="n"))
    project.extend(BORROWERS)
    judgehouse("run --no-prefect")
    judgehouse("predict new.jsonl --benchmark shipped --judge j -o predicted.jsonl")
    judgehouse("sheet --benchmark nightly --size 4 -o sheet.csv")
    judgehouse("compare new old --benchmark nightly --judge j")
    graded = responses(24, labelled=False)
    project.write("graded.jsonl", graded)
    project.write("grades.jsonl", annotated(graded, ("one", "two")))
    project.extend(f'[benchmarks.graded]\nfiles = ["graded.jsonl"]\n[benchmarks.graded.criteria]{CRITERIA}')
    judgehouse("run --no-prefect")
    judgehouse("add grades.jsonl --benchmark graded")
    judgehouse("check strong --benchmark graded --judge j --require polite=0.5")
    judgehouse("compare strong weak --benchmark graded --judge j --criterion clear")


def record(folder):
    with tempfile.TemporaryDirectory() as scratch, FakeServer(knowing()) as server:
        project = Workspace(Path(shutil.copytree(folder / "project", Path(scratch, "project"))))
        project.configure(project.read("judgehouse.toml").replace(URL, server.url))
        use(project)
        project.configure(project.read("judgehouse.toml").replace(server.url, URL))
        offered = {
            "flags": surface.flags(surface.installed_help),
            "settings": surface.settings((Path(__file__).parents[2] / "docs" / "settings.md").read_text()),
        }
        (folder / "surface.json").write_text(json.dumps(offered, indent=1) + "\n")
        for name in ("raw.duckdb", "warehouse.duckdb"):
            stored = (project.root / "store" / name).read_bytes()
            assert scratch.encode() not in stored
            (folder / f"{name}.gz").write_bytes(gzip.compress(stored, mtime=0))
        shutil.copytree(
            project.root, folder / "project", ignore=shutil.ignore_patterns("store", "__*"), dirs_exist_ok=True
        )


if __name__ == "__main__":
    record(Path(__file__).with_name(sys.argv[1]))
