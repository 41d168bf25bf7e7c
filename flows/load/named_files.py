"""The files that the settings give a benchmark, which every run takes in.

A reading is skipped while the files' bytes, the settings, our code and the benchmark's rows are as it left them.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

from judgehouse.flows.load.add import AddOptions, Records, add_items
from judgehouse.flows.load.summary import AddResult, report_descriptions, report_unchanged
from judgehouse.flows.messages.phrases import Stale
from judgehouse.flows.output_paths import protect_inputs
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.ids import code_files, content_id, file_digest
from judgehouse.ingest.parse_cache import digest_once
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.readers import ReadOptions, Sources, describe_files, read_items, read_systems
from judgehouse.ingest.readers.files import find_sources
from judgehouse.ingest.store.revisions import SettingsFiles, file_row_hashes, record_settings_files, settings_files
from judgehouse.ingest.store.sources import FilesRead, source_file
from judgehouse.ingest.store.status import listing_hash
from judgehouse.ingest.store.system_calls import AskedQuestions
from judgehouse.ingest.store.writer import Store

_READERS = ("ingest/**/*.py", "flows/load/*.py")


class _Listener(Reporter):
    def __init__(self, reporter: Reporter) -> None:
        self._reporter, self.has_warned = reporter, False

    def say(self, message: str) -> None:
        self._reporter.say(message)

    def warn(self, message: str) -> None:
        self.has_warned = True
        self._reporter.warn(message)


def read_benchmark_files(project: ProjectDir, store: Store, names: Sequence[str], reporter: Reporter) -> None:
    """Files are read again next time if they gave a warning, or were written meanwhile."""
    named = {name: files for name in names if (files := project.settings.benchmark(name).files)}
    done, unchanged = list[tuple[str, str, str | None]](), list[str]()
    with store.open() as db:
        last, rows = settings_files(db), file_row_hashes(db) if named else {}
        try:
            for name, files in named.items():
                listing, inputs = listing_hash(project, files), _inputs_hash(project, name)
                if _is_unchanged(last.get(name), inputs, rows.get(name)):
                    unchanged.append(name)
                else:
                    _read(project, store, name, listener := _Listener(reporter))
                    protect_inputs(project, store, files, project.root)
                    if listener.has_warned or listing_hash(project, files) != listing:
                        inputs = None
                done.append((name, listing, inputs))
        finally:
            if len(done) > len(unchanged):
                rows = file_row_hashes(db)
            read = {
                name: SettingsFiles(named[name], listing, _reading_hash(inputs, rows.get(name)))
                for name, listing, inputs in done
            }
            record_settings_files(db, project, read)
    if len(done) > len(unchanged):
        store.save_status()
    report_unchanged(unchanged, reporter)


def unread_changes(project: ProjectDir, store: Store, benchmark: str, has_asked: bool = False) -> Stale | None:
    """Say how the store is behind a benchmark's files, if it is. Nothing is kept of them.

    `has_asked` says that the systems have just answered all that matters of its `questions`.
    """
    if project.settings.benchmark(benchmark).questions and not has_asked:
        with store.open() as db:
            if AskedQuestions(db, benchmark).hash() != questions_hash(project, benchmark):
                return Stale(f"the last run did not get answers to all the questions of {benchmark} as they are now")
    if not project.settings.benchmark(benchmark).files:
        return None
    with store.open() as db:
        last, rows = settings_files(db).get(benchmark), file_row_hashes(db)
    if _is_unchanged(last, _inputs_hash(project, benchmark), rows.get(benchmark)):
        return None
    try:
        added = _read(project, store, benchmark, Reporter(), dry_run=True)
    except InputError as error:
        return Stale(f"the files of {benchmark} cannot be read: {str(error).splitlines()[0].rstrip('.')}")
    if added.reread:
        return Stale(added.reread.reason, added.reread.command)
    return Stale(f"the files of {benchmark} have changed since a run last read them") if added.has_changed else None


def questions_hash(project: ProjectDir, benchmark: str) -> str:
    """Hash a benchmark's `questions`, and what the settings say of the systems that answer them."""
    settings, entry, files = project.settings, project.settings.benchmark(benchmark), []
    with suppress(InputError, OSError):
        sources = find_sources(entry.questions, project.root)
        files = [digest_once(source.path) if source.path.is_file() else source.name for source in sources]
    shaping = {"model", "function", "command", "revision", "instructions", "max_tokens", "temperature"}
    systems = {name: settings.systems[name].model_dump(include=shaping) for name in settings.answering(benchmark)}
    return content_id("questions", files, systems)


