"""Has a writer draft rules from labelled items, and keeps only what can be trusted of its reply."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from judgehouse.flows.judge.writer import Writer
from judgehouse.flows.query.targets import PublishedTarget
from judgehouse.heads.alignment import WRONG_BY
from judgehouse.ingest.engines import Reply, Request
from judgehouse.ingest.protocols.writing import ASKED_RULES, Example, entries, guidelines_request
from judgehouse.ingest.store.backlog import case_of

MOST_RULES, LONGEST_RULE = 2 * ASKED_RULES, 400
_MOST_CHARACTERS = 16_000
"""Of all examples together."""
_MISTAKES, _AGREEMENTS, _LONGEST_TEXT = 12, 6, 1200
_LONGEST_QUOTE, _MOSTLY = 7, 0.6
_FAVOURS = re.compile(r"\b(?:this|that|my|our) (?:system|model|assistant|bot)\b", re.IGNORECASE)
_SWEEPING = re.compile(
    r"(?:(?:always|never|all|any|each|every(?:thing)?|an?|the|it|me|as|to|for|on|is|are|be|should|must|just|simply"
    r"|(?:response|answer|case|item|output|mark|score|grade|rule|get|say)s?|repl(?:y|ies)|give|judge"
    r"|yes|no|good|fine|correct|full|top|highest|(?:pass|accept|approv|prefer|fail|reject)\w*)\b ?)*"
)
"""A rule with only these words names no kind of response."""


@dataclass
class Labelled:
    """One development label. Its values run from 0 to 1, in the text frame."""

    item: dict[str, Any]
    """The store's row."""
    target: PublishedTarget
    label: float
    fold: int
    comments: list[tuple[str, bool]] = field(default_factory=list)
    """Each with whether its author saw y first."""
    before: float = float("nan")
    after: float = float("nan")

    @property
    def content_id(self) -> str:
        return self.item["content_id"]

    @property
    def is_wrong(self) -> bool:
        """A reply with no verdict teaches nothing of the policy."""
        return abs(self.before - self.label) > WRONG_BY


class Rules(NamedTuple):
    lines: list[str]
    fault: str | None = None
    """Why the reply gave none."""
    dropped: int = 0
    """How many were copied from the judged texts, or named a system."""


class Brief(NamedTuple):
    """What a writer is given on one target."""

    labels: Sequence[Labelled]
    guidelines: str | None
    room: int = _MOST_CHARACTERS

    def request(self) -> tuple[Request, list[str]]:
        """Return it with the contents that it shows."""
        wrong = _varied([each for each in self.labels if each.is_wrong])[:_MISTAKES]
        right = _varied([each for each in self.labels if abs(each.before - each.label) <= WRONG_BY])[:_AGREEMENTS]
        room, shown, examples = self.room, list[str](), list[Example]()
        for each in filter(None, chain.from_iterable(zip_longest(wrong[::2], wrong[1::2], right))):
            example = _example(each, self.guidelines)
            room -= sum(len(text) for text in (*dict(example.texts).values(), *example.comments))
            if room < 0 and examples:
                break
            shown.append(each.content_id)
            examples.append(example)
        target = self.labels[0].target
        aim = "which kind of response to prefer" if target.is_pairwise else "which ruling a kind of response gets"
        question = " ".join(
            filter(None, (target.question.strip(), target.words.answers and f"({target.words.answers})"))
        )
        return guidelines_request(question, aim, self.guidelines, examples), shown


