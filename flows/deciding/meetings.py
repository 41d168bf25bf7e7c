"""Reads what a comparison rests on: where two systems meet, who failed to judge that, and how reliable the judge is."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.flows.building.arrays import columns
from judgehouse.flows.building.named_heads import is_foreign, read_document
from judgehouse.flows.deciding.question import Question
from judgehouse.heads.gates.terms import Meetings
from judgehouse.heads.statistics import verdicts
from judgehouse.heads.statistics.reliability import Reliability, measure
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.backlog import Scope, in_sample
from judgehouse.ingest.store.database import scalar, select
from judgehouse.ingest.store.warehouse import Table, fetch, kind_of

_UNMET = """
    select prompt_id, any_value(system) != $2 as is_at_fault, any_value(category) as category, any_value(extra) as extra
    from (
        select benchmark, prompt_id, system, record ->> 2 as category, record ->> 4 as extra, retired_at from outputs
        union all select benchmark, prompt_id, system_a, category, extra, retired_at from items where response_b is null
    )
    where benchmark = $1 and system in ($2, $3) and retired_at is null
    group by prompt_id having count(distinct system) = 1
"""
_ROWS = """
    select * exclude (item_ids, prompt, own_response, other_response, style),
        unnest({'length': style[1], 'headers': style[2], 'lists': style[3], 'bold': style[4]}),
        length(own_response) as own_length, length(other_response) as other_length
    from meetings order by prompt_id, item_ids
"""
_ABSENT = """
    with open as (select distinct unnest(item_ids) as item_id from meetings where verdict is null),
    lacking as (
        select member, item_id
        from open cross join (select unnest(getvariable('members')) as member)
        left join (select judge as member, * from evidence where benchmark = getvariable('benchmark'))
            using (member, item_id)
        group by all having bool_or(preference is null and is_skipped is not true)
    )
    select member, count(distinct item_id) as items, list_sort(list(distinct coalesce(status, 'not asked'))) as causes
    from lacking left join (select judge as member, item_id, status from failures) using (member, item_id)
    group by member order by member
"""
_LABELLED = """
    select score, label, style_leads[1] as lead, prompt_id from predictions join items using (benchmark, item_id)
    where (benchmark, judge, method) = ($1, $2, $3) and label is not null and is_covered and not is_picked
        and ($4 is null or head_id = $4)
    qualify rank() over (order by predictions.kind != 'head') = 1
"""


class Grounds:
    def __init__(self, project: Project, raw: DuckDBPyConnection, db: DuckDBPyConnection, question: Question) -> None:
        self._raw, self._db, self._project, self._question = raw, db, project, question
        self.is_swappable = kind_of(db, question.benchmark).is_swappable
        members = sorted(project.settings.members([question.judge]))
        for name, value in (asdict(question) | {"members": members}).items():
            db.execute(f'set variable "{name}" = ?', [value])
        db.execute(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))
        # Prompts that the benchmark's `sample` leaves out are not missing.
        seed, sample = project.settings.splits.seed, project.settings.benchmark(question.benchmark).sample
        is_drawn = in_sample(raw, Scope(question.benchmark, sample, seed))
        view = "pair_meetings" if self.is_swappable else "answer_meetings"
        db.execute(f"create temp table meetings as from {view} where has_score or {is_drawn}")
        self.met = columns(db, _ROWS)
        self._unmet = columns(
            raw, f"{_UNMET} and {is_drawn}", [question.benchmark, question.system, question.other_system]
        )
        if not len(self.met["prompt_id"]):
            raise InputError(
                f"{question.system} and {question.other_system} never meet on a prompt of {question.benchmark}. Add "
                "both systems' outputs for the same prompts, with one of the two as --baseline, or with none."
            )
        query = "from conditions where benchmark = ? and judge = ?"
        self.condition = next(iter(select(db, query, question.benchmark, question.judge)), {})
        stored = scalar(db, "select parameters from heads where head_id = ?", self.condition.get("head_id"))
        self.head = read_document(stored, question.judge) if stored else None
        self.is_random = self.met["is_random_label"].astype(bool) | (not np.isnan(self.met["outcome"]).any())

    def meetings(self) -> Meetings:
        style = np.column_stack([self._column(name, 0.0) for name in ("length", "headers", "lists", "bold")])
        verdict, outcome = self._column("verdict"), self._column("outcome")
        outcome[np.flatnonzero(~self.is_random)] = np.nan
        prompt = np.unique(self._column("prompt_id"), return_inverse=True)[1]
        is_met = np.arange(len(prompt)) < len(self.is_random)
        is_forfeit = np.isnan(verdict) & self._column("is_at_fault").astype(bool)
        return Meetings(verdict, self._column("steady"), outcome, prompt, style, is_met, is_forfeit)

    def slice_names(self, by: str) -> np.ndarray:
        if by == "category":
            values = self._column("category").tolist()
        else:
            values = [json.loads(extra or "{}").get(by) for extra in self._column("extra")]
        return np.array(["(none)" if v is None else v if isinstance(v, str) else json.dumps(v) for v in values], object)

    def absentees(self) -> list[dict[str, Any]]:
        return select(self._db, _ABSENT)

    def worst(self, count: int) -> Table:
        names = "item_ids[1] as item_id, category, probability, prompt, own_response as response, other_response"
        query = f"select {names} from meetings where verdict < 0.5 order by probability, item_id limit ?"
        return fetch(self._db, query, [count])

    def reliability(self) -> Reliability | None:
        """The head's own record if it has one; else what this benchmark's labels show, or else the lender's."""
        head, question = self.head, self._question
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
        if not self.head or self._project.settings.benchmark(self._question.benchmark).trust_head:
            return False
        asked, head = self._question, self.head
        if head.format == 1:
            # It names no systems, so its own data are the items that it was fitted on.
            query = "select avg(list_contains(?, ('0x' || right(content_id, 10))::bigint)::int) from items"
            mine = "benchmark = ? and retired_at is null and ? in (system_a, system_b)"
            is_other = (scalar(self._raw, f"{query} where {mine}", head.seen, asked.benchmark, asked.system) or 0) < 0.5
        else:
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
