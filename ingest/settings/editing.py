"""Changes a project's settings, and keeps their layout and comments."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from judgehouse.ingest.settings import SETTINGS_FILE
from judgehouse.ingest.settings.loading import parse_settings, read_text
from judgehouse.ingest.writing import replacing


@contextmanager
def edited_settings(root: Path) -> Iterator[Any]:
    """Give the document. It is written only if it is still valid."""
    path = root / SETTINGS_FILE
    yield (document := tomlkit.parse(read_text(path, "the settings")))
    parse_settings(text := tomlkit.dumps(document), str(path))
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
