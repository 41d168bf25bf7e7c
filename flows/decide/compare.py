"""`compare`: one system's win rate over another, and whether that is enough to ship."""

import uuid
from abc import abstractmethod
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.flows.arrays import columns
from judgehouse.flows.build.named_heads import is_foreign
from judgehouse.flows.decide.gate_data import GateData
from judgehouse.flows.decide.provenance import Provenance
from judgehouse.flows.decide.question import criteria_of
from judgehouse.flows.messages.comparison import ComparisonFacts, details, message, unused_labels, why_untelling
from judgehouse.flows.query.results import Comparison, Outlook, Row, slice_table
from judgehouse.flows.query.targets import PublishedTarget, asked_targets
from judgehouse.flows.question import EvalQuestion
from judgehouse.flows.reporter import Reporter
from judgehouse.heads.error_models import as_reliability
from judgehouse.heads.gates.contract import LATER_LOOK, GateResult, Rate
from judgehouse.heads.gates.power import trials_needed
from judgehouse.heads.gates.sequence import SliceSoFar
from judgehouse.heads.gates.slices import WinSlice, rows_by_name, win_slices
from judgehouse.heads.gates.variants import Showing
from judgehouse.heads.gates.win_rates import Gates, PairObservations, WinRateErrors, gate_win_rate
from judgehouse.heads.lending import reliability_for
from judgehouse.heads.statistics import mean_by_prompt, verdicts
from judgehouse.heads.statistics.correction import Corrected, labels_to_settle
from judgehouse.heads.statistics.failures import as_usual, with_failures
from judgehouse.heads.statistics.means import Z
from judgehouse.heads.statistics.reliability import Reliability, measure
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.database import now, scalar
from judgehouse.ingest.store.status import published_revision
from judgehouse.ingest.store.warehouse import fetch

_UNPAIRED = """
    select prompt_id, null as split_id, system != $1 as is_at_fault, category, extra,
        coalesce(try_cast(extra ->> 'time' as timestamptz) at time zone 'UTC', $3) as time
    from unpaired_outputs
    where benchmark = getvariable('benchmark') and list_sort([system, other_system]) = list_sort([$1, $2])
"""
# The candidate's failure is its loss. The other system's leaves nothing to judge.
_MEETINGS = """
    create or replace temp table meetings as
    select
        * replace (
            if(has_failed, 0, verdict) as verdict, if(has_failed, 0, probability) as probability,
            if(has_failed, 0, steady) as steady, if(has_failed or has_other_failed, null, outcome) as outcome,
            coalesce(own_failure, own_response) as own_response,
            coalesce(other_failure, other_response) as other_response
        )
    from (
        select *, own_failure is not null as has_failed,
            other_failure is not null and not has_failed as has_other_failed
        from {view}
    )
    where (has_score and {may_count}) or {is_drawn}
"""
_ROWS = """
    select * exclude (item_ids, prompt, own_response, other_response, own_failure, other_failure, style),
        unnest({'length': style[1], 'headers': style[2], 'lists': style[3], 'bold': style[4]}),
        if(has_failed or has_other_failed, 0, length(own_response)) as own_length,
        if(has_failed or has_other_failed, 0, length(other_response)) as other_length
    from meetings order by prompt_id, item_ids
"""
_LABELLED = """
    select score, label, lead, prompt_id from (
        select predictions.*, label, style_leads[1] as lead, prompt_id, is_picked
        from predictions join items using (benchmark, item_id)
        union all by name
        select *, value as score, length_lead as lead from replaced_predictions where criterion is null
    )
    where (benchmark, judge, method) = ($1, $2, $3) and label is not null and is_covered and not is_picked
        and ($4 is null or head_id = $4)
    qualify rank() over (order by kind != 'head') = 1
"""
# A label overrules the judge.
_IS_LOST = "coalesce(outcome, verdict) < 0.5"
_LOSSES = f"""
    select
        item_ids[1] as item_id, category, probability, prompt, own_response as response, other_response,
        item_ids[-1] as other_item_id, verdict >= 0.5 as by_label, null as reason, null as reason_by,
        null as is_reason_contrary
    from meetings where verdict is not null and {_IS_LOST} order by probability, item_id limit ?
"""


