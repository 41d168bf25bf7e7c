"""Which outputs meet, the pair that two of them make, and which stored responses a system's new ones replace."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, cycle, islice, takewhile
from math import lcm

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.kinds import PAIRS
from judgehouse.ingest.prompts import (
    PromptRow,
    by_prompt,
    by_wording,
    normalised,
    split_wording,
    system_turns,
    user_turns,
)
from judgehouse.ingest.records import Item, Output, Response, Text, Turn, excerpt, plain, transcript, turns

Meeting = tuple[int, int]
"""The places of two rows."""

_MOST_USES = 3
_NUMBER_THEM = (
    "Give the rows that belong together the same `id`, or number repeated samples in a column `sample` "
    "(--map id=COLUMN, --map sample=COLUMN). If a column holds what each row is about, use --map context=COLUMN."
)


def question_of(prompt: Text) -> Text:
    """Return a prompt without its system prompt. The tombstones of erased answers depend on this."""
    if isinstance(prompt, str) or len(prompt) < 2 or prompt[0].role != "system":
        return prompt
    return plain(prompt[1:])


def rivals(systems: Iterable[str], baseline: str | None) -> list[tuple[str, str]]:
    names = sorted(systems)
    return [(name, baseline) for name in names if name != baseline] if baseline else list(combinations(names, 2))


def meetings(outputs: Sequence[Output], baseline: str | None) -> Iterator[Meeting]:
    """Raise InputError where rows could meet in more than one way."""
    asked = list(map(PromptRow.of, outputs))
    for by_system in shared_prompts(outputs, asked, baseline):
        for one, other in rivals(by_system, baseline):
            yield from _match(outputs, asked, by_system[one], by_system.get(other, []))


def shared_prompts(
    records: Sequence[Item | Output], asked: Sequence[PromptRow], baseline: str | None = None
) -> Iterator[dict[str, list[int]]]:
    """Yield each prompt's rows by system. Raise InputError where nothing tells which of them belong together."""
    alike = by_wording(asked)
    for places in alike:
        prompts = [_divided(group, lambda at: asked[at].system) for group in split_wording(asked, places, len(alike))]
        if len(prompts) > 1:
            _check_settled(records, asked, prompts, baseline)
        yield from prompts


def _check_settled(
    records: Sequence[Item | Output],
    asked: Sequence[PromptRow],
    prompts: list[dict[str, list[int]]],
    baseline: str | None,
) -> None:
    """`prompts` are those of one wording. Two systems that were asked it must meet on one of them."""
    everywhere = _divided(
        (at for prompt in prompts for rows in prompt.values() for at in rows), lambda at: asked[at].system
    )
    for names in rivals(everywhere, baseline):
        if names[1] not in everywhere or any(prompt.keys() >= set(names) for prompt in prompts):
            continue
        one, other = ({system_turns(asked[at].prompt) for at in everywhere[name]} for name in names)
        # Under several system prompts, systems meet only under the same.
        if one & other or len(one) == len(other) == 1:
            several, single = sorted((everywhere[name] for name in names), key=len, reverse=True)
            first, second, rival = (records[at].origin for at in (*several[:2], single[0]))
            raise InputError(
                f"{rival} could meet {first} or {second}: all ask {excerpt(asked[single[0]].prompt)}, and none has "
                f"the same context, spelling and earlier turns. {_NUMBER_THEM} If the contexts are the documents "
                "that it is about, give both systems the same ones. Nothing was added."
            )


