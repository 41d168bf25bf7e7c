"""The labels that guidelines may be drafted from. Those of the test split are never read."""

from collections import Counter, defaultdict

from duckdb import DuckDBPyConnection

from judgehouse.flows.improve.drafting import Labelled
from judgehouse.flows.judge.writer import current_items
from judgehouse.flows.messages.phrases import naming
from judgehouse.flows.query.targets import PublishedTarget, benchmark_targets
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.targets import judged_targets
from judgehouse.heads.alignment import FEWEST_LABELS, FEWEST_PROMPTS, FEWEST_UNLIKE, FOLDS
from judgehouse.ingest.errors import InputError, one_of
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.store.warehouse import select_where

_LABELS = """
    select item_id, labels.label, split_id from {labels} as labels join items using (benchmark, item_id)
    where split != 'test' and not is_old and not has_failed and labels.label is not null order by position
"""


def development_labels(
    raw: DuckDBPyConnection, db: DuckDBPyConnection, benchmark: str, criterion: str | None, reporter: Reporter
) -> tuple[dict[PublishedTarget, list[Labelled]], list[PublishedTarget]]:
    """Return them by target, and the targets to draft for. Raises InputError if none has enough.

    All criteria share the guidelines, so those that get no rule are tested too.
    """
    if not (targets := judged_targets({t.name: t for t in benchmark_targets(db, benchmark)}.values())):
        raise InputError(f"{benchmark} has nothing that a judge is asked about, so guidelines would change nothing.")
    if criterion:
        one_of("criterion", criterion, [target.name for target in targets if target.criterion])
    labels = {target: _of_target(raw, db, target) for target in targets}
    lacks = {target: _lack(target, labels[target]) for target in targets if criterion in (None, target.name)}
    if not (drafted_for := [target for target, lack in lacks.items() if not lack]):
        sheet = f"judgehouse sheet --benchmark {benchmark} -o sheet.csv"
        raise InputError(" ".join([*filter(None, lacks.values()), f"To label more: `{sheet}`."]))
    for lack in filter(None, lacks.values()):
        reporter.warn(lack)
    return {target: own for target, own in labels.items() if own}, drafted_for


def _of_target(raw: DuckDBPyConnection, db: DuckDBPyConnection, target: PublishedTarget) -> list[Labelled]:
    """A tie says nothing of which is better, and equal texts count once."""
    rows = target.fetch(db, _LABELS.format(labels=target.rows_of(target.schema.labels))).rows
    items, comments = current_items(raw, target.benchmark, [row[0] for row in rows]), defaultdict(list)
    for row in select_where(db, "comments", "*", "all", benchmark=target.benchmark).records:
        if row["criterion"] in (None, target.criterion):
            comments[row["item_id"]].append(row)
    labels: dict[str, Labelled] = {}
    for item_id, label, split_id in rows:
        item = items[item_id]
        share = (1 - label if item["flipped"] else 1 + label) / 2 if target.is_signed else target.share(label)
        said = [(row["comment"], row["is_swapped"] != item["flipped"]) for row in comments[item_id]]
        fold = int(content_id("fold", split_id)[-8:], 16) % FOLDS
        if not (target.is_signed and label == 0):
            labels.setdefault(item["content_id"], Labelled(item, target, float(share), fold, said))
    return list(labels.values())


def _lack(target: PublishedTarget, labels: list[Labelled]) -> str | None:
    on, prompts = naming("", " on", target.criterion), {each.item["prompt_id"] for each in labels}
    if len(labels) < FEWEST_LABELS or len(prompts) < FEWEST_PROMPTS:
        return (
            f"Drafting takes {FEWEST_LABELS} labels{on} on {FEWEST_PROMPTS} prompts, besides ties and the test split. "
            f"{target.benchmark} has {len(labels):,} on {len(prompts):,}."
        )
    unlike = len(labels) - max(Counter(each.label for each in labels).values())
    # Which of a pair comes first means nothing, so those may all be "a".
    if unlike < FEWEST_UNLIKE and not target.is_pairwise:
        return f"Of the {len(labels):,} labels{on}, {unlike} differ from the rest, and drafting takes {FEWEST_UNLIKE}."
    return None
