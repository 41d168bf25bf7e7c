"""`guidelines`."""

from judgehouse.app.cli import options as o
from judgehouse.app.cli.printing import prose, show_figures
from judgehouse.app.cli.terminal import Terminal
from judgehouse.flows.messages.labelling import NO_EDIT, answers


def guidelines(
    benchmark: o.OneBenchmark = None,
    judge: o.OneJudge = None,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Test whether the last edit of the guidelines helped. It calls no model."""
    report = o.client(project).guidelines(benchmark=benchmark, judge=judge)
    for answer in answers(report.table.records) if format is o.Format.table else ():
        prose(answer)
    show_figures(report, format)
    if not report.table.rows:
        Terminal().say(NO_EDIT)
