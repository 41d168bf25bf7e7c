"""Records a store in which a release called vLLM: `python -m tests.releases.vllm_calls COMMIT ITS_CHECKOUT`."""

import gzip
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.projects import Workspace, pairs

FIRST, SECOND = 'logits_processors = ["own:Bias"], max_model_len = 999', 'tokenizer_mode = "slow"'
CALLED_WITH = {"d24c213": [FIRST], "cdcae48": [FIRST, SECOND]}
"""The arguments that the judge `tuned` had, in turn. The judge `plain` has another model, and never had any."""

_SCRIPTED = """
import importlib, sys
engines, vllm = (importlib.import_module(f"{package}ingest.engines{{end}}") for end in ("", ".vllm"))
class Scripted:
    batch_items, context, close = 8, None, lambda self: None
    def answer(self, requests, allowance=None):
        for index, request in enumerate(requests):
            yield index, engines.Reply("A", "stop", dict.fromkeys(request.labels, -1.0), None, 1, 1)
engines.registry.Kind.missing, vllm.open_engine = [], lambda *_: Scripted()
importlib.import_module("{package}app.cli").main()
"""


def set_up(workspace, arguments):
    judge = '[judges.{0}]\nmodel = "./{0}"\nengine = "vllm"\nprotocols = ["direct"]\nengine_args = {{ {1} }}\n'
    judges = judge.format("plain", "") + judge.format("tuned", arguments)
    workspace.write("judgehouse.toml", judges + '[benchmarks.b]\nfiles = ["in.jsonl"]')
    workspace.write("in.jsonl", pairs(2))
    for name in ("plain", "tuned"):
        workspace.write(f"{name}/config.json", f'{{"dtype": "bfloat16", "name": "{name}"}}')


def record(commit, checkout):
    script = _SCRIPTED.format(package="" if commit == "d24c213" else "judgehouse.")
    with tempfile.TemporaryDirectory() as scratch:
        project = Workspace(Path(scratch))
        for arguments in CALLED_WITH[commit]:
            set_up(project, arguments)
            command = [sys.executable, "-c", script, "run", "--no-prefect"]
            subprocess.run(command, cwd=scratch, env={"PYTHONPATH": checkout, "HOME": scratch}, check=True)
        stored = (project.root / "store" / "raw.duckdb").read_bytes()
        assert scratch.encode() not in stored
        (Path(__file__).with_name(commit) / "vllm.duckdb.gz").write_bytes(gzip.compress(stored, mtime=0))


if __name__ == "__main__":
    record(*sys.argv[1:])
