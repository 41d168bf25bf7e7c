"""`Result`, the answer of `compare` or `check` that every front end shows, and the reading of recorded ones."""

import json
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages import gates, layouts
from judgehouse.flows.messages.figures import Figure, Mean, WinRate
from judgehouse.flows.messages.layouts import Grid, Page, Requirement, WorstCase
from judgehouse.flows.messages.phrases import Background
from judgehouse.flows.query.targets import PublishedTarget, asked_targets
from judgehouse.flows.question import ALL, EvalQuestion
from judgehouse.flows.targets import Target, published_targets
from judgehouse.heads.gates.win_rates import Gates
from judgehouse.ingest.records import COMPUTED
from judgehouse.ingest.settings.criteria import Criterion, criterion_of
from judgehouse.ingest.store.parts import Look
from judgehouse.ingest.store.status import published_revision
from judgehouse.ingest.store.warehouse import IS_CODE, Table, fetch, quoted

if TYPE_CHECKING:
    import pandas as pd

    from judgehouse.heads.gates.sequence import SliceSoFar

Row = dict[str, Any]

REASON_COLUMNS = ("reason", "reason_by", "is_reason_contrary")

_WORST = """
    select {columns} from (from result_cases where result_id = $1 and not is_other)
    left join (
        select position, item_id as other_item_id, response as other_response
        from result_cases where result_id = $1 and is_other
    ) using (position)
    where $2 or other_item_id is not null
    order by position
"""
"""A loss is left out once either of its items has been erased."""
_ANSWERS = """
    select result_id, figures.criterion, passed from results
    join (
        select comparison_id as result_id, judge, criterion, passed from comparisons
        union all
        select check_id, judge, criterion, passed from checks
    ) as figures using (result_id)
    where (benchmark, system, coalesce(other_system, '')) = ($1, $3, $4) and results.criterion is not distinct from $5
        and (results.judge = $2 or figures.judge = 'computed')
    order by recorded_at desc
"""
_ASKED = """
    select system, coalesce(other_system, '') as other_system, benchmark, judge, method, criterion from results
    qualify row_number() over (
        partition by benchmark, judge, criterion, list_sort([system, other_system]) order by recorded_at desc
    ) = 1
    order by recorded_at desc
"""
_LAST_RUN = "select started_at, status, calls, failed_calls from runs where command = 'run' order by 1 desc limit 1"
# A comparison that was asked the other way round is mirrored. Its gate was then about the other system.
# Answers from before a criterion changed its direction are left out.
_COMPARISON_TREND = """
    select
        compared_at as at, n, missing, adjustment, if(system = $4, win_rate, 1 - win_rate) as value,
        if(system = $4, ci_low, 1 - ci_high) as low, if(system = $4, ci_high, 1 - ci_low) as high,
        if(system = $4, passed, null) as passed, gate, reason
    from comparisons
    where (benchmark, judge, method) = ($1, $2, $3) and criterion is not distinct from $6
        and list_sort([system, other_system]) = list_sort([$4, $5]) and comparison_id not in ({others})
    qualify better is not distinct from arg_max_null(better, compared_at) over ()
    order by compared_at
"""
_CHECK_TREND = """
    select
        checked_at as at, n, missing, adjustment, mean as value, ci_low as low, ci_high as high, is_met as passed,
        mark, reason
    from checks
    where (benchmark, judge, method, system, criterion) = (?, ?, ?, ?, ?) and check_id not in ({others})
    qualify better is not distinct from arg_max_null(better, checked_at) over ()
    order by checked_at
"""


class ResultPart(NamedTuple):
    """One figure of a result, with its slices and worst cases: the win rate, or the mean on one criterion."""

    target: PublishedTarget
    figure: Figure
    threshold: float | None
    row: Row
    slices: list[Row]
    cases: list[WorstCase]

    @property
    def dated_slices(self) -> list[Row]:
        """Where the slices are periods, those that have a date."""
        return [row for row in self.slices if row["slice"][0].isdigit()]


class Outlook(NamedTuple):
    """What a look of `--until-decided` says of the end. It is not recorded."""

    is_lost: bool = False
    """Whether the gate would not be met with more prompts either."""
    slices: Mapping[Hashable, "SliceSoFar"] = {}
    """By target and name."""


def slice_table(columns: list[str], rows: Sequence[tuple[tuple[Any, ...], Mapping[str, bool] | None]]) -> Table:
    """Each row comes with the drops among its slices, if those are periods. They then go by time, with `is_drop`."""
    if not any(drops is not None for _, drops in rows):
        return Table(columns, [row for row, _ in rows])
    at, targets = columns.index("slice"), list(dict.fromkeys(row[: columns.index("slice")] for row, _ in rows))
    dated = [(*row, (drops or {}).get(row[at])) for row, drops in rows]
    return Table([*columns, "is_drop"], sorted(dated, key=lambda row: (targets.index(row[:at]), row[at])))


