"""What `compare` and `check` share: reading one target's rows from the warehouse, and putting them to a gate."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from math import hypot
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Self

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.flows.arrays import columns
from judgehouse.flows.build.named_heads import is_foreign, read_document
from judgehouse.flows.decide.provenance import Provenance
from judgehouse.flows.judge.abilities import reward_models
from judgehouse.flows.messages.labelling import behind_skipped
from judgehouse.flows.messages.notes import needs_a_cut, notes_of
from judgehouse.flows.messages.spot_checks import SpotChecks
from judgehouse.flows.messages.themes import UNGROUPED
from judgehouse.flows.query.targets import PublishedTarget
from judgehouse.flows.query.themes import themes_by_item
from judgehouse.flows.question import ALL, THEME, EvalQuestion
from judgehouse.flows.reporter import Reporter
from judgehouse.heads.error_models import Relation, measure
from judgehouse.heads.gates.contract import Errors, GateResult, Stage
from judgehouse.heads.gates.cross_checks import Rows, cross_check
from judgehouse.heads.gates.grades import are_picked
from judgehouse.heads.gates.periods import drops
from judgehouse.heads.lending import relation_for
from judgehouse.heads.spot_checks import Shift, SpotCheck
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.records import COMPUTED, slice_name
from judgehouse.ingest.settings.criteria import Criterion
from judgehouse.ingest.store.database import scalar, select
from judgehouse.ingest.store.parts import PUBLISHED, Selection
from judgehouse.ingest.store.warehouse import check_name
from judgehouse.ingest.times import PERIODS, period_of

NO_SLICE = "(none)"

_ABSENT = """
    with lacking as (
        select member, item_id
        from (select unnest(?::varchar[]) as item_id) cross join (select unnest(getvariable('members')) as member)
        left join (select judge as member, * from evidence where benchmark = getvariable('benchmark'))
            using (member, item_id)
        group by all having bool_or(preference is null and is_skipped is not true)
    )
    select member, count(distinct item_id) as items, list_sort(list(distinct coalesce(status, 'not asked'))) as causes
    from lacking left join (select judge as member, item_id, status from failures) using (member, item_id)
    group by member order by member
"""
_LABELLED = """
    select value, grade, label, prompt_id, characters as length, coalesce(system, 'default') as system,
        concat(system, ':', is_earlier) as peers
    from measuring where benchmark = $1 and ($2 is null or head_id = $2) and is_picked is not true
"""
_ON_UNFITTED = """
    select finding from findings
    anti join (from rubric_predictions where method = 'baer' and head_id is not null)
        using (benchmark, judge, criterion)
    where (benchmark, judge, topic) = (?, ?, 'head') and criterion is not null
"""
_ON_AGREEMENT = "select finding from findings where (benchmark, judge, topic) = (?, ?, 'agreement')"
_SPOT_CHECKS = """
    select coalesce(name_a, system, 'default') as system, name_b as other, verdict - jury_verdict as residual
    from spot_checks join items using (benchmark, item_id)
    where (benchmark, judge) = ($1, $2) and criterion is not distinct from $3
        and list_contains($4, coalesce(name_a, items.system, 'default'))
    order by item_id
"""
_OLD_PROMPTS = """
    select prompt_id, true as is_at_fault, min(category) as category, min(extra) as extra, min(time) as time
    from old_items where list_has_any(systems, $1) and (len(systems) = 1 or list_has_all(systems, $1))
    group by prompt_id order by prompt_id