class ComparisonData(GateData[PairObservations]):
    """The items on which two systems meet, the prompts that only one answered, and how reliable the judge is."""

    IS_LABELLED = "outcome is not null"

    def _read(self) -> None:
        db, question, target = self.db, self.question, self.target
        view = "pair_meetings" if target.is_pairwise else "scored_meetings"
        db.execute(_MEETINGS.format(view=view, is_drawn=self.is_drawn, may_count=self.may_count))
        self.answered = answered = columns(db, _ROWS)
        self.item_ids = scalar(db, "select list(item_ids order by prompt_id, item_ids) from meetings") or []
        if target.is_pairwise:
            unmet = f"({_UNPAIRED} union all by name from unmet_pairs)"
            # An output whose time is not known may be recent.
            self.unanswered = columns(
                db, f"from {unmet} where {self.is_drawn}", [*question.systems, question.part.since]
            )
        else:
            self.unanswered = columns(db, f"from unmet where {self.is_drawn}")
        self._check_since()
        if not self.item_ids and not (gone := self.old_prompts()):
            raise InputError(
                f"{question.system} and {question.other_system} never meet on a prompt of {question.benchmark}. Add "
                "both systems' outputs for the same prompts, with one of the two as --baseline, or with none."
            )
        if not self.item_ids and not len(self.unanswered["prompt_id"]):
            self.unanswered = gone
        self.has_failed, self.has_other_failed = (answered[n].astype(bool) for n in ("has_failed", "has_other_failed"))
        is_unlabelled = np.isnan(answered["outcome"]) & ~self.has_failed & ~self.has_other_failed
        self.is_random = answered["is_random_label"].astype(bool) | (not is_unlabelled.any())

    def observations(self, all_labels: bool = False) -> PairObservations:
        prompt = np.unique(self.column("prompt_id"), return_inverse=True)[1]
        is_answered = ~self.column("has_other_failed", True).astype(bool)
        has_failed = self.column("has_failed", False).astype(bool)[is_answered]
        style = np.column_stack([self.column(name, 0.0) for name in ("length", "headers", "lists", "bold")])
        style[is_answered] = as_usual(style[is_answered], has_failed)
        verdict, label = self.column("verdict"), self.column("outcome")
        if not all_labels:
            label[np.flatnonzero(~self.is_random)] = np.nan
        label[is_answered] = with_failures(label[is_answered], has_failed, prompt[is_answered])
        is_forfeit = np.isnan(verdict) & self.column("is_at_fault").astype(bool)
        return PairObservations(verdict, self.column("steady"), label, prompt, style, is_answered, is_forfeit)

    def outcomes(self) -> list[tuple[str, bool]]:
        return fetch(self.db, f"select item_ids[1], {_IS_LOST} from meetings where verdict is not null order by 1").rows

    @abstractmethod
    def reliability(self) -> Reliability | None:
        """The head's own record if it has one; else what this benchmark's labels show, or else the lender's."""

    @property
    @abstractmethod
    def has_style(self) -> bool:
        """Whether a win can be put down to the two responses' styles."""

    @property
    @abstractmethod
    def is_inverted(self) -> bool:
        """Whether the verdicts invert experts on other data than taught a head to."""


class GradeComparisonData(ComparisonData):
    """On a criterion, where a win is the better of two grades."""

    has_style, is_inverted = True, False

    def reliability(self) -> Reliability | None:
        relation = self.measured().relation
        return as_reliability(relation) if relation else None


