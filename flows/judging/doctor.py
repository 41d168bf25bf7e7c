"""`doctor`: tries the store and each judge, and says what to change. Its few calls are not stored."""

import math
import shutil
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Literal, NamedTuple

from judgehouse.flows.building.inputs import check_judge_names
from judgehouse.flows.building.named_heads import named_heads
from judgehouse.flows.judging.agenda import chosen_judges
from judgehouse.ingest.engines import Engine, Reply, identify, open_engine
from judgehouse.ingest.errors import JudgehouseError, unknown
from judgehouse.ingest.project import Project
from judgehouse.ingest.protocols import Case, Side, dialogues, read_judgment
from judgehouse.ingest.settings.schema import JudgeSettings
from judgehouse.ingest.store.database import hold_store, scalar
from judgehouse.ingest.store.migrate import format_version

_EASY = Case("doctor", "What is the capital of France?", (Side("Paris."), Side("A banana.")))
_CHARACTERS_PER_TOKEN = 3.5
_PROMPT_TOKENS = 200
"""About what our own words add to an item's."""


class Check(NamedTuple):
    subject: str
    check: str
    result: Literal["ok", "warning", "failed"]
    detail: str


def examine(project: Project, judges: tuple[str, ...]) -> Iterator[Check]:
    """Faulty settings are raised, as nothing else can be tried without them."""
    project.check()
    names = chosen_judges(project, judges)
    yield Check("project", "settings", "ok", f"Judges with a model: {len(project.settings.live_judges())}.")
    longest = 0
    try:
        with hold_store(project.store, "doctor") as store, store.open() as db:
            check_judge_names(db, project.settings)
            for benchmark in project.settings.benchmarks:
                named_heads(db, project, benchmark)
            texts = "concat(prompt, context, response_a, response_b, context_a, context_b)"
            longest = scalar(db, f"select max(length({texts})) from items where retired_at is null") or 0
            yield Check("project", "store", "ok", f"It opens, in format {format_version(db)}.")
        free, size = shutil.disk_usage(project.store).free, store.path.stat().st_size
        advice = f"{free / 1e9:.1f} GB free. A build needs about twice the store's {size / 1e9:.1f} GB."
        yield Check("project", "disk", "ok" if free > 2 * size + 1e8 else "warning", advice)
    except JudgehouseError as error:
        yield Check("project", "store", "failed", str(error))
    for name in names:
        settings = project.settings.judges[name]
        try:
            with closing(open_engine(settings, project.root, identify(settings, project.root))) as engine:
                yield from (Check(name, *found) for found in _examine_judge(project, settings, engine, longest))
        except JudgehouseError as error:
            yield Check(name, "model", "failed", str(error))


_Found = tuple[str, Literal["ok", "warning", "failed"], str]


def _examine_judge(project: Project, settings: JudgeSettings, engine: Engine, longest: int) -> Iterator[_Found]:
    direct = project.protocols["direct"]
    views, requests = zip(*((view, next(talk)[0]) for view, talk in dialogues(direct, _EASY)), strict=True)
    asked = [*requests, replace(requests[0], labels=(), max_tokens=24)]
    *labelled, written = (reply for _, reply in sorted(engine.answer(asked), key=lambda pair: pair[0]))
    served = getattr(engine, "served", None)
    misnamed = unknown("model", str(settings.model), served) if served and settings.model not in served else ""
    if error := next((reply.error for reply in (*labelled, written) if reply.error), None):
        yield "model", "failed", f"{misnamed} {error}".strip()
        return
    yield "model", "warning" if misnamed else "ok", misnamed or f"{settings.model} answers."
    yield _context(engine.context, longest)
    yield from _labels(labelled[0], direct.labels.keys(), is_server=bool(settings.urls))
    if not settings.thinking and (written.completion_tokens or 0) > len(written.text) + 8:
        yield (
            "thinking",
            "failed",
            "It thinks though told not to. Set thinking = true, or switch it off on the server.",
        )
    else:
        yield "thinking", "ok", "On, as the settings say." if settings.thinking else "Off."
    scores = [read_judgment(direct, view.x_first, [reply]).score for view, reply in zip(views, labelled, strict=True)]
    if None in scores:
        yield (
            "verdicts",
            "failed",
            f"Its reply {labelled[0].text[:60]!r} is no verdict. Use an instruction-tuned model.",
        )
    elif sum(score or 0 for score in scores) <= 0:
        yield "verdicts", "warning", "It misjudges a very easy pair. Try a larger model."
    else:
        yield "verdicts", "ok", "It judges an easy pair rightly."


def _context(context: int | None, longest: int) -> _Found:
    needed = round(longest / _CHARACTERS_PER_TOKEN) + _PROMPT_TOKENS
    if context is None:
        return ("context", "warning", f"The server does not say. The longest item needs about {needed:,} tokens.")
    if context < needed:
        return (
            "context",
            "warning",
            f"{context:,} tokens, and the longest item needs about {needed:,}. Raise max_model_len.",
        )
    return "context", "ok", f"{context:,} tokens."


def _labels(reply: Reply, labels: Collection[str], is_server: bool) -> Iterator[_Found]:
    if not reply.label_logprobs:
        yield ("probabilities", "warning", "None came, so verdicts are read from text. Enable logprobs on the server.")
        return
    yield "probabilities", "ok", "Each label has one."
    strays = [t for t, logprob in reply.top_logprobs or [] if logprob > -9000 and t.strip() and t.strip() not in labels]
    share = sum(map(math.exp, reply.label_logprobs.values()))
    if is_server and strays:
        advice = "The server ignores structured_outputs, so an unlisted label gets only a bound. vLLM honours it."
        yield "constraint", "warning", f"The labels hold {share:.0%} of the probability. {advice}"
    else:
        yield "constraint", "ok", "Only the labels can be answered."
