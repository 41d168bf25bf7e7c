"""The engine for a model behind a server, and the client that takes one call to its reply."""

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from typing import Any, Literal

from judgehouse.ingest.engines.base import FAILURES_IN_A_ROW, UNPAID, Reply, Request
from judgehouse.ingest.engines.labels import IMPOSSIBLE, WORD_LABELS, first_token
from judgehouse.ingest.engines.server import faults
from judgehouse.ingest.engines.server.capabilities import USUAL_MIN_TOKENS, Capabilities, max_output_tokens
from judgehouse.ingest.engines.server.context import ContextWindow
from judgehouse.ingest.engines.server.costs import BudgetAccount, BudgetExhausted, CallCharges
from judgehouse.ingest.engines.server.dispatcher import Dispatcher, QueuedRequest, wait_for
from judgehouse.ingest.engines.server.replies import Completion, plain_name
from judgehouse.ingest.engines.server.transport import HttpTransport
from judgehouse.ingest.errors import EngineError, unknown
from judgehouse.ingest.settings.models import ModelSettings

_MAX_LOGPROB_MISSES = 8
"""Replies without probabilities, from a server that never gave any, until labels are asked for in writing at once."""

_EMPTY = Completion(Reply("", "length"), has_thought=False, is_from_ollama=False)


class ServerClient:
    """Makes calls, and asks again for as long as a refusal or a poor reply shows a better way to ask.

    Make and use it inside one event loop.
    """

    def __init__(self, settings: ModelSettings, transport: HttpTransport | None = None) -> None:
        self._settings, self.capabilities = settings, Capabilities.of(settings)
        self.transport = transport or HttpTransport(settings)
        self._logprob_misses, self.has_given_probabilities, self._has_answered = 0, False, False
        self.context = ContextWindow(settings, self.transport)
        self.key_advice = f"The server did not take the key. {self.transport.credentials.advice}"

    async def close(self) -> None:
        await self.transport.close()

    async def ask(self, request: Request, account: BudgetAccount) -> tuple[Reply | None, Exception | None]:
        """Return the reply, if there is one to keep, and the reason to send no more calls, if there is one."""
        call, reply = CallCharges(account), None
        try:
            reply, stop = await self._ask(request, call)
            return reply, stop
        finally:
            await account.settle(call, reply)

    async def _ask(self, request: Request, call: CallCharges) -> tuple[Reply | None, Exception | None]:
        stop = None
        try:
            reply = await self._negotiate(request, call)
        except BudgetExhausted as exhausted:
            return None if call.is_blank else call.added_to(Reply("", "error", error=UNPAID)), exhausted
        except faults.TooLong as fault:
            reply = Reply("", "too_long", error=str(fault))
        except faults.Filtered as fault:
            reply = Reply("", "refused", error=str(fault))
        except faults.Transient as fault:
            attempts = self.capabilities.arguments.attempts
            reply = Reply("", "error", error=f"{fault} (attempt {attempts} of {attempts})")
        except faults.Fault as fault:
            reply = Reply("", "error", error=str(fault), http_status=fault.status)
            if isinstance(fault, faults.Fatal):
                call.account.close(fault)
                stop = EngineError(f"{self._advice(fault)} {fault}")
                reply = replace(reply, error=str(stop))
        if reply.error:
            reply = replace(reply, error=self.transport.credentials.hide(reply.error))
        return call.added_to(reply), stop

    def _advice(self, fault: faults.Fatal) -> str:
        if isinstance(fault, faults.WrongKey):
            return self.key_advice
        if isinstance(fault, faults.NoQuota):
            return "The account's quota or credit is used up. Run again when there is more."
        if "max price" in fault.message:
            return (
                "No host is as cheap as was asked. Under --max-cost, give the judge a `price` near that of its hosts."
            )
        if isinstance(fault, faults.CannotThink):
            return f"This API will not let {self._settings.model} think. Remove `thinking`, or choose another model."
        model, served = str(self._settings.model), self.context.served
        if served and plain_name(model) not in served:
            return f"{unknown('model', model, served, most=12)} Correct model."
        other = ', or for a classifier set api = "classify"' if self._settings.api == "chat" else ""
        return f"The server does not know {model!r} at this address. Correct model, or urls{other}."

    async def _negotiate(self, request: Request, call: CallCharges) -> Reply:
        """What a call learns holds for others only once it has led to a reply: a refusal may be the item's fault."""
        capabilities, lets_finish = self.capabilities, False
        in_writing = self._logprob_misses >= _MAX_LOGPROB_MISSES and not self.has_given_probabilities
        while True:
            attempt = replace(capabilities, top_logprobs=0) if in_writing else capabilities
            attempt = replace(attempt, lets_finish=True) if lets_finish else attempt
            body = attempt.body(request)
            try:
                completion = await self._send(request, body, capabilities, call)
            except faults.Rejected as refusal:
                capabilities = _after(refusal, capabilities, body)
                continue
            reply = completion.reply
            if reply.finish_reason == "refused":
                return reply
            if await self.context.has_cut(request, completion, capabilities, call):
                message = f"The server cut the prompt to fit its context, and counted {reply.prompt_tokens:,} tokens."
                error = f"{message} Raise {self.context.setting}."
                return replace(reply, finish_reason="too_long", label_logprobs=None, error=error)
            self.has_given_probabilities |= bool(reply.label_logprobs)
            self._logprob_misses += "logprobs" in body and not completion.has_thought and _possible_tokens(reply) < 2
            is_shortest = max_output_tokens(body) <= capabilities.min_tokens
            is_first_token = request.labels and is_shortest and not completion.has_thought
            if is_first_token and self._is_certain(reply, request):
                reply = replace(reply, finish_reason="stop")
            is_cut = reply.finish_reason == "length"
            if is_first_token and not (in_writing or lets_finish) and (step := self._next_step(reply, request)):
                in_writing, lets_finish = step == "write", step == "finish"
            elif is_cut and self._thought_took_budget(completion, capabilities) and _can_think_longer(attempt, request):
                capabilities = capabilities.with_more_thought()
            else:
                # A model that has done without room, and shows no thought now, was only stuck on this item.
                needs_thought = (
                    completion.has_thought or bool(self.capabilities.thought_budget) or not self._has_answered
                )
                self._adopt(capabilities, has_helped=needs_thought and not is_cut)
                self._has_answered |= not is_cut
                return replace(reply, label_logprobs=None) if lets_finish else reply

    async def _send(
        self, request: Request, body: dict[str, Any], capabilities: Capabilities, call: CallCharges
    ) -> Completion:
        """A budget that ran out is an empty reply, unless it was one token, which some servers never write."""
        try:
            return await self.transport.send(request, body, bool(capabilities.thought_budget), call)
        except faults.OutputLimitReached:
            if max_output_tokens(body) == capabilities.min_tokens == 1:
                raise
            return _EMPTY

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

    def _thought_took_budget(self, completion: Completion, capabilities: Capabilities) -> bool:
        """Whether thought took the budget. More would not help a reply that filled the context, or just ran on."""
        reply = completion.reply
        is_crowded = completion.has_thought and (
            not capabilities.thought_budget or (reply.thinking_tokens or 0) > capabilities.thought_budget
        )
        return (is_crowded or not reply.text.strip()) and not self.context.is_full(reply)

    def _adopt(self, learned: Capabilities, has_helped: bool) -> None:
        if learned is (known := self.capabilities):
            return
        self.capabilities = replace(
            learned,
            refused=known.refused | learned.refused,
            top_logprobs=min(known.top_logprobs, learned.top_logprobs),
            thought_budget=max(known.thought_budget, learned.thought_budget if has_helped else 0),
            may_grow=True,
            max_tokens=learned.max_tokens or known.max_tokens,
            min_tokens=max(known.min_tokens, learned.min_tokens),
            uses_thinking_fallback=known.uses_thinking_fallback or learned.uses_thinking_fallback,
            budget_field=(
                known if learned.budget_field == self._settings.habits.budget_field else learned
            ).budget_field,
        )


