"""What the published warehouse says, and which judge or jury it recommends."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import TYPE_CHECKING, Literal, Self, cast, get_args

from judgehouse.ingest.errors import InputError
from judgehouse.uses import arguments
from judgehouse.uses.arguments import Data, Spellings, read_options
from judgehouse.uses.base import Base, Rows

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from judgehouse.flows.query.results import Check, Comparison
    from judgehouse.flows.recommendation import Recommendation


Split = Literal["all", "development", "test"]
Adjustment = Literal["none", "style", "labels", "errors"]
View = Literal[
    "methods",
    "matrix",
    "gains",
    "ablations",
    "heads",
    "categories",
    "coverage",
    "costs",
    "frontier",
    "members",
    "annotators",
]


class Reading(Base[Rows]):
    _build: "DuckDBPyConnection | None" = None

    def leaderboard(
        self,
        *,
        benchmark: str | None = None,
        judge: str | None = None,
        split: Split = "all",
        view: View = "methods",
        criterion: str | None = None,
    ) -> Rows:
        """Show how well each method agrees with the labels, for each benchmark and judge."""
        from judgehouse.flows.query.leaderboard import leaderboard

        arguments.check_choice("split", split, get_args(Split))
        arguments.check_choice("view", view, get_args(View))
        with self._warehouse() as db:
            return self._rows(leaderboard(db, benchmark, judge, split, view, self._reporter, criterion))

    def rank(
        self,
        *,
        benchmark: str | None = None,
        judge: str | None = None,
        method: str = "baer",
        adjustment: Adjustment = "none",
        against: Data = None,
        map: Spellings = None,
        encoding: str | None = None,
        criterion: str | None = None,
    ) -> Rows:
        """Rank the systems by win rate, rating or mean grade, or correlate that with the ratings in `against`."""
        from judgehouse.flows.query.ranking import correlations, ranking

        arguments.check_choice("adjustment", adjustment, get_args(Adjustment))
        with self._warehouse() as db:
            report = ranking(db, benchmark, judge, method, adjustment, self._reporter, criterion)
            if against is None:
                return self._rows(report)
            rows = correlations(report, against, read_options(map, encoding=encoding))
            return self._records(rows, by=["benchmark"])

    def audit(self, *, benchmark: str | None = None, judge: str | None = None, criterion: str | None = None) -> Rows:
        """Report each judge's and panel's biases, calibration and failures, in plain words."""
        from judgehouse.flows.query.audit import audit

        with self._warehouse() as db:
            return self._rows(audit(db, benchmark, judge, criterion))

    def explain(
        self,
        item: str,
        *,
        benchmark: str | None = None,
        judge: str | None = None,
        protocol: str | None = None,
        brief: bool = False,
    ) -> Rows:
        """Give a row for each expert on one item: its share in the verdict, and its prompts and raw replies."""
        from judgehouse.flows.query.explanation import explanation

        with self._warehouse() as db:
            return self._rows(explanation(db, str(item), benchmark, judge, protocol, brief))

    def preview(
        self,
        system: str,
        other_system: str | None = None,
        *,
        benchmark: str | None = None,
        judge: str | None = None,
        method: str = "baer",
        by: str | None = None,
        worst: int | None = None,
        criterion: str | None = None,
        require: Mapping[str, float] | None = None,
    ) -> "Comparison | Check":
        """Give what `compare`, or for one system `check`, finds in the last build. Nothing is built or recorded."""
        from judgehouse.flows.decide.answer import preview
        from judgehouse.flows.question import EvalQuestion

        arguments.check_count("worst", worst, 0)
        names = system, other_system or "", benchmark or "", judge or ""
        question = EvalQuestion(*names, method, by, worst, criterion, marks=arguments.marks(require))
        with self._project() as project, self._warehouse() as db:
            return cast("Comparison | Check", preview(project, db, question, self._reporter))

    def sql(self, query: str, parameters: object = None) -> Rows:
        """Query the published warehouse, read-only. A list fills each `?`, and a dict each `$name`."""
        from judgehouse.flows.query.report import Report
        from judgehouse.ingest.store.warehouse import check_read_only, fetch

        with self._warehouse() as db:
            check_read_only(db, query)
            return self._rows(Report(fetch(db, query, parameters)))

    @contextmanager
    def snapshot(self) -> Iterator[Self]:
        """Give a project that reads today's build to the end of the block, even if another is published."""
        with self._warehouse() as db:
            pinned = copy(self)
            pinned._build = db
            yield pinned

    @contextmanager
    def _warehouse(self) -> Iterator["DuckDBPyConnection"]:
        if self._build:
            yield self._build
        else:
            with self._published() as (_, db):
                yield db

    def recommend(
        self,
        *,
        benchmark: str | None = None,
        criterion: str | None = None,
        like: str | None = None,
        sample: int | None = None,
        max_cost: float | None = None,
        adopt: bool = False,
    ) -> Rows:
        """Give a row for each judge, and each jury and cascade worth having. The last note is the settings to adopt.

        With `like`, the judges first judge a `sample`, and that judge's verdicts take the place of labels.
        """
        from judgehouse.flows.query.report import Report

        recommendation = self.recommendation(
            benchmark=benchmark, criterion=criterion, like=like, sample=sample, max_cost=max_cost, adopt=adopt
        )
        notes = [*recommendation.sentences, *filter(None, [recommendation.settings])]
        return self._rows(Report(recommendation.table, notes={(): notes}))

    def recommendation(
        self,
        *,
        benchmark: str | None = None,
        criterion: str | None = None,
        like: str | None = None,
        sample: int | None = None,
        max_cost: float | None = None,
        adopt: bool = False,
    ) -> "Recommendation":
        """Give what `recommend` finds as an object: its `answer`, the `advice` on each criterion, and `settings`."""
        from judgehouse.flows.query.recommend import recommend

        arguments.check_count("sample", sample)
        if like is None and (sample or max_cost is not None):
            raise InputError("--sample and --max-cost go with --like JUDGE. Without that, no model is called.")
        if like is not None:
            from judgehouse.flows.decide.adopt import judge_sample

            with self._project() as project:
                benchmark = judge_sample(project, benchmark, like, sample, max_cost, self._reporter)
        with self._project() as project:
            with self._warehouse() as db:
                found = recommend(db, project, benchmark, criterion, like, is_adopting=adopt)
            if adopt:
                from judgehouse.flows.decide.adopt import adopt_recommendation

                adopt_recommendation(project, found, self._reporter)
            return found
