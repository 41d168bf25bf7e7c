"""`explain`: one item, from its verdict down to the raw replies."""

import textwrap
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from judgehouse.app.cli import options as o
from judgehouse.app.cli.printing import heading, say, show, show_figures

if TYPE_CHECKING:
    from judgehouse.flows.query.report import Report
    from judgehouse.flows.query.targets import TargetLabel


Record = dict[str, Any]


def explain(
    item: Annotated[str, Argument(metavar="ITEM", help="An item's id.")],
    benchmark: o.OneBenchmark = None,
    judge: o.OneJudge = None,
    protocol: Annotated[str | None, Option(metavar="NAME", help="Only this protocol's prompts and replies.")] = None,
    brief: Annotated[bool, Option("--brief", help="Leave out the prompts and replies.")] = False,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Show one item's verdict, each expert's share in it, and the prompts and raw replies behind them."""
    report = o.client(project).explain(item, benchmark=benchmark, judge=judge, protocol=protocol, brief=brief)
    if format is o.Format.table:
        _show_explanation(report)
    else:
        show(report.table, format)


def _show_explanation(report: "Report") -> None:
    item, rows, kind = report.item, report.table.records, report.labels[0].target.kind
    # A target that needs no introduction has its label in the title.
    labels = [f", label {_label(given, report)}" for given in report.labels if not given.target.words.answers]
    heading(f"{item['item_id']} of {item['benchmark']} (split {item['split']}{''.join(labels)})")
    for name in kind.texts:
        if name in kind.responses and item.get(thought := name.replace("response", "thought")):
            _block(thought, item[thought])
        if item[name] is not None:
            system = item[kind.responses[name][0]] if name in kind.responses else None
            title = f"{name}, by {system}" if system else name
            _block(title, "\n".join(item[name]) if isinstance(item[name], list) else item[name])
    if not rows:
        say("No judge has seen it yet. Run `judgehouse run`.")
    for given in report.labels:
        _show_target(given, report)
    for row in _each_expert_once(rows):
        for judgment in row["judgments"]:
            _show_judgment(row, judgment)


def _show_target(given: "TargetLabel", report: "Report") -> None:
    target = given.target
    if target.words.answers:
        heading(f"{target.name} ({target.words.answers}): {target.question}")
        for line in (*target.words.direction, f"Label: {_label(given, report)}"):
            say(line)
    rows = [row for row in report.table.records if target.owns(row)]
    experts = report._replace(shown=target.schema.expert_columns, shares={(): {"expert_value": not target.scale}})
    for judge, verdict in {row["judge"]: row for row in rows}.items():
        heading(target.words.explained(verdict, report.item))
        table = report.table.of([row for row in rows if row["judge"] == judge])
        show_figures(experts._replace(table=table), o.Format.table)
    for row in _each_expert_once(rows):
        if row.get("reason"):
            _block(f"{row['member']}, {row['protocol']}", row["reason"])


def _label(given: "TargetLabel", report: "Report") -> str:
    words = given.target.words
    label = words.label(given.label, report.item) or "none"
    votes = ", ".join(f"{vote['annotator'] or 'unnamed'} {words.label(vote['label'])}" for vote in given.votes)
    return f"{label} ({votes})" if votes else label


def _each_expert_once(rows: list[Record]) -> list[Record]:
    """An expert has a row for its own judge, and one for each panel that it sits on."""
    return list({(row["member"], row["protocol"], row.get("criterion")): row for row in rows}.values())


def _show_judgment(expert: Record, judgment: Record) -> None:
    about = expert | judgment
    details = [f"{name} {about[name]}" for name in ("criterion", "shown", "letters", "sample") if about.get(name)]
    outcome = judgment["status"] if judgment["score"] is None else f"score {judgment['score']:+.3f}"
    heading(f"{', '.join([expert['member'], expert['protocol'], *details])}: {outcome}")
    if judgment["read_from"] == "import":
        _block("imported reply", judgment["reply"] or "(none was recorded)")
    if judgment["read_from"] == "identical":
        say("The responses are identical, so the judge was not asked.")
    printed: list[Record] = []
    for call in judgment["calls"]:
        # A follow-up repeats the conversation so far.
        for message in (message for message in call["messages"] if message not in printed):
            _block(message["role"], message["content"])
        _block(f"reply ({call['finish_reason']})", call["error"] or f"{call['reply']}\n{call['label_logprobs'] or ''}")
        printed += [*call["messages"], {"role": "assistant", "content": call["reply"].strip()}]


def _block(title: str, text: str) -> None:
    say(f"{title}:\n{textwrap.indent(text.rstrip(), '  | ', lambda _: True)}")
