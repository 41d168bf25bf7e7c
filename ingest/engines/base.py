"""What every engine is asked, and what it answers."""

from collections.abc import Generator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

from judgehouse.ingest.ids import content_id

FinishReason = Literal["stop", "length", "too_long", "error"]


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
    """Requests of one group concern one item and share a long prefix. It never changes a reply."""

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

    def call_id(self, model: Model) -> str:
        return content_id("call", model.model_id, self.request_id)


@dataclass(frozen=True)
class Reply:
    """What came back. A failure is a `finish_reason`, never an exception and never a score."""

    text: str
    finish_reason: FinishReason
    label_logprobs: dict[str, float] | None = None
    """A finite log-probability for every label, its spellings summed; None if the engine gave none."""
    top_logprobs: list[tuple[str, float]] | None = None
    """The tokens and log-probabilities, as they came, that `label_logprobs` was summed from."""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    error: str | None = None


class Engine(Protocol):
    """A loaded model or a reachable server."""

    batch_items: int
    """How many items' calls it likes to be given at once."""

    context: int | None
    """The most tokens that a prompt and its reply may have together, if it says."""

    def answer(self, requests: Sequence[Request]) -> Generator[tuple[int, Reply], None, None]:
        """Yield each request's index and reply exactly once, as soon as it is known, in any order.

        Closing the generator abandons the requests that are still open.
        """

    def close(self) -> None:
        """Free the model's memory or the connections."""
