"""A comparison or a check as a section of a report."""

from collections.abc import Iterator, Sequence
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.decide.checked import Check
from judgehouse.flows.decide.comparison import Comparison
from judgehouse.flows.decide.report import charts
from judgehouse.flows.messages import report as words
from judgehouse.flows.messages.check import NO_MARK
from judgehouse.flows.messages.comparison import surely
from judgehouse.flows.query.dossier import Case, Chart, Section, Tone
from judgehouse.flows.query.trend import Row, check_trend, comparison_trend, last_gate, last_with_unanswered
from judgehouse.ingest.store.warehouse import select_where

_EVEN = 0.5, "even"


def comparison_section(db: DuckDBPyConnection, result: Comparison, worst: int) -> Section:
    row, past = result.row, comparison_trend(db, result.row)
    system, other = row["system"], row["other_system"]
    tone: Tone = "plain"
    if result.verdict == surely(row):
        tone = "good" if row["win_rate"] > 0.5 else "bad"
    drawn = [
        Chart(f"How often {system} wins", [charts.point("all items", row, "win_rate", tone=tone)], mark=_EVEN),
        *charts.slices(Chart(f"By {result.by or 'category'}", [], mark=_EVEN), result.slice_table.records, "win_rate"),
        *charts.trend(Chart("Over time", [], mark=_EVEN), past),
    ]
    cases = [
        _case(db, row["benchmark"], loss, "", [(system, loss["response"]), (other, loss["other_response"])])
        for loss in result.worst_table.records[:worst]
    ]
    gate, fuller = last_gate(past), last_with_unanswered(past, row["n"])
    warnings = [words.left_out(fuller, row["n"])] if fuller else []
    warnings += [words.worse_slices(system, result.by, row["worse_slices"])] * bool(row["worse_slices"])
    title = f"{system} against {other} on {row['benchmark']}" + f", for {row['criterion']}" * bool(row["criterion"])
    details = [f"The judge is {words.judge_of(row)}.", *result.details[1:]]
    found = Section(title, result.verdict, [result.reason], tone, warnings, details, drawn)
    found = found._replace(cases_title=f"Where {system} most surely lost", cases=cases, next_step=result.next_step)
    return _with_gates(found, [(gate["gate"], gate)] if gate else [])


def check_section(db: DuckDBPyConnection, result: Check, worst: int) -> Section:
    first, drawn, cases, gates = result.rows[0], list[Chart](), list[Case](), []
    for row in result.rows:
        name, past = row["criterion"], check_trend(db, row)
        criterion, gate = result.criteria[name], last_gate(past)
        mark = gate["mark"] if gate else None
        gates += [(words.required(name, criterion, gate["mark"]), gate)] if gate else []
        blank = Chart(name, [], criterion.scale, None if mark is None else (mark, "required"))
        whole = [charts.point("all responses", row, "mean")]
        drawn.append(blank._replace(points=whole, note=f"{criterion.question} {words.measure_of(criterion)}"))
        own = [part for part in result.slice_table.records if part["criterion"] == name]
        drawn += charts.slices(blank._replace(title=f"{name}, by {result.by or 'category'}"), own, "mean")
        drawn += charts.trend(blank._replace(title=f"{name}, over time"), past)
        for low in [own for own in result.worst_table.records if own["criterion"] == name][:worst]:
            texts = [(first["system"], low["response"]), *[("the judge's reason", low["reason"])] * bool(low["reason"])]
            cases.append(_case(db, first["benchmark"], low, words.worst_on(name, criterion, low["value"]), texts))
    details = [f"The judge is {words.judge_of(first)}.", *result.details[1:]]
    reasons = [words.on_criterion(result.criteria[row["criterion"]], row) for row in result.rows]
    warnings = [result.reason] * (result.reason != NO_MARK)
    found = Section(f"{first['system']} on {first['benchmark']}", result.verdict, reasons, "plain", warnings, details)
    found = found._replace(charts=drawn, cases_title="The worst responses", cases=cases, next_step=result.next_step)
    return _with_gates(found, gates)


def asked_of(db: DuckDBPyConnection, benchmark: str, item_id: str) -> Iterator[tuple[str, str]]:
    """Yield the prompt, and what else the judge saw beside the responses."""
    names = "prompt, context, array_to_string(reference_answers, chr(10)) as reference"
    (item,) = select_where(db, "items", names, "1", benchmark=benchmark, item_id=item_id).records
    yield from ((name, text) for name, text in item.items() if text)


def _case(db: DuckDBPyConnection, benchmark: str, row: dict[str, Any], lead: str, texts: list[tuple[str, str]]) -> Case:
    asked = list(asked_of(db, benchmark, row["item_id"]))
    return Case(", ".join(filter(None, (lead, row["category"], row["item_id"]))), [*asked, *texts], len(asked))


def _with_gates(section: Section, gates: Sequence[tuple[str, Row]]) -> Section:
    """Gates are as last recorded, since only then were the files read. One that failed overrules good news."""
    met = [words.gate(name, row) for name, row in gates if row["passed"]]
    failed = [words.gate(name, row) for name, row in gates if row["passed"] is False]
    tone = "bad" if failed else section.tone
    return section._replace(reasons=[*section.reasons, *met], warnings=[*failed, *section.warnings], tone=tone)
