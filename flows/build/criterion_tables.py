"""What is published of criteria: the `rubric_*` tables, and the audit. This is scoring, so it reads test labels too."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from judgehouse.flows.arrays import Columns, columns, placed, positions
from judgehouse.flows.build.conditions import Condition
from judgehouse.flows.build.methods import Scored, without_uncut
from judgehouse.flows.build.scratch import ScratchDatabase
from judgehouse.flows.build.used_heads import UsedHead
from judgehouse.flows.messages.findings import AuditFinding, of_annotators, of_habits
from judgehouse.flows.messages.notes import criterion_notes
from judgehouse.flows.targets import judged_targets
from judgehouse.heads.crossfit import Training
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.error_models import Relation, Said, system_means
from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.learners.averages import asked_about, plain_mean, pooled, vote, without_ties
from judgehouse.heads.learners.regression import baselines
from judgehouse.heads.lending import relation_for
from judgehouse.heads.statistics.agreement import Interval
from judgehouse.heads.statistics.assessment import Votes, annotators, figures, habits
from judgehouse.heads.statistics.failures import with_failures
from judgehouse.heads.targets import Target
from judgehouse.ingest.protocols.criteria import split_name
from judgehouse.ingest.store.database import Row

_NO_SYSTEM = "default"
_OF_ORDER = ("spearman", "pearson", "auc")
_LABELS = "from int_rubric_labels where benchmark = ? and criterion = ?"
_ITEMS = """
    select item_key, prompt_key, system_a from int_items where benchmark = ? and not has_failed
    order by content_id, item_id
"""
_FAILURES = """
    select coalesce(system_a, ?), list(prompt_key order by item_id) filter (has_failed), count_if(not has_failed)
    from int_items where benchmark = ? group by all having bool_or(has_failed)
"""


class _Labels(NamedTuple):
    """All labels on a criterion, as shares of its scale. NaN stands for none."""

    label: Floats
    random: Floats
    """Only those of a random sample of their system's items."""
    votes: Votes
    annotators: int
    """How many gave those votes: the named ones, or else the most on one item."""


class _Failures(NamedTuple):
    """The prompts on which a system's calls failed, and how many responses it has besides."""

    prompts: Integers
    others: int


