"""Rankings of systems on a target, and how they agree with an outside one."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages.phrases import NOT_VALIDATED, mean_of_probabilities
from judgehouse.flows.query.audit import Findings
from judgehouse.flows.query.report import Report
from judgehouse.flows.query.targets import PublishedTarget, targets_in_view
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.store.warehouse import IS_CODE, Table, fetch, filtered, select_where

if TYPE_CHECKING:
    from judgehouse.ingest.readers import ReadOptions


def ranking(
    db: DuckDBPyConnection,
    benchmark: str | None,
    judge: str | None,
    method: str,
    adjustment: str,
    reporter: Reporter,
    criterion: str | None = None,
) -> Report:
    """Return each judge's ranking by this method, and that of the labels as the judge `labels`."""
    targets = targets_in_view(db, benchmark, None if judge == "labels" else judge, criterion, reporter)
    table, scope = targets[0].schema.ranking, {"benchmark": benchmark, "criterion": criterion, "judge": judge}
    if not (methods := {name for (name,) in select_where(db, table.name, "distinct method", "1", **scope).rows}):
        raise InputError("There is nothing to rank: no item with a verdict or a label names its systems.")
    if method not in (methods := methods | {"baer"}):
        raise InputError(unknown("method", method, methods))
    report = system_ranking(db, targets, method, adjustment=adjustment, **scope)
    if not report.table.rows:
        raise InputError(f"This ranking needs {table.needs[adjustment].format(method=method)}.")
    groups, notes = report.groups(), dict(report.notes)
    for target in targets:
        if keys := [key for key, rows in groups.items() if target.owns(rows[0])]:
            notes |= {key: [*target.words.direction, *report.notes[key]] for key in keys}
            # As csv, as json and as a frame, a ranking has no notes.
            for assumption in target.words.assumptions:
                reporter.warn(assumption)
    return report._replace(notes=notes)


def system_ranking(db: DuckDBPyConnection, targets: Sequence[PublishedTarget], method: str, **filters: Any) -> Report:
    """Return the rankings by this method and by the labels that pass the filters, with the caveats on each."""
    schema = targets[0].schema
    source = f"""(
        from {schema.ranking.name}
        left join (select benchmark, system, latency_ms, cost from system_responses) using (benchmark, system)
        where method in ($method, 'labels') or {IS_CODE}
    )"""
    order = ", ".join([*schema.key, "judge = 'labels'", "judge", schema.ranking.order])
    query, parameters = filtered(source, "*", order, **filters)
    rows = fetch(db, query, parameters | {"method": method}).records
    # `pointwise` and `claims` each name a protocol and its head.
    headed = {(row["benchmark"], row["judge"]) for row in rows if row.get("kind") == "head"}
    rows = [row for row in rows if row.get("kind") == "head" or (row["benchmark"], row["judge"]) not in headed]
    shown = list(schema.ranking.columns)
    if any((row.get("rating_group") or 1) > 1 for row in rows):
        shown.append("rating_group")
    shown += [name for name in ("latency_ms", "cost") if any(row[name] is not None for row in rows)]
    report = Report(Table.of(rows), (*schema.key, "judge", "method", "adjustment"), shown)

    validated = {(head["benchmark"], head["criterion"], head["judge"]) for head in fetch(db, schema.heads).records}
    findings, notes, shares = Findings(db), {}, {}
    for key, group in report.groups().items():
        first = group[0]
        target, judge = next(target for target in targets if target.owns(first)), first["judge"]
        caveats = [row.get("note") for row in group]
        caveats.append(mean_of_probabilities(first.get("kind", ""), first["method"], first["adjustment"]))
        if "labels" not in (judge, first["adjustment"]) and not target.is_computed:
            caveats += findings.warnings(target, judge, ("chance", "agreement"))
            caveats.append(None if (target.benchmark, target.criterion, judge) in validated else NOT_VALIDATED)
        notes[key] = _without_repeats(list(filter(None, dict.fromkeys(caveats))))
        shares[key] = dict.fromkeys((schema.ranking.figure, "ci_low"), not target.scale)
    return report._replace(notes=notes, shares=shares, ranked_by=schema.ranking.figure)


def _without_repeats(notes: Sequence[str]) -> list[str]:
    """One system's note may hold all of another's."""
    return [note for note in notes if not any(note in other for other in notes if other != note)]


def correlations(rankings: Report, data: Any, reading: "ReadOptions") -> list[dict[str, Any]]:
    """Set each ranking beside outside ratings. Its own ratings count if all systems are connected, else its figure."""
    # These take a while to import, and only `--against` needs them.
    from judgehouse.heads.rankings import correlate
    from judgehouse.ingest.readers import read_ratings, sources_of

    outside = read_ratings(sources_of(data), reading)
    systems = {row["system"] for row in rankings.table.records}
    if len(systems & outside.keys()) < 3:
        raise InputError(
            f"--against must rate at least three of these systems, spelled alike: {', '.join(sorted(systems))}."
        )
    names = [name for name in rankings.table.columns if name in (*rankings.by, "kind")]
    results = []
    for rows in rankings.groups().values():
        figure = "rating" if all(row.get("rating_group") == 1 for row in rows) else rankings.ranked_by
        correlation = correlate({row["system"]: row[figure] for row in rows}, outside)
        results.append({name: rows[0][name] for name in names} | asdict(correlation))
    return results
