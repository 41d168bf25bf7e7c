"""A reward or entailment model's side of a call: from a request to rows of tokens, and from their logits to a reply.

Every engine that runs a classifier shares this, so that all of them give it the same tokens.
"""

import json
import math
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from judgehouse.ingest.engines.base import Reply, Request
from judgehouse.ingest.engines.local.checkpoint import entailment_label
from judgehouse.ingest.engines.local.engine import first_line
from judgehouse.ingest.engines.local.prompter import control_pattern
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.markup import defuse

OVERLAP = 0.25
"""Of the room that a window has for the premise: so much is shown again in the next."""
USUAL_CONTEXT = 512
"""For a model that states none."""

_NO_LIMIT = 10**9
_WORD = re.compile(r"\w+")
# A short word with a capital or a digit before the stop is a title, an initial or a list's number.
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z0-9]\.)(?<!\b[A-Z0-9][a-z0-9]\.)(?<!\bMrs\.)(?<=[.!?])\s+(?![a-z])|(?<=[\u3002\uff01\uff1f])|\n"
)

Tokens = dict[str, list[int]]
"""One row: its `input_ids`, and its `token_type_ids` if the model has any."""


class Encoded(NamedTuple):
    rows: list[Tokens]
    claims: list[tuple[str, int]]
    """What an entailment model is to find in the premise, each with the number of its rows: one for each window."""

    @property
    def tokens(self) -> int:
        return sum(len(row["input_ids"]) for row in self.rows)


