"""What a release offers, read from the outside: its help, its tables and its settings' reference."""

import re
import subprocess
import sys
from pathlib import Path

import duckdb

COMMAND = Path(sys.executable).with_name("judgehouse")


def flags(help_of):
    """`help_of(*words)` returns what `judgehouse WORDS --help` prints."""
    commands = re.findall(r"^  (\w+)  ", help_of().partition("Commands:")[2], re.MULTILINE)
    texts = {"": help_of().partition("Commands:")[0]} | {name: help_of(name) for name in commands}
    lines = {name: re.findall(r"^  (-.*?)(?:  |$)", text, re.MULTILINE) for name, text in texts.items()}
    return {name: sorted(set(re.findall(r"(?<!\w)--?[a-z][\w-]*", " ".join(own)))) for name, own in lines.items()}


def installed_help(*words):
    return subprocess.check_output([COMMAND, *words, "--help"], text=True)


def columns(database):
    with duckdb.connect() as db:
        db.execute(f"attach '{database}' as file (read_only)")
        return dict(
            db.execute("""
                select schema_name || '.' || table_name, list(column_name || ' ' || data_type order by column_index)
                from duckdb_columns() where database_name = 'file' group by all order by all
            """).fetchall()
        )


def settings(page):
    return sorted({key for row in re.findall(r"^\| (`.*?) \|", page, re.MULTILINE) for key in re.findall(r"\w+", row)})
