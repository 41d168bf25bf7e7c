"""Builds the warehouse again where its file is damaged."""

from judgehouse.flows.build.steps import refresh
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import open_session
from judgehouse.ingest.errors import JudgehouseError
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.publishing import empty_if_damaged


def repair_warehouse(project: Project, reporter: Reporter) -> None:
    """Another process may have done so already."""
    reporter.warn(f"{project.warehouse} is damaged. It is now built again from the store, with no model call.")
    try:
        with open_session(project, "build", reporter) as session:
            empty_if_damaged(project.warehouse)
            refresh(session)
    except (JudgehouseError, OSError) as error:
        raise JudgehouseError(f"{error}\nThe warehouse is still damaged. `judgehouse build` makes it anew.") from None
