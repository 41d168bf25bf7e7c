"""`run` with vLLM in process: one model after another, each freed before the next."""

import psutil
import pytest

from judgehouse.flows.judge.run import RunOptions, run_project
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.project import ProjectDir
from tests.projects import pairs
from tests.vllm.serving import CPU_ENVIRONMENT

JUDGE = """
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
engine_args = { max_model_len = 1024, enforce_eager = true }
"""


def memory_of(child):
    """dbt starts early, and waits for the build. A process that has ended holds nothing, though it may be listed."""
    try:
        return 0 if "dbt_worker" in str(child.cmdline()) else child.memory_info().rss
    except psutil.NoSuchProcess:
        return 0


@pytest.mark.vllm
def test_vllm_is_the_default_where_installed_and_each_model_is_freed(workspace, monkeypatch):
    for name, value in CPU_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    workspace.configure(*(f'[judges.{p}]\nprotocols = ["{p}"]{JUDGE}' for p in ("direct", "rules")))
    workspace("add", workspace.write("in.jsonl", pairs(3)), "--benchmark", "b")
    held = []

    class Watcher(Reporter):
        def say(self, message):
            if message.startswith(("Loading", "Made")):
                held.append(sum(map(memory_of, psutil.Process().children(recursive=True))))

    run_project(ProjectDir(workspace.root), RunOptions(), Watcher())
    assert workspace.sql("select engine, finish_reason, count(*) from calls group by all") == [("vllm", "stop", 12)]
    assert len(held) == 3
    assert max(held) < 100 << 20
