"""Providers of which less is known: the fields that they take, and how they think.

The words of a refusal are the provider's only where a source is cited for them.
"""

from tests.providers.stand_ins.base import Rejection, StandIn


class Host(StandIn):
    checks_model = False

    def overflow(self, body, tokens):
        raise Rejection(400, f"This model's maximum context length is {self.context} tokens.")


class Groq(Host):
    """groq/types/chat/completion_create_params.py in groq 1.7."""

    provider, key_env, path = "groq", "GROQ_API_KEY", "/openai/v1"
    models = ("llama-3.3-70b-versatile", "qwen/qwen3.8-27b", "openai/gpt-oss-120b")
    must_think, switchable = ("openai/gpt-oss-120b",), ("qwen/qwen3.8-27b",)
    thought_field = "reasoning"

    def thinks(self, body):
        return self.model != self.models[0] and body.get("reasoning_effort") != "none"

    def check(self, body):
        if body.get("logprobs"):
            raise Rejection(400, "`logprobs` is not supported")
        if self.model in self.must_think and body.get("reasoning_effort") == "none":
            raise Rejection(400, "`reasoning_effort` is not one that this model takes")

    def overflow(self, body, tokens):
        # pydantic_ai/_model_errors.py in pydantic-ai 2.85.
        raise Rejection(400, "Please reduce the length of the messages or completion.", param="messages")


class Mistral(Host):
    """mistralai/client/models/chatcompletionrequest.py in mistralai 3.14. The seed is called `random_seed` there."""

    provider, key_env = "mistral", "MISTRAL_API_KEY"
    models = switchable = ("mistral-small-latest",)

    def thinks(self, body):
        # The efforts are in the table of models of litellm 1.115.
        return body.get("reasoning_effort") == "high"

    def check(self, body):
        if "seed" in body:
            raise Rejection(422, "seed: Extra inputs are not permitted")

    def choice(self, body, output):
        choice = super().choice(body, output)
        if output.thought:
            thought = {"type": "thinking", "thinking": [{"type": "text", "text": "".join(output.thought)}]}
            choice["message"]["content"] = [thought, {"type": "text", "text": "".join(output.reply)}]
        return choice


class Together(Host):
    """together/types/chat/completion_create_params.py and chat_completion.py in together 3.7."""

    provider, key_env = "together", "TOGETHER_API_KEY"
    models = ("mistralai/Mixtral-8x7B-Instruct-v0.1", "zai-org/GLM-5.3", "openai/gpt-oss-120b")
    must_think, switchable = ("openai/gpt-oss-120b",), ("zai-org/GLM-5.3",)
    thought_field = "reasoning"

    def thinks(self, body):
        is_on = body.get("reasoning", {}).get("enabled", True)
        return self.model in self.must_think or (self.model in self.switchable and is_on)

    def complete(self, body):
        return super().complete(body) | {"prompt": []}


class DeepSeek(Host):
    """Its switch for thinking: litellm/llms/deepseek/chat/transformation.py in litellm 1.115."""

    provider, key_env, path = "deepseek", "DEEPSEEK_API_KEY", ""
    models = switchable = ("deepseek-flash",)
    thought_field = "reasoning_content"

    def thinks(self, body):
        return body.get("thinking", {}).get("type") != "disabled"


class XAI(Host):
    """Which models reason: pydantic_ai/profiles/grok.py in pydantic-ai 2.85."""

    provider, key_env = "xai", "XAI_API_KEY"
    models = ("grok-4.20-non-reasoning", "grok-4.3", "grok-4.6")
    must_think, switchable = ("grok-4.6",), ("grok-4.3",)

    def thinks(self, body):
        return self.model != self.models[0] and body.get("reasoning_effort") != "none"

    def check(self, body):
        if self.model in self.must_think and body.get("reasoning_effort") == "none":
            raise Rejection(400, "This model does not support that `reasoning_effort`.")

    def overflow(self, body, tokens):
        # pydantic_ai/models/xai.py in pydantic-ai 2.85 knows it by these words.
        limit = f"This model's maximum prompt length is {self.context}"
        raise Rejection(400, f"{limit} but the request contains {len(tokens)} tokens.")


class Bedrock(Host):
    """Its path and key: openai/providers/bedrock.py in openai 3.77."""

    provider, key_env, path = "bedrock", "AWS_BEARER_TOKEN_BEDROCK", "/openai/v1"
    models = ("google.gemma-3-27b-it", "global.openai.gpt-6-luna", "openai.gpt-oss-120b-1:0")
    must_think, switchable = ("openai.gpt-oss-120b-1:0",), ("global.openai.gpt-6-luna",)

    def thinks(self, body):
        return self.model in self.must_think or (
            self.model in self.switchable and body.get("reasoning_effort") != "none"
        )

    def marks(self):
        return "<reasoning>", "</reasoning>"

    def choice(self, body, output):
        # The thought opens the content: litellm/llms/bedrock/common_utils.py in litellm 1.115.
        choice = super().choice(body, output)
        if self.model in self.must_think:
            choice["message"]["content"] = "".join(output.thought + output.reply)
        return choice
