"""The protocols of judges that do not chat: a reward model, an entailment model, a function, and the decisions API.

Each asks one round of calls. A request's messages hold the item's texts whole, under roles that name them, and a
reply's text is JSON.
"""

import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

from judgehouse.ingest.engines.base import Form, Message, Reply, Request
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import ANSWERS, PAIRS, RESPONSES, Kind
from judgehouse.ingest.protocols.criteria import join_name
from judgehouse.ingest.protocols.definition import FRAME, Case, Side, View
from judgehouse.ingest.protocols.parsing import ParsedJudgment, failure_among, sigmoid
from judgehouse.ingest.settings.criteria import READY, Criterion, judged

MOST_LEVELS = 10
"""The decisions API takes no more. A longer scale is asked at its described grades, and between them."""

_CERTAIN = 1e-6
_NO_VERDICT = ParsedJudgment("unparsed")
_CORRECTNESS = "Is the response a correct answer to the instruction? If references are given, go by them."
_PREFERENCE = "Which response does what the instruction asks better? Ignore their order and their length."


@dataclass(frozen=True)
class Scoring(ABC):
    """One form of judge's way of judging one target."""

    name: ClassVar[str]
    form: ClassVar[Form]
    kinds: ClassVar[tuple[Kind, ...]] = (PAIRS, ANSWERS, RESPONSES)
    views: ClassVar[list[View]] = [View(None, None, 0)]
    abilities: ClassVar[str] = ""
    """What it can judge, for a message."""
    reads_guidelines: ClassVar[bool] = True

    criteria: Mapping[str, Criterion]
    """All that the benchmark has judged. Empty for pairs and answers."""
    criterion_name: str | None = None

    @classmethod
    def can_judge(cls, criterion: Criterion) -> bool:
        return True

    @property
    def criterion(self) -> Criterion | None:
        return self.criteria[self.criterion_name] if self.criterion_name else None

    @cached_property
    def definition(self) -> dict[str, object]:
        """All that decides its judgments. A change costs no call where the requests stay the same."""
        return {"form": self.form, "name": self.name, "terms": self._terms()}

    @cached_property
    def version(self) -> str:
        return content_id("protocol", self.definition)

    @abstractmethod
    def requests(self, case: Case, view: View) -> list[Request]: ...

    def read(self, view: View, replies: Sequence[Reply]) -> ParsedJudgment:
        """Raises EngineError for a reply that shows the judge to be set up wrongly."""
        if status := failure_among(replies):
            return ParsedJudgment(status)
        return self._read(view, [json.loads(reply.text) for reply in replies]) if replies else _NO_VERDICT

    @abstractmethod
    def _terms(self) -> object: ...

    @abstractmethod
    def _read(self, view: View, replies: list[Any]) -> ParsedJudgment: ...


class Reward(Scoring):
    """One score for each response. It has no natural zero, so pairs take the difference, and the rest a fitted cut."""

    name = form = "reward"
    abilities = "a reward model judges pairs, answers, and criteria that are pass or fail"
    reads_guidelines = False

    @classmethod
    def can_judge(cls, criterion: Criterion) -> bool:
        return not criterion.scale

    def requests(self, case: Case, view: View) -> list[Request]:
        return [
            _request(case, user=_apart(case.context, side.context, case.prompt), assistant=(side.text,))
            for side in case.sides
        ]

    def _terms(self) -> object:
        return self._is_yes_bad

    @property
    def _is_yes_bad(self) -> bool:
        return bool(self.criterion and self.criterion.is_lower_better)

    def _read(self, view: View, replies: list[Any]) -> ParsedJudgment:
        first, *other = (reply["reward"] for reply in replies)
        return _of_log_odds(-first if self._is_yes_bad else first - sum(other))


