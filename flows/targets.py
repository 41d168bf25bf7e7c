"""A benchmark's targets, from the settings or from the published warehouse."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from judgehouse.heads.targets import CORRECTNESS, PREFERENCE, Target
from judgehouse.ingest.kinds import Kind
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.warehouse import fetch, kind_of

if TYPE_CHECKING:
    from judgehouse.ingest.settings.criteria import Criterion

__all__ = [
    "CORRECTNESS",
    "PREFERENCE",
    "Target",
    "criterion_targets",
    "kind_targets",
    "published_targets",
    "targets_of",
]

_BUILT_IN = {target.name: target for target in (PREFERENCE, CORRECTNESS)}
_CRITERIA = """
    select criterion, question, scale_low, scale_high, better, threshold
    from criteria where benchmark = ? order by position
"""


def targets_of(project: ProjectDir, benchmark: str, kind: Kind) -> list[Target]:
    """Return the targets of a benchmark that holds this kind of item, as the settings define them now."""
    return kind_targets(kind) + criterion_targets(project.criteria(benchmark))


def kind_targets(kind: Kind) -> list[Target]:
    return [_BUILT_IN[name] for name in kind.targets]


def criterion_targets(criteria: Mapping[str, "Criterion"]) -> list[Target]:
    return [Target.of_criterion(name, criterion.model_dump(mode="json")) for name, criterion in criteria.items()]


def published_targets(db: DuckDBPyConnection, benchmark: str) -> list[Target]:
    """Return the targets of a published benchmark, as the last build knew them."""
    return kind_targets(kind_of(db, benchmark)) + [
        Target(name, question, "criterion", None if low is None else (low, high), better, threshold)
        for name, question, low, high, better, threshold in fetch(db, _CRITERIA, [benchmark]).rows
    ]
