"""The items and verdicts that public benchmarks of judges publish.

LLMBar: `<subset>/dataset.json`, and `<subset>/evaluators/<judge>/<protocol>/result.json`.
JudgeBench: its pairs, and the outputs of its judges.
AlpacaEval: annotations. Response a is `output_1`, and the order of display is not recorded.
Arena-Hard: judgment files. Response a is the model's, and b the baseline's.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from judgehouse.ingest import kinds
from judgehouse.ingest.readers.fields import Fields, is_blank
from judgehouse.ingest.readers.labels import read_label
from judgehouse.ingest.readers.layouts.judgments import hard, soft, unread
from judgehouse.ingest.readers.layouts.plain import Layout, pair
from judgehouse.ingest.readers.rows import RowError
from judgehouse.ingest.records import Item, Response, Status, Verdict

_LLMBAR_COLUMNS = ("input", "output_1", "output_2")
_SUBSETS = ("Natural", "Neighbor", "GPTInst", "GPTOut", "Manual")
_ORDERS: dict[str, Literal["ab", "ba"]] = {"swap = False": "ab", "swap = True": "ba"}
_FAILURES: dict[str, Status] = {"length": "cut_off", "content management policy": "refused"}
LLMBAR_STATISTICS = Layout("LLMBar statistics", lambda f: f.has_columns("correct_False", "correct_True"))

_JUDGEBENCH_COLUMNS = ("pair_id", "source", "question", "response_A", "response_B")

_ALPACA_VERDICT_COLUMNS = ("preference", "raw_completion", "price_per_example", "time_per_example")

# In favour of the answer shown as A.
_ARENA_SCORES = {"A>>B": 1, "B<<A": 1, "A>B": 0.5, "B<A": 0.5, "A=B": 0, "B=A": 0}
_ARENA_SCORES |= {"B>A": -0.5, "A<B": -0.5, "B>>A": -1, "A<<B": -1}

_OPENING, _MIDDLE, _ENDING = (
    "\n\n<|The Start of Assistant A's Answer|>\n",
    "\n<|The End of Assistant A's Answer|>\n\n<|The Start of Assistant B's Answer|>\n",
    re.compile(r"\n<\|The End of Assistant B's Answer\|>\s*\Z"),
)
ARENA_HARD_ANSWERS = Layout("Arena-Hard answers without their prompts", lambda f: f.has_columns("model_id", "choices"))


def _llmbar_item(fields: Fields) -> Item:
    item = pair(fields, dropped=["results"])
    # A subset's name says how a pair was built, which nobody knows of a new one. So it is no category.
    for folder in fields.source.path.absolute().parents[:4]:
        if folder.name in _SUBSETS:
            item.extra.setdefault("subset", folder.name)
    return item


def _llmbar_verdicts(fields: Fields) -> Iterator[Verdict]:
    folder: Path = fields.source.path.absolute().parent
    is_in_place = folder.parent.parent.name == "evaluators"
    names = (folder.parent.name, folder.name) if is_in_place else (None, None)
    blank, result = unread(fields, _llmbar_item(fields), *names), fields.values["results"][-1]
    for key, shown in _ORDERS.items():
        # A rating's tie is written as the two orders disagreeing, so both are kept though it is pointwise.
        text, ending = result[key].get("completion") or (_ratings(result), "")
        verdict = replace(blank, shown=shown, pointwise="score_1" in result, reply=text)
        # The winner is already the item's own response, in both orders.
        sign = read_label(fields, result[key]["winner"], kinds.PAIRS)[0]
        yield hard(replace(verdict, status=_FAILURES.get(ending, "unparsed")), sign)


def _ratings(result: dict[str, Any]) -> str | None:
    return "\n".join(f"{key}: {result[key][0]}" for key in ("score_1", "score_2") if key in result) or None


LLMBAR_RESULTS = Layout(
    "LLMBar verdicts",
    lambda f: f.has_columns(*_LLMBAR_COLUMNS, "results"),
    lambda f: [_llmbar_item(f)],
    _llmbar_verdicts,
)
LLMBAR_DATASET = Layout("pairs", lambda f: f.has_columns(*_LLMBAR_COLUMNS), lambda f: [_llmbar_item(f)])


def _judgebench_item(fields: Fields) -> Item:
    item = pair(fields, dropped=["source", "judge_name", "judgments"])
    item.category = item.category or str(fields.values["source"])
    return item


def _judgebench_verdicts(fields: Fields) -> Iterator[Verdict]:
    entries = [entry or {} for entry in fields.values["judgments"]]
    replies = [entry.get("judgment") or {} for entry in entries]
    in_name = fields.source.path.name.partition("judge_model=")[2].partition(".json")[0]
    judge = next((reply["judge_model"] for reply in replies if reply.get("judge_model")), in_name)
    blank = unread(fields, _judgebench_item(fields), judge, fields.values.get("judge_name"))
    if scores := replies[0].get("scores"):
        yield soft(replace(blank, pointwise=True), score=float(scores[0]) - float(scores[1]))
        return
    for entry, reply, shown in zip(entries, replies, ("ab", "ba"), strict=False):
        # A decision names the responses as they were displayed.
        sign = read_label(fields, entry.get("decision"), kinds.PAIRS)[0]
        verdict = replace(blank, shown=shown, reply=reply.get("response"), status="unparsed" if reply else "error")  # type: ignore[arg-type]
        yield hard(verdict, -sign if sign and shown == "ba" else sign)


JUDGEBENCH_OUTPUTS = Layout(
    "JudgeBench verdicts",
    lambda f: f.has_columns(*_JUDGEBENCH_COLUMNS, "judgments"),
    lambda f: [_judgebench_item(f)],
    _judgebench_verdicts,
)
JUDGEBENCH_DATASET = Layout("pairs", lambda f: f.has_columns(*_JUDGEBENCH_COLUMNS), lambda f: [_judgebench_item(f)])


def _alpaca_item(fields: Fields) -> Item:
    return pair(fields, dropped=_ALPACA_VERDICT_COLUMNS)


def _alpaca_verdicts(fields: Fields) -> Iterator[Verdict]:
    completion = fields.values.get("raw_completion")
    reply = completion.get("text") if isinstance(completion, dict) else completion
    verdict = unread(fields, _alpaca_item(fields), fields.name("annotator"), fields.options.protocol or "alpaca_eval")
    verdict = replace(verdict, reply=reply if isinstance(reply, str) else None)
    if is_blank(fields.values["preference"]):
        yield verdict
        return
    # It is 1 plus the probability that output_2 wins. Early versions wrote a tie as 0.
    preference = float(fields.values["preference"]) or 1.5
    if not 1 <= preference <= 2:
        raise RowError(f"preference is {preference}. It must lie between 1 and 2.")
    has_probabilities = isinstance(completion, dict) and "logprobs" in completion
    if preference in (1, 1.5, 2) and not has_probabilities:
        yield hard(verdict, 3 - 2 * preference)
    else:
        yield soft(verdict, probability=2 - preference)


ALPACA_EVAL = Layout(
    "AlpacaEval verdicts",
    lambda f: f.has_columns("instruction", "output_1", "output_2", "preference", "annotator"),
    lambda f: [_alpaca_item(f)],
    _alpaca_verdicts,
)


def _arena_item(fields: Fields) -> Item:
    """The texts are read from the judge's own prompt, so the answer files are not needed."""
    row = fields.values
    number, game = next((number, game) for number, game in enumerate(row["games"]) if game)
    shown = game.get("user_prompt") or game["prompt"][-1]["content"]
    prompt, _, answers = shown.removeprefix("<|User Prompt|>\n").partition(_OPENING)
    first, middle, second = _ENDING.sub("", answers).partition(_MIDDLE)
    if not middle:
        raise RowError("the judge's prompt does not follow Arena-Hard's template, so its answers cannot be found.")
    candidate, other = (second, first) if number == 0 else (first, second)
    baseline = row.get("baseline") or fields.options.baseline or "baseline"
    question = row.get("uid") or row["question_id"]
    responses = Response(candidate, str(row["model"])), Response(other, str(baseline))
    return Item(
        fields.origin, kinds.PAIRS, prompt, responses, id=f"{question}:{row['model']}", category=fields.name("category")
    )


def _arena_verdicts(fields: Fields) -> Iterator[Verdict]:
    blank = unread(fields, _arena_item(fields), fields.name("judge"), fields.options.protocol or "arena_hard")
    # The baseline is shown first in game 0.
    for game, shown, side in zip(fields.values["games"], ("ba", "ab"), (-1, 1), strict=False):
        judgment: Any = (game or {}).get("judgment")
        verdict = replace(blank, shown=shown, reply=judgment.get("answer") if isinstance(judgment, dict) else judgment)  # type: ignore[arg-type]
        if game and game.get("score") in _ARENA_SCORES:
            score = side * _ARENA_SCORES[game["score"]]
            yield replace(hard(verdict, score), steps=tuple(float(score == s) for s in (1, 0.5, 0, -0.5, -1)))
        else:
            yield replace(verdict, status="unparsed" if game else "error")


ARENA_HARD_JUDGMENTS = Layout(
    "Arena-Hard verdicts", lambda f: f.has_columns("games", "model"), lambda f: [_arena_item(f)], _arena_verdicts
)
