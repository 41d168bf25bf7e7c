"""Sorts what a server says went wrong by what can be done about it."""

import re
from collections.abc import Mapping
from contextlib import suppress

from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry


class Fault(Exception):
    """Its text is for the user. `said` is the server's own, less what it quotes of the request."""

    def __init__(self, problem: str, said: str = "", wait: float = 0) -> None:
        super().__init__(problem)
        self.said, self.wait = said, wait


class Rejected(Fault):
    """The server understood the request, and would reject it again."""


class TooLong(Rejected):
    pass


class Filtered(Rejected):
    """The server will not have this text."""


class Starved(Rejected):
    """The budget ran out before there was anything to send."""


class Passing(Fault):
    """It may be gone on the next attempt."""


class Limited(Passing):
    """We are too fast."""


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
    Starved: r"output limit was reached",
    Filtered: r"content[ _](filter|policy|management)|invalid_prompt|was flagged|PROHIBITED_CONTENT",
}
_STATUSES: dict[int, type[Fault]] = {401: WrongKey, 402: NoQuota, 404: WrongModel, 413: TooLong, 451: Filtered}
_HINT = re.compile(r"(?:(?:try again|retry) (?:in|after) |retryDelay\W+)(\d+(?:\.\d+)?) ?(ms|s)", re.IGNORECASE)


def fault_of(status: int, said: str, problem: str, headers: Mapping[str, str]) -> Fault:
    if status == 402 and re.search("in_flight_budget|in-flight requests", said):
        # OpenRouter sets credit aside for each open request, and frees it as they end.
        return Limited(problem, said, min(_wait(said, headers), LONGEST_WAIT_SECONDS))
    worded = next((kind for kind, pattern in _WORDINGS.items() if re.search(pattern, said, re.IGNORECASE)), None)
    if kind := (worded or _STATUSES.get(status) if status < 500 or worded in (TooLong, Filtered) else None):
        return kind(problem, said)
    wait = _wait(said, headers)
    if status == 429 and wait > LONGEST_WAIT_SECONDS:
        return NoQuota(f"{problem} It asks us to wait {wait:,.0f} s.")
    if status >= 500 or status in (408, 409, 429):
        return (Limited if status == 429 else Passing)(problem, said, min(wait, LONGEST_WAIT_SECONDS))
    return Rejected(problem, said)


def may_be_billed(status: int) -> bool:
    """The model may have done its work before the reply was lost. A server that is too busy has done none."""
    return status == 408 or (status >= 500 and status not in (503, 529))


def _wait(said: str, headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["Retry-After"])
    with suppress(KeyError, InvalidHeader):
        return Retry().parse_retry_after(headers["Retry-After"])
    hint = _HINT.search(said)
    return float(hint[1]) / (1000 if hint[2] == "ms" else 1) if hint else 0
