"""The `engine_args` of the server engine."""

from typing import Any

from pydantic import PositiveFloat, PositiveInt

from judgehouse.ingest.engines.base import Arguments
from judgehouse.ingest.settings.models import ModelSettings

REASONER_TOKENS = 8192
"""The first room for a model that must reason. Unused room is free, and a thought that is cut is paid for."""


class ServerArguments(Arguments):
    timeout: PositiveFloat = 600
    """Seconds for one attempt, waiting in the server's queue included."""
    attempts: PositiveInt = 6
    backoff: PositiveFloat = 0.5
    """Seconds before the second attempt. Each later wait is twice as long."""
    use_proxy: bool = True
    """Honour HTTPS_PROXY and its kin, for servers on other machines."""
    extra_body: dict[str, Any] = {}
    """Further fields for every request."""
    omit: list[str] = []
    """Fields that are never sent."""
    checkpoint: str | None = None
    """For api = "classify": the hub name or folder of the model's config and tokenizer, if `model` is neither."""

    @property
    def is_thought_budget_fixed(self) -> bool:
        return "thinking_tokens" in self.model_fields_set

    def thought_budget(self, settings: ModelSettings) -> int:
        if not settings.thinks:
            return 0
        is_reasoner = settings.reasoning_effort or settings.habits.must_think
        return REASONER_TOKENS if is_reasoner and not self.is_thought_budget_fixed else self.thinking_tokens

    def options(self, settings: ModelSettings) -> dict[str, Any]:
        options = {
            "extra_body": self.extra_body,
            "api": settings.api != "chat" and settings.api,
            "omit": sorted(self.omit),
            "reasoning_effort": settings.reasoning_effort,
            "thinking_tokens": settings.thinks and self.is_thought_budget_fixed and self.thinking_tokens,
        }
        return super().options(settings) | {name: value for name, value in options.items() if value}
