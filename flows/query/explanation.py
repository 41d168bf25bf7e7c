"""One item, from its verdicts down to the raw replies."""

from duckdb import DuckDBPyConnection

from judgehouse.flows.query.judgments import Record, judgments_of
from judgehouse.flows.query.report import Report
from judgehouse.flows.query.rubric_explanation import explain_response
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.store.warehouse import Table, check_condition, fetch, select_where

EXPERT_COLUMNS = ("member", "protocol", "preference", "instability", "share", "note")


def _find_item(db: DuckDBPyConnection, item_id: str, benchmark: str | None) -> Record:
    found = select_where(db, "items", "*", "benchmark", item_id=item_id, benchmark=benchmark).records
    if not found:
        raise InputError(
            f'No item has the id {item_id!r}. To list some: judgehouse sql "select item_id from items limit 9"'
        )
    if len(found) > 1:
        raise InputError(
            f"Several benchmarks have this id. Choose with --benchmark: {', '.join(r['benchmark'] for r in found)}."
        )
    return found[0]


def explanation(
    db: DuckDBPyConnection, item_id: str, benchmark: str | None, judge: str | None, protocol: str | None, brief: bool
) -> Report:
    """It has a row for each judge or panel and each of its experts."""
    check_condition(db, benchmark, judge)
    item = _find_item(db, item_id, benchmark)
    if KINDS[item["kind"]].has_criteria:
        return explain_response(db, item, judge, protocol, brief)
    key, rows = (item["benchmark"], item["item_id"]), []
    for verdict in _verdicts(db, item, judge).records:
        for expert in _experts(db, *key, verdict["judge"]).records:
            is_shown = not brief and protocol in (None, expert["protocol"])
            judgments = judgments_of(db, item, expert["member"], expert["protocol"]) if is_shown else []
            rows.append({"benchmark": key[0], "item_id": key[1]} | verdict | expert | {"judgments": judgments})
    return Report(Table.of(rows), shown=EXPERT_COLUMNS, item=item)


def _verdicts(db: DuckDBPyConnection, item: Record, judge: str | None) -> Table:
    return fetch(
        db,
        """
        select judge, conditions.chosen as head, conditions.is_validated, score, probability, predictions.head_id,
            coalesce($4[if(abs(score) < 1e-9, 0, sign(score)) + 2], 'missing') as verdict
        from predictions join conditions using (benchmark, judge)
        where benchmark = $1 and item_id = $2 and method = 'baer' and (judge = $3 or $3 is null) order by judge
        """,
        [item["benchmark"], item["item_id"], judge, [KINDS[item["kind"]].word(sign) for sign in (-1, 0, 1)]],
    )


def _experts(db: DuckDBPyConnection, benchmark: str, item_id: str, judge: str) -> Table:
    """Each expert's evidence on an item, and its share in this judge's or panel's verdict."""
    return fetch(
        db,
        """
        select evidence.judge as member, evidence.protocol, preference, instability,
            case when preference is not null then coalesce(share, 0) end as share,
            case when is_skipped then 'skipped' when preference is null then 'failed' end as note
        from (from evidence where benchmark = $1 and item_id = $2) as evidence
        left join (from shares where benchmark = $1 and item_id = $2 and judge = $3) as shares
            on (evidence.judge, evidence.protocol) = (shares.member, shares.protocol)
        where evidence.judge in (select unnest(members) from conditions where benchmark = $1 and judge = $3)
        order by abs(share) desc nulls last, member, evidence.protocol
        """,
        [benchmark, item_id, judge],
    )
