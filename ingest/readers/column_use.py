"""Which columns of a file are used. One that no field takes, and that a judge may need, stops the reading."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.columns import SPELLINGS, fold
from judgehouse.ingest.readers.fields import Fields, decoded, is_blank
from judgehouse.ingest.readers.rows import MALFORMED, RowError
from judgehouse.ingest.records import Item, Question, strings, transcript

_LABEL = re.compile(
    r"label|winner|prefer|verdict|vote|correct|human|rater|annot|grade|rating|better|^pass(ed|es)?$|^choice$"
)
_ABOUT_A_LABEL = re.compile(r"^howto|(id|ids|count|length|tokens|time|date|at)$")

_NAMES = {
    "context": re.compile(
        r"context|passage|document|retriev|evidence|chunk|snippet|excerpt|knowledge|grounding|searchresult|history$"
        r"|docs?$|^ctxs?$|^sources$|^source(text|material)s?$|^articles?$|^policy$|^transcript$|^background$"
        r"|^pagecontent$|^tool(output|result)s?$|^facts$|^abstract$|^paragraphs?$|^dialog(ue)?$|^conversation$"
        r"|^(ticket|email|review|input)(body|text)$"
    ),
    "references": re.compile(
        r"^(expected|gold|golden|groundtruth|reference|ideal|correct|target|true)(answer|output|response|summary)s?$"
        r"|^(groundtruths|ideal|gt|target|solution)$"
    ),
}
_VAGUE = re.compile("text|body|content|source|email|ticket|review")
"""Such a column is often a tag or a name, so it is suspected only if it holds a sentence."""
_SENTENCE = re.compile(r"(\S+\s+){7}\S|\S+\s+\S+\s.*[.!?]\s*$", re.DOTALL)
_ABOUT_A_FIELD = re.compile(
    r"(id|ids|count|length|tokens|time|date|edat|name|names|title|titles|type|url|urls|path|paths|method|strategy"
    r"|score|scores|reason|query|model|error)$"
)
_FEWEST_WORDS = 3
_FEWEST_LETTERS = 12
"""Of a script that writes no spaces."""


class FileDescription(NamedTuple):
    """How a file's columns are read, as found by watching which of them its layout looks at."""

    file: str
    layout: str
    fields: dict[str, str]
    """Each field or criterion, with its column."""
    unused: list[str]
    like_labels: list[str]
    """The unused columns whose names suggest a label."""
    hidden: list[str]
    """The unused columns that would be the context, had `--map` not said that there is none."""
    scores: list[str]
    """Another tool's metrics, which `import` takes as verdicts."""


class _TrackedDict(dict[str, Any]):
    """A row that notes which of its columns are read."""

    def __init__(self, values: dict[str, Any], read: set[str]) -> None:
        super().__init__(values)
        self._read = read

    def __getitem__(self, column: str) -> Any:
        self._read.add(column)
        return super().__getitem__(column)

    def get(self, column: str, default: Any = None) -> Any:
        self._read.add(column)
        return super().get(column, default)


def describe_columns(
    file: str, holds: str, rows: list[Fields], convert: Callable[[Fields], Iterable[object]]
) -> FileDescription:
    read: set[str] = set()
    kept: set[str] = set()
    for row in rows:
        row.values = _TrackedDict(row.values, read)
        # A bad row is reported when the file is read.
        with suppress(RowError, *MALFORMED):
            kept.update(column for record in convert(row) for column in getattr(record, "extra", ()))
    columns = list(dict.fromkeys(column for row in rows for column in row.values))
    fields = {field: column for row in rows for field, column in row.columns.items()}
    read -= kept & {fields.get(field, "") for field in ("label", "error", "error_a", "error_b")}
    options = rows[0].options
    wanted = {fold(options.criterion_columns.get(name, name)): name for name in options.judged}
    fields |= {wanted[fold(column)]: column for column in columns if fold(column) in wanted}
    fields = {field: column for field, column in fields.items() if column in read}
    fields |= {name: ", ".join(voters) for name, voters in options.annotators.items()}
    named = {fold(column) for voters in options.annotators.values() for column in voters}
    given = [score for row in rows for score in row.tool.scores]
    read |= {column for column in columns if fold(column) in named} | {score.column or "" for score in given}
    scores = list(dict.fromkeys(score.name for score in given))
    unused = [
        column
        for column in columns
        if column not in read
        and not (rows[0].tool.name and all(is_blank(dict(row.values).get(column)) for row in rows))
    ]
    usual = {fold(name) for name in ("context", *SPELLINGS["context"])} if options.columns.get("context") == "" else ()
    hidden = [column for column in unused if fold(column) in usual]
    return FileDescription(file, holds, fields, unused, _like_labels(unused), hidden, scores)


