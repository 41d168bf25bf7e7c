"""Guidelines: whether their last edit helped."""

import streamlit as st

from judgehouse import Reporter, StoreBusyError
from judgehouse.app.client import Client
from judgehouse.app.dashboard import parts
from judgehouse.app.dashboard.warehouse import project
from judgehouse.flows.messages.labelling import NO_EDIT, answers

try:
    report = Client(project().root, Reporter()).guidelines()
except StoreBusyError as error:
    parts.notes([str(error)])
else:
    if not report.table.rows:
        st.info(NO_EDIT)
    for (benchmark, judge), notes in report.notes.items():
        rows = [row for row in report.table.records if (row["benchmark"], row["judge"]) == (benchmark, judge)]
        parts.notes(answers(rows))
        parts.table([{name: value for name, value in row.items() if name not in report.by} for row in rows])
        st.caption(" ".join(notes))