def _divided(places: Iterable[int], key: Callable[[int], object]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for place in places:
        groups[str(key(place))].append(place)
    return dict(groups)


def _match(
    outputs: Sequence[Output], asked: Sequence[PromptRow], one: list[int], other: list[int]
) -> Iterator[Meeting]:
    """The rows are two systems' on one prompt. Ids settle which meet, and then the order of their samples."""
    if len(one) == len(other) == 1:
        yield one[0], other[0]
        return
    if other and all(asked[at].id is not None for at in (*one, *other)):
        ones, others = (_divided(side, lambda at: asked[at].id) for side in (one, other))
        if shared := [name for name in ones if name in others]:
            for name in shared:
                yield from _in_turn(outputs, asked, ones[name], others[name])
            return
    yield from _in_turn(outputs, asked, one, other) if other else ()


def _in_turn(
    outputs: Sequence[Output], asked: Sequence[PromptRow], one: list[int], other: list[int]
) -> Iterator[Meeting]:
    """All of a system's samples must weigh the same, so where the numbers differ each meets several.

    If that would take too many pairs, those with the same number meet, and the others are left over.
    """
    for side in (one, other):
        seen: dict[str | None, int] = {}
        for at in side:
            if outputs[first := seen.setdefault(asked[at].sample, at)].response != outputs[at].response:
                raise InputError(
                    f"{outputs[at].origin}: {asked[at].system!r} has another response to this prompt in "
                    f"{outputs[first].origin}, and no id that both systems share. {_NUMBER_THEM} Nothing was added."
                )
    one, other = (sorted(side, key=lambda at: (len(n := asked[at].sample or ""), n)) for side in (one, other))
    if (count := lcm(len(one), len(other))) <= _MOST_USES * max(len(one), len(other)):
        return islice(zip(cycle(one), cycle(other)), count)
    numbered = {asked[at].sample: at for at in other}
    if len(numbered) == len(other) and (
        same := [(at, numbered.pop(asked[at].sample)) for at in one if asked[at].sample in numbered]
    ):
        return iter(same)
    return zip(one, other, strict=False)


def pair_of(a: Output, b: Output) -> Item:
    prompt, responses, shared = a.prompt, [a.response, b.response], None
    if a.response.context == b.response.context:
        responses = [response._replace(context=None) for response in responses]
        shared = a.response.context
    if a.prompt != b.prompt:
        prompt, responses = _apart([a.prompt, b.prompt], responses)
    extra = {key: value for key, value in a.extra.items() if b.extra.get(key, value) == value}
    extra |= {key: value for key, value in b.extra.items() if key not in a.extra}
    for key in (a.extra.keys() & b.extra.keys()) - extra.keys():
        extra |= {f"{key}_a": a.extra[key], f"{key}_b": b.extra[key]}
    category, split = a.category or b.category, a.split or b.split
    return Item(a.origin, PAIRS, prompt, tuple(responses), context=shared, category=category, split=split, extra=extra)


def _apart(prompts: list[Text], responses: list[Response]) -> tuple[Text, list[Response]]:
    """Return what two prompts share, and the responses with the rest.

    A system prompt that only one had joins its context, and earlier turns that are its own join its text.
    """
    chats = [turns(prompt) for prompt in prompts]
    orders = [system_turns(prompt) for prompt in prompts]
    if question_of(prompts[0]) == question_of(prompts[1]):
        orders = [order[: len(chat) - len(turns(question_of(chat)))] for order, chat in zip(orders, chats, strict=True)]
    chats = [chat[len(order) :] for order, chat in zip(orders, chats, strict=True)]
    if orders[0] != orders[1]:
        responses = [
            response._replace(context="\n\n".join(filter(None, (transcript(told), response.context))) or None)
            for response, told in zip(responses, orders, strict=True)
        ]
    alike = takewhile(lambda both: _is_alike(*both), zip(*chats, strict=False))
    shared = tuple(map(min, alike))
    responses = [
        response._replace(text=(*rest, *turns(response.text, "assistant")), error=response.failure)
        if (rest := chat[len(shared) :])
        else response
        for response, chat in zip(responses, chats, strict=True)
    ]
    if not user_turns(shared):
        shared += tuple(Turn("user", text) for text in min(map(user_turns, chats))[:1])
    return plain((*orders[0], *shared) if orders[0] == orders[1] else shared), responses


def _is_alike(one: Turn, other: Turn) -> bool:
    return one.role == other.role and normalised(one.content) == normalised(other.content)


def replaced(old: Sequence[PromptRow], new: Sequence[PromptRow]) -> Iterator[tuple[list[int], list[int]]]:
    """Yield the places of each system's old and new rows on each prompt that has both.

    The two sets meet as two systems' rows would.
    """
    rows, by_system = [*old, *new], defaultdict(list)
    for place, row in enumerate(rows):
        by_system[row.system].append(place)
    for places in by_system.values():
        if places[0] < len(old) <= places[-1]:
            for group in by_prompt([rows[place]._replace(system=place < len(old)) for place in places]):
                olds = [places[at] for at in group if places[at] < len(old)]
                news = [places[at] - len(old) for at in group if places[at] >= len(old)]
                if olds and news:
                    yield olds, news