class Printable(ABC):
    """What a command found, which prints as the command does."""

    @property
    @abstractmethod
    def page(self) -> Page: ...

    @property
    @abstractmethod
    def table(self) -> Table:
        """For csv and json: each of `rows`, and with `by` one more for each of its slices."""

    def __repr__(self) -> str:
        return layouts.as_text(self.page)

    def _repr_html_(self) -> str:
        return layouts.as_html(self.page)

    def to_markdown(self) -> str:
        """For a pull request or a CI summary."""
        return layouts.as_markdown(self.page)


class Answer(Printable):
    """What `compare` or `check` gives. It prints as the command does, and is false if a gate is not met."""

    @property
    @abstractmethod
    def passed(self) -> bool | None: ...

    @property
    @abstractmethod
    def requirements(self) -> list[Requirement]: ...

    def __bool__(self) -> bool:
        return self.passed is not False

    def to_junit(self) -> str:
        """For a CI system's test report: JUnit's XML, with a case for each requirement."""
        return layouts.as_junit(self.requirements, self.page)


@dataclass(frozen=True, repr=False)
class Result(Answer):
    """The answer on one system, or on one against another, with all that stands behind it."""

    TABLE: ClassVar[str]
    ID: ClassVar[str]
    TIME: ClassVar[str]
    SLICE_COLUMNS: ClassVar[list[str]]
    WORST_COLUMNS: ClassVar[list[str]]

    question: EvalQuestion
    verdict: str
    reason: str
    details: list[str]
    next_step: str | None
    is_favourable: bool | None
    """Whether the verdict is clearly for the system or against it. None if it is neither."""
    rows: list[Row]
    """As in the table `checks`, one for each criterion; or the one row of `comparisons`."""
    criteria: dict[str, Criterion]
    """Those that it is about, as they were then."""
    targets: list[PublishedTarget] = field(compare=False)
    """What each of `rows` is on."""
    slice_table: Table
    worst_table: Table
    revision: int | None
    """That of the benchmark's data, which rises whenever they change. None in an answer of version 0.2 or earlier."""
    worst_shown: int = 0
    """How many of the worst cases are printed; in a check, for each criterion."""
    is_recorded: bool = False
    """False for a preview."""
    is_out_of_date: bool = False
    """Whether the data had changed when it was read from the record."""
    previewed_by: str | None = None
    """The column of the slices, where they are not the recorded ones."""
    outlook: Outlook = field(default=Outlook(), compare=False)

    @property
    def is_by_period(self) -> bool:
        return "is_drop" in self.slice_table.columns

    @property
    def by(self) -> str | None:
        return self.previewed_by or self.question.by

    @property
    def passed(self) -> bool | None:
        """None if no gate was asked for."""
        return self.rows[0]["passed"]

    @property
    def answered_at(self) -> datetime:
        """In UTC."""
        return self.rows[0][self.TIME]

    @property
    def slices(self) -> "pd.DataFrame":
        """A row for each value of `by`, or else for each category. A check has them for each criterion."""
        return self.slice_table.to_frame()

    @property
    def worst(self) -> "pd.DataFrame":
        """The clearest losses, or each criterion's worst responses: as many as `worst` says, or else 10."""
        return self.worst_table.to_frame()

    @property
    @abstractmethod
    def parts(self) -> list[ResultPart]: ...

    @property
    def page(self) -> Page:
        parts, grids = self.parts, []
        if self.by:
            header = parts[0].figure.slice_header(self.by)
            slices = [part.figure.slice_cells(row) for part in parts for row in part.slices]
            grids.append(Grid(header, slices, range(len(header) - 4, len(header) - 1)))
        cases = [case for part in parts for case in self.shown_cases(part)]
        background = [line for line in self.details if isinstance(line, Background)]
        details = [line for line in self.details if not isinstance(line, Background)]
        return Page(self.verdict, self.reason, details, grids, cases, self.next_step, background)

    def shown_cases(self, part: ResultPart) -> list[WorstCase]:
        return part.cases if self.question.lists_failures(part.target.criterion) else part.cases[: self.worst_shown]

    def _with_slices(self, row: Row, worst: list[Row], slices: list[Row]) -> list[Row]:
        """A slice's row repeats the names in `row`, and has no other figure of it."""
        whole = row | ({"worst": worst} if self.question.worst or ALL in self.question.marks.values() else {})
        if not self.by:
            return [whole]
        names = (self.ID, self.TIME, "benchmark", "judge", "method", "head_id", "system", "other_system", "mark")
        blank = dict.fromkeys(("slice", *whole, "finding", *(["is_drop"] if self.is_by_period else []))) | {
            name: row[name] for name in names if name in row
        }
        return [blank | whole, *(blank | part | {"coverage": 1 - part["missing"] / part["n"]} for part in slices)]


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """The result of `compare`. It prints as the command does, and is false if a gate is not met."""

    TABLE, ID, TIME = "comparisons", "comparison_id", "compared_at"
    SLICE_COLUMNS = ["slice", "n", "wins", "ties", "losses", "missing", "win_rate", "ci_low", "ci_high", "finding"]
    WORST_COLUMNS = [
        "item_id",
        "category",
        "probability",
        "prompt",
        "response",
        "other_response",
        "other_item_id",
        "by_label",
        *REASON_COLUMNS,
    ]

    @property
    def row(self) -> dict[str, Any]:
        """As in the table `comparisons`."""
        return self.rows[0]

    @property
    def win_rate(self) -> float | None:
        """None if no item has a verdict."""
        return self.row["win_rate"]

    @property
    def parts(self) -> list[ResultPart]:
        (target,) = self.targets
        figure = WinRate(self.question, target.words)
        cases = figure.cases(self.worst_table.records)
        return [ResultPart(target, figure, 0.5, self.row, self.slice_table.records, cases)]

    @property
    def table(self) -> Table:
        is_gated = self.passed is not None
        slices = [
            row | {"passed": gates.IS_SLICE_MET.get(row["finding"]) if is_gated else None}
            for row in self.slice_table.records
        ]
        return Table.of(self._with_slices(self.row, self.worst_table.records, slices))

    @property
    def requirements(self) -> list[Requirement]:
        question, unmet = self.question, self.row["unmet_gates"]
        subject, cases = f"{question.benchmark}.{question.system}", self.shown_cases(self.parts[0])
        if self.passed is None:
            return [Requirement(subject, f"against {question.other_system}", None, self.verdict)]
        gates = Gates(question.require_better, question.require_no_worse, question.min_coverage, question.fail_if_worse)
        # An answer of an earlier release does not say which of its gates failed.
        are_met = {name: self.passed if unmet is None else name not in unmet for name in gates.names}
        return [Requirement(subject, name, is_met, self.reason, cases) for name, is_met in are_met.items()]


