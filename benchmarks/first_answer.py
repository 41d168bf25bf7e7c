"""What `compare NEW OLD --model` takes beyond its calls, on a server that answers at once, beside the later release.

The two versions take turns. Each has a cache folder of its own, where the system heeds XDG_CACHE_HOME.
"""

import csv
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.instant_server import instant_server
from benchmarks.measuring import LATER_RELEASE, program

TURNS = 7
PROMPTS = 100


def write(file: Path, edition: int = 0) -> None:
    """Editions differ in one response of ten."""
    with file.open("w", newline="") as out:
        rows = [
            (f"Question {n}", f"Answer {n} by {file.stem}, edition {edition * (n % 10 == 0)}") for n in range(PROMPTS)
        ]
        csv.writer(out).writerows([("prompt", "response"), *rows])


def compare(folder: Path, url: str, release: str | None, calls: int) -> float:
    words, environment = program(release)
    command = [*words, "compare", "new.csv", "old.csv", "--model", "m", "--url", url]
    environment["XDG_CACHE_HOME"] = str(folder.parent / "cache")
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode or f"Made {calls} model calls" not in done.stderr:
        raise SystemExit(done.stderr)
    return seconds


def answers(home: Path, url: str, release: str | None) -> Iterator[tuple[str, float]]:
    for name in ("cold", "warm"):
        (folder := home / name).mkdir(parents=True)
        for system in ("new", "old"):
            write(folder / f"{system}.csv")
        yield f"{PROMPTS} prompts, from an empty folder and a {name} cache", compare(folder, url, release, 2 * PROMPTS)
    yield "Again, with nothing new", compare(folder, url, release, 0)
    write(folder / "new.csv", edition=1)
    yield "With a tenth of the responses changed", compare(folder, url, release, PROMPTS // 5)


if __name__ == "__main__":
    times = defaultdict[str, list[tuple[float, float]]](list)
    with instant_server() as address:
        for _ in range(TURNS):
            with tempfile.TemporaryDirectory() as temporary:
                both = (
                    answers(Path(temporary, "ours"), address, None),
                    answers(Path(temporary, "theirs"), address, LATER_RELEASE),
                )
                for (title, ours), (_, theirs) in zip(*both, strict=True):
                    times[title].append((ours, theirs))
    for title, turns in times.items():
        now, then = map(median, zip(*turns, strict=True))
        ratios = sorted(theirs / ours for ours, theirs in turns)
        spread = f"{median(ratios):.2f} times as fast ({ratios[0]:.2f} to {ratios[-1]:.2f} in {TURNS} turns)"
        print(f"{title}: {now:.1f} s against {then:.1f} s at {LATER_RELEASE}, {spread}")
