"""What is said of a system's failures by theme."""

from collections.abc import Mapping
from typing import Any

from judgehouse.flows.messages.layouts import Grid, Page, Rows, WorstCase
from judgehouse.flows.messages.phrases import MODEL_WRITTEN, listed, naming, reason_title
from judgehouse.flows.question import EvalQuestion

OTHER, NO_FAULT, FAILED_CALL = "other", "no fault found", "the call failed"
LEFT_OVER = (OTHER, NO_FAULT)
"""The themes that explain nothing. They come last."""
UNGROUPED = "(no theme yet: run `themes`)"


def page(question: EvalQuestion, rows: Rows, examples: Rows, changed: int) -> Page:
    """`changed` counts the items whose texts are no longer those that were grouped."""
    what = f"losses to {question.other_system}" if question.other_system else "failures"
    if not rows:
        return Page(f"{question.system} has no {what}.", "So there is nothing to group.", [], [], [], None)
    first, total = rows[0], sum(row["failures"] for row in rows)
    verdict = f"No theme was found among the {total:,} {what} of {question.system}."
    if first["theme"] not in LEFT_OVER:
        count = f"{first['failures']:,} of its {total:,} {what}"
        verdict = f'The largest theme of {question.system} is "{first["theme"]}", with {count}.'
    details = [f"{first['judge']} ruled on {first['n']:,} items of {question.benchmark}, and labels overrule it."]
    if first["writer"]:
        details.append(
            f"The names are {MODEL_WRITTEN}, by {first['writer']}, which also chose one for each reason. "
            "Read some before you rely on a count."
        )
    if any(row["theme"] == NO_FAULT for row in rows):
        details.append(f'"{NO_FAULT}": asked why, the judge gave no reason, or went on to a good verdict.')
    if changed:
        details.append(f"Items that have changed since they were grouped: {changed:,}. Run `judgehouse themes` again.")
    step = "read them all on the dashboard's Items page, under Slice, or with `judgehouse sql 'from item_themes'`."
    return Page(verdict, _change(rows), details, [_grid(rows)], [_case(question, row) for row in examples], step)


def _change(rows: Rows) -> str:
    if (earlier := rows[0]["earlier_at"]) is None:
        return "There is no earlier grouping to set this against."
    names = {finding: [row["theme"] for row in rows if row["finding"] == finding] for finding in ("new", "growing")}
    found = " ".join(f"{finding.capitalize()}: {listed(themes)}." for finding, themes in names.items() if themes)
    return f"Against the grouping of {earlier:%Y-%m-%d %H:%M}. {found or 'No theme is new or growing.'}"


def _grid(rows: Rows) -> Grid:
    has_earlier = rows[0]["earlier_at"] is not None
    cells = [
        (row["theme"], f"{row['failures']:,}", f"{row['share']:.0%}")
        + ((f"{row['earlier_failures']:,} of {row['earlier_n']:,}", row["finding"] or "") if has_earlier else ())
        for row in rows
    ]
    return Grid(("theme", "count", "share", "before", "finding")[: len(cells[0])], cells, range(1, 4))


def _case(question: EvalQuestion, row: Mapping[str, Any]) -> WorstCase:
    texts = [("prompt", row["prompt"]), (question.system, row["response"])]
    if row["reason"]:
        texts.append((reason_title(row["reason_by"], question.systems if row["is_pair"] else ()), row["reason"]))
    return WorstCase(row["item_id"], None, naming(f"{row['theme']}: {row['item_id']}", ", on", row["criterion"]), texts)
