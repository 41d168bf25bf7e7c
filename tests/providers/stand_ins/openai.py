from tests.providers.stand_ins.base import KEY, REFUSAL, Rejection, StandIn, bearer, choice_of

# https://github.com/openai/openai-python/blob/main/src/openai/types/chat/completion_create_params.py
FIELDS = {
    *("model", "messages", "max_tokens", "max_completion_tokens", "temperature", "top_p", "seed", "stop", "n"),
    *("logprobs", "top_logprobs", "logit_bias", "response_format", "reasoning_effort", "stream", "store", "user"),
    *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "service_tier"),
}
# The first value is the default: https://learn.microsoft.com/en-us/javascript/api/@azure/ai-projects/reasoningeffort
# For gpt-5.1: https://github.com/vercel/ai/issues/10932
# "minimal" came with gpt-5: https://github.com/davidmigloz/langchain_dart/pull/760
# For GPT-6: pydantic_ai/profiles/openai.py in pydantic-ai 2.85.
SWITCHABLE = ("gpt-6-luna", "gpt-6-sol", "gpt-6.1-terra")
EFFORTS = dict.fromkeys(SWITCHABLE, ("medium", "none", "low", "high", "xhigh", "max")) | {
    "gpt-6.1-sol": ("medium", "low", "high", "xhigh", "max"),
    "gpt-5.1": ("none", "low", "medium", "high"),
    "gpt-5-mini": ("medium", "minimal", "low", "high"),
    "o4-mini": ("medium", "low", "high"),
}


