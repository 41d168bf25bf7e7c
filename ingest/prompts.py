"""What one prompt is. Pairing, intervals, splits and `pick` all go by this.

Rows ask the same if the user's turns do, whatever their spacing and Unicode form. That is all there is to it where
each system was asked once. Where one was asked in several ways, as with many documents, each way is a prompt.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import NamedTuple

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.records import Item, Output, Text, Turn, turns

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff\u00ad"))
_OWN_MEANING = ("<super>", "<sub>", "<fraction>", "<font>", "<circle>")
"""Compatibility forms that are not folded, as x² does not ask what x2 does."""
_BESIDE_A_MARK = re.compile(r" (?=\W)|(?<=\W) ")
_SAMPLE = re.compile(r"(sample|epoch|repeat|repetition|trial)[\W_]*(index|idx|number|num|no)?", re.IGNORECASE)


class PromptRow(NamedTuple):
    """What one row's system was asked."""

    system: Hashable
    prompt: Text
    context: str | None = None
    sample: str | None = None
    """Which of several tries it is, if the row says."""
    id: str | None = None

    @classmethod
    def of(cls, record: Item | Output) -> "PromptRow":
        sample, given = sample_of(record.extra), record.extra.get("source_id")
        if isinstance(record, Output):
            response = record.response
            return cls(response.system, record.prompt, response.context, sample, None if given is None else str(given))
        if not record.kind.is_swappable:
            system = record.responses[0].system
            row_id = given if given is not None else record.id and record.id.removeprefix(f"{system}/")
            return cls(system, record.prompt, record.context, sample, None if row_id is None else str(row_id))
        a, b = record.responses
        later = min(user_turns(() if isinstance(side.text, str) else side.text) for side in (a, b))
        prompt = (*turns(record.prompt), *(Turn("user", text) for text in later)) if later else record.prompt
        # Unless the systems are named, pairs with other contexts of their own may be other systems' on one prompt.
        contexts = sorted({normalised(side.context or "") for side in (a, b)})
        context = "\n".join([record.context or "", *(contexts if a.system or len(contexts) == 1 else ())]).strip()
        return cls(frozenset((a.system, b.system)), prompt, context or None, sample)


def sample_of(extra: Mapping[str, object]) -> str | None:
    """Return a row's number among repeated samples, from a column such as `sample` or `epoch`."""
    return "-".join(str(extra[column]).strip().removesuffix(".0") for column in _sample_columns(tuple(extra))) or None


@lru_cache(maxsize=256)
def _sample_columns(columns: tuple[str, ...]) -> list[str]:
    return sorted(filter(_SAMPLE.fullmatch, columns))


def system_turns(prompt: Text) -> tuple[Turn, ...]:
    """Return the turns of its system prompt."""
    return tuple(takewhile(lambda turn: turn.role in ("system", "developer"), turns(prompt)))


def user_turns(prompt: Text) -> tuple[str, ...]:
    return tuple(turn.content for turn in turns(prompt) if turn.role.startswith("user"))


def normalised(text: str) -> str:
    """Return a text in one Unicode form, and with no spacing but a single space between two words."""
    if not text.isascii():
        text = text.translate(_INVISIBLE)
        if not unicodedata.is_normalized("NFKC", text):
            text = unicodedata.normalize("NFC", "".join(map(_plain_form, text)))
    return _BESIDE_A_MARK.sub("", " ".join(text.split()))


@lru_cache(maxsize=4096)
def _plain_form(character: str) -> str:
    is_kept = unicodedata.decomposition(character).startswith(_OWN_MEANING)
    return character if is_kept else unicodedata.normalize("NFKC", character)


def _user_texts(prompt: Text) -> tuple[str, ...]:
    """A prompt without a user's turn is known by those that it has."""
    return user_turns(prompt) or tuple(turn.content for turn in turns(prompt))


def opening_id(prompt: Text) -> str:
    """Return a hash of the user's first turn.

    Rows that may be one prompt share it, so the store need only look at those together.
    """
    first = prompt if isinstance(prompt, str) else next(iter(_user_texts(prompt)), "")
    if not first.isascii():
        first = unicodedata.normalize("NFKC", first.translate(_INVISIBLE))
    return content_id("opening", "".join(first.split()))


def wording(prompt: Text) -> tuple[str, ...]:
    return tuple(map(normalised, _user_texts(prompt)))


class _Variant:
    """One way in which a system was asked, with all its rows."""

    def __init__(self, asked: PromptRow) -> None:
        self.system, self.prompt, self._context = asked[:3]
        self.rows: list[int] = []
        self.ids: set[str | None] = set()

    @cached_property
    def context(self) -> str:
        return normalised(self._context or "")

    @cached_property
    def system_prompt(self) -> tuple[str, ...]:
        return tuple(normalised(turn.content) for turn in system_turns(self.prompt))

    @cached_property
    def history(self) -> tuple[str, ...]:
        return tuple(normalised(turn.content) for turn in turns(self.prompt)[len(self.system_prompt) :])

    @property
    def user_texts(self) -> tuple[str, ...]:
        return _user_texts(self.prompt)


