"""Heads that the settings name: pinned, borrowed from another benchmark, or read from a file."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection
from pydantic import ValidationError

from judgehouse.heads.documents import JURY_FORMAT, HeadDocument
from judgehouse.heads.evidence import ExpertName, Pooling
from judgehouse.heads.lending import what_changed
from judgehouse.heads.targets import Target
from judgehouse.ingest.engines import Model
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.experts import Expert, expert_of
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.settings.criteria import Criterion
from judgehouse.ingest.settings.loading import read_head_file
from judgehouse.ingest.settings.schema import PanelSettings
from judgehouse.ingest.store.benchmarks import benchmark_names
from judgehouse.ingest.store.heads import current_heads, find_head
from judgehouse.ingest.store.upgrade.heads import converted_head

if TYPE_CHECKING:
    from judgehouse.heads.crossfit import CrossFitted


def named_heads(db: DuckDBPyConnection, project: ProjectDir, benchmark: str) -> dict[str, HeadDocument]:
    """Return, by judge, the validated heads that a benchmark's `head` setting names. The first named wins."""
    entry, heads = project.settings.benchmark(benchmark), dict[str, HeadDocument]()
    for source in reversed(entry.heads):
        if source.endswith(".json"):
            documents = [head_in_file(project.root / source)]
        elif stored := find_head(db, source):
            documents = [read_document(stored, source)]
        elif source != benchmark and source in (*benchmark_names(db), *project.settings.benchmarks):
            documents = [read_document(stored, source) for stored in current_heads(db, source)]
        else:
            raise InputError(
                f"[benchmarks.{benchmark}]: head = {source!r} is neither another benchmark, nor a head_id in "
                'this store, nor a .json file. To list the heads: judgehouse sql "select head_id, benchmark, '
                'judge from heads"'
            )
        heads |= {document.judge: document for document in documents if document.validated}
    return {judge: heads[judge] for judge in sorted(heads) if judge in (entry.judges or heads)}


def lenders(project: ProjectDir, benchmark: str) -> list[str]:
    """Return the entries of a benchmark's `head` setting that may be names of benchmarks."""
    sources = project.settings.benchmark(benchmark).heads
    return [source for source in sources if not source.endswith(".json") and not source.startswith("head-")]


def lending_depth(project: ProjectDir, benchmark: str, borrowers: tuple[str, ...] = ()) -> int:
    """Return how many lenders stand in a row behind a benchmark, so that it can be fitted after them."""
    ahead = [name for name in lenders(project, benchmark) if name not in borrowers]
    return max((1 + lending_depth(project, name, (*borrowers, benchmark)) for name in ahead), default=0)


def head_in_file(path: Path) -> HeadDocument:
    return read_document(json.dumps(read_head_file(path)), path)


def read_document(text: str, source: object) -> HeadDocument:
    if (written := (document := json.loads(text))["format"]) not in range(1, JURY_FORMAT + 1):
        raise InputError(f"The head {source} has format {written}, which needs a newer judgehouse.")
    try:
        return HeadDocument.model_validate(converted_head(document))
    except ValidationError as error:
        place, fault = ".".join(map(str, error.errors()[0]["loc"])), error.errors()[0]["msg"]
        raise InputError(f"The head {source} cannot be read: {place}: {fault}. Export it again.") from None


def thaw(document: HeadDocument, target: Target) -> "CrossFitted[Any]":
    # It brings in scikit-learn, which a command that only reads a head need not wait for.
    from judgehouse.heads import learners

    try:
        return learners.thaw(document, target)
    except LookupError as error:
        raise InputError(f"The head {document.head_id} cannot be read: {error}. Export it again.") from None


def experts_for(
    project: ProjectDir,
    document: HeadDocument,
    criteria: Mapping[str, Criterion],
    guidelines: str | None,
    models: Mapping[str, Model],
) -> dict[ExpertName, Expert]:
    """Return those of a head's experts that can be asked. Raises InputError if one that it needs cannot."""
    experts, problems = askable_experts(project, document, criteria, guidelines, models)
    for fitted in document.needed:
        if fitted.name in problems:
            raise InputError(
                f"The head {document.head_id} cannot judge new items, as {problems[fitted.name]}. Restore that, or "
                f"fit a new head with `judgehouse run --benchmark {document.benchmark}`."
            )
    return experts


def askable_experts(
    project: ProjectDir,
    document: HeadDocument,
    criteria: Mapping[str, Criterion],
    guidelines: str | None,
    models: Mapping[str, Model],
) -> tuple[dict[ExpertName, Expert], dict[ExpertName, str]]:
    """Return those of a head's experts that can be asked about these criteria, and why each other one cannot."""
    experts, problems = dict[ExpertName, Expert](), {}
    protocols_for = cache(lambda form: project.protocols_for(form, criteria))
    for fitted in document.experts:
        judge, protocol = name = fitted.name
        if not fitted.expert_id:
            problems[name] = f"it was fitted on imported verdicts of {judge}, which cannot be asked for more"
        elif judge not in models:
            problems[name] = f"the settings give this benchmark no judge {judge} with a model"
        elif protocol not in (protocols := protocols_for(project.form_of(judge))) or not project.takes(judge, protocol):
            problems[name] = f"the settings no longer give {judge} the protocol {protocol}"
        else:
            expert = expert_of(protocol, protocols[protocol], models[judge], guidelines)
            if change := what_changed(fitted, expert.expert_id, expert.version, expert.model.model_id):
                problems[name] = change
            else:
                experts[name] = expert
    return experts, problems


def is_foreign(
    project: ProjectDir, document: HeadDocument, benchmark: str | None, systems: Iterable[str | None]
) -> bool:
    """Whether an item by these systems is other data than the head was fitted on, unless the settings overrule that."""
    if benchmark and project.settings.benchmark(benchmark).trust_head:
        return False
    return benchmark != document.benchmark or any(system not in (None, *document.systems) for system in systems)


def pooling_of(panel: PanelSettings) -> Pooling:
    same = panel.model_dump(include={"protocol", "fallback", "sure", "learns", "measures", "openings", "passed_on"})
    ask, then, check = tuple(panel.ask), tuple(panel.then), tuple(panel.like or panel.check)
    return Pooling(is_panel=True, ask=ask, then=then, check=check, is_like=bool(panel.like), **same)
