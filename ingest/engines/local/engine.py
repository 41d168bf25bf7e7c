"""The engine for a local model. It turns requests into jobs of tokens for a runner, and their outputs into replies."""

import math
from bisect import bisect_right
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Protocol

from judgehouse.ingest.engines import thoughts
from judgehouse.ingest.engines.base import Reply, Request
from judgehouse.ingest.engines.labels import likeliest, log_sum
from judgehouse.ingest.engines.local.prompter import Prompter, UnfitRequestError, opens_thought


@dataclass(frozen=True)
class Job:
    """A request in tokens."""

    tokens: list[int]
    read: tuple[int, ...] = ()
    """Token ids whose log-probabilities as the next token are wanted. With none, text is generated."""
    max_tokens: int = 1
    temperature: float = 0.0
    seed: int = 0
    group: str = ""


@dataclass(frozen=True)
class JobOutput:
    tokens: Sequence[int] = ()
    """What was generated, a stop token included."""
    stopped: bool = True
    """False if the budget ended the text."""
    logprobs: Sequence[float] = ()
    """One for each of the job's `read`."""


class Runner(Protocol):
    """A loaded model that works on tokens."""

    context: int

    def fits(self, job: Job) -> bool:
        """Whether the context has room for the prompt and the whole budget."""

    def run(self, jobs: Sequence[Job]) -> Generator[tuple[int, JobOutput], None, None]:
        """Yield each job's index and output as it finishes. Raises RuntimeError if the model fails."""

    def close(self) -> None:
        """Free the model's memory."""


def prefix_order(jobs: Sequence[Job]) -> list[int]:
    """Order the jobs group by group, and within one so that neighbours share the longest prefixes."""
    ranks = {group: rank for rank, group in enumerate(dict.fromkeys(job.group for job in jobs))}
    return sorted(range(len(jobs)), key=lambda index: (ranks[jobs[index].group], jobs[index].tokens))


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
        labels = [token for spelled in self.prompter.label_tokens(request.labels).values() for token in spelled]
        if not labels:
            return ()
        return tuple(dict.fromkeys((*labels, *self.prompter.header_tokens, *self.prompter.refusal_tokens)))

    def _advance(self, call: _Call, output: JobOutput) -> _Call | Reply:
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

    def _label_reply(self, call: _Call, output: JobOutput) -> _Call | Reply:
        if not all(map(math.isfinite, output.logprobs)):
            return Reply("", "error", error='The logits overflowed. Set engine_args.dtype to "float32".')
        logprobs = dict(zip(call.job.read, output.logprobs, strict=True))
        label_tokens = self.prompter.label_tokens(call.request.labels)
        by_label = {label: log_sum([logprobs[token] for token in tokens]) for label, tokens in label_tokens.items()}
        headers = {token: logprobs.pop(token) for token in self.prompter.header_tokens}
        if headers and log_sum(headers.values()) > log_sum(by_label.values()):
            return self._past_header(call, max(headers, key=headers.__getitem__))
        # The opener of a refusal is worth storing only where it is likelier than some label.
        weakest, of_labels = min(by_label.values()), {token for spelled in label_tokens.values() for token in spelled}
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
