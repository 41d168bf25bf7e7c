"""A list of items with their predictions on a target: its filters, its pages, and the item that is open."""

import uuid

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from judgehouse.app.dashboard import choices, parts
from judgehouse.app.dashboard.choices import ALL, choose, typed
from judgehouse.app.dashboard.conditions import SPLITS
from judgehouse.app.dashboard.warehouse import CLIENT, Record, has_labels, target_rows, values
from judgehouse.flows.query.schemas import OF_THE_JUDGE
from judgehouse.flows.query.systems import opponents, periods, slice_columns, systems
from judgehouse.flows.query.targets import PublishedTarget

LISTED = 200
MOST_SLICES = 50
"""A column with more values than this is rather a note than a way to slice."""

_SOURCE = """(
    select *, {outcome} as outcome from (select * exclude (label, votes) from items where benchmark = $benchmark)
    join (select item_id, label, votes, {direction} * label as true_merit from {labels}) using (item_id)
    left join (
        select item_id, verdict, value, merit, is_scored, is_wrong from {predictions}
        where judge = $judge and kind = $kind and method = $method
    ) using (item_id)
)"""
# As in `compare`, labels overrule the judge.
_AGAINST_ITS_PAIR = "if(system_b = $system, -1, 1) * if(merit is null, null, coalesce(true_merit, merit))"
_GAP = "round({0} - avg({0}) filter (system = $against) over (partition by prompt_id), 9)"
_AGAINST_ANOTHER = f"if({_GAP} is null, null, coalesce({_GAP.format('true_merit')}, {_GAP}))".format("merit")
_HAS_FAILED = f"""item_id in (
    select item_id from judgments
    where {OF_THE_JUDGE} and ends_with(protocol, $suffix) and status not in ('ok', 'skipped')
)"""
_COLUMNS = f"""
    item_id, left(prompt, 200) as prompt, left(response, 200) as response,
    coalesce(system, system_a || ' / ' || system_b) as systems, category, split, label, verdict, value,
    if({_HAS_FAILED}, 'yes', null) as failed
"""
_SHOWS = {
    "all": "true",
    "wrong": "is_wrong",
    "labelled": "is_scored",
    "no verdict": "merit is null",
    "failed": _HAS_FAILED,
    "experts disagree": """item_id in (
        select item_id from evidence
        where benchmark = $benchmark and list_contains($members, judge) and ends_with(protocol, $suffix) group by all
        having if($has_scale, max(probability) - min(probability) > 0.25, min(preference) * max(preference) < 0)
    )""",
}
_OUTCOMES = {"wins": "outcome > 0", "ties": "outcome = 0", "losses": "outcome < 0"}
_CELL = """coalesce(extra ->> ('/' || replace(replace($column, '~', '~0'), '/', '~1')), (
    select min(theme) from item_themes as themed (themed_in, themed_id)
    where $column = 'theme' and themed_in = benchmark and themed_id = item_id
), if($column in ('day', 'week'), strftime(date_trunc(if($column = 'day', 'day', 'week'), time), '%Y-%m-%d'), null),
'(none)')"""
_SEARCHED = """concat_ws(
    chr(10), item_id, prompt, category, array_to_string(reference_answers, ' '), array_to_string(extra ->> '$.*', ' '),
    *columns('^(context|response|thought|system)(_a|_b)?$')
)"""
_CONDITIONS = {
    "system": "$system in (name_a, name_b, coalesce(system, 'default'))",
    "split": "(split = 'test') = ($split = 'test')",
    "category": "coalesce(category, '(none)') = $category",
    "value": f"{_CELL} = $value",
}


def choose_item(place: DeltaGenerator, condition: Record, target: PublishedTarget, method: Record) -> Record | None:
    """Show the filters and the list, and return the open item's prediction. `place` is for the box Show."""
    wanted, given = _choose_filters(place, target)
    given |= method | {"members": condition["members"] or [""], "has_scale": bool(target.scale)}
    given |= {"suffix": target.protocol_suffix, "protocol": method["method"] + target.protocol_suffix}
    source = _SOURCE.format(
        outcome=_AGAINST_ITS_PAIR if target.is_pairwise else _AGAINST_ANOTHER,
        direction=-1 if target.is_lower_better else 1,
        labels=target.rows_of(target.schema.labels),
        predictions=target.rows_of(target.schema.predictions),
    )
    is_wrong_first = given["show"] == "labelled"
    order = "is_wrong is not true, position" if is_wrong_first else "position"
    matching = target_rows(target, f"select item_id from {source} where {wanted} order by {order}", **given)
    ids = [row["item_id"] for row in matching]

    def fetch(item_ids: list[str]) -> list[Record]:
        query = f"select {_COLUMNS} from {source} where item_id in $ids order by {order}"
        return target_rows(target, query, ids=item_ids, **given)

    query = "select item_id from items where (benchmark, item_id) = (?, ?)"
    asked = values(query, target.benchmark, choices.wanted("item"))
    if not ids:
        st.info("No item matches.")
        if not asked:
            return None
    item_id = choices.settle("item", [*ids[:1], *asked])
    start = ids.index(item_id) // LISTED * LISTED if item_id in ids else 0
    if page := ids[start : start + LISTED]:
        count = "1 item" if len(ids) == 1 else f"{len(ids):,} items"
        st.caption(f"{count}{', the wrong ones first' if is_wrong_first else ''}. Click one to open it.")
        unneeded = {} if has_labels() else {"split": None}
        _table([row | in_words(target, row) | unneeded for row in fetch(page)], item_id)
    _boxes(ids, start, item_id)
    return fetch([item_id])[0]


