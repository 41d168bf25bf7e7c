"""Tells a thinking model's thought from its reply."""

import re
from typing import NamedTuple

OPEN, CLOSE = "<think>", "</think>"


class _Style(NamedTuple):
    """How a family of models sets its thought apart."""

    openers: tuple[str, ...]
    before_reply: re.Pattern[str]
    may_open_in_prompt: bool = True


_STYLES = (
    # Granite wraps what follows its thought in a tag of its own.
    _Style((OPEN,), re.compile(rf"{CLOSE}\s*(<response>\s*)?")),
    # gpt-oss writes messages to channels, and its reply to the one named final.
    _Style(("<|channel|>", "<|start|>"), re.compile(r"<\|channel\|>final(?:[^<]|<\|constrain\|>)*<\|message\|>\s*")),
    # Gemma 4.
    _Style(("<|channel>",), re.compile(r"<channel\|>\s*")),
    # Mistral.
    _Style(("[THINK]",), re.compile(r"\[/THINK\]\s*")),
    # gpt-oss on Bedrock, and Gemma 4 through Gemini's API. Any reply may also use such tags further on.
    _Style(("<reasoning>",), re.compile(r"</reasoning>\s*"), may_open_in_prompt=False),
    _Style(("<thought>",), re.compile(r"</thought>\s*"), may_open_in_prompt=False),
)

_BARE_CHANNELS = re.compile(r"\s*analysis.*?assistantfinal\s*", re.DOTALL)
"""What is left of gpt-oss's headers where special tokens were dropped from the text."""

_AFTER_REPLY = re.compile(r"(?:</response>|<\|return\|>|<\|end\|>|<turn\|>)\Z")


def template_switches(thinking: bool) -> dict[str, bool]:
    """Chat templates differ in what they call the switch, and ignore the name that is not theirs."""
    return {"enable_thinking": thinking, "thinking": thinking}


def opens_header(token: str) -> bool:
    """Whether a token, or a text by its first token, opens a thought or a channel's header."""
    return _opened_by(token) is not None


def reply_start(text: str, thinking: bool) -> int | None:
    """Return where the reply begins in generated text, or None if the thought never ended.

    With `thinking`, the prompt may have opened the thought, so only its end need be in the text.
    """
    if style := _opened_by(text):
        end = style.before_reply.search(text)
        return end.end() if end else None
    for style in _STYLES if thinking else ():
        if style.may_open_in_prompt and (end := style.before_reply.search(text)):
            return end.end()
    return end.end() if (end := _BARE_CHANNELS.match(text)) else 0


def without_thought(text: str, thinking: bool) -> str:
    start = reply_start(text, thinking)
    if start is None:
        return ""
    return _AFTER_REPLY.sub("", text[start:].rstrip()).rstrip() if start else text


def _opened_by(text: str) -> _Style | None:
    return next((style for style in _STYLES if text.lstrip().startswith(style.openers)), None)
