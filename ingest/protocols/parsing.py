"""Reads a judgment out of its calls' replies. It needs no model, so a better parser costs nothing."""

import math
import re
from collections.abc import Sequence
from inspect import getfile
from pathlib import Path
from typing import Literal, NamedTuple

from judgehouse.ingest.engines import labels as label_tokens
from judgehouse.ingest.engines import thoughts
from judgehouse.ingest.engines.base import Reply
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.protocols import written
from judgehouse.ingest.protocols.definition import Protocol
from judgehouse.ingest.records import Status

_MODULES = (label_tokens, thoughts, written)
_SOURCES = (__file__, *map(getfile, _MODULES))

PARSER = content_id("parser", [Path(file).read_text(encoding="utf-8") for file in _SOURCES])
"""Changes with this code, which makes `build` read every stored reply again."""

STEPS = (1.0, 0.5, 0.0, -0.5, -1.0)

_FAILURES: tuple[Status, ...] = ("error", "too_long", "refused")
_UNLISTED = math.log(0.001)
"""The most that the other of two labels is given where it was not listed, against the one that was."""

MAX_CLAIMS = 8
"""Each claim costs a call. A judge that lists more than it was asked for is checked on the first ones, which can
fail a response but not pass it."""

_LINE = re.compile(r"^\W*?(?:claim )?(\d{1,2})[.):]\**\s+(\S.*)$", re.IGNORECASE | re.MULTILINE)
_PREMISES = re.compile(r"\s*[(\[](?:rests|depends|relies) on([^)\]]*)[)\]]\.?", re.IGNORECASE)


class ParsedJudgment(NamedTuple):
    """A verdict in the text frame, or the reason that there is none."""

    status: Status
    score: float | None = None
    probability: float | None = None
    steps: tuple[float, ...] | None = None
    read_from: Literal["probabilities", "text", "identical"] | None = None


class _Verdict(NamedTuple):
    """One reply, in favour of the response lettered A or of the one response shown."""

    score: float
    probability: float
    steps: tuple[float, ...] | None = None


class _Answer(NamedTuple):
    """One reply's weight on each label. It is soft if they are probabilities, and not what was written."""

    weights: dict[str, float]
    is_soft: bool


class _NoVerdict(Exception):
    def __init__(self, status: Status) -> None:
        self.status = status


def read_judgment(protocol: Protocol, x_first: bool | None, replies: Sequence[Reply]) -> ParsedJudgment:
    """Read the replies to one dialogue, in the order in which it asked for them."""
    if not replies:
        has_steps = protocol.sees == "both" and _has_steps(protocol.labels)
        return ParsedJudgment(
            "ok", 0.0, 0.5, tuple(float(not step) for step in STEPS) if has_steps else None, "identical"
        )
    conversations = 1 if protocol.sees == "both" else len(KINDS[protocol.kind].responses)
    text_count = ("prepare" in protocol.blocks) + conversations * ("reason" in protocol.blocks)
    texts, answers = replies[:text_count], replies[text_count:]
    try:
        _check(replies, texts)
        parsed = [_read_answer(protocol.labels, answer) for answer in answers]
        soft = all(answer.is_soft for answer in parsed)
        verdicts = [_verdict(protocol.labels, answer, soft) for answer in parsed]
        if protocol.sees == "claims":
            is_pass_fail = protocol.asked is not None and protocol.asked["verdict"] == "pass"
            verdicts = _claim_verdicts(texts[-conversations:], verdicts, is_pass_fail)
    except _NoVerdict as failure:
        return ParsedJudgment(failure.status)

    score, probability, steps = verdicts[0]
    if conversations == 2:
        score, steps = score - verdicts[1].score, None
        if not soft:
            score = float((score > 0) - (score < 0))
        is_log_odds = soft and _is_binary(protocol.labels)
        probability = sigmoid(score) if is_log_odds else 0.5 + score / (4 if soft else 2)
    elif protocol.sees == "both" and x_first != (protocol.letters == "AB"):
        score, probability, steps = -score, 1 - probability, steps and steps[::-1]
    return ParsedJudgment("ok", score, probability, steps, "probabilities" if soft else "text")


def likeliest_label(labels: Sequence[str], reply: Reply) -> str | None:
    """Read a choice among labels that have no order."""
    try:
        weights = _read_answer(dict.fromkeys(labels, 1.0), reply).weights
    except _NoVerdict:
        return None
    return max(weights, key=weights.__getitem__)


def failure_among(replies: Sequence[Reply]) -> Status | None:
    reasons = {reply.finish_reason for reply in replies}
    return next((status for status in _FAILURES if status in reasons), None)


def _check(replies: Sequence[Reply], texts: Sequence[Reply]) -> None:
    if status := failure_among(replies):
        raise _NoVerdict(status)
    if any(text.finish_reason == "length" for text in texts):
        raise _NoVerdict("cut_off")
    if len(replies) == len(texts):
        raise _NoVerdict("unparsed")


