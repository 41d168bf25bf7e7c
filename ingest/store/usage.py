"""What stored calls say about a model's appetite, and about work already done."""

from collections.abc import Sequence
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.backlog import Scope
from judgehouse.ingest.store.database import select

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
