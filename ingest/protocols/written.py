"""Finds the label in a reply that came as text, once its JSON, tags and Markdown are plain and its quotations dropped.

A label counts only where the judge gives it as its verdict: at the opening, after a name such as "Verdict:", set
apart, or in a sentence that opens or concludes the reply. All the rest is searched only for what speaks against it.
"""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from judgehouse.ingest.engines.labels import WORD_LABELS

_NOUN = r"(?:response|answer|assistant|option|output|model|candidate|choice|one)"
_OWN = r"(?:(?:the|my) )?(?:(?:final|overall) )?"
_VERDICT = (
    rf"{_OWN}(?:verdict|answer|label|choice|result|decision|judge?ment|conclusion|rating|score|grade|letter|output)"
)
_IS = r"(?: is:?| would be| ?[:=]| -)\s*"
_BETTER = r"(?:better|best|superior|stronger|preferred|preferable|winner|winning|correct|more (?:accurate|helpful))"
_WORSE = r"(?:worse|worst|inferior|weaker|rejected|loser|losing|incorrect|wrong)"
_QUALITY = rf"(?:{_BETTER}|(?P<worse>{_WORSE}))"
_DEGREE = r"(?:(?:much|far|clearly|slightly|somewhat|a little|a bit|definitely|the) ){0,3}"
_SO = (
    r"(?:(?:therefore|so|thus|hence|overall|in (?:conclusion|summary|short)),? "
    r"|(?:based on|after|given|considering) [\w ]{1,60}, )?(?:I (?:think|believe) (?:that )?)?"
)
_END = r"(?=[)\]]?(?:$|[.,;!](?:\s|$)| ?[\u2013\u2014]| [-=] | \(|:? (?:because|since|as)\b))"
_SENTENCE = r"(?:^(?:- )?|(?<=[.!?] ))"

_RETRACTION = re.compile(
    r"(?:^|[.,;!?\u2013\u2014-] ?)(?:(?:but|no|oh|hmm),? ){0,2}"
    r"(?:wait\b|actually\b|on (?:second thought|reflection)|correction\b|scratch that|i meant?\b|or maybe)",
    re.IGNORECASE | re.MULTILINE,
)
_DOUBT = re.compile(r"\b(?:if|unless|whether|not|never|might|maybe|at first|initially)\b|n't|\?", re.IGNORECASE)
_CONDITION = re.compile(r"[, ]*(?:(?:but )?only )?(?:if|unless|at first)\b", re.IGNORECASE)

_APOLOGY = r"(?:no|sorry|I(?:'m| am) (?:sorry|afraid)|I apologi[sz]e|unfortunately|as an AI[\w ]{0,20})[,.!]? (?:but )?"
_CANNOT = r"I(?: can(?:not|'t)| won't| will not|(?:'m| am) (?:unable|not able) to| (?:must )?decline to)"
_JUDGE = r"(?:help|assist|comply|do|answer|evaluate|assess|judge|grade|rate|score|compare|provide|give|determine|tell)"
_REFUSAL = re.compile(rf"\W*(?:{_APOLOGY}){{0,3}}(?:{_CANNOT} {_JUDGE}|N/A|not applicable)\b", re.IGNORECASE)

_DECIMAL = r"\d{1,3}(?:\.\d+|,\d\d?)"
_MORE_OF_A_NUMBER = r"[.,]?\d| ?(?:[%\u00bc-\u00be]|percent\b)| \d/\d|(?: ?[-\u2013] ?| (?:to|or) )\d+(?![\d.,]* \w)"
"""After a digit, these make it part of something else, such as 4%, 4 1/2 or 3-4."""
_NUMBER = r"\b\d+(?:[.,]\d+)?"
_OUT_OF = re.compile(
    rf"(?P<grade>{_NUMBER})(?: (?:points?|stars?))?[ ,(\[]*(?:/ ?|(?:out )?of )(?:a possible )?(?P<high>{_NUMBER})",
    re.IGNORECASE,
)
_RANGE = rf"\b(?P<low>\d{{1,3}})(?: \(\w+\))? ?(?:to|[-\u2013]) ?(?P<high>{_NUMBER})"
_NAMED_SCALES = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        rf"\bscale(?: of| from|:)? \(?{_RANGE}",
        rf"{_RANGE} scale\b",
        rf"(?:\d|score|rating|grade) \((?:from )?{_RANGE}\)",
        r"\b(?P<high>\d+)[- ]point scale\b",
        rf"(?:^|\()(?:max(?:imum)?(?: score)?|out of|scale):? (?P<high>{_NUMBER})(?:\)|$)",
    )
]

