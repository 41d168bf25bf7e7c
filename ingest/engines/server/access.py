"""The headers and query parameters that let us in. None of their values may reach a message."""

import os
import re
from functools import cached_property
from string import Template
from urllib.parse import parse_qsl, urlsplit

from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.records import strings
from judgehouse.ingest.settings.models import ModelSettings

_SHORTEST_SECRET = 4


class Access:
    """Raises EngineError if a variable that the settings name is not set."""

    def __init__(self, settings: ModelSettings) -> None:
        key, habits = _read_key(settings), settings.habits
        own = _filled("headers", settings.headers)
        standard = {name: Template(value).substitute(key=key) for name, value in habits.headers.items() if key}
        self.headers = {name.lower(): value for name, value in (standard | own).items()}
        in_urls = {name: value for url in settings.addresses for name, value in parse_qsl(urlsplit(url).query)}
        self.query = in_urls | _filled("query", settings.query)
        if not all(text.isascii() and text.isprintable() for pair in self.headers.items() for text in pair):
            raise EngineError("The key or a header holds a line break or a character outside ASCII. Copy it again.")

        values = [key, *own.values(), *self.query.values(), *secrets_in(settings.engine_args.get("extra_body"))]
        secrets = {form for value in values for form in (value, *value.split()[-1:])}
        self._secrets = sorted((secret for secret in secrets if len(secret) >= _SHORTEST_SECRET), key=len, reverse=True)
        if settings.api_key_env or not habits.key_env:
            self.advice = "Check the key in the variable that api_key_env names."
        else:
            self.advice = f"Check the key in {habits.key_env}."
        if not (key or own):
            self.advice = "It wants a key: name the variable that holds it in api_key_env, or --api-key-env."

    def hide(self, text: str) -> str:
        return self._pattern.sub("[key]", text)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join("".join(map(_any_spelling, secret)) for secret in self._secrets) or "(?!)")


def _any_spelling(character: str) -> str:
    """Return a pattern for it as it is, percent-encoded once or more, or escaped as in JSON."""
    forms = []
    for own in " +" if character in " +" else character:
        encoded = "".join(f"%(?:25)*{byte:02x}" for byte in own.encode(errors="surrogateescape"))
        forms += [rf"(?i:{encoded}|\\+u{ord(own):04x})", (r"\\*" if own in '/"' else "") + re.escape(own)]
    return f"(?:{'|'.join(forms)})"


def secrets_in(extra_body: object) -> list[str]:
    """Return the values that may be keys. Shorter ones are words such as "high", which an error needs."""
    return [text for text in strings(extra_body, keys=False) if len(text) >= 2 * _SHORTEST_SECRET]


def _read_key(settings: ModelSettings) -> str:
    name = settings.api_key_env or settings.habits.key_env
    key = os.environ.get(name or "", "").strip()
    if not key and settings.api_key_env:
        # The name is left out, in case it is the key itself, pasted into the wrong place.
        raise EngineError("The environment variable that api_key_env names is not set. Set it to the API key.")
    if not key and name and not settings.headers:
        raise EngineError(f"{name} is not set. Set it to your API key, or name another variable in api_key_env.")
    return key


def _filled(setting: str, table: dict[str, str]) -> dict[str, str]:
    """Put in the environment's variables, which are written as `${NAME}`."""
    filled = {}
    for name, value in table.items():
        try:
            filled[name] = re.sub(r"\$\{(\w+)\}", lambda found: os.environ[str(found[1])].strip(), value)
        except KeyError as error:
            raise EngineError(f"{setting}.{name} needs the environment variable {error.args[0]}. Set it.") from None
    return filled
