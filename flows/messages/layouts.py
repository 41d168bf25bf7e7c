"""A comparison or a check laid out as plain text, and as Markdown."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from judgehouse.flows.messages.wrapping import USUAL_WIDTH, fit_table

Rows = Sequence[Mapping[str, Any]]

_MOST_CHARACTERS = 600


class WorstCase(NamedTuple):
    item_id: str
    category: str | None
    title: str
    texts: list[tuple[str, str]]
    """Each with its name. The prompt comes first."""


class Page(NamedTuple):
    verdict: str
    reason: str
    details: list[str]
    """One that begins with two spaces belongs to the one before."""
    table: list[tuple[str, ...]]
    """Empty, or a header and rows of slices: their names, three figures and a finding."""
    cases: list[WorstCase]
    next_step: str | None


def as_text(page: Page) -> str:
    lines = [page.verdict, page.reason, "", *page.details]
    if page.table:
        header, *rows = page.table
        lines += ["", fit_table(header, rows, range(len(header) - 4, len(header) - 1), USUAL_WIDTH)]
    for case in page.cases:
        lines += ["", case.title]
        lines += [f"{name}:\n{textwrap.indent(_shortened(text), '  | ', lambda _: True)}" for name, text in case.texts]
    return "\n".join([*lines, *(["", f"Next: {page.next_step}"] if page.next_step else [])])


def as_markdown(page: Page) -> str:
    lines = [f"### {_escaped(page.verdict)}", "", _escaped(page.reason), ""]
    lines += [f"{'  ' if line.startswith('  ') else ''}- {_escaped(line)}" for line in page.details]
    if page.table:
        header, *rows = (f"| {' | '.join(map(_escaped, row))} |" for row in page.table)
        lines += ["", header, "|---" * len(page.table[0]) + "|", *rows]
    for case in page.cases:
        lines += ["", f"#### {_escaped(case.title)}"]
        for name, whole in case.texts:
            text = _shortened(whole)
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            lines += ["", f"**{_escaped(name)}**", "", f"{fence}text", text, fence]
    return "\n".join([*lines, *(["", f"**Next:** {_escaped(page.next_step)}"] if page.next_step else [])])


def on_scale(scale: tuple[int, int] | None, value: float | None) -> str:
    """Write a mean on a scale, or without one a share."""
    if value is None:
        return "-"
    return f"{value:.2f}" if scale else f"{value:.1%}"


def _shortened(text: str) -> str:
    left = len(text) - _MOST_CHARACTERS
    return f"{text[:_MOST_CHARACTERS]} ({left:,} more characters)" if left > 30 else text


def _escaped(text: str) -> str:
    """Names are users' text, and must make no link, mention, table or markup."""
    return re.sub(r"[\\`*_\[\]<>|&#@$~!]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
