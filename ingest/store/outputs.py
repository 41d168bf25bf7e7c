"""Systems' outputs. They are kept, so that a system added later meets those added before."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.prompts import PromptRow, system_turns
from judgehouse.ingest.records import BadRow, Item, Origin, Output, Response, Text, Turn
from judgehouse.ingest.store.database import Counts, StagedRows, keys, now, revise, scalar, write_derived
from judgehouse.ingest.store.frame import item_row
from judgehouse.ingest.store.items import Rejects
from judgehouse.ingest.store.pairing import meetings, pair_of, replaced, rivals
from judgehouse.ingest.store.tombstones import stored_tombstones, tombstone

KEY = "concat(prompt_id, system, '#', slot)"
"""Tells a benchmark's current outputs apart."""

IS_OLD = f"(benchmark, md5({KEY})) in (select (benchmark, response_id) from old_responses where retired_at is null)"
"""It is no longer in the file that it came from."""

_CURRENT = "benchmark = ? and retired_at is null"


class Pair(NamedTuple):
    item: Item
    a: Output
    b: Output


@dataclass(slots=True, eq=False)
class _Row:
    output: Output
    record: str
    prompt_id: str
    slot: int = -1

    @property
    def key(self) -> str:
        return f"{self.prompt_id}{self.output.response.system}#{self.slot}"


