"""Counts a request's tokens without calling a model or loading its weights."""

from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from judgehouse.ingest.engines.base import Model, Request
from judgehouse.ingest.engines.registry import form_of, open_engine
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings

CHARACTERS_PER_TOKEN = 4
"""Usual for English. It stands in for a server's tokenizer until stored calls show a better figure."""


class TokenCounter(NamedTuple):
    tokens: Callable[[Request], float]
    context: int | None


def characters(request: Request) -> int:
    return sum(len(part) for message in request.messages for part in message.parts)


def function_tokens(request: Request) -> int:
    """What a priced function is billed for."""
    return round(characters(request) / CHARACTERS_PER_TOKEN)


def open_token_counter(
    settings: ModelSettings, root: Path, model: Model, characters_per_token: float | None
) -> TokenCounter:
    if (form := form_of(settings, root)) == "function":
        return TokenCounter(function_tokens, None)
    if form in ("reward", "entailment"):
        return _classifier_counter(settings, root, model)
    if form == "decisions":
        return by_characters(characters_per_token, None)
    if model.engine != "server":
        return _local_counter(settings, root, model)
    context = None
    with suppress(EngineError), closing(open_engine(settings, root, model)) as server:
        context = server.context
    return by_characters(characters_per_token, context)


def by_characters(characters_per_token: float | None, context: int | None) -> TokenCounter:
    return TokenCounter(lambda request: characters(request) / (characters_per_token or CHARACTERS_PER_TOKEN), context)


def _classifier_counter(settings: ModelSettings, root: Path, model: Model) -> TokenCounter:
    from judgehouse.ingest.engines.local.checkpoint import source_of
    from judgehouse.ingest.engines.local.classifier import ClassifierInputs
    from judgehouse.ingest.engines.server.apis import classifier_inputs

    if settings.is_served:
        return TokenCounter(classifier_inputs(settings, root).count, None)
    trusts_code = settings.engine_args.get("trust_remote_code", False)
    return TokenCounter(ClassifierInputs.load(*source_of(model, root), trusts_code).count, None)


def _local_counter(settings: ModelSettings, root: Path, model: Model) -> TokenCounter:
    import transformers

    from judgehouse.ingest.engines.local.checkpoint import source_of
    from judgehouse.ingest.engines.local.engine import first_line
    from judgehouse.ingest.engines.local.prompter import Prompter
    from judgehouse.ingest.engines.transformers.hardware import context_length

    transformers.logging.set_verbosity_error()
    source, revision = source_of(model, root)
    where = {"revision": revision, "trust_remote_code": settings.engine_args.get("trust_remote_code", False)}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **where)
        config = transformers.AutoConfig.from_pretrained(source, **where)
    except (OSError, ValueError) as error:
        raise EngineError(f"Cannot load the tokenizer of {model.name}: {first_line(error)}.") from error
    prompter = Prompter(tokenizer, model.thinking)
    context = context_length(settings.engine_args.get("max_model_len"), config.get_text_config(), tokenizer)
    return TokenCounter(lambda request: len(prompter.encode(prompter.render(request.chat))), context)
