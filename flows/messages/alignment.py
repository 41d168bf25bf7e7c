"""What is said of a draft of guidelines."""

import shlex
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from judgehouse.flows.messages.layouts import Rows, WorstCase
from judgehouse.flows.messages.phrases import MODEL_WRITTEN, and_more, interval_in_points, naming
from judgehouse.ingest.errors import counted

if TYPE_CHECKING:
    from judgehouse.heads.alignment import Test

CHANGES = ("fixed", "broken", "disputed")
_LISTS = {
    "fixed": "Fixed",
    "broken": "Broken",
    "disputed": "Labels that the judge still disputes with confidence, and that may be wrong",
}
_MOST_LISTED, _MOST_SLIPS = 10, 0.15


def verdict(test: "Test", fault: str | None, has_mistakes: bool, judge: str) -> str:
    if not has_mistakes:
        return f"{judge} disagrees with too few labels for new guidelines to show a gain."
    if fault:
        return f"There are no new guidelines: the writer's draft {fault}."
    if test.is_helpful:
        return "The new guidelines help."
    if test.is_harmful:
        return "The new guidelines do harm."
    if test.overall.ci_low > 0:
        return "The new guidelines move the verdicts towards the usual label, and are not shown to tell items apart."
    return "The labels do not show that the new guidelines help."


def gains_in_words(rows: Rows, has_lines: bool) -> str:
    return "\n".join(_gain(row) if has_lines else _standing(row) for row in rows)


def _standing(row: Mapping[str, Any]) -> str:
    return f"{_measure(row)} is {row['before']:.1%} on {row['n']:,} development labels."


def _gain(row: Mapping[str, Any]) -> str:
    return (
        f"{_measure(row)} went from {row['before']:.1%} to {row['after']:.1%} on {row['n']:,} development labels "
        f"({100 * row['gain']:+.1f} points, {interval_in_points(row)}): {row['fixed']:,} were fixed and "
        f"{row['broken']:,} broken."
    )


def _measure(row: Mapping[str, Any]) -> str:
    return naming(row["measure"].capitalize(), " on", row["criterion"])


def draft_in_words(lines: Sequence[str], writer: str, file: str | None) -> list[str]:
    title = f"The new lines, {MODEL_WRITTEN} by {writer}{f', are in {file}' if file else ''}:"
    return [title, *(f"  {line}" for line in lines)] if lines else []


def details(has_lines: bool, dropped: int, tries: int, disputed: float) -> list[str]:
    """`disputed` is a share of the labels."""
    lines = []
    if has_lines:
        lines.append(
            "The figures are those of trial drafts, each tested on labels that it had not seen, with the judge asked "
            "in its simplest way. The lines above were drafted from all those labels. Once applied, a run tests them."
        )
    if dropped:
        lines.append(f"Rules left out, as they copy a judged text, favour a system or cover everything: {dropped:,}.")
    if has_lines and tries > 1:
        lines.append(f"This is one of {tries} drafts. The more you try, the likelier one helps by chance.")
    if disputed > _MOST_SLIPS:
        lines.append(f"The judge disputes {disputed:.0%} of the labels, which points to the judge and not to slips.")
    return lines


def lists(items: Rows) -> list[str]:
    ids = {change: [row["item_id"] for row in items if row["change"] == change] for change in CHANGES}
    return [
        f"{_LISTS[change]}: {and_more(list(dict.fromkeys(own)), _MOST_LISTED)}." for change, own in ids.items() if own
    ]


def cases(items: Rows) -> list[WorstCase]:
    """Return one of each change."""
    return [_case(row) for row in {row["change"]: row for row in reversed(items)}.values()][::-1]


def _case(row: Mapping[str, Any]) -> WorstCase:
    title = naming(f"{row['change'].capitalize()}: {row['item_id']}", ", on", row["criterion"])
    said = (
        row["before"] if row["change"] == "disputed" else f"{row['before']} before, and {row['after']} with the draft"
    )
    sides = ("response",) if row["response_b"] is None else ("response a", "response b")
    texts = [("prompt", row["prompt"]), *zip(sides, (row["response_a"], row["response_b"]), strict=False)]
    return WorstCase(row["item_id"], None, f"{title}. The label is {row['label']}. The judge said {said}.", texts)


def next_step(benchmark: str, is_helpful: bool, file: str | None, has_lines: bool) -> str | None:
    flag = f"--benchmark {shlex.quote(benchmark)}"
    if file:
        return (
            "`judgehouse run` judges with them, and tests them on the held-out labels. "
            f"To take them out: `judgehouse align {flag} --undo`."
        )
    if is_helpful:
        return "to write them to the guidelines, repeat this with --apply. That makes no call."
    return "try a stronger --writer, or say why in the labels' column `comment`." if has_lines else None


def undone(file: str, count: int, drafted: int) -> str:
    rest = f" The other {drafted - count:,} were edited or are gone, and any edits stay." if count < drafted else ""
    return (
        f"Took {counted(count, 'drafted line')} out of {file}.{rest} `judgehouse run` brings back the earlier verdicts."
    )
