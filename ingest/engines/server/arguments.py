"""The `engine_args` of the server engine."""

from typing import Any

from pydantic import PositiveFloat, PositiveInt

from judgehouse.ingest.engines.arguments import Arguments
from judgehouse.ingest.settings.models import ModelSettings


class ServerArguments(Arguments):
    timeout: PositiveFloat = 600
    """Seconds for one attempt, waiting in the server's queue included."""
    attempts: PositiveInt = 6
    backoff: PositiveFloat = 0.5
    """Seconds before the second attempt. Each later wait is twice as long."""
    use_proxy: bool = False
    """Honour HTTPS_PROXY and its kin."""
    extra_body: dict[str, Any] = {}
    """Further fields for every request."""
    omit: list[str] = []
    """Fields that are never sent."""

    def options(self, settings: ModelSettings) -> dict[str, Any]:
        own = {"extra_body": self.extra_body, "omit": sorted(self.omit)}
        return super().options(settings) | {name: value for name, value in own.items() if value}
