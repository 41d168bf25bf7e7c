"""Checks `engine_args` against what an engine understands."""

from typing import Any, Self

from pydantic import Field, ValidationError

from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings, Section


class Arguments(Section):
    """The `engine_args` that every engine has."""

    thinking_tokens: int = Field(default=2048, ge=1)
    """With thinking on, this is added to each request's budget."""

    @classmethod
    def of(cls, settings: ModelSettings) -> Self:
        try:
            return cls.model_validate(settings.engine_args)
        except ValidationError as error:
            problem = error.errors()[0]
            where = f"engine_args.{problem['loc'][0]} of {settings.model}"
            if problem["type"] == "extra_forbidden":
                known = ", ".join(sorted(cls.model_fields))
                raise EngineError(f"{where} is unknown to this engine, which takes: {known}.") from None
            raise EngineError(f"{where} is wrong: {problem['msg']}.") from None

    def thought_budget(self, settings: ModelSettings) -> int:
        return self.thinking_tokens if settings.thinking else 0

    def options(self, settings: ModelSettings) -> dict[str, Any]:
        """Those arguments that change replies, and so belong in call ids."""
        return {"thinking_tokens": self.thinking_tokens} if settings.thinking else {}
