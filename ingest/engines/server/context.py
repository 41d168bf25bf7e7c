"""A server's context length, and the signs that it cut a prompt to fit, which no reply says outright."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from judgehouse.ingest.engines.base import FRAMING_TOKENS, Reply, Request
from judgehouse.ingest.engines.server.capabilities import Capabilities
from judgehouse.ingest.engines.server.costs import CallCharges
from judgehouse.ingest.engines.server.faults import Rejected
from judgehouse.ingest.engines.server.replies import Completion, ModelInfo, plain_name
from judgehouse.ingest.engines.server.transport import HttpTransport
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.settings.providers import provider_for

_MIN_WORDS = 300
"""No context is too small for so few."""

_PIECE = re.compile(r"\S{1,24}")
_REPEATS = re.compile(r"(\S{1,2}?)\1{3,}")
"""Such as a rule of dashes, of which one token holds dozens."""
_NEAR = range(-3, 3)


class ContextWindow:
    def __init__(self, settings: ModelSettings, transport: HttpTransport) -> None:
        self._settings, self._transport, self._has_asked_ollama = settings, transport, False
        self._shortens, self.setting = settings.habits.shortens, settings.habits.context_setting
        self.served: dict[str, ModelInfo] = {}
        """The models that the servers list."""

    @property
    def _info(self) -> ModelInfo:
        return self.served.get(plain_name(str(self._settings.model)), ModelInfo())

    @property
    def tokens(self) -> int | None:
        return self._info.context

    @property
    def shutdown_notice(self) -> str | None:
        if not (day := self._info.shutdown_date):
            return None
        return f"The provider shuts {self._settings.model} down on {day}. Choose another model before then."

    async def look_up(self) -> None:
        """Raises EngineError if no server is there."""
        self.served |= await self._transport.models()

    def is_full(self, reply: Reply, spare: int = 0) -> bool:
        return bool(self.tokens and (reply.prompt_tokens or 0) + (reply.completion_tokens or 0) >= self.tokens + spare)

    async def has_cut(
        self, request: Request, completion: Completion, capabilities: Capabilities, call: CallCharges
    ) -> bool:
        if (completion.is_from_ollama or self._settings.provider == "ollama") and not self._has_asked_ollama:
            # It says what context a model has only while that model is loaded.
            self._shortens, self.setting = True, provider_for("ollama", "").context_setting
            with suppress(EngineError):
                self.served |= await self._transport.models("/api/ps")
            self._has_asked_ollama = True
        counted, is_known = completion.reply.prompt_tokens, bool(self._shortens)
        if self._shortens is False or not counted:
            return False
        # While it writes, such a server makes room by forgetting the start of the prompt.
        if self.is_full(completion.reply, spare=2) or _is_too_few(request, counted, is_known):
            return True
        for at in self._suspects(request, counted):
            with suppress(Rejected):
                longer = _lengthened(request, at)
                again = await self._transport.send(
                    longer, replace(capabilities, thought_budget=0).body(longer), False, call
                )
                if again.reply.prompt_tokens == counted:
                    return True
        return False

    def _suspects(self, request: Request, counted: int) -> Iterator[int]:
        """Yield the messages that may have been cut. Ollama also drops whole ones, which leaves no telling count."""
        first, is_known = request.messages[0], bool(self._shortens)
        max_kept = (self.tokens or 2048) if is_known else 12 * counted
        may_lack_turns = len(request.messages) > 2 and request.most_prompt_tokens > max_kept
        has_system = first.role == "system" and len(request.messages) > 1
        if may_lack_turns or _is_at_a_limit(counted, self.tokens, is_known):
            yield int(has_system)
        if has_system and is_known and self.tokens and counted + len(first.content) / 2 + FRAMING_TOKENS > self.tokens:
            yield 0


def _is_too_few(request: Request, prompt_tokens: int, is_known_to_cut: bool) -> bool:
    """Hardly any token is longer than a word. Of a server that we do not know, we ask for clearer evidence."""
    parts = [part for message in request.messages for part in message.parts]
    if not is_known_to_cut:
        return sum(map(_words, parts)) > max(_MIN_WORDS, prompt_tokens / 0.45)
    return sum(map(_pieces, parts)) > max(_MIN_WORDS, prompt_tokens / 0.8)


# An item's calls share their long parts, and follow each other.
@lru_cache
def _words(text: str) -> int:
    return len(text.split())


@lru_cache
def _pieces(text: str) -> int:
    return len(_PIECE.findall(_REPEATS.sub(r"\1", text)))


@lru_cache(maxsize=4096)
def _is_at_a_limit(prompt_tokens: int, context: int | None, is_known_to_cut: bool) -> bool:
    """Whether the count is one that cutting leaves: about the context, or half of it."""
    counts = [prompt_tokens + offset for offset in _NEAR]
    if context:
        return context in counts or context // 2 in counts
    if is_known_to_cut:
        return any(count >= 250 and not (count % 256 and count % 500) for count in counts)
    return any(count >= 512 and count.bit_count() == 1 for count in counts)


def _lengthened(request: Request, at: int) -> Request:
    """Return a request with a token or two more in this message. If it is counted the same, both were cut."""
    messages = list(request.messages)
    messages[at] = messages[at]._replace(parts=(*messages[at].parts, " x"))
    return replace(request, messages=tuple(messages), labels=(), max_tokens=1, breakpoints=())
