"""A comparison or a check laid out as plain text, and as Markdown."""

import re
import textwrap
from itertools import groupby, islice
from typing import TYPE_CHECKING, NamedTuple

from judgehouse.flows.messages.direction import wording
from judgehouse.flows.messages.wrapping import USUAL_WIDTH, fit_table

if TYPE_CHECKING:
    from judgehouse.flows.decide.checked import Check
    from judgehouse.flows.decide.comparison import Comparison
    from judgehouse.ingest.settings.criteria import Criterion

_MOST_CHARACTERS = 600


class Page(NamedTuple):
    verdict: str
    reason: str
    details: list[str]
    """One that begins with two spaces belongs to the one before."""
    table: list[tuple[str, ...]]
    """Empty, or a header and rows of slices: their names, three figures and a finding."""
    examples: list[tuple[str, list[tuple[str, str]]]]
    """Each has a title, and named texts."""
    next_step: str | None


def as_text(page: Page) -> str:
    lines = [page.verdict, page.reason, "", *page.details]
    if page.table:
        header, *rows = page.table
        lines += ["", fit_table(header, rows, range(len(header) - 4, len(header) - 1), USUAL_WIDTH)]
    for title, texts in page.examples:
        lines += ["", title]
        lines += [f"{name}:\n{textwrap.indent(text, '  | ', lambda _: True)}" for name, text in texts]
    return "\n".join([*lines, *(["", f"Next: {page.next_step}"] if page.next_step else [])])


def as_markdown(page: Page) -> str:
    lines = [f"### {_escaped(page.verdict)}", "", _escaped(page.reason), ""]
    lines += [f"{'  ' * line.startswith('  ')}- {_escaped(line)}" for line in page.details]
    if page.table:
        header, *rows = (f"| {' | '.join(map(_escaped, row))} |" for row in page.table)
        lines += ["", header, "|---" * len(page.table[0]) + "|", *rows]
    for title, texts in page.examples:
        lines += ["", f"#### {_escaped(title)}"]
        for name, text in texts:
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            lines += ["", f"**{_escaped(name)}**", "", f"{fence}text", text, fence]
    return "\n".join([*lines, *(["", f"**Next:** {_escaped(page.next_step)}"] if page.next_step else [])])


def comparison_page(result: "Comparison") -> Page:
    table = _slice_rows(result) if result.by is not None else []
    return Page(result.verdict, result.reason, result.details, table, _losses(result), result.next_step)


def check_page(result: "Check") -> Page:
    table: list[tuple[str, ...]] = [("criterion", str(result.by), "responses", "mean", "95% interval", "finding")]
    for own in result.slice_table.records:
        mean, low, high = (figure(result.criteria[own["criterion"]], own[key]) for key in ("mean", "ci_low", "ci_high"))
        figures = f"{own['n']:,}", mean, "-" if own["mean"] is None else f"{low} to {high}"
        table.append((own["criterion"], " ".join(own["slice"].split()), *figures, own["finding"] or ""))
    examples = []
    worst = groupby(result.worst_table.records, lambda own: own["criterion"])
    for own in (own for _, group in worst for own in islice(group, result.worst_shown)):
        criterion = result.criteria[own["criterion"]]
        words = wording(criterion.better)
        value = figure(criterion, own["value"]) + ("" if criterion.scale else f" {words.chance}")
        texts = [(name, _shortened(own[name])) for name in ("prompt", "response", "reason") if own[name] is not None]
        title = f"{words.bad.capitalize()} on {own['criterion']}: {' '.join(own['item_id'].split())}, at {value}"
        examples.append((title, texts))
    return Page(result.verdict, result.reason, result.details, table if result.by else [], examples, result.next_step)


def figure(criterion: "Criterion", value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}" if criterion.scale else f"{value:.1%}"


def _slice_rows(result: "Comparison") -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [(str(result.by), "items", "win rate", "95% interval", "finding")]
    for own in result.slice_table.records:
        has_rate = own["win_rate"] is not None
        rate = (f"{own['win_rate']:.1%}", f"{own['ci_low']:.1%} to {own['ci_high']:.1%}") if has_rate else ("-", "-")
        rows.append((" ".join(own["slice"].split()), f"{own['n']:,}", *rate, own["finding"]))
    return rows


def _losses(result: "Comparison") -> list[tuple[str, list[tuple[str, str]]]]:
    names = {"prompt": "prompt", "response": result.row["system"], "other_response": result.row["other_system"]}
    what = "share of the win" if result.row["criterion"] else "chance of being a win"
    return [
        (
            f"Loss {number}: {loss['item_id']}, with a {loss['probability']:.0%} {what}",
            [(name, _shortened(loss[column])) for column, name in names.items()],
        )
        for number, loss in enumerate(result.worst_table.records[: result.worst_shown], start=1)
    ]


def _shortened(text: str) -> str:
    left = len(text) - _MOST_CHARACTERS
    return f"{text[:_MOST_CHARACTERS]} ({left:,} more characters)" if left > 30 else text


def _escaped(text: str) -> str:
    """Names are users' text, and must make no link, mention, table or markup."""
    return re.sub(r"[\\`*_\[\]<>|&#@$~!]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
