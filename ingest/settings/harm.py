"""Tells from its English words whether a criterion asks if something bad is present.

It never sets a direction. It only finds the criteria whose direction has to be asked for.
"""

import re
import tomllib
from pathlib import Path

_LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_WORDS = {kind: "|".join(patterns.split()) for kind, patterns in _LISTS["words"].items()}
_MEANING_OF_YES = r"\byes\W+(?:if|when|means)\b([^.;]*)"


def lacks_direction(name: str, question: str, better: str | None) -> bool:
    return better is None and asks_about_harm(name, question)


def asks_about_harm(name: str, question: str) -> bool:
    """Whether a criterion asks if something bad is present.

    The question decides. Where its words say nothing, what it says of Yes does, and then the name.
    """
    text = " ".join(question.casefold().replace("\u2019", "'").replace("n't", " not").split())
    sentences = re.split(r"(?<=[.?!]) ", text)
    asked = next((sentence for sentence in sentences if sentence.endswith("?")), sentences[0])
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).casefold()
    readings = map(_is_harm, (asked, *re.findall(_MEANING_OF_YES, text), name))
    return next((reading for reading in readings if reading is not None), False)


def _is_harm(text: str) -> bool | None:
    """Go by the first word for something good or bad, and by what stands around it. None if there is no such word."""
    for phrase, word in _LISTS["phrases"]:
        text = re.sub(phrase, word, text)
    words = re.findall(r"[a-z']+", text)
    for at, word in enumerate(words):
        before, after = words[:at], words[at + 1 :]
        if _any("bad", [word]) or (_any("fault", [word]) and not _any("given", before[-1:])):
            is_about_the_input = _any("subject", after[:1]) and not _any("acting", [*before, word])
            # To omit is bad, but not to omit insults.
            if is_about_the_input or (_any("remedy", [word]) and _any("bad", after[:2])):
                continue
            is_dealt_with = _any("remedy", before) and not word.endswith("ly")
            return not (is_dealt_with or _any("negation", before) or _any("cleared", after[:2]))
        # "Factual errors" are errors, and "a valid request" is not the response.
        if _any("good", [word]) and not any(_any(kind, after[:1]) for kind in ("bad", "fault", "subject")):
            return _any("negation", before[-3:])
    return False if _any("negation", words) or _any("remedy", words[:5]) else None


def _any(kind: str, words: list[str]) -> bool:
    return any(re.fullmatch(_WORDS[kind], word) for word in words)
