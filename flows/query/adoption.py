"""The settings that adopt a recommendation."""

import json
import re
from collections.abc import Collection, Sequence
from itertools import count
from typing import Any

from judgehouse.flows.recommendation import Adoption, Option
from judgehouse.heads.evidence import Pooling
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.settings.schema import PanelSettings

_WIDTH = 80


def plain_jury(chosen: Sequence[Option]) -> dict[str, Any]:
    """There is one option, or one for each of some criteria."""
    keys: dict[str, Any] = {"members": list(dict.fromkeys(judge for option in chosen for judge in option.judges))}
    keys["ask"] = [expert for option in chosen for expert in option.with_cuts(option.ask)]
    if chosen[0].then:
        keys |= {"then": chosen[0].with_cuts(chosen[0].then), "sure": chosen[0].sure}
    return keys


def learned_jury(pooling: Pooling, members: Sequence[str]) -> dict[str, Any]:
    keys = {"members": list(members), "learns": True, "ask": list(pooling.ask), "measures": pooling.measures}
    keys |= {"openings": pooling.openings, "then": list(pooling.then), "passed_on": pooling.passed_on}
    keys["like" if pooling.is_like else "check"] = list(pooling.check)
    return {key: value for key, value in keys.items() if value}


def adoption_of(project: ProjectDir, benchmark: str, keys: dict[str, Any], judges: Collection[str]) -> Adoption:
    """`keys` are those of the panel. `judges` are the names that it must not take."""
    settings, live = project.settings, project.settings.live_judges(benchmark)
    experts = PanelSettings(**keys).experts
    imported = {j for j, protocol in experts if j not in live or protocol not in project.protocols_of(benchmark, j)}
    if not imported:
        keys = keys | {"serves": [benchmark]}

    wanted, taken = PanelSettings(**keys), {*judges, *settings.judges, *settings.panels}
    same = [name for name, panel in settings.panels.items() if panel == wanted]
    names = (f"{benchmark}-jury{f'-{number}' if number > 1 else ''}" for number in count(1))
    name = same[0] if same else next(name for name in names if name not in taken)
    lines = [f"[panels.{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else _toml(name)}]"]
    lines += [_setting(key, value) for key, value in keys.items()]
    replaces = [other for other, panel in settings.panels.items() if benchmark in panel.serves and other != name]
    return Adoption(name, "\n".join(lines), bool(same), replaces, sorted(imported))


def _setting(key: str, value: Any) -> str:
    if len(line := f"{key} = {_toml(value)}") <= _WIDTH:
        return line
    return "\n".join([f"{key} = [", *(f"    {_toml(entry)}," for entry in value), "]"])


def _toml(value: Any) -> str:
    """JSON's texts, numbers and lists are TOML's too. What a terminal would not show as it is gets escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in text)
