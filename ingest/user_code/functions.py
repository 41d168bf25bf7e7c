"""A function that is named as `module:name` or `file.py:name`: its version, and importing it as its files are now."""

import ast
import importlib
import inspect
import os
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import psutil

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.ids import content_id, file_digest
from judgehouse.ingest.user_code.calling import users_traceback
from judgehouse.ingest.user_code.surroundings import ImportPath, set_apart

Function = Callable[..., Any]

_HELD = "callable_"
_held: dict[str, Function] = {}
_imported: dict[str, tuple[Path, str]] = {}
"""The modules that were imported here, each with its file and version."""
_homes: dict[Path, Path] = {}
"""By a module's file, the folder that it made the working one when it was imported."""
_import_path = ImportPath()


@contextmanager
def held(function: Function) -> Iterator[str]:
    """Give a callable a reference that settings can hold. It is new each time, as a closure's state cannot be seen."""
    reference = f"{_HELD}{uuid.uuid4().hex[:12]}:{name_of(function)}"
    _held[reference] = function
    try:
        yield reference
    finally:
        del _held[reference]


def version_of(function: Function) -> str:
    """A hash of a callable's source, and of the texts that it names, such as a prompt in a global or a default."""
    source, texts = repr(function), list[object]()
    with suppress(OSError, TypeError, ValueError):
        source, (enclosed, named, *_) = inspect.getsource(function), inspect.getclosurevars(function)
        texts = [
            *enclosed.values(),
            *named.values(),
            *(p.default for p in inspect.signature(function).parameters.values()),
        ]
    return content_id("code", source, sorted(text for text in texts if isinstance(text, str)))


def name_of(function: Function) -> str:
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return name if name.isidentifier() else "function"


@dataclass(frozen=True)
class NamedFunction:
    """Files count from `root`. A module is looked for there, in the working directory, and among those installed."""

    reference: str
    root: Path

    @cached_property
    def version(self) -> str:
        """A hash of its file, and of the user's own modules that it imports. No code is run to find it."""
        digests = {name: file_digest(file) for name, file in self.sources.items()}
        return content_id("code", self.reference.rpartition(":")[2] if digests else self.reference, digests)

    @cached_property
    def sources(self) -> dict[str, Path]:
        """Its module and those that it imports, but for other installed packages, each with its file."""
        if not (first := self._file or self._locate(self._module)) or not first.is_file():
            return {}
        found, waiting = dict[str, Path](), [(self._module, first)]
        while waiting:
            name, file = waiting.pop()
            if found.setdefault(name, file) is file:
                package = name if file.name == "__init__.py" else name.rpartition(".")[0]
                imported = {package, *_imports(file.read_bytes(), package)} - found.keys()
                waiting += [(other, path) for other in sorted(imported) if (path := self._locate(other))]
        return found

    def load(self) -> Function:
        """Raises InputError, with the user's own traceback if their module raised."""
        if self.reference.startswith(_HELD):
            return self._callable()
        function: Any = self._attribute()
        if not callable(function):
            raise InputError(f"{self.reference} is of type {type(function).__name__}. Name a function.")
        return function

    @contextmanager
    def running(self) -> Iterator[None]:
        """Call it in this block, where it finds its own modules and the working directory that it chose."""
        if not self.reference.startswith(_HELD):
            _import_path.turn_to(self._folders, self._locate)
        with set_apart(_homes.get(self.sources.get(self._module, Path()))):
            yield

    def _attribute(self) -> object:
        if self._file and not self._file.is_file():
            raise InputError(f"{self.reference} cannot be imported: there is no file {os.path.normpath(self._file)}.")
        try:
            with self.running():
                before, module = Path.cwd(), self._import()
                if self.sources and Path.cwd() != before:
                    _homes[self.sources[self._module]] = Path.cwd()
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.reference} cannot be imported:\n{users_traceback(error)}") from None
        path, _, name = self.reference.rpartition(":")
        try:
            return reduce(getattr, name.split("."), module)
        except AttributeError:
            own = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
            raise InputError(f"{path} has no {name!r}. It defines: {', '.join(own) or 'no function'}.") from None

    def _callable(self) -> Function:
        if self.reference not in _held:
            raise InputError(
                f"{self.reference.rpartition(':')[2]} was a callable in a Python program, and only that can run it "
                "again. To run it from here, name it as file.py:name."
            )
        return _held[self.reference]

    @property
    def _file(self) -> Path | None:
        path = self.reference.rpartition(":")[0]
        return (self.root / Path(path).expanduser()).resolve() if path.endswith(".py") else None

    @property
    def _module(self) -> str:
        if not self._file:
            return self.reference.rpartition(":")[0]
        name = self._file.stem.replace(".", "_")
        return f"user_{name}" if name in sys.stdlib_module_names else name

    @cached_property
    def _folders(self) -> list[Path]:
        beside = [self._file.parent] if self._file else []
        return list(dict.fromkeys([*beside, self.root.resolve(), Path.cwd()]))

    def _locate(self, module: str) -> Path | None:
        parts = module.split(".")
        if not module or parts[0] in sys.stdlib_module_names or parts[0] == "judgehouse":
            return None
        is_own_package = not self._file and parts[0] == self._module.partition(".")[0]
        folders = [*self._folders, *(self._installed_in if is_own_package else ())]
        paths = (folder.joinpath(*parts) for folder in folders)
        return next((f for path in paths for f in (path / "__init__.py", path.with_suffix(".py")) if f.is_file()), None)

    @cached_property
    def _installed_in(self) -> list[Path]:
        with suppress(ImportError, ValueError):
            if spec := find_spec(self._module.partition(".")[0]):
                places = spec.submodule_search_locations or filter(None, [spec.origin])
                return [folder for place in places if not _import_path.has_added(folder := Path(place).parent)]
        return []

    def _import(self) -> ModuleType:
        name, sources = self._module, self.sources
        if not self._is_current():
            for stale in {name, *sources}:
                sys.modules.pop(stale, None)
        importlib.invalidate_caches()
        # Python would not notice an edit that keeps a file's size, within the second of its cached bytecode.
        was_off, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            module = sys.modules.get(name) or (
                run_file(name, self._file) if self._file else importlib.import_module(name)
            )
        finally:
            sys.dont_write_bytecode = was_off
        if sources:
            _imported[name] = sources[name], self._files_version
        return module

    @property
    def _files_version(self) -> str:
        return content_id("code", [file_digest(file) for file in self.sources.values()])

    def _is_current(self) -> bool:
        """Whether the modules that this process holds are these files as they are now, as a notebook's may not be."""
        if self._module in _imported:
            return _imported[self._module] == (self.sources.get(self._module), self._files_version)
        started = psutil.Process().create_time()
        return all(
            Path(getattr(sys.modules[name], "__file__", None) or "").resolve() == file.resolve()
            and file.stat().st_mtime < started
            for name, file in self.sources.items()
            if name in sys.modules
        )


def run_file(name: str, file: Path) -> ModuleType:
    """Import a file as a new module of this name."""
    spec = spec_from_file_location(name, file)
    if not spec or not spec.loader:
        raise ValueError("this is not a Python file")
    module = sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


@lru_cache(maxsize=1024)
def _imports(source: bytes, package: str) -> set[str]:
    """Return all that a module may import. A name after `from` may be a module too."""
    names = set[str]()
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                above = package.rsplit(".", node.level - 1)[0] if node.level else ""
                start = ".".join(filter(None, (above, node.module)))
                names.update([start, *(f"{start}.{alias.name}".lstrip(".") for alias in node.names)])
    return names
