"""Prints the study's table from the committed judgments. With --judge, it first judges the pairs that they lack."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.measuring import judgehouse, query

FOLDER = Path(__file__).parent
JUDGMENTS = FOLDER / "judgments.csv"

_PENDING = """
    select item_id as id, prompt, response_a, response_b, if(label = 1, 'a', 'b') as label
    from items anti join judgments using (item_id) order by md5(item_id)
"""
# A call that serves several judgments counts with the first, so that a protocol's tokens add up.
_NEW = """
    with first_uses as (select call_id, min(judgment_id) as judgment_id from judgment_calls group by call_id),
    spent as (
        select judgment_id, sum(prompt_tokens) as prompt_tokens, sum(completion_tokens) as completion_tokens
        from first_uses join calls using (call_id) group by judgment_id
    )
    select item_id as id, judge, protocol, shown, letters, sample, pointwise, status,
        round(score, 6) as score, round(probability, 9) as probability,
        coalesce(spent.prompt_tokens, 0) as prompt_tokens, coalesce(spent.completion_tokens, 0) as completion_tokens
    from judgments left join spent using (judgment_id)
"""
_TABLE = """
    select printf(
        '| %s | `%s` | %d | %.1f | %.1f to %.1f | %.0f | %s |', kind, method, n,
        100 * accuracy, 100 * ci_low, 100 * ci_high, 100 * coverage,
        coalesce(format('{:,}', round(tokens_per_item)::integer), '')
    )
    from leaderboard left join costs using (benchmark, judge, kind, method)
    where split = 'all' and judge = 'granite'
    order by list_position(['protocol', 'baseline', 'pool', 'head', 'bound'], kind), accuracy desc, method
"""


def rebuild(project: Path, dataset: Path) -> None:
    judgehouse(project, "init")
    judgehouse(project, "add", dataset.resolve(), "--benchmark", "natural")
    judgehouse(project, "import", JUDGMENTS, "--benchmark", "natural")
    judgehouse(project, "build")


def judge(project: Path, dataset: Path) -> None:
    """It may be stopped at any time, as the project keeps every reply."""
    project.mkdir(exist_ok=True)
    shutil.copyfile(FOLDER / "granite.toml", project / "judgehouse.toml")
    if not (file := project.resolve() / "pending.jsonl").exists():
        with tempfile.TemporaryDirectory() as folder:
            rebuild(Path(folder), dataset)
            judgehouse(Path(folder), "export", _PENDING, "-o", file)
    if code := subprocess.call([sys.executable, "-m", "judgehouse", "run", "--no-prefect", "--project", project]):
        sys.exit(code)
    keep(project)


def keep(project: Path) -> None:
    with duckdb.connect(project / "store" / "warehouse.duckdb", read_only=True) as db:
        db.execute(f"create temp table kept as {_NEW}")
        db.execute("insert into kept from read_csv(?) where id not in (select id from kept)", [str(JUDGMENTS)])
        db.sql("from kept order by all").write_csv(str(JUDGMENTS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="LLMBar's Natural/dataset.json")
    parser.add_argument("--judge", type=Path, metavar="FOLDER", help="where to keep the project; it takes hours")
    given = parser.parse_args()
    if given.judge:
        judge(given.judge, given.dataset)
    with tempfile.TemporaryDirectory() as folder:
        rebuild(Path(folder), given.dataset)
        print(
            "| Kind | Method | n | Accuracy, % | 95% interval | Coverage, % | Tokens a pair |",
            "|---" * 7 + "|",
            sep="\n",
        )
        print(*(line for (line,) in query(Path(folder), _TABLE)), sep="\n")
