"""`doctor`: tries the store and each judge, and says what to change. Its few calls are not stored."""

import math
import shutil
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import replace
from http import HTTPStatus
from typing import Literal, NamedTuple

from judgehouse.flows.build.inputs import check_judge_names
from judgehouse.flows.build.named_heads import named_heads
from judgehouse.flows.judge.backends import Backend, EasyItem, easy_protocol
from judgehouse.flows.judge.run_plan import chosen_judges
from judgehouse.flows.messages.runs import PRICE_TO_FILL_IN
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.engines import Engine, Reply, open_engine
from judgehouse.ingest.engines.labels import IMPOSSIBLE
from judgehouse.ingest.engines.server.access import endpoint_notice
from judgehouse.ingest.engines.server.engine import ServerEngine
from judgehouse.ingest.engines.server.replies import plain_name
from judgehouse.ingest.errors import JudgehouseError, unknown
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.store.database import scalar
from judgehouse.ingest.store.upgrade.migrate import format_version
from judgehouse.ingest.store.writer import hold_store

_CHARACTERS_PER_TOKEN = 3.5
_PROMPT_TOKENS = 200
"""About what our own words add to an item's."""


class Diagnosis(NamedTuple):
    """One row of `doctor`."""

    subject: str
    check: str
    result: Literal["ok", "warning", "failed"]
    detail: str


def examine(project: ProjectDir, judges: tuple[str, ...], reporter: Reporter) -> Iterator[Diagnosis]:
    """Faulty settings are raised, as nothing else can be tried without them."""
    project.check()
    names = chosen_judges(project, judges)
    yield Diagnosis("project", "settings", "ok", f"Judges with a model: {len(project.settings.live_judges())}.")
    longest = 0
    try:
        with hold_store(project.store, "doctor") as store, store.open() as db:
            check_judge_names(db, project.settings)
            for benchmark in project.settings.benchmarks:
                named_heads(db, project, benchmark)
            texts = "concat(prompt, context, response_a, response_b, context_a, context_b)"
            longest = scalar(db, f"select max(length({texts})) from items where retired_at is null") or 0
            yield Diagnosis("project", "store", "ok", f"It opens, in format {format_version(db)}.")
        free, size = shutil.disk_usage(project.store).free, store.path.stat().st_size
        advice = f"{free / 1e9:.1f} GB free. A build needs about twice the store's {size / 1e9:.1f} GB."
        yield Diagnosis("project", "disk", "ok" if free > 2 * size + 1e8 else "warning", advice)
    except JudgehouseError as error:
        yield Diagnosis("project", "store", "failed", str(error))
    for name in names:
        settings = project.settings.judges[name]
        try:
            if notice := endpoint_notice(settings):
                reporter.warn(notice)
            backend = Backend(settings, project.root, reporter)
            with closing(open_engine(settings, project.root, backend.model)) as engine:
                is_chat, easy = backend.form == "chat", backend.easy_item
                rows = _examine_chat(settings, engine, easy, longest) if is_chat else _examine_other(backend, engine)
                yield from (Diagnosis(name, *row) for row in rows)
        except JudgehouseError as error:
            yield Diagnosis(name, "model", "failed", str(error))


_Row = tuple[str, Literal["ok", "warning", "failed"], str]
"""A diagnosis without its subject."""


def _examine_other(backend: Backend, engine: Engine) -> Iterator[_Row]:
    """What a function's value means depends on its benchmark, so it only has to return one."""
    easy, settings = backend.easy_item, backend.settings
    replies = [
        [reply for _, reply in sorted(engine.answer(asked), key=lambda pair: pair[0])] for asked in easy.requests
    ]
    if failed := next((reply for some in replies for reply in some if reply.error), None):
        yield "model", "failed", str(failed.error)
        return
    yield "model", "ok", f"{settings.model or settings.function} answers, under the protocol {easy.expert.name}."
    if settings.habits.prices:
        yield _price(settings)
    if backend.form != "function":
        yield _verdicts(easy, replies)