class CriterionTables:
    """Writes the rows of one benchmark of responses."""

    def __init__(self, scratch: ScratchDatabase, benchmark: str, targets: Sequence[Target]) -> None:
        self._scratch, self._benchmark = scratch, benchmark
        failures = scratch.db.execute(_FAILURES, [_NO_SYSTEM, benchmark]).fetchall()
        self._failures = {system: _Failures(np.array(prompts), others) for system, prompts, others in failures}
        items = columns(scratch.db, _ITEMS, [benchmark])
        for target in judged_targets(targets):
            self._rank_by_labels(items, target)

    @staticmethod
    def head_notes(document: HeadDocument, training: Training) -> list[str]:
        return [note.text for note in criterion_notes(document.criteria)]

    def write(self, condition: Condition, target: Target, used: UsedHead | None, learned: list[Scored]) -> list[Scored]:
        """Return all methods that were written."""
        methods = [_without_tied_decisions(m, target) for m in (*_unlearned_methods(condition, target), *learned)]
        methods = without_uncut(condition, methods)
        labels, key = self._labels(target, condition.keys), condition.key | {"criterion": target.name}
        self._write_predictions(condition, target, methods)
        orders = _kept_orders(target, used)
        leaderboard = _leaderboard_rows(condition, target, methods, labels, orders)
        self._scratch.add_rows("rubric_leaderboard", leaderboard, **key)
        self._write_audit(condition, target, methods, labels, orders.get("baer"))
        self._rank(condition, target, methods, labels, used)
        return methods

    def write_computed(self, condition: Condition) -> None:
        """Code's own grade is the only method, and there is nothing to measure it by."""
        for target in condition.targets:
            methods = [Scored("head", "baer", plain_mean(condition.evidence, target))]
            self._write_predictions(condition, target, methods)
            self._rank(condition, target, methods, self._labels(target, condition.keys), None)

    def _labels(self, target: Target, keys: Integers) -> _Labels:
        db, given = self._scratch.db, [self._benchmark, target.name]
        rows = columns(db, f"select item_key, label, if(is_random_label, label, null) as random {_LABELS}", given)
        label, random = (target.share(placed(keys, rows["item_key"], rows[name])) for name in ("label", "random"))
        query = f"select item_key, unnest(votes, recursive := true) {_LABELS} and len(votes) > 1 order by all"
        votes = columns(db, query, given)
        is_here = np.isin(votes["item_key"], keys)
        items = positions(keys, votes["item_key"][is_here])
        count = max(len(set(votes["annotator"][is_here]) - {None}), int(np.bincount(items).max(initial=0)))
        return _Labels(label, random, Votes(items, target.share(votes["label"][is_here])), count)

    def _write_predictions(self, condition: Condition, target: Target, methods: list[Scored]) -> None:
        for method in methods:
            value, _, decision, covered, grade = method.predictions
            arrays = {
                "item_key": condition.keys,
                "value": target.value(value.clip(0, 1)),
                "is_covered": covered,
                "grade": target.value(without_ties(grade, target).clip(0, 1)),
                "is_tied": (grade == 0.5) & (not target.scale),
                "is_yes": np.full(len(value), np.nan) if target.scale else decision,
            }
            names = {"judge": condition.judge, "kind": method.kind, "method": method.name, "head_id": method.head_id}
            self._scratch.add_arrays("rubric_predictions", arrays, names | {"criterion": target.name})

    def _write_audit(
        self, condition: Condition, target: Target, methods: list[Scored], labels: _Labels, order: Floats | None
    ) -> None:
        evidence, is_scale, findings = condition.evidence, bool(target.scale), list[AuditFinding]()
        key = condition.key | {"criterion": target.name}
        by_name = {method.name: method.predictions for method in methods if method.kind != "protocol"}
        items = labels.label, evidence.prompt, evidence.length
        if "baer" in by_name and (seen := habits(by_name, *items, is_scale, order)):
            findings += of_habits(seen, target)
        if len(labels.votes.item):
            agreed = annotators(labels.votes, by_name.get("baer"), evidence.prompt, is_scale)
            counts = {"n": len(np.unique(labels.votes.item)), "annotators": labels.annotators}
            row = agreed._asdict() | counts | _columns({"alpha": agreed.alpha, "gap": agreed.gap})
            self._scratch.add_rows("rubric_agreement", [row], **key)
            findings += of_annotators(agreed)
        rows = [finding._asdict() | {"finding": f"{target.name}: {finding.finding}"} for finding in findings]
        self._scratch.add_rows("findings", rows, **key)

    def _rank(
        self, condition: Condition, target: Target, methods: list[Scored], labels: _Labels, used: UsedHead | None
    ) -> None:
        members, relations = _members(condition.systems[:, 0], condition.is_typical(target)), {}
        if used and used.heads[target].final:
            is_stood_in = used.heads[target].is_stood_in(used.evidence, used.is_seen)
            for system, places in members.items():
                relations[system] = relation_for(used.document, target, bool(is_stood_in[places].any()))
        # A protocol that has the name of one of our methods gives way to it.
        for name, method in {m.name: m for m in sorted(methods, key=lambda m: m.kind != "protocol")}.items():
            if name != "constant":
                value, _, _, covered, grade = method.predictions
                values = np.where(covered, [without_ties(grade, target), value], np.nan)
                measured = relations if name == "baer" else {}
                rows = self._system_rows(target, members, condition.evidence.prompt, values, labels.random, measured)
                self._scratch.add_rows("rubric_systems", rows, criterion=target.name, method=name, **condition.key)

    def _rank_by_labels(self, items: Columns, target: Target) -> None:
        label = self._labels(target, items["item_key"]).label
        members, values, none = _members(items["system_a"]), np.array([label] * 2), np.full(len(label), np.nan)
        rows = self._system_rows(target, members, items["prompt_key"], values, none, {})
        key = {"benchmark": self._benchmark, "criterion": target.name}
        self._scratch.add_rows("rubric_systems", rows, judge="labels", method="labels", **key)

    def _system_rows(
        self,
        target: Target,
        members: Mapping[str, Integers],
        prompts: Integers,
        values: Floats,
        labels: Floats,
        relations: Mapping[str, Relation | None],
    ) -> Iterator[Row]:
        """`members` has the rows of each system, and `relations` what was measured of the fit that scored them.

        `values` has a row of grades and a row of values. They and the random labels are shares of the scale.
        The means are found in goodness, as `check` finds them.
        """
        if target.is_lower_better:
            values, labels = 1 - values, 1 - labels
        for system in sorted({*members, *(name for name, failed in self._failures.items() if not failed.others)}):
            rows = members.get(system, np.zeros(0, int))
            # If only some of its responses are here, so is that share of its failures.
            failed, others = self._failures.get(system, _Failures(np.zeros(0, int), 0))
            failed = failed[: ceil(len(failed) * len(rows) / others)] if others else failed
            asked, has_failed = np.append(prompts[rows], failed), np.arange(len(rows) + len(failed)) >= len(rows)
            grade, value, sample = (
                with_failures(np.append(shares[rows], np.zeros(len(failed))), has_failed, asked)
                for shares in (*values, labels)
            )
            means = system_means(Said(grade, value, asked, has_failed), relations.get(system), sample)
            about = {"system": system, "coverage": float(1 - np.isnan(grade).mean())}
            for adjustment, estimate in means.items():
                ends = dict(zip(("mean", "ci_low", "ci_high"), target.on_scale(*estimate[:3]), strict=True))
                yield about | ends | {"adjustment": adjustment, "n": estimate.n}


