"""Deletes items and all that may quote them. What is deleted lingers in the file until that is written anew.

Tables and columns are read from the store's catalog, so a new one is searched too.
"""

import json
import re
import string
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from unicodedata import normalize

from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.markup import defuse
from judgehouse.ingest.prompts import user_turns, wording
from judgehouse.ingest.protocols.definition import MARKUP
from judgehouse.ingest.records import Item, Output, Text, Turn, strings, transcript, turns
from judgehouse.ingest.store.database import append, append_new, keys, now, scalar, select
from judgehouse.ingest.store.frame import item_of
from judgehouse.ingest.store.outputs import output_of
from judgehouse.ingest.store.pairing import question_of
from judgehouse.ingest.store.pieces import delete_unused_texts, messages_of
from judgehouse.ingest.store.retired import BLANK, blank_slices
from judgehouse.ingest.store.tombstones import answer_of, tombstone

NAMES = {
    *("benchmark", "judge", "protocol", "criterion", "kind", "status", "method", "command", "letters", "parser"),
    *("finish_reason", "read_from", "adjustment", "basis", "gate", "labels", "messages", "call_ids"),
    *("name", "engine", "identity", "definition", "protocol_version", "versions", "settings", "unmet", "better"),
    *("old_sides", "files", "options", "writer", "reason_by", "change", "gains"),
}
"""Columns that hold our own words or those of the settings. With the hashes, they are all that erasing leaves alone."""


class Column(NamedTuple):
    name: str
    type: str

    @property
    def is_content(self) -> bool:
        return self.name == "item_id" or not (self.name in NAMES or self.name.endswith(("_id", "_hash")))

    @property
    def text(self) -> str:
        if self.name == "item_id":
            return "regexp_replace(item_id, '^item-[0-9a-f]{24}$', '')"
        return f'"{self.name}"' if self.type == "VARCHAR" else f'to_json("{self.name}")::varchar'


def text_columns(db: DuckDBPyConnection) -> dict[str, list[Column]]:
    rows = db.execute("""
        select table_name, list((column_name, data_type) order by column_index) from duckdb_columns()
        where database_name = current_database() and not internal and regexp_matches(data_type, 'VARCHAR|JSON')
        group by all order by all
    """).fetchall()
    return {table: [Column(*column) for column in columns] for table, columns in rows}


def spellings(text: str) -> set[str]:
    """Return a text as it is, as a judge is shown it, and as JSON holds it, also JSON within JSON."""
    forms = {text, defuse(text, MARKUP)}
    for _ in range(2):
        forms |= {json.dumps(form, ensure_ascii=is_ascii)[1:-1] for form in forms for is_ascii in (True, False)}
    return forms


def pattern_of(texts: Iterable[str]) -> str:
    """Return a pattern that DuckDB and Python read alike. Case, white space and Unicode form do not count."""
    cases = {case for text in texts for case in (text, text.lower(), text.upper())}
    cases |= {form for case in cases for form in (normalize("NFC", case), normalize("NFD", case))}
    forms = {form for case in cases for form in spellings(case)}
    words = [["".join(map(_character, word)) for word in form.split()] for form in sorted(forms)]
    return "(?i)" + "|".join(dict.fromkeys(r"(?:[\s\xa0]|\\+[nrt])+".join(phrase) for phrase in words))


def _character(character: str) -> str:
    """One text may have some accents composed, and others not."""
    if character in string.punctuation:
        return f"\\{character}"
    parts = normalize("NFD", character)
    return character if len(parts) == 1 else f"(?:{character}|{_character(parts[0])}{parts[1:]})"


def matches(columns: Iterable[Column]) -> str:
    """Return SQL that holds for a row with the pattern `$pattern` in its content."""
    texts = [column.text for column in columns if column.is_content and column.name != "source"]
    return " or ".join(f"regexp_matches({text}, $pattern)" for text in texts) or "$pattern is null"


