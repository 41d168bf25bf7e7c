"""What is left to judge, and what the stored calls say of the work done and of a model's token usage."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection

from judgehouse.ingest.ids import prompt_key
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.markup import shown
from judgehouse.ingest.protocols import Case, Side
from judgehouse.ingest.store.database import scalar, select
from judgehouse.ingest.store.drafts import CrossFittedGuidelines
from judgehouse.ingest.store.frame import SPLIT
from judgehouse.ingest.store.retired import IS_TO_BE_JUDGED

_IS_CURRENT = "retired_at is null and old_sides is null"
_TEXTS_AT_ONCE = 1000
_NEEDS = pa.schema(
    dict.fromkeys(("need", "seed", "limit"), pa.int64())
    | dict.fromkeys(("labelled", "is_listed", "fills_skips", "is_narrowed"), pa.bool_())
    | dict.fromkeys(("expert_ids", "item_ids", "among"), pa.list_(pa.string()))
    | dict.fromkeys(("benchmark", "first_out"), pa.string())
)
_LIMIT = 'qualify "limit" is null or row_number() over (partition by need order by position) <= "limit"'


class Scope(NamedTuple):
    """Which of a benchmark's items to judge."""

    benchmark: str
    sample: int | None = None
    """Only so many prompts, drawn with `seed`."""
    seed: int = 0
    limit: int | None = None
    """Only the first so many items."""
    labelled: bool | None = None
    """Only those with a label, or only those without."""
    item_ids: Sequence[str] | None = None
    fills_skips: bool = False
    """Even those that a head did without."""
    among: Sequence[str] | None = None
    """Only these items. Unlike those of `item_ids`, they may be ones that a head does without."""


class Need(NamedTuple):
    """The judgments of these experts, on every item in scope."""

    scope: Scope
    expert_ids: Sequence[str]


class BacklogItem(NamedTuple):
    case: Case
    lacking: list[str]
    """The ids of the experts that are still to judge it."""
    category: str | None
    systems: tuple[str | None, str | None]
    prompt_key: int


class Backlog:
    """The items that lack a judgment from any of some experts. Items never asked about come before retries.

    An item with a failed response lacks none. Nor does an old one, unless its label has measured a judge.
    A judgment is made again if its status is in `retry`, or if it was skipped and its item now has a label, or is
    listed by its id.
    Benchmarks share judgments, so one that has never skipped any does not accept another's skips.
    """

    def __init__(self, db: DuckDBPyConnection, scope: Scope, expert_ids: Sequence[str], retry: Collection[str]) -> None:
        self._db, self.benchmark = db, scope.benchmark
        self._table = _ask_of_lacking(
            db,
            [Need(scope, expert_ids)],
            retry,
            "select item_row, list(expert_id order by expert_id) as expert_ids from lacking "
            "group by item_row, position order by bool_and(failed is true), position",
        )

    def __len__(self) -> int:
        return self._table.num_rows

    def entries(self, guidelines: str | None, every: int = 1) -> Iterator[BacklogItem]:
        """Yield the items, or each `every`th of them, holding few texts at a time."""
        table = self._table.take(pa.array(range(0, len(self), every), pa.int64()))
        guidelines_for = CrossFittedGuidelines.stored(self._db, guidelines)
        for start in range(0, table.num_rows, _TEXTS_AT_ONCE):
            self._db.register("backlog", part := table.slice(start, _TEXTS_AT_ONCE))
            rows = select(
                self._db, "select rowid as item_row, * from items where rowid in (select item_row from backlog)"
            )
            self._db.unregister("backlog")
            items = {row["item_row"]: row for row in rows}
            for entry in part.to_pylist():
                item = items[entry["item_row"]]
                yield BacklogItem(
                    case_of(item, guidelines_for(item["content_id"])),
                    entry["expert_ids"],
                    item["category"],
                    (item["system_a"], item["system_b"]),
                    prompt_key(item["question_id"] or item["prompt_id"]),
                )


