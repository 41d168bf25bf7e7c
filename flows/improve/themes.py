"""`themes`: gets a reason for each failure, has a model name their kinds, and has it choose one for each reason."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from duckdb import DuckDBPyConnection

from judgehouse.flows.build.computing import compute
from judgehouse.flows.build.steps import refresh
from judgehouse.flows.decide.check import graded_outcomes
from judgehouse.flows.decide.compare import comparison_type
from judgehouse.flows.decide.gate_data import create_views
from judgehouse.flows.decide.question import criteria_of, settled
from judgehouse.flows.judge.backends import Backends
from judgehouse.flows.judge.estimate import estimate_dialogues
from judgehouse.flows.judge.run import check_cap
from judgehouse.flows.judge.writer import (
    ReasonsWanted,
    Writer,
    chosen_writer,
    current_items,
    one_call,
    writer_for,
    writing_session,
)
from judgehouse.flows.messages.phrases import calls_made
from judgehouse.flows.messages.runs import cost_in_words
from judgehouse.flows.messages.themes import FAILED_CALL, LEFT_OVER, NO_FAULT, OTHER
from judgehouse.flows.query.reasons import answered_items, stored_reasons
from judgehouse.flows.query.systems import opponents
from judgehouse.flows.query.targets import PublishedTarget, asked_targets
from judgehouse.flows.query.themes import Themes, latest_themes
from judgehouse.flows.question import EvalQuestion
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session
from judgehouse.ingest.engines import Request
from judgehouse.ingest.errors import InputError, JudgehouseError, one_of
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols.writing import MOST_THEMES, choice_request, chosen_theme, entries, themes_request
from judgehouse.ingest.store.database import append, now, scalar, select
from judgehouse.ingest.store.retired import BLANK
from judgehouse.ingest.store.warehouse import kind_of, open_warehouse

_SAMPLE = 40
"""So many reasons are read to name themes."""
_ROUNDS = 2
"""A rare kind may be missing from the first sample."""
_FEWEST_FOR_A_THEME = 3
_MOST_KNOWN = 10
_MOST_CHARACTERS, _LONGEST_NAME = 500, 60

_KNOWN = """
    select theme from item_themes join groupings using (grouping_id, benchmark)
    where benchmark = ? and reason_by is not null and not list_contains(?, theme)
    group by theme order by max(grouped_at) desc, count(*) desc, theme limit ?
"""
_EARLIER = """
    select content_id, reason, arg_max(theme, grouped_at)
    from item_themes join groupings using (grouping_id, benchmark) where benchmark = ? group by all
"""
_LATEST = """
    select arg_max(grouping_id, grouped_at) from groupings
    where (benchmark, system, coalesce(other_system, '')) = (?, ?, ?)
"""
# Where a system's name is new, as each night's may be, the last one that was asked the same stands in.
_LAST_GROUPING = """
    from groupings where benchmark = $1 and other_system is not distinct from $3 and criterion is not distinct from $4
    order by system = $2 desc, grouped_at desc limit 1
