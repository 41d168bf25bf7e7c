"""Links from a figure to the items behind it. A table or a chart makes one of each record's `link`."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from streamlit.delta_generator import DeltaGenerator

from judgehouse.app.dashboard.warehouse import Record


def to_items(scope: Record, **filters: Any) -> str:
    """The filters are the choices of the page of items. One that is None is left out."""
    return f"items?{urlencode(_query(scope | filters))}"


def of_methods(methods: Sequence[Record], scope: Record) -> list[Record]:
    """Link the rows of a leaderboard. A bound has no verdicts to list."""
    return [
        row | {"link": None if row["kind"] == "bound" else to_items(scope, method=row["method"], show="labelled")}
        for row in methods
    ]


def of_ranking(scope: Record, chosen: Record) -> Record:
    """Return the filters for a ranking that was chosen, which may be the labels' own."""
    if chosen["judge"] == "labels":
        return scope | {"show": "labelled"}
    return scope | {"judge": chosen["judge"], "method": chosen["name"]}


def of_slice(column: str, value: str) -> Record:
    return {"category": value} if column == "category" else {"slice": f"{column}: {value}"}


def page(place: DeltaGenerator, name: str, label: str, scope: Record, **choices: Any) -> None:
    """The label is Markdown, so it must hold no text of the user's."""
    place.page_link(f"views/{name}.py", label=f":blue[**{label} →**]", query_params=_query(scope | choices))


def to_mistakes(place: DeltaGenerator, scope: Record) -> None:
    page(place, "items", "See where it is wrong", scope, show="wrong")


def _query(choices: Record) -> dict[str, str]:
    return {key: str(value) for key, value in choices.items() if value is not None}