def _read_answer(labels: dict[str, float], reply: Reply) -> _Answer:
    """The probabilities count if the reply opens with a label, and the rest of it, if any, gives that verdict."""
    names, is_cut = tuple(labels), reply.finish_reason == "length"
    first = label_tokens.first_token(reply, names)
    text = thoughts.without_thought(reply.text, thinking=False)
    is_one_token = not reply.text or label_tokens.label_of(reply.text, names) is not None
    if first.kind == "label" and (is_one_token or written.written_label(labels, text, is_cut=False) == first.label):
        return _Answer(_probabilities(labels, first.logprobs, reply), is_soft=True)
    # A token that came with probabilities is all that the judge was allowed, so it may be the start of anything.
    may_be_verdict = not (reply.label_logprobs and is_one_token)
    if may_be_verdict and (verdict := written.written_label(labels, text, is_cut)):
        return _Answer(written.weights(labels, verdict), is_soft=False)
    if first.kind == "refusal" or written.is_refusal(text):
        raise _NoVerdict("refused")
    raise _NoVerdict("cut_off" if is_cut else "unparsed")


def _probabilities(labels: dict[str, float], logprobs: dict[str, float], reply: Reply) -> dict[str, float]:
    """A label that was not listed has no weight, but for the little that keeps log-odds finite."""
    top = max(logprobs.values())
    if _is_binary(labels) and len(logprobs) < len(labels):
        last_listed = min(logprob for _, logprob in reply.top_logprobs or () if logprob > label_tokens.IMPOSSIBLE)
        logprobs = dict.fromkeys(labels, min(last_listed, top + _UNLISTED)) | logprobs
    return {label: math.exp(max(logprob - top, -100)) for label, logprob in logprobs.items()}


def _verdict(labels: dict[str, float], answer: _Answer, soft: bool) -> _Verdict:
    """Unless `soft`, only the likeliest label counts, as if the judge had written it."""
    weights = answer.weights
    if answer.is_soft and not soft:
        weights = {label: weight for label, weight in weights.items() if weight == max(weights.values())}
    total = sum(weights.values())

    def mass(value: float) -> float:
        return sum(weight for label, weight in weights.items() if labels[label] == value) / total

    expected = sum(value * mass(value) for value in sorted(set(labels.values())))
    steps = tuple(map(mass, STEPS)) if _has_steps(labels) else None
    is_log_odds = soft and _is_binary(labels)
    return _Verdict(math.log(mass(1) / mass(-1)) if is_log_odds else expected, (1 + expected) / 2, steps)


def _claim_verdicts(listings: Sequence[Reply], checks: list[_Verdict], is_pass_fail: bool) -> list[_Verdict]:
    graphs = [parse_claims(listing.text) for listing in listings]
    if not all(graphs) or sum(map(len, graphs)) != len(checks):
        raise _NoVerdict("unparsed")
    # A response passes only if every claim does. One false claim settles that, and nothing else is settled by some.
    is_failed = is_pass_fail and min(checks).probability < 0.5
    if not is_failed and any(has_unchecked(listing.text) for listing in listings):
        raise _NoVerdict("unparsed")
    if is_pass_fail:
        return [min(checks)]
    truths = iter(check.probability for check in checks)
    chances = [soundness(graph, [next(truths) for _ in graph]) for graph in graphs]
    return [_Verdict(math.log((chance + 1e-6) / (1 - chance + 1e-6)), chance) for chance in chances]


def _has_steps(labels: dict[str, float]) -> bool:
    return set(labels.values()) == set(STEPS)


def _is_binary(labels: dict[str, float]) -> bool:
    return set(labels.values()) == {1, -1}


def sigmoid(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


class Claim(NamedTuple):
    """A node in the graph of a response's claims. A false claim discounts those that rest on it."""

    text: str
    premises: frozenset[int]
    """The indexes of all earlier claims that it rests on, directly or through others."""


def parse_claims(text: str) -> list[Claim]:
    """Read numbered lines such as `3. So the sum is odd. (rests on 1, 2)`."""
    claims: list[Claim] = []
    indexes: dict[str, int] = {}
    for number, line in _LINE.findall(text)[:MAX_CLAIMS]:
        cited = {indexes[n] for n in re.findall(r"\d+", " ".join(_PREMISES.findall(line))) if n in indexes}
        indexes[number] = len(claims)
        premises = frozenset(cited).union(*(claims[index].premises for index in cited))
        claims.append(Claim(_PREMISES.sub("", line).strip(), premises))
    return claims


def has_unchecked(text: str) -> bool:
    """Whether a listing goes on past the limit, other than by repeating itself."""
    lines = [line.strip() for _, line in _LINE.findall(text)]
    return not set(lines[MAX_CLAIMS:]) <= set(lines[:MAX_CLAIMS])


def soundness(claims: Sequence[Claim], truths: Sequence[float]) -> float:
    """Return the mean chance that a claim holds together with all that it rests on."""
    chances = [
        truth * math.prod(truths[index] for index in claim.premises)
        for claim, truth in zip(claims, truths, strict=True)
    ]
    return sum(chances) / len(chances)
