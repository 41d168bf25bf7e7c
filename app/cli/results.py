"""Commands that print from the published warehouse: a table, or one item from its verdict down to the raw replies."""

import textwrap
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from judgehouse.app.cli import options as o
from judgehouse.app.cli.terminal import Terminal, heading, prose, say, show, show_figures
from judgehouse.app.figures import topic
from judgehouse.flows.messages.labelling import NO_EDIT, answers
from judgehouse.flows.messages.phrases import NO_JUDGE, arrangement, listed
from judgehouse.uses.reading import Adjustment, Split, View

if TYPE_CHECKING:
    from judgehouse.flows.query.report import Report
    from judgehouse.flows.query.targets import TargetLabel

OneCriterion = Annotated[str | None, Option("--criterion", metavar="NAME", help="Only this criterion of a rubric.")]


Record = dict[str, Any]


def leaderboard(
    benchmark: o.OneBenchmark = None,
    judge: o.OneJudge = None,
    criterion: OneCriterion = None,
    split: Annotated[Split, Option(help="Which labelled items to score.")] = "all",
    view: Annotated[View, Option(help="Which analysis to show.")] = "methods",
    all_: Annotated[bool, Option("--all", help="Every method of every judge, as csv and json have.")] = False,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Show how well each judge agrees with the labels, beside a baseline that needs none."""
    report = o.client(project).leaderboard(
        benchmark=benchmark, judge=judge, criterion=criterion, split=split, view=view
    )
    if format is not o.Format.table:
        return show(report.table, format)
    for number, answer in enumerate(report.answers):
        prose(f"\n{answer}" if number else answer)
    for part in [report] if all_ else report.digest or [report]:
        show_figures(part, format)
    if report.digest and not all_:
        say("")
        prose(f"--all shows all {len(report.table.rows):,} rows, and `judgehouse audit` each judge's faults.")
    return None


def rank(
    benchmark: o.OneBenchmark = None,
    judge: o.OneJudge = None,
    criterion: OneCriterion = None,
    method: Annotated[
        str, Option(metavar="NAME", help="Whose verdicts count, if not the judge's final ones.")
    ] = "baer",
    adjustment: Annotated[
        Adjustment, Option(help="Control for style, correct by labels, or allow for a rubric judge's errors.")
    ] = "none",
    against: Annotated[str | None, Option(metavar="FILE", help="Correlate with these outside ratings.")] = None,
    map: o.Map = None,
    encoding: o.Encoding = None,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Rank the systems by win rate, rating or mean grade. The labels' own ranking appears as the judge `labels`."""
    outside = o.reading(map, encoding=encoding, against=against or None)
    report = o.client(project).rank(
        benchmark=benchmark, judge=judge, criterion=criterion, method=method, adjustment=adjustment, **outside
    )
    show_figures(report, format)


def audit(
    benchmark: o.OneBenchmark = None,
    judge: o.OneJudge = None,
    criterion: OneCriterion = None,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Report each judge's and panel's biases, calibration and failures, in plain words."""
    findings = o.client(project).audit(benchmark=benchmark, judge=judge, criterion=criterion).table
    if format is not o.Format.table:
        return show(findings, format)
    if not findings.rows:
        say("There is nothing to audit yet. Run `judgehouse run`, or `judgehouse import` verdicts.")
    for (name, who), group in groupby(findings.records, lambda row: (row["benchmark"], row["judge"])):
        heading(f"{who} on {name}")
        for row in group:
            prose(row["finding"], f"{'!' if row['is_warning'] else ' '} {topic(row['topic']):<16}")
    return None


def sql(
    query: Annotated[str, Argument(metavar="QUERY", help='DuckDB SQL. Start with "show tables".')],
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Query the published warehouse, read-only."""
    show(o.client(project).sql(query).table, format)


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


def explain(
    item: Annotated[str, Argument(metavar="ITEM", help="An item's id.")],
    benchmark: o.OneBenchmark = None,
    judge: o.OneJudge = None,
    protocol: Annotated[str | None, Option(metavar="NAME", help="Only this protocol's prompts and replies.")] = None,
    brief: Annotated[bool, Option("--brief", help="Leave out the prompts and replies.")] = False,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Show one item's verdict, and the prompts and raw replies behind it."""
    report = o.client(project).explain(item, benchmark=benchmark, judge=judge, protocol=protocol, brief=brief)
    if format is o.Format.table:
        _show_explanation(report)
    else:
        show(report.table, format)


def _show_explanation(report: "Report") -> None:
    item, rows, kind = report.item, report.table.records, report.labels[0].target.kind
    # A target that needs no introduction has its label in the title.
    facts = [f"label {_label(given, report)}" for given in report.labels if not given.target.words.answers]
    facts += ["held out for testing"] if item["split"] == "test" else []
    heading(f"{item['item_id']} of {item['benchmark']}{f' ({listed(facts)})' if facts else ''}")
    for name in kind.texts:
        if name in kind.responses and item.get(thought := name.replace("response", "thought")):
            _block(thought, item[thought])
        if item[name] is not None:
            system = item[kind.responses[name][0]] if name in kind.responses else None
            title = f"{name}, by {system}" if system else name
            _block(title, "\n".join(item[name]) if isinstance(item[name], list) else item[name])
    for title, text in report.remarks:
        _block(title, text)
    if not rows:
        say(NO_JUDGE)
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
    if rows and not target.is_computed:
        prose(target.words.experts)
    for row in _each_expert_once(rows):
        if row.get("reason"):
            _block(f"{row['member']}, {row['protocol']}", row["reason"])


def _label(given: "TargetLabel", report: "Report") -> str:
    words = given.target.words
    label = words.label(given.label, report.item) or "none"
    votes = ", ".join(f"{vote['annotator'] or 'unnamed'} {words.label(vote['label'])}" for vote in given.votes)
    is_telling = given.votes[1:] or any(vote["annotator"] for vote in given.votes)
    return f"{label} ({votes})" if is_telling else label


def _each_expert_once(rows: list[Record]) -> list[Record]:
    """An expert has a row for its own judge, and one for each panel that it sits on."""
    return list({(row["member"], row["protocol"], row.get("criterion")): row for row in rows}.values())


def _show_judgment(expert: Record, judgment: Record) -> None:
    criterion = (expert | judgment).get("criterion")
    details = [*([f"criterion {criterion}"] if criterion else []), *arrangement(judgment)]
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
