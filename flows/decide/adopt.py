"""The steps of `recommend` that change a project: judging the sample for `--like`, and `--adopt`."""

import tomlkit

from judgehouse.flows.build.steps import build_project
from judgehouse.flows.judge.estimate import plan
from judgehouse.flows.judge.run import RunOptions, run_project
from judgehouse.flows.judge.run_plan import RunScope
from judgehouse.flows.messages.phrases import amount
from judgehouse.flows.recommendation import Recommendation
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import open_session
from judgehouse.heads.spot_checks import SAMPLE_SIZE
from judgehouse.ingest.errors import JudgehouseError, one_of
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.settings import SETTINGS_FILE
from judgehouse.ingest.settings.editing import edited_settings
from judgehouse.ingest.store.benchmarks import benchmark_names
from judgehouse.ingest.store.database import scalar

ROOM_FOR_ERROR = 2
"""Without a cap of the user's, a sample may cost so many times its estimate."""

_IMPORTED = "select list(distinct judge) from imports where benchmark = ? and retired_at is null"


def judge_sample(
    project: ProjectDir, benchmark: str | None, like: str, size: int | None, max_cost: float | None, reporter: Reporter
) -> str:
    """Have every judge of the benchmark judge its sample, and return its name. Stored verdicts cost nothing."""
    with open_session(project, "recommend", reporter) as session, session.store.open() as db:
        benchmark = one_of("benchmark", benchmark, {*benchmark_names(db), *project.settings.benchmarks})
        live = project.settings.live_judges(benchmark)
        one_of("judge", like, {*live, *(scalar(db, _IMPORTED, benchmark) or ())})
    if others := sorted(project.settings.live_judges().keys() - live.keys()):
        reporter.warn(f"Not tried, as the `judges` of {benchmark} leave them out: {', '.join(others)}.")
    scope = RunScope((benchmark,), drawn=(size := size or SAMPLE_SIZE))
    if live:
        rows = plan(project, scope, None, reporter)
        costs = [row["cost"] for row in rows if row["missing"]]
        calls, cost = sum(row["missing"] for row in rows), sum(filter(None, costs))
        price = f"about {amount(cost, 'cost')}" if None not in costs else "an unknown amount, as a judge has no price"
        if max_cost is None and cost and all(judge.tariff for judge in live.values()):
            max_cost = ROOM_FOR_ERROR * cost
        cap = "" if max_cost is None else f" It stops before {amount(max_cost, 'cost')}."
        if calls:
            reporter.say(f"A sample of up to {size:,} items takes {calls:,} calls, which cost {price}.{cap}")
        if run_project(project, RunOptions(scope, max_cost=max_cost, wait=True), reporter).is_capped:
            raise JudgehouseError("The sample is not whole, so nothing is recommended. Run again, or raise --max-cost.")
    return benchmark


def adopt_recommendation(project: ProjectDir, recommendation: Recommendation, reporter: Reporter) -> None:
    """Add its panel to the settings, in the place of any that served the benchmark, and build."""
    if not recommendation.settings:
        reporter.warn("Nothing is recommended, so the settings stay as they are.")
        return
    benchmark, name = recommendation.benchmark, recommendation.panel
    with open_session(project, "recommend", reporter), edited_settings(project.root) as document:
        ((_, panel),) = tomlkit.parse(recommendation.settings)["panels"].items()
        panels = document.setdefault("panels", tomlkit.table(is_super_table=True))
        for other, entry in panels.items():
            if other != name and "serves" in panel and benchmark in entry.get("serves", ()):
                entry["serves"].remove(benchmark)
        if is_new := name not in panels:
            panels[name] = panel
        if "serves" in panel and (named := project.settings.benchmark(benchmark).judges):
            # Named alone, another jury would go on being asked. Its members still judge the labelled items.
            document["benchmarks"][benchmark]["judges"] = [*sorted(project.settings.members(named)), name]
    build_project(ProjectDir(project.root), reporter)
    if is_new:
        reporter.say(f"Adopted {name}: it is in {SETTINGS_FILE}.")
