"""The script that Streamlit runs: the pages, and what surrounds each."""

import os
from pathlib import Path

import streamlit as st

from judgehouse.app.dashboard import LABELLING_SWITCH
from judgehouse.app.dashboard.choices import following_the_url
from judgehouse.app.dashboard.parts import TERMS, notes, saying_why_not
from judgehouse.app.dashboard.warehouse import build_stamp, rows, warehouse

PAGES = {
    "overview": "Overview",
    "compare": "Compare",
    "leaderboards": "Leaderboards",
    "head": "Why this head",
    "systems": "Systems",
    "judges": "Judges",
    "items": "Items",
    "runs": "Runs",
    "sql": "SQL",
    "guidelines": "Guidelines",
}


@st.fragment(run_every=3)
def _watch_for_a_new_build(stamp: int | None) -> None:
    if build_stamp() != stamp:
        st.rerun()


st.set_page_config("judgehouse", layout="wide")
st.html(Path(__file__).with_name("style.css"))
pages = [st.Page(f"views/{name}.py", title=title) for name, title in PAGES.items()]
if os.environ.get(LABELLING_SWITCH):
    pages.append(st.Page("views/label.py", title="Label"))
page = st.navigation(pages, position="top")
stamp = build_stamp()
if stamp is None:
    st.title("Nothing is published yet")
    st.write("Add items and judge them, or import verdicts and build. This page will then fill by itself.")
    st.code("judgehouse add pairs.csv --benchmark mine\njudgehouse run", language="bash")
    st.code("judgehouse import verdicts/ --benchmark mine\njudgehouse build", language="bash")
else:
    with warehouse() as warnings:
        title, about, terms = st.columns([5, 4, 1], vertical_alignment="bottom")
        title.header(page.title, anchor=False)
        built = f"Built {rows('from build')[0]['built_at']:%Y-%m-%d %H:%M:%S} UTC"
        is_recorded = rows("from runs where command = 'recording'")
        about.caption(f"{built}{' from recorded judgments' if is_recorded else ''}", text_alignment="right")
        with terms.popover("Terms", width="stretch"):
            st.markdown("\n".join(f"- **{term}**: {meaning}" for term, meaning in TERMS.items()))
        notes(None if page.url_path == "label" else warnings)
        with following_the_url(page.title), saying_why_not():
            page.run()
_watch_for_a_new_build(stamp)