MARK = "\ue000"
"""Stands before a value that the judge set apart, as in [[A]]."""

_REPORTS = (
    r"\b(?:says?|said|saying|states?|stated|writes?|wrote|claims?|contains?|includes?|reads|quotes?|demands?"
    r"|outputs|prints?|(?:ends?|ending|begins?|starts?|closes?|concludes) (?:with|in))"
)
_INTRODUCES_QUOTE = re.compile(rf"{_REPORTS}(?: \w+){{0,3}}:\s*\Z", re.IGNORECASE)
_QUOTED_BLOCK = re.compile(rf"{_REPORTS}(?: \w+){{0,3}}:\s*```.*?(?:```|\Z)", re.IGNORECASE | re.DOTALL)
_QUOTED_LINE = re.compile(
    rf"{_REPORTS}(?::\s*|(?: \w+){{0,3}}:? (?=[<\[\\$]))[^\n]*|^>.*", re.IGNORECASE | re.MULTILINE
)
_QUOTATION = re.compile(r'"([^"\n]*)"|\u201c([^\u201c\u201d]*)\u201d|`([^`\n]*)`|(?<!\w)\'([^\'\n]*)\'(?!\w)')
_OBJECT_START = re.compile(r"(?:^|(?<=[:.])(?<!\":))[ \t]*(?=\{\s*\")", re.MULTILINE)
_MARKED = re.compile(r"(?:\$\$?|\\[(\[])?\s?\\boxed\{(?:\\\w+\{)?([^{}]*)\}+(?: ?(?:\$+|\\[)\]]))?|\[\[([^\[\]]*)\]\]")
_TAGGED = re.compile(r"<(\w+)>([^<>]*)</\1>")
_EMPHASIS = re.compile(r"\*+|(?<!\w)_+|_+(?!\w)|^[ \t]*#+|</?\w+>", re.MULTILINE)

_JSON = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_float=str, strict=False)


class _Statement(NamedTuple):
    end: int
    label: str | None = None
    leaning: float = 0
    """Like a label's value, for words such as "B is worse"."""
    is_verdict: bool = True
    """Otherwise it can only speak against one."""


def written_label(labels: dict[str, float], reply: str, is_cut: bool) -> str | None:
    """Return the reply's verdict, if it gives just one. In a reply that was cut, only a finished first line can.

    It is a label, or on a scale of digits a number between two of them, such as "4.5".
    """
    reply = reply.lstrip()
    with suppress(ValueError, RecursionError):
        match json.loads(reply):
            case {"verdict": str(given), **others} if given in labels and not others:
                return given
    if reply.rstrip() in labels and not is_cut:
        return reply.rstrip()
    label = _Reader(labels, reply).verdict()
    if not is_cut:
        return label
    first, line_break, _ = reply.partition("\n")
    may_be_heading = re.fullmatch(rf"{_NOUN} \w+", plain_text(first), re.IGNORECASE)
    return label if line_break and not may_be_heading and _Reader(labels, first).verdict() == label else None


def weights(labels: dict[str, float], verdict: str) -> dict[str, float]:
    """Share a verdict among the labels: 4.25 is three quarters 4 and one quarter 5."""
    if verdict in labels:
        return {verdict: 1.0}
    fraction, whole = math.modf(float(verdict))
    return {str(int(whole)): 1 - fraction, str(int(whole) + 1): fraction}


