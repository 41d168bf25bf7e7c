"""What `compare` and `check` know of the files behind an answer: their age, what has left them, and their last size."""

from dataclasses import dataclass
from datetime import datetime

from duckdb import DuckDBPyConnection

from judgehouse.flows.decide.batches import Batches, batches
from judgehouse.flows.decide.question import Question
from judgehouse.flows.messages import file_state as sentences
from judgehouse.flows.messages.phrases import Stale
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.database import now, scalar
from judgehouse.ingest.store.sources import last_written, system_responses

FAR_FEWER = 0.8
"""An answer on less than this share of the last one's items says so."""

_LAST_CHECK = "select arg_max(n, checked_at) from checks where benchmark = ? and system = ?"
_LAST_COMPARISON = """
    select arg_max(n, compared_at) from comparisons
    where benchmark = ? and list_sort([system, other_system]) = list_sort([?, ?]) and criterion is not distinct from ?
"""


@dataclass(frozen=True)
class FileState:
    old: dict[str, int]
    """How many of each system's responses have left their files. The candidate comes first."""
    written_at: dict[str, datetime | None]
    """When the oldest file with each system's current responses was last written, in UTC."""
    files: dict[str, int]
    """How many files each system's current responses came from."""
    batches: Batches | None
    stale: Stale | None
    last_size: int | None
    """The `n` of the last recorded answer to the same question."""

    @property
    def columns(self) -> dict[str, object]:
        """Its part of a row of `checks`, or with two systems of `comparisons`."""
        times = zip(("files_written_at", "other_files_written_at"), self.written_at.values(), strict=False)
        return {"old_responses": next(iter(self.old.values())), **dict(times)}

    @property
    def last_files(self) -> list[str]:
        return self.batches.last_files if self.batches else []

    def sentences(self, size: int) -> list[str]:
        """`size` is this answer's `n`."""
        lines = [sentences.age(self.written_at, now()), sentences.pooled(self.files), sentences.old_responses(self.old)]
        if self.last_size and size < FAR_FEWER * self.last_size:
            lines.append(sentences.far_fewer(size, self.last_size))
        return [line for line in lines if line]

    def nothing_judged(self, finding: str) -> InputError:
        """Return the error for a question without a gate or any verdict. A run cannot help if all responses are old."""
        if self.stale and any(self.old.values()):
            return InputError(f"There is nothing to judge: {self.stale.reason}. Write its file anew, and read it in.")
        return InputError(f"{finding}. Run `judgehouse run` first.")


def file_state(project: Project, raw: DuckDBPyConnection, question: Question, stale: Stale | None) -> FileState:
    """`stale` is what `unread_changes` found. It goes before any reason that is found here."""
    benchmark, systems = question.benchmark, [name for name in (question.system, question.other_system) if name]
    responses = {system: system_responses(raw, benchmark, system) for system in systems}
    for system, own in responses.items():
        if own.old and not own.current:
            stale = stale or Stale(f"the files of {benchmark} no longer hold any response by {system}")
    if question.other_system:
        last_size = scalar(raw, _LAST_COMPARISON, benchmark, *systems, question.criterion)
    else:
        last_size = scalar(raw, _LAST_CHECK, benchmark, question.system)
    written_at = {name: last_written(raw, project.root, benchmark, own.file_ids) for name, own in responses.items()}
    old = {system: own.old for system, own in responses.items()}
    files = {system: len(own.file_ids) for system, own in responses.items()}
    return FileState(old, written_at, files, batches(raw, benchmark, systems), stale, last_size)
