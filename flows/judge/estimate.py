"""`plan`: what a run would cost and what its gates could detect, worked out from the store with no model call."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache, partial
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.build.named_heads import experts_for, is_foreign, named_heads, read_document
from judgehouse.flows.judge.effort import Shortlist
from judgehouse.flows.judge.run_plan import EarlyStoppingTask, RunPlan, RunScope, Task, chosen_benchmarks, make_run_plan
from judgehouse.flows.load.named_files import read_benchmark_files
from judgehouse.flows.load.rereading import Misread
from judgehouse.flows.messages.batches import to_collect
from judgehouse.flows.messages.gates import outlook
from judgehouse.flows.messages.phrases import naming
from judgehouse.flows.messages.runs import plan_in_words
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import open_session
from judgehouse.flows.targets import criterion_targets, judged_targets
from judgehouse.heads.error_models import as_reliability
from judgehouse.heads.lending import relation_for, reliability_for
from judgehouse.ingest.engines import Reply, Request, identify
from judgehouse.ingest.engines.server.costs import Pricing
from judgehouse.ingest.engines.server.prompt_cache import PromptCache
from judgehouse.ingest.engines.token_counter import TokenCounter, open_token_counter
from judgehouse.ingest.errors import JudgehouseError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols import Dialogue
from judgehouse.ingest.store.backlog import Backlog, Need, backlog_sizes, count_calls, past_usage
from judgehouse.ingest.store.batches import open_batches, pending_calls
from judgehouse.ingest.store.benchmarks import benchmark_names
from judgehouse.ingest.store.calls import stored_replies
from judgehouse.ingest.store.database import select
from judgehouse.ingest.store.experts import make_experts
from judgehouse.ingest.store.heads import current_heads
from judgehouse.ingest.store.writer import Store

ITEMS_TO_WALK = 2000
"""A larger backlog is estimated from so many of its items, evenly spread."""

THOUGHT_TOKENS = {"minimal": 64, "low": 256, "medium": 768, "high": 2048, "xhigh": 4096, "max": 4096}
"""Our guess at a thought, for each `reasoning_effort`."""

_JSON_TOKENS = 8
_SENT_TOGETHER = 256
_TYPICAL_CLAIMS = "1. A claim of the usual length.\n2. Another one of the usual length.\n3. And the last.\n"


_SIZES = """
    select benchmark, count(distinct prompt_id) as prompts,
        list(distinct system_a) || list(distinct system_b) as systems
    from items where retired_at is null and system_a is not null and list_contains(?, benchmark)
    group by benchmark order by benchmark
