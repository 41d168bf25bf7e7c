"""One item, from its label and verdicts on each target down to the raw replies, and which items are worth a look."""

from collections.abc import Iterator, Mapping
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages.phrases import MODEL_WRITTEN, naming
from judgehouse.flows.query.report import Report
from judgehouse.flows.query.targets import PublishedTarget, TargetLabel, benchmark_targets
from judgehouse.flows.targets import judge_for
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.store.warehouse import Table, check_condition, select_where

Record = dict[str, Any]

# Whoever reads a mistake may edit the guidelines to mend it, so no label of the test split chooses an item.
_NOTABLE = """
    select items.* exclude (label), predicted.label, criterion, verdict, value,
        coalesce(is_wrong and items.split != 'test', false) as is_mistake
    from {predictions} as predicted join items using (benchmark, item_id)
    where benchmark = $benchmark and judge = $judge and method = 'baer' and value is not null
    order by is_mistake desc, if(is_mistake, miss, 0) desc, items.split = 'test', turn, salience desc, item_id
    limit $limit
"""


def explanation(
    db: DuckDBPyConnection, item_id: str, benchmark: str | None, judge: str | None, protocol: str | None, brief: bool
) -> Report:
    """Return a row for each of the item's targets, each judge or panel, and each of its experts."""
    check_condition(db, benchmark, judge)
    item, rows, labels = _find_item(db, item_id, benchmark), [], []
    for target in benchmark_targets(db, item["benchmark"]):
        query = f"select label, votes from {target.rows_of(target.schema.labels)} where item_id = $item_id"
        labels.append(TargetLabel(target, *target.fetch(db, query, item_id=item_id).rows[0]))
        signs = [target.kind.word(sign) for sign in (-1, 0, 1)]
        for row in target.fetch(
            db, target.schema.explanation, item_id=item_id, judge=judge and judge_for(target, judge), signs=signs
        ).records:
            is_shown = not brief and protocol in (None, row["protocol"], row["protocol"] + target.protocol_suffix)
            judgments = judgments_of(db, target, row) if is_shown or "reason" in row else []
            if "reason" in row:
                row["reason"] = "\n".join(_reasons(judgments)) or None
            rows.append(row | {"judgments": judgments if is_shown else []})
    return Report(Table.of(rows), item=item, labels=labels, remarks=list(_remarks(db, item)))


def _remarks(db: DuckDBPyConnection, item: Record) -> Iterator[tuple[str, str]]:
    key = {name: item[name] for name in ("benchmark", "item_id")}
    for row in select_where(db, "comments", "*", "all", **key).records:
        title = naming(naming("comment", " on", row["criterion"]), " by", row["annotator"])
        yield f"{title}, who saw b as A and a as B" if row["is_swapped"] else title, row["comment"]
    for row in select_where(db, "item_themes", "*", "all", **key).records:
        whose = f"theme of {row['system']}'s {'loss' if row['other_system'] else 'failure'}"
        text = "\n".join(filter(None, (row["theme"], row["reason"])))
        yield f"{whose}, with its reason ({MODEL_WRITTEN})" if row["reason_by"] else whose, text


def judgments_of(db: DuckDBPyConnection, target: PublishedTarget, expert: Mapping[str, Any]) -> list[Record]:
    """Return the judgments behind a row of `explanation`, each with its calls."""
    columns = "judgment_id, shown, letters, sample, status, score, probability, read_from, reply"
    filters = {"benchmark": target.benchmark, "item_id": expert["item_id"], "judge": expert["member"]}
    protocol = expert["protocol"] + target.protocol_suffix
    judgments = select_where(db, "judgments", columns, "sample, shown", protocol=protocol, **filters).records
    return [judgment | {"calls": _calls(db, judgment["judgment_id"])} for judgment in judgments]


def mistakes(db: DuckDBPyConnection, target: PublishedTarget, judge: str, limit: int) -> list[Record]:
    """Return the items on which `baer` is most wrong, each with its `label`, `verdict` and `value` on the target."""
    query = _NOTABLE.format(predictions=target.rows_of(target.schema.predictions))
    return [row for row in target.fetch(db, query, judge=judge, limit=limit).records if row["is_mistake"]]


def example(db: DuckDBPyConnection, benchmark: str, judge: str) -> tuple[PublishedTarget, Record] | None:
    """Return the judge's worst mistake on any target of the benchmark, or else its most striking prediction."""
    first, *others = benchmark_targets(db, benchmark)
    query = _NOTABLE.format(predictions=f"({first.schema.predictions})")
    rows = first.fetch(db, query, judge=judge, limit=1).records
    return next(((target, row) for row in rows for target in (first, *others) if target.owns(row)), None)


def _find_item(db: DuckDBPyConnection, item_id: str, benchmark: str | None) -> Record:
    items = select_where(db, "items", "*", "benchmark", item_id=item_id, benchmark=benchmark).records
    if not items:
        raise InputError(
            f'No item has the id {item_id!r}. To list some: judgehouse sql "select item_id from items limit 9"'
        )
    if len(items) > 1:
        raise InputError(
            f"Several benchmarks have this id. Choose with --benchmark: {', '.join(r['benchmark'] for r in items)}."
        )
    return items[0]


def _calls(db: DuckDBPyConnection, judgment_id: str) -> list[Record]:
    """Return a judgment's calls in order, each with its exact messages. An imported judgment has none."""
    steps = select_where(db, "judgment_calls", "call_id", "step", judgment_id=judgment_id)
    calls = []
    for (call_id,) in steps.rows:
        columns = "call_id, model, reply, label_logprobs, finish_reason, error"
        (call,) = select_where(db, "calls", columns, "1", call_id=call_id).records
        messages = select_where(db, "call_messages", "role, content", "position", call_id=call_id)
        calls.append(call | {"messages": messages.records})
    return calls


def _reasons(judgments: list[Record]) -> Iterator[str]:
    """What was written before the verdict. Where claims were checked, each with the reply to it."""
    for judgment in judgments:
        calls: list[Record] = judgment["calls"]
        checked = [(claim, call) for call in calls if (claim := _claim_in(call))]
        if checked:
            yield from (f"{call['reply'].strip() or call['finish_reason']}: {claim}" for claim, call in checked)
        elif len(calls) > 1:
            yield calls[-2]["reply"].strip()
        elif judgment["read_from"] in ("import", "code") and judgment["reply"]:
            yield judgment["reply"].strip()


def _claim_in(call: Record) -> str:
    """Judged text cannot hold this tag, as it is defused there."""
    return call["messages"][-1]["content"].partition("<claim>")[2].partition("</claim>")[0].strip()
