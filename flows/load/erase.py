"""`erase`: makes a store without some texts beside the old one, builds it, and then puts it in that one's place."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path

from duckdb import DuckDBPyConnection
from filelock import FileLock, Timeout

from judgehouse.flows.build.steps import build
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session
from judgehouse.ingest.errors import InputError, JudgehouseError, StoreBusyError, unknown
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.calls import Run
from judgehouse.ingest.store.database import connect, discard, rewrite, scalar
from judgehouse.ingest.store.erasing import Erasure, pattern_of, places_with
from judgehouse.ingest.store.handover import (
    REQUEST,
    EraseRequest,
    draft_folder,
    drop_request,
    erasing,
    hand_over,
    make_draft,
    save_request,
    saved_request,
)
from judgehouse.ingest.store.tombstones import SavedTombstones, save_tombstones, tombstones_in
from judgehouse.ingest.store.writer import Store, hold_store

SHOWN = 10


class _Draft(ProjectDir):
    @property
    def store(self) -> Path:
        return draft_folder(super().store)


def erase(
    project: ProjectDir, request: EraseRequest, is_sure: bool | Callable[[], bool], reporter: Reporter
) -> dict[str, int]:
    """Return how many rows each table lost or had blanked."""
    project.check()
    _check_guidelines(project, request.containing)
    with hold_store(project.store, "erase") as store, erasing(store.folder):
        if stopped := saved_request(store.folder):
            rows = _finish(project, store, stopped, reporter)
            if stopped == request:
                return rows
        return _erase(project, store, request, is_sure, reporter)


def finish_erase(project: ProjectDir, reporter: Reporter) -> None:
    """Finish one that was stopped, unless another process has done so."""
    project.check()
    with hold_store(project.store, "erase") as store, erasing(store.folder):
        if stopped := saved_request(store.folder):
            _finish(project, store, stopped, reporter)


def _finish(project: ProjectDir, store: Store, request: EraseRequest, reporter: Reporter) -> dict[str, int]:
    reporter.warn("An erase was stopped before it finished, and is finished now.")
    return _erase(project, store, request, True, reporter, is_shown=False)


def _erase(
    project: ProjectDir,
    store: Store,
    request: EraseRequest,
    is_sure: bool | Callable[[], bool],
    reporter: Reporter,
    is_shown: bool = True,
) -> dict[str, int]:
    _check_that_prefect_rests(project)
    draft = _Draft(project.root)
    try:
        if is_sure is True:
            save_request(store.folder, request)
        working = make_draft(store.folder) / "working.duckdb"
        erasure, left, tombstones = _delete_in_copy(store, working, request)
        if is_shown:
            _describe(erasure, reporter)
        if not (is_sure() if callable(is_sure) else is_sure):
            raise InputError("Nothing was erased. To go on without being asked, pass --yes.")
        save_request(store.folder, request)
        # From here on, scorers keep these texts out. What they have stored meanwhile must go too.
        save_tombstones(store.folder, tombstones)
        with store.open() as db:
            has_more = store.take_in_journal(db)
        if has_more:
            erasure, left, tombstones = _delete_in_copy(store, working, request)
            save_tombstones(store.folder, tombstones)
        rewrite(working, draft.store / store.path.name)
        discard(working)
        if project.warehouse.exists():
            _build(draft, reporter)
        store.close()
        hand_over(project.store, store.taken)
    except BaseException:
        if (saved := store.folder / REQUEST).exists():
            reporter.warn(
                f"The erase is not finished, and the next command goes on with it. To stop that, delete {saved}."
            )
        raise
    finally:
        shutil.rmtree(draft.store, ignore_errors=True)
    reporter.say("Erased. Your own files, exports and backups are as they were.")
    if left:
        reporter.warn(f"The text is also in names or settings, which stay: {', '.join(left)}.")
    return dict(+erasure.rows)


def _delete_in_copy(store: Store, working: Path, request: EraseRequest) -> tuple[Erasure, list[str], SavedTombstones]:
    """Also return the columns that still have the text, and all of the copy's tombstones."""
    with store.open() as db:
        db.execute("checkpoint")
    store.close()
    shutil.copyfile(store.path, working)
    with connect(working) as db:
        try:
            erasure = _delete(db, request)
        except InputError:
            drop_request(store.folder)
            raise
        return (
            erasure,
            places_with(db, pattern_of([request.containing])) if request.containing else [],
            tombstones_in(db),
        )


def _delete(db: DuckDBPyConnection, request: EraseRequest) -> Erasure:
    known = scalar(db, "select list(distinct benchmark) from (from items union all by name from outputs)") or []
    if request.benchmark is not None and request.benchmark not in known:
        raise InputError(unknown("benchmark", request.benchmark, known))
    db.begin()
    erasure = Erasure(db)
    if request.containing:
        erasure.containing(request.containing)
    else:
        erasure.items(str(request.benchmark), request.item_ids)
    erasure.finish()
    db.commit()
    return erasure


def _describe(erasure: Erasure, reporter: Reporter) -> None:
    if not +erasure.rows:
        reporter.say("No row has this text. Going on still clears the logs, and the space that deleted rows left.")
        return
    items = {(item["benchmark"], item["item_id"]): item["prompt"] for item in erasure.gone}
    counts = ", ".join(f"{table} {count:,}" for table, count in (+erasure.rows).items())
    reporter.say(f"These rows would go for good, retired ones included: {counts}.")
    for (benchmark, item_id), prompt in list(items.items())[:SHOWN]:
        reporter.say(f"  {benchmark}  {item_id}  {' '.join(prompt.split())[:60]}")
    if len(items) > SHOWN:
        reporter.say(f"  and {len(items) - SHOWN:,} more items")
    if erasure.shared_prompts:
        reporter.warn(
            f"Prompts that stay, as other items have them: {erasure.shared_prompts:,}. "
            "To erase those items too, use --containing."
        )


def _build(draft: ProjectDir, reporter: Reporter) -> None:
    """Erasing does not depend on it: without a new warehouse there is none."""
    try:
        build(Session(draft, Store(draft.store, "erase"), Run("erase", draft.settings), Reporter()))
    except JudgehouseError as error:
        reporter.warn(str(error) if draft.warehouse.exists() else f"No warehouse is left: {str(error).splitlines()[0]}")


def _check_guidelines(project: ProjectDir, text: str | None) -> None:
    for name in project.settings.benchmarks if text else ():
        if re.search(pattern_of([str(text)]), project.guidelines(name) or ""):
            raise InputError(f"The guidelines of {name} have this text, and every call quotes them. Edit them first.")


def _check_that_prefect_rests(project: ProjectDir) -> None:
    for lock in project.store.glob("prefect/server-*.lock"):
        try:
            with FileLock(lock, timeout=0):
                pass
        except Timeout:
            raise StoreBusyError("Stop `judgehouse serve` or `run` first: erasing clears Prefect's logs.") from None
