"""Makes the reference pages from the code. `make docs` writes them, and a test fails when they drift."""

import re
from pathlib import Path

import typer
import yaml

from judgehouse.app.cli import cli
from judgehouse.flows.build.dbt import DBT_PROJECT
from tests.manual import api

DOCS = Path(__file__).parents[1] / "docs"
MADE = "Made from the code by `make docs`."


def commands():
    root = typer.main.get_command(cli)
    lines = ["# Commands", "", f"{MADE} Results go to standard output, and messages to standard error."]
    lines += ["The [glossary](glossary.md) defines the words."]
    top = typer.Context(root, info_name="judgehouse", terminal_width=110)
    lines += ["", "```", root.get_help(top), "```"]
    for name, command in root.commands.items():
        lines += ["", f"## {name}", "", "```", command.get_help(typer.Context(command, top, name)), "```"]
    return "\n".join(lines) + "\n"


def tables():
    glossary = (DBT_PROJECT / "models" / "columns.md").read_text()
    shared = dict(re.findall(r"{% docs (\w+) %}(.*?){% enddocs %}", glossary))
    lines = [
        "# Tables",
        "",
        f"{MADE} These are in schema `main` of `store/warehouse.duckdb`, which any DuckDB client from",
        "1.1.3 on may open read-only. Rates are fractions from 0 to 1, and a figure without data is NULL.",
        "The [glossary](glossary.md) defines the words.",
    ]
    for file in sorted((DBT_PROJECT / "models" / "marts").glob("*.yml")):
        (model,) = yaml.safe_load(file.read_text())["models"]
        lines += ["", f"## {model['name']}", "", model["description"], "", "| Column | Meaning |", "|---|---|"]
        for column in model["columns"]:
            meaning = re.sub(r'{{ doc\("(\w+)"\) }}', lambda match: shared[match[1]], column["description"])
            lines.append(f"| `{column['name']}` | {meaning} |")
    return "\n".join(lines) + "\n"


PAGES = {"commands.md": commands, "tables.md": tables, "api.md": lambda: api.page(MADE)}

if __name__ == "__main__":
    for name, make in PAGES.items():
        (DOCS / name).write_text(make())
