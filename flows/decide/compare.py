"""`compare`: one system's win rate over another, and whether that is enough to ship."""

import uuid
from dataclasses import replace
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.flows.build.steps import refresh
from judgehouse.flows.decide.answer import USUAL_WORST
from judgehouse.flows.decide.comparison import Comparison
from judgehouse.flows.decide.file_state import FileState, file_state
from judgehouse.flows.decide.looks import look_of
from judgehouse.flows.decide.meetings import Grounds
from judgehouse.flows.decide.question import Question, labelled_criteria, settled
from judgehouse.flows.decide.views import check_method
from judgehouse.flows.judge.health import changed_model
from judgehouse.flows.load.named_files import unread_changes
from judgehouse.flows.messages.comparison import Facts, message
from judgehouse.flows.messages.comparison_details import details
from judgehouse.flows.messages.objections import HELD_BACK
from judgehouse.flows.messages.phrases import Stale
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import open_session
from judgehouse.heads.gates.contract import LATER_LOOK
from judgehouse.heads.gates.cross_checks import cross_check
from judgehouse.heads.gates.power import trials_needed
from judgehouse.heads.gates.slices import Slice, slices
from judgehouse.heads.gates.win_rates import Decision, Gates, Meetings, Rate, decide
from judgehouse.heads.statistics import mean_by_prompt
from judgehouse.heads.statistics.correction import Corrected, labels_to_settle
from judgehouse.heads.statistics.means import Z
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import Project
from judgehouse.ingest.settings.criteria import check_directions
from judgehouse.ingest.store.database import append, now
from judgehouse.ingest.store.publishing import publish_rows
from judgehouse.ingest.store.warehouse import Table, open_warehouse


def compare(project: Project, question: Question, gates: Gates, reporter: Reporter) -> Comparison:
    """The result is also kept in `comparisons`. It builds first if the store has changed."""
    with open_session(project, "compare", reporter) as session:
        with session.store.open() as raw:
            question = settled(raw, project, question)
            labelled = labelled_criteria(raw, question.benchmark)
        check_directions(project, question.benchmark, question.compared_on(project), labelled, reporter.warn)
        stale = unread_changes(project, session.store, question.benchmark)
        stale = stale or changed_model(project, session.store, question.benchmark, question.judge)
        refresh(session)
        with session.store.open() as raw:
            with open_warehouse(project) as db:
                result = compare_on(project, raw, db, question, gates, stale, reporter)
            append(raw, "comparisons", [result.row])
            publish_rows(project.warehouse, "comparisons", [result.row])
    return result


def compare_on(
    project: Project,
    raw: DuckDBPyConnection,
    db: DuckDBPyConnection,
    question: Question,
    gates: Gates,
    stale: Stale | None,
    reporter: Reporter,
) -> Comparison:
    """Only read the store and the warehouse, for a question that is settled."""
    grounds = Grounds(project, raw, db, question)
    _check(db, grounds, question, gates, reporter)
    files = file_state(project, raw, question, stale)
    if not gates.names and not (grounds.met["has_score"] | grounds.has_failed | grounds.has_other_failed).any():
        raise files.nothing_judged(f"{question.judge} has no verdict on these systems' items yet")
    return _conclude(raw, grounds, question, gates, files)


def _check(db: DuckDBPyConnection, grounds: Grounds, question: Question, gates: Gates, reporter: Reporter) -> None:
    check_method(db, question, grounds.condition, reporter)
    if gates.at_equal_style and not grounds.is_swappable and not question.criterion:
        raise InputError("--adjustment style needs pairs, as answers have no opponent to be compared with.")
    if unused := int((~grounds.is_random & ~np.isnan(grounds.met["outcome"])).sum()):
        reporter.say(
            f"{unused:,} labels are not known to be a random sample, and correct nothing. A sheet is one once all its "
            "rows are filled, and until these systems' items change: then make another, which reuses what it can. "
            "If the labels that came with the files are one, set random_labels = true for the benchmark."
        )


