"""Answers requests with any runner: tokenises them, and reads replies out of what it computed."""

import math
from bisect import bisect_right
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from judgehouse.ingest.engines import thoughts
from judgehouse.ingest.engines.base import Reply, Request
from judgehouse.ingest.engines.labels import likeliest, log_sum
from judgehouse.ingest.engines.local.jobs import Job, Output, Runner
from judgehouse.ingest.engines.local.prompter import Prompter, UnfitRequestError, opens_thought


@dataclass(frozen=True)
class _Call:
    """A request under way."""

    request: Request
    job: Job
    prompt_tokens: int
    in_thought: bool
    """The prompt itself opened a thought."""


class LocalEngine:
    """With a `thought_budget`, a label request first generates its thought, then reads the labels."""

    def __init__(self, runner: Runner, prompter: Prompter, thought_budget: int, batch_items: int) -> None:
        self.runner = runner
        self.prompter = prompter
        self.context: int | None = runner.context
        self.batch_items = batch_items
        self._thought_budget = thought_budget

    def answer(
        self, requests: Sequence[Request], allowance: float = math.inf
    ) -> Generator[tuple[int, Reply], None, None]:
        calls: dict[int, _Call] = {}
        for index, request in enumerate(requests):
            begun = self._begin(request)
            if isinstance(begun, Reply):
                yield index, begun
            else:
                calls[index] = begun
        try:
            while calls:
                yield from self._round(calls)
        except (RuntimeError, MemoryError) as error:
            for index in calls:
                yield index, Reply("", "error", error=f"The model failed: {first_line(error)}")

    def close(self) -> None:
        self.runner.close()

    def _round(self, calls: dict[int, _Call]) -> Generator[tuple[int, Reply], None, None]:
        """Run each call's job. A call that is answered leaves `calls`; the others get their next job."""
        indices = list(calls)
        with closing(self.runner.run([call.job for call in calls.values()])) as outputs:
            for position, output in outputs:
                index = indices[position]
                outcome = self._advance(calls[index], output)
                if isinstance(outcome, Reply):
                    del calls[index]
                    yield index, outcome
                else:
                    calls[index] = outcome

    def _begin(self, request: Request) -> _Call | Reply:
        try:
            prompt = self.prompter.render(request.chat)
            read = self._label_ids(request)
        except UnfitRequestError as error:
            return Reply("", "error", error=str(error))
        job = Job(
            tokens=self.prompter.encode(prompt),
            read=() if self._thought_budget else read,
            max_tokens=self._thought_budget + (1 if request.labels else request.max_tokens),
            temperature=request.temperature,
            seed=request.seed,
            group=request.group,
        )
        if not self.runner.fits(job):
            return _too_long(job)
        return _Call(request, job, len(job.tokens), opens_thought(prompt))

    def _label_ids(self, request: Request) -> tuple[int, ...]:
        """The labels' tokens, and those that would show that the reply does not begin here, or is a refusal."""
        labels = [token for own in self.prompter.label_tokens(request.labels).values() for token in own]
        if not labels:
            return ()
        return tuple(dict.fromkeys((*labels, *self.prompter.header_tokens, *self.prompter.refusal_tokens)))

    def _advance(self, call: _Call, output: Output) -> _Call | Reply:
        if call.job.read:
            return self._label_reply(call, output)
        tokens = list(output.tokens)
        text = self._text(call, tokens)
        thinking = bool(self._thought_budget)
        start = thoughts.reply_start(text, thinking)
        if call.request.labels and start is not None and (output.stopped or start < len(text)):
            # The labels are read at the token that holds the reply's first character.
            ends = range(1, len(tokens))
            kept = bisect_right(ends, start, key=lambda end: len(self._text(call, tokens[:end])))
            job = Job(call.job.tokens + tokens[:kept], self._label_ids(call.request), group=call.job.group)
            return replace(call, job=job)
        return Reply(
            thoughts.without_thought(text, thinking),
            "stop" if output.stopped else "length",
            prompt_tokens=call.prompt_tokens,
            completion_tokens=len(tokens),
        )

    def _text(self, call: _Call, tokens: list[int]) -> str:
        return (thoughts.OPEN if call.in_thought else "") + self.prompter.decode(tokens)

    def _label_reply(self, call: _Call, output: Output) -> _Call | Reply:
        if not all(map(math.isfinite, output.logprobs)):
            return Reply("", "error", error='The logits overflowed. Set engine_args.dtype to "float32".')
        logprobs = dict(zip(call.job.read, output.logprobs, strict=True))
        label_tokens = self.prompter.label_tokens(call.request.labels)
        by_label = {label: log_sum([logprobs[token] for token in tokens]) for label, tokens in label_tokens.items()}
        headers = {token: logprobs.pop(token) for token in self.prompter.header_tokens}
        if headers and log_sum(headers.values()) > log_sum(by_label.values()):
            return self._past_header(call, max(headers, key=headers.__getitem__))
        # The opener of a refusal is worth storing only where it is likelier than some label.
        weakest, of_labels = min(by_label.values()), {token for own in label_tokens.values() for token in own}
        kept = {token: logprob for token, logprob in logprobs.items() if token in of_labels or logprob > weakest}
        return Reply(
            likeliest(by_label),
            "stop",
            label_logprobs=by_label,
            top_logprobs=[(self.prompter.token_name(token), logprob) for token, logprob in kept.items()],
            prompt_tokens=call.prompt_tokens,
            completion_tokens=len(call.job.tokens) - call.prompt_tokens + 1,
        )

    def _past_header(self, call: _Call, opener: int) -> _Call | Reply:
        """The model would open a header, so the labels' odds here say nothing. Read them after an empty thought."""
        skip = self.prompter.no_thought
        if skip[:1] != [opener] or len(call.job.tokens) > call.prompt_tokens:
            advice = "Choose another model." if self._thought_budget else "Set thinking = true."
            name = self.prompter.token_name(opener)
            return Reply("", "error", error=f"The model writes {name} where its verdict should be. {advice}")
        job = replace(call.job, tokens=call.job.tokens + skip)
        return replace(call, job=job) if self.runner.fits(job) else _too_long(job)


def _too_long(job: Job) -> Reply:
    return Reply(
        "", "too_long", error=f"{len(job.tokens)} prompt tokens and {job.max_tokens} to write exceed the context."
    )


def first_line(error: BaseException) -> str:
    """Libraries explain at length; the first line names the cause."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(". ")
