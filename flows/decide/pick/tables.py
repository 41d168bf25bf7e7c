"""Outcomes as rows: the best responses, or preferences as trainers read them."""

from collections.abc import Sequence
from typing import Any

from judgehouse.flows.decide.pick.contests import Outcome, as_pair
from judgehouse.ingest.readers.conversations import as_chat
from judgehouse.ingest.records import turns
from judgehouse.ingest.store.warehouse import Table

_ROLES = {"prompt": "user", "response": "assistant", "chosen": "assistant", "rejected": "assistant"}


def responses(outcomes: Sequence[Outcome]) -> Table:
    rows = [
        (best.item.id, best.item.prompt, own.text, best.item.context, own.system, value, len(all_), own.thought)
        for all_, best, _, _, value in outcomes
        if best and (own := best.response)
    ]
    columns = ["id", "prompt", "response", "context", "system", "value", "candidates", "thought"]
    return _tidy(columns, rows, optional={"id", "context", "system", "value", "thought"})


def preferences(outcomes: Sequence[Outcome]) -> Table:
    pairs = [(best, as_pair(best, worse)) for _, best, worse, *_ in outcomes if best and worse]
    rows = [
        (pair.prompt, a.text, b.text, best.item.context, a.thought, b.thought)
        for best, pair in pairs
        for a, b in [pair.responses]
    ]
    optional = ["context", "thought_a", "thought_b"]
    return _tidy(["prompt", "chosen", "rejected", *optional], rows, optional=set(optional))


def _tidy(columns: list[str], rows: list[Any], optional: set[str]) -> Table:
    """A column has one type, so beside any conversation every text is a list of messages."""
    records = Table(columns, rows).records
    kept = [name for name in columns if name not in optional or any(row[name] is not None for row in records)]
    texts = _ROLES.keys() & columns
    if not all(isinstance(row[name], str) for row in records for name in texts):
        for row in records:
            row |= {name: [as_chat(turn)._asdict() for turn in turns(row[name], _ROLES[name])] for name in texts}
    return Table(kept, [tuple(row[name] for name in kept) for row in records])


SHAPES = {"responses": responses, "preferences": preferences}
