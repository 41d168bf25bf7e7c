"""An entailment model judges NQ301 and FaithBench live: `python -m benchmarks.entailment FOLDER [--chat]`.

It is timed beside plain transformers loops on the same pairs of texts. With `--chat`, a 2B chat model judges the same
items. Each takes about a quarter of an hour on two cores. Loading a model is not timed.
"""

import argparse
import json
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd
import torch
import transformers

import judgehouse as jh
from judgehouse.flows.judge.scorer import Scorer
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.usage import UsageTracker
from judgehouse.heads.cascade import Rule
from judgehouse.ingest.engines.local.classifier import most_like, sentences_of
from judgehouse.ingest.kinds import ANSWERS, RESPONSES
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.records import Item, Origin, Response
from tests import public_data

NLI, CHAT = "cross-encoder/nli-deberta-v3-small", "ibm-granite/granite-3.3-2b-instruct"
ITEMS = 100
REPEATS = {"nq301": 5, "faithbench": 1}
EVERY = {"nq301": 1, "faithbench": 5}
"""The loops are timed on every so many pairs of texts, as all of FaithBench's would take them an hour."""
SETTINGS = f"""
[judges.nli]
model = "{NLI}"
[judges.chat]
model = "{CHAT}"
engine = "transformers"
[benchmarks.faithbench]
criteria = ["faithful"]
map = {{ context = "" }}
"""


def rows_of(name: str) -> list[dict[str, Any]]:
    folder = public_data.ROOT / name
    if name == "nq301":
        rows = pd.read_json(folder / "answers.jsonl", lines=True, dtype=False)
    else:
        rows, labels = (pd.read_json(folder / f"{part}.jsonl.gz", lines=True) for part in ("responses", "labels"))
        rows = rows.merge(labels, on="id")
    return rows.sample(ITEMS, random_state=0).to_dict("records")


def judged(folder: Path, name: str, judge: str, rows: Sequence[dict[str, Any]]) -> tuple[list[bool | None], float]:
    """Return the verdicts, and the seconds from the items to their stored calls."""
    project, kind = ProjectDir(folder), ANSWERS if name == "nq301" else RESPONSES
    scorer = Scorer(project, None, judge, kind, project.criteria(name), None, Rule(), Reporter())
    scorer.expert_set.backends[judge].load()
    items = [
        Item(
            Origin(name, at),
            kind,
            row["prompt"],
            (Response(row["response"]),),
            references=tuple(row.get("references", ())),
        )
        for at, row in enumerate(rows)
    ]
    start = time.perf_counter()
    scores = scorer.score_many(items, UsageTracker())
    seconds = time.perf_counter() - start
    scorer.close()
    return [score.verdict for score in scores], seconds


def pairs_asked(folder: Path, name: str, rows: Sequence[dict[str, Any]]) -> list[tuple[str, str]]:
    """The premises and hypotheses. FaithBench's are the sentences that our own calls had."""
    if name == "nq301":
        asked = ((row["prompt"], row["response"], text) for row in rows for text in row["references"])
        return list(dict.fromkeys((f"{prompt}\n{said}", f"{prompt}\n{text}") for prompt, said, text in asked))
    project = jh.Project(folder)
    project.add([{name: row[name] for name in ("id", "prompt", "response")} for row in rows], benchmark=name)
    project.run(judge="nli")
    replies = project.sql("select distinct prompt, reply from judgments join items using (benchmark, item_id)")
    whole = [(prompt, claim["claim"]) for prompt, reply in replies.to_numpy() for claim in json.loads(reply)]
    return whole + [(most_like(claim, sentences_of(prompt)), claim) for prompt, claim in whole]


@torch.inference_mode()
def bare_loop(pairs: Sequence[tuple[str, str]], batch: int) -> float:
    """Return its seconds. It takes a long premise in windows too, and stores nothing."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(NLI)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(NLI).eval()
    start = time.perf_counter()
    for first in range(0, len(pairs), batch):
        premises, hypotheses = map(list, zip(*pairs[first : first + batch], strict=True))
        windows = {"truncation": "only_first", "stride": 100, "return_overflowing_tokens": True}
        inputs = tokenizer(premises, hypotheses, padding=True, return_tensors="pt", **windows)
        network(inputs["input_ids"], inputs["attention_mask"]).logits.softmax(-1)
    return time.perf_counter() - start


def report(
    name: str, who: str, seconds: float, verdicts: Sequence[bool | None] = (), labels: Sequence[bool] = ()
) -> None:
    figures = " | "
    if verdicts:
        right = pd.Series([verdict == label for verdict, label in zip(verdicts, labels, strict=True)])
        figures = f"{100 * right.mean():.0f} | {100 * right.groupby(list(labels)).mean().mean():.0f}"
    print(f"| {name} | {who} | {figures} | {ITEMS / seconds:.2f} |", flush=True)


def measure(folder: Path, name: str, is_chat: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "judgehouse.toml").write_text(SETTINGS)
    rows, ours, bare = rows_of(name), [], {1: [], 16: []}
    for _ in range(1 if is_chat else REPEATS[name]):
        # Stored calls would take no time.
        shutil.rmtree(folder / "store", ignore_errors=True)
        verdicts, seconds = judged(folder, name, "chat" if is_chat else "nli", rows)
        ours.append(seconds)
        for batch in () if is_chat else bare:
            bare[batch].append(EVERY[name] * bare_loop(pairs_asked(folder, name, rows)[:: EVERY[name]], batch))
    report(name, CHAT if is_chat else NLI, median(ours), verdicts, [row["label"] for row in rows])
    for batch in () if is_chat else bare:
        report(name, f"a bare loop, {batch} at a time", median(bare[batch]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("data", nargs="*", default=list(REPEATS))
    parser.add_argument("--chat", action="store_true")
    given = parser.parse_args()
    print("| Data | Judge | Accuracy | Balanced | Items a second |\n" + "|---" * 5 + "|")
    for name in given.data:
        measure(given.folder / name, name, given.chat)
