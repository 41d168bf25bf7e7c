"""Reads a chat completion into a reply."""

import math
from itertools import accumulate
from typing import Any

from judgehouse.ingest.engines import thoughts
from judgehouse.ingest.engines.base import Reply, Request
from judgehouse.ingest.engines.labels import log_sum, spellings

# vLLM reports a token that the constraint forbids as -9999.
_IMPOSSIBLE = -9000


def read_completion(completion: Any, request: Request, thinking: bool) -> Reply:
    """Raises LookupError, TypeError, ValueError or AttributeError if it is no chat completion."""
    choice, usage = completion["choices"][0], completion.get("usage") or {}
    text = _storable(choice["message"].get("content") or "")
    positions = (choice.get("logprobs") or {}).get("content") or []
    top = _top_at_reply(positions, thinking) if request.labels else []
    by_label = _sum_labels(top, request.labels)
    return Reply(
        thoughts.without_thought(text, thinking),
        "length" if choice.get("finish_reason") == "length" and not by_label else "stop",
        label_logprobs=by_label,
        top_logprobs=top or None,
        prompt_tokens=_count(usage.get("prompt_tokens")),
        completion_tokens=_count(usage.get("completion_tokens")),
    )


def _top_at_reply(positions: list[dict[str, Any]], thinking: bool) -> list[tuple[str, float]]:
    """Return the likeliest tokens where the reply begins, which is after the thought if there is one."""
    tokens = [position["token"] for position in positions]
    start = thoughts.reply_start("".join(tokens), thinking)
    for position, end in zip(positions, accumulate(map(len, tokens)), strict=True):
        if start is not None and (end > start or not start):
            pairs = [(_storable(t["token"]), float(t["logprob"])) for t in position.get("top_logprobs") or []]
            return [(token, logprob) for token, logprob in pairs if math.isfinite(logprob)]
    return []


def _sum_labels(top: list[tuple[str, float]], labels: tuple[str, ...]) -> dict[str, float] | None:
    """A label outside the list is not impossible: it gets the last listed token's chance, its upper bound."""
    listed = [(token, logprob) for token, logprob in top if logprob > _IMPOSSIBLE]
    found: dict[str, list[float]] = {}
    for label, own in spellings(labels).items():
        found[label] = [logprob for token, logprob in listed if token in own]
        # A label of several tokens is known by its first, if that begins no other label.
        others = tuple(s for other, written in spellings(labels).items() if other != label for s in written)
        found[label] = found[label] or [
            logprob for token, logprob in listed if token.strip() and _begins(token, own) and not _begins(token, others)
        ]
    seen = [logprob for logprobs in found.values() for logprob in logprobs]
    floor = min((logprob for _, logprob in listed), default=0.0)
    if not seen or (not all(found.values()) and max(seen) == floor):
        return None
    return {label: log_sum(logprobs or [floor]) for label, logprobs in found.items()}


def _begins(token: str, texts: tuple[str, ...]) -> bool:
    return any(text.startswith(token) for text in texts)


def _storable(text: str) -> str:
    """JSON can spell half a character, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _count(value: Any) -> int | None:
    return None if value is None else int(value)
