"""What readers make of a file's rows, and what the store takes."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal, NamedTuple

from judgehouse.ingest.kinds import Kind

RESERVED_JUDGES = ("labels", "none")
"""The published tables use these for the labels, and for a benchmark that no judge has seen."""
COMPUTED = "computed"
"""What stands in the `judge` columns for computed criteria."""

Status = Literal["ok", "unparsed", "cut_off", "too_long", "error", "skipped", "refused"]
SplitName = Literal["selection", "calibration", "development", "test"]


class Origin(NamedTuple):
    """Where a record stands, as its owner would find it: a line of a text file, a row of a sheet."""

    file: str
    row: int

    def __str__(self) -> str:
        """A stored output has no row."""
        return f"{self.file}, row {self.row}" if self.row else f"an earlier row of {self.file}"


class Turn(NamedTuple):
    role: str
    content: str


CALL, RESULT, FAILURE = TOOL_ROLES = ("tool call", "tool result", "tool error")
THOUGHT = "thought"
"""The role of a turn that is yet to be set apart. No stored text has one."""

Text = str | tuple[Turn, ...]
"""Plain text, or a conversation. A prompt of one user turn, or a response of one assistant turn, is plain."""


def turns(text: Text, role: str = "user") -> tuple[Turn, ...]:
    return (Turn(role, text),) if isinstance(text, str) else text


def plain(text: tuple[Turn, ...], role: str = "user") -> Text:
    """Return turns as a text.

    A lone turn of the expected role is plain text, so that both ways of writing it give one item.
    """
    if len(text) == 1 and text[0].role == role:
        return text[0].content
    return text or ""


def transcript(text: Text) -> str:
    """Return a text as judges and people read it."""
    if isinstance(text, str):
        return text
    return "\n\n".join(f"{turn.role.capitalize()}: {turn.content}" for turn in text)


def excerpt(text: Text, most: int = 60) -> str:
    """Quote the start of a text, or of a conversation's last turn, for a message."""
    last = text if isinstance(text, str) else text[-1].content if text else ""
    return repr(last if len(last) <= most else f"{last[:most]}…")


FAILURE_MARKER = r"(?i)\s*(\$ERROR\$|\[+(API[ _])?ERROR\]+|<+(API[ _])?ERROR>+|__ERROR__|API_ERROR)\s*"
"""What tools write in the place of a response that they could not get. "Error" alone may be an answer."""
_is_marker = re.compile(FAILURE_MARKER).fullmatch


class Response(NamedTuple):
    text: Text
    system: str | None = None
    context: str | None = None
    """What only this response had at hand."""
    thought: str | None = None
    """What its author thought on the way, which is no part of it."""
    error: str | None = None
    """What its file says of a call that failed."""

    @property
    def failure(self) -> str | None:
        """Why this is no answer, if it is none. An empty text is one."""
        return self.error or (self.text.strip() if isinstance(self.text, str) and _is_marker(self.text) else None)


RawRow = Mapping[str, Any]
"""A row as its file has it."""


@dataclass(slots=True)
class Item:
    """A pair (two responses: a, b), an answer (one response, and references) or a response to grade by criteria."""

    origin: Origin
    kind: Kind
    prompt: Text
    responses: tuple[Response, ...]
    references: tuple[str, ...] = ()
    id: str | None = None
    label: int | None = None
    """1 for a or correct, -1 for b or incorrect, 0 for a tie."""
    context: str | None = None
    category: str | None = None
    split: SplitName | None = None
    annotator: str | None = None
    extra: dict[str, object] = field(default_factory=dict)
    """The file's further columns, as JSON values. They are for slicing: heads never see them."""
    grades: dict[str, float] = field(default_factory=dict)
    """Its labels by criterion, each on that criterion's scale. A pass is 1, and a fail 0."""
    repeat: int = 0
    """How many earlier samples had the same texts and no id. Each is an item, and all share their calls."""
    written: RawRow = field(default_factory=dict, compare=False, repr=False)
    comment: str | None = None
    """Why its labels were given."""