"""


@dataclass
class _Tally:
    """The calls of one task. `seen` is shared by all tasks, as equal requests are one call."""

    stored: int = 0
    """Calls that are stored, though their judgments are not yet."""
    missing: int = 0
    pending: int = 0
    """Calls that are in an open batch."""
    too_long: int = 0
    prompt_tokens: float = 0
    completion_tokens: float = 0
    cost: float = 0
    seen: set[str] = field(default_factory=set)


class _DryRun:
    """Takes dialogues through their rounds, making up a typical reply wherever the store has none."""

    def __init__(self, db: DuckDBPyConnection, project: ProjectDir, judge: str, batched: Collection[str] = ()) -> None:
        self.db, self.project, self.settings = db, project, project.settings.judges[judge]
        self.model, self._is_chat = identify(self.settings, project.root), project.form_of(judge) == "chat"
        self.usage, self.pricing = past_usage(db, self.model.model_id), Pricing(self.settings, judge in batched)
        self._cache = PromptCache() if self.settings.habits.cache == "marked" and judge not in batched else None
        self.has_batches = bool(batched or open_batches(db))
        self._pending, self._cache_shares = pending_calls(db), dict[str, tuple[float, float]]()

    @cached_property
    def token_counter(self) -> TokenCounter:
        return open_token_counter(self.settings, self.project.root, self.model, self.usage.characters_per_token)

    def walk(self, dialogues: Iterable[Dialogue], tally: _Tally) -> None:
        waiting = [(dialogue, next(dialogue)) for dialogue in dialogues]
        while waiting:
            ids = [request.call_id(self.model) for _, needed in waiting for request in needed]
            stored = stored_replies(self.db, ids, without=["error"])
            self._rehearse([request for _, needed in waiting for request in needed], stored.keys() | tally.seen)
            asked, waiting = waiting, []
            for dialogue, needed in asked:
                with suppress(StopIteration):
                    waiting.append(
                        (dialogue, dialogue.send([self._reply(request, stored, tally) for request in needed]))
                    )

    def _rehearse(self, requests: list[Request], known: set[str]) -> None:
        """Work out what the provider's cache will save. Only requests that are sent near each other share a prefix."""
        new = list({r.request_id: r for r in requests if self._cache and r.call_id(self.model) not in known}.values())
        for start in range(0, len(new), _SENT_TOGETHER):
            assert self._cache
            for request, read, written in self._cache.rehearse(new[start : start + _SENT_TOGETHER]):
                self._cache_shares[request.request_id] = read, written

    def _reply(self, request: Request, stored: dict[str, Reply], tally: _Tally) -> Reply:
        call_id = request.call_id(self.model)
        is_new = call_id not in tally.seen
        tally.seen.add(call_id)
        if call_id in stored:
            tally.stored += is_new
            return stored[call_id]
        tokens = self.token_counter.tokens(request)
        if self.token_counter.context and tokens + request.max_tokens > self.token_counter.context:
            tally.too_long += is_new
            return Reply("", "too_long")
        written = self._completion_tokens(request)
        if is_new and call_id in self._pending:
            tally.pending += 1
        elif is_new:
            tally.missing += 1
            tally.prompt_tokens += tokens
            tally.completion_tokens += written
            tally.cost += self.pricing.expected(tokens, written, *self._cache_shares.get(request.request_id, ()))
        shown = min(written, request.max_tokens / 4) if self.settings.thinks else written
        # The call's id makes each made-up text differ, as real ones would.
        return Reply(f"{_TYPICAL_CLAIMS}{call_id}{' word' * max(int(shown) - 40, 0)}", "stop")

    def _completion_tokens(self, request: Request) -> float:
        """As many as this model's stored calls took. Before there are any, it is a guess."""
        if not self._is_chat:
            return 0
        settings = self.settings
        thought = THOUGHT_TOKENS[settings.effort or "medium"] if settings.thinks else 0
        if request.labels:
            return self.usage.verdict_tokens or thought + (_JSON_TOKENS if settings.writes_verdicts else 1)
        written = self.usage.written_tokens or thought + request.max_tokens / 4
        return written if thought else min(written, request.max_tokens)


def plan(project: ProjectDir, run_scope: RunScope, margin: float | None, reporter: Reporter) -> list[dict[str, Any]]:
    """Return a row for each task. Like a run, it first reads the files. With no margin, it leaves gates out."""
    with open_session(project, "plan", reporter) as session:
        named = [name for name in project.settings.benchmarks if name in (run_scope.benchmarks or [name])]
        read_benchmark_files(project, session.store, named, reporter)
        unanswered = [name for name in named if project.settings.answering(name) and not run_scope.drawn]
        for name in unanswered:
            reporter.warn(
                f"{name}: a run first has {' and '.join(project.settings.answering(name))} answer its questions. "
                "Neither that nor the judging of their new answers is counted here."
            )
        with session.store.open() as db:
            stored = benchmark_names(db)
            wanted = tuple(name for name in run_scope.benchmarks if name in stored or name not in unanswered)
            if unanswered and not (wanted if run_scope.benchmarks else stored):
                return []
            chosen = chosen_benchmarks(db, project, wanted, reporter)
            run_plan = make_run_plan(db, project, chosen, run_scope, reporter)
            judged = filter(project.needs_a_judge, (entry["benchmark"] for entry in chosen))
            for line in () if margin is None else _gate_outlooks(db, project, judged, margin):
                reporter.say(line)
            for shortlist in run_plan.shortlists:
                reporter.say(shortlist.sentence)
            if batches := open_batches(db):
                reporter.say(to_collect(batches))
            return estimate(db, project, run_plan)