class ClassifierInputs:
    def __init__(self, tokenizer: Any, config: Any) -> None:
        self._tokenizer, self.config, self._control = tokenizer, config, control_pattern(tokenizer)
        self._entailed = entailment_label(config.id2label)
        stated = getattr(config.get_text_config(), "max_position_embeddings", _NO_LIMIT), tokenizer.model_max_length
        self.context: int = min(stated) if min(stated) < _NO_LIMIT else USUAL_CONTEXT

    @classmethod
    def load(cls, source: str | Path, revision: str | None, trusts_code: bool) -> "ClassifierInputs":
        import transformers

        transformers.logging.set_verbosity_error()
        where: dict[str, Any] = {"revision": revision, "trust_remote_code": trusts_code}
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(source, **where)
            return cls(tokenizer, transformers.AutoConfig.from_pretrained(source, **where))
        except (OSError, ValueError) as error:
            raise EngineError(f"Cannot load the tokenizer of {source}: {first_line(error)}.") from error

    def refuse_segments(self, name: str) -> None:
        """vLLM takes token ids alone, and would read both texts of a pair as the first."""
        if getattr(self.config, "type_vocab_size", 0) > 1 and not self._is_chat:
            raise EngineError(
                f"{name} tells a pair's texts apart by token types, which vLLM is not given. Run it here, with "
                'engine = "transformers".'
            )

    def encode(self, request: Request) -> Encoded | Reply:
        """A text is never cut. What cannot be taken in windows is `too_long`."""
        texts = {message.role: defuse(message.content, self._control) for message in request.messages}
        if "premise" not in texts:
            row = self._conversation(texts["user"], texts["assistant"])
            return Encoded([row], []) if len(row["input_ids"]) <= self.context else self._too_long(row["input_ids"])
        claims = self._claims(texts["claims"]) if "claims" in texts else [texts["hypothesis"]]
        encoded, sources = Encoded([], []), sentences_of(texts["premise"]) if "claims" in texts else []
        for claim in claims:
            tokens = self._tokenizer.encode(claim, add_special_tokens=False)
            room = self.context - len(tokens) - self._tokenizer.num_special_tokens_to_add(pair=True)
            if room < self.context // 4:
                return self._too_long(tokens)
            windows = self._windows(texts["premise"], claim, round(OVERLAP * room))
            if len(sources) > 1:
                # Small models miss a sentence that others follow, even if it is the claim word for word.
                windows += self._windows(most_like(claim, sources), claim, round(OVERLAP * room))
            encoded.rows.extend(windows)
            encoded.claims.append((claim, len(windows)))
        return encoded

    def count(self, request: Request) -> int:
        """The tokens that the model will read: a premise is read once for each claim."""
        return 0 if isinstance(encoded := self.encode(request), Reply) else encoded.tokens

    def reply(self, encoded: Encoded, logits: Sequence[Sequence[float]]) -> Reply:
        if not all(math.isfinite(logit) for row in logits for logit in row):
            return Reply("", "error", error='The logits overflowed. Set engine_args.dtype to "float32".')
        said: object = {"reward": round(logits[0][0], 6)}
        if encoded.claims:
            chances = iter(round(_softmax(row)[self._entailed], 6) for row in logits)
            said = [{"claim": text, "entailed": [next(chances) for _ in range(n)]} for text, n in encoded.claims]
        return Reply(json.dumps(said, ensure_ascii=False), "stop", prompt_tokens=encoded.tokens, completion_tokens=0)

    @property
    def _is_chat(self) -> bool:
        return bool(self._tokenizer.chat_template)

    def _conversation(self, prompt: str, response: str) -> Tokens:
        """Reward models are trained on a user's and an assistant's turn, with no system prompt."""
        if not self._is_chat:
            return _rows(self._tokenizer([prompt], [response]))[0]
        chat = [{"role": "user", "content": prompt}, {"role": "assistant", "content": response}]
        text = self._tokenizer.apply_chat_template(chat, tokenize=False)
        return {"input_ids": self._tokenizer.encode(text, add_special_tokens=False)}

    def _claims(self, response: str) -> list[str]:
        """Its sentences. One that would take over half of a window is taken in pieces."""
        claims, size = [], self.context // 2
        for sentence in dict.fromkeys(sentences_of(response) or [response]):
            spans = self._tokenizer(sentence, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
            starts = [0, *(start for start, _ in spans[size::size])]
            claims += [sentence[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
        return claims

    def _windows(self, premise: str, claim: str, overlap: int) -> list[Tokens]:
        how = {"truncation": "only_first", "max_length": self.context, "return_overflowing_tokens": True}
        return _rows(self._tokenizer([premise], [claim], stride=overlap, **how))

    def _too_long(self, tokens: Sequence[int]) -> Reply:
        return Reply("", "too_long", error=f"{len(tokens):,} tokens are too many for a context of {self.context:,}.")


def sentences_of(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if any(map(str.isalnum, sentence))]


def most_like(claim: str, sentences: Sequence[str]) -> str:
    words = set(_WORD.findall(claim.lower()))
    return max(sentences, key=lambda sentence: len(words.intersection(_WORD.findall(sentence.lower()))))


def _rows(batch: Any) -> list[Tokens]:
    names = [name for name in ("input_ids", "token_type_ids") if name in batch]
    return [{name: batch[name][at] for name in names} for at in range(len(batch["input_ids"]))]


def _softmax(logits: Sequence[float]) -> list[float]:
    weights = [math.exp(logit - max(logits)) for logit in logits]
    return [weight / sum(weights) for weight in weights]


class Classifier(Protocol):
    """A loaded model that gives each row of tokens its logits."""

    def run(self, rows: Sequence[Tokens]) -> Generator[tuple[int, list[float]], None, None]:
        """The rows come sorted by length. Raises RuntimeError if the model fails."""

    def close(self) -> None: ...


class ClassifierEngine:
    def __init__(self, classifier: Classifier, inputs: ClassifierInputs, batch_items: int) -> None:
        self._classifier, self._inputs, self.batch_items = classifier, inputs, batch_items
        self.context: int | None = inputs.context
        self.close: Callable[[], None] = classifier.close

    def answer(
        self, requests: Sequence[Request], allowance: float = math.inf
    ) -> Generator[tuple[int, Reply], None, None]:
        calls: dict[int, Encoded] = {}
        for index, request in enumerate(requests):
            if isinstance(encoded := self._inputs.encode(request), Reply):
                yield index, encoded
            else:
                calls[index] = encoded
        try:
            yield from self._run(calls)
        except (RuntimeError, MemoryError, ValueError) as error:
            for index in calls:
                yield index, Reply("", "error", error=f"The model failed: {first_line(error)}")

    def _run(self, calls: dict[int, Encoded]) -> Iterator[tuple[int, Reply]]:
        """A call leaves `calls` once its last row is done."""
        places = [(index, at) for index, encoded in calls.items() for at in range(len(encoded.rows))]
        places.sort(key=lambda place: len(calls[place[0]].rows[place[1]]["input_ids"]))
        done: dict[int, dict[int, list[float]]] = {index: {} for index in calls}
        with closing(self._classifier.run([calls[index].rows[at] for index, at in places])) as outputs:
            for position, logits in outputs:
                index, at = places[position]
                done[index][at] = logits
                if len(done[index]) == len(calls[index].rows):
                    yield index, self._inputs.reply(calls.pop(index), [row for _, row in sorted(done[index].items())])
