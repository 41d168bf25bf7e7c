"""Lets an object outlive a fork, as under gunicorn. A child has none of its parent's threads, and shares its files.

Objects hand in a method, which is forgotten with them.
"""

import ctypes
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from types import MethodType
from typing import Any, Generic, TypeVar, cast
from weakref import ref

# Handlers run before a fork in the reverse of this order. filelock's freezes all locks, and ours may wait for one.
import filelock  # noqa: F401

T = TypeVar("T")

_Methods = dict[ref[Any], Callable[[Any], Any]]
"""One for each object. A WeakMethod would print an error at exit, if its object and class were freed together."""

_AROUND: _Methods = {}
_IN_CHILD: _Methods = {}
_ONE_FORK, _ENTERED = threading.Lock(), ExitStack()


def around_forks(method: Callable[[], AbstractContextManager[None]]) -> None:
    """Enter its context before each fork, and leave that in both processes."""
    _register(_AROUND, method)


def in_forked_child(method: Callable[[], None]) -> None:
    _register(_IN_CHILD, method)


def leave_to_parent(inherited: object) -> None:
    """Never finalize it, not even at exit: that would wait for threads that are gone, or shut the parent's sockets."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))


class OncePerProcess(Generic[T]):
    """Decorates a function without arguments, as `functools.cache` does. A child gets a result of its own."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make, self._made, self._lock = make, list[T](), threading.Lock()
        in_forked_child(self._forget)

    def __call__(self) -> T:
        with self._lock:
            if not self._made:
                self._made.append(self._make())
            return self._made[0]

    def _forget(self) -> None:
        leave_to_parent(self._made)
        self._made, self._lock = [], threading.Lock()


def _register(methods: _Methods, method: Callable[[], object]) -> None:
    bound = cast(MethodType, method)
    methods[ref(bound.__self__, methods.pop)] = bound.__func__


def _alive(methods: _Methods) -> list[Callable[[], Any]]:
    owners = ((weak(), function) for weak, function in methods.copy().items())
    return [MethodType(function, owner) for owner, function in owners if owner is not None]


def _before() -> None:
    _ONE_FORK.acquire()
    _ENTERED.callback(_ONE_FORK.release)
    for method in _alive(_AROUND):
        _ENTERED.enter_context(method())


def _after() -> None:
    _ENTERED.pop_all().close()


def _after_in_child() -> None:
    _after()
    for method in _alive(_IN_CHILD):
        method()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_after_in_child)