def in_words(target: PublishedTarget, prediction: Record) -> Record:
    """On a scale, the verdict is the value."""
    return {
        "label": target.words.label(prediction["label"]),
        "value": target.words.value(prediction["value"]),
        "verdict": None if target.scale else target.words.label(prediction["verdict"]),
    }


def sliceable(benchmark: str) -> list[str]:
    return [name for name, count in CLIENT.get().read(slice_columns, benchmark).items() if count <= MOST_SLICES]


def _choose_filters(place: DeltaGenerator, target: PublishedTarget) -> tuple[str, Record]:
    """Return SQL on the list's rows, and its parameters."""
    benchmark, places = target.benchmark, st.columns(6)
    given: Record = {"system": _narrow(places[0], "System", CLIENT.get().read(systems, benchmark))}
    others = CLIENT.get().read(opponents, benchmark, given["system"]) if given["system"] else []
    given["against"] = _narrow(places[1], "Against", others)
    given["split"] = choose(places[2], "Split", SPLITS, forgets="item")
    given["category"] = _narrow(places[3], "Category", _categories(benchmark))
    slices = _slices(benchmark)
    given["column"], given["value"] = slices.get(_narrow(places[4], "Slice", list(slices)) or "", (None, None))
    given["search"] = typed(places[5], "Search", "search", forgets="item").strip()

    has_opponent = given["against"] or (given["system"] and target.is_pairwise)
    shows = {**_SHOWS, **target.schema.filters, **(_OUTCOMES if has_opponent else {})}
    given["show"] = choose(place, "Show", list(shows), forgets="item")

    narrowed = given | {"split": None if given["split"] == "all" else given["split"]}
    conditions = [shows[given["show"]], *(sql for name, sql in _CONDITIONS.items() if narrowed[name] is not None)]
    if given["against"] and target.is_pairwise:
        conditions.append("$against in (name_a, name_b)")
    if given["search"]:
        conditions.append(f"contains(lower({_SEARCHED}), lower($search))")
    return " and ".join(f"({sql})" for sql in conditions), given


def _narrow(place: DeltaGenerator, label: str, options: list[str]) -> str | None:
    chosen = choose(place, label, [ALL, *options], forgets="item")
    return None if chosen == ALL else chosen


def _categories(benchmark: str) -> list[str]:
    names = values("select distinct coalesce(category, '(none)') from items where benchmark = ? order by 1", benchmark)
    return [] if names == ["(none)"] else names


def _slices(benchmark: str) -> dict[str, tuple[str, str]]:
    query = f"select distinct {_CELL.replace('$column', '$2')} from items where benchmark = $1 order by 1"
    columns = [name for name in (*sliceable(benchmark), *CLIENT.get().read(periods, benchmark)) if name != "category"]
    return {f"{name}: {value}": (name, value) for name in columns for value in values(query, benchmark, name)}


def _table(listed: list[Record], item_id: str) -> None:
    """Its outline is on the open item, however that was chosen."""

    def open_clicked() -> None:
        for row, _ in st.session_state[key]["selection"]["cells"]:
            choices.remember("item", listed[row]["item_id"])

    cells = [(number, "item_id") for number, row in enumerate(listed) if row["item_id"] == item_id]
    key = st.session_state.get("listing", "none yet")
    outlined = st.session_state.get(key, {}).get("selection", {}).get("cells", [])
    if key not in st.session_state or [row for row, _ in outlined] != [row for row, _ in cells]:
        # A new table, as the old one would ignore a second click on the row that it last reported.
        key = st.session_state["listing"] = f"listing-{uuid.uuid4().hex}"
    selection = {"selection_mode": "single-cell", "selection_default": {"selection": {"cells": cells}}}
    parts.table(listed, "items", most=6, key=key, on_select=open_clicked, **selection)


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
