"""Our file of requests through `vllm run-batch`, and its file of results back into verdicts."""

import os
import subprocess
import sys

import pytest

from tests.batch_server import BatchServer
from tests.projects import pairs
from tests.vllm.serving import CPU_ENVIRONMENT

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.vllm
def test_vllm_runs_our_file_and_we_read_its_results(workspace, no_builds, tmp_path):
    workspace("add", workspace.write("in.jsonl", pairs(3, labelled=False)), "--benchmark", "b")
    with BatchServer(None, ends_at_once=False) as server:
        workspace.configure(
            f'[judges.j]\nmodel = "{MODEL}"\nurls = ["{server.url}"]\nprotocols = ["direct"]\nbatch = true'
        )
        workspace.run()
        (batch,) = server.batches.values()
        (tmp_path / "in.jsonl").write_bytes(server.files[batch["input_file_id"]])
        # What the command `vllm run-batch` starts. The CPU build's own script does not work.
        command = [sys.executable, "-m", "vllm.entrypoints.launchers.run_batch", "-i", "in.jsonl", "-o", "out.jsonl"]
        command += ["--model", MODEL, "--enforce-eager", "--max-model-len", "1024"]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | CPU_ENVIRONMENT, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        server.files["results"] = (tmp_path / "out.jsonl").read_bytes()
        batch |= {"status": "completed", "output_file_id": "results"}
        workspace.run()
    assert workspace.raw("select status, read_from, count(*) from readings group by all") == [
        ("ok", "probabilities", 6)
    ]
