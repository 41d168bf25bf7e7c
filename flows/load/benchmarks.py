"""`benchmarks`: lists them, or removes one."""

from typing import Any

from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.benchmarks import list_benchmarks, remove_benchmark
from judgehouse.ingest.store.writer import hold_store


def benchmarks(project: Project, remove: str | None, reporter: Reporter) -> list[dict[str, Any]]:
    with hold_store(project.store, "benchmarks", say=reporter.say) as store, store.transaction() as db:
        if remove is not None:
            remove_benchmark(db, remove)
        rows = list_benchmarks(db)
    if remove is not None:
        reporter.say(f"Removed {remove}. The next `judgehouse build` leaves it out.")
        if project.settings.benchmark(remove).files:
            reporter.warn(f"[benchmarks.{remove}] names files, so the next run will add it again.")
    elif not rows:
        reporter.say("There is no benchmark yet. Run `judgehouse add FILE --benchmark NAME`.")
    return rows
