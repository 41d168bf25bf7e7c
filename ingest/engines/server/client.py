"""One call to its reply. It asks again for as long as a refusal, or a poor reply, shows a better way to ask."""

from dataclasses import replace
from typing import Any, Literal

from judgehouse.ingest.engines.base import UNPAID, Reply, Request
from judgehouse.ingest.engines.first_token import WORD_LABELS, first_token
from judgehouse.ingest.engines.labels import IMPOSSIBLE
from judgehouse.ingest.engines.server import faults
from judgehouse.ingest.engines.server.completions import Completion
from judgehouse.ingest.engines.server.context import Context
from judgehouse.ingest.engines.server.dialect import USUAL_LEAST_TOKENS, Dialect, most_written
from judgehouse.ingest.engines.server.listing import plain_name
from judgehouse.ingest.engines.server.purse import Empty, Purse, Tab
from judgehouse.ingest.engines.server.wire import Wire
from judgehouse.ingest.errors import EngineError, unknown
from judgehouse.ingest.settings.models import ModelSettings

_SILENCES = 8
"""Replies without probabilities, from a server that never gave any, until labels are asked for in writing at once."""

_NOTHING = Completion(Reply("", "length"), has_thought=False, is_from_ollama=False)


class Client:
    """Make and use it inside one event loop."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings, self.dialect, self.wire = settings, Dialect.of(settings), Wire(settings)
        self._silences, self.has_given_probabilities, self._has_answered = 0, False, False
        self.context = Context(settings, self.wire)
        self.key_advice = f"The server did not take the key. {self.wire.access.advice}"

    async def close(self) -> None:
        await self.wire.close()

    async def ask(self, request: Request, purse: Purse) -> tuple[Reply | None, Exception | None]:
        """Return the reply, if there is one to keep, and the reason to send no more calls, if there is one."""
        tab, reply = Tab(purse), None
        try:
            reply, stop = await self._ask(request, tab)
            return reply, stop
        finally:
            await purse.settle(tab, reply)

    async def _ask(self, request: Request, tab: Tab) -> tuple[Reply | None, Exception | None]:
        stop = None
        try:
            reply = await self._negotiate(request, tab)
        except Empty as empty:
            return None if tab.is_blank else tab.added_to(Reply("", "error", error=UNPAID)), empty
        except faults.TooLong as fault:
            reply = Reply("", "too_long", error=str(fault))
        except faults.Filtered as fault:
            reply = Reply("", "refused", error=str(fault))
        except faults.Passing as fault:
            attempts = self.dialect.arguments.attempts
            reply = Reply("", "error", error=f"{fault} (attempt {attempts} of {attempts})")
        except faults.Fault as fault:
            reply = Reply("", "error", error=str(fault))
            if isinstance(fault, faults.Fatal):
                tab.purse.close(fault)
                stop = EngineError(f"{self._advice(fault)} {fault}")
                reply = replace(reply, error=str(stop))
        return tab.added_to(replace(reply, error=self.wire.access.hide(reply.error)) if reply.error else reply), stop

    def _advice(self, fault: faults.Fatal) -> str:
        if isinstance(fault, faults.WrongKey):
            return self.key_advice
        if isinstance(fault, faults.NoQuota):
            return "The account's quota or credit is used up. Run again when there is more."
        if "max price" in fault.said:
            return (
                "No host is as cheap as was asked. Under --max-cost, give the judge a `price` near that of its hosts."
            )
        if isinstance(fault, faults.CannotThink):
            return f"This API will not let {self._settings.model} think. Remove `thinking`, or choose another model."
        model, served = str(self._settings.model), self.context.served
        if served and plain_name(model) not in served:
            return f"{unknown('model', model, served, most=12)} Correct model."
        return f"The server does not know {model!r} at this address. Correct model, or urls."

    async def _negotiate(self, request: Request, tab: Tab) -> Reply:
        """What a call learns holds for others only once it has led to a reply: a refusal may be the item's fault."""
        dialect, in_writing = self.dialect, self._silences >= _SILENCES and not self.has_given_probabilities
        lets_finish = False
        while True:
            spoken = replace(dialect, top_logprobs=0) if in_writing else dialect
            spoken = replace(spoken, lets_finish=True) if lets_finish else spoken
            body = spoken.body(request)
            try:
                completion = await self._send(request, body, dialect, tab)
            except faults.Rejected as refusal:
                dialect = _after(refusal, dialect, body)
                continue
            reply = completion.reply
            if reply.finish_reason == "refused":
                return reply
            if await self.context.has_cut(request, completion, dialect, tab):
                said = f"The server cut the prompt to fit its context, and counted {reply.prompt_tokens:,} tokens."
                error = f"{said} Raise {self.context.setting}."
                return replace(reply, finish_reason="too_long", label_logprobs=None, error=error)
            self.has_given_probabilities |= bool(reply.label_logprobs)
            self._silences += "logprobs" in body and not completion.has_thought and _possible_tokens(reply) < 2
            is_shortest = most_written(body) <= dialect.least_tokens
            is_first_token = request.labels and is_shortest and not completion.has_thought
            if is_first_token and self._is_certain(reply, request):
                reply = replace(reply, finish_reason="stop")
            is_cut = reply.finish_reason == "length"
            if is_first_token and not (in_writing or lets_finish) and (step := self._next_step(reply, request)):
                in_writing, lets_finish = step == "write", step == "finish"
            elif is_cut and self._is_starved(completion, dialect) and _has_more_room(spoken, request):
                dialect = dialect.with_more_room()
            else:
                # A model that has done without room, and shows no thought now, was only stuck on this item.
                needs_room = completion.has_thought or bool(self.dialect.room) or not self._has_answered
                self._adopt(dialect, has_helped=needs_room and not is_cut)
                self._has_answered |= not is_cut
                return replace(reply, label_logprobs=None) if lets_finish else reply

    async def _send(self, request: Request, body: dict[str, Any], dialect: Dialect, tab: Tab) -> Completion:
        """A budget that ran out is an empty reply, unless it was one token, which some servers never write."""
        try:
            return await self.wire.send(request, body, bool(dialect.room), tab)
        except faults.Starved:
            if most_written(body) == dialect.least_tokens == 1:
                raise
            return _NOTHING

    def _is_certain(self, reply: Reply, request: Request) -> bool:
        """Whether the reply is a label, and the server lists every other token as impossible.

        A server that never gives other odds cannot show that "A" would have gone on as a sentence.
        """
        label = reply.text.strip()
        is_alone = len(reply.top_logprobs or ()) > _possible_tokens(reply) == 1
        is_plain = self.has_given_probabilities or label.casefold() not in WORD_LABELS
        return is_alone and is_plain and label in request.labels

    def _next_step(self, reply: Reply, request: Request) -> Literal["finish", "write"] | None:
        """How to ask again, if a reply of one token is no verdict. A schema would force one on a judge that declines.

        A small model often gives the labels under half of the probability, but a hosted one only when in doubt.
        """
        first, is_hosted = first_token(reply, request.labels), bool(self._settings.habits.prices)
        if first.kind == "other":
            return "write" if reply.finish_reason == "length" else None
        return "finish" if first.kind != "label" or (is_hosted and first.share < 0.5) else None

    def _is_starved(self, completion: Completion, dialect: Dialect) -> bool:
        """Whether thought took the budget. More would not help a reply that filled the context, or just ran on."""
        reply = completion.reply
        is_crowded = completion.has_thought and (not dialect.room or (reply.thinking_tokens or 0) > dialect.room)
        return (is_crowded or not reply.text.strip()) and not self.context.is_full(reply)

    def _adopt(self, learned: Dialect, has_helped: bool) -> None:
        if learned is (known := self.dialect):
            return
        self.dialect = replace(
            learned,
            refused=known.refused | learned.refused,
            top_logprobs=min(known.top_logprobs, learned.top_logprobs),
            room=max(known.room, learned.room * has_helped),
            may_grow=True,
            most_tokens=learned.most_tokens or known.most_tokens,
            least_tokens=max(known.least_tokens, learned.least_tokens),
            uses_thinking_fallback=known.uses_thinking_fallback or learned.uses_thinking_fallback,
            budget_field=(
                known if learned.budget_field == self._settings.habits.budget_field else learned
            ).budget_field,
        )


def _possible_tokens(reply: Reply) -> int:
    return sum(logprob > IMPOSSIBLE for _, logprob in reply.top_logprobs or ())


def _has_more_room(dialect: Dialect, request: Request) -> bool:
    """Not at the server's limit, or where `extra_body` sets the budget: the same reply would be paid for again."""
    return most_written(dialect.with_more_room().body(request)) > most_written(dialect.body(request))


def _after(refusal: faults.Rejected, dialect: Dialect, body: dict[str, Any]) -> Dialect:
    """Return a better way to ask, or raise the refusal."""
    if isinstance(refusal, faults.TooLong) and dialect.room > dialect.arguments.thinking_tokens:
        return replace(dialect, room=dialect.room // 4, may_grow=False)
    if isinstance(refusal, faults.Starved):
        return replace(dialect, least_tokens=USUAL_LEAST_TOKENS)
    if type(refusal) is not faults.Rejected:
        raise refusal
    if (learned := dialect.after(refusal.said, body)) != dialect:
        return learned
    raise faults.CannotThink(str(refusal)) if dialect.may_fall_back(refusal.said) else refusal