@dataclass(frozen=True, repr=False)
class Check(Result):
    """The result of `check`. It prints as the command does, and is false if a gate is not met."""

    TABLE, ID, TIME = "checks", "check_id", "checked_at"
    SLICE_COLUMNS = ["criterion", "slice", "n", "missing", "mean", "ci_low", "ci_high", "finding"]
    WORST_COLUMNS = ["criterion", "item_id", "category", "value", "prompt", "response", *REASON_COLUMNS]

    @property
    def means(self) -> dict[str, float | None]:
        """Each criterion's share of Yes, or its mean on the scale. None where no response has a verdict."""
        return {row["criterion"]: row["mean"] for row in self.rows}

    @property
    def parts(self) -> list[ResultPart]:
        parts = []
        for row, target in zip(self.rows, self.targets, strict=True):
            figure = Mean(self.question, target.words)
            cases = figure.cases(_on(self.worst_table, target.name))
            parts.append(ResultPart(target, figure, row["mark"], row, _on(self.slice_table, target.name), cases))
        return parts

    @property
    def table(self) -> Table:
        rows = []
        for row in self.rows:
            slices = _on(self.slice_table, row["criterion"])
            slices = [part | {"is_met": gates.IS_SLICE_MET.get(part["finding"])} for part in slices]
            rows += self._with_slices(row, _on(self.worst_table, row["criterion"]), slices)
        return Table.of(rows)

    @property
    def requirements(self) -> list[Requirement]:
        subject = f"{self.question.benchmark}.{self.question.system}"
        return [
            Requirement(
                subject,
                part.target.name if self.passed is None else gates.requirement_name(part.target, part.threshold),
                part.row["is_met"],
                part.row["reason"],
                self.shown_cases(part),
            )
            for part in self.parts
        ]


class Recorded(NamedTuple):
    """What is on record for one system, or for one against another, by one judge."""

    latest: Result | None
    """Test it with `is None`, as a result is false if its gate is not met."""
    gates: list[Result]
    """The last answer with a gate, for each criterion. A later answer without one does not undo it."""
    warnings: list[str]
    """That the latest is out of date, and that the last run failed."""

    def threshold(self, criterion: str) -> float | None:
        """Return the mark that was last required of this criterion."""
        marks = (
            row["mark"] for gate in self.gates for row in gate.rows if row["criterion"] == criterion and "mark" in row
        )
        return next((mark for mark in marks if mark is not None), None)


