"""Reads what a check rests on: a system's goodness on one criterion, and what labels show of the judge there."""

from typing import Any, NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.flows.arrays import columns
from judgehouse.flows.build.named_heads import is_foreign
from judgehouse.flows.build.rubrics.lending import relation_for
from judgehouse.flows.decide import views
from judgehouse.flows.decide.question import Question
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.error_models import Relation, measure
from judgehouse.heads.gates.grades import Responses, are_picked
from judgehouse.heads.statistics.failures import as_usual, with_failures
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.database import select

_LABELLED = """
    select value, grade, label, prompt_id, characters as length, coalesce(system, 'default') as system,
        concat(system, ':', is_earlier) as peers
    from measuring where benchmark = $1 and ($2 is null or head_id = $2) and is_picked is not true
"""
_OWN = """
    select * exclude (prompt, response, failure), length(response) as length, failure is not null as has_failed
    from graded where system = ? and (value is not null or {is_drawn}) order by item_id
"""
# A system was put to another's prompts if the two share most of its own, or if it has an old response.
_UNANSWERED = """
    with own as (select distinct prompt_id from graded where system = $1),
    peers as (
        select system from graded semi join own using (prompt_id)
        group by system having 2 * count(distinct prompt_id) > (select count(*) from own)
    )
    select prompt_id, min(category) as category, min(extra) as extra
    from graded anti join own using (prompt_id)
    where {is_drawn} and (system in (from peers) or prompt_id in (select prompt_id from old_items where systems = [$1]))
    group by prompt_id
"""
_WORST = """
    select item_id, category, value, prompt, response, (
        select first(reply order by probability, judge) from judgments
        where benchmark = getvariable('benchmark') and judgments.item_id = lowest.item_id and status = 'ok'
            and list_contains(getvariable('members'), judge) and protocol = 'rate_reasoned:' || getvariable('criterion')
    ) as reason
    from (
        select * replace (if(failure is null, value, 0) as value, coalesce(failure, response) as response)
        from graded where system = ? and (value < 1 or failure is not null) order by value, item_id limit ?
    ) as lowest
    order by value, item_id
"""


class Measured(NamedTuple):
    relation: Relation | None
    are_labels_picked: bool = False


def measured(
    db: DuckDBPyConnection, project: Project, question: Question, head: HeadDocument | None, head_id: str | None
) -> Measured:
    """The head's own record if it gave the values; else what this benchmark's labels show, or else the lender's."""
    carried = None
    if head and head_id and question.method == "baer":
        systems = [name for name in (question.system, question.other_system) if name not in ("", "default")]
        is_other = is_foreign(project, head, question.benchmark, systems)
        name = str(question.criterion)
        carried = relation_for(head, name, question.criteria(project)[name], is_other)
    places: list[tuple[str, str | None]] = [] if carried else [(question.benchmark, None)]
    # A lender's labels say nothing of a question that has been put differently here.
    if head and (head_id or _is_asked_alike(project, question, head)):
        places.append((head.benchmark, head_id))
    for benchmark, own_head in places:
        rows = columns(db, _LABELLED, [benchmark, own_head])
        values, labels = rows["value"].astype(float), rows["label"].astype(float)
        here, there = (project.criteria(n).get(str(question.criterion)) for n in (question.benchmark, benchmark))
        grades = rows["grade"].astype(float) if here and there and here.threshold == there.threshold else None
        about = rows["prompt_id"], rows["length"], rows["system"], grades
        if relation := (carried if carried and carried.of_grades else measure(values, labels, *about) or carried):
            return Measured(relation, are_picked(values, ~np.isnan(labels), rows["peers"]))
    return Measured(None)


def _is_asked_alike(project: Project, question: Question, head: HeadDocument) -> bool:
    here, there = (project.criteria(name).get(str(question.criterion)) for name in (question.benchmark, head.benchmark))
    if not here or not there:
        return False
    # The direction is part of what the judge is asked only on a scale.
    has_same_ends = not here.scale or here.is_lower_better == there.is_lower_better
    return has_same_ends and here.model_dump(exclude={"better"}) == there.model_dump(exclude={"better"})


class Graded:
    """The views are those of the question that was put last, so all is read at once."""

    def __init__(
        self, project: Project, raw: DuckDBPyConnection, db: DuckDBPyConnection, question: Question, worst: int
    ) -> None:
        views.create_views(db, project, question, "graded.sql")
        is_drawn = views.drawn_prompts(raw, project, question.benchmark)
        self._own = columns(db, _OWN.format(is_drawn=is_drawn), [question.system])
        self._unanswered = columns(db, _UNANSWERED.format(is_drawn=is_drawn), [question.system])
        if not len(self._own["item_id"]) and not len(self._unanswered["prompt_id"]):
            self._unanswered = views.old_prompts(db, question) or self._unanswered
        self.condition, head = views.condition_and_head(db, question)
        self.head_id: str | None = next(filter(None, self._own["head_id"]), None)
        self.item_ids, self.lender = self._own["item_id"].tolist(), head.benchmark if head else None
        self.measured = measured(db, project, question, head, self.head_id)
        is_lacking = np.isnan(self._own["value"].astype(float)) & ~self._own["has_failed"].astype(bool)
        self.absent = views.absentees(db, self._own["item_id"][is_lacking].tolist())
        self.worst: list[dict[str, Any]] = select(db, _WORST, question.system, worst)

    def responses(self, all_labels: bool = False) -> Responses:
        """With `all_labels`, each is taken to belong to a random sample."""
        grade, value, label = (self._column(name).astype(float) for name in ("grade", "value", "label"))
        is_answered = np.arange(len(value)) < len(self._own["value"])
        has_failed = self._column("has_failed", False).astype(bool)
        if np.isnan(label[is_answered & ~has_failed]).any() and not all_labels:
            label[~self._column("is_random_label", False).astype(bool)] = np.nan
        prompt = np.unique(self._column("prompt_id"), return_inverse=True)[1]
        label[is_answered] = with_failures(label[is_answered], has_failed[is_answered], prompt[is_answered])
        grade[has_failed], value[has_failed] = 0, 0
        length = as_usual(self._column("length"), has_failed)
        is_forfeit = self._column("is_at_fault", True).astype(bool)
        return Responses(grade, value, label, prompt, length, is_answered, is_forfeit, has_failed)

    def slice_names(self, by: str) -> np.ndarray:
        return views.slice_names(by, self._column("category"), self._column("extra"))

    def _column(self, name: str, blank: float = np.nan) -> np.ndarray:
        """The system's responses, and then the prompts that it left unanswered."""
        others = self._unanswered.get(name, np.full(len(self._unanswered["prompt_id"]), blank))
        return np.concatenate([self._own[name], others])
