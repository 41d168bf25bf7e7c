"""A list of items of any kind, in pages, of which one is open."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from judgehouse.app.dashboard import choices, parts
from judgehouse.app.dashboard.choices import ALL, choose, typed
from judgehouse.app.dashboard.warehouse import CLIENT, Record, rows_by_name, values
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


LISTED = 200

OF_THE_JUDGE = """
    benchmark = $benchmark and list_contains($members, judge)
    and ($kind != 'protocol' or (judge = $judge and split_part(protocol, ':', 1) = $method))
"""
"""SQL on `judgments` or `evidence`: the rows of the chosen expert, or else of them all."""
FAILED = f"select item_id from judgments where {OF_THE_JUDGE} and status not in ('ok', 'skipped')"

# As in `compare`, labels overrule the judge.
_AGAINST_ITS_PAIR = "if(system_b = $system, -1, 1) * if(worth is null, null, coalesce(true_worth, worth))"
_GAP = "round({0} - avg({0}) filter (system = $against) over (partition by prompt_id), 9)"
_AGAINST_ANOTHER = f"if({_GAP} is null, null, coalesce({_GAP.format('true_worth')}, {_GAP}))".format("worth")


class Listing(NamedTuple):
    source: str
    """SQL for the items, with the method's verdict as a number `worth`, the label as `true_worth`, and `is_wrong`."""
    columns: str
    shows: Mapping[str, str]
    """The choices under Show, each with its SQL."""
    parameters: Record
    in_words: Callable[[Record], Record] = dict


def choose_item(place: DeltaGenerator, condition: Record, listing: Listing, described_by: str) -> Record | None:
    """Show the filters and the list, and return the open item's row. `place` is for the box Show."""
    wanted, given = choose_filters(place, condition, listing.shows)
    given |= listing.parameters | {"benchmark": condition["benchmark"], "members": condition["members"] or [""]}
    outcome = _AGAINST_ITS_PAIR if KINDS[condition["kind"]].is_swappable else _AGAINST_ANOTHER
    source = f"(select *, {outcome} as outcome from ({listing.source}))"
    order = "is_wrong is not true, position" if given["show"] == "labelled" else "position"
    ids = [
        row["item_id"] for row in rows_by_name(f"select item_id from {source} where {wanted} order by {order}", given)
    ]

    def fetch(item_ids: list[str]) -> list[Record]:
        query = f"select {listing.columns} from {source} where item_id in $ids order by {order}"
        return [listing.in_words(row) for row in rows_by_name(query, given | {"ids": item_ids})]

    asked = values("select item_id from items where (benchmark, item_id) = (?, ?)", *_asked(condition))
    if not ids:
        st.info("No item matches.")
        if not asked:
            return None
    item_id = choices.settle("item", [*ids[:1], *asked])
    start = ids.index(item_id) // LISTED * LISTED if item_id in ids else 0
    if page := ids[start : start + LISTED]:
        said = f"{len(ids):,} item{'s' * (len(ids) > 1)}{', the wrong ones first' * (given['show'] == 'labelled')}."
        st.caption(f"{said} Click one to open it.")
        _table(fetch(page), described_by)
    _boxes(ids, start, item_id)
    return fetch([item_id])[0]


def _asked(condition: Record) -> tuple[str, str | None]:
    return condition["benchmark"], choices.wanted("item")


def _table(listed: list[Record], described_by: str) -> None:
    def open_clicked() -> None:
        for row, _ in st.session_state["listing"].selection.cells:
            choices.remember("item", listed[row]["item_id"])

    parts.table(listed, described_by, most=6, key="listing", on_select=open_clicked, selection_mode="single-cell")


def _boxes(ids: list[str], start: int, item_id: str) -> None:
    """The page is always that of the open item, so to turn it opens another."""
    item, page, note = st.columns([2, 1, 1], vertical_alignment="center")
    listed = ids[start : start + LISTED]
    if item_id not in listed:
        listed = [item_id, *listed]
        note.caption("The filters leave this item out.")
    choices.select(item, "Item", listed, "item", item_id, lambda new: choices.remember("item", new))
    if len(ids) > LISTED:
        firsts = {f"{at + 1:,} to {min(at + LISTED, len(ids)):,}": ids[at] for at in range(0, len(ids), LISTED)}
        names = list(firsts)
        choices.select(
            page, "Page", names, "page", names[start // LISTED], lambda new: choices.remember("item", firsts[new])
        )
