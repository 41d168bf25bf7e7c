"""How another tool names things."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import Score, Source

T = TypeVar("T")

Values = dict[str, Any]

Requests = Mapping[str, Any]
"""The bodies of a batch's requests, by their custom_id."""

SpanKind = Literal["generation", "root", "step"]
"""A call to a model, the whole of an application's work on a request, or any other part of that."""

MALFORMED = (LookupError, TypeError, ValueError, AttributeError)
"""What a row raises that is not laid out as its tool writes it."""


@dataclass(eq=False)
class File:
    """What a row cannot tell by itself."""

    source: Source
    options: ReadOptions
    requests: Requests
    rows: Callable[[], Iterator[Values]]
    """Reads the tool's rows again, from the first."""
    _surveys: dict[Hashable, Any] = field(default_factory=dict)

    def survey(self, summary: Callable[..., T], *arguments: Hashable) -> T:
        """Return `summary(rows, *arguments)`, which is worked out once. It must not fail at a malformed row."""
        if (summary, arguments) not in self._surveys:
            self._surveys[summary, arguments] = summary(self.rows(), *arguments)
        return self._surveys[summary, arguments]


@dataclass(frozen=True, eq=False)
class Tool:
    """A path is a column, or leads into one, as "response.output" does. With a `*`, it is the one column that fits."""

    name: str
    marks: tuple[str, ...]
    """A row is this tool's if it has one of the paths in each of these."""
    fields: Mapping[str, str]
    """Each field, with the paths that may hold it. The first that is filled counts."""
    unless: str | None = None
    """For marks that any file may have: one in which this field is found without the tool is read as a plain file."""
    fits: Callable[[Values], bool] | None = None
    """What else must hold of a row with those marks."""
    spread: str = ""
    """Columns that hold an object, whose keys become columns, as in "inputs.question"."""
    keep: str | None = None
    """The columns to keep beside the fields, if not all."""
    prepare: Callable[[Values, File], Iterable[Values]] | None = None
    """For what a path cannot say. It gives the rows to read in this one's place."""
    paths: Callable[[Values, ReadOptions], Mapping[str, str]] | None = None
    """The paths of fields that differ from row to row."""
    reads: str = ""
    """The further columns that its functions read."""
    failure: Callable[[Values], str | None] | None = None
    """The tool's message, if the call for a row's response failed."""
    scores: Callable[[Values, File], Iterable[Score]] | None = None
    span: Callable[[Values], SpanKind | None] | None = None
    """None for a row that is no span of a trace."""
    test: Callable[[Values], Hashable] | None = None
    """What the repeats of one test by one system share, where the tool does not number them."""
    has_ids: bool = True
    """False if its `id` is shared by several systems' responses, or differs from one export to the next."""
