"""Opens a file, gzipped or not."""

import gzip
import io
from collections.abc import Iterator
from typing import IO, cast

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.rows import MOST_ROW_CHARACTERS, Source


def open_bytes(source: Source) -> IO[bytes]:
    is_gzipped = source.path.suffix.lower() == ".gz"
    return cast(IO[bytes], gzip.open(source.path) if is_gzipped else source.path.open("rb"))


def open_text(source: Source, encoding: str) -> IO[str]:
    """Open a file as text.

    Every line ending becomes a plain newline, inside quotes too, so that CRLF changes no text.
    """
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding} is unknown. Try utf-8, cp1252 or utf-16.") from None
    return io.TextIOWrapper(open_bytes(source), encoding)


def lines(file: IO[str], source: Source) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MOST_ROW_CHARACTERS + 1), ""), start=1):
        if len(line) > MOST_ROW_CHARACTERS:
            raise InputError(
                f"{source.name}, line {number}: over {MOST_ROW_CHARACTERS:,} characters, the limit for a row. "
                "Give each row a line of its own."
            )
        yield first_text(line) if number == 1 else line


def first_text(text: str) -> str:
    # UTF-16 without its mark is valid UTF-8, with a NUL beside every letter.
    if "\0" in text[:4]:
        raise UnicodeError
    return text.removeprefix("\ufeff")
