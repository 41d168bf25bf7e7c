"""Turns messages into a model's tokens, and labels into token ids."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from jinja2 import TemplateError

from judgehouse.ingest.engines import thoughts
from judgehouse.ingest.engines.labels import REFUSAL_OPENERS, spellings
from judgehouse.ingest.markup import defuse

Chat = list[dict[str, str]]
Prompt = str | list[int]
"""Mistral's own tokenizers give tokens, since no text stands for their control tokens."""

# Tokenizers leave some control tokens unmarked, among added tokens that are plain text such as "<table>".
_CONTROL = re.compile(r"<[|\uff5c].+>|</?(think|tool_\w+|\w+_of_turn)>|\[/?[A-Z_]+\]")
# Some templates print today's date, which would give one call id a new prompt every day.
_TEMPLATE_DATE = datetime(2025, 1, 1)
# Not every checkpoint of Gemma lists these among the tokens that end a text.
_TURN_ENDS = ("<end_of_turn>", "<turn|>")
_PROBE = [{"role": "system", "content": "Standing orders."}, {"role": "user", "content": "Hello."}]


class _Format(NamedTuple):
    opener: str
    closer: tuple[str, ...]
    """The tokens after which the reply begins."""
    no_thought: tuple[str, ...]
    is_required: bool = False


_FINAL = ("<|channel|>", "final", "<|message|>")
_FORMATS = {
    "gpt-oss": _Format("<|channel|>", _FINAL, _FINAL, is_required=True),
    "Gemma 4": _Format("<|channel>", ("<channel|>",), ("<|channel>", "thought\n", "<channel|>")),
    "Mistral": _Format("[THINK]", ("[/THINK]",), ("[THINK]", "[/THINK]")),
}


class Channels(NamedTuple):
    """The control tokens that set a model's thought apart, which decoding would drop without a trace."""

    opener: int
    closer: list[int]
    no_thought: list[int]
    """What leads straight to the reply."""
    is_required: bool
    """No reply comes without a header."""

    def reply_start(self, tokens: list[int]) -> int | None:
        """Return the index of the reply's first token, or None if the thought has not ended."""
        size = len(self.closer)
        return next((end for end in range(size, len(tokens) + 1) if tokens[end - size : end] == self.closer), None)


def find_channels(control: Mapping[str, int], encode: Callable[[str], list[int]]) -> Channels | None:
    """Tell a model's format by its control tokens."""

    def tokens(pieces: tuple[str, ...]) -> list[int]:
        return [token for piece in pieces for token in ([control[piece]] if piece in control else encode(piece))]

    for style in _FORMATS.values():
        if style.opener in control and style.closer[-1] in control:
            return Channels(control[style.opener], tokens(style.closer), tokens(style.no_thought), style.is_required)
    return None


def control_pattern(tokenizer: Any) -> re.Pattern[str]:
    """Matches the texts that this tokenizer would take for control tokens."""
    names = sorted(_control_tokens(tokenizer))
    return re.compile("|".join(re.escape(name) for name in names if name.strip()) or "(?!)")


def _control_tokens(tokenizer: Any) -> dict[str, int]:
    names = set(tokenizer.all_special_tokens)
    if not _is_mistrals(tokenizer):
        added = tokenizer.added_tokens_decoder.values()
        names |= {token.content for token in added if token.special or _CONTROL.fullmatch(token.content)}
    return {name: tokenizer.convert_tokens_to_ids(name) for name in names}


def _is_mistrals(tokenizer: Any) -> bool:
    return type(tokenizer).__name__ == "MistralCommonBackend"


class UnfitRequestError(Exception):
    """This model's tokenizer or template cannot express the request."""