def places_with(db: DuckDBPyConnection, pattern: str) -> list[str]:
    """Return the columns that have a match, of whatever kind they are, but for hashes."""
    return [
        f"{table}.{column.name}"
        for table, columns in text_columns(db).items()
        for column in columns
        if column.is_content or column.name in NAMES - {"messages", "call_ids"}
        if scalar(db, f"select true from {table} where regexp_matches({column.text}, ?) limit 1", pattern)
    ]


SHORTEST_NAME = 8
"""A shorter prompt, category or value of `extra` is too likely to be a part of other texts."""

_SPEAKER = re.compile(r"(?:\A|\n\n?)(?:(?:System|Developer|User|Assistant)(?: \(.*?\))?: |(?=(?:Tool \w+|Sources): ))")
"""What stands between the turns of a transcript, and is not sent when they go to a model one by one."""

_OTHER_READINGS = """
    select unnest([content_id, new_content_id]) from rereadings
    where content_id in (from keys) or new_content_id in (from keys)
"""

_Reply = tuple[tuple[str, ...], tuple[Turn, ...]]
"""What the user said, and what followed. It is the same for an output and in every pair that the output is in."""

_TEXTS = ("items", "outputs", "calls", "texts", "heads")
"""These lose whole rows, as do the tables with a `content_id`. In all others, a text is blanked where it stands."""


