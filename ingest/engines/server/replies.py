"""Reads what a server sends: chat completions, and the listing of its models."""

import json
import math
import re
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from judgehouse.ingest.engines import thoughts
from judgehouse.ingest.engines.base import FinishReason, Reply, Request
from judgehouse.ingest.engines.labels import IMPOSSIBLE, first_token, label_of, listed_logprobs

_ENDINGS: dict[FinishReason, str] = {
    "length": "length|max_tokens|context_window",
    "refused": "filter|refusal|safety|recitation|prohibited|blocklist|spii|guardrail|sensitive",
    "error": "error|abort|cancel|insufficient|malformed",
}
"""How servers word the ends of a reply that is not whole."""

_STOP_TOKEN_CHARACTERS = 24
_LONGEST_NAME = 200
_DOLLARS_IN_A_TICK = 1e-10


class Completion(NamedTuple):
    reply: Reply
    has_thought: bool
    is_from_ollama: bool


def error_in(payload: Any) -> dict[str, Any] | None:
    """Return the error inside a reply that came with HTTP 200, if there is one."""
    choice = (payload.get("choices") or [{}])[0]
    error = payload.get("error") or choice.get("error")
    if not error and _ending(choice) == "error":
        error = f"The reply ended with {choice['finish_reason']!r}."
    return error if isinstance(error, dict) else {"message": error} if error else None


def read_completion(payload: Any, request: Request, thinking: bool, counts_thinking_apart: bool) -> Completion:
    """Raises LookupError, TypeError, ValueError or AttributeError if it is no chat completion."""
    choice, counts = payload["choices"][0], read_usage(payload, counts_thinking_apart)
    ending, is_from_ollama = _ending(choice), payload.get("system_fingerprint") == "fp_ollama"
    message = choice.get("message") or {} if ending != "stop" else choice["message"]
    whole = _storable(_text_of(message.get("content")))
    if ending == "refused" or message.get("refusal"):
        why = _storable(message.get("refusal") or f"The reply ended with {choice['finish_reason']!r}.")
        return Completion(Reply(whole, "refused", error=why, **counts), False, is_from_ollama)

    text = thoughts.without_thought(whole, thinking)
    positions = (choice.get("logprobs") or {}).get("content") or []
    openings = [whole.strip(), *(position["token"] for position in positions[:1])]
    thought = message.get("reasoning") or message.get("reasoning_content") or counts["thinking_tokens"]
    has_thought = bool(thought) or text != whole or any(map(thoughts.opens_header, openings))
    top = _top_at_reply(positions, text if has_thought else None, thinking) if request.labels else []
    by_label = _sum_labels(top, request.labels)
    # Of a long list we keep the start, the labels, and the end, which bounds a label that is not in it.
    top = [pair for at, pair in enumerate(top) if at < 20 or at == len(top) - 1 or label_of(pair[0], request.labels)]
    reply = Reply(text, ending, by_label, top or None, **counts)
    if by_label and first_token(reply, request.labels).kind == "label":
        reply = replace(reply, finish_reason="stop")
    return Completion(reply, has_thought, is_from_ollama)


