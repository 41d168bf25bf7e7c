"""The interface of an engine: its arguments, the requests that it is given, and its replies."""

import math
from collections.abc import Generator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol, Self

from pydantic import Field, ValidationError

from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.settings.models import ModelSettings, Section

FinishReason = Literal["stop", "length", "too_long", "refused", "error"]
Form = Literal["chat", "reward", "entailment", "function", "decisions"]
"""What sort of model a judge is, which decides how it can be asked."""

FAILURES_IN_A_ROW = 8
"""So many failed calls put the judge in doubt, and no longer just the items."""

UNPAID = "The cost cap left no money to ask again."
"""The error of a call that did not fail, but is not finished."""

FRAMING_TOKENS = 16
"""More than a chat template adds to a message."""


class Message(NamedTuple):
    """One chat message. Its text comes in parts so that the store keeps a shared part once."""

    role: str
    parts: tuple[str, ...]

    @property
    def content(self) -> str:
        return "".join(self.parts)


@dataclass(frozen=True)
class Model:
    """All that shapes a reply on the model's side. It holds no URL and no key."""

    name: str
    engine: str
    revision: str | None = None
    precision: str | None = None
    chat_template: str | None = None
    """A hash of the template, where we can see it."""
    thinking: bool = False
    options: dict[str, object] = field(default_factory=dict)
    """Those of the engine's arguments that change replies, such as a quantisation."""

    @cached_property
    def model_id(self) -> str:
        return content_id("model", asdict(self))


class Prefix(NamedTuple):
    """The start of a prompt, up to a place in one of its messages."""

    key: int
    """The same for equal ones, within a process."""
    size: int
    """In bytes."""
    message: int
    offset: int


@dataclass(frozen=True)
class Request:
    """One call. With `labels` it asks for their probabilities as the first token; without, for text."""

    messages: tuple[Message, ...]
    labels: tuple[str, ...] = ()
    max_tokens: int = 1
    """The budget for text. Ignored with `labels`."""
    temperature: float = 0.0
    sample: int = 0
    group: str = field(default="", compare=False)
    """Requests of one group concern one item and share a long prefix. It never changes a reply, nor do the next two."""
    is_continued: bool = field(default=False, compare=False)
    """A later request of its dialogue begins alike."""
    breakpoints: tuple[Prefix, ...] = field(default=(), compare=False)
    """What the provider's cache is to keep, or has."""

    @cached_property
    def chat(self) -> list[dict[str, str]]:
        return [{"role": message.role, "content": message.content} for message in self.messages]

    @cached_property
    def request_id(self) -> str:
        return content_id("request", self.chat, self.labels, self.max_tokens, self.temperature, self.sample)

    @property
    def seed(self) -> int:
        """Seeds sampling by the prompt and the sample number."""
        return int(self.request_id[-7:], 16)

    @property
    def most_prompt_tokens(self) -> int:
        """No token is shorter than a byte."""
        return sum(len(message["content"].encode()) + FRAMING_TOKENS for message in self.chat)

    def call_id(self, model: Model) -> str:
        return content_id("call", model.model_id, self.request_id)


@dataclass(frozen=True)
class Reply:
    """What came back. A failure is a `finish_reason`, never an exception and never a score."""

    text: str
    finish_reason: FinishReason
    label_logprobs: dict[str, float] | None = None
    """A finite log-probability for every label, its spellings summed; None if the engine gave none.

    For a label that a server did not list, it is an upper bound.
    """
    top_logprobs: list[tuple[str, float]] | None = None
    """The tokens and log-probabilities, as they came, that `label_logprobs` was summed from."""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    error: str | None = None
    """What the server said, where it failed or refused."""
    http_status: int | None = field(default=None, compare=False, kw_only=True)
    """Of a request that failed for good. It is not stored."""
    cached_tokens: int | None = None
    """Those of `prompt_tokens` that came from the provider's cache."""
    thinking_tokens: int | None = None
    """Those of `completion_tokens` that went on thought."""
    lost_prompt_tokens: int = 0
    lost_completion_tokens: int = 0
    """Of this call's other requests that may be billed. One that got no answer counts for its whole budget."""
    cache_write_tokens: int | None = None
    """Those of `prompt_tokens` that were written to the provider's cache."""
    lost_cached_tokens: int = 0
    lost_cache_write_tokens: int = 0
    """Among `lost_prompt_tokens`."""
    served_model: str | None = None
    """The model that answered, as the server names it."""
    service_tier: str | None = None
    cost: float | None = None
    """Of all the call's requests, when they were made. None without a price."""
    is_cost_reported: bool = False
    """Whether `cost` rests on the provider's own figure."""
    unconfirmed_cost: float = 0.0
    """How much more than `cost` the requests that got no answer may be billed. A cap holds it back."""
    latency_ms: float | None = field(default=None, compare=False)
    """Of the request that gave the reply. For a local model it counts from the start of its batch."""
    returned: str | None = None
    """All that a user's function or command returned, as a row in JSON."""
    batch_id: str | None = None


class Engine(Protocol):
    """A loaded model or a reachable server."""

    batch_items: int
    """How many items' calls it likes to be given at once."""

    context: int | None
    """The most tokens that a prompt and its reply may have together, if it says."""

    def answer(
        self, requests: Sequence[Request], allowance: float = math.inf
    ) -> Generator[tuple[int, Reply], None, None]:
        """Yield each request's index and reply once, as soon as it is known, in any order.

        Closing the generator abandons the requests that are still open. A server's engine may send a request more
        than once, and ends early rather than spend more money than `allowance`. It also ends early after
        FAILURES_IN_A_ROW errors, and raises EngineError once it knows that no call can succeed.
        """

    def close(self) -> None:
        """Free the model's memory or the connections."""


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