def report_reread(project: ProjectDir, store: Store, reread: Misread, reporter: Reporter) -> None:
    """Say what it will take to judge a benchmark whose rows `add` has read anew."""
    reporter.say(
        f"Rows that an earlier release read otherwise, and that are now read anew: {len(reread.rows):,}. "
        "Their splits and labels follow."
    )
    run_scope = RunScope((reread.benchmark,))
    try:
        with store.open() as db:
            chosen = chosen_benchmarks(db, project, run_scope.benchmarks, Reporter())
            reporter.say(
                plan_in_words(estimate(db, project, make_run_plan(db, project, chosen, run_scope, Reporter())))
            )
    except JudgehouseError as error:
        reporter.warn(f"The calls that they need cannot be counted: {error}")


def estimate(db: DuckDBPyConnection, project: ProjectDir, run_plan: RunPlan) -> list[dict[str, Any]]:
    """Return a row for each task, with its calls, tokens, cost and time."""
    # Only a few are kept, as each may hold a tokenizer.
    dry_run_of = lru_cache(maxsize=8)(partial(_DryRun, db, project, batched=run_plan.batched))
    rows, seen = [], set[str]()
    for task, basis, share in _tasks(db, project, run_plan):
        row = _plan_task(dry_run_of(task.judge), task, _Tally(seen=seen), share)
        if task.scope.labelled is not True or row["stored"] or row["items"]:
            rows.append(row | {"basis": basis or row["basis"]})
    return rows


def has_backlog(db: DuckDBPyConnection, project: ProjectDir, run_plan: RunPlan) -> bool:
    """Whether it has any item to judge."""
    needs = []
    for task, _, _ in _tasks(db, project, run_plan):
        model = identify(project.settings.judges[task.judge], project.root)
        experts = make_experts(project, task.scope.benchmark, task.judge, model, task.protocols)
        needs.append(Need(task.scope, [expert.expert_id for expert in experts]))
    return any(backlog_sizes(db, needs, ["error"]))


def _tasks(db: DuckDBPyConnection, project: ProjectDir, run_plan: RunPlan) -> list[tuple[Task, str, float]]:
    tasks = [(task, "", 1.0) for task in run_plan.tasks]
    tasks += [(_trial(db, project, shortlist), "trial", 1) for shortlist in run_plan.shortlists if shortlist.is_due]
    return tasks + [entry for stopping in run_plan.early_stopping for entry in _of_heads(project, stopping)]


def estimate_dialogues(
    db: DuckDBPyConnection, project: ProjectDir, work: Iterable[tuple[str, Iterable[Dialogue]]], basis: str = "exact"
) -> list[dict[str, Any]]:
    """Return the calls, tokens and cost of each judge's dialogues, in the columns of `estimate`."""
    rows, seen, dry_run_of = [], set[str](), cache(partial(_DryRun, db, project))
    for judge, dialogues in work:
        dry_run_of(judge).walk(dialogues, tally := _Tally(seen=seen))
        cost = tally.cost if project.settings.judges[judge].tariff else None
        rows.append(vars(tally) | {"judge": judge, "basis": basis, "cost": cost})
    return rows


def _trial(db: DuckDBPyConnection, project: ProjectDir, shortlist: Shortlist) -> Task:
    # It brings in SciPy, which a plan without a trial need not wait for.
    from judgehouse.flows.judge.trial import ProtocolTrial

    trial = ProtocolTrial(db, project, shortlist)
    return (trial.draw() or trial).task._replace(protocols=shortlist.left)


