"""Gateways, proxies and certificates. An address that is not on loopback is only worked out, and never asked."""

import asyncio
import base64
import os
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from judgehouse.ingest.engines.server import access
from judgehouse.ingest.engines.server.access import endpoint_notice, endpoints_of
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.settings.providers import ENTRIES
from tests.fake_server import FakeServer
from tests.ingest.engines.test_server import EVEN, chances, engine_for, question

KEY, PROXY = "sk-gateway-hunter2", "http://proxy.test:3128"
PATIENT = {"timeout": 60}


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    """Clears the developer's own, and gives a function that sets variables."""
    ours = {entry.get("url_env") for entry in ENTRIES.values()}
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name in ours]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TEST_KEY", KEY)
    return lambda **values: [monkeypatch.setenv(name, str(value)) for name, value in values.items()]


def route(**settings):
    (only,) = endpoints_of(ModelSettings(model="m", **settings))
    return only


@pytest.mark.parametrize(
    ("provider", "variable", "value", "url"),
    [
        ("openai", "OPENAI_BASE_URL", "https://gw.test/openai/", "https://gw.test/openai"),
        ("anthropic", "ANTHROPIC_BASE_URL", "https://gw.test/claude", "https://gw.test/claude/v1"),
        ("anthropic", "ANTHROPIC_BASE_URL", "https://gw.test/v1/?key=hunter2", "https://gw.test/v1"),
        ("azure", "AZURE_OPENAI_ENDPOINT", "https://gw.test/", "https://gw.test/openai/v1"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "https://gw.test", "https://gw.test/v1beta/openai"),
        ("groq", "GROQ_BASE_URL", "https://gw.test", "https://gw.test/openai/v1"),
        ("together", "TOGETHER_BASE_URL", "https://gw.test", "https://gw.test/v1"),
        ("bedrock", "AWS_BEDROCK_BASE_URL", "https://gw.test/openai/v1", "https://gw.test/openai/v1"),
        ("ollama", "OLLAMA_HOST", "box.test", "http://box.test:11434/v1"),
        ("ollama", "OLLAMA_HOST", "box.test:99/path/", "http://box.test:99/path/v1"),
        ("ollama", "OLLAMA_HOST", "https://box.test", "https://box.test/v1"),
        ("ollama", "OLLAMA_HOST", ":99", "http://127.0.0.1:99/v1"),
        ("ollama", "OLLAMA_HOST", "0.0.0.0:99", "http://127.0.0.1:99/v1"),
        ("ollama", "OLLAMA_HOST", "[::]", "http://[::1]:11434/v1"),
    ],
)
def test_the_sdks_variable_moves_a_provider_and_is_named(environment, provider, variable, value, url):
    environment(**{variable: value})
    assert endpoint_notice(ModelSettings(model="m", provider=provider)) == f"Calls to m go to {url} ({variable})."


def test_a_variable_moves_neither_urls_nor_another_provider(environment):
    environment(OPENAI_BASE_URL="https://gw.test/v1", ANTHROPIC_BASE_URL=" ", OLLAMA_HOST="0.0.0.0")
    assert route(provider="openai", urls=["https://own.test/v1"]) == ("https://own.test/v1", None, None)
    for provider in ("anthropic", "openrouter", "ollama"):
        assert route(provider=provider) == (ENTRIES[provider]["url"], None, None)
    with pytest.raises(EngineError, match="Give urls, or set AZURE_OPENAI_ENDPOINT"):
        route(provider="azure")


@pytest.mark.parametrize(
    "value", ["gw.test/hunter2", "https://me:hunter2@gw.test", "http://[hunter2", "http://gw.test:hunter2"]
)
@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_faulty_address_is_refused_and_not_shown(environment, provider, value):
    environment(**{ENTRIES[provider]["url_env"]: value})
    with pytest.raises(EngineError, match="_BASE_URL is no address") as raised:
        route(provider=provider)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "variables", "proxy"),
    [
        ("https://gw.test", {"HTTPS_PROXY": PROXY}, PROXY),
        ("https://gw.test", {"https_proxy": "proxy.test:3128", "ALL_PROXY": "socks5://other.test"}, PROXY),
        ("http://gw.test", {"HTTPS_PROXY": PROXY}, None),
        ("http://gw.test", {"ALL_PROXY": PROXY}, PROXY),
        *((f"http://{host}:8000", {"HTTP_PROXY": PROXY}, None) for host in ("localhost", "127.0.0.2", "[::1]")),
        *(
            ("https://a.gw.test", {"HTTPS_PROXY": PROXY, "NO_PROXY": f"other.test, {entry}"}, None)
            for entry in ("*", "gw.test", ".gw.test", "*.gw.test", "A.GW.TEST:443")
        ),
        ("https://a.gw.test", {"HTTPS_PROXY": PROXY, "NO_PROXY": "w.test,,a.gw.test:8443"}, PROXY),
        ("http://192.0.2.7:8000", {"HTTP_PROXY": PROXY, "NO_PROXY": "192.0.2.0/24"}, None),
        ("http://192.0.2.7:8000", {"HTTP_PROXY": PROXY, "NO_PROXY": "192.0.2.8/29"}, PROXY),
    ],
)
def test_the_proxy_is_the_environments_but_never_for_this_machine(environment, url, variables, proxy):
    environment(**variables)
    assert route(urls=[url]).proxy == proxy
    assert route(urls=[url], engine_args={"use_proxy": False}).proxy is None


