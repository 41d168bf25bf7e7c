"""Ways of asking a judge: the prompts, the order of the calls, and how the replies are read."""

from judgehouse.ingest.protocols.catalog import load_protocols
from judgehouse.ingest.protocols.definition import Case, Protocol, Side, View
from judgehouse.ingest.protocols.dialogues import Dialogue, dialogues
from judgehouse.ingest.protocols.parsing import PARSER, ParsedJudgment, read_judgment

__all__ = [
    "PARSER",
    "Case",
    "Dialogue",
    "ParsedJudgment",
    "Protocol",
    "Side",
    "View",
    "dialogues",
    "load_protocols",
    "read_judgment",
]
