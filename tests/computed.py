"""Responses whose computed criteria can be counted by hand, and a project of them."""

from tests.projects import Workspace
from tests.rubric_rows import responses

COMPUTED = """
[benchmarks.b]
files = ["rows.jsonl"]
[benchmarks.b.criteria]
short = { max_words = 6 }
clean = { not_matches = 'bad' }
fast = { column = "latency_ms", at_most = 300 }
even = { function = "checks.py:is_even" }
"""
CHECKS = "def is_even(response):\n    return int(response.split()[-1]) % 2 == 0, 'It is odd.'\n"
ROWS = [row | {"latency_ms": 4 * place, "cost": 0.01} for place, row in enumerate(responses(40))]
PASSES = {
    "short": lambda row: len(row["response"].split()) <= 6,
    "clean": lambda row: "bad" not in row["response"],
    "fast": lambda row: row["latency_ms"] <= 300,
    "even": lambda row: int(row["response"].split()[-1]) % 2 == 0,
}


def truth(system):
    return {name: sum(passes(row) for row in ROWS if row["system"] == system) / 40 for name, passes in PASSES.items()}


def project_with(root, *settings):
    workspace = Workspace(root)
    workspace.write("checks.py", CHECKS)
    workspace.write("rows.jsonl", ROWS)
    workspace.configure(*settings)
    workspace.run()
    return workspace
