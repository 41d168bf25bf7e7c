"""Arena-Hard's judgment files. Response a is the model's, and b the baseline's."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from judgehouse.ingest import kinds
from judgehouse.ingest.readers.fields import Fields
from judgehouse.ingest.readers.layouts.judgments import hard, unread
from judgehouse.ingest.readers.layouts.layout import Layout
from judgehouse.ingest.readers.rows import RowError
from judgehouse.ingest.records import Item, Response, Verdict

# In favour of the answer shown as A.
_SCORES = {"A>>B": 1, "B<<A": 1, "A>B": 0.5, "B<A": 0.5, "A=B": 0, "B=A": 0}
_SCORES |= {"B>A": -0.5, "A<B": -0.5, "B>>A": -1, "A<<B": -1}

_OPENING, _MIDDLE, _ENDING = (
    "\n\n<|The Start of Assistant A's Answer|>\n",
    "\n<|The End of Assistant A's Answer|>\n\n<|The Start of Assistant B's Answer|>\n",
    re.compile(r"\n<\|The End of Assistant B's Answer\|>\s*\Z"),
)


def _item(fields: Fields) -> Item:
    """The texts are read from the judge's own prompt, so the answer files are not needed."""
    row = fields.values
    number, game = next((number, game) for number, game in enumerate(row["games"]) if game)
    shown = game.get("user_prompt") or game["prompt"][-1]["content"]
    prompt, _, answers = shown.removeprefix("<|User Prompt|>\n").partition(_OPENING)
    first, middle, second = _ENDING.sub("", answers).partition(_MIDDLE)
    if not middle:
        raise RowError("the judge's prompt does not follow Arena-Hard's template, so its answers cannot be found.")
    own, other = (second, first) if number == 0 else (first, second)
    baseline = row.get("baseline") or fields.options.baseline or "baseline"
    question = row.get("uid") or row["question_id"]
    responses = Response(own, str(row["model"])), Response(other, str(baseline))
    return Item(
        fields.origin, kinds.PAIRS, prompt, responses, id=f"{question}:{row['model']}", category=fields.name("category")
    )


def _verdicts(fields: Fields) -> Iterator[Verdict]:
    blank = unread(fields, _item(fields), fields.name("judge"), fields.options.protocol or "arena_hard")
    # The baseline is shown first in game 0.
    for game, shown, side in zip(fields.values["games"], ("ba", "ab"), (-1, 1), strict=False):
        said: Any = (game or {}).get("judgment")
        verdict = replace(blank, shown=shown, reply=said.get("answer") if isinstance(said, dict) else said)  # type: ignore[arg-type]
        if game and game.get("score") in _SCORES:
            score = side * _SCORES[game["score"]]
            yield replace(hard(verdict, score), steps=tuple(float(score == s) for s in (1, 0.5, 0, -0.5, -1)))
        else:
            yield replace(verdict, status="unparsed" if game else "error")


JUDGMENTS = Layout("Arena-Hard verdicts", lambda f: f.has_columns("games", "model"), lambda f: [_item(f)], _verdicts)
ANSWERS = Layout("Arena-Hard answers without their prompts", lambda f: f.has_columns("model_id", "choices"))