class VerdictComparisonData(ComparisonData):
    """On preference or correctness."""

    @property
    def has_style(self) -> bool:
        return self.target.is_pairwise

    def reliability(self) -> Reliability | None:
        head, question = self.head, self.question
        if head and head.reliability and question.method == "baer":
            return reliability_for(head, self._is_foreign)
        places: list[tuple[str, str | None]] = [(question.benchmark, None)]
        if head and head.benchmark != question.benchmark:
            places.append((head.benchmark, head.head_id if self.head_id else None))
        for benchmark, head_id in places:
            rows = columns(self.db, _LABELLED, [benchmark, question.judge, question.method, head_id])
            signs, labels = verdicts(rows["score"].astype(float)), rows["label"].astype(float)
            if reliability := measure(
                signs, labels, rows["lead"] if self.target.is_pairwise else None, rows["prompt_id"]
            ):
                return reliability
        return None

    @property
    def is_inverted(self) -> bool:
        question, head = self.question, self.head
        if not head or self.project.settings.benchmark(question.benchmark).trust_head:
            return False
        if question.method == "baer":
            return head.inverts_unguarded and self._is_foreign
        has_inverted = any(expert.inverted for expert in head.experts)
        return question.method in ("stack", "baer_paper") and has_inverted and self._is_foreign

    @property
    def _is_foreign(self) -> bool:
        return bool(self.head and is_foreign(self.project, self.head, self.question.benchmark, self.question.systems))


def comparison_type(target: PublishedTarget) -> type[ComparisonData]:
    return VerdictComparisonData if target.is_signed else GradeComparisonData


class Weighed(NamedTuple):
    comparison: Comparison
    showing: Showing | None
    """What it is ranked by among several candidates. None if its verdicts tell nothing."""

    @property
    def system(self) -> str:
        return self.comparison.question.system


