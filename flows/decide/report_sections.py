"""The sections of a report: a result, a ranking, a judge's record, and a recommendation."""

from collections.abc import Iterator, Sequence

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages import gates
from judgehouse.flows.messages import report as words
from judgehouse.flows.messages.layouts import WorstCase
from judgehouse.flows.messages.report import MANY_SLICES, Chart, ChartPoint, ReportCase, ReportSection, Tone
from judgehouse.flows.messages.standings import MEASURES, Row, is_ahead, standing_in_words
from judgehouse.flows.messages.targets import LOWER_IS_BETTER, assumed
from judgehouse.flows.query.audit import audit
from judgehouse.flows.query.leaderboard import leaderboard, standings
from judgehouse.flows.query.ranking import ranking
from judgehouse.flows.query.recommend import recommend
from judgehouse.flows.query.results import Recorded, Result, ResultPart, trend
from judgehouse.flows.query.targets import benchmark_targets
from judgehouse.flows.recommendation import Advice, Option
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.targets import criterion_targets
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.warehouse import fetch, kind_of, select_where

MOST_POINTS = 30
_GATES: dict[bool | None, tuple[str, Tone]] = {None: ("", "plain"), True: ("met", "good"), False: ("NOT met", "bad")}
_TONES: dict[bool | None, Tone] = {None: "plain", True: "good", False: "bad"}
_EVEN = 0.5, "even"
_MISTAKES = """
    select items.*, sign(score) as verdict, greatest(probability, 1 - probability) as confidence
    from predictions join items using (benchmark, item_id)
    where (benchmark, judge, predictions.kind, method) = (?, ?, 'head', 'baer') and label * score < -1e-9
        and items.split != 'test'
    order by confidence desc, item_id limit ?
"""
"""Whoever reads a mistake may edit the guidelines to mend it, so the items that test such edits are left out."""


def result_section(db: DuckDBPyConnection, result: Result, record: Recorded, worst: int) -> ReportSection:
    """`record` is what is on record for the same systems. A gate that failed there overrules good news."""
    question, parts = result.question, result.parts
    reasons = [result.reason, *(words.on_criterion(part.target, part.row) for part in parts if part.target)]
    warnings, is_favourable = list(record.warnings), None if result.is_out_of_date else result.is_favourable
    for gate in (gate for gate in record.gates if gate.answered_at != result.answered_at):
        sentence = f"{gates.last_gate(bool(gate.passed), gate.answered_at, gate.is_out_of_date)}. {gate.verdict}"
        if gate.passed:
            reasons.append(sentence)
        else:
            warnings.append(f"{sentence} {gate.reason}")
            is_favourable = False
    if worse := result.rows[0].get("worse_slices"):
        warnings.append(words.worse_slices(question.system, question.by, worse))
    origin = gates.origin(question.command, result.answered_at if result.is_recorded else None)
    return ReportSection(
        words.title(question),
        result.verdict,
        reasons,
        _TONES[is_favourable],
        warnings,
        details=[f"The judge is {words.judge_of(result.rows[0])}.", *result.details[1:], origin],
        charts=[chart for part in parts for chart in _charts(db, result, part, record, _TONES[is_favourable])],
        cases_title="The worst responses" if question.is_check else f"Where {question.system} most surely lost",
        cases=[_case(db, result, case) for part in parts for case in part.cases[:worst]],
        next_step=result.next_step,
    )


def _charts(db: DuckDBPyConnection, result: Result, part: ResultPart, record: Recorded, tone: Tone) -> list[Chart]:
    """Return the figure, its slices and its trend."""
    by, target = result.by or "category", part.target
    if target:
        mark = record.threshold(target.name) if part.threshold is None else part.threshold
        blank = Chart(target.name, [], target.scale, None if mark is None else (mark, "required"))
        points = [_point("all responses", part.row, part.column)]
        whole = blank._replace(points=points, note=f"{target.question} {words.measure_of(target)}")
        titles = f"{target.name}, by {by}", f"{target.name}, over time"
    else:
        blank = Chart(f"How often {result.question.system} wins", [], mark=_EVEN)
        whole = blank._replace(points=[_point("all items", part.row, part.column, tone=tone)])
        titles = f"By {by}", "Over time"
    points = []
    for row in part.slices:
        is_met = gates.IS_SLICE_MET.get(row["finding"])
        note = {None: row["finding"] or "", True: "", False: f"surely {row['finding']}"}[is_met]
        points.append(_point(row["slice"], row, part.column, note, "bad" if is_met is False else "plain"))
    note = f"{MANY_SLICES} {gates.PREVIEWED_SLICES}" if result.previewed_by else MANY_SLICES
    slices = _capped(blank._replace(title=titles[0], points=points, note=note))
    return [
        whole,
        *slices,
        *_trend(blank._replace(title=titles[1]), trend(db, result.question, target and target.name)),
    ]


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


def ranking_section(db: DuckDBPyConnection, project: Project, benchmark: str, judge: str) -> ReportSection | None:
    """Return None where no verdict is on a named system."""
    try:
        found = ranking(db, benchmark, judge, "baer", "none", Reporter())
    except InputError:
        return None
    rows, drawn = found.table.records, []
    criteria = {target.name: target for target in criterion_targets(project.criteria(benchmark))}
    for name in dict.fromkeys(row.get("criterion") for row in rows):
        figure, criterion = "mean" if name else "win_rate", criteria.get(name or "")
        points = [_point(row["system"], row, figure) for row in rows if row.get("criterion") == name]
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
    shown = [own for chart in drawn for own in _capped(chart) or [chart]]
    title = f"The systems of {benchmark}, by the judge alone"
    return ReportSection(title, verdict, reasons, warnings=warnings, details=details, charts=shown)


