"""A server's address, as the settings or the environment give it."""

import os
from urllib.parse import urlsplit

from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.providers import Provider

_OLLAMA_PORT = 11434


def check_url(url: str) -> str:
    """Raises ValueError, which never quotes the URL."""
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
    base, mark, query = url.partition("?")
    return base.rstrip("/").removesuffix(provider.url_path) + provider.url_path + mark + query


def _ollama_url(value: str) -> str:
    """Scheme, host and port may each be left out. The server reads it too, so it may stand for every interface."""
    scheme, has_scheme, rest = value.rpartition("://")
    place, slash, path = rest.partition("/")
    if not has_scheme and ":" not in place.rpartition("]")[2]:
        place += f":{_OLLAMA_PORT}"
    for every, own in (("0.0.0.0:", "127.0.0.1:"), ("[::]:", "[::1]:"), (":", "127.0.0.1:")):
        if place.startswith(every):
            place = own + place.removeprefix(every)
    return f"{scheme or 'http'}://{place}{slash}{path}"
