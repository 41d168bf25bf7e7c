"""A comparison laid out as plain text, and as Markdown."""

import re
import textwrap
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from judgehouse.flows.deciding.comparison import Comparison

_MOST_CHARACTERS = 600


def as_text(result: "Comparison") -> str:
    lines = [result.verdict, result.reason, "", *result.details]
    if result.by is not None:
        rows = _slice_rows(result)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)]
    for title, texts in _losses(result):
        lines += ["", title]
        lines += [f"{name}:\n{textwrap.indent(text, '  | ', lambda _: True)}" for name, text in texts]
    return "\n".join([*lines, *(["", f"Next: {result.next_step}"] if result.next_step else [])])


def as_markdown(result: "Comparison") -> str:
    lines = [f"### {_escaped(result.verdict)}", "", _escaped(result.reason), ""]
    lines += [f"- {_escaped(line)}" for line in result.details]
    if result.by is not None:
        header, *rows = (f"| {' | '.join(map(_escaped, row))} |" for row in _slice_rows(result))
        lines += ["", header, "|---" * 5 + "|", *rows]
    for title, texts in _losses(result):
        lines += ["", f"#### {_escaped(title)}"]
        for name, text in texts:
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            lines += ["", f"**{_escaped(name)}**", "", f"{fence}text", text, fence]
    return "\n".join([*lines, *(["", f"**Next:** {_escaped(result.next_step)}"] if result.next_step else [])])


def _slice_rows(result: "Comparison") -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [(str(result.by), "items", "win rate", "95% interval", "finding")]
    for own in result.slice_table.records:
        has_rate = own["win_rate"] is not None
        rate = (f"{own['win_rate']:.1%}", f"{own['ci_low']:.1%} to {own['ci_high']:.1%}") if has_rate else ("-", "-")
        rows.append((" ".join(own["slice"].split()), f"{own['n']:,}", *rate, own["finding"]))
    return rows


def _losses(result: "Comparison") -> list[tuple[str, list[tuple[str, str]]]]:
    names = {"prompt": "prompt", "response": result.row["system"], "other_response": result.row["other_system"]}
    return [
        (
            f"Loss {number}: {loss['item_id']}, with a {loss['probability']:.0%} chance of being a win",
            [(name, _shortened(loss[column])) for column, name in names.items()],
        )
        for number, loss in enumerate(result.worst_table.records if result.is_worst_asked else (), start=1)
    ]


def _shortened(text: str) -> str:
    left = len(text) - _MOST_CHARACTERS
    return f"{text[:_MOST_CHARACTERS]} ({left:,} more characters)" if left > 30 else text


def _escaped(text: str) -> str:
    """Names are users' text, and must make no link, mention, table or markup."""
    return re.sub(r"[\\`*_\[\]<>|&#@$~!]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
