"""The leaderboard, the ranking and the audit of rubric benchmarks."""

import json
from collections import defaultdict
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages.direction import assumed, direction_notes
from judgehouse.flows.messages.phrases import NO_JUDGE, NOT_VALIDATED
from judgehouse.flows.query.digest import with_digest
from judgehouse.flows.query.report import Report
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.store.warehouse import Table, check_name, fetch, select_where

_FIGURES = ("spearman", "pearson", "rmse", "accuracy", "balanced_accuracy", "auc", "kappa")
_AGREEMENT = ("n", "annotators", "alpha", "alpha_low", "measure", "annotator_score", "judge_score", "gap", "gap_low")
_CONDITION = ("benchmark", "criterion", "judge")
_RANKING = (*_CONDITION, "method", "adjustment")
_NEEDS = {
    "none": "verdicts by {method}. Run `judgehouse run`, or choose another --method",
    "errors": "the method baer, and labels which show that its values rise with them. See `judgehouse audit`",
    "labels": "random labels on ten prompts or more. Draw some with `judgehouse sheet`",
    "style": "pairs, as a response has no opponent to be compared with",
}


def published_criteria(db: DuckDBPyConnection, benchmark: str | None = None) -> list[dict[str, Any]]:
    """Return rows of `criteria`. A warehouse that has no column `better` has no directions."""
    rows = select_where(db, "criteria", "*", "benchmark, position", benchmark=benchmark).records
    return [row | {"better": row.get("better")} for row in rows]


def check_rubrics(
    db: DuckDBPyConnection, benchmark: str | None, judge: str | None, criterion: str | None, flag: str
) -> None:
    """Raise InputError unless a rubric benchmark is in view, with this criterion if one is named."""
    if not (rubrics := [name for name, has in _in_view(db, benchmark, judge).items() if has]):
        raise InputError(f"{flag} is for benchmarks that have criteria, and none is in view. Leave it out.")
    check_name(db, "criterion", criterion, "select distinct criterion from criteria where benchmark in ?", [rubrics])


def is_about_rubrics(
    db: DuckDBPyConnection, benchmark: str | None, judge: str | None, criterion: str | None, reporter: Reporter
) -> bool:
    """Rubrics have tables of their own. Where other benchmarks are in view too, those are shown."""
    if criterion is not None:
        check_rubrics(db, benchmark, judge, criterion, "--criterion")
        return True
    found = _in_view(db, benchmark, judge)
    if len(set(found.values())) > 1:
        rubrics = ", ".join(name for name, has in found.items() if has)
        reporter.say(f"Benchmarks with criteria are shown by --benchmark or --criterion: {rubrics}.")
    return set(found.values()) == {True}


def rubric_agreement(db: DuckDBPyConnection, reporter: Reporter, **scope: Any) -> Report:
    """Here and below, `scope` is the benchmark, the judge and the criterion, of which any may be None."""
    table = select_where(db, "rubric_agreement", "*", "all", **scope)
    if not table.rows:
        reporter.say("Nothing to show: this needs responses that two annotators or more have labelled.")
    rates = [row for row in table.records if row["measure"] == "balanced_accuracy"]
    shares = {tuple(row[name] for name in _CONDITION): _AGREEMENT[-4:] for row in rates}
    return Report(table, _CONDITION, _AGREEMENT, _notes(db, "annotators"), shares=shares)


def rubric_leaderboard(db: DuckDBPyConnection, split: str, view: str, reporter: Reporter, **scope: Any) -> Report:
    if view != "methods":
        raise InputError(f"--view {view} is for pairs and answers. Choose methods, annotators, coverage or costs.")
    order = "benchmark, criterion, judge, kind = 'bound', rmse, balanced_accuracy desc, kind, method"
    table = select_where(db, "rubric_leaderboard", "*", order, split=split, **scope)
    if not table.rows:
        reporter.say("Nothing to show: this needs labelled items. Add them, then `judgehouse run`.")
    choices, findings, notes = _choices(db), _notes(db, "chance", "annotators", "head"), {}
    for key in {tuple(row[name] for name in _CONDITION) for row in table.records}:
        notes[*key, split] = [*choices.get(key, ()), *findings.get(key, ()), *[NO_JUDGE] * (key[-1] == "none")]
    shown = ["kind", "method", "n", "coverage", *(name + end for name in _FIGURES for end in ("", "_low"))]
    warnings = {(*key, split): said for key, said in _notes(db, "chance", "head", warnings_only=True).items()}
    return with_digest(Report(table, [*_CONDITION, "split"], shown, notes), warnings)


