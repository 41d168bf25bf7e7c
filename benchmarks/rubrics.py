"""granite grades 100 of SummEval's summaries on four criteria: `python -m benchmarks.rubrics FOLDER`.

It resumes if it is stopped. With `--tokens` it instead counts what one criterion and four make an engine compute.
"""

import argparse
import gzip
import json
from contextlib import closing
from pathlib import Path
from typing import Any

import judgehouse
from judgehouse.ingest.engines import identify, open_engine
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols import Case, Side, dialogues
from judgehouse.ingest.settings.models import ModelSettings
from tests import public_data

SETTINGS = """
[judges.granite]
model = "ibm-granite/granite-3.3-2b-instruct"
engine = "transformers"
protocols = ["rate"]

[benchmarks.summeval.criteria]
coherence = { question = "How well do its sentences hang together as one text?", scale = [1, 5] }
consistency = { question = "How well do its facts agree with the article?", scale = [1, 5] }
fluency = { question = "How well is each sentence written?", scale = [1, 5] }
relevance = { question = "How well does it keep to the article's main points?", scale = [1, 5] }
"""


def read(name: str) -> list[dict[str, Any]]:
    with gzip.open(public_data.ROOT / "summeval" / f"{name}.jsonl.gz") as lines:
        return list(map(json.loads, lines))


def by_article() -> list[list[dict[str, Any]]]:
    articles: dict[str, list[dict[str, Any]]] = {}
    for row in read("responses"):
        articles.setdefault(row["prompt"], []).append(row)
    return list(articles.values())


def grade(folder: Path) -> None:
    """The first ten summaries of each of the first ten articles."""
    project, rows = judgehouse.Project(folder), [row for own in by_article()[:10] for row in own[:10]]
    ids = {row["id"] for row in rows}
    project.add(rows, benchmark="summeval")
    project.add([label for label in read("labels") if label["id"] in ids], benchmark="summeval")
    project.run()
    columns = "criterion, method, n, spearman, spearman_low, spearman_high, rmse"
    print(project.sql(f"select {columns} from rubric_leaderboard where split = 'all' order by 1, 2").round(3))


def count_tokens(folder: Path) -> None:
    """One system's summaries of ten articles. The smallest model counts as any other does."""
    cases = [Case(row["id"], row["prompt"], (Side(row["response"]),)) for row, *_ in by_article()[:10]]
    protocols = [
        p for name, p in ProjectDir(folder).protocols_of("summeval", "granite").items() if name.startswith("rate:")
    ]
    settings, computed = ModelSettings(model="HuggingFaceTB/SmolLM2-135M-Instruct", engine="transformers"), []
    for asked in (protocols[:1], protocols):
        with closing(open_engine(settings, folder, identify(settings, folder))) as engine:
            list(engine.answer([next(talk)[0] for case in cases for p in asked for _, talk in dialogues(p, case)]))
            computed.append(engine.runner.computed_tokens)
    print(f"One criterion computes {computed[0]:,} tokens, and four {computed[1]:,}: {computed[1] / computed[0]:.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tokens", action="store_true")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    (given.folder / "judgehouse.toml").write_text(SETTINGS)
    (count_tokens if given.tokens else grade)(given.folder)
