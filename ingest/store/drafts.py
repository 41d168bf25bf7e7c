"""Drafts of guidelines, and the cross-fitting that keeps their own labels from flattering the judge."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple, Self

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.database import Row, append, select

_ALIKE = 0.75
"""A line that is so like a drafted one is that line, edited."""


class Draft(NamedTuple):
    earlier_lines: Sequence[str]
    lines: Sequence[str]
    fold_lines: Sequence[Sequence[str]]
    folds: Mapping[str, int]
    """The fold of each content that it has a label of."""

    def likeness(self, line: str) -> float:
        if line in self.earlier_lines:
            return 0
        return max((SequenceMatcher(None, line, own, autojunk=False).ratio() for own in self.lines), default=0)


class CrossFittedGuidelines:
    """Gives an item the guidelines to judge it by.

    Where lines were drafted from an item's label, they give way to those that were drafted without its fold. So its
    verdicts are out of sample, and so is all that is measured on them. Any other item gets the guidelines as they are.
    """

    def __init__(self, guidelines: str | None, drafts: Sequence[Draft]) -> None:
        """The newest draft comes first."""
        self._guidelines, self._drafts, self._lines = guidelines, drafts, (guidelines or "").split("\n")
        self._sources = [self._source_of(line.strip()) for line in self._lines]
        self._for_folds = cache(self._without_folds)

    @classmethod
    def stored(cls, db: DuckDBPyConnection, guidelines: str | None) -> Self:
        return cls(guidelines, stored_drafts(db) if guidelines else [])

    def __call__(self, content_id: str) -> str | None:
        return self._for_folds(tuple(draft.folds.get(content_id) for draft in self._drafts))

    def _source_of(self, line: str) -> int | None:
        likeness = [draft.likeness(line) for draft in self._drafts]
        return likeness.index(max(likeness)) if max(likeness, default=0) >= _ALIKE else None

    def _without_folds(self, folds: tuple[int | None, ...]) -> str | None:
        lines, done = list[str](), set[int]()
        for line, source in zip(self._lines, self._sources, strict=True):
            if source is None or (fold := folds[source]) is None:
                lines.append(line)
            elif source not in done:
                done.add(source)
                lines += (stand_ins := self._drafts[source].fold_lines[fold])
                if not stand_ins and lines[-1:] == [""]:
                    lines.pop()
        return ("\n".join(lines).strip() or None) if done else self._guidelines


def stored_drafts(db: DuckDBPyConnection) -> list[Draft]:
    """Benchmarks share judgments and may share a file of guidelines, so these are those of all, the newest first."""
    query = """
        select earlier_lines, lines, fold_lines, map(list(content_id), list(fold)) as folds
        from drafts join (select distinct draft_id, content_id, fold from draft_labels) using (draft_id)
        group by drafted_at, earlier_lines, lines, fold_lines order by drafted_at desc
    """
    return [Draft(**row) for row in select(db, query)]


def record_draft(db: DuckDBPyConnection, draft: Row, labels: Sequence[Row]) -> None:
    """Use it inside a transaction. The same draft is recorded once, as of its last test."""
    key = {name: draft[name] for name in ("draft_id", "benchmark")}
    for table, rows in (("drafts", [draft]), ("draft_labels", [key | dict(label) for label in labels])):
        db.execute(f"delete from {table} where draft_id = ?", [draft["draft_id"]])
        append(db, table, rows)
