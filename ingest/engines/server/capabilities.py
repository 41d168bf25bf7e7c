"""What to send a server: what its provider is known to take, less what it has refused."""

import json
import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

from judgehouse.ingest.engines import thoughts
from judgehouse.ingest.engines.base import Request
from judgehouse.ingest.engines.labels import spellings
from judgehouse.ingest.engines.server.arguments import ServerArguments
from judgehouse.ingest.settings.models import ModelSettings

WRITTEN_LABEL_TOKENS = 48
"""Room for a label in a short sentence, or in JSON."""

MAX_THOUGHT_BUDGET = 32768

USUAL_MIN_TOKENS = 16
"""For a server that will not write a single token, and does not say how many it wants."""

_OPTIONAL = {name: rf"\b{name}\b" for name in ("structured_outputs", "grammar", "plugins", "seed", "top_p")} | {
    "chat_template_kwargs": "chat_template",
    "prompt_cache_options": "prompt_cache",
    "response_format": "response[_ ]format|json_schema",
    "temperature": r"\btemperature\b(?!.{1,20}top_p.{1,20}both)",
    "system": r"system.{0,30}(not (supported|enabled|allowed))|(not support|unsupported).{0,40}system"
    r"|roles must alternate|developer instruction",
}
"""What we can do without, and how a refusal names it. `system` is the role."""

_MARK: dict[str, Any] = {"prompt_cache_breakpoint": {"mode": "explicit"}}

_LIMIT = r"(?:or equal to|max allowed:?|at most|between \d and|<=|\[1,|\d >) ?`?(\d+)"
_LEAST = r"max_\w*tokens.{0,80}?(?:>=|\\u003e=|at least|greater than or equal to|minimum (?:of|is)) ?`?(\d{1,3})\b"


