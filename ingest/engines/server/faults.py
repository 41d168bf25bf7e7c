"""Sorts what a server says went wrong by what can be done about it."""

import re
from collections.abc import Mapping
from contextlib import suppress

from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry


class Fault(Exception):
    """A failed request. Its text is for the user, and `message` is the server's, less what it quotes of the request."""

    def __init__(self, problem: str, message: str = "", wait: float = 0, status: int | None = None) -> None:
        super().__init__(problem)
        self.message, self.wait, self.status = message, wait, status


class Rejected(Fault):
    """The server understood the request, and would reject it again."""


class TooLong(Rejected):
    pass


class Filtered(Rejected):
    """The server will not have this text."""


class OutputLimitReached(Rejected):
    """The budget ran out before there was anything to send."""


class Transient(Fault):
    """It may be gone on the next attempt."""


class RateLimited(Transient):
    """The server asks for fewer requests."""


class Fatal(Fault):
    """No call can succeed."""


class WrongKey(Fatal):
    pass


class WrongModel(Fatal):
    pass


class NoQuota(Fatal):
    pass


class CannotThink(Fatal):
    """Every known way to switch thinking on was refused."""


LONGEST_WAIT_SECONDS = 120

_WORDINGS: dict[type[Fault], str] = {
    # Gemini words a limit for the minute as OpenAI words an empty account, so only the codes tell.
    NoQuota: r"insufficient_quota|credit balance|billing_(hard_limit|not_active)|PerDay|limit: 0,|API usage limit"
    r"|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)|spending cap|credits are depleted",
    WrongKey: r"API_KEY_INVALID|api[ _-]key (is )?(not valid|expired)|(invalid|incorrect|valid) (x-)?api[ _-]key",
    WrongModel: r"model_not_found|DeploymentNotFound|not a valid model|invalid model (id|name)",
    TooLong: r"context[ _](length|size|window)|max_model_len|maximum model length|(prompt|input) is too long"
    r"|exceeds the maximum number of tokens|request too large|request_too_large|tokens exceed the configured"
    r"|maximum (prompt|input) length|reduce the length of the messages|`max_new_tokens` must be",
    OutputLimitReached: r"output limit was reached",
    Filtered: r"content[ _](filter|policy|management)|invalid_prompt|was flagged|PROHIBITED_CONTENT",
}
_STATUSES: dict[int, type[Fault]] = {401: WrongKey, 402: NoQuota, 404: WrongModel, 413: TooLong, 451: Filtered}
_HINT = re.compile(r"(?:(?:try again|retry) (?:in|after) |retryDelay\W+)(\d+(?:\.\d+)?) ?(ms|s)", re.IGNORECASE)


def fault_of(status: int, message: str, problem: str, headers: Mapping[str, str]) -> Fault:
    if status == 402 and re.search("in_flight_budget|in-flight requests", message):
        # OpenRouter sets credit aside for each open request, and frees it as they end.
        return RateLimited(problem, message, min(_wait(message, headers), LONGEST_WAIT_SECONDS))
    worded = next((kind for kind, pattern in _WORDINGS.items() if re.search(pattern, message, re.IGNORECASE)), None)
    if kind := (worded or _STATUSES.get(status) if status < 500 or worded in (TooLong, Filtered) else None):
        return kind(problem, message)
    wait = _wait(message, headers)
    if status == 429 and wait > LONGEST_WAIT_SECONDS:
        return NoQuota(f"{problem} It asks us to wait {wait:,.0f} s.")
    if status >= 500 or status in (408, 409, 429):
        return (RateLimited if status == 429 else Transient)(problem, message, min(wait, LONGEST_WAIT_SECONDS))
    return Rejected(problem, message, status=status)


def may_be_billed(status: int) -> bool:
    """The model may have done its work before the reply was lost. A server that is too busy has done none."""
    return status == 408 or (status >= 500 and status not in (503, 529))


def _wait(message: str, headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["Retry-After"])
    with suppress(KeyError, InvalidHeader):
        return Retry().parse_retry_after(headers["Retry-After"])
    hint = _HINT.search(message)
    return float(hint[1]) / (1000 if hint[2] == "ms" else 1) if hint else 0


_RUN = 4
"""So many words in a row that the prompt has too are a quotation."""

_WORD = re.compile(r"\\+(?:[nrt]|u[0-9a-fA-F]{4})|([A-Za-z0-9_]+)")
"""JSON's escapes part words, as the characters that they stand for do."""

_WHOLE_BODY = re.compile(r"\Winput\W+\{\W+(model|messages)\W.*", re.DOTALL)
"""How a server that is built on pydantic shows what it was sent."""


def without_quotations(message: str, prompt: str) -> str:
    """An error may quote the request, and only the server's own words say what went wrong."""
    message = _WHOLE_BODY.sub("", message)
    runs = {text for text, _, _ in _runs(prompt)}
    kept, at = [], 0
    for text, start, end in _runs(message):
        if text in runs:
            kept.append(message[at:start])
            at = end
    return " ".join([*kept, message[at:]])


def _runs(text: str) -> list[tuple[tuple[str, ...], int, int]]:
    words = [match for match in _WORD.finditer(text) if match[1]]
    runs = (words[at : at + _RUN] for at in range(len(words) - _RUN + 1))
    return [(tuple(word[1] for word in run), run[0].start(), run[-1].end()) for run in runs]
