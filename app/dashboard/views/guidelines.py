"""Guidelines: the last draft of `align`, to edit, and whether the last edit helped."""

import streamlit as st

from judgehouse import Reporter, StoreBusyError
from judgehouse.app.client import Client
from judgehouse.app.dashboard import parts
from judgehouse.app.dashboard.warehouse import project
from judgehouse.flows.messages.labelling import NO_EDIT, answers
from judgehouse.flows.query.alignment import Alignment
from judgehouse.flows.query.report import Report
from judgehouse.ingest.store.call_cache import if_free


def draft(alignment: Alignment) -> None:
    page, key = alignment.page, f"draft {alignment.benchmark} {alignment.drafted_at}"
    st.text(f"{alignment.judge} on {alignment.benchmark}, drafted on {alignment.drafted_at:%Y-%m-%d %H:%M} UTC")
    parts.headline(page.verdict)
    st.text("\n".join([page.reason, *page.details]))
    if alignment.lines and not alignment.applied_in:
        edited = st.text_area("The draft, to edit", "\n".join(alignment.lines), key=key, height="content")
        st.download_button("Download these lines", f"{edited}\n", "guidelines.md", key=f"{key} download")
        st.caption("Add them to the benchmark's `guidelines` file and run. This page then tests them as you left them.")
    if items := alignment.item_table.records:
        parts.table(items, most=6)


def edits(report: Report) -> None:
    if not report.table.rows:
        st.info(NO_EDIT)
    for (benchmark, judge), notes in report.notes.items():
        rows = [row for row in report.table.records if (row["benchmark"], row["judge"]) == (benchmark, judge)]
        parts.notes(answers(rows))
        parts.table(
            [{name: value for name, value in row.items() if name not in (*report.by, "is_current")} for row in rows]
        )
        st.caption(" ".join(notes))


@st.fragment(run_every=2)
def wait_for_the_store() -> None:
    with if_free(project()) as raw:
        is_free = raw is not None
    if is_free:
        st.rerun()


try:
    client = Client(project().root, Reporter())
    tested, alignments = client.guidelines(), client.last_alignments()
except StoreBusyError:
    parts.notes(["Another command holds the store. This page will fill once that has ended."])
    wait_for_the_store()
else:
    edits(tested)
    if alignments:
        parts.section("Drafts", "What `judgehouse align` last drafted from the labels, and how that did.")
    for each in alignments:
        draft(each)
