"""What the processes that we start have in common: they end with their parent, and say why if they die."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO

_LINES_SHOWN = 20
_BYTES_READ = 8192


def listen_to_parent(take: Callable[[str], object] = str) -> None:
    """Hand on each line of input, and exit once it closes, as it does however the parent ends.

    On Windows, a library that inspects the standard input as it loads, as numpy's do, hangs while another thread
    is reading it. So the pipe is moved to a descriptor of its own.
    """
    pipe = os.fdopen(os.dup(0), encoding="utf-8")
    os.dup2(nothing := os.open(os.devnull, os.O_RDONLY), 0)
    os.close(nothing)

    def listen() -> None:
        for line in pipe:
            take(line)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()


def cause_of_death(code: int, errors: IO[bytes]) -> str:
    """Say how a process ended, and give the end of what it wrote to `errors`."""
    cause = f"It ended with exit code {code}."
    with suppress(ValueError):
        name = signal.Signals(-code).name
        cause = f"It was ended by {name}{', perhaps for lack of memory' if name == 'SIGKILL' else ''}."
    errors.seek(max(0, errors.seek(0, os.SEEK_END) - _BYTES_READ))
    return "\n".join([cause, *errors.read().decode(errors="replace").splitlines()[-_LINES_SHOWN:]])
