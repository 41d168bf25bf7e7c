"""vLLM's server, or any other that speaks OpenAI's chat completions or its decisions."""

from functools import partial
from pathlib import Path

from judgehouse.ingest.engines.base import Engine, Model
from judgehouse.ingest.engines.server.arguments import ServerArguments
from judgehouse.ingest.settings.models import ModelSettings

MARK = "namesake"


def identify(settings: ModelSettings, root: Path) -> Model:
    """A server does not say which weights it serves, so the user's `revision` stands for them."""
    options = ServerArguments.of(settings).options(settings)
    if settings.entry and settings.entry.mark:
        options = options | {MARK: settings.entry.mark}
    return Model(str(settings.model), "server", settings.revision, thinking=settings.thinking, options=options)


def open_engine(settings: ModelSettings, root: Path, model: Model) -> Engine:
    from judgehouse.ingest.engines.server.engine import ServerEngine

    if settings.api == "chat":
        return ServerEngine(settings)
    from judgehouse.ingest.engines.server import apis

    if settings.api == "decisions":
        return ServerEngine(settings, apis.DecisionsClient)
    return ServerEngine(settings, partial(apis.ClassifyClient, inputs=apis.classifier_inputs(settings, root)))