def recorded(db: DuckDBPyConnection, question: EvalQuestion, criterion: str | None = None) -> Recorded:
    """Only the question's names count, and not its method or flags. With `criterion`, the latest must be about that."""
    names = [question.benchmark, question.judge, question.system, question.other_system, question.criterion]
    answers = fetch(db, _ANSWERS, names).records
    latest_id = next((row["result_id"] for row in answers if criterion in (None, row["criterion"])), None)
    gated = {row["criterion"]: row["result_id"] for row in reversed(answers) if row["passed"] is not None}
    results = {name: _read(db, name) for name in {latest_id, *gated.values()} if name}
    latest = results.get(latest_id or "")
    last_gates = sorted(
        (results[name] for name in set(gated.values())), key=lambda gate: gate.answered_at, reverse=True
    )
    if latest is not None and not latest.is_out_of_date:
        return Recorded(latest, last_gates, [])
    warnings = []
    if latest is not None:
        warnings.append(gates.out_of_date(question.command, latest.answered_at, latest.revision is not None))
    for started_at, status, calls, failed_calls in fetch(db, _LAST_RUN).rows:
        if status == "failed" and (latest is None or latest.answered_at < started_at):
            warnings.append(gates.failed_run(started_at, calls, failed_calls))
    return Recorded(latest, last_gates, warnings)


def trend(db: DuckDBPyConnection, question: EvalQuestion, target: Target) -> list[Row]:
    """Return the figure on a target of each recorded answer by this method and `--since`, the oldest first."""
    by = (COMPUTED, "baer") if target.is_computed else (question.judge, question.method)
    names = [question.benchmark, *by, *question.systems]
    since = quoted(question.since or "")
    others = f"select result_id from results where coalesce(settings ->> '$.flags.since', '') != {since}"
    if question.is_check:
        return fetch(db, _CHECK_TREND.format(others=others), [*names, target.criterion]).records
    return fetch(db, _COMPARISON_TREND.format(others=others), [*names, question.criterion]).records


def answering_judges(db: DuckDBPyConnection, benchmark: str) -> list[str]:
    """Return the judges with a recorded answer. One may have no verdict left, as after a change of guidelines."""
    query = f"""
        select distinct judge from results semi join items using (benchmark)
        where benchmark = ? and not {IS_CODE} order by all
    """
    return [judge for (judge,) in fetch(db, query, [benchmark]).rows]


def asked_before(db: DuckDBPyConnection) -> list[EvalQuestion]:
    """Return the names and the method in each question that was ever asked, as it was last put, the latest first."""
    return [EvalQuestion(**row) for row in fetch(db, _ASKED).records]


def _read(db: DuckDBPyConnection, result_id: str) -> Result:
    (record,) = fetch(db, "from results where result_id = ?", [result_id]).records
    settings = json.loads(record["settings"])
    names = {name: record[name] for name in ("system", "benchmark", "judge", "method", "criterion")}
    question = EvalQuestion(**names, other_system=record["other_system"] or "", by=record["slice_by"])
    question = replace(question, **settings["flags"])
    question = replace(question, look=Look(**look)) if (look := settings["flags"].get("look")) else question
    kind = Check if question.is_check else Comparison
    rows = {row["criterion"]: row for row in fetch(db, f"from {kind.TABLE} where {kind.ID} = ?", [result_id]).records}
    criteria = {name: criterion_of(entry) for name, entry in settings["criteria"].items()}
    criteria = criteria or _published_criteria(db, question.benchmark, rows)
    shown = [*kind.SLICE_COLUMNS, *(["is_drop"] if settings.get("is_by_period") else [])]
    slices = f"select {', '.join(shown)} from result_slices where result_id = ? order by position"
    for place in settings.get("background", ()):
        record["details"][place : place + 1] = map(Background, record["details"][place : place + 1])
    return kind(
        question,
        **{name: record[name] for name in ("verdict", "reason", "details", "next_step", "is_favourable", "revision")},
        rows=[rows[name] for name in criteria or rows],
        criteria=criteria,
        targets=asked_targets(db, question.benchmark, criteria),
        slice_table=fetch(db, slices, [result_id]),
        worst_table=fetch(db, _WORST.format(columns=", ".join(kind.WORST_COLUMNS)), [result_id, question.is_check]),
        worst_shown=question.worst_shown,
        is_recorded=True,
        is_out_of_date=record["revision"] is None or record["revision"] != published_revision(db, question.benchmark),
    )


def _published_criteria(db: DuckDBPyConnection, benchmark: str, rows: dict[str | None, Row]) -> dict[str, Criterion]:
    """For a record that names no criteria. One that the benchmark has lost since has only its name."""
    targets = {target.name: target for target in published_targets(db, benchmark)}
    named = (targets.get(name, Target(name, name)) for name in rows if name)
    return {target.name: Criterion(question=target.question, scale=target.scale) for target in named}


def _on(table: Table, criterion: str) -> list[Row]:
    return [row for row in table.records if row["criterion"] == criterion]
