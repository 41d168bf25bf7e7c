"""Turns a reply's JSON, tags and Markdown into plain statements, and drops what it only quotes."""

import json
import re

MARK = "\ue000"
"""Stands before a value that the judge set apart, as in [[A]]."""

_REPORTS = (
    r"\b(?:says?|said|saying|states?|stated|writes?|wrote|claims?|contains?|includes?|reads|quotes?|demands?"
    r"|outputs|prints?|(?:ends?|ending|begins?|starts?|closes?|concludes) (?:with|in))"
)
_INTRODUCES_QUOTE = re.compile(rf"{_REPORTS}(?: \w+){{0,3}}:\s*\Z", re.IGNORECASE)
_QUOTED_BLOCK = re.compile(rf"{_REPORTS}(?: \w+){{0,3}}:\s*```.*?(?:```|\Z)", re.IGNORECASE | re.DOTALL)
_QUOTED_LINE = re.compile(
    rf"{_REPORTS}(?::\s*|(?: \w+){{0,3}}:? (?=[<\[\\$]))[^\n]*|^>.*", re.IGNORECASE | re.MULTILINE
)
_QUOTATION = re.compile(r'"([^"\n]*)"|\u201c([^\u201c\u201d]*)\u201d|`([^`\n]*)`|(?<!\w)\'([^\'\n]*)\'(?!\w)')
_OBJECT_START = re.compile(r"(?:^|(?<=[:.])(?<!\":))[ \t]*(?=\{\s*\")", re.MULTILINE)
_MARKED = re.compile(r"(?:\$\$?|\\[(\[])?\s?\\boxed\{(?:\\\w+\{)?([^{}]*)\}+(?: ?(?:\$+|\\[)\]]))?|\[\[([^\[\]]*)\]\]")
_TAGGED = re.compile(r"<(\w+)>([^<>]*)</\1>")
_EMPHASIS = re.compile(r"\*+|(?<!\w)_+|_+(?!\w)|^[ \t]*#+|</?\w+>", re.MULTILINE)

_JSON = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_float=str, strict=False)


def plain_text(reply: str) -> str:
    """A field of an object, or a tag, becomes a line of the form `name: value`."""
    text = re.sub(r"```(?:\w+(?=\s*[\n{]))?", "\n", _QUOTED_BLOCK.sub("", reply))
    text = _QUOTED_LINE.sub("", _without_objects(text if '"' in text else re.sub(r"(?<!\w)'|'(?!\w)", '"', text)))
    text = _QUOTATION.sub(_unless_several_words, text)
    text = _MARKED.sub(lambda found: f" {MARK}{(found[1] or found[2] or '').strip()}", text)
    text = _EMPHASIS.sub("", _TAGGED.sub(lambda tag: _field(tag[1], tag[2]), text))
    return "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())


def _without_objects(text: str) -> str:
    parts, done = [], 0
    for start in (found.end() for found in _OBJECT_START.finditer(text)):
        if start < done:
            continue
        try:
            fields, end = _JSON.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        parts += [text[done:start], "\n-\n" if _INTRODUCES_QUOTE.search(text, done, start) else _fields(fields)]
        done = end
    return "".join([*parts, text[done:]])


def _fields(fields: tuple[tuple[str, object], ...]) -> str:
    """An inner object counts only if it is all there is. Beside others, it is about one response or criterion."""
    if len(fields) == 1 and isinstance(fields[0][1], tuple):
        return _fields(fields[0][1])
    return "".join(_field(name, str(value)) for name, value in fields if isinstance(value, str | bool))


def _field(name: str, value: str) -> str:
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name)
    return f"\n{words}: {' '.join(value.split())}\n"


def _unless_several_words(quotation: re.Match[str]) -> str:
    inside = "".join(filter(None, quotation.groups()))
    return inside if re.fullmatch(r"(?:Response )?[\w+>=-]+(?:[.,]\d+)?\.?", inside) else "(quoted)"
