"""What a model is asked besides verdicts: a judge's reason, a draft of guidelines, and the themes of failures."""

import re
from collections.abc import Sequence
from functools import cache
from string import ascii_uppercase
from typing import NamedTuple

from judgehouse.ingest.engines.base import Message, Reply, Request
from judgehouse.ingest.engines.thoughts import without_thought
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import Kind
from judgehouse.ingest.protocols.criteria import for_criterion
from judgehouse.ingest.protocols.definition import TEMPLATES, Protocol, template
from judgehouse.ingest.protocols.parsing import likeliest_label
from judgehouse.ingest.settings.criteria import Criterion
from judgehouse.ingest.writing import printable

ASKED_RULES, MOST_THEMES = 4, 8
_REASON_TOKENS, _LIST_TOKENS = 200, 400
_ENTRY = re.compile(r"^\s*(?:[-*\u2022]|\d{1,2}[.)])\s+(\S.*)$", re.MULTILINE)


class Example(NamedTuple):
    """A labelled item, as a writer of guidelines is shown it."""

    texts: list[tuple[str, str]]
    """Each with its tag."""
    verdict: str
    label: str
    is_wrong: bool
    comments: list[str]


def reason_protocol(kind: Kind, criterion: Criterion | None) -> Protocol:
    """The judge writes before it rules, and is not told its earlier verdict, which it would only defend.

    No protocol of the catalog has these words, so no verdict can come to rest on these calls.
    """
    labels = {"A": 1.0, "B": -1.0} if kind.is_swappable else {"Yes": 1.0, "No": -1.0}
    source = _source(f"why_{kind.name}")
    protocol = Protocol(source, kind.name, "both" if kind.is_swappable else "each", labels, "AB", 1, 0, _REASON_TOKENS)
    return for_criterion(protocol, criterion) if criterion else protocol


def reason_terms(model: str | None, protocol: Protocol, guidelines: str | None) -> str:
    """A stored reason holds for as long as this id does."""
    return content_id("terms", model, protocol.version, guidelines)


def guidelines_request(question: str, aim: str, guidelines: str | None, examples: Sequence[Example]) -> Request:
    values = {"question": question, "aim": aim, "guidelines": guidelines, "examples": examples, "most": ASKED_RULES}
    return Request(_chat("write_guidelines", **values), max_tokens=_LIST_TOKENS)


def themes_request(reasons: Sequence[str], known: Sequence[str]) -> Request:
    return Request(_chat("write_themes", reasons=reasons, known=known, most=MOST_THEMES), max_tokens=_LIST_TOKENS)


def choice_request(reason: str, themes: Sequence[str]) -> Request:
    """The last letter stands for none of them."""
    lettered = list(zip(ascii_uppercase, [*themes, "another kind of fault"], strict=False))
    return Request(_chat("choose_theme", reason=reason, themes=lettered), tuple(letter for letter, _ in lettered))


def chosen_theme(themes: Sequence[str], reply: Reply) -> str | None:
    """`themes` end with the one that stands for none of them."""
    letters = ascii_uppercase[: len(themes)]
    return dict(zip(letters, themes, strict=True)).get(likeliest_label(letters, reply) or "")


def said(reply: Reply) -> str:
    """Return what a model wrote, without its thought. It is empty if the call failed."""
    return without_thought(reply.text, thinking=False).strip() if reply.finish_reason in ("stop", "length") else ""


def entries(reply: Reply) -> list[str]:
    """Read a list, with bullets or numbers. Its entries may go into the user's files, so they are made printable."""
    found = (" ".join(entry.replace("**", "").split()) for entry in _ENTRY.findall(said(reply)))
    return list(dict.fromkeys(map(printable, found)))


def _chat(name: str, **values: object) -> tuple[Message, ...]:
    return Message("system", (_source("_writer"),)), Message("user", (template(_source(name)).render(values),))


@cache
def _source(name: str) -> str:
    return (TEMPLATES / f"{name}.j2").read_text(encoding="utf-8").strip()