class Erasure:
    """Use it inside a transaction: call `items` or `containing`, and then `finish`."""

    def __init__(self, db: DuckDBPyConnection) -> None:
        self.db, self._columns = db, text_columns(db)
        self.rows: Counter[str] = Counter()
        """How many each table lost."""
        self.gone: list[dict[str, Any]] = []
        """The rows of `items`."""
        self.shared_prompts = 0
        self._tombstones, self._answers, self._prompts = set[str](), set[tuple[str, str]](), set[str]()
        self._replies: set[_Reply] = set()
        self._comments: set[str] = set()
        self._pattern: str | None = None
        db.execute("create or replace temp table suspects (call_id varchar)")

    def items(self, benchmark: str, item_ids: Sequence[str]) -> None:
        """Their responses go wherever they answer the same question. The prompt goes unless a current item has it."""
        db = self.db
        with keys(db, item_ids):
            named = select(db, "from items where benchmark = ? and item_id in (from keys)", benchmark)
        if absent := sorted(set(item_ids) - {item["item_id"] for item in named}):
            raise InputError(f"{benchmark!r} has no item with the id {absent[0]!r}. Nothing was erased.")
        with keys(db, [item["content_id"] for item in named]):
            named += select(db, f"from items where content_id in ({_OTHER_READINGS})")
        self._answers = {answer for item in named for answer in _answers_of(item)}
        self._replies = {reply for item in named for reply in _replies_of(item_of(item))}
        with keys(db, [item["opening_id"] for item in named]):
            near = select(db, "from items where opening_id in (from keys)")
        alike = [
            item for item in near if self._answers & _answers_of(item) or self._replies & _replies_of(item_of(item))
        ]
        self._answers |= {
            answer_of(item.prompt, response.text)
            for item in map(item_of, alike)
            for response in item.responses
            if _reply(item.prompt, response.text) in self._replies
        }
        self._delete_contents({item["content_id"] for item in alike})
        self._delete_prompts({(item["prompt"], _question(item)) for item in named})
        self._delete_outputs()
        if retold := self._retold():
            self._suspect_calls_with(pattern_of(retold))
            self._delete("reasons", matches(self._columns["reasons"]), pattern=pattern_of(retold))
            self._blank_themes(pattern_of(retold))
        self._pattern = pattern_of(names) if (names := self._names_of_their_own() | retold) else None

    def containing(self, text: str) -> None:
        """An item goes if it has the text, or if one of its judgments' calls has."""
        db, pattern = self.db, pattern_of([text])
        self._pattern = pattern
        # Judgments under guidelines that had the text go, and their items stay.
        experts = f"select expert_id from experts where {matches(self._columns['experts'])}"
        self._delete_readings(f"expert_id in ({experts})", pattern=pattern)
        self._suspect_calls_with(pattern)
        # So do those under a fold's draft that had it.
        drafted = f"from draft_labels semi join (from drafts where {matches(self._columns['drafts'])}) using (draft_id)"
        is_quoting = "list_has_any(call_ids, (select list(call_id) from quoting))"
        self._delete_readings(f"content_id in (select content_id {drafted}) and {is_quoting}", pattern=pattern)
        # `score` adds no item, so its texts are only here.
        shown = db.execute(f"select text from texts where {matches(self._columns['texts'])}", {"pattern": pattern})
        self._tombstones |= {tombstone("text", piece) for (piece,) in shown.fetchall()}
        contents = db.execute(
            f"""
            select content_id from items where {matches(self._columns["items"])}
            union
            select content_id from (select content_id, unnest(call_ids) as call_id from readings)
            where call_id in (from quoting)
            """,
            {"pattern": pattern},
        ).fetchall()
        self._delete_contents({content for (content,) in contents})
        self._blank_themes(pattern)
        rows = list(self.gone)
        for table in ("outputs", *self._on_contents()):
            rows += self._delete(table, matches(self._columns[table]), pattern=pattern)
        self._tombstones |= {tombstone("text", value) for value in _texts_in(rows) if re.search(pattern, value)}

    def finish(self) -> None:
        self._delete_calls()
        blank_slices(self.db, self.gone)
        if self._pattern:
            self._blank(self._pattern)
        self._tombstones |= {tombstone("answer", *answer) for answer in self._answers}
        append_new(
            self.db, "erased", "mark_id", [{"mark_id": mark_id, "erased_at": now()} for mark_id in self._tombstones]
        )

    def _blank_themes(self, pattern: str) -> None:
        """A failure whose item stays goes on counting."""
        for column, blanks in (("reason", "reason = null, reason_by = null"), ("theme", f"theme = '{BLANK}'")):
            query = f"update item_themes set {blanks} where regexp_matches({column}, ?)"
            self.rows["item_themes"] += scalar(self.db, query, pattern)

    def _suspect_calls_with(self, pattern: str) -> None:
        """The table `quoting` then has them."""
        self.db.execute(
            f"""
            create or replace temp table quoting as (
                select call_id from calls where {matches(self._columns["calls"])}
                union all
                select call_id from (select call_id, unnest(flatten([m.text_ids for m in messages])) as id from calls)
                where id in (select text_id from texts where {matches(self._columns["texts"])})
            )
            """,
            {"pattern": pattern},
        )
        self.db.execute("insert into suspects from quoting")

    def _on_contents(self) -> list[str]:
        tables = [table for table, columns in self._columns.items() if any(c.name == "content_id" for c in columns)]
        return [table for table in tables if table not in ("items", "readings")]

    def _delete(self, table: str, where: str, **parameters: object) -> list[dict[str, Any]]:
        result = self.db.execute(f"delete from {table} where {where} returning *", parameters)
        names = [column[0] for column in result.description]
        rows = [dict(zip(names, row, strict=True)) for row in result.fetchall()]
        self.rows[table] += len(rows)
        return rows

    def _delete_readings(self, where: str, **parameters: object) -> None:
        self.db.execute(f"insert into suspects select unnest(call_ids) from readings where {where}", parameters)
        self._delete("readings", where, **parameters)

    def _delete_contents(self, contents: set[str]) -> None:
        with keys(self.db, list(contents)):
            self.gone += self._delete("items", "content_id in (from keys)")
            self._delete_readings("content_id in (from keys)")
            rows = [row for table in self._on_contents() for row in self._delete(table, "content_id in (from keys)")]
        append(self.db, "suspects", [row for row in rows if "call_id" in row])
        self._comments |= {row["comment"] for row in rows if row.get("comment")}
        self._tombstones |= {tombstone("content", content) for content in contents}
        for row in (*self.gone, *rows):
            self._tombstones |= {
                tombstone("id", row["benchmark"], row[name]) for name in ("item_id", "draw_id") if name in row
            }

    def _delete_prompts(self, prompts: set[tuple[str, str]]) -> None:
        """Each comes with and without its system prompt. Retired items, which nobody sees, do not keep one."""
        retired = set[str]()
        for forms in prompts:
            holders = {form: _holders(self.db, form) for form in forms if form.strip()}
            unheld = {form for form, contents in holders.items() if not any(contents.values())}
            self.shared_prompts += len(unheld) < len(holders)
            for form in (form for form in unheld if len(form.strip()) >= SHORTEST_NAME):
                self._prompts.add(form)
                retired.update(holders[form])
        self._delete_contents(retired)
        self._tombstones |= {tombstone("text", prompt) for prompt in self._prompts}

    def _delete_outputs(self) -> None:
        rowids = []
        for row, record, source in self.db.execute("select rowid, record, source from outputs").fetchall():
            output = output_of(record, source)
            answer = answer_of(output.prompt, output.response.text)
            is_named = answer in self._answers or bool(self._replies & _replies_of(output))
            if is_named or self._prompts & {answer[0], transcript(output.prompt)}:
                rowids.append(str(row))
                self._tombstones.add(tombstone("answer", *answer))
        with keys(self.db, rowids):
            self._delete("outputs", "rowid in (select key::bigint from keys)")

    def _retold(self) -> set[str]:
        """Return what drafts and themes may quote of the erased items, and no other item or comment has."""
        texts = "\n".join(strings([list(row.values()) for row in self.gone])).lower()
        themes = scalar(self.db, "select list(distinct theme) from item_themes") or ()
        quoted = self._comments | {theme for theme in themes if theme.lower() in texts}
        query = """
            select true from items where contains(lower(concat(prompt, context, response_a, response_b, extra)), $1)
            union all select true from comments where contains(lower(comment), $1) limit 1
        """
        return {text for text in quoted if len(text) >= SHORTEST_NAME and not scalar(self.db, query, text.lower())}

    def _names_of_their_own(self) -> set[str]:
        """Comparisons and heads name categories and values of `extra`. Those go that no other item has."""
        values = [[row["category"], list(json.loads(row["extra"] or "{}").values())] for row in self.gone]
        query = "select true from items where contains(lower(concat(category, extra, system_a, system_b)), ?) limit 1"
        names = {name for name in strings(values) if SHORTEST_NAME <= len(name.strip()) <= 200}
        return {name for name in names if not scalar(self.db, query, name.lower())}

    def _delete_calls(self) -> None:
        """A call that a remaining judgment rests on stays. Calls for no item, as `score` makes, are read through."""
        db, free = self.db, "call_id not in (select unnest(call_ids) from readings)"
        loose = f"(from calls where {free} and call_id not in (from suspects))"
        answered = "string_agg(concat_ws(chr(10), trim(reply, chr(10) || ' '), error, top_logprobs), chr(10))"
        result = db.execute(
            f"select call_id, concat(sent, answered, chr(10)) from ({messages_of(loose)}) "
            f"join (select call_id, {answered} as answered from {loose} group by all) using (call_id)"
        )
        with keys(db, [call for call, messages in iter(result.fetchone, None) if self._is_quoted_in(messages)]):
            calls = self._delete("calls", f"call_id in (from suspects union all from keys) and {free}")
        self._tombstones |= {tombstone("call", call["call_id"]) for call in calls}
        append(db, "calls", [_bill_of(call) for call in calls])
        delete_unused_texts(db)
        with keys(db, list({call["run_id"] for call in calls})):
            db.execute("update runs set message = ? where message is not null and run_id in (from keys)", [BLANK])

    def _is_quoted_in(self, messages: str) -> bool:
        def has(text: str) -> bool:
            # A reply may follow the tag that closes its thought.
            starts = ("\n", ">", "> ")
            return any(f"{start}{form}\n" in messages for form in (text, defuse(text, MARKUP)) for start in starts)

        def asks(prompt: str) -> bool:
            # `generate` sends a conversation turn by turn.
            return has(prompt) or _has_turns(messages, prompt)

        if self._pattern and not self._answers:
            return bool(re.search(self._pattern, messages))
        return any(map(asks, self._prompts)) or any(
            has(response) and asks(prompt) for prompt, response in self._answers
        )

    def _blank(self, pattern: str) -> None:
        self._delete("heads", matches(self._columns["heads"]), pattern=pattern)
        self._delete("head_assignments", "head_id not in (select head_id from heads)")
        whole = {*_TEXTS, *self._on_contents(), "readings"}
        for table, columns in self._columns.items():
            for column in columns:
                if column.name == "source" or (column.is_content and table not in whole):
                    blanked = f"regexp_replace({column.text}, $1, '{BLANK}', 'g')"
                    value = blanked if column.type == "VARCHAR" else f"{blanked}::json::{column.type}"
                    query = f'update {table} set "{column.name}" = {value} where regexp_matches({column.text}, $1)'
                    self.rows[table] += scalar(self.db, query, pattern)


