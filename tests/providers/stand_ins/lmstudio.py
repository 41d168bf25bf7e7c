from tests.providers.stand_ins.base import Rejection, StandIn, choice_of
from tests.providers.stand_ins.model import GEMMA_CHANNEL, THINK_TAGS

GEMMA = "google/gemma-4-12b"


class LMStudio(StandIn):
    """It takes max_tokens and a JSON schema, and lists no logprobs.

    https://github.com/lmstudio-ai/docs/tree/main/1_developer/3_openai-compat: chat-completions, structured-output
    """

    provider = "lmstudio"
    models = ("meta/llama-3.1-8b", "qwen/qwen3-8b", GEMMA)
    switchable = ("qwen/qwen3-8b", GEMMA)
    failures = ("say_nothing",)
    # With one model loaded, any name will do: https://github.com/lmstudio-ai/lmstudio-bug-tracker/issues/619
    checks_model = False
    # https://github.com/lmstudio-ai/docs/blob/main/1_developer/api-changelog.md
    thought_field = "reasoning_content"

    def error_body(self, rejection):
        # https://github.com/Gitlawb/openclaude/issues/353
        return {"error": rejection.message}

    def budget(self, body):
        return body.get("max_tokens")

    def thinks(self, body):
        # Reported in https://github.com/yoy123/lmstudio-copilot-provider/issues/35
        return self.model in self.switchable and body.get("reasoning_effort") != "none"

    def marks(self):
        return GEMMA_CHANNEL if self.model == GEMMA else THINK_TAGS

    def choice(self, body, output):
        choice = super().choice(body, output)
        # Its channel stays in the content: https://github.com/lmstudio-ai/lmstudio-bug-tracker/issues/2013
        if self.model == GEMMA:
            choice["message"] = {"role": "assistant", "content": "".join(output.thought + output.reply)}
        return choice

    def overflow(self, body, tokens):
        # https://github.com/lmstudio-ai/lmstudio-bug-tracker/issues/546
        raise Rejection(
            400,
            f"Trying to keep the first {len(tokens)} tokens when context the overflows. However, the model is loaded "
            f"with context length of only {self.context} tokens, which is not enough.",
        )

    def say_nothing(self, completion):
        # https://github.com/lmstudio-ai/lmstudio-bug-tracker/issues/2339
        completion["choices"] = [choice_of({"role": "assistant", "content": ""}, "stop")]
