"""Reads labels from token probabilities: which tokens spell a label, and what a reply's first token amounts to.

A first token is read from the listed tokens, as `Reply.label_logprobs` has only an upper bound for an unlisted label.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from judgehouse.ingest.engines.base import Reply

IMPOSSIBLE = -9000
"""Servers report a token that cannot be written as -9999."""


@lru_cache(maxsize=256)
def spellings(labels: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """Map each label to the ways of writing it, the label itself first.

    A single letter keeps its case, since "a" is a word. A spelling never counts for two labels.
    """
    cases = {label: _cases(label) for label in labels}
    claims = Counter(case for forms in cases.values() for case in forms)
    return {
        label: tuple(space + case for case in forms if case == label or claims[case] == 1 for space in ("", " "))
        for label, forms in cases.items()
    }


def _cases(label: str) -> list[str]:
    if len(label) == 1:
        return [label]
    return list(dict.fromkeys([label, label.lower(), label.capitalize(), label.upper()]))


@lru_cache(maxsize=16384)
def label_of(token: str, labels: tuple[str, ...]) -> str | None:
    """Return the label that a token spells, or that it alone begins, as "Cor" does "Correct".

    The "N" of "N/A" does not begin "No", which is a token itself, and the "I" of "I can't" does not begin "Incorrect".
    """
    written = spellings(labels)
    if whole := [label for label, forms in written.items() if token in forms]:
        return whole[0]
    begun = [label for label, forms in written.items() if any(spelling.startswith(token) for spelling in forms)]
    if len(begun) != 1 or token.strip() in ("", "I", "N") or begun[0].casefold() in ("yes", "no"):
        return None
    return begun[0]


def listed_logprobs(listed: Sequence[tuple[str, float]], labels: tuple[str, ...]) -> dict[str, float]:
    """Sum the spellings of each label that is among these tokens. Its beginnings count if it is not there whole."""
    whole: dict[str, list[float]] = {}
    begun: dict[str, list[float]] = {}
    for token, logprob in listed:
        if label := label_of(token, labels):
            (whole if token in spellings(labels)[label] else begun).setdefault(label, []).append(logprob)
    return {label: log_sum(logprobs) for label, logprobs in (begun | whole).items()}


def log_sum(logprobs: Collection[float]) -> float:
    """The log of the summed probabilities."""
    peak = max(logprobs)
    return peak + math.log(sum(math.exp(logprob - peak) for logprob in logprobs))


def likeliest(label_logprobs: dict[str, float]) -> str:
    return max(label_logprobs, key=label_logprobs.__getitem__)


REFUSAL_OPENERS = frozenset(
    {"I", "I'm", "I\u2019m", "Sorry", "Apologies", "Unfortunately", "Cannot", "Can't", "Unable", "N", "NA", "Not"}
    | {"None", "Neither", "Unknown", "Unclear", "Unsure", "Insufficient", "抱歉", "对不起", "无法"}
)
"""First tokens of a refusal, or of a reply such as "N/A"."""

WORD_LABELS = frozenset({"a", "i", "no"})
"""Labels that may also open a sentence, as in "A good answer", "I can't" and "No grade applies"."""

_LITTLE = 0.01


class FirstToken(NamedTuple):
    kind: Literal["label", "refusal", "ambiguous", "other"]
    """An ambiguous one is a label that may be the first word of a sentence."""
    label: str | None
    """The label that the reply opens with."""
    logprobs: dict[str, float]
    """Of the labels that were listed."""

    @property
    def share(self) -> float:
        """How much of the probability the labels hold."""
        return sum(map(math.exp, self.logprobs.values()))


def first_token(reply: Reply, labels: tuple[str, ...]) -> FirstToken:
    """A constraint makes a label the reply however unlikely it was, so a small share alone is no refusal."""
    listed = [(token, logprob) for token, logprob in reply.top_logprobs or () if logprob > IMPOSSIBLE]
    text, logprobs = reply.text, reply.label_logprobs or {}
    likeliest = max(listed, key=lambda pair: pair[1])[0] if listed else text
    written = label_of(text, labels)
    label = written or (label_of(likeliest, labels) if text.startswith(likeliest) or not text else None)

    listed_labels = listed_logprobs(listed, labels)
    # Otherwise no list came, or the tokenizer splits even short labels, and the engine's sums are all that there is.
    if listed and (not written or written in listed_labels):
        logprobs = {name: logprob for name, logprob in logprobs.items() if name in listed_labels}
    elif listed:
        listed = [(token, logprob) for token, logprob in listed if not any(n.startswith(token) for n in labels)]
    strays = [(token.strip(), math.exp(logprob)) for token, logprob in listed if not label_of(token, labels)]

    first = FirstToken("label", label, logprobs)
    if _is_refusal(logprobs or listed_labels, strays):
        return first._replace(kind="refusal")
    if label not in logprobs:
        # A server that hides a header leaves no text, and the labels next to no probability.
        return first if not text and first.share > 0.5 else first._replace(kind="other")
    if label_of(likeliest, labels) == label and _opens_sentence(first, strays, is_scale=len(labels) > 3):
        return first._replace(kind="ambiguous")
    return first


def _is_refusal(logprobs: dict[str, float], strays: list[tuple[str, float]]) -> bool:
    """As "I" may be a grade, or go on as "I think", it takes a second sign."""
    plain = sum(chance for token, chance in strays if token in REFUSAL_OPENERS and token != "I")
    pronoun = sum(chance for token, chance in strays if token == "I") + math.exp(logprobs.get("I", -math.inf))
    labels = sum(math.exp(logprob) for label, logprob in logprobs.items() if label != "I")
    return plain + pronoun > 0.5 and (plain > labels or (labels < _LITTLE and "I" not in logprobs))


def _opens_sentence(first: FirstToken, strays: list[tuple[str, float]], is_scale: bool) -> bool:
    """Whether the judge wavered between this label and other words, rather than other labels.

    A grade's usual rivals are the grades beside it. Of two labels, the other is often below words such as "The",
    which lead to the same verdict.
    """
    if not first.label or first.label.casefold() not in WORD_LABELS:
        return False
    rivals = sum(math.exp(logprob) for label, logprob in first.logprobs.items() if label != first.label)
    if is_scale:
        return sum(chance for token, chance in strays if token[:1].isalpha()) > max(10 * rivals, _LITTLE)
    return sum(chance for token, chance in strays if token in REFUSAL_OPENERS or token == "An") > max(10 * rivals, 0.25)
