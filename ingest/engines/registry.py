"""Picks an engine for a model's settings.

A new engine is a subpackage, a line in `ENGINE_TYPES`, and a name that the setting `engine` allows.
ingest/store/identities.py must also learn to read its arguments.
"""

import os
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from judgehouse.ingest.engines.base import Engine, Form, Model
from judgehouse.ingest.engines.local.checkpoint import form_of_checkpoint
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.store.model_aliases import resolve_alias


class EngineType(NamedTuple):
    module: str
    """Has `identify` and `open_engine`, with the signatures below, and is quick to import."""
    needs: tuple[str, ...] = ()
    extra: str = ""

    @property
    def missing(self) -> list[str]:
        return [package for package in self.needs if find_spec(package) is None]


ENGINE_TYPES = {
    "server": EngineType("judgehouse.ingest.engines.server"),
    "function": EngineType("judgehouse.ingest.engines.function"),
    "transformers": EngineType("judgehouse.ingest.engines.transformers", ("psutil", "torch", "transformers"), "local"),
    "vllm": EngineType("judgehouse.ingest.engines.vllm", ("vllm",), "vllm"),
}
_RAY = EngineType("judgehouse.ingest.engines.ray_pool", ("ray",), "ray")
_CLASSIFY = EngineType("judgehouse.ingest.engines.server", ("transformers",), "local")


def identify(settings: ModelSettings, root: Path) -> Model:
    """Return the identity that goes into call ids, without loading weights or calling a server.

    A local model's folder is relative to `root`. Raises EngineError if the model cannot be found.
    """
    if not (settings.model or settings.function):
        raise EngineError("There is no model to run: set model to a hub name or a local folder.")
    engine = _engine_for(settings, form_of(settings, root))
    return resolve_alias(_module(engine).identify(settings, root), root)


def form_of(settings: ModelSettings, root: Path) -> Form:
    """It loads no weights. Raises EngineError if the model cannot be found, or cannot be a judge."""
    if settings.function:
        return "function"
    if not settings.is_served:
        _module(settings.engine or _engine_for(settings, "chat"))
        return form_of_checkpoint(str(settings.model), settings.revision, root)
    if settings.api != "classify":
        return settings.api
    _import("classify", _CLASSIFY)
    name = settings.engine_args.get("checkpoint") or settings.model
    advice = 'api = "classify" reads the model\'s config and tokenizer: name their place with engine_args.checkpoint.'
    try:
        form = form_of_checkpoint(str(name), None, root)
    except EngineError as error:
        raise EngineError(f"{error} {advice}") from None
    if form == "chat":
        raise EngineError(f"{name} is no classifier. {advice}")
    return form


def open_engine(settings: ModelSettings, root: Path, model: Model) -> Engine:
    """Load the very model that `identify` named, or reach its server. Raises EngineError if that fails."""
    if settings.ray:
        # Ray reads these as it is imported. Without the second, it swaps loopback for an outward address.
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        if (settings.ray.address or "localhost").startswith(("localhost", "127.")):
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        return _import("ray", _RAY).RayEngine(settings, root, model)
    return _module(model.engine).open_engine(settings, root, model)


def _engine_for(settings: ModelSettings, form: Form) -> str:
    """vLLM lacks most of the encoders that classifiers are made of, so they get it only by name."""
    if form == "function":
        return "function"
    if settings.engine or settings.is_served:
        return settings.engine or "server"
    return "transformers" if form != "chat" or ENGINE_TYPES["vllm"].missing else "vllm"


def _module(name: str) -> ModuleType:
    return _import(name, ENGINE_TYPES[name])


def _import(name: str, engine_type: EngineType) -> ModuleType:
    if engine_type.missing:
        raise EngineError(
            f"The {name} engine needs {' and '.join(engine_type.missing)}. "
            f'Run `pip install ".[{engine_type.extra}]"` in a clone of judgehouse'
            f"{'' if engine_type is _CLASSIFY else ', or give the urls of a server'}."
        )
    return import_module(engine_type.module)
