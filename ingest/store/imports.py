"""Writes verdicts that were recorded elsewhere, each tied to the texts that it was given for."""

from duckdb import DuckDBPyConnection

from judgehouse.ingest.records import RESERVED_JUDGES, BadRow, Origin, Verdict
from judgehouse.ingest.store.database import Counts, StagedRows, scalar
from judgehouse.ingest.store.items import ItemWriter

KEY = ("benchmark", "item_id", "content_id", "judge", "protocol", "x_first", "letters", "sample")


class VerdictWriter:
    def __init__(self, db: DuckDBPyConnection, items: ItemWriter) -> None:
        self.db, self.items = db, items
        self.outdated = 0
        """Verdicts on other texts than their item now has. They are kept, and do not count."""
        self._staged = StagedRows(db, "imports", KEY)

    def add(self, verdict: Verdict) -> None:
        if verdict.judge in RESERVED_JUDGES:
            self.items.rejects.add(BadRow(verdict.origin, f"the name {verdict.judge!r} is ours: rename this judge."))
            return
        if isinstance(verdict.item, str):
            placed = self.items.find(verdict.item, verdict.kind, verdict.origin)
        else:
            placed = self.items.add(verdict.item, edit=False)
        if not placed:
            return
        score, probability, steps = verdict.score, verdict.probability, verdict.steps
        if placed.flipped and score is not None and probability is not None:
            score, probability, steps = 0.0 - score, 1 - probability, steps and steps[::-1]
        is_ordered = verdict.shown and self.items.kind and self.items.kind.is_swappable
        self._staged.add(
            {
                "benchmark": self.items.benchmark,
                "item_id": placed.item_id,
                "content_id": placed.content_id,
                "judge": verdict.judge,
                "protocol": verdict.protocol,
                "x_first": (verdict.shown == "ab") != placed.flipped if is_ordered else None,
                "letters": verdict.letters,
                "sample": verdict.sample,
                "pointwise": verdict.pointwise,
                "status": verdict.status,
                "score": score,
                "probability": probability,
                "steps": steps,
                "reply": verdict.reply,
                "prompt_tokens": verdict.prompt_tokens,
                "completion_tokens": verdict.completion_tokens,
                "source": verdict.origin.file,
                "row": verdict.origin.row,
            }
        )

    def finish(self) -> Counts:
        """Call after the items' own `finish`."""
        self._staged.flush()
        self._drop_repeats()
        self.outdated = scalar(
            self.db,
            f"select count(*) from {self._staged.name} anti join (from items where retired_at is null) "
            "using (benchmark, item_id, content_id)",
        )
        return self._staged.apply()

    def _drop_repeats(self) -> None:
        """A row given twice counts once. Two that differ cannot both be the same judgment."""
        staged, value = self._staged.name, f"hash({', '.join(self._staged.values)})"
        self.db.execute(f"""
            create temp table repeats as
            select rowid as id, source, row, first(source) over same as first_source,
                first(row) over same as first_row, {value} != first({value}) over same as differs
            from {staged}
            window same as (partition by {", ".join(KEY)} order by rowid)
            qualify row_number() over same > 1
        """)
        conflicts = "select source, row, first_source, first_row from repeats where differs order by id"
        for file, row, *first in self.db.execute(conflicts).fetchall():
            problem = f"{Origin(*first)} has another verdict for the same item, judge and protocol."
            fix = "Tell them apart with a `shown` or `sample` column, or keep one."
            self.items.rejects.add(BadRow(Origin(file, row), f"{problem} {fix}"))
        self.db.execute(f"delete from {staged} where rowid in (select id from repeats); drop table repeats")