def backlog_sizes(db: DuckDBPyConnection, needs: Sequence[Need], retry: Collection[str]) -> list[int]:
    """Return, for each need, how many times an expert is to be asked about an item. It reads the store once."""
    if not needs:
        return []
    counts = _ask_of_lacking(db, needs, retry, "select need, count(*) as size from lacking group by all")
    sizes = {row["need"]: row["size"] for row in counts.to_pylist()}
    return [sizes.get(number, 0) for number in range(len(needs))]


def _ask_of_lacking(db: DuckDBPyConnection, needs: Sequence[Need], retry: Collection[str], query: str) -> pa.Table:
    """Run a query on `lacking`, which has a row for each need, item and expert that has not judged it."""
    rows = [
        scope._asdict()
        | {"need": number, "expert_ids": expert_ids, "is_listed": scope.item_ids is not None}
        | {"first_out": _first_out(db, scope), "is_narrowed": scope.among is not None}
        for number, (scope, expert_ids) in enumerate(needs)
    ]
    is_cut = any(scope.limit is not None for scope, _ in needs)
    db.register("needs", pa.Table.from_pylist(rows, _NEEDS))
    table = db.sql(
        f"""
        with wanted as (select need, unnest(expert_ids) as expert_id from needs),
        listed as (select distinct need, unnest(item_ids) as item_id, true as is_named from needs),
        allowed as (select distinct need, unnest(among) as item_id, true as is_allowed from needs),
        graded as (
            select distinct benchmark, item_id, content_id, true as is_graded from grades where retired_at is null
        ),
        sampled as (
            select need, benchmark, labelled, "limit", is_listed, fills_skips, items.rowid as item_row, content_id,
                position, label is not null or is_graded is true as is_labelled,
                coalesce(failure_a, failure_b) is not null as has_failed
            from items
            join (select * exclude (expert_ids, item_ids, among) from needs) using (benchmark)
            left join (from labels where retired_at is null) using (benchmark, item_id, content_id)
            left join graded using (benchmark, item_id, content_id)
            left join listed using (need, item_id)
            left join allowed using (need, item_id)
            where {IS_TO_BE_JUDGED} and (is_named or not is_listed) and (is_allowed or not is_narrowed)
                and (first_out is null or md5(seed || ':sample:' || {SPLIT}) < first_out)
        ),
        contents as materialized (
            select need, benchmark, content_id, min(item_row) as item_row, min(position) as position,
                bool_or(is_labelled or is_listed or fills_skips) as is_wanted_whole
            from (from sampled {_LIMIT if is_cut else ""})
            where not has_failed and (is_labelled = labelled or labelled is null) group by all
        ),
        made as (
            select content_id, expert_id, bool_or(list_contains($retry, status)) as failed,
                bool_or(status = 'skipped') as skipped
            from readings
            where expert_id in (select expert_id from wanted) and content_id in (select content_id from contents)
            group by all
        ),
        lacking as (
            from contents join wanted using (need) left join made using (content_id, expert_id)
            where failed is not false or (skipped and (
                is_wanted_whole or benchmark not in (select benchmark from stopping_rules where retired_at is null)
            ))
        )
        {query}
        """,
        params={"retry": list(retry)},
    ).to_arrow_table()
    db.unregister("needs")
    return table


def in_sample(db: DuckDBPyConnection, scope: Scope, is_current: str = _IS_CURRENT) -> str:
    """Return SQL on `split_id` and `prompt_id` that holds for the prompts that a backlog of this scope may draw.

    `is_current` is SQL on `items`, which differs between the store and the warehouse.
    """
    first_out = _first_out(db, scope, is_current)
    return f"{lot_of(scope)} < '{first_out}'" if first_out else "true"


