"""The settings that adopt a recommendation: one new table, which can be added to any judgehouse.toml."""

import json
import re
from collections.abc import Collection, Sequence
from itertools import count
from typing import Any, NamedTuple

from judgehouse.flows.query.recommend.result import Option
from judgehouse.ingest.project import Project
from judgehouse.ingest.settings.schema import PanelSettings

_WIDTH = 80


class Adoption(NamedTuple):
    panel: str
    settings: str
    is_adopted: bool
    replaces: list[str]
    """The other panels that serve this benchmark."""
    imported: list[str]
    """The judges that cannot be asked about new items."""


def adopt(project: Project, benchmark: str, chosen: Sequence[Option], judges: Collection[str]) -> Adoption:
    """There is one option, or one for each of some criteria. `judges` are the names that a panel must not take."""
    settings, live = project.settings, project.settings.live_judges(benchmark)
    keys: dict[str, Any] = {"members": list(dict.fromkeys(judge for option in chosen for judge in option.judges))}
    keys["ask"] = [expert for option in chosen for expert in option.with_cuts(option.ask)]
    if chosen[0].then:
        keys |= {"then": chosen[0].with_cuts(chosen[0].then), "sure": chosen[0].sure}
    protocols = project.protocols_of(benchmark)
    imported = {j for j, protocol in PanelSettings(**keys).experts if j not in live or protocol not in protocols}
    if not imported:
        keys["serves"] = [benchmark]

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
