"""The leaderboard, and the analyses beside it."""

from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages.phrases import NO_JUDGE, gain_in_words
from judgehouse.flows.query.digest import with_digest
from judgehouse.flows.query.report import Report
from judgehouse.flows.query.rubrics import (
    check_rubrics,
    is_about_rubrics,
    on_criterion,
    rubric_agreement,
    rubric_leaderboard,
)
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.store.warehouse import Table, check_condition, select_where


class View(NamedTuple):
    """One of the analyses of a condition."""

    table: str
    columns: str
    """Those for people; `--format csv` and `json` give all."""
    order: str
    has_splits: bool = True


VIEWS = {
    "methods": View(
        "leaderboard",
        "kind, method, n, accuracy, ci_low, ci_high, coverage, tied, kappa",
        "kind = 'bound', accuracy desc, kind, method",
    ),
    "gains": View(
        "gains",
        "method, n, accuracy, rival, rival_accuracy, gain, ci_low, ci_high, is_significant",
        "gain desc, method",
    ),
    "ablations": View("ablations", "n, blend, stack, with_routing, baer_paper, baer, without_inversion", "n"),
    "heads": View(
        "head_accuracy",
        "method, split, n, accuracy, ci_low, ci_high, coverage",
        "method, split = 'test', split desc",
        False,
    ),
    "categories": View(
        "category_accuracy",
        "category, method, n, accuracy, ci_low, ci_high, coverage",
        "category, accuracy desc, method",
    ),
    "coverage": View(
        "coverage",
        "protocol, judgments, ok, unparsed, cut_off, too_long, refused, error, skipped, coverage",
        "protocol",
        False,
    ),
    "costs": View(
        "costs",
        "kind, method, items, calls, calls_per_item, tokens_per_item, cost, cost_per_item",
        "calls, method",
        False,
    ),
    "frontier": View(
        "frontier",
        "rule, budget, n, cost_share, asked_share, accuracy, ci_low, ci_high, agreement, experts",
        "cost_share",
        False,
    ),
    "members": View(
        "panel_members", "member, family, n, abstentions, accuracy, kappa, adds, ci_low, ci_high", "member", False
    ),
}


def leaderboard(
    db: DuckDBPyConnection,
    benchmark: str | None,
    judge: str | None,
    split: str,
    name: str,
    reporter: Reporter,
    criterion: str | None = None,
) -> Report:
    check_condition(db, benchmark, judge)
    if name in ("coverage", "costs"):
        if criterion is not None:
            raise InputError(f"--view {name} covers all criteria. Leave out --criterion.")
    elif name == "annotators":
        check_rubrics(db, benchmark, judge, criterion, "--view annotators")
        return rubric_agreement(db, reporter, benchmark=benchmark, judge=judge, criterion=criterion)
    elif is_about_rubrics(db, benchmark, judge, criterion, reporter):
        return rubric_leaderboard(db, split, name, reporter, benchmark=benchmark, judge=judge, criterion=criterion)
    view = VIEWS["methods" if name == "matrix" else name]
    filters = {"benchmark": benchmark, "judge": judge} | ({"split": split} if view.has_splits else {})
    table, shown = (
        select_where(db, view.table, "*", f"benchmark, judge, {view.order}", **filters),
        view.columns.split(", "),
    )
    if not table.rows:
        reporter.say(_why_nothing(db, benchmark, name))
    if name != "methods":
        return Report(_matrix(table)) if name == "matrix" else Report(table, list(filters), shown)
    conditions = select_where(db, "conditions", "*", "1", benchmark=benchmark).records
    conditions = [row for row in conditions if not KINDS[row["kind"]].has_criteria]
    # On pairs, kappa's interval only restates that of the accuracy.
    shown += ["kappa_low", "kappa_high"] * any(not KINDS[row["kind"]].is_swappable for row in conditions)
    warnings = {(row["benchmark"], row["judge"], split): row["notes"] or [] for row in conditions}
    return with_digest(Report(table, list(filters), shown, _notes(db, conditions, split)), warnings)


def audit(db: DuckDBPyConnection, benchmark: str | None, judge: str | None, criterion: str | None = None) -> Report:
    check_condition(db, benchmark, judge)
    order = "benchmark, judge, is_warning desc, topic, finding"
    table = select_where(db, "findings", "* exclude (criterion)", order, benchmark=benchmark, judge=judge)
    if criterion is None:
        return Report(table)
    check_rubrics(db, benchmark, judge, criterion, "--criterion")
    return Report(on_criterion(table, criterion))


def _why_nothing(db: DuckDBPyConnection, benchmark: str | None, view: str) -> str:
    needs = {"categories": "labelled items with a category", "members": "a panel", "coverage": "judgments"}
    needs |= dict.fromkeys(("ablations", "frontier"), "enough labels to fit a head") | {"costs": "judgments"}
    query = "select count(label), count_if(label = 0) from items where benchmark = $1 or $1 is null"
    ((labels, ties),) = db.execute(query, [benchmark]).fetchall()
    if labels and labels == ties and view not in ("members", "coverage", "costs"):
        return f"Nothing to show: all {ties:,} labels are ties, and accuracy needs pairs that have a winner."
    return f"Nothing to show: this needs {needs.get(view, 'labelled items')}. Add them, then `judgehouse run`."


def _matrix(table: Table) -> Table:
    """Methods down, conditions across."""
    cells = {(f"{r['benchmark']} / {r['judge']}", r["kind"], r["method"]): r["accuracy"] for r in table.records}
    conditions = list(dict.fromkeys(key[0] for key in cells))
    methods = sorted({key[1:] for key in cells}, key=lambda method: (method[0] == "bound", method[0] != "head", method))
    rows = [(*method, *(cells.get((condition, *method)) for condition in conditions)) for method in methods]
    return Table(["kind", "method", *conditions], rows)


def _notes(db: DuckDBPyConnection, conditions: list[dict[str, Any]], split: str) -> dict[tuple[Any, ...], list[str]]:
    notes, found = {}, select_where(db, "gains", "*", "1", method="baer", split=split).records
    gains = {(row["benchmark"], row["judge"]): row for row in found}
    for condition in conditions:
        key, lines = (condition["benchmark"], condition["judge"]), []
        if condition["is_validated"] and (gain := gains.get(key)):
            lines.append(f"baer is {condition['chosen']} ({condition['head_id']}), at {gain_in_words(gain)}")
        if condition["judge"] == "none":
            lines.append(NO_JUDGE)
        notes[*key, split] = [*lines, *(condition["notes"] or [])]
    return notes
