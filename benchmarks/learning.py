"""Learning curves on the public data: fit on a random draw of labels, and score the remaining items."""

import tempfile
from pathlib import Path

import duckdb
import numpy as np
from threadpoolctl import threadpool_limits

import judgehouse as jh
from judgehouse.heads.crossfit import is_enough
from judgehouse.heads.learners.selection import select
from judgehouse.heads.methods.pools import MajorityVote, MeanPool
from judgehouse.heads.statistics import credit
from tests import public_data

DRAWS = 30
SIZES = (20, 50, 100, 200)
CONDITIONS = {
    "LLMBar, GPT-4": ("llmbar", "GPT-4", "true"),
    "LLMBar, the panel": ("llmbar", "three", "true"),
    "LLMBar Natural, the panel": ("llmbar", "three", "(extra ->> 'subset') = 'Natural'"),
    "Vicuna80, the panel": ("vicuna80", "peers", "true"),
    "NQ301, the panel": ("nq301", "graders", "true"),
}


def load(db: duckdb.DuckDBPyConnection, benchmark: str, judge: str, among: str) -> tuple[jh.Evidence, np.ndarray]:
    """Return the evidence on the items with a decisive label, from the published tables, and those labels."""
    query = "select kind, is_panel, members from conditions where benchmark = ? and judge = ?"
    ((kind, is_panel, members),) = db.execute(query, [benchmark, judge]).fetchall()
    length = "length(concat(response_a, response_b, response))"
    query = f"select item_id, label, category, {length} as length, hash(prompt_id) as prompt from items"
    items = db.execute(f"{query} where benchmark = ? and label != 0 and {among} order by item_id", [benchmark]).df()
    cells = db.execute("from evidence where benchmark = ? and list_contains(?, judge)", [benchmark, members]).df()
    wide = cells.pivot(index="item_id", columns=["judge", "protocol"]).sort_index(axis=1).loc[items.item_id]
    matrices = [wide[name].to_numpy(float) for name in ("preference", "damped", "instability", "probability")]
    experts = tuple(jh.ExpertName(*name) for name in wide["preference"].columns)
    vectors = items.category.fillna("").to_numpy(str), items.length.to_numpy(float), items.prompt.to_numpy()
    skipped = np.zeros(matrices[0].shape, dtype=bool)
    evidence = jh.Evidence(kind, experts, *matrices, skipped, *vectors, jh.Pooling(is_panel), kind == "pairs")
    return evidence, items.label.to_numpy(float)


def accuracies(evidence: jh.Evidence, labels: np.ndarray, size: int, seed: int) -> list[float]:
    """Of `mean`, `baer` and `baer_paper`."""
    known, rest = np.split(np.random.default_rng([size, seed]).permutation(len(labels)), [size])
    heads = [MeanPool(), MajorityVote(), MajorityVote()]
    if is_enough(labels[known], evidence.prompt[known], evidence.is_swappable):
        found = select(evidence.take(known), labels[known], np.arange(size) % 4 == 0)
        heads[1:] = found.heads[found.chosen], found.heads[found.paper]
    return [100 * credit(head.decision_function(evidence.take(rest)), labels[rest]).mean() for head in heads]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        Path(folder, "judgehouse.toml").write_text(public_data.PANELS)
        project = jh.Project(folder)
        for name in ("llmbar", "vicuna80", "nq301"):
            project.import_verdicts(public_data.ROOT / name, benchmark=name)
        project.build()
        print("| Condition | `mean` |", *(f"{size} labels |" for size in SIZES), f"\n{'|---' * (2 + len(SIZES))}|")
        with duckdb.connect(project.root / "store" / "warehouse.duckdb", read_only=True) as db:
            for name, condition in CONDITIONS.items():
                evidence, labels = load(db, *condition)
                cells = [f"{100 * credit(MeanPool().decision_function(evidence), labels).mean():.1f}"]
                for size in (size for size in SIZES if size < len(labels)):
                    mean, baer, paper = np.mean([accuracies(evidence, labels, size, s) for s in range(DRAWS)], axis=0)
                    cells.append(f"{baer - mean:+.1f} ({paper - mean:+.1f})")
                print(f"| {name} |", *(f"{cell} |" for cell in [*cells, *[""] * (5 - len(cells))]), flush=True)
