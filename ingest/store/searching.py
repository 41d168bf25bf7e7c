"""Finds a text in any column of any table. They are read from the store's catalog, so a new one is searched too."""

import json
import string
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.markup import defuse
from judgehouse.ingest.protocols.definition import MARKUP
from judgehouse.ingest.store.database import scalar

NAMES = {
    *("benchmark", "judge", "protocol", "criterion", "kind", "status", "method", "command", "letters", "parser"),
    *("finish_reason", "read_from", "adjustment", "basis", "gate", "labels", "messages", "call_ids"),
    *("name", "engine", "identity", "definition", "protocol_version", "versions", "settings", "unmet", "better"),
    "old_sides",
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
    found = {text, defuse(text, MARKUP)}
    for _ in range(2):
        found |= {json.dumps(own, ensure_ascii=is_ascii)[1:-1] for own in found for is_ascii in (True, False)}
    return found


def pattern_of(texts: Iterable[str]) -> str:
    """Return a pattern that DuckDB and Python read alike. Case, white space and Unicode form do not count."""
    cases = {case for text in texts for case in (text, text.lower(), text.upper())}
    cases |= {unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD")}
    forms = {form for case in cases for form in spellings(case)}
    words = [["".join(map(_character, word)) for word in form.split()] for form in sorted(forms)]
    return "(?i)" + "|".join(dict.fromkeys(r"(?:[\s\xa0]|\\+[nrt])+".join(own) for own in words))


def _character(character: str) -> str:
    """One text may have some accents composed, and others not."""
    if character in string.punctuation:
        return f"\\{character}"
    parts = unicodedata.normalize("NFD", character)
    return character if len(parts) == 1 else f"(?:{character}|{_character(parts[0])}{parts[1:]})"


def matches(columns: Iterable[Column]) -> str:
    """Return SQL that holds for a row with the pattern `$pattern` in its content."""
    own = [column.text for column in columns if column.is_content and column.name != "source"]
    return " or ".join(f"regexp_matches({text}, $pattern)" for text in own) or "$pattern is null"


def places_with(db: DuckDBPyConnection, pattern: str) -> list[str]:
    """Return the columns that have a match, of whatever kind they are, but for hashes."""
    return [
        f"{table}.{column.name}"
        for table, columns in text_columns(db).items()
        for column in columns
        if column.is_content or column.name in NAMES - {"messages", "call_ids"}
        if scalar(db, f"select true from {table} where regexp_matches({column.text}, ?) limit 1", pattern)
    ]
