"""What has changed since the last build, so that the next one derives only that.

A benchmark's rows depend on no other benchmark's, but for a borrowed head. So each has a fingerprint of its own.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from duckdb import DuckDBPyConnection

from judgehouse.flows.build.freshness import REVISED, with_project
from judgehouse.flows.build.named_heads import lenders
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.benchmarks import benchmark_names
from judgehouse.ingest.store.database import Row, keys, scalar
from judgehouse.ingest.store.tallies import row_tallies
from judgehouse.ingest.store.upgrade.migrate import format_version
from judgehouse.ingest.store.warehouse import open_warehouse

JUDGMENTS_WORTH_KEEPING = 100_000
"""Where every benchmark has changed, fewer are published anew as quickly as the rest is merged."""

_READINGS = """
    select benchmark, 'readings', sum(said) from items
    join (select content_id, sum(hash(expert_id, status, score)) as said from readings group by all) using (content_id)
    group by all
"""
# Another benchmark, or `score`, may have tried a failed call again.
_ATTEMPTS = """
    select benchmark, 'attempts', count(*) from calls
    join (
        select benchmark, unnest(call_ids) as call_id from readings join items using (content_id) where status != 'ok'
    ) using (call_id)
    group by all
"""
_UNDOS = "select benchmark, 'undos', count(*) from changes where undoes is not null group by all"


@dataclass(frozen=True)
class Changes:
    inputs: dict[str, str]
    """For each benchmark, a hash of what its rows are derived from, but for the heads."""
    kinds: dict[str, str]
    """Of the benchmarks that have items."""
    kept: set[str] = field(default_factory=set)
    """The benchmarks whose published rows still hold."""
    is_partial: bool = False
    """Whether the build starts from the published warehouse."""
    runs: list[str] = field(default_factory=list)
    """Those with calls that are not published yet."""
    published_heads: list[str] = field(default_factory=list)

    @property
    def changed(self) -> list[str]:
        return [name for name in self.inputs if name not in self.kept]


def find_changes(raw: DuckDBPyConnection, project: Project, experts: Sequence[Row]) -> Changes:
    """`experts` are the current ones."""
    shared, own = _shared_inputs(raw, project), row_tallies(raw, REVISED, _READINGS, _ATTEMPTS, _UNDOS)
    for expert in experts:
        own[expert["benchmark"]].append(expert)
    inputs = {
        name: f"{shared} {content_id('benchmark', own[name], project.terms(name))}" for name in benchmark_names(raw)
    }
    kinds = dict(raw.execute("select distinct benchmark, kind from items where retired_at is null").fetchall())
    whole = Changes(inputs, kinds)
    # An earlier release's warehouse has no fingerprints, and a damaged one cannot be read.
    with suppress(InputError), open_warehouse(project) as db:
        return _against_published(raw, db, project, whole, shared)
    return whole


def _against_published(
    raw: DuckDBPyConnection, db: DuckDBPyConnection, project: Project, whole: Changes, shared: str
) -> Changes:
    inputs = whole.inputs
    published = scalar(db, "select benchmark_fingerprints from build") or {}
    calls = Counter(dict(db.execute("select run_id, calls from runs").fetchall()))
    made = Counter(dict(raw.execute("select run_id, count(*) from calls group by all").fetchall()))
    heads, stored = (set(scalar(own, "select list(head_id) from heads") or []) for own in (db, raw))
    # A store that was restored from a backup lacks some of what is published. A project's own head may read anything.
    if calls - made or heads - stored or project.settings.heads:
        return whole
    kept = {name for name, now in fingerprints(raw, project, inputs).items() if published.get(name) == now}
    while borrowers := {name for name in kept if set(lenders(project, name)) & (inputs.keys() - kept)}:
        kept -= borrowers
    is_large = max(calls.total(), scalar(db, "select count(*) from judgments")) >= JUDGMENTS_WORTH_KEEPING
    if not kept and not (is_large and any(then.startswith(shared) for then in published.values())):
        return whole
    return replace(whole, kept=kept, is_partial=True, runs=list(made - calls), published_heads=list(heads))


def published_item_hashes(project: Project, changes: Changes) -> list[str]:
    """Return each `judgments_hash` that a build may keep the judgments of, in the benchmarks that changed."""
    if not changes.is_partial:
        return []
    with open_warehouse(project) as db, keys(db, changes.changed):
        return scalar(db, "select list(judgments_hash) from items where benchmark in (from keys)") or []


def fingerprints(raw: DuckDBPyConnection, project: Project, inputs: Mapping[str, str]) -> dict[str, str]:
    """Add the heads that now stand for each benchmark and for its lenders, which a build changes."""
    query = "select benchmark, list(head_id order by judge) from head_assignments where retired_at is null group by all"
    heads = dict(raw.execute(query).fetchall())
    return {
        name: f"{own} {content_id('heads', [heads.get(source) for source in (name, *lenders(project, name))])}"
        for name, own in inputs.items()
    }


def _shared_inputs(raw: DuckDBPyConnection, project: Project) -> str:
    """Retention makes changes final, and what it deleted must leave no trace in a copied file."""
    final = scalar(raw, "select count(*) from changes where is_final")
    return with_project([format_version(raw), final], project, {"benchmarks"})
