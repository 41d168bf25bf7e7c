"""`vllm.LLM` in our own run."""

import os
import sys
from pathlib import Path

from judgehouse.ingest.engines.base import Engine, Model
from judgehouse.ingest.engines.local.checkpoint import form_of_checkpoint, identify_checkpoint, silence_hub
from judgehouse.ingest.engines.vllm.arguments import VllmArguments
from judgehouse.ingest.settings.models import ModelSettings

# vLLM reads these as it is imported. A user's own values win.
_ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "VLLM_LOGGING_LEVEL": "ERROR",
    "VLLM_LOGGING_STREAM": "ext://sys.stderr",
    # A fork would inherit the store's lock and DuckDB's threads.
    "VLLM_WORKER_MULTIPROC_METHOD": "spawn",
}


def identify(settings: ModelSettings, root: Path) -> Model:
    arguments = VllmArguments.of(settings)
    return identify_checkpoint(settings, root, "vllm", arguments.dtype, arguments.options(settings))


def open_engine(settings: ModelSettings, root: Path, model: Model) -> Engine:
    silence_hub()
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    if form_of_checkpoint(model.name, model.revision, root) != "chat":
        from judgehouse.ingest.engines.vllm import classifier

        return classifier.load(settings, root, model)
    from judgehouse.ingest.engines.vllm.runner import load

    return load(settings, root, model)