def _possible_tokens(reply: Reply) -> int:
    return sum(logprob > IMPOSSIBLE for _, logprob in reply.top_logprobs or ())


def _can_think_longer(capabilities: Capabilities, request: Request) -> bool:
    """Not at the server's limit, or where `extra_body` sets the budget: the same reply would be paid for again."""
    longer = capabilities.with_more_thought()
    return max_output_tokens(longer.body(request)) > max_output_tokens(capabilities.body(request))


def _after(refusal: faults.Rejected, capabilities: Capabilities, body: dict[str, Any]) -> Capabilities:
    """Return a better way to ask, or raise the refusal."""
    if isinstance(refusal, faults.TooLong) and capabilities.thought_budget > capabilities.arguments.thinking_tokens:
        return replace(capabilities, thought_budget=capabilities.thought_budget // 4, may_grow=False)
    if isinstance(refusal, faults.OutputLimitReached):
        return replace(capabilities, min_tokens=USUAL_MIN_TOKENS)
    if type(refusal) is not faults.Rejected:
        raise refusal
    if (learned := capabilities.after(refusal.message, body)) != capabilities:
        return learned
    raise faults.CannotThink(str(refusal)) if capabilities.may_fall_back(refusal.message) else refusal


class ServerEngine:
    """A client behind the interface of an engine. A dispatcher sends its requests."""

    def __init__(self, settings: ModelSettings, client: Callable[[ModelSettings], ServerClient] = ServerClient) -> None:
        self.batch_items, self.settings = max(128, 4 * settings.concurrency), settings
        self.client = wait_for(_connect(settings, client))
        self.context = self.client.context.tokens

    async def ask(self, request: Request, account: BudgetAccount) -> tuple[Reply | None, Exception | None]:
        return await self.client.ask(request, account)

    def answer(
        self, requests: Sequence[Request], allowance: float = math.inf
    ) -> Generator[tuple[int, Reply], None, None]:
        """Whatever ends the batch, the requests that are open are heard out, as they will be billed."""
        replies, stops, failures = SimpleQueue[tuple[int, Reply | None]](), list[Exception](), 0

        def is_wanted() -> bool:
            return not stops and failures < FAILURES_IN_A_ROW

        def deliver(index: int, reply: Reply | None, stop: Exception | None) -> None:
            nonlocal failures
            if stop:
                stops.append(stop)
            if reply:
                failures = failures + 1 if reply.finish_reason == "error" else 0
            replies.put((index, reply))

        with closing(Dispatcher(allowance)) as dispatcher:
            dispatcher.submit(
                self, [QueuedRequest(0, r, is_wanted, partial(deliver, at)) for at, r in enumerate(requests)]
            )
            for _ in requests:
                index, reply = replies.get()
                if reply:
                    yield index, reply
        self.context = self.client.context.tokens
        if fatal := next((stop for stop in stops if not isinstance(stop, BudgetExhausted)), None):
            raise fatal

    def close(self) -> None:
        wait_for(self.client.close())


async def _connect(settings: ModelSettings, new_client: Callable[[ModelSettings], ServerClient]) -> ServerClient:
    client = new_client(settings)
    try:
        await client.context.look_up()
    except BaseException:
        await client.close()
        raise
    if client.transport.is_llama_cpp and not settings.provider:
        # It ignores what it does not know, so no refusal would teach us its ways.
        await client.close()
        return await _connect(settings.model_copy(update={"provider": "llama.cpp"}), new_client)
    return client
