"""How requests reach a server: through which proxy, and on whose certificates. The makers' SDKs set the rules."""

import os
import re
import ssl
import sys
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit
from urllib.request import getproxies, proxy_bypass

from judgehouse.ingest.engines.server.arguments import ServerArguments
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings


class Route(NamedTuple):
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


def routes_of(settings: ModelSettings) -> list[Route]:
    """One for each replica. Raises EngineError if there is no address, or a proxy that cannot be used."""
    addresses, url_env = settings.addresses, settings.habits.url_env
    if not addresses:
        raise EngineError(f"{settings.provider} has no address that is the same for all. Give urls, or set {url_env}.")
    is_moved = not settings.urls and addresses != [settings.habits.url]
    use_proxy = ServerArguments.of(settings).use_proxy
    urls = [url.partition("?")[0].rstrip("/").removesuffix("/chat/completions") for url in addresses]
    return [Route(url, url_env if is_moved else None, _proxy_for(urlsplit(url)) if use_proxy else None) for url in urls]


def route_notice(settings: ModelSettings) -> str | None:
    """Say where calls go, if the environment sends them anywhere that the settings do not show."""
    changed = [route for route in routes_of(settings) if route.url_env or route.proxy] if settings.is_served else []
    return f"Calls to {settings.model} go to {', and to '.join(map(str, changed))}." if changed else None


def system_certificates() -> ssl.SSLContext:
    """Those that SSL_CERT_FILE or SSL_CERT_DIR names, or else the system's, where a company puts its own."""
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