def _conclude(
    raw: DuckDBPyConnection, grounds: Grounds, question: Question, gates: Gates, files: FileState
) -> Comparison:
    meetings, measured = grounds.meetings(), grounds.reliability()
    look, is_inverted = None, grounds.is_inverted
    if gates.margin is not None and ((measured and not gates.trust_judge) or not np.isnan(meetings.outcome).all()):
        look = look_of(raw, question, grounds.item_ids, grounds.head.benchmark if grounds.head else None)
        gates = replace(gates, look=look)

    def rule(rows: Meetings) -> Decision:
        return decide(rows, gates, measured, is_inverted)

    decision, mark = rule(meetings), 0.5 - (gates.margin or 0) if gates.is_on_quality else None
    recency = files.batches.recency(grounds.items_by_row, len(meetings.prompt)) if files.batches else None
    all_labels = grounds.meetings(all_labels=True)
    objection, at_hand, is_held_back = cross_check(decision, rule, meetings, all_labels, recency, mark)
    if objection:
        decision = replace(decision, fault=objection.fault)
    sliced = _slices(grounds, meetings, decision, gates, question.by or "category")

    row: dict[str, Any] = {"comparison_id": f"comparison-{uuid.uuid4().hex[:12]}", "compared_at": now()}
    row |= {"benchmark": question.benchmark, "judge": question.judge, "method": question.method}
    row |= {"head_id": grounds.head_id}
    row |= {"system": question.system, "other_system": question.other_system} | _figures(
        grounds, meetings, decision, gates
    )
    worse = [own for own in sliced if own.finding == "worse"]
    is_slice_fault = bool(worse and question.by and gates.is_on_quality)
    passed = not (files.stale or decision.fault or is_slice_fault) if gates.names else None
    row |= {"gate": ", ".join(gates.names) or None, "passed": passed, "reason": None, "basis": decision.basis}
    row |= {
        "slope": measured and measured.slope,
        "length_ratio": float(grounds.met["own_length"].sum() / max(grounds.met["other_length"].sum(), 1)),
        "style_win_rate": None,
        "prompts_needed": _prompts_needed(decision, gates),
        "worse_slices": [own.slice for own in worse],
        "criterion": question.criterion,
        "failures": int(grounds.has_failed.sum()),
        "other_failures": int(grounds.has_other_failed.sum()),
        "better": "lower" if grounds.criterion and grounds.criterion.is_lower_better else None,
        "look": look,
    } | files.columns
    has_style = grounds.is_swappable or bool(question.criterion)
    if has_style and decision.at_equal_style and decision.styles_overlap and not decision.is_judge_useless:
        row["style_win_rate"] = decision.at_equal_style.value
    absent = grounds.absentees() if not meetings.is_covered[meetings.is_met].all() else []
    facts = Facts(
        row,
        gates,
        meetings,
        decision,
        measured,
        files.stale,
        worse,
        question.by,
        absent,
        has_style,
        grounds.criterion,
        at_hand.corrected if at_hand else None,
        objection,
        files.last_files,
    )
    verdict, row["reason"], next_step = message(facts)
    if is_held_back and not files.stale:
        next_step = HELD_BACK
    tables = Table(list(Slice._fields), list(sliced)), grounds.worst(question.worst or USUAL_WORST)
    said = verdict, str(row["reason"]), [*details(facts), *files.sentences(row["n"])], next_step
    return Comparison(*said, *tables, question.by, bool(question.worst), question.worst or 0, row)


def _slices(grounds: Grounds, meetings: Meetings, decision: Decision, gates: Gates, by: str) -> list[Slice]:
    """Under a margin, what the candidate made unjudgeable is lost here too."""
    if set(names := grounds.slice_names(by)) == {"(none)"}:
        return []
    shares, slope = meetings.verdict, decision.reliability.slope
    if decision.is_judge_useless or not np.isnan(meetings.outcome[meetings.is_met]).any():
        shares, slope = meetings.outcome, 1.0
    if gates.margin is not None:
        shares = np.where(meetings.is_forfeit & np.isnan(shares), 0, shares)
    return slices(shares, meetings.prompt, names, 0.5 - (gates.margin or 0) * slope)


def _figures(grounds: Grounds, meetings: Meetings, decision: Decision, gates: Gates) -> dict[str, Any]:
    signs, covered, corrected = np.sign(meetings.verdict - 0.5), meetings.is_covered, decision.corrected
    row: dict[str, Any] = {"n": len(signs)}
    row |= {name: int((signs == sign).sum()) for name, sign in (("wins", 1), ("ties", 0), ("losses", -1))}
    row |= {"missing": int((~covered).sum()), "coverage": float(covered.mean())}
    judged = _by_the_judge(grounds, meetings, decision)
    adjustment, rate = "none", judged
    if gates.at_equal_style:
        adjustment, rate = "style", decision.at_equal_style
    elif corrected:
        adjustment, rate = "labels", Rate.by_labels(corrected)
    row |= {"judge_win_rate": judged and judged.value, "adjustment": adjustment}
    row |= {"labelled_prompts": corrected.labelled if corrected else 0}
    row |= dict(zip(("win_rate", "ci_low", "ci_high"), rate or (None,) * 3, strict=True))
    mark, more = 0.5 - (gates.margin or 0), None
    if corrected:
        is_open = corrected.ci_low <= mark <= corrected.ci_high or decision.fault == "looked"
        more = labels_to_settle(corrected, mark, LATER_LOOK if gates.margin is not None else Z) if is_open else 0
    elif judged and decision.counted:
        # Before any label shows how far the judge can be trusted, suppose that it explains nothing.
        more = labels_to_settle(Corrected(*judged, 0, decision.counted.prompts, 0, 0.25, 0), mark)
    return row | {"labels_to_settle": more}


def _by_the_judge(grounds: Grounds, meetings: Meetings, decision: Decision) -> Rate | None:
    if not (counted := decision.counted):
        return None
    if grounds.met["is_calibrated"].any():
        return decision.by_the_judge
    rows = np.flatnonzero(meetings.is_covered)
    mean = mean_by_prompt(grounds.met["probability"][rows], meetings.prompt[rows])
    # A weak judge's probabilities all lie near a half, where they alone would pass for a sure draw.
    low, *_, high = sorted((*mean.share_interval, *counted.share_interval))
    return Rate(mean.value, low, high)


def _prompts_needed(decision: Decision, gates: Gates) -> int | None:
    if (gates.margin or 0) < 1e-4 or not decision.counted or not decision.reliability.is_fit:
        return None
    # Ties vary less than wins and losses, but an equal system's verdicts may vary more than this one's.
    share = min(max(decision.counted.prompts / (decision.counted.trials or 1), 0.25), 1)
    return min(round(trials_needed(decision.reliability, gates.margin or 0) * share), 10**9)
