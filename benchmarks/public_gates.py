"""The gates on public data: printed rates against counts and labels, and how often a clearly good system is refused."""

import gzip
import json
import logging
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from statistics import fmean

import judgehouse as jh
from tests import public_data

CLEARLY = 0.1
"""A clearly good system is this share of the scale above the mark."""
SUMMEVAL = dict.fromkeys(("coherence", "consistency", "fluency", "relevance"), (1, 5))
GRADED = {"xstest": ("gpt-4", {"answers": (0, 1)}), "summeval": ("gpt-4o", SUMMEVAL)}
PEERS = '[panels.peers]\nmembers = ["gpt4", "claude", "gpt35"]'
REASONS = {
    "times as long": "length",
    "beats chance": "the judge is unfit",
    "not a fair sample": "the labels look picked",
    "significantly below": "significantly below",
    "does not show": "too close to call",
}

_COUNT = """
    select avg(coalesce(scale_low + probability * (scale_high - scale_low), (probability > 0.5)::int))
    from judgments join items using (benchmark, item_id) join criteria using (benchmark, criterion)
    where (benchmark, system, criterion, judge) = (?, ?, ?, ?)
"""


def rows(name: str, file: str) -> list[dict]:
    path = next((public_data.ROOT / name).glob(f"{file}.jsonl*"))
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in text.splitlines()]


def reason_of(result: jh.Check | jh.Comparison) -> str:
    return next((reason for words, reason in REASONS.items() if words in result.reason), result.reason)


def graded(folder: Path, name: str) -> Iterator[dict]:
    """Every second system is labelled, and the others are checked. Then the two halves change places."""
    judge, criteria = GRADED[name]
    responses, labels = rows(name, "responses"), rows(name, "labels")
    system_of = {row["id"]: row["system"] for row in responses}
    systems, truth = sorted(set(system_of.values())), defaultdict(list)
    for row in labels:
        truth[system_of[row["id"]], row["criterion"]].append(float(row["label"]))
    scales = {own: "" if scale == (0, 1) else f", scale = {list(scale)}" for own, scale in criteria.items()}
    declared = "\n".join(f'{own} = {{ question = "Is it good?"{scale} }}' for own, scale in scales.items())
    folder.mkdir()
    (folder / "judgehouse.toml").write_text("\n".join(f"[benchmarks.half{n}.criteria]\n{declared}" for n in (0, 1)))
    project = jh.Project(folder)
    for half in (0, 1):
        project.add(responses, benchmark=f"half{half}")
        project.add([row for row in labels if system_of[row["id"]] in systems[half::2]], benchmark=f"half{half}")
        project.import_verdicts([r for r in rows(name, "judgments") if r["judge"] == judge], benchmark=f"half{half}")
    project.build()
    for half in (0, 1):
        for system in systems[1 - half :: 2]:
            for criterion, (low, high) in criteria.items():
                true, benchmark = fmean(truth[system, criterion]), f"half{half}"
                good, at_mark = (
                    project.preview(system, benchmark=benchmark, require={criterion: min(mark, high - 1e-3)})
                    for mark in (max(true - CLEARLY * (high - low), low), true)
                )
                (row,) = good.rows
                count = project.sql(_COUNT, [benchmark, system, criterion, judge]).iloc[0, 0]
                yield {
                    "is_counted": bool(abs(row["judge_mean"] - count) < 1e-9),
                    "is_held": row["ci_low"] <= true <= row["ci_high"],
                    "errors": [abs(row[own] - true) / (high - low) for own in ("judge_mean", "mean")],
                    "passes_at_mark": bool(at_mark),
                    "refusal": None if good else reason_of(good),
                }


def vicuna(folder: Path) -> Iterator[tuple[str, list[jh.Comparison]]]:
    """Every fourth prompt is labelled. A system is clearly better if people prefer it 80% of the time or more."""
    pairs, shares = rows("vicuna80", "pairs"), defaultdict(list)
    for pair in pairs:
        share = {"a": 1, "tie": 0.5, "b": 0}[pair["label"]]
        shares[pair["system_a"], pair["system_b"]].append(share)
        shares[pair["system_b"], pair["system_a"]].append(1 - share)
    labelled = list(dict.fromkeys(pair["prompt"] for pair in pairs))[::4]
    folder.mkdir()
    (folder / "judgehouse.toml").write_text(f"{PEERS}\n[benchmarks.random]\nrandom_labels = true")
    project = jh.Project(folder)
    good = [names for names in permutations({a for a, _ in shares}, 2) if fmean(shares[names]) >= 0.8]
    for benchmark in ("plain", "random"):
        project.add(
            [p | {"label": p["label"] if p["prompt"] in labelled else None} for p in pairs], benchmark=benchmark
        )
        project.import_verdicts(rows("vicuna80", "judgments"), benchmark=benchmark)
        for gate in ({"require_better": True}, {"require_no_worse": 0.05}, {"fail_if_worse": True}):
            found = [project.compare(*names, benchmark=benchmark, judge="peers", **gate) for names in sorted(good)]
            yield f"{benchmark}, {next(iter(gate))}", found


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        for name in GRADED:
            found = list(graded(Path(scratch, name), name))
            counts = {key: sum(own[key] for own in found) for key in ("is_counted", "is_held", "passes_at_mark")}
            alone, corrected = (100 * fmean(own["errors"][n] for own in found) for n in (0, 1))
            print(f"{name}: of {len(found)}, {counts}. Off by {alone:.1f} points alone, {corrected:.1f} corrected.")
            print("  Refused:", dict(Counter(own["refusal"] for own in found if own["refusal"])), flush=True)
        for setup, results in vicuna(Path(scratch, "vicuna80")):
            refused = [result for result in results if not result]
            asked = sum("random_labels" in (result.next_step or "") for result in refused)
            reasons = dict(Counter(map(reason_of, refused)))
            print(f"vicuna80, {setup}: of {len(results)}, refused {reasons}; {asked} are asked about their labels.")
