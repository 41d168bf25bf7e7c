"""One question about one item, as a person is shown it: with no id, system, label or verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from judgehouse.flows.messages.direction import label_words
from judgehouse.ingest.kinds import Kind
from judgehouse.ingest.settings.criteria import Criterion


@dataclass(frozen=True)
class Card:
    texts: Mapping[str, Any]
    """By their published names. A pair's sides are shuffled, and its choices mean the sides as they are here."""
    question: str
    choices: Mapping[str, str | None]
    """The possible answers, each with what it means if the criterion says."""


def meanings(kind: Kind, criteria: Mapping[str, Criterion], name: str | None, turned: bool) -> dict[str, float]:
    """Return what each choice says of the item as it is published."""
    if name is None:
        return {kind.word(label): -label if turned else label for label in kind.labels}
    if (criterion := criteria[name]).scale is None:
        yes, no = label_words(name, criterion.question, criterion.better)
        return {yes: 1, no: 0}
    return {str(step): step for step in range(criterion.low, criterion.high + 1)}


def card_of(kind: Kind, criteria: Mapping[str, Criterion], name: str | None, texts: Mapping[str, Any]) -> Card:
    criterion = criteria.get(name or "")
    levels = {str(step): level for step, level in criterion.levels.items()} if criterion else {}
    if criterion and criterion.scale and criterion.is_lower_better:
        levels = {str(criterion.low): "least", str(criterion.high): "most"} | levels
    usual = "Which response is better?" if kind.is_swappable else "Is the response correct?"
    choices = {choice: levels.get(choice) for choice in meanings(kind, criteria, name, False)}
    return Card(texts, criterion.question.strip() if criterion else usual, choices)
