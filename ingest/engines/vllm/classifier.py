"""Runs a reward or entailment model on vLLM's pooling runner, which makes its own batches."""

import gc
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

from vllm import PoolingParams

from judgehouse.ingest.engines.base import Model
from judgehouse.ingest.engines.local.checkpoint import source_of
from judgehouse.ingest.engines.local.classifier import ClassifierEngine, ClassifierInputs, Tokens
from judgehouse.ingest.engines.vllm.arguments import VllmArguments
from judgehouse.ingest.engines.vllm.runner import start_vllm
from judgehouse.ingest.settings.models import ModelSettings

BATCH_ITEMS = 256


def load(settings: ModelSettings, root: Path, model: Model) -> ClassifierEngine:
    trusts_code = VllmArguments.of(settings).passed_on.get("trust_remote_code", False)
    inputs = ClassifierInputs.load(*source_of(model, root), trusts_code)
    inputs.refuse_segments(model.name)
    llm = start_vllm(settings, root, model, {"runner": "pooling"})
    inputs.context = min(inputs.context, llm.llm_engine.model_config.max_model_len)
    return ClassifierEngine(VllmClassifier(llm), inputs, BATCH_ITEMS)


class VllmClassifier:
    def __init__(self, llm: Any) -> None:
        self._llm = llm

    def run(self, rows: Sequence[Tokens]) -> Generator[tuple[int, list[float]], None, None]:
        prompts = [{"prompt_token_ids": row["input_ids"]} for row in rows]
        raw = PoolingParams(use_activation=False)
        for at, output in enumerate(self._llm.classify(prompts, pooling_params=raw, use_tqdm=False) if rows else ()):
            yield at, list(output.outputs.probs)

    def close(self) -> None:
        self._llm.llm_engine.engine_core.shutdown()
        self._llm = None
        gc.collect()
