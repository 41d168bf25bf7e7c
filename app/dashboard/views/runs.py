"""What has been run, what it cost, and how the results moved."""

import shlex
from contextlib import suppress

import streamlit as st

from judgehouse import InputError
from judgehouse.app.dashboard import charts, links, parts
from judgehouse.app.dashboard.answers import usual
from judgehouse.app.dashboard.choices import ALL, choose
from judgehouse.app.dashboard.warehouse import project, rows, values, where
from judgehouse.ingest.store.status import status
from judgehouse.ingest.writing import to_json

RUNS = """
    with noted as (
        select unnest(from_json(?, '[{
            "command": "text", "status": "text", "started_at": "timestamp", "finished_at": "timestamp",
            "calls": "bigint", "failed_calls": "bigint", "prompt_tokens": "bigint", "completion_tokens": "bigint",
            "cost": "double", "benchmarks": ["text"], "judges": ["text"]
        }]'), recursive := true)
    ),
    -- A run that built midway was published as running, with what it had spent by then.
    unpublished as (from noted anti join (from runs where status != 'running') using (started_at)),
    every as (
        from runs anti join unpublished using (started_at) union all by name
        select *, 'It ended before its last build, so the other pages lack its latest results.' as message
        from unpublished
    )
    select date_trunc('second', started_at) as started_at, command, status,
        array_to_string(benchmarks, ', ') as benchmarks, array_to_string(judges, ', ') as judges,
        round(epoch(finished_at - every.started_at))::integer as seconds, calls, failed_calls,
        prompt_tokens, completion_tokens, cost, message
    from every order by every.started_at desc
"""
LISTED = 1000
IS_CURRENT = "{} in (select result_id from results, build where revision = revisions[benchmark])"
"""SQL on a result's id. Only while its data are unchanged can a link list the items that it counted."""


def history() -> None:
    current = status(project())
    runs = rows(RUNS, to_json(current.cut_short))
    paid = [run["cost"] for run in runs if run["calls"]]
    priced = [cost for cost in paid if cost is not None]
    is_partial = priced != paid or any(run["status"] == "running" for run in runs)
    unit = None
    with suppress(InputError):
        unit = project().settings.unit_of_cost
    figures = {
        "Runs": f"{len(runs):,}",
        "Cut short or failed": f"{sum(run['status'] in ('capped', 'failed', 'interrupted') for run in runs):,}",
        "Calls": f"{sum(run['calls'] for run in runs):,}",
        "Tokens": f"{sum((run['prompt_tokens'] or 0) + (run['completion_tokens'] or 0) for run in runs):,}",
        "Cost": f"{'at least ' if is_partial else ''}{sum(priced):,.2f} {unit or ''}".strip()
        if priced
        else "no prices",
    }
    for place, (label, value) in zip(st.columns(len(figures)), figures.items(), strict=True):
        place.metric(label, value)
    if priced and not unit:
        st.caption(
            'Costs are in the currency of your prices. To name it, begin judgehouse.toml with `currency = "EUR"`.'
        )
    if command := current.writer:
        parts.notes([f"{command} is running, or was killed. What it did is listed after the next build."])
    chosen = choose(st.columns(4)[0], "Status", [ALL, *sorted({run["status"] for run in runs})])
    parts.table([run for run in runs if chosen in (ALL, run["status"])][:LISTED], "runs", most=8)


def batches() -> None:
    columns = (
        "date_trunc('second', submitted_at) as submitted_at, judge, collected_at is null as is_open, status, requests, "
        "answered, max_cost, provider_id, message"
    )
    if submitted := where("batches", columns, "is_open desc, batches.submitted_at desc limit 1000"):
        parts.section("Batches", "As the last build knew them. `judgehouse run` collects those that have ended.")
        parts.table(submitted, "batches", most=8)


def trends(benchmark: str) -> None:
    accuracy = rows(
        """
        select built_at, judge, accuracy, ci_low, ci_high, n, head_id,
            if(head_id is distinct from lag(head_id) over (partition by judge order by built_at),
                'new head', 'same head') as head
        from history where benchmark = ? order by built_at desc limit 4000
        """,
        benchmark,
    )
    if accuracy:
        parts.section(
            "Accuracy over time",
            "`baer` on all labelled items, at each build. A diamond marks a new version of the head.",
        )
        scope = {"benchmark": benchmark, "show": "labelled"}
        latest = {row["judge"]: row for row in reversed(accuracy)}.values()
        accuracy = [
            row | {"link": links.to_items(scope, judge=row["judge"]) if row in latest else None} for row in accuracy
        ]
        charts.curves(accuracy, "built_at", "accuracy", "judge", shape="head")
    comparisons = rows(
        f"""
        select date_trunc('second', compared_at) as compared_at,
            system || ' over ' || other_system || coalesce(' on ' || criterion, '') || ', by ' || judge as comparison,
            win_rate, ci_low, ci_high, adjustment, n, gate, passed,
            if({IS_CURRENT.format("comparison_id")}, struct_pack(
                benchmark, judge, method, system, against := other_system, criterion
            ), null) as link,
            if(head_id is distinct from lag(head_id) over same, 'new', 'same') as weights
        from comparisons where benchmark = ?
        window same as (partition by system, other_system, judge, criterion order by comparisons.compared_at)
        order by comparisons.compared_at desc limit 4000
        """,
        benchmark,
    )
    parts.section("Comparisons over time", "The result of each `judgehouse compare`.")
    if comparisons := [row | {"link": row["link"] and links.to_items(row["link"])} for row in comparisons]:
        charts.curves(comparisons, "compared_at", "win_rate", "comparison", shape="weights")
        parts.table([row | {"weights": None} for row in comparisons], "comparisons", most=8)
    elif question := usual(benchmark, is_check=False):
        st.code(shlex.join(question.command_line()), language="bash", wrap_lines=True)


def checks() -> None:
    columns = (
        "date_trunc('second', checked_at) as checked_at, benchmark, judge, system, criterion, n, mean, "
        "ci_low as mean_low, ci_high as mean_high, mark, adjustment, is_met, reason, "
        f"if({IS_CURRENT.format('check_id')}, struct_pack(benchmark, judge, method, system, criterion), null) as link"
    )
    if results := where("checks", columns, "checks.checked_at desc, criterion limit 1000"):
        parts.section("Checks", "The result of each `judgehouse check`. On pass or fail, the mean is the share of Yes.")
        linked = [row | {"link": row["link"] and links.to_items(row["link"])} for row in results]
        parts.table(linked, "checks", most=8)


history()
batches()
checks()
if benchmarks := values("select benchmark from history union select benchmark from comparisons order by all"):
    trends(choose(st.columns(4)[0], "Benchmark", benchmarks))