def weigh(
    project: ProjectDir, db: DuckDBPyConnection, question: EvalQuestion, provenance: Provenance, reporter: Reporter
) -> Weighed:
    """Work out the result of a question that is settled. Nothing is written."""
    gates = Gates(
        question.require_better,
        question.require_no_worse,
        question.min_coverage,
        question.fail_if_worse,
        question.trust_judge,
        question.at_equal_style,
        candidates=1 + len(question.rivals),
    )
    criteria = criteria_of(project, question)
    (target,) = asked_targets(db, question.benchmark, criteria)
    data, sliced = comparison_type(target).whole_and_sliced(project, db, question, target)
    _check(data, gates, provenance, reporter)
    measured, is_inverted = data.reliability(), data.is_inverted
    checks = data.spot_checks(may_correct=not measured)
    gates = replace(gates, shift=checks.shift if checks else None, stage=data.stage)

    def put_to(some: Gates) -> tuple[GateResult[WinRateErrors], int | None]:
        return data.gate(
            lambda rows, look: gate_win_rate(rows, replace(some, look=look), measured, is_inverted),
            provenance,
            0.5 - (some.margin or 0) if some.is_on_quality else None,
            must_be_shown=some.margin is not None,
            is_measured=bool(measured and not some.trust_judge),
        )

    gate, look = put_to(gates)
    pairs, errors = data.observations(), gate.errors
    slices, drops = _slices(sliced, gates, errors)
    worse = [row for row in slices if row.finding == "worse"]
    is_slice_fault = bool(worse and question.by and gates.is_on_quality)
    stale = provenance.stale
    if checks and gates.is_on_quality and not gates.trust_judge:
        stale = stale or checks.objection(errors.is_by_labels)
    passed = not (stale or gate.fault or is_slice_fault) if gates.names else None
    unmet = [
        name
        for name, alone in (() if passed else gates.each.items())
        if stale or (is_slice_fault and alone.is_on_quality) or alone == gates or put_to(alone)[0].fault
    ]
    labels = data.column("outcome")
    signs = np.sign(np.where(np.isnan(labels), pairs.verdict, labels) - 0.5)[pairs.is_covered]
    has_style_rate = data.has_style and errors.styles_overlap and not errors.is_judge_useless
    row: Row = {
        "comparison_id": f"comparison-{uuid.uuid4().hex[:12]}",
        "compared_at": now(),
        "benchmark": question.benchmark,
        "judge": question.judge,
        "method": data.question.method,
        "head_id": data.head_id,
        "system": question.system,
        "other_system": question.other_system,
        "n": len(pairs.verdict),
        **{name: int((signs == sign).sum()) for name, sign in (("wins", 1), ("ties", 0), ("losses", -1))},
        "missing": int((~pairs.is_covered).sum()),
        "coverage": float(pairs.is_covered.mean()),
        **_rates(data, pairs, errors, gates, is_held_by_looks=gate.fault == "looked"),
        "gate": ", ".join(gates.names) or None,
        "passed": passed,
        "reason": None,
        "basis": "labels" if errors.is_by_labels else "judge",
        "slope": measured and measured.slope,
        "length_ratio": float(data.answered["own_length"].sum() / max(data.answered["other_length"].sum(), 1)),
        "style_win_rate": errors.at_equal_style.value if errors.at_equal_style and has_style_rate else None,
        "prompts_needed": _prompts_needed(errors, gates),
        "worse_slices": [row.slice for row in worse],
        "criterion": question.criterion,
        "failures": int(data.has_failed.sum()),
        "other_failures": int(data.has_other_failed.sum()),
        "better": "lower" if target.is_lower_better else None,
        "look": look,
        "unmet_gates": unmet if passed is not False else unmet or gates.names,
        "candidates": gates.candidates,
        "standing": None,
        **provenance.columns,
    }
    facts = ComparisonFacts(
        row=row,
        gates=gates,
        pairs=pairs,
        gate=gate,
        measured=measured,
        stale=stale,
        worse=worse,
        by=question.by,
        absent=data.absentees(np.isnan(data.answered["verdict"]) & ~data.has_other_failed),
        has_style=data.has_style,
        words=target.words,
        overruled=int((signs != np.sign(pairs.verdict - 0.5)[pairs.is_covered]).sum()),
        last_files=provenance.last_files,
        checks=checks,
        drops=drops,
    )
    wording = message(facts)
    row["reason"] = wording.reason
    comparison = Comparison(
        question,
        **wording._asdict(),
        details=[*details(facts), *provenance.sentences(row["n"])],
        rows=[row],
        criteria=criteria,
        targets=[target],
        slice_table=slice_table(Comparison.SLICE_COLUMNS, [(row[:-1], drops) for row in slices]),
        worst_table=fetch(db, _LOSSES, [question.worst_kept()]),
        revision=published_revision(db, question.benchmark),
        worst_shown=question.worst_shown,
        outlook=Outlook(
            bool(provenance.stale) or gate.is_lost or (data.stage != "early" and not passed),
            {(target.name, row.slice): SliceSoFar(row.n, row.chance) for row in slices},
        ),
    )
    return Weighed(comparison, _showing(data, facts) if question.rivals else None)


def _slices(data: ComparisonData, gates: Gates, errors: WinRateErrors) -> tuple[list[WinSlice], dict[str, bool] | None]:
    """Return them, and if they are periods which are drops."""
    if (names := data.slice_names()) is None:
        return [], None
    labels = data.observations(all_labels=True).label
    slices = win_slices(data.observations(), labels, names, gates.margin, errors, gates.candidates)
    slices = [row._replace(finding=None, chance=None) for row in slices] if data.is_by_theme else slices
    return slices, data.drops(names)


