"""Keeps what user code does to the whole process from reaching us, or the user's other functions."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from types import ModuleType

_STDOUT, _STDERR = 1, 2


@contextmanager
def set_apart(folder: Path | None = None) -> Iterator[None]:
    """Run a block in `folder`, and come back wherever it goes.

    What it prints goes to standard error, as standard output is for the answer. Only the main thread may arrange that.
    """
    with ExitStack() as stack:
        stack.callback(_go_to, Path.cwd())
        _go_to(folder)
        if threading.current_thread() is threading.main_thread():
            stack.enter_context(_children_print_aside())
            stack.enter_context(redirect_stdout(sys.stderr))
        yield


def _go_to(folder: Path | None) -> None:
    if folder and folder != Path.cwd():
        os.chdir(folder)


@contextmanager
def _children_print_aside() -> Iterator[None]:
    """A subprocess or a C library writes past `sys.stdout`."""
    sys.stdout.flush()
    usual = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(usual, _STDOUT)
        os.close(usual)


class ImportPath:
    """Two versions of a bot may each have a module `prompts`, and import it only when they are called."""

    def __init__(self) -> None:
        self._added: list[str] = []
        self._current: Sequence[Path] = ()
        self._known: set[Path] = set()
        self._shelved: dict[tuple[str, Path], ModuleType] = {}

    def has_added(self, folder: Path) -> bool:
        return str(folder) in self._added

    def turn_to(self, folders: Sequence[Path], locate: Callable[[str], Path | None]) -> None:
        """From now on, imports find the modules in these folders. `locate` gives a module's file among them."""
        if folders == self._current and set(self._added) <= set(sys.path):
            return
        for folder in self._added:
            with suppress(ValueError):
                sys.path.remove(folder)
        self._added, self._current = list(map(str, folders)), folders
        sys.path[:0] = self._added
        self._known.update(folders)
        for name, module in sys.modules.copy().items():
            if (file := self._users_file(name, module)) and locate(name) not in (None, file):
                self._shelved[name, file] = sys.modules.pop(name)
        for name, file in list(self._shelved):
            if locate(name) == file:
                sys.modules.setdefault(name, self._shelved.pop((name, file)))

    def _users_file(self, name: str, module: ModuleType) -> Path | None:
        # A module of another class may load itself when it is looked at.
        written = vars(module).get("__file__") if type(module) is ModuleType else None
        if not (isinstance(written, str) and written.startswith(tuple(map(str, self._known)))):
            return None
        depth = name.count(".") + ((file := Path(written)).name == "__init__.py")
        return file if self._known.intersection(file.parents[depth : depth + 1]) else None
