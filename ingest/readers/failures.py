"""Rows whose system gave no response, as its call failed."""

import re

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.columns import SPELLINGS, fold
from judgehouse.ingest.readers.conversations import read_field
from judgehouse.ingest.readers.fields import Fields, is_blank
from judgehouse.ingest.records import Response

_NO_ERROR = {"", "false", "no", "none", "null", "nan", "na", "nil", "ok", "success", "0", "00"}
_MEASURE = re.compile(r"-?\d*[.,]\d+")
_MOST_CHARACTERS = 300


def error_of(fields: Fields, response: str) -> str | None:
    """Return why the call for this response, such as "response_a", failed.

    Beside a whole response, a column that is merely named `error` may as well hold a reviewer's note.
    """
    field = response.replace("response", "error")
    value = fields.get(field)
    if fields.options.columns.get(field) == "" and not _is_answered(fields, response):
        # The notes that `--map` dismissed were beside responses.
        usual = {fold(name) for name in (field, *SPELLINGS[field])}
        value = next((own for column, own in fields.values.items() if fold(column) in usual), None)
    if field in fields.options.criteria or is_blank(value) or fold(message := str(value)) in _NO_ERROR:
        return None
    is_declared = field in fields.options.columns or field in fields.told.columns
    if not is_declared and _is_answered(fields, response):
        if _MEASURE.fullmatch(message):
            return None
        column = fields.columns[field]
        raise InputError(
            f"{fields.origin} has both a response and {message[:60]!r} under {column!r}. If that means that its call "
            f"failed, use --map '{field}={column}'. If it is only a note, use --map {field}= with nothing after it."
        )
    return " ".join(message.split())[:_MOST_CHARACTERS]


def _is_answered(fields: Fields, response: str) -> bool:
    value = fields.get(response)
    return not is_blank(value) and value != [] and not Response(read_field(fields, value, response)).failure
