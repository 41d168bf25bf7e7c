"""The script that Streamlit runs: the pages, and what surrounds each."""

import os
from contextlib import nullcontext
from pathlib import Path

import streamlit as st

from judgehouse.app.dashboard import LABELLING_SWITCH
from judgehouse.app.dashboard.choices import following_the_url
from judgehouse.app.dashboard.parts import FIRST_TERMS, TERMS, notes, saying_why_not, show_step
from judgehouse.app.dashboard.warehouse import build_stamp, has_labels, project, rows, warehouse
from judgehouse.flows.query.next_steps import first_step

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
NEED_LABELS = ("leaderboards", "head", "guidelines")
"""They are left out of the menu until there are any."""


@st.fragment(run_every=3)
def _watch_for_a_new_build(stamp: int | None) -> None:
    if build_stamp() != stamp:
        st.rerun()


def _heading(name: str, is_labelled: bool) -> None:
    title, about, terms = st.columns([5, 4, 1], vertical_alignment="bottom")
    title.header(name, anchor=False)
    built = f"Built {rows('from build')[0]['built_at']:%Y-%m-%d %H:%M:%S} UTC"
    is_recorded = rows("from runs where command = 'recording'")
    about.caption(f"{built}{' from recorded judgments' if is_recorded else ''}", text_alignment="right")
    with terms.popover("Terms", width="stretch"):
        st.markdown("\n".join(f"- **{term}**: {TERMS[term]}" for term in (TERMS if is_labelled else FIRST_TERMS)))


st.set_page_config("judgehouse", layout="wide")
st.html(Path(__file__).with_name("style.css"))
stamp = build_stamp()
with nullcontext(None) if stamp is None else warehouse() as warnings:
    is_labelled = stamp is not None and has_labels()
    pages = [
        st.Page(
            f"views/{name}.py",
            title=title,
            visibility="visible" if is_labelled or name not in NEED_LABELS else "hidden",
        )
        for name, title in (PAGES | ({"label": "Label"} if os.environ.get(LABELLING_SWITCH) else {})).items()
    ]
    page = st.navigation(pages, position="top")
    if stamp is None:
        st.title("Nothing is published yet")
        with saying_why_not():
            show_step(first_step(project()))
    else:
        _heading(page.title, is_labelled)
        # Each answer given there is ahead of the build, and the page itself says what its queue lacks.
        notes(None if page.url_path == "label" else warnings)
        with following_the_url(page.title), saying_why_not():
            page.run()
_watch_for_a_new_build(stamp)
