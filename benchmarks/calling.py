"""`run` against a server that answers at once, beside inspect-ai on the same calls.

inspect-ai is no dependency of ours. Install it and `openai` elsewhere, and name that environment's python.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from benchmarks.instant_server import instant_server
from benchmarks.loading import write_pairs
from benchmarks.measuring import judgehouse, query

PROTOCOLS = ["direct", "relabelled", "rules", "inverse", "pointwise"]
CALLS_PER_PAIR = 2 * len(PROTOCOLS)
CONCURRENCY = 32


def make_project(project: Path, url: str, calls: int) -> None:
    project.mkdir()
    write_pairs(project / "pairs.jsonl", calls // CALLS_PER_PAIR)
    (project / "judgehouse.toml").write_text(
        f'[judges.j]\nmodel = "m"\nurls = ["{url}"]\nprotocols = {PROTOCOLS}\nconcurrency = {CONCURRENCY}\n'
        '[benchmarks.b]\nfiles = ["pairs.jsonl"]\n'
    )


def ours(project: Path, url: str, calls: int) -> float:
    """Return the calls a second of the whole command, with its reading of files and its build."""
    make_project(project, url, calls)
    whole = judgehouse(project, "run", "--no-prefect")
    ((made, span),) = query(project, "select count(*), epoch(max(answered_at) - min(answered_at)) from calls")
    rates = f"{made / whole.seconds:,.0f} calls/s, and {made / span:,.0f} from the first reply to the last"
    print(f"run, {made:,} calls: {whole}, {whole.gigabytes_before_build:.2f} GB before the build: {rates}", flush=True)
    return made / whole.seconds


def theirs(python: str, project: Path, url: str, calls: int) -> float:
    """Return the calls a second of inspect-ai's `eval` alone, without its imports."""
    chats = query(project, f"select list(content order by position) from call_messages group by call_id limit {calls}")
    (file := project / "calls.json").write_text(json.dumps([chat for (chat,) in chats]))
    command = [python, "-P", Path(__file__).with_name("inspect_calls.py"), file, url, str(CONCURRENCY)]
    seconds = float(subprocess.check_output(command))
    print(f"inspect-ai, {len(chats):,} calls: {seconds:.1f} s: {len(chats) / seconds:,.0f} calls/s", flush=True)
    return len(chats) / seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="one that has inspect-ai")
    parser.add_argument("--inspect-calls", type=int, default=50_000, help="give inspect-ai only so many of the calls")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, instant_server() as url:
        rate = ours(Path(folder, "usual"), url, 50_000)
        baseline = theirs(given.python, Path(folder, "usual"), url, given.inspect_calls)
        print(f"run is {rate / baseline:.1f} times as fast.")
        ours(Path(folder, "large"), url, 200_000)
