"""Sets a response's thought apart from its answer."""

import re

from judgehouse.ingest.engines.thoughts import opens_header, reply_start, without_thought
from judgehouse.ingest.records import THOUGHT, Text, Turn

_TAGS = {f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought", "reasoning", "seed:think")}
_TAGS |= {"[THINK]": "[/THINK]", "\u25c1think\u25b7": "\u25c1/think\u25b7"}
_TAGS |= {"<|begin_of_thought|>": "<|end_of_thought|>"}

_AS_SUBJECT = re.compile(r" (?:tags?|tokens?|blocks?|is an?|is the|is used|and|marks|opens|starts)\b")
"""What follows a tag that a sentence is about."""
_OPENER = re.compile(rf"\s*+({'|'.join(map(re.escape, _TAGS))})(?!{_AS_SUBJECT.pattern})")
_WRAPPED = re.compile(
    r"<(response|answer)>(.*)</\1>|<\|begin_of_solution\|>(.*)<\|end_of_solution\|>|<response>(.*)", re.DOTALL
)
_HEADERS = re.compile(
    r"<\|start\|>assistant|<\|channel\|>.*?<\|message\|>|<\|end\|>|<\|channel>(?:thought)?|<channel\|>"
    r"|\A\s*analysis|assistantfinal\s*\Z"
)


def set_apart(text: Text, *, tags: bool = True) -> tuple[Text, str | None]:
    """Return a text without its thoughts, and those. Without `tags`, only turns that are thoughts are taken."""
    if isinstance(text, str):
        answer, thought = _split(text) if tags else (text, "")
        return answer, thought or None
    kept, thoughts = [], []
    for turn in text:
        if turn.role == THOUGHT:
            thoughts.append(turn.content)
        elif tags and turn.role.startswith("assistant"):
            answer, thought = _split(turn.content)
            thoughts.append(thought)
            if answer or answer == turn.content or turn is text[-1]:
                kept.append(Turn(turn.role, answer))
        else:
            kept.append(turn)
    if text and text[-1].role == THOUGHT:
        kept.append(Turn("assistant", ""))
    return tuple(kept), "\n\n".join(filter(None, thoughts)) or None


def _split(text: str) -> tuple[str, str]:
    """Return the answer and the thought. A thought that never ends leaves no answer."""
    thoughts, start = [], 0
    # A model that loops may write thousands of blocks, so the text is not copied for each.
    while opened := _OPENER.match(text, start):
        closer = _TAGS[opened[1]]
        end = text.find(closer, opened.end())
        thoughts.append(text[opened.end() : None if end < 0 else end].strip())
        start = len(text) if end < 0 else end + len(closer)
    text = text[start:].strip() if thoughts else text
    answer, last = (text, "") if text.lstrip().startswith(tuple(_TAGS)) else _split_unopened(text)
    return _unwrapped(answer) if thoughts else answer, "\n\n".join(filter(None, (*thoughts, last)))


def _split_unopened(text: str) -> tuple[str, str]:
    for opener, closer in _TAGS.items():
        thought, found, rest = text.partition(closer)
        if found and opener not in thought and _ends_thought(thought, rest):
            return _unwrapped(rest.strip()), thought.strip()
    if opens_header(text) or text.lstrip().startswith("analysis"):
        end = reply_start(text, thinking=False)
        if end != 0:
            return without_thought(text, thinking=False), _HEADERS.sub("", text[:end]).strip()
    return text, ""


def _ends_thought(before: str, after: str) -> bool:
    """A chat template may have opened the thought. A closing tag in code, in quotes or in a sentence ends none."""
    if before.count("`") % 2 or (before.endswith(("'", '"', "(")) and after.startswith(("'", '"', ")"))):
        return False
    is_in_sentence = before.endswith(" ") and before.rstrip(" ")[-1:] not in ("", "\n", ".", "!", "?")
    is_subject = not before.strip() and _AS_SUBJECT.match(after)
    return after.startswith("\n\n") or not (is_in_sentence or is_subject)


def _unwrapped(answer: str) -> str:
    found = _WRAPPED.fullmatch(answer)
    return found[found.lastindex or 0].strip() if found else answer
