"""The docs against the product."""

import csv
import io
import re
import shlex

import pytest

from judgehouse.ingest.settings import models, schema
from tests.projects import pairs
from tests.reference import DOCS, PAGES


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_has_not_drifted(name):
    assert (DOCS / name).read_text() == PAGES[name](), "run `make docs`"


def test_every_setting_is_documented():
    sections = [kind for kind in vars(schema).values() if isinstance(kind, type) and issubclass(kind, models.Section)]
    keys = {field.alias or name for kind in sections for name, field in kind.model_fields.items()}
    page = (DOCS / "settings.md").read_text()
    assert {key for key in keys if f"`{key}`" not in page and f"[{key}" not in page} == set()


def test_every_link_leads_somewhere():
    for page in (DOCS.parent / "README.md", *DOCS.glob("*.md")):
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def as_csv(rows):
    writer = csv.DictWriter(file := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def test_the_tutorial(workspace, server):
    """Runs its commands and writes its files, in order. The scripted judge stands in for Qwen."""
    (workspace.root / "judgehouse.toml").unlink()
    labelled = [
        {"Question": p["prompt"], "Context": "A passage", "Response A": p["response_a"], "Response B": p["response_b"]}
        | {"Winner": p["label"].upper()}
        for p in pairs(60)
    ]
    workspace.write("labelled.csv", as_csv(labelled))
    # The two systems are equally good.
    for system, turn in (("production", 0), ("candidate", 1)):
        rows = [
            {"prompt": f"Q{n}", "context": "A passage", "response": ("good", "fine")[n % 2 == turn]} for n in range(60)
        ]
        workspace.write(f"outputs/{system}.jsonl", [row | {"system": system} for row in rows])

    said = []
    for language, block in re.findall(r"```(\w+)\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.DOTALL):
        if language == "markdown":
            workspace.write("guidelines.md", block)
        elif language == "toml":
            workspace.extend(block.replace("http://127.0.0.1:8000/v1", server.url))
        for line in block.replace(" && ", "\n").splitlines() if language == "bash" else []:
            if line.startswith("judgehouse add to_label.csv"):
                sheet = list(csv.DictReader(io.StringIO(workspace.read("to_label.csv"))))
                workspace.write(
                    "to_label.csv", as_csv([row | {"label": "ab"["good" in row["response_b"]]} for row in sheet])
                )
            out = workspace(*shlex.split(line)[1:]).out
            said += [out] * line.startswith("judgehouse compare")
    assert "judge's word alone" in said[0]
    assert "Corrected by labels on 40 random prompts" in said[1]
    assert all("Gate (not surely worse): met." in out for out in said)
    assert all("A passage" in body["messages"][1]["content"] for body in server.requests[3:])
    assert workspace.sql("select head_source from conditions order by benchmark") == [("borrowed",), ("fitted",)]
