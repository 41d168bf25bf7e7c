"""How a flow tells its caller what is going on. The default keeps quiet."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

T = TypeVar("T")


class Reporter:
    """Pass a subclass to `Project` to get its news, warnings and progress."""

    def say(self, message: str) -> None:
        """Pass on a line of news."""

    def warn(self, message: str) -> None:
        """Pass on something that the user should look into."""

    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Callable[[float], None]]:
        """Give a function that advances a piece of work of this size."""
        yield lambda amount: None

    def step(self, name: str, work: Callable[[], T]) -> T:
        """Do a named step. Under Prefect, each is a task."""
        return work()


class Unrepeated(Reporter):
    """For work that goes round several times. It passes on each message only once."""

    def __init__(self, reporter: Reporter, seen: set[str] | None = None, repeats: bool = False) -> None:
        self._reporter, self._seen, self._repeats = reporter, set() if seen is None else seen, repeats

    def first(self) -> Reporter:
        """Return one for the first time round, which holds nothing back."""
        return Unrepeated(self._reporter, self._seen, repeats=True)

    def say(self, message: str) -> None:
        self._pass_on(self._reporter.say, message)

    def warn(self, message: str) -> None:
        self._pass_on(self._reporter.warn, message)

    def progress(self, title: str, total: int) -> AbstractContextManager[Callable[[float], None]]:  # type: ignore[override]
        return self._reporter.progress(title, total)

    def step(self, name: str, work: Callable[[], T]) -> T:
        return self._reporter.step(name, work)

    def _pass_on(self, tell: Callable[[str], None], message: str) -> None:
        if self._repeats or message not in self._seen:
            tell(message)
        self._seen.add(message)
