"""What `compare` and `check` say of the files behind an answer."""

from collections.abc import Mapping
from datetime import datetime, timedelta

_SECONDS = {"days": 86_400, "hours": 3600, "minutes": 60}


def ago(elapsed: timedelta) -> str:
    for name, seconds in _SECONDS.items():
        if (count := int(elapsed.total_seconds() // seconds)) >= 2:
            return f"{count:,} {name} ago"
    return "just now"


def age(written_at: Mapping[str, datetime | None], now: datetime) -> str | None:
    """A system whose responses came from no file has no time."""
    ages = {system: ago(now - moment) for system, moment in written_at.items() if moment}
    if not ages:
        return None
    (first, when), *others = ages.items()
    if len(ages) == len(written_at) and len(set(ages.values())) == 1:
        return f"The responses were written {when}."
    return f"The responses of {first} were written {when}{''.join(f', and those of {s} {own}' for s, own in others)}."


def pooled(files: Mapping[str, int]) -> str | None:
    if not (parts := [f"{count:,} for {system}" for system, count in files.items() if count > 1]):
        return None
    return f"Several files count together: {' and '.join(parts)}."


def old_responses(counts: Mapping[str, int]) -> str | None:
    if not (parts := [f"{count:,} by {system}" for system, count in counts.items() if count]):
        return None
    return f"Responses that are no longer in their files, and were not counted: {' and '.join(parts)}."


def far_fewer(size: int, last_size: int) -> str:
    return f"This answer is on {size:,} items, where the last was on {last_size:,}. See that the files are whole."
