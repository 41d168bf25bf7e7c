"""Stand-ins that keep a bill by their makers' price lists. They share no code or data with the product.

Rates are in US dollars for a million tokens. A token is a word.
"""

import random
from dataclasses import dataclass

from aiohttp import web

from tests.fake_server import FakeServer


@dataclass
class Use:
    """What one request took."""

    body: dict
    prompt: int
    visible: int
    thought: int


class Maker(FakeServer):
    """Its verdict is always A. `charge` returns a cost and more of `usage`."""

    provider = model = served = ""
    thought = 0

    def __init__(self):
        super().__init__(None)
        self.bill, self.draw, self.prefixes = 0.0, random.Random(0), set()

    def settings(self, more=""):
        place = f'provider = "{self.provider}"\nmodel = "{self.model}"\nurls = ["{self.url}"]\napi_key_env = "TEST_KEY"'
        return f'[judges.j]\n{place}\nprotocols = ["direct"]\n{more}\n'

    def thinks(self, body):
        return min(self.thought, (body.get("max_completion_tokens") or body["max_tokens"]) - 1)

    def charge(self, use):
        raise NotImplementedError

    def envelope(self, body):
        return {"id": "chat-1", "object": "chat.completion", "created": 1, "model": self.served or self.model}

    async def _complete(self, request):
        self.requests.append(body := await request.json())
        contents = (message["content"] for message in body["messages"])
        texts = (own if isinstance(own, str) else "".join(part["text"] for part in own) for own in contents)
        prompt = sum(len(text.split()) for text in texts)
        cost, more = self.charge(use := Use(body, prompt, 1, self.thinks(body)))
        self.bill += cost
        usage = {
            "prompt_tokens": prompt,
            "completion_tokens": 1 + use.thought,
            "total_tokens": prompt + 1 + use.thought,
        }
        usage["completion_tokens_details"] = {"reasoning_tokens": use.thought}
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "A"}}
        return web.json_response(self.envelope(body) | {"choices": [choice], "usage": usage | more})


class OpenAI(Maker):
    """From 1,024 tokens, a prompt is written to the cache for 1.25 times the price.

    Breakpoints say how much. Without any, every fifth has a hit.
    """

    provider, model, thought = "openai", "gpt-6-luna", 40
    tier = "default"

    def charge(self, use):
        cached = 1024 if use.prompt >= 1024 and len(self.requests) % 5 == 0 else 0
        written = use.prompt - cached if use.prompt >= 1024 else 0
        if "prompt_cache_options" in use.body:
            cached, written = self._at_breakpoints(use.body["messages"])
        reading = 0.10 * (use.prompt - cached - written) + 0.01 * cached + 0.125 * written
        writing = 0.50 * (use.visible + use.thought)
        cost = 2 * reading + 1.5 * writing if use.prompt > 272_000 else reading + writing
        details = {"cached_tokens": cached, "cache_write_tokens": written}
        return cost * (2 if self._tier(use.body) == "priority" else 1) / 1e6, {"prompt_tokens_details": details}

    def envelope(self, body):
        return super().envelope(body) | {"service_tier": self._tier(body)}

    def _at_breakpoints(self, messages):
        """Return the tokens that are read, and those that are written."""
        text, cached, stored = "", 0, 0
        for content in (message["content"] for message in messages):
            for part in [{"text": content}] if isinstance(content, str) else content:
                text += f" {part['text']}"
                if "prompt_cache_breakpoint" in part:
                    stored = len(text.split())
                    cached = stored if text in self.prefixes else cached
                    self.prefixes.add(text)
        return cached, stored - cached

    def _tier(self, body):
        return body.get("service_tier", self.tier)


class Anthropic(Maker):
    """Every token of a request costs five times as much once its prompt is over 100,000."""

    provider, model = "anthropic", "claude-haiku-5-5"

    def charge(self, use):
        return (0.10 * use.prompt + 0.50 * (use.visible + use.thought)) * (5 if use.prompt > 100_000 else 1) / 1e6, {}


class Gemini(Maker):
    """Its prices double in 2027. Thought shows in the total alone."""

    provider, model, thought = "gemini", "gemini-3.8-flash", 300
    year = 2026

    def charge(self, use):
        cost = (0.75 * use.prompt + 3.75 * (use.visible + use.thought)) * (2 if self.year >= 2027 else 1) / 1e6
        return cost, {"completion_tokens": use.visible, "completion_tokens_details": None}


class OpenRouter(Maker):
    """It picks any host within `provider.max_price`. With the user's own key, the host bills, and it takes 5%."""

    provider, model = "openrouter", "meta-llama/llama-3.3-70b-instruct"
    hosts = ((0.13, 0.40), (0.59, 0.79), (2.25, 2.25), (40, 40))
    is_byok = False

    def _hosts(self, body):
        most = body.get("provider", {}).get("max_price", {})
        limits = [float(most.get(name, "inf")) for name in ("prompt", "completion")]
        return [host for host in self.hosts if host[0] <= limits[0] and host[1] <= limits[1]]

    async def _complete(self, request):
        if not self._hosts(await request.json()):
            error = {"code": 404, "message": "No endpoints found that satisfy the max price for this request"}
            return web.json_response({"error": error}, status=404)
        return await super()._complete(request)

    def charge(self, use):
        rates = self.draw.choice(self._hosts(use.body))
        reading, writing = rates[0] * use.prompt / 1e6, rates[1] * use.visible / 1e6
        cost, details = reading + writing, {"upstream_inference_prompt_cost": reading}
        details |= {"upstream_inference_completions_cost": writing, "upstream_inference_cost": cost}
        said = {"cost": 0.05 * cost if self.is_byok else cost, "is_byok": self.is_byok, "cost_details": details}
        return cost * (1.05 if self.is_byok else 1), said


class XAI(Maker):
    """Its budget leaves out the thought, and so does `completion_tokens`. It gives the cost in ticks of 1e-10."""

    provider, model = "xai", "grok-4.7"

    def thinks(self, body):
        return self.draw.randrange(20_000, 200_000)

    def charge(self, use):
        cost = (2 * use.prompt + 6 * (use.visible + use.thought)) / 1e6
        return cost, {"completion_tokens": use.visible, "cost_in_usd_ticks": round(cost * 1e10)}