def record_section(db: DuckDBPyConnection, benchmark: str, judge: str, worst: int) -> ReportSection:
    findings = audit(db, benchmark, judge).table.records
    details = [row["finding"] for row in findings if not row["is_warning"]]
    title, warnings = f"{judge} as a judge of {benchmark}", [row["finding"] for row in findings if row["is_warning"]]
    said, ahead, drawn = [], [], list[Chart]()
    measures = {target.criterion: target.measure for target in benchmark_targets(db, benchmark)}
    for criterion, rows in boards(db, benchmark).items():
        measure = measures[criterion]
        own, trivial = standings([row for row in rows if row["judge"] == judge] or rows[:1], measure)
        if own and own[0]["judge"] == judge:
            place = ", for ".join(filter(None, (benchmark, criterion)))
            said.append(standing_in_words(place, own, trivial, measure))
            ahead.append(bool(trivial and is_ahead(own[0], trivial, measure)))
            drawn.append(_beside_others(criterion, rows, judge, trivial, measure))
    if not said:
        return ReportSection(title, words.unmeasured(judge, benchmark), details=[*warnings, *details])
    drawn += _by_category(db, benchmark, judge) + _over_time(db, benchmark, judge)
    verdict = words.trust(judge, ahead)
    tone: Tone = "good" if all(ahead) else "plain" if any(ahead) else "bad"
    cases = [_mistake(db, row) for row in fetch(db, _MISTAKES, [benchmark, judge, worst]).records]
    return ReportSection(title, verdict, said, tone, warnings, details, drawn, "Its surest mistakes", cases)


def boards(db: DuckDBPyConnection, benchmark: str) -> dict[str | None, list[Row]]:
    """Return the leaderboard's rows for each criterion, or under None where there are no criteria."""
    found: dict[str | None, list[Row]] = {}
    for row in leaderboard(db, benchmark, None, "all", "methods", Reporter()).table.records:
        found.setdefault(row.get("criterion"), []).append(row)
    return found


def _beside_others(criterion: str | None, rows: Sequence[Row], judge: str, trivial: Row | None, measure: str) -> Chart:
    judges = standings(rows, measure)[0]
    shown = [row for place, row in enumerate(judges) if place < MOST_POINTS or row["judge"] == judge]
    points = [_point(row["judge"], row, measure, "used here" if row["judge"] == judge else "") for row in shown]
    points += [_point(trivial["method"], trivial, measure, "no judge at all")] if trivial else []
    widest = max(own.high or own.value or 0 for own in points)
    scale = (0, round(widest + 0.25 - widest % 0.25, 2)) if measure == "rmse" else None
    title = f"Agreement with the labels on {criterion}" if criterion else "Agreement with the labels"
    return Chart(title, points, scale, note=MEASURES[measure].meaning)


def _by_category(db: DuckDBPyConnection, benchmark: str, judge: str) -> list[Chart]:
    scope = {"benchmark": benchmark, "judge": judge, "kind": "head", "method": "baer", "split": "all"}
    rows = select_where(db, "category_accuracy", "*", "accuracy, category", **scope).records
    return _capped(Chart("Its accuracy by category", [_point(r["category"], r, "accuracy") for r in rows]))


def _over_time(db: DuckDBPyConnection, benchmark: str, judge: str) -> list[Chart]:
    """Only the builds that changed it are shown."""
    query = """
        select built_at as at, n, accuracy as value, ci_low as low, ci_high as high, null as passed, null as adjustment
        from history where benchmark = ? and judge = ? and accuracy is not null
        qualify (n, accuracy) is distinct from lag((n, accuracy)) over (order by built_at) order by built_at
    """
    rows = fetch(db, query, [benchmark, judge]).records
    return _trend(Chart("Its accuracy over time", []), rows) if rows[1:] else []


def _mistake(db: DuckDBPyConnection, item: Row) -> ReportCase:
    kind, asked = kind_of(db, item["benchmark"]), list(_asked_of(db, item["benchmark"], item["item_id"]))
    texts = [
        (name.replace("_", " ") + (f", by {item[system]}" if item[system] else ""), item[name])
        for name, (system, _) in kind.responses.items()
    ]
    title = words.mistake(item["item_id"], kind.word(item["verdict"]), kind.word(item["label"]))
    return ReportCase(title, [*asked, *texts], len(asked))


def advice_section(db: DuckDBPyConnection, project: Project, benchmark: str) -> ReportSection | None:
    """Return None where there was nothing to choose between."""
    found = recommend(db, project, benchmark, None)
    if all(len(own.options) < 2 for own in found.advice):
        return None
    # With settings, the last note only introduces them.
    details = found.sentences[1 : -1 if found.settings else None]
    drawn = [chart for own in found.advice for chart in _capped(_options(own))]
    return ReportSection(f"Which judge to use for {benchmark}", found.answer, details=details, charts=drawn)


def _options(advice: Advice) -> Chart:
    points = [_option_point(option, advice.unit) for option in advice.options if option.quality is not None]
    title = f"The options for {advice.criterion}" if advice.criterion else "The options"
    scale = None if advice.measure == "accuracy" else (-1, 1)
    return Chart(title, points, scale, note=words.of_options(advice.measure, advice.unit))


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
