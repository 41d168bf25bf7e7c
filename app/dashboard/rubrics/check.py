"""One system on a rubric: its means, and on one criterion its slices, its worst responses and its trend."""

from collections.abc import Sequence

from judgehouse.app.dashboard import answers, charts, links, parts
from judgehouse.app.dashboard.rubrics.criteria import (
    is_lower_better,
    mean_name,
    named_mean,
    scale_of,
    value_with_unit,
    words_of,
)
from judgehouse.app.dashboard.warehouse import Record, where
from judgehouse.flows.messages.check import NO_MARK
from judgehouse.flows.query.trend import last_gate

ALONE = "(no other)"
"""The choice under Against that checks a system by itself."""


def show(subject: Record, criterion: Record, by: str | None) -> None:
    found = answers.preview(subject, by)
    name, history = criterion["criterion"], answers.past(subject)
    mark, span = last_mark(history), scale_of(criterion) or (0, 1)
    parts.headline(found.verdict)
    answers.gate(history)
    means([row for row in found.rows if row["criterion"] == name], subject)
    answers.details([*[found.reason] * (found.reason != NO_MARK), *found.details])
    own = [row | {"criterion": None} for row in found.slice_table.records if row["criterion"] == name]
    answers.slices([named_mean(row, criterion) for row in own], by, subject, mean_name(criterion), mark=mark, span=span)
    usual = span[0] + (0.25 if is_lower_better(criterion) else 0.75) * (span[1] - span[0])
    wanted = f"{name}={usual if mark is None else mark:g}"
    command = ["check", subject["system"], *answers.flags(subject), "--require", wanted]
    answers.trend(history, mean_name(criterion), mark, command)
    if worst := [row for row in found.worst_table.records if row["criterion"] == name]:
        parts.section("Worst cases", f"The responses with the {words_of(criterion).worst} values on this criterion.")
    for row in worst:
        value = value_with_unit(row["value"], criterion)
        texts = {"Response": row["response"], "The judge's reason": row["reason"]}
        answers.case(f"{row['item_id']}, at {value}", row["prompt"], texts, subject | {"item": row["item_id"]})


def last_mark(history: Sequence[Record]) -> float | None:
    return gate["mark"] if (gate := last_gate(history)) else None


def means(found: Sequence[Record], subject: Record) -> None:
    """Draw a check's rows, each on its criterion's whole scale, with the mark that was last required of it."""
    for row in found:
        (criterion,) = where("criteria", benchmark=subject["benchmark"], criterion=row["criterion"])
        own, name = subject | {"criterion": row["criterion"]}, mean_name(criterion)
        drawn = {column: row[column] for column in ("criterion", "n", "coverage", "mean", "ci_low", "ci_high")}
        drawn = named_mean(drawn, criterion) | {"link": links.to_items(own)}
        mark = last_mark(answers.past(own))
        title = name.replace("_", " ") + (" (lower is better)" if is_lower_better(criterion) else "")
        title += ", and the mark last required" * (mark is not None)
        charts.intervals([drawn], "criterion", name, mark=mark, title=title, span=scale_of(criterion) or (0, 1))
