"""Says how many of each system's rows met another's, and which failed. It comes before any call is paid for."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages.phrases import and_more
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.records import Item, Origin, Output, Text, excerpt
from judgehouse.ingest.store.database import select
from judgehouse.ingest.store.outputs import OutputWriter
from judgehouse.ingest.store.questions import QUESTION

SHOWN = 3

_RESPONSES = f"""
    with own as (
        select system_a as system, prompt, position,
            min(system_a) over same = max(system_a) over same as is_alone
        from items
        where benchmark = ? and retired_at is null and old_sides is null and response_b is null and system_a is not null
        window same as (partition by {QUESTION})
    )
    select system, count(*) as rows, count_if(is_alone) as alone,
        coalesce(arg_min(prompt, position, {SHOWN}) filter (is_alone), []) as prompts
    from own group by system order by system
"""


class Met(NamedTuple):
    system: str
    rows: int
    alone: int
    examples: list[str]


def outputs_met(outputs: OutputWriter) -> list[Met]:
    rows, alone = Counter(str(own.response.system) for own in outputs.outputs), defaultdict(list)
    for output in outputs.alone:
        alone[output.response.system].append(output)
    return [
        Met(system, count, len(alone[system]), [_example(own.prompt, own.origin) for own in alone[system][:SHOWN]])
        for system, count in sorted(rows.items())
    ]


def responses_met(db: DuckDBPyConnection, benchmark: str) -> list[Met]:
    """Where there is one system, there is nothing to meet."""
    rows = select(db, _RESPONSES, benchmark)
    found = [Met(row["system"], row["rows"], row["alone"], list(map(_example, row["prompts"]))) for row in rows]
    return found if len(found) > 1 else []


def _example(prompt: Text, origin: Origin | None = None) -> str:
    return f"{excerpt(prompt)} ({origin})" if origin and origin.row else excerpt(prompt)


def report_met(met: list[Met], reporter: Reporter) -> None:
    if len(met) > 1:
        counts = [f"{own.rows - own.alone:,} of {own.system}'s {own.rows:,}" for own in met]
        reporter.say(f"Rows that meet another system's: {and_more(counts, 5)}.")
    for own in met:
        if own.alone:
            shown = "".join(f"\n  {example}" for example in own.examples if len(met) > 1)
            lacks = f"{own.system!r} has no other system's output to meet yet"
            reporter.warn(f"Prompts on which {lacks}: {own.alone:,}.{shown}")


class Failures:
    """Counts the rows whose calls failed, by file and system."""

    def __init__(self, records: Iterable[object] = ()) -> None:
        self._rows: dict[tuple[str, str | None], dict[int, str]] = defaultdict(dict)
        for record in records:
            self.add(record)

    def add(self, record: object) -> None:
        if isinstance(record, Item | Output):
            for response in record.responses if isinstance(record, Item) else [record.response]:
                if failure := response.failure:
                    self._rows[record.origin.file, response.system][record.origin.row] = failure

    def report(self, reporter: Reporter) -> None:
        for (file, system), rows in self._rows.items():
            whose = f" for {system!r}" if system else ""
            reporter.warn(
                f"{file}: rows whose call failed{whose}, and that are not judged: {len(rows):,}. They are "
                f"{'row' if len(rows) == 1 else 'rows'} {and_more(list(map(str, rows)), 5)}, and the first says "
                f"{excerpt(next(iter(rows.values())), 100)}."
            )