@dataclass(slots=True)
class Output:
    """One system's response to a prompt. The store makes pairs of these, by prompt."""

    origin: Origin
    prompt: Text
    response: Response
    category: str | None = None
    split: SplitName | None = None
    extra: dict[str, object] = field(default_factory=dict)
    written: RawRow = field(default_factory=dict, compare=False, repr=False)

    @property
    def responses(self) -> tuple[Response]:
        """As an item has them."""
        return (self.response,)


@dataclass(slots=True)
class Question:
    """A prompt with no response yet, for systems to answer."""

    origin: Origin
    prompt: Text
    references: tuple[str, ...] = ()
    context: str | None = None
    category: str | None = None
    split: SplitName | None = None
    extra: dict[str, object] = field(default_factory=dict)
    written: RawRow = field(default_factory=dict, compare=False, repr=False)


@dataclass(slots=True)
class Label:
    """A row with an id and a label but no texts: a vote on an item that is already there."""

    origin: Origin
    id: str
    label: int | None
    """None where the row was left blank."""
    kind: Kind | None
    """Which kind of item the label's spelling is for, where it tells."""
    annotator: str | None = None
    is_drawn: bool = False
    """The id is that of a draw for a labelling sheet, and not an item's."""
    grades: dict[str, float] = field(default_factory=dict)
    may_be_drawn: bool = False
    """The id is an item's, from a column that is named as on a sheet."""
    comment: str | None = None


@dataclass(slots=True)
class Verdict:
    """A judgment recorded elsewhere. Signed values are in the canonical frame of `item`."""

    origin: Origin
    item: Item | str
    """The item itself where the file carries it, else its id."""
    judge: str
    protocol: str
    status: Status
    score: float | None = None
    """Set, with `probability`, exactly when the status is ok."""
    probability: float | None = None
    kind: Kind | None = None
    """Which kind of item the verdict's spelling is for, where it tells."""
    shown: Literal["ab", "ba"] | None = None
    letters: Literal["AB", "BA"] | None = None
    """The letters of the responses shown first and second."""
    sample: int = 0
    pointwise: bool = False
    """The judge saw each response alone, so the order of display means nothing."""
    steps: tuple[float, ...] | None = None
    """For a five-step verdict, each step's probability, from "a is much better" to "b is much better"."""
    reply: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


@dataclass(slots=True)
class BadRow:
    """A row that cannot be taken. `problem` says what is wrong and how to mend it."""

    origin: Origin
    problem: str
    written: RawRow = field(default_factory=dict, compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.origin}: {self.problem}"


class PassedOver(NamedTuple):
    """What a file holds besides what the command reads: all of it, in a folder, or some of its rows."""

    file: str
    holds: str
    rows: Callable[[], Iterable[BadRow]] = tuple
    """Reads those rows again."""


class EmptyFile(NamedTuple):
    file: str


class ReversedScore(NamedTuple):
    """Another tool's score, whose good end was not its criterion's."""

    file: str
    score: str
    criterion: str


Notice = PassedOver | EmptyFile | ReversedScore
"""What a reader reports among a file's records, and that is no row."""


def strings(value: Any, *, keys: bool = True) -> Iterator[str]:
    """Yield every text in a record or a JSON value, a conversation both whole and by turns."""
    if isinstance(value, str):
        yield value
    elif is_dataclass(value):
        yield from strings(
            [getattr(value, attribute.name) for attribute in fields(value) if attribute.name != "kind"], keys=keys
        )
    elif isinstance(value, Mapping):
        yield from strings([*(value if keys else ()), *value.values()], keys=keys)
    elif isinstance(value, list | tuple) and not isinstance(value, Origin):
        if value and isinstance(value[0], Turn):
            yield transcript(tuple(value))
        for part in value:
            yield from strings(part, keys=keys)


def slice_name(value: object) -> str:
    """Return the name of the slice of items with this value in a column. `erase` finds recorded slices by it."""
    return value if isinstance(value, str) else json.dumps(value)
