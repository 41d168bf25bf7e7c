"""For `plan`: what gates will be able to see on each benchmark of systems' outputs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from duckdb import DuckDBPyConnection

from judgehouse.flows.build.named_heads import is_foreign, named_heads, read_document
from judgehouse.flows.messages.power import outlook
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.database import select
from judgehouse.ingest.store.heads import current_heads

_SIZES = """
    select benchmark, count(distinct prompt_id) as prompts,
        list(distinct system_a) || list(distinct system_b) as systems
    from items where retired_at is null and system_a is not null and list_contains(?, benchmark)
    group by benchmark order by benchmark
"""


def outlooks(db: DuckDBPyConnection, project: Project, benchmarks: Iterable[str], margin: float) -> Iterator[str]:
    """Benchmarks of one size that no labels have measured share a sentence."""
    unmeasured = defaultdict(list)
    for size in select(db, _SIZES, list(benchmarks)):
        name = size["benchmark"]
        own = (read_document(stored, name) for stored in current_heads(db, name))
        heads = named_heads(db, project, name) or {head.judge: head for head in own if head.validated}
        for judge, head in heads.items():
            is_lent = head.stand_in and is_foreign(project, head, name, size["systems"])
            yield outlook(
                [name], judge, size["prompts"], head.stand_in_reliability if is_lent else head.reliability, margin
            )
        if not heads:
            unmeasured[size["prompts"]].append(name)
    for prompts, names in unmeasured.items():
        yield outlook(names, "any judge", prompts, None, margin)