class OutputWriter:
    def __init__(self, db: DuckDBPyConnection, benchmark: str, rejects: Rejects) -> None:
        self.db, self.benchmark, self.rejects = db, benchmark, rejects
        self.reworded = 0
        """Outputs that were replaced by one under another system prompt, spelling or earlier turns."""
        self.outputs: list[Output] = []
        """All that the benchmark has and that are not old, once they are paired."""
        self.alone: list[Output] = []
        """Those of them that met no other."""
        self._rows: list[_Row] = []
        self._seen: dict[PromptRow, Output] = {}
        self._superseded: set[str] = set()

    @property
    def rows(self) -> int:
        return len(self._rows)

    @property
    def brought(self) -> dict[str, str]:
        """Their keys, which are known after `finish`, each with its file."""
        return {row.key: row.output.origin.file for row in self._rows}

    def add(self, output: Output) -> None:
        """The same response again is another sample. A different one must say that it is."""
        output = replace(output, written={})
        first = self._seen.setdefault(PromptRow.of(output), output)
        if first.response != output.response:
            problem = f"{output.response.system!r} has another response to this prompt in {first.origin}."
            fix = (
                "Keep one, name the systems apart, or number the samples in a column `sample` (--map sample=COLUMN). "
                "If a column holds what each row is about, use --map context=COLUMN."
            )
            self.rejects.add(BadRow(output.origin, f"{problem} {fix}"))
        elif first is output or first.origin != output.origin:
            self._rows.append(_Row(output, _record(output), content_id("prompt", output.prompt)))

    def supersede(self, old: Output) -> None:
        """Say that a stored output is among those to be written, read anew."""
        self._superseded.add(_record(old))

    def finish(self, *, replace: bool, but: Collection[str] = ()) -> Counts:
        """Write the outputs. With `replace`, retire all that this command did not bring, `but` those systems'."""
        if not (self._rows or self._superseded or replace):
            return Counts()
        query = f"select record, source, prompt_id, slot from outputs where {_CURRENT} order by slot"
        rows = self.db.execute(query, [self.benchmark]).fetchall()
        stored = [_Row(output_of(record, source), record, *key) for record, source, *key in rows]
        left = self._keep_slots(stored)
        gone = (
            [row for row in left if row.output.response.system not in but] if replace else self._replaced(left, stored)
        )
        self._give_slots(set(stored) - set(gone))
        with keys(self.db, list({row.key for row in gone} - set(self.brought))):
            query = f"update outputs set retired_at = ? where {_CURRENT} and {KEY} in (from keys)"
            self.db.execute(query, [now(), self.benchmark])
        staged = StagedRows(self.db, "outputs", ["benchmark", "prompt_id", "system", "slot"])
        for row in self._rows:
            named = {"benchmark": self.benchmark, "system": row.output.response.system, "slot": row.slot}
            staged.add(named | {"prompt_id": row.prompt_id, "record": row.record, "source": row.output.origin.file})
        return staged.apply()

    def pairs(self, baseline: str | None) -> Iterator[Pair]:
        """Yield every pair that the benchmark's outputs now make, and note whom each output did not meet.

        Old outputs meet none. A baseline is remembered: None means the one named last, and "" all against all.
        """
        if baseline is not None:
            revise(self.db, "baselines", ["benchmark"], [{"benchmark": self.benchmark, "system": baseline or None}])
        baseline = scalar(self.db, f"select system from baselines where {_CURRENT}", self.benchmark)
        rows = self.db.execute(
            f"select rowid, unmet, {KEY}, record, source from outputs where {_CURRENT} and not {IS_OLD} "
            "order by min(rowid) over (partition by prompt_id), slot, system",
            [self.benchmark],
        ).fetchall()
        brought = {row.key: row.output for row in self._rows}
        self.outputs = outputs = [_as_stored(brought.get(key), record, source) for _, _, key, record, source in rows]
        names = [str(output.response.system) for output in outputs]
        # A system that has only old outputs is still one to meet.
        systems = set(
            scalar(self.db, f"select list(distinct system) from outputs where {_CURRENT}", self.benchmark) or ()
        )
        if baseline and len(systems) > 1 and baseline not in systems:
            raise InputError(unknown("baseline system", baseline, systems))
        met, repeats, erased = defaultdict(set), Counter[int](), stored_tombstones(self.db)
        for one, other in meetings(outputs, baseline):
            met[one].add(names[other])
            met[other].add(names[one])
            item = pair_of(outputs[one], outputs[other])
            texts = hash((item.prompt, item.context, *(response[:4] for response in item.responses)))
            item.repeat, repeats[texts] = repeats[texts], repeats[texts] + 1
            # A pair is erased without its outputs if only its judge's reply had the text.
            if not erased or tombstone("content", item_row(item)["content_id"]) not in erased:
                yield Pair(item, outputs[one], outputs[other])
        self.alone = [output for place, output in enumerate(outputs) if not met[place]]
        opponents = defaultdict(set)
        for one_name, other_name in rivals(systems, baseline):
            opponents[one_name].add(other_name)
            opponents[other_name].add(one_name)
        unmet = (sorted(opponents[name] - met[place]) for place, name in enumerate(names))
        noted = (json.dumps(missed) if missed else None for missed in unmet)
        write_derived(
            self.db, "outputs", "unmet", {row[0]: note for row, note in zip(rows, noted, strict=True) if note != row[1]}
        )

    def _keep_slots(self, stored: list[_Row]) -> list[_Row]:
        """Give each row that is stored already its slot, and return the stored rows that this command lacks."""
        waiting = defaultdict(list)
        for row in reversed(stored):
            waiting[row.record].append(row)
        for row in self._rows:
            if waiting.get(row.record):
                row.slot = waiting[row.record].pop().slot
        return [row for rows in waiting.values() for row in rows]

    def _replaced(self, left: list[_Row], stored: list[_Row]) -> list[_Row]:
        """A new system prompt replaces nothing if another system has it too, as both are then asked under two."""
        if not left:
            return []
        systems = defaultdict(set)
        for row in (*stored, *self._rows):
            systems[row.prompt_id].add(row.output.response.system)
        unchanged = set(stored) - set(left)
        old = [*left, *unchanged]
        gone = {row for row in left if row.record in self._superseded}
        for olds, news in replaced(*([PromptRow.of(row.output) for row in group] for group in (old, self._rows))):
            new = [self._rows[place] for place in news]
            samples = {PromptRow.of(row.output).sample for row in new}
            for row in {old[place] for place in olds} - unchanged - gone:
                is_reworded = all(row.prompt_id != other.prompt_id for other in new)
                is_another_sample = None not in samples and PromptRow.of(row.output).sample not in {*samples, None}
                is_under_several = len(systems[new[0].prompt_id]) > 1 and _differ_in_orders(row.output, new[0].output)
                if not is_another_sample and not is_under_several:
                    gone.add(row)
                    self.reworded += is_reworded
        return list(gone)

    def _give_slots(self, staying: set[_Row]) -> None:
        taken, free = {row.key for row in staying}, defaultdict[object, Iterator[int]](count)
        for row in self._rows:
            slots = free[row.prompt_id, row.output.response.system]
            if row.slot < 0:
                row.slot = next(slots)
                while row.key in taken:
                    row.slot = next(slots)


def _differ_in_orders(one: Output, other: Output) -> bool:
    return system_turns(one.prompt) != system_turns(other.prompt)


def _record(output: Output) -> str:
    response = output.response
    fields = response if response.error else response[:4] if response.thought else response[:3]
    return json.dumps(
        [output.prompt, fields, output.category, output.split, output.extra], ensure_ascii=False, sort_keys=True
    )


def _as_stored(brought: Output | None, record: str, source: str) -> Output:
    """A row that this command brought still knows where it stands in its file."""
    output = output_of(record, source)
    output.origin = brought.origin if brought else output.origin
    return output


def output_of(record: str, source: str) -> Output:
    prompt, (text, *rest), category, split, extra = json.loads(record)
    return Output(Origin(source, 0), _text(prompt), Response(_text(text), *rest), category, split, extra)


def _text(stored: Any) -> Text:
    return stored if isinstance(stored, str) else tuple(Turn(*turn) for turn in stored)
