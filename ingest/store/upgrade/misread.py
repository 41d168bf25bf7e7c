"""Finds what an earlier release stored of a row that is read otherwise today.

No earlier reader is kept. A stored item is a reading of a row if the row has all its words, and if today's reading has
none that was not stored with it. An edit fails one test or the other.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.records import TOOL_ROLES, BadRow, Item, Output, Question, Response, Text, turns
from judgehouse.ingest.store.database import keys, select, write_derived
from judgehouse.ingest.store.frame import item_of, placed
from judgehouse.ingest.store.outputs import output_of

Stored = Item | Output

_CURRENT = "benchmark = ? and retired_at is null"
_ANSWERED = """
    from {0} where benchmark = $1 and is_inherited
        and prompt_id in (select prompt_id from {0} where benchmark = $1 and retired_at is null)
"""
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_WORD = re.compile(r"[^\W_]+")
_TOOLS = "Tools that may be called:"


class Inherited:
    """A benchmark's rows from an earlier release, which no file has been read to since."""

    def __init__(self, db: DuckDBPyConnection, benchmark: str) -> None:
        self._db, self._benchmark = db, benchmark
        query = f"select item_id, content_id, rowid from items where {_CURRENT} and is_inherited and not paired"
        self._items = {(item, content): row for item, content, row in db.execute(query, [benchmark]).fetchall()}
        self._outputs: dict[str, tuple[int, Output] | None] = {}
        query = f"from outputs where {_CURRENT} qualify bool_or(is_inherited) over ()"
        for row in select(db, f"select rowid as row, * {query}", benchmark):
            output = output_of(row["record"], row["source"])
            self._outputs[identity(output)] = (row["row"], output) if row["is_inherited"] else None
        self._claimed: dict[str, list[int]] = {"items": [], "outputs": []}

    def __bool__(self) -> bool:
        return bool(self._items or self._outputs)

    def claim(self, record: Stored) -> bool:
        """Return whether the record is one of them, or an output that is stored. It is then no other row's."""
        if isinstance(record, Item):
            row = self._items.pop(placed(record)[:2], None)
            self._claimed["items"] += [] if row is None else [row]
            return row is not None
        if stored := self._outputs.get(key := identity(record)):
            self._claimed["outputs"].append(stored[0])
            self._outputs[key] = None
        return key in self._outputs

    def confirm(self) -> None:
        """Note that the claimed rows were read rightly. From now on, any difference in them is an edit."""
        for table, rows in self._claimed.items():
            write_derived(self._db, table, "is_inherited", dict.fromkeys(rows, False))

    def readings_of(self, records: Sequence[Stored | BadRow]) -> list[Stored | None]:
        """Return, for each record, the unclaimed row that was read from the same row of its file."""
        files = {PurePath(record.origin.file).name for record in records}
        ids = {record.id for record in records if isinstance(record, Item)}
        with keys(self._db, [item for item, _ in self._items]):
            rows = select(
                self._db,
                f"from items where {_CURRENT} and item_id in (from keys) "
                "and (list_contains(?, parse_filename(source)) or item_id in (select unnest(?::varchar[])))",
                self._benchmark,
                list(files),
                [item for item, _ in self._items if item in ids],
            )
        outputs = [
            entry[1] for entry in self._outputs.values() if entry and PurePath(entry[1].origin.file).name in files
        ]
        index = _Index([*map(item_of, rows), *outputs])
        return [index.reading_of(record) for record in records]


def as_first_asked(db: DuckDBPyConnection, benchmark: str, questions: Sequence[Question]) -> list[Question]:
    """Return the questions as an earlier release asked them, where their answers are still there."""
    items = select(db, f"{_ANSWERED.format('items')} and not paired", benchmark)
    outputs = select(db, _ANSWERED.format("outputs"), benchmark)
    stored: list[Stored] = [*map(item_of, items), *(output_of(row["record"], row["source"]) for row in outputs)]
    asked = {(question.prompt, question.context): question for question in map(_question, stored)}
    present = {(question.prompt, question.context) for question in questions}
    index = _Index(question for key, question in asked.items() if key not in present)
    return [
        question if (question.prompt, question.context) in asked else index.reading_of(question) or question
        for question in questions
    ]


