"""Systems' outputs. They are kept, so that a system added later meets those added before."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, groupby
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import PAIRS
from judgehouse.ingest.records import BadRow, Item, Origin, Output, Response, Text, Turn
from judgehouse.ingest.store.database import now, scalar
from judgehouse.ingest.store.rejects import Rejects
from judgehouse.ingest.store.revisions import Counts, Revision, revise


class OutputWriter:
    def __init__(self, db: DuckDBPyConnection, benchmark: str, rejects: Rejects) -> None:
        self.db, self.benchmark, self.rejects = db, benchmark, rejects
        self.unmatched: Counter[str] = Counter()
        """For each system, the prompts on which it met no other."""
        self._revision = Revision(db, "outputs", ["benchmark", "prompt_id", "system"])
        self._seen: dict[tuple[str, str | None], tuple[str, Origin]] = {}

    @property
    def rows(self) -> int:
        return len(self._seen)

    @property
    def brought(self) -> list[str]:
        return [f"{prompt_id}{system}" for prompt_id, system in self._seen]

    def add(self, output: Output) -> None:
        record = [output.prompt, output.response, output.category, output.split, output.extra]
        prompt_id, system = content_id("prompt", output.prompt), output.response.system
        response_id = content_id("response", output.response)
        earlier, place = self._seen.setdefault((prompt_id, system), (response_id, output.origin))
        if earlier != response_id:
            problem = f"{system!r} has another response to this prompt in {place}."
            self.rejects.add(BadRow(output.origin, f"{problem} Keep one, or name the systems apart."))
        elif place is output.origin:
            self._revision.add(
                {
                    "benchmark": self.benchmark,
                    "prompt_id": prompt_id,
                    "system": system,
                    "record": json.dumps(record, ensure_ascii=False, sort_keys=True),
                    "source": output.origin.file,
                }
            )

    def finish(self, *, replace: bool) -> Counts:
        """Write the outputs. With `replace`, retire those that this command did not bring."""
        if replace:
            self._revision.flush()
            self.db.execute(
                "update outputs set retired_at = ? where benchmark = ? and retired_at is null "
                f"and (prompt_id, system) not in (select (prompt_id, system) from {self._revision.staged})",
                [now(), self.benchmark],
            )
        return self._revision.apply()

    def pairs(self, baseline: str | None) -> Iterator[Item]:
        """Yield every pair that the benchmark's outputs now make.

        A baseline is remembered: None means the one named last, and "" all against all.
        """
        if baseline is not None:
            revise(self.db, "baselines", ["benchmark"], [{"benchmark": self.benchmark, "system": baseline or None}])
        current = "where benchmark = ? and retired_at is null"
        baseline = scalar(self.db, f"select system from baselines {current}", self.benchmark)
        systems = scalar(self.db, f"select list(distinct system) from outputs {current}", self.benchmark) or []
        if baseline and len(systems) > 1 and baseline not in systems:
            raise InputError(unknown("baseline system", baseline, systems))
        rows = self.db.execute(
            f"select prompt_id, record, source from outputs {current} "
            "order by min(rowid) over (partition by prompt_id), system",
            [self.benchmark],
        ).fetchall()
        for _, group in groupby(rows, key=lambda row: row[0]):
            outputs = [_output(record, source) for _, record, source in group]
            if baseline:
                rivals = [output for output in outputs if output.response.system == baseline]
                pairs = [(a, b) for a in outputs for b in rivals if a is not b]
            else:
                pairs = list(combinations(outputs, 2))
            if not pairs:
                self.unmatched.update(str(output.response.system) for output in outputs)
            yield from (_pair(a, b) for a, b in pairs)


def _output(record: str, source: str) -> Output:
    prompt, (text, system, context), category, split, extra = json.loads(record)
    return Output(Origin(source, 0), _text(prompt), Response(_text(text), system, context), category, split, extra)


def _text(stored: Any) -> Text:
    return stored if isinstance(stored, str) else tuple(Turn(*turn) for turn in stored)


def _pair(a: Output, b: Output) -> Item:
    responses, shared = (a.response, b.response), None
    if a.response.context == b.response.context:
        responses = (a.response._replace(context=None), b.response._replace(context=None))
        shared = a.response.context
    extra = {key: value for key, value in a.extra.items() if b.extra.get(key, value) == value}
    extra |= {key: value for key, value in b.extra.items() if key not in a.extra}
    for key in (a.extra.keys() & b.extra.keys()) - extra.keys():
        extra |= {f"{key}_a": a.extra[key], f"{key}_b": b.extra[key]}
    category, split = a.category or b.category, a.split or b.split
    return Item(a.origin, PAIRS, a.prompt, responses, context=shared, category=category, split=split, extra=extra)
