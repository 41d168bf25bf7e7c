"""Puts one file in the place of another, also on Windows, which refuses while anyone has either open."""

import sys
import time
from pathlib import Path

LOCKS_OPEN_FILES = sys.platform == "win32"

_TRIES = 300
_SECONDS_BETWEEN = 0.1


def replace_file(fresh: Path, path: Path) -> None:
    """A query or a virus scanner holds a file only briefly, so they are waited for."""
    for tries_left in reversed(range(_TRIES)):
        try:
            fresh.replace(path)
            return
        except PermissionError as error:
            if not LOCKS_OPEN_FILES:
                raise
            if not tries_left:
                advice = "Close any program that has this file open, and try again"
                raise PermissionError(error.errno, f"{error.strerror}. {advice}", str(path)) from None
            time.sleep(_SECONDS_BETWEEN)