class OpenAI(StandIn):
    provider, key_env = "openai", "OPENAI_API_KEY"
    models = ("gpt-4.1-mini", *EFFORTS)
    must_think, switchable = ("gpt-6.1-sol", "gpt-5-mini", "o4-mini"), (*SWITCHABLE, "gpt-5.1")
    with_logprobs = ("gpt-4.1-mini", "gpt-5.1")
    refusals = {"decline": REFUSAL, "flag_prompt": "usage policy", "filter_reply": "filter"}
    exhaustions, throttles = {"exhaust": "quota", "spend_credit": "credit_balance_exhausted"}, ("throttle",)
    tells_cached = tells_thinking = True
    most_logprobs = 20

    def authorise(self, request):
        # It repeats a short key whole (https://github.com/wandb/openui/issues/199), and masks the middle of a long
        # one (https://github.com/continuedev/continue/issues/9634). Here none is masked, so that a leak shows.
        if bearer(request) != KEY:
            raise Rejection(401, f"Incorrect API key provided: {bearer(request)}.", code="invalid_api_key")

    def unknown_model(self, name):
        # https://github.com/Aider-AI/aider/issues/2030
        message = f"The model `{name}` does not exist or you do not have access to it."
        return Rejection(404, message, code="model_not_found")

    def thinks(self, body):
        return self.model in EFFORTS and body.get("reasoning_effort", EFFORTS[self.model][0]) != "none"

    def check(self, body):
        if self.model in EFFORTS:
            self._check_reasoning_model(body)
        # https://github.com/davidmigloz/langchain_dart/issues/712
        elif unknown := sorted(body.keys() - (FIELDS - {"reasoning_effort"})):
            raise Rejection(400, f"Unrecognized request argument supplied: {unknown[0]}")
        # 5 is reported for gpt-5.4 and gpt-5.6 in https://github.com/TOSUKUi/jev-bridge#which-openai-models-work
        most = 5 if self.model in EFFORTS else self.most_logprobs
        if body.get("top_logprobs", 0) > most:
            raise Rejection(400, f"Invalid value for 'top_logprobs': must be less than or equal to {most}.")

    def _check_reasoning_model(self, body):
        # https://github.com/vllm-project/semantic-router/issues/1901
        if unknown := sorted(body.keys() - FIELDS):
            raise Rejection(400, f"Unknown parameter: '{unknown[0]}'.", param=unknown[0])
        # https://github.com/griptape-ai/ComfyUI-Griptape/issues/312
        if "max_tokens" in body:
            raise _unsupported("max_tokens", " Use 'max_completion_tokens' instead.")
        # https://github.com/livekit/agents/pull/3966
        if (effort := body.get("reasoning_effort")) not in (None, *EFFORTS[self.model]):
            values = ", ".join(map(repr, EFFORTS[self.model]))
            raise _unsupported_value("reasoning_effort", repr(effort), f"Supported values are: {values}.")
        if self.thinks(body):
            self._check_while_thinking(body)
        # https://github.com/nextlevelbuilder/goclaw/issues/245. That 1 is too few even without thought, and 4 enough,
        # is reported in https://github.com/TOSUKUi/jev-bridge#which-openai-models-work
        if body.get("max_completion_tokens", 4) < 4:
            message = "Could not finish the message because max_tokens or model output limit was reached."
            raise Rejection(400, f"{message} Please try again with higher max_tokens.")

    def _check_while_thinking(self, body):
        # https://github.com/QwenLM/qwen-code/issues/921
        if body.get("temperature", 1) != 1:
            raise _unsupported_value("temperature", body["temperature"], "Only the default (1) value is supported.")
        # https://github.com/aandrew-me/tgpt/issues/333
        if "top_p" in body:
            raise _unsupported("top_p")
        # https://github.com/confident-ai/deepeval/pull/2184
        if body.get("logprobs") and self.model in self.must_think:
            raise Rejection(403, "You are not allowed to request logprobs from this model")
        # Reported in https://github.com/TOSUKUi/jev-bridge#which-openai-models-work
        if body.get("logprobs"):
            raise _unsupported("logprobs")

    def overflow(self, body, tokens):
        # https://github.com/chathub-dev/chathub/issues/126
        limit = f"This model's maximum context length is {self.context} tokens. However, your"
        if self.model in EFFORTS:
            # https://github.com/cline/cline/issues/5474
            limit = f"Input tokens exceed the configured limit of {self.context} tokens. Your"
        message = f"{limit} messages resulted in {len(tokens)} tokens. Please reduce the length of the messages."
        raise Rejection(400, message, param="messages", code="context_length_exceeded")

    def decline(self, completion):
        # The field is seen in https://github.com/BerriAI/litellm/issues/8953. That content is then null is
        # reported in https://newreleases.io/project/github/vercel/ai/release/@ai-sdk%2Fopenai@3.0.138
        message = {"role": "assistant", "content": None, "refusal": REFUSAL}
        completion["choices"] = [choice_of(message, "stop")]

    def filter_reply(self, completion):
        # https://github.com/BerriAI/litellm/issues/8953
        message = {"role": "assistant", "content": None, "refusal": None}
        completion["choices"] = [choice_of(message, "content_filter")]

    def flag_prompt(self, _):
        # https://github.com/alan-turing-institute/t0-1/issues/69
        message = "Invalid prompt: your prompt was flagged as potentially violating our usage policy."
        raise Rejection(400, message, code="invalid_prompt")

    def exhaust(self, _):
        # https://developers.openai.com/docs/guides/error-codes
        message = "You exceeded your current quota, please check your plan and billing details."
        raise Rejection(429, message, type="insufficient_quota", code="insufficient_quota")

    def spend_credit(self, _):
        # The code and its status: pydantic_ai/_model_errors.py in pydantic-ai 2.85, which has no message for it.
        raise Rejection(429, "", code="credit_balance_exhausted")

    def throttle(self, _):
        # The page of error codes. OpenAI's client reads this header: openai/openai-python, src/openai/_base_client.py
        raise Rejection(429, "Rate limit reached for requests", {"retry-after-ms": "10"}, code="rate_limit_exceeded")


def _unsupported(field, advice=""):
    message = f"Unsupported parameter: '{field}' is not supported with this model.{advice}"
    return Rejection(400, message, param=field, code="unsupported_parameter")


def _unsupported_value(field, value, advice):
    message = f"Unsupported value: '{field}' does not support {value} with this model. {advice}"
    return Rejection(400, message, param=field, code="unsupported_value")
