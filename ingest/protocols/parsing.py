"""Reads a judgment out of its calls' replies. It needs no model, so a better parser costs nothing."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from judgehouse.ingest.engines.base import Reply
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.protocols import claims
from judgehouse.ingest.protocols.definition import Protocol
from judgehouse.ingest.records import Status

PARSER = content_id("parser", [Path(file).read_text(encoding="utf-8") for file in (__file__, claims.__file__)])
"""Changes with this code, which makes `build` read every stored reply again."""

STEPS = (1.0, 0.5, 0.0, -0.5, -1.0)

_LEAD_IN = r"(?:(?:the |my )?(?:final )?(?:answer|verdict)(?: is)?\W+)?(?:(?:response|option) )?"
_THOUGHT = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


class Reading(NamedTuple):
    """A verdict in the text frame, or the reason that there is none."""

    status: Status
    score: float | None = None
    probability: float | None = None
    steps: tuple[float, ...] | None = None
    read_from: Literal["probabilities", "text"] | None = None


class _Verdict(NamedTuple):
    """One reply, in favour of the response lettered A or of the one response shown."""

    score: float
    probability: float
    steps: tuple[float, ...] | None = None


class _NoVerdict(Exception):
    def __init__(self, status: Status) -> None:
        self.status = status


def read_judgment(protocol: Protocol, x_first: bool | None, replies: Sequence[Reply]) -> Reading:
    """Read the replies to one dialogue, in the order in which it asked for them."""
    conversations = 1 if protocol.sees == "both" else len(KINDS[protocol.kind].responses)
    written = ("prepare" in protocol.blocks) + conversations * ("reason" in protocol.blocks)
    texts, answers = replies[:written], replies[written:]
    try:
        _check(replies, texts)
        verdicts = [_verdict(protocol.labels, answer) for answer in answers]
        soft = all(answer.label_logprobs for answer in answers)
        if protocol.sees == "claims":
            verdicts = _claim_verdicts(texts[-conversations:], verdicts)
    except _NoVerdict as failure:
        return Reading(failure.status)

    score, probability, steps = verdicts[0]
    if conversations == 2:
        score, steps = score - verdicts[1].score, None
        if not soft:
            score = float((score > 0) - (score < 0))
        is_log_odds = soft and _is_binary(protocol.labels)
        probability = _sigmoid(score) if is_log_odds else 0.5 + score / (4 if soft else 2)
    elif protocol.sees == "both" and x_first != (protocol.letters == "AB"):
        score, probability, steps = -score, 1 - probability, steps and steps[::-1]
    return Reading("ok", score, probability, steps, "probabilities" if soft else "text")


def _check(replies: Sequence[Reply], texts: Sequence[Reply]) -> None:
    reasons = {reply.finish_reason for reply in replies}
    if "error" in reasons:
        raise _NoVerdict("error")
    if "too_long" in reasons:
        raise _NoVerdict("too_long")
    if any(text.finish_reason == "length" for text in texts):
        raise _NoVerdict("cut_off")
    if len(replies) == len(texts):
        raise _NoVerdict("unparsed")


def _verdict(labels: dict[str, float], reply: Reply) -> _Verdict:
    if reply.label_logprobs:
        top = max(reply.label_logprobs.values())
        # The floor keeps log-odds finite when a label is all but impossible.
        weights = {label: math.exp(max(reply.label_logprobs[label] - top, -100)) for label in labels}
    else:
        weights = {_written_label(labels, reply): 1.0}
    total = sum(weights.values())

    def mass(value: float) -> float:
        return sum(weight for label, weight in weights.items() if labels[label] == value) / total

    expected = sum(value * mass(value) for value in sorted(set(labels.values())))
    steps = tuple(map(mass, STEPS)) if set(labels.values()) == set(STEPS) else None
    is_log_odds = reply.label_logprobs and _is_binary(labels)
    return _Verdict(math.log(mass(1) / mass(-1)) if is_log_odds else expected, (1 + expected) / 2, steps)


def _written_label(labels: dict[str, float], reply: Reply) -> str:
    """Accept a reply only if it opens with a label, set off from what follows.

    Searching any further would find the article "A", a verdict that the judge weighed and dropped, or one
    quoted from a response.
    """
    text = _THOUGHT.sub("", reply.text).strip()
    spellings = {label.casefold(): label for label in labels}
    choices = "|".join(map(re.escape, spellings))
    ending = r"(?:[*_`'\")\]]*[ \t]*(?:\Z|\n|[.,:;!](?:\s|\Z)|- )| is (?:the )?(?:better|worse|correct)\b(?! than))"
    match = re.match(rf"[\s*_`'\"(\[#]*{_LEAD_IN}[*(\[]*({choices}){ending}", text, re.IGNORECASE)
    if match and not re.match(rf"\W*(?:or |and )?({choices})\W*\Z", text[match.end(1) :], re.IGNORECASE):
        # "B is worse" names the right letter only if the question asked for the worse one.
        said = match[0].casefold().rsplit(" ", 1)[-1]
        asks_for_worse = labels.get("A", 1) < 0
        if said not in ("better", "correct", "worse") or (said == "worse") == asks_for_worse:
            return spellings[match[1].casefold()]
    raise _NoVerdict("cut_off" if reply.finish_reason == "length" else "unparsed")


def _claim_verdicts(listings: Sequence[Reply], checks: list[_Verdict]) -> list[_Verdict]:
    graphs = [claims.parse_claims(listing.text) for listing in listings]
    if not all(graphs) or sum(map(len, graphs)) != len(checks):
        raise _NoVerdict("unparsed")
    truths = iter(check.probability for check in checks)
    chances = [claims.soundness(graph, [next(truths) for _ in graph]) for graph in graphs]
    return [_Verdict(math.log((chance + 1e-6) / (1 - chance + 1e-6)), chance) for chance in chances]


def _is_binary(labels: dict[str, float]) -> bool:
    return set(labels.values()) == {1, -1}


def _sigmoid(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