"""


class Measured(NamedTuple):
    """What labels show of the judge on one criterion."""

    relation: Relation | None = None
    are_labels_picked: bool = False


class GateData(ABC, Generic[Rows]):
    """The rows that a gate reads on one target. The views are those of the one that was made last."""

    IS_LABELLED: ClassVar[str]
    """SQL on a row."""

    answered: Mapping[str, np.ndarray]
    unanswered: Mapping[str, np.ndarray]
    """A row for each prompt that lacks a response."""
    item_ids: list[list[str]]
    """Those of each answered row."""

    def __init__(
        self,
        project: ProjectDir,
        db: DuckDBPyConnection,
        question: EvalQuestion,
        target: PublishedTarget,
        period: str | None = None,
    ) -> None:
        """With `period`, the rows are those for a figure on each day or week, and not for one on all."""
        question = create_views(project, db, question, target)
        self.project, self.db, self.question, self.target = project, db, question, target
        # Code grades every response that there is, at no cost.
        look = None if target.is_computed and question.look and question.look.asked is None else question.look
        self.stage: Stage = "only" if not look else "last" if look.is_last else "early"
        selection = Selection(db, PUBLISHED, project.settings, question.benchmark, question.part._replace(look=look))
        is_in_time, is_looked_at = selection.is_recent, selection.is_looked_at
        # No sample can show that every response passes.
        is_of_all = question.marks.get(target.name) == ALL and not target.is_computed
        is_in_time += "" if target.is_computed or is_of_all else f" and {selection.in_daily_sample(period)}"
        self.is_drawn = f"({'true' if is_of_all else selection.is_sampled} and {is_in_time} and {is_looked_at})"
        """SQL on a row. The prompts that a sample, `--since` or a look leaves out are not missing."""
        self.may_count = (
            f"({is_in_time} and ({is_looked_at} or {self.IS_LABELLED if look and look.with_labels else False}))"
        )
        """SQL on a row that has a verdict. Only the benchmark's `sample` lets in those that it did not draw."""
        conditions = select(db, "from conditions where benchmark = ? and judge = ?", question.benchmark, question.judge)
        self._condition: dict[str, Any] = conditions[0] if conditions else {}
        stored = scalar(db, "select parameters from heads where head_id = ?", self._condition.get("head_id"))
        self.head = read_document(stored, question.judge) if stored else None
        if not target.is_pairwise and not (self.head and (fit := self.head.fitted_for(target)) and fit.validated):
            for judge in reward_models(project, self._condition.get("members") or ()):
                raise InputError(needs_a_cut(judge))
        self._read()

    @classmethod
    def whole_and_sliced(
        cls, project: ProjectDir, db: DuckDBPyConnection, question: EvalQuestion, target: PublishedTarget
    ) -> tuple[Self, Self]:
        """Return the rows for the whole figure, and those for its slices: a period may have a sample of its own."""
        has_own_samples = question.by in PERIODS and project.settings.benchmark(question.benchmark).sample_per_day
        # It comes first, to leave the views of the whole in place.
        sliced = cls(project, db, question, target, question.by) if has_own_samples else None
        whole = cls(project, db, question, target)
        return whole, sliced or whole

    @abstractmethod
    def _read(self) -> None:
        """Set `answered`, `unanswered` and `item_ids`."""

    def _check_since(self) -> None:
        question = self.question
        if question.since and not self.item_ids:
            whose, since = " and ".join(question.systems), f"{question.part.since:%Y-%m-%d %H:%M} UTC"
            raise InputError(
                f"{question.benchmark} has no item of {whose} since {since}. Add newer ones, or widen --since."
            )

    @abstractmethod
    def observations(self, all_labels: bool = False) -> Rows:
        """With `all_labels`, each is taken to belong to a random sample."""

    @abstractmethod
    def outcomes(self) -> list[tuple[str, bool]]:
        """Return the system's item in each row that has a verdict, and whether it failed or lost."""

    @property
    def head_id(self) -> str | None:
        """Of the head that gave the verdicts, if one did."""
        return next(filter(None, self.answered["head_id"]), None)

    def gate(
        self,
        evaluate: Callable[[Rows, int], GateResult[Errors]],
        provenance: Provenance,
        threshold: float | None,
        *,
        must_be_shown: bool,
        is_measured: bool,
    ) -> tuple[GateResult[Errors], int | None]:
        """Call `evaluate` with the rows and the look's number, and cross-check it. That is None if no look counts."""
        rows, look = self.observations(), None
        if must_be_shown and (is_measured or not np.isnan(rows.label).all()):
            item_ids = [item_id for ids in self.item_ids for item_id in ids]
            look = provenance.look(self.question.criterion, item_ids, self.head.benchmark if self.head else None)
        recency = provenance.batches.recency(self.item_ids, len(rows.prompt)) if provenance.batches else None
        all_labels = self.observations(all_labels=True)
        return cross_check(
            lambda some: evaluate(some, look or 1), rows, all_labels, recency, threshold, self.stage == "early"
        ), look

    def check_method(self, reporter: Reporter) -> None:
        """Refuse a method that the judge does not have, and pass on what the build noted of its head."""
        question, condition = self.question, self._condition
        if question.method != "baer" and condition:
            both = "(from predictions union all by name from rubric_predictions)"
            methods = f"select distinct method from {both} where benchmark = ? and judge = ?"
            check_name(self.db, "method", question.method, methods, [question.benchmark, question.judge])
        if question.method == "baer" and condition.get("notes"):
            # With no labels at all, the answer itself says that it is the judge's word alone.
            needless = set() if condition["labelled"] else self._notes_of_no_fit()
            # The answer says that too, of its own systems.
            needless |= {row["finding"] for row in select(self.db, _ON_AGREEMENT, question.benchmark, question.judge)}
            for note in condition["notes"]:
                if note not in needless:
                    reporter.warn(note)

    def tell_of_skipped(self, provenance: Provenance, reporter: Reporter) -> bool:
        """Say so, if labels from the browser are no random sample only because an item before them was skipped."""
        size = len(self.item_ids)
        is_labelled, is_random = (~np.isnan(self.observations(every).label[:size]) for every in (True, False))
        if not ((unused := int((is_labelled & ~is_random).sum())) and (queued := provenance.queued())):
            return False
        if skipped := sum(not queued.isdisjoint(self.item_ids[row]) for row in np.flatnonzero(~is_labelled)):
            reporter.say(behind_skipped(unused, skipped, self.question.benchmark))
        return bool(skipped)

    def measured(self) -> Measured:
        """The head's own record if it gave the values; else what this benchmark's labels show, or else the lender's."""
        project, question, head, head_id = self.project, self.question, self.head, self.head_id
        if self.target.is_computed:
            return Measured()
        carried = None
        if head and head_id and question.method == "baer":
            systems = [system for system in question.systems if system != "default"]
            carried = relation_for(head, self.target, is_foreign(project, head, question.benchmark, systems))
        places: list[tuple[str, str | None]] = [] if carried else [(question.benchmark, None)]
        # A lender's labels say nothing of a question that has been put differently here.
        if head and (head_id or _is_asked_alike(*self._here_and_there(head.benchmark))):
            places.append((head.benchmark, head_id))
        for benchmark, place_head in places:
            rows = columns(self.db, _LABELLED, [benchmark, place_head])
            values, labels = rows["value"].astype(float), rows["label"].astype(float)
            here, there = self._here_and_there(benchmark)
            grades = rows["grade"].astype(float) if here and there and here.threshold == there.threshold else None
            about = rows["prompt_id"], rows["length"], rows["system"], grades
            if relation := (carried if carried and carried.of_grades else measure(values, labels, *about) or carried):
                return Measured(relation, are_picked(values, ~np.isnan(labels), rows["peers"]))
        return Measured()

    def spot_checks(self, may_correct: bool) -> SpotChecks | None:
        """Return the checks on these systems, if a large judge checks the jury. A win is half of a lead in grades."""
        question, target, head = self.question, self.target, self.head
        jury = head.juries.get(target.name) if head and self.head_id and question.method == "baer" else None
        if not (head and jury and (expected := jury.agreement)):
            return None
        rows = columns(self.db, _SPOT_CHECKS, [question.benchmark, question.judge, target.criterion, question.systems])
        if target.is_pairwise:
            is_met = np.isin(rows["other"], question.systems)
            sides = np.where(rows["system"] == question.system, 1, -1)
            checks = {
                " and ".join(sorted(question.systems)): SpotCheck.of(
                    (sides * rows["residual"])[is_met], replace(expected, bias=0.0)
                )
            }
        else:
            checks = {
                name: SpotCheck.of(rows["residual"][rows["system"] == name], expected) for name in question.systems
            }
        (own, *other), sign = (check.shift for check in checks.values()), -1 if target.is_lower_better else 1
        if other:
            own = Shift((own.value - other[0].value) / 2, hypot(own.error, other[0].error) / 2)
        is_corrected = head.pooling.is_like and may_correct and not question.trust_judge
        return SpotChecks(head.checker, target, checks, own._replace(value=sign * own.value) if is_corrected else None)

    def old_prompts(self) -> Mapping[str, np.ndarray]:
        """Return the prompts of these systems' old items, for when nothing else is left. Empty if there are none."""
        prompts = columns(self.db, _OLD_PROMPTS, [self.question.systems])
        return prompts if len(prompts["prompt_id"]) else {}

    def absentees(self, is_lacking: np.ndarray) -> list[dict[str, Any]]:
        """Return each judge that lacks verdicts on some of these answered rows, with how many and why."""
        item_ids = [item_id for row in np.flatnonzero(is_lacking) for item_id in self.item_ids[row]]
        return select(self.db, _ABSENT, item_ids) if item_ids else []

    @property
    def is_by_theme(self) -> bool:
        """A theme has only failures, so its slice is no evidence of anything, and is never tested."""
        return self.question.by == THEME and not any(THEME in json.loads(row or "{}") for row in self.column("extra"))

    def slice_names(self) -> np.ndarray | None:
        """Return each row's slice, or None if no row has one."""
        if self.is_by_theme:
            themes = {item_id: UNGROUPED for item_id, is_bad in self.outcomes() if is_bad}
            themes |= themes_by_item(self.db, self.question)
            values = [themes.get(ids[0]) for ids in self.item_ids] + [None for _ in self.unanswered["prompt_id"]]
            names = list(map(_slice_name, values))
        else:
            names = slices_of(self.question.by or "category", self._rows)
        return None if set(names) == {NO_SLICE} else np.array(names, object)

    def drops(self, names: np.ndarray | None) -> dict[str, bool] | None:
        """Return whether each period that can be tested is a drop, or None if the slices are no periods."""
        if names is None or not _is_period(self.question.by, self._rows):
            return None
        rows = self.observations()
        return drops(rows.verdict, rows.prompt, names, sorted(set(names) - {NO_SLICE}))

    @cached_property
    def _rows(self) -> list[dict[str, Any]]:
        """What tells each row's slice."""
        names, parts = ("category", "extra", "time"), (self.answered, self.unanswered)
        cells = ([cell for part in parts for cell in part[name].tolist()] for name in names)
        return [dict(zip(names, row, strict=True)) for row in zip(*cells, strict=True)]

    def column(self, name: str, blank: float = np.nan) -> np.ndarray:
        """Return the answered rows' values, and then those of the unanswered prompts."""
        others = self.unanswered.get(name, np.full(len(self.unanswered["prompt_id"]), blank))
        return np.concatenate([self.answered[name], others])

    def _notes_of_no_fit(self) -> set[str]:
        """Return the notes which say that no fit scores a target: the head's own, and the build's on a named head."""
        if not (head := self.head):
            return set()
        rows = select(self.db, _ON_UNFITTED, self.question.benchmark, self.question.judge)
        # A head keeps its notes in the words of the release that fitted it.
        stored = {text for text, note in zip(head.notes, notes_of(head), strict=False) if note.is_of_no_fit}
        return stored | ({row["finding"] for row in rows} - set(head.notes))

    def _here_and_there(self, benchmark: str) -> tuple[Criterion | None, Criterion | None]:
        name = self.target.name
        return self.project.criteria(self.question.benchmark).get(name), self.project.criteria(benchmark).get(name)


