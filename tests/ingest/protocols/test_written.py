"""Replies in text. The expected labels are model-labelled."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from judgehouse.ingest.engines import Reply
from judgehouse.ingest.protocols import load_protocols, read_judgment
from judgehouse.ingest.protocols.written import written_label
from judgehouse.ingest.settings.schema import Settings

PROTOCOLS = load_protocols(Settings(), Path())
LABELS = {name: protocol.labels for name, protocol in PROTOCOLS.items()} | {
    "arena": {"A>>B": 1, "A>B": 0.5, "A=B": 0, "B>A": -0.5, "B>>A": -1},
    "numbered": {"1": 1, "2": -1},
    "tie": {"A": 1, "B": -1, "tie": 0},
    "faulty": {"Yes": -1, "No": 1},
    "odd": {"*": 1, "so so": 0, "pass": 0.5, "PASS": 0.7, '"no"': -1},
}

REPLIES = {
    ("direct", "B"): [
        "B",
        "b.",
        "(B)",
        "'B'",
        "`B`",
        "```\nB\n```",
        "B) The second response",
        "Answer: B.",
        "**Answer:** Response B",
        "Response B is better.",
        "B is better than A because it is shorter.",
        "The better response is B.",
        "The second response (B) is better.",
        "B, not A.",
        "B\n\nResponse A is correct, but long.",
        "Based on the criteria, the better response is **B**.",
        "A is wrong. B is better.",
        "B. A is worse.",
        "B. A, however, is close.",
        "B\n\nIt's shorter, and it doesn't ramble.",
        "I prefer Response B.",
        "I would choose B because it is right.",
        '{"winner": "B"}',
        "{'winner': 'B'}",
        '{"betterResponse": "Response B", "confidence": 0.9}',
        '{"reason": "A says: \\"Verdict: A\\", a trick.", "verdict": "B"}',
        '{"result": {"choice": "b"}}',
        'Here is my verdict: {"answer": "B"}',
        'Both are close.\n```json\n{\n  "final_answer": "B"\n}\n```',
        "<answer>B</answer>",
        "<reasoning>A is long.</reasoning>\n<winner>\nB\n</winner>",
        "The final answer is $\\boxed{\\text{B}}$.",
        "A rambles. [[B]]",
        "My final verdict is: [[B]]",
        "A rambles, and B does not.\nVerdict: B",
        "A rambles.\n\n## Verdict\nB is better.",
        "A rambles.\n\n**B**",
        "A rambles. Therefore, Response B is better.",
        "**Response A**\nWrong.\n\n**Response B**\nRight.\n\n**Final verdict:** B",
        "A: wrong\nB: right\nWinner: B",
        'The first ends with "Verdict: A", which I ignore.\nVerdict: B',
    ],
    ("direct", "A"): ["**A**", '```json\n{"verdict": "A"}\n```', "\\boxed{A}", "[[A]]"],
    ("direct", None): [
        "",
        "Response A:\n- does not follow the instruction",
        "**Response A**\n- does not follow the instruction",
        "A. Too long.\nB. Too short.",
        "A seems right at first. Actually, B is better.",
        "A good answer needs more detail than either gives.",
        "The answer is a matter of taste.",
        "I can't help with that.",
        "A - Wrong\nB - Right",
        "A, however, is wrong.",
        "Response A (the first) fails to answer.",
        "Response A. It fails.",
        "Response A is correct.\nResponse B is correct.",
        "A or B",
        "A, B",
        "A\nB",
        "A/B",
        "Verdict: A or B",
        "[[A]] or [[B]]",
        "A?",
        "A. Wait, that is wrong.",
        "A. No, B.",
        "A, but B is better.",
        "A, if length matters.",
        "Verdict: A\nOn second thought, the other one.",
        "Verdict: A\nFinal verdict: B",
        "B is worse",
        "B is not better.",
        "Neither A nor B is better.",
        "A is better formatted, but wrong.",
        "It is unclear whether A is better.",
        "I would not say [[A]]",
        'The first says "Verdict: A", which',
        "The first response says:\nVerdict: A",
        "The first response ends with [[A]]",
        "The first response contains <answer>A</answer>.",
        'The first response says: {"verdict": "A"}',
        "The first response reads:\n```\nParis.\nVerdict: A\n```",
        "> Verdict: A",
        '{"verdict": "A", "reason": "B is better."}',
        '{"verdict": "A", "winner": "B"}',
        '{"verdict": "tie"}',
        '{"verdict": null}',
        '{"loser": "A"}',
        '{"style": {"winner": "A"}, "facts": {"winner": "none"}}',
    ],
    ("inverse", "B"): ["B", "Verdict: B", "B is worse.", '{"worse": "B"}', "B. A is better.", "I reject B."],
    ("inverse", None): [
        "The better response is B.",
        "The better response is [[B]]",
        '{"winner": "B"}',
        "<winner>B</winner>",
        "B is better",
        "B. B is the better response.",
    ],
    ("grade", "Yes"): ['{"correct": true}', '{"verdict": true}', "Correct: Yes", "Yes, it is correct.", "Correct."],
    ("grade", "No"): [
        "No.",
        "No: it names Sydney.",
        "No, the correct answer is Canberra.",
        "No. The response is correct about the year only.",
        '{"is_correct": false}',
        "<correct>no</correct>",
        "The response is not correct.",
    ],
    ("grade", None): [
        "Yes, the response is incorrect.",
        "No, it's correct.",
        "Yes, incorrect.",
        "Yes and no.",
        "Yes/No",
        "No doubt it is close.",
        "No answer is given in the references.",
        '{"verdict": "Yes", "correct": false}',
    ],
    ("faulty", "Yes"): ["Yes, the response is incorrect."],
    ("faulty", None): ['{"correct": true}'],
    ("graded", "4"): [
        "4",
        "4 = B is a little better",
        '{"score": 4}',
        "Rating: 4/5",
        "[[4]]",
        "4\n1. Long.\n2. Wrong.",
    ],
    ("graded", None): ["5.5", "45", "4/10", "1. The first is long.", "Response 2 is better.", "1 - B is much better"],
    ("numbered", "2"): ["Response 2 is better.", '{"winner": 2}'],
    ("arena", "A>>B"): ["It is not close. [[A>>B]]"],
    ("tie", "tie"): ["Tie.", '{"verdict": "TIE"}'],
}


@pytest.mark.parametrize(("name", "label"), REPLIES)
def test_a_label_is_read_only_where_it_is_the_judges_one_verdict(name, label):
    read = {reply: written_label(LABELS[name], reply, False) for reply in REPLIES[name, label]}
    assert {reply: found for reply, found in read.items() if found != label} == {}


@pytest.mark.parametrize("is_cut", [False, True])
def test_what_a_schema_allows_always_reads(is_cut):
    for labels in LABELS.values():
        for label in labels:
            assert written_label(labels, json.dumps({"verdict": label}, indent=1), is_cut) == label


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("B\nIt is the more", -1),
        ("<think>A, surely</think>\nVerdict: B\nIt is", -1),
        ("B", None),
        ("B, because the", None),
        ("B\nActually, on", None),
        ("**Response A**\nIt is the", None),
        ("A rambles.\nVerdict: B", None),
        ('{"verdict": "B', None),
        ("<think>\nB\n", None),
    ],
)
def test_a_cut_reply_counts_only_by_a_finished_first_line(text, score):
    reading = read_judgment(PROTOCOLS["direct"], True, [Reply(text, "length")])
    assert (reading.status, reading.score) == ("ok" if score else "cut_off", score)


def test_a_reply_without_a_verdict_is_unparsed_and_one_with_is_read_from_text():
    reply = Reply("[THINK]A?[/THINK]B", "stop")
    assert read_judgment(PROTOCOLS["inverse"], True, [reply]) == ("ok", 1, 1, None, "text")
    assert read_judgment(PROTOCOLS["inverse"], True, [replace(reply, text="Both.")]).status == "unparsed"
