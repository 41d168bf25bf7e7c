"""Whether a build would publish anything new, and which benchmarks it must derive again.

A fingerprint is a hash of the rows behind a revision, the settings and our code. A benchmark's tables depend on no
other benchmark's, but for a borrowed head, so each has a fingerprint of its own.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version

import duckdb
from duckdb import DuckDBPyConnection

from judgehouse.flows.build import dbt
from judgehouse.flows.build.named_heads import lenders
from judgehouse.flows.session import Session
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.ids import code_files, content_id, file_digest
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols import PARSER
from judgehouse.ingest.store.benchmarks import benchmark_names
from judgehouse.ingest.store.database import Row, keys, scalar
from judgehouse.ingest.store.revisions import Revision, update_revisions
from judgehouse.ingest.store.upgrade.migrate import format_version
from judgehouse.ingest.store.warehouse import attach_warehouse, open_warehouse

_BUILDERS = (
    "dbt_project/duckdb_macros/*.sql",
    "heads/**/*.py",
    "flows/arrays.py",
    "flows/targets.py",
    "flows/build/**/*.py",
    "flows/build/*.sql",
    "flows/messages/*.py",
    "flows/query/audit.py",
    "ingest/store/retired.py",
)
"""The code that decides what is published. Its text is hashed, so no change of procedure can go unnoticed."""

ANSWER_TABLES = ("comparisons", "checks")
"""Their rows are published without a build, unless a kill came between the store and the warehouse."""

JUDGMENTS_WORTH_KEEPING = 100_000
"""Where every benchmark has changed, fewer are published anew as quickly as the rest is merged."""

# Another benchmark, or `score`, may have tried a failed call again.
_ATTEMPTS = """
    select benchmark, count(*) from calls
    join (
        select benchmark, unnest(call_ids) as call_id from readings join items using (content_id) where status != 'ok'
    ) using (call_id)
    group by all
