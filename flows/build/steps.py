"""The steps of a build, in order. Nothing is published unless all of ours succeed."""

import json
from pathlib import Path

import duckdb

from judgehouse.flows.build.changes import Changes, benchmark_fingerprints, is_up_to_date, terms_hashes
from judgehouse.flows.build.dbt import Dbt, copy_project, open_dbt
from judgehouse.flows.build.inputs import check_judge_names, check_panel_protocols, dbt_variables, write_inputs
from judgehouse.flows.build.merging import merge
from judgehouse.flows.query.audit import derive_findings
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session, open_session
from judgehouse.ingest.errors import InputError, JudgehouseError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.calls import RunStatus
from judgehouse.ingest.store.database import append, connect, discard, now, scalar, select
from judgehouse.ingest.store.files import make_inside
from judgehouse.ingest.store.publishing import empty_if_damaged, publishing
from judgehouse.ingest.store.revisions import mark_published, update_terms
from judgehouse.ingest.store.warehouse import quoted
from judgehouse.ingest.store.writer import mark_brief


class ProjectCodeError(JudgehouseError):
    """One of the project's own models or heads failed, and all else was published."""


def refresh(session: Session, status: RunStatus = "succeeded", message: str | None = None) -> None:
    """Build if anything has changed, for a command that needs only our own tables."""
    try:
        if session.tracker.made or not is_up_to_date(session):
            build(session, status, message)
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
    scratch, built = folder / "scratch.duckdb", folder / "warehouse.duckdb"
    try:
        mark_brief(session.store.folder, True)
        changes, problems = _derive_past_damage(session, scratch, built)
        failure = "\n".join([*([message] if message else []), *problems]) if problems else None
        _finish(session, built, changes, bool(problems), "failed" if failure else status, failure or message)
    except (JudgehouseError, OSError) as error:
        kind = InputError if isinstance(error, InputError) else JudgehouseError
        raise kind(f"{error}\nThe build failed. The last published warehouse stays in place.") from None
    finally:
        discard(scratch)
        discard(built)
    if failure:
        raise ProjectCodeError(f"{failure}\nEverything else was published.")


def _derive_past_damage(session: Session, scratch: Path, built: Path) -> tuple[Changes, list[str]]:
    """A build keeps rows of the last one, and may find only then that their file is damaged."""
    try:
        return _derive(session, scratch, built)
    except (JudgehouseError, duckdb.Error):
        if not empty_if_damaged(session.project.warehouse):
            raise
    return _derive(session, scratch, built)


def _derive(session: Session, scratch: Path, built: Path) -> tuple[Changes, list[str]]:
    """Return what was derived anew, and what went wrong in the project's own models and heads."""
    folder = scratch.parent
    discard(scratch)
    discard(built)
    with open_dbt() as dbt, session.reporter.progress("Building", 4) as advance:
        ours = copy_project(folder / "dbt")
        dbt.start(ours)
        with session.store.open() as raw, connect(scratch) as db:
            changes = write_inputs(session, raw, db)
        # dbt opens the store in a process of its own.
        session.store.close()
        options = "--vars", json.dumps(dbt_variables(changes))
        dbt.start(ours, "run-operation", "first_pass", *options)
        # scikit-learn takes a while to import, so that happens while dbt works.
        from judgehouse.flows.build.fits import fit_conditions

        for _ in ("parse", "first pass"):
            _check(dbt.finish())
            advance(1)
        with session.store.open() as raw, connect(scratch) as db:
            check_panel_protocols(db, session.project, changes.kept)
            problems = fit_conditions(session, raw, db)
        session.store.close()
        advance(1)
        _check(dbt.run(ours, "run-operation", "second_pass", *options))
        with connect(built) as db:
            db.execute(f"attach {quoted(scratch)} (read_only); set search_path = 'warehouse,scratch'")
            append(db, "findings", derive_findings(db))
        if changes.is_partial:
            merge(session.project.warehouse, built, changes.kept)
        problems += _build_custom_models(session.project, dbt, folder)
        advance(1)
    return changes, problems


def _check(faults: list[str]) -> None:
    if faults:
        raise JudgehouseError("\n".join(faults[:3]))


def _build_custom_models(project: ProjectDir, dbt: Dbt, folder: Path) -> list[str]:
    """They get a dbt project of their own, so that one which cannot even be parsed does not stop ours."""
    models = project.root / "models"
    if not any(models.rglob("*.sql")):
        return []
    faults = dbt.run(copy_project(folder / "dbt_custom", models), "build", "--select", "path:models/custom")
    return [f"In models/, {fault.replace('models/custom/', 'models/')}" for fault in faults]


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
        db.execute(
            "update runs set status = ?, message = ?, finished_at = ? where run_id = ?",
            [status, message, now(), run_id],
        )
        if status == "failed":
            db.execute("update build set fingerprint = null")
        standings = select(db, "from history where run_id = ?", run_id)
    session.store.forget_journal()
    with session.store.transaction() as raw:
        raw.execute("delete from history where run_id = ?", [run_id])
        append(raw, "history", standings)
        mark_published(raw, run_id)
        session.run.end(raw, status, message)
    session.reporter.say("Published the warehouse.")