def _unlearned_methods(condition: Condition, target: Target) -> Iterator[Scored]:
    """Those that are not frozen: the baselines, each protocol alone, and the pools."""
    evidence = condition.evidence
    for name, predictions in baselines(evidence, condition.labels[target], target).items():
        yield Scored("baseline", name, predictions)
    if not condition.experts:
        return
    # A panel's members are conditions of their own.
    for expert in () if evidence.pooling.is_panel else evidence.names(asked_about(evidence, target)):
        yield Scored("protocol", split_name(expert.protocol)[0], plain_mean(evidence.aligned([expert]), target))
    pool = pooled(evidence, target)
    for name, method in {"mean": plain_mean, "vote": vote}.items():
        yield Scored("pool", name, method(condition.with_absent_members(pool), target), evidence.names(pool))


def _without_tied_decisions(method: Scored, target: Target) -> Scored:
    decision = without_ties(method.predictions.decision, target)
    return method._replace(predictions=method.predictions._replace(decision=decision))


def _kept_orders(target: Target, used: UsedHead | None) -> dict[str, Floats]:
    """Return the values whose order a head keeps. Each fold has an offset, so its own would rank a little worse."""
    if not used or not (head := used.heads[target]).final:
        return {}
    is_rescaled = all(fit.chosen == "rescaled" for fit in (head.final, *head.folds))
    return dict.fromkeys(["rescaled", "baer"] if is_rescaled else ["rescaled"], plain_mean(used.evidence, target).value)


def _leaderboard_rows(
    condition: Condition, target: Target, methods: list[Scored], labels: _Labels, orders: Mapping[str, Floats]
) -> Iterator[Row]:
    is_scale, items, votes = bool(target.scale), np.arange(len(condition.keys)), labels.votes
    entries = [(m.kind, m.name, items, m.predictions.value, m.predictions.decision, labels.label) for m in methods]
    entries.append(("bound", "annotator", votes.item, votes.label, votes.label, votes.others(is_scale)))
    for kind, name, item, values, decisions, truth in entries:
        is_development, prompts = condition.is_development[item], condition.evidence.prompt[item]
        for split, is_in in {"all": True, "development": is_development, "test": ~is_development}.items():
            if not (rows := is_in & ~np.isnan(truth)).any():
                continue
            predicted, rest = target.value(values[rows]), (decisions[rows], target.value(truth[rows]), prompts[rows])
            estimates = figures(predicted, *rest, is_scale)
            if kind == "head" and name in orders:
                by_order = figures(orders[name][rows], *rest, is_scale)
                estimates |= {figure: by_order[figure] for figure in _OF_ORDER if figure in by_order}
            if (kind, name) == ("baseline", "constant"):
                # It differs between folds, and that is no order of the responses.
                estimates = {figure: interval for figure, interval in estimates.items() if figure not in _OF_ORDER}
            counts = {"n": len(np.unique(item[rows])), "coverage": float(1 - np.isnan(predicted).mean())}
            yield {"kind": kind, "method": name, "split": split} | counts | _columns(estimates)


def _members(systems: Iterable[str | None], counts: Mask | None = None) -> dict[str, Integers]:
    """Return each system's rows, among those that count."""
    names = np.array([system or _NO_SYSTEM for system in systems], dtype=object)
    rows = np.arange(len(names)) if counts is None else np.flatnonzero(counts)
    return {name: rows[names[rows] == name] for name in sorted(set(names[rows]))}


def _columns(intervals: Mapping[str, Interval | None]) -> dict[str, Any]:
    return {
        name + end: value
        for name, interval in intervals.items()
        if interval
        for end, value in zip(("", "_low", "_high"), interval, strict=True)
    }