def _first_out(db: DuckDBPyConnection, scope: Scope, is_current: str = _IS_CURRENT) -> str | None:
    """Return the lot of the first prompt that the sample leaves out. Old items take up no place in it."""
    counting = f"from items where benchmark = ? and {is_current}"
    query = f"select distinct {lot_of(scope)} {counting} order by 1 offset ? limit 1"
    return scalar(db, query, scope.benchmark, scope.sample) if scope.sample else None


def lot_of(scope: Scope) -> str:
    return f"md5({scope.seed} || ':sample:' || {SPLIT})"


def case_of(item: dict[str, Any], guidelines: str | None) -> Case:
    """`item` is a row of `items`."""
    order = "ba" if item["flipped"] else "ab"[: len(KINDS[item["kind"]].responses)]
    sides = tuple(
        Side(shown(item[f"response_{side}"], item[f"thought_{side}"], guidelines), item[f"context_{side}"])
        for side in order
    )
    references = tuple(item["reference_answers"] or ())
    return Case(item["content_id"], item["prompt"], sides, references, item["context"], guidelines)


_RECENT_CALLS = 20_000


class Usage(NamedTuple):
    """Each is None until the model has answered enough calls to tell."""

    characters_per_token: float | None
    written_tokens: float | None
    """The mean length of a generated text."""
    verdict_tokens: float | None
    """The mean length of a verdict, with the thought before it."""
    tokens_per_second: float | None


class CallCounts(NamedTuple):
    stored: int
    too_long: int
    outdated: int


def past_usage(db: DuckDBPyConnection, model_id: str) -> Usage:
    (row,) = select(
        db,
        f"""
        with recent as (
            from calls where model_id = ? and prompt_tokens > 0 and error is null and messages != []
            order by rowid desc limit {_RECENT_CALLS}
        ),
        parts as (select unnest(flatten(list_transform(messages, lambda m: m.text_ids))) as text_id from recent),
        runs as (
            select sum(prompt_tokens + completion_tokens) as tokens,
                epoch(max(answered_at) - min(answered_at)) as seconds
            from recent group by run_id having count(*) >= 10
        )
        select
            (select sum(length(text)) from parts join texts using (text_id))
                / (select sum(prompt_tokens) from recent) as characters_per_token,
            (select avg(completion_tokens) from recent where labels = []) as written_tokens,
            (select avg(completion_tokens) from recent where labels != []) as verdict_tokens,
            (select sum(tokens) / nullif(sum(seconds), 0) from runs) as tokens_per_second
        """,
        model_id,
    )
    return Usage(**row)


def count_calls(db: DuckDBPyConnection, scope: Scope, judge: str, expert_ids: Sequence[str]) -> CallCounts:
    """Count the calls behind a judge's finished judgments on a benchmark.

    Those are outdated that were made for an item's earlier texts, or by an expert that is asked no more.
    """
    (row,) = select(
        db,
        """
        with contents as (
            select content_id, bool_or(items.retired_at is null) as is_current,
                bool_or(label is not null or (item_id, content_id) in (
                    select (item_id, content_id) from grades where benchmark = $1 and retired_at is null
                )) as is_labelled
            from items left join (from labels where retired_at is null) using (benchmark, item_id, content_id)
            where benchmark = $1 group by all
        ),
        experts as (select expert_id from assignments where benchmark = $1 and judge = $2 union select unnest($3)),
        made as (
            select content_id, expert_id, status, unnest(call_ids) as call_id,
                is_current and list_contains($3, expert_id) as counts
            from readings join contents using (content_id) semi join experts using (expert_id)
            where is_labelled = $4 or $4 is null
            qualify not bool_or(status = 'error') over (partition by content_id, expert_id)
        ),
        judged as (
            select bool_or(counts) as counts, bool_and(status = 'too_long') as is_long from made group by call_id
        )
        select count(*) filter (counts and not is_long) as stored, count(*) filter (counts and is_long) as too_long,
            count(*) filter (not counts) as outdated
        from judged
        """,
        scope.benchmark,
        judge,
        list(expert_ids),
        scope.labelled,
    )
    return CallCounts(**row)
