"""The filters on a list of items. Each is a choice, and a condition in SQL."""

from collections.abc import Mapping

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from judgehouse.app.dashboard.choices import ALL, choose, typed
from judgehouse.app.dashboard.warehouse import CLIENT, Record, values
from judgehouse.flows.query.systems import opponents, slice_columns, systems
from judgehouse.ingest.kinds import KINDS

SPLITS = ("all", "development", "test")
MOST_SLICES = 50
"""A column with more values than this is rather a note than a way to slice."""

_OUTCOMES = {"wins": "outcome > 0", "ties": "outcome = 0", "losses": "outcome < 0"}
_CELL = "coalesce(extra ->> ('/' || replace(replace($column, '~', '~0'), '/', '~1')), '(none)')"
_CONDITIONS = {
    "system": "$system in (name_a, name_b, coalesce(system, 'default'))",
    "split": "(split = 'test') = ($split = 'test')",
    "category": "coalesce(category, '(none)') = $category",
    "value": f"{_CELL} = $value",
}


def choose_filters(place: DeltaGenerator, condition: Record, shows: Mapping[str, str]) -> tuple[str, Record]:
    """Return SQL on a list's rows, and its parameters. `shows` are the kind's own filters, which go in `place`."""
    benchmark, kind, places = condition["benchmark"], KINDS[condition["kind"]], st.columns(6)
    given: Record = {"system": _narrow(places[0], "System", CLIENT.get().read(systems, benchmark))}
    others = CLIENT.get().read(opponents, benchmark, given["system"]) if given["system"] else []
    given["against"] = _narrow(places[1], "Against", others)
    given["split"] = choose(places[2], "Split", SPLITS, forgets="item")
    given["category"] = _narrow(places[3], "Category", _categories(benchmark))
    slices = _slices(benchmark)
    given["column"], given["value"] = slices.get(_narrow(places[4], "Slice", list(slices)) or "", (None, None))
    given["search"] = typed(places[5], "Search", "search", forgets="item").strip()

    has_opponent = given["against"] or (given["system"] and kind.is_swappable)
    shows = {**shows, **(_OUTCOMES if has_opponent else {})}
    given["show"] = choose(place, "Show", list(shows), forgets="item")

    narrowed = given | {"split": None if given["split"] == "all" else given["split"]}
    conditions = [shows[given["show"]], *(sql for name, sql in _CONDITIONS.items() if narrowed[name] is not None)]
    if given["against"] and kind.is_swappable:
        conditions.append("$against in (name_a, name_b)")
    if given["search"]:
        texts = ", ".join(kind.texts).replace("reference_answers", "array_to_string(reference_answers, ' ')")
        conditions.append(f"contains(lower(concat_ws(' ', item_id, {texts})), lower($search))")
    return " and ".join(f"({sql})" for sql in conditions), given


def sliceable(benchmark: str) -> list[str]:
    return [name for name, count in CLIENT.get().read(slice_columns, benchmark).items() if count <= MOST_SLICES]


def _narrow(place: DeltaGenerator, label: str, options: list[str]) -> str | None:
    chosen = choose(place, label, [ALL, *options], forgets="item")
    return None if chosen == ALL else chosen


def _categories(benchmark: str) -> list[str]:
    found = values("select distinct coalesce(category, '(none)') from items where benchmark = ? order by 1", benchmark)
    return [] if found == ["(none)"] else found


def _slices(benchmark: str) -> dict[str, tuple[str, str]]:
    query = f"select distinct {_CELL.replace('$column', '$2')} from items where benchmark = $1 order by 1"
    columns = [name for name in sliceable(benchmark) if name != "category"]
    return {f"{name}: {value}": (name, value) for name in columns for value in values(query, benchmark, name)}
