"""Tables and prose laid out to a width, as plain text."""

import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

USUAL_WIDTH = 80
INTERVAL = "95% interval"
"""The header of a column that stays beside the one before it."""

_GAP = 2
_WIDEST_TEXT = 100
_NARROWEST_TEXT = 16
_LONGEST_WORD = 30
"""Our ids are shorter, and so stay whole."""


def fit_prose(text: str, width: int, first: str = "", indent: str = "") -> str:
    """A sentence that does not fit on the rest of a line begins a new one."""
    lines: list[str] = []
    room = width - max(len(first), len(indent))
    for sentence in re.split(r"(?<=[.?]) (?=[A-Z])", text):
        if lines and cell_len(f"{lines[-1]} {sentence}") <= room:
            lines[-1] += f" {sentence}"
        else:
            lines += _folded(sentence, room)
    return "\n".join((indent if number else first) + line for number, line in enumerate(lines))


def fit_table(header: Sequence[str], rows: Sequence[Sequence[str]], numbers: Collection[int], width: int) -> str:
    """`numbers` are the columns that are set to the right and never folded.

    Headers are folded first, and then texts. Columns that still do not fit go on below, beside the first ones again.
    """
    cells = [[line for row in rows for line in row[index].split("\n")] for index in range(len(header))]
    longest = [min(max(map(cell_len, column), default=0), _WIDEST_TEXT) for column in cells]
    widths = [max(size, cell_len(name), 1) for size, name in zip(longest, header, strict=True)]
    roomy = [max(size, _word(name), 1) for size, name in zip(longest, header, strict=True)]
    tight = [
        size if index in numbers else min(size, max(_NARROWEST_TEXT, _word(header[index], *cells[index])))
        for index, size in enumerate(roomy)
    ]
    _narrow(widths, roomy, width)
    blocks = [list(range(len(header)))] if _span(tight) <= width else list(_blocks(header, tight, numbers, width))
    drawn = []
    for block in blocks:
        sizes = [widths[index] for index in block]
        _narrow(sizes, [tight[index] for index in block], width)
        top, *body = (
            [(row[i], size, i in numbers) for i, size in zip(block, sizes, strict=True)] for row in (header, *rows)
        )
        lines = [*_lines(top, from_below=True), "─" * _span(sizes), *(line for row in body for line in _lines(row))]
        drawn.append("\n".join(lines))
    return "\n\n".join(drawn)


def _word(*texts: str) -> int:
    return min(max((cell_len(word) for text in texts for word in text.split()), default=0), _LONGEST_WORD)


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _narrow(widths: list[int], least: Sequence[int], width: int) -> None:
    while _span(widths) > width and (spare := [index for index, size in enumerate(widths) if size > least[index]]):
        widths[max(spare, key=widths.__getitem__)] -= 1


def _blocks(header: Sequence[str], widths: list[int], numbers: Collection[int], width: int) -> Iterator[list[int]]:
    count = 1
    while count < min(numbers, default=0) and _span(widths[: count + 1]) <= width * 0.6:
        count += 1
    key, block = list(range(count)), list[int]()
    for index in range(count, len(header)):
        if header[index] == INTERVAL and block:
            continue
        added = [index, index + 1] if INTERVAL in header[index + 1 : index + 2] else [index]
        if block and _span([widths[column] for column in (*key, *block, *added)]) > width:
            yield key + block
            block = []
        block += added
    yield key + block


def _lines(row: Sequence[tuple[str, int, bool]], from_below: bool = False) -> list[str]:
    way = -1 if from_below else 1
    lines = []
    for parts in zip_longest(*(_folded(text, size)[::way] for text, size, _ in row), fillvalue=""):
        pads = [" " * (size - cell_len(part)) for part, (_, size, _) in zip(parts, row, strict=True)]
        cells = [pad + part if cell[2] else part + pad for part, pad, cell in zip(parts, pads, row, strict=True)]
        lines.append((" " * _GAP).join(cells).rstrip())
    return lines[::way]


def _folded(text: str, width: int) -> list[str]:
    lines = []
    for line in text.expandtabs(4).split("\n"):
        parts = [line] if cell_len(line) <= width else textwrap.wrap(line, width, break_on_hyphens=False)
        lines += [piece for part in parts for piece in chop_cells(part, width) or [""]]
    return lines or [""]
