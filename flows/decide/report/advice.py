"""What `recommend` finds on a benchmark, as a section of a report."""

from duckdb import DuckDBPyConnection

from judgehouse.flows.decide.report import charts
from judgehouse.flows.messages import report as words
from judgehouse.flows.query.dossier import Chart, Point, Section
from judgehouse.flows.query.recommend import recommend
from judgehouse.flows.recommendation import Advice, Option
from judgehouse.ingest.project import Project


def advice_section(db: DuckDBPyConnection, project: Project, benchmark: str) -> Section | None:
    """Return None where there was nothing to choose between."""
    found = recommend(db, project, benchmark, None)
    if all(len(own.options) < 2 for own in found.advice):
        return None
    # With settings, the last note only introduces them.
    details = found.sentences[1 : -1 if found.settings else None]
    drawn = [chart for own in found.advice for chart in charts.capped(_options(own))]
    return Section(f"Which judge to use for {benchmark}", found.answer, details=details, charts=drawn)


def _options(advice: Advice) -> Chart:
    points = [_point(option, advice.unit) for option in advice.options if option.quality is not None]
    title = "The options" + f" for {advice.criterion}" * bool(advice.criterion)
    scale = None if advice.measure == "accuracy" else (-1, 1)
    return Chart(title, points, scale, note=words.of_options(advice.measure, advice.unit))


def _point(option: Option, unit: str) -> Point:
    note = words.price(getattr(option, unit), unit) + ", recommended" * option.recommended
    figures = option.quality, option.ci_low, option.ci_high, option.n
    return Point(option.name, *figures, note, "good" if option.recommended else "plain")