def _like_labels(columns: list[str]) -> list[str]:
    return [column for column in columns if _LABEL.search(fold(column)) and not _ABOUT_A_LABEL.search(fold(column))]


def check_left_out(fields: Fields, record: Item | Question) -> None:
    """Raise InputError, unless `--map` has settled the field or the judge sees that text anyway."""
    columns = dict(_columns(fields, record.extra))
    for column, field in _suspects(tuple(columns)).items():
        is_pair = isinstance(record, Item) and record.kind.is_swappable
        is_settled = any(name.startswith(field) for name in fields.options.map)
        if is_settled or (field in fields.tool.columns and getattr(record, field)):
            continue
        texts = [text.strip() for text in strings(decoded(columns[column]), keys=False)]
        if field == "references":
            is_needed = any(texts) and not is_pair and not record.references
        else:
            is_needed = any(_is_unseen(text, column, record) for text in texts)
        if is_needed:
            side = re.search(r"[\W_]([ab])$", column.lower()) if is_pair else None
            flags = [f"--map '{field}{f'_{side[1]}' if side else ''}={column}'"]
            if field == "context" and record.context and not side:
                flags.insert(0, f"--map 'context={fields.columns['context']}'")
            raise InputError(
                f"{fields.origin}: the column {column!r} looks like the {field}, and no judge would see it. If it is, "
                f"use {' '.join(flags)}. If not, use {flags[0] if flags[1:] else _none(field)}."
            )


def _none(field: str) -> str:
    return f'--map {field}= with nothing after it (in the settings: map = {{ {field} = "" }})'


def _columns(fields: Fields, extra: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    """Yield the unused columns, and the keys of those that hold an object.

    What our own export has under `extra` was left out knowingly.
    """
    present = set(map(str.strip, fields.values)) if extra else set()
    for column, value in extra.items():
        if column in present:
            yield column, value
            if isinstance(value, dict):
                yield from ((f"{column}.{key}", part) for key, part in value.items())


@lru_cache(maxsize=256)
def _suspects(columns: tuple[str, ...]) -> dict[str, str]:
    names = {column: fold(column.rpartition(".")[2]) for column in columns}
    vague = {column: "context" for column, name in names.items() if _VAGUE.fullmatch(name) and "." not in column}
    return vague | {
        column: field
        for column, name in names.items()
        for field, pattern in _NAMES.items()
        if pattern.search(name) and not _ABOUT_A_FIELD.search(name)
    }


def _is_unseen(text: str, column: str, record: Item | Question) -> bool:
    """A column that only repeats the prompt and the response, as for training, is no context."""
    if not (_SENTENCE.match(text) if _VAGUE.fullmatch(fold(column)) else _is_prose(text)):
        return False
    prompt, responses = (
        transcript(record.prompt),
        [transcript(response.text) for response in getattr(record, "responses", ())],
    )
    is_repeat = bool(responses) and prompt in text and all(response in text for response in responses)
    # A response may well quote its passage, but one that is the whole column is only repeated there.
    return not is_repeat and text not in responses and text not in prompt and text not in (record.context or "")


def _is_prose(text: str) -> bool:
    return len(text.split(maxsplit=_FEWEST_WORDS)) >= _FEWEST_WORDS or (
        not text.isascii() and len(text) >= _FEWEST_LETTERS
    )
