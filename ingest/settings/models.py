"""The settings of anything that a model stands behind: a judge, or a system that `generate` runs."""

from typing import Any, Literal, NamedTuple, Self

from pydantic import ConfigDict, Field, PositiveFloat, PrivateAttr, field_serializer, field_validator, model_validator

from judgehouse.ingest.errors import unknown
from judgehouse.ingest.settings.prices import Price, list_price
from judgehouse.ingest.settings.providers import ENTRIES, Provider, check_url, provider_for, url_from_environment
from judgehouse.ingest.settings.section import FunctionName, Section

__all__ = ["ModelSettings", "RaySettings", "Section"]

_FOR_SERVERS = ("headers", "query", "reasoning_effort", "requests_per_minute", "tokens_per_minute")


class RaySettings(Section):
    workers: int = Field(ge=1)
    gpus: float | None = Field(default=None, ge=0)
    """For each worker, as is `cpus`."""
    cpus: float = Field(default=1, ge=0)
    address: str | None = None


class ModelEntry(NamedTuple):
    """Where a served model stands in the settings."""

    section: str
    name: str
    mark: str
    """Tells its calls from those of a model with the same name on another server. Most have none."""


class ModelSettings(Section):
    """The settings that judges and systems share. What may hold a key is in no repr and no error."""

    model_config = ConfigDict(hide_input_in_errors=True)

    model: str | None = None
    function: FunctionName | None = None
    api: Literal["chat", "decisions", "classify"] = "chat"
    family: str | None = None
    engine: Literal["vllm", "server", "transformers"] | None = None
    provider: str | None = None
    urls: list[str] = Field(default=[], repr=False)
    revision: str | None = None
    api_key_env: str | None = Field(default=None, repr=False)
    headers: dict[str, str] = Field(default={}, repr=False)
    query: dict[str, str] = Field(default={}, repr=False)
    concurrency: int = Field(default=32, ge=1, le=4096)
    requests_per_minute: PositiveFloat | None = None
    tokens_per_minute: PositiveFloat | None = None
    thinking: bool = False
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    engine_args: dict[str, Any] = Field(default={}, repr=False)
    price: Price | None = None
    ray: RaySettings | None = None
    _entry: ModelEntry | None = PrivateAttr(default=None)

    @property
    def entry(self) -> ModelEntry | None:
        return self._entry

    def name_as(self, section: str, name: str, mark: str) -> None:
        self._entry = ModelEntry(section, name, mark)

    @property
    def is_served(self) -> bool:
        return bool(self.urls or self.provider)

    @property
    def habits(self) -> Provider:
        return provider_for(self.provider, self.model or "")

    @property
    def addresses(self) -> list[str]:
        """`urls`, or else the environment's address, or else the provider's. Raises EngineError for a faulty one."""
        if self.urls:
            return self.urls
        url = url_from_environment(self.habits) or self.habits.url
        return [url] if url else []

    @property
    def effort(self) -> str | None:
        """`reasoning_effort`, or the nearest that the model takes."""
        if self.reasoning_effort == "none" and self.habits.must_think:
            return self.habits.lowest_effort or "none"
        return self.reasoning_effort

    @property
    def thinks(self) -> bool:
        """Whether it is known to think before it replies."""
        if self.api != "chat":
            return False
        if self.effort:
            return self.effort != "none"
        is_given_room = self.habits.thinks_given_room and "thinking_tokens" in self.engine_args
        return self.thinking or self.habits.must_think or is_given_room

    @property
    def writes_verdicts(self) -> bool:
        """Whether it is known to give no probabilities, or only those of a verdict that it has already reached."""
        is_reasoner = self.thinks and (self.habits.must_think or self.reasoning_effort)
        return bool(is_reasoner or not self.habits.top_logprobs)

    @property
    def tariff(self) -> Price | None:
        """The user's price, or else the provider's."""
        if self.price or not (self.habits.prices and self.model):
            return self.price
        return list_price(self.habits.prices, self.model)

    @field_serializer("urls")
    def _without_queries(self, urls: list[str]) -> list[str]:
        """A query may hold a key."""
        return [url.partition("?")[0] for url in urls]

    @field_validator("provider")
    @classmethod
    def _provider_is_known(cls, provider: str) -> str:
        by_letters = {name.replace(".", ""): name for name in ENTRIES}
        if name := by_letters.get("".join(filter(str.isalnum, provider.lower()))):
            return name
        raise ValueError(f"{unknown('provider', provider[:16], ENTRIES)} For any other, give only urls")

    @field_validator("urls")
    @classmethod
    def _urls_are_plain(cls, urls: list[str]) -> list[str]:
        return list(map(check_url, urls))

    @model_validator(mode="after")
    def _engine_fits(self) -> Self:
        if self.api != "chat" and not self.is_served:
            raise ValueError(
                f'api = "{self.api}" is for a model behind a server: give a provider or urls, or remove it'
            )
        if self.api != "chat" and (self.thinking or self.reasoning_effort):
            raise ValueError(f'a model does not think under api = "{self.api}": remove thinking and reasoning_effort')
        served_by = "urls" if self.urls else "provider"
        if self.engine == "server" and not self.is_served:
            raise ValueError('engine = "server" needs urls or a provider')
        if self.is_served and self.engine not in (None, "server"):
            raise ValueError(f'engine = "{self.engine}" runs the model here: remove it, or remove {served_by}')
        if self.ray and self.is_served:
            raise ValueError(f"ray runs the model on its workers: remove it, or remove {served_by}")
        if (self.is_served or self.engine) and not self.model:
            raise ValueError("model is missing: give the model's name")
        if self.reasoning_effort and not self.habits.effort:
            raise ValueError(f"{self.provider} would ignore reasoning_effort: remove it, and see `thinking`")
        if not self.is_served and (stray := [name for name in _FOR_SERVERS if getattr(self, name)]):
            raise ValueError(f"{stray[0]} is for a model behind a server: give a provider or urls, or remove it")
        return self
