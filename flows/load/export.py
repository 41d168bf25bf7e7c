"""Data out: a table or query, a benchmark that can be read back, or a frozen head."""

import re
from pathlib import Path

from judgehouse.flows.output_paths import check_harmless, check_output
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.warehouse import (
    check_name,
    check_read_only,
    choose_condition,
    fetch,
    kind_of,
    open_warehouse,
)
from judgehouse.ingest.writing import replacing, write_query

_SHARED = "item_id as id, prompt, context, category, split, extra, conversations"


def export_query(project: ProjectDir, query: str, path: Path) -> None:
    """Write a query's rows to a file.

    `query` may also be a table's name. Any text that it quotes may name a file that it reads.
    """
    check_output(project, path, map(Path, re.findall(r"""["']([^"']+)["']""", query)))
    query = f"from {query}" if re.fullmatch(r"[\w.]+", query.strip()) else query
    with open_warehouse(project) as db:
        check_read_only(db, query)
        write_query(db, query, path)


def export_benchmark(project: ProjectDir, benchmark: str, folder: Path, suffix: str) -> list[Path]:
    """Write the items, with their splits, and the judgments. `add` and `import` read the folder back."""
    items, judgments = folder / f"items{suffix}", folder / f"judgments{suffix}"
    if folder.is_file() or folder.suffix in (".jsonl", ".parquet", ".csv"):
        raise InputError(
            f"A benchmark is several files, so name a folder, and not {folder}. --format chooses their kind."
        )
    if items.exists() != judgments.exists():
        raise InputError(f"{items if items.exists() else judgments} is from no earlier export. Name another folder.")
    with open_warehouse(project) as db:
        check_name(db, "benchmark", benchmark, "select distinct benchmark from items")
        kind = kind_of(db, benchmark)
        queries = {folder / f"{name}{suffix}": query for name, query in kind.exports.items()}
        for path in (items, *queries):
            if path.exists() and not items.exists():
                raise InputError(f"{path} is from no earlier export. Name another folder.")
            check_harmless(project, path)
        folder.mkdir(parents=True, exist_ok=True)
        optional = {
            name.replace("response", stored): name.replace("response", written)
            for stored, written in (("thought", "thought"), ("failure", "error"))
            for name in kind.responses
        }
        fields = ", ".join([kind.fields, *(f"{name} as {optional[name]}" for name in sorted(optional))])
        items_query = f"select {_SHARED}, {fields} from items where benchmark = ? order by position"
        write_query(db, items_query, items, [benchmark])
        for path, query in queries.items():
            write_query(db, query, path, [benchmark])
    return [items, *queries]


def export_head(project: ProjectDir, path: Path, head_id: str) -> None:
    if path.suffix != ".json":
        raise InputError(f"{path}: a head file's name must end with .json.")
    check_output(project, path)
    with open_warehouse(project) as db:
        check_name(db, "head", head_id, "select head_id from heads")
        ((document,),) = fetch(db, "select parameters from heads where head_id = ?", [head_id]).rows
    with replacing(path) as partial:
        partial.write_text(f"{document}\n", encoding="utf-8")


def current_head_id(project: ProjectDir, benchmark: str, judge: str) -> str:
    if not project.needs_a_judge(benchmark):
        raise InputError(f"Code decides every criterion of {benchmark}, so it has no head.")
    with open_warehouse(project) as db:
        query = "select head_id from conditions where benchmark = ? and judge = ? and is_validated"
        if rows := fetch(db, query, choose_condition(db, benchmark, judge)).rows:
            return rows[0][0]
    raise InputError(f"{judge} has no validated head on {benchmark} yet. Add labelled items, then `judgehouse run`.")
