"""A comparison or a check laid out as plain text, and as Markdown."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from judgehouse.flows.messages.targets import wording
from judgehouse.flows.messages.wrapping import USUAL_WIDTH, fit_table
from judgehouse.flows.question import EvalQuestion
from judgehouse.heads.targets import Target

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


def figure(target: Target | None, value: float | None) -> str:
    """Write a mean on a criterion, or without one a win rate."""
    if value is None:
        return "-"
    return f"{value:.2f}" if target and target.scale else f"{value:.1%}"


def slice_table(by: str, slices: Sequence[tuple[Target | None, Rows]]) -> list[tuple[str, ...]]:
    """Return a header and the rows: of each criterion's slices, or of a win rate's."""
    header = ("criterion", by, "responses", "mean") if slices[0][0] else (by, "items", "win rate")
    table = [(*header, "95% interval", "finding")]
    for target, rows in slices:
        for row in rows:
            names = [*([target.name] if target else []), " ".join(row["slice"].split())]
            value, low, high = row["mean" if target else "win_rate"], row["ci_low"], row["ci_high"]
            interval = "-" if value is None else f"{figure(target, low)} to {figure(target, high)}"
            table.append((*names, f"{row['n']:,}", figure(target, value), interval, row["finding"] or ""))
    return table


def losses(question: EvalQuestion, rows: Rows) -> list[WorstCase]:
    names = {"prompt": "prompt", "response": question.system, "other_response": question.other_system}
    what = "share of the win" if question.criterion else "chance of being a win"
    cases = []
    for number, row in enumerate(rows, start=1):
        why = "by its label, against the judge" if row["by_label"] else f"with a {row['probability']:.0%} {what}"
        texts = [(name, row[column]) for column, name in names.items()]
        cases.append(WorstCase(row["item_id"], row["category"], f"Loss {number}: {row['item_id']}, {why}", texts))
    return cases


def worst_responses(target: Target, rows: Rows) -> list[WorstCase]:
    words, cases = wording(target.better), []
    for row in rows:
        value = figure(target, row["value"]) + ("" if target.scale else f" {words.chance}")
        title = f"{words.bad.capitalize()} on {target.name}: {' '.join(row['item_id'].split())}, at {value}"
        texts = [(name, row[name]) for name in ("prompt", "response", "reason") if row[name] is not None]
        cases.append(WorstCase(row["item_id"], row["category"], title, texts))
    return cases


def _shortened(text: str) -> str:
    left = len(text) - _MOST_CHARACTERS
    return f"{text[:_MOST_CHARACTERS]} ({left:,} more characters)" if left > 30 else text


def _escaped(text: str) -> str:
    """Names are users' text, and must make no link, mention, table or markup."""
    return re.sub(r"[\\`*_\[\]<>|&#@$~!]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
