"""What is said of a chosen head, for every kind of item."""

from collections.abc import Sequence
from datetime import datetime

import streamlit as st

from judgehouse.app.dashboard import parts
from judgehouse.app.dashboard.parts import TERMS
from judgehouse.app.dashboard.warehouse import Record
from judgehouse.app.figures import number
from judgehouse.flows.messages.phrases import baer_beside_its_head


def introduce(chosen: str, head_id: str, source: str, labels: int, frozen_at: datetime) -> None:
    parts.headline(f"baer is {chosen}.")
    version = f"Version {head_id} ({source}), from {labels:,} development labels, frozen on {frozen_at:%Y-%m-%d}."
    st.text(f"{TERMS.get(chosen, '').replace('`', '')} {version}".strip())


def why_baer_differs(condition: Record, methods: Sequence[Record], measure: str = "accuracy") -> list[str]:
    """`methods` are rows of a leaderboard. Return a note if `baer` and the head that it stands for differ there."""
    figures = {row["method"]: number(row[measure], measure) for row in methods if row["kind"] != "protocol"}
    baer, own = figures.get("baer"), figures.get(condition["chosen"])
    return [baer_beside_its_head(condition["chosen"], baer, own)] if baer and own and baer != own else []