"""


@dataclass
class _Failure:
    item_id: str
    target: PublishedTarget
    content_id: str = ""
    theme: str | None = None
    reason: str | None = None
    reason_by: str | None = None

    @property
    def brief_reason(self) -> str:
        return " ".join((self.reason or "").split())[:_MOST_CHARACTERS]


def group_failures(
    project: ProjectDir, question: EvalQuestion, named_writer: str | None, max_cost: float | None, reporter: Reporter
) -> Themes:
    """It judges nothing: the failures are those of the stored verdicts."""
    with writing_session(project, "themes", max_cost, reporter) as (session, backends):
        with session.store.open() as raw:
            question = replace(settled(raw, project, question, needs_criteria=False), criterion=question.criterion)
            compute(session, raw, [question.benchmark])
        refresh(session)
        with open_warehouse(project) as db:
            question, targets = _with_targets(project, db, question)
            failures, n = _failures(project, db, question, targets)
        if not n:
            raise InputError(f"{question.judge} has no verdict on {question.system} yet. Run `judgehouse run`.")
        with session.store.open() as raw:
            items = current_items(raw, question.benchmark, [failure.item_id for failure in failures])
        for failure in failures:
            failure.content_id = items[failure.item_id]["content_id"]
        writer = None
        if unexplained := [failure for failure in failures if not failure.theme]:
            writer = chosen_writer(project, question.judge, named_writer)
            session.run.conditions |= {(question.benchmark, question.judge), (question.benchmark, writer)}
            _explain(session, backends, question, writer, unexplained)
        with session.store.open() as raw:
            if writer:
                _assign(raw, Writer(session, raw, backends, writer), question.benchmark, unexplained)
        with session.store.transaction() as raw:
            _record(raw, question, writer, failures, n)
        reporter.say(calls_made(session.tracker.calls))
        refresh(session)
        with open_warehouse(project) as db:
            return latest_themes(db, question)


def _with_targets(
    project: ProjectDir, db: DuckDBPyConnection, question: EvalQuestion
) -> tuple[EvalQuestion, list[PublishedTarget]]:
    """On pairs, a system that meets only one other need not name it."""
    if question.is_check and kind_of(db, question.benchmark).is_swappable:
        if len(others := opponents(db, question.benchmark, question.system)) != 1:
            raise InputError(f"Name the system that {question.system} lost to, after it: {', '.join(others)}.")
        question = replace(question, other_system=others[0])
    criteria = project.criteria(question.benchmark)
    if criteria and (question.criterion or not question.is_check):
        question = replace(question, criterion=one_of("criterion", question.criterion, criteria))
    targets = asked_targets(db, question.benchmark, criteria_of(project, question))
    return question, [target for target in targets if question.criterion in (None, target.name)]


def _failures(
    project: ProjectDir, db: DuckDBPyConnection, question: EvalQuestion, targets: Sequence[PublishedTarget]
) -> tuple[list[_Failure], int]:
    """Return them, with the themes that need no model, and how many items have a verdict."""
    failures, judged = dict[str, _Failure](), set[str]()
    for target in targets:
        asked = replace(question, criterion=target.criterion)
        if question.is_check:
            create_views(project, db, asked, target)
            outcomes = graded_outcomes(db, question.system)
        else:
            outcomes = comparison_type(target)(project, db, asked, target).outcomes()
        judged.update(item_id for item_id, _ in outcomes)
        failures = {item_id: _Failure(item_id, target) for item_id, is_bad in outcomes if is_bad} | failures
    answered = answered_items(db, question.benchmark, list(failures))
    for failure in failures.values():
        if failure.item_id not in answered:
            failure.theme = FAILED_CALL
        elif failure.target.is_computed:
            failure.theme = f"fails {failure.target.name}"
    return list(failures.values()), len(judged)


def _explain(
    session: Session, backends: Backends, question: EvalQuestion, writer: str, failures: Sequence[_Failure]
) -> None:
    """Give each its reason. The writer gives them where the judge cannot."""
    project, judge = session.project, writer_for(session.project, question.judge) or writer
    check_cap(project, session.tracker.max_cost, sorted({judge, writer}), session.reporter)
    by_target = defaultdict[PublishedTarget, list[_Failure]](list)
    for failure in failures:
        by_target[failure.target].append(failure)

    def read_stored() -> None:
        with open_warehouse(project) as db:
            for target, own in by_target.items():
                item_ids = [failure.item_id for failure in own]
                reasons = stored_reasons(db, project, target, question.system, [question.judge, judge], item_ids)
                for failure in (failure for failure in own if failure.item_id in reasons):
                    failure.reason, failure.reason_by, goodness = reasons[failure.item_id]
                    # On a scale, a response may lose and still be good.
                    is_good = (goodness or 0) > 0.5 and (question.is_check or not target.scale)
                    failure.theme = NO_FAULT if is_good else None

    read_stored()
    with session.store.open() as raw:
        lacking = {target: [f.item_id for f in own if not f.reason] for target, own in by_target.items()}
        wanted = [ReasonsWanted(project, raw, backends, judge, t, question.system, ids) for t, ids in lacking.items()]
        earlier = _earlier_themes(raw, question.benchmark)
        fresh = [f for f in failures if not f.theme and (f.content_id, f.reason) not in earlier]
        work = [(judge, each.dialogues) for each in wanted] + [(writer, map(one_call, _usual_requests(fresh)))]
        session.reporter.say(cost_in_words(estimate_dialogues(raw, project, work, "guessed")))
        for each in wanted:
            Writer(session, raw, backends, judge).give_reasons(each)
    if failed := session.tracker.failed_calls:
        raise JudgehouseError(failed)
    if any(lacking.values()):
        refresh(session, "running")
        read_stored()
    for failure in (failure for failure in failures if not failure.reason):
        failure.theme = NO_FAULT


def _usual_requests(failures: Sequence[_Failure]) -> list[Request]:
    """Stand-ins for the writer's requests, to price them before the reasons are known."""
    reasons = [f"{failure.content_id} {'word ' * 40}" for failure in failures]
    choices = [choice_request(reason, ["a few words"] * MOST_THEMES) for reason in reasons]
    return [themes_request(reasons[:_SAMPLE], []), *choices] if reasons else []