def test_a_proxy_is_named_without_its_password_and_one_that_cannot_be_used_is_not_gone_round(environment):
    settings = ModelSettings(model="m", urls=["https://gw.test/v1"])
    environment(HTTPS_PROXY="http://me:hunter2@proxy.test:3128")
    assert endpoint_notice(settings) == "Calls to m go to https://gw.test/v1 through the proxy proxy.test:3128."
    environment(HTTPS_PROXY="socks5://me:hunter2@proxy.test")
    with pytest.raises(EngineError, match="HTTPS_PROXY is no HTTP proxy") as raised:
        endpoint_notice(settings)
    assert "hunter2" not in str(raised.value)


class Proxy(FakeServer):
    """Tunnels to one port on loopback, or refuses if it has none. `requests` has all that it could read."""

    def __init__(self, port=None):
        super().__init__(None)
        self.port = port

    async def _start(self):
        self._runner, self._tunnels = self, []
        self._listener = await asyncio.start_server(self._tunnel, "127.0.0.1", 0)
        self.url = f"http://me:p%40ssword@127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"

    async def cleanup(self):
        self._listener.close()
        for tunnel in self._tunnels:
            tunnel.cancel()
        await asyncio.gather(*self._tunnels, return_exceptions=True)

    async def _tunnel(self, reader, writer):
        self.requests.append((await reader.readuntil(b"\r\n\r\n")).decode())
        if not self.port:
            writer.write(b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n")
            return writer.close()
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self._tunnels += [asyncio.create_task(_pipe(*ends)) for ends in ((reader, far_writer), (far_reader, writer))]
        return None


async def _pipe(reader, writer):
    try:
        with suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                writer.write(data)
    finally:
        writer.close()


@pytest.fixture
def gateway(tmp_path):
    """A server with a certificate that it signed itself, which is in `gateway.certificate`."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=gateway"), timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    pem, server = serialization.Encoding.PEM, FakeServer(lambda _: EVEN)
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    server.certificate, server.tls = tmp_path / "gateway.pem", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.certificate.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    server.tls.load_cert_chain(server.certificate)
    with server:
        yield server


@pytest.fixture
def elsewhere(monkeypatch):
    """Has loopback count as another machine."""
    monkeypatch.setattr(access, "_is_this_machine", lambda host: False)


def reply_of(url):
    with engine_for(url, api_key_env="TEST_KEY", engine_args=PATIENT) as engine:
        ((_, reply),) = engine.answer([question()])
    return reply


def test_calls_go_through_the_proxy_which_gets_its_password_and_not_the_key(environment, gateway, elsewhere, tmp_path):
    (netrc := tmp_path / "netrc").write_text("machine 127.0.0.1 login someone password other\n")
    with Proxy(gateway._runner.addresses[0][1]) as proxy:
        environment(HTTPS_PROXY=proxy.url, SSL_CERT_FILE=gateway.certificate, NETRC=netrc)
        assert chances(reply_of(gateway.url)) == pytest.approx(EVEN)
    password = base64.b64encode(b"me:p@ssword").decode()
    assert {(seen.split()[0], password in seen, KEY in seen) for seen in proxy.requests} == {("CONNECT", True, False)}
    assert (gateway.headers[0]["Authorization"], password in str(gateway.headers)) == (f"Bearer {KEY}", False)


def test_plain_http_goes_to_the_proxy_too(environment, elsewhere):
    with FakeServer(lambda _: EVEN) as server, FakeServer(lambda _: EVEN) as proxy:
        environment(HTTP_PROXY=proxy.url.removesuffix("/v1"))
        assert (reply_of(server.url).finish_reason, server.requests) == ("stop", [])
    assert f"http://{proxy.headers[0]['Host']}/v1" == server.url


def test_a_proxy_that_refuses_is_named_and_not_gone_round(environment, gateway, elsewhere):
    with Proxy() as proxy:
        environment(HTTPS_PROXY=proxy.url, SSL_CERT_FILE=gateway.certificate)
        with pytest.raises(
            EngineError, match=r"through the proxy 127\.0\.0\.1:\d+ \(the proxy said HTTP 407"
        ) as raised:
            reply_of(gateway.url)
    assert (gateway.requests, "ssword" in str(raised.value)) == ([], False)


def test_a_server_on_this_machine_is_asked_directly(environment, gateway):
    with Proxy() as proxy:
        environment(HTTPS_PROXY=proxy.url, SSL_CERT_FILE=gateway.certificate)
        assert (reply_of(gateway.url).finish_reason, proxy.requests) == ("stop", [])


def test_a_certificate_that_nobody_vouches_for_is_refused(gateway):
    with pytest.raises(EngineError, match=r"self.signed certificate.*SSL_CERT_FILE"):
        reply_of(gateway.url)
    assert gateway.requests == []


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_macos_and_windows_are_asked_for_their_own_certificates(monkeypatch, platform):
    import truststore

    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    with monkeypatch.context() as patch:
        patch.setattr(access.sys, "platform", platform)
        context = access.system_certificates()
    assert (type(context), context.check_hostname) == (truststore.SSLContext, True)
