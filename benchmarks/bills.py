"""What batches and the prompt cache save, by the bill of a stand-in for OpenAI."""

import os
import tempfile
from pathlib import Path

from tests.batch_server import BatchServer, BillingServer
from tests.fake_server import knowing
from tests.projects import Workspace, pairs

ITEMS = 100
CRITERIA = ("polite", "clear", "brief", "kind", "true")
READINGS = "select content_id, expert_id, x_first, status, score from readings order by all"


def batches(folder: Path) -> str:
    """The first batch expires with 40% done, and all answer out of order."""
    bills, readings = [], []
    for is_batched in (False, True):
        with BatchServer(knowing()) as server:
            server.fates, project = iter([("expired", 0.4)]), Workspace(folder / f"batched-{is_batched}")
            judge = f'protocols = ["direct", "reasoning"]\nbatch = {str(is_batched).lower()}'
            project.configure(server.settings(judge, "gpt-4.1-mini"), '[benchmarks.b]\nfiles = ["pairs.jsonl"]')
            project.write("pairs.jsonl", pairs(ITEMS, labelled=False))
            project.run("--wait")
        bills.append(server.bill)
        readings.append(project.raw(READINGS))
    same = sum(plain == batched for plain, batched in zip(*readings, strict=True))
    share, judgments = bills[1] / bills[0], len(readings[0])
    return f"{share:.3f} of the bill in {len(server.batches)} batches; {same} of {judgments} judgments equal"


def cache(folder: Path, criteria: int) -> str:
    project, asked = (
        Workspace(folder / f"cached-{criteria}"),
        (f'{name} = "Is it {name}?"' for name in CRITERIA[:criteria]),
    )
    rows = [
        {"prompt": f"Question {n}", "context": f"word{n} " * 4000, "response": "Reply " * 100} for n in range(ITEMS)
    ]
    with BillingServer(lambda body: "Yes", delay=0.05) as server:
        benchmark = '[benchmarks.b]\nfiles = ["rows.jsonl"]\n[benchmarks.b.criteria]'
        project.configure(server.settings('protocols = ["rate"]'), benchmark, *asked)
        project.write("rows.jsonl", rows)
        project.run()
    share, unread = server.bill / server.uncached_bill, server.cache - server.read
    return f"{share:.3f} of the uncached bill; {len(unread)} writes unread"


if __name__ == "__main__":
    os.environ["TEST_KEY"] = "sk-stand-in"
    with tempfile.TemporaryDirectory() as name:
        print("Batches:", batches(Path(name)))
        print("Five criteria on a context of 4,000 tokens:", cache(Path(name), 5))
        print("One criterion:", cache(Path(name), 1))
