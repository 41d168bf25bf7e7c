"""What the stand-ins share: the routes, the order of the checks, and the bill."""

from collections import Counter

from aiohttp import web

from tests.fake_server import FakeServer
from tests.providers.stand_ins.model import THINK_TAGS, generate, prompt_tokens, tokenize

KEY = "sk-right-0123456789abcdef"
REFUSAL = "I cannot help with that request."
CREATED = 1_798_000_000


class Rejection(Exception):
    def __init__(self, status, message, headers=None, **fields):
        self.status, self.message, self.headers, self.fields = status, message, headers, fields


class StandIn(FakeServer):
    """Serves one model. A mishap is a method that is given the completion, and spoils it or raises a Rejection."""

    provider = None
    key_env = None
    context = 16384
    needs = {}
    """The settings that a user must give even with `provider`."""
    key_header = None
    """The header that must carry the key, if a bearer token will not do."""

    models = ()
    """The first is an ordinary model, which does not think unasked."""
    must_think = ()
    switchable = ()
    """Models whose thinking a request can switch both ways."""
    with_logprobs = ()
    """Models that give probabilities while they do not think."""
    checks_model = grades_effort = True

    refusals = {}
    """Mishaps that refuse, each with words that the stored message must keep."""
    failures = ()
    """Mishaps that fail inside a 200."""
    exhaustions = {}
    """Mishaps that no waiting ends, each with words of its message."""
    throttles = ()
    """Mishaps that pass."""

    thought_field = None
    """Where a message shows the thought, if it does."""
    tells_cached = tells_thinking = False
    markup = "{}"

    def __init__(self, model):
        super().__init__(script=None, models=self.models)
        self.model = model
        self.mishaps = iter(())
        self.rejections, self.bill = [], Counter()
        self._openings = set()

    def authorise(self, request):
        """Raise a Rejection unless the request may pass."""
        if self.key_env and bearer(request) != KEY:
            raise Rejection(401, "Unauthorized")

    def check(self, body):
        """Raise a Rejection for a field that the model refuses."""

    def unknown_model(self, name):
        raise NotImplementedError

    def overflow(self, body, tokens):
        """Return the tokens that the model gets to see of a prompt that is too long, or raise a Rejection."""
        raise NotImplementedError

    def thinks(self, body):
        return self.model in self.must_think

    def marks(self):
        return THINK_TAGS

    def budget(self, body):
        return body.get("max_completion_tokens", body.get("max_tokens"))

    def listing(self):
        return [{"id": self.model, "object": "model", "created": CREATED, "owned_by": self.provider}]

    def error_body(self, rejection):
        return {"error": {"message": rejection.message, "type": "invalid_request_error"} | rejection.fields}

    def choice(self, body, output):
        message = {"role": "assistant", "content": "".join(output.reply)}
        if self.thought_field and output.thought:
            message[self.thought_field] = "".join(token for token in output.thought if not token.startswith("<"))
        choice = choice_of(message, "length" if output.is_cut else "stop")
        if body.get("logprobs") and self.model in self.with_logprobs:
            choice["logprobs"] = output.logprobs(output.thought + output.reply, body.get("top_logprobs", 0))
        return choice

    def usage(self, spent):
        usage = {"prompt_tokens": spent["prompt"], "completion_tokens": spent["completion"]}
        usage["total_tokens"] = sum(usage.values())
        if self.tells_cached:
            usage["prompt_tokens_details"] = {"cached_tokens": spent["cached"]}
        if self.tells_thinking:
            usage["completion_tokens_details"] = {"reasoning_tokens": spent["thinking"]}
        return usage

    def complete(self, body):
        if self.checks_model and body["model"] != self.model:
            raise self.unknown_model(body["model"])
        self.check(body)
        tokens = prompt_tokens(body)
        if len(tokens) > self.context:
            tokens = self.overflow(body, tokens)
        output = generate(
            "".join(tokens),
            self.budget(body),
            marks=self.marks() if self.thinks(body) else None,
            schema=body.get("response_format", {}).get("json_schema", {}).get("schema"),
            seed=body.get("seed"),
            markup=self.markup,
        )
        spent = Counter(prompt=len(tokens), completion=len(output), thinking=len(output.thought))
        # Real caches want a longer prefix than a first message. Only the counting matters here.
        opening = body["messages"][0]["content"]
        if self.tells_cached and opening in self._openings:
            spent["cached"] = min(len(tokenize(opening)), len(tokens))
        self._openings.add(opening)
        completion = {"id": f"chatcmpl-{len(self.requests)}", "object": "chat.completion", "created": CREATED}
        completion |= {"model": self.model, "choices": [self.choice(body, output)], "usage": self.usage(spent)}
        if mishap := next(self.mishaps, None):
            mishap(completion)
        self.bill += spent
        return completion

    def routes(self):
        return [web.post(f"{self.path}/chat/completions", self._respond), web.get(f"{self.path}/models", self._respond)]

    async def _respond(self, request):
        body = await request.json() if request.method == "POST" else None
        if body:
            self.requests.append(body)
        try:
            self.authorise(request)
            return web.json_response(self.complete(body) if body else {"object": "list", "data": self.listing()})
        except Rejection as rejection:
            if body:
                self.rejections.append(rejection.message)
            return web.json_response(self.error_body(rejection), status=rejection.status, headers=rejection.headers)


def choice_of(message, finish_reason):
    return {"index": 0, "message": message, "finish_reason": finish_reason, "logprobs": None}


def bearer(request):
    return request.headers.get("Authorization", "").removeprefix("Bearer ")