def identity(output: Output) -> str:
    return content_id("output", output.prompt, output.response[:4])


def _question(stored: Stored) -> Question:
    context = stored.context if isinstance(stored, Item) else stored.response.context
    extra = {name: value for name, value in stored.extra.items() if name != "cut_off"}
    references = stored.references if isinstance(stored, Item) else ()
    return Question(stored.origin, stored.prompt, references, context, stored.category, stored.split, extra)


class _Texts(NamedTuple):
    """What any record has."""

    prompt: Text
    responses: Sequence[Response]
    context: str | None
    references: Sequence[str]

    @classmethod
    def of(cls, record: Stored | Question) -> "_Texts":
        if isinstance(record, Output):
            return cls(record.prompt, [record.response], None, ())
        return cls(record.prompt, getattr(record, "responses", ()), record.context, record.references)

    @property
    def main(self) -> list[Text]:
        return [self.prompt, *(response.text for response in self.responses)]

    @property
    def calls(self) -> list[str]:
        return [turn.content for text in self.main for turn in turns(text) if turn.role in TOOL_ROLES]

    @property
    def words(self) -> Counter[str]:
        """Without tools' calls and definitions, which hold words of our own, and which the first release dropped."""
        spoken = [turn for text in self.main for turn in turns(text) if turn.role not in (*TOOL_ROLES, "sources")]
        contexts = [self.context, *(response.context for response in self.responses)]
        return _words([*(turn.content.partition(_TOOLS)[0] for turn in spoken), *contexts, *self.references])


class _Index:
    """Files each stored row under its rarest word, which a row must have to be its source."""

    def __init__(self, stored: Iterable[Any]) -> None:
        known = [(candidate, _Texts.of(candidate).words) for candidate in stored]
        counts = Counter(word for _, words in known for word in words)
        self._by_word = defaultdict(list)
        for candidate, words in known:
            self._by_word[min(words, key=counts.__getitem__, default="")].append((candidate, words))

    def reading_of(self, record: Stored | Question | BadRow) -> Any:
        if not self._by_word:
            return None
        written = _words([record.written])
        matches = [
            (words.total(), candidate)
            for word in written.keys() & self._by_word.keys()
            for candidate, words in self._by_word[word]
            if words <= written and (isinstance(record, BadRow) or _is_reading(candidate, record))
        ]
        return max(
            matches, key=lambda candidate: (candidate[0], _systems(candidate[1]) == _systems(record)), default=(0, None)
        )[1]


def _is_reading(stored: Stored | Question, record: Stored | Question) -> bool:
    then, now = _Texts.of(stored), _Texts.of(record)
    if len(then.responses) != len(now.responses) or (then.calls and then.calls != now.calls):
        return False
    if (
        isinstance(stored, Item)
        and isinstance(record, Item)
        and record.id not in (None, stored.id)
        and not _is_ours(stored.id)
    ):
        return False
    # Every release took a plain cell as it is.
    if any(old and old != new and new in record.written.values() for old, new in zip(then.main, now.main, strict=True)):
        return False
    names = _words([record.written, *_systems(record)])
    if not all(_words([system]) <= names for system in _systems(stored)):
        return False
    # A reference was stored as the template or the file that it comes from.
    if any("{{" in text or text.startswith("file://") for text in then.references):
        now = now._replace(references=())
    kept = [
        stored.extra,
        stored.category,
        *(part for response in then.responses for part in (response.thought, response.system)),
    ]
    return now.words <= then.words + _words(kept)


def _is_ours(item_id: str | None) -> bool:
    return bool(re.fullmatch(r"item-[0-9a-f]{24}", item_id or ""))


def _systems(record: Stored | Question | BadRow) -> list[str | None]:
    return [] if isinstance(record, BadRow) else [response.system for response in _Texts.of(record).responses]


def _words(values: Iterable[object]) -> Counter[str]:
    return Counter(word for text in _as_texts(values) for word in _WORD.findall(_ESCAPE.sub(_unescaped, text)))


def _as_texts(values: Iterable[object]) -> Iterator[str]:
    for value in filter(None, values):
        yield value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else " "
