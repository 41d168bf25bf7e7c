"""The steps of a build, in order. Nothing is published unless all of ours succeed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from judgehouse.flows.build.changes import Changes, benchmark_fingerprints, is_up_to_date, terms_hashes
from judgehouse.flows.build.dbt import copy_project, open_dbt
from judgehouse.flows.build.inputs import check_judge_names, check_panel_protocols, model_variables, write_inputs
from judgehouse.flows.build.merging import merge
from judgehouse.flows.build.passes import open_build, run_pass
from judgehouse.flows.build.rendering import rendered_passes, warm_up
from judgehouse.flows.query.audit import derive_findings
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session, open_session
from judgehouse.ingest.errors import InputError, JudgehouseError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.calls import RunStatus
from judgehouse.ingest.store.database import append, discard, scalar, select
from judgehouse.ingest.store.files import make_inside
from judgehouse.ingest.store.publishing import empty_if_damaged, publishing
from judgehouse.ingest.store.revisions import mark_published, update_terms
from judgehouse.ingest.store.writer import mark_brief

_SCRATCH, _BUILT, _MERGED = "scratch.duckdb", "warehouse.duckdb", "merged.duckdb"


class ProjectCodeError(JudgehouseError):
    """One of the project's own models or heads failed, and all else was published."""


def refresh(session: Session, status: RunStatus = "succeeded", message: str | None = None) -> None:
    """Build if anything has changed, for a command that needs only our own tables."""
    try:
        if session.tracker.made or not is_up_to_date(session):
            build(session, status, message)
        else:
            session.store.note_settings(session.project)
    except ProjectCodeError as fault:
        session.reporter.warn(str(fault))


def build_project(project: ProjectDir, reporter: Reporter) -> None:
    with open_session(project, "build", reporter) as session:
        build(session)


def repair_warehouse(project: ProjectDir, reporter: Reporter) -> None:
    """Build a damaged warehouse again, unless another process has done so."""
    reporter.warn(f"{project.warehouse} is damaged. It is now built again from the store, with no model call.")
    try:
        with open_session(project, "build", reporter) as session:
            empty_if_damaged(project.warehouse)
            refresh(session)
    except (JudgehouseError, OSError) as error:
        raise JudgehouseError(f"{error}\nThe warehouse is still damaged. `judgehouse build` makes it anew.") from None


def build(session: Session, status: RunStatus = "succeeded", message: str | None = None) -> None:
    """Publish, and end the run with this status.

    A fault in the project's own models or heads is raised after ours are published.
    """
    with session.store.open() as raw:
        check_judge_names(raw, session.project.settings)
        if not scalar(raw, "select count(*) from items"):
            raise InputError("There is nothing to build yet. Run `judgehouse add` or `judgehouse import` first.")
        session.run.begin(raw)
    folder = make_inside(session.store.folder, "build")
    try:
        mark_brief(session.store.folder, True)
        changes, problems = _derive_past_damage(session, folder)
        failure = "\n".join([*([message] if message else []), *problems]) if problems else None
        built = folder / _BUILT
        _finish(session, built, changes, bool(problems), "failed" if failure else status, failure or message)
    except (JudgehouseError, OSError) as error:
        kind = InputError if isinstance(error, InputError) else JudgehouseError
        raise kind(f"{error}\nThe build failed. The last published warehouse stays in place.") from None
    finally:
        _discard_databases(folder)
    if failure:
        raise ProjectCodeError(f"{failure}\nEverything else was published.")


def _discard_databases(folder: Path) -> None:
    for name in (_SCRATCH, _BUILT, _MERGED):
        discard(folder / name)


def _derive_past_damage(session: Session, folder: Path) -> tuple[Changes, list[str]]:
    """A build keeps rows of the last one, and may find only then that their file is damaged."""
    try:
        return _derive(session, folder)
    except (JudgehouseError, duckdb.Error):
        if not empty_if_damaged(session.project.warehouse):
            raise
    return _derive(session, folder)


def _derive(session: Session, folder: Path) -> tuple[Changes, list[str]]:
    """Return what was derived anew, and what went wrong in the project's own models and heads."""
    scratch, built, merged, log = (folder / name for name in (_SCRATCH, _BUILT, _MERGED, "passes.log"))
    _discard_databases(folder)
    log.unlink(missing_ok=True)
    warm_up()
    # The learners take a while to import, and many commands find nothing to build.
    from judgehouse.flows.build.fits import fit_conditions

    with _own_models(session.project, folder) as build_own_models, session.reporter.progress("Building", 4) as advance:
        with open_build(scratch, built) as db:
            with session.store.open() as raw:
                changes = write_inputs(session, raw, db)
            passes, variables = rendered_passes(), model_variables(changes)
            advance(1)
            run_pass(db, session.store, passes.first, variables, log)
            advance(1)
            with session.store.open() as raw:
                check_panel_protocols(db, session.project, changes.kept)
                problems = fit_conditions(session, raw, db)
            advance(1)
            run_pass(db, session.store, passes.second, variables, log)
            db.execute("use warehouse; set search_path = 'warehouse,scratch'")
            append(db, "findings", derive_findings(db))
            if changes.is_partial:
                merge(db, session.project.warehouse, merged, changes.kept)
            else:
                db.execute("checkpoint warehouse")
            if build_own_models:
                db.execute("checkpoint scratch")
        if changes.is_partial:
            discard(built)
            merged.replace(built)
        if build_own_models:
            problems += build_own_models()
        advance(1)
    return changes, problems


@contextmanager
def _own_models(project: ProjectDir, folder: Path) -> Iterator[Callable[[], list[str]] | None]:
    """Give a function that builds the project's own models and returns their faults, if it has any.

    Meanwhile dbt parses them.
    """
    if not any((models := project.root / "models").rglob("*.sql")):
        yield None
        return

    def build_them() -> list[str]:
        faults = dbt.finish().faults or dbt.run(copy, "build", "--select", "path:models/custom")
        return [f"In models/, {fault.replace('models/custom/', 'models/')}" for fault in faults]

    with open_dbt() as dbt:
        dbt.start(copy := copy_project(folder / "dbt", models))
        yield build_them


def _finish(
    session: Session, built: Path, changes: Changes, is_faulty: bool, status: RunStatus, message: str | None
) -> None:
    """After a fault in the project's own models or heads, the next build keeps nothing of this one."""
    project, run_id = session.project, session.run.run_id
    with session.store.open() as raw, publishing(built, project.warehouse) as db:
        fingerprints = {} if is_faulty else benchmark_fingerprints(raw, project, changes.inputs)
        revisions = update_terms(raw, terms_hashes(db, project, changes))
        numbers = [revisions[name].number for name in changes.inputs]
        db.execute(
            "update build set benchmark_fingerprints = map(?, ?), revisions = map(?, ?)",
            [list(fingerprints), list(fingerprints.values()), list(changes.inputs), numbers],
        )
        session.run.end(db, status, message)
        if status == "failed":
            db.execute("update build set fingerprint = null")
        standings = select(db, "from history where run_id = ?", run_id)
    session.store.forget_journal()
    with session.store.transaction() as raw:
        raw.execute("delete from history where run_id = ?", [run_id])
        append(raw, "history", standings)
        mark_published(raw, run_id)
        session.run.end(raw, status, message)
    session.store.note_settings(project)
    session.reporter.say("Updated the results.")