def _showing(data: ComparisonData, facts: ComparisonFacts) -> Showing | None:
    """A verdict that is missing by the candidate's fault is its loss, so that to skip hard prompts gains nothing."""
    pairs, row = facts.pairs, facts.row
    is_lost = pairs.is_forfeit
    if why_untelling(facts._replace(row=row | {"coverage": (pairs.is_covered | is_lost).mean()})):
        if not (row["passed"] and facts.gates.margin is not None):
            return None
        is_lost = ~pairs.is_covered
    outcomes = np.where(is_lost, 0, pairs.label if facts.errors.is_by_labels else pairs.verdict)
    prompts, outcomes = data.column("prompt_id")[known := ~np.isnan(outcomes)], outcomes[known]
    by_prompt = {name: float(outcomes[rows].mean()) for name, rows in rows_by_name(prompts)}
    share = float(pairs.is_covered.sum() / (pairs.is_covered | is_lost).sum())
    return Showing(Rate(*(share * row[name] for name in ("win_rate", "ci_low", "ci_high"))), by_prompt)


def _check(data: ComparisonData, gates: Gates, provenance: Provenance, reporter: Reporter) -> None:
    data.check_method(reporter)
    if gates.at_equal_style and not data.has_style:
        raise InputError("--adjustment style needs pairs, as answers have no opponent to be compared with.")
    unused = int((~data.is_random & ~np.isnan(data.answered["outcome"])).sum())
    if unused and not data.tell_of_skipped(provenance, reporter):
        reporter.say(unused_labels(unused))
    if not gates.names and not (data.answered["has_score"] | data.has_failed | data.has_other_failed).any():
        raise provenance.nothing_judged(f"{data.question.judge} has no verdict on these systems' items yet")


def _rates(
    data: ComparisonData, pairs: PairObservations, errors: WinRateErrors, gates: Gates, is_held_by_looks: bool
) -> Row:
    by_judge, corrected = _by_the_judge(data, pairs, errors), errors.corrected
    adjustment, rate = "none", by_judge
    if gates.at_equal_style:
        adjustment, rate = "style", errors.by_judge
    elif corrected:
        adjustment, rate = "labels", errors.by_labels
    elif gates.shift and errors.by_judge:
        adjustment, rate = "checks", errors.by_judge
    threshold, more = 0.5 - (gates.margin or 0), None
    if corrected:
        is_open = corrected.ci_low <= threshold <= corrected.ci_high or is_held_by_looks
        more = labels_to_settle(corrected, threshold, LATER_LOOK if gates.margin is not None else Z) if is_open else 0
    elif by_judge and errors.counted:
        # Before any label shows how far the judge can be trusted, suppose that it explains nothing.
        more = labels_to_settle(Corrected(*by_judge, 0, errors.counted.prompts, 0, 0.25, 0), threshold)
    return {
        "judge_win_rate": by_judge and by_judge.value,
        "adjustment": adjustment,
        "labelled_prompts": corrected.labelled if corrected else 0,
        **dict(zip(("win_rate", "ci_low", "ci_high"), rate or (None,) * 3, strict=True)),
        "labels_to_settle": more,
    }


def _by_the_judge(data: ComparisonData, pairs: PairObservations, errors: WinRateErrors) -> Rate | None:
    if not (counted := errors.counted):
        return None
    if data.answered["is_calibrated"].any():
        return errors.by_verdicts
    rows = np.flatnonzero(pairs.is_covered)
    mean = mean_by_prompt(data.answered["probability"][rows], pairs.prompt[rows])
    # A weak judge's probabilities all lie near a half, where they alone would pass for a sure draw.
    low, *_, high = sorted((*mean.share_interval, *counted.share_interval))
    return Rate(mean.value, low, high)


def _prompts_needed(errors: WinRateErrors, gates: Gates) -> int | None:
    if (gates.margin or 0) < 1e-4 or not errors.counted or not errors.reliability.is_fit:
        return None
    # Ties vary less than wins and losses, but an equal system's verdicts may vary more than this one's.
    share = min(max(errors.counted.prompts / (errors.counted.trials or 1), 0.25), 1)
    return min(round(trials_needed(errors.reliability, gates.margin or 0) * share), 10**9)
