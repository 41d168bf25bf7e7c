"""What it takes to ask a user's function, beside its own time, and to compute criteria, beside loading the rows."""

import json
import math
import random
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.measuring import judgehouse, query
from judgehouse import Project
from judgehouse.flows.build.computing import compute
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import open_session
from judgehouse.ingest.project import ProjectDir

QUESTIONS, SECONDS, AT_ONCE, TURNS = 1000, 0.1, 16, 3
BOT = f"""
import asyncio, time

def plain(prompt):
    time.sleep({SECONDS})
    return prompt

async def awaited(prompt):
    await asyncio.sleep({SECONDS})
    return prompt
"""
RESPONSES = 100_000
CRITERIA = r"""
[benchmarks.b.criteria]
valid_json = true
short = { max_words = 100 }
no_email = { not_matches = '\S+@\S+' }
fast = { column = "latency_ms", at_most = 800 }
cites = { function = "checks.py:cites" }
"""


def asking(project: Path, function: str) -> str:
    (project / "bot.py").write_text(BOT)
    (project / "questions.csv").write_text("\n".join(["prompt", *(f"Question {n}" for n in range(QUESTIONS))]))
    (project / "judgehouse.toml").write_text(f'[systems.bot]\nfunction = "bot:{function}"\nconcurrency = {AT_ONCE}')
    ideal, file, commands, calls = math.ceil(QUESTIONS / AT_ONCE) * SECONDS, project / "questions.csv", [], []
    for turn in range(TURNS):
        commands.append(judgehouse(project, "generate", file, "--benchmark", f"command-{turn}").seconds)
        start = time.perf_counter()
        Project(project, Reporter()).generate(file, benchmark=f"call-{turn}")
        calls.append(time.perf_counter() - start)
    return (
        f"of an ideal {ideal:.1f} s, `generate` takes {median(calls) / ideal:.2f} times in a running program, and "
        f"{median(commands) / ideal:.2f} times as a command"
    )


def computing(project: Path) -> str:
    draw = random.Random(0)
    words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 9))) for _ in range(5000)]
    with (file := project / "rows.jsonl").open("w") as lines:
        for number in range(RESPONSES):
            response = json.dumps({"answer": " ".join(draw.choices(words, k=draw.randint(40, 120)))})
            row = {"prompt": f"Question {number}", "response": response, "latency_ms": draw.randrange(1000)}
            print(json.dumps(row), file=lines)
    (project / "checks.py").write_text(f"def cites(response): return {words[0]!r} in response")
    (project / "judgehouse.toml").write_text(CRITERIA)
    loading = judgehouse(project, "add", file, "--benchmark", "b").seconds
    with open_session(ProjectDir.find(project), "run", Reporter()) as session, session.store.open() as db:
        start = time.perf_counter()
        compute(session, db, ["b"])
        seconds = time.perf_counter() - start
    build = judgehouse(project, "build").seconds
    ((grades,),) = query(project, "select count(value) from rubric_predictions where method = 'baer'")
    return (
        f"{grades:,} grades in {seconds:.1f} s, {seconds / loading:.2f} times the {loading:.1f} s of `add`. "
        f"Their build takes {build:.1f} s"
    )


if __name__ == "__main__":
    for function in ("plain", "awaited"):
        with tempfile.TemporaryDirectory() as folder:
            print(f"{QUESTIONS:,} questions, {function}:", asking(Path(folder), function), flush=True)
    with tempfile.TemporaryDirectory() as folder:
        print(f"{RESPONSES:,} responses:", computing(Path(folder)))
