"""What comes before the first item: a name and a queue."""

import streamlit as st

from judgehouse import InputError, Reporter
from judgehouse.app.client import Client
from judgehouse.app.dashboard import parts
from judgehouse.app.dashboard.choices import choose
from judgehouse.app.dashboard.labelling.screen import Screen
from judgehouse.app.dashboard.warehouse import project, values
from judgehouse.uses.labelling import QueueName

_QUEUES: dict[QueueName, tuple[str, str]] = {
    "random": ("A random sample", "Unlabelled items. Your labels correct `compare` and `check`, wherever you stop."),
    "disagreements": ("Where judge and label disagree", "A second look, to learn what the guidelines should say."),
}


def start() -> None:
    """Put a sitting in the session. No field stays on the page after that, as it would swallow the keys."""
    place = st.container(width=640)
    benchmarks = values("select benchmark from conditions group by all order by max(items - labelled) desc, benchmark")
    benchmark = choose(place, "Benchmark", benchmarks)
    titles, captions = zip(*_QUEUES.values(), strict=True)
    queue = list(_QUEUES)[titles.index(place.radio("Queue", titles, captions=captions))]
    judge = None
    if queue == "disagreements":
        judge = choose(place, "Judge", values("select judge from conditions where benchmark = ? order by 1", benchmark))
    named = "select distinct unnest([system_a, system_b, system]) as name from items where benchmark = ?"
    known = values(f"from ({named}) where name is not null order by 1", benchmark)
    with place.form("start", border=False):
        systems = st.multiselect("Only these systems", known, placeholder="All") if len(known) > 1 else []
        name = st.text_input("Your name", st.session_state.get("annotator", ""), max_chars=100)
        if not st.form_submit_button("Start", type="primary"):
            return
    try:
        client = Client(project().root, Reporter())
        sitting = client.label(name, benchmark=benchmark, queue=queue, system=systems, judge=judge)
    except InputError as error:
        parts.notes([str(error)])
    else:
        st.session_state.update(annotator=name, screen=Screen(sitting))
        st.rerun()
