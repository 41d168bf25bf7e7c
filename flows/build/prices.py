"""The prices that a build applies: the user's own, and the list's of each day for calls that have no cost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time
from itertools import groupby, pairwise

from duckdb import DuckDBPyConnection

from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.settings.prices import Price, Rates, list_price
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.database import Row

_UNPRICED_DAYS = "select answered_at::date from calls where cost is null union select added_at::date from imports"
_ANY_LENGTH = 2**62


def price_rows(raw: DuckDBPyConnection, settings: Settings) -> list[Row]:
    """Return the rows of `settings.prices`."""
    days = [day for (day,) in raw.execute(_UNPRICED_DAYS).fetchall()]
    rows = [{"judge": name, **row} for name, judge in settings.judges.items() for row in _rows(judge, days)]
    by_model = defaultdict[str | None, list[list[Row]]](list)
    judging = {judge.model for judge in settings.judges.values()}
    for entry in (*settings.judges.values(), *(own for own in settings.systems.values() if own.model not in judging)):
        by_model[entry.model].append(list(_rows(entry, days)))
    # Two prices for one model leave it open which a call was made at, so it keeps the cost that it has.
    agreed = {model: first for model, (first, *others) in by_model.items() if all(own == first for own in others)}
    return [*rows, *({"model": model, **row} for model, own in agreed.items() for row in own)]


def _rows(entry: ModelSettings, days: Sequence[date]) -> Iterator[Row]:
    start = (entry.price and entry.price.since) or date.min
    runs = groupby(sorted({*days, start}), key=lambda day: _price_on(entry, day))
    changes = [(datetime.combine(next(own), time.min), price) for price, own in runs]
    for (since, price), (until, _) in pairwise([*changes, (datetime.max, None)]):
        if price:
            span = {"from_time": since, "until_time": until, "is_own": price is entry.price}
            lengths = [-1, *sorted({tier.over for tier in price.tiers or ()}), _ANY_LENGTH]
            for over, up_to in pairwise(lengths):
                yield span | {"over_tokens": over, "up_to_tokens": up_to} | _columns(price.for_prompt(up_to))


def _price_on(entry: ModelSettings, day: date) -> Price | None:
    if entry.price and day >= (entry.price.since or day):
        return entry.price
    if not (entry.habits.prices and entry.model):
        return None
    return list_price(entry.habits.prices, entry.model, datetime.combine(day, time(12), UTC))


def _columns(rates: Rates) -> dict[str, float]:
    cache = {"cached_price": rates.cached, "cache_write_price": rates.written}
    return {"input_price": rates.input, "output_price": rates.output, **cache}
