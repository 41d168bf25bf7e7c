"""Finds a model's files, on the hub or in a folder, and names their version without loading them."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from judgehouse.ingest.engines.base import Form, Model
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.settings.models import ModelSettings

_MODEL_FILES = {".safetensors", ".bin", ".json", ".jinja", ".model", ".txt", ".py", ".tiktoken"}
_TRAINING_FILES = ("trainer_state", "training_args", "optimizer", "scheduler")
_MISTRAL_CONFIG = "params.json"
"""Goes with consolidated.safetensors, in Mistral's own format."""
_ENTAILED = {"entailment", "entailed", "entails", "supported"}
_READ_WHOLE_UNDER = 32 << 20
_SAMPLES, _SAMPLE_BYTES = 4096, 1024


def identify_checkpoint(settings: ModelSettings, root: Path, engine: str, dtype: str, options: dict[str, Any]) -> Model:
    """Name the weights. With `dtype` "auto", the precision is the checkpoint's own on any hardware."""
    name = str(settings.model)
    find: Callable[[str], Path | None]
    if folder := local_folder(name, root):
        revision, find = fingerprint(folder), partial(_folder_file, folder)
    else:
        revision = _hub_commit(name, settings.revision)
        find = partial(_hub_file, name, revision)
    config = _read_config(name, engine, find)
    return Model(
        name=name,
        engine=engine,
        revision=revision,
        precision=_own_dtype(config) if dtype == "auto" else dtype,
        chat_template=_template_hash(find),
        thinking=settings.thinking,
        options=options,
    )


def cached_dtype(model: Model, root: Path) -> str | None:
    """Return the checkpoint's own precision, if its configuration is on this machine. It uses no network."""
    config = _cached_config(model.name, model.revision, root)
    return None if config is None else _own_dtype(config)


def form_of_checkpoint(name: str, revision: str | None, root: Path) -> Form:
    """Tell a chat model from a classifier by its config. Raises EngineError for a classifier that is no judge."""
    if (config := _cached_config(name, revision, root)) is None and not local_folder(name, root):
        _hub_commit(name, revision)
        config = _cached_config(name, revision, root)
    if not config or not any(str(a).endswith("SequenceClassification") for a in config.get("architectures") or ()):
        return "chat"
    labels = config.get("id2label") or {at: f"LABEL_{at}" for at in range(config.get("num_labels", 2))}
    if len(labels) == 1:
        return "reward"
    if entailment_label(labels) < 0:
        raise EngineError(
            f"{name} is a classifier with the labels {', '.join(map(str, labels.values()))}. A judge must give one "
            'score, or have one label "entailment". Name it so under id2label in its config.json, or call the model '
            "from a function."
        )
    return "entailment"


def entailment_label(labels: Mapping[Any, str]) -> int:
    """Return its place among the logits, or -1. Models order their labels in every way."""
    places = [int(place) for place, label in labels.items() if str(label).casefold() in _ENTAILED]
    return places[0] if len(places) == 1 else -1


def _cached_config(name: str, revision: str | None, root: Path) -> dict[str, Any] | None:
    path: object = None
    if folder := local_folder(name, root):
        path = _folder_file(folder, "config.json")
    elif find_spec("huggingface_hub"):
        silence_hub()
        from huggingface_hub import try_to_load_from_cache

        with suppress(ValueError):
            path = try_to_load_from_cache(name, "config.json", revision=revision)
    return _read_json(Path(path)) if isinstance(path, str | Path) else None


def source_of(model: Model, root: Path) -> tuple[str, str | None]:
    """Return the name or path, and the revision, that load this very model."""
    folder = local_folder(model.name, root)
    if folder is None:
        return model.name, model.revision
    if fingerprint(folder) != model.revision:
        raise EngineError(f"The files in {folder} changed during the run. Run again once they are complete.")
    return str(folder), None


