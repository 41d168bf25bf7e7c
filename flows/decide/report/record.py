"""A judge's record on a benchmark, as a section of a report."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from judgehouse.flows.decide.report import charts
from judgehouse.flows.decide.report.answers import asked_of
from judgehouse.flows.messages import report as words
from judgehouse.flows.messages.standings import MEASURES, Row, is_ahead, standing_in_words
from judgehouse.flows.query.digest import measure_of, standings
from judgehouse.flows.query.dossier import Case, Chart, Section, Tone
from judgehouse.flows.query.leaderboard import audit, leaderboard
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.store.warehouse import fetch, kind_of, select_where

_MISTAKES = """
    select items.*, sign(score) as verdict, greatest(probability, 1 - probability) as confidence
    from predictions join items using (benchmark, item_id)
    where (benchmark, judge, predictions.kind, method) = (?, ?, 'head', 'baer') and label * score < -1e-9
        and items.split != 'test'
    order by confidence desc, item_id limit ?
"""
"""Whoever reads a mistake may edit the guidelines to mend it, so the items that test such edits are left out."""


def record_section(db: DuckDBPyConnection, benchmark: str, judge: str, worst: int) -> Section:
    findings = audit(db, benchmark, judge).table.records
    details = [row["finding"] for row in findings if not row["is_warning"]]
    title, warnings = f"{judge} as a judge of {benchmark}", [row["finding"] for row in findings if row["is_warning"]]
    said, ahead, drawn = [], [], list[Chart]()
    for criterion, rows in boards(db, benchmark).items():
        own, trivial = standings([row for row in rows if row["judge"] == judge] or rows[:1])
        if own and own[0]["judge"] == judge:
            place, measure = ", for ".join(filter(None, (benchmark, criterion))), measure_of(rows)
            said.append(standing_in_words(place, own, trivial, measure))
            ahead.append(bool(trivial and is_ahead(own[0], trivial, measure)))
            drawn.append(_beside_others(criterion, rows, judge, trivial))
    if not said:
        return Section(title, words.unmeasured(judge, benchmark), details=[*warnings, *details])
    drawn += _by_category(db, benchmark, judge) + _over_time(db, benchmark, judge)
    verdict = words.trust(judge, ahead)
    tone: Tone = "good" if all(ahead) else "plain" if any(ahead) else "bad"
    cases = [_mistake(db, row) for row in fetch(db, _MISTAKES, [benchmark, judge, worst]).records]
    return Section(title, verdict, said, tone, warnings, details, drawn, "Its surest mistakes", cases)


def boards(db: DuckDBPyConnection, benchmark: str) -> dict[str | None, list[Row]]:
    """Return the leaderboard's rows for each criterion, or under None where there are no criteria."""
    found: dict[str | None, list[Row]] = {}
    for row in leaderboard(db, benchmark, None, "all", "methods", Reporter()).table.records:
        found.setdefault(row.get("criterion"), []).append(row)
    return found


def _beside_others(criterion: str | None, rows: Sequence[Row], judge: str, trivial: Row | None) -> Chart:
    measure, judges = measure_of(rows), standings(rows)[0]
    shown = [row for place, row in enumerate(judges) if place < charts.MOST_POINTS or row["judge"] == judge]
    points = [charts.point(row["judge"], row, measure, "used here" * (row["judge"] == judge)) for row in shown]
    points += [charts.point(trivial["method"], trivial, measure, "no judge at all")] if trivial else []
    widest = max(own.high or own.value or 0 for own in points)
    scale = (0, round(widest + 0.25 - widest % 0.25, 2)) if measure == "rmse" else None
    title = "Agreement with the labels" + f" on {criterion}" * bool(criterion)
    return Chart(title, points, scale, note=MEASURES[measure].meaning)


def _by_category(db: DuckDBPyConnection, benchmark: str, judge: str) -> list[Chart]:
    scope = {"benchmark": benchmark, "judge": judge, "kind": "head", "method": "baer", "split": "all"}
    rows = select_where(db, "category_accuracy", "*", "accuracy, category", **scope).records
    return charts.capped(Chart("Its accuracy by category", [charts.point(r["category"], r, "accuracy") for r in rows]))


def _over_time(db: DuckDBPyConnection, benchmark: str, judge: str) -> list[Chart]:
    """Only the builds that changed it are shown."""
    query = """
        select built_at as at, n, accuracy as value, ci_low as low, ci_high as high, null as passed, null as adjustment
        from history where benchmark = ? and judge = ? and accuracy is not null
        qualify (n, accuracy) is distinct from lag((n, accuracy)) over (order by built_at) order by built_at
    """
    rows = fetch(db, query, [benchmark, judge]).records
    return charts.trend(Chart("Its accuracy over time", []), rows) if rows[1:] else []


def _mistake(db: DuckDBPyConnection, item: Row) -> Case:
    kind, asked = kind_of(db, item["benchmark"]), list(asked_of(db, item["benchmark"], item["item_id"]))
    texts = [
        (name.replace("_", " ") + f", by {item[system]}" * bool(item[system]), item[name])
        for name, (system, _) in kind.responses.items()
    ]
    title = words.mistake(item["item_id"], kind.word(item["verdict"]), kind.word(item["label"]))
    return Case(title, [*asked, *texts], len(asked))
