"""How busy `run` keeps slow and uneven servers, beside the last release.

The servers measure, from the first call that they get to the last, so only the last row counts a start-up or a build.
"""

import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.calling import CONCURRENCY, PROTOCOLS, make_project
from benchmarks.instant_server import instant_server, served
from benchmarks.loading import write_pairs
from benchmarks.measuring import RELEASE, running
from benchmarks.twins import Twins

UNEVEN = [0.2] * 49 + [20]
EVEN = [0.5]
TURNS = 5
"""At full speed, one run differs from the next by as much as the two versions do."""


class Trial(NamedTuple):
    waits: Sequence[float]
    calls: int
    """To each judge, which has a server of its own."""
    judges: int = 1
    flags: Sequence[str] = ()
    protocols: Sequence[str] = ("direct",)
    seconds: float = 60
    """It is stopped after so long, if it has work left."""


class Load(NamedTuple):
    rate: float
    in_flight: float


def measure(trial: Trial, is_released: bool) -> Load:
    with ExitStack() as stack:
        project = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        urls = [stack.enter_context(instant_server(trial.waits)) for _ in range(trial.judges)]
        write_pairs(project / "pairs.jsonl", trial.calls // (2 * len(trial.protocols)))
        more = f"protocols = {list(trial.protocols)}\nconcurrency = {CONCURRENCY}"
        judges = [f'[judges.j{n}]\nmodel = "m{n}"\nurls = ["{url}"]\n{more}' for n, url in enumerate(urls)]
        (project / "judgehouse.toml").write_text("\n".join([*judges, '[benchmarks.b]\nfiles = ["pairs.jsonl"]']))
        with running(project, "run", "--no-prefect", *trial.flags, is_released=is_released) as process:
            while not (first := served(urls[0], 0, 1)) and process.poll() is None:
                time.sleep(0.2)
            start = first[0][0] if first else 0
            while not (is_done := all(served(url, trial.calls - 1) for url in urls)):
                if process.poll() is not None:
                    raise SystemExit("`run` ended before its last call.")
                if time.time() > start + trial.seconds:
                    break
                time.sleep(0.2)
            spans, stopped = [span for url in urls for span in served(url)], time.time()
    start, end = min(spans)[0], max(spans)[0] if is_done else stopped
    busy = sum(max(min(ended, end) - began, 0) for began, ended in spans)
    return Load(len(spans) / (end - start), busy / (end - start))


def side_by_side(*trials: Trial) -> list[Load]:
    """Return ours and the release's for each trial. They mostly wait, so they can all run at once."""
    with ThreadPoolExecutor(2 * len(trials)) as pool:
        later = [pool.submit(measure, trial, is_released) for trial in trials for is_released in (False, True)]
        return [each.result() for each in later]


def show(work: str, ours: float, theirs: float, unit: str) -> None:
    print(f"{work}: {ours:,.1f} {unit}, and {theirs:,.1f} at {RELEASE}: {ours / theirs:.2f} times.", flush=True)


if __name__ == "__main__":
    ours, theirs = side_by_side(Trial(UNEVEN, 6000, seconds=42))
    show("Calls of 0.2 s, and 2% of 20 s", ours.in_flight, theirs.in_flight, f"of {CONCURRENCY} in flight")
    ours, theirs = side_by_side(Trial(EVEN, 1200, judges=3, seconds=15))
    show("Three judges on three servers, calls of 0.5 s", ours.rate, theirs.rate, "calls/s")
    free, _, ours, theirs = side_by_side(Trial(EVEN, 800), Trial(EVEN, 800, flags=["--max-calls", "840"]))
    show("800 calls of 0.5 s under --max-calls 840", ours.rate, theirs.rate, "calls/s")
    print(f"That is {ours.rate / free.rate:.0%} of the rate without a cap.", flush=True)
    instant = Trial([0], 20_000, protocols=PROTOCOLS)
    rates = [[round(measure(instant, is_released).rate) for is_released in (False, True)] for _ in range(TURNS)]
    show(f"A server that answers at once, the medians of {rates}", *map(median, zip(*rates, strict=True)), "calls/s")
    with tempfile.TemporaryDirectory() as folder, instant_server() as url:
        make_project(project := Path(folder, "project"), url, 50_000)
        Twins(project).race("A whole run of 50,000 calls to it, with its build", "run", "--no-prefect")
