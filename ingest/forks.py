"""Lets an object outlive a fork, as under gunicorn. A child has none of its parent's threads, and shares its files.

Objects hand in a method, which is forgotten with them.
"""

import ctypes
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any, Generic, TypeVar
from weakref import WeakMethod

# Handlers run before a fork in the reverse of this order. filelock's freezes all locks, and ours may wait for one.
import filelock  # noqa: F401

T = TypeVar("T")

_AROUND: list[WeakMethod[Callable[[], AbstractContextManager[None]]]] = []
_IN_CHILD: list[WeakMethod[Callable[[], None]]] = []
_ONE_FORK, _ENTERED = threading.Lock(), ExitStack()


def around_forks(method: Callable[[], AbstractContextManager[None]]) -> None:
    """Enter its context before each fork, and leave that in both processes."""
    _AROUND.append(WeakMethod(method, _AROUND.remove))


def in_forked_child(method: Callable[[], None]) -> None:
    _IN_CHILD.append(WeakMethod(method, _IN_CHILD.remove))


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


def _alive(methods: list[WeakMethod[Any]]) -> list[Callable[[], Any]]:
    return [method for weak in methods.copy() if (method := weak())]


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
