"""Finds a project's protocols: the built-in ones, as its settings adjust them, and its own."""

import tomllib
from pathlib import Path

from jinja2 import TemplateError

from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.protocols.criteria import for_criteria
from judgehouse.ingest.protocols.definition import BLOCKS, TEMPLATES, Protocol
from judgehouse.ingest.settings.criteria import Criterion
from judgehouse.ingest.settings.loading import read_text
from judgehouse.ingest.settings.schema import ProtocolSettings, Settings

BUILT_IN = {
    name: ProtocolSettings(**entry)
    for name, entry in tomllib.loads((TEMPLATES.parent / "catalog.toml").read_text(encoding="utf-8")).items()
}


def protocol_settings(settings: Settings) -> dict[str, ProtocolSettings]:
    """Lay the project's [protocols] over the built-in ones, key by key."""
    return BUILT_IN | {
        name: BUILT_IN.get(name, entry).model_copy(update=entry.model_dump(exclude_unset=True))
        for name, entry in settings.protocols.items()
    }


def load_protocols(settings: Settings, root: Path) -> dict[str, Protocol]:
    protocols = {}
    for name, entry in protocol_settings(settings).items():
        if entry.template is None:
            raise InputError(f'[protocols.{name}] needs a template, like template = "prompts/{name}.j2".')
        is_own = name in settings.protocols and settings.protocols[name].template
        protocols[name] = _load(name, entry, (root if is_own else TEMPLATES) / entry.template)
    for judge, chosen in settings.live_judges().items():
        for name in chosen.protocols or []:
            if name not in protocols:
                raise InputError(f"[judges.{judge}]: {unknown('protocol', name, protocols)}")
    return protocols


def _load(name: str, entry: ProtocolSettings, path: Path) -> Protocol:
    kind = KINDS[entry.kind]
    sees = entry.sees if entry.sees in kind.protocol_sees else "each"
    protocol = Protocol(
        source=read_text(path, f"protocols.{name}.template").strip(),
        kind=entry.kind,
        sees=sees,
        labels=entry.labels or ({"A": 1.0, "B": -1.0} if sees == "both" else {"Yes": 1.0, "No": -1.0}),
        letters=entry.letters,
        samples=entry.samples,
        temperature=entry.temperature,
        max_tokens=entry.max_tokens,
    )
    try:
        examples = for_criteria({name: protocol}, {"-": Criterion(question="-", claims=True)})
        problem = _problem(next(iter(examples.values()), protocol))
    except TemplateError as error:
        problem = f"{error}. The item is shown before your text, which may use {kind.placeholders} and prepared."
    if problem:
        raise InputError(f"[protocols.{name}], {path.name}: {problem}")
    return protocol


def _problem(protocol: Protocol) -> str | None:
    if strange := protocol.blocks - set(BLOCKS):
        return unknown("block", min(strange), BLOCKS)
    if "question" not in protocol.blocks:
        return "a template with blocks needs {% block question %}."
    if not min(protocol.labels.values()) < 0 < max(protocol.labels.values()):
        return "labels needs a positive and a negative value, like { A = 1, B = -1 }."
    if protocol.sees == "claims" and "reason" not in protocol.blocks:
        return 'sees = "claims" needs {% block reason %}, which asks for the claims.'
    if protocol.samples > 1 and not ("reason" in protocol.blocks and protocol.temperature):
        return "samples would all be alike: they need {% block reason %} and a temperature above 0."
    for block in protocol.blocks:
        values = {"prepared": "-"} if "prepare" in protocol.blocks and block in BLOCKS[2:] else {}
        if protocol.sees == "claims" and block == "question":
            values["claim"] = "-"
        if not protocol.text(block, **values):
            return f"the {block} is empty."
    return None
