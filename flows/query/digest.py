"""A leaderboard cut down to its answers and the few rows that matter."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from judgehouse.flows.messages.standings import Row, standing_in_words
from judgehouse.flows.query.report import Report
from judgehouse.ingest.store.warehouse import Table

TRIVIAL = ("longer", "shorter", "constant", "exact_match", "contains")
"""The baselines that need no judge."""

_Notes = Mapping[tuple[Any, ...], Sequence[str]]
_FIGURES = {
    "accuracy": ("accuracy", "ci_low"),
    "balanced_accuracy": ("balanced_accuracy", "balanced_accuracy_low"),
    "rmse": ("rmse", "rmse_low", "spearman"),
}


def with_digest(board: Report, warnings: _Notes) -> Report:
    """One judge gets its best method of each sort, and several get a row each, with only their `warnings`.

    The board has its rows in order of merit, and its tables by judge.
    """
    by = [name for name in board.by if name != "judge"]
    places: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for row in board.table.records:
        places[tuple(row[name] for name in by)].append(row)
    answers, parts = [], []
    for key, rows in places.items():
        measure = measure_of(rows)
        judges, trivial = standings(rows)
        if judges:
            answers.append(standing_in_words(", for ".join(key[:-1]), judges, trivial, measure))
        if len({row["judge"] for row in rows}) == 1:
            few = _of_one_judge(rows, trivial)
            tied = ["tied"] * any(row.get("tied") for row in few)
            shown = ["kind", "method", "n", *_FIGURES[measure], *tied, "coverage"]
            parts.append(Report(Table.of(few), board.by, shown, board.notes))
        else:
            few = [*judges, *([{**trivial, "judge": f"({trivial['method']})"}] if trivial else [])]
            notes = _of_several({row["judge"]: warnings.get(tuple(row[n] for n in board.by), ()) for row in rows})
            parts.append(Report(Table.of(few), by, ["judge", "n", *_FIGURES[measure], "coverage"], {key: notes}))
    return board._replace(answers=answers, digest=parts)


def measure_of(rows: Sequence[Row]) -> str:
    """The figure that the rows of one benchmark, or of one criterion, are ranked by."""
    if "rmse" not in rows[0]:
        return "accuracy"
    return "rmse" if any(row["rmse"] is not None for row in rows) else "balanced_accuracy"


def standings(rows: Sequence[Row]) -> tuple[list[Row], Row | None]:
    """Return each judge's `baer`, the best first, and the best trivial baseline on the best one's items."""
    measure = measure_of(rows)
    scored = [row for row in rows if row[measure] is not None]
    scored.sort(key=lambda row: row[measure] if measure == "rmse" else -row[measure])
    judges = [row for row in scored if (row["kind"], row["method"]) == ("head", "baer")]
    trivial = (row for row in scored if row["kind"] == "baseline" and row["method"] in TRIVIAL)
    return judges, next((row for row in trivial if not judges or row["judge"] == judges[0]["judge"]), None)


def _of_one_judge(rows: Sequence[Row], trivial: Row | None) -> list[Row]:
    protocol = next((row for row in rows if row["kind"] == "protocol"), None)
    plain = ("pool", "mean" if measure_of(rows) == "rmse" else "vote")
    baer = [row for row in rows if (row["kind"], row["method"]) == ("head", "baer")]
    others = [row for row in rows if row in (protocol, trivial) or (row["kind"], row["method"]) == plain]
    return baer + others or list(rows)


def _of_several(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """What is said of every judge is said once."""
    judges = defaultdict(list)
    for judge, own in notes.items():
        for note in own:
            judges[note].append(judge)
    return [note if len(named) == len(notes) else f"{', '.join(named)}: {note}" for note, named in judges.items()]
