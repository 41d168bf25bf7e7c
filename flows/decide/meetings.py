"""Reads what a comparison rests on: where two systems meet, who failed to judge that, and how reliable the judge is."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.flows.arrays import columns
from judgehouse.flows.build.named_heads import is_foreign
from judgehouse.flows.decide import views
from judgehouse.flows.decide.graded import measured
from judgehouse.flows.decide.question import Question
from judgehouse.heads.error_models import as_reliability
from judgehouse.heads.gates.win_rates import Meetings
from judgehouse.heads.statistics import verdicts
from judgehouse.heads.statistics.failures import as_usual, with_failures
from judgehouse.heads.statistics.reliability import Reliability, measure
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.database import scalar
from judgehouse.ingest.store.warehouse import Table, fetch, kind_of

# An output that is in no pair is in no published table.
_UNMET_OUTPUTS = """
    select if(slot = 0, prompt_id, prompt_id || md5(coalesce(record ->> '$[1][2]', ''))) as prompt_id,
        null as split_id, system != $2 as is_at_fault, record ->> 2 as category, record ->> 4 as extra
    from outputs
    where benchmark = $1 and system in ($2, $3) and retired_at is null
        and list_contains(unmet::json::varchar[], if(system = $2, $3, $2))
"""
# The candidate's failure is its loss. The other system's leaves nothing to judge.
_MEETINGS = """
    create temp table meetings as
    select
        * replace (
            if(has_failed, 0, verdict) as verdict, if(has_failed, 0, probability) as probability,
            if(has_failed, 0, steady) as steady, if(has_failed or has_other_failed, null, outcome) as outcome,
            coalesce(own_failure, own_response) as own_response,
            coalesce(other_failure, other_response) as other_response
        )
    from (
        select *, own_failure is not null as has_failed,
            other_failure is not null and not has_failed as has_other_failed
        from {view}
    )
    where has_score or {is_drawn}
"""
_ROWS = """
    select * exclude (item_ids, prompt, own_response, other_response, own_failure, other_failure, style),
        unnest({'length': style[1], 'headers': style[2], 'lists': style[3], 'bold': style[4]}),
        if(has_failed or has_other_failed, 0, length(own_response)) as own_length,
        if(has_failed or has_other_failed, 0, length(other_response)) as other_length
    from meetings order by prompt_id, item_ids
"""
_LABELLED = """
    select score, label, lead, prompt_id from (
        select predictions.*, label, style_leads[1] as lead, prompt_id, is_picked
        from predictions join items using (benchmark, item_id)
        union all by name
        select *, value as score, length_lead as lead from replaced_predictions where criterion is null
    )
    where (benchmark, judge, method) = ($1, $2, $3) and label is not null and is_covered and not is_picked
        and ($4 is null or head_id = $4)
    qualify rank() over (order by kind != 'head') = 1
