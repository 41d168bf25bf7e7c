"""One way in which a file lays out its rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from judgehouse.ingest.readers.fields import Fields
from judgehouse.ingest.records import Item, Label, Output, Verdict


@dataclass(frozen=True)
class Layout:
    holds: str
    """What such a file holds, in words for a message."""
    fits: Callable[[Fields], bool]
    items: Callable[[Fields], Iterable[Item | Output | Label]] | None = None
    verdicts: Callable[[Fields], Iterable[Verdict]] | None = None
