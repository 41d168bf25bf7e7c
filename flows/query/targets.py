"""Published targets, each with the tables, measures and words that suit it.

Views, pages and labelling are written once and take one of these. What suits a target is chosen here, once.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages.targets import CriterionWords, TargetWords, VerdictWords
from judgehouse.flows.query.schemas import GRADES, VERDICTS, Schema
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.targets import PREFERENCE, Target, criterion_targets, kind_targets, published_targets
from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.kinds import KINDS, RESPONSES, Kind
from judgehouse.ingest.store.warehouse import Table, check_condition, fetch, kind_of, select_where

if TYPE_CHECKING:
    from judgehouse.ingest.settings.criteria import Criterion

_ON_VERDICTS: dict[str, float | None] = {"accuracy": 0.5, "kappa": 0}
_ON_PASS_OR_FAIL: dict[str, float | None] = {"balanced_accuracy": 0.5, "accuracy": None, "auc": 0.5, "kappa": 0}
_ON_A_SCALE: dict[str, float | None] = {"rmse": None, "spearman": 0, "pearson": 0}


@dataclass(frozen=True, kw_only=True, eq=False)
class PublishedTarget(Target):
    """A target of one benchmark, with all that a reader needs to show it."""

    benchmark: str
    kind: Kind
    schema: Schema
    words: TargetWords
    measures: Mapping[str, float | None]
    """The columns of its leaderboard, the main one first, each with what a judge that knows nothing would get."""

    @classmethod
    def of(cls, target: Target, benchmark: str, kind: Kind) -> Self:
        words: TargetWords
        if target.type == "criterion":
            schema, words = GRADES, CriterionWords(target, kind)
            measures = _ON_A_SCALE if target.scale else _ON_PASS_OR_FAIL
        else:
            schema, words, measures = VERDICTS, VerdictWords(target, kind), _ON_VERDICTS
        return cls(**vars(target), benchmark=benchmark, kind=kind, schema=schema, words=words, measures=measures)

    @property
    def key(self) -> dict[str, Any]:
        """The values that name it in its schema's tables, as filters."""
        return {name: getattr(self, name) for name in self.schema.key}

    @property
    def title(self) -> str:
        return ", for ".join(self.key.values())

    @property
    def measure(self) -> str:
        """The figure that judges are ranked by."""
        return next(iter(self.measures))

    @property
    def span(self) -> tuple[int, int]:
        return self.low, self.high

    @property
    def protocol_suffix(self) -> str:
        """What follows a protocol's name in `judgments` and `evidence`."""
        return self.protocol("")

    def owns(self, row: Mapping[str, Any]) -> bool:
        return row["benchmark"] == self.benchmark and row.get("criterion") == self.criterion

    def fetch(self, db: DuckDBPyConnection, query: str, **parameters: Any) -> Table:
        """Run a query that is put together from parts, and so need not use every parameter."""
        parameters |= {"benchmark": self.benchmark, "criterion": self.criterion}
        return fetch(db, query, {name: parameters[name] for name in re.findall(r"\$([a-z_]+)", query)})

    def rows_of(self, query: str) -> str:
        """Narrow one of its schema's queries to this target."""
        return f"(from ({query}) where benchmark = $benchmark and criterion is not distinct from $criterion)"


class TargetLabel(NamedTuple):
    """An item's label on one target."""

    target: PublishedTarget
    label: float | None
    votes: list[dict[str, Any]]
    """Each annotator with their label, where those are published."""


def benchmark_targets(
    db: DuckDBPyConnection, benchmark: str | None = None, judge: str | None = None
) -> list[PublishedTarget]:
    """Return the targets of one benchmark or of all, in the order of the settings."""
    kinds = select_where(db, "conditions", "distinct benchmark, kind", "1", benchmark=benchmark, judge=judge).rows
    return [PublishedTarget.of(one, name, KINDS[kind]) for name, kind in kinds for one in published_targets(db, name)]


def asked_targets(db: DuckDBPyConnection, benchmark: str, criteria: Mapping[str, "Criterion"]) -> list[PublishedTarget]:
    """Return what a question is about: these criteria as it defines them, or with none the benchmark's own target."""
    kind = RESPONSES if criteria else kind_of(db, benchmark)
    # A recorded comparison can outlive its items, and their kind.
    targets = criterion_targets(criteria) + kind_targets(kind) or [PREFERENCE]
    return [PublishedTarget.of(target, benchmark, kind) for target in targets]


def targets_in_view(
    db: DuckDBPyConnection,
    benchmark: str | None,
    judge: str | None,
    criterion: str | None,
    reporter: Reporter,
    view: str = "methods",
) -> list[PublishedTarget]:
    """Return the targets that a command's flags ask for. They share a schema that has this view of the leaderboard.

    Criteria have columns of their own, so where other benchmarks are in view too, those are shown.
    """
    check_condition(db, benchmark, judge)
    targets = benchmark_targets(db, benchmark, judge)
    verdicts, grades = ([target for target in targets if target.schema is schema] for schema in (VERDICTS, GRADES))
    if criterion is None and view in VERDICTS.views and verdicts:
        if grades:
            names = ", ".join(dict.fromkeys(target.benchmark for target in grades))
            reporter.say(f"Benchmarks with criteria are shown by --benchmark or --criterion: {names}.")
        return verdicts
    if not grades:
        flag = "--criterion" if view in VERDICTS.views else f"--view {view}"
        raise InputError(f"{flag} is for benchmarks that have criteria, and none is in view. Leave it out.")
    if criterion not in (None, *(known := {target.name for target in grades})):
        raise InputError(unknown("criterion", str(criterion), known))
    if view not in GRADES.views:
        choices = "methods, matrix, annotators, coverage or costs"
        raise InputError(f"--view {view} is for pairs and answers. Choose {choices}.")
    return [target for target in grades if criterion in (None, target.name)]
