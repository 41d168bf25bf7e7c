"""What is known of each provider before any request, and a server's address. The entries are in providers.toml."""

import os
import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from judgehouse.ingest.errors import EngineError

Constraint = Literal["choice", "grammar", "schema"]

ENTRIES: dict[str, dict[str, Any]] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

_OLLAMA_PORT = 11434


@dataclass(frozen=True)
class Provider:
    """The defaults are for a server that we know nothing of: it is asked for all that vLLM can do."""

    url: str | None = None
    url_env: str | None = None
    """The variable that moves the provider's own SDK to another address."""
    url_path: str = ""
    """What lies between that variable's value and /chat/completions."""
    key_env: str | None = None
    headers: dict[str, str] = field(default_factory=lambda: {"Authorization": "Bearer $key"})
    """Sent where there is a key."""
    prices: str | None = None
    """Its name in genai-prices."""
    budget_field: str = "max_tokens"
    fields: dict[str, Any] = field(default_factory=dict)
    """Sent with every request."""
    refuses: list[str] = field(default_factory=list)
    refuses_when_thinking: list[str] = field(default_factory=list)
    top_logprobs: int = 20
    """The most that it lists; 0 if it gives no probabilities."""
    constraints: list[Constraint] = field(default_factory=lambda: ["choice", "schema"])
    """The ways to hold a reply to the labels, the best first."""
    must_think: bool = False
    thinks_given_room: bool = False
    """Whether `engine_args.thinking_tokens` alone leaves its thinking on."""
    lowest_effort: str | None = None
    """Sent in place of "none" to a model that must think."""
    thinking_on: dict[str, Any] | None = None
    thinking_off: dict[str, Any] | None = None
    """The request fields that switch it. None leaves that to the chat template's own switches."""
    effort: dict[str, Any] = field(default_factory=lambda: {"reasoning_effort": "$effort"})
    """In these three, `$effort` is the setting, and `$tokens` the room for thought."""
    thinking_fallback: dict[str, Any] | None = None
    """Tried in place of `thinking_on`, if that is refused."""
    counts_thinking_apart: bool = False
    """Whether `completion_tokens` leaves out the thought, which is billed all the same."""
    cache: Literal["automatic", "marked"] | None = None
    """Whether it bills less for a prefix that it has seen: any, or one that ends at a breakpoint."""
    has_batches: bool = False
    """In OpenAI's format, at half the price."""
    shortens: bool | None = None
    """Whether it cuts a long prompt and answers all the same; None if that is not known."""
    context_setting: str = "max_model_len, or what your server calls its context length"
    """Follows the word "Raise"."""


@cache
def provider_for(name: str | None, model: str) -> Provider:
    """Return a provider's entry, overlaid with those of its `models` entries that match this model."""
    named = ENTRIES[name] if name else {}
    entry = ENTRIES.get(named.get("like", ""), {}) | named
    for special in entry.get("models", []):
        if re.search(special["pattern"], model, re.IGNORECASE):
            entry |= special
    return Provider(**{key: value for key, value in entry.items() if key not in ("like", "models", "pattern")})


def check_url(url: str) -> str:
    """Return a URL if it is whole and holds no secret. Else raise ValueError, which never quotes it."""
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole:
        raise ValueError('write each URL in full, like "http://127.0.0.1:8000/v1"')
    if parts.username or parts.password:
        raise ValueError("keep secrets out of URLs: name an environment variable in api_key_env")
    return url


def url_from_environment(provider: Provider) -> str | None:
    """Read the variable as the provider's SDK does. A faulty value raises EngineError, and is never passed over."""
    value = os.environ.get(provider.url_env or "", "").strip()
    if not value:
        return None
    try:
        url = check_url(_ollama_url(value) if provider.url_env == "OLLAMA_HOST" else value)
    except ValueError as error:
        raise EngineError(f"{provider.url_env} is no address that can be used: {error}.") from None
    base, separator, query = url.partition("?")
    return base.rstrip("/").removesuffix(provider.url_path) + provider.url_path + separator + query


def _ollama_url(value: str) -> str:
    """Scheme, host and port may each be left out. The server reads it too, so it may stand for every interface."""
    scheme, has_scheme, rest = value.rpartition("://")
    place, slash, path = rest.partition("/")
    if not has_scheme and ":" not in place.rpartition("]")[2]:
        place += f":{_OLLAMA_PORT}"
    for every, loopback in (("0.0.0.0:", "127.0.0.1:"), ("[::]:", "[::1]:"), (":", "127.0.0.1:")):
        if place.startswith(every):
            place = loopback + place.removeprefix(every)
    return f"{scheme or 'http'}://{place}{slash}{path}"
