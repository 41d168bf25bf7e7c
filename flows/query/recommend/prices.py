"""What each expert takes to judge one item."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.query.recommend.result import Unit
from judgehouse.heads.evidence import ExpertName
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.warehouse import fetch, kind_of

CHARACTERS_IN_A_TOKEN = 4
INSTRUCTION_TOKENS = 100

_SPENT = """
    with asked as (
        select judge, protocol, count(*) as items from evidence where benchmark = $1 and not is_skipped group by all
    )
    select judge, protocol, calls / asked.items, prompt_tokens / asked.items, completion_tokens / asked.items,
        asked.items
    from asked left join (select *, method as protocol from costs where benchmark = $1 and kind = 'protocol')
        using (judge, protocol)
    order by all
"""
_CACHED = """
    select judge, protocol, coalesce(sum(cached_tokens), 0), coalesce(sum(cache_write_tokens), 0) from (
        select distinct judge, protocol, call_id, calls.cached_tokens, calls.cache_write_tokens
        from judgments join judgment_calls using (judgment_id) join calls using (call_id)
        where benchmark = ? and (calls.cached_tokens > 0 or calls.cache_write_tokens > 0)
    )
    group by all
"""
_REPLIES = """
    select judge, protocol, coalesce(avg(length(reply)), 0) from judgments
    where benchmark = ? and list_contains(?, judge) group by all
"""


class Bill(NamedTuple):
    """None stands for an amount that is not known."""

    cost: float | None
    tokens: float | None
    calls: float | None
    is_estimate: bool = False
    """Its verdicts came without token counts, so its cost goes by the length of the texts."""


def bills(db: DuckDBPyConnection, settings: Settings, benchmark: str) -> dict[ExpertName, Bill]:
    """At the prices that the settings have now, whatever they were at the last build."""
    tariffs = {name: judge.tariff for name, judge in settings.judges.items() if judge.tariff}
    spent = fetch(db, _SPENT, [benchmark]).rows
    uncounted = sorted({judge for judge, _, _, read, _, _ in spent if read is None} & tariffs.keys())
    shown, replies = _lengths(db, benchmark, uncounted) if uncounted else (0.0, {})
    cached = {ExpertName(judge, protocol): counts for judge, protocol, *counts in fetch(db, _CACHED, [benchmark]).rows}
    found = {}
    for judge, protocol, calls, read, written, items in spent:
        name, tokens = ExpertName(judge, protocol), None if read is None else read + (written or 0)
        if is_estimate := bool(judge in uncounted and read is None and calls):
            read, written = calls * (shown + INSTRUCTION_TOKENS), calls * max(replies.get(name, 0), 1)
        cost = None
        if read is not None and judge in tariffs:
            rates = tariffs[judge].for_prompt(read / (calls or 1))
            cost = rates.of(read, written or 0, *(count / items for count in cached.get(name, ())))
        found[name] = Bill(cost, tokens, calls, is_estimate)
    return found


def common_unit(own: Sequence[Bill]) -> Unit:
    units: tuple[Unit, ...] = ("cost", "tokens")
    return next((unit for unit in units if all(getattr(bill, unit) is not None for bill in own)), "calls")


def _lengths(db: DuckDBPyConnection, benchmark: str, judges: list[str]) -> tuple[float, Mapping[ExpertName, float]]:
    """Return the mean tokens of an item's texts, and of each expert's replies."""
    texts = ", ".join(f"{column}::varchar" for column in kind_of(db, benchmark).texts)
    ((shown,),) = fetch(db, f"select avg(length(concat({texts}))) from items where benchmark = ?", [benchmark]).rows
    replies = fetch(db, _REPLIES, [benchmark, judges]).rows
    return shown / CHARACTERS_IN_A_TOKEN, {ExpertName(j, p): size / CHARACTERS_IN_A_TOKEN for j, p, size in replies}
