"""What `add` reports before any call is paid for: how a file was read, what it added, and which rows pair or failed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from duckdb import DuckDBPyConnection

from judgehouse.flows.load.rereading import Misread
from judgehouse.flows.messages.phrases import and_more
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import counted
from judgehouse.ingest.kinds import KINDS, PAIRS
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols import dialogues
from judgehouse.ingest.protocols.criteria import for_criteria, split_name
from judgehouse.ingest.readers import FileDescription
from judgehouse.ingest.readers.columns import SPELLINGS
from judgehouse.ingest.records import EmptyFile, Item, Notice, Origin, Output, PassedOver, ReversedScore, Text, excerpt
from judgehouse.ingest.settings.criteria import judged
from judgehouse.ingest.store.backlog import case_of
from judgehouse.ingest.store.database import Counts, select
from judgehouse.ingest.store.frame import QUESTION
from judgehouse.ingest.store.items import ItemWriter, Rejects
from judgehouse.ingest.store.outputs import OutputWriter

T = TypeVar("T")

_MOST_COLUMNS = 12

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


class Overlap(NamedTuple):
    """A system's rows, and how many of them share their prompt with no other system's."""

    system: str
    rows: int
    alone: int
    examples: list[str]


class FailedRows:
    """Counts the rows whose calls failed, by file and system."""

    def __init__(self, records: Iterable[object] = ()) -> None:
        self._rows: dict[tuple[str, str | None], dict[int, str]] = defaultdict(dict)
        for record in records:
            self.add(record)

    def add(self, record: object) -> None:
        if isinstance(record, Item | Output):
            for response in record.responses:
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


@dataclass(frozen=True)
class AddResult:
    """What one `add` wrote to a benchmark, or would have."""

    items: ItemWriter
    outputs: OutputWriter
    counts: Counts
    output_counts: Counts
    labels: int
    removed: int
    old: int
    """The items and outputs that have just left their files."""
    has_changed: bool
    overlaps: list[Overlap]
    failures: FailedRows
    reread: Misread | None = None
    """The rows that an earlier release read otherwise. A run leaves them so, and `add` reads them anew."""


def report_descriptions(files: Iterable[FileDescription], reporter: Reporter, only_doubts: bool = False) -> None:
    """Say how files are read. Files that are read alike are reported together."""
    alike = defaultdict(list)
    for file in files:
        alike[repr(file._replace(file=""))].append(file)
    for group in alike.values():
        first, name = group[0], and_more([file.file for file in group])
        if not only_doubts:
            read = {field: first.fields[field] for field in SPELLINGS if field in first.fields} | first.fields
            fields = [field if field == column else f"{field} from {column!r}" for field, column in read.items()]
            unused = f" Not used by judges, but kept for slicing: {_columns(first.unused)}." if first.unused else ""
            reporter.say(f"{name}: {first.layout}. Read: {', '.join(fields)}.{unused}")
            if first.scores:
                reporter.say(f"To take {_columns(first.scores)} as verdicts, use `judgehouse import`.")
        if first.hidden:
            fix = f"To show it, use --map 'context={first.hidden[0]}'."
            reporter.warn(f"{name}: no judge sees {_columns(first.hidden)}, as the context is mapped to nothing. {fix}")
        if first.like_labels:
            fix = "If it is one, use --map label=COLUMN."
            reporter.warn(f"{name}: not used, though it looks like a label: {_columns(first.like_labels)}. {fix}")


def counts_in_words(benchmark: str, plural: str, counts: Counts) -> str:
    return f"{benchmark}: {counted(sum(counts), plural.removesuffix('s'))}: {counts}."


def report_added(project: ProjectDir, added: AddResult, reporter: Reporter) -> None:
    items, outputs, benchmark = added.items, added.outputs, added.items.benchmark
    if any(added.output_counts):
        reporter.say(counts_in_words(benchmark, "outputs", added.output_counts))
    labels = "" if any(added.output_counts) and not added.labels else f" Labels read: {added.labels:,}."
    reporter.say(counts_in_words(benchmark, (items.kind or PAIRS).name, added.counts) + labels)
    if items.grades.criteria and (
        bare := [n for n in judged(project.criteria(benchmark)) if n not in items.grades.criteria]
    ):
        reporter.say(f"The files have no labels for {', '.join(bare)}. To name a column, use --map CRITERION=COLUMN.")
    for count, news in (
        (len(items.repeats), "Rows that repeat an item, and count as votes on its label"),
        (items.samples, "Rows with the same texts as an earlier one, which count as samples and share its calls"),
        (items.edited, "Items with edited texts, on which any earlier label now only measures the judge"),
        (
            outputs.reworded,
            "Outputs that replace ones with another spelling or history, or under another system prompt",
        ),
        (added.removed, "Items that the files no longer give, and that were removed"),
        (added.old, "Rows that are no longer in their file, and that no gate or ranking counts"),
    ):
        if count:
            reporter.say(f"{news}: {count:,}.")
    if items.labels.replaced:
        reporter.warn(
            f"Earlier votes that these labels replaced: {items.labels.replaced:,}. To count yours beside them instead, "
            "take this back with `judgehouse undo`, and add the file with --add-votes."
        )
    if items.orphans:
        reporter.warn(
            f"{items.orphans[0]}: this labels an item that was just removed. Rows that do so: {len(items.orphans):,}. "
            "Take them out, or the file is refused when it is next read."
        )
    if items.blanks:
        reporter.warn(
            f"Rows with no label yet: {items.blanks:,}. Fill them in and add the file again: a sample is no "
            "longer random if its hard items are left out."
        )
    report_overlaps(added.overlaps, reporter)
    added.failures.report(reporter)
    report_rejects(items.rejects, reporter)


def report_unchanged(benchmarks: list[str], reporter: Reporter) -> None:
    if benchmarks:
        reporter.say(f"{and_more(benchmarks, 3)}: the files are as they were when last read.")


def show_first_item(db: DuckDBPyConnection, project: ProjectDir, items: ItemWriter, reporter: Reporter) -> None:
    """Show the prompt of the one protocol that is asked where there are no labels."""
    query = "from items where benchmark = ? and retired_at is null and list_contains(?, item_id) order by position"
    for row in select(db, query, items.benchmark, list(items.brought)[:20]):
        criteria, cheap = project.criteria(items.benchmark), KINDS[row["kind"]].cheap_protocol
        known = for_criteria(project.protocols, criteria) if criteria else project.protocols
        if not (name := next((name for name in known if split_name(name)[0] == cheap), None)):
            return
        _, talk = next(dialogues(known[name], case_of(row, project.guidelines(items.benchmark))))
        for request in next(talk)[:1]:
            reporter.say(f"\nA judge will see {row['item_id']} like this, under {name}:\n")
            reporter.say(f"{request.messages[-1].content}\n")
            return


def report_notices(records: Iterable[T | Notice], reporter: Reporter) -> Iterator[T]:
    """Report what the reader noticed, and pass on the records."""
    empty, passed = [], defaultdict(list)
    for record in records:
        if isinstance(record, ReversedScore):
            reporter.say(
                f"{record.file}: turned round {record.score} to fit {record.criterion}, as their good ends differ."
            )
        elif isinstance(record, EmptyFile):
            empty.append(record.file)
        elif isinstance(record, PassedOver):
            passed[record.holds].append(record.file)
        else:
            yield record
    if empty:
        reporter.warn(f"No rows in {and_more(empty)}. Check what wrote it.")
    for holds, files in passed.items():
        reporter.say(f"Passed over {holds}: {and_more(files)}.")


def report_rejects(rejects: Rejects, reporter: Reporter) -> None:
    if rejects.count:
        reporter.warn(f"{rejects.listing}\nSkipped {rejects.count:,} bad {'row' if rejects.count == 1 else 'rows'}.")


def _columns(columns: list[str]) -> str:
    return and_more([repr(column[:40]) for column in columns], _MOST_COLUMNS)


def output_overlaps(outputs: OutputWriter) -> list[Overlap]:
    rows, alone = Counter(str(output.response.system) for output in outputs.outputs), defaultdict(list)
    for output in outputs.alone:
        alone[output.response.system].append(output)
    return [
        Overlap(
            system,
            count,
            len(alone[system]),
            [_example(output.prompt, output.origin) for output in alone[system][:SHOWN]],
        )
        for system, count in sorted(rows.items())
    ]


def response_overlaps(db: DuckDBPyConnection, benchmark: str) -> list[Overlap]:
    """Return none for a benchmark of one system."""
    rows = select(db, _RESPONSES, benchmark)
    overlaps = [Overlap(row["system"], row["rows"], row["alone"], list(map(_example, row["prompts"]))) for row in rows]
    return overlaps if len(overlaps) > 1 else []


def _example(prompt: Text, origin: Origin | None = None) -> str:
    return f"{excerpt(prompt)} ({origin})" if origin and origin.row else excerpt(prompt)


def report_overlaps(overlaps: list[Overlap], reporter: Reporter) -> None:
    if len(overlaps) > 1:
        counts = [f"{overlap.rows - overlap.alone:,} of {overlap.system}'s {overlap.rows:,}" for overlap in overlaps]
        reporter.say(f"Rows that were paired by their prompt: {and_more(counts, 5)}.")
    for overlap in overlaps:
        if overlap.alone:
            shown = "".join(f"\n  {example}" for example in overlap.examples if len(overlaps) > 1)
            lacks = f"{overlap.system!r} has no other system's output to meet yet"
            reporter.warn(f"Prompts on which {lacks}: {overlap.alone:,}.{shown}")
