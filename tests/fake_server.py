"""An OpenAI-compatible server on loopback, whose replies a test scripts."""

import asyncio
import math
import re
import threading
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Fault:
    """What a script returns for anything but a good reply. The status may also be "hang" or "torn"."""

    status: int | str
    text: str = "something went wrong"
    headers: dict = field(default_factory=dict)


class FakeServer:
    """`script(body)` returns a text, a dict of token to probability, a whole choice, or a Fault.

    A reply waits for as long as `hold(body)` is true.
    """

    path = "/v1"
    tls = None

    def __init__(self, script, delay=0.0, models=None, hold=lambda body: False):
        self.script, self.delay, self.models, self.hold = script, delay, models, hold
        self.requests, self.headers = [], []
        self.in_flight = self.most_in_flight = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._do(self._start())
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        if self._thread.is_alive():
            self._do(self._runner.cleanup())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _do(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def routes(self):
        return [web.post(f"{self.path}/chat/completions", self._complete), web.get(f"{self.path}/models", self._list)]

    async def _start(self):
        app = web.Application(client_max_size=1 << 26)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, access_log=None, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=self.tls).start()
        self.url = f"{'https' if self.tls else 'http'}://127.0.0.1:{self._runner.addresses[0][1]}{self.path}"

    async def _list(self, _):
        if not self.models:
            raise web.HTTPNotFound
        return web.json_response({"data": [{"id": name, "max_model_len": n} for name, n in self.models.items()]})

    async def _complete(self, request):
        body = await request.json()
        self.requests.append(body)
        self.headers.append(request.headers)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await asyncio.sleep(self.delay)
            while self.hold(body):
                await asyncio.sleep(0.005)
            reply = self.script(body)
            if isinstance(reply, Fault):
                return await _fail(reply)
            return web.json_response(completion(body, reply))
        finally:
            self.in_flight -= 1


async def _fail(fault):
    if fault.status == "hang":
        await asyncio.sleep(3600)
    if fault.status == "torn":
        return web.Response(text='{"choices": [{"mess', content_type="application/json")
    return web.json_response({"error": {"message": fault.text}}, status=fault.status, headers=fault.headers)


def completion(body, reply):
    if isinstance(reply, str):
        choice = {"message": {"content": reply}, "finish_reason": "stop"}
    elif "message" in reply:
        choice = reply
    else:
        top = [{"token": token, "logprob": math.log(p) if p else -9999} for token, p in reply.items()]
        best = max(reply, key=reply.get)
        logprobs = {"content": [{"token": best, "top_logprobs": top}]}
        choice = {"message": {"content": best}, "finish_reason": "length", "logprobs": logprobs}
    words = sum(len(message["content"].split()) for message in body["messages"])
    written = len((choice["message"]["content"] or "").split())
    return {"choices": [choice], "usage": {"prompt_tokens": words, "completion_tokens": written}}


def tagged(body, tag):
    """Return the text inside one of the material's tags, or None."""
    found = re.search(rf"<{tag}>\n(.*?)\n</{tag}>", body["messages"][1]["content"], re.DOTALL)
    return found and found[1]


def knowing(quality=lambda text: text.count("good") - text.count("bad"), lean=0.5):
    """A judge of every built-in protocol, which goes by `quality` and leans to the first response.

    A prompt with TOO LONG in it is refused, and a first response with MUMBLE gets no verdict.
    """

    def script(body):
        if "TOO LONG" in body["messages"][1]["content"]:
            return Fault(400, "This model's maximum context length is 9 tokens.")
        if "MUMBLE" in (tagged(body, "first_response") or ""):
            return {"Well": 0.9, "Hm": 0.1}
        if "logprobs" not in body:
            return f"1. One thing holds.\n2. So does another, in sample {body.get('seed')}. (rests on 1)"
        question = body["messages"][-1]["content"].rsplit(">\n", 1)[-1]
        if "Yes or No" in question:
            return _split("Yes", "No", quality(tagged(body, "response")))
        if tagged(body, "first_response") is None:
            return _step(question, quality(tagged(body, "response")))
        lead = quality(tagged(body, "first_response")) - quality(tagged(body, "second_response")) + lean
        if "one digit" in question:
            weights = {str(3 - step): math.exp(step * lead) for step in range(-2, 3)}
            return {digit: weight / sum(weights.values()) for digit, weight in weights.items()}
        is_relabelled = "The first response is B" in body["messages"][1]["content"]
        return _split("A", "B", -lead if is_relabelled != ("worse response" in question) else lead)

    return script


def _step(question, quality):
    """On a scale, the likeliest step is `quality` above the lowest."""
    digits = re.search(r"one digit, from (\d) \(\w+\) to (\d)", question)
    steps = range(int(digits[1]), int(digits[2]) + 1) if digits else re.findall(r"(?m)^([A-Z]) = ", question)
    weights = {str(step): math.exp(-2 * abs(place - quality)) for place, step in enumerate(steps)}
    return {step: weight / sum(weights.values()) for step, weight in weights.items()}


def _split(one, other, log_odds):
    chance = 1 / (1 + math.exp(-log_odds))
    return {one: chance, other: 1 - chance}
