"""How judged text stands in a prompt: defused, so that it cannot act as markup, and with or without its thought.

A guideline announces thoughts, so experts and heads that see them are told apart.
"""

import re

_GUIDELINE = (
    "A response may begin with its author's thought, under [Thought]. The answer that the user got then follows "
    "under [Answer]."
)
"""It is part of expert ids, so it must never change."""


def defuse(text: str, markup: re.Pattern[str]) -> str:
    """Write the first character of each match as an HTML entity: still readable, no longer markup."""
    return markup.sub(lambda match: f"&#{ord(match[0][0])};{match[0][1:]}", text)


def with_thoughts(guidelines: str | None) -> str:
    return str(guidelines) if _shows(guidelines) else "\n\n".join(filter(None, (guidelines, _GUIDELINE)))


def shown(answer: str, thought: str | None, guidelines: str | None) -> str:
    """Return a response as a judge with these guidelines sees it."""
    return f"[Thought]\n{thought}\n\n[Answer]\n{answer}" if thought and _shows(guidelines) else answer


def _shows(guidelines: str | None) -> bool:
    return (guidelines or "").endswith(_GUIDELINE)
