"""A pair that any judge can judge. It tells a judge that does not work from items that do not."""

from functools import cache
from pathlib import Path

from judgehouse.ingest.engines import Request
from judgehouse.ingest.protocols import Case, Protocol, Side, View, dialogues, load_protocols
from judgehouse.ingest.settings.schema import Settings

_EASY = Case("doctor", "What is the capital of France?", (Side("Paris."), Side("A banana.")))


@cache
def easy_protocol() -> Protocol:
    return load_protocols(Settings(), Path())["direct"]


def easy_requests() -> list[tuple[View, Request]]:
    """One for each order. x is the better response."""
    return [(view, next(talk)[0]) for view, talk in dialogues(easy_protocol(), _EASY)]
