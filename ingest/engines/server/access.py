"""How a server is reached: endpoints, proxies and certificates, by the rules of the makers' SDKs, and credentials."""

import os
import re
import ssl
import sys
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_address, ip_network
from string import Template
from typing import NamedTuple
from urllib.parse import SplitResult, parse_qsl, urlsplit
from urllib.request import getproxies, proxy_bypass

from judgehouse.ingest.engines.server.arguments import ServerArguments
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.records import strings
from judgehouse.ingest.settings.models import ModelSettings

_SHORTEST_SECRET = 4


class Endpoint(NamedTuple):
    url: str
    """Up to /chat/completions, and without its query, which may hold a key."""
    url_env: str | None
    """The variable that gave the address, if one did."""
    proxy: str | None
    """May hold a password."""

    def __str__(self) -> str:
        source = f" ({self.url_env})" if self.url_env else ""
        if not self.proxy:
            return f"{self.url}{source}"
        return f"{self.url}{source} through the proxy {urlsplit(self.proxy).netloc.rpartition('@')[2]}"


def endpoints_of(settings: ModelSettings) -> list[Endpoint]:
    """One for each replica. Raises EngineError if there is no address, or a proxy that cannot be used."""
    addresses, url_env = settings.addresses, settings.habits.url_env
    if not addresses:
        raise EngineError(f"{settings.provider} has no address that is the same for all. Give urls, or set {url_env}.")
    is_moved = not settings.urls and addresses != [settings.habits.url]
    use_proxy = ServerArguments.of(settings).use_proxy
    urls = [url.partition("?")[0].rstrip("/").removesuffix("/chat/completions") for url in addresses]
    return [
        Endpoint(url, url_env if is_moved else None, _proxy_for(urlsplit(url)) if use_proxy else None) for url in urls
    ]


def endpoint_notice(settings: ModelSettings) -> str | None:
    """Say where calls go, if the environment sends them anywhere that the settings do not show."""
    changed = (
        [endpoint for endpoint in endpoints_of(settings) if endpoint.url_env or endpoint.proxy]
        if settings.is_served
        else []
    )
    return f"Calls to {settings.model} go to {', and to '.join(map(str, changed))}." if changed else None


def system_certificates() -> ssl.SSLContext:
    """Trust the certificates that SSL_CERT_FILE or SSL_CERT_DIR names, or else the system's, which has a company's."""
    if sys.platform in ("darwin", "win32") and not (os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")):
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return ssl.create_default_context()


def _proxy_for(url: SplitResult) -> str | None:
    proxies, host = getproxies(), url.hostname or ""
    scheme = url.scheme if url.scheme in proxies else "all"
    if scheme not in proxies or _is_this_machine(host) or _is_exempt(url, proxies.get("no", "")) or proxy_bypass(host):
        return None
    proxy = proxies[scheme].strip()
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    with suppress(ValueError):
        parts = urlsplit(proxy)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return proxy
    raise EngineError(
        f"{scheme.upper()}_PROXY is no HTTP proxy, and {host} would be reached through it. "
        f"Write it like http://proxy:3128, or add {host} to NO_PROXY."
    )


def _is_this_machine(host: str) -> bool:
    """A proxy would take such an address for its own."""
    with suppress(ValueError):
        address = ip_address(host)
        return address.is_loopback or address.is_unspecified
    return f".{host.rstrip('.')}".endswith(".localhost")


def _is_exempt(url: SplitResult, no_proxy: str) -> bool:
    """The standard library misses ranges of addresses, ports that the URL leaves out, and `*` within a list."""
    host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    for entry in re.findall(r"[^,\s]+", no_proxy.lower()):
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry, strict=False):
                return True
        ending = "." + entry.rpartition("://")[2].lstrip("*.")
        if entry == "*" or f".{host}".endswith(ending) or f".{host}:{port}".endswith(ending):
            return True
    return False


class Credentials:
    """The headers and query parameters that authenticate requests. None of their values may reach a message.

    Raises EngineError if a variable that the settings name is not set.
    """

    def __init__(self, settings: ModelSettings) -> None:
        key, habits = _read_key(settings), settings.habits
        custom = _filled("headers", settings.headers)
        standard = {name: Template(value).substitute(key=key) for name, value in habits.headers.items() if key}
        self.headers = {name.lower(): value for name, value in (standard | custom).items()}
        in_urls = {name: value for url in settings.addresses for name, value in parse_qsl(urlsplit(url).query)}
        self.query = in_urls | _filled("query", settings.query)
        if not all(text.isascii() and text.isprintable() for pair in self.headers.items() for text in pair):
            raise EngineError("The key or a header holds a line break or a character outside ASCII. Copy it again.")

        values = [key, *custom.values(), *self.query.values(), *secrets_in(settings.engine_args.get("extra_body"))]
        secrets = {form for value in values for form in (value, *value.split()[-1:])}
        self._secrets = sorted((secret for secret in secrets if len(secret) >= _SHORTEST_SECRET), key=len, reverse=True)
        if settings.api_key_env or not habits.key_env:
            self.advice = "Check the key in the variable that api_key_env names."
        else:
            self.advice = f"Check the key in {habits.key_env}."
        if not (key or custom):
            self.advice = "It wants a key: name the variable that holds it in api_key_env, or --api-key-env."

    def hide(self, text: str) -> str:
        return self._pattern.sub("[key]", text)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join("".join(map(_any_spelling, secret)) for secret in self._secrets) or "(?!)")


def _any_spelling(character: str) -> str:
    """Return a pattern for it as it is, percent-encoded once or more, or escaped as in JSON."""
    forms = []
    for form in " +" if character in " +" else character:
        encoded = "".join(f"%(?:25)*{byte:02x}" for byte in form.encode(errors="surrogateescape"))
        forms += [rf"(?i:{encoded}|\\+u{ord(form):04x})", (r"\\*" if form in '/"' else "") + re.escape(form)]
    return f"(?:{'|'.join(forms)})"


def secrets_in(extra_body: object) -> list[str]:
    """Return the values that may be keys. Shorter ones are words such as "high", which an error needs."""
    return [text for text in strings(extra_body, keys=False) if len(text) >= 2 * _SHORTEST_SECRET]


def _read_key(settings: ModelSettings) -> str:
    name = settings.api_key_env or settings.habits.key_env
    key = os.environ.get(name or "", "").strip()
    if not key and settings.api_key_env:
        # The name is left out, in case it is the key itself, pasted into the wrong place.
        raise EngineError("The environment variable that api_key_env names is not set. Set it to the API key.")
    if not key and name and not settings.headers:
        raise EngineError(f"{name} is not set. Set it to your API key, or name another variable in api_key_env.")
    return key


def _filled(setting: str, table: dict[str, str]) -> dict[str, str]:
    """Put in the environment's variables, which are written as `${NAME}`."""
    filled = {}
    for name, value in table.items():
        try:
            filled[name] = re.sub(r"\$\{(\w+)\}", lambda match: os.environ[str(match[1])].strip(), value)
        except KeyError as error:
            raise EngineError(f"{setting}.{name} needs the environment variable {error.args[0]}. Set it.") from None
    return filled
