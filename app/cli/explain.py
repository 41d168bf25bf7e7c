"""`explain`: one item, from its verdict down to the raw replies."""

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from judgehouse.app.cli import options as o
from judgehouse.app.cli.printing import heading, say, show, show_figures
from judgehouse.flows.messages.direction import direction_notes, how_to_answer, label_words, wording
from judgehouse.ingest.kinds import KINDS

if TYPE_CHECKING:
    from judgehouse.flows.query.report import Report


Record = dict[str, Any]

_PASSES = {True: "pass", False: "fail"}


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
        _show_explanation(report, format)
    else:
        show(report.table, format)


def _show_explanation(report: "Report", format: o.Format) -> None:
    item, rows, kind = report.item, report.table.records, KINDS[report.item["kind"]]
    label = "none" if item["label"] is None else _with_system(item, kind.word(item["label"]))
    label = "" if kind.has_criteria else f", label {label}"
    heading(f"{item['item_id']} of {item['benchmark']} (split {item['split']}{label})")
    for name in kind.texts:
        if name in kind.responses and item.get(thought := name.replace("response", "thought")):
            _block(thought, item[thought])
        if item[name] is not None:
            system = item[kind.responses[name][0]] if name in kind.responses else None
            title = f"{name}, by {system}" if system else name
            _block(title, "\n".join(item[name]) if isinstance(item[name], list) else item[name])
    if not rows:
        say("No judge has seen it yet. Run `judgehouse run`.")
    (_show_criteria if kind.has_criteria else _show_verdicts)(report, format)
    for row in {(row["member"], row["protocol"], row.get("criterion")): row for row in rows}.values():
        for judgment in row["judgments"]:
            _show_judgment(row, judgment)


def _with_system(item: Mapping[str, Any], word: str) -> str:
    """A label or verdict that is a side of a pair is followed by that side's system."""
    system = item.get(f"system_{word}")
    return f"{word} ({system})" if system else word


def _show_verdicts(report: "Report", format: o.Format) -> None:
    rows = report.table.records
    for judge, verdict in {row["judge"]: row for row in rows}.items():
        caveat = "" if verdict["is_validated"] else " (not validated)"
        figures = (
            ""
            if verdict["score"] is None
            else f", score {verdict['score']:+.3f}, probability {verdict['probability']:.1%}"
        )
        heading(f"{judge}: {_with_system(report.item, verdict['verdict'])}{figures}, by {verdict['head']}{caveat}")
        own = report.table.of([row for row in rows if row["judge"] == judge])
        show_figures(report._replace(table=own), format)


def _show_criteria(report: "Report", format: o.Format) -> None:
    for criterion in report.item["criteria"]:
        rows = [row for row in report.table.records if row["criterion"] == criterion["criterion"]]
        low, high = criterion["scale_low"], criterion["scale_high"]
        name, question, better = (criterion[column] for column in ("criterion", "question", "better"))
        yes, no = label_words(name, question, better)
        word = {1: yes, 0: no}.get if low is None else "{:.3g}".format
        heading(f"{name} ({how_to_answer(name, question, None if low is None else (low, high), better)}): {question}")
        for note in direction_notes(name, question, better):
            say(note)
        votes = ", ".join(f"{vote['annotator'] or 'unnamed'} {word(vote['label'])}" for vote in criterion["votes"])
        say(f"Label: {'none' if criterion['label'] is None else word(criterion['label'])}{votes and f' ({votes})'}")
        for judge, own in {row["judge"]: row for row in rows}.items():
            value = "missing" if own["value"] is None else f"{own['value']:.3f}"
            if low is None and own["value"] is not None:
                value = f"{_PASSES[own['passes']]}, with a {wording(better).chance} of {own['value']:.1%}"
            say(f"{judge}: {value}{'' if own['is_validated'] else ' (the plain mean, not validated)'}")
        experts = list({(row["member"], row["protocol"]): row for row in rows}.values())
        shares = {(): ["expert_value"] * (low is None)}
        show_figures(report._replace(table=report.table.of(experts), shares=shares), format)
        for expert in experts:
            if expert["reason"]:
                _block(f"{expert['member']}, {expert['protocol']}", expert["reason"])


def _show_judgment(expert: Record, judgment: Record) -> None:
    about = expert | judgment
    details = [f"{name} {about[name]}" for name in ("criterion", "shown", "letters", "sample") if about.get(name)]
    outcome = judgment["status"] if judgment["score"] is None else f"score {judgment['score']:+.3f}"
    heading(f"{', '.join([expert['member'], expert['protocol'], *details])}: {outcome}")
    if judgment["read_from"] == "import":
        _block("imported reply", judgment["reply"] or "(none was recorded)")
    if judgment["read_from"] == "identical":
        say("The responses are identical, so the judge was not asked.")
    said: list[Record] = []
    for call in judgment["calls"]:
        # A follow-up repeats the conversation so far.
        for message in (message for message in call["messages"] if message not in said):
            _block(message["role"], message["content"])
        _block(f"reply ({call['finish_reason']})", call["error"] or f"{call['reply']}\n{call['label_logprobs'] or ''}")
        said += [*call["messages"], {"role": "assistant", "content": call["reply"].strip()}]


def _block(title: str, text: str) -> None:
    say(f"{title}:\n{textwrap.indent(text.rstrip(), '  | ', lambda _: True)}")
