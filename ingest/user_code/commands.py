"""Runs a command on one row: a line of JSON in, and one JSON value out.

Each row gets a process of its own. A stray line can then never shift an answer to another row.
"""

import asyncio
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import psutil

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.ids import content_id, file_digest
from judgehouse.ingest.readers.rows import MOST_ROW_CHARACTERS
from judgehouse.ingest.records import excerpt
from judgehouse.ingest.user_code.calling import Failure
from judgehouse.ingest.user_code.rows import CodeRow

_LAST_ERROR_BYTES = 4000
_SCRIPTS = {".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".sh", ".php", ".go", ".java", ".R", ".jl", ".lua", ".pl"}
_NOT_THEIRS = (".", "node_modules", "vendor", "site-packages")
_MOST_FOLDERS = 500


class Command:
    """It runs in `root`, with no shell."""

    def __init__(self, words: Sequence[str], root: Path) -> None:
        self._words, self._root = list(words), root
        program = words[0]
        if not shutil.which(root / program if Path(program).name != program else program):
            raise InputError(
                f"The command {program!r} is not a program that can be run. Give the program and its arguments as "
                'separate words, as in command = ["node", "ask.js"], and start a path with ./'
            )

    @property
    def version(self) -> str:
        """A hash of its words, of the files that they name, and of the other code that such a script may load."""
        files = [self._root / word for word in self._words if os.path.isfile(self._root / word)]  # noqa: PTH113
        beside = [other for file in files if file.suffix in _SCRIPTS for other in _like(file)]
        return content_id("code", self._words, [file_digest(file) for file in (*files, *beside)])

    async def __call__(self, row: CodeRow) -> Any:
        """Raises Failure. If it is cancelled, the process is killed with all that it started."""
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *self._words, cwd=self._root, stdin=pipe, stdout=pipe, stderr=pipe
        )
        assert process.stdin
        assert process.stdout
        assert process.stderr
        try:
            process.stdin.write(json.dumps(row).encode() + b"\n")
            process.stdin.close()
            output, log = await asyncio.gather(_output(process.stdout), _last_of(process.stderr))
            code = await process.wait()
        finally:
            if process.returncode is None:
                _kill(process.pid)
        if code:
            raise Failure(f"It exited with code {code}. {''.join(log.splitlines()[-1:])}", log)
        try:
            return json.loads(output)
        except (ValueError, RecursionError):
            printed = excerpt(output.decode(errors="replace").strip()) if output.strip() else "nothing"
            fix = 'Print one JSON value, such as {"response": "..."}, and send logs to standard error.'
            raise Failure(f"It printed {printed}. {fix}", log) from None


def _like(script: Path) -> Iterator[Path]:
    """Yield the files in its language, in its folder and below."""
    for folder, inner, names in islice(os.walk(script.parent), _MOST_FOLDERS):
        inner[:] = sorted(name for name in inner if not name.startswith(_NOT_THEIRS))
        files = (Path(folder, name) for name in sorted(names) if name.endswith(script.suffix))
        yield from (file for file in files if file.is_file() and os.access(file, os.R_OK))


async def _output(stream: asyncio.StreamReader) -> bytes:
    try:
        await stream.readexactly(MOST_ROW_CHARACTERS + 1)
    except asyncio.IncompleteReadError as ended:
        return ended.partial
    raise Failure(f"It printed over {MOST_ROW_CHARACTERS:,} bytes, the limit for a row.")


async def _last_of(stream: asyncio.StreamReader) -> str:
    last = b""
    while chunk := await stream.read(1 << 16):
        last = (last + chunk)[-_LAST_ERROR_BYTES:]
    return last.decode(errors="replace").strip()


def _kill(pid: int) -> None:
    with suppress(psutil.Error):
        for process in [parent := psutil.Process(pid), *parent.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()
