"""A server's interfaces other than chat: OpenAI's decisions, and vLLM's classify. Both bill the input alone."""

import json
from abc import abstractmethod
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from judgehouse.ingest.engines.base import Reply, Request
from judgehouse.ingest.engines.local.checkpoint import local_folder, silence_hub
from judgehouse.ingest.engines.local.classifier import ClassifierInputs, Encoded
from judgehouse.ingest.engines.server import faults
from judgehouse.ingest.engines.server.arguments import ServerArguments
from judgehouse.ingest.engines.server.costs import CallCharges
from judgehouse.ingest.engines.server.engine import ServerClient
from judgehouse.ingest.engines.server.replies import Completion, read_usage
from judgehouse.ingest.engines.server.transport import Exchange
from judgehouse.ingest.settings.models import ModelSettings


class _OtherLabels(faults.Fatal):
    pass


class _ApiClient(ServerClient):
    """There is one way to ask, so nothing is negotiated."""

    def _advice(self, fault: faults.Fatal) -> str:
        if isinstance(fault, _OtherLabels):
            return "The server runs another model than the settings name. Correct model, or engine_args.checkpoint."
        advice = super()._advice(fault)
        if isinstance(fault, faults.WrongModel):
            return f'{advice} Or it does not serve this model with api = "{self._settings.api}".'
        return advice

    async def _negotiate(self, request: Request, call: CallCharges) -> Reply:
        if isinstance(exchange := self._exchange(request), Reply):
            return exchange
        body = {"model": self._settings.model} | exchange.body | self.capabilities.arguments.extra_body
        return (await self.transport.exchange(request, exchange._replace(body=body), call)).reply

    @abstractmethod
    def _exchange(self, request: Request) -> Exchange | Reply: ...


class DecisionsClient(_ApiClient):
    def _exchange(self, request: Request) -> Exchange:
        material, asked = (message.content for message in request.messages)
        body = {"input": material, "questions": (questions := json.loads(asked))}
        return Exchange("/decisions", body, partial(_read_decision, questions), request.most_prompt_tokens)


def _read_decision(questions: list[dict[str, Any]], payload: Any) -> Completion:
    """The reply's text has each question's probability, or those of its options, or null for a refusal."""
    answers = {q["name"]: _answer(q, answer) for q, answer in zip(questions, payload["answers"], strict=True)}
    tokens = (payload.get("usage") or {}).get("input_tokens")
    counts = read_usage({"model": payload.get("model"), "usage": {"prompt_tokens": tokens}}, False)
    reply = Reply(json.dumps(answers), "stop", **counts | {"completion_tokens": 0})
    if all(answer is None for answer in answers.values()):
        reply = replace(reply, finish_reason="refused", error="It declined every question.")
    return Completion(reply, False, False)


def _answer(question: dict[str, Any], answer: dict[str, Any]) -> float | dict[str, float] | None:
    if answer.get("name") not in (None, question["name"]) or answer["type"] not in ("refusal", question["type"]):
        raise ValueError
    if answer["type"] == "refusal":
        return None
    if answer["type"] == "predicate":
        return _chance(answer["probability"])
    key, options = ("label", question["levels"]) if answer["type"] == "score" else ("value", question["choices"])
    chances = {entry[key]: _chance(entry["probability"]) for entry in answer["probabilities"]}
    if chances.keys() - {option[key] for option in options} or not any(chances.values()):
        raise ValueError
    return chances


def _chance(value: Any) -> float:
    if not 0 <= value <= 1.000001:
        raise ValueError
    return float(value)


class ClassifyClient(_ApiClient):
    """It sends tokens, as a server would neither join a pair of texts nor take a long one in windows."""

    def __init__(self, settings: ModelSettings, inputs: ClassifierInputs) -> None:
        super().__init__(settings)
        self._inputs = inputs

    def _exchange(self, request: Request) -> Exchange | Reply:
        self._inputs.context = min(self._inputs.context, self.context.tokens or self._inputs.context)
        if isinstance(encoded := self._inputs.encode(request), Reply):
            return encoded
        rows = [row["input_ids"] for row in encoded.rows]
        body = {"input": rows, "use_activation": False}
        return Exchange("/classify", body, partial(self._read, encoded), encoded.tokens, is_at_root=True)

    def _read(self, encoded: Encoded, payload: Any) -> Completion:
        labels, entries = self._inputs.config.id2label, sorted(payload["data"], key=lambda entry: entry["index"])
        logits = [list(map(float, entry["probs"])) for entry in entries]
        if len(logits) != len(encoded.rows):
            raise ValueError
        for entry, row in zip(entries, logits, strict=True):
            if len(row) != len(labels) or entry.get("label") not in (None, labels[row.index(max(row))]):
                raise _OtherLabels(f"Its labels are not {', '.join(labels.values())}.")
        reply = self._inputs.reply(encoded, logits)
        return Completion(replace(reply, served_model=read_usage(payload, False)["served_model"]), False, False)


def classifier_inputs(settings: ModelSettings, root: Path) -> ClassifierInputs:
    silence_hub()
    name = ServerArguments.of(settings).checkpoint or str(settings.model)
    inputs = ClassifierInputs.load(local_folder(name, root) or name, None, trusts_code=False)
    inputs.refuse_segments(name)
    return inputs