def _examine_chat(settings: ModelSettings, engine: Engine, easy: EasyItem, longest: int) -> Iterator[_Row]:
    direct, requests = easy_protocol(), [request for (request,) in easy.requests]
    asked = [*requests, replace(requests[0], labels=(), max_tokens=24)]
    *labelled, written = replies = [reply for _, reply in sorted(engine.answer(asked), key=lambda pair: pair[0])]
    server = engine.client if isinstance(engine, ServerEngine) else None
    settings = server.capabilities.settings if server else settings
    context_setting = server.context.setting if server else "max_model_len"
    # Azure lists no deployments, and a hosted provider not every alias.
    served = server.context.served if server and not settings.habits.prices else {}
    is_listed = not served or plain_name(str(settings.model)) in served or settings.provider == "llama.cpp"
    misnamed = "" if is_listed else unknown("model", str(settings.model), served, most=12)
    if server and (notice := server.context.shutdown_notice):
        yield "shutdown", "warning", notice
    if any(reply.finish_reason == "too_long" for reply in replies):
        yield "context", "failed", f"Not even a very short item fits. Raise {context_setting}."
        return
    if failed := next((reply for reply in replies if reply.error), None):
        # A run goes on after a 403, which may be about one item. These items are harmless.
        advice = server.key_advice if server and failed.http_status == HTTPStatus.FORBIDDEN else misnamed
        yield "model", "failed", f"{advice} {failed.error}".strip()
        return
    yield "model", "warning" if misnamed else "ok", misnamed or f"{settings.model} answers."
    yield _context(engine.context, longest, context_setting, is_hosted=bool(settings.habits.prices))
    yield from _labels(labelled[0], direct.labels.keys(), settings, bool(server and server.has_given_probabilities))
    yield _thinking(settings, written, was_given_room=bool(server and server.capabilities.thought_budget))
    if settings.habits.prices:
        yield _price(settings)
    yield _verdicts(easy, [[reply] for reply in labelled])


def _verdicts(easy: EasyItem, replies: list[list[Reply]]) -> _Row:
    scores, item = [judgment.score for judgment in easy.read(replies)], "pair" if easy.case.sides[1:] else "answer"
    if None in scores:
        advice = "Use an instruction-tuned model."
        return "verdicts", "failed", f"Its reply {replies[0][0].text[:60]!r} is no verdict. {advice}"
    if sum(score or 0 for score in scores) <= 0:
        return "verdicts", "warning", f"It misjudges a very easy {item}. Try a larger model."
    return "verdicts", "ok", f"It judges an easy {item} rightly."


def _thinking(settings: ModelSettings, written: Reply, was_given_room: bool) -> _Row:
    if settings.thinks:
        return "thinking", "ok", "On, as the settings say." if settings.thinking else "On, with room for it."
    advice = "Name its provider, or switch thinking off on the server. To keep it, set thinking = true."
    if was_given_room:
        return "thinking", "warning", f"It thinks though told not to, and is given room to. {advice}"
    if (written.completion_tokens or 0) > len(written.text) + 8:
        return (
            "thinking",
            "failed",
            "It thinks though told not to. Set thinking = true, or switch it off on the server.",
        )
    return "thinking", "ok", "Off."


def _price(settings: ModelSettings) -> _Row:
    if not (price := settings.tariff):
        return "price", "warning", f"None is listed for this model. Give {PRICE_TO_FILL_IN}."
    source = "as the settings say" if settings.price else "in US dollars, as listed"
    return "price", "ok", f"{price.input:g} in and {price.output:g} out for a million tokens, {source}."


def _context(context: int | None, longest: int, setting: str, is_hosted: bool) -> _Row:
    needed = round(longest / _CHARACTERS_PER_TOKEN) + _PROMPT_TOKENS
    need = f"longest item needs about {needed:,}"
    if context is None:
        return "context", "ok" if is_hosted else "warning", f"The server does not say. The {need} tokens."
    if context < needed:
        return "context", "warning", f"{context:,} tokens, and the {need}. Raise {setting}."
    return "context", "ok", f"{context:,} tokens."


def _labels(reply: Reply, labels: Collection[str], settings: ModelSettings, were_given: bool) -> Iterator[_Row]:
    if not reply.label_logprobs:
        if settings.writes_verdicts:
            yield "probabilities", "ok", "This model gives none, so verdicts are read from text."
        elif were_given:
            advice = 'To ask once, set engine_args.omit = ["logprobs"], or use a model that opens with a label.'
            yield (
                "probabilities",
                "warning",
                f"They come, but its first token is no label, so it is asked twice. {advice}",
            )
        else:
            advice = "Enable logprobs on the server, if it has them and the model's replies open with a label."
            yield "probabilities", "warning", f"None came, so verdicts are read from text. {advice}"
        return
    yield "probabilities", "ok", "Each label has one."
    strays = [t for t, logprob in reply.top_logprobs or [] if logprob > IMPOSSIBLE and t.strip() not in ("", *labels)]
    share = f"The labels hold {sum(map(math.exp, reply.label_logprobs.values())):.0%} of the probability."
    if not (settings.is_served and strays):
        yield "constraint", "ok", "Only the labels can be answered."
    elif "choice" in settings.habits.constraints:
        advice = "The server ignores structured_outputs, so an unlisted label counts for nothing. vLLM honours it."
        yield "constraint", "warning", f"{share} {advice}"
    else:
        yield "constraint", "ok", share
