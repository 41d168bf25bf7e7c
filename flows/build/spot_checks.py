"""What a build does for a jury that a large judge teaches or checks: its sample, its spot checks, and their notes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from judgehouse.flows.build.conditions import Condition
from judgehouse.flows.build.scratch import ScratchDatabase
from judgehouse.flows.build.used_heads import UsedHead
from judgehouse.flows.messages.notes import Note
from judgehouse.flows.messages.spot_checks import dropped
from judgehouse.heads.learners.averages import asked_about, without_ties
from judgehouse.heads.learners.jury import verdict_shares
from judgehouse.heads.spot_checks import SpotCheck, checks_among, random_sample


def as_taught(condition: Condition) -> Condition:
    """Return the condition with the large judge's verdicts on a random sample in the place of all labels."""
    evidence, labels = condition.evidence, {}
    for target in condition.targets:
        shares = verdict_shares(evidence, evidence.pooling.check, target)
        was_skipped = evidence.skipped[:, evidence.named(evidence.pooling.check) & asked_about(evidence, target)]
        rows = random_sample(condition.fingerprints, ~np.isnan(shares), np.asarray(was_skipped.any(axis=1)))
        labels[target] = np.where(rows, 2 * shares - 1 if target.is_signed else shares, np.nan)
    return replace(condition, labels=labels, is_picked=np.zeros(len(evidence), dtype=bool))


def write_spot_checks(scratch: ScratchDatabase, condition: Condition, used: UsedHead) -> Iterator[Note]:
    """Yield a note for each system, or pairing, on which the jury agrees with its judge less than it did."""
    for target, head in used.heads.items():
        if not head.agreement:
            continue
        predicted = head.predict(used.evidence, used.is_seen)
        grades = predicted.grade if target.is_signed else without_ties(predicted.grade, target)
        verdicts = verdict_shares(used.evidence, head.pooling.check, target)
        rows = np.flatnonzero(~condition.is_old)
        rows = rows[checks_among(condition.fingerprints[rows], condition.groups[rows], ~np.isnan(verdicts[rows]))]
        rows = rows[~np.isnan(grades[rows])]
        arrays = {"item_key": condition.keys[rows], "jury_verdict": grades[rows], "verdict": verdicts[rows]}
        scratch.add_arrays("spot_checks", arrays, {"judge": condition.judge, "criterion": target.criterion})
        groups, residuals = condition.groups[rows], (verdicts - grades)[rows]
        for group in sorted(set(groups)):
            if (check := SpotCheck.of(residuals[groups == group], head.agreement)).has_dropped:
                note = Note.about(target.criterion, dropped(check, used.document.checker, group, target))
                yield note._replace(topic="agreement")
