"""Tells rows that repeat an item, and weigh by their count, from rows that only vote on its label."""

from collections import Counter
from collections.abc import Hashable
from typing import TypeVar

from judgehouse.ingest.prompts import sample_of
from judgehouse.ingest.records import Item, Origin, Verdict

T = TypeVar("T")


class Repeats:
    """Numbers the items that one command reads. Pass each record through it, in order."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()
        self._numbers: dict[Hashable, int] = {}
        self._first_samples: dict[str, str] = {}
        self._first_files: dict[int, str] = {}
        self._last: tuple[Origin, int, int] | None = None

    def __call__(self, record: T) -> T:
        item = record.item if isinstance(record, Verdict) else record
        if isinstance(item, Item) and item.id is None:
            item.repeat = self._number(item)
        elif isinstance(item, Item) and item.id and (sample := sample_of(item.extra)):
            is_first = self._first_samples.setdefault(item.id, sample) == sample
            item.id = item.id if is_first or item.id.endswith(f"#{sample}") else f"{item.id}#{sample}"
        return record

    def _number(self, item: Item) -> int:
        texts = hash((item.prompt, item.context, item.responses, item.references))
        if self._last and self._last[:2] == (item.origin, texts):
            return self._last[2]
        is_vote = item.label is not None or item.grades or item.annotator
        file, sample = item.origin.file, sample_of(item.extra)
        is_from_elsewhere = self._first_files.setdefault(texts, file) != file
        if is_vote and (texts, sample) in self._numbers:
            number = self._numbers[texts, sample]
        elif is_vote and is_from_elsewhere:
            number = 0
        elif is_from_elsewhere and (texts, sample) in self._numbers and (texts, sample, file) not in self._numbers:
            # One file has a row's label, and another the row.
            number = self._numbers[texts, sample, file] = self._numbers[texts, sample]
        else:
            number = self._counts[texts]
            self._counts[texts] += 1
            if is_vote:
                self._numbers[texts, sample] = number
        self._last = item.origin, texts, number
        return number
