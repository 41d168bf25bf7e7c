"""Turns messages into a model's tokens, and labels into token ids."""

import re
from collections import Counter
from datetime import datetime
from typing import Any

from jinja2 import TemplateError

from judgehouse.ingest.engines import thoughts
from judgehouse.ingest.engines.labels import spellings
from judgehouse.ingest.markup import defuse

Chat = list[dict[str, str]]

# Tokenizers leave some control tokens unmarked, among added tokens that are plain text such as "<table>".
_CONTROL = re.compile(r"<[|\uff5c].+>|</?(think|tool_\w+|\w+_of_turn)>|\[/?[A-Z_]+\]")
# Some templates print today's date, which would give one call id a new prompt every day.
_TEMPLATE_DATE = datetime(2025, 1, 1)
_PROBE = [{"role": "system", "content": "Standing orders."}, {"role": "user", "content": "Hello."}]


class UnfitRequestError(Exception):
    """This model's tokenizer or template cannot express the request."""


class Prompter:
    def __init__(self, tokenizer: Any, thinking: bool) -> None:
        self._tokenizer = tokenizer
        self._thinking = thinking
        self._control = _control_tokens(tokenizer)
        self._takes_system = self._keeps_system_message()
        self._label_tokens: dict[tuple[str, ...], dict[str, tuple[int, ...]]] = {}

    def render(self, chat: Chat) -> str:
        """Return the prompt's text. No message's content can act as a control token in it."""
        chat = [{**message, "content": defuse(message["content"], self._control)} for message in chat]
        if not self._tokenizer.chat_template:
            return "\n\n".join(message["content"] for message in chat) + "\n"
        try:
            text = self._apply_template(chat if self._takes_system else _fold_system(chat))
        except TemplateError as error:
            raise UnfitRequestError(f"The model's chat template rejects the messages: {error}") from error
        if not self._thinking and opens_thought(text):
            return f"{text}\n{thoughts.CLOSE}\n\n"
        return text

    def encode(self, prompt: str) -> list[int]:
        # A chat template writes the start token itself.
        return self._tokenizer.encode(prompt, add_special_tokens=not self._tokenizer.chat_template)

    def decode(self, tokens: list[int]) -> str:
        return self._tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)

    def token_name(self, token: int) -> str:
        """The token's text, with the leading space that some tokenizers drop when decoding it alone."""
        text = self._tokenizer.decode([token])
        spaced = self._tokenizer.convert_ids_to_tokens(token).startswith("▁")
        return f" {text.lstrip()}" if spaced else text

    def label_tokens(self, labels: tuple[str, ...]) -> dict[str, tuple[int, ...]]:
        """Map each label to the first tokens of its spellings. No token counts for two labels."""
        if labels not in self._label_tokens:
            self._label_tokens[labels] = self._find_label_tokens(labels)
        return self._label_tokens[labels]

    def _find_label_tokens(self, labels: tuple[str, ...]) -> dict[str, tuple[int, ...]]:
        owners: dict[int, str] = {}
        for label in labels:
            firsts = self._first_tokens(label, whole=False)
            if not firsts:
                raise UnfitRequestError(f"This model has no token for the label {label!r}. Choose another.")
            if owners.setdefault(firsts[0], label) != label:
                raise UnfitRequestError(
                    f"The labels {owners[firsts[0]]!r} and {label!r} begin with the same token in this "
                    "model. Choose labels that differ from their first letter on."
                )
        found = {}
        for label, written in spellings(labels).items():
            # Where "Yes" is one token, the "Y" that begins "YES" is no evidence for it.
            whole = bool(self._first_tokens(label, whole=True))
            found[label] = {token for spelling in written for token in self._first_tokens(spelling, whole)}
        claims = Counter(token for tokens in found.values() for token in tokens)
        return {
            label: tuple(sorted(token for token in tokens if claims[token] == 1 or owners.get(token) == label))
            for label, tokens in found.items()
        }

    def _first_tokens(self, spelling: str, whole: bool) -> list[int]:
        tokens = self._tokenizer.encode(spelling, add_special_tokens=False)
        firsts = tokens[:1] if len(tokens) == 1 or not whole else []
        # SentencePiece puts a space before any text, so the bare token is found only by its name.
        bare = self._tokenizer.convert_tokens_to_ids(spelling)
        return [
            token
            for token in (*firsts, bare)
            if token not in (None, self._tokenizer.unk_token_id) and self._tokenizer.decode([token]).strip()
        ]

    def _apply_template(self, chat: Chat) -> str:
        return self._tokenizer.apply_chat_template(
            chat,
            tokenize=False,
            add_generation_prompt=True,
            strftime_now=_TEMPLATE_DATE.strftime,
            **thoughts.template_switches(self._thinking),
        )

    def _keeps_system_message(self) -> bool:
        """Some templates raise an error at a system message, and some drop it without a word."""
        try:
            return bool(self._tokenizer.chat_template) and _PROBE[0]["content"] in self._apply_template(_PROBE)
        except TemplateError:
            return False


def opens_thought(prompt: str) -> bool:
    return prompt.rstrip().endswith(thoughts.OPEN)


def _control_tokens(tokenizer: Any) -> re.Pattern[str]:
    added = tokenizer.added_tokens_decoder.values()
    tokens = {token.content for token in added if token.special or _CONTROL.fullmatch(token.content)}
    tokens |= set(tokenizer.all_special_tokens)
    return re.compile("|".join(re.escape(token) for token in sorted(tokens) if token.strip()) or "(?!)")


def _fold_system(chat: Chat) -> Chat:
    if len(chat) < 2 or chat[0]["role"] != "system":
        return chat
    system, first, *rest = chat
    return [{**first, "content": f"{system['content']}\n\n{first['content']}"}, *rest]
