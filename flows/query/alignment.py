"""`Alignment`: a draft of guidelines and how it did, as the store has it."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages import alignment as words
from judgehouse.flows.messages.layouts import Page
from judgehouse.flows.query.results import Printable
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.database import select
from judgehouse.ingest.store.warehouse import Table, fetch

if TYPE_CHECKING:
    import pandas as pd

_LAST = """
    from drafts where coalesce(benchmark = ?, true)
    qualify drafted_at = max(drafted_at) over (partition by benchmark) order by benchmark
"""
_IN_WORDS = """
    case
        when {0} is null then 'no verdict'
        when scale is not null then format('{{:.1f}}', scale[1] + {0} * (scale[2] - scale[1]))
        when {0} = 0.5 then 'tie'
        when response_b is not null then if(({0} > 0.5) != flipped, 'a', 'b')
        when criterion is null then if({0} > 0.5, 'correct', 'incorrect')
        else if({0} > 0.5, 'Yes', 'No')
    end as {0}
"""
_ITEMS = f"""
    select change, item_id, criterion, {", ".join(map(_IN_WORDS.format, ("label", "before", "after")))},
        prompt, response_a, response_b
    from draft_labels join (from items where retired_at is null) using (benchmark, item_id, content_id)
    left join (from scales where retired_at is null) using (benchmark, criterion)
    where draft_id = ? and change is not null order by change desc, doubt desc, position
"""


@dataclass(frozen=True, repr=False)
class Alignment(Printable):
    """The result of `align`. It prints as the command does."""

    benchmark: str
    judge: str
    writer: str
    drafted_at: datetime
    verdict: str
    details: list[str]
    is_helpful: bool
    """Whether the gain is significant, so that `apply` writes the lines."""
    lines: list[str]
    """The new guidelines, which a model wrote. There are none if no draft could be used."""
    earlier_lines: list[str]
    gains: Table
    item_table: Table
    applied_in: str | None = None
    """The file of guidelines, if it has the lines."""

    @property
    def items(self) -> "pd.DataFrame":
        """The labelled items that the drafts fixed or broke, and those whose label the judge still disputes."""
        return self.item_table.to_frame()

    @property
    def table(self) -> Table:
        """For csv and json: a row for each criterion, or one for pairs and answers."""
        names = {"benchmark": self.benchmark, "judge": self.judge, "writer": self.writer}
        outcome = {"is_helpful": self.is_helpful, "is_applied": bool(self.applied_in), "lines": "\n".join(self.lines)}
        return Table.of([names | row | outcome for row in self.gains.records])

    @property
    def page(self) -> Page:
        items = self.item_table.records
        step = words.next_step(self.benchmark, self.is_helpful, self.applied_in, bool(self.lines))
        return Page(
            self.verdict,
            words.gains_in_words(self.gains.records, bool(self.lines)),
            [*words.draft_in_words(self.lines, self.writer, self.applied_in), *self.details, *words.lists(items)],
            [],
            words.cases(items),
            step,
        )


def last_alignments(raw: DuckDBPyConnection, project: ProjectDir, benchmark: str | None = None) -> list[Alignment]:
    """Return each benchmark's last."""
    alignments = []
    for draft in select(raw, _LAST, benchmark):
        name, items = draft["benchmark"], fetch(raw, _ITEMS, [draft.pop("draft_id")])
        present = {line.strip() for line in (project.guidelines(name) or "").splitlines()}
        is_applied = draft["lines"] and present.issuperset(draft["lines"])
        file = project.settings.benchmark(name).guidelines if is_applied else None
        del draft["fold_lines"]
        draft |= {"gains": Table.of(json.loads(draft["gains"])), "item_table": items}
        alignments.append(Alignment(**draft, applied_in=file))
    return alignments