_JOIN_KEYS: tuple[Callable[[_Variant], Hashable], ...] = (
    lambda variant: (variant.prompt, variant.context),
    lambda variant: (variant.context, variant.system_prompt, variant.history),
    lambda variant: (variant.context, variant.system_prompt),
    lambda variant: (variant.context, variant.user_texts),
    lambda variant: (variant.context, variant.history),
    lambda variant: variant.context,
    lambda variant: variant.prompt,
    lambda variant: variant.user_texts,
    lambda variant: variant.system_prompt,
)
"""From the closest. Each joins the variants that it tells apart from all others of their systems."""


def by_wording(rows: Sequence[PromptRow]) -> list[list[int]]:
    """Return the places of the rows in which the user says the same."""
    places, known = defaultdict(list), dict[Text, tuple[str, ...]]()
    for place, row in enumerate(rows):
        if row.prompt not in known:
            known[row.prompt] = wording(row.prompt)
        places[known[row.prompt]].append(place)
    return list(places.values())


def by_prompt(rows: Sequence[PromptRow], wordings: int | None = None) -> list[list[int]]:
    """Return the places of each prompt's rows. `wordings` counts those of the benchmark, if these are only some."""
    alike = by_wording(rows)
    return [prompt for places in alike for prompt in split_wording(rows, places, wordings or len(alike))]


def as_counted(rows: Sequence[PromptRow], prompts: Iterable[list[int]]) -> list[list[int]]:
    """Join prompts that differ only in spacing or Unicode form. They meet by their exact texts, and count as one."""
    joined: dict[Hashable, list[int]] = defaultdict(list)
    for places in prompts:
        variants = (_Variant(rows[place]) for place in places)
        joined[min((variant.context, variant.system_prompt, variant.history) for variant in variants)] += places
    return list(joined.values())


def split_wording(rows: Sequence[PromptRow], places: Sequence[int], wordings: int) -> list[list[int]]:
    """Divide rows in which the user says the same into prompts."""
    by_key: dict[Hashable, _Variant] = {}
    has_documents = len({rows[place].context for place in places} - {None}) > 1
    for place in places:
        row = rows[place]
        # A call that failed may have left its document out, and then only its id says which that was.
        key = (*row[:3], row.id if has_documents and not row.context else None)
        variant = by_key.get(key) or by_key.setdefault(key, _Variant(row))
        variant.rows.append(place)
        variant.ids.add(row.id)
    variants = list(by_key.values())
    if _is_one_each(variants):
        return [list(places)]

    groups = {variant: [variant] for variant in variants}
    for key_of in _JOIN_KEYS:
        _join(groups, variants, key_of)
    alone = [variant for variant in variants if len(groups[variant]) == 1]
    if wordings > 1 and 2 * len(alone) > len(variants) and _are_samples([rows[place] for place in places], variants):
        return [list(places)]
    _join(groups, alone, lambda variant: (variant.context, variant.system_prompt, variant.history))
    # Contexts that no two systems share are what each retrieved, unless the benchmark is little but these.
    is_retrieved = len(alone) == len(variants) and len(variants) <= wordings * len(
        {variant.system for variant in variants}
    )
    named = [variant for variant in variants if None not in variant.ids]
    _join(groups, named, lambda variant: (frozenset(variant.ids), None if is_retrieved else variant.context))
    blank = {frozenset(variant.ids) for variant in named if not variant.context}
    _join(
        groups,
        (variant for variant in named if frozenset(variant.ids) in blank),
        lambda variant: frozenset(variant.ids),
    )
    return [sorted(row for variant in group for row in variant.rows) for group in _distinct(groups.values())]


def _is_one_each(variants: Sequence[_Variant]) -> bool:
    return len({variant.system for variant in variants}) == len(variants)


def _join(
    groups: dict[_Variant, list[_Variant]], variants: Iterable[_Variant], key_of: Callable[[_Variant], Hashable]
) -> None:
    alike = defaultdict(list)
    for variant in variants:
        alike[key_of(variant)].append(variant)
    for matching in (group for group in alike.values() if len(group) > 1 and _is_one_each(group)):
        joined = [variant for group in _distinct(groups[variant] for variant in matching) for variant in group]
        if _is_one_each(joined):
            groups.update(dict.fromkeys(joined, joined))


def _distinct(groups: Iterable[list[_Variant]]) -> Iterator[list[_Variant]]:
    return iter({id(group): group for group in groups}.values())


def _are_samples(rows: Sequence[PromptRow], variants: Sequence[_Variant]) -> bool:
    """Each try may retrieve other passages, or get other replies on the way."""
    is_numbered = len({(row.system, row.sample) for row in rows if row.sample}) == len(rows)
    return is_numbered and len({(variant.system, variant.system_prompt) for variant in variants}) == len(
        {variant.system for variant in variants}
    )
