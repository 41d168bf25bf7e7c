"""One item of any kind: its texts, the calls behind an expert's verdict, and a judge's example on the overview."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from judgehouse.app.dashboard import charts, links, parts
from judgehouse.app.dashboard.choices import choose
from judgehouse.app.dashboard.warehouse import CLIENT, Record, where
from judgehouse.flows.messages.phrases import FAILURES, arrangement
from judgehouse.flows.query.explanation import example
from judgehouse.flows.query.next_steps import NextSteps
from judgehouse.flows.query.targets import PublishedTarget
from judgehouse.ingest.kinds import KINDS

_EXPERTS_OF_AN_EXAMPLE = 4


def show_example(scope: Record) -> Record | None:
    """Show one prediction of a judge on a benchmark, with its grounds. Return the further choices that open it."""
    if not (picked := CLIENT.get().read(example, scope["benchmark"], scope["judge"])):
        parts.next_step(NextSteps.to_judge, scope["benchmark"])
        return None
    target, item = picked
    parts.headline(target.words.prediction(scope["judge"], item, item))
    what = target.words.mistake if item["is_mistake"] else target.words.example
    st.text(f"{what} is {item['item_id']}: {textwrap.shorten(item['prompt'][:1000], 140, placeholder=' …')}")
    further = {"item": item["item_id"], "criterion": target.criterion}
    column, title = target.schema.contribution
    bars = []
    for row in CLIENT.get().explain(item["item_id"], brief=True, **scope).table.records:
        if target.owns(row) and row[column] is not None and row.get("share") != 0:
            name, side = f"{row['member']} / {row['protocol']}", -1 if row.get("score", 0) < 0 else 1
            bars.append(
                {"reply": name, column: side * row[column], "link": links.to_items(scope | further, expert=name)}
            )
    if len(bars) > 1:
        charts.bars(bars[:_EXPERTS_OF_AN_EXAMPLE], "reply", column, None, title=title)
    return further | {"show": "wrong" if item["is_mistake"] else None}


def texts(item: Mapping[str, Any]) -> None:
    for name in ("prompt", "context"):
        if item[name] is not None:
            st.caption(name.capitalize())
            parts.text(item[name])
    sides = [
        (name, item[name], item[system], item.get(context or ""))
        for name, (system, context) in KINDS[item["kind"]].responses.items()
    ]
    if len(sides) == 1 and item["reference_answers"]:
        sides.append(("references", "\n".join(item["reference_answers"]), None, None))
    for place, (name, response, system, context) in zip(st.columns(len(sides)), sides, strict=True):
        place.text(f"{name.replace('_', ' ').capitalize()}{f', by {system}' if system else ''}")
        parts.text(response, place)
        if name.startswith("response") and (thought := item.get(name.replace("response", "thought"))):
            place.caption("Its thought, which is no part of it")
            parts.text(thought, place)
        if context:
            place.caption("Its own context")
            parts.text(context, place)


def with_failures(target: PublishedTarget, experts: Sequence[Record]) -> list[Record]:
    """Give each a `note` on its failed judgments: an expert may still have a verdict by its others."""
    item = {name: experts[0][name] for name in ("benchmark", "item_id")}
    judgments, noted = where("judgments", "judge, protocol, status", "all", **item), []
    for expert in experts:
        name = expert["member"], expert["protocol"] + target.protocol_suffix
        statuses = [row["status"] for row in judgments if (row["judge"], row["protocol"]) == name]
        failed = [status for status in statuses if status in FAILURES]
        note = f"{len(failed)} of {len(statuses)} failed: {', '.join(sorted(set(failed)))}"
        noted.append(expert | {"note": note if failed else expert["note"], "has_failed": bool(failed)})
    return noted


def choose_expert(experts: Sequence[Record], method: Record) -> Record:
    """First comes the one whose verdicts are listed, or else one that failed."""
    listed = method["judge"], method["method"]
    order = sorted(experts, key=lambda row: ((row["member"], row["protocol"]) != listed, not row["has_failed"]))
    names = {f"{row['member']} / {row['protocol']}": row for row in order}
    return names[choose(st.columns(2)[0], "Replies of", list(names), "expert")]


def replies(judgments: Sequence[Record]) -> None:
    for judgment in judgments:
        with st.container(border=True):
            score = [] if judgment["score"] is None else [f"score {judgment['score']:+.3f}"]
            line = st.container(horizontal=True, vertical_alignment="center")
            if failure := FAILURES.get(judgment["status"]):
                line.badge(f"Failed. {failure}", color="red")
            line.text(", ".join([*arrangement(judgment), f"status {judgment['status']}", *score]))
            if judgment["read_from"] == "import":
                st.caption("Raw reply, as imported. Its prompt was not.")
                parts.text(judgment["reply"] or "(none was recorded)")
            if judgment["read_from"] == "identical":
                st.caption("The responses are identical, so the judge was not asked.")
            for call in judgment["calls"]:
                prompt, reply = st.columns([3, 2])
                prompt.caption("Prompt")
                parts.text("\n\n".join(f"[{m['role']}]\n{m['content']}" for m in call["messages"]), prompt)
                reply.caption("Error" if call["error"] else "Raw reply")
                parts.text(call["error"] or call["reply"], reply)
                if call["label_logprobs"]:
                    reply.caption("Log-probabilities of the possible replies")
                    parts.text(call["label_logprobs"], reply)
