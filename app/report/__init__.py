"""A report as one HTML file. It has no script, and its policy forbids the browser every request."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from judgehouse.app.figures import with_directions
from judgehouse.app.report import drawing
from judgehouse.flows.messages.report import Dossier

MOST_CHARACTERS = 6000
"""Of a text that is quoted."""

_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n\r"}


def as_html(dossier: Dossier) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"drawing": drawing, "most_characters": MOST_CHARACTERS, "with_directions": with_directions}
    return templates.get_template("page.html.j2").render(dossier._asdict())


def _visible(value: Any) -> Any:
    """A browser would hide a control character, so each is shown by its symbol."""
    return value.translate(_PICTURES) if isinstance(value, str) else value
