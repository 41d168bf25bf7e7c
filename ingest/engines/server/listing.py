"""What a server says of its models, without being asked to run one."""

import json
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

_CONTEXT_KEYS = ("max_model_len", "context_length", "max_input_tokens", "n_ctx")
_MISSHAPEN = (LookupError, TypeError, ValueError, AttributeError, RecursionError)


class Listed(NamedTuple):
    context: int | None = None
    shutdown_date: date | None = None


def read_listing(payload: bytes) -> dict[str, Listed]:
    """Return the models of /v1/models or of Ollama's /api/ps."""
    with suppress(*_MISSHAPEN):
        listing = json.loads(payload)
        entries = listing.get("data") or listing["models"]
        return {plain_name(e.get("id") or e["name"]): Listed(_context(e), _shutdown_date(e)) for e in entries}
    return {}


def is_from_llama_cpp(payload: bytes) -> bool:
    with suppress(*_MISSHAPEN):
        return bool(json.loads(payload)["data"][0]["owned_by"] == "llamacpp")
    return False


def plain_name(model: str) -> str:
    """Without what Gemini and Ollama add to a name."""
    return model.removeprefix("models/").removesuffix(":latest")


def _context(entry: dict[str, Any]) -> int | None:
    facts = entry | (entry.get("meta") or {})
    return next((int(facts[key]) for key in _CONTEXT_KEYS if facts.get(key)), None)


def _shutdown_date(entry: dict[str, Any]) -> date | None:
    with suppress(*_MISSHAPEN):
        return date.fromisoformat(entry["shutdown_date"][:10])
    return None
