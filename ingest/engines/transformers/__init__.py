"""The embedded engine: a transformers model on the CPU or one GPU, with nothing to start."""

from pathlib import Path

from judgehouse.ingest.engines.base import Engine, Model
from judgehouse.ingest.engines.local.checkpoint import form_of_checkpoint, identify_checkpoint, silence_hub
from judgehouse.ingest.engines.transformers.arguments import TransformersArguments
from judgehouse.ingest.settings.models import ModelSettings


def identify(settings: ModelSettings, root: Path) -> Model:
    arguments = TransformersArguments.of(settings)
    return identify_checkpoint(settings, root, "transformers", arguments.dtype, arguments.options(settings))


def open_engine(settings: ModelSettings, root: Path, model: Model) -> Engine:
    silence_hub()
    if form_of_checkpoint(model.name, model.revision, root) != "chat":
        from judgehouse.ingest.engines.transformers import classifier

        return classifier.load(settings, root, model)
    from judgehouse.ingest.engines.transformers.loading import load

    return load(settings, root, model)
