"""The sections of a report: a result, a ranking, a judge's record, and a recommendation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages import gates
from judgehouse.flows.messages import report as words
from judgehouse.flows.messages.layouts import WorstCase
from judgehouse.flows.messages.phrases import naming
from judgehouse.flows.messages.report import MANY_SLICES, Chart, ChartPoint, ReportCase, ReportSection, Tone
from judgehouse.flows.messages.standings import MEASURES, Row, is_ahead, standing_in_words
from judgehouse.flows.query.audit import audit
from judgehouse.flows.query.explanation import mistakes
from judgehouse.flows.query.leaderboard import leaderboard, standings
from judgehouse.flows.query.ranking import system_ranking
from judgehouse.flows.query.recommend import recommend
from judgehouse.flows.query.results import Recorded, Result, ResultPart, trend
from judgehouse.flows.query.targets import PublishedTarget, benchmark_targets
from judgehouse.flows.query.themes import latest_themes
from judgehouse.flows.question import EvalQuestion
from judgehouse.flows.recommendation import Advice, Option
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.targets import judge_for
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.warehouse import fetch, select_where

MOST_POINTS = 30
_GATES: dict[bool | None, tuple[str, Tone]] = {None: ("", "plain"), True: ("met", "good"), False: ("NOT met", "bad")}
_TONES: dict[bool | None, Tone] = {None: "plain", True: "good", False: "bad"}
_EVEN = 0.5, "even"


def result_section(
    db: DuckDBPyConnection, result: Result, record: Recorded, worst: int, by_period: Result | None
) -> ReportSection:
    """`record` is what is on record for the same systems. A gate that failed there overrules good news.

    `by_period` is the result with days or weeks for its slices, if the items have times.
    """
    question, parts = result.question, result.parts
    reasons = [result.reason, *(sentence for part in parts for sentence in part.figure.sentences(part.row))]
    reasons += [gates.recent(since, 0)] if (since := question.part.since) else []
    warnings, is_favourable = list(record.warnings), None if result.is_out_of_date else result.is_favourable
    for gate in (gate for gate in record.gates if gate.answered_at != result.answered_at):
        sentence = f"{gates.last_gate(bool(gate.passed), gate.answered_at, gate.is_out_of_date)}. {gate.verdict}"
        if gate.passed:
            reasons.append(sentence)
        else:
            warnings.append(f"{sentence} {gate.reason}")
            is_favourable = is_favourable if gate.is_out_of_date and result.is_out_of_date else False
    if worse := result.rows[0].get("worse_slices"):
        warnings.append(words.worse_slices(question.system, question.by, worse))
    origin = gates.origin(question.command, result.answered_at if result.is_recorded else None)
    return ReportSection(
        words.title(question),
        result.verdict,
        reasons,
        _TONES[is_favourable],
        warnings,
        details=[words.who_ruled(question, result.targets), *result.details[1:], origin],
        charts=[
            chart for part in parts for chart in _charts(db, result, part, record, _TONES[is_favourable], by_period)
        ],
        cases_title=parts[0].figure.worst_title,
        cases=[_case(db, result, case) for part in parts for case in part.cases[:worst]],
        next_step=result.next_step,
    )


def _charts(
    db: DuckDBPyConnection, result: Result, part: ResultPart, record: Recorded, tone: Tone, by_period: Result | None
) -> list[Chart]:
    """Return the figure, its slices and its trend."""
    figure, target = part.figure, part.target
    threshold = record.threshold(target.name) if part.threshold is None else part.threshold
    mark = None if threshold is None else (threshold, figure.threshold_name)
    whole, by_slice, over_time = (chart._replace(mark=mark) for chart in figure.charts(result.by or "category"))
    counted = f"{'recent' if result.question.since else 'all'} {figure.counted}"
    overall = _point(counted, part.row, figure.column, tone=tone if figure.decides_alone else "plain")
    points = []
    for row in () if result.is_by_period else part.slices:
        is_met = gates.IS_SLICE_MET.get(row["finding"])
        note = {None: row["finding"] or "", True: "", False: f"significantly {row['finding']}"}[is_met]
        points.append(_point(row["slice"], row, figure.column, note, "bad" if is_met is False else "plain"))
    note = f"{MANY_SLICES} {gates.PREVIEWED_SLICES}" if result.previewed_by else MANY_SLICES
    return [
        whole._replace(points=[overall]),
        *_capped(by_slice._replace(points=points, note=note)),
        *(_periods(by_period, part, mark) if by_period is not None else ()),
        *_trend(over_time, trend(db, result.question, target)),
    ]


def _periods(result: Result, of: ResultPart, mark: tuple[float, str] | None) -> Iterator[Chart]:
    for part in (part for part in result.parts if part.target.name == of.target.name):
        points = [
            _point(row["slice"], row, part.figure.column, *((words.DROP, "bad") if row["is_drop"] else ()))
            for row in part.dated_slices[-2 * MOST_POINTS :]
        ]
        chart, note = part.figure.charts(str(result.by))[1], gates.EACH_PERIOD.format(period=result.by)
        yield chart._replace(points=points, mark=mark, note=note, is_trend=True, is_dated=True, bad_means=words.DROP)


def _case(db: DuckDBPyConnection, result: Result, case: WorstCase) -> ReportCase:
    """The warehouse has the item's context and references only as they are now."""
    prompt, *answers = case.texts
    asked = [prompt] if result.is_out_of_date else list(_asked_of(db, result.question.benchmark, case.item_id))
    title = f"{case.title} ({case.category})" if case.category else case.title
    return ReportCase(title, [*asked, *answers], len(asked))


