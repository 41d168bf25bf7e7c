"""What a judge that does not chat cannot do. A run leaves that out, and a gate refuses it, before any model loads."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages.notes import needs_a_cut
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.targets import Target, criterion_targets, kind_targets
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.kinds import KINDS, Kind
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols.scoring import SCORINGS, Entailment, Reward, scoring_for, scoring_protocols
from judgehouse.ingest.settings.criteria import Criterion, judged
from judgehouse.ingest.store.database import select

_FACTS = """
    select any_value(kind) as kind, bool_or(len(reference_answers) > 0) is true as has_references,
        exists (from labels where benchmark = $1 and retired_at is null)
            or exists (from grades where benchmark = $1 and retired_at is null) as has_labels
    from items where benchmark = $1 and retired_at is null having count(*) > 0
"""


class Job(NamedTuple):
    """What a judge is asked to do."""

    kind: Kind
    criteria: Mapping[str, Criterion]
    has_references: bool
    has_guidelines: bool
    is_measured: bool
    """Whether labels, its own or a lender's, will show what the verdicts are worth."""

    @property
    def targets(self) -> list[Target]:
        return kind_targets(self.kind) + criterion_targets(judged(self.criteria))


def job_of(db: DuckDBPyConnection, project: ProjectDir, benchmark: str) -> Job | None:
    for facts in select(db, _FACTS, benchmark):
        is_measured = facts["has_labels"] or bool(project.settings.benchmark(benchmark).heads)
        has_guidelines = bool(project.guidelines(benchmark))
        return Job(
            KINDS[facts["kind"]], project.criteria(benchmark), facts["has_references"], has_guidelines, is_measured
        )
    return None


def beyond(project: ProjectDir, judge: str, job: Job) -> dict[Target, str]:
    """Return the targets that a judge cannot judge, each with a sentence on why."""
    if (form := project.form_of(judge)) == "chat":
        return {}
    scoring, protocols, reasons = scoring_for(form, job.kind), scoring_protocols(form, job.criteria), {}
    for target in job.targets:
        protocol = protocols.get(target.protocol(scoring.name)) if scoring else None
        if not protocol:
            abilities = next(other.abilities for other in SCORINGS if other.form == form)
            reasons[target] = f"{judge} cannot judge {target.criterion or job.kind}: {abilities}."
        elif isinstance(protocol, Entailment) and protocol.needs_references and not job.has_references:
            reasons[target] = f"{judge} holds a response to its references, and none has any."
    return reasons


def within_ability(
    db: DuckDBPyConnection, project: ProjectDir, benchmark: str, judge: str, reporter: Reporter
) -> set[str] | None:
    """Return the protocols that a run may ask of a judge, and say what it leaves out. None sets no limit."""
    if project.form_of(judge) == "chat" or not (job := job_of(db, project, benchmark)):
        return None
    reasons = beyond(project, judge, job)
    for reason in dict.fromkeys(reasons.values()):
        reporter.warn(f"{benchmark}: {reason}")
    if len(reasons) < len(job.targets) and job.has_guidelines and not _reads_guidelines(project, judge):
        reporter.warn(f"{benchmark}: {judge} cannot follow guidelines, and judges without them.")
    able = [target for target in job.targets if target not in reasons]
    return {name for name in project.protocols_of(benchmark, judge) if any(t.is_asked_by(name) for t in able)}


def check_abilities(project: ProjectDir, benchmark: str | None, judge: str, job: Job) -> None:
    """Raise InputError unless the verdicts of this judge or panel can carry an answer."""
    members = project.settings.members([judge])
    live = sorted(members & project.settings.live_judges(benchmark).keys())
    for reason in _faults(project, live, job, is_all_live=len(live) == len(members)):
        raise InputError(reason)


def reward_models(project: ProjectDir, judges: Collection[str]) -> list[str]:
    return [judge for judge in sorted(judges) if project.form_of(judge) == Reward.form]


def _faults(project: ProjectDir, live: list[str], job: Job, is_all_live: bool) -> Iterator[str]:
    reasons = [beyond(project, member, job) for member in live]
    for target in job.targets if is_all_live else ():
        if all(target in of_member for of_member in reasons):
            yield f"{reasons[0][target]} Name another judge."
    if job.is_measured:
        return
    if job.has_guidelines and is_all_live and not any(_reads_guidelines(project, member) for member in live):
        yield (
            f"{live[0]} cannot follow guidelines, and no labels show how far it keeps to them. Name another judge, "
            "add labels, or remove the guidelines."
        )
    if not job.kind.is_swappable:
        yield from map(needs_a_cut, reward_models(project, live))


def _reads_guidelines(project: ProjectDir, judge: str) -> bool:
    return all(scoring.reads_guidelines for scoring in SCORINGS if scoring.form == project.form_of(judge))