def read_usage(payload: Any, counts_thinking_apart: bool) -> dict[str, Any]:
    """Return the fields of a reply that its bill depends on. All that is not prompt is completion."""
    usage = payload.get("usage") or {}
    prompt, written, total = (_count(usage.get(f"{part}_tokens")) for part in ("prompt", "completion", "total"))
    thought = _count((usage.get("completion_tokens_details") or {}).get("reasoning_tokens"))
    details = usage.get("prompt_tokens_details") or {}
    cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
    cache_writes = _count(details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens"))
    if prompt and cached and int(cached) > prompt:
        # This server counts only the rest as the prompt.
        prompt += int(cached)
    if prompt and total and total >= prompt + (written or 0):
        thought, written = total - prompt - (written or 0) or thought, total - prompt
    elif counts_thinking_apart and thought:
        written = (written or 0) + thought
    return {
        "prompt_tokens": prompt,
        "completion_tokens": written,
        "cached_tokens": int(cached) if cached and prompt else None,
        # OpenAI's count may take in the part that was cached already.
        "cache_write_tokens": min(cache_writes, prompt - int(cached or 0)) if cache_writes and prompt else None,
        "thinking_tokens": thought,
        "cost": _reported_cost(usage),
        "served_model": _name(payload.get("model")),
        "service_tier": _name(payload.get("service_tier")),
    }


def _reported_cost(usage: dict[str, Any]) -> float | None:
    """xAI's or OpenRouter's, in US dollars. With the user's own key for a host, OpenRouter's `cost` is only its fee."""
    if (ticks := _amount(usage.get("cost_in_usd_ticks"))) is not None:
        return ticks * _DOLLARS_IN_A_TICK
    if (cost := _amount(usage.get("cost"))) is None or not usage.get("is_byok"):
        return cost
    upstream = _amount((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    return None if upstream is None else cost + upstream


def _amount(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < 1e18 else None


def _name(value: Any) -> str | None:
    return _storable(value.strip()[:_LONGEST_NAME]) or None if isinstance(value, str) else None


def _ending(choice: dict[str, Any]) -> FinishReason:
    return _ending_of(str(choice.get("finish_reason")))


@lru_cache
def _ending_of(message: str) -> FinishReason:
    return next((ending for ending, wording in _ENDINGS.items() if re.search(wording, message.lower())), "stop")


def _text_of(content: Any) -> str:
    """Mistral's API gives a list of parts, the thought among them."""
    return "".join(part.get("text", "") for part in content) if isinstance(content, list) else content or ""


def _top_at_reply(
    positions: list[dict[str, Any]], after_thought: str | None, thinking: bool
) -> list[tuple[str, float]]:
    """Return the likeliest tokens where the reply begins. `after_thought` is its text, if a thought came first."""
    tokens = [position["token"] for position in positions]
    start = thoughts.reply_start(written := "".join(tokens), thinking)
    if start is None:
        return []
    if after_thought is not None:
        # A server may list a thought's tokens with no mark of where it ends.
        rest, reply = written[start:].strip(), after_thought.strip()
        if not reply or not rest.startswith(reply) or len(rest) > len(reply) + _STOP_TOKEN_CHARACTERS:
            return []
    for position, end in zip(positions, accumulate(map(len, tokens)), strict=True):
        if end > start or not start:
            pairs = [(_storable(t["token"]), float(t["logprob"])) for t in position.get("top_logprobs") or []]
            return [(token, logprob) for token, logprob in pairs if math.isfinite(logprob)]
    return []


def _sum_labels(top: list[tuple[str, float]], labels: tuple[str, ...]) -> dict[str, float] | None:
    """A label outside the list is not impossible: it gets the last listed token's chance, its upper bound."""
    listed = [(token, logprob) for token, logprob in top if logprob > IMPOSSIBLE]
    by_label = listed_logprobs(listed, labels)
    if not by_label or len(listed) < 2:
        return None
    floor = min(logprob for _, logprob in listed)
    return {label: by_label.get(label, floor) for label in labels}


def _storable(text: str) -> str:
    """JSON can spell half a character, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _count(value: Any) -> int | None:
    return None if value is None else int(value)


_CONTEXT_KEYS = ("max_model_len", "context_length", "max_input_tokens", "n_ctx")
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, RecursionError)


class ModelInfo(NamedTuple):
    context: int | None = None
    shutdown_date: date | None = None


def read_listing(payload: bytes) -> dict[str, ModelInfo]:
    """Return the models of /v1/models or of Ollama's /api/ps."""
    with suppress(*MALFORMED):
        listing = json.loads(payload)
        entries = listing.get("data") or listing["models"]
        return {plain_name(e.get("id") or e["name"]): ModelInfo(_context(e), _shutdown_date(e)) for e in entries}
    return {}


def is_from_llama_cpp(payload: bytes) -> bool:
    with suppress(*MALFORMED):
        return bool(json.loads(payload)["data"][0]["owned_by"] == "llamacpp")
    return False


def plain_name(model: str) -> str:
    """Without what Gemini and Ollama add to a name."""
    return model.removeprefix("models/").removesuffix(":latest")


def _context(entry: dict[str, Any]) -> int | None:
    facts = entry | (entry.get("meta") or {})
    return next((int(facts[key]) for key in _CONTEXT_KEYS if facts.get(key)), None)


def _shutdown_date(entry: dict[str, Any]) -> date | None:
    with suppress(*MALFORMED):
        return date.fromisoformat(entry["shutdown_date"][:10])
    return None
