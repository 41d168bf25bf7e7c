"""How long `import judgehouse` and a warm `judge.score` take, against a server that answers at once."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from urllib.request import Request, urlopen

import judgehouse as jh
from benchmarks.instant_server import instant_server
from tests.projects import pairs

PROTOCOLS = ["direct", "rules", "inverse"]


def milliseconds(work: Callable[[int], object], repeats: int) -> float:
    """The median."""
    taken = []
    for number in range(repeats):
        start = time.perf_counter()
        work(number)
        taken.append(1000 * (time.perf_counter() - start))
    return statistics.median(taken)


if __name__ == "__main__":
    bare, ours = (
        milliseconds(lambda _, code=code: subprocess.run([sys.executable, "-c", code], check=True), 9)
        for code in ("pass", "import judgehouse")
    )
    print(f"import judgehouse: {ours:.0f} ms with Python's start, which alone takes {bare:.0f}")
    with tempfile.TemporaryDirectory() as folder, instant_server() as url:
        Path(folder, "judgehouse.toml").write_text(
            f'[judges.j]\nmodel = "m"\nurls = ["{url}"]\nprotocols = {PROTOCOLS}'
        )
        project, new = jh.Project(folder), pairs(201, seed=1, labelled=False, name="new")
        project.add(pairs(100), benchmark="b")
        project.run()
        request = Request(f"{url}/chat/completions", json.dumps({}).encode())
        call = milliseconds(lambda _: urlopen(request).read(), 200)
        with project.judge("j", benchmark="b") as judge:
            calls = judge.score(**new.pop()).calls
            for name in (f"a new pair, {calls} calls", "a pair whose calls are stored"):
                taken = milliseconds(lambda number: judge.score(**new[number]), 200)
                print(f"judge.score, {name}: {taken:.0f} ms, where one bare request takes {call:.1f}")