def _is_unchanged(last: SettingsFiles | None, inputs: str | None, rows: str | None) -> bool:
    return bool(last and inputs and last.reading_hash == _reading_hash(inputs, rows))


def _reading_hash(inputs: str | None, rows: str | None) -> str | None:
    return inputs and content_id("reading", inputs, rows)


def _inputs_hash(project: ProjectDir, benchmark: str) -> str | None:
    """Hash what a reading takes from outside the store. None unless all its sources are files that can be opened."""
    with suppress(InputError, OSError):
        sources = find_sources(project.settings.benchmark(benchmark).files, project.root)
        if all(source.path.is_file() for source in sources):
            files = [(source.name, str(source.path.resolve()), digest_once(source.path)) for source in sources]
            return content_id("inputs", benchmark, files, project.terms(benchmark), _code_hash())
    return None


@cache
def _code_hash() -> str:
    return content_id("code", [file_digest(file) for file in code_files(_READERS)])


def read_as_named(
    project: ProjectDir, benchmark: str, files: Sources, reading: ReadOptions
) -> tuple[ReadOptions, Records]:
    """A file that the settings give the benchmark is read as they say, unless a flag says otherwise."""
    entry = project.settings.benchmark(benchmark)
    given = {source.path.resolve(): source for source in find_sources(files, Path())}
    if not given.keys() <= _paths(project, entry.files):
        return reading, read_items(files, reading)
    encoding = entry.encoding if reading.encoding == ReadOptions.encoding else reading.encoding
    reading = replace(
        reading, map={**entry.map, **reading.map}, labels=entry.labels | reading.labels, encoding=encoding
    )
    systems = {name: _paths(project, [file]) & given.keys() for name, file in entry.systems.items()}
    of_systems = [
        read_systems({name: given[path].name}, reading, Path()) for name, paths in systems.items() for path in paths
    ]
    others = [source for path, source in given.items() if not any(path in paths for paths in systems.values())]
    return reading, chain(*of_systems, read_items(others, reading))


def given_reading(project: ProjectDir, benchmark: str, files: Sources, options: ReadOptions) -> FilesRead:
    """Return the files that `add` was given. Rows from a program have none."""
    named, part = _paths(project, project.settings.benchmark(benchmark).files), options.sheet or options.split
    by_name = {
        source.name: source_file(project.root, source.path, not part and source.path.resolve() in named, part)
        for source in find_sources(files, Path())
        if source.rows is None
    }
    return FilesRead(project.root, by_name, system=options.system)


def settings_reading(project: ProjectDir, benchmark: str) -> FilesRead:
    """Return the benchmark's `files` as they are now. One file may be named in several ways."""
    sources = (
        source for name in project.settings.benchmark(benchmark).files for source in find_sources([name], project.root)
    )
    by_name = {source.name: source_file(project.root, source.path, is_in_settings=True) for source in sources}
    return FilesRead(project.root, by_name, is_of_settings=True)


def _paths(project: ProjectDir, names: Sequence[str]) -> set[Path]:
    with suppress(InputError):
        return {source.path.resolve() for source in find_sources(names, project.root)}
    return set()


def _read(project: ProjectDir, store: Store, benchmark: str, reporter: Reporter, dry_run: bool = False) -> AddResult:
    entry = project.settings.benchmark(benchmark)
    reading = ReadOptions(entry.map, labels=entry.labels, encoding=entry.encoding)
    reading = reading.with_criteria(project.criteria(benchmark))
    files = settings_reading(project, benchmark)
    spared = project.settings.answering(benchmark)
    options = AddOptions(None, entry.replace, spared, None, entry.baseline, entry.files, dry_run=dry_run, reading=files)
    others = [name for name in entry.files if name not in entry.systems.values()]
    records = chain(read_systems(entry.systems, reading, project.root), read_items(others, reading, project.root))
    added = add_items(project, store, benchmark, records, options, reporter)
    if added.counts.new and not dry_run:
        report_descriptions(describe_files(entry.files, reading, project.root), reporter, only_doubts=True)
    return added