def _asked_of(db: DuckDBPyConnection, benchmark: str, item_id: str) -> Iterator[tuple[str, str]]:
    """Yield the prompt, and what else the judge saw beside the responses."""
    names = "prompt, context, array_to_string(reference_answers, chr(10)) as reference"
    (item,) = select_where(db, "items", names, "1", benchmark=benchmark, item_id=item_id).records
    yield from ((name, text) for name, text in item.items() if text)


def themes_section(db: DuckDBPyConnection, question: EvalQuestion, worst: int) -> Iterator[ReportSection]:
    """Yield one if the system's losses were grouped, or else its failures."""
    groupings = (latest_themes(db, asked, min(worst, 1)) for asked in (question, replace(question, other_system="")))
    if themes := next((each for each in groupings if each.counts), None):
        page = themes.page
        counts = [
            f"{row['theme']}: {row['failures']:,}, or {row['share']:.0%}{naming('', ',', row['finding'])}"
            for row in themes.table.records
        ]
        yield ReportSection(
            f"What goes wrong for {question.system}",
            page.verdict,
            [page.reason],
            details=[*counts, *page.details],
            cases_title="One of each theme",
            cases=[ReportCase(case.title, case.texts) for case in page.cases],
        )


def ranking_section(db: DuckDBPyConnection, benchmark: str, judge: str) -> ReportSection | None:
    """Return None where no verdict is on a named system."""
    charts, leaders, warnings = list[Chart](), list[str](), list[str]()
    targets, title = benchmark_targets(db, benchmark), f"The systems of {benchmark}"
    details = []
    if not all(target.is_computed for target in targets):
        title += ", by the judge alone"
        details.append(f"These figures are the word of {judge} alone, and no labels correct them.")
    for target in targets:
        ranking = system_ranking(db, [target], "baer", judge=judge_for(target, judge), adjustment="none", **target.key)
        figure, rows = target.schema.ranking.figure, ranking.table.records
        if points := [_point(row["system"], row, figure, words.usage(row)) for row in rows]:
            mark = _EVEN if target.is_pairwise else None
            axis = target.words.mean_column.replace("_", " ")
            chart = Chart(target.words.mean_title, points, target.scale, mark, target.words.mean_note, axis=axis)
            charts += _capped(chart) or [chart]
            leaders.append(words.leader(chart, target.is_lower_better))
            warnings += target.words.assumptions
            details += (note for notes in ranking.notes.values() for note in notes)
    if not leaders:
        return None
    details = list(dict.fromkeys(details))
    return ReportSection(title, leaders[0], leaders[1:], warnings=warnings, details=details, charts=charts)


def record_section(db: DuckDBPyConnection, benchmark: str, judge: str, worst: int) -> ReportSection:
    findings = audit(db, benchmark, judge).table.records
    details = [row["finding"] for row in findings if not row["is_warning"]]
    title, warnings = f"{judge} as a judge of {benchmark}", [row["finding"] for row in findings if row["is_warning"]]
    reasons, ahead, charts, cases = [], [], list[Chart](), list[ReportCase]()
    board = leaderboard_rows(db, benchmark)
    for target in benchmark_targets(db, benchmark):
        rows, measure = [row for row in board if target.owns(row)], target.measure
        standing, trivial = standings([row for row in rows if row["judge"] == judge], measure)
        if standing:
            reasons.append(standing_in_words(target.title, standing, trivial, measure))
            ahead.append(bool(trivial and is_ahead(standing[0], trivial, measure)))
            charts.append(_beside_others(target.criterion, rows, judge, trivial, measure))
            cases += [_mistake(db, target, row) for row in mistakes(db, target, judge, worst)]
    if not reasons:
        return ReportSection(title, words.unmeasured(judge, benchmark), details=[*warnings, *details])
    charts += _by_category(db, benchmark, judge) + _over_time(db, benchmark, judge)
    verdict = words.trust(judge, ahead)
    tone: Tone = "good" if all(ahead) else "plain" if any(ahead) else "bad"
    return ReportSection(title, verdict, reasons, tone, warnings, details, charts, "Its surest mistakes", cases)


def leaderboard_rows(db: DuckDBPyConnection, benchmark: str) -> list[Row]:
    """There are none without labels."""
    return list(leaderboard(db, benchmark, None, "all", "methods", Reporter()).table.records)


