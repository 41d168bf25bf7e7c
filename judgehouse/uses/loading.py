"""Data in and out, and taking it back."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from judgehouse.ingest.errors import InputError, os_errors
from judgehouse.ingest.project import ProjectDir
from judgehouse.uses import arguments
from judgehouse.uses.arguments import Data, File, Names, Spellings, read_options
from judgehouse.uses.base import Base, Rows

if TYPE_CHECKING:
    from judgehouse.ingest.store.database import Counts

SHORTEST_TEXT = 3


class Loading(Base[Rows]):
    def add(
        self,
        data: Data,
        *,
        benchmark: str,
        map: Spellings = None,
        system: str | None = None,
        baseline: str | None = None,
        label: Spellings = None,
        encoding: str | None = None,
        sheet: str | None = None,
        split: str | None = None,
        replace: bool = False,
        skip_bad_rows: bool = False,
        add_votes: bool = False,
        dry_run: bool = False,
    ) -> "Counts":
        """Add items, systems' outputs or labels. Return how many items are `new`, `changed`, `unchanged`."""
        from judgehouse.flows.load.add import AddOptions, add_items
        from judgehouse.flows.load.named_files import given_reading, read_as_named
        from judgehouse.flows.load.summary import report_descriptions
        from judgehouse.flows.output_paths import protect_inputs
        from judgehouse.ingest.readers import describe_files, sources_of
        from judgehouse.ingest.store.writer import hold_store

        arguments.check_benchmark(benchmark)
        reading = read_options(map, label, system=system, encoding=encoding, sheet=sheet, split=split)
        with self._project() as project:
            usual = project.settings.benchmark(benchmark).baseline
            sources, reading = sources_of(data), reading.with_criteria(project.criteria(benchmark))
            files = given_reading(project, benchmark, sources, reading)
            options = AddOptions(
                skip_bad_rows, replace, (), baseline, usual, add_votes=add_votes, dry_run=dry_run, reading=files
            )
            reading, records = read_as_named(project, benchmark, sources, reading)
            report_descriptions(describe_files(sources, reading), self._reporter)
            with hold_store(project.store, "add --add-votes" if add_votes else "add") as store:
                added = add_items(project, store, benchmark, records, options, self._reporter)
                if not dry_run:
                    protect_inputs(project, store, sources)
                if added.reread and not dry_run:
                    # Only now, as it brings in the engines.
                    from judgehouse.flows.judge.estimate import report_reread

                    report_reread(project, store, added.reread, self._reporter)
            return added.counts

    def import_verdicts(
        self,
        data: Data,
        *,
        benchmark: str,
        map: Spellings = None,
        judge: str | None = None,
        protocol: str | None = None,
        baseline: str | None = None,
        label: Spellings = None,
        encoding: str | None = None,
        sheet: str | None = None,
        split: str | None = None,
        skip_bad_rows: bool = False,
    ) -> "Counts":
        """Add verdicts that were recorded elsewhere, as `import` does. Return the counts of verdicts."""
        from judgehouse.flows.load.add import import_verdicts
        from judgehouse.flows.output_paths import protect_inputs
        from judgehouse.ingest.readers import read_verdicts, sources_of
        from judgehouse.ingest.store.writer import hold_store

        arguments.check_benchmark(benchmark)
        names = {"judge": judge, "protocol": protocol, "baseline": baseline}
        reading = read_options(map, label, encoding=encoding, sheet=sheet, split=split, **names)
        with self._project() as project, hold_store(project.store, "import") as store:
            verdicts = read_verdicts(sources := sources_of(data), reading.with_criteria(project.criteria(benchmark)))
            counts = import_verdicts(project, store, benchmark, verdicts, skip_bad_rows, self._reporter)
            protect_inputs(project, store, sources)
            return counts

    def generate(
        self,
        data: Data,
        *,
        benchmark: str,
        system: Names | Callable[..., Any] | Mapping[str, Callable[..., Any]] = None,
        baseline: str | None = None,
        limit: int | None = None,
        fresh: bool = False,
        map: Spellings = None,
        encoding: str | None = None,
        sheet: str | None = None,
        split: str | None = None,
    ) -> None:
        """Have the systems in the settings answer prompts, and add their answers to a benchmark.

        `system` may also be a callable, or a dict of them by name. A function, a command or a plain URL is asked
        afresh, unless it has a `revision`. `fresh` asks the others afresh too.
        """
        from judgehouse.flows.judge.generate import GenerateOptions, generate
        from judgehouse.ingest.readers import sources_of
        from judgehouse.ingest.user_code.functions import name_of

        arguments.check_benchmark(benchmark)
        arguments.check_count("limit", limit)
        if callable(system):
            system = {name_of(system): system}
        callables, names = (system, ()) if isinstance(system, Mapping) else ({}, arguments.names(system))
        reading = read_options(map, encoding=encoding, sheet=sheet, split=split)
        with self._project() as project:
            options = GenerateOptions(benchmark, names, limit, baseline, fresh, callables)
            generate(project, sources_of(data), reading, options, self._reporter)

    def benchmarks(self, *, remove: str | None = None) -> Rows:
        """List the benchmarks in the store, after removing one if it is named. Its calls stay stored."""
        from judgehouse.flows.load.upkeep import benchmarks

        with self._project() as project:
            return self._records(benchmarks(project, remove, self._reporter))

    def export(
        self,
        query: str | None = None,
        *,
        output: File,
        benchmark: str | None = None,
        judge: str | None = None,
        head: str | None = None,
        format: Literal["jsonl", "parquet"] = "jsonl",
    ) -> list[Path]:
        """Write a table or query, a benchmark, or a frozen head. Return the files."""
        from judgehouse.flows.load import export

        arguments.check_choice("format", format, ("jsonl", "parquet"))
        if [bool(query), bool(benchmark), bool(head)].count(True) != 1 or (judge and not benchmark):
            raise InputError(
                "Export one thing: a table or query, --benchmark NAME, with --judge NAME its head, or --head ID."
            )
        with self._published() as (project, _):
            if query:
                export.export_query(project, query, Path(output))
            elif benchmark and not judge:
                return export.export_benchmark(project, benchmark, Path(output), f".{format}")
            else:
                head = head or export.current_head_id(project, str(benchmark), str(judge))
                export.export_head(project, Path(output), head)
        return [Path(output)]

    def undo(self, change: int | None = None) -> Rows:
        """List the changes to benchmarks. With one's id, take it back and return the undo, which is a change too."""
        from judgehouse.flows.load.upkeep import undo

        with self._project() as project:
            return self._records(undo(project, change, self._reporter))

    def erase(
        self,
        *,
        benchmark: str | None = None,
        item: Names = None,
        containing: str | None = None,
        yes: bool | Callable[[], bool] = False,
    ) -> dict[str, int]:
        """Delete items, or all that has a text, from every file of the store. Return the rows lost, by table.

        It first reports what would go, and raises InputError unless `yes` is true or a function that returns true.
        """
        from judgehouse.flows.load.erase import erase
        from judgehouse.ingest.store.handover import EraseRequest

        item_ids = [str(name) for name in arguments.names(item)]
        if bool(item_ids) == (containing is not None) or (item_ids and not benchmark):
            raise InputError("Say what to erase: either --benchmark NAME --item ID, or --containing TEXT.")
        if containing is not None and len(containing.strip()) < SHORTEST_TEXT:
            raise InputError(f"--containing: write at least {SHORTEST_TEXT} characters.")
        with os_errors():
            is_sure = yes if callable(yes) else bool(yes)
            return erase(ProjectDir(self.root), EraseRequest(benchmark, item_ids, containing), is_sure, self._reporter)
