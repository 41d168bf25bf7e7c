"""A frozen head, ready to score."""

import asyncio
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Self

from judgehouse.flows.decide.predict import read_new_items
from judgehouse.flows.judge.scorer import Score, Scorer
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.usage import UsageTracker
from judgehouse.ingest.errors import InputError, os_errors
from judgehouse.ingest.forks import in_forked_child
from judgehouse.ingest.readers import sources_of
from judgehouse.ingest.readers.files.memory import is_empty, item_places
from judgehouse.uses.arguments import Data, read_options

_TASKS_AT_ONCE = 64

Text = str | Sequence[Mapping[str, Any]]
"""A text, or a conversation as a list of messages."""


class Judge:
    """Get one from `Project.judge`. It reuses and keeps calls, and adds nothing to a benchmark.

    Threads, tasks and forked processes may share one, and it works while a command holds the store.
    """

    def __init__(self, scorer: Scorer, reporter: Reporter) -> None:
        self.name, self.head_id = scorer.judge, scorer.head_id
        self._scorer, self._reporter = scorer, reporter
        self._start_pool()
        in_forked_child(self._start_pool)
        self._release = weakref.finalize(self, scorer.close)

    def score(self, *, prompt: Text, **fields: Any) -> Score:
        """Score one item. The fields are a file's: `response_a` and `response_b`, or `response`, `references`.

        `faithful` needs a `context`. An empty one says that there is none, or that the material is in the prompt.
        """
        return self.score_many(_one_row(prompt, fields), map=_map_of(fields))[0]

    def score_many(self, rows: Data, *, map: Mapping[str, str] | None = None) -> list[Score]:
        """Score each row, in order. An empty row has no verdict. A bad one raises InputError before any call."""
        self._check_open()
        with os_errors():
            sources = sources_of(rows)
            items = read_new_items(sources, reading := read_options(map).with_criteria(self._scorer.criteria))
            self._scorer.check_context(items, reading, self._reporter)
            places = item_places(sources, items)
            scores = self._scorer.score_many(items, tracker := UsageTracker())
        if tracker.failed_calls:
            self._reporter.warn(tracker.failed_calls)
        return [self._scorer.no_score("skipped") if place is None else scores[place] for place in places]

    async def ascore(self, *, prompt: Text, **fields: Any) -> Score:
        """Do as `score` does, without blocking the event loop."""
        return (await self.ascore_many(_one_row(prompt, fields), map=_map_of(fields)))[0]

    async def ascore_many(self, rows: Data, *, map: Mapping[str, str] | None = None) -> list[Score]:
        """Do as `score_many` does, without blocking the event loop."""
        self._check_open()
        return await asyncio.get_running_loop().run_in_executor(self._pool, partial(self.score_many, rows, map=map))

    def close(self) -> None:
        """Free its models and connections. A `with` block does so too."""
        self._pool.shutdown()
        self._release()

    def _start_pool(self) -> None:
        # The event loop's own pool has only a few threads, and these mostly wait on a server.
        self._pool = ThreadPoolExecutor(_TASKS_AT_ONCE, "judgehouse")

    def _check_open(self) -> None:
        if not self._release.alive:
            raise InputError("This judge is closed. Get another from `project.judge`.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Judge {self.name}, {self.head_id or 'not validated'}>"


def _map_of(fields: Mapping[str, Any]) -> dict[str, str]:
    """One retrieval that found nothing is no mistake."""
    context = fields.get("context")
    return {"context": ""} if isinstance(context, str | list | tuple) and not context else {}


def _one_row(prompt: Text, fields: Mapping[str, Any]) -> list[dict[str, Any]]:
    if is_empty(row := {"prompt": prompt, **fields}):
        raise InputError(f"There is nothing to score: no value was given for {' or '.join(row)}.")
    return [row]