"""


@dataclass(frozen=True)
class Changes:
    fingerprint: str
    """Of the whole build."""
    inputs: dict[str, str]
    """For each benchmark, a hash of what its rows are derived from, but for the heads."""
    kinds: dict[str, str]
    """Of the benchmarks that have items."""
    experts: Mapping[str, list[Row]]
    """The current ones of each benchmark."""
    kept: set[str] = field(default_factory=set)
    """The benchmarks whose published rows still hold."""
    is_partial: bool = False
    """Whether the build starts from the published warehouse."""
    runs: list[str] = field(default_factory=list)
    """Those with calls that are not published yet."""
    published_heads: list[str] = field(default_factory=list)
    published_items: list[str] = field(default_factory=list)
    """Each `judgments_hash` whose judgments may be kept, in the benchmarks that changed."""

    @property
    def changed(self) -> list[str]:
        return [name for name in self.inputs if name not in self.kept]


def is_up_to_date(session: Session) -> bool:
    """Whether a build would publish nothing new."""
    project = session.project
    with session.store.open() as raw:
        revisions = update_revisions(raw)
        if not all(revision.is_published for revision in revisions.values()):
            return False
        fingerprint = _fingerprint(raw, project, _shared_inputs(raw, project), revisions)
        answers = [f"(select count(*) from {name}) = (select count(*) from warehouse.{name})" for name in ANSWER_TABLES]
        query = f"select fingerprint = ? and {' and '.join(answers)} from warehouse.build"
        try:
            # It may be missing, damaged or of another release. A connection of its own would take three times as long.
            with suppress(InputError, FileNotFoundError, duckdb.Error):
                attach_warehouse(raw, project.warehouse)
                return bool(scalar(raw, query, fingerprint))
            return False
        finally:
            raw.execute("detach database if exists warehouse")


def find_changes(raw: DuckDBPyConnection, project: ProjectDir, experts: Sequence[Row]) -> Changes:
    """`experts` are the current ones."""
    shared, revisions = _shared_inputs(raw, project), update_revisions(raw)
    attempts, by_benchmark = dict(raw.execute(_ATTEMPTS).fetchall()), defaultdict(list)
    draws = dict(raw.execute("select benchmark, count(*) from draws group by all").fetchall())
    for expert in experts:
        by_benchmark[expert["benchmark"]].append(expert)
    inputs = {}
    for name in benchmark_names(raw):
        facts = revisions[name].rows_hash, attempts.get(name), draws.get(name), by_benchmark[name], project.terms(name)
        inputs[name] = f"{shared} {content_id('benchmark', facts)}"
    kinds = dict(raw.execute("select distinct benchmark, kind from items where retired_at is null").fetchall())
    whole = Changes(_fingerprint(raw, project, shared, revisions), inputs, kinds, by_benchmark)
    # A warehouse that is missing, damaged or of another release has nothing to keep.
    with suppress(InputError), open_warehouse(project) as warehouse:
        return _against_published(raw, warehouse, project, whole, shared)
    return whole


def _against_published(
    raw: DuckDBPyConnection, warehouse: DuckDBPyConnection, project: ProjectDir, whole: Changes, shared: str
) -> Changes:
    inputs = whole.inputs
    published = scalar(warehouse, "select benchmark_fingerprints from build") or {}
    calls = Counter(dict(warehouse.execute("select run_id, calls from runs").fetchall()))
    made = Counter(dict(raw.execute("select run_id, count(*) from calls group by all").fetchall()))
    heads, stored = (set(scalar(db, "select list(head_id) from heads") or []) for db in (warehouse, raw))
    # A store that was restored from a backup lacks some of what is published. A project's own head may read anything.
    if calls - made or heads - stored or project.settings.heads:
        return whole
    kept = {name for name, now in benchmark_fingerprints(raw, project, inputs).items() if published.get(name) == now}
    while borrowers := {name for name in kept if set(lenders(project, name)) & (inputs.keys() - kept)}:
        kept -= borrowers
    is_large = max(calls.total(), scalar(warehouse, "select count(*) from judgments")) >= JUDGMENTS_WORTH_KEEPING
    if not kept and not (is_large and any(then.startswith(shared) for then in published.values())):
        return whole
    with keys(warehouse, list(inputs.keys() - kept)):
        items = scalar(warehouse, "select list(judgments_hash) from items where benchmark in (from keys)") or []
    return replace(
        whole, kept=kept, is_partial=True, runs=list(made - calls), published_heads=list(heads), published_items=items
    )


def benchmark_fingerprints(raw: DuckDBPyConnection, project: ProjectDir, inputs: Mapping[str, str]) -> dict[str, str]:
    """Add the heads that now stand for each benchmark and for its lenders, which a build changes."""
    query = "select benchmark, list(head_id order by judge) from head_assignments where retired_at is null group by all"
    heads = dict(raw.execute(query).fetchall())
    return {
        name: f"{hashed} {content_id('heads', [heads.get(source) for source in (name, *lenders(project, name))])}"
        for name, hashed in inputs.items()
    }


def terms_hashes(built: DuckDBPyConnection, project: ProjectDir, changes: Changes) -> dict[str, str]:
    """Hash what each benchmark's answers rest on beside its rows. Other settings and our version are left out."""
    settings, hashes = project.settings, {}
    query = "select benchmark, map(list(judge), list(head_id)) from conditions group by all"
    heads = dict(built.execute(query).fetchall())
    for name in changes.inputs:
        judges = heads.get(name, {})
        panels = [(judge, panel) for judge, panel in settings.panels.items() if judge in judges]
        tables = [("splits", settings.splits), *project.criteria(name).items(), *panels]
        # Without defaults, as a later release may add some.
        written = [(key, table.model_dump(mode="json", exclude_defaults=True)) for key, table in tables]
        experts = [expert["expert_id"] for expert in changes.experts[name]]
        hashes[name] = content_id("terms", judges, experts, written, settings.benchmark(name).random_labels)
    return hashes


def _fingerprint(raw: DuckDBPyConnection, project: ProjectDir, shared: str, revisions: Mapping[str, Revision]) -> str:
    rows = {name: revision.rows_hash for name, revision in revisions.items()}
    terms = {name: project.terms(name) for name in project.settings.benchmarks}
    counts = [scalar(raw, f"select count(*) from {table}") for table in ("calls", "draws", "reasons", "groupings")]
    return content_id("build", shared, rows, terms, counts)


def _shared_inputs(raw: DuckDBPyConnection, project: ProjectDir) -> str:
    """Hash the settings of no one benchmark, the project's own code and ours."""
    settings, root = project.settings, project.root
    named = [head.file for head in settings.heads.values()]
    named += [source for benchmark in settings.benchmarks.values() for source in benchmark.heads]
    files = [*code_files(_BUILDERS), *sorted((root / "models").rglob("*")), *(root / name for name in named)]
    return content_id(
        "build",
        format_version(raw),
        # Retention makes changes final, and what it deleted must leave no trace in a copied file.
        scalar(raw, "select count(*) from changes where is_final"),
        settings.model_dump(mode="json", exclude={"benchmarks"}),
        {name: protocol.version for name, protocol in project.protocols.items()},
        [(file.name, file_digest(file)) for file in files if file.is_file()],
        [PARSER, dbt.digest(), version("judgehouse"), version("genai-prices")],
    )
