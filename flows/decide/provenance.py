"""Where an answer's responses and labels came from, and when: their files, their batches, and earlier looks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.flows.messages import gates
from judgehouse.flows.messages.batches import Pending
from judgehouse.flows.messages.phrases import Stale
from judgehouse.flows.question import EvalQuestion
from judgehouse.heads.gates.cross_checks import Recency
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.prompts import opening_id
from judgehouse.ingest.records import COMPUTED, transcript
from judgehouse.ingest.store.batches import pending_items
from judgehouse.ingest.store.database import keys, now, scalar, select
from judgehouse.ingest.store.frame import QUESTION
from judgehouse.ingest.store.outputs import IS_OLD, output_of
from judgehouse.ingest.store.parts import PUBLISHED, Selection
from judgehouse.ingest.store.sources import (
    IS_CURRENT,
    RESPONSES,
    current_files,
    last_written,
    output_in_pair,
    stored_files,
)
from judgehouse.ingest.store.system_calls import PendingSystems

FAR_FEWER = 0.8
"""An answer on less than this share of the last one's items says so."""

# Either system may be named first, as each order is a chance to pass on the same labels.
_EARLIER = """
    from (
        select compared_at as at, benchmark, criterion, list_sort([system, other_system]) as systems, n, look
        from comparisons
        union all
        select checked_at, benchmark, criterion, [system], n, look from checks
    )
    where benchmark = $1 and systems = list_sort($2) and ($3 is null or criterion = $3)
"""
_TIMES = """
    with given as (
        select benchmark, item_id, content_id, added_at from labels where $2::varchar is null
        union all
        select benchmark, item_id, content_id, added_at from grades where criterion = $2
    ),
    judged as (from items where benchmark = $1 and retired_at is null and item_id in (from keys))
    select
        (select min(added_at) from given semi join judged using (benchmark, item_id, content_id)) as first_label,
        (select max(added_at) from given where list_contains($3, benchmark)) as last_label,
        (select max(added_at) from judged) as last_item
"""
_SPENT = """
    with made as (
        select split_id, is_looked_at, call_id
        from (select benchmark, item_id, split_id, {is_looked_at} as is_looked_at from items where {is_wanted})
        join judgments using (benchmark, item_id) join judgment_calls using (judgment_id)
        where list_contains(?, judge)
    )
    select (select count(distinct split_id) from made) as judged, count(*) as calls, sum(cost) as cost
    from calls where call_id in (select call_id from made where is_looked_at)
"""
# A run retries only errors.
_LASTING_FAILURES = """
    select mode(status) as status, min(item_id) as item_id from judgments
    where benchmark = ? and list_contains(?, judge)
    having bool_and(status in ('unparsed', 'cut_off', 'too_long', 'refused'))
"""
_QUEUED = "select distinct item_id, pairing_hash from draws where benchmark = ? and queue_id is not null"
_HAS_BATCHES = f"""
    select 1 from ({RESPONSES}) where {IS_CURRENT} and list_has_any(systems, $systems)
    group by list_sort(systems) having count(distinct coalesce(file_id, added_at::varchar)) > 1 limit 1
"""
# A row that only got another label or column is as old as its text.
_ITEMS = f"""
    select item_id, {QUESTION}, opening_id, paired, file_id, min(added_at) over (partition by item_id, content_id),
        if(response_b is null, [coalesce(system_a, 'default')], [coalesce(system_a, 'a'), coalesce(system_b, 'b')]),
        if(paired, [response_a, response_b], null)
    from items where benchmark = ? qualify retired_at is null and old_sides is null
"""
_OUTPUTS = f"""
    select record, system, file_id, min(added_at) over (partition by system, prompt_id, record ->> '$[1][0]') as since
    from outputs where benchmark = ? and list_contains(?, system)
    qualify retired_at is null and not {IS_OLD} order by since
"""


