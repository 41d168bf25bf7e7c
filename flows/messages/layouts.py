"""A comparison or a check laid out as plain text, Markdown, HTML for a notebook, and JUnit's XML."""

import html
import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from xml.etree import ElementTree

from judgehouse.flows.messages.wrapping import USUAL_WIDTH, fit_table
from judgehouse.ingest.writing import printable

Rows = Sequence[Mapping[str, Any]]

_MOST_CHARACTERS = 600


class WorstCase(NamedTuple):
    item_id: str
    category: str | None
    title: str
    texts: list[tuple[str, str]]
    """Each with its name. The prompt comes first."""


class Grid(NamedTuple):
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    figures: range
    """The columns that are set to the right."""


class Requirement(NamedTuple):
    """One thing that a gate asks for, as a test case."""

    subject: str
    name: str
    is_met: bool | None
    """None where nothing was required."""
    reason: str
    cases: Sequence[WorstCase] = ()


class Page(NamedTuple):
    verdict: str
    reason: str
    details: list[str]
    """One that begins with two spaces belongs to the one before."""
    grids: list[Grid]
    cases: list[WorstCase]
    next_step: str | None
    background: Sequence[str] = ()
    """Further details, which are folded away, or printed only on request."""

    def unfolded(self) -> "Page":
        return self._replace(details=[*self.details, *self.background], background=())


def as_text(page: Page) -> str:
    lines = [page.verdict, page.reason, "", *page.details]
    lines += [f"\n{fit_table(*grid, USUAL_WIDTH)}" for grid in page.grids]
    lines += [f"\n{_case_as_text(case)}" for case in page.cases]
    return "\n".join([*lines, *(["", f"Next: {page.next_step}"] if page.next_step else [])])


def _case_as_text(case: WorstCase) -> str:
    texts = (f"{name}:\n{textwrap.indent(_shortened(text), '  | ', lambda _: True)}" for name, text in case.texts)
    return "\n".join([case.title, *texts])


def as_markdown(page: Page) -> str:
    lines = [f"### {_escaped(page.verdict)}", "", _escaped(page.reason), ""]
    lines += [f"{'  ' if line.startswith('  ') else ''}- {_escaped(line).removeprefix('- ')}" for line in page.details]
    if page.background:
        folded = (f"- {_escaped(line)}" for line in page.background)
        lines += ["", "<details><summary>Details</summary>", "", *folded, "", "</details>"]
    for grid in page.grids:
        header, *rows = (f"| {' | '.join(map(_escaped, row))} |" for row in (grid.header, *grid.rows))
        lines += ["", header, "|---" * len(grid.header) + "|", *rows]
    for case in page.cases:
        lines += ["", f"#### {_escaped(case.title)}"]
        for name, whole in case.texts:
            text = _shortened(whole)
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            lines += ["", f"**{_escaped(name)}**", "", f"{fence}text", text, fence]
    return "\n".join([*lines, *(["", f"**Next:** {_escaped(page.next_step)}"] if page.next_step else [])])


def as_html(page: Page) -> str:
    """A notebook brings its own styles. Its classes keep MathJax from reading dollars as formulas."""

    def tag(name: str, text: str, style: str = "") -> str:
        return f'<{name} style="white-space: pre-wrap; {style}">{html.escape(printable(text))}</{name}>'

    parts = [tag("h4", page.verdict), tag("p", page.reason), tag("p", "\n".join(page.details), "opacity: 0.8")]
    if folded := "\n".join(page.background):
        parts.append(f"<details>{tag('summary', 'Details')}{tag('p', folded, 'opacity: 0.8')}</details>")
    for grid in page.grids:
        rows = ["".join(tag("th", cell) for cell in grid.header)]
        rows += ["".join(tag("td", cell) for cell in row) for row in grid.rows]
        parts.append(f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>")
    for case in page.cases:
        texts = "".join(tag("b", name) + tag("pre", _shortened(text)) for name, text in case.texts)
        parts.append(f"<details>{tag('summary', case.title)}{texts}</details>")
    parts += [tag("p", f"Next: {page.next_step}")] if page.next_step else []
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def as_junit(requirements: Sequence[Requirement], page: Page) -> str:
    """A test case for each requirement. Where none was asked for, the figures are cases that are skipped."""
    outcomes = [requirement.is_met for requirement in requirements]
    counts = {"tests": len(outcomes), "failures": outcomes.count(False), "errors": 0, "skipped": outcomes.count(None)}
    totals = {"name": "judgehouse"} | {name: str(count) for name, count in counts.items()}
    root = ElementTree.Element("testsuites", {name: count for name, count in totals.items() if name != "skipped"})
    suite = ElementTree.SubElement(root, "testsuite", totals)
    for subject, name, is_met, reason, cases in requirements:
        case = ElementTree.SubElement(suite, "testcase", classname=_in_xml(subject), name=_in_xml(name))
        if is_met is None:
            ElementTree.SubElement(case, "skipped", message=_in_xml(f"Nothing was required. {reason}"))
        elif not is_met:
            failure = ElementTree.SubElement(case, "failure", message=_in_xml(reason))
            failure.text = _in_xml("\n\n".join([reason, *map(_case_as_text, cases)]))
    ElementTree.SubElement(suite, "system-out").text = _in_xml(as_text(page.unfolded()._replace(cases=[])))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True)


def _in_xml(text: str) -> str:
    """XML 1.0 cannot hold control characters, even escaped."""
    return re.sub("[\ud800-\udfff\ufffe\uffff]", "\ufffd", printable(text))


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