def _bill_of(call: dict[str, Any]) -> dict[str, Any]:
    """Return the row that stands in for an erased call, so that its run's totals stay. It has none of its texts."""
    billed = ("model_id", "run_id", "answered_at", "finish_reason", "cost", "is_cost_reported", "batch_id")
    bill = {name: value for name, value in call.items() if name in billed or name.endswith("_tokens")}
    empty = {"messages": [], "labels": [], "reply": "", "temperature": 0, "sample": 0}
    return bill | empty | {"call_id": f"erased-{uuid.uuid4().hex}"}


def _question(item: dict[str, Any]) -> str:
    turns = json.loads(item["conversations"] or "{}").get("prompt")
    return transcript(question_of(tuple(Turn(**turn) for turn in turns) if turns else item["prompt"]))


def _answers_of(item: dict[str, Any]) -> set[tuple[str, str]]:
    return {(_question(item), item[side]) for side in ("response_a", "response_b") if item[side] is not None}


def _replies_of(record: Item | Output) -> set[_Reply]:
    return {_reply(record.prompt, response.text) for response in record.responses}


def _reply(prompt: Text, response: Text) -> _Reply:
    chat = (*turns(prompt), *turns(response, "assistant"))
    last = max((place for place, turn in enumerate(chat) if user_turns((turn,))), default=len(turns(prompt)) - 1)
    return wording(chat[: last + 1]), chat[last + 1 :]


def _turns(prompt: str) -> list[str]:
    return [turn for turn in _SPEAKER.split(prompt) if turn] or [prompt]


def _has_turns(text: str, prompt: str) -> bool:
    turns = _turns(prompt)
    return all(turn in text for turn in turns) and all(f"\n{turn}\n" in _SPEAKER.sub("\n", text) for turn in turns)


def _holders(db: DuckDBPyConnection, prompt: str) -> dict[str, bool]:
    """Return the contents that have all of a prompt's turns, as a longer conversation does, and if they are current."""
    whole = "concat_ws(chr(10), '', prompt, context, context_a, context_b, response_a, response_b, '')"
    query = f"select content_id, bool_or(retired_at is null), any_value({whole}) from items where contains({whole}, ?)"
    rows = db.execute(f"{query} group by all", [max(_turns(prompt), key=len)]).fetchall()
    return {content: is_current for content, is_current, text in rows if _has_turns(text, prompt)}


def _texts_in(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    for text in strings([list(row.values()) for row in rows]):
        yield text
        with suppress(ValueError):
            yield from strings(json.loads(text))
