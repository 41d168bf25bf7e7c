"""Preference data: a chosen and a rejected response, or two whole conversations and a vote.

RewardBench, UltraFeedback and HH-RLHF are of the first kind, and Chatbot Arena and MT-Bench of the second.
"""

import re
from collections.abc import Collection, Iterator
from itertools import product

from judgehouse.ingest import kinds
from judgehouse.ingest.readers.conversations import read_field
from judgehouse.ingest.readers.fields import Fields, as_text
from judgehouse.ingest.readers.labels import read_label
from judgehouse.ingest.readers.layouts.plain import Layout, make_item, prompt_of, text_of
from judgehouse.ingest.readers.rows import RowError
from judgehouse.ingest.records import Item, Response, Text, Turn, turns

_SPEAKER = re.compile(r"(?:\A\s*|\n\n)(Human|Assistant): ?")
_SIDES = ("chosen", "rejected")
_MOST_PAIRS = 10_000

_CONVERSATIONS = ("conversation_a", "conversation_b")


def _preferred(fields: Fields, prompt: Text | None, sides: list[Response], dropped: Collection[str] = ()) -> Item:
    item = make_item(fields, kinds.PAIRS, prompt, sides, (*_SIDES, "response", "system"), dropped)
    if fields.name("label") is not None:
        item.extra["label"] = fields.name("label")
    # Preference sets use `system` for the system message.
    if system_prompt := fields.columns.get("system") == "system" and fields.name("system"):
        item.prompt = (Turn("system", system_prompt), *turns(item.prompt, "user"))
    item.label = 1
    return item


def _chosen_and_rejected(fields: Fields) -> Iterator[Item]:
    sides = [Response(text_of(fields, side), _model(fields.values.get(f"{side}_model"))) for side in _SIDES]
    item = _preferred(fields, prompt_of(fields), sides, ("chosen_model", "rejected_model"))
    # UltraFeedback calls one response chosen even where both got the same score.
    score, other = (fields.values.get(f"score_{side}") for side in _SIDES)
    if score not in (None, "") and score == other:
        item.label = 0
    yield item


def _reward_bench(fields: Fields) -> Iterator[Item]:
    """Version 2 has several responses on each side: every chosen one meets every rejected one."""
    texts = [value if isinstance(value, list) else [value] for value in map(fields.get, _SIDES)]
    models = fields.values.get("models") or [fields.values.get(f"{side}_model") for side in _SIDES]
    count = sum(map(len, texts))
    names = iter(models if isinstance(models, list) and len(models) == count else [None] * count)
    chosen, rejected = ([Response(as_text(t, "a response"), _model(next(names))) for t in side] for side in texts)
    if not chosen or not rejected:
        raise RowError("it needs at least one chosen and one rejected response.")
    if len(chosen) * len(rejected) > _MOST_PAIRS:
        raise RowError(f"its responses make over {_MOST_PAIRS:,} pairs, the limit for a row. Keep fewer of them.")
    for sides in product(chosen, rejected):
        item = _preferred(fields, prompt_of(fields), list(sides), ("models", "chosen_model", "rejected_model"))
        # Its ids repeat across subsets, so ours come from the texts.
        item.extra["source_id"], item.id = item.id, None
        yield item


def _is_reward_bench(fields: Fields) -> bool:
    chosen = fields.get("chosen")
    is_listed = isinstance(chosen, list) and all(isinstance(text, str) for text in chosen)
    return fields.has("prompt", *_SIDES) and (is_listed or (fields.has_columns("subset") and isinstance(chosen, str)))


def _hh_rlhf(fields: Fields) -> Iterator[Item]:
    yield _preferred(fields, None, [Response(_transcript(as_text(fields.get(side), side), side)) for side in _SIDES])


def _transcript(text: str, what: str) -> Text:
    before, *parts = _SPEAKER.split(text)
    if before or not parts:
        raise RowError(f'{what} must be a transcript that begins with "Human:".')
    roles = ["user" if speaker == "Human" else "assistant" for speaker in parts[::2]]
    return tuple(map(Turn, roles, parts[1::2]))


def _model(value: object) -> str | None:
    return value.strip() or None if isinstance(value, str) else None


HH_RLHF = Layout(
    "HH-RLHF transcripts",
    lambda f: f.has(*_SIDES) and not f.has("prompt") and bool(_SPEAKER.match(str(f.get("chosen")))),
    _hh_rlhf,
)
REWARD_BENCH = Layout("RewardBench rows", _is_reward_bench, _reward_bench)
CHOSEN_AND_REJECTED = Layout("pairs", lambda f: f.has("chosen") or f.has("rejected"), _chosen_and_rejected)


def _battles(fields: Fields) -> Iterator[Item]:
    sides = [
        Response(
            _up_to(read_field(fields, fields.values[column], column), fields.values.get("turn")), fields.name(system)
        )
        for column, system in zip(_CONVERSATIONS, ("system_a", "system_b"), strict=True)
    ]
    item = make_item(fields, kinds.PAIRS, None, sides, ("system_a", "system_b", "judge"), _CONVERSATIONS)
    item.label = read_label(fields, fields.get("label"), kinds.PAIRS, [side.system for side in sides])[0]
    item.annotator = fields.name("judge") or item.annotator
    yield item


def _up_to(conversation: Text, turn: object) -> Text:
    """MT-Bench gives both turns even where the vote was on the first."""
    whole = turns(conversation, "assistant")
    asks = [index for index, message in enumerate(whole) if message.role == "user"]
    return whole[: asks[turn]] if isinstance(turn, int) and 0 < turn < len(asks) else whole


BATTLES = Layout("battles", lambda f: f.has_columns(*_CONVERSATIONS), _battles)
