"""Commands that judge and build, once or on a schedule, and that serve the dashboard."""

import os
import secrets
import socket
from typing import Annotated, Any

from typer import Option

from judgehouse.app.cli import options as o
from judgehouse.app.cli.terminal import Terminal, show_figures
from judgehouse.app.dashboard import LABELLING_SWITCH
from judgehouse.flows.messages.runs import plan_in_words
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import ProjectDir

Effort = Annotated[
    str | None,
    Option(metavar="quick|standard|full", help="Ask in one cheap way, in those that earn their cost, or in all."),
]

_TOKEN = "JUDGEHOUSE_LABEL_TOKEN"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_HOST_HELP = f"The address to listen on. Beyond loopback, every page needs a token: {_TOKEN}, or one that is printed."


def plan(
    benchmark: o.Benchmarks = None,
    judge: o.Judges = None,
    limit: o.Limit = None,
    effort: Effort = None,
    require_no_worse: Annotated[
        float, Option(metavar="FRACTION", help="Say how many prompts this margin of `compare` needs.")
    ] = 0.05,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Show what a run would do: calls stored, missing, outdated and too long; tokens, cost and time."""
    report = o.client(project).plan(
        benchmark=benchmark, judge=judge, limit=limit, require_no_worse=require_no_worse, effort=effort
    )
    show_figures(report, format)
    Terminal().say(plan_in_words(report.table.records))


def run(
    benchmark: o.Benchmarks = None,
    judge: o.Judges = None,
    limit: o.Limit = None,
    effort: Effort = None,
    max_calls: Annotated[int | None, Option(min=1, metavar="N", help="Stop after so many calls.")] = None,
    max_cost: Annotated[float | None, Option(metavar="AMOUNT", help="Stop before spending more.")] = None,
    retry_too_long: Annotated[bool, Option("--retry-too-long", help="Ask again what did not fit before.")] = False,
    retry_skipped: Annotated[
        bool,
        Option("--retry-skipped", help="Go on with items that stopped early under earlier weights or another budget."),
    ] = False,
    retry_refused: Annotated[
        bool, Option("--retry-refused", help="Ask again what a judge or a content filter refused.")
    ] = False,
    accept_model: Annotated[
        bool, Option("--accept-model", help="Count as one judge the models that its server has answered with so far.")
    ] = False,
    fresh: o.Fresh = False,
    wait: Annotated[bool, Option("--wait", help="Go on until every batch has been collected.")] = False,
    no_prefect: Annotated[
        bool, Option("--no-prefect", help="Start no Prefect server, and keep no records there.")
    ] = False,
    project: o.ProjectFolder = None,
) -> None:
    """Read the benchmarks' files, have the systems answer their questions, judge what is missing, and build."""
    caps: dict[str, Any] = {"limit": limit, "max_calls": max_calls, "max_cost": max_cost}
    retries: dict[str, Any] = {"retry_too_long": retry_too_long, "retry_skipped": retry_skipped}
    retries |= {"retry_refused": retry_refused, "accept_model": accept_model, "fresh": fresh, "wait": wait}
    o.client(project).run(benchmark=benchmark, judge=judge, effort=effort, prefect=not no_prefect, **caps, **retries)


def build(project: o.ProjectFolder = None) -> None:
    """Work out and publish all results from what is stored, with no model call. It calls no model."""
    o.client(project).build()


def serve(
    port: Annotated[int, Option(min=1, max=65535, help="For our Prefect server, without PREFECT_API_URL.")] = 4200,
    project: o.ProjectFolder = None,
) -> None:
    """Run the project on its [schedule], until stopped."""
    from judgehouse.flows.scheduling.launch import serve

    serve(ProjectDir.find(project), port, Terminal())


def ui(
    port: Annotated[int, Option(min=1, max=65535, help="The port to listen on.")] = 8501,
    host: Annotated[str, Option(help=_HOST_HELP)] = "127.0.0.1",
    label: Annotated[bool, Option("--label", help="Add a page for labelling.")] = False,
    project: o.ProjectFolder = None,
) -> None:
    """Serve the dashboard."""
    root, terminal = o.client(project).root, Terminal()
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}. Try --port."
        ) from None
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    terminal.say(f"The dashboard is at {address}  (Ctrl-C stops.)")
    if label:
        terminal.say(f"Label at {address}/label")
    token, is_loopback = os.environ.get(_TOKEN, "").strip(), host in _LOOPBACK
    if token:
        terminal.say(f"It asks for the token in {_TOKEN}.")
    elif not is_loopback:
        token = secrets.token_urlsafe(24)
        terminal.say(f"It asks for this token: {token}  (To choose your own, set {_TOKEN}.)")
    if not is_loopback:
        terminal.warn("Nothing is encrypted. On a network that you do not trust, use an SSH tunnel and no --host.")
    os.environ["JUDGEHOUSE_PROJECT"] = str(root)
    os.environ[LABELLING_SWITCH] = "1" if label else ""
    # Streamlit takes a while to import, and no other command needs it.
    from judgehouse.app.dashboard.server import serve

    serve(host, port, token or None, is_loopback)