def _beside_others(criterion: str | None, rows: Sequence[Row], judge: str, trivial: Row | None, measure: str) -> Chart:
    judges = standings(rows, measure)[0]
    shown = [row for place, row in enumerate(judges) if place < MOST_POINTS or row["judge"] == judge]
    points = [_point(row["judge"], row, measure, "used here" if row["judge"] == judge else "") for row in shown]
    points += [_point(trivial["method"], trivial, measure, "no judge at all")] if trivial else []
    widest = max(point.high or point.value or 0 for point in points)
    scale = (0, round(widest + 0.25 - widest % 0.25, 2)) if measure == "rmse" else None
    title = naming("Agreement with the labels", " on", criterion)
    return Chart(title, points, scale, note=MEASURES[measure].meaning, axis=MEASURES[measure].name.partition(" ")[2])


def _by_category(db: DuckDBPyConnection, benchmark: str, judge: str) -> list[Chart]:
    scope = {"benchmark": benchmark, "judge": judge, "kind": "head", "method": "baer", "split": "all"}
    rows = select_where(db, "category_accuracy", "*", "accuracy, category", **scope).records
    points = [_point(row["category"], row, "accuracy") for row in rows]
    return _capped(Chart("Its accuracy by category", points, axis="accuracy"))


def _over_time(db: DuckDBPyConnection, benchmark: str, judge: str) -> list[Chart]:
    """Only the builds that changed it are shown."""
    query = """
        select built_at as at, n, accuracy as value, ci_low as low, ci_high as high, null as passed, null as adjustment
        from history where benchmark = ? and judge = ? and accuracy is not null
        qualify (n, accuracy) is distinct from lag((n, accuracy)) over (order by built_at) order by built_at
    """
    rows = fetch(db, query, [benchmark, judge]).records
    return _trend(Chart("Its accuracy over time", [], axis="accuracy"), rows) if rows[1:] else []


def _mistake(db: DuckDBPyConnection, target: PublishedTarget, item: Row) -> ReportCase:
    asked = list(_asked_of(db, item["benchmark"], item["item_id"]))
    texts = [
        (name.replace("_", " ") + (f", by {item[system]}" if item[system] else ""), item[name])
        for name, (system, _) in target.kind.responses.items()
    ]
    verdict = target.words.label(item["verdict"])
    title = words.mistake(item["item_id"], target.criterion, str(verdict), str(target.words.label(item["label"])))
    return ReportCase(title, [*asked, *texts], len(asked))


def advice_section(db: DuckDBPyConnection, project: ProjectDir, benchmark: str) -> ReportSection | None:
    """Return None where there was nothing to choose between."""
    recommendation = recommend(db, project, benchmark, None)
    if all(len(advice.options) < 2 for advice in recommendation.advice):
        return None
    # With settings, the last note only introduces them.
    details = recommendation.sentences[1 : -1 if recommendation.settings else None]
    charts = [chart for advice in recommendation.advice for chart in _capped(_options(advice))]
    return ReportSection(f"Which judge to use for {benchmark}", recommendation.answer, details=details, charts=charts)


def _options(advice: Advice) -> Chart:
    points = [_option_point(option, advice.unit) for option in advice.options if option.quality is not None]
    title = naming("The options", " for", advice.criterion)
    scale = None if advice.measure == "accuracy" else (-1, 1)
    return Chart(title, points, scale, note=words.of_options(advice.measure, advice.unit), axis=advice.measure)


def _option_point(option: Option, unit: str) -> ChartPoint:
    note = words.price(getattr(option, unit), unit) + (", recommended" if option.recommended else "")
    figures = option.quality, option.ci_low, option.ci_high, option.n
    return ChartPoint(option.name, *figures, note, "good" if option.recommended else "plain")


def _point(label: str, row: Row, figure: str, note: str = "", tone: Tone = "plain") -> ChartPoint:
    ends = figure if f"{figure}_low" in row else "ci"
    return ChartPoint(label, row[figure], row[f"{ends}_low"], row[f"{ends}_high"], row["n"], note, tone)


def _capped(chart: Chart) -> list[Chart]:
    """Return the chart with its first points, or none if there is nothing to set side by side."""
    if (count := len(chart.points)) > MOST_POINTS:
        note = f"{chart.note} These are the first {MOST_POINTS} of {count:,}.".strip()
        return [chart._replace(points=chart.points[:MOST_POINTS], note=note)]
    return [chart] if count > 1 else []


def _trend(blank: Chart, rows: Sequence[Row]) -> list[Chart]:
    """The rows are those of `flows.query.trend`."""
    points = []
    for row in rows[-2 * MOST_POINTS :]:
        gate, tone = _GATES[row["passed"]]
        notes = filter(None, (gate and f"gate {gate}", "at equal style" if row["adjustment"] == "style" else None))
        when = f"{row['at']:%Y-%m-%d %H:%M}"
        points.append(ChartPoint(when, row["value"], row["low"], row["high"], row["n"], ", ".join(notes), tone))
    return [blank._replace(points=points, is_trend=True)] if points else []