def _earlier_themes(raw: DuckDBPyConnection, benchmark: str) -> dict[tuple[str, str | None], str]:
    return {(content, reason): theme for content, reason, theme in raw.execute(_EARLIER, [benchmark]).fetchall()}


def _assign(raw: DuckDBPyConnection, writer: Writer, benchmark: str, failures: Sequence[_Failure]) -> None:
    """Names last: a reason keeps its theme, and new names are drafted only from reasons that fit no earlier one.

    A new name that only one of many failures gets is no kind, and is dropped.
    """
    earlier, failures = _earlier_themes(raw, benchmark), [failure for failure in failures if not failure.theme]
    known = [row["theme"] for row in select(raw, _KNOWN, benchmark, [*LEFT_OVER, BLANK], _MOST_KNOWN)]
    for failure in failures:
        failure.theme = earlier.get((failure.content_id, failure.reason))
    fresh = [failure for failure in failures if not failure.theme]
    _choose(writer, fresh, known)
    new: list[str] = []
    for _ in range(_ROUNDS):
        others = [failure for failure in failures if failure.theme == OTHER]
        if len(others) < (_FEWEST_FOR_A_THEME if known + new else 1) or all(each.theme != OTHER for each in fresh):
            break
        if not (names := _new_names(writer, others, known + new)):
            break
        _choose(writer, others, names)
        new += names
    counts = Counter(failure.theme for failure in failures)
    for failure in failures:
        if failure.theme in new and counts[failure.theme] == 1 and len(failures) > MOST_THEMES:
            failure.theme = OTHER


def _new_names(writer: Writer, failures: Sequence[_Failure], known: Sequence[str]) -> list[str]:
    sample = sorted(failures, key=lambda failure: failure.content_id)[:_SAMPLE]
    request = themes_request([failure.brief_reason for failure in sample], known)
    (reply,) = writer.write("Naming themes", [(request, [failure.content_id for failure in sample])])
    if reply.finish_reason == "too_long" and sample[1:]:
        return _new_names(writer, sample[: len(sample) // 2], known)
    whole = entries(reply)[: -1 if reply.finish_reason == "length" else None]
    names = {name.casefold(): name for entry in whole if (name := entry.partition(":")[0].strip(" .\"'"))}
    taken = {name.casefold() for name in (*known, *LEFT_OVER, FAILED_CALL)}
    return [name for key, name in names.items() if key not in taken and len(name) <= _LONGEST_NAME][:MOST_THEMES]


def _choose(writer: Writer, failures: Sequence[_Failure], themes: Sequence[str]) -> None:
    for failure in failures:
        failure.theme = OTHER
    if failures and themes:
        requests = [(choice_request(failure.brief_reason, themes), [failure.content_id]) for failure in failures]
        chosen = [chosen_theme([*themes, OTHER], reply) for reply in writer.write("Choosing themes", requests)]
        if unread := chosen.count(None):
            said = f"Asked for a theme, {writer.name} named none for {unread:,} of {len(chosen):,} reasons."
            if unread > max(len(chosen) / 2, _FEWEST_FOR_A_THEME):
                raise JudgehouseError(f"{said} Name another judge with --writer.")
            writer.session.reporter.warn(f'{said} They count as "{OTHER}".')
        for failure, theme in zip(failures, chosen, strict=True):
            failure.theme = theme or OTHER


def _record(
    raw: DuckDBPyConnection, question: EvalQuestion, writer: str | None, failures: Sequence[_Failure], n: int
) -> None:
    """To repeat the command records nothing, so what was new is still new."""
    names = {name: getattr(question, name) or None for name in ("benchmark", "system", "other_system", "criterion")}
    rows = [vars(failure) | {"criterion": failure.target.criterion} for failure in failures]
    themed = sorted((failure.item_id, failure.content_id, failure.theme) for failure in failures)
    found = content_id("grouping", names, question.judge, n, themed)
    if (scalar(raw, _LATEST, question.benchmark, question.system, question.other_system) or "").startswith(found):
        return
    key = {"grouping_id": f"{found}-{uuid.uuid4().hex[:6]}", "benchmark": question.benchmark}
    times = {"earlier_id": scalar(raw, _LAST_GROUPING, *names.values()), "grouped_at": now()}
    append(raw, "groupings", [names | key | times | {"judge": question.judge, "writer": writer, "n": n}])
    append(raw, "item_themes", [row | key for row in rows])
