"""The engine for a judge that is a user's function."""

import json
import math
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from judgehouse.ingest.engines.base import Model, Reply, Request
from judgehouse.ingest.engines.token_counter import function_tokens
from judgehouse.ingest.errors import EngineError, InputError
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.settings.schema import CODE_SECONDS
from judgehouse.ingest.user_code.calling import Outcome, call_each, one_line, with_reason
from judgehouse.ingest.user_code.functions import NamedFunction
from judgehouse.ingest.user_code.rows import Signature

FIELDS = ("prompt", "response", "context", "references", "guidelines")
"""All that a judge may see. Judgments are shared by items with the same texts, so no other column may have a say."""
_ONLY_TEXTS = "a judge sees only an item's texts. To read other columns, make it a computed criterion"


def identify(settings: ModelSettings, root: Path) -> Model:
    """An edit of the function, or of a module of the user's that it imports, makes it another model."""
    function = NamedFunction(str(settings.function), root)
    revision = " ".join(filter(None, (function.version, settings.revision)))
    return Model(function.reference.rpartition(":")[2], "function", revision)


def open_engine(settings: ModelSettings, root: Path, model: Model) -> "FunctionEngine":
    try:
        return FunctionEngine(settings, NamedFunction(str(settings.function), root))
    except InputError as error:
        raise EngineError(str(error)) from None


class FunctionEngine:
    batch_items, context = 256, None

    def __init__(self, settings: ModelSettings, function: NamedFunction) -> None:
        self._function, self._concurrency = function, settings.concurrency
        self._is_priced = bool(settings.price and settings.price.input)
        self._signature = Signature(function.load(), function.reference, FIELDS, {}, _ONLY_TEXTS)

    def answer(
        self, requests: Sequence[Request], allowance: float = math.inf
    ) -> Generator[tuple[int, Reply], None, None]:
        with (
            self._function.running(),
            closing(call_each(self._call, requests, self._concurrency, CODE_SECONDS)) as outcomes,
        ):
            for place, outcome in outcomes:
                yield place, self._reply(requests[place], outcome)

    def close(self) -> None:
        pass

    def _call(self, request: Request) -> Any:
        row: dict[str, Any] = {message.role: message.content for message in request.messages}
        row["references"] = [message.content for message in request.messages if message.role == "references"]
        return self._signature.call(self._signature.arguments(row))

    def _reply(self, request: Request, outcome: Outcome) -> Reply:
        if outcome.error:
            return Reply("", "error", error=outcome.error)
        value, reason = with_reason(outcome.value)
        said: dict[str, Any] = {"value": _storable(value), "reason": reason}
        if isinstance(value, dict):
            entries = {str(name): with_reason(entry) for name, entry in value.items()}
            said["value"] = {name: _storable(entry) for name, (entry, _) in entries.items()}
            said["reasons"] = {name: why for name, (_, why) in entries.items() if why}
        text = json.dumps({name: part for name, part in said.items() if part or name == "value"})
        tokens = function_tokens(request) if self._is_priced else 0
        return Reply(text, "stop", prompt_tokens=tokens, completion_tokens=0)


def _storable(value: Any) -> Any:
    """NaN is no verdict. What is no finite number is kept as a text, which its protocol then refuses."""
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float) and not math.isinf(value):
        return None if math.isnan(value) else value
    return one_line(str(value))