def slices_of(by: str, rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Each row has a `category`, a `time`, and its further columns in `extra`."""
    if _is_period(by, rows):
        return [period_of(row["time"], by) if isinstance(row["time"], datetime) else NO_SLICE for row in rows]
    return [_slice_name(row["category"] if by == "category" else _extra(row).get(by)) for row in rows]


def _is_period(by: str | None, rows: Sequence[Mapping[str, Any]]) -> bool:
    return by in PERIODS and not any(by in _extra(row) for row in rows)


def _extra(row: Mapping[str, Any]) -> Mapping[str, Any]:
    return json.loads(extra) if isinstance(extra := row["extra"], str) else extra or {}


def _slice_name(value: object) -> str:
    return NO_SLICE if value is None else slice_name(value)


def create_views(
    project: ProjectDir, db: DuckDBPyConnection, question: EvalQuestion, target: PublishedTarget
) -> EvalQuestion:
    """Make the views on a target's published tables. Return the question as it is put to that target."""
    if target.is_computed:
        question = replace(question, judge=COMPUTED, method="baer")
    names = "benchmark", "judge", "method", "system", "other_system", "criterion"
    variables = {name: getattr(question, name) for name in names}
    variables["members"] = sorted(project.settings.members([question.judge]))
    variables["is_lower_better"] = target.is_lower_better
    for name, value in variables.items():
        db.execute(f'set variable "{name}" = ?', [value])
    for name in ("failures.sql", "meetings.sql" if target.is_signed else "graded.sql", "samples.sql"):
        db.execute(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    return question


def _is_asked_alike(here: Criterion | None, there: Criterion | None) -> bool:
    if not here or not there:
        return False
    # The direction is part of what the judge is asked only on a scale.
    has_same_ends = not here.scale or here.is_lower_better == there.is_lower_better
    return has_same_ends and here.model_dump(exclude={"better"}) == there.model_dump(exclude={"better"})
