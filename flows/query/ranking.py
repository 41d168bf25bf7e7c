"""Rankings of systems."""

from collections import defaultdict
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages.phrases import NOT_VALIDATED, mean_of_probabilities
from judgehouse.flows.query.report import Report
from judgehouse.flows.query.rubrics import is_about_rubrics, rubric_ranking
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.store.warehouse import check_condition, check_name, fetch, select_where

_BY = ("benchmark", "judge", "method", "adjustment")
_SHOWN = ("system", "n", "coverage", "win_rate", "ci_low", "ci_high", "rating", "rating_low", "rating_high")


def ranking(
    db: DuckDBPyConnection,
    benchmark: str | None,
    judge: str | None,
    method: str,
    adjustment: str,
    reporter: Reporter,
    criterion: str | None = None,
) -> Report:
    check_condition(db, benchmark, asked := None if judge == "labels" else judge)
    if is_about_rubrics(db, benchmark, asked, criterion, reporter):
        return rubric_ranking(db, method, adjustment, reporter, benchmark=benchmark, judge=judge, criterion=criterion)
    scope = "from system_ranking where (benchmark = $1 or $1 is null) and (judge = $2 or $2 is null)"
    if not fetch(db, f"select 1 {scope} limit 1", [benchmark, judge]).rows:
        raise InputError("There is nothing to rank: no item with a verdict or a label names its systems.")
    if method != "baer":
        check_name(db, "method", method, f"select distinct method {scope}", [benchmark, judge])
    table = fetch(
        db,
        f"{scope} and method in ($3, 'labels') and adjustment = $4 "
        # `pointwise` and `claims` each name a protocol and its head.
        "qualify rank() over (partition by benchmark, judge order by kind != 'head') = 1 "
        "order by benchmark, judge = 'labels', judge, rating_group, rating desc, win_rate desc",
        [benchmark, judge, method, adjustment],
    )
    if not table.rows:
        needs = {
            "none": f"verdicts by {method}. Run `judgehouse run`, or choose another --method",
            "style": "pairs, as answers have no opponent to be compared with",
            "errors": "a benchmark that has criteria",
            "labels": "random labels on ten prompts or more. Draw some with `judgehouse sheet`",
        }
        raise InputError(f"This ranking needs {needs[adjustment]}.")
    unvalidated = select_where(db, "conditions", "benchmark, judge", "1", is_validated=False).rows
    notes: dict[tuple[Any, ...], dict[str, None]] = defaultdict(dict)
    for record in table.records:
        key = tuple(record[name] for name in _BY)
        if record["note"]:
            notes[key][record["note"]] = None
        if note := mean_of_probabilities(record["kind"], record["method"], record["adjustment"]):
            notes[key][note] = None
        if key[:2] in unvalidated and record["adjustment"] != "labels":
            notes[key][NOT_VALIDATED] = None
    has_groups = any((record["rating_group"] or 1) > 1 for record in table.records)
    return Report(table, _BY, (*_SHOWN, *["rating_group"] * has_groups), {k: list(said) for k, said in notes.items()})
