"""What to send a server. We ask for all that vLLM can do, and learn what this server refuses."""

import re
from typing import Any

from judgehouse.ingest.engines import thoughts
from judgehouse.ingest.engines.base import Request
from judgehouse.ingest.engines.labels import spellings
from judgehouse.ingest.engines.server.arguments import ServerArguments
from judgehouse.ingest.settings.models import ModelSettings

WRITTEN_LABEL_TOKENS = 16
"""Room for a label with a word or some markup before it."""

_OPTIONAL = ("structured_outputs", "chat_template_kwargs", "seed")


class Dialect:
    def __init__(self, settings: ModelSettings, arguments: ServerArguments) -> None:
        self._settings, self._arguments = settings, arguments
        self._refused: set[str] = set()
        self._top_logprobs = 20
        self._budget_field = "max_tokens"
        self.gives_logprobs = "logprobs" not in arguments.omit

    def body(self, request: Request, in_writing: bool) -> dict[str, Any]:
        """With `in_writing`, a label is asked for as text and not as probabilities."""
        thought = self._arguments.thought_budget(self._settings)
        budget = request.max_tokens
        if request.labels:
            budget = WRITTEN_LABEL_TOKENS if in_writing or thought else 1
        body: dict[str, Any] = {
            "model": self._settings.model,
            "messages": request.chat,
            self._budget_field: budget + thought,
            "temperature": request.temperature,
            "chat_template_kwargs": thoughts.template_switches(self._settings.thinking),
        }
        if request.temperature:
            # Else vLLM would take the checkpoint's own, and sample unlike the other engines.
            body |= {"seed": request.seed, "top_p": 1.0}
        if request.labels and not in_writing:
            body |= {"logprobs": True, "top_logprobs": self._top_logprobs}
        if request.labels and not thought:
            # With every spelling allowed, the constraint leaves the labels' odds as they were.
            choices = [spelling for own in spellings(request.labels).values() for spelling in own]
            body["structured_outputs"] = {"choice": choices}
        unwanted = self._refused.union(self._arguments.omit)
        return {k: v for k, v in (body | self._arguments.extra_body).items() if k not in unwanted}

    def learn(self, refusal: str) -> None:
        """Take note of the fields that a refusal names."""
        self._refused |= {field for field in _OPTIONAL if field in refusal}
        if "max_completion_tokens" in refusal:
            self._budget_field = "max_completion_tokens"
        if "logprobs" in refusal.lower():
            limit = re.search(r"(?:or equal to|max allowed:?|at most|between 0 and|<=) ?(\d+)", refusal)
            if limit and int(limit[1]) > 1:
                self._top_logprobs = min(self._top_logprobs, int(limit[1]))
            else:
                self.gives_logprobs = False