def _of_heads(project: ProjectDir, stopping: EarlyStoppingTask) -> Iterator[tuple[Task, str, float]]:
    """Yield tasks, each with its basis and the share of its items that will be asked about.

    What stopping will save shows only as replies come. A jury that learns states what it passes on.
    """
    benchmark, needs = stopping.scope.benchmark, dict[tuple[str, float], dict[str, None]]()
    for head in stopping.heads:
        members = {expert.judge for expert in head.needed}
        models = {name: identify(project.settings.judges[name], project.root) for name in members}
        experts_for(project, head, project.criteria(benchmark), project.guidelines(benchmark), models)
        for expert in head.needed:
            name, pooling, share = "/".join(expert.name), head.pooling, 1.0
            if len(head.juries) == max(len(head.criteria), 1) and name not in pooling.ask:
                share = pooling.passed_on if name in pooling.then else 0
            needs.setdefault((expert.judge, share), {})[expert.protocol] = None
    for (judge, share), protocols in needs.items():
        if share:
            yield Task(judge, stopping.scope, list(protocols)), "at most" if share == 1 else "estimated", share


def _plan_task(dry_run: _DryRun, task: Task, tally: _Tally, share: float) -> dict[str, Any]:
    db, project, settings, benchmark = dry_run.db, dry_run.project, dry_run.settings, task.scope.benchmark
    experts = {e.expert_id: e for e in make_experts(project, benchmark, task.judge, dry_run.model, task.protocols)}
    backlog = Backlog(db, task.scope, list(experts), ["error"])
    every = -(-len(backlog) // ITEMS_TO_WALK) or 1
    entries = list(backlog.entries(project.guidelines(benchmark), every))
    dry_run.walk(
        (dialogue for e in entries for expert_id in e.lacking for dialogue in experts[expert_id].dialogues(e.case)),
        tally,
    )
    scale = share * len(backlog) / max(len(entries), 1)
    prompt, completion = tally.prompt_tokens * scale, tally.completion_tokens * scale
    is_guess = tally.missing and (settings.thinks or not all(e.has_fixed_calls for e in experts.values()))
    counts, speed = count_calls(db, task.scope, task.judge, list(experts)), dry_run.usage.tokens_per_second
    return {
        "benchmark": benchmark,
        "judge": task.judge,
        "protocols": len(experts),
        "items": round(share * len(backlog)),
        "stored": counts.stored + round(tally.stored * scale),
        "missing": round(tally.missing * scale),
        "outdated": counts.outdated,
        "too_long": counts.too_long + round(tally.too_long * scale),
        "prompt_tokens": round(prompt),
        "completion_tokens": round(completion),
        "cost": tally.cost * scale if settings.tariff else None,
        "seconds": round((prompt + completion) / speed) if speed else None if tally.missing else 0,
        "basis": "estimated" if every > 1 or is_guess else "counted",
        **({"pending": round(tally.pending * scale)} if dry_run.has_batches else {}),
    }


def _gate_outlooks(
    db: DuckDBPyConnection, project: ProjectDir, benchmarks: Iterable[str], margin: float
) -> Iterator[str]:
    """Say what gates will be able to detect. Benchmarks of one size that no labels have measured share a sentence."""
    unmeasured = defaultdict(list)
    for size in select(db, _SIZES, list(benchmarks)):
        name = size["benchmark"]
        fitted = (read_document(stored, name) for stored in current_heads(db, name))
        heads = named_heads(db, project, name) or {head.judge: head for head in fitted if head.validated}
        for judge, head in heads.items():
            foreign = is_foreign(project, head, name, size["systems"])
            if not head.criteria:
                yield outlook([name], judge, size["prompts"], reliability_for(head, foreign), margin)
            for target in judged_targets(criterion_targets(project.criteria(name))) if head.criteria else ():
                reliability = as_reliability(relation) if (relation := relation_for(head, target, foreign)) else None
                yield outlook([naming(name, ", for", target.name)], judge, size["prompts"], reliability, margin)
        if not heads:
            unmeasured[size["prompts"]].append(name)
    for prompts, names in unmeasured.items():
        yield outlook(names, "any judge", prompts, None, margin)