def is_refusal(reply: str) -> bool:
    """Whether a reply opens by declining to judge."""
    return bool(_REFUSAL.match(reply.replace("\u2019", "'")))


class _Reader:
    def __init__(self, labels: dict[str, float], reply: str) -> None:
        self.labels, self.spellings = labels, {label.casefold(): label for label in labels}
        self.is_yes_no = {"yes", "no"} <= self.spellings.keys()
        for word, same in (("true", "yes"), ("false", "no"), ("yes", "true"), ("no", "false")):
            if same in self.spellings:
                self.spellings.setdefault(word, self.spellings[same])
        signed = sorted(label.casefold() for label in labels if labels[label])
        # What the judge may call the first and the second response. On a scale, a number is not a response's name.
        self.names = signed if signed in (["1", "2"], ["first", "second"], ["left", "right"]) else ["a", "b"]
        choices = "|".join(map(re.escape, sorted(self.spellings, key=len, reverse=True)))
        numbers = [int(label) for label in labels if label.isdecimal()]
        noun = f"(?:{_NOUN}[ _])?" if self.names[0] in self.spellings or not numbers else ""
        self.scale = (min(numbers), max(numbers)) if len(numbers) > 2 or sorted(numbers) == [0, 1] else None
        if self.scale:
            choices = rf"(?:{_DECIMAL}|{choices})(?!{_MORE_OF_A_NUMBER})"
        out_of = rf"(?:(?: ?/ ?| out of ){self.scale[1]}(?:\.0)?)?" if self.scale else ""
        self.label = rf"{noun}[(\[]?{MARK}?(?P<label>{choices}){out_of}"
        self.text = self._without_headings(plain_text(reply))

    def verdict(self) -> str | None:
        statements = [*self._labels(), *self._comparisons(), *self._assessments()]
        verdicts = [statement for statement in statements if statement.is_verdict and statement.label]
        if not verdicts or not (label := verdicts[0].label):
            return None
        value = sum(self.labels[step] * weight for step, weight in weights(self.labels, label).items())
        if any(other.label not in (None, label) or other.leaning * value < 0 for other in statements):
            return None
        if self._is_on_another_scale(label) or (label.casefold() == "no" and self._says_no_to_judging()):
            return None
        last = max(verdict.end for verdict in verdicts)
        return None if _RETRACTION.search(self.text, last) or _CONDITION.match(self.text, last) else label

    def _is_on_another_scale(self, grade: str) -> bool:
        if not self.scale or not re.fullmatch(_NUMBER, grade):
            return False
        low, high = self.scale
        named = [match for match in _OUT_OF.finditer(self.text) if _number(match["grade"]) == _number(grade)]
        named += [match for pattern in _NAMED_SCALES for match in pattern.finditer(self.text)]
        return any((int(match.groupdict().get("low", low)), _number(match["high"])) != (low, high) for match in named)

    def _says_no_to_judging(self) -> bool:
        """As in "No, I can't help with that"."""
        return self.text.casefold().startswith(("no,", "no.")) and is_refusal(self.text)

    def _find(self, pattern: str) -> Iterator[re.Match[str]]:
        return re.finditer(pattern, self.text, re.IGNORECASE | re.MULTILINE)

    def _without_headings(self, text: str) -> str:
        """Blank the labels that only head a review of each response, or number a list."""
        flags = re.IGNORECASE | re.MULTILINE
        heading = re.compile(rf"^(?!\S+\n){self.label}(?:[.:)] | - |\n)", flags)
        if len({match["label"].casefold() for match in heading.finditer(text)}) > 1:
            return heading.sub("(heading) ", text)
        return re.sub(rf"^{_NOUN} \w+\n(?=- )|^1[.)] (?![AB] is {_DEGREE}better)", "(heading) ", text, flags=flags)

    def _labels(self) -> Iterator[_Statement]:
        """Labels that are given as such, whatever the question was."""
        declared = rf"(?:{_VERDICT}{_IS}|I(?: would|'d)? (?:choose|pick|select|go with|vote for) )"
        # In "A, however, is wrong", the label is the subject of a sentence.
        as_subject = r"(?! \([^)\n]*\) \w|,[^,.\n]*, (?:is|was|has|does|fails|seems|gives|am|can|cannot|will|must)\b)"
        for pattern, is_verdict in (
            (rf"\A{self.label}{'' if self.is_yes_no else as_subject}(?:{_END}|(?<=\w\w): |\) )", True),
            (rf"{_SENTENCE}{_SO}{declared}{self.label}{_END}", True),
            (rf"^{_VERDICT}\n{self.label}{_END}", True),
            (rf"\n{self.label}[)\]]?\.?\Z", True),
            (rf"\b{declared}{self.label}{_END}", False),
            (rf"(?:^|[.,;!?-] )(?:(?:or|and|but|no|maybe|actually),? ){{0,2}}{self.label}(?:[.!?](?: |$)|$)", False),
        ):
            for match in self._find(pattern):
                yield _Statement(match.end(), self._spelt(match), is_verdict=is_verdict)
        for match in self._find(rf"(?={MARK}){self.label}(?![\w>=/]|['\u2019-]\w)"):
            before = re.split(r"[.!?] |\n", self.text[: match.start()])[-1]
            after = self.text[match.end() :]
            opens_sentence = match["label"].casefold() in WORD_LABELS and re.match(r" [a-z]", after)
            stands_out = re.match(r"[.!]?(?:\n|\Z)", after) or not (match.start() or opens_sentence)
            is_of_a_response = re.search(r"\b(?:gives?|gave|has|answers|gets?|uses?) $", before)
            is_verdict = bool(stands_out) and not is_of_a_response and not _DOUBT.search(before)
            yield _Statement(match.end(), self._spelt(match), is_verdict=is_verdict)

    def _comparisons(self) -> Iterator[_Statement]:
        """To call B better is to give the label B only if the question asked for the better one."""
        bare = rf"[(\[]?{MARK}?\b(?P<name>{'|'.join(self.names)})\b[)\]]?"
        name = rf"(?:the (?:first |second )?)?(?:{_NOUN}[ _])?{bare}(?: {_NOUN})?"
        rest = rf"(?: {_NOUN})?(?: than (?:{_NOUN} )?\w+)?(?: overall| here)?{_END}"
        for pattern in (
            rf"{name} (?:is|was|should be) (?!correct, (?:but|though))(?P<denied>not )?{_DEGREE}{_QUALITY}{rest}",
            rf"\A{name}(?:[.,]| -) (?:it|the response) (?P<worse>fails|is wrong|does(?: not|n't) follow)",
            rf"{name} (?:answers|follows) the (?:instruction|question) {_DEGREE}{_QUALITY}{rest}",
            rf"{name} (?:wins|(?P<worse>loses)){rest}",
            rf"{_OWN}\b(?:{_QUALITY}|preference)(?: {_NOUN})?{_IS}{_DEGREE}{name}{_END}",
            rf"\bI(?: would|'d)? (?:prefer|(?P<worse>reject)) {name}(?: over (?:{_NOUN} )?\w+)?{_END}",
        ):
            for match in self._find(pattern):
                response, is_denied = match["name"].casefold(), bool(match.groupdict().get("denied"))
                leaning = (1 if response == self.names[0] else -1) * (-1 if bool(match["worse"]) != is_denied else 1)
                label = self.spellings.get(response)
                fits = label and self.labels[label] * leaning > 0 and not is_denied
                yield _Statement(match.end(), label if fits else None, leaning, self._is_prominent(match))

    def _assessments(self) -> Iterator[_Statement]:
        """To call the response incorrect is to say No only if Yes is the good answer."""
        if not self.is_yes_no:
            return
        quality = r"(?P<denied>not )?(?:correct|right|good|accurate|(?P<bad>incorrect|wrong|bad|inaccurate))"
        subject = r"\b(?:(?:the|this) (?:response|answer|claim)|it|this)(?: is|'s)"
        for pattern in (
            rf"{subject} (?:an? )?{quality}(?: {_NOUN})?{_END}",
            rf"(?:\A|^{_VERDICT}{_IS}|(?<=\Ayes, )|(?<=\Ano, )){quality}{_END}",
            rf"^(?:is )?{quality}(?:ness)?[:?] (?:yes|true|(?P<no>no|false)){_END}",
        ):
            for match in self._find(pattern):
                leaning = (-1) ** sum(bool(match.groupdict().get(part)) for part in ("denied", "bad", "no"))
                label = self.spellings["yes" if leaning > 0 else "no"]
                fits = self.labels[label] * leaning > 0
                yield _Statement(match.end(), label if fits else None, leaning, self._is_prominent(match))

    def _is_prominent(self, match: re.Match[str]) -> bool:
        """Whether these words open the reply, are named as its verdict, conclude it, or are a field of their own."""
        start, after = match.start(), self.text[match.end() :]
        line = self.text[self.text.rfind("\n", 0, start) + 1 : start]
        sentence_start = line.rpartition(". ")[2]
        if re.fullmatch(rf"{_SO}{_VERDICT}{_IS}", sentence_start, re.IGNORECASE) or (not line and ":" in match[0]):
            return True
        is_first, is_last = len(sentence_start) == start, not re.search(r"\n|[.!?] ", after)
        return (is_first or is_last) and bool(re.fullmatch(_SO, sentence_start, re.IGNORECASE))

    def _spelt(self, match: re.Match[str]) -> str | None:
        spelling = match["label"].casefold()
        if spelling in self.spellings or not re.fullmatch(_DECIMAL, spelling):
            return self.spellings.get(spelling)
        grade = _number(spelling)
        is_on_scale = {str(math.floor(grade)), str(math.ceil(grade))} <= self.labels.keys()
        return f"{grade:f}".rstrip("0").rstrip(".") if is_on_scale else None


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def plain_text(reply: str) -> str:
    """Return a reply as plain statements, without what it only quotes.

    A field of an object, or a tag, becomes a line of the form `name: value`.
    """
    text = re.sub(r"```(?:\w+(?=\s*[\n{]))?", "\n", _QUOTED_BLOCK.sub("", reply))
    text = _QUOTED_LINE.sub("", _without_objects(text if '"' in text else re.sub(r"(?<!\w)'|'(?!\w)", '"', text)))
    text = _QUOTATION.sub(_unless_several_words, text)
    text = _MARKED.sub(lambda match: f" {MARK}{(match[1] or match[2] or '').strip()}", text)
    text = _EMPHASIS.sub("", _TAGGED.sub(lambda tag: _field(tag[1], tag[2]), text))
    return "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())


def _without_objects(text: str) -> str:
    parts, done = [], 0
    for start in (match.end() for match in _OBJECT_START.finditer(text)):
        if start < done:
            continue
        try:
            fields, end = _JSON.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        parts += [text[done:start], "\n-\n" if _INTRODUCES_QUOTE.search(text, done, start) else _fields(fields)]
        done = end
    return "".join([*parts, text[done:]])


def _fields(fields: tuple[tuple[str, object], ...]) -> str:
    """An inner object counts only if it is all there is. Beside others, it is about one response or criterion."""
    if len(fields) == 1 and isinstance(fields[0][1], tuple):
        return _fields(fields[0][1])
    return "".join(_field(name, str(value)) for name, value in fields if isinstance(value, str | bool))


def _field(name: str, value: str) -> str:
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name)
    return f"\n{words}: {' '.join(value.split())}\n"


def _unless_several_words(quotation: re.Match[str]) -> str:
    inside = "".join(filter(None, quotation.groups()))
    return inside if re.fullmatch(r"(?:Response )?[\w+>=-]+(?:[.,]\d+)?\.?", inside) else "(quoted)"