@dataclass(frozen=True)
class Capabilities:
    settings: ModelSettings
    arguments: ServerArguments
    budget_field: str
    top_logprobs: int
    """0 where labels are asked for in writing."""
    thought_budget: int
    """Tokens for thought, on top of each request's budget."""
    refused: frozenset[str] = frozenset()
    max_tokens: int | None = None
    """The largest budget that the server takes."""
    min_tokens: int = 1
    """The smallest."""
    uses_thinking_fallback: bool = False
    may_grow: bool = True
    """False for a call whose prompt leaves no more room in the context."""
    lets_finish: bool = False
    """True for a call whose first token may open a refusal. It is asked with no constraint, and room for a sentence."""

    @classmethod
    def of(cls, settings: ModelSettings) -> Self:
        arguments, habits = ServerArguments.of(settings), settings.habits
        top_logprobs = 0 if "logprobs" in arguments.omit else habits.top_logprobs
        refused = frozenset(habits.refuses + habits.refuses_when_thinking if settings.thinks else habits.refuses)
        return cls(settings, arguments, habits.budget_field, top_logprobs, arguments.thought_budget(settings), refused)

    def budget(self, request: Request) -> int:
        tokens = request.max_tokens
        if request.labels:
            tokens = 1 if self.top_logprobs and not (self.thought_budget or self.lets_finish) else WRITTEN_LABEL_TOKENS
        tokens += self.thought_budget
        return max(self.min_tokens, min(tokens, self.max_tokens or tokens))

    def body(self, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.settings.model,
            "messages": _without_system(request.chat) if "system" in self.refused else request.chat,
            **self._breakpoints(request),
            self.budget_field: self.budget(request),
            "temperature": request.temperature,
            **self.settings.habits.fields,
            **self._switches,
        }
        if request.temperature:
            # Else vLLM would take the checkpoint's own, and sample unlike the other engines.
            body |= {"seed": request.seed, "top_p": 1.0}
        if request.labels and not self.lets_finish:
            body |= self._constraint(request.labels)
        if request.labels and self.top_logprobs:
            # A thought has a list for each of its tokens.
            body |= {
                "logprobs": True,
                "top_logprobs": min(self.top_logprobs, 20) if self.thought_budget else self.top_logprobs,
            }
        body = {name: value for name, value in body.items() if name not in self.refused} | self.arguments.extra_body
        return {name: value for name, value in body.items() if name not in self.arguments.omit}

    def _breakpoints(self, request: Request) -> dict[str, Any]:
        """Return the messages in blocks, with a key that sends those which begin alike to the same cache."""
        is_refused = not self.refused.isdisjoint(("prompt_cache_options", "system"))
        if not request.breakpoints or self.settings.habits.cache != "marked" or is_refused:
            return {}
        messages: list[dict[str, Any]] = []
        for place, message in enumerate(request.chat):
            text, ends = message["content"], [p.offset for p in request.breakpoints if p.message == place]
            blocks = [{"type": "text", "text": text[start:end]} | _MARK for start, end in pairwise([0, *ends])]
            rest = [{"type": "text", "text": text[ends[-1] :]}] if ends and text[ends[-1] :] else []
            messages.append(message | {"content": [*blocks, *rest]} if ends else message)
        return {"messages": messages, "prompt_cache_key": f"{request.breakpoints[0].key % 2**64:x}"}

    def after(self, refusal: str, body: dict[str, Any]) -> Self:
        """Return the capabilities that this refusal of this body points to. They are a guess until a reply comes."""
        if self.may_fall_back(refusal):
            return replace(self, uses_thinking_fallback=True)
        if (least := re.search(_LEAST, refusal)) and int(least[1]) > max(max_output_tokens(body), self.min_tokens):
            return replace(self, min_tokens=int(least[1]))
        optional = _OPTIONAL
        if not self.settings.thinks:
            # A model that will not stop thinking is given room instead.
            switches = self._switches.keys() - optional
            optional = optional | {name: rf"\b({name}|reasoning|thinking)\b" for name in switches}
        named = {name for name, wording in optional.items() if re.search(wording, refusal, re.IGNORECASE)}
        learned = replace(self, refused=self.refused | named & {*body, "system"})
        limit, budget = re.search(_LIMIT, refusal), max_output_tokens(body)
        if "logprobs" in refusal.lower() and "logprobs" in body:
            is_lower = limit and 1 < int(limit[1]) < self.top_logprobs
            learned = replace(learned, top_logprobs=int(limit[1]) if limit and is_lower else 0)
        elif (
            re.search(r"max_(completion_)?tokens", refusal)
            and limit
            and self.thought_budget
            and 0 < int(limit[1]) < budget
        ):
            learned = replace(learned, max_tokens=int(limit[1]))
        elif "max_completion_tokens" in refusal and self.budget_field == self.settings.habits.budget_field:
            other = "max_completion_tokens" if self.budget_field == "max_tokens" else "max_tokens"
            learned = replace(learned, budget_field=other)
        return self._without_a_suspect(body) if learned == self else learned

    def may_fall_back(self, refusal: str) -> bool:
        """Whether this refusal is of a switch for thinking that the provider has a second form of."""
        return bool(self.settings.thinks and self.settings.habits.thinking_fallback and "thinking" in refusal.lower())

    def _without_a_suspect(self, body: dict[str, Any]) -> Self:
        """For a refusal that names no field."""
        if "response_format" in body:
            return replace(self, refused=self.refused | {"response_format"})
        if body.get("reasoning_effort") == "none":
            return replace(self, refused=self.refused | {"reasoning_effort"})
        return self

    def with_more_thought(self) -> Self:
        is_at_most = (
            self.arguments.is_thought_budget_fixed
            or not self.may_grow
            or self.thought_budget >= (self.max_tokens or MAX_THOUGHT_BUDGET)
        )
        if self.thought_budget and is_at_most:
            return self
        return replace(self, thought_budget=4 * self.thought_budget or self.arguments.thinking_tokens)

    @cached_property
    def _switches(self) -> dict[str, Any]:
        settings, habits = self.settings, self.settings.habits
        switches = habits.thinking_on if settings.thinks else habits.thinking_off
        if self.uses_thinking_fallback:
            switches = habits.thinking_fallback
        if switches is None:
            switches = {"chat_template_kwargs": thoughts.template_switches(settings.thinks)}
        if settings.effort:
            switches = switches | habits.effort
        text = json.dumps(switches).replace('"$tokens"', str(self.thought_budget))
        return json.loads(text.replace("$effort", settings.effort or ""))

    def _constraint(self, labels: tuple[str, ...]) -> dict[str, Any]:
        """A schema puts JSON before the label, so it is for written verdicts. The others leave no room for thought."""
        offered = self.settings.habits.constraints
        if not self.top_logprobs and "schema" in offered and "response_format" not in self.refused:
            verdict = {"verdict": {"type": "string", "enum": list(labels)}}
            schema = {"type": "object", "properties": verdict, "required": ["verdict"], "additionalProperties": False}
            named = {"name": "verdict", "strict": True, "schema": schema}
            return {"response_format": {"type": "json_schema", "json_schema": named}}
        # With every spelling allowed, the constraint leaves the labels' odds as they were.
        choices = [spelling for forms in spellings(labels).values() for spelling in forms]
        if "grammar" in offered and not self.thought_budget:
            return {"grammar": f"root ::= {' | '.join(json.dumps(text, ensure_ascii=False) for text in choices)}"}
        return {"structured_outputs": {"choice": choices}} if "choice" in offered and not self.thought_budget else {}


def max_output_tokens(body: dict[str, Any]) -> int:
    """The most tokens that this body lets a model write. `omit` and `extra_body` may have left it no budget."""
    budgets = body.get("max_tokens"), body.get("max_completion_tokens")
    each = max([int(n) for n in budgets if isinstance(n, (int, float)) and n > 0] or [MAX_THOUGHT_BUDGET])
    return each * (choices if isinstance(choices := body.get("n"), int) and choices > 1 else 1)


def _without_system(chat: list[dict[str, str]]) -> list[dict[str, str]]:
    system, *rest = chat
    if system["role"] != "system" or not rest:
        return chat
    return [{"role": "user", "content": f"{system['content']}\n\n{rest[0]['content']}"}, *rest[1:]]
