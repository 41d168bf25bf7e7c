"""What the visitor has chosen. It follows them from page to page, and the URL shows it.

The session holds the truth, as the browser's URL can be a moment behind. The URL is read only on arriving by it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from judgehouse.app.dashboard.parts import TERMS

ALL = "(all)"


@dataclass
class _Memory:
    chosen: dict[str, str] = field(default_factory=dict)
    """By hand or by a link. A default is not among them, so that it can follow the benchmark."""
    shown: dict[str, str] = field(default_factory=dict)
    """What the page that is being drawn has settled on."""
    defaults: dict[str, tuple[list[str], str]] = field(default_factory=dict)
    """Each of the open page's, after the choices that came before it. It stays while they do, whatever is built."""
    page: str | None = None
    url: dict[str, str] = field(default_factory=dict)
    link: dict[str, str] = field(default_factory=dict)
    """The query that the visitor has just arrived by."""
    notes: dict[str, str] = field(default_factory=dict)
    """That query, until the visitor acts or leaves the page."""
    has_acted: bool = False
    is_new_page: bool = False
    slips: DeltaGenerator | None = None


def _memory() -> _Memory:
    return st.session_state.setdefault("choices", _Memory())


@contextmanager
def following_the_url(page: str) -> Iterator[None]:
    memory, url = _memory(), st.query_params.to_dict()
    memory.is_new_page = page != memory.page
    if memory.is_new_page or (url != memory.url and not memory.has_acted):
        memory.chosen, memory.link = memory.chosen | url, url
    if memory.is_new_page or memory.link:
        memory.defaults, memory.notes = {}, memory.link
    earlier = memory.shown
    memory.page, memory.url, memory.has_acted, memory.shown, memory.slips = page, url, False, {}, st.container()
    yield
    others = {key: value for key, value in st.query_params.items() if key not in earlier | memory.shown}
    memory.link, memory.url = {}, others | {key: value for key, value in memory.shown.items() if value not in ("", ALL)}
    if memory.url != st.query_params.to_dict():
        st.query_params.from_dict(memory.url)


def wanted(key: str) -> str | None:
    """A link describes its whole page, so what it leaves out is not filled in from earlier choices."""
    memory = _memory()
    if memory.link and key not in memory.link:
        memory.chosen.pop(key, None)
    return memory.chosen.get(key)


def came_with(key: str) -> str | None:
    """Return a part of the URL that is no choice. It lasts only while the visitor changes nothing."""
    memory = _memory()
    memory.shown[key] = memory.notes.get(key, "")
    return memory.shown[key] or None


def remember(key: str, value: str, forgets: str | None = None) -> None:
    """For a widget's callback. `forgets` is a choice that this one outdates."""
    memory = _memory()
    memory.chosen[key], memory.link, memory.notes, memory.has_acted = value, {}, {}, True
    memory.chosen.pop(forgets or "", None)


def settle(key: str, options: Sequence[str]) -> str:
    """Return what is wanted, or else the first option. Say so if a link names something that is not there."""
    memory, asked = _memory(), wanted(key)
    before = [value for name, value in memory.shown.items() if name != key]
    then, default = memory.defaults.get(key, ([], options[0]))
    if then != before or default not in options:
        default = options[0]
    memory.defaults[key] = before, default
    value = memory.shown[key] = asked if asked is not None and asked in options else default
    if memory.link.get(key, value) != value and memory.slips:
        line = memory.slips.container(border=True, horizontal=True, vertical_alignment="center")
        line.badge("Not found", color="orange")
        line.text(f"This link asks for the {key} {asked}, which is not here. You are seeing {value} instead.")
    return value


def choose(
    place: DeltaGenerator, label: str, options: Sequence[str], key: str | None = None, forgets: str | None = None
) -> str:
    key = key or label.lower()
    return select(place, label, options, key, settle(key, options), lambda new: remember(key, new, forgets))


def select(
    place: DeltaGenerator, label: str, options: Sequence[str], key: str, value: str, on_change: Callable[[str], None]
) -> str:
    """A select box that shows `value`."""
    _fill(key, value)
    place.selectbox(label, options, key=key, on_change=lambda: on_change(st.session_state[key]), help=TERMS.get(key))
    return value


def typed(
    place: DeltaGenerator, label: str, key: str, default: str = "", lines: int = 1, forgets: str | None = None
) -> str:
    value = default if (asked := wanted(key)) is None else asked
    _memory().shown[key] = "" if value == default else value
    _fill(key, value)

    def keep() -> None:
        remember(key, st.session_state[key], forgets)

    if lines > 1:
        place.text_area(label, key=key, on_change=keep, height=28 * lines)
    else:
        place.text_input(label, key=key, on_change=keep)
    return value


def _fill(key: str, value: str) -> None:
    """Only where it must: to set a widget would wipe what is being typed into it."""
    if _memory().is_new_page or st.session_state.get(key) != value:
        st.session_state[key] = value
