"""How all of a benchmark's systems stand, as a section of a report."""

from duckdb import DuckDBPyConnection

from judgehouse.flows.decide.report import charts
from judgehouse.flows.messages import report as words
from judgehouse.flows.messages.direction import LOWER_IS_BETTER, assumed
from judgehouse.flows.query.dossier import Chart, Section
from judgehouse.flows.query.ranking import ranking
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.warehouse import kind_of


def ranking_section(db: DuckDBPyConnection, project: Project, benchmark: str, judge: str) -> Section | None:
    """Return None where no verdict is on a named system."""
    try:
        found = ranking(db, benchmark, judge, "baer", "none", Reporter())
    except InputError:
        return None
    rows, criteria, drawn = found.table.records, project.criteria(benchmark), []
    for name in dict.fromkeys(row.get("criterion") for row in rows):
        figure, criterion = "mean" if name else "win_rate", criteria.get(name or "")
        points = [charts.point(row["system"], row, figure) for row in rows if row.get("criterion") == name]
        if criterion:
            drawn.append(Chart(str(name), points, criterion.scale, note=words.measure_of(criterion)))
        elif kind_of(db, benchmark).is_swappable:
            drawn.append(Chart("Win rate", points, mark=(0.5, "even")))
        else:
            drawn.append(Chart("Share of correct answers", points))
    lower = {name for name, own in criteria.items() if own.is_lower_better}
    verdict, *reasons = (words.leader(chart, chart.title in lower) for chart in drawn)
    warnings = [note for name, own in criteria.items() for note in assumed(name, own.question, own.better)]
    said = [*warnings, LOWER_IS_BETTER]
    details = [
        f"These figures are the word of {judge} alone, and no labels correct them.",
        *dict.fromkeys(note for own in found.notes.values() for note in own if note not in said),
    ]
    shown = [own for chart in drawn for own in charts.capped(chart) or [chart]]
    title = f"The systems of {benchmark}, by the judge alone"
    return Section(title, verdict, reasons, warnings=warnings, details=details, charts=shown)