"""


class Grounds:
    def __init__(self, project: Project, raw: DuckDBPyConnection, db: DuckDBPyConnection, question: Question) -> None:
        self._raw, self._db, self._project, self._question = raw, db, project, question
        self.is_swappable = kind_of(db, question.benchmark).is_swappable
        self.criterion = question.criteria(project).get(question.criterion or "")
        views.create_views(db, project, question, "graded.sql" if question.criterion else "meetings.sql")
        is_drawn = views.drawn_prompts(raw, project, question.benchmark)
        view = "pair_meetings" if self.is_swappable else "scored_meetings"
        db.execute(_MEETINGS.format(view=view, is_drawn=is_drawn))
        self.met = columns(db, _ROWS)
        self._unmet: Mapping[str, np.ndarray]
        if self.is_swappable:
            names = [question.benchmark, question.system, question.other_system]
            outputs = columns(raw, f"from ({_UNMET_OUTPUTS}) where {is_drawn}", names)
            pairs = columns(db, f"from unmet_pairs where {is_drawn}")
            self._unmet = {name: np.concatenate([outputs[name], pairs[name]]) for name in pairs}
        else:
            self._unmet = columns(db, f"from unmet where {is_drawn}")
        gone = {} if len(self.met["prompt_id"]) else views.old_prompts(db, question)
        if gone and not len(self._unmet["prompt_id"]):
            self._unmet = gone
        if not len(self.met["prompt_id"]) and not gone:
            raise InputError(
                f"{question.system} and {question.other_system} never meet on a prompt of {question.benchmark}. Add "
                "both systems' outputs for the same prompts, with one of the two as --baseline, or with none."
            )
        self.condition, self.head = views.condition_and_head(db, question)
        self.head_id: str | None = next(filter(None, self.met["head_id"]), None)
        self.has_failed, self.has_other_failed = (self.met[n].astype(bool) for n in ("has_failed", "has_other_failed"))
        is_open = np.isnan(self.met["outcome"]) & ~self.has_failed & ~self.has_other_failed
        self.is_random = self.met["is_random_label"].astype(bool) | (not is_open.any())

    @property
    def item_ids(self) -> list[str]:
        return scalar(self._db, "select flatten(list(item_ids)) from meetings") or []

    @property
    def items_by_row(self) -> list[list[str]]:
        return scalar(self._db, "select list(item_ids order by prompt_id, item_ids) from meetings") or []

    def meetings(self, all_labels: bool = False) -> Meetings:
        """With `all_labels`, each is taken to belong to a random sample."""
        prompt = np.unique(self._column("prompt_id"), return_inverse=True)[1]
        is_met = ~self._column("has_other_failed", True).astype(bool)
        has_failed = self._column("has_failed", False).astype(bool)[is_met]
        style = np.column_stack([self._column(name, 0.0) for name in ("length", "headers", "lists", "bold")])
        style[is_met] = as_usual(style[is_met], has_failed)
        verdict, outcome = self._column("verdict"), self._column("outcome")
        outcome[np.flatnonzero(~self.is_random & (not all_labels))] = np.nan
        outcome[is_met] = with_failures(outcome[is_met], has_failed, prompt[is_met])
        is_forfeit = np.isnan(verdict) & self._column("is_at_fault").astype(bool)
        return Meetings(verdict, self._column("steady"), outcome, prompt, style, is_met, is_forfeit)

    def slice_names(self, by: str) -> np.ndarray:
        return views.slice_names(by, self._column("category"), self._column("extra"))

    def absentees(self) -> list[dict[str, Any]]:
        query = "select flatten(list(item_ids)) from meetings where verdict is null and not has_other_failed"
        return views.absentees(self._db, scalar(self._db, query) or [])

    def worst(self, count: int) -> Table:
        names = "item_ids[1] as item_id, category, probability, prompt, own_response as response, other_response"
        query = f"select {names} from meetings where verdict < 0.5 order by probability, item_id limit ?"
        return fetch(self._db, query, [count])

    def reliability(self) -> Reliability | None:
        """The head's own record if it has one; else what this benchmark's labels show, or else the lender's."""
        head, question = self.head, self._question
        if question.criterion:
            relation = measured(self._db, self._project, question, head, self.head_id).relation
            return as_reliability(relation) if relation else None
        if head and head.reliability and question.method == "baer":
            return head.stand_in_reliability if head.stand_in and self._is_foreign else head.reliability
        places: list[tuple[str, str | None]] = [(question.benchmark, None)]
        if head and head.benchmark != question.benchmark:
            places.append((head.benchmark, head.head_id if self.met["head_id"].any() else None))
        for benchmark, head_id in places:
            rows = columns(self._db, _LABELLED, [benchmark, question.judge, question.method, head_id])
            said, labels = verdicts(rows["score"].astype(float)), rows["label"].astype(float)
            if found := measure(said, labels, rows["lead"] if self.is_swappable else None, rows["prompt_id"]):
                return found
        return None

    @property
    def is_inverted(self) -> bool:
        """Whether the verdicts invert experts on other data than taught a head to."""
        asked, head = self._question, self.head
        if not head or asked.criterion or self._project.settings.benchmark(asked.benchmark).trust_head:
            return False
        is_other = self._is_foreign
        if asked.method == "baer":
            return head.inverts_unguarded and is_other
        return asked.method in ("stack", "baer_paper") and is_other and any(expert.inverted for expert in head.experts)

    @property
    def _is_foreign(self) -> bool:
        asked = self._question
        systems = asked.system, asked.other_system
        return bool(self.head and is_foreign(self._project, self.head, asked.benchmark, systems))

    def _column(self, name: str, blank: float = np.nan) -> np.ndarray:
        """The items on which the two meet, and then the prompts that only one of them answered."""
        return np.concatenate([self.met[name], self._unmet.get(name, np.full(len(self._unmet["prompt_id"]), blank))])
