"""One response: each criterion with its label, the judges' values, and what each expert gave as its reason."""

from collections.abc import Iterator
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.query.judgments import Record, judgments_of
from judgehouse.flows.query.report import Report
from judgehouse.flows.query.rubrics import published_criteria
from judgehouse.ingest.protocols.criteria import split_name
from judgehouse.ingest.store.warehouse import Table, fetch

_CRITERIA = """
    select criterion, question, scale_low, scale_high, label, coalesce(votes, []) as votes
    from criteria
    left join (from rubric_labels where item_id = $2) using (benchmark, criterion)
    where benchmark = $1 order by position
"""

_EXPERTS = """
    select predictions.criterion, predictions.judge, head_id is not null as is_validated, value, passes, head_id,
        evidence.judge as member, evidence.protocol,
        coalesce(scale_low + probability * (scale_high - scale_low), probability) as expert_value,
        case when probability is null then 'failed' end as note
    from (from rubric_predictions where benchmark = $1 and item_id = $2 and method = 'baer') as predictions
    join (select benchmark, judge, members from conditions) using (benchmark, judge)
    join criteria using (benchmark, criterion)
    join evidence on (evidence.benchmark, evidence.item_id) = ($1, $2) and list_contains(members, evidence.judge)
        and ends_with(evidence.protocol, ':' || predictions.criterion)
    where predictions.judge = $3 or $3 is null
    order by position, predictions.judge, member, evidence.protocol
"""


def explain_response(
    db: DuckDBPyConnection, item: Record, judge: str | None, protocol: str | None, brief: bool
) -> Report:
    """It has a row for each criterion, judge or panel, and expert. The item has its `criteria`, judged or not."""
    key, rows = {"benchmark": item["benchmark"], "item_id": item["item_id"]}, []
    criteria = {row["criterion"]: row for row in fetch(db, _CRITERIA, list(key.values())).records}
    directions = {row["criterion"]: {"better": row["better"]} for row in published_criteria(db, item["benchmark"])}
    for expert in fetch(db, _EXPERTS, [*key.values(), judge]).records:
        judgments = judgments_of(db, item, expert["member"], expert["protocol"])
        plain = split_name(expert["protocol"])[0]
        is_shown = not brief and protocol in (None, plain, expert["protocol"])
        said = {"protocol": plain, "reason": "\n".join(_reasons(judgments)) or None}
        rows.append(key | criteria[expert["criterion"]] | expert | said | {"judgments": judgments * is_shown})
    shown = "member", "protocol", "expert_value", "note"
    described = [own | directions[name] for name, own in criteria.items()]
    return Report(Table.of(rows), shown=shown, item=item | {"criteria": described})


def _reasons(judgments: list[Record]) -> Iterator[str]:
    """What was written before the verdict. Where claims were checked, each with the reply to it."""
    for judgment in judgments:
        calls: list[dict[str, Any]] = judgment["calls"]
        checked = [(claim, call) for call in calls if (claim := _claim_in(call))]
        if checked:
            yield from (f"{call['reply'].strip() or call['finish_reason']}: {claim}" for claim, call in checked)
        elif len(calls) > 1:
            yield calls[-2]["reply"].strip()
        elif judgment["read_from"] == "import" and judgment["reply"]:
            yield judgment["reply"].strip()


def _claim_in(call: Record) -> str:
    """Judged text cannot hold this tag, as it is defused there."""
    return call["messages"][-1]["content"].partition("<claim>")[2].partition("</claim>")[0].strip()
