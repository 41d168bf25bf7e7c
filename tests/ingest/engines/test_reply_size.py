"""A reply that never ends is refused, and takes little memory."""

import tracemalloc
import zlib
from contextlib import suppress

import pytest
from aiohttp import web

from judgehouse.ingest.engines.server.transport import BASE_BYTES
from tests.fake_server import FakeServer
from tests.ingest.engines.test_server import EVEN, ask, chances, engine_for, question

MEGABYTE = b" " * 1_000_000
PATIENT = {"timeout": 120}


class Flood(FakeServer):
    """Sends 300 MB to whoever reads on."""

    def __init__(self, is_compressed, status=200):
        super().__init__(lambda _: EVEN)
        self.is_compressed, self.status = is_compressed, status

    async def flood(self, request):
        self.requests.append(request.path)
        response, chunks = web.StreamResponse(status=self.status), [MEGABYTE] * 300
        if self.is_compressed:
            response.headers["Content-Encoding"], packer = "gzip", zlib.compressobj(wbits=31)
            first, next_ = (packer.compress(MEGABYTE) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
            chunks = [first + next_ * 299]
        await response.prepare(request)
        with suppress(ConnectionError):
            for chunk in chunks:
                await response.write(chunk)
        return response


def answer_and_peak(server):
    with server:
        tracemalloc.start()
        try:
            with engine_for(server.url, engine_args=PATIENT) as engine:
                ((_, reply),) = engine.answer([question()])
            return reply, tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize(("is_compressed", "status"), [(False, 200), (True, 200), (True, 500)])
def test_a_reply_over_the_limit_fails_at_once(is_compressed, status):
    server = Flood(is_compressed, status)
    server._complete = server.flood
    reply, peak = answer_and_peak(server)
    assert (reply.finish_reason, len(server.requests)) == ("error", 1)
    assert "over the limit of 8 MB" in reply.error
    assert reply.lost_prompt_tokens > 0
    assert peak < 8 * BASE_BYTES


def test_a_listing_over_the_limit_is_done_without():
    server = Flood(is_compressed=True)
    server._list = server.flood
    reply, peak = answer_and_peak(server)
    assert chances(reply) == pytest.approx(EVEN)
    assert peak < 8 * BASE_BYTES


def test_a_long_thought_with_its_probabilities_is_read():
    choice = {"message": {"content": "B"}, "finish_reason": "stop", "padding": "x" * 2 * BASE_BYTES}
    assert ask(lambda _: choice, thinking=True, engine_args=PATIENT)[0].text == "B"


def test_a_reply_that_is_nested_without_end_is_an_error():
    async def nested(_):
        return web.Response(text="[" * 500_000)

    server = FakeServer(None)
    server._complete = server._list = nested
    with server, engine_for(server.url, engine_args=PATIENT | {"attempts": 1}) as engine:
        ((_, reply),) = engine.answer([question()])
    assert "not a chat completion" in reply.error
