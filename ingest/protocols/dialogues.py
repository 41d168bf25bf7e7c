"""The calls of one judgment, in order.

A dialogue yields the requests that it needs next and is sent their replies. It knows no engine and no
store, so the scheduler can batch every item's calls and replay stored ones, and `plan` can count them.
Identical responses tie, so their dialogue has one round, with no request.
"""

from collections.abc import Generator, Iterator

from judgehouse.ingest.engines.base import Message, Reply, Request
from judgehouse.ingest.markup import defuse
from judgehouse.ingest.protocols.definition import MARKUP, Case, Protocol, View
from judgehouse.ingest.protocols.parsing import parse_claims

Dialogue = Generator[list[Request], list[Reply], None]


def dialogues(protocol: Protocol, case: Case) -> Iterator[tuple[View, Dialogue]]:
    return ((view, dialogue(protocol, case, view)) for view in protocol.views)


def dialogue(protocol: Protocol, case: Case, view: View) -> Dialogue:
    """Hold one conversation per order, side by side. It ends early if a text that it needs is not whole."""
    if case.is_identical:
        yield []
        return
    orders: list[tuple[int, ...]] = [(0, 1) if view.x_first else (1, 0)]
    if view.x_first is None:
        orders = [(index,) for index in range(len(case.sides))]
    system = Message("system", (protocol.frame["system"],))
    values = {}
    if "prepare" in protocol.blocks:
        alone = (system, Message("user", (case.task, protocol.text("prepare"))))
        (notes,) = yield [Request(alone, max_tokens=protocol.max_tokens, group=case.content_id, is_continued=True)]
        if not _is_whole(notes):
            return
        values["prepared"] = notes.text.strip()

    examples = (protocol.text("examples") + "\n\n",) if "examples" in protocol.blocks else ()
    materials = [(*examples, case.task, case.responses(order)) for order in orders]

    def opening(material: tuple[str, ...], block: str, **more: str) -> tuple[Message, ...]:
        return system, Message("user", (*material, protocol.text(block, **values, **more)))

    if "reason" not in protocol.blocks:
        questions = [opening(material, "question") for material in materials]
    else:
        chats = [opening(material, "reason") for material in materials]
        chains = yield [
            Request(
                chat, (), protocol.max_tokens, protocol.temperature, view.sample, case.content_id, is_continued=True
            )
            for chat in chats
        ]
        if not all(map(_is_whole, chains)):
            return
        if protocol.sees == "claims":
            questions = [
                opening(material, "question", claim=claim.text)
                for material, chain in zip(materials, chains, strict=True)
                for claim in parse_claims(chain.text)
            ]
        else:
            # The verdict gets a turn of its own, so nothing said or quoted in the chain can be taken for it.
            follow_up = Message("user", (protocol.text("question", **values),))
            questions = [
                (*chat, Message("assistant", (defuse(chain.text.strip(), MARKUP),)), follow_up)
                for chat, chain in zip(chats, chains, strict=True)
            ]
    if questions:
        yield [Request(chat, tuple(protocol.labels), group=case.content_id) for chat in questions]


def _is_whole(reply: Reply) -> bool:
    return reply.finish_reason == "stop" and bool(reply.text.strip())
