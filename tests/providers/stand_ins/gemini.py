from tests.providers.stand_ins.base import KEY, Rejection, StandIn, bearer

# https://github.com/Vali-98/ChatterUI/issues/227 and https://github.com/MinLL/SkyrimNet-GamePlugin/issues/77
REFUSED_FIELDS = {"seed", "frequency_penalty", "reasoning", "top_k"}
STATUSES = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}


class Gemini(StandIn):
    provider, key_env, path = "gemini", "GEMINI_API_KEY", "/v1beta/openai"
    models = ("gemini-2.5-flash-lite", "gemini-2.5-flash", "gemini-2.5-pro", "gemini-3.8-flash")
    # An effort of "none" stops all but 2.5 Pro and later models: https://ai.google.dev/gemini-api/docs/openai
    must_think, switchable = ("gemini-2.5-pro", "gemini-3.8-flash"), ("gemini-2.5-flash",)
    exhaustions, throttles = {"exhaust": "quota", "reach_cap": "spending cap"}, ("throttle",)

    def error_body(self, rejection):
        # A list: https://github.com/Vali-98/ChatterUI/issues/227
        error = {"code": rejection.status, "message": rejection.message, "status": STATUSES[rejection.status]}
        return [{"error": error | rejection.fields}]

    def authorise(self, request):
        # A 400, not a 401, and in a list: https://github.com/continuedev/continue/issues/8516
        if bearer(request) != KEY:
            raise Rejection(400, "API key not valid. Please pass a valid API key.")

    def listing(self):
        # Names have this form in https://github.com/SuzumiyaAkizuki/ComfyUI-NewBie-LLM-Formatter/issues/3
        return [{"id": f"models/{self.model}", "object": "model"}]

    def unknown_model(self, name):
        # https://github.com/piersolenski/wtf.nvim/issues/64
        return Rejection(404, f"models/{name} is not found for API version v1main")

    def thinks(self, body):
        effort = body.get("reasoning_effort", "none" if self.model.endswith("lite") else "medium")
        return self.model in self.must_think or effort != "none"

    def check(self, body):
        if unknown := sorted(body.keys() & REFUSED_FIELDS):
            lines = [f'Invalid JSON payload received. Unknown name "{field}": Cannot find field.' for field in unknown]
            raise Rejection(400, "\n".join(lines))
        # Reported in https://github.com/BerriAI/litellm/issues/37314, for an effort of "none" that is translated.
        if self.model.startswith("gemini-3") and body.get("reasoning_effort") in ("none", "minimal"):
            raise Rejection(400, "Thinking level is unsupported: THINKING_LEVEL_MINIMAL")

    def overflow(self, body, tokens):
        # https://github.com/google-gemini/gemini-cli/issues/4231
        count = f"The input token count ({len(tokens)})"
        raise Rejection(400, f"{count} exceeds the maximum number of tokens allowed ({self.context}).")

    def exhaust(self, _):
        # Both quotas are named in https://github.com/google-gemini/gemini-cli/issues/8437
        raise _over_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier")

    def reach_cap(self, _):
        # Reported by several projects that call it.
        raise Rejection(429, "Your project has exceeded its monthly spending cap.")

    def throttle(self, _):
        raise _over_quota("GenerateContentInputTokensPerModelPerMinute-FreeTier")


def _over_quota(name):
    """A minute's limit has the words of a spent quota: https://github.com/RooCodeInc/Roo-Code/issues/3883"""
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": name}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.01s"},
    ]
    message = "You exceeded your current quota, please check your plan and billing details."
    return Rejection(429, message, details=details)