class Provenance:
    """What a gate must know of its rows beyond their verdicts.

    Only the store, `raw`, knows when files and labels came. Without it no file has an age, all responses are one
    batch, and a look has the number of the last recorded one. `stale` goes before any reason that is found here.
    """

    def __init__(
        self,
        project: ProjectDir,
        db: DuckDBPyConnection,
        question: EvalQuestion,
        raw: DuckDBPyConnection | None = None,
        stale: Stale | None = None,
    ) -> None:
        self._db, self._raw, self._question, self._settings = db, raw, question, project.settings
        benchmark, systems = question.benchmark, question.systems
        self.stale, self.batches = stale, batches(raw, benchmark, systems) if raw else None
        self._old = dict.fromkeys(systems, 0)
        self._usage = dict.fromkeys(systems, gates.Usage())
        for system in systems:
            for row in select(db, "from system_responses where benchmark = ? and system = ?", benchmark, system):
                self._old[system] = row["old_responses"]
                self._usage[system] = gates.Usage(*(row[name] for name in gates.Usage._fields))
                if not row["responses"]:
                    self.stale = self.stale or Stale(
                        f"the files of {benchmark} no longer hold any response by {system}"
                    )
        for system in PendingSystems(raw, benchmark).among(systems) if raw else ():
            self.stale = self.stale or Stale(f"{system} gave no answers when it was last asked, so ask it again")
        if raw and (count := pending_items(raw, benchmark, project.settings.members([question.judge]), systems)):
            self.stale = self.stale or Pending.of(count)
        if question.look and question.look.asked is not None and not question.look.is_last:
            # Its answers of an earlier night to the other prompts were not to count anyway.
            self._old = dict.fromkeys(systems, 0)
        files = {system: current_files(raw, benchmark, system) if raw else set() for system in systems}
        self._file_counts = {system: len(file_ids) for system, file_ids in files.items()}
        self._written_at = {
            system: last_written(raw, project.root, benchmark, file_ids) if raw else None
            for system, file_ids in files.items()
        }

    @property
    def columns(self) -> dict[str, object]:
        """Its part of a row of `checks`, or with two systems of `comparisons`."""
        times = zip(("files_written_at", "other_files_written_at"), self._written_at.values(), strict=False)
        usage = {
            prefix + name: getattr(each, name)
            for prefix, each in zip(("", "other_"), self._usage.values(), strict=False)
            for name in ("latency_ms", "cost")
        }
        left_out = (look.total or 0) - look.prompts if (look := self._question.look) else None
        return {"old_responses": self._old[self._question.system], **dict(times), **usage, "prompts_left_out": left_out}

    @property
    def last_files(self) -> list[str]:
        return self.batches.last_files if self.batches else []

    def sentences(self, size: int) -> list[str]:
        """`size` is this answer's `n`."""
        question = self._question
        lines = [*self._of_the_part(), *(gates.usage(system, each) for system, each in self._usage.items())]
        lines += [gates.age(self._written_at, now()), gates.pooled(self._file_counts), gates.old_responses(self._old)]
        names = question.benchmark, question.systems, question.criterion
        last_size = scalar(self._db, f'select arg_max(n, "at") {_EARLIER}', *names) or 0
        if size < FAR_FEWER * last_size and not (question.since or (question.look and not question.look.is_last)):
            lines.append(gates.far_fewer(size, last_size))
        return [line for line in lines if line]

    def _of_the_part(self) -> Iterator[str]:
        """Say which of the benchmark's items count, if not all do."""
        question, per_day = self._question, self._settings.benchmark(self._question.benchmark).sample_per_day
        if not (question.look or question.since or per_day):
            return
        selection = Selection(self._db, PUBLISHED, self._settings, question.benchmark, question.part)
        if since := question.part.since:
            yield gates.recent(
                since, scalar(self._db, f"select count_if(time is null) from items where {selection.is_theirs}")
            )
        if per_day and question.judge != COMPUTED and selection.in_daily_sample() != "true":
            yield gates.sampled_by_day(per_day)
        if look := question.look:
            query = _SPENT.format(is_wanted=selection.is_wanted, is_looked_at=selection.is_looked_at)
            (spent,) = select(self._db, query, sorted(self._settings.members([question.judge])))
            times = max((look.total or 0) - spent["judged"], 0) / max(look.prompts, 1)
            asked = None if look.asked is None else question.systems[look.asked]
            yield gates.stopped(look, times * spent["calls"], spent["cost"] and times * spent["cost"], asked)

    def queued(self) -> set[str]:
        """Return the items that the page Label has drawn, from the items as they still are."""
        if not (self._raw and (drawn := self._raw.execute(_QUEUED, [self._question.benchmark]).fetchall())):
            return set()
        current = self._db.execute(
            "select item_id, pairing_hash from items where benchmark = ?", [self._question.benchmark]
        )
        return {item_id for item_id, _ in set(drawn) & set(current.fetchall())}

    def nothing_judged(self, finding: str) -> InputError:
        """Return the error for a question without a gate or any verdict. A run cannot help if all responses are old."""
        if isinstance(self.stale, Pending):
            return InputError(f"{self.stale.sentence} Next: {self.stale.step('')}")
        if self.stale and any(self._old.values()):
            return InputError(f"There is nothing to judge: {self.stale.reason}. Write its file anew, and read it in.")
        judges = sorted(self._settings.members([self._question.judge]))
        for lasting in select(self._db, _LASTING_FAILURES, self._question.benchmark, judges):
            return InputError(f"{finding.removesuffix(' yet')}. {gates.no_verdicts(**lasting)}")
        return InputError(f"{finding}. Run `judgehouse run` first.")

    def look(self, criterion: str | None, item_ids: Sequence[str], lender: str | None) -> int:
        """Return the number of this look at the labels on these items, and at those that measure the judge.

        An earlier look was at the same sample if some of these labels were there, or if no item has changed since.
        """
        benchmark, query = (
            self._question.benchmark,
            f'select look, "at" {_EARLIER} and look > 0 order by 2 desc limit 1',
        )
        if not (looks := select(self._db, query, benchmark, self._question.systems, criterion)):
            return 1
        (last,) = looks
        if not self._raw:
            return int(last["look"])
        with keys(self._raw, item_ids):
            (times,) = select(self._raw, _TIMES, benchmark, criterion, [benchmark, lender])
        if not any(moment and moment < last["at"] for moment in (times["first_label"], times["last_item"])):
            return 1
        return int(last["look"]) + bool(times["last_label"] and times["last_label"] > last["at"])


