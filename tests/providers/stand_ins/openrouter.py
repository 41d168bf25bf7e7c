from tests.providers.stand_ins.base import KEY, Rejection, StandIn, bearer, choice_of

LUNA = "openai/gpt-6-luna"


class OpenRouter(StandIn):
    """Statuses, and errors inside a 200: https://openrouter.ai/docs/api/reference/errors-and-debugging

    It drops the fields that a model does not take: https://github.com/AAswordman/Operit/issues/1048
    """

    provider, key_env, path = "openrouter", "OPENROUTER_API_KEY", "/api/v1"
    context = 8192
    models = ("openai/gpt-4.1-mini", "qwen/qwen3-14b", "openai/gpt-5", "anthropic/claude-opus-5.5", LUNA)
    # https://openrouter.ai/docs/cookbook/evaluate-and-optimize/model-migrations/claude-5-5 and
    # https://github.com/dendrux/dendrux/issues/44, which also says that Qwen thinks unless told not to.
    must_think, switchable = ("openai/gpt-5", "anthropic/claude-opus-5.5"), ("qwen/qwen3-14b", LUNA)
    with_logprobs = ("openai/gpt-4.1-mini",)
    refusals = {"flag_prompt": "flagged", "filter_reply": "filter"}
    failures = ("fail_at_once", "fail_midway")
    exhaustions, throttles = {"exhaust": "credits"}, ("throttle", "hold_credit")
    thought_field = "reasoning"
    tells_cached = tells_thinking = True

    def error_body(self, rejection):
        return {"error": {"code": rejection.status, "message": rejection.message} | rejection.fields}

    def authorise(self, request):
        # The listing needs no key: https://github.com/tinyhumansai/openhuman/pull/2372
        if request.method == "POST" and bearer(request) != KEY:
            raise Rejection(401, "Invalid credentials")

    def listing(self):
        reasoning = {"mandatory": self.model in self.must_think}
        return [{"id": self.model, "context_length": self.context, "reasoning": reasoning}]

    def complete(self, body):
        return super().complete(body) | {"system_fingerprint": None}

    def unknown_model(self, name):
        # https://github.com/OpenRouterTeam/openrouter-examples/issues/74
        return Rejection(400, f"{name} is not a valid model ID")

    def thinks(self, body):
        return self.model != self.models[0] and not _is_off(body)

    def check(self, body):
        # https://github.com/CIRISAI/CIRISAgent/pull/769
        if self.model in self.must_think and _is_off(body):
            raise Rejection(400, "Reasoning is mandatory for this endpoint and cannot be disabled.")

    def overflow(self, body, tokens):
        # The default up to 8,192 tokens: https://openrouter.ai/docs/guides/features/message-transforms
        # The error's wording: https://github.com/Aider-AI/aider/issues/3721
        if {"id": "context-compression", "enabled": False} not in body.get("plugins", []):
            return tokens[: self.context // 2] + tokens[-self.context // 2 :]
        limit = f"This endpoint's maximum context length is {self.context} tokens."
        raise Rejection(400, f"{limit} However, you requested about {len(tokens)} tokens.")

    def flag_prompt(self, _):
        message = "Your chosen model requires moderation and your input was flagged"
        raise Rejection(403, message, metadata={"reasons": ["harassment"]})

    def filter_reply(self, completion):
        # https://github.com/sugarforever/chat-ollama/issues/695
        completion["choices"] = [choice_of({"role": "assistant", "content": ""}, "content_filter")]

    def fail_at_once(self, completion):
        completion.clear()
        completion["error"] = {"code": 502, "message": "Provider returned error"}

    def fail_midway(self, completion):
        error = {"code": 502, "message": "Provider returned error"}
        completion["choices"][0] |= {"finish_reason": "error", "error": error}

    def exhaust(self, _):
        raise Rejection(402, "Your account or API key has insufficient credits.")

    def hold_credit(self, _):
        # https://github.com/NousResearch/hermes-agent/issues/102517, where the wait is 120 s.
        message = "This request would exceed your available credits given your current in-flight requests."
        raise Rejection(402, message, {"Retry-After": "0"}, metadata={"reason": "in_flight_budget_exhausted"})

    def throttle(self, _):
        raise Rejection(429, "You are being rate limited")


def _is_off(body):
    reasoning = body.get("reasoning", {})
    return reasoning.get("enabled") is False or reasoning.get("effort") == "none"
