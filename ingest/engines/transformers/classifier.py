"""Runs a reward or entailment model in padded batches of rows that are about as long as each other."""

from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from judgehouse.ingest.engines.base import Model
from judgehouse.ingest.engines.local.checkpoint import source_of
from judgehouse.ingest.engines.local.classifier import ClassifierEngine, ClassifierInputs, Tokens
from judgehouse.ingest.engines.local.engine import first_line
from judgehouse.ingest.engines.transformers.arguments import TransformersArguments
from judgehouse.ingest.engines.transformers.hardware import best_device, release_memory
from judgehouse.ingest.engines.transformers.loading import load_network
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings

BATCH_ITEMS = 128


def load(settings: ModelSettings, root: Path, model: Model) -> ClassifierEngine:
    arguments, (source, revision) = TransformersArguments.of(settings), source_of(model, root)
    inputs = ClassifierInputs.load(source, revision, arguments.trust_remote_code)
    where = {"revision": revision, "trust_remote_code": arguments.trust_remote_code}
    transformers.logging.disable_progress_bar()
    try:
        network = load_network(transformers.AutoModelForSequenceClassification, source, where, str(model.precision))
        network.to(arguments.device or best_device(network))
    # Broken files, unknown architectures and absent devices each raise a type of their own.
    except Exception as error:
        raise EngineError(
            f"Cannot load {model.name}: {first_line(error)}. Check that it is complete and fits in memory, and its "
            "engine_args."
        ) from error
    batch_tokens = arguments.batch_tokens or (16_384 if network.device.type == "cuda" else 512)
    return ClassifierEngine(PaddedClassifier(network, batch_tokens), inputs, BATCH_ITEMS)


class PaddedClassifier:
    def __init__(self, network: Any, batch_tokens: int) -> None:
        self._network, self._padding = network, network.config.get_text_config().pad_token_id
        # A decoder is read at its last token, which it cannot find in a batch unless it knows the padding.
        self._batch_tokens = 0 if self._padding is None else batch_tokens

    def run(self, rows: Sequence[Tokens]) -> Generator[tuple[int, list[float]], None, None]:
        for batch in self._batches(rows):
            yield from zip(batch, self._logits([rows[at] for at in batch]), strict=True)

    def close(self) -> None:
        self._network = None
        release_memory()

    def _batches(self, rows: Sequence[Tokens]) -> Iterator[range]:
        start = 0
        for end in range(1, len(rows) + 1):
            if end == len(rows) or (end + 1 - start) * len(rows[end]["input_ids"]) > self._batch_tokens:
                yield range(start, end)
                start = end

    @torch.inference_mode()
    def _logits(self, rows: list[Tokens]) -> list[list[float]]:
        masked = [row | {"attention_mask": [1] * len(row["input_ids"])} for row in rows]
        tensors = {
            name: torch.nn.utils.rnn.pad_sequence(
                [torch.tensor(row[name]) for row in masked],
                batch_first=True,
                padding_value=self._padding or 0 if name == "input_ids" else 0,
            ).to(self._network.device)
            for name in masked[0]
        }
        return list(self._network(**tensors).logits.float().tolist())
