from tests.providers.stand_ins.base import KEY, Rejection, StandIn, bearer


class Anthropic(StandIn):
    """It ignores logprobs, seed, reasoning_effort and most other fields, and its usage has no details.

    https://platform.claude.com/docs/en/api/openai-sdk
    """

    provider, key_env = "anthropic", "ANTHROPIC_API_KEY"
    models = ("claude-haiku-4-5", "claude-opus-4-7", "claude-opus-5-5")
    # https://openrouter.ai/docs/cookbook/evaluate-and-optimize/model-migrations/claude-5-5
    must_think, switchable = ("claude-opus-5-5",), ("claude-haiku-4-5", "claude-opus-4-7")
    exhaustions = {"exhaust": "credit balance"}
    checks_model = grades_effort = False
    markup = "**{}**"

    def authorise(self, request):
        # https://github.com/farion1231/cc-switch/issues/3738: the listing belongs to the native API.
        if request.method == "GET":
            if request.headers.get("x-api-key") != KEY:
                raise Rejection(401, "x-api-key header is required", type="authentication_error")
            if "anthropic-version" not in request.headers:
                raise Rejection(400, "anthropic-version: header is required")
        # OpenAI's client sends the key as a bearer token: the page above. The reply to one that is not taken:
        # https://github.com/anthropics/anthropic-sdk-typescript/issues/620
        elif bearer(request) != KEY:
            raise Rejection(401, "Invalid bearer token")

    def thinks(self, body):
        return self.model in self.must_think or body.get("thinking", {}).get("type") in ("enabled", "adaptive")

    def check(self, body):
        self._check_thinking(body)
        sampling = [field for field in ("temperature", "top_p") if field in body]
        # https://github.com/RooCodeInc/Roo-Code/issues/12162
        if self.model != "claude-haiku-4-5" and (changed := [field for field in sampling if body[field] != 1]):
            raise Rejection(400, f"`{changed[0]}` is deprecated for this model.")
        # https://github.com/router-for-me/CLIProxyAPI/issues/193
        if len(sampling) == 2:
            message = "`temperature` and `top_p` cannot both be specified for this model. Please use only one."
            raise Rejection(400, message)

    def _check_thinking(self, body):
        """The documents give these rules, and not the words of the refusals."""
        if (thinking := body.get("thinking", {})).get("type") != "enabled":
            return
        # That it then takes "adaptive" is by the SDK's types. Some users report that this API refuses that too.
        # These words are from https://github.com/anomalyco/opencode/issues/22863
        if self.model == "claude-opus-4-7":
            advice = 'Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.'
            raise Rejection(400, f'"thinking.type.enabled" is not supported for this model. {advice}')
        # anthropics/anthropic-sdk-python, src/anthropic/types/thinking_config_enabled_param.py
        if not 1024 <= thinking.get("budget_tokens", 0) < self.budget(body):
            raise Rejection(400, "The budget for thinking is out of range.")
        # https://docs.anthropic.com/it/docs/build-with-claude/extended-thinking
        if body.get("temperature", 1) != 1:
            raise Rejection(400, "Thinking takes no other temperature.")

    def overflow(self, body, tokens):
        # https://github.com/anthropics/claude-code/issues/12186
        raise Rejection(400, f"prompt is too long: {len(tokens)} tokens > {self.context} maximum")

    def exhaust(self, _):
        # https://github.com/anthropics/claude-code/issues/66314
        raise Rejection(400, "Your credit balance is too low to access the Anthropic API.")