def rubric_ranking(db: DuckDBPyConnection, method: str, adjustment: str, reporter: Reporter, **scope: Any) -> Report:
    criteria = {(row["benchmark"], row["criterion"]): row for row in published_criteria(db)}
    found = select_where(db, "rubric_systems", "*", "system", **scope)

    def place(row: dict[str, Any]) -> tuple[Any, ...]:
        sign = 1 if criteria[row["benchmark"], row["criterion"]]["better"] == "lower" else -1
        return row["benchmark"], row["criterion"], row["judge"] == "labels", row["judge"], sign * row["mean"]

    if method not in (methods := {"baer", *(row["method"] for row in found.records)}):
        raise InputError(unknown("method", method, methods))
    records = [row for row in found.records if row["method"] in (method, "labels") and row["adjustment"] == adjustment]
    if not records:
        raise InputError(f"This ranking needs {_NEEDS[adjustment].format(method=method)}.")
    records.sort(key=place)
    # As csv, as json and as a frame, a ranking has no notes.
    for own in (criteria[key] for key in dict.fromkeys((row["benchmark"], row["criterion"]) for row in records)):
        for note in assumed(own["criterion"], own["question"], own["better"]):
            reporter.warn(note)
    choices, warnings = _choices(db), _notes(db, "chance", warnings_only=True)
    notes, shares = {}, {}
    for key in dict.fromkeys(tuple(row[name] for name in _RANKING) for row in records):
        criterion, condition = criteria[key[:2]], key[:3]
        notes[key] = direction_notes(criterion["criterion"], criterion["question"], criterion["better"])
        if adjustment != "labels" and key[3] == method:
            notes[key] += [*warnings.get(condition, ()), *([] if condition in choices else [NOT_VALIDATED])]
        if criterion["scale_low"] is None:
            shares[key] = "mean", "mean_low"
    return Report(Table.of(records), _RANKING, ("system", "n", "coverage", "mean", "ci_low"), notes, shares=shares)


def on_criterion(findings: Table, criterion: str) -> Table:
    return findings._replace(rows=[row for row in findings.rows if row[-1].startswith(f"{criterion}: ")])


def _in_view(db: DuckDBPyConnection, benchmark: str | None, judge: str | None) -> dict[str, bool]:
    """Whether each benchmark has criteria."""
    rows = select_where(db, "conditions", "benchmark, kind", "1", benchmark=benchmark, judge=judge).rows
    return {name: KINDS[kind].has_criteria for name, kind in rows}


def _choices(db: DuckDBPyConnection) -> dict[tuple[Any, ...], list[str]]:
    """What `baer` is, wherever a head scores the criterion."""
    used = "select distinct benchmark, criterion, judge, head_id from rubric_predictions where method = 'baer'"
    query = f"select used.*, parameters -> 'criteria' from ({used}) as used join heads using (head_id)"
    return {
        (benchmark, criterion, judge): [f"baer is {json.loads(fits)[criterion]['final']['chosen']} ({head_id})."]
        for benchmark, criterion, judge, head_id, fits in fetch(db, query).rows
    }


def _notes(db: DuckDBPyConnection, *topics: str, warnings_only: bool = False) -> dict[tuple[Any, ...], list[str]]:
    """A finding that begins with no criterion's name is about them all."""
    names, notes = defaultdict(list), defaultdict(list)
    for benchmark, criterion in fetch(db, "select benchmark, criterion from criteria").rows:
        names[benchmark].append(criterion)
    for topic in topics:
        for row in select_where(db, "findings", "*", "all", topic=topic, is_warning=warnings_only or None).records:
            name, _, rest = row["finding"].partition(": ")
            all_names = names[row["benchmark"]]
            for criterion in [name] if name in all_names else all_names:
                notes[row["benchmark"], criterion, row["judge"]].append(rest if name in all_names else row["finding"])
    return notes