class _Response(NamedTuple):
    item_id: str
    system: str
    asked: tuple[str, ...]
    """Its prompt, and the systems of its item."""
    file_id: str | None
    added_at: datetime


class Batches(NamedTuple):
    """Tells the responses that were added lately from those that came before them."""

    answered_again: set[str]
    """The items with a response whose system has since answered the same prompt in another file or call."""
    last_batch: set[str]
    """The items with the candidate's responses from `last_files`."""
    last_files: list[str]
    """Those that came last, if it has earlier ones too."""

    def recency(self, item_ids: Iterable[Sequence[str]], rows: int) -> Recency:
        """`item_ids` are those of the first rows. The others, up to `rows`, are unanswered prompts."""
        masks = np.zeros((2, rows), dtype=bool)
        for row, ids in enumerate(item_ids):
            masks[:, row] = not self.answered_again.isdisjoint(ids), not self.last_batch.isdisjoint(ids)
        return Recency(*masks)


def batches(raw: DuckDBPyConnection, benchmark: str, systems: Sequence[str]) -> Batches | None:
    """The candidate comes first. Return None if each system's responses all came together."""
    if not raw.execute(_HAS_BATCHES, {"benchmark": benchmark, "systems": systems}).fetchall():
        return None
    responses = list(_responses(raw, benchmark, systems))
    files = {file.file_id: file for file in stored_files(raw, benchmark) if file.read_at}
    filed = [(files[r.file_id], r.item_id) for r in responses if r.system == systems[0] and r.file_id in files]
    # A few corrected rows join the batch before them, so that they do not hide it.
    times = sorted((file.read_at for file, _ in filed if file.read_at), reverse=True)[:FEWEST_PROMPTS]
    last = [(file, item_id) for file, item_id in filed if file.read_at in times]
    return Batches(
        _answered_again(responses), {item_id for _, item_id in last}, sorted({file.source for file, _ in last})
    )


def _responses(raw: DuckDBPyConnection, benchmark: str, systems: Sequence[str]) -> Iterator[_Response]:
    """One for each of these systems in each item. In a pair that was made from outputs, each has its own origin."""
    origins: dict[tuple[str, str], dict[str, tuple[str | None, datetime]]] = defaultdict(dict)
    for record, system, *origin in raw.execute(_OUTPUTS, [benchmark, systems]).fetchall():
        output = output_of(record, "")
        origins[opening_id(output.prompt), system][transcript(output.response.text)] = tuple(origin)
    for item_id, prompt, opening, is_paired, *origin, names, texts in raw.execute(_ITEMS, [benchmark]).fetchall():
        for side, system in enumerate(names if set(names) <= set(systems) else ()):
            if source := output_in_pair(texts[side], origins[opening, system]) if is_paired else origin:
                yield _Response(item_id, system, (prompt, *sorted(names)), *source)


def _answered_again(responses: Iterable[_Response]) -> set[str]:
    """All that one file holds is of one date, whichever of its rows have changed."""
    alike, item_ids = defaultdict(list), set[str]()
    for response in responses:
        alike[response.system, response.asked].append(response)
    for group in alike.values():
        moment = max(response.added_at for response in group)
        files = {response.file_id for response in group if response.added_at == moment} - {None}
        item_ids.update(r.item_id for r in group if r.added_at < moment and r.file_id not in files)
    return item_ids
