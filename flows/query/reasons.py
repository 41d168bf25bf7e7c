"""The reasons that are stored for a system's verdicts: from judgments that reasoned, or from asking the judge why."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.query.targets import PublishedTarget
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols import Protocol
from judgehouse.ingest.protocols.writing import reason_protocol, reason_terms
from judgehouse.ingest.records import COMPUTED
from judgehouse.ingest.store.warehouse import fetch

# Of a pair, only those count that call the system's response A. A few characters of an imported reply are its verdict.
_STORED = """
    with said as (
        select item_id, judge, shown, probability, reply as reason from judgments
        where benchmark = $benchmark and criterion is not distinct from $criterion and list_contains($members, judge)
            and coalesce(letters, 'AB') = 'AB' and (read_from = 'code' or status = 'ok' and (
                list_contains($reasoning, split_part(protocol, ':', 1)) or read_from = 'import' and length(reply) > 30
            ))
        union all by name
        from reasons where benchmark = $benchmark and list_contains($terms::varchar[], terms_id)
    )
    select item_id, reason, nullif(judge, $computed),
        if($is_turned or name_b = $system, 1 - probability, probability) as goodness
    from said join (from items where benchmark = $benchmark) using (item_id)
    where list_contains($item_ids::varchar[], item_id) and reason != ''
        and (response is not null or shown = if(name_b = $system, 'ba', 'ab'))
    qualify row_number() over (partition by item_id order by goodness, judge, reason) = 1
"""


class Reason(NamedTuple):
    text: str
    judge: str | None
    """None where code gave it."""
    goodness: float | None
    """Of the verdict that went with it, for the system. Of several reasons, this is the harshest."""


def stored_reasons(
    db: DuckDBPyConnection,
    project: ProjectDir,
    target: PublishedTarget,
    system: str,
    judges: Iterable[str],
    item_ids: Sequence[str],
) -> dict[str, Reason]:
    """Return them by item. `judges` may be panels."""
    members = [COMPUTED] if target.is_computed else sorted(project.settings.members(list(judges)))
    sees = "both" if target.is_pairwise else "each"
    given = {
        "members": members,
        "reasoning": [name for name, p in project.protocols.items() if "reason" in p.blocks and p.sees == sees],
        "terms": [terms_of(project, target, name)[1] for name in members if name in project.settings.judges],
        "is_turned": target.is_lower_better,
    }
    given |= {"system": system, "item_ids": list(item_ids), "computed": COMPUTED}
    return {item_id: Reason(*rest) for item_id, *rest in target.fetch(db, _STORED, **given).rows}


def terms_of(project: ProjectDir, target: PublishedTarget, judge: str) -> tuple[Protocol, str]:
    """Return how this judge is asked why, and the id under which its reasons are stored."""
    protocol = reason_protocol(target.kind, project.criteria(target.benchmark).get(target.name))
    return protocol, reason_terms(project.settings.judges[judge].model, protocol, project.guidelines(target.benchmark))


def answered_items(db: DuckDBPyConnection, benchmark: str, item_ids: Sequence[str]) -> set[str]:
    """Return those in which no call failed. The others have nothing to be asked about."""
    query = "select item_id from items where benchmark = ? and list_contains(?::varchar[], item_id) and not has_failed"
    return {item_id for (item_id,) in fetch(db, query, [benchmark, list(item_ids)]).rows}