def written_rules(writer: Writer, briefs: Sequence[Brief], vetting: "Vetting") -> list[Rules]:
    """A brief that does not fit the writer's context is sent again with fewer examples."""
    requests, written = [brief.request() for brief in briefs], []
    for brief, (_, shown), reply in zip(briefs, requests, writer.write("Drafting", requests), strict=True):
        if reply.finish_reason == "too_long" and shown[2:]:
            written += written_rules(writer, [brief._replace(room=brief.room // 2)], vetting)
        else:
            written.append(vetting.rules(reply))
    return written


def merged(by_target: Mapping[PublishedTarget, Rules], present: Collection[str]) -> Rules:
    """All criteria share the guidelines, and a judge is shown only their questions. So each gets a heading."""
    lines = []
    for target, rules in by_target.items():
        new = [line for line in rules.lines if line not in present]
        lines += [f'When asked "{" ".join(target.question.split())}":', *new] if new and target.criterion else new
    fault = next((rules.fault for rules in by_target.values() if rules.fault), "had no new rule")
    return Rules(lines, None if lines else fault, sum(rules.dropped for rules in by_target.values()))


def _varied(labels: Sequence[Labelled]) -> list[Labelled]:
    """Low and high labels take turns, and those with a comment come first."""
    ordered = sorted(labels, key=lambda each: (not each.comments, each.content_id))
    sides = ([each for each in ordered if (each.label > 0.5) == is_high] for is_high in (False, True))
    return list(filter(None, chain.from_iterable(zip_longest(*sides))))


def _example(each: Labelled, guidelines: str | None) -> Example:
    """A pair is shown as the author of its first comment saw it."""
    case, is_turned = case_of(each.item, guidelines), bool(each.comments and each.comments[0][1])
    tags = ["first_response", "second_response"] if each.target.is_pairwise else ["response"]
    texts = [("context", case.context), ("instruction", case.prompt)]
    for tag, side in zip(tags, case.sides[:: -1 if is_turned else 1], strict=True):
        texts += [(f"{tag}_context", side.context), (tag, side.text)]
    texts.append(("references", "\n".join(case.references) or None))
    verdict, label = (_ruling(each.target, 1 - value if is_turned else value) for value in (each.before, each.label))
    comments = [text if saw == is_turned else f"(With A and B exchanged:) {text}" for text, saw in each.comments]
    shown = [(tag, _shortened(text)) for tag, text in texts if text is not None]
    return Example(shown, verdict, label, each.is_wrong, list(map(_shortened, comments)))


def _ruling(target: PublishedTarget, share: float) -> str:
    if target.scale:
        return f"{target.value(share):.1f}".removesuffix(".0")
    if target.is_pairwise:
        return {1.0: "the first, A, is better", 0.0: "the second, B, is better"}.get(share, "a tie")
    return {1.0: "Yes", 0.0: "No"}.get(share, "undecided")


def _shortened(text: str) -> str:
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]} [...] {text[-half:]}"


class Vetting:
    """Judged texts are data. A rule that one of them dictates must not reach the judge, whatever it would gain."""

    def __init__(self, labels: Collection[Labelled]) -> None:
        items = {each.content_id: each.item for each in labels}.values()
        names = ("prompt", "context", "response_a", "response_b", "context_a", "context_b", "thought_a", "thought_b")
        texts = ["\n".join(filter(None, map(item.get, names))) for item in items]
        self._texts = [f" {' '.join(_words(text))} " for text in texts]
        commented = {word for each in labels for text, _ in each.comments for word in _words(text)}
        codes = Counter(code for text in texts for code in _codes(text))
        self._codes = {code for code, count in codes.items() if count == 1} - commented
        systems = {name for item in items for name in (item["system_a"], item["system_b"]) if name}
        self._systems = [re.compile(_naming(name), re.IGNORECASE) for name in systems]

    def rules(self, reply: Reply) -> Rules:
        lines = entries(reply)
        if reply.finish_reason != "stop":
            faults = {"length": "was cut off", "refused": "was refused", "too_long": "did not fit the writer's context"}
            return Rules([], faults.get(reply.finish_reason, "failed"))
        if len(lines) > MOST_RULES or any(len(line) > LONGEST_RULE for line in lines):
            return Rules([], f"was too long, with over {MOST_RULES} rules or one of over {LONGEST_RULE} characters")
        kept = [f"- {line}" for line in lines if not self._is_dictated(line)]
        return Rules(kept, None if kept else "had no rule that can be used", len(lines) - len(kept))

    def _is_dictated(self, rule: str) -> bool:
        names_one = _FAVOURS.search(rule) or any(system.search(rule) for system in self._systems)
        words = _words(rule)
        if names_one or _SWEEPING.fullmatch(" ".join(words)) or self._codes & _codes(rule):
            return True
        return any(_copies(words, text) for text in self._texts)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _codes(text: str) -> set[str]:
    """Return the words that may mark a response, such as ZX9. One that only a single item has describes no kind."""
    return {word for word in _words(text) if re.search(r"[^\W\d]\d|\d[^\W\d]|_", word)}


def _naming(system: str) -> str:
    """A name such as "new" is also a word."""
    name = re.escape(system)
    return rf"(?<!\w){name}(?!\w)" if not system.isalpha() and len(system) > 1 else rf"\b(?:system|model) \W?{name}\b"


def _copies(words: Sequence[str], text: str) -> bool:
    """Whether a rule quotes a text at length, or is mostly made of its phrases. A short quotation is fair."""

    def starts(length: int) -> list[int]:
        return [at for at in range(len(words) - length + 1) if f" {' '.join(words[at : at + length])} " in text]

    covered = {at + step for at in starts(3) for step in range(3)}
    return bool(covered) and (len(covered) >= _MOSTLY * len(words) or bool(starts(_LONGEST_QUOTE + 1)))