class Entailment(Scoring):
    """Whether the context entails every sentence of a response, or whether an answer entails one of its references."""

    name = form = "entailment"
    kinds = (ANSWERS, RESPONSES)
    abilities = "an entailment model judges `faithful`, and answers or `correct` against references"
    reads_guidelines = False

    @classmethod
    def can_judge(cls, criterion: Criterion) -> bool:
        is_known = criterion.claims or criterion.question == READY["correct"]["question"]
        return is_known and not criterion.scale and not criterion.is_lower_better

    @property
    def needs_references(self) -> bool:
        return not (self.criterion and self.criterion.claims)

    def requests(self, case: Case, view: View) -> list[Request]:
        (side,) = case.sides
        if not self.needs_references:
            return [_request(case, premise=_apart(case.context, side.context, case.prompt), claims=(side.text,))]
        question = () if _may_give_away(case.prompt, case.references) else (case.prompt, "\n")
        return [
            _request(case, premise=(*question, side.text), hypothesis=(*question, text)) for text in case.references
        ]

    def _terms(self) -> object:
        return self.needs_references

    def _read(self, view: View, replies: list[Any]) -> ParsedJudgment:
        """The best reference counts, its weakest claim, and the window that best supports that."""
        return _of_chance(max(min(max(claim["entailed"]) for claim in claims) for claims in replies))


class OwnFunction(Scoring):
    """A user's function of one response. One call serves all criteria."""

    name = form = "function"

    def requests(self, case: Case, view: View) -> list[Request]:
        return [Request(tuple(_fields(case, side)), group=case.content_id) for side in case.sides]

    def _terms(self) -> object:
        return self.criterion_name, self.criterion and self.criterion.scale

    def _read(self, view: View, replies: list[Any]) -> ParsedJudgment:
        first, *other = values = [self._value(reply["value"]) for reply in replies]
        if None in values:
            return _NO_VERDICT
        if other:
            return _of_share((1 + first - other[0]) / 2) if isinstance(first, bool) else _of_log_odds(first - other[0])
        if (criterion := self.criterion) and criterion.scale:
            if isinstance(first, bool) or not criterion.low <= first <= criterion.high:
                raise _wrong_return(first, f"a number {criterion.range_in_words} for {self.criterion_name}")
            return _of_share(criterion.share(first))
        if not 0 <= first <= 1:
            raise _wrong_return(first, "True or False, or the chance of Yes from 0 to 1")
        return _of_share(float(first)) if first in (0, 1) else _of_chance(first)

    def _value(self, returned: Any) -> Any:
        if isinstance(returned, dict) and self.criterion_name:
            if self.criterion_name not in returned:
                raise _wrong_return(returned, f"the key {self.criterion_name} too, with None where there is no verdict")
            returned = returned[self.criterion_name]
        elif returned is not None and len(self.criteria) > 1:
            raise _wrong_return(returned, f"a dict with the keys {', '.join(self.criteria)}")
        if not isinstance(returned, int | float | None):
            raise _wrong_return(returned, "a bool or a number")
        return returned


class Decide(Scoring):
    """The decisions API on one response. Each criterion's expert makes the same request, which is then one call."""

    name, form = "decide", "decisions"
    kinds = (ANSWERS, RESPONSES)

    def requests(self, case: Case, view: View) -> list[Request]:
        return [_decision(case, (0,), self._all_questions)]

    @cached_property
    def _all_questions(self) -> list[dict[str, Any]]:
        """They hold no name, so that renaming a criterion costs no call."""
        distinct = {question["name"]: question for question in map(_question, self.criteria.values() or [None])}
        return [distinct[name] for name in sorted(distinct)]

    @cached_property
    def _own_question(self) -> dict[str, Any]:
        return _question(self.criterion)

    def _terms(self) -> object:
        return self._own_question, FRAME

    def _read(self, view: View, replies: list[Any]) -> ParsedJudgment:
        answer, criterion = replies[0][self._own_question["name"]], self.criterion
        if answer is None:
            return ParsedJudgment("refused")
        if not (criterion and criterion.scale):
            return _of_chance(answer)
        mean = sum(float(label) * chance for label, chance in answer.items()) / sum(answer.values())
        return _of_share(criterion.share(mean))._replace(read_from="probabilities")


class Choose(Scoring):
    """The decisions API on a pair, in both orders."""

    name, form = "choose", "decisions"
    kinds = (PAIRS,)
    views: ClassVar[list[View]] = [View(True, "AB", 0), View(False, "AB", 0)]

    def requests(self, case: Case, view: View) -> list[Request]:
        return [_decision(case, (0, 1) if view.x_first else (1, 0), [_BETTER])]

    def _terms(self) -> object:
        return _BETTER, FRAME

    def _read(self, view: View, replies: list[Any]) -> ParsedJudgment:
        if (chances := replies[0][_BETTER["name"]]) is None:
            return ParsedJudgment("refused")
        return _of_chance(chances.get(_TAGS[not view.x_first], 0.0) / sum(chances.values()))


