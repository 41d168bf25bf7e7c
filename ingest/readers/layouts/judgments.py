"""Our own layout for verdicts, and what the layouts of other tools share with it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, get_args

from judgehouse.ingest import kinds
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.fields import Fields
from judgehouse.ingest.readers.labels import read_label
from judgehouse.ingest.readers.layouts.plain import Layout, answer, pair
from judgehouse.ingest.readers.rows import RowError
from judgehouse.ingest.records import Item, Status, Verdict

FIELDS = (
    *("judge", "protocol", "verdict", "shown", "letters", "sample", "score", "probability", "status", "reply"),
    *("steps", "pointwise", "prompt_tokens", "completion_tokens"),
)


def unread(fields: Fields, item: Item | str, judge: Any, protocol: Any) -> Verdict:
    """Return a verdict that says nothing yet. `--judge` and `--protocol` stand in for names that a file lacks."""
    judge, protocol = judge or fields.options.judge, protocol or fields.options.protocol
    for flag, name in (("judge", judge), ("protocol", protocol)):
        if not name:
            raise InputError(f"{fields.origin} names no {flag}. Add a `{flag}` column, or pass --{flag} NAME.")
    return Verdict(fields.origin, item, str(judge), str(protocol), "unparsed")


def hard(verdict: Verdict, sign: float | None) -> Verdict:
    """Return a verdict that is certain. `sign` runs from -1 to 1, and None leaves the verdict unread."""
    return verdict if sign is None else replace(verdict, status="ok", score=sign, probability=(1 + sign) / 2)


def soft(verdict: Verdict, score: float | None = None, probability: float | None = None) -> Verdict:
    """Give one of the two, or both. The score is in log-odds."""
    if score is None and probability is not None:
        inside = min(max(probability, 1e-9), 1 - 1e-9)
        score = math.log(inside) - math.log(1 - inside)
    if probability is None and score is not None:
        probability = (1 + math.tanh(score / 2)) / 2
    return replace(verdict, status="ok", score=score, probability=probability)


def _verdicts(fields: Fields) -> Iterator[Verdict]:
    sign, kind = read_label(fields, fields.get("verdict"), kinds.PAIRS if fields.has("response_a") else None)
    has_texts = fields.has("response_a") or fields.has("response", "prompt")
    item = (pair if fields.has("response_a") else answer)(fields, FIELDS) if has_texts else named_item(fields)
    verdict = bare(fields, item, kind)
    yield replace(verdict, status=status) if (status := failure(fields)) else scored(fields, verdict, sign)


def bare(fields: Fields, item: Item | str, kind: kinds.Kind | None) -> Verdict:
    """Return all of a row but what it says of the item."""
    return replace(
        unread(fields, item, fields.name("judge"), fields.name("protocol")),
        kind=kind,
        shown=fields.choice("shown", {"ab": "ab", "ba": "ba"}),
        letters=fields.choice("letters", {"AB": "AB", "BA": "BA"}),
        sample=fields.count("sample") or 0,
        pointwise=bool(fields.choice("pointwise", {"true": True, "false": False, "1": True, "0": False})),
        reply=None if fields.name("reply") is None else str(fields.get("reply")),
        prompt_tokens=fields.count("prompt_tokens"),
        completion_tokens=fields.count("completion_tokens"),
    )


def failure(fields: Fields) -> Status | None:
    return fields.choice("status", {name: None if name == "ok" else name for name in get_args(Status)})


def named_item(fields: Fields) -> str:
    if name := fields.name("id"):
        return name
    raise RowError("it has no id, so its verdict has no item. Add an `id` column, or use --map id=COLUMN.")


def scored(fields: Fields, verdict: Verdict, sign: int | None) -> Verdict:
    score, probability = fields.number("score", -1e6, 1e6), fields.number("probability", 0, 1)
    leaning = score if score is not None else 0 if probability is None else probability - 0.5
    if sign and sign * leaning < 0:
        raise RowError(
            "its verdict contradicts its score or probability. A positive score, and a probability over 0.5, "
            "favour response a (or true), whichever was shown first."
        )
    if score is None and probability is None:
        return hard(verdict, sign)
    if (probability is None and score in (-1, 0, 1)) or (score is None and probability in (0, 0.5, 1)):
        return hard(verdict, score if probability is None else 2 * probability - 1)
    return replace(soft(verdict, score, probability), steps=_steps(fields))


def _steps(fields: Fields) -> tuple[float, ...] | None:
    steps = fields.nested("steps")
    if steps is None:
        return None
    if (
        not isinstance(steps, list)
        or len(steps) != 5
        or not all(isinstance(s, int | float) and 0 <= s <= 1 for s in steps)
    ):
        raise RowError('steps must list five probabilities, from "a is much better" to "b is much better".')
    return tuple(map(float, steps))


def _fits(fields: Fields) -> bool:
    has_texts = fields.has("prompt") or fields.has("response_a")
    if has_texts:
        return fields.has("verdict", "judge") or (fields.has("verdict") and bool(fields.options.judge))
    return fields.has("verdict") or fields.has("judge", "score") or fields.has("judge", "probability")


JUDGMENTS = Layout("verdicts", _fits, verdicts=_verdicts)