def local_folder(name: str, root: Path) -> Path | None:
    path = root / Path(name).expanduser()
    if path.is_dir():
        return path.resolve()
    if path.exists() or name.startswith((".", "~")) or Path(name).is_absolute() or name.count("/") > 1:
        raise EngineError(f"The model {name} is no folder (looked at {path}). Correct the model setting.")
    return None


def fingerprint(folder: Path) -> str:
    """Hash the names and contents of a model's files. Large ones are sampled at even strides."""
    files = [
        path
        for path in sorted(folder.iterdir())
        if path.is_file() and path.suffix in _MODEL_FILES and not path.name.startswith(_TRAINING_FILES)
    ]
    try:
        return content_id("files", [(path.name, path.stat().st_size, _digest(path)) for path in files])
    except OSError as error:
        raise EngineError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _digest(path: Path) -> str:
    size = path.stat().st_size
    if size < _READ_WHOLE_UNDER:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        for sample in range(_SAMPLES):
            file.seek(sample * (size - _SAMPLE_BYTES) // (_SAMPLES - 1))
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()


def _folder_file(folder: Path, filename: str) -> Path | None:
    return folder / filename if (folder / filename).is_file() else None


def silence_hub() -> None:
    """The hub's client reads this when it is first imported."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def _hub_commit(name: str, revision: str | None) -> str:
    silence_hub()
    from huggingface_hub import errors, hf_hub_download

    try:
        # The cache keeps a file under its commit, and answers alone when the hub is out of reach.
        try:
            return Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
        except errors.EntryNotFoundError:
            return Path(hf_hub_download(name, _MISTRAL_CONFIG, revision=revision)).parent.name
    except errors.GatedRepoError as error:
        raise EngineError(
            f"The model {name} is gated. Accept its terms on the Hugging Face hub and set HF_TOKEN."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise EngineError(f"The model {name} has no revision {revision}. Correct or remove it.") from error
    except (OSError, ValueError, errors.EntryNotFoundError) as error:
        raise EngineError(
            f"The model {name} is no folder in the project, and neither the Hugging Face hub nor its cache "
            f"gave it ({type(error).__name__}). Check its name and revision, the network, and HF_TOKEN."
        ) from error


def _hub_file(name: str, commit: str, filename: str) -> Path | None:
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(name, filename, revision=commit)
    if cached is not None:
        return Path(cached) if isinstance(cached, str) else None
    try:
        return Path(hf_hub_download(name, filename, revision=commit))
    except errors.EntryNotFoundError:
        return None
    except OSError as error:
        raise EngineError(f"Cannot fetch {filename} of {name}. Check the network and run again.") from error


def _read_json(path: Path | None) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path else {}
    except (ValueError, TypeError) as error:
        raise EngineError(f"{path} is not a JSON object. Download or save the model again.") from error


def _read_config(name: str, engine: str, find: Callable[[str], Path | None]) -> dict[str, Any]:
    if config := _read_json(find("config.json")):
        return config
    if not (config := _read_json(find(_MISTRAL_CONFIG))):
        raise EngineError(f"{name} has no config.json: point model at a folder made by save_pretrained.")
    if engine != "vllm":
        raise EngineError(
            f"{name} has only Mistral's own format ({_MISTRAL_CONFIG}), which transformers cannot read. "
            'Set engine = "vllm", or choose a checkpoint with a config.json.'
        )
    return {"dtype": "bfloat16"} | config


def _own_dtype(config: dict[str, Any]) -> str:
    sections = (config, config.get("text_config") or {})
    named = (section.get(key) for section in sections for key in ("dtype", "torch_dtype"))
    return next(filter(None, named), "float32")


def _template_hash(find: Callable[[str], Path | None]) -> str | None:
    if path := find("chat_template.jinja"):
        return content_id("template", path.read_text(encoding="utf-8"))
    template = _read_json(find("tokenizer_config.json")).get("chat_template")
    return content_id("template", template) if template else None
