"""Judging and building."""

from typing import TYPE_CHECKING

from judgehouse.uses import arguments
from judgehouse.uses.arguments import Names
from judgehouse.uses.base import Base, Rows

if TYPE_CHECKING:
    from judgehouse.flows.judge.run import RunResult
    from judgehouse.flows.judge.run_plan import RunScope


class Running(Base[Rows]):
    def plan(
        self,
        *,
        benchmark: Names = None,
        judge: Names = None,
        limit: int | None = None,
        require_no_worse: float = 0.05,
        effort: str | None = None,
    ) -> Rows:
        """Show what a run would do: calls stored, missing, outdated and too long; tokens, cost and time."""
        from judgehouse.flows.judge.estimate import plan

        arguments.check_fraction("require-no-worse", require_no_worse, 0.5, least=0.001)
        run_scope = _run_scope(benchmark, judge, limit, effort)
        with self._project() as project:
            return self._records(plan(project, run_scope, require_no_worse, self._reporter))

    def run(
        self,
        *,
        benchmark: Names = None,
        judge: Names = None,
        limit: int | None = None,
        max_calls: int | None = None,
        max_cost: float | None = None,
        retry_too_long: bool = False,
        retry_skipped: bool = False,
        retry_refused: bool = False,
        effort: str | None = None,
        accept_model: bool = False,
        fresh: bool = False,
        wait: bool = False,
        prefect: bool = False,
    ) -> "RunResult":
        """Read the files, ask the systems, judge what is missing, and build.

        Return `calls`, `cost`, `is_capped` and `open_batches`.
        """
        self._expect_a_build()
        from judgehouse.flows.judge.run import RunOptions, run_project
        from judgehouse.flows.scheduling.launch import run_with_prefect

        arguments.check_count("max-calls", max_calls)
        run_scope = _run_scope(benchmark, judge, limit, effort)
        retries = retry_skipped, retry_refused
        options = RunOptions(run_scope, retry_too_long, max_calls, max_cost, *retries, False, accept_model, fresh, wait)
        with self._project() as project:
            return (run_with_prefect if prefect else run_project)(project, options, self._reporter)

    def build(self) -> None:
        """Derive evidence, fit heads, score and publish, from what is stored. It calls no model."""
        from judgehouse.flows.build.rendering import warm_up

        warm_up()
        from judgehouse.flows.build.steps import build_project

        with self._project() as project:
            build_project(project, self._reporter)

    def doctor(self, *, judge: Names = None) -> Rows:
        """Check the settings, the store, and each judge with three small calls."""
        from judgehouse.flows.judge.doctor import examine

        with self._project() as project:
            checks = examine(project, arguments.names(judge), self._reporter)
            return self._records([check._asdict() for check in checks])


def _run_scope(benchmark: Names, judge: Names, limit: int | None, effort: str | None) -> "RunScope":
    from judgehouse.flows.judge.run_plan import RunScope
    from judgehouse.ingest.settings.schema import EFFORTS

    arguments.check_count("limit", limit)
    if effort is not None:
        arguments.check_choice("effort", effort, EFFORTS)
    return RunScope(arguments.names(benchmark), arguments.names(judge), limit, effort)
