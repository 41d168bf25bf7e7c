"""Lists and objects that a tool has written into a cell: as JSON, or as Python or NumPy prints them."""

import ast
import io
import json
import tokenize
from contextlib import suppress
from typing import Any

from judgehouse.ingest.readers.rows import Written


def decoded(value: Any) -> Any:
    """Return the list or the dict that a text spells. Anything else stays as it is."""
    text = value.strip() if isinstance(value, str) else ""
    if text[:1] + text[-1:] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            return json.loads(text, parse_float=Written)
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError, tokenize.TokenError):
            if isinstance(
                parsed := ast.literal_eval(_Arrays().visit(ast.parse(_commas(text), mode="eval"))), list | dict
            ):
                return parsed
    return value


def passage_text(passage: Any) -> Any:
    """A retriever's document has its text under one of a few keys. Any other object is shown as its JSON."""
    if not isinstance(passage, dict):
        return passage
    texts = (dig(passage, path) for path in ("page_content", "kwargs.page_content", "content", "text"))
    return next((text for text in texts if isinstance(text, str)), json.dumps(passage, ensure_ascii=False, default=str))


def dig(value: Any, path: str) -> Any:
    """Follow a path such as "choices.0.message". A name after a list is taken from each of its entries."""
    steps = path.split(".")
    for place, step in enumerate(steps):
        value = decoded(value)
        # OpenTelemetry's keys have dots of their own.
        if isinstance(value, dict) and step not in value:
            return value.get(".".join(steps[place:]))
        if isinstance(value, list) and step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        elif isinstance(value, list):
            value = [entry[step] for entry in value if isinstance(entry, dict) and step in entry] or None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def _commas(text: str) -> str:
    """NumPy prints none between a list's entries, and Python would join such texts into one."""
    tokens: list[str] = []
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if word := token.string.strip():
            follows_entry = bool(tokens) and tokens[-1][-1] in "'\"}"
            tokens += [",", word] if follows_entry and word[0] in "'\"{" else [word]
    return " ".join(tokens)


class _Arrays(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> Any:
        """Inside a dict, NumPy prints a list as array([...], dtype=object)."""
        return self.visit(node.args[0]) if getattr(node.func, "id", None) == "array" and node.args else node