_TAGS = "first_response", "second_response"
_BETTER: dict[str, Any] = {
    "name": "better",
    "type": "choice",
    "instructions": _PREFERENCE,
    "choices": [{"value": tag} for tag in _TAGS],
}
SCORINGS: tuple[type[Scoring], ...] = (Reward, Entailment, OwnFunction, Decide, Choose)


def scoring_protocols(form: Form, criteria: Mapping[str, Criterion]) -> dict[str, Scoring]:
    """Return what a judge of this form can be asked, by the names that its judgments have."""
    own = [scoring for scoring in SCORINGS if scoring.form == form]
    if not criteria:
        return {scoring.name: scoring({}) for scoring in own}
    return {
        join_name(scoring.name, name): scoring(judged(criteria), name)
        for scoring in own
        for name, criterion in judged(criteria).items()
        if RESPONSES in scoring.kinds and scoring.can_judge(criterion)
    }


def scoring_for(form: Form, kind: Kind) -> type[Scoring] | None:
    return next((scoring for scoring in SCORINGS if scoring.form == form and kind in scoring.kinds), None)


def _request(case: Case, **parts: tuple[str, ...]) -> Request:
    return Request(tuple(Message(role, texts) for role, texts in parts.items()), group=case.content_id)


def _may_give_away(prompt: str, references: Sequence[str]) -> bool:
    """A passage or a list of choices can entail the reference by itself, whatever the answer."""
    named = (re.search(rf"(?<!\w){re.escape(text.strip(' .'))}(?!\w)", prompt, re.IGNORECASE) for text in references)
    return bool(re.search(r"[.!?:]\s+\S|[\n\u3002\uff1f].", prompt.strip())) or any(named)


def _apart(*texts: str | None) -> tuple[str, ...]:
    return tuple(part for text in texts if text for part in ("\n\n", text))[1:] or ("",)


def _fields(case: Case, side: Side) -> list[Message]:
    messages = [Message("prompt", (case.prompt,)), Message("response", (side.text,))]
    messages += [Message("references", (text,)) for text in case.references]
    if case.context or side.context:
        messages.append(Message("context", _apart(case.context, side.context)))
    if case.guidelines:
        messages.append(Message("guidelines", (case.guidelines,)))
    return messages


def _decision(case: Case, order: tuple[int, ...], questions: list[dict[str, Any]]) -> Request:
    asked = json.dumps(questions, ensure_ascii=False)
    return _request(case, input=(case.task, case.responses(order)), questions=(asked,))


def _question(criterion: Criterion | None) -> dict[str, Any]:
    question: dict[str, Any] = {"type": "predicate", "instructions": criterion.question if criterion else _CORRECTNESS}
    if criterion and criterion.scale:
        ends = ("least", "most") if criterion.is_lower_better else ("worst", "best")
        meanings = dict(zip(criterion.scale, ends, strict=True)) | criterion.levels
        grades = sorted(list(meanings)[:MOST_LEVELS])
        while len(grades) < min(criterion.high - criterion.low + 1, MOST_LEVELS):
            low, high = max(pairwise(grades), key=lambda gap: gap[1] - gap[0])
            grades = sorted([*grades, (low + high) // 2])
        levels = [{"label": str(g)} | ({"description": meanings[g]} if g in meanings else {}) for g in grades]
        question |= {"type": "score", "levels": levels}
    return {"name": f"q{content_id('question', question)[-8:]}"} | question


def _of_log_odds(score: float) -> ParsedJudgment:
    return ParsedJudgment("ok", float(score), sigmoid(score), read_from="probabilities")


def _of_chance(chance: float) -> ParsedJudgment:
    chance = min(max(chance, _CERTAIN), 1 - _CERTAIN)
    return _of_log_odds(math.log(chance / (1 - chance)))


def _of_share(share: float) -> ParsedJudgment:
    """As a written verdict is read."""
    return ParsedJudgment("ok", 2 * share - 1, share, read_from="text")


def _wrong_return(value: object, wanted: str) -> EngineError:
    return EngineError(f"Its function returned {repr(value)[:60]}. Return {wanted}.")
