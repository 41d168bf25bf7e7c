"""The leaderboard and the analyses beside it, and the few rows and sentences that a leaderboard comes to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages.phrases import NO_JUDGE
from judgehouse.flows.messages.standings import (
    Row,
    interval_columns,
    other_rows,
    part_of,
    standing_in_words,
    what_baer_is,
)
from judgehouse.flows.query.audit import Findings
from judgehouse.flows.query.report import Report
from judgehouse.flows.query.schemas import SHARED_VIEWS, LeaderboardView
from judgehouse.flows.query.targets import PublishedTarget, targets_in_view
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.store.warehouse import Table, check_condition, fetch, select_where

TRIVIAL = ("longer", "shorter", "constant", "exact_match", "contains")
"""The baselines that need no judge."""

_Choices = dict[tuple[Any, ...], list[str]]

_OF_ALL_LABELS = ("chance", "annotators")
"""The findings that quote figures on every labelled item, and so do not go with one split."""
_SCORES_OF_ANNOTATORS = ("annotator_score", "judge_score", "gap", "gap_low")
_ALL_COMPUTED = """
    select bool_and(coalesce(is_computed, false))
    from (select distinct benchmark from items where benchmark = $1 or $1 is null) left join criteria using (benchmark)
"""


def leaderboard(
    db: DuckDBPyConnection,
    benchmark: str | None,
    judge: str | None,
    split: str,
    name: str,
    reporter: Reporter,
    criterion: str | None = None,
) -> Report:
    """`name` is that of the view."""
    if view := SHARED_VIEWS.get(name):
        check_condition(db, benchmark, judge)
        if criterion is not None:
            raise InputError(f"--view {name} covers all criteria. Leave out --criterion.")
        return _read(db, view, {"benchmark": benchmark, "judge": judge}, reporter)
    source = "methods" if name == "matrix" else name
    targets = targets_in_view(db, benchmark, judge, criterion, reporter, source)
    view, flags = targets[0].schema.views[source], {"benchmark": benchmark, "criterion": criterion}
    filters = {column: flags[column] for column in targets[0].schema.key} | {"judge": judge}
    report = _read(db, view, filters | {"split": split} if view.has_splits else filters, reporter)
    if name == "matrix":
        return _matrix(report, targets)
    findings, notes, shares = Findings(db), {}, {}
    choices = _choices(db, targets, split) if name == "methods" else {}
    topics = [topic for topic in view.topics if split == "all" or not view.has_splits or topic not in _OF_ALL_LABELS]
    for key, rows in report.groups().items():
        target, row = _target_of(rows[0], targets), rows[0]
        notes[key] = [*choices.get(key, ()), *findings.notes(target, row["judge"], topics)]
        if name == "methods" and row["judge"] == "none":
            notes[key].append(NO_JUDGE)
        shares[key] = dict.fromkeys(_SCORES_OF_ANNOTATORS, not target.scale)
    report = report._replace(notes=notes, shares=shares)
    if name != "methods":
        return report
    # On pairs, kappa's interval only restates that of the accuracy.
    if "kappa_low" not in report.shown and not all(target.is_pairwise for target in targets):
        report = report._replace(shown=[*report.shown, "kappa_low", "kappa_high"])
    return _with_digest(report, targets, findings, split, choices)


def choice_of_head(db: DuckDBPyConnection, target: PublishedTarget, judge: str, split: str) -> list[str]:
    return _choices(db, [target], split).get((*target.key.values(), judge, split), [])


def standings(rows: Sequence[Row], measure: str) -> tuple[list[Row], Row | None]:
    """Return each judge's `baer`, the best first, and the best trivial baseline on the best one's items."""
    scored = in_order_of(rows, measure)
    judges = [row for row in scored if (row["kind"], row["method"]) == ("head", "baer")]
    trivial = (row for row in scored if row["kind"] == "baseline" and row["method"] in TRIVIAL)
    return judges, next((row for row in trivial if not judges or row["judge"] == judges[0]["judge"]), None)


def in_order_of(rows: Sequence[Row], measure: str) -> list[Row]:
    """Return the rows that have this figure, in its order. A bound is no method, and comes last."""
    sign = 1 if measure == "rmse" else -1
    scored = (row for row in rows if row[measure] is not None)
    return sorted(scored, key=lambda row: (row["kind"] == "bound", sign * row[measure]))


def _read(db: DuckDBPyConnection, view: LeaderboardView, filters: dict[str, Any], reporter: Reporter) -> Report:
    table = select_where(db, view.table, "*", ", ".join([*filters, view.order]), **filters)
    if not table.rows:
        reporter.say(_why_nothing(db, view, filters["benchmark"]))
    return Report(table, list(filters), view.columns.split(", "))


def _why_nothing(db: DuckDBPyConnection, view: LeaderboardView, benchmark: str | None) -> str:
    query = "select count(label), count_if(label = 0) from items where benchmark = $1 or $1 is null"
    ((labels, ties),) = fetch(db, query, [benchmark]).rows
    if labels and labels == ties and view.needs_winners:
        return f"Nothing to show: all {ties:,} labels are ties, and accuracy needs pairs that have a winner."
    if fetch(db, _ALL_COMPUTED, [benchmark]).rows[0][0]:
        return "Nothing to show: code decides every criterion, so there is no judge to measure. Try `rank`."
    return f"Nothing to show: this needs {view.needs}. Add them, then `judgehouse run`."


def _target_of(row: Row, targets: Sequence[PublishedTarget]) -> PublishedTarget:
    return next(target for target in targets if target.owns(row))


def _choices(db: DuckDBPyConnection, targets: Sequence[PublishedTarget], split: str) -> _Choices:
    """Say what `baer` is wherever a head scores, and how far it is ahead if that was measured."""
    schema, choices = targets[0].schema, {}
    gains = {
        (row["benchmark"], row["judge"]): row
        for row in select_where(db, "gains", "*", "1", method="baer", split=split).records
    }
    for head in fetch(db, schema.heads).records:
        key = tuple(head[name] for name in (*schema.key, "judge"))
        choices[*key, split] = [what_baer_is(head, gains.get(key))]
    return choices


def _matrix(report: Report, targets: Sequence[PublishedTarget]) -> Report:
    """Methods down, conditions across."""
    columns, shares = {}, {}
    for key, rows in report.groups().items():
        measure = _target_of(rows[0], targets).measure
        name = " / ".join(key[:-1]) + ("" if measure == "accuracy" else f" ({measure})")
        columns[name], shares[name] = {(row["kind"], row["method"]): row[measure] for row in rows}, measure != "rmse"
    methods = {method for cells in columns.values() for method in cells}
    ordered = sorted(methods, key=lambda method: (method[0] == "bound", method[0] != "head", method))
    lines = [(*method, *(cells.get(method) for cells in columns.values())) for method in ordered]
    return Report(Table(["kind", "method", *columns], lines), shares={(): shares})


def _with_digest(
    board: Report, targets: Sequence[PublishedTarget], findings: Findings, split: str, choices: _Choices
) -> Report:
    """One judge gets its best method of each sort, and several get a row each, with only their warnings."""
    by, answers, parts = [name for name in board.by if name != "judge"], [], []
    for key, rows in board._replace(by=by).groups().items():
        target = _target_of(rows[0], targets)
        measure, names = target.measure, list(dict.fromkeys(row["judge"] for row in rows))
        judges, trivial = standings(rows, measure)
        figures = [measure, interval_columns(rows[0], measure)[0], *(["spearman"] if target.scale else [])]
        if judges:
            answers.append(standing_in_words(part_of(target.title, split), judges, trivial, measure))
        if len(names) == 1:
            few = _of_one_judge(rows, trivial, "mean" if target.scale else "vote")
            if any(row.get("tied") for row in few):
                figures.append("tied")
            own = tuple(rows[0][name] for name in board.by)
            first = len(choices.get(own, ()))
            notes = [*board.notes[own][:first], *other_rows(few), *board.notes[own][first:]]
            parts.append(Report(Table.of(few), board.by, ["kind", "method", "n", *figures, "coverage"], {own: notes}))
        else:
            few = [*judges, *([{**trivial, "judge": f"({trivial['method']})"}] if trivial else [])]
            topics = ["chance", "head"] if split == "all" else ["head"]
            notes = _of_several({name: findings.warnings(target, name, topics) for name in names})
            parts.append(Report(Table.of(few), by, ["judge", "n", *figures, "coverage"], {key: notes}))
    return board._replace(answers=answers, digest=parts)


def _of_one_judge(rows: Sequence[Row], trivial: Row | None, pool: str) -> list[Row]:
    protocol = next((row for row in rows if row["kind"] == "protocol"), None)
    baer = [row for row in rows if (row["kind"], row["method"]) == ("head", "baer")]
    others = [row for row in rows if row in (protocol, trivial) or (row["kind"], row["method"]) == ("pool", pool)]
    return baer + others or list(rows)


def _of_several(warnings: Mapping[str, Sequence[str]]) -> list[str]:
    """What is said of every judge is said once."""
    judges = defaultdict(list)
    for judge, notes in warnings.items():
        for note in notes:
            judges[note].append(judge)
    return [note if len(named) == len(warnings) else f"{', '.join(named)}: {note}" for note, named in judges.items()]
