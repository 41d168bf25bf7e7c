"""A benchmark's targets, from the settings or from the published warehouse."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, TypeVar

from duckdb import DuckDBPyConnection

from judgehouse.heads.targets import CORRECTNESS, PREFERENCE, Target
from judgehouse.ingest.kinds import Kind
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.records import COMPUTED
from judgehouse.ingest.store.warehouse import fetch, kind_of

if TYPE_CHECKING:
    from judgehouse.ingest.settings.criteria import Criterion

__all__ = [
    "CORRECTNESS",
    "PREFERENCE",
    "Target",
    "criterion_targets",
    "judge_for",
    "judged_targets",
    "kind_targets",
    "published_targets",
    "targets_of",
]

T = TypeVar("T", bound=Target)

_BUILT_IN = {target.name: target for target in (PREFERENCE, CORRECTNESS)}
_CRITERIA = """
    select criterion, question, scale_low, scale_high, better, threshold, is_computed
    from criteria where benchmark = ? order by position
"""


def targets_of(project: ProjectDir, benchmark: str, kind: Kind) -> list[Target]:
    """Return the targets of a benchmark that holds this kind of item, as the settings define them now."""
    return kind_targets(kind) + criterion_targets(project.criteria(benchmark))


def judged_targets(targets: Iterable[T]) -> list[T]:
    """Return those that judges are asked about, and measured on."""
    return [target for target in targets if not target.is_computed]


def judge_for(target: Target, judge: str) -> str:
    """Return whose verdicts count on a target, where this judge's are asked for."""
    return COMPUTED if target.is_computed else judge


def kind_targets(kind: Kind) -> list[Target]:
    return [_BUILT_IN[name] for name in kind.targets]


def criterion_targets(criteria: Mapping[str, "Criterion"]) -> list[Target]:
    return [Target.of_criterion(name, c.model_dump(mode="json"), c.is_computed) for name, c in criteria.items()]


def published_targets(db: DuckDBPyConnection, benchmark: str) -> list[Target]:
    """Return the targets of a published benchmark, as the last build knew them."""
    return kind_targets(kind_of(db, benchmark)) + [
        Target(name, question, "criterion", None if low is None else (low, high), *others)
        for name, question, low, high, *others in fetch(db, _CRITERIA, [benchmark]).rows
    ]
