"""A query box over the warehouse."""

import io
import uuid
from typing import Any

import pandas as pd
import streamlit as st

from judgehouse.app.dashboard import choices, parts, sandbox
from judgehouse.app.dashboard.warehouse import build_stamp, project, rows
from judgehouse.ingest.store.warehouse import Table
from judgehouse.ingest.writing import distinct, to_json, write_csv, write_json

EXAMPLES = {
    "The items of each category": """select benchmark, category, count(*) as items
from items
group by all
order by all""",
    "The best method of each judge": """select benchmark, judge, method, accuracy, ci_low, ci_high
from leaderboard
where split = 'all' and kind != 'bound'
qualify rank() over (partition by benchmark, judge order by accuracy desc) = 1
order by all""",
    "The surest mistakes": """select benchmark, judge, item_id, label, probability, prompt
from predictions join items using (benchmark, item_id)
where method = 'baer' and label * score < 0
order by abs(probability - 0.5) desc
limit 20""",
    "Accuracy by a column of your file": """select benchmark, judge, extra ->> 'subset' as subset, count(*) as n,
    avg(coalesce(1 + sign(score) * label, 0) / 2) as accuracy
from predictions join items using (benchmark, item_id)
where method = 'baer' and label != 0
group by all
order by all""",
    "Replies that gave no verdict": """select benchmark, item_id, judge, protocol, status, reply
from judgments
where status not in ('ok', 'skipped')
limit 100""",
    "The exact messages of a call": """select role, content
from call_messages
where call_id = (select min(call_id) from calls)
order by position""",
    "Grades furthest from their labels": """select benchmark, judge, criterion, item_id, grades.label, value, response
from rubric_predictions as grades join items using (benchmark, item_id) join criteria using (benchmark, criterion)
where method = 'baer' and value - grades.label is not null
order by abs(value - grades.label) / coalesce(scale_high - scale_low, 1) desc
limit 20""",
}


@st.cache_data(max_entries=8, show_spinner="Running")
def answer(query: str, warehouse: str, stamp: int | None, click: str) -> sandbox.SandboxReply:
    """The other arguments say when it must be run again."""
    return sandbox.run_query(project().warehouse, query)


def result(table: Table) -> None:
    columns = {name: shown([row[place] for row in table.rows]) for place, name in enumerate(distinct(table.columns))}
    plain = st.column_config.NumberColumn(format="plain")
    config = {name: plain for name, column in columns.items() if column.dtype.kind == "f"}
    st.dataframe(pd.DataFrame(columns), hide_index=True, column_config=config)


def shown(cells: list[Any]) -> pd.Series:
    """A column becomes text where a browser's numbers could not hold every digit."""
    given = [cell for cell in cells if cell is not None]
    if all(type(cell) is int and abs(cell) <= 2**53 for cell in given):
        return pd.Series(cells, dtype="Int64")
    if len(kinds := set(map(type, given))) == 1 and kinds <= {float, bool, str}:
        return pd.Series(cells)
    return pd.Series([cell if cell is None or isinstance(cell, str) else to_json(cell) for cell in cells])


def downloads(table: Table) -> None:
    for label, write, bom in (("CSV", write_csv, "\ufeff"), ("JSON", write_json, "")):
        write(file := io.StringIO(), *table)
        st.download_button(label, bom + file.getvalue(), f"query.{label.lower()}", on_click="ignore", width="stretch")


def table_descriptions() -> None:
    tables = rows(
        "select if(schema_name = 'main', '', schema_name || '.') || table_name as name, comment "
        "from (select * exclude (view_name), view_name as table_name from duckdb_views() "
        "union all by name from duckdb_tables()) "
        "where database_name = 'warehouse' and not internal order by name != 'items', name"
    )
    described = {row["name"]: row["comment"] or "" for row in tables}
    name = choices.choose(st.container(), "Table", list(described))
    st.text(described[name])
    columns = rows(
        "select column_name, comment from duckdb_columns() where database_name = 'warehouse' "
        "and if(schema_name = 'main', '', schema_name || '.') || table_name = ? order by column_index",
        name,
    )
    st.container(height=460).text("\n\n".join(f"{c['column_name']}: {c['comment'] or ''}" for c in columns))


def query_box() -> None:
    example = choices.choose(st.container(), "Example", list(EXAMPLES), forgets="query")
    query = choices.typed(st.container(), "Query", "query", EXAMPLES[example], lines=7)
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Run", type="primary") or "click" not in st.session_state:
            st.session_state["click"] = uuid.uuid4().hex
        # The click that opens this also sends an edited query, and the files of the one before go at once.
        files = st.popover("Download").empty()
        st.caption(f"A query can only read these tables. It stops at {sandbox.SECONDS} s or {sandbox.ROWS:,} rows.")
    files.caption("The query is running.")
    table, is_cut, problem = answer(query, str(project().warehouse), build_stamp(), st.session_state["click"])
    if table is None:
        files.caption("The query has no result.")
        parts.text(str(problem))
        return
    with files.container():
        downloads(table)
    if is_cut:
        st.warning(f"Only the first {sandbox.ROWS:,} rows are here. `judgehouse export` writes them all.")
    if table.columns == ["explain_key", "explain_value"]:
        parts.text("\n".join(plan for _, plan in table.rows))
    else:
        result(table)


left, right = st.columns([5, 2], gap="large")
with left:
    query_box()
with right:
    table_descriptions()