class Prompter:
    def __init__(self, tokenizer: Any, thinking: bool) -> None:
        self._tokenizer = tokenizer
        self._thinking = thinking
        self._is_mistrals = _is_mistrals(tokenizer)
        self.knows_chat = self._is_mistrals or bool(tokenizer.chat_template)
        control, self._control = _control_tokens(tokenizer), control_pattern(tokenizer)
        self.turn_ends = frozenset(control[name] for name in _TURN_ENDS if name in control)
        self._channels = find_channels(control, lambda text: tokenizer.encode(text, add_special_tokens=False))
        self.no_thought = self._channels.no_thought if self._channels else []
        self.header_tokens = tuple(sorted(token for name, token in control.items() if thoughts.opens_header(name)))
        openers = {token for word in REFUSAL_OPENERS for token in self._first_tokens(word, whole=True)}
        self.refusal_tokens = tuple(sorted(openers))
        self._takes_system = self._keeps_system_message()
        self._label_tokens: dict[tuple[str, ...], dict[str, tuple[int, ...]]] = {}

    def render(self, chat: Chat) -> Prompt:
        """Return the prompt. No message's content can act as a control token in it."""
        chat = [{**message, "content": defuse(message["content"], self._control)} for message in chat]
        if self._is_mistrals:
            return self._mistral_tokens(chat)
        if not self.knows_chat:
            return "\n\n".join(message["content"] for message in chat) + "\n"
        try:
            text = self._apply_in_turns(chat if self._takes_system else _fold_system(chat))
        except TemplateError as error:
            raise UnfitRequestError(f"The model's chat template rejects the messages: {error}") from error
        if not self._thinking and opens_thought(text):
            return f"{text}\n{thoughts.CLOSE}\n\n"
        return text

    def encode(self, prompt: Prompt) -> list[int]:
        if not isinstance(prompt, str):
            return prompt
        # A chat template writes the start token itself.
        tokens = self._tokenizer.encode(prompt, add_special_tokens=not self.knows_chat)
        needs_header = self._channels and self._channels.is_required and self.knows_chat and not self._thinking
        return tokens + self.no_thought if needs_header else tokens

    def decode(self, tokens: list[int]) -> str:
        """Return generated text. A thought in a channel of its own is put in the usual tags."""
        if not self._channels or tokens[:1] != [self._channels.opener]:
            return self._plain_text(tokens)
        start = self._channels.reply_start(tokens)
        thought = thoughts.OPEN + self._plain_text(tokens[:start])
        return thought if start is None else thought + thoughts.CLOSE + self._plain_text(tokens[start:])

    def token_name(self, token: int) -> str:
        """The token's text, with the leading space that some tokenizers drop when decoding it alone."""
        text = self._token_text(token)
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
        candidates = {}
        for label, written in spellings(labels).items():
            # Where "Yes" is one token, the "Y" that begins "YES" is no evidence for it.
            whole = bool(self._first_tokens(label, whole=True))
            candidates[label] = {token for spelling in written for token in self._first_tokens(spelling, whole)}
        claims = Counter(token for tokens in candidates.values() for token in tokens)
        return {
            label: tuple(sorted(token for token in tokens if claims[token] == 1 or owners.get(token) == label))
            for label, tokens in candidates.items()
        }

    def _first_tokens(self, spelling: str, whole: bool) -> list[int]:
        tokens = self._tokenizer.encode(spelling, add_special_tokens=False)
        firsts = tokens[:1] if len(tokens) == 1 or not whole else []
        # SentencePiece puts a space before any text, so the bare token is found only by its name.
        bare = self._tokenizer.convert_tokens_to_ids(spelling)
        return [
            token
            for token in (*firsts, bare)
            if token not in (None, self._tokenizer.unk_token_id) and self._token_text(token).strip()
        ]

    def _token_text(self, token: int) -> str:
        # Asked to keep control tokens, mistral-common also keeps SentencePiece's sign for a space.
        is_text = self._is_mistrals and token not in self.header_tokens
        return self._tokenizer.decode([token], skip_special_tokens=is_text)

    def _plain_text(self, tokens: list[int]) -> str:
        kept = [token for token in tokens if token not in self.turn_ends]
        return self._tokenizer.decode(kept, skip_special_tokens=True, clean_up_tokenization_spaces=False)

    def _mistral_tokens(self, chat: Chat) -> list[int]:
        """mistral-common has no template, and so takes none of a template's arguments."""
        try:
            return self._tokenizer.apply_chat_template(chat, tokenize=True, return_dict=False)
        # Its errors have types of its own, and it need not be installed.
        except Exception as error:
            raise UnfitRequestError(f"The model's tokenizer rejects the messages: {error}") from error

    def _apply_in_turns(self, chat: Chat) -> str:
        """Gemma's and Mistral's templates demand that the roles alternate."""
        try:
            return self._apply_template(chat)
        except TemplateError:
            return self._apply_template(_join_neighbours(chat))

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
        if self._is_mistrals:
            return True
        try:
            return self.knows_chat and _PROBE[0]["content"] in self._apply_template(_PROBE)
        except TemplateError:
            return False


def opens_thought(prompt: Prompt) -> bool:
    return isinstance(prompt, str) and prompt.rstrip().endswith(thoughts.OPEN)


def _join_neighbours(chat: Chat) -> Chat:
    return [
        {"role": role, "content": "\n\n".join(message["content"] for message in messages)}
        for role, messages in groupby(chat, itemgetter("role"))
    ]


def _fold_system(chat: Chat) -> Chat:
    if len(chat) < 2 or chat[0]["role"] != "system":
        return chat
    system, first, *rest = chat
    return [{**first, "content": f"{system['content']}\n\n{first['content']}"}, *rest]
